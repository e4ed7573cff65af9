"""The one form that every multi-task problem takes here: minimise L(A(W)) + R(W).

A is linear, and gives the scores. Intercepts, if any, are one more column of W, which R ignores.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask.losses import Expansion, Loss
from reference.dual.multitask.penalty import Penalty
from reference.problems.checks import Floats, Ints, Matrix

# Long products are taken this many samples at a time, so that the clock is read between them.
CHUNK = 4096


@dataclass(frozen=True)
class Block:
    """One task: its samples, their place in its term's scores, and its rows of W."""

    X: Matrix
    samples: slice
    outputs: slice

    @cached_property
    def Xt(self) -> Matrix:
        return self.X.T

    @cached_property
    def squares(self) -> Matrix:
        return self.Xt * self.Xt

    def grams(self, h: Floats, clock: Clock) -> Floats:
        """Return Xᵀ diag(h_k) X for each column k of h, as (k, d, d)."""
        d, k = self.X.shape[1], h.shape[1]
        if sparse.issparse(self.X):
            clock.tick()
            return np.array([(self.Xt @ (self.X * c[:, None])).toarray() for c in h.T])
        grams, step = np.zeros((k * d, d)), max(d, CHUNK // k)
        for first in range(0, len(h), step):
            clock.tick()
            X = self.X[first : first + step]
            grams += (h[first : first + step, :, None] * X[:, None]).reshape(len(X), -1).T @ X
        return grams.reshape(k, d, d)


@dataclass(frozen=True)
class Term:
    """Tasks that share a loss, and have `width` rows of W each."""

    blocks: list[Block]
    width: int
    loss: Loss

    @classmethod
    def of(cls, X: Matrix, sizes: Ints, width: int, loss: Loss, first: int = 0) -> "Term":
        """Cut X into tasks of these sizes, whose rows of W start at `first`."""
        blocks = []
        for t, end in enumerate(np.cumsum(sizes)):
            samples = slice(end - sizes[t], end)
            outputs = slice(first + t * width, first + (t + 1) * width)
            blocks.append(Block(X[samples], samples, outputs))
        return cls(blocks, width, loss)


@dataclass(frozen=True)
class Model:
    """The terms of L, and R. Scores and their gradients are lists, with a matrix for each term."""

    terms: list[Term]
    penalty: Penalty
    intercept: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of W, with its intercepts."""
        last = self.terms[-1].blocks[-1]
        return last.outputs.stop, last.X.shape[1]

    def penalised(self, W: Floats) -> Floats:
        """Return a view of W without its intercepts."""
        return W[..., :-1] if self.intercept else W

    def blocks(self) -> Iterator[Block]:
        for term in self.terms:
            yield from term.blocks

    def scores(self, W: Floats) -> list[Floats]:
        """Return A(W)."""
        return [np.concatenate([b.X @ W[b.outputs].T for b in term.blocks]) for term in self.terms]

    def adjoint(self, G: list[Floats]) -> Floats:
        """Return M = Aᵀ(G), in the shape of W."""
        M = np.empty(self.shape)
        for term, part in zip(self.terms, G, strict=True):
            for block in term.blocks:
                M[block.outputs] = (block.Xt @ part[block.samples]).T
        return M

    def expand(self, Z: list[Floats]) -> list[Expansion]:
        """Return the expansion of each term's loss at its scores."""
        return [term.loss.expand(part) for term, part in zip(self.terms, Z, strict=True)]

    def loss(self, W: Floats) -> float:
        """Return L(A(W))."""
        return sum(t.loss.value(Z) for t, Z in zip(self.terms, self.scores(W), strict=True))

    def objective(self, W: Floats) -> float:
        """Return L(A(W)) + R(W)."""
        return self.loss(W) + self.penalty.at(self.penalised(W))

    def smoothed(self, G: list[Floats], sigma: float) -> "Model":
        """Return the model with each loss smoothed around the multipliers G."""
        pairs = zip(self.terms, G, strict=True)
        return replace(self, terms=[replace(t, loss=t.loss.smoothed(g, sigma)) for t, g in pairs])


def squared_norm(X: Matrix) -> float:
    """Return ‖X‖_F²."""
    values = X.data if sparse.issparse(X) else X
    return np.vdot(values, values)
