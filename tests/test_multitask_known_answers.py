"""Optima that other solvers found, on public data and on other tools' saved problems."""

import json

import numpy as np
import pytest
import scipy.io
from sklearn.preprocessing import normalize

import reference as ref

# The accuracy of a saved optimum: its two solvers differ by up to 5e-11.
SAVED = 1e-10


def stacked(Xs, ys):
    tasks = np.repeat(np.arange(len(Xs)), [len(X) for X in Xs])
    return np.vstack(list(Xs)), np.concatenate([y.ravel() for y in ys]), tasks


def cells(folder, names=("X", "Y")):
    saved = scipy.io.loadmat(folder / "result.mat", variable_names=names, spmatrix=False)
    return stacked(*(saved[name].ravel() for name in names))


def argyriou(folder):
    saved = scipy.io.loadmat(folder / "result.mat", spmatrix=False)
    starts = saved["task_indexes"].ravel().astype(int)[1:] - 1
    return stacked(np.split(saved["trainx"].T, starts), np.split(saved["trainy"], starts))


def arrays(folder):
    with np.load(folder / "result.npz") as saved:
        return saved["X"], saved["y"], saved["tasks"]


def tables(folder):
    def read(pattern):
        paths = sorted(folder.glob(pattern))
        return [np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:] for path in paths]

    return stacked(read("X*.csv"), read("Y*.csv"))


CASES = {
    "argyriou_fullrank": argyriou,
    "ertk_logistic_gamma_inverted": arrays,
    "malsar_logistic_tight": cells,
    "malsar_ls_default": cells,
    "malsar_ls_tight": cells,
    "mtrl_default_optimal": lambda folder: cells(folder, ("data", "label")),
    "rmtl_ls_tight": tables,
    "school_malsar_default": cells,
}


def test_no_saved_case_is_left_out(shared):
    assert {path.parent.name for path in shared.glob("peer-results/*/case.json")} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_bounds_enclose_each_saved_optimum(shared, name):
    folder = shared / "peer-results" / name
    case = json.loads((folder / "case.json").read_text())
    bounds = ref.solve(ref.MultiTaskProblem(*CASES[name](folder), **case["canonical"])).certificate
    assert bounds.gap <= 1e-9
    assert bounds.lower * (1 - SAVED) <= case["optimum"] <= bounds.upper * (1 + SAVED)


def assert_encloses(bounds, optimum, decimals):
    assert round(bounds.lower, decimals) <= optimum <= round(bounds.upper, decimals)


@pytest.mark.parametrize(
    ("lam", "optimum"), [(0.01, 1336416.269), (1, 1482124.452), (100, 2071971.430)]
)
def test_the_known_optima_on_school(shared, lam, optimum):
    data = ref.read_dataset(shared / "data/school/school.mat")
    bounds = ref.solve(ref.MultiTaskProblem.mtfl(data.X, data.y, data.tasks, lam)).certificate
    assert bounds.gap <= 1e-9
    assert_encloses(bounds, optimum, 3)


@pytest.mark.thorough
def test_the_known_optimum_on_the_reviews_with_every_feature(shared):
    data = ref.read_dataset(shared / "data/sentiment")
    rows = np.arange(8000) % 1000 < 750
    X, y, tasks = normalize(data.X[rows]), data.y[rows], data.tasks[rows]
    assert X.shape == (6000, 473_856)
    problem = ref.MultiTaskProblem.mtfl(X, y, tasks, 0.01, loss="logistic")
    bounds = ref.solve(problem, tol=1e-8).certificate
    assert bounds.gap <= 1e-8
    assert_encloses(bounds, 1182.3735, 4)
