"""`ridge` and `fridge` name one model everywhere."""

import numpy as np
import pytest

import reference as ref
from reference.testing import check_solver
from reference.training.catalogue import MODELS
from reference.training.data import DataFile
from reference.training.fitting import Options, train

pytestmark = pytest.mark.parametrize("name", ["ridge", "fridge"])


@pytest.fixture
def data(tmp_path):
    # The rows, and φ of their sets, are orthonormal. The optimum is 2r / (1 + r), at ridge r.
    np.savez(path := tmp_path / "data.npz", X=np.eye(2), Y=np.eye(2))
    return path


def test_solve_finds_the_closed_form_by_both_routes(run, data, name):
    result = run("solve", name, data, "--ridge", 3, "--route", "both", "--json")
    assert (result.code, result.json["model"]) == (0, "ridge")
    assert result.json["upper"] == pytest.approx(1.5, rel=1e-9)
    assert run("solve", name, data, "--json").json["upper"] == pytest.approx(2 / 3, rel=1e-9)


def test_train_saves_the_model_that_python_trains(run, data, tmp_path, name):
    assert run("train", name, data, "--ridge", 3, "--out", tmp_path / "model.ref").code == 0
    for model in (
        ref.load(tmp_path / "model.ref"),
        train(MODELS["ridge"], DataFile(data), Options(values=[3])).model,
    ):
        assert (model.name, model.certificate.upper) == ("ridge", pytest.approx(1.5, rel=1e-9))


def test_vectors_are_those_of_fridge(run, tmp_path, name):
    assert run("vectors", "export", tmp_path / "cases", "--model", name).code == 0
    assert list((tmp_path / "cases").glob("fridge-*"))


def test_check_and_check_solver_pose_a_ridge_problem(run, tmp_path, name):
    space = {"label_sets": [[0], [1]], "embedding": np.eye(2)}
    path = tmp_path / "result.npz"
    np.savez(path, X=np.eye(2), Y=[[0], [1]], W=np.eye(2) / 4, ridge=3, **space)
    assert run("check", path, "--as", name).code == 0

    def exact(X, Y, ridge, label_sets, embedding):
        phi = embedding[(Y[:, None] == label_sets).all(axis=2).argmax(axis=1)]
        return np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ phi).T

    assert "fridge-001" in check_solver(exact, name)
