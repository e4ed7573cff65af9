"""MML's method for noisy labels, which lists only the pairs near their margin."""

from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.dual.labeling import smoothing, solver, working_set
from reference.dual.labeling.kernel import marks
from reference.dual.labeling.sweep import Sweep
from reference.solutions import LabelingSolution, SaturatedLabelingSolution


def noisy(m, d, L, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, d))
    return X / np.sqrt(d), X @ random.normal(size=(d, L)) / np.sqrt(d) > random.normal(1, 1, (m, L))


@pytest.fixture(autouse=True)
def only_smoothing(monkeypatch):
    monkeypatch.setattr(solver, "SMALL", 0)
    monkeypatch.setattr(solver, "AFFORDABLE", 0)
    monkeypatch.setattr(working_set, "PATIENCE", -1)


@pytest.mark.parametrize("similarity", ["dice", "cosine"])
@pytest.mark.parametrize("stride", [1, 3])
def test_a_sweep_accounts_for_every_pair_once(similarity, stride):
    (m, L), random = (7, 5), np.random.default_rng(1)
    Y, C = noisy(m, 2, L)[1], random.uniform(1, 2, m)
    Y[0] = False
    sets, Z = marks(np.arange(2**L), L), random.normal(size=(m, L + 1, L + 1))
    sizes, bands = sets.sum(axis=1), np.linspace(0.5, 1, L + 1)
    members = np.zeros((2**L, L + 1, L + 1))
    members[np.arange(2**L), sizes] = np.column_stack([sets, np.ones(2**L)])
    phi, truths = ref.embedding(sets, similarity=similarity), Y @ 2 ** np.arange(L)
    rows, rivals = np.nonzero(truths[:, None] != np.arange(2**L))
    distances = np.linalg.norm(phi[truths[rows]] - phi[rivals], axis=1)
    U = (members[truths[rows]] - members[rivals]) / distances[:, None, None]
    hinges = 1 - (U * Z[rows]).sum(axis=(1, 2))
    alpha = C[rows] * np.clip(0.5 + hinges / bands[sizes[rivals]], 0, 1)
    G = np.zeros_like(Z)
    np.add.at(G, rows, alpha[:, None, None] * U)

    sweep = Sweep(Y, C, similarity, lambda: None)
    near = sweep(Z.reshape(m, -1), bands, bands, np.full(L + 1, stride))
    listed = np.isin(rows * 2**L + rivals, near.keys)
    within = np.bincount(sizes[rivals], abs(hinges) < bands[sizes[rivals]])
    assert np.array_equal(np.bincount(near.sizes, minlength=L + 1), within // stride)
    assert near.complete == (stride == 1)
    assert 1 - near.A @ Z.ravel() == pytest.approx(hinges[listed])
    assert near.gain == pytest.approx(alpha[~listed].sum())
    assert near.G + alpha[listed] @ near.A == pytest.approx(G.ravel())


@pytest.mark.parametrize("direct", [smoothing.DIRECT, -1])
@pytest.mark.parametrize("similarity", ["dice", "cosine"])
@pytest.mark.parametrize("copies", [1, 20])
def test_it_converges_on_tall_and_wide_data_by_either_linear_solver(
    monkeypatch, direct, similarity, copies
):
    monkeypatch.setattr(smoothing, "DIRECT", direct)
    X, Y = noisy(30, 3, 6)
    X[4], weights = 0, np.arange(30) % 3
    X = sp.csr_array(np.tile(X, copies) / np.sqrt(copies))
    solution = ref.solve(ref.LabelingProblem(X, Y, similarity=similarity, sample_weight=weights))
    assert isinstance(solution, SaturatedLabelingSolution)
    assert solution.certificate.gap <= 1e-9


def test_it_holds_few_of_the_multipliers_that_are_not_zero(monkeypatch):
    monkeypatch.setattr(smoothing, "LISTED", 3000)
    longest, sweep = [], Sweep.__call__

    def counted(*arguments):
        near = sweep(*arguments)
        longest.append(len(near.keys))
        return near

    monkeypatch.setattr(Sweep, "__call__", counted)
    solution = ref.solve(ref.LabelingProblem(*noisy(100, 3, 11)))
    assert solution.certificate.gap <= 1e-9
    assert 4 * max(longest) < len(solution.alpha)
    assert 20 * len(solution.multipliers.values) < len(solution.alpha)


@pytest.mark.parametrize("shift", [0, 100])
def test_it_solves_unscaled_columns(shift):
    X, Y = noisy(60, 5, 6)
    problem = ref.LabelingProblem(X * np.logspace(-2, 3, 5) + shift, Y)
    assert ref.solve(problem, tol=1e-6).certificate.gap <= 1e-6


@pytest.mark.parametrize("d", [4, 80])
def test_a_solution_at_another_c_spares_it_steps(d):
    X, Y = noisy(60, 4, 7)
    X = np.tile(X, d // 4) / np.sqrt(d // 4)
    start, cold, warm = ref.solve(ref.LabelingProblem(X, Y, C=0.9)), [], []
    problem = ref.LabelingProblem(X, Y)
    ref.solve(problem, tol=1e-4, progress=cold.append)
    ref.solve(problem, tol=1e-4, progress=warm.append, start=start)
    assert len(warm) < len(cold) - 3


def test_a_band_that_never_thins_stops_it_with_true_bounds(monkeypatch):
    problem = ref.LabelingProblem(*(np.tile(part, (10, 1)) for part in noisy(10, 3, 5)))
    optimum = ref.solve(problem).certificate
    monkeypatch.setattr(smoothing, "MAX_PAIRS", 5)
    with pytest.warns(ref.ConvergenceWarning, match="budget of violated rivals"):
        bounds = ref.solve(problem).certificate
    assert bounds.lower <= optimum.upper
    assert bounds.upper >= optimum.lower


def test_the_working_set_takes_over_where_it_stalls(monkeypatch):
    monkeypatch.setattr(solver, "LARGE", 0)
    monkeypatch.setattr(working_set, "PATIENCE", 12)
    monkeypatch.setattr(smoothing, "PATIENCE", -1)
    solution = ref.solve(ref.LabelingProblem(*noisy(30, 3, 4)))
    assert (type(solution), solution.stopped_by) == (LabelingSolution, None)


def test_out_of_time_it_gives_its_own_w_and_not_that_of_an_overrun_working_set(monkeypatch):
    problem, steps = ref.LabelingProblem(*noisy(100, 3, 11)), smoothing.Smoothing.steps
    optimum = ref.solve(problem).certificate.upper

    def cut_short(self, tol):
        yield from islice(steps(self, tol), 8)
        raise TimeoutError

    monkeypatch.setattr(solver, "BUDGET_BEFORE_SMOOTHING", (3000, 0))
    monkeypatch.setattr(smoothing.Smoothing, "steps", cut_short)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        assert ref.solve(problem).certificate.upper < 1.5 * optimum
