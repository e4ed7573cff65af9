"""The one bound on a sum of losses and a penalty, by Fenchel's weak duality.

Row i has the weight s_i and the scores z_i, which are linear in W. For any feasible G, let M be
the matrix with Σ_i ⟨G_i, z_i⟩ = ⟨M, W⟩. Then, for every θ in [0, 1],

    -Σ_i s_i loss*(y_i, θG_i / s_i) - R*(-θM)  ≤  optimum  ≤  Σ_i s_i loss(y_i, z_i) + R(W).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reference.certificate.multitask.domains import Loss
from reference.certificate.multitask.penalties import Sum
from reference.certificate.multitask.regulariser import Conjugate
from reference.certificate.multitask.scores import Scores
from reference.certificate.rounding import TINY, UNIT, Bounds, Enclosure
from reference.problems.checks import Floats, Ints, Matrix


class Block(NamedTuple):
    """Rows under one loss, and the columns of W that only they read: K for each of T tasks.

    Row i has the weight s_i = scales[task[i]]·c[i] > 0.
    """

    loss: Loss
    X: Matrix  # (n, d), or a `Stack` of that shape.
    y: Floats  # (n, K)
    task: Ints
    c: Floats
    scales: Floats  # (T,)
    W: Floats  # (d, T·K)
    G: Floats | None  # The candidate's dual point. Without one, the gradient is taken.
    b: Floats | None = None  # (T, K), if the intercepts are free.
    of_residual: bool = False  # The loss depends on z - y alone.


class Scored(NamedTuple):
    """A block's share of the objective, and what its share of the dual value starts from."""

    A: Scores  # M = AᵀG has T rows for each feature, then for any intercept, then for any target.
    y: Floats  # 0 if the targets are a feature.
    s: Floats
    g: Floats  # In the conjugate's domain.
    upper: float
    rise: float  # How much of `upper` is for rounding.


class Evaluated(NamedTuple):
    """A block's share of both sides."""

    upper: float
    rise: float  # How much of `upper` is for rounding.
    M: Enclosure  # (d, T·K)
    conjugate: Callable[[float], float]  # A bound on Σ_i s_i loss*(y_i, θG_i / s_i).
    doubt: float  # How much of that is for rounding: this,
    share: float  # and this share of it.


def bounds(blocks: list[Block], R: Sum | Conjugate, penalty: float, accurate: bool) -> Bounds:
    """Return both sides. `penalty` bounds R(W)."""
    parts = [_evaluated(block, accurate) for block in blocks]
    M, fall = parts[0].M, sum(part.doubt for part in parts)
    if len(parts) > 1:  # No penalty of such a problem depends on the order of the columns.
        M = Enclosure(*map(np.hstack, zip(*(part.M for part in parts), strict=True)))

    def loss_conjugate(theta: float) -> float:
        return sum(part.conjugate(theta) for part in parts)

    lower, of_M = R.dual_value(M.value, loss_conjugate, M.error)
    share = max(part.share for part in parts)
    lower /= 1 + share  # Under bounds R* can be negative, and then shrinks with the dual point.
    fall += of_M + 2 * lower * share
    upper = penalty + sum(part.upper for part in parts)
    return Bounds(lower, upper, fall, sum(part.rise for part in parts))


def scored(block: Block, accurate: bool) -> Scored:
    """Bound the block's losses from above."""
    loss, X, y, task, c, scales, W, G, b, of_residual = block
    (n, d), T, K = X.shape, len(scales), y.shape[1]
    s, is_zero = scales[task] * c, not W.any()
    # An intercept is the weight of a feature of ones. Targets can be a feature too, of weight -1:
    # z - y is then formed inside the product, whose rounding is known.
    extras, weights = list[Floats](), [W.reshape(d * T, K)]
    if b is not None:
        extras, weights = [*extras, np.ones((n, 1))], [*weights, b]
    if of_residual:
        extras, weights = [*extras, y], [*weights, -np.ones((T, K))]
        y = np.zeros((n, K))
    A = Scores(X, task, T, extras)

    if is_zero:  # Intercepts that fit exactly have an objective of exactly 0.
        z = Enclosure((0 if b is None else b[task]) - (block.y - y), np.zeros((n, K)))
    else:
        z = A.enclosed(np.vstack(weights), accurate)
    rise = float(s @ loss.rise(y, *z))
    upper = float((s * loss.value(y, z.value)).sum()) + rise
    if not is_zero or loss.gradient(y, z.value).any():
        upper += TINY * (1 + s.sum())
    g = loss.into_domain(y, loss.gradient(y, z.value) if G is None else G / s[:, None])
    return Scored(A, y, s, g, upper, rise)


def _evaluated(block: Block, accurate: bool) -> Evaluated:
    loss, _, _, task, c, scales, W, _, b, of_residual = block
    A, y, s, g, upper, rise = scored(block, accurate)
    d, T, K, c, underflow = len(W), len(scales), y.shape[1], c[:, None], TINY * (1 + s.sum())
    if b is not None:
        g = loss.balanced(y, g, task, c)
    # A task's scale is applied after its sums, so that it does not round the dual point.
    G = c * g
    low, share = loss.remainder(y, G, None if b is None else task, c, accurate)
    share += 2 * UNIT * (c != 1).any()
    M, error = (part.reshape(-1, T, K) for part in A.enclosed_adjoint(G, accurate, low))
    M *= scales[:, None]
    error *= scales[:, None]
    error += TINY * max(scales.max(), 1)
    linear, doubt = (M[-1].sum(), error[-1].sum()) if of_residual else (0.0, 0.0)  # Of ⟨G, y⟩.
    doubt += float(s @ loss.conjugate_error(y, g))

    def conjugate(theta: float) -> float:
        values = s * loss.conjugate(y, theta * g)
        return values.sum() + share * abs(values).sum() + theta * (linear + doubt) + underflow

    by_feature = Enclosure(M[:d].reshape(d, T * K), error[:d].reshape(d, T * K))
    return Evaluated(upper, rise, by_feature, conjugate, doubt, share)
