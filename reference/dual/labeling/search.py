"""The exact search for the rivals that violate eq. (4) most.

The rivals that keep `a` labels of the truth and add `b` others share one normaliser, and score
by one column of the sample's table. With that column sorted, a depth-first walk meets a class's
best rival first, and leaves a branch as soon as its best completion is not violated enough.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reference.dual.labeling.compiling import compiled
from reference.dual.labeling.pairs import Pairs
from reference.problems.checks import Bools, Floats, Ints

Keys = NDArray[np.uint64]

BATCH = 2**16  # Table entries and rivals between two returns to Python, where Ctrl-C is heard.


class Violated(NamedTuple):
    """Violated pairs outside the working set. If `complete`, there are no others."""

    rows: Ints
    rivals: Bools
    hinges: Floats
    complete: bool


def violated(
    pairs: Pairs, sums: Floats, Y: Bools, neighbors: bool, limits: Ints, tick: Callable[[], None]
) -> Violated:
    """Return the most violated new rivals of each sample i, up to limits[i] of them."""
    words = label_keys(Y.shape[1])
    keys = pairs.rivals @ np.append(words, np.uint64(0))
    step = max(1, BATCH // (pairs.M.size + int(limits.mean())))
    parts = []
    for i in range(0, len(Y), step):
        tick()
        Z, starts = sums[i : i + step] @ pairs.M[pairs.sizes], pairs.starts[i : i + step + 1]
        rows = np.repeat(np.arange(i, i + len(Z)), limits[i : i + step])
        found, hinges = np.zeros((len(rows), Y.shape[1]), dtype=bool), np.zeros(len(rows))
        batch = Z, Y[i : i + step], starts, limits[i : i + step]
        _walk_each(*batch, pairs.M, neighbors, words, keys, found, hinges)
        parts.append((rows[hinges > 0], found[hinges > 0], hinges[hinges > 0]))
    rows, found, hinges = map(np.concatenate, zip(*parts, strict=True))
    return Violated(rows, found, hinges, all(np.bincount(rows, minlength=len(Y)) < limits))


def label_keys(n_labels: int) -> Keys:
    """Return a random word for each label. A set's key is the sum of its labels' words.

    If two sets shared a key, a violated rival would be missed, and the certificate would show it.
    """
    return np.random.default_rng(0).integers(0, 2**64, n_labels, dtype=np.uint64)


def most_violated(
    Z: Floats, truth: Bools, M: Floats, neighbors: bool, words: Keys, known: Keys, limit: int
) -> tuple[Bools, Floats]:
    """Return up to `limit` rivals with the largest positive hinge, and those hinges.

    A set A scores Σ_{l∈A} Z[l, |A|], and ∅ scores Z[L, 0]. Sets whose keys are in the
    array `known` are passed over. Fewer than `limit` come back only if there are no more.
    """
    found, hinges = np.zeros((limit, len(truth)), dtype=bool), np.zeros(limit)
    _walk(Z, truth, M, neighbors, words, known, found, hinges)
    return found[hinges > 0], hinges[hinges > 0]


@compiled
def _walk_each(
    Z: Floats,
    Y: Bools,
    starts: Ints,
    limits: Ints,
    M: Floats,
    neighbors: bool,
    words: Keys,
    keys: Keys,
    found: Bools,
    hinges: Floats,
) -> None:
    first = 0
    for i in range(len(Z)):
        known, last = keys[starts[i] : starts[i + 1]], first + limits[i]
        _walk(Z[i], Y[i], M, neighbors, words, known, found[first:last], hinges[first:last])
        first = last


@compiled
def _walk(
    Z: Floats,
    truth: Bools,
    M: Floats,
    neighbors: bool,
    words: Keys,
    known: Keys,
    found: Bools,
    hinges: Floats,
) -> None:
    """Fill `found` and `hinges`. Numba would turn Ctrl-C into an error while returning an array."""
    L, t = len(truth), truth.sum()
    inside, outside = np.flatnonzero(truth), np.flatnonzero(~truth)
    truth_score = Z[inside, t].sum() if t else Z[L, 0]
    heap = [(0.0, slot) for slot in range(len(hinges))]
    order = np.concatenate((inside, outside))
    top, picks = np.zeros(L + 1), np.zeros(L + 1, dtype=np.intp)
    partial, partial_key = np.zeros(L + 1), np.zeros(L + 1, dtype=np.uint64)
    table = np.full(2 * len(known) + 1, -1)  # A hash table of positions in `known`.
    for position in range(len(known)):
        table[_place(known[position], table, known)] = position

    for s in range(L + 1):
        if neighbors and abs(s - t) != 1:
            continue
        _sort_descending(order[:t], Z[:, s])
        _sort_descending(order[t:], Z[:, s])
        for j in range(L):
            top[j + 1] = top[j] + Z[order[j], s]
        for a in range(max(0, s - (L - t)), min(s, t) + 1):
            if a == s == t or (neighbors and a != min(s, t)):
                continue
            norm = np.sqrt(2 * (1 - a * M[s, t]))  # `kernel.squared_distance`, in another file.
            k = 0  # The walk has fixed k labels, and picks[k] is its candidate for the next.
            picks[0], partial[0] = (0 if a else t), (0.0 if s else Z[L, 0])
            while k >= 0:
                j, stop = picks[k], (t if k < a else L)
                needed = (a if k < a else s) - k
                hinge = 0.0
                if j + needed <= stop:
                    best = partial[k] + (top[j + needed] - top[j])
                    if k < a:
                        best += top[t + s - a] - top[t]
                    hinge = 1 - (truth_score - best) / norm
                if hinge > heap[0][0]:
                    if k < s:
                        partial[k + 1] = partial[k] + Z[order[j], s]
                        partial_key[k + 1] = partial_key[k] + words[order[j]]
                        k += 1
                        picks[k] = t if k == a else j + 1
                        continue
                    if table[_place(partial_key[s], table, known)] < 0:
                        slot = heap[0][1]
                        heapq.heapreplace(heap, (hinge, slot))
                        hinges[slot], found[slot] = hinge, False
                        for pick in picks[:s]:
                            found[slot, order[pick]] = True
                k -= 1
                picks[k] += 1


@compiled
def _sort_descending(order: Ints, values: Floats) -> None:
    """Sort by insertion, which is quick because the order for the previous size is nearly right."""
    for j in range(1, len(order)):
        label, k = order[j], j
        while k and values[order[k - 1]] < values[label]:
            order[k] = order[k - 1]
            k -= 1
        order[k] = label


@compiled
def _place(key: np.uint64, table: Ints, known: Keys) -> int:
    """Return the slot of the hash table that holds this key, or the empty one that would."""
    slot = np.intp((key >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))
    while table[slot] >= 0 and known[table[slot]] != key:
        slot = slot + 1 if slot + 1 < len(table) else np.intp(0)
    return int(slot)
