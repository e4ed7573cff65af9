"""The one form that every multi-task problem takes here: minimise L(A(W)) + R(W).

A is linear, and gives the scores. Intercepts, if any, are one more column of W, which R ignores.
Shared weights v, if any, are its last rows, which R ignores too. They cost shared·‖v‖², and A adds
them to each task's own rows. An intercept of v adds to no score, and so stays at 0.

R is the sum of `terms`: the `penalty`, which gives W its zeros or its rank, and any `others`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from reference.dual import floats
from reference.dual.clock import Clock
from reference.dual.multitask.losses import Expansion, Loss
from reference.dual.multitask.penalties import Regulariser
from reference.dual.multitask.sums import Norms
from reference.dual.multitask.terms import Box, Graph, Term
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.problems.stack import Stack
from reference.solutions.expansion import dense

# Long products are taken this many samples at a time, so that the clock is read between them.
CHUNK = 4096
LARGE = 10**5  # In a table of more entries, it pays to pass over the features with no weight.
SHORTEST = 1e-100  # A column counts as this long at least, so that its unit can be squared.


@dataclass(frozen=True)
class Block:
    """One task: its samples, their place in its group's scores, and its rows of W."""

    X: Matrix  # Or a `Stack`, if the task has some rows of a table that is shared.
    samples: slice
    outputs: slice

    @cached_property
    def Xt(self) -> Matrix:
        return self.X.T

    def grams(self, h: Floats, clock: Clock) -> Floats:
        """Return Xᵀ diag(h_k) X for each column k of h, as (k, d, d)."""
        d, k = self.X.shape[1], h.shape[1]
        if sparse.issparse(getattr(self.X, "table", self.X)):
            clock.tick()
            X = self.X[:]
            return np.array([(X.T @ (X * c[:, None])).toarray() for c in h.T])
        grams, step = np.zeros((k * d, d)), max(d, CHUNK // k)
        for first in range(0, len(h), step):
            clock.tick()
            X = self.X[first : first + step]
            grams += (h[first : first + step, :, None] * X[:, None]).reshape(len(X), -1).T @ X
        return grams.reshape(k, d, d)


@dataclass(frozen=True)
class Group:
    """Tasks that share a loss, and have `width` rows of W each.

    If they share the rows of one `table`, one product serves them all. `cells` then has the place
    of each sample among all pairs of a task and a row, or is None if the samples are those pairs.
    They are `alike` if they also have the same row weights, and so the same Xᵀ diag(s) X.
    """

    blocks: list[Block]
    width: int
    loss: Loss
    table: Matrix = None
    cells: Ints | None = None
    alike: bool = False

    @classmethod
    def of(cls, X: Matrix, sizes: Ints, width: int, loss: Loss, first: int = 0) -> "Group":
        """Cut X into tasks of these sizes, whose rows of W start at `first`.

        If X is a `Stack`, this must be the model's only group.
        """
        table, cells, blocks = getattr(X, "table", None), None, []
        if table is not None:
            cells = np.arange(len(sizes)).repeat(sizes) * table.shape[0] + X.rows
            is_full = np.array_equal(cells, np.arange(len(sizes) * table.shape[0]))
            cells = None if is_full else cells
        for t, (start, end) in enumerate(pairwise([0, *np.cumsum(sizes).tolist()])):
            samples = slice(start, end)
            outputs = slice(first + t * width, first + (t + 1) * width)
            if table is None:
                own = X[samples]
            else:
                own = table if cells is None else Stack(table, X.rows[samples])
            blocks.append(Block(own, samples, outputs))
        return cls(blocks, width, loss, table, cells)

    @property
    def distinct(self) -> list[Block]:
        """The blocks, or the first alone if they are alike."""
        return self.blocks[:1] if self.alike else self.blocks

    @property
    def tables(self) -> list[Matrix]:
        """The table, or else each task's X."""
        return [block.X for block in self.blocks] if self.table is None else [self.table]

    @cached_property
    def squared(self) -> "Group":
        return self.mapped(lambda X: X * X)

    def mapped(self, change: Callable[[Matrix], Matrix]) -> "Group":
        """Return the group with other features. `change` must treat each row alone."""
        table = None if self.table is None else change(self.table)

        def own(X: Matrix) -> Matrix:
            if table is None:
                return change(X)
            return table if self.cells is None else Stack(table, X.rows)

        blocks = [Block(own(block.X), block.samples, block.outputs) for block in self.blocks]
        return replace(self, blocks=blocks, table=table)

    def gram(self, h: Floats, clock: Clock) -> Floats:
        """Return Xᵀ diag(h) X over all the samples, as (1, d, d)."""
        blocks = self.blocks
        if self.table is not None:
            n, cells = self.table.shape[0], np.arange(len(h)) if self.cells is None else self.cells
            blocks = [Block(self.table, slice(n), slice(1))]
            h = np.bincount(cells % n, h, n).astype(float)
        return sum((block.grams(h[block.samples, None], clock) for block in blocks), np.zeros(1))

    def scores(self, W: Floats) -> Floats:
        """Return this group's part of A(W), from the rows that the tasks score with."""
        if self.table is None:
            return np.concatenate([block.X @ W[block.outputs].T for block in self.blocks])
        X = self.table
        if X.size > LARGE and not sparse.issparse(X) and 10 * (used := W.any(0)).sum() < used.size:
            W, X = W[:, used], X[:, used]
        Z = (W @ X.T).reshape(len(self.blocks), self.width, -1).mT.reshape(-1, self.width)
        return Z if self.cells is None else Z.take(self.cells, axis=0)

    def adjoint(self, G: Floats, M: Floats) -> None:
        """Write this group's rows of Aᵀ(G) in M."""
        if self.table is None:
            for block in self.blocks:
                M[block.outputs] = (block.Xt @ G[block.samples]).T
            return
        if self.cells is not None:
            observed, G = G, np.zeros((len(self.blocks) * self.table.shape[0], self.width))
            G[self.cells] = observed
        M[:] = G.reshape(len(self.blocks), -1, self.width).mT.reshape(len(M), -1) @ self.table


@dataclass(frozen=True)
class Model:
    """The tasks of L, and R. Scores and their gradients are lists, with a matrix for each group."""

    groups: list[Group]
    penalty: Regulariser
    intercept: bool = False
    shared: Floats | float = 0.0
    others: Sequence[Term] = ()

    @cached_property
    def terms(self) -> list[Term]:
        return [Norms(self.penalty), *self.others]

    @cached_property
    def box(self) -> Box | None:
        return next((term for term in self.others if isinstance(term, Box)), None)

    @cached_property
    def graph(self) -> Graph | None:
        return next((term for term in self.others if isinstance(term, Graph)), None)

    @cached_property
    def lengths(self) -> Floats:
        """The length of each column of X, in which a row that is shared counts once."""
        squares = (
            (X * X).sum(axis=0) if sparse.issparse(X) else np.einsum("ij,ij->j", X, X)
            for group in self.groups
            for X in group.tables
        )
        return np.sqrt(sum(squares))

    @cached_property
    def at_zero(self) -> list[Expansion]:
        """The losses at W = 0."""
        return self.expand(self.scores(np.zeros(self.shape)))

    @cached_property
    def origin(self) -> tuple[float, list[Floats]]:
        """L at W = 0, or 1 if that is 0, and its gradient by the scores."""
        return sum(z.value for z in self.at_zero) or 1.0, [z.gradient for z in self.at_zero]

    @cached_property
    def first_gradient(self) -> Floats:
        """The gradient of L by W at 0."""
        return self.adjoint(self.origin[1])

    @cached_property
    def units(self) -> Floats:
        """For each feature, a weight that could move the loss by about as much as it is at 0."""
        (loss, G), group = self.origin, self.groups[0]
        gradient = np.sqrt(sum(map(squared_norm, G)) * len(group.blocks) / len(group.tables))
        lengths = np.where(self.lengths, self.lengths, self.lengths.max() or 1)
        return loss / (gradient or 1) / np.maximum(lengths[self.is_feature], SHORTEST)

    @cached_property
    def n_own(self) -> int:
        """The number of rows of W that belong to a task."""
        return self.groups[-1].blocks[-1].outputs.stop

    @cached_property
    def n_shared(self) -> int:
        """The number of rows of v. A model that has any has one group."""
        return self.groups[0].width if np.count_nonzero(self.shared) else 0

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of W, with its intercepts and v."""
        return self.n_own + self.n_shared, self.groups[0].blocks[0].X.shape[1]

    @cached_property
    def is_feature(self) -> Bools:
        """Whether each column of W is a feature's, and not the intercepts'."""
        return np.arange(self.shape[1]) < self.shape[1] - self.intercept

    def penalised(self, W: Floats) -> Floats:
        """Return a view of W, or of a stack, without its intercepts and v."""
        return W[..., : self.n_own, : -1 if self.intercept else None]

    def common(self, W: Floats) -> Floats:
        """Return a view of v, which may have no rows."""
        return W[..., self.n_own :, :]

    def whole(self, W: Floats) -> Floats:
        """Return the rows that the tasks score with: their own, plus v."""
        if not self.n_shared:
            return W
        by_task = W[: self.n_own].reshape(-1, *self.common(W).shape)
        return (by_task + self.common(W) * self.is_feature).reshape(self.n_own, -1)

    def gathered(self, M: Floats) -> Floats:
        """Return the adjoint of `whole` at M, or at a stack: M, and then its sum over the tasks."""
        if not self.n_shared:
            return M
        by_task = M.reshape(*M.shape[:-2], -1, self.n_shared, M.shape[-1])
        return np.concatenate([M, by_task.sum(axis=-3) * self.is_feature], axis=-2)

    def shared_cost(self, W: Floats) -> float:
        """Return shared·‖v‖²."""
        return self.n_shared and np.float64(np.vdot(self.shared * self.common(W), self.common(W)))

    def shared_conjugate(self, M: Floats) -> float:
        """Return ‖Σ_t M_t‖² / (4·shared), which v takes from the dual value, for M = Aᵀ(G)."""
        S = self.common(M)
        return self.n_shared and np.float64(np.vdot(S / (4 * self.shared), S))

    def argument(self, term: Term, W: Floats) -> Floats:
        """Return what a term is a function of."""
        return self.penalised(self.whole(W) if term.with_shared else W)

    def add_adjoints(self, M: Floats, terms: Sequence[Term], parts: Sequence[Any]) -> Floats:
        """Add to M, or to a stack, the adjoint of each term's `argument` at its part. Return M."""
        for term, part in zip(terms, parts, strict=True):
            self.penalised(M)[:] += part
            if term.with_shared and self.n_shared:
                by_task = part.reshape(*part.shape[:-2], self.n_own // self.n_shared, -1)
                v = self.common(M)[..., : part.shape[-1]]
                v += by_task.sum(axis=-2).reshape(v.shape)
        return M

    def add_shared(self, M: Floats, W: Floats) -> Floats:
        """Add the gradient of `shared_cost` at W to M. Return M."""
        self.common(M)[:] += 2 * self.shared * self.common(W)
        return M

    def add_gradients(self, M: Floats, of_terms: Sequence[Floats], W: Floats) -> Floats:
        """Add a gradient of each term to M, and that of `shared_cost` at W. Return M."""
        return self.add_adjoints(self.add_shared(M, W), self.terms, of_terms)

    def confined(self, W: Floats, multipliers: Sequence[Floats] = ()) -> Floats:
        """Return W within any bounds, and on those that the terms' multipliers press against."""
        if not self.box:
            return W
        pressing = sum(m for t, m in zip(self.terms, multipliers, strict=False) if t is self.box)
        whole, V = self.argument(self.box, W), W.copy()
        snapped, own = self.box.snapped(whole, pressing), self.penalised(V)
        own[:] = np.where(snapped == whole, own, snapped - (whole - own))
        return V

    def regulariser(self, W: Floats) -> float:
        """Return R(W), for a W that is within the bounds."""
        return sum(term.at(self.penalised(W)) for term in self.terms)

    def blocks(self) -> Iterator[Block]:
        for group in self.groups:
            yield from group.blocks

    def scores(self, W: Floats) -> list[Floats]:
        """Return A(W)."""
        if not W.any():
            return [np.zeros((t.blocks[-1].samples.stop, t.width)) for t in self.groups]
        W = self.whole(W)
        return [group.scores(W) for group in self.groups]

    def adjoint(self, G: list[Floats]) -> Floats:
        """Return M = Aᵀ(G), in the shape of W."""
        M = np.empty((self.n_own, self.shape[1]))
        for group, part in zip(self.groups, G, strict=True):
            group.adjoint(part, M)
        return self.gathered(M)

    def accurate_adjoint(self, G: list[Floats]) -> Floats:
        """Return `adjoint` with the digits that cancel kept, by a few dense products."""
        pairs = ((b, g) for group, g in zip(self.groups, G, strict=True) for b in group.blocks)
        M = [floats.product(dense(block.X[:]).T, g[block.samples]) for block, g in pairs]
        return self.gathered(np.hstack(M).T.copy())

    def expand(self, Z: list[Floats]) -> list[Expansion]:
        """Return the expansion of each group's loss at its scores."""
        return [group.loss.expand(part) for group, part in zip(self.groups, Z, strict=True)]

    def loss(self, W: Floats) -> float:
        """Return L(A(W)) + shared·‖v‖², which is all of the objective but R."""
        pairs = zip(self.groups, self.scores(W), strict=True)
        return sum(group.loss.value(Z) for group, Z in pairs) + self.shared_cost(W)

    def objective(self, W: Floats) -> float:
        """Return L(A(W)) + shared·‖v‖² + R(W)."""
        return self.loss(W) + self.regulariser(W)

    def smoothed(self, G: list[Floats], sigma: float) -> "Model":
        """Return the model with each loss smoothed around the multipliers G."""
        pairs = zip(self.groups, G, strict=True)
        return replace(self, groups=[replace(t, loss=t.loss.smoothed(g, sigma)) for t, g in pairs])


def squared_norm(X: Matrix) -> float:
    """Return ‖X‖_F²."""
    values = X.data if sparse.issparse(X) else X
    return np.vdot(values, values)
