"""Solvers with a hidden limit fail, and the limit is named. Slow but correct ones pass."""

import numpy as np
import pytest

import reference as ref
from reference.testing import check_solver
from reference.validate.results.presets import PRESETS
from reference.validate.vectors import generated
from tests.conformance import mistakes, solvers
from tests.test_testing import failure, ridge


def triggers(found):
    return [sentence.partition(":")[0] for sentence in found.triggers]


def mtfl(X, y, tasks, lam):
    return solvers.multitask(X, y, tasks, trace_squared=lam)[0]


@pytest.mark.thorough
def test_task_ids_sorted_as_strings_fail_from_11_tasks():
    def fit(X, y, tasks, lam):
        return ridge(X, y, np.unique(tasks.astype(str), return_inverse=True)[1], lam)

    found = failure(fit, "stl")
    assert (found.id, found.problem.n_tasks) == ("generated-many-tasks", 34)
    assert found.smallest.X.shape == (11, 1)
    assert triggers(found) == ["It fails from 11 tasks"]
    assert "cut down (tasks: 11, rows a task: 1, features: 1)" in str(found)


def test_reading_32_rows_of_a_task_fails_from_33():
    def fit(X, y, tasks, lam):
        read = np.hstack([np.flatnonzero(tasks == t)[:32] for t in np.unique(tasks)])
        return ridge(X[read], y[read], tasks[read], lam)

    found = failure(fit, "stl")
    assert found.smallest.X.shape == (33, 1)
    assert triggers(found) == ["It fails from 33 rows a task"]


@pytest.mark.thorough
def test_six_singular_values_fail_from_rank_7():
    def fit(X, y, tasks, lam):
        U, sigma, Vt = np.linalg.svd(mtfl(X, y, tasks, lam), full_matrices=False)
        return U[:, :6] * sigma[:6] @ Vt[:6]

    found = failure(fit, "mtfl")
    assert np.linalg.matrix_rank(ref.solve(found.smallest).W, rtol=1e-3) == 7
    assert triggers(found) == ["It fails from rank 7 of the optimal W"]


@pytest.mark.thorough
@pytest.mark.parametrize("model", ["mml", "fridge"])
def test_labels_packed_in_a_byte_fail_from_9_labels(model):
    def fit(X, Y, **parameters):
        return mistakes.solver(model)(X, Y * (np.arange(Y.shape[1]) < 8), **parameters)

    assert triggers(failure(fit, model)) == ["It fails from 9 labels"]


@pytest.mark.thorough
def test_a_crash_shrinks_too_and_is_not_mixed_up_with_another_fault():
    def fit(X, y, tasks, lam):
        if X.shape[1] > 20:
            raise IndexError("the buffer is full")
        return ridge(X, y, tasks, lam) * (1 + (tasks.max() == 0 and X.shape[1] > 10))

    found = failure(fit, "stl")
    assert (found.verdict, found.smallest.X.shape) == (None, (1, 21))
    assert triggers(found) == ["It fails from 21 features"]


@pytest.mark.thorough
def test_a_fault_that_no_size_explains_has_no_trigger():
    assert failure(lambda X, y, tasks, lam: ridge(X, y, np.sort(tasks), lam), "stl").triggers == ()


@pytest.mark.thorough
def test_shrinking_stops_at_its_budget_with_a_problem_that_fails(monkeypatch):
    monkeypatch.setattr("reference.testing.triggers.CALLS", 2)
    seen = []

    def fit(X, y, tasks, lam):
        seen.append(tasks.max() + 1)
        return ridge(X, y, tasks, lam) * (1 + (tasks.max() >= 10))

    found = failure(fit, "stl", skip=["generated-many-[cdfr]*"])
    assert 11 < found.smallest.n_tasks < 34
    assert len(seen) - seen.index(34) <= 1 + 2  # The failure, and two cuts.
    assert found.triggers == ()


@pytest.mark.thorough
def test_a_cut_leaves_every_task_its_classes():
    def fit(X, y, tasks, lam, loss):
        if y.max() > 2:
            complete.append(all(len(set(y[tasks == t])) == y.max() + 1 for t in set(tasks)))
        return solvers.multitask(X, np.minimum(y, 9), tasks, loss, ridge=lam)[0]

    complete = []
    found = failure(fit, "stl", loss="multinomial")
    assert len(complete) > 5
    assert all(complete)
    assert found.smallest.X.shape == (11, 1)
    assert triggers(found) == ["It fails from 11 classes"]


@pytest.mark.parametrize("model", list(filter(generated.shapes, PRESETS)))
def test_the_large_problems_are_past_the_usual_limits(model):
    problems = {
        c.id.removeprefix("generated-many-"): c.problem for c in generated.generate(model, {}, 0)
    }
    assert len(problems["rows"].X) > 256
    assert problems["features"].X.shape[1] > 32
    if "labels" in problems:
        assert problems["labels"].Y.any(axis=0).sum() > 8
    else:
        assert problems["tasks"].n_tasks > 10


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["stl", "mtfl", "malsar.Least_Trace"])
def test_400_plain_gradient_steps_are_enough_for_the_large_problems(model, seed):
    def fit(problem):
        X, y = problem.X, problem.y[:, None]
        own = problem.loss_scale * (problem.task_index[:, None] == np.arange(problem.n_tasks))
        step = 1 / (2 * own.max() * np.linalg.norm(X, 2) ** 2 + 2 * problem.ridge)
        W = np.zeros((X.shape[1], problem.n_tasks))
        for _ in range(400):
            W -= 2 * step * (X.T @ (own * (X @ W - y)) + problem.ridge * W)
            U, sigma, Vt = np.linalg.svd(W, full_matrices=False)
            a, k = 2 * step * problem.trace_squared, np.arange(1, len(sigma) + 1)
            threshold = ((step * problem.trace + a * sigma.cumsum()) / (1 + a * k)).max()
            W = U * np.maximum(sigma - threshold, 0) @ Vt
        return W

    plain = {"loss": "squared", "task_mean": False, "fit_intercept": False}
    settings = {k: v for k, v in plain.items() if k in PRESETS[model].parameters}
    small = ["*-0??", "generated-[!m]*"]
    assert len(check_solver(fit, model, seed=seed, skip=small, **settings)) == 4
