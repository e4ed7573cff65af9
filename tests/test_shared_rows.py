"""A matrix y holds X once, and is the same problem as its stacked form in every route."""

import dataclasses
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.problems import stack, terms
from reference.problems.stack import Stack
from reference.solutions.expansion import dense


def table(loss="squared", n=12, d=4, T=3, missing=0.0):
    """Return X with a mean, and a Y that suits the loss."""
    random = np.random.default_rng(0)
    X = (random.normal(size=(n, d)) + 1) * (random.random((n, d)) < 0.8)
    Y, record = (
        X[:, :3] @ random.normal(size=(3, T)) + random.normal(size=(n, T)),
        terms.LOSSES[loss],
    )
    if record.targets is not terms.Targets.NUMBERS:
        Y = Y.argsort(axis=0).argsort(axis=0) * (2 + (record.targets is terms.Targets.CLASSES)) // n
    Y = abs(Y).round() if record.log_link else Y
    return X, np.where(random.random((n, T)) < missing, np.nan, Y)


def unshared(problem):
    """Return the stacked form, which is too small to be searched for shared rows."""
    other = dataclasses.replace(problem)
    assert isinstance(problem.features, Stack)
    assert not isinstance(other.features, Stack)
    return other


PENALTIES = [{name: 0.7} for name in terms.PENALTIES if name != "graph"]
PENALTIES += [{"graph": 1, "edges": [(0, 1), (1, 2)], "bounds": (-1, 2)}, {"l21": 1, "shared": 2}]


@pytest.mark.parametrize(("k", "loss"), list(enumerate(terms.LOSSES)))
@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_matrix_y_has_the_optimum_of_its_stacked_form(k, loss, missing, monkeypatch):
    X, Y = table(loss, missing=missing)
    for j in (k, k + 1) if missing else (k + 2,):
        options = {
            "intercept": j % 2 == 0,
            "task_mean": j % 3 == 0,
            **PENALTIES[j % len(PENALTIES)],
        }
        weights = np.arange(12) % 7 if j % 3 == 1 else None
        features = sp.csr_array(X) if j % 4 < 2 else X
        problem = ref.MultiTaskProblem(features, Y, loss=loss, sample_weight=weights, **options)
        other, ours = unshared(problem), ref.solve(problem)
        with monkeypatch.context() as patch:
            patch.setattr(stack, "MAX_WASTE", 0)
            theirs = ref.solve(other)
        for posed, found in (other, ours), (problem, theirs):
            bounds = ref.certify(posed, found)
            assert bounds.gap <= 1e-9
            assert bounds.upper == pytest.approx(found.certificate.upper, rel=1e-12)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_primal_route_and_the_verifier_agree_on_a_matrix_y(missing):
    problem = ref.MultiTaskProblem(*table(missing=missing), l21=2, intercept=True)
    solution = ref.solve(problem)
    primal = ref.solve(problem, route="primal").certificate
    assert primal.upper == pytest.approx(solution.certificate.upper, rel=1e-7)
    exact = ref.certify(problem, solution, rigorous=True)
    assert exact == ref.certify(unshared(problem), solution, rigorous=True)
    assert exact.lower <= solution.certificate.upper
    assert solution.certificate.lower <= exact.upper
    assert exact.gap <= 1e-9


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_rows_that_tasks_share_are_found_in_stacked_data(kind):
    X, Y = table(n=300, d=20, missing=0.2)
    X[7] = X[3]
    given = ref.MultiTaskProblem(X, Y)
    problem = ref.MultiTaskProblem(kind(given.X), given.y, given.tasks)
    assert problem.features.table.shape[0] <= 300
    assert np.array_equal(dense(problem.X), given.X)


def test_rows_that_differ_below_the_rounding_of_their_keys_are_kept_apart():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    X[:, 0] = 1e30
    assert np.array_equal(ref.MultiTaskProblem(X, X[:, 1], np.arange(3000) % 3).X, X)


def stored(problem, path, pickled):
    if pickled:
        path.write_bytes(pickle.dumps(problem))
        return pickle.loads(path.read_bytes())
    ref.save(problem, path)
    return ref.load(path)


@pytest.mark.parametrize("pickled", [False, True])
def test_a_stored_problem_holds_x_once_and_opens_whole(tmp_path, pickled):
    X, Y = table(n=100, d=200, T=10, missing=0.1)
    Y[5] = np.nan
    problem = ref.MultiTaskProblem(X, Y, ridge=1, sample_weight=np.arange(100))
    tasks, rows = np.nonzero(~np.isnan(Y.T))
    assert np.array_equal(problem.X, X[rows])
    assert not problem.X.flags.writeable
    back = stored(problem, tmp_path / "problem", pickled)
    assert (tmp_path / "problem").stat().st_size < 1.5 * X.nbytes
    assert back.features.table.shape == (99, 200)
    wanted = X[rows], Y[rows, tasks], tasks, rows
    assert all(map(np.array_equal, (back.X, back.y, back.tasks, back.sample_weight), wanted))
