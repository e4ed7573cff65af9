"""Edges, bounds and counts on the command line, and other tools' graph penalties."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.optimize
import scipy.sparse as sp
from sklearn.metrics import mean_poisson_deviance

import reference as ref
from reference.validate.results import graphs
from reference.validate.results.workspace import as_cells

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")
CHAIN = np.array([[1, 0], [-1, 2], [0, -2.0]])
CENTRING = np.eye(3) - 1 / 3
MATRICES = [CHAIN, CENTRING, np.eye(3), np.c_[CHAIN, np.eye(3) / 2], CHAIN[:, :1]]


@pytest.fixture
def table(random):
    frame = pd.DataFrame(random.normal(size=(90, 3)) * [100, 0.01, 1] + 5, columns=[*"abc"])
    frame["task"] = np.repeat(["East", "North", "West"], 30)
    frame["target"] = frame[[*"abc"]] @ [3, -200, 0.5] + 40 + random.normal(size=90) / 10
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.mark.parametrize("flags", [["--standardize"], ["--standardize", "--bias"], ["--bias"]])
def test_bounds_are_per_unit_of_the_files_columns(table, train, flags):
    train("stl", "data.csv", "--lam", "1e-6", "--bounds", "-1", "2", *flags)
    model = ref.load("m.ref")
    at = model.predict(np.r_[np.zeros((1, 3)), np.eye(3)], ["East"] * 4)
    effects = (at[1:] - at[0]).round(2)
    assert (effects[0], effects[1] in (-1, 2), -1 <= effects[2] <= 2) == (2, True, True)
    if "--bias" in flags:
        assert np.isinf([side[-1] for side in model.estimator.solution_.problem.box]).all()


def test_a_search_scores_each_preparation_within_the_bounds(table, train):
    found = train("stl", "data.csv", "--bounds", "-inf", "0", "--no-shared", "--no-bias")["search"]
    assert {trial["standardize"] for trial in found["trials"]} == {True, False}
    assert min(trial["score"] for trial in found["trials"]) > 0.9 * found["baseline"]


def test_a_search_over_standardised_columns_converts_the_bounds_in_each_fold(table, train):
    words = "stl", "data.csv", "--bounds", "-300", "4", "--standardize", "--no-shared", "--no-bias"
    assert train(*words)["search"]["score"] < 1


def test_the_edges_of_a_task_with_no_row_in_use_are_left_out(table, run):
    words = "solve", "graph", "data.csv", "--rows", 60, "--out", "s.ref", "--edges", "east,north"
    result = run(*words, "North,West")
    assert (result.code, "'West' is in use" in result.err) == (0, True)
    assert ref.load("s.ref").problem.edges == (("East", "North", 1),)
    assert "names the task 'South'" in run(*words, "North,South").err


def test_a_fold_may_hold_out_a_task_that_an_edge_names(table, train):
    words = "--graph", 1, "--edges", "East,North", "North,West", "--shared", 1, "--group", "task"
    assert train("stl", "data.csv", "--task", "task", "--lam", 1, 10, *words)["search"]
    assert len(ref.load("m.ref").estimator.solution_.problem.edges) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["graph"], "needs --edges"),
        (["mtfl", "--edges", "East,West"], "no penalty reads it"),
        (["stl", "--bounds", 0, 1, "--kernel", "rbf"], "--bounds does not suit --kernel"),
        (["stl", "--l1", 1, "--kernel", "rbf"], "selects features"),
        (["stl", "--bounds", 1, 0], "above its upper bound"),
    ],
)
def test_options_that_do_not_fit_are_refused(table, run, words, cause):
    result = run("train", words[0], "data.csv", *words[1:], "--out", "m.ref")
    assert (result.code, cause in result.err) == (2, True)


def test_counts_are_searched_and_scored_by_deviance(table, random, train, apply):
    table["target"] = random.poisson(np.exp(table["c"] - 4))
    table.loc[1:29, "target"], table.loc[0, "target"] = 0, 3  # Every fold must train on that row.
    table.to_csv("data.csv", index=False)
    found = train("stl", "data.csv", "--loss", "poisson", "--no-shared", "--no-bias")["search"]
    assert found["metric"] == "poisson_deviance"
    predicted = apply("predict", "data.csv")["prediction"]
    assert predicted.mean() == pytest.approx(table["target"].mean(), rel=1e-3)
    scored = apply("evaluate", "data.csv")
    deviance = scored["poisson_deviance"]
    assert deviance == pytest.approx(mean_poisson_deviance(table["target"], predicted))
    assert deviance < scored["pooled"]["poisson_deviance"]
    assert deviance < scored["baseline"]["poisson_deviance"]


@pytest.mark.parametrize("R", MATRICES)
def test_a_matrix_penalty_is_the_graph_and_the_ridge_that_it_becomes(R, random):
    problem = ref.MultiTaskProblem(
        np.eye(3), [1, 2, 3], [0, 1, 2], **graphs.penalty(0.7, R, "R", 0)
    )
    W = random.normal(size=(4, 3))
    graph = sum(weight * np.square(W[:, s] - W[:, t]).sum() for s, t, weight in problem.edges)
    found = problem.graph * graph + problem.ridge * np.square(W).sum()
    assert found == pytest.approx(0.7 * np.square(W @ R).sum(), rel=1e-12)
    assert bool(problem.ridge) == (abs(R.sum(axis=0)).max() > 1e-9)


def tasks_of(random):
    Xs = [random.normal(size=(n, 2)) for n in (8, 13, 20)]
    return Xs, [X @ random.normal(size=2) + random.normal(size=len(X)) for X in Xs]


@pytest.mark.parametrize("R", [CHAIN, sp.csc_array(CENTRING)])
def test_malsars_srmtl_passes_at_the_minimum_of_its_own_objective(R, random, check):
    Xs, ys = tasks_of(random)

    def objective(parts):  # W is a difference of parts, whose sum is |W| at the minimum.
        W = np.subtract(*parts.reshape(2, 2, 3))
        loss = sum(np.square(y - X @ w).sum() / 2 for X, y, w in zip(Xs, ys, W.T, strict=True))
        return loss + 3 * np.square(W @ R).sum() + 2 * parts.sum() + 0.5 * np.square(W).sum()

    found = scipy.optimize.minimize(objective, np.zeros(12), bounds=[(0, None)] * 12, tol=1e-14)
    W = np.subtract(*found.x.reshape(2, 2, 3))
    saved = {"X": as_cells(Xs), "Y": as_cells(ys), "W": W, "R": R, "opts": {"rho_L2": 0.5}}
    scipy.io.savemat("r.mat", saved | {"rho1": 3, "rho2": 2})
    code, verdict = check("r.mat", "malsar.Least_SRMTL")
    assert (code, verdict["objective"]) == (0, pytest.approx(found.fun))
    assert check("r.mat", "malsar.Least_SRMTL", "rho1=1.5")[0] == 1


@pytest.mark.parametrize("kind", ["regression", "classification"])
def test_rmtls_graph_passes_at_the_minimum_of_its_own_objective(kind, random, check, tmp_path):
    Xs, ys = tasks_of(random)
    ys = ys if kind == "regression" else list(map(np.sign, ys))

    def objective(point):
        W, C = point[:6].reshape(2, 3), point[6:]
        total = 0.3 * np.square(W @ CENTRING).sum() + 0.1 * np.square(W).sum()
        for X, y, w, c in zip(Xs, ys, W.T, C, strict=True):
            z = X @ w + c
            total += np.mean((y - z) ** 2 / 2 if kind == "regression" else np.logaddexp(0, -y * z))
        return total

    found = scipy.optimize.minimize(objective, np.zeros(9), tol=1e-7)
    model = {"W": found.x[:6].reshape(2, 3), "C": found.x[6:], "Regularization": "Graph"}
    saved = {"X": Xs, "Y": ys, "Net": CENTRING, "model": model | {"Lam1": 0.3}}
    (tmp_path / "r.json").write_text(json.dumps(saved, default=np.ndarray.tolist))
    words = "r.json", f"rmtl.{kind}"
    code, verdict = check(*words, "G=Net", "Lam2=0.1")
    assert (code, verdict["objective"]) == (0, pytest.approx(found.fun))
    assert "optimal with --set Lam2=0.1." in check(*words, "G=Net")[1]["diagnosis"][0]
    assert "G is missing" in check(*words)[1]
    assert "G has 2 rows" in check(*words, "G=[[1], [-1]]")[1]
    assert "does not read" in check(*words, "G=Net", "Regularization=Trace")[1]
    for G, cause in ("[[1], [1], [0]]", "is positive"), ("[[1], [-2], [0]]", "different sums"):
        code, error = check(*words, f"G={G}")
        assert (code, cause in error, "ref.program" in error) == (2, True, True)


def test_edges_and_bounds_are_read_from_a_result(table, check, tmp_path):
    terms = {"graph": 2, "edges": [["East", "West", 3], ["North", "West"]], "bounds": [0, None]}
    data = {"X": table[[*"abc"]].to_numpy(), "y": table["target"].to_numpy()}
    data["tasks"] = table["task"].to_numpy()
    W = ref.solve(ref.MultiTaskProblem(**data, **terms)).W
    saved = json.dumps(data | terms | {"W": W}, default=np.ndarray.tolist)
    (tmp_path / "r.json").write_text(saved)
    (tmp_path / "edges.csv").write_text("from,to,weight\nEast,West,3\nNorth,West,1\n")
    assert check("r.json", "multitask")[0] == 0
    assert check("r.json", "multitask", "edges=edges.csv")[0] == 0
    assert check("r.json", "multitask", "bounds=[null, null]")[0] == 1
