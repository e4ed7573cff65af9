"""The ℓ2,1 and ℓ1 penalties with a ridge: the conjugate, the proximal step and the dual."""

from itertools import product
from typing import Any

import numpy as np
import sympy

from proofs import AtLeast, Equal, Greater, Steps, array, check, exactly, symbolic
from proofs.algebra import neighbours, squares
from proofs.multitask.penalties import sparse_sum
from reference.certificate.multitask import penalties as shipped

# Under these weights, the rows of M have u = (3, 4, 0), (0, 1, 0) and (12, 0, 5).
MU, NU, GAMMA = map(sympy.Rational, ("3/2", "2", "5/4"))
R = sparse_sum(MU, NU, GAMMA)
M = sympy.Integer(1) * np.array([[5, -6, 1], [-2, 3, 0], [-14, 1, 7]], dtype=object)
EXCESS = np.array([5 - MU, 0, 13 - MU])
CALLS = [shipped.Rowwise.at, shipped.Rowwise.excess, shipped.Family.conjugate]


def maximiser(M: Any) -> Any:
    """Return the W of greatest `gain`."""
    return R.shrunk(M, GAMMA) / (2 * GAMMA)


def gain(M: Any, W: Any) -> Any:
    """Return ⟨M, W⟩ - R(W)."""
    return (M * W).sum() - R.at(W)


@check(calls=CALLS)
def one_row() -> Steps:
    """The conjugate bounds one row."""
    w = array("w", 1, 3)
    with exactly(shipped):
        printed = MU * sympy.sqrt(squares(w)) + NU * abs(w).sum() + GAMMA * squares(w)
        yield Equal("R(w)", R.at(w), printed)
        star = symbolic(shipped.Family.conjugate)(R, abs(M[2:]))
        yield Equal(r"e^2 / 4\gamma", star, EXCESS[2] ** 2 / (4 * GAMMA))
        gains = [gain(M[2:], np.array([row])) for row in product((-1, 0, 1), repeat=3)]
        yield AtLeast(r"\langle M, w \rangle - R(w) \le e^2 / 4\gamma", [star] * len(gains), gains)


@check(calls=[shipped.Rowwise.at, shipped.Rowwise.shrunk])
def reached() -> Steps:
    """Two shrinkages reach that bound."""
    with exactly(shipped):
        gains = [gain(row, maximiser(row)) for row in M[:, None]]
    yield Equal(r"\langle M, w \rangle - R(w) = e^2 / 4\gamma", gains, EXCESS**2 / (4 * GAMMA))


@check(calls=[*CALLS, shipped.Rowwise.shrunk])
def conjugate() -> Steps:
    """The conjugate of the sparse penalties."""
    with exactly(shipped):
        both = [R.conjugate(abs(M)), gain(M, maximiser(M))]
    yield Equal(r"R^*(M) = \sum_j e_j^2 / 4\gamma", both, [squares(EXCESS) / (4 * GAMMA)] * 2)


@check(calls=[shipped.Family.prox, shipped.Rowwise.at])
def proximal() -> Steps:
    """The proximal step shrinks entries and then rows."""
    rho = sympy.Integer(3)
    with exactly(shipped):
        best = R.prox(M / rho, 1 / rho)
        least, *others = (
            R.at(V) + rho / 2 * squares(V - M / rho) for V in [best, *neighbours(best)]
        )
    yield Greater(r"R(V) + \frac{\rho}{2} \lVert V - Y \rVert_F^2", others, [least] * len(others))


@check(calls=[shipped.feasible_scale])
def feasible() -> Steps:
    """A row can be scaled until it has no excess."""
    start, length, mu = sympy.symbols("start length mu", positive=True)
    tex = r"\theta_0 + (1 - \theta_0)\,\mu / \lVert u \rVert_2"
    yield Equal(tex, shipped.feasible_scale(start, length, mu), start + (1 - start) * mu / length)
    m = abs(M[0])
    theta = shipped.feasible_scale(NU / m.max(), 5, MU)
    yield AtLeast(
        r"(\theta m_c - \nu)_+ \le \frac{\mu}{\lVert u \rVert_2}\,u_c",
        MU / 5 * np.maximum(m - NU, 0),
        np.maximum(theta * m - NU, 0),
    )


@check(calls=CALLS)
def duality() -> Steps:
    """Every dual point bounds the sparse optimum. With X = I and the squared loss, they meet."""
    with exactly(shipped):
        W = maximiser(-M)
        Y = W - M / 2  # So that M is the gradient of the loss at W.
        lower = -(M * Y + M**2 / 4).sum() - R.conjugate(abs(M))
        least, *others = (squares(Y - V) + R.at(V) for V in [W, *neighbours(W)])
    tex = r"\sum_i s_i \ell_i + R(W) \ge -\sum_i s_i \ell_i^* - R^*(m)"
    yield Equal(tex, least, lower)
    yield Greater(tex, others, [lower] * len(others))
