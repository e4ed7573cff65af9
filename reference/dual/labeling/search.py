"""The exact search for the rivals that violate eq. (4) most.

The rivals that keep `a` labels of the truth and add `b` others share one normaliser, and score
by one row of the sample's table. With that row sorted, a depth-first walk meets a class's
best rival first, and leaves a branch as soon as its best completion is not violated enough.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reference.dual.labeling import kernel
from reference.dual.labeling.compiling import compiled
from reference.dual.labeling.pairs import Pairs
from reference.dual.labeling.task import Task
from reference.problems.checks import Bools, Floats, Ints

BATCH = 2**16  # Table entries and rivals between two returns to Python, where Ctrl-C is heard.


class Violated(NamedTuple):
    """Violated pairs outside the working set. If `complete`, there are no others."""

    rows: Ints
    rivals: Bools
    hinges: Floats
    complete: bool


class Rules(NamedTuple):
    """What all walks share. M is `kernel.size_weights`.

    A set's key is the sum of its labels' random `words`. If two sets shared a key, a violated rival
    would be missed, and the certificate would show it.
    """

    M: Floats
    neighbors: bool
    words: NDArray[np.uint64]


def violated(task: Task, pairs: Pairs, sums: Floats, limits: Ints) -> Violated:
    """Return sample i's most violated new rivals, up to limits[i] of them, given `Pairs.sums`."""
    (m, L), problem = task.Y.shape, task.problem
    M = kernel.size_weights(L, problem.similarity)
    words = np.random.default_rng(0).integers(0, 2**64, (L,), dtype=np.uint64)
    rules = Rules(M, kernel.ONLY_NEIGHBORS[problem.rivals], words)
    rows, slots = np.repeat(np.arange(m), limits), np.append(0, limits.cumsum())
    found, hinges = np.zeros((len(rows), L), dtype=bool), np.zeros(len(rows))
    step = max(1, BATCH // (M.size + int(limits.mean())))
    for i in range(0, m, step):
        task.tick()
        Z = M[:, pairs.space.sizes] @ sums[i : i + step]
        _walk_each(Z, task.Y[i:], rules, pairs.rivals, pairs.starts[i:], found, hinges, slots[i:])
    used = hinges > 0
    complete = all(np.bincount(rows[used], minlength=m) < limits)
    return Violated(rows[used], found[used], hinges[used], complete)


@compiled
def _walk_each(
    Z: Floats,
    Y: Bools,
    rules: Rules,
    known: Bools,
    starts: Ints,
    found: Bools,
    hinges: Floats,
    slots: Ints,
) -> None:
    for i in range(len(Z)):
        own = slice(slots[i], slots[i + 1])
        walk(Z[i], Y[i], rules, known[starts[i] : starts[i + 1]], found[own], hinges[own])


@compiled
def walk(Z: Floats, truth: Bools, rules: Rules, known: Bools, found: Bools, hinges: Floats) -> None:
    """Fill `found` and `hinges` with the rivals not `known` that have the largest positive hinges.

    A set A scores Σ_{l∈A} Z[|A|, l], and ∅ scores Z[0, -1]. A hinge stays 0 only if there are no
    more. Nothing is returned, for Numba would turn Ctrl-C into an error while returning an array.
    """
    (M, neighbors, words), L, t = rules, len(truth), truth.sum()
    inside, outside = np.flatnonzero(truth), np.flatnonzero(~truth)
    truth_score = Z[t][inside].sum() if t else Z[0, -1]
    heap = [(0.0, slot) for slot in range(len(hinges))]
    order = np.concatenate((inside, outside))
    top, picks = np.zeros(L + 1), np.zeros(L + 1, dtype=np.intp)
    partial, partial_key = np.zeros(L + 1), np.zeros(L + 1, dtype=np.uint64)
    known_keys = set()
    for rival in known:
        key = np.uint64(0)
        for label in range(L):
            key += words[label] * np.uint64(rival[label])
        known_keys.add(key)

    for s in range(L + 1):
        if neighbors and abs(s - t) != 1:
            continue
        _sort_descending(order[:t], Z[s])
        _sort_descending(order[t:], Z[s])
        for j in range(L):
            top[j + 1] = top[j] + Z[s, order[j]]
        for a in range(max(0, s - (L - t)), min(s, t) + 1):
            if a == s == t or (neighbors and a != min(s, t)):
                continue
            norm = np.sqrt(2 * (1 - a * M[s, t]))  # `kernel.squared_distance`, in another file.
            k = 0  # The walk has fixed k labels, and picks[k] is its candidate for the next.
            picks[0], partial[0] = (0 if a else t), (0.0 if s else Z[0, -1])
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
                        partial[k + 1] = partial[k] + Z[s, order[j]]
                        partial_key[k + 1] = partial_key[k] + words[order[j]]
                        k += 1
                        picks[k] = t if k == a else j + 1
                        continue
                    if partial_key[s] not in known_keys:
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
