"""`reference check` on files that other tools wrote, and on answers as people hold them."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import rdata
import scipy.io

import reference as ref
from reference.io import limits

RESULTS = Path(__file__).with_name("results")


def load(name):
    return json.loads((RESULTS / name).read_text())


@pytest.fixture
def saved(tmp_path):
    def save(record):
        (path := tmp_path / "r.json").write_text(json.dumps(record, default=np.ndarray.tolist))
        return path

    return save


def test_rmtls_unstored_ridge_is_found_and_then_passes(check):
    path = RESULTS / "rmtl_ridge_not_stored.json"
    code, verdict = check(path, "rmtl.classification")
    assert (code, verdict["causes"][0]) == (1, "ridge")
    assert "never stores Lam2" in verdict["diagnosis"][0]
    assert verdict["diagnosis"][0].endswith("optimal with --set Lam2=0.1.")
    assert check(path, "rmtl.classification", "Lam2=0.1")[0] == 0
    assert "never stores" not in str(check(path, "rmtl.classification", "Lam2=0")[1])


def test_no_ridge_is_offered_unless_it_makes_the_result_optimal(check, saved):
    record = load("rmtl_ridge_not_stored.json")
    record["model"]["W"][0][0] += 0.1
    code, verdict = check(saved(record), "rmtl.classification")
    assert code == 1
    assert "assumed_parameter" in verdict["causes"]
    assert "optimal with" not in str(verdict)


def test_rmtls_stalled_line_search_is_named(check):
    code, verdict = check(RESULTS / "rmtl_ridge_stalled.json", "rmtl.regression", "Lam2=0.1")
    assert (code, verdict["causes"][0]) == (1, "stalled")
    assert "once for each task" in verdict["diagnosis"][0]
    assert "unconverged" not in verdict["causes"]


def test_a_stalled_runs_log_suggests_the_ridge_that_was_not_given(check):
    code, verdict = check(RESULTS / "rmtl_ridge_stalled.json", "rmtl.regression")
    assert (code, verdict["causes"][0]) == (1, "assumed_parameter")
    assert "Lam2=0.1 would add" in verdict["diagnosis"][0]


@pytest.mark.parametrize(
    ("log", "ridge", "is_possible"),
    [
        (lambda Obj: Obj, 0.2, False),
        (lambda Obj: [9, Obj[-1]], 0.1, False),
        (lambda _: [], 0.1, True),
    ],
    ids=["another ridge", "still moving", "no log"],
)
def test_the_stall_is_stated_only_if_the_log_shows_it(check, saved, log, ridge, is_possible):
    record = load("rmtl_ridge_stalled.json")
    record["model"]["Obj"] = log(record["model"]["Obj"])
    code, verdict = check(saved(record), "rmtl.regression", f"Lam2={ridge}")
    assert code == 1
    assert "stalled" not in verdict["causes"]
    assert ("possible_stall" in verdict["causes"]) == is_possible


@pytest.mark.parametrize("name", ["argyriou_cell_costs.mat", "argyriou_example_names.mat"])
def test_argyrious_smoothed_runs_are_judged(check, name):
    code, verdict = check(RESULTS / name, "argyriou.mtfl")
    assert (code, f"{verdict['suboptimality']:.1e}") == (1, "7.4e-05")
    assert "43.66824385" in str(verdict)  # The best of the logged runs, which is smoothed.


@pytest.mark.parametrize("name", ["r_named_lists.json", "r_named_lists.mat"])
def test_a_named_list_holds_the_tasks_in_order(check, name):
    assert check(RESULTS / name, "rmtl.regression")[0] == 0


def test_tasks_may_have_any_names_but_one_order(check, saved):
    record = load("r_named_lists.json")
    for key in "XY":
        record[key] = dict(zip(["W", "C", "A"], record[key].values(), strict=True))
    assert check(saved(record), "rmtl.regression")[0] == 0
    record["Y"] = dict(sorted(record["Y"].items()))
    assert "in the order 'A', 'C', 'W'" in check(saved(record), "rmtl.regression")[1]


def test_read_dataset_reads_named_lists_too():
    data = ref.read_dataset(RESULTS / "r_named_lists.mat")
    assert np.bincount(data.tasks).tolist() == [12, 15, 18]


def test_lists_that_r_matlab_has_lost_are_named(check):
    path = RESULTS / "r_unnamed_lists.mat"
    assert "'X' is an empty struct" in check(path, "rmtl.regression")[1]
    with pytest.raises(ref.InputError, match="'X' is an empty struct"):
        ref.read_dataset(path)


@pytest.mark.parametrize("name", ["X", "Y", "W", "C", "Lam1"])
@pytest.mark.parametrize("junk", [{}, {"a": {}}, {"a": "b"}, [None], [{"a": 1}] * 3], ids=str)
def test_a_struct_in_any_place_is_bad_input(check, saved, tmp_path, name, junk):
    record = load("r_named_lists.json") | {name: junk}
    assert check(saved(record), "rmtl.regression")[0] == 2
    if junk != [None]:
        scipy.io.savemat(tmp_path / "r.mat", record)
        assert check(tmp_path / "r.mat", "rmtl.regression")[0] == 2


def test_rdata_is_read_as_r_wrote_it(check):
    path = RESULTS / "rmtl_trace_regression.RData"
    assert "'X', 'Yr'" in check(path, "rmtl.regression")[1]
    assert check(path, "rmtl.regression", "Y=Yr")[0] == 0


@pytest.mark.parametrize(
    ("name", "preset", "optimum"),
    [
        ("malsar_least_l21.mat", "malsar.Least_L21", 47.72986608),
        ("malsar_least_lasso.mat", "malsar.Least_Lasso", 54.27029747),
        ("malsar_logistic_l21.mat", "malsar.Logistic_L21", 2.418865849),
        ("rmtl_l21_regression.RData", "rmtl.regression", 1.621737913),
        ("rmtl_l21_classification.RData", "rmtl.classification", 2.199661511),
        ("rmtl_lasso_regression.RData", "rmtl.regression", 1.980093474),
        ("rmtl_lasso_classification.RData", "rmtl.classification", 2.386427266),
    ],
)
def test_results_under_the_sparse_penalties_pass(check, name, preset, optimum):
    code, verdict = check(RESULTS / name, preset)
    assert (code, verdict["causes"]) == (0, [])
    assert (verdict["lower"], verdict["upper"]) == pytest.approx((optimum, optimum), rel=2e-9)


def test_a_result_under_another_norm_than_its_presets_is_named(check):
    code, verdict = check(RESULTS / "malsar_least_l21.mat", "malsar.Least_Lasso")
    assert (code, verdict["causes"][0]) == (1, "other_norm")
    path = RESULTS / "rmtl_lasso_regression.RData"
    code, verdict = check(path, "rmtl.regression", "Regularization=L21")
    assert (code, verdict["causes"][0]) == (1, "other_norm")
    code, error = check(path, "rmtl.regression", "Regularization=CMTL")
    assert code == 2
    assert "Lasso" in error


@pytest.mark.parametrize("compression", [None, "gzip", "bzip2", "xz"])
def test_rds_holds_a_named_list_with_data_frames(check, tmp_path, compression):
    record = load("r_named_lists.json")
    variables = {key: np.array(record[key]) for key in ("W", "C", "Lam1")}
    variables["X"] = [pandas.DataFrame(X, columns=list("abcd")) for X in record["X"].values()]
    variables["Y"] = {task: np.array(y) for task, y in record["Y"].items()}
    rdata.write_rds(path := tmp_path / "r.rds", variables, compression=compression)
    assert check(path, "rmtl.regression")[0] == 0


def test_bad_r_files_are_named(check, tmp_path, monkeypatch):
    rdata.write_rds(path := tmp_path / "r.rds", np.zeros(1000), compression="xz")
    assert "save a named list" in check(path, "mtfl")[1]
    monkeypatch.setitem(limits.LIMITS, "bytes", 5000)
    assert "above the limit of 5,000" in check(path, "mtfl")[1]
    path.write_bytes(path.read_bytes()[:40])
    assert "damaged" in check(path, "mtfl")[1]
    path.write_text("W = 1")
    assert "damaged" in check(path, "mtfl")[1]


# With x = 1, ridge 1 and n targets, w = Σy / (n + 1). The two tasks' objectives are 5 and 8.
ONES, TARGETS = np.ones((3, 1)), np.array([[1, np.nan], [2, 4], [3, np.nan]])


def test_one_x_goes_with_a_matrix_of_targets(check, saved):
    for Y in TARGETS, TARGETS.T:
        code, verdict = check(saved({"X": ONES, "Y": Y, "W": [[1.5, 2]]}), "stl", "lam=1")
        assert (code, verdict["objective"]) == (0, pytest.approx(13, rel=1e-12))


def test_row_weights_come_as_a_vector_or_in_cells(check, saved):
    record = {"X": ONES, "y": [1, 4.5, 9], "lam": 1, "W": [2]}
    assert check(saved(record), "stl")[0] == 1
    assert check(saved(record | {"sample_weight": [3, 2, 0]}), "stl")[0] == 0
    assert check(saved(record | {"c": [3, 2, 0]}), "stl", "sample_weight=c")[0] == 0
    assert "negative" in check(saved(record | {"sample_weight": [3, 2, -1]}), "stl")[1]
    cells = {"X": [ONES[:2], ONES[2:]], "y": [[1, 4.5], [9]], "sample_weight": [[3, 2], [2]]}
    assert check(saved(record | cells | {"W": [[2, 6]]}), "stl")[0] == 0


def test_shared_weights_and_sparse_penalties_are_parameters(check, saved):
    path = saved({"X": ONES[:2], "y": [1, 5], "tasks": [0, 1], "W": [[1, 3]]})
    assert check(path, "stl", "lam=1", "shared=2")[0] == 0
    assert check(path, "stl", "lam=1")[0] == 1
    assert check(path, "stl", "lam=1", "shared=0")[0] == 2
    path = saved({"X": ONES[:2], "y": [1, 5], "tasks": [0, 1], "W": [[0, 3]]})
    assert check(path, "l1", "lam=4")[0] == check(path, "multitask", "l1=4")[0] == 0
    assert check(path, "l21", "lam=4")[0] == 1


@pytest.mark.parametrize("names", [["sf", "crime", "tv", "books"], [1, 2, 3, 0]])
def test_a_tree_comes_as_a_table_or_as_a_struct(check, saved, names):
    X, y, tasks = np.arange(8.0).reshape(4, 2) - 3, [0, 1, 0, 1], names
    parents = dict.fromkeys(names[:2], names[3])
    W = ref.solve(ref.WeightedMultiTaskProblem(X, y, tasks, 1, parents=parents)).W
    record = {"X": X, "y": y, "tasks": tasks, "lam": 1, "W": W}
    for given in (parents, list(parents.items())):
        assert check(saved(record | {"parents": given}), "wmtl")[0] == 0
    assert "two columns" in check(saved(record | {"parents": names[:3]}), "wmtl")[1]


def test_a_file_without_tasks_has_one(check, saved):
    record = {"X": ONES, "y": [1, 2, 3], "lam": 1}
    assert check(saved(record | {"W": [1.5]}), "stl")[0] == 0
    assert "read as one task" in check(saved(record | {"W": [[1.5, 2]]}), "stl")[1]
    assert "read as one task" in check(saved(record | {"objective": 6}), "stl")[1]["diagnosis"][-1]


def test_an_objective_may_stand_alone(check, saved):
    record = {"X": ONES, "Y": TARGETS, "lam": 1}
    assert [check(saved(record | {"objective": v}), "stl")[0] for v in (12, 13, 14)] == [1, 0, 1]
    assert "W is missing" in check(saved(record | {"objective": 13, "b": [0, 0]}), "stl")[1]
    labels = {"X": np.eye(2), "Y": np.eye(2), "ridge": 3}
    assert [check(saved(labels | {"objective": v}), "ridge")[0] for v in (1.5, 2)] == [0, 1]


def test_alpha_may_be_a_dense_matrix(check, saved):
    X, Y = np.array([[1, 0], [0.5, 1], [1, 2]]), np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    sets = (np.arange(8)[:, None] >> np.arange(3)) % 2
    alpha = ref.solve(ref.LabelingProblem(X, Y)).alpha
    dense = [[alpha.get((i, tuple(np.flatnonzero(A))), 0) for A in sets] for i in range(3)]
    record = {"X": X, "Y": Y, "C": 1, "alpha": dense, "label_sets": sets}
    assert check(saved(record), "mml")[0] == 0
    assert check(saved(record | {"label_sets": sets[::-1]}), "mml")[0] == 1
