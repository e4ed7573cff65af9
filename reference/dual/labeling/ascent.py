"""Coordinate ascent on eq. (5), a sample at a time.

Q has the diagonal x_i·x_i, so the best step in one multiplier is its hinge / (x_i·x_i), clipped to
[0, C]. A sample's steps gather in its own table, which then reaches the other samples at once
through V. V holds only how W has moved since the hinges were taken, so single precision will do.

Three things shorten the work.

- Shrinking: a pair falls asleep once it is held at a bound by a hinge larger than any that moved a
  pair in the last sweep.
- Most of what is left to gain lies with a few samples, such as near duplicates. They are revisited.
- Where the rows have much in common, a step moves all margins alike, and so must be short. So it
  moves W along that common direction by only a share ρ of its due. Of what W then lags behind α,
  a share ρ is made up after each sweep. This is the proximal point method on that part of W.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.dual.labeling.compiling import compiled
from reference.dual.labeling.pairs import Pairs
from reference.problems.checks import Floats, Ints, Matrix

REVISITS = 0.5  # Before a sweep come this many visits a sample, shared out by recent gains.
MEMORY = 0.7  # What a gain still counts for after each sweep.
PASSES = 10  # The most passes over a sample's own multipliers at one visit.

# Work is counted in entries of V that are read or written.
STEP = 100  # What a step in one multiplier takes.
OVERHEAD = 500_000  # What a sweep spends in Python.
BATCH = 50_000_000  # Between two returns to Python, where Ctrl-C is heard.

# A CSR matrix. Its indices are unsigned, which spares each access a test for a negative one.
Rows = tuple[Any, Any, Any]


class Directions(NamedTuple):
    """The kernel of the samples scaled to length 1, as `left @ right.T`.

    `squares` has their x·x, `lengths` their lengths beside the longest, and `common` their cosines
    with the direction that they share most.
    """

    left: Rows
    right: Rows
    squares: Floats
    lengths: Floats
    common: Floats

    @classmethod
    def of(cls, left: Matrix, right: Matrix) -> "Directions":
        squares = (left * right).sum(axis=1).clip(1e-200)
        lengths = np.sqrt(squares)
        left, right = left / lengths[:, None], right / lengths[:, None]
        common = np.eye(1, len(lengths), lengths.argmax())[0]
        for _ in range(4):  # The power method.
            product = left @ (right.T @ common)
            common = product / np.sqrt(max(common @ product, 1e-200))
        rows = _rows(left, np.float32), _rows(right, np.float32)
        return cls(*rows, squares, lengths / lengths.max(), common)


class Box(NamedTuple):
    """The multipliers, their bounds, and their hinges before W moved.

    The pairs of sample i that are awake are those in `order`, from starts[i] up to stops[i].
    """

    alpha: Floats
    C: Floats
    hinges: Floats
    order: Any
    starts: Any
    stops: Any


class Moved(NamedTuple):
    """How sample i's table of scores has moved: lengths[i] ((left @ V)[i] - shares[i] lag)."""

    V: Any
    shares: Floats
    lag: Floats


class Ascent:
    """Raises eq. (5) by changing `alpha` in place. If `plain`, no pair falls asleep, and ρ = 1."""

    def __init__(
        self, X: Directions, pairs: Pairs, alpha: Floats, hinges: Floats, C: Floats, *, plain: bool
    ) -> None:
        self.X, self.pairs, self.plain, self.U = X, pairs, plain, _rows(pairs.U, float)
        order, starts = np.arange(len(alpha), dtype=np.uint32), pairs.starts.astype(np.uint32)
        self.box = Box(alpha, C, hinges, order, starts[:-1], starts[1:].copy())
        self.threshold = abs(hinges[np.where(hinges > 0, alpha < C, alpha > 0)]).max(initial=0)
        self.recent_gains, self.work = np.zeros(len(X.squares)), 0

        # At ρ = ratio, the common direction counts as much as all the others. But W takes 1 / ρ
        # sweeps to catch up, so ρ lies halfway to 1.
        shared = np.mean(X.common**2)
        ratio = (1 - shared) / shared if shared > 1 / 2 and not plain else 1
        self.rho = np.sqrt(max(ratio, 1e-3))
        V = _aligned_zeros(pairs.space.left.shape[1], pairs.U.shape[1])
        self.moved = Moved(V, np.sqrt(1 - self.rho) * X.common, np.zeros(pairs.U.shape[1]))

    @property
    def counts(self) -> Ints:
        """How many of each sample's pairs are awake."""
        return self.box.stops.astype(np.intp) - self.box.starts

    def awake(self) -> Ints:
        """Return the pairs that are awake, in ascending order."""
        order, stops = self.box.order, self.box.stops
        return order[np.arange(len(order)) < stops[self.pairs.rows]].astype(np.intp)

    def catch_up(self) -> None:
        """Make up the lag, and go on with ρ = 1."""
        self.rho, self.threshold, self.moved.shares[:] = 1, np.inf, 0

    def sweep(self, random: np.random.Generator, tick: Callable[[], None]) -> float:
        """Visit every sample that has a pair awake. Return a rough gap, at the W that lags."""
        counts, totals = self.counts, self.recent_gains.cumsum()
        samples = random.permutation(np.flatnonzero(counts))
        if totals[-1] > 0:
            draws = totals[-1] * random.random(int(REVISITS * len(samples)))
            samples = np.append(totals.searchsorted(draws), samples)
        entries = len(self.moved.lag) * np.diff(self.X.left[0] + self.X.right[0]).astype(np.intp)
        work = OVERHEAD + (entries + 2 * STEP * counts)[samples].sum()
        batch = 1 + BATCH * len(samples) // work
        gaps, gains, largest = report = np.zeros((3, len(counts)))
        state = self.X, self.U, self.pairs.space.M, self.box, self.moved
        for k in range(0, len(samples), batch):
            tick()
            _visit(samples[k : k + batch], *state, np.inf if self.plain else self.threshold, report)

        self.moved.lag[:] *= 1 - self.rho
        self.recent_gains = MEMORY * self.recent_gains + gains / (gains.sum() or 1)
        self.threshold = largest.max()
        self.work += work
        return float(gaps.sum())


def _rows(matrix: Matrix, kind: type) -> Rows:
    """Return the arrays of a matrix in CSR form. Those of a dense one list every entry."""
    if sp.issparse(matrix):
        matrix = matrix.tocsr()
        starts, columns, values = matrix.indptr, matrix.indices, matrix.data
    else:
        m, d = matrix.shape
        starts, columns, values = d * np.arange(m + 1), np.tile(np.arange(d), m), matrix.ravel()
    return starts.astype(np.uint32), columns.astype(np.uint32), values.astype(kind)


def _aligned_zeros(n_rows: int, width: int) -> Any:
    """Return rows of at least this width in single precision, each on whole lines of 64 bytes."""
    width += -width % 16
    memory = np.zeros(n_rows * width + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + n_rows * width].reshape(n_rows, width)


_loop = partial(compiled, fastmath={"contract"}, error_model="numpy")
_inlined = partial(_loop, inline="always")


@_loop
def _visit(
    samples: Ints,
    X: Directions,
    U: Rows,
    M: Floats,
    box: Box,
    moved: Moved,
    threshold: float,
    report: Floats,
) -> None:
    """Improve each sample's multipliers in turn.

    Column i of `report` gets sample i's share of the gap, a measure of what it gained, and the
    largest hinge that moved one of its pairs.
    """
    (alpha, C, hinges, order, starts, stops), (V, shares, lag) = box, moved
    x_starts, features, x = X.right
    row, old, table = np.empty(V.shape[1], V.dtype), np.empty(len(lag)), np.empty(len(lag))
    by_size, moving = table.reshape(len(M), -1), np.empty_like(order)
    for i in samples:
        _combine(row, X.left, i, V)
        length, c = X.lengths[i], shares[i]
        for n in range(len(lag)):
            table[n] = old[n] = length * (row[n] - c * lag[n])
        gap, largest, stop, count = 0.0, 0.0, np.intp(starts[i]), 0
        for k in range(starts[i], stops[i]):
            p = order[k]
            hinge = hinges[p] - _margin(U, p, table)
            share = (C[p] - alpha[p]) * hinge if hinge > 0 else -alpha[p] * hinge
            gap += share
            largest = max(largest, abs(hinge) if share > 0 else 0.0)
            order[stop] = moving[count] = p
            count += share > 0
            stop += share > 0 or abs(hinge) <= threshold
        stops[i] = stop
        report[0, i], report[2, i] = gap, largest
        if gap == 0:
            continue

        curvature, gain = X.squares[i] * (1 - c * c), 0.0
        read = int(X.left[0][i + 1] - X.left[0][i]) * len(row)
        for _ in range(min(PASSES, 1 + read // (STEP * count))):
            before = gain
            for p in moving[:count]:
                hinge = hinges[p] - _margin(U, p, table)
                new = min(max(alpha[p] + hinge / curvature, 0.0), C[p])
                step, alpha[p] = new - alpha[p], new
                if step != 0:
                    gain += step * step * curvature
                    _add(by_size, step * curvature, U, p, M)
            if gain - before <= 0.05 * gain:
                break
        report[1, i] = gain

        scale = 1 / (length * (1 - c * c))
        for n in range(len(lag)):
            row[n] = scale * (table[n] - old[n])
            lag[n] += c * row[n]
        for k in range(x_starts[i], x_starts[i + 1]):
            j, x_ij = features[k], x[k]
            for n in range(len(row)):
                V[j, n] += x_ij * row[n]


@_inlined
def _add(by_size: Floats, c: float, U: Rows, p: int, M: Floats) -> None:
    """Add c times the scores under pair p's unit vector to a table."""
    start, cells, values = U
    for k in range(start[p], start[p + 1]):
        size, label = divmod(cells[k], np.uint32(by_size.shape[1]))
        change = c * values[k]
        for s in range(len(M)):
            by_size[s, label] += change * M[size, s]


@_inlined
def _margin(U: Rows, p: int, table: Floats) -> float:
    """Return pair p's margin in a flat table."""
    start, cells, values = U
    total = 0.0
    for k in range(start[p], start[p + 1]):
        total += values[k] * table[cells[k]]
    return total


@_loop
def _combine(total: Floats, matrix: Rows, i: int, V: Floats) -> None:
    """Set `total` to row i of `matrix @ V`. Taking four terms at once saves most of the stores."""
    start, rows, c = matrix
    total[:] = 0
    k, stop = np.intp(start[i]), np.intp(start[i + 1])
    while k + 4 <= stop:
        r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        c0, c1, c2, c3 = c[k], c[k + 1], c[k + 2], c[k + 3]
        for n in range(len(total)):
            total[n] += (c0 * V[r0, n] + c1 * V[r1, n]) + (c2 * V[r2, n] + c3 * V[r3, n])
        k += 4
    for rest in range(k, stop):
        r0, c0 = rows[rest], c[rest]
        for n in range(len(total)):
            total[n] += c0 * V[r0, n]
