import json
import tracemalloc

import numpy as np
import pytest
from scipy.io import savemat

import reference as ref
from reference import api
from reference.certificate.labeling import bounds
from reference.cli import main
from reference.dual.multitask import descent

X = np.array([[3, 4], [0, 2], [1, 0], [5, 12], [2, 2]])
Y = np.array([[1, 0, 1], [0, 0, 1], [1, 1, 0], [0, 0, 1], [0, 0, 0]])
y, tasks = np.array([1, -1, 1, 1, -1]), [0, 0, 0, 1, 1]


@pytest.fixture
def pages(tmp_path):
    header = ["@relation 'pages: -C 3'", *(f"@attribute {name} {{0,1}}" for name in "abc")]
    header += ["@attribute u numeric", "@attribute v numeric", "@data"]
    rows = [",".join(map(str, row)) for row in np.hstack([Y, X])]
    (path := tmp_path / "pages.arff").write_text("\n".join(header + rows))
    return path


@pytest.fixture
def cells(tmp_path):
    variables = {"X": np.empty(2, dtype=object), "Y": np.empty(2, dtype=object)}
    for t, rows in enumerate([slice(0, 3), slice(3, 5)]):
        variables["X"][t], variables["Y"][t] = X[rows], y[rows, None]
    savemat(path := tmp_path / "tasks.mat", variables)
    return path


def optimum(problem):
    return pytest.approx(ref.solve(problem).certificate.upper, rel=2e-9)


def test_the_options_choose_rows_labels_scale_and_c(run, pages):
    options = "--rows", 4, "--top-labels", 2, "--unit-rows", "--C", 3, "--similarity", "cosine"
    result = run("solve", "mml", pages, *options, "--json")
    unit = X[:4] / np.linalg.norm(X[:4], axis=1, keepdims=True)
    problem = ref.LabelingProblem(unit, Y[:4, [0, 2]], C=3, similarity="cosine")
    assert (result.code, result.err) == (0, "")
    assert result.json["upper"] == optimum(problem)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("mtfl --lam 2", ref.MultiTaskProblem.mtfl(X, y, tasks, 2)),
        ("mtrl --lam1 2 --lam2 3", ref.MultiTaskProblem.mtrl(X, y, tasks, 2, 3)),
        ("stl --loss hinge", ref.MultiTaskProblem.stl(X, y, tasks, 1, loss="hinge")),
        ("wmtl --penalty stl", ref.WeightedMultiTaskProblem(X, y, tasks, 1, penalty="stl")),
    ],
)
def test_each_multi_task_model_by_both_routes(run, cells, words, problem):
    model, *options = words.split()
    result = run("solve", model, cells, *options, "--route", "both", "--json")
    assert result.code == 0
    assert result.json["routes"].keys() == {"primal", "dual"}
    assert result.json["upper"] == optimum(problem)


def test_stage_2_claims_only_stationarity(run, cells):
    result = run("solve", "wmtl", cells, "--refine")
    assert result.code == 0
    assert "The bounds are for stage 1" in result.out
    assert "stationarity" in result.out


def test_a_gap_above_tol_exits_with_3(run, pages):
    result = run("solve", "mml", pages, "--time-limit", 1e-9)
    assert result.code == 3
    assert "Not converged" in result.err
    assert "NO" in result.out


def test_routes_that_disagree_exit_with_1(run, pages, monkeypatch):
    values = iter([1, 2])
    monkeypatch.setattr(
        bounds, "certify", lambda *_: ref.Certificate.from_bounds(*[next(values)] * 2)
    )
    result = run("solve", "mml", pages, "--route", "both")
    assert result.code == 1
    assert "DISAGREE" in result.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--C", "0"], "not a number above 0"),
        (["--C", "nan"], "not a number above 0"),
        (["--rows", "-1"], "not a whole number"),
        (["--solver", "scs"], "--route primal"),
        (["--label-file", "absent.xml"], "absent.xml"),
    ],
)
def test_bad_options_exit_with_2(run, pages, options, cause):
    result = run("solve", "mml", pages, *options)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_a_file_for_another_model_exits_with_2(run, pages, cells):
    assert "has no targets" in run("solve", "mtfl", pages).err
    assert "has no labels" in run("solve", "mml", cells).err
    assert run("solve", "mml", pages.with_name("absent.arff")).code == 2


def test_an_interruption_exits_with_130(run, pages, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(api, "solve", interrupt)
    result = run("solve", "mml", pages)
    assert (result.code, result.err) == (130, "reference: interrupted\n")


def test_stage_2_that_stops_short_is_not_converged(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(descent, "PATIENCE", 0)  # It then stops after its first round.
    random, path = np.random.default_rng(0), tmp_path / "data.npz"
    np.savez(path, X=random.normal(size=(40, 3)), y=np.arange(40) % 2, tasks=np.arange(40) // 20)
    code = main(["solve", "wmtl", str(path), "--lam", "0.01", "--refine", "--json"])
    out, err = capsys.readouterr()
    record = json.loads(out)
    assert record["gap"] <= 1e-9 < record["stationarity"]
    assert (code, record["converged"]) == (3, False)
    assert "stage 2 ended at a stationarity of" in err


def columns_of_targets(path, X, Y):
    """Write a table with a column for each task, and return the words that read it."""
    names = [f"x{j}" for j in range(X.shape[1])] + [f"y{t}" for t in range(Y.shape[1])]
    np.savetxt(path, np.hstack([X, Y]), "%g", ",", header=",".join(names), comments="")
    return path, "--targets", *names[X.shape[1] :]


def test_a_column_for_each_task_poses_the_stacked_problem(run, tmp_path):
    words = *columns_of_targets(tmp_path / "a.csv", X, Y), "--unit-rows", "--json"
    rows = np.tile(X / np.linalg.norm(X, axis=1, keepdims=True), (3, 1))
    stacked = rows, Y.T.ravel(), np.repeat([0, 1, 2], len(X)), 1
    assert run("solve", "mtfl", *words).json["upper"] == optimum(
        ref.MultiTaskProblem.mtfl(*stacked)
    )
    assert run("solve", "wmtl", *words).json["upper"] == optimum(
        ref.WeightedMultiTaskProblem(*stacked)
    )


def test_the_features_are_not_copied_for_each_column_of_targets(run, tmp_path):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(100, 300)), rng.normal(size=(100, 60))
    words = "solve", "l21", *columns_of_targets(tmp_path / "a.csv", X, Y), "--lam", 1000
    run(*words)  # For its imports.
    tracemalloc.start()
    code, peak = run(*words).code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 0
    assert peak < 60 * X.nbytes
