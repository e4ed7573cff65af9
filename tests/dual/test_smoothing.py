"""MML's method for noisy labels, which lists only the pairs near their margin."""

from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.dual.labeling import smoothing, solver, sweep, working_set
from reference.dual.labeling.kernel import marks, members
from reference.dual.labeling.pairs import Space
from reference.dual.labeling.sweep import Sweep
from reference.dual.labeling.task import Task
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
@pytest.mark.parametrize("room", [10_000, 60], ids=["complete", "sampled"])
@pytest.mark.parametrize("kind", ["all", "neighbors"])
def test_a_sweep_accounts_for_every_pair_once(monkeypatch, similarity, room, kind):
    monkeypatch.setattr(sweep, "LISTED", room)
    (m, L), random = (7, 5), np.random.default_rng(1)
    (X, Y), C = noisy(m, 2, L), random.uniform(1, 2, m)
    Y[0] = False
    problem = ref.LabelingProblem(X, Y, similarity=similarity, rivals=kind)
    task = Task(problem, np.arange(m), X, Y, C, 0, lambda: None, None)
    sweeping = Sweep(task, Space(X, X, Y, similarity, np.arange(L + 1)), 0.5)
    sets, Z = marks(np.arange(2**L), L), random.normal(size=(m, L + 1, L))
    sizes, bands = sets.sum(axis=1), sweeping.bands
    cells = np.zeros((2**L, L + 1, L))
    cells[np.arange(2**L), sizes] = members(sets)
    phi, truths = ref.embedding(sets, similarity=similarity), Y @ 2 ** np.arange(L)
    flips = (Y[:, None] != sets).sum(axis=2)
    rows, rivals = np.nonzero(flips > 0 if kind == "all" else flips == 1)
    distances = np.linalg.norm(phi[truths[rows]] - phi[rivals], axis=1)
    U = (cells[truths[rows]] - cells[rivals]) / distances[:, None, None]
    hinges = 1 - (U * Z[rows]).sum(axis=(1, 2))
    alpha = C[rows] * np.clip(0.5 + hinges / bands[sizes[rivals]], 0, 1)
    G = np.zeros_like(Z)
    np.add.at(G, rows, alpha[:, None, None] * U)

    near = sweeping(Z.reshape(m, -1))
    listed = np.isin(rows * 2**L + rivals, near.keys)
    within = np.bincount(sizes[rivals], abs(hinges) < sweep.REACH * bands[sizes[rivals]])
    assert len(near.keys) > 1
    assert np.array_equal(np.bincount(near.sizes)[near.sizes], within[near.sizes] // near.copies)
    assert near.complete == (room == 10_000) == (len(near.keys) == within.sum())
    assert near.hinges == pytest.approx(hinges[listed])
    assert near.gain == pytest.approx(alpha[~listed].sum())
    assert near.G + alpha[listed] @ near.pairs.A == pytest.approx(G.ravel())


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
    monkeypatch.setattr(sweep, "LISTED", 3000)
    longest, call = [], Sweep.__call__

    def counted(*arguments):
        near = call(*arguments)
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
    monkeypatch.setattr(sweep, "MAX_PAIRS", 5)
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
    problem, steps = ref.LabelingProblem(*noisy(100, 3, 11)), smoothing.Smoothing.gaps
    optimum = ref.solve(problem).certificate.upper

    def cut_short(self):
        yield from islice(steps(self), 8)
        raise TimeoutError

    monkeypatch.setattr(solver, "BUDGET_BEFORE_SMOOTHING", (3000, 0))
    monkeypatch.setattr(smoothing.Smoothing, "gaps", cut_short)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        assert ref.solve(problem).certificate.upper < 1.5 * optimum
