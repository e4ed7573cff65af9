"""One pass over every (sample, rival) pair, which lists those near their margin and sums the rest.

A label set is the bits of an integer. A *table* has a row for each size from 0 to L, and a column
for each label and one more. A set scores the last entry of its size's row plus those of its labels.
The sums over the lower and the upper labels are tabulated apart, so a score costs one addition.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from reference.dual.labeling import kernel
from reference.dual.labeling.compiling import compiled
from reference.problems.checks import Bools, Floats, Ints, Matrix

BATCH = 2**18  # Pairs between two returns to Python, where Ctrl-C is heard.


@dataclass(frozen=True, eq=False)
class Near:
    """The listed pairs, in ascending order of their keys, and the sum of the others.

    Row p of U is the flat table of (L_i - ω) / ‖φ(L_i) - φ(ω)‖, and A is U with each row moved to
    its sample's place among all the tables. So A @ tables.ravel() gives the margins. The pairs
    that are not listed have Σα = `gain`, and the tables of their Σ α U are `G`. Unless the
    list is `complete`, it is a sample in which each pair stands for so many `copies`.
    """

    keys: Ints
    rows: Ints
    sizes: Ints
    copies: Ints
    U: Matrix
    A: Matrix
    G: Floats
    gain: float
    complete: bool


class Sweep:
    """The samples have the label sets Y and the bounds C. Pair (i, ω) has the key 2^L i + ω."""

    def __init__(self, Y: Bools, C: Floats, similarity: str, tick: Callable[[], None]) -> None:
        self.L = L = Y.shape[1]
        self.truths, self.C, self.tick = kernel.numbers(Y), C, tick
        self.marks = kernel.marks(np.arange(2**L) + 2**L, L + 1)  # The last column is all 1.
        self.sizes = self.marks[:, :L].sum(axis=1)
        self.by_size = np.argsort(self.sizes, kind="stable").astype(np.uint32)
        sets, columns = np.nonzero(self.marks)
        places = np.array([sets, self.sizes[sets] * (L + 1) + columns], dtype=np.int32)
        self.tables = sp.csr_array((np.ones(len(sets)), places))
        # 1 / ‖φ(A) - φ(B)‖ at [|A|, |B|, |A∩B|], and 0 where A is B.
        t, s, shared = np.indices((L + 1,) * 3)
        F = kernel.size_weights(L, similarity)[t, s] * shared
        differ = (shared <= np.minimum(s, t)) & (shared < np.maximum(s, t))
        self.scales = np.zeros(F.shape)
        self.scales[differ] = kernel.squared_distance(F[differ]) ** -0.5

    def __call__(self, Z: Floats, bands: Floats, reaches: Floats, strides: Ints) -> Near:
        """Sweep with the flat score tables Z. The other arguments have an entry for each size.

        Of the pairs whose hinge h = 1 - margin is within the reach of 0, one in each stride is
        listed. A pair that is not has α = C · clip(½ + h / band, 0, 1).
        """
        L, half, truths = self.L, self.L // 2, self.tables[self.truths]
        by_lower = self.marks[: 2**half].astype(float)
        by_upper = self.marks[:: 2**half] * (np.arange(L + 1) < L).astype(float)
        truth_scores = (truths * Z).sum(axis=1)
        Z, G = Z.reshape(-1, L + 1), np.zeros((len(Z), L + 1, L + 1))
        sets = self.by_size, self.sizes, self.scales
        step, waits, gain, found = max(1, BATCH >> L), strides.copy(), 0.0, []
        kept = np.empty(step << L, dtype=np.intp)
        for start in range(0, len(G), step):
            self.tick()
            batch, tables = slice(start, start + step), Z[start * (L + 1) :][: step * (L + 1)]
            lower, upper = tables @ by_lower.T, tables @ by_upper.T
            on_lower, on_upper = np.zeros_like(lower), np.zeros_like(upper)
            samples = self.truths[batch], truth_scores[batch], self.C[batch], lower, upper
            rule = bands, reaches, strides, waits
            count, part = _pairs(*samples, *sets, *rule, on_lower, on_upper, kept)
            G[batch] = -(on_lower @ by_lower + on_upper @ by_upper).reshape(-1, L + 1, L + 1)
            found.append(np.sort(kept[:count]) + (start << L))
            gain += part
        G = G.reshape(len(G), -1) - truths * G[:, :, L].sum(axis=1)[:, None]

        keys = np.concatenate(found)
        rows, rivals = np.divmod(keys, 2**L)
        sizes, truth = self.sizes[rivals], self.truths[rows]
        U = self.tables[truth] - self.tables[rivals]
        lengths, offsets = (
            np.diff(U.indptr),
            (rows * U.shape[1]).astype(sp.get_index_dtype(maxval=G.size)),
        )
        U.data *= self.scales[self.sizes[truth], sizes, self.sizes[truth & rivals]].repeat(lengths)
        places = U.indices + offsets.repeat(lengths)
        A = sp.csr_array((U.data, places, U.indptr), (len(keys), G.size))
        return Near(keys, rows, sizes, strides[sizes], U, A, G.ravel(), gain, strides.max() == 1)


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
    """Put keys in `kept`, and return their number and the other pairs' Σα.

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
            if hinge <= -reach or rival == truth:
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
