"""Sum the hinges of MML eq. (4) over all rivals, visiting only violated ones.

The rivals that keep a labels of the truth T and add b others form a *class*. They share a
normaliser, and each scores the sum of its labels' entries in row a + b of a table. So

    ξ = max(0, excess) / normaliser,    excess = normaliser - score(T) + score(rival).

The entries are sorted on each side: inside T, and outside it. A *branch* is the part of a class
that has yet to choose, on each side, r of the entries from j up to n. Its greatest, mean and least
excess follow from running sums. It is dropped if no member is violated, summed in closed form if
all are, and otherwise split on its most outlying entry.
"""

from typing import NamedTuple

import numpy as np

from reference.certificate.labeling.compiling import compiled
from reference.problems.checks import Floats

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


def binomials(L: int) -> Floats:
    """Return Pascal's triangle, with n choose r at [n, r] for n ≤ L."""
    table = np.zeros((L + 1, L + 1))
    table[:, 0] = 1
    for n in range(1, L + 1):
        table[n, 1:] = table[n - 1, :-1] + table[n - 1, 1:]
    return table


@compiled
def mean_hinge_bound(best: float, drop: float, spread: float) -> float:
    """Bound the mean of max(0, e) over excesses e with a given range and mean.

    They lie in [best - spread, best], with best > 0, and average best - drop. If none is
    negative, that is the answer. Otherwise the hinge is convex, and so lies below its chord.
    """
    return best - drop if spread <= best else best * (1 - drop / spread)


@compiled
def slack_sums(
    inside: Floats,
    outside: Floats,
    smallest: int,
    truth: Floats,
    empty: Floats,
    normalisers: Floats,
    choose: Floats,
    budget: int,
    sums: Floats,
) -> tuple[int, bool]:
    """Add Σξ to `sums`, for each of a batch of samples with |T| = t.

    Return the budget that is left, and whether it ran out, making the sums upper bounds.

    Parameters
    ----------
    inside, outside : arrays of shapes (batch, sizes, t) and (batch, sizes, L - t)
        The table entries of the labels in T and of the others, each row in descending order.
    smallest : int
        The size of the sets that the first row of a table scores.
    truth, empty : arrays of shape (batch,)
        The scores of T and of ∅.
    normalisers : array of shape (t + 1, L - t + 1)
        One for each class (a, b), or 0 to leave the class out.
    choose : array of shape (L + 1, L + 1)
        `binomials(L)`.
    budget : int
        How many more branches may be made by splitting.
    """
    t, u = inside.shape[2], outside.shape[2]
    # z holds the inside, a gap, and the outside. head[k] sums the entries before k on its side.
    z, head, out = np.zeros(t + u + 1), np.zeros(t + u + 2), t + 1
    truncated = False
    for i in range(len(truth)):
        for row in range(inside.shape[1]):
            _load(inside[i, row], 0, z, head)
            _load(outside[i, row], out, z, head)
            s = smallest + row
            for a in range(max(0, s - u), min(s, t) + 1):
                b = s - a
                normaliser = normalisers[a, b]
                base = normaliser - truth[i] + (0.0 if s else empty[i])
                score = head[a] + head[out + b]
                if normaliser > 0 and base + score > 0:
                    noise = ROUNDING * (normaliser + abs(score) + abs(truth[i]))
                    whole = Branch(Choice(0, t, a), Choice(out, out + u, b), base, 1.0)
                    total, budget, cut = _hinge_sum(whole, z, head, choose, noise, budget)
                    sums[i] += total / normaliser
                    truncated |= cut
    return budget, truncated


@compiled
def _load(entries: Floats, first: int, z: Floats, head: Floats) -> None:
    """Copy one side's entries to z[first:], and their running sums to `head`."""
    for j in range(len(entries)):
        z[first + j] = entries[j]
        head[first + j + 1] = head[first + j] + entries[j]


@compiled
def _hinge_sum(
    whole: Branch, z: Floats, head: Floats, choose: Floats, noise: float, budget: int
) -> tuple[float, int, bool]:
    """Return Σ max(0, excess) over a violated branch, the budget left, and whether it ran out."""
    total, truncated, stack = 0.0, False, [whole]
    while stack:
        one, other, base, copies = stack.pop()
        spread_one, spread_other = _spread(z, head, one), _spread(z, head, other)
        best = base + (_greatest(head, one) + _greatest(head, other))
        spread = spread_one + spread_other

        closed = spread <= max(best, noise)  # All its members are violated, or all are tied.
        if closed or budget <= 0:
            count = copies * _count(choose, one) * _count(choose, other)
            drop = _drop(head, one, spread_one) + _drop(head, other, spread_other)
            total += count * mean_hinge_bound(best, drop, spread)
            truncated |= not closed
            continue

        if spread_other > spread_one:
            one, other = other, one
        value, g, j, n = _outliers(z, one)
        for k in range(max(0, one.r - (n - j)), min(g, one.r) + 1):  # Take k of the g outliers.
            rest, taken = Choice(j, n, one.r - k), base + k * value
            if taken + (_greatest(head, rest) + _greatest(head, other)) > 0:
                stack.append(Branch(rest, other, taken, copies * choose[g, k]))
                budget -= 1
    return total, budget, truncated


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
