"""Sum the hinges of MML eq. (4) over all rivals, visiting only violated ones.

The rivals that keep a labels of the truth T and add b others form a *class*. They share a
normaliser, and each scores the sum of its labels' entries in row a + b of a table. So

    ξ = max(0, excess) / normaliser,    excess = normaliser - score(T) + score(rival).

The entries are sorted on each side: inside T, and outside it. A *branch* is the part of a class
that has yet to choose, on each side, r of the entries from j up to n. Its greatest, mean and least
excess follow from running sums. It is dropped if no member is violated, summed in closed form if
all are, and otherwise split on its most outlying entry.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

from reference.certificate.labeling.weights import Images
from reference.problems.checks import Bools, Floats, Ints

# Scores that differ by less than this share of their size differ by rounding alone.
ROUNDING = 16 * 2.0**-52


class Choice(NamedTuple):
    """Choose r of the entries z[j:n]."""

    j: int
    n: int
    r: int


class Branch(NamedTuple):
    """The open choice on each side, the excess so far, and how many branches are just like it."""

    one: Choice
    other: Choice
    base: float
    copies: float


class Classes(NamedTuple):
    """Sorted entries, and the classes that choose from them."""

    z: Floats
    head: Floats  # The sum of the entries before each, on its own side.
    row: Ints  # Of each class: its sample,
    choices: Ints  # its two choices, side by side,
    normaliser: Floats
    base: Floats  # its excess before any is made,
    noise: Floats  # and within what spread its members are tied.


def violated(images: Images, rows: Ints, Y: Bools, truths: Floats, normalisers: Floats) -> Classes:
    """Return the classes with a violated member, for rows whose sets Y are of one size.

    `truths` are the scores of Y. `normalisers` has one for each class (a, b), or 0 to leave it out.
    """
    (a, b), t, L = np.nonzero(normalisers), len(normalisers) - 1, Y.shape[1]
    sizes, size = np.unique(a + b, return_inverse=True)
    truth_first = np.argsort(~Y, axis=1)[:, None, :]
    Z = images.R[sizes] @ np.take_along_axis(images.labels[rows], truth_first, axis=2)
    z, head = np.zeros((2, len(rows), len(sizes), L + 2))  # Each side ends with a gap.
    for side, start, end in (Z[..., :t], 0, t), (Z[..., t:], t + 1, L + 1):
        z[..., start:end] = np.sort(side)[..., ::-1]
        np.cumsum(z[..., start:end], axis=2, out=head[..., start + 1 : end + 1])

    base = normalisers[a, b] - truths[:, None]
    base[:, a + b == 0] += (images.labels[rows, :, L] @ images.R[1])[:, None]  # The score of ∅.
    best = head[:, size, a] + head[:, size, t + 1 + b]
    i, k = np.nonzero(base + best > 0)
    j, normaliser = (i * len(sizes) + size[k]) * (L + 2), normalisers[a[k], b[k]]
    choices = np.column_stack([j, j + t, a[k], j + t + 1, j + L + 1, b[k]])
    noise = ROUNDING * (normaliser + abs(best[i, k]) + abs(truths[i]))
    return Classes(z.ravel(), head.ravel(), rows[i], choices, normaliser, base[i, k], noise)


def binomials(L: int) -> Floats:
    """Return Pascal's triangle, with n choose r at [n, r] for n ≤ L."""
    table = np.zeros((L + 1, L + 1))
    table[:, 0] = 1
    for n in range(1, L + 1):
        table[n, 1:] = table[n - 1, :-1] + table[n - 1, 1:]
    return table


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function at its first call, and keep the result if there is a writable folder.

    Numba notices a change only in a function's own file. So these call none elsewhere.
    """
    try:
        return numba.njit(cache=True)(function)
    except RuntimeError:
        return numba.njit(function)


@compiled
def mean_hinge_bound(best: float, drop: float, spread: float) -> float:
    """Bound the mean of max(0, e) over excesses e with a given range and mean.

    They lie in [best - spread, best], with best > 0, and average best - drop. If none is
    negative, that is the answer. Otherwise the hinge is convex, and so lies below its chord.
    """
    return best - drop if spread <= best else best * (1 - drop / spread)


@compiled
def walk(
    classes: Classes, choose: Floats, budget: Ints, stretch: int, sums: Floats
) -> Iterator[tuple[int, bool]]:
    """Add Σ max(0, excess) over each class to `sums`. `choose` holds the `binomials`.

    Each new branch takes 1 from budget[0], and at 0 the open ones are bounded instead. After each
    `stretch` of branches, and at the end, yield their number and whether any was bounded.
    """
    z, head, made, pause, truncated = classes.z, classes.head, 0, stretch, False
    for c in range(len(sums)):
        j, n, r, j2, n2, r2 = classes.choices[c]
        stack = [Branch(Choice(j, n, r), Choice(j2, n2, r2), classes.base[c], 1.0)]
        while stack:
            one, other, base, copies = stack.pop()
            spread_one, spread_other = _spread(z, head, one), _spread(z, head, other)
            best = base + (_greatest(head, one) + _greatest(head, other))
            spread = spread_one + spread_other

            closed = spread <= max(best, classes.noise[c])  # All are violated, or all are tied.
            if closed or budget[0] <= 0:
                count = copies * _count(choose, one) * _count(choose, other)
                drop = _drop(head, one, spread_one) + _drop(head, other, spread_other)
                sums[c] += count * mean_hinge_bound(best, drop, spread)
                truncated |= not closed
                continue

            if spread_other > spread_one:
                one, other = other, one
            value, g, j, n = _outliers(z, one)
            for k in range(max(0, one.r - (n - j)), min(g, one.r) + 1):  # Take k of g outliers.
                rest, taken = Choice(j, n, one.r - k), base + k * value
                if taken + (_greatest(head, rest) + _greatest(head, other)) > 0:
                    stack.append(Branch(rest, other, taken, copies * choose[g, k]))
                    budget[0] -= 1
                    made += 1
            if made >= pause:
                pause += stretch
                yield made, truncated
    yield made, truncated


@compiled
def _outliers(z: Floats, choice: Choice) -> tuple[float, int, int, int]:
    """Return the entry furthest from the median, how often it occurs, and j and n without it.

    The entries must not all be equal.
    """
    j, n, _ = choice
    median, g = z[(j + n) // 2], 1
    if z[j] - median >= median - z[n - 1]:
        while z[j + g] == z[j]:
            g += 1
        return z[j], g, j + g, n
    while z[n - 1 - g] == z[n - 1]:
        g += 1
    return z[n - 1], g, j, n - g


@compiled
def _count(choose: Floats, choice: Choice) -> float:
    j, n, r = choice
    return choose[n - j, r]


@compiled
def _greatest(head: Floats, choice: Choice) -> float:
    j, _, r = choice
    return head[j + r] - head[j]


@compiled
def _spread(z: Floats, head: Floats, choice: Choice) -> float:
    """Return the greatest sum less the least. The cap makes it exactly 0 for equal entries."""
    j, n, r = choice
    if r == 0:
        return 0.0
    least = head[n] - head[n - r]
    return max(0.0, min(_greatest(head, choice) - least, r * (z[j] - z[n - 1])))


@compiled
def _drop(head: Floats, choice: Choice, spread: float) -> float:
    """Return the greatest sum less the mean sum, kept within the spread despite rounding."""
    j, n, r = choice
    if spread == 0:
        return 0.0
    mean = (head[n] - head[j]) * r / (n - j)
    return max(0.0, min(_greatest(head, choice) - mean, spread))
