"""The MML certificate against eqs. (4) and (5) written out over every label set."""

import dataclasses
import itertools
import math
import time
import warnings
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

import reference as ref
from reference.certificate.labeling import explicit as mml_explicit
from reference.certificate.labeling import formulas, rounding, sweep, weights
from reference.certificate.labeling import slack as mml_slack
from reference.certificate.labeling.bounds import certify
from reference.certificate.rounding import ALLOWANCE
from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.solutions.labeling import ExplicitLabelingSolution, LabelingSolution
from reference.solutions.multipliers import Multipliers

ROUNDING = 1e-11  # Two orders of summation over some thousands of terms of mixed sign.
many = settings(max_examples=max(100, settings.default.max_examples))


@pytest.fixture(autouse=True, scope="module", params=["small", "large"])
def size(request):
    """Run each test twice: as it is, and with the compiled code that large problems take."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "large":
            patch.setattr(mml_slack, "SMALL", 0)
            patch.setattr(rounding, "EXTENDED", 0)
        yield


def close(value):
    return pytest.approx(value, rel=ROUNDING, abs=ROUNDING)


def all_sets(L):
    return np.array(list(itertools.product([False, True], repeat=L)))


def similarity_matrix(A, B, similarity):
    shared, s, t = A @ B.T.astype(float), A.sum(axis=1)[:, None], B.sum(axis=1)
    mean_size = (s + t) / 2 if similarity == "dice" else np.sqrt(s * t)
    return np.divide(shared, mean_size, out=(s + t == 0) * 1.0, where=mean_size > 0)


class Literal:
    """A problem with all its 2^L sets listed. α is an (m, 2^L) array."""

    def __init__(self, problem):
        self.problem, self.sets = problem, all_sets(problem.Y.shape[1])
        self.X = problem.X.toarray() if sp.issparse(problem.X) else problem.X
        self.F = similarity_matrix(self.sets, self.sets, problem.similarity)
        differences = (problem.Y[:, None] != self.sets).sum(axis=2)
        self.truth = differences == 0
        self.rival = differences > 0 if problem.rivals == "all" else differences == 1
        self.norms = np.where(self.truth, np.inf, np.sqrt(2 - 2 * self.truth @ self.F))

    def expansion(self, alpha):
        """Return V with W = Σ_A φ(A) V[A]."""
        c = alpha / self.norms
        return (self.truth * c.sum(axis=1, keepdims=True) - c).T @ self.X

    def margins(self, scores):
        return (scores[self.truth][:, None] - scores) / self.norms

    def primal(self, norm_squared, scores):
        slacks = np.maximum(0, 1 - self.margins(scores))[self.rival]
        return norm_squared / 2 + self.problem.C * slacks.sum()

    def upper(self, alpha):
        V = self.expansion(alpha)
        return self.primal(np.sum(V * (self.F @ V)), self.X @ V.T @ self.F)

    def lower(self, alpha):
        V = self.expansion(alpha)
        alpha = np.where(self.X.any(axis=1)[:, None], alpha, self.problem.C)
        return alpha[self.rival].sum() - np.sum(V * (self.F @ V)) / 2

    def optimum(self):
        def negated(flat):
            alpha = flat.reshape(self.rival.shape)
            margins = self.margins(self.X @ self.expansion(alpha).T @ self.F)
            return np.sum(alpha * (margins / 2 - 1)), (margins - 1).ravel()

        bounds = [(0, self.problem.C * rival) for rival in self.rival.ravel()]
        options = {"ftol": 0, "gtol": 1e-12, "maxiter": 300}
        found = minimize(negated, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options)
        return found.x.reshape(self.rival.shape)

    def solution(self, alpha):
        rows, columns = np.nonzero(alpha)
        multipliers = Multipliers(rows, self.sets[columns], alpha[rows, columns])
        return LabelingSolution(self.problem, multipliers)


def candidate(problem, *entries):
    """Return a solution from (row, labels, value) entries, which may repeat a key."""
    rivals = np.zeros((len(entries), problem.Y.shape[1]), dtype=bool)
    for p, (_, labels, _) in enumerate(entries):
        rivals[p, list(labels)] = True
    rows, values = np.array([e[0] for e in entries], int), np.array([e[2] for e in entries], float)
    return LabelingSolution(problem, Multipliers(rows, rivals, values))


@st.composite
def cases(draw, max_labels=8):
    """Draw a listed problem, a feasible α and a generator. Round numbers bring ties."""
    m, d, L = (draw(st.integers(1, most)) for most in (5, 4, max_labels))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = rng.choice([0.0, 1.0, -1.0, 2.0], (m, d))
    if draw(st.booleans()):
        X *= rng.random((m, d))
    problem = LabelingProblem(
        sp.csr_array(X) if draw(st.booleans()) else X,
        draw(arrays(bool, (m, L), fill=st.nothing())),
        C=draw(st.sampled_from([1.0, 0.05, 4.0])),
        similarity=draw(st.sampled_from(["dice", "cosine"])),
        rivals=draw(st.sampled_from(["all", "all", "neighbors"])),
    )
    literal = Literal(problem)
    share = draw(st.sampled_from([2, 6, 1000])) / literal.rival[0].sum()
    alpha = problem.C * literal.rival * (rng.random(literal.rival.shape) < share)
    if draw(st.booleans()):
        alpha *= rng.random(alpha.shape)
    return literal, alpha, rng


def partly_violated(L=10, similarity="dice"):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(7, 3)), rng.random((7, L)) < 0.4
    literal = Literal(LabelingProblem(X, Y, similarity=similarity))
    return literal, literal.rival * (rng.random(literal.rival.shape) < 4 / 2**L) * 0.7


@many
@given(cases())
@example((*partly_violated(), None))
@example((*partly_violated(similarity="cosine"), None))
def test_bounds_are_equations_4_and_5_and_obey_weak_duality(case):
    literal, alpha, _ = case
    bounds = certify(literal.problem, literal.solution(alpha))
    assert bounds.lower == close(literal.lower(alpha))
    assert bounds.upper == close(literal.upper(alpha))
    assert bounds.lower <= bounds.upper + ROUNDING
    assert not bounds.truncated


@given(cases(max_labels=4), st.sampled_from([1e-3, 1.0, 1e3, 1e200]))
def test_an_infeasible_candidate_never_gives_a_false_bound(case, scale):
    literal, _, rng = case
    best = literal.optimum()
    rows, columns = (rng.integers(n, size=40) for n in best.shape)
    garbage = Multipliers(rows, literal.sets[columns], scale * rng.normal(0.5, 1, 40))
    bounds = certify(literal.problem, LabelingSolution(literal.problem, garbage))
    assert bounds.lower <= literal.upper(best) + ROUNDING
    assert bounds.upper >= literal.lower(best) - ROUNDING

    raw = np.zeros_like(best)
    np.add.at(raw, (rows, columns), garbage.values)
    assert bounds.lower == close(literal.lower(np.clip(raw, 0, literal.problem.C) * literal.rival))
    if scale < 1e200:
        assert bounds.upper == close(literal.upper(raw))


@many
@given(cases(), st.integers(0, 30))
def test_truncated_bounds_are_true(case, budget):
    literal, alpha, _ = case
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mml_slack, "BUDGET", budget)
        bounds = certify(literal.problem, literal.solution(alpha))
    assert bounds.lower == close(literal.lower(alpha))
    assert bounds.upper >= literal.upper(alpha) * (1 - ROUNDING)
    assert bounds.truncated or bounds.upper == close(literal.upper(alpha))


def test_a_larger_budget_tightens_the_bound_until_it_is_exact(monkeypatch):
    literal, alpha = partly_violated()
    monkeypatch.setattr(mml_slack, "SMALL", 0)
    results = []
    for budget in (0, 100, 10**6):
        monkeypatch.setattr(mml_slack, "BUDGET", budget)
        results.append(certify(literal.problem, literal.solution(alpha)))
    assert [bounds.truncated for bounds in results] == [True, True, False]
    assert results[0].upper > results[1].upper > results[2].upper == close(literal.upper(alpha))


@pytest.mark.parametrize("ticks", [0, 2, 5, 12, 60])
def test_bounds_that_run_out_of_time_are_true(monkeypatch, ticks):
    literal, alpha = partly_violated(L=6)
    for module, name in (mml_slack, "SMALL"), (mml_slack, "BATCH_ENTRIES"):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(weights, "BLOCK", 12)
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    bounds = certify(literal.problem, literal.solution(alpha), ticks)
    assert bounds.truncated == (ticks < 60)
    assert bounds.lower in (0, close(literal.lower(alpha)))
    assert bounds.upper >= literal.upper(alpha)


def test_one_long_walk_ends_when_its_time_is_up(monkeypatch):
    rng, clock = np.random.default_rng(0), itertools.count()
    problem = LabelingProblem([[4.0]], np.arange(20)[None] < 3)
    alpha = Multipliers(np.zeros(9, int), rng.random((9, 20)) < 0.5, rng.random(9) / 50)
    whole = certify(problem, LabelingSolution(problem, alpha))
    monkeypatch.setattr(mml_slack, "STRETCH", 10)
    monkeypatch.setattr(time, "monotonic", clock.__next__)
    cut = certify(problem, LabelingSolution(problem, alpha), seconds=20)
    assert 20 < next(clock) < 25
    assert (whole.truncated, cut.truncated) == (False, True)
    assert whole.upper < cut.upper < 10 * whole.upper


@given(st.integers(0, 2**32), st.sampled_from([1e3, 1e6, 1e9]), st.booleans(), st.booleans())
def test_cancellation_never_narrows_the_bounds(seed, scale, has_W, is_mean):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(9, 4))
    problem = LabelingProblem(X + scale if is_mean else X * scale, rng.random((9, 2)) < 0.5)
    with warnings.catch_warnings(action="ignore", category=ref.ConvergenceWarning):
        solution = ref.solve(problem)
    if has_W:
        exactly = np.vectorize(Fraction, otypes=[object])
        images = (exactly(problem.X) @ exactly(solution.W.T)).astype(float)
        order = np.lexsort(solution.label_sets.T[::-1])
        upper = Literal(problem).primal(np.sum(solution.W**2), images @ solution.embedding[order].T)
    else:
        solution = LabelingSolution(problem, solution.multipliers)
    bounds, exact = certify(problem, solution), ref.certify(problem, solution, rigorous=True)
    assert bounds.lower <= exact.lower
    assert bounds.upper >= (upper if has_W else exact.upper)


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    monkeypatch.setattr(mml_slack, "BATCH_ENTRIES", 1)
    monkeypatch.setattr(weights, "BLOCK", 3)
    literal, alpha = partly_violated(L=6)
    bounds = certify(literal.problem, literal.solution(alpha))
    assert (bounds.lower, bounds.upper) == close((literal.lower(alpha), literal.upper(alpha)))


@given(st.sets(st.integers(1, 1000), min_size=1, max_size=30))
@example(set(range(1, 1001)))
def test_the_size_factor_reproduces_dice_at_1000_labels(sizes):
    used, s = np.array(sorted(sizes)), np.arange(1, 1001)[:, None]
    R = formulas.size_factor(used, 1000, "dice")
    np.testing.assert_allclose(R[1:] @ R[used].T, 2 / (s + used), rtol=1e-13)


@pytest.mark.parametrize(("C", "alpha", "optimum"), [(1, 1 / 4, 1 / 8), (1 / 8, 1 / 8, 3 / 32)])
def test_one_sample_and_one_label_is_a_one_dimensional_svm(C, alpha, optimum):
    # min w²/2 + C max(0, 1 - 2w) has w = min(1/2, 2C), and α = w/2.
    problem = LabelingProblem([[2.0]], [[1]], C=C)
    bounds = certify(problem, candidate(problem, (0, (), alpha)))
    assert bounds.lower <= optimum <= bounds.upper
    assert bounds.gap < 1e-13


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_contradicting_duplicates_cancel_at_any_scale(scale):
    problem = LabelingProblem([[scale], [scale]], [[1], [0]], C=3)
    bounds = certify(problem, candidate(problem, (0, (), 3), (1, (0,), 3)))
    assert bounds.lower <= 6 <= bounds.upper
    assert bounds.gap < 1e-14


@pytest.mark.parametrize("error", [0, 1e-12, 1e-9])
@pytest.mark.parametrize("L", [3, 70, 1000])
def test_a_tiny_gap_is_reported_as_it_is(L, error):
    # For the truth ∅ under the cosine, α = 2/(L + 1) on each single label gives it margin 1, and
    # larger sets more. Scaling α by 1 - e costs L·e in slack, and saves 2e of the optimum.
    problem = LabelingProblem([[1.0]], np.zeros((1, L)), similarity="cosine")
    entries = [(0, (l,), 2 / (L + 1) * (1 - error)) for l in range(L)]
    bounds = certify(problem, candidate(problem, *entries))
    optimum = L / (L + 1)
    assert bounds.lower == pytest.approx(optimum, rel=1e-13)
    allowance = bounds.upper - optimum - (L - 2 * optimum) * error
    assert 0 <= allowance <= L * 8 * rounding.relative_error(L) + ALLOWANCE


@pytest.mark.parametrize("similarity", ["dice", "cosine"])
@pytest.mark.parametrize("L", [70, 200])
def test_many_labels_agree_with_counting_by_symmetry(L, similarity):
    # Only labels 0, 1 and L - 1 are ever used, so a set is known by those and by how many others.
    Y = np.zeros((1, L), dtype=bool)
    Y[0, [0, L - 1]] = True
    problem = LabelingProblem([[1.0]], Y, C=2, similarity=similarity)
    solution = candidate(problem, (0, (0, 1), 2), (0, (0,), 1.5), (0, (0, 1, L - 1), 2))
    support = np.concatenate([Y, solution.multipliers.rivals])
    F = similarity_matrix(support, support, similarity)
    c = solution.multipliers.values / np.sqrt(2 - 2 * F[0, 1:])
    v = np.concatenate([[c.sum()], -c])
    slack = 0.0
    for named, others in itertools.product(all_sets(3), range(L - 2)):
        rival = np.concatenate([named[:2], np.arange(L - 3) < others, named[2:]])
        f = similarity_matrix(rival[None], support, similarity)[0]
        if f[0] < 1:
            slack += math.comb(L - 3, others) * max(0, 1 - (F[0] - f) @ v / np.sqrt(2 - 2 * f[0]))
    bounds = certify(problem, solution)
    assert bounds.lower == close(5.5 - v @ F @ v / 2)
    assert bounds.upper == close(v @ F @ v / 2 + 2 * slack)
    assert not bounds.truncated


def test_no_multipliers_violate_every_constraint_by_one():
    problem = LabelingProblem(np.ones((3, 2)), np.arange(1000) < [[0], [3], [500]])
    bounds = certify(problem, candidate(problem))
    assert (bounds.lower, bounds.upper, bounds.truncated) == (0, close(3 * 2.0**1000), False)


@pytest.mark.parametrize("noise", [0, 1e-17])
def test_2_to_the_100_rivals_at_margin_one_need_no_listing(noise, monkeypatch):
    monkeypatch.setattr(mml_slack, "BUDGET", 0)
    problem = LabelingProblem([[1.0]], np.zeros((1, 100)))
    table = np.append(noise * np.random.default_rng(0).normal(size=100), np.sqrt(2))[None, None]
    images = weights.Images(2.0, 2.0, table, np.ones((101, 1)), *np.zeros((2, 1)))
    slack, truncated = mml_slack.slack_sum(images, problem, np.array([True]))
    assert 0 <= slack <= 2.0**100 * 20 * noise
    assert not truncated


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize(("rivals", "count"), [("all", 2**80 - 1), ("neighbors", 80)])
def test_a_zero_row_adds_a_constant_that_cannot_hide_a_gap(form, rivals, count):
    problem = LabelingProblem(form([[0.0], [1.0]]), np.eye(2, 80), C=3, rivals=rivals)
    bounds = certify(problem, candidate(problem, (0, (), 3)))
    assert bounds.constant == bounds.lower <= 3 * count < math.nextafter(bounds.lower, math.inf)
    assert bounds.net_lower == 0
    assert (bounds.net_upper, bounds.gap) == (close(3 * count), 1)


def test_only_zero_rows_are_solved_already():
    problem = LabelingProblem(sp.csr_array((2, 5)), [[1, 0, 0], [0, 0, 0]])
    bounds = certify(problem, candidate(problem))
    assert (bounds.lower, bounds.upper, bounds.gap) == (14, 14, 0)


def test_unused_columns_cost_no_memory():
    problem = LabelingProblem(sp.csr_array(([2.0], [2**40], [0, 1]), (1, 2**41)), [[1]])
    assert certify(problem, candidate(problem, (0, (), 1 / 4))).upper == close(1 / 8)


def test_repeating_a_key_neither_raises_the_lower_bound_nor_passes():
    problem = LabelingProblem([[2.0]], [[1]], C=1 / 8)
    bounds = certify(problem, candidate(problem, (0, (), 1 / 8), (0, (), 1 / 8)))
    assert (bounds.lower, bounds.upper) == close((3 / 32, 1 / 8))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e308])
@pytest.mark.parametrize("labels", [(1,), (0, 1)])
def test_a_value_that_is_not_finite_or_overflows_never_passes(value, labels):
    problem = LabelingProblem([[2.0]], [[1, 0]])
    bounds = certify(problem, candidate(problem, (0, (), 1 / 4), (0, labels, value)))
    assert bounds.upper == bounds.gap == math.inf
    assert bounds.lower < 3


def test_the_problem_argument_is_the_one_that_is_bounded():
    solution = candidate(LabelingProblem([[5.0]], [[0]], C=1e-3), (0, (), 1 / 4))
    assert certify(LabelingProblem([[2.0]], [[1]]), solution).lower == close(1 / 8)
    with pytest.raises(InputError, match="give the problem that was solved"):
        certify(LabelingProblem([[2.0], [1.0]], [[1], [0]]), solution)


@pytest.mark.parametrize(
    ("rows", "rivals", "values", "message"),
    [
        ([-1], [[0]], [1.0], "integers from 0 to 0"),
        ([1], [[0]], [1.0], "integers from 0 to 0"),
        ([0.5], [[0]], [1.0], "integers from 0 to 0"),
        ([0], [[0, 1]], [1.0], "has shape"),
        ([0], [[0]], [1.0, 1.0], "has shape"),
        ([0], [[2]], [1.0], "only 0 and 1"),
        ([0], [[0]], [1j], "real numbers"),
    ],
)
def test_malformed_multipliers_are_refused(rows, rivals, values, message):
    problem = LabelingProblem([[2.0]], [[1]])
    with pytest.raises(InputError, match=message):
        certify(problem, LabelingSolution(problem, Multipliers(rows, rivals, values)))


def explicit(literal, alpha, rng):
    """Return a random W, over a shuffled embedding that comes from the eigenvectors of F."""
    eigenvalues, vectors = np.linalg.eigh(literal.F)
    phi = vectors * np.sqrt(np.maximum(eigenvalues, 0))
    W, order = rng.normal(size=(len(phi), literal.X.shape[1])), rng.permutation(len(phi))
    multipliers = literal.solution(alpha).multipliers
    solution = ExplicitLabelingSolution(
        literal.problem, multipliers, W, literal.sets[order], phi[order]
    )
    return solution, literal.primal(np.sum(W**2), literal.X @ W.T @ phi.T)


@given(cases(max_labels=4), st.sampled_from([1, 2**18]))
def test_an_explicit_solution_is_judged_by_its_own_weights(case, batch):
    literal, alpha, _ = case
    solution, objective = explicit(*case)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mml_explicit, "BATCH_ENTRIES", batch)
        patch.setattr(sweep, "BATCH_ENTRIES", batch)
        bounds = certify(literal.problem, solution)
    assert (bounds.lower, bounds.upper) == close((literal.lower(alpha), objective))


@pytest.mark.parametrize(
    ("field", "damage", "message"),
    [
        ("embedding", lambda phi: phi * (1 + 1e-12), "inner product"),
        ("embedding", lambda phi: phi[::-1], "inner product"),
        ("embedding", lambda phi: phi * np.nan, "NaN"),
        ("embedding", lambda phi: phi[1:], "a row for each"),
        ("label_sets", lambda sets: sets[1:], "once"),
        ("label_sets", lambda sets: sets[[0, 0, 2, 3, 4, 5, 6, 7]], "once"),
        ("W", lambda W: W.T, "solution.W"),
    ],
)
def test_a_false_embedding_is_refused(field, damage, message):
    solution, _ = explicit(*partly_violated(L=3), np.random.default_rng(0))
    damaged = dataclasses.replace(solution, **{field: damage(getattr(solution, field))})
    with pytest.raises(InputError, match=message):
        certify(solution.problem, damaged)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_explicit_weights_that_are_not_finite_never_pass(value):
    solution, _ = explicit(*partly_violated(L=3), np.random.default_rng(0))
    solution.W[0, 0] = value
    bounds = certify(solution.problem, solution)
    assert bounds.upper == bounds.gap == math.inf
