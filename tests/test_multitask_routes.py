"""The two routes to multi-task learning, judged against each other.

A solve that misses its `tol` warns, and that warning fails a test.
"""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference as ref
from reference.primal.penalties import FORMS
from reference.primal.solving import stage2 as primal_stage2
from reference.problems.weighted import NORMALIZERS
from reference.solutions import MultiTaskSolution, WeightedSolution
from tests.routes import ROUNDING, assert_overlap, assert_the_routes_agree
from tests.strategies import MIXES, generators, problems, share, weighted_problems, weights


@pytest.mark.parametrize("mix", MIXES, ids="+".join)
@share(6)
@given(data=st.data())
def test_the_dual_route_and_the_three_forms_agree(mix, data):
    assert_the_routes_agree(data.draw(problems(mix=mix)), FORMS)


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
    assert_the_routes_agree(problem, FORMS)


@pytest.mark.thorough
@pytest.mark.parametrize("normalizer", NORMALIZERS)
@pytest.mark.parametrize(("route", "tol"), [("dual", 1e-9), ("primal", 1e-4)])
@share(6)
@given(data=st.data())
def test_stage_2_descends_to_a_stationary_point(route, tol, normalizer, data):
    problem = data.draw(weighted_problems(normalizer=normalizer, refine=True))
    solution = ref.solve(problem, route=route, tol=tol)
    first, last = (primal_stage2.evaluate(problem, s.W) for s in (solution.stage1, solution))
    assert solution.certificate is None
    assert last.objective <= first.objective * (1 + ROUNDING)
    assert solution.stationarity == pytest.approx(last.stationarity, abs=ROUNDING)
    assert solution.stationarity <= tol
