"""The certificate under each mix of penalties, with and without shared weights."""

import dataclasses

import numpy as np
import pytest

import reference as ref
from reference import verifier
from reference.certificate.multitask.conjugate import best_shared
from reference.certificate.multitask.regulariser import Regulariser
from reference.solutions import (
    MultiTaskSolution,
)
from tests.certificate.cases import (
    PENALTIES,
    TARGETS,
    TASKS,
    TOL,
    VALUES,
    WEIGHTS,
    X,
    assert_brackets,
    solved,
)


@pytest.mark.parametrize("case", range(14))
def test_multi_task_bounds_close_at_the_optimum_and_hold_anywhere(case):
    loss, shared = list(TARGETS)[case % 4], 0.4 if case < 7 else None
    options = {"intercept": case % 3 > 0, "task_mean": case % 5 < 2, "loss_scale": 3}
    options |= {"loss": loss, "shared": shared, "sample_weight": WEIGHTS} | PENALTIES[case % 7]
    optimum = solved(ref.MultiTaskProblem(X, TARGETS[loss], TASKS, **options))
    parts = {"W": optimum.W, "dual": optimum.dual} | ({"v": optimum.v} if shared else {})
    assert_brackets(optimum, **parts)
    assert ref.certify(optimum.problem, dataclasses.replace(optimum, v=None)).gap <= TOL


def test_the_upper_bound_is_the_objective_at_the_solutions_own_v():
    problem = ref.MultiTaskProblem(X, VALUES, TASKS, l21=2, l1=3, ridge=5, shared=7)
    W, v = np.arange(8.0).reshape(4, 2), np.array([[9.0], [-1], [0], [2]])
    U, residuals = W - v, VALUES - (X @ W)[np.arange(18), TASKS]
    R = 2 * np.linalg.norm(U, axis=1).sum() + 3 * abs(U).sum() + 5 * (U**2).sum()
    bounds = ref.certify(problem, MultiTaskSolution(problem, W, v=v))
    assert bounds.upper == pytest.approx(residuals @ residuals + R + 7 * 86, rel=1e-13)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e50])
@pytest.mark.parametrize(
    ("l21", "l1", "optimum"), [(5, 0, 18.75), (0, 2, 12), (1, 5, 22.25 + 2.5**0.5)]
)
def test_a_dual_point_outside_the_ball_is_scaled_into_it(l21, l1, optimum, scale):
    # One feature, and the targets 3 and 4.
    problem = ref.MultiTaskProblem([[scale]], [[3, 4]], l21=l21 * scale, l1=l1 * scale)
    lower = ref.certify(problem, MultiTaskSolution(problem, np.zeros((1, 2)))).lower
    assert 0.85 * optimum < lower <= optimum


@pytest.mark.parametrize("weights", [*PENALTIES, {"trace": 0.3, "trace_squared": 0.2, "ridge": 1}])
def test_the_proximal_step_meets_the_conjugate(weights):
    """U = prox(Y) just if M = (Y - U) / step is a subgradient at U: R(U) + R*(M) = ⟨M, U⟩."""
    (R,), Y = Regulariser.of(None, weights).families, X[:5, :3]
    U = R.prox(Y, 0.7)
    M = (Y - U) / 0.7 * (1 - 1e-12)
    assert U.any()
    assert R.value(U) + R.conjugate(R.sizes(M)) == pytest.approx(np.vdot(M, U), rel=1e-9)


@pytest.mark.parametrize("weights", [*PENALTIES, {"trace": 1, "l1": 2}, {"l21_squared": 1}])
@pytest.mark.parametrize("spread", [1, 1e-6])
def test_the_least_cost_of_shared_weights_is_enclosed(weights, spread):
    R = Regulariser.of(None, weights | {"shared": 0.03})
    W = (X[:5, :1] + spread * X[:5, 1:]) * np.c_[[1, 0, 1e-3, 50, 1]]
    found = best_shared(R, W, 1)
    cost = R.upper_bound(W, found.v)
    assert (1 - 1e-8) * cost < found.lower <= cost


@pytest.mark.parametrize("size", [0, 0.5])
def test_a_failure_is_proved_for_every_v_under_any_sum(size, tmp_path):
    options = {"l1": 1, "trace": 2, "graph": 1, "edges": [(0, 1)], "bounds": (-3, 3), "shared": 1}
    problem = ref.MultiTaskProblem(X, VALUES, TASKS, **options)
    verdict = ref.check(problem, W=size * X[:4, :2], diagnose=False)
    assert verdict.status == "fail"
    ref.prove(verdict, tmp_path / "proof.json")
    assert verifier.main([str(tmp_path / "proof.json")]) == 0
