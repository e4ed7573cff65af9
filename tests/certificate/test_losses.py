"""What the bound needs of each loss, and that a new loss needs nothing but its class."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from scipy.optimize import root

from reference.certificate.multitask import fenchel
from reference.certificate.multitask.conjugate import Near
from reference.certificate.multitask.domains import ScalarLoss
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalties import Family
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.rounding import widened
from reference.problems import terms

rng = np.random.default_rng(0)
TASK, C = np.arange(24) % 2, rng.uniform(0.1, 3, (24, 1))
TARGETS = {
    terms.Targets.NUMBERS: rng.uniform(0, 5, (24, 1)),
    terms.Targets.SIGNS: np.resize([1.0, 1, -1], (24, 1)),
    terms.Targets.CLASSES: np.eye(3)[np.arange(24) % 3],
}
exact = np.vectorize(Fraction, [object])


@pytest.fixture(params=terms.LOSSES)
def case(request):
    """A loss at its default parameters, targets, scores, and a dual point in the domain."""
    term, rng = terms.LOSSES[request.param], np.random.default_rng(1)
    loss = LOSSES[request.param](**{p: terms.PARAMETERS[p].default for p in term.parameters})
    y = TARGETS[term.targets]
    z, g = 2 * rng.normal(size=(2, *y.shape))
    return loss, y, z, loss.into_domain(y, g)


def test_fenchel_young_holds_and_is_tight_at_the_gradient(case):
    loss, y, z, g = case
    own = loss.gradient(y, z)
    assert loss.into_domain(y, own) == pytest.approx(own)
    assert loss.value(y, z) + loss.conjugate(y, own) == pytest.approx((own * z).sum(axis=1))
    assert (loss.value(y, z) + loss.conjugate(y, g) >= (g * z).sum(axis=1) - 1e-12).all()


def test_no_error_in_the_scores_adds_more_than_the_rise(case):
    loss, y, z, _ = case
    for signs in np.random.default_rng(2).choice([-1, 1], (8, *z.shape)):
        added = loss.value(y, z + signs / 2) - loss.value(y, z)
        assert (added <= loss.rise(y, z, np.full(z.shape, 1 / 2)) + 1e-12).all()


def test_a_balanced_point_is_in_the_domain_and_its_remainder_encloses_the_rest(case):
    loss, y, _, g = case
    g = loss.balanced(y, g, TASK, C)
    assert g.any()
    assert loss.into_domain(y, g) == pytest.approx(g, abs=1e-15)
    low, share = loss.remainder(y, C * g, TASK, C, accurate=True)
    assert share < 1e-14
    for task in 0, 1:
        left = (exact(C * g) + exact(low.value))[task == TASK].sum(axis=0)
        assert (abs(left) <= low.error[task == TASK].sum(axis=0)).all()
        assert abs(left).max() < 1e-22


def test_the_witness_is_exactly_feasible(case):
    loss, y, _, g = case
    G = loss.exactly(exact(C) * exact(y), exact(C) * exact(g), intercept=True)
    assert G.any()
    assert not G.sum(axis=0).any()
    g = (G / exact(C)).astype(float)
    assert loss.into_domain(y, g) == pytest.approx(g, abs=1e-15)


@dataclass
class Clipped(ScalarLoss):
    """A loss that the package does not know: r² within -low ≤ 2r ≤ high, and linear beyond."""

    low: float
    high: float

    def value(self, y, z):
        g = self.gradient(y, z)
        return (g * (z - y - g / 4)).sum(axis=1)

    def gradient(self, y, z):
        return np.clip(2 * (z - y), -self.low, self.high)

    def conjugate(self, y, g):
        return (g * (y + g / 4)).sum(axis=1)

    def domain(self, y):
        return -self.low, self.high


def test_balancing_leaves_the_rows_on_the_edge_alone():
    g, task = np.array([[3.0], [-1], [-1], [0.5], [-0.5], [-0.9]]), np.zeros(6, int)
    balanced = Clipped(1, 3).balanced(0 * g, g, task, np.ones((6, 1)))
    assert balanced[:3] == pytest.approx(g[:3], rel=1e-15)
    assert abs(balanced.sum()) < 1e-15


def test_an_imbalance_from_rounding_is_not_put_on_the_few_rows_inside_the_domain():
    g, task = np.array([[1.0]] * 50 + [[-1]] * 50 + [[0.5], [-0.5 + 1e-12]]), np.zeros(102, int)
    balanced = Clipped(1, 1).balanced(0 * g, g, task, np.ones((102, 1)))
    assert abs(balanced - g).max() < 1e-13


def test_a_new_loss_is_certified_with_intercepts_and_weights():
    loss, X = Clipped(0.5, 1.5), np.random.default_rng(3).normal(size=(24, 2))
    y, one = TARGETS[terms.Targets.NUMBERS], np.zeros(24, int)

    def gradient(w):
        G = C * loss.gradient(y, X @ w[:2, None] + w[2])
        return np.append(X.T @ G + 2 * w[:2, None], G.sum())

    best, R = root(gradient, [0, 0, 2.5], tol=1e-13).x, Regulariser((Family(ridge=1),))
    optimum = C[:, 0] @ loss.value(y, X @ best[:2, None] + best[2]) + best[:2] @ best[:2]
    for miss, gap in (1e-7, 1e-12), (1, 2), (100, 2):
        W, b = best[:2, None] + miss, best[2:, None] + miss
        block = fenchel.Block(loss, X, y, one, C[:, 0], np.ones(1), one[:1, None], W, None, b, True)
        bounds = widened(partial(fenchel.bounds, [block], Near(R, W)), X, 1)
        assert bounds.lower <= optimum <= bounds.upper
        assert bounds.gap < gap
