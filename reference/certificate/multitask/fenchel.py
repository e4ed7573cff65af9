"""The one bound on a sum of losses and a penalty, by Fenchel's weak duality.

Row i has the weight s_i and the scores z_i, which are linear in W. For any feasible G, let N be
the matrix with Σ_i ⟨G_i, z_i⟩ = -⟨N, W⟩. Then, for every θ in [0, 1],

    -Σ_i s_i loss*(y_i, θG_i / s_i) - R*(θN)  ≤  optimum  ≤  Σ_i s_i loss(y_i, z_i) + R(W).
"""

from typing import NamedTuple

import numpy as np

from reference.certificate.multitask.conjugate import Bound, Near
from reference.certificate.multitask.domains import Loss
from reference.certificate.multitask.penalties import Cost
from reference.certificate.multitask.scores import Scores
from reference.certificate.rounding import TINY, UNIT, Bounds, Enclosure, joined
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
    columns: Ints  # (T, K), which are those of the whole W that this W holds.
    W: Floats  # (d, T·K)
    G: Floats | None  # The candidate's dual point. Without one, the gradient is taken.
    b: Floats | None = None  # (T, K), if the intercepts are free.
    of_residual: bool = False  # The loss depends on z - y alone.

    @property
    def s(self) -> Floats:
        """The weight of each row."""
        return self.scales[self.task] * self.c


class Scored(NamedTuple):
    """A block's share of the objective, and what its share of the dual value starts from."""

    block: Block
    A: Scores  # AᵀG has T rows for each feature, then for any intercept, then for any target.
    y: Floats  # 0 if the targets are a feature.
    s: Floats
    g: Floats  # G / s, in the conjugate's domain.
    upper: float
    rise: float  # How much of `upper` is for rounding.

    def feasible(self) -> Floats:
        """Return a g that also meets the equalities of any intercepts, up to rounding."""
        block = self.block
        if block.b is None:
            return self.g
        return block.loss.balanced(self.y, self.g, block.task, block.c[:, None])


class Pull(NamedTuple):
    """A block's share of the dual value."""

    N: Enclosure  # (d, T·K)
    conjugate: Cost  # A bound on Σ_i s_i loss*(y_i, θG_i / s_i).
    doubt: float  # How much of that is for rounding: this,
    share: float  # and this share of it.


def bounds(blocks: list[Block], near: Near, accurate: bool) -> Bounds:
    """Return both sides."""
    parts = [scored(block, accurate) for block in blocks]
    upper = near.R.upper_bound(near.W, near.v) + sum(part.upper for part in parts)
    below = dual_value(parts, near, accurate)
    return Bounds(below.lower, upper, below.fall, sum(part.rise for part in parts))


def scored(block: Block, accurate: bool) -> Scored:
    """Bound the block's losses from above."""
    loss, y, task, W, b, s = block.loss, block.y, block.task, block.W, block.b, block.s
    (n, d), (T, K), is_zero = block.X.shape, block.columns.shape, not W.any()
    # An intercept is the weight of a feature of ones. Targets can be a feature too, of weight -1:
    # z - y is then formed inside the product, whose rounding is known.
    extras, weights = list[Floats](), [W.reshape(d * T, K)]
    if b is not None:
        extras, weights = [*extras, np.ones((n, 1))], [*weights, b]
    if block.of_residual:
        extras, weights = [*extras, y], [*weights, -np.ones((T, K))]
        y = np.zeros((n, K))
    A = Scores(block.X, task, T, extras)

    if is_zero:  # Intercepts that fit exactly have an objective of exactly 0.
        z = Enclosure((0 if b is None else b[task]) - (block.y - y), np.zeros((n, K)))
    else:
        z = A.enclosed(np.vstack(weights), accurate)
    rise = float(s @ loss.rise(y, *z))
    upper = float((s * loss.value(y, z.value)).sum()) + rise
    if not is_zero or loss.gradient(y, z.value).any():
        upper += TINY * (1 + s.sum())
    g = loss.gradient(y, z.value) if block.G is None else block.G / s[:, None]
    return Scored(block, A, y, s, loss.into_domain(y, g), upper, rise)


def dual_value(parts: list[Scored], near: Near, accurate: bool) -> Bound:
    """Return the left side."""
    pulls = [_pull(part, accurate) for part in parts]
    N = joined([pull.N for pull in pulls], axis=1)  # With several, the columns' order is free.
    found = near.dual_value(N, lambda theta: sum(pull.conjugate(theta) for pull in pulls))
    share, doubt = max(pull.share for pull in pulls), sum(pull.doubt for pull in pulls)
    lower = found.lower / (1 + share)  # Under bounds R* can be negative, and then shrinks with G.
    return found._replace(lower=lower, fall=found.fall + doubt + 2 * lower * share)


def _pull(part: Scored, accurate: bool) -> Pull:
    block, y, s, g = part.block, part.y, part.s, part.feasible()
    loss, scales, c = block.loss, block.scales[:, None], block.c[:, None]
    # A task's scale is applied after its sums, so that it does not round the dual point.
    G = c * g
    low, share = loss.remainder(y, G, None if block.b is None else block.task, c, accurate)
    if (c != 1).any():
        share += 2 * UNIT
    N, error = part.A.enclosed_adjoint(G, accurate, low).reshape((-1, *block.columns.shape))
    N *= -scales
    error *= scales
    error += TINY * max(scales.max(), 1)
    linear, doubt = (-N[-1].sum(), error[-1].sum()) if block.of_residual else (0, 0)  # Of ⟨G, y⟩.
    doubt += float(s @ loss.conjugate_error(y, g))
    underflow, d = TINY * (1 + s.sum()), len(block.W)

    def conjugate(theta: float) -> float:
        values = s * loss.conjugate(y, theta * g)
        return values.sum() + share * abs(values).sum() + theta * (linear + doubt) + underflow

    return Pull(Enclosure(N[:d], error[:d]).reshape(block.W.shape), conjugate, doubt, share)
