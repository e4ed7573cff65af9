"""The classes of the losses and penalties, and terms that are written outside the package."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

import reference as ref
from reference.dual.clock import Clock
from reference.dual.multitask import convex
from reference.dual.multitask.losses import Hinge, Logistic, Piecewise, Poisson, SquaredHinge
from reference.dual.multitask.magnitudes import Lengths
from reference.dual.multitask.model import Model
from reference.dual.multitask.penalties import PENALTIES, Norm, norms
from reference.dual.multitask.tables import cut

H = 1e-6  # The step of a central difference.
Y, E = np.random.default_rng(0).normal(size=(2, 3, 5))
SUMS = [{name: 2} for name in PENALTIES if name != "graph"] + [
    {"trace_squared": 0.2, "trace": 1.5, "ridge": 0.3},
    {"l1": 0.7, "ridge": 0.3},
    {"l21_squared": 0.2, "l21": 0.5, "ridge": 0.3},
]


@dataclass(frozen=True)
class Lopsided(Piecewise):
    """r² near 0, and linear once its derivative is -most or 2·most."""

    most: float
    q = 1 / 2

    def interval(self):
        return -self.most, 2 * self.most


def assert_derivatives(function, gradient, curvature):
    ahead, behind = function(Y + H * E), function(Y - H * E)
    assert np.vdot(gradient, E) == pytest.approx((ahead.value - behind.value) / (2 * H), abs=1e-6)
    np.testing.assert_allclose(curvature, (ahead.gradient - behind.gradient) / (2 * H), atol=1e-6)


@pytest.mark.parametrize("weights", SUMS, ids="+".join)
def test_the_envelope_has_its_value_and_the_derivatives_of_central_differences(weights):
    (R,) = norms(weights)
    rho = np.inf if R.is_quadratic else 2
    at, V = R.envelope(Y, rho), R.shrunk(Y, rho)
    np.testing.assert_allclose(at.minimiser(), V, atol=1e-12)
    assert at.value == pytest.approx(R.at(V) + np.square(V - Y).sum())
    assert_derivatives(lambda Y: R.envelope(Y, rho), at.gradient, at.hessian.times(E))
    np.testing.assert_allclose(at.hessian.times(np.array([Y, E]))[1], at.hessian.times(E))


@pytest.mark.parametrize(
    "loss",
    [
        Hinge(np.sign(E), abs(E)),
        Lopsided(E, abs(E), 0.7),
        Logistic(np.sign(E), abs(E)),
        SquaredHinge(np.sign(E), abs(E)),
        Poisson(abs(E).round(), abs(E)),
    ],
)
def test_a_loss_is_smoothed_with_the_derivatives_of_central_differences(loss):
    smooth = loss.smoothed(E / 9, 0.8)
    at = smooth.expand(Y)
    assert_derivatives(smooth.expand, at.gradient, at.curvature(E))


@pytest.mark.parametrize("work", [np.inf, 0], ids=["direct", "iterative"])
def test_a_new_loss_and_a_new_penalty_need_only_their_classes(monkeypatch, work):
    monkeypatch.setattr(convex, "CHEAP", work)
    monkeypatch.setattr(convex, "AFFORDABLE", work)
    random, gaps = np.random.default_rng(1), []
    X, y = random.normal(size=(20, 3)), 3 * random.normal(size=(20, 1))
    loss = Lopsided(y, np.ones((20, 1)), 1)
    model = Model(cut(X, [8, 12], [1, 1]), loss, [Norm(Lengths, alpha=0.5)])
    options = {"tol": 1e-9, "clock": Clock(None), "progress": gaps.append}
    found = convex.minimise(model, np.zeros((2, 3)), None, **options).W

    W, far = cp.Variable((2, 3)), cp.Variable(20)
    near = cp.hstack([X[:8] @ W[0], X[8:] @ W[1]]) - y[:, 0] - far
    loss = cp.sum_squares(near) + cp.sum(cp.maximum(-far, 2 * far))
    optimum = cp.Problem(cp.Minimize(loss + cp.sum(cp.norm(W, axis=0)) ** 2 / 2)).solve("CLARABEL")
    assert gaps[-1] <= 1e-9
    assert model.objective(found) == pytest.approx(optimum, rel=1e-7)


def test_features_whose_squares_underflow_are_solved():
    X = [[1e-170], [-1e-170], [1e-170]]
    problem = ref.MultiTaskProblem(X, [0, 1, 2], loss="multinomial", l1=1e-9, loss_scale=1e9)
    assert ref.solve(problem).certificate.upper == pytest.approx(3e9 * np.log(3))
