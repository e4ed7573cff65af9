"""Coordinate ascent on eq. (5), a sample at a time.

Q has the diagonal x_i·x_i, so the best step in one multiplier is (1 - margin) / (x_i·x_i), clipped
to [0, C]. A sample's steps gather in one small table, which then reaches the other samples at once
through V. V holds only how W has moved since the gradient was taken, so single precision will do.

Three things shorten the work.

- Shrinking: a pair falls asleep once it is held at a bound by a gradient larger than any that
  moved a pair in the last sweep.
- Most of what is left to gain lies with a few samples, such as near duplicates. They are revisited.
- Where the rows have much in common, a step moves all margins alike, and so must be short. So it
  moves W along that common direction by only a share ρ of its due. Of what W then lags behind α,
  a share ρ is made up after each sweep. This is the proximal point method on that part of W.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from reference.dual.labeling import loops
from reference.dual.labeling.pairs import Pairs
from reference.problems.checks import Floats, Ints

REVISITS = 0.5  # Before a sweep come this many visits a sample, shared out by recent gains.
MEMORY = 0.7  # What a gain still counts for after each sweep.

# Work is counted in entries of V that are read or written.
OVERHEAD = 500_000  # What a sweep spends in Python.
BATCH = 50_000_000  # Between two returns to Python, where Ctrl-C is heard.


class Ascent:
    """Raises eq. (5) by changing `alpha`. If `plain`, no pair falls asleep, and ρ = 1.

    The pairs of sample i that are awake are those in `order`, from starts[i] up to stops[i].
    """

    def __init__(
        self, pairs: Pairs, alpha: Floats, gradient: Floats, C: Floats, *, plain: bool
    ) -> None:
        K, width = pairs.K, pairs.truths.shape[1] * len(pairs.sizes)
        self.pairs, self.box, self.plain = pairs, (alpha, gradient, C), plain
        self.order = np.arange(len(alpha), dtype=np.uint32)
        self.stops = pairs.starts[1:].astype(np.uint32)
        self.threshold = self._threshold(gradient[np.where(gradient > 0, alpha < C, alpha > 0)])
        self.recent_gains, self.work = np.zeros(len(self.stops)), 0

        # At ρ = ratio, the common direction counts as much as all the others. But W takes 1 / ρ
        # sweeps to catch up, so ρ lies halfway to 1.
        shared = np.mean(K.common**2)
        ratio = (1 - shared) / shared if shared > 1 / 2 and not plain else 1
        self.rho = np.sqrt(max(ratio, 1e-3))
        self.moved = loops.Moved(
            *K.rows,
            lengths=np.sqrt(K.diagonal / K.diagonal.max()),
            diagonal=K.diagonal,
            V=_aligned_zeros(K.matrix.shape[1], width),
            common=np.sqrt(1 - self.rho) * K.common,
            lag=np.zeros(width),
        )
        self.visit_work = width * np.diff(K.rows[0][0] + K.rows[1][0])

    @property
    def counts(self) -> Ints:
        """How many of each sample's pairs are awake."""
        return self.stops - self.pairs.starts[:-1]

    def awake(self) -> Ints:
        """Return the pairs that are awake, in ascending order."""
        return self.order[np.arange(len(self.order)) < self.stops[self.pairs.rows]].astype(np.intp)

    def catch_up(self) -> None:
        """Make up the lag, and go on with ρ = 1."""
        self.rho, self.threshold, self.moved.common[:] = 1, np.inf, 0

    def sweep(self, random: np.random.Generator, tick: Callable[[], None]) -> float:
        """Visit every sample that has a pair awake. Return a rough gap, at the W that lags."""
        counts, shares = self.counts, self.recent_gains.cumsum()
        samples = random.permutation(np.flatnonzero(counts))
        if shares[-1] > 0:
            draws = shares[-1] * random.random(int(REVISITS * len(samples)))
            samples = np.append(shares.searchsorted(draws), samples)
        work = OVERHEAD + (self.visit_work + 2 * loops.STEP * counts)[samples].sum()
        batch = 1 + BATCH * len(samples) // work
        gaps, gains, largest = report = np.zeros((3, len(counts)))
        state = self.pairs.compiled, self.pairs.mix, self.box, self.moved, self.order, self.stops
        for k in range(0, len(samples), batch):
            tick()
            loops.visit(samples[k : k + batch], *state, self.threshold, report)

        self.moved.lag[:] *= 1 - self.rho
        self.recent_gains = MEMORY * self.recent_gains + gains / (gains.sum() or 1)
        self.threshold = self._threshold(largest)
        self.work += work
        return float(gaps.sum())

    def _threshold(self, moving: Floats) -> float:
        """Return the size of gradient that puts a pair to sleep, given those that move theirs."""
        return np.inf if self.plain else abs(moving).max(initial=0)


def _aligned_zeros(n_rows: int, width: int) -> Any:
    """Return rows of at least this width in single precision, each on whole lines of 64 bytes."""
    width += -width % 16
    memory = np.zeros(n_rows * width + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + n_rows * width].reshape(n_rows, width)
