"""The compiled loops over a working set. They share helpers, and so share a file.

Indices are unsigned, which spares each access a test for a negative one.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reference.dual.labeling.compiling import compiled
from reference.dual.labeling.kernel import Rows
from reference.problems.checks import Floats, Ints

# Set p has the labels[start[p] : start[p + 1]], and its size is column[p] of a table.
Sets = tuple[Any, Any, Any]

PASSES = 10  # The most passes over a sample's own multipliers at one visit.
STEP = 100  # A step in one multiplier takes as long as reading this many entries of V.

_loop = partial(compiled, fastmath={"contract"}, error_model="numpy")
_inlined = partial(_loop, inline="always")


class Moved(NamedTuple):
    """How sample i's table of scores has moved: lengths[i] ((left @ V)[i] - common[i] lag).

    `left` and `right` are `SampleKernel.rows`, and `lengths` are relative to the longest row.
    """

    left: Rows
    right: Rows
    lengths: Floats
    diagonal: Floats
    V: Any
    common: Floats
    lag: Floats


@_loop
def scatter(
    starts: Ints, truths: Sets, rivals: Sets, norms: Floats, alpha: Floats, G: Floats
) -> None:
    """Add Σ_ω α (L_i - ω) / norm to each sample's table in G, counting sets by label and size."""
    for i in range(len(G)):
        table, total = G[i], 0.0
        for p in range(starts[i], starts[i + 1]):
            if alpha[p] != 0:
                total += alpha[p] / norms[p]
                _count(table, rivals, p, -alpha[p] / norms[p])
        _count(table, truths, i, total)


@_loop
def gather(
    starts: Ints, truths: Sets, rivals: Sets, norms: Floats, Z: Floats, margins: Floats
) -> None:
    """Fill in each pair's margin, from each sample's table of scores."""
    for i in range(len(Z)):
        table = Z[i]
        truth_score = _score(table, truths, i)
        for p in range(starts[i], starts[i + 1]):
            margins[p] = (truth_score - _score(table, rivals, p)) / norms[p]


@_loop
def pair_products(
    starts: Ints,
    truths: Sets,
    rivals: Sets,
    norms: Floats,
    mix: Floats,
    K: Floats,
    table: Floats,
    Q: Floats,
) -> None:
    """Fill in Q of eq. (5), given K among the samples that have pairs. `table` is workspace."""
    samples = np.flatnonzero(starts[1:] > starts[:-1])
    for a, i in enumerate(samples):
        for p in range(starts[i], starts[i + 1]):
            table[:] = 0
            _add_set(table, 1 / norms[p], truths, i, mix)
            _add_set(table, -1 / norms[p], rivals, p, mix)
            for b in range(a + 1):
                j = samples[b]
                truth_score = _score(table, truths, j)
                for q in range(starts[j], starts[j + 1]):
                    product = (truth_score - _score(table, rivals, q)) / norms[q]
                    Q[p, q] = Q[q, p] = K[a, b] * product


@_loop
def visit(
    samples: Ints,
    pairs: tuple[Ints, Sets, Sets, Floats],
    mix: Floats,
    box: tuple[Floats, Floats, Floats],
    moved: Moved,
    order: Ints,
    stops: Ints,
    threshold: float,
    report: Floats,
) -> None:
    """Improve each sample's multipliers by coordinate ascent, on the state of an `Ascent`.

    `box` is α, the gradient before W moved, and C. Column i of `report` gets sample i's share of
    the gap, a measure of what it gained, and the largest gradient that moved one of its pairs.
    """
    (starts, truths, rivals, norms), (alpha, gradient, C) = pairs, box
    left, right, lengths, diagonal, V, common, lag = moved
    row, old, flat = np.empty(V.shape[1], V.dtype), np.empty(len(lag)), np.empty(len(lag))
    scores = flat.reshape(-1, len(mix))
    moving = np.empty(len(order), order.dtype)
    for i in samples:
        _combine(row, left, i, V)
        length, c_i = lengths[i], common[i]
        for n in range(len(lag)):
            flat[n] = old[n] = length * (row[n] - c_i * lag[n])
        truth_score, gap, largest = _score(scores, truths, i), 0.0, 0.0
        stop, count = np.intp(starts[i]), 0
        for k in range(starts[i], stops[i]):
            p = order[k]
            g = gradient[p] - (truth_score - _score(scores, rivals, p)) / norms[p]
            share = (C[p] - alpha[p]) * g if g > 0 else -alpha[p] * g
            gap += share
            largest = max(largest, abs(g) if share > 0 else 0.0)
            order[stop] = moving[count] = p
            count += share > 0
            stop += share > 0 or abs(g) <= threshold
        stops[i] = stop
        report[0, i], report[2, i] = gap, largest
        if gap == 0:
            continue

        # Every step adds some of the truth to the table. That is put off until the end.
        curvature, on_truth, gain = diagonal[i] * (1 - c_i * c_i), 0.0, 0.0
        read = (left[0][i + 1] - left[0][i]) * len(row)
        for _ in range(min(PASSES, 1 + read // (STEP * count))):
            before = gain
            for k in range(count):
                p = moving[k]
                loss = norms[p] * norms[p] / 2  # 1 - F between the truth and this rival.
                lead = truth_score - _score(scores, rivals, p) + on_truth * loss
                new = min(max(alpha[p] + (gradient[p] - lead / norms[p]) / curvature, 0.0), C[p])
                if new != alpha[p]:
                    c = (new - alpha[p]) * curvature / norms[p]
                    _add_set(scores, -c, rivals, p, mix)
                    truth_score -= c * (1 - loss)
                    on_truth += c
                    gain += (new - alpha[p]) ** 2 * curvature
                    alpha[p] = new
            if gain - before <= 0.05 * gain:
                break
        report[1, i] = gain

        _add_set(scores, on_truth, truths, i, mix)
        scale = 1 / (length * (1 - c_i * c_i))
        for n in range(len(lag)):
            row[n] = scale * (flat[n] - old[n])
            lag[n] += c_i * row[n]
        for k in range(right[0][i], right[0][i + 1]):
            j, x = right[1][k], right[2][k]
            for n in range(len(row)):
                V[j, n] += x * row[n]


@_loop
def _combine(total: Floats, matrix: Rows, i: int, V: Floats) -> None:
    """Set `total` to row i of `matrix @ V`. Taking four terms at once saves most of the stores."""
    start, rows, c = matrix
    total[:] = 0
    k, stop = start[i], start[i + 1]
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


@_inlined
def _score(table: Floats, sets: Sets, p: int) -> float:
    """Return the score of set p in a table of scores."""
    start, labels, column = sets
    total, size = 0.0, column[p]
    for k in range(start[p], start[p + 1]):
        total += table[labels[k], size]
    return total


@_inlined
def _count(table: Floats, sets: Sets, p: int, c: float) -> None:
    start, labels, column = sets
    size = column[p]
    for k in range(start[p], start[p + 1]):
        table[labels[k], size] += c


@_inlined
def _add_set(table: Floats, c: float, sets: Sets, p: int, mix: Floats) -> None:
    """Add c F(·, B) to a table of scores, for the set B numbered p."""
    start, labels, column = sets
    size = column[p]
    for k in range(start[p], start[p + 1]):
        label = labels[k]
        for s in range(len(mix)):
            table[label, s] += c * mix[size, s]
