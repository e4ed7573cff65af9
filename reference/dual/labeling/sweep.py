"""One pass over every (sample, rival) pair, which lists those near their margin and sums the rest.

A label set is the bits of an integer, and pair (i, ω) has the key 2^L i + ω. The sums over the
lower and the upper labels are tabulated apart, so a score costs one addition.
"""

from typing import NamedTuple

import numpy as np

from reference.dual.labeling import kernel
from reference.dual.labeling.compiling import compiled
from reference.dual.labeling.pairs import Pairs, Space
from reference.dual.labeling.task import Task
from reference.problems.checks import Floats, Ints

WIDEST = 4.0  # At W = 0 every hinge is 1, and so inside this band.
REACH = 1.5  # Pairs are listed this many bands from their margin, to warn of a long step.
LISTED = 60_000  # More are sampled, until the band is `NARROW`.
NARROW = 0.01
MAX_PAIRS = 3_000_000
BATCH = 2**18  # Pairs between two returns to Python, where Ctrl-C is heard.


class Near(NamedTuple):
    """The listed pairs, with their rivals' `sizes`, and the sum of the others.

    Unless the list is `complete`, it is a sample in which each pair stands for so many `copies`.
    The others have α = clip(C / 2 + σ h, 0, C), with Σ α = `gain`. G is their tables of Σ α u.
    """

    pairs: Pairs
    keys: Ints
    sizes: Ints
    C: Floats
    hinges: Floats
    sigma: Floats
    copies: Ints
    complete: bool
    G: Floats
    gain: float


class Sweep:
    """Sweeps under a band of hinges around 0, across which α rises from 0 to C."""

    def __init__(self, task: Task, space: Space, width: float) -> None:
        (m, L), self.task, self.space, self.width = task.Y.shape, task, space, width
        self.sets, self.truths = kernel.marks(np.arange(2**L), L), kernel.numbers(task.Y)
        self.sizes = kernel.sizes_of(self.sets)
        self.by_size = np.argsort(self.sizes, kind="stable").astype(np.uint32)
        # 1 / ‖φ(A) - φ(B)‖ at [|A|, |B|, |A∩B|], and 0 where B is no rival of A.
        t, s, shared = np.indices((L + 1,) * 3)
        is_rival = kernel.is_rival(s + t - 2 * shared, task.problem.rivals)
        is_rival &= shared <= np.minimum(s, t)
        self.scales = np.zeros(t.shape)
        self.scales[is_rival] = kernel.squared_distance((space.M[t, s] * shared)[is_rival]) ** -0.5

        # These have an entry for each size of rival.
        self.populations = np.bincount(self.sizes)
        self.reaches = REACH * self.bands
        self.counts = m * self.populations.astype(float)  # Of the pairs in reach, as last seen.

    @property
    def bands(self) -> Floats:
        """Sizes with few sets have few pairs in a band, and need a wider one for curvature."""
        return np.minimum(WIDEST, self.width * np.sqrt(self.populations.max() / self.populations))

    def narrow(self, times: float) -> None:
        """Narrow the band. The reach follows only while it holds many pairs."""
        self.width /= times
        if self.counts.sum() > LISTED / 5:
            self.counts *= REACH * self.bands / self.reaches
            self.reaches = REACH * self.bands

    def __call__(self, tables: Floats) -> Near:
        """Sweep these scores. If too many pairs are expected, each size gets an equal share."""
        allowed = min(MAX_PAIRS, LISTED * max(1, NARROW / self.width))
        share = allowed / len(self.counts) if self.counts.sum() > allowed else allowed
        strides = np.maximum(1, np.ceil(self.counts / share)).astype(np.intp)
        keys, G, gain = self._pass(tables, strides)
        rows, rivals = np.divmod(keys, len(self.sets))
        pairs = Pairs(self.space, rows, self.sets.take(rivals, axis=0))
        sizes, C, hinges = self.sizes[rivals], self.task.C[rows], 1 - pairs.A @ tables.ravel()
        self.counts = np.bincount(sizes, minlength=len(strides)) * strides.astype(float)
        sigma, complete = C / self.bands[sizes], strides.max() == 1
        return Near(pairs, keys, sizes, C, hinges, sigma, strides[sizes], complete, G, gain)

    def _pass(self, tables: Floats, strides: Ints) -> tuple[Ints, Floats, float]:
        """Return the `keys`, G and `gain` of a `Near`, a batch of samples at a time."""
        (m, L), sets = self.task.Y.shape, (self.by_size, self.sizes, self.scales)
        by_lower, by_upper = self.sets[: 2 ** (L // 2)], self.sets[:: 2 ** (L // 2)]
        by_lower, by_upper = by_lower.astype(float), by_upper.astype(float)
        truth_scores = (self.space.truths * tables).sum(axis=1)
        rule = self.bands, self.reaches, strides, strides.copy()
        # G counts the rivals' cells, and `totals` says how often to count the truth's.
        G, totals, gain, found = np.zeros((m, L + 1, L)), np.zeros((m, 1)), 0.0, []
        step = max(1, BATCH >> L)
        kept = np.empty(step << L, dtype=np.intp)
        for start in range(0, m, step):
            self.task.tick()
            batch = slice(start, start + step)
            Z = tables[batch].reshape(-1, L)
            lower, upper = Z @ by_lower.T, Z @ by_upper.T
            lower[:: L + 1, 0] = Z[:: L + 1, -1]  # The score of ∅.
            on_lower, on_upper = np.zeros_like(lower), np.zeros_like(upper)
            samples = self.truths[batch], truth_scores[batch], self.task.C[batch], lower, upper
            count, part = _pairs(*samples, *sets, *rule, on_lower, on_upper, kept)
            G[batch] = (on_lower @ by_lower + on_upper @ by_upper).reshape(-1, L + 1, L)
            G[batch, 0, -1] = on_lower[:: L + 1, 0]
            totals[batch, 0] = on_lower.reshape(len(G[batch]), -1).sum(axis=1)
            found.append(np.sort(kept[:count]) + (start << L))
            gain += part
        return np.concatenate(found), (self.space.truths * totals - G.reshape(m, -1)).ravel(), gain


@compiled
def _pairs(
    truths: Ints,
    truth_scores: Floats,
    C: Floats,
    lower: Floats,
    upper: Floats,
    by_size: Ints,
    sizes: Ints,
    scales: Floats,
    bands: Floats,
    reaches: Floats,
    strides: Ints,
    waits: Ints,
    on_lower: Floats,
    on_upper: Floats,
    kept: Ints,
) -> tuple[int, float]:
    """Put in `kept` one key in each stride of those in reach. Return their number, and the gain.

    `lower` and `upper` have a row for each sample and size, with the score of each half set. The
    other pairs add their α / ‖φ(L_i) - φ(ω)‖ to the same places in `on_lower` and `on_upper`.
    """
    L, count, gain = len(scales) - 1, 0, 0.0
    half, starts = L // 2, np.cumsum(np.bincount(sizes + 1))
    for row in range(len(lower)):
        i, s = divmod(row, L + 1)
        truth, truth_score, reach = truths[i], truth_scores[i], reaches[s]
        low, high, by_shared = lower[row], upper[row], scales[sizes[truth], s]
        for rival in by_size[starts[s] : starts[s + 1]]:
            a, b = np.uint32(rival & (len(low) - 1)), np.uint32(rival >> half)
            scale = by_shared[np.uint32(sizes[np.uint32(rival & truth)])]
            hinge = 1 - (truth_score - low[a] - high[b]) * scale
            if hinge <= -reach or scale == 0:
                continue
            if hinge < reach:
                waits[s] -= 1
                if waits[s] == 0:
                    kept[count], waits[s] = i << L | rival, strides[s]
                    count += 1
                    continue
            alpha = C[i] * min(max(0.5 + hinge / bands[s], 0.0), 1.0)
            gain += alpha
            on_lower[row, a] += alpha * scale
            on_upper[row, b] += alpha * scale
    return count, gain
