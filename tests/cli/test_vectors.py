import csv
import json

import numpy as np
import pytest
import scipy.io

import reference as ref
from reference.validate.vectors import cases

VECTORS = {case.id: case for case in cases.shipped()}
ZHANG = {
    id: {"W": np.array(record["expected_W"]), "b": np.array(record["expected_intercept"])}
    for id in ("zhang-001", "zhang-002")
    for record in [VECTORS[id].record]
}


def write_csv(path, array):
    """As R's write.csv does."""
    rows = np.reshape(array, (len(array), -1)).tolist()
    lines = ['"",' + ",".join(f'"V{k + 1}"' for k in range(len(rows[0])))]
    lines += [f'"{k + 1}",' + ",".join(map(repr, row)) for k, row in enumerate(rows)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\r\n".join(lines))


def dump(path, record):
    path.write_text(json.dumps(record, default=np.ndarray.tolist))


LAYOUTS = {
    "mat": lambda to, id, parts: scipy.io.savemat(to / f"{id}.mat", parts),
    "mat struct": lambda to, id, parts: scipy.io.savemat(to / f"{id}.mat", {"model": parts}),
    "npz": lambda to, id, parts: np.savez(to / f"{id.replace('-', '_')}.npz", **parts),
    "json": lambda to, id, parts: dump(to / f"{id}.json", parts),
    "folders": lambda to, id, parts: [write_csv(to / id / f"{k}.csv", parts[k]) for k in parts],
    "flat": lambda to, id, parts: [np.savetxt(to / f"{id}_{k}.txt", parts[k]) for k in parts],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers_pass_in_every_layout_of_a_folder(run, tmp_path, layout):
    for id, parts in ZHANG.items():
        LAYOUTS[layout](tmp_path, id, parts)
    result = run("vectors", "check", tmp_path, "--json")
    assert (result.code, result.json["counts"]) == (0, {"pass": 2})


def test_answers_pass_as_the_keys_of_one_file(run, tmp_path):
    dump(tmp_path / "all.json", ZHANG)
    respelled = {id.replace("-", "_"): parts for id, parts in ZHANG.items()}
    scipy.io.savemat(tmp_path / "all.mat", {"answers": respelled})
    for name in ("all.json", "all.mat"):
        result = run("vectors", "check", tmp_path / name)
        assert (result.code, result.out.splitlines()[-1]) == (0, "Of 2 cases: 2 pass.")


def test_the_models_on_request_are_exported_by_name_only_and_are_graded(run, tmp_path):
    assert run("vectors", "export", tmp_path / "all").code == 0
    assert {path.stem for path in (tmp_path / "all").glob("*-*")} == {
        case.id for case in cases.shipped() if case.model in cases.USUAL
    }
    answers = {id: VECTORS[id].record["expected_W"] for id in VECTORS if id.startswith("tree")}
    np.savez(tmp_path / "answers.npz", **answers)
    assert run("vectors", "check", tmp_path / "answers.npz", "--json").json["counts"] == {"pass": 3}


def test_the_formats_hold_the_same_numbers(run, tmp_path):
    models = dict.fromkeys(f"--model={case.model}" for case in VECTORS.values())
    for kind in ("json", "mat", "csv"):
        assert run("vectors", "export", tmp_path / kind, "--format", kind, *models).code == 0
        with (tmp_path / kind / "cases.csv").open() as index:
            assert [row["id"] for row in csv.DictReader(index)] == list(VECTORS)
    for id, case in VECTORS.items():
        record = json.loads((tmp_path / "json" / f"{id}.json").read_text())
        mat = scipy.io.loadmat(tmp_path / "mat" / f"{id}.mat")
        assert case.record.items() <= record.items()
        assert (mat["lower"].item(), mat["upper"].item()) == (record["lower"], record["upper"])
        assert mat["optimum"].item() == record["optimum"]
        for name, is_unique in record["proved_unique"].items():
            assert mat["proved_unique"][name].item() == is_unique
        for name, form in record.get("closed_form", {}).items():
            saved = mat["closed_form"][name].item()
            if name == "optimum":
                assert saved.item() == form
                continue
            table = (tmp_path / "csv" / id / f"closed_form_{name}.csv").read_text().splitlines()
            rows = np.reshape(form, (len(form), -1)).tolist()
            assert [[x.item() for x in row] for row in saved] == list(csv.reader(table)) == rows
        structure = {name: record[name] for name in case.structure}
        expected = {name: record[name] for name in record["proved_unique"]}
        for name, array in (case.data() | case.space() | structure | expected).items():
            array = np.array(array)
            table = np.loadtxt(tmp_path / "csv" / id / f"{name}.csv", delimiter=",", ndmin=2)
            assert mat[name].dtype == float
            assert mat[name].tolist() == table.tolist() == array.reshape(len(array), -1).tolist()
    for path in ("json/mml-001.json", "csv/mml-001/expected_scores.csv"):
        assert "-0.70710678118654752," in (tmp_path / path).read_text()  # A float prints no 2.
    cells = scipy.io.loadmat(tmp_path / "mat" / "mtfl-001.mat")["y_cells"]
    assert [y.tolist() for y in cells[0]] == [[[2], [3]], [[1], [4], [7]]]


@pytest.mark.parametrize("kind", ["json", "mat", "csv"])
def test_an_export_is_not_its_own_answer_and_is_never_overwritten(run, tmp_path, kind):
    command = "vectors", "export", tmp_path, "--format", kind, "--model", "mml", "--model", "stl"
    assert run(*command).code == 0
    checked, again = run("vectors", "check", tmp_path), run(*command)
    assert (checked.code, again.code) == (2, 2)
    assert "has an answer" in checked.err
    assert "not empty" in again.err


def test_mml_answers_are_multipliers_or_w_in_the_exported_embedding(run, tmp_path):
    only = "--where", "similarity=cosine"
    run("vectors", "export", tmp_path, "--format", "csv", "--model", "mml", *only)
    alpha = ref.solve(VECTORS["mml-014"].problem).alpha
    table = [[row, *np.isin(range(3), A), value] for (row, A), value in alpha.items()]
    np.savetxt(tmp_path / "mml-014" / "alpha.csv", table, delimiter=",")
    case = VECTORS["mml-016"]
    sets, phi = case.space().values()
    W = np.linalg.pinv(phi) @ ref.solve(case.problem).scores(np.eye(3), sets).T
    np.savetxt(tmp_path / "mml-016.csv", W, delimiter=",")
    assert run("vectors", "check", tmp_path, *only, "--json").json["counts"] == {"pass": 2}


@pytest.mark.parametrize(
    ("second", "code", "status", "words"),
    [
        (None, 3, "missing", "1 pass, 1 missing"),
        ({"W": ZHANG["zhang-002"]["W"]}, 3, "undecided", "no intercepts"),
        (ZHANG["zhang-002"] | {"W": [[0, 0, 0], [0, 0, 0]]}, 1, "fail", "all zeros"),
        (ZHANG["zhang-002"] | {"W": [[None] * 3] * 2}, 1, "fail", "NaN"),
        ({"W": ZHANG["zhang-002"]["W"].T}, 2, "bad", "zhang-002: W has shape (3, 2)"),
    ],
)
def test_the_exit_code_is_that_of_the_worst_case(run, tmp_path, second, code, status, words):
    dump(tmp_path / "all.json", {"zhang-001": ZHANG["zhang-001"], "zhang-002": second or {}})
    plain, record = (run("vectors", "check", tmp_path / "all.json", *o) for o in ([], ["--json"]))
    assert (plain.code, record.code, record.json["status"]) == (code, code, status)
    assert [case["status"] for case in record.json["cases"]] == ["pass", status]
    assert words in plain.out + plain.err


@pytest.mark.parametrize(
    ("names", "options", "words"),
    [
        ([], [], "it has no answers"),
        (["stl-999.csv"], [], "no vector has the id stl-999"),
        (["stl-001.csv", "stl-001/W.csv"], [], "two answers"),
        (["stl-001.csv", "stl_001.csv"], [], "keep one"),
        (["stl-001.mat"], [], "-v7"),
        (["stl-001.csv"], ["--where", "los=hinge"], "no parameter 'los'"),
        (["stl-001.csv"], ["--where", "loss=huber"], "choose from squared"),
    ],
)
def test_bad_input_is_named(run, tmp_path, names, options, words):
    for value, name in enumerate(names):
        write_csv(tmp_path / name, [[value + 0.5]])
    result = run("vectors", "check", tmp_path, *options)
    assert result.code == 2
    assert words in result.err
