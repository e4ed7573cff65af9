"""The two routes to multi-task learning, judged against each other.

A solve that misses its `tol` warns, and that warning fails a test.
"""

import dataclasses
import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import reference as ref
from reference.primal.penalties import FORMS
from reference.primal.solving import mixture
from reference.problems.multitask import LOSSES, PENALTY_WEIGHTS
from reference.problems.weighted import NORMALIZERS, PENALTIES
from reference.solutions import MultiTaskSolution, WeightedSolution

ROUNDING = 1e-12
MIXES = [mix for k in (1, 2, 3) for mix in itertools.combinations(PENALTY_WEIGHTS[:3], k)]

generators = st.integers(0, 2**32).map(np.random.default_rng)
weights = st.sampled_from([0.3, 0.02, 5])


def share(divisor):
    """Run this fraction of the usual examples, in a test that is slow or has many cases."""
    return settings(max_examples=max(settings().max_examples // divisor, 3))


@st.composite
def features(draw, n):
    """Coarse features, which make zero rows, duplicates and ties common."""
    X = draw(generators).integers(-3, 4, size=(n, draw(st.sampled_from([3, 1, 2, 5])))) / 2
    return draw(st.sampled_from([np.asarray, sp.csr_array]))(X)


@st.composite
def problems(draw, loss=None, mix=None):
    loss, mix = loss or draw(st.sampled_from(list(LOSSES))), mix or draw(st.sampled_from(MIXES))
    random, intercept = draw(generators), draw(st.booleans())
    K = 3 if loss == "multinomial" else 2
    every_class = intercept and loss in ("logistic", "multinomial")
    sizes = random.integers(K if every_class else 1, 7, draw(st.sampled_from([2, 3, 1, 4])))
    sizes[0] += K
    y = np.concatenate([np.r_[:K, random.integers(K, size=size)][:size] for size in sizes])
    order = random.permutation(len(y))
    return ref.MultiTaskProblem(
        draw(features(len(y))),
        random.normal(1, 2, len(y)) if loss == "squared" else y[order],
        np.repeat(np.arange(len(sizes)), sizes)[order],
        loss=loss,
        loss_scale=draw(st.sampled_from([1, 0.5, 8])),
        task_mean=draw(st.booleans()),
        intercept=intercept,
        **{name: draw(weights) for name in mix},
    )


@st.composite
def weighted_problems(draw, **options):
    """Row 0 has a task. Other rows may have several or none, and a task may have no row."""
    random, n = draw(generators), draw(st.integers(5, 10))
    T, K = draw(st.sampled_from([2, 3, 1])), draw(st.integers(2, 3))
    tasks = random.random((n, T)) < 0.5
    tasks[0, 0] = True
    settled = {"penalty": PENALTIES, "normalizer": NORMALIZERS}
    return ref.WeightedMultiTaskProblem(
        draw(features(n)),
        random.permutation(n) % K,
        tasks if draw(st.booleans()) else random.integers(T, size=n),
        draw(weights),
        **{name: draw(st.sampled_from(choices)) for name, choices in settled.items()} | options,
    )


def assert_the_routes_agree(problem):
    dual = ref.solve(problem).certificate
    assert dual.gap <= 1e-9
    for form in FORMS:
        primal = ref.solve(problem, route="primal", form=form).certificate
        assert primal.gap <= 1e-7
        assert_overlap(primal, dual)


def assert_overlap(a, b):
    assert max(a.lower, b.lower) <= min(a.upper, b.upper) * (1 + ROUNDING)


@pytest.mark.parametrize("mix", MIXES, ids="+".join)
@pytest.mark.parametrize("loss", LOSSES)
@share(12)
@given(data=st.data())
def test_the_dual_route_and_the_three_forms_agree(loss, mix, data):
    assert_the_routes_agree(data.draw(problems(loss, mix)))


@given(problems(), generators, st.sampled_from([1e-6, 1e-2, 1, 30]))
def test_weak_duality_holds_near_the_optimum_and_far_from_it(problem, random, distance):
    best = ref.solve(problem)
    W, b, G = (
        part + distance * random.normal(size=part.shape)
        for part in (best.W, best.intercept, best.dual)
    )
    point = MultiTaskSolution(problem, W, b * problem.intercept, G)
    assert_overlap(ref.certify(problem, point), best.certificate)


@given(weighted_problems(), generators, st.sampled_from([1e-6, 1e-2, 1, 30]))
def test_weak_duality_holds_in_stage_1(problem, random, distance):
    best = ref.solve(problem)
    W, G = (part + distance * random.normal(size=part.shape) for part in (best.W, best.dual))
    assert_overlap(ref.certify(problem, WeightedSolution(problem, W, G)), best.certificate)


@share(5)
@given(generators, st.sampled_from([(5, 2), (2, 4)]), weights)
def test_mtfl_and_mtrl_are_one_problem_with_different_covariances(random, shape, lam):
    d, T = shape
    n = 3 * d * T
    data = random.normal(size=(n, d)), random.normal(size=n), np.arange(n) % T
    mtfl, mtrl = ref.MultiTaskProblem.mtfl(*data, lam), ref.MultiTaskProblem.mtrl(*data, lam, 0)
    a, b = ref.solve(mtfl), ref.solve(mtrl)
    assert_overlap(a.certificate, ref.solve(mtrl, route="primal", form="mtrl").certificate)
    assert_overlap(b.certificate, ref.solve(mtfl, route="primal", form="mtfl").certificate)
    W, D, Omega = a.W, a.D, b.Omega
    assert (D.shape, Omega.shape) == ((d, d), (T, T))
    assert [np.trace(D), np.trace(Omega)] == pytest.approx([1, 1])
    np.testing.assert_allclose(D @ W, W @ Omega, atol=ROUNDING)
    penalty = pytest.approx(np.linalg.norm(W, "nuc") ** 2)
    assert np.trace(W.T @ np.linalg.pinv(D, 1e-10) @ W) == penalty
    assert np.trace(W @ np.linalg.pinv(Omega, 1e-10) @ W.T) == penalty


def under_each_normaliser(problem, W):
    problems = (dataclasses.replace(problem, normalizer=name) for name in NORMALIZERS)
    return [WeightedSolution(problem, W) for problem in problems]


@given(weighted_problems(), generators, st.sampled_from([1, 1e4]))
def test_both_normalisers_sum_to_1(problem, random, size):
    W = size * random.normal(size=(problem.X.shape[1], problem.n_tasks * (1 + problem.n_classes)))
    for solution in under_each_normaliser(problem, W):
        for p in (solution.task_proba(problem.X), solution.predict_proba(problem.X)):
            assert p.min() >= 0
            np.testing.assert_allclose(p.sum(axis=1), 1, rtol=ROUNDING)


@given(generators, st.integers(2, 4), st.integers(2, 4))
def test_the_normalisers_agree_when_every_expert_has_the_same_c(random, T, K):
    X = random.normal(size=(12, 3))
    problem = ref.WeightedMultiTaskProblem(X, np.arange(12) % K, np.arange(12) % T, 1)
    expert = random.normal(size=(3, K))
    # Reordering an expert's classes changes its predictions, but not its C_l.
    experts = [np.roll(expert, l, axis=1) for l in range(T)]
    W = np.hstack([random.normal(size=(3, T)), *experts])
    nested, joint = (s.predict_proba(X) for s in under_each_normaliser(problem, W))
    np.testing.assert_allclose(nested, joint, rtol=ROUNDING)
    W[:, -K:] += 1
    nested, joint = (s.predict_proba(X) for s in under_each_normaliser(problem, W))
    assert not np.allclose(nested, joint)


@share(3)
@given(weighted_problems())
def test_the_routes_agree_on_stage_1(problem):
    assert_the_routes_agree(problem)


@pytest.mark.parametrize("normalizer", NORMALIZERS)
@pytest.mark.parametrize(("route", "tol"), [("dual", 1e-9), ("primal", 1e-4)])
@share(6)
@given(data=st.data())
def test_stage_2_descends_to_a_stationary_point(route, tol, normalizer, data):
    problem = data.draw(weighted_problems(normalizer=normalizer, refine=True))
    solution = ref.solve(problem, route=route, tol=tol)
    first, last = (mixture.evaluate(problem, s.W) for s in (solution.stage1, solution))
    assert solution.certificate is None
    assert last.objective <= first.objective * (1 + ROUNDING)
    assert solution.stationarity == pytest.approx(last.stationarity, abs=ROUNDING)
    assert solution.stationarity <= tol
