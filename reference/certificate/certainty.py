"""How far a solution can be from the optimum, given the absolute gap ε between its bounds.

If the objective less m‖W‖² is convex, then m‖W - W*‖² ≤ ε. That gives the radius. If the loss's
curvature is at most L, its derivatives g at our scores have Σ s‖g - g*‖² ≤ 2Lε, whether or not W*
is unique. That puts the dual matrix in a ball, and gives the gap-safe rules.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.certificate import weighted
from reference.certificate.multitask import bounds, fenchel
from reference.certificate.multitask.penalties import Family, Rowwise, lengths, singular_values
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.multitask.scores import Scores, task_sums
from reference.certificate.rounding import TINY, UNIT, Enclosure, joined
from reference.problems import FSpaceRidgeProblem, LabelingProblem, MultiTaskProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import Certificate
from reference.solutions.expansion import dense

SAFE = 1 + 1e-6  # Outweighs the rounding of sums whose terms have one sign.
ENOUGH = 1e-4  # If the ridge gives a radius of this share of W, the loss's curvature is not sought.


class Ball(NamedTuple):
    """How far the optimum's N can be from ours, in each entry and in norm, and its intercepts."""

    N: Enclosure
    radius: float
    intercepts: Floats


def completed(problem: Any, solution: Any, certificate: Certificate) -> Certificate:
    """Return the certificate with the radius and what else its gap shows, worked out when read."""

    @np.errstate(all="ignore")  # What overflows is not shown.
    def radius() -> float:
        gap = abs(certificate.net_upper - certificate.net_lower)
        m = _modulus(problem, solution, gap) if gap < math.inf else 0
        return SAFE * math.sqrt(gap) / math.sqrt(m) if m > 0 else math.inf

    return with_radius(problem, solution, certificate, cache(radius))


def with_radius(
    problem: Any, solution: Any, certificate: Certificate, radius: Callable[[], float]
) -> Certificate:
    """Return the certificate with this radius, which may be infinite, and its consequences."""
    gap = abs(certificate.net_upper - certificate.net_lower)
    is_known = gap < math.inf and not isinstance(problem, LabelingProblem | FSpaceRidgeProblem)
    lazy: Any = {
        "radius": lambda: radius() if radius() < math.inf else None,
        "consequences": lambda: (
            _consequences(problem, solution, gap, radius()) if is_known else None
        ),
    }
    return dataclasses.replace(certificate, **lazy)


def _modulus(problem: Any, solution: Any, gap: float) -> float:
    """Return an m for which the objective less m‖W‖² is convex."""
    if isinstance(problem, LabelingProblem | FSpaceRidgeProblem):
        return 1 / 2 if isinstance(problem, LabelingProblem) else problem.ridge
    m = Regulariser.of(problem).ridge
    if not isinstance(problem, MultiTaskProblem):
        return m
    if problem.shared:  # The ridge is on W less v, and v has a weight of its own.
        m *= problem.shared / (problem.shared + m * problem.n_tasks)
    if not gap <= m * (ENOUGH * np.linalg.norm(solution.W)) ** 2:
        block = bounds.block(problem, solution)
        if curvature := block.loss.curvature[0]:
            m += curvature / 2 * min(least for _, least in spreads(block))
    return m


@np.errstate(all="ignore")
def _consequences(problem: Any, solution: Any, gap: float, radius: float) -> dict[str, tuple]:
    R, found = Regulariser.of(problem), dict[str, tuple]()
    has_intercepts = isinstance(problem, MultiTaskProblem) and problem.intercept
    has_kinks = (R.box or any(f.l1 or f.norm or f.square for f in R.families)) and not R.shared
    if not (has_kinks or (has_intercepts and radius < math.inf)):
        return found
    balls = [_ball(block, gap, radius) for block in weighted.blocks_of(problem, solution)]
    if has_intercepts and radius < math.inf:
        found["intercept_radii"] = tuple(balls[0].intercepts.tolist())
    reach = math.hypot(*(ball.radius for ball in balls))
    if has_kinks and balls and reach < math.inf:
        N = joined([ball.N for ball in balls], axis=1)
        if R.box or isinstance(R.families[0], Rowwise):
            is_out = _rows_out(R, solution.W, radius, N)
            if is_out.any():
                found["possible_features"] = tuple(np.flatnonzero(~is_out).tolist())
        elif len(R.pieces) == 1:
            found["ranks"] = _ranks(R.families[0], solution.W, radius, N.value, reach)
    return found


def spreads(block: fenchel.Block) -> Iterator[tuple[Floats, float]]:
    """Yield a matrix below each task's Σ s xxᵀ, and a bound below its least eigenvalue.

    This ends at the first 0. To save time some rows are left out, which only lowers the matrix.
    """
    (n, d), counts = block.X.shape, np.bincount(block.task, minlength=len(block.scales))
    affordable = 1 + n * d * d // (20 * block.X.size + 10**7)
    for rows in np.split(block.task.argsort(kind="stable"), counts.cumsum()[:-1]):
        C, least = np.zeros(0), 0.0
        for stride in dict.fromkeys([max(affordable, min(len(rows) // (20 * d), 16)), affordable]):
            if not least and len(rows) >= d * stride:
                C, least = _spread(block, rows[::stride])
        yield C, least
        if not least:
            return


def _spread(block: fenchel.Block, rows: Ints) -> tuple[Floats, float]:
    X, s = dense(block.X[rows]), block.scales[block.task[rows]] * block.c[rows]
    if block.b is not None:  # Intercepts take the mean.
        X = X - X[s.argmax()]  # A constant feature is then exactly 0.
        X -= s @ X / s.sum()
    C = X.T @ (s[:, None] * X)
    sizes = np.sqrt(C.diagonal())
    C -= np.diag(8 * sum(X.shape) * len(C) * UNIT * sizes**2 + len(s) * TINY)  # For rounding.
    try:
        inverse = np.linalg.inv(np.linalg.cholesky(C / sizes / sizes[:, None])) / sizes
    except np.linalg.LinAlgError:
        return C, 0.0
    least = 0.99 / np.linalg.norm(inverse.T @ inverse)
    return C, least if 0 < least < math.inf else 0.0


def _ball(block: fenchel.Block, gap: float, radius: float) -> Ball:
    """Return the ball of a block's columns."""
    loss, y, task, W, b, s = block.loss, block.y, block.task, block.W, block.b, block.s
    (n, d), (T, K) = block.X.shape, block.columns.shape
    A, rounding = Scores(block.X, task, T), 8 * (n + d) * UNIT
    z, error = A.enclosed(W.reshape(d * T, K), accurate=False)
    z = z if b is None else z + b[task]
    error, g, squared = error + 4 * UNIT * abs(z), loss.gradient(y, z), A.sizes(2)
    moves = SAFE * radius * np.sqrt(squared @ np.ones((d * T, 1))) + error
    intercepts = np.zeros(T)
    if b is not None and radius < math.inf:
        intercepts = (_shifts if K > 1 else _intercepts)(block, s, z, moves, rounding)
    if (L := loss.curvature[1]) < math.inf:
        reach = math.sqrt(2 * L * gap) + L * np.sqrt(s @ np.square(error).sum(axis=1))
    else:  # The derivative rises with the score, which the radius bounds.
        moves += intercepts[task, None]
        widths = loss.gradient(y, z + moves) - loss.gradient(y, z - moves)
        reach = np.sqrt(s @ np.square(widths[:, 0])) if np.isfinite(moves).all() else math.inf

    G, squares = s[:, None] * g, squared.adjoint(s[:, None]).reshape(d, T, 1)
    M, size = A.adjoint(G).reshape(d, T, K), np.sqrt(s @ np.square(abs(g) + abs(y)).sum(axis=1))
    doubt = rounding * size * np.sqrt(squares)
    if b is not None:  # The optimum's G sums to 0 in each task, so x may be taken about its mean.
        totals = np.bincount(task, s, T)[:, None].clip(TINY)
        means = A.adjoint(s[:, None]).reshape(d, T, 1) / totals
        M -= means * task_sums(G, task, T)
        squares = (1 + rounding) * squares - totals * means**2
    entries = SAFE * (reach * np.sqrt(squares) + doubt) + TINY
    largest = np.linalg.norm(entries, axis=0).max() + np.linalg.norm(doubt)
    return Ball(Enclosure(-M, entries.repeat(K, 2)).reshape(W.shape), largest, intercepts)


def _intercepts(block: fenchel.Block, s: Floats, z: Floats, moves: Floats, share: float) -> Floats:
    """Return a shift past which each task's derivatives cannot sum to 0, however scores move."""
    task, T = block.task, len(block.scales)
    shifts, is_shown = np.zeros(T), np.zeros(T, bool)
    np.maximum.at(shifts, task, 2 * moves[:, 0] + 1e-12 * abs(z[:, 0]) + TINY)
    for _ in range(5):
        is_shown[:] = True
        for way in (-1, 1):
            G = way * s * block.loss.gradient(block.y, z + way * (shifts[task, None] - moves))[:, 0]
            is_shown &= np.bincount(task, G - share * abs(G), T) > 0
        if is_shown.all():
            break
        shifts[~is_shown] *= 10
    return np.where(is_shown, shifts, math.inf)


def _shifts(block: fenchel.Block, s: Floats, z: Floats, moves: Floats, share: float) -> Floats:
    """Bound the errors of a softmax's intercepts, once a common shift is taken from them.

    If they differ by D, some classes gain t = D / (K - 1) - 2·moves on all the others. Those then
    gain (1 - exp(-t)) Σ s p_k p_l of probability, which only our derivatives' sums can offset.
    """
    g, T, K = block.loss.gradient(block.y, z), len(block.scales), z.shape[1]
    by_task = sp.csr_array((s, (block.task, np.arange(len(s)))), (T, len(s)))
    p, most = (g + block.y - 4 * UNIT).clip(0), np.zeros(T)
    np.maximum.at(most, block.task, moves.max(axis=1))
    least = np.min([(by_task @ (p[:, [k]] * p)).min(axis=1) for k in range(K)], axis=0)
    offset = (abs(by_task @ g) + share * (by_task @ (abs(g) + block.y))).sum(axis=1) / least
    return np.where(offset < 1, SAFE * (K - 1) * (2 * most - np.log1p(-offset) / 2), math.inf)


def _rows_out(R: Regulariser, W: Floats, radius: float, N: Enclosure) -> Bools:
    """Mark the rows of W that are 0, since the length of N's is under the penalty's level.

    Each other term adds to ⟨N_j, W_j⟩ in a row j whose bounds allow 0, so they only help.
    """
    family = next((f for f in R.families if isinstance(f, Rowwise)), Rowwise())
    lower, upper = R.box or (-math.inf, math.inf)
    pull = np.maximum(np.where(upper > 0, N.value, -np.inf), np.where(lower < 0, -N.value, -np.inf))
    most, least = pull + N.error - family.l1 / SAFE, pull - N.error - family.l1 * SAFE
    largest = lengths(least.clip(0)).max() if R.pieces == [family] else 0
    level = _level(family, lengths(abs(W)), radius, largest)
    allows_zero = np.broadcast_to((lower <= 0) & (upper >= 0), W.shape).all(axis=1)
    return allows_zero & ((most < 0).all(axis=1) | (lengths(most.clip(0)) < level))


def _ranks(R: Family, W: Floats, radius: float, N: Floats, reach: float) -> tuple[int, int]:
    """Bound the rank by the same rule on singular values. N shares the singular vectors of W."""
    sigma = singular_values(N)
    largest = sigma[0] / SAFE - reach
    is_zero = SAFE * sigma + reach < _level(R, singular_values(W), radius, largest)
    return int(largest > SAFE * R.norm), int((~is_zero).sum())


def _level(R: Family, sizes: Floats, radius: float, largest: float) -> float:
    """Bound from below the derivative of a norm and its square at the optimum.

    Without a ridge no size of N passes it, so it is also at least the `largest` of those.
    """
    total = max(0, sizes.sum() / SAFE - math.sqrt(len(sizes)) * radius)
    return max(R.norm + 2 * R.square * total, 0 if R.ridge else largest) / SAFE
