"""`reference check` on files as each tool saves them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import reference as ref
from reference.cli import main
from reference.io.tables import matrix

random = np.random.default_rng(2)
TASKS = np.repeat([0, 1, 2], [4, 9, 7])  # The first task's X is square.
X, SIGNS = random.normal(size=(20, 4)), (-1.0) ** np.arange(20)
VALUES = X[:, 0] + random.normal(size=20)
BASE = ref.MultiTaskProblem(X, VALUES, TASKS, trace=0.1)
PER_TASK = {"task_mean": True, "intercept": True}


def solved(**changes):
    return ref.solve(replace(BASE, **changes))


def cells(array, shape=lambda part: part):
    return np.fromiter((shape(array[t == TASKS]) for t in range(3)), object)


@pytest.fixture
def mat(tmp_path):
    def save(variables):
        scipy.io.savemat(tmp_path / "r.mat", {k: v for k, v in variables.items() if v is not None})
        return tmp_path / "r.mat"

    return save


@pytest.fixture(scope="module")
def least():
    W = solved(loss_scale=0.5, ridge=0.3).W
    return {"X": cells(X), "Y": cells(VALUES), "W": W, "rho1": 0.1, "opts": {"rho_L2": 0.3}}


@pytest.mark.thorough
def test_real_results_get_their_known_verdicts(shared, check):
    files = sorted(shared.glob("peer-results/*/case.json"))
    assert files
    for file in files:
        case, folder = json.loads(file.read_text()), file.parent
        path, preset, given = next(folder.glob("result.*"), folder), case["preset"], {}
        if path.is_dir():  # R's folders hold no parameters.
            given = case["hyper_parameters"]
        if preset is None:
            preset, given = "multitask", dict(case["canonical"])
            given["fit_intercept"] = given.pop("intercept")
        code, verdict = check(path, preset, *(f"{name}={value}" for name, value in given.items()))
        expected = (0, "pass") if case["optimal_to_1e_7"] else (1, "fail")
        assert (code, verdict["status"]) == expected, folder.name
        figure = pytest.approx(case["relative_suboptimality"], 0.01, 1e-8)
        assert verdict["suboptimality"] == figure, folder.name
        assert verdict["objective"] == pytest.approx(case["peer_objective"], 1e-12), folder.name
        causes = ["unconverged"] * code + ["inverted_weight"] * ("inverted" in folder.name)
        assert verdict["causes"][: len(causes) or None] == causes, folder.name


def test_parameters_come_from_a_struct_and_settings_override_them(check, mat, least):
    assert check(mat(least), "malsar.Least_Trace")[0] == 0
    code, verdict = check(mat(least), "malsar.Least_Trace", "rho_L2=0")
    assert (code, verdict["causes"]) == (1, ["ridge", "unconverged"])


@pytest.mark.parametrize("shape", [np.transpose, sp.csc_array])
def test_cells_may_be_transposed_or_sparse(check, mat, least, shape):
    assert check(mat(least | {"X": cells(X, shape)}), "malsar.Least_Trace")[0] == 0


def test_a_variable_may_have_another_name(check, mat, least):
    path = mat(least | {"W": None, "W_hat": least["W"], "W0": np.zeros((4, 3))})
    assert "W is missing" in check(path, "malsar.Least_Trace")[1]
    assert check(path, "malsar.Least_Trace", "W=W_hat")[0] == 0


def test_a_tools_own_log_is_noted_but_does_not_decide(check, mat, least):
    code, verdict = check(mat(least | {"funcVal": [[9.0], [1.0]]}), "malsar.Least_Trace")
    assert (code, verdict["causes"]) == (0, ["reported_objective"])


def test_nan_fails_and_the_json_stays_standard(check, mat, least):
    code, verdict = check(mat(least | {"W": least["W"] * np.nan}), "malsar.Least_Trace")
    assert (code, verdict["suboptimality"], verdict["causes"]) == (1, None, ["not_finite"])


def test_a_verdict_prints_as_text_and_undecided_exits_with_3(mat, least, capsys):
    command = ["check", str(mat(least)), "--as", "malsar.Least_Trace"]
    assert main([*command, "--time-limit", "1e-9"]) == 3
    assert capsys.readouterr().out.startswith("UNDECIDED: ")


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"Y": None}, [], "the variable Y is missing"),
        ({"rho1": None}, [], "--set rho1=VALUE"),
        ({"rho1": [1, 2]}, [], "rho1 is not one value"),
        ({"rho1": sp.csc_array([[0, 0.1]])}, [], "rho1 is not one value"),
        ({"rho_L2": 0.4}, [], "differ"),
        ({"W": np.ones((3, 4))}, [], "W has shape (3, 4)"),
        ({"W": "text"}, [], "W is not an array of real numbers"),
        ({"X": X}, [], "'Y' holds cells that are not strings"),
        ({"Y": cells(VALUES, lambda y: y[1:])}, [], "Y{1}"),
        ({}, ["rho=1"], "'rho', which this preset does not read"),
        ({}, ["rho1=-1"], "rho1 is -1"),
        ({}, ["rho1=ten"], "rho1 is 'ten'"),
    ],
)
def test_bad_input_is_named(check, mat, least, changes, settings, message):
    code, error = check(mat(least | changes), "malsar.Least_Trace", *settings)
    assert code == 2
    assert message in error


def test_an_unknown_preset_or_file_is_named(check, tmp_path):
    assert "nearest: zhang.mtrl" in check(tmp_path, "zang.mtrl")[1]
    assert "no CSV files" in check(tmp_path, "mtfl")[1]
    assert "no such file" in check(tmp_path / "nothing", "mtfl")[1]
    (tmp_path / "r.json").write_text("{")
    assert "not valid JSON" in check(tmp_path / "r.json", "mtfl")[1]


def test_logistic_tools_need_signed_labels(check, mat):
    s = solved(loss="logistic", y=SIGNS, **PER_TASK)
    saved = {"X": cells(X), "Y": cells(SIGNS), "W": s.W, "C": s.intercept, "rho1": 0.1, "Lam1": 0.1}
    assert check(mat(saved), "malsar.Logistic_Trace")[0] == 0
    assert check(mat(saved), "rmtl.classification")[0] == 0
    assert "intercept has shape" in check(mat(saved | {"C": [1, 2]}), "rmtl.classification")[1]
    wrong = saved | {"Y": cells((SIGNS + 1) / 2), "C": s.intercept + 1}
    assert check(mat(wrong), "malsar.Logistic_Trace")[1]["causes"][0] == "zero_one_labels"


def test_argyriou_has_samples_in_columns_even_when_X_is_square(check, mat):
    square = random.normal(size=(20, 20))
    s = solved(X=square, trace=0, trace_squared=2)
    saved = {"trainx": square.T, "trainy": VALUES, "task_indexes": [1, 5, 14], "gamma": 2, "W": s.W}
    code, verdict = check(
        mat(saved | {"costfunc": [[1, s.certificate.upper, 0, 0]]}), "argyriou.mtfl"
    )
    assert (code, verdict["causes"]) == (0, [])
    assert "rise from 1" in check(mat(saved | {"task_indexes": [0, 4, 13]}), "argyriou.mtfl")[1]


def test_zhang_halves_both_weights_and_needs_a_linear_kernel(check, mat):
    s = solved(trace=0, ridge=0.05, trace_squared=0.15, **PER_TASK)
    model = {"W": s.W, "b": s.intercept, "Omega": s.Omega, "lambda1": 0.1, "lambda2": 0.3}
    saved = {"data": cells(X), "label": cells(VALUES), "model": model, "lambda1": 0.1}
    assert check(mat(saved), "zhang.mtrl")[0] == 0
    assert "kertype is 'rbf'" in check(mat(saved | {"kertype": "rbf"}), "zhang.mtrl")[1]


def write_folder(folder, mark=",", header=True, names=True, corner=True, decimal=".", end="\n"):
    s = solved(loss_scale=0.5, **PER_TASK)
    saved = {"W": s.W, "C": s.intercept, "Lam1": [0.1]}
    for t in range(3):
        saved |= {f"X{t + 1}": X[t == TASKS], f"Y{t + 1}": VALUES[t == TASKS]}
    for name, value in saved.items():
        table = np.reshape(value, (len(value), -1))
        rows = [['""'] * (names and corner) + [f'"V{j}"' for j in range(table.shape[1])]] * header
        for i, row in enumerate(table):
            rows.append([f'"{i + 1}"'] * names + [f"{v:.15g}".replace(".", decimal) for v in row])
        (folder / f"{name}.csv").write_bytes("".join(mark.join(r) + end for r in rows).encode())


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"names": False, "end": "\r\n"},
        {"names": False, "header": False},
        {"mark": ";", "decimal": ","},
        {"mark": ";", "decimal": ",", "names": False},
        {"mark": " ", "corner": False},
        {"mark": "\t", "end": "\r"},
    ],
    ids=str,
)
def test_folders_are_read_as_R_and_others_write_them(check, tmp_path, style):
    write_folder(tmp_path, **style)
    (tmp_path / "notes.txt").write_bytes(b"\xff not needed, so never read")
    assert check(tmp_path, "rmtl.regression")[0] == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"x"\n1,5\n-2\n', [[1.5], [-2]]),
        ("x\n1,5\n2,7\n", [[5], [7]]),  # Row names, which count from 1.
        (",0,1\n0,0.5,2\n", [[0.5, 2]]),
        (",0.5\n1.5,2\n", [[np.nan, 0.5], [1.5, 2]]),
    ],
)
def test_row_names_are_told_from_numbers(tmp_path, text, expected):
    (tmp_path / "W.csv").write_text(text)
    np.testing.assert_array_equal(matrix.read(tmp_path / "W.csv"), expected)


def test_faults_in_a_folder_name_their_file(check, tmp_path):
    write_folder(tmp_path)
    (tmp_path / "C.csv").write_text("1.2x\n2\n3\n4\n")
    assert "C.csv: line 1 has '1.2x'" in check(tmp_path, "rmtl.regression")[1]
    (tmp_path / "X2.csv").unlink()
    assert "X2 should be next" in check(tmp_path, "rmtl.regression")[1]


def test_json_holds_lists_of_tasks_and_missing_values(check, tmp_path):
    s, path = solved(loss_scale=0.5, **PER_TASK), tmp_path / "r.json"
    model = {"W": s.W, "C": s.intercept, "Lam1": [0.1], "Regularization": ["Trace"]}
    for changes, code in (
        ({}, 0),
        ({"C": [1, "NA", 2]}, 1),
        ({"C": [1, None, 2]}, 1),
        ({"Regularization": "L21"}, 1),
        ({"Regularization": "Graph"}, 2),
    ):
        saved = {"X": cells(X), "Y": cells(VALUES), "model": model | changes}
        path.write_text(json.dumps(saved, default=np.ndarray.tolist))
        assert check(path, "rmtl.regression")[0] == code


@pytest.mark.parametrize(
    ("preset", "settings", "changes"),
    [
        ("mtfl", ["lam=2"], {"trace_squared": 2}),
        ("mtrl", ["lam1=2", "lam2=3"], {"trace_squared": 2, "ridge": 6}),
        ("stl", ["lam=2", "loss=hinge"], {"ridge": 2, "loss": "hinge"}),
        ("multitask", ["ridge=2", "fit_intercept=true", "task_mean=1"], {"ridge": 2, **PER_TASK}),
    ],
)
def test_our_multitask_models_are_presets(check, tmp_path, preset, settings, changes):
    s, path = solved(y=SIGNS, trace=0, **changes), tmp_path / "r.npz"
    saved = {"X": X, "y": SIGNS, "tasks": np.array(list("abc"))[TASKS], "W": s.W, "b": s.intercept}
    np.savez(path, **saved)
    assert check(path, preset, *settings)[0] == 0
    np.savez(path, **saved, objective=0.0)
    assert check(path, preset, *settings)[0] == 1


def test_our_other_models_are_presets(check, mat):
    s = ref.solve(ref.WeightedMultiTaskProblem(X, SIGNS, TASKS, 0.1, normalizer="joint"))
    saved = {"X": X, "y": SIGNS, "tasks": TASKS, "W": s.W, "lam": 0.1, "X_test": X[:3]}
    path = mat(saved | {"probabilities": s.predict_proba(X[:3])})
    assert check(path, "wmtl", "normalizer=joint")[0] == 0
    assert check(path, "wmtl")[1]["causes"] == ["normalizer"]

    Y = (X[:, :2] > 0).astype(int)
    alpha = ref.solve(ref.LabelingProblem(X, Y)).alpha
    table = [[i, 0 in A, 1 in A, value] for (i, A), value in alpha.items()]
    assert check(mat({"X": X, "Y": 2 * Y - 1, "alpha": table}), "mml", "C=1")[0] == 0
    assert check(mat({"X": X, "Y": Y, "alpha": table}), "mml", "C=3")[1]["causes"] == [
        "weight",
        "unconverged",
    ]

    predictions = ref.solve(ref.FSpaceRidgeProblem(X, Y)).predict(X)
    assert check(mat({"X": X, "Y": Y, "predictions": predictions}), "fridge", "ridge=0.5")[0] == 0
