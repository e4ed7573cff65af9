"""The one form that every multi-task problem takes here: minimise L(A(W)) + R(W).

A is linear, and gives the scores. Intercepts, if any, are one more column of W, which R ignores.
Shared weights v, if any, are its last rows, which R ignores too. They cost shared·‖v‖², and A adds
them to each task's own rows. An intercept of v adds to no score, and so stays at 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reference.dual import floats
from reference.dual.clock import Clock
from reference.dual.multitask.losses import Expansion, Loss
from reference.dual.multitask.tables import Table, column_squares
from reference.dual.multitask.terms import Box, Graph, Ridge, Term
from reference.problems.checks import Bools, Floats, Matrix
from reference.solutions.expansion import dense

SHORTEST = 1e-100  # A column counts as this long at least, so that its unit can be squared.


@dataclass(frozen=True)
class Model:
    """A, L and the terms of R.

    The first term is a norm or a ridge, and its multiplier is what the others leave of -Aᵀ(G).
    `intercept` is the value in the last column of X, or 0 if there are no intercepts.
    """

    tables: list[Table]
    loss: Loss
    terms: Sequence[Term]
    width: int = 1  # The loss takes the scores in rows of this length.
    intercept: float = 0.0
    shared: float = 0.0

    @cached_property
    def box(self) -> Box | None:
        return next((term for term in self.terms if isinstance(term, Box)), None)

    @cached_property
    def graph(self) -> Graph | None:
        return next((term for term in self.terms if isinstance(term, Graph)), None)

    @cached_property
    def is_unpenalised(self) -> bool:
        """Whether R has no more than a graph and bounds."""
        return self.terms[0] == Ridge(0)

    @cached_property
    def n_own(self) -> int:
        """The number of rows of W that belong to a task."""
        return self.tables[-1].outputs.stop

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of W, with its intercepts and v."""
        return self.n_own + (self.width if self.shared else 0), self.tables[0].X.shape[1]

    @cached_property
    def n_features(self) -> int:
        return self.shape[1] - bool(self.intercept)

    @cached_property
    def is_feature(self) -> Bools:
        """Whether each column of W is a feature's, and not the intercepts'."""
        return np.arange(self.shape[1]) < self.n_features

    @cached_property
    def origin(self) -> Expansion:
        """The loss at W = 0."""
        return self.loss.expand(self.scores(np.zeros(self.shape)))

    @cached_property
    def first_loss(self) -> float:
        """L at W = 0, or 1 if that is 0."""
        return self.origin.value or 1.0

    @cached_property
    def typical_derivative(self) -> float:
        """The size of L's derivative by one score, at W = 0."""
        return root_mean_square(self.origin.gradient) or 1.0

    @cached_property
    def typical_score(self) -> float:
        """The ‖Z‖ at which L's tangent at 0 reaches 0."""
        return self.first_loss / float(np.linalg.norm(self.origin.gradient) or 1)

    @cached_property
    def first_gradient(self) -> Floats:
        """The gradient of L by W at 0."""
        return self.adjoint(self.origin.gradient)

    @cached_property
    def are_alike(self) -> bool:
        """Whether the loss is quadratic, with the same Hessian by every row of W."""
        if not self.loss.is_quadratic or len(self.tables) > 1:
            return False
        h = self.tables[0].columns(self.origin.diagonal().ravel())
        return bool((h == h[:, :1]).all())

    @cached_property
    def lengths(self) -> Floats:
        """The length of each column of X, in which a shared row counts for each task."""
        return np.sqrt(sum(column_squares(t.X) * (t.n_outputs // t.width) for t in self.tables))

    @cached_property
    def units(self) -> Floats:
        """For each column, a weight that could move the loss by about as much as it is at 0."""
        lengths = np.where(self.lengths, self.lengths, self.lengths.max() or 1)
        return self.typical_score / np.maximum(lengths, SHORTEST)

    def with_features(self, change: Callable[[Matrix], Matrix]) -> "Model":
        """Return the model with each X changed."""
        return replace(self, tables=[replace(t, X=change(t.X)) for t in self.tables])

    @cached_property
    def squared(self) -> "Model":
        """The model with each entry of X squared."""
        return self.with_features(lambda X: X * X)

    def penalised(self, W: Floats) -> Floats:
        """Return a view of W, or of a stack, without its intercepts and v."""
        return W[..., : self.n_own, : self.n_features]

    def common(self, W: Floats) -> Floats:
        """Return a view of v, which may have no rows."""
        return W[..., self.n_own :, :]

    def whole(self, W: Floats) -> Floats:
        """Return the rows that the tasks score with: their own, plus v."""
        if not self.shared:
            return W
        v = self.common(W) * self.is_feature
        return W[: self.n_own] + np.tile(v, (self.n_own // self.width, 1))

    def gathered(self, M: Floats) -> Floats:
        """Return the adjoint of `whole` at M: M, and then its sum over the tasks."""
        if not self.shared:
            return M
        return np.concatenate([M, self._over_tasks(M) * self.is_feature], axis=-2)

    def scores(self, W: Floats) -> Floats:
        """Return A(W)."""
        if not W.any():
            return np.zeros((self.tables[-1].span.stop // self.width, self.width))
        W = self.whole(W)
        return np.concatenate([t.scores(W) for t in self.tables], axis=None).reshape(-1, self.width)

    def adjoint(self, G: Floats) -> Floats:
        """Return M = Aᵀ(G), in the shape of W."""
        M, G = np.empty((self.n_own, self.shape[1])), G.ravel()
        for table in self.tables:
            M[table.outputs] = table.adjoint(G)
        return self.gathered(M)

    def accurate_adjoint(self, G: Floats) -> Floats:
        """Return `adjoint` with the digits that cancel kept, by a few dense products."""
        M = [floats.product(dense(table.X).T, table.columns(G.ravel())) for table in self.tables]
        return self.gathered(np.hstack(M).T.copy())

    def grams(self, h: Floats, clock: Clock, pooled: bool = False) -> Floats:
        """Return the block of Aᵀ diag(h) A for each of the tasks' rows of W, or else their mean."""
        each = ((table, table.columns(h.ravel())) for table in self.tables)
        if pooled:
            sums = (table.grams(c.sum(axis=1, keepdims=True), clock) for table, c in each)
            return sum(sums, np.zeros(1)) / self.n_own
        return np.concatenate([table.grams(c, clock) for table, c in each])

    def argument(self, term: Term, W: Floats) -> Floats:
        """Return what a term is a function of."""
        return self.penalised(self.whole(W) if term.with_shared else W)

    def add_part(self, M: Floats, term: Term, part: Floats) -> None:
        """Add the adjoint of a term's `argument` at `part` to M, or to a stack."""
        self.penalised(M)[:] += part
        if term.with_shared and self.shared:
            self.common(M)[..., : self.n_features] += self._over_tasks(part)

    def add_gradients(self, M: Floats, parts: Sequence[Floats], W: Floats) -> Floats:
        """Add a gradient of each term to M, and that of shared·‖v‖² at W. Return M."""
        for term, part in zip(self.terms, parts, strict=True):
            self.add_part(M, term, part)
        self.common(M)[:] += 2 * self.shared * self.common(W)
        return M

    def shared_cost(self, W: Floats) -> float:
        """Return shared·‖v‖²."""
        return self.shared * np.vdot(self.common(W), self.common(W))

    def regulariser(self, W: Floats) -> float:
        """Return R(W) + shared·‖v‖², for a W that is within the bounds."""
        return sum(term.at(self.penalised(W)) for term in self.terms) + self.shared_cost(W)

    def objective(self, W: Floats) -> float:
        return self.loss.value(self.scores(W)) + self.regulariser(W)

    def settled(self, W: Floats, terms: Sequence[Term], minimisers: Sequence[Floats]) -> Floats:
        """Return W with the rank, the zeros and the bounds of these terms' minimisers."""
        W, v = W.copy(), W.copy()
        self.penalised(v)[:] = 0
        for term, V in zip(terms, minimisers, strict=True):
            own, before = self.penalised(W), self.argument(term, W)
            after = term.settled(before, V)
            own[:] = np.where(after == before, own, after - self.argument(term, v))
        return W

    def confined(self, W: Floats) -> Floats:
        """Return W within any bounds."""
        return self.settled(W, [self.box], [self.argument(self.box, W)]) if self.box else W

    def _over_tasks(self, M: Floats) -> Floats:
        by_task = self.n_own // self.width, self.width, M.shape[-1]
        return M.reshape(*M.shape[:-2], *by_task).sum(axis=-3)


def root_mean_square(G: Floats) -> float:
    return np.sqrt(np.vdot(G, G) / max(G.size, 1))
