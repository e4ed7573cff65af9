import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.dual.labeling import ascent, block, working_set
from reference.dual.labeling.pairs import Pairs, Space, box_gap
from reference.dual.labeling.task import Task
from reference.solutions.decoding import all_sets


def sample(m, d, L):
    random = np.random.default_rng(0)
    return random.normal(size=(m, d)) / np.sqrt(d), random.random((m, L)) < 0.4


def from_zero(X, Y, *, plain=False):
    """Return every pair, their multipliers, and an ascent on them with C = 1."""
    sets = all_sets(Y.shape[1])
    rows, rivals = np.nonzero((Y[:, None] != sets).any(axis=2))
    pairs = Pairs(Space(X, X, Y, "dice", np.arange(Y.shape[1] + 1)), rows, sets[rivals])
    alpha, ones = np.zeros(len(rows)), np.ones(len(rows))
    directions = ascent.Directions.of(X, X)
    return pairs, alpha, ascent.Ascent(directions, pairs, alpha, ones, ones, plain=plain)


def margins(pairs, alpha):
    return pairs.margins(pairs.sums(alpha))


def sweep(method, times):
    random = np.random.default_rng(0)
    return [method.sweep(random, lambda: None) for _ in range(times)]


def certified_gap(problem):
    samples, C = np.arange(len(problem.Y)), problem.C * problem.row_weights
    task = Task(problem, samples, problem.X, problem.Y, C, 1e-9, lambda: None, None)
    working = working_set.WorkingSet(task, 10**6, 0)
    assert len(list(itertools.islice(working.gaps(), 100))) < 100
    return ref.certify(problem, working.solution()).gap


@pytest.mark.parametrize("scale", [1e-45, 1, 1e45])
@pytest.mark.parametrize("layout", ["tall", "wide", "sparse"])
def test_single_precision_limits_neither_the_gap_nor_the_scale(monkeypatch, layout, scale):
    monkeypatch.setattr(block, "work", lambda _: np.inf)
    monkeypatch.setattr(working_set, "MAX_BLOCK", 0)
    monkeypatch.delattr(block, "solve")  # No other method can do the work.
    X, Y = sample(*{"tall": (30, 12), "wide": (12, 40), "sparse": (200, 400)}[layout], 3)
    X = (X + 0.3) * np.linspace(0.3, 1, len(X))[:, None]
    if layout == "sparse":
        X = sp.csr_array(X * (np.sort(X)[:, [-8]] <= X))
    assert certified_gap(ref.LabelingProblem(scale * X, Y, C=0.1 / scale**2)) <= 1e-9


def test_a_sweep_measures_a_samples_gap_before_it_takes_any_step():
    """Steps in its first rivals satisfy most of the others, so rounds would end too early."""
    pairs, alpha, method = from_zero(np.eye(5), sample(5, 1, 4)[1])
    assert sweep(method, 1) == [len(alpha)]
    assert box_gap(alpha, 1 - margins(pairs, alpha), np.ones(len(alpha))) < len(alpha) / 2


def test_long_rows_with_much_in_common_gain_more_in_as_many_sweeps_when_w_may_lag():
    X, Y = sample(100, 10, 3)
    shortfalls, optimum = [], ref.solve(ref.LabelingProblem(X + 3, Y)).certificate.upper
    for plain in True, False:
        pairs, alpha, method = from_zero(X + 3, Y, plain=plain)
        sweep(method, 30)
        method.catch_up()
        sweep(method, 5)
        shortfalls.append(optimum - (alpha.sum() - alpha @ margins(pairs, alpha) / 2))
    assert 0 < shortfalls[1] < shortfalls[0] / 2


def test_the_lag_dies_away_by_itself():
    X, Y = sample(12, 40, 2)
    pairs, alpha, method = from_zero(X + 0.3, Y)
    sweep(method, 200)
    assert method.rho < 0.7
    assert box_gap(alpha, 1 - margins(pairs, alpha), np.ones(len(alpha))) < 1e-3


def test_only_pairs_at_a_bound_fall_asleep_and_most_of_those_do():
    _, alpha, method = from_zero(*sample(60, 5, 4))
    sweep(method, 30)
    assert set(np.flatnonzero((alpha > 0) & (alpha < 1))) <= set(method.awake())
    assert len(method.awake()) < len(alpha) / 3


def test_pairs_that_fall_asleep_too_soon_are_woken_by_the_next_round(monkeypatch):
    always_0 = property(lambda _: 0.0, lambda *_: None)
    monkeypatch.setattr(ascent.Ascent, "threshold", always_0, raising=False)
    assert certified_gap(ref.LabelingProblem(*sample(40, 5, 4))) <= 1e-9


def test_a_block_is_solved_whatever_its_scale_with_multipliers_at_their_bounds():
    X, Y = sample(30, 3, 3)
    X *= [0.1, 1, 100]
    pairs, zeros, _ = from_zero(X, Y)
    Q, ones = pairs.matrix(np.arange(len(zeros))), np.ones(len(zeros))
    alpha = block.solve(Q, zeros, ones, ones, 1e-6, lambda: None)
    optimum = ref.solve(ref.LabelingProblem(X, Y)).certificate.upper
    assert alpha.sum() - alpha @ Q @ alpha / 2 == pytest.approx(optimum, abs=2e-6)
    assert set(alpha[Q @ alpha > 1.01]) == {0}
    assert set(alpha[Q @ alpha < 0.99]) == {1}
