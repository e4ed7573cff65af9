"""Search for a part of N for each piece of R, by ADMM on the dual of min R(U) - ⟨N, U⟩.

Any parts, and any v, give true bounds. So only their tightness rests on this file.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from reference.certificate.multitask.penalties import frobenius, lengths
from reference.certificate.multitask.regulariser import Regulariser, departures
from reference.certificate.multitask.structure import Box
from reference.certificate.rounding import ALLOWANCE
from reference.problems.checks import Floats

SWEEPS = 10  # For each split.
MEMORY = 8  # Of the splits that Anderson's method combines.
# If the box pins W, each phase has a step size of its own. Any other search is best with one.
PHASE, PHASES = 3, 167  # Splits in a phase, and phases.
HUGE = 1e150  # The search ends before it can overflow.


class MovingBox:
    """Bounds on U + [v, ..., v], as a term in U: the least shared·‖v‖² - ⟨Σ_t N_t, v⟩ in them."""

    def __init__(self, box: Box, shared: float, N: Floats, v: Floats) -> None:
        self.shape, self.shared, self.v = (len(v), -1, v.shape[1]), shared, v[:, None]
        self.box, self.N = Box(*(side.reshape(self.shape) for side in box)), N.reshape(self.shape)
        self.is_pinned = np.array_equal(*box)

    def prox(self, Y: Floats, step: Any) -> Floats:
        """Find v by Newton's method, from the last one."""
        blocks, step = Y.reshape(self.shape), np.reshape(step, (-1, 1, 1))
        for _ in range(3):
            W = self.box.prox(blocks + self.v, step)
            B, is_held = (blocks + self.v - W) / step, (self.box.lower == W) | (self.box.upper == W)
            miss = (self.N - B).sum(axis=1, keepdims=True) - 2 * self.shared * self.v
            self.v = self.v + miss / (2 * self.shared + is_held.sum(axis=1, keepdims=True) / step)
            if self.is_pinned:  # The equation is then linear.
                break
        return (self.box.prox(blocks + self.v, step) - self.v).reshape(Y.shape)


def splits(
    R: Regulariser, N: Floats, W: Floats, v: Floats | None, parts: Floats | None
) -> Iterator[tuple[Floats, Floats | None]]:
    """Yield ever better parts with their v, from a candidate's W and any v and parts of its own."""
    U, pieces, moving = departures(W, v), R.pieces, None
    # Where v is all of W, U is only rounding, and would make the step vanish.
    step = _first_step(R, np.maximum(abs(U), abs(W)))
    if R.box and v is not None:
        pieces[-1] = moving = MovingBox(R.box, R.shared, N, v)
    if parts is None:
        parts = _first_parts(R, pieces, N, U, step)
    yield parts, v
    is_pinned = moving is not None and moving.is_pinned
    for phase in range(PHASES):
        unit = np.sqrt(step)  # In these units, no sweep takes two points farther apart.
        values = _accelerated(partial(_swept, pieces, N, step), np.array([*parts * unit, U / unit]))
        for x, miss in islice(values, PHASE if is_pinned else PHASE * PHASES):
            parts, U = x[:-1] / unit, x[-1] * unit
            yield parts.copy(), moving.v[:, 0] if moving else v
            if not ALLOWANCE * frobenius(x) < miss < HUGE:
                return
        if not (is_pinned and frobenius(U) < HUGE):
            return
        # The next step size makes the two residuals alike, and changes less in each phase.
        points = _sweep(pieces, parts, U, N, step)
        U, left = points[-1], N - parts.sum(axis=0)
        ratio = (_size(R, points - U) / _size(R, points)) / (_size(R, [left]) / _size(R, parts))
        step = step / np.nan_to_num(ratio, nan=1).clip(1e-2, 1e2) ** (5 / (11 + phase))


def _first_parts(R: Regulariser, pieces: list[Any], N: Floats, U: Floats, step: Any) -> Floats:
    """What the smooth terms leave is for the box, and then for the last family."""
    parts = np.zeros((len(pieces), *N.shape))
    if R.graph:
        parts[0] = R.graph.gradient(U)
    if R.box:
        _sweep(pieces[-1:], parts[-1:], U, N - parts[0] - 2 * R.ridge * U, step)
    parts[-2 if R.box else -1] = N - parts.sum(axis=0)
    return parts


def _swept(pieces: list[Any], N: Floats, step: Any, x: Floats) -> Floats:
    """Sweep several times. x holds the parts times √step, and then U divided by it."""
    unit = np.sqrt(step)
    parts, U = x[:-1] / unit, x[-1] * unit
    for _ in range(SWEEPS):
        U = _sweep(pieces, parts, U, N, step)[-1]
    return np.array([*parts * unit, U / unit])


def _sweep(pieces: list[Any], parts: Floats, U: Floats, N: Any, step: Any) -> Floats:
    """Make each part in turn a subgradient near U, and near what the others leave of N.

    Return the point at which each is one.
    """
    points = np.empty(parts.shape)
    for k, piece in enumerate(pieces):
        Y = U + step * (N - np.delete(parts, k, axis=0).sum(axis=0))
        points[k] = piece.prox(Y, step)
        parts[k] = (Y - points[k]) / step
    return points


def _accelerated(f: Callable[[Floats], Floats], x: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield f(x) and ‖f(x) - x‖, as x tends to a fixed point by Anderson's method."""
    values: list[Floats] = []
    misses: list[Floats] = []
    while frobenius(x) < HUGE:
        value = f(x)
        miss = (value - x).ravel()
        yield value, frobenius(miss)
        if misses and frobenius(miss) > 2 * frobenius(misses[-1]):  # Go back, and start afresh.
            x, values, misses = values[-1], [], []
            continue
        values, misses = [*values[-MEMORY:], value], [*misses[-MEMORY:], miss]
        mix = np.linalg.lstsq(np.diff(misses, axis=0).T, miss, 1e-8)[0]
        x = value - np.tensordot(mix, np.diff(values, axis=0), 1)


def _size(R: Regulariser, matrices: Any) -> Floats:
    """Return their joint length: in each row, if R allows a step size for each."""
    A = np.hstack(list(matrices))
    return frobenius(A) if R.is_spectral else lengths(A)[:, None]


def _first_step(R: Regulariser, U: Floats) -> Any:
    """Return about the size of U over that of a subgradient."""
    sizes = _size(R, [U])
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1)
    return 1 / sum((f.l1 + f.norm) / sizes + 2 * (f.square + f.ridge) for f in R.families)
