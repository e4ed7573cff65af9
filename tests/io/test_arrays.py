import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import reference as ref

X = np.array([[200, 1], [3, 4], [5, 6]], dtype=np.uint8)
Y = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 1]])


@pytest.fixture(params=["mat", "npz"])
def load(request, tmp_path, unforked):
    def load(variables, **options):
        path = tmp_path / f"a.{request.param}"
        if request.param == "mat":
            scipy.io.savemat(path, variables, do_compression=True)
        else:
            np.savez_compressed(path, **variables)
        return ref.read_dataset(path, **options)

    return load


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "Y": Y},
        {"data": X, "target": 2 * Y.T - 1},
        {"features": X.T, "labels": Y.T == 1},
        {"X_train": X[:2], "y_train": Y[:2], "X_test": X[2:], "y_test": Y[2:]},
    ],
)
def test_each_layout_gives_rows_of_floats(load, variables):
    data = load(variables)
    assert (data.X.dtype, data.X.tolist(), data.Y.tolist()) == (np.float64, X.tolist(), Y.tolist())


def test_a_name_that_a_part_has_twice_is_not_guessed(load):
    with pytest.raises(ref.InputError, match="'y' is in the train part twice"):
        load({"X_train": X, "y_train": [1, 2, 3], "ytrain": [3, 2, 1]})


def test_a_square_train_target_has_a_column_for_each_sample(load):
    assert load({"train_data": X, "train_target": Y[:, :3].T}).Y.tolist() == Y[:, :3].tolist()


def test_arrays_can_be_named(load):
    assert load({"X": X, "k": Y, "label_names": list("abcd")}, labels="k").label_names[3] == "d"
    data = load(
        {"X": X, "crop": [1.5, 2, 3], "farm": ["a", "bb", "a"]}, targets="crop", task="farm"
    )
    assert (data.y.tolist(), data.tasks.tolist()) == ([1.5, 2, 3], ["a", "bb", "a"])


def test_several_class_names_for_one_sample_are_refused(load):
    with pytest.raises(ref.InputError, match="give numbers"):
        load({"X": X[:1], "y": ["a", "b", "c"]}, targets="y")


def test_task_starts_count_from_one(load):
    assert load({"x": X.T, "y": [7, 8, 9], "task_indexes": [1, 3]}).tasks.tolist() == [0, 0, 1]


def test_a_target_matrix_has_a_task_in_each_column(load):
    data = load({"X": X, "Y": [[1, np.nan], [np.nan, 0], [2, np.nan]]}, targets="Y")
    assert (data.X[:, 1].tolist(), data.y.tolist()) == ([1, 6, 4], [1, 2, 0])
    assert data.tasks.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"A": X}, "no features, only 'A'"),
        ({"X": X, "data": X}, "could each be the features"),
        ({"X": X, "Y": Y, "labels": Y}, "could each be"),
        ({"X": X, "Y": np.ones((4, 5))}, "3 samples"),
        ({"X": X, "Y": Y - np.eye(3, 4, 1)}, "0/1 or -1/"),
        ({"X": X[:1], "tasks": []}, "a row for each"),
        ({"X": X * 1j}, "real numbers"),
        ({"X": X * np.nan}, "NaN"),
        ({"X": X, "y": [1, np.nan, 2]}, "row 2 has no value"),
        ({"X": X, "tasks": [1, np.nan, 2]}, "every row a task"),
        ({"X": X, "task_indexes": [0, 2]}, "rise from 1"),
        ({"train_data": X, "test_data": X.T}, "parts differ"),
    ],
)
def test_a_fault_is_named(load, variables, message):
    with pytest.raises(ref.InputError, match=message):
        load(variables)


def test_cells_are_tasks_even_with_one_row_or_none(tmp_path):
    Xs, ys = np.empty(3, dtype=object), np.empty(3, dtype=object)
    Xs[:], ys[:] = [X[:1], np.empty((0, 0)), sp.csc_array(1.0 * X)], [[7], [], [1, 2, 3]]
    scipy.io.savemat(tmp_path / "a.mat", {"X": Xs, "Y": ys})
    data = ref.read_dataset(tmp_path / "a.mat")
    assert data.X.toarray().tolist() == X[[0, 0, 1, 2]].tolist()
    assert (data.y.tolist(), data.tasks.tolist()) == ([7, 1, 2, 3], [0, 2, 2, 2])


def test_a_square_cell_follows_the_layout_of_the_others(tmp_path):
    Xs, ys = np.empty(2, dtype=object), np.empty(2, dtype=object)
    Xs[0], Xs[1], ys[0], ys[1] = X[:2].T, X.T, [1, 2], [3, 4, 5]
    scipy.io.savemat(tmp_path / "a.mat", {"X": Xs, "Y": ys})
    assert ref.read_dataset(tmp_path / "a.mat").X.tolist() == X[[0, 1, 0, 1, 2]].tolist()


def test_a_sparse_matrix_is_read_from_save_npz_and_never_unpickled(tmp_path):
    np.savez(tmp_path / "x.npz", X=sp.csr_array(X))
    with pytest.raises(ref.InputError, match=r"'X' is a pickled.*save_npz"):
        ref.read_dataset(tmp_path / "x.npz")
    sp.save_npz(tmp_path / "x.npz", sp.csc_array(X))
    sp.save_npz(tmp_path / "y.npz", sp.csr_array(Y))
    data = ref.read_dataset(tmp_path / "x.npz", label_file=tmp_path / "y.npz")
    assert (data.X.toarray().tolist(), data.Y.tolist()) == (X.tolist(), Y.tolist())


def test_a_file_cut_short_is_refused(load, tmp_path):
    load({"X": X, "Y": Y})
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ref.InputError, match="damaged"):
        ref.read_dataset(path)
