"""A result file is a workspace: what is not needed does no harm, and damage gets a refusal."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import reference as ref
from reference.io.binary import guard, workspaces
from reference.io.tables import matrix
from reference.problems.terms import LOSSES, PARAMETERS
from reference.validate.results.parameters import Parameters
from reference.validate.results.presets import PRESETS
from reference.validate.results.saved import check_file
from reference.validate.results.workspace import Workspace

FILES = Path(__file__).with_name("files")
RIDGE = {"X": [[1.0], [1.0]], "y": [1.0, 5.0], "lam": 1, "W": [[2.0]]}
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="the guard is a forked process")


def status(path, preset="stl", **settings):
    return check_file(path, preset, settings, 1e-6, None).status


@pytest.mark.parametrize(
    "name", ["mat_object.mat", "r_bystander.RData", "r_workspace.RData", "r_workspace_ascii.RData"]
)
def test_objects_that_are_not_needed_do_no_harm(name):
    assert status(FILES / name) == "pass"


def test_a_pickled_array_matters_only_if_it_is_needed(tmp_path):
    np.savez(path := tmp_path / "r.npz", **RIDGE, options={"solver": "mine"})
    assert status(path) == "pass"
    assert ref.read_dataset(path).y.tolist() == [1, 5]
    np.savez(path, **RIDGE, tasks=np.array([0, 1], object))
    with pytest.raises(ref.InputError, match="'tasks' is a pickled"):
        status(path)


@pytest.mark.parametrize("name", ["r_factor_tasks.rds", "r_named_levels.rds"])
def test_a_factors_levels_are_the_order_of_the_tasks(name):
    assert status(FILES / name) == "pass"


def test_the_names_of_ws_columns_are_the_order_of_the_tasks(write):
    assert status(FILES / "r_named_columns.rds") == "pass"
    tables = {"X": "1\n1", "y": "2\n6", "tasks": "task\nlow\nhigh", "W": "low,high\n1,3"}
    for name, text in tables.items():
        folder = write(f"result/{name}.csv", text).parent
    assert status(folder, lam="1") == "pass"
    write("result/W.csv", "high,low\n1,3")
    assert status(folder, lam="1") == "fail"


def test_numbered_tasks_saved_as_text_have_no_clear_order(write):
    record = RIDGE | {"W": [[0.5, 2.5]]}
    assert status(write("r.json", json.dumps(record | {"tasks": ["1", "2"]}))) == "pass"
    with pytest.raises(ref.InputError, match="numbers saved as text"):
        status(write("r.json", json.dumps(record | {"tasks": ["2", "10"]})))


def test_a_factors_levels_are_the_order_of_the_classes():
    assert status(FILES / "r_class_levels.rds", loss="logistic") == "pass"


def test_a_missing_level_is_no_task():
    with pytest.raises(ref.InputError, match="row 2 of 'tasks' is missing"):
        status(FILES / "r_missing_task.rds")


def test_sparse_weights_are_read(tmp_path):
    assert status(FILES / "r_sparse_w.rds") == "pass"
    scipy.io.savemat(tmp_path / "r.mat", RIDGE | {"W": sp.csc_array(RIDGE["W"])})
    assert status(tmp_path / "r.mat") == "pass"


def test_each_way_that_r_stores_a_matrix_or_a_vector_gives_its_values():
    expected = {
        "S": [[2, 1, 0], [1, 3, 0], [0, 0, 4]],
        "U": [[1, 5, 0], [0, 1, 6], [0, 0, 1]],
        "G": [[0, 2, 0], [1, 0, 3]],
        "I": [[1, 0], [0, 1]],
        "N": [3, np.nan],
        "C": [3, 2, 1],
        "T": ["3", "2", "1"],
        "L": ["é"],
    }
    values = workspaces.read(FILES / "r_values.rds")
    assert len(values) == 17
    for name, value in values.items():
        dense = value.toarray() if sp.issparse(value) else value
        np.testing.assert_array_equal(dense, expected[name[0]], name)


def test_a_full_name_in_set_hides_the_fields_that_share_it(write):
    path = write("r.json", json.dumps(RIDGE | {"previous": {"W": [[1.0]], "y": [0, 0]}}))
    with pytest.raises(ref.InputError, match="choose with --set"):
        status(path)
    assert (status(path, W="W"), status(path, W="previous.W")) == ("pass", "fail")


@forks
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("damaged_tag.mat", "damaged"),
        ("nested_shape.mat", r"not enough memory.*damaged"),
        ("r_long_sequence.rds", "'y' is a vector that is too long"),
    ],
)
def test_a_damaged_or_vast_file_is_refused(name, message):
    with pytest.raises(ref.InputError, match=message):
        status(FILES / name)


def test_zstd_is_named(write):
    with pytest.raises(ref.InputError, match="compressed with zstd"):
        status(write("r.rds", b"\x28\xb5\x2f\xfd" + bytes(20)))


@forks
@pytest.mark.parametrize("number", [signal.SIGSEGV, getattr(signal, "SIGXCPU", None)])
def test_a_reader_that_dies_takes_only_itself(number):
    with pytest.raises(ref.InputError, match="crashed or hung"):
        guard.parsed(lambda _: os.kill(os.getpid(), number), b"", "")


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="only Linux limits memory")
def test_a_small_file_may_not_take_much_memory():
    with pytest.raises(ref.TooLargeError, match="not enough memory"):
        guard.parsed(lambda _: {"size": np.empty(2**30, np.uint8).size}, b"small", "")


def test_an_r_file_cut_anywhere_is_refused(write, unforked):
    content = (FILES / "r_values.rds").read_bytes()
    for end in range(1, len(content), 211):
        with pytest.raises(ref.InputError, match="damaged"):
            workspaces.read(write("r.rds", content[:end]))


def test_the_header_that_pandas_gives_an_array_is_no_row(write):
    assert matrix.read(write("X.csv", "0,1\n0.5,2.0\n")).values.tolist() == [[0.5, 2]]
    assert matrix.read(write("X.csv", "0,1\n1,0\n")).tolist() == [[0, 1], [1, 0]]


def test_a_matrix_may_have_a_title_or_a_gap_in_its_corner(write):
    assert matrix.read(write("W.csv", "Weights,\n\na,b\n1,2\n")).values.tolist() == [[1, 2]]
    gap = matrix.read(write("W.csv", ",2\n0.5,3\n"))
    np.testing.assert_array_equal(gap, [[np.nan, 2], [0.5, 3]])


def test_every_declared_parameter_can_be_set():
    def offered(preset):
        return {*PRESETS[preset].parameters, *PRESETS[preset].extras}

    assert offered("multitask") >= PARAMETERS.keys()
    assert offered("stl") >= {name for loss in LOSSES.values() for name in loss.parameters}


@pytest.mark.parametrize(
    ("settings", "bounds"),
    [({}, [0, 1]), ({"bounds": "[0, null]"}, [0, None]), ({"bounds": "0, inf"}, [0, np.inf])],
)
def test_a_parameter_may_be_a_list(settings, bounds):
    given = Parameters(PRESETS["multitask"], Workspace({"bounds": [0, 1]}), settings, [0])
    assert given["bounds"] == bounds
