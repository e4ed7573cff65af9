"""The linear equations that a dual point must meet where no penalty covers W.

A *move* changes one entry of G, and by the opposite amount any that depends on it. An equation is
an entry (j, t, k) of M, with the intercepts as feature d. That of a feature is on the sum over t's
group, since flows carry the rest.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from reference.certificate.multitask.fenchel import Block
from reference.certificate.multitask.structure import Graph
from reference.certificate.rounding import UNIT, Enclosure, power_above
from reference.problems.checks import Bools, Floats, Ints
from reference.problems.stack import Stack

MAX_ENTRIES = 2**25  # Of one group's matrix, unless X itself is as large.
MAX_REPEATED = 2**22  # Of one that repeats the rows which its tasks share.
INDEPENDENT = 1e-10  # Under this share of the first pivot, the rank is found exactly.
# Of more than TALL rows, SAMPLED for each column are tried first. They serve if no pivot is under
# the share AMPLE of the first.
TALL, SAMPLED, AMPLE = 1000, 16, 1e-4


class System(NamedTuple):
    """What each of one group's moves (i, k) adds to each of its equations (j, t, k)."""

    A: Floats
    moves: tuple[Ints, ...]
    equations: tuple[Ints, ...]


class Equations:
    """Makes the system of each group."""

    def __init__(self, block: Block, graph: Graph) -> None:
        self.X, self.d, self.task = block.X, block.X.shape[1], block.task
        self.intercept = block.b is not None
        self.dependent, self.groups = block.loss.dependent(block.y), graph.groups
        self.group = group = graph.group[self.task]
        self.order = group.argsort(kind="stable")
        self.starts = np.searchsorted(group[self.order], np.arange(len(self.groups) + 1))

    def moves(self, group: int, movable: Bools) -> tuple[Ints, Ints]:
        """Return those of a group's moves (i, k) that are marked."""
        rows = self.order[self.starts[group] : self.starts[group + 1]]
        i, k = np.nonzero(movable[rows] & ~self.dependent[rows])
        return rows[i], k

    def spanning(self, movable: Bools, weights: Floats) -> Bools:
        """Mark the heaviest moves that span the rest, if a group repeats a table many times.

        A move joins a row of the table to a task. Around a cycle of moves between the same classes,
        the alternating sum changes no equation, so a spanning forest has the rank of them all.
        """
        if not isinstance(self.X, Stack) or np.diff(self.starts).max() * self.d <= MAX_REPEATED:
            return movable
        (i, k), K = np.nonzero(movable & ~self.dependent), movable.shape[1]
        order = np.argsort(-weights[i, k], kind="stable")
        i, k, m = i[order], k[order], self.X.table.shape[0]
        kind = k * K + self.dependent[i].argmax(axis=1)
        ends = np.array([2 * (self.group[i] * m + self.X.rows[i]), 2 * self.task[i] + 1])
        nodes, ends = np.unique(ends * K**2 + kind, return_inverse=True)
        joins = sp.csr_array((np.arange(len(i)) + 1.0, tuple(ends)), (len(nodes) + 1,) * 2)
        kept, marked = minimum_spanning_tree(joins).data.astype(int) - 1, np.zeros_like(movable)
        marked[i[kept], k[kept]] = True
        return marked

    def system(self, group: int, movable: Bools, wanted: Bools) -> System | None:
        """Return None if it is too large. `wanted` has the shape (d + 1, T, K)."""
        (i, k), tasks = self.moves(group, movable), self.groups[group]
        wanted = wanted[:, tasks]
        wanted[: self.d, 1:] = False
        used = np.append((self.X[i] != 0).sum(axis=0) > 0, self.intercept and len(i) > 0)
        j, t, c = np.nonzero(wanted & used.reshape(-1, 1, 1))
        if len(i) * len(j) > max(MAX_ENTRIES, 2 * (self.X.size + len(self.task))):
            return None
        return System(self.matrix((i, k), (j, tasks[t], c)), (i, k), (j, tasks[t], c))

    def matrix(self, moves: tuple[Ints, ...], equations: tuple[Ints, ...]) -> Floats:
        """Return what each move adds to each equation, for equations in their order."""
        (i, k), (j, t, c), X = moves, equations, self.X[moves[0]]
        A = X[:, j[j < self.d]].toarray() if sp.issparse(X) else X.take(j[j < self.d], axis=1)
        if self.intercept:  # Their equations come last.
            A = np.hstack([A, self.task[i, None] == t[j == self.d]])
        if self.dependent.any():
            A *= (k[:, None] == c).astype(np.int8) - self.dependent[i][:, c]
        return A


def scales(A: Floats) -> Floats:
    """Return for each column a power of 2 that is above it."""
    return power_above(abs(A).max(axis=0, initial=0))


def least_change(A: Floats, weights: Floats, b: Floats) -> Floats:
    """Return about the x with Aᵀx = b for which x / weights is shortest."""
    B = A * weights[:, None]
    scale = scales(B)
    options = {"lapack_driver": "gelsy", "check_finite": False}
    return weights * scipy.linalg.lstsq((B / scale).T, b / scale, 1e-14, **options)[0]


def basis(A: Floats, weights: Floats) -> tuple[Ints, Ints]:
    """Return as many rows and columns as A's exact rank, preferring rows of great weight.

    If they make an invertible matrix, then those rows can meet those equations, which imply all.
    """
    heavy, rank, is_exact = np.flatnonzero(weights >= weights.max() / 4), min(A.shape), False
    stride = len(heavy) // (SAMPLED * A.shape[1]) if len(heavy) > TALL else 0
    every = np.arange(len(A))
    for rows in (heavy[::stride], every) if stride > 1 else (every,):
        B = A[rows] * weights[rows, None]
        B /= scales(B)
        R, order = scipy.linalg.qr(B, mode="r", pivoting=True, check_finite=False)
        if not (is_exact or abs(R[rank - 1, rank - 1]) > INDEPENDENT * abs(R[0, 0])):
            rank, is_exact = exact_gram(A if len(A) >= A.shape[1] else A.T).rank(), True
        if not rank:
            return order[:0], order[:0]
        if abs(R[rank - 1, rank - 1]) > AMPLE * abs(R[0, 0]):
            break
    places = scipy.linalg.lu(B[:, order[:rank]], p_indices=True, check_finite=False)[0]
    return rows[places < rank], order[:rank]


def solved(S: Floats, b: Enclosure) -> Enclosure:
    """Enclose the x with Sx = b. Its error is infinite unless S is shown to be invertible.

    For any R with C = I - RS under 1 in norm, x = Rb + Cx.
    """
    scale, rounding = scales(S.T), (len(S) + 2) * UNIT
    S, value, error = S / scale[:, None], b.value / scale, b.error / scale
    try:
        R = np.linalg.inv(S)
    except np.linalg.LinAlgError:
        R = 0 * S
    C = (abs(np.eye(len(S)) - R @ S) + rounding * (abs(R) @ abs(S))).sum(axis=1)
    x, error = R @ value, abs(R) @ (error + rounding * abs(value))
    largest = 2 * (abs(x) + error).max(initial=0) if (C < 1 / 2).all() else np.inf
    return Enclosure(x, 2 * (error + C * largest))


def exact_gram(A: Floats) -> Any:
    """Return a multiple of BᵀB in integers, for B = A / scales(A). It has B's null space.

    B is cut into slices of so few bits that their products are exact in floats.
    """
    import flint

    bits, unit = (52 - len(A).bit_length()) // 2, np.frexp(abs(A).max(axis=0, initial=0))[1]
    slices: list[Floats] = []
    while A.any() or not slices:
        unit = unit - bits
        slices.append(np.trunc(np.ldexp(A, -unit)))
        A = A - np.ldexp(slices[-1], unit)
    sums = np.zeros((2 * len(slices) - 1, A.shape[1], A.shape[1]), np.int64)
    for a, b in np.ndindex(len(slices), len(slices)):
        sums[a + b] += (slices[a].T @ slices[b]).astype(np.int64)
    gram = flint.fmpz_mat(*sums.shape[1:])
    for part in sums:
        gram = gram * 2**bits + flint.fmpz_mat(part.tolist())
    return gram


def rationals(A: Floats) -> Any:
    """Return an array of the same numbers, for exact arithmetic."""
    import flint

    return np.frompyfunc(lambda a: flint.fmpq(*a.as_integer_ratio()), 1, 1)(A)
