"""One form for every model: minimise Σ h(Ax) over x, with a convex h and a linear A in each term.

x is optimal if each term has a multiplier u ∈ ∂h(Ax), and Σ Aᵀu = 0. Given z = Ax, a smooth term
answers with its gradient. One with a kink answers with the method of multipliers' update of u, the
proximal point of its conjugate at u + σz. Either also gives the derivative of that answer by z.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import arb, ctx, fmpq
from scipy.linalg import block_diag

from reference.exact.arithmetic import Array, array, floats, matrix, real, singular_vectors, times

Cast: TypeAlias = Callable[[Any], Any]  # To the numbers in which a Hessian is held.
Answer: TypeAlias = tuple[Array, Callable[[Cast], Array]]


class Map:
    """z = X x[index], for X of shape (n, p) and an index of shape (p, K)."""

    def __init__(self, X: Array, index: Array) -> None:
        self.X, self.index, self.shape = X, index, (len(X), index.shape[1])
        self.long = matrix(X)

    @classmethod
    def entries(cls, index: Array, less: Array | None = None) -> "Map":
        """Return the map to one row, which holds x[index], less x[less] if that is given."""
        if less is None:
            return cls(np.array([[fmpq(1)]]), index.reshape(1, -1))
        return cls(np.array([[fmpq(1), fmpq(-1)]]), np.array([index.ravel(), less.ravel()]))

    def of(self, x: Array) -> Array:
        return array((self.long * matrix(x[self.index])).mid())

    def add_gradient(self, g: Array, u: Array) -> None:
        """Add Aᵀu to g."""
        np.add.at(g, self.index.T, array(matrix(u.T) * self.long))

    def add_hessian(self, H: Array, J: Array, cast: Cast) -> None:
        """Add AᵀJA to H. J is a diagonal in the shape of z, or has a K by K block for each row."""
        X, (p, K) = cast(self.X), self.index.shape
        parts = [(J, self.index)]
        if J.ndim == 3:
            parts = [(J[:, k], self.index[:, [k]]) for k in range(K)]
        for weights, index in parts:
            used = (weights != 0).any(axis=1)
            weighed = (X[used, :, None] * weights[used, None]).reshape(-1, p * K)
            np.add.at(H, (index[:, None], self.index), times(X[used].T, weighed).reshape(p, p, K))


class Clipped:
    """The function of each entry whose conjugate is yu + eu²/2, for u from `low` to `high`.

    Its derivative is (z - y) / e, clipped to that range. If e is 0 it has a kink at y.
    """

    def __init__(
        self, A: Map, y: Any = 0, e: Any = 0, low: Any = -math.inf, high: Any = math.inf
    ) -> None:
        self.A, given = A, (y, e, low, high)
        self.exact = [np.broadcast_to(np.asarray(a, object), A.shape) for a in given]
        self.y, self.e, self.low, self.high = (np.broadcast_to(real(a), A.shape) for a in given)
        self.has_kink = (self.exact[1] == 0).any()
        self.s = self.high - self.low if self.has_kink else 1 / (2 * self.e)  # As a loss's weight.

    def unit(self, reach: Array, size: float) -> Any:
        """Return a typical u / z, if moving z by `reach` changes the objective by its `size`."""
        return real(1 / (reach * (reach / size + 1 / floats(self.s))))

    def answer(self, z: Array, u: Array, sigma: Any) -> Answer:
        rate = sigma if self.has_kink else 1 / self.e
        free = real((z - self.y) * rate + (u if self.has_kink else 0))
        inside = (self.low <= free) & (free <= self.high)
        return np.clip(free, self.low, self.high), lambda cast: cast(np.where(inside, rate, 0))


@dataclass(eq=False)
class Smooth:
    """A loss with the targets y and the weights s, which is known by its gradient alone."""

    A: Map
    y: Array
    s: Array
    gradient: Callable[[Array, Array], Array]
    has_kink = False

    def answer(self, z: Array, u: Array, sigma: Any) -> Answer:
        def derivative(cast: Cast) -> Array:
            """A difference quotient in twice the precision is right to the working one."""
            step = arb(2) ** -ctx.prec
            with ctx.workprec(2 * ctx.prec):
                here = self.gradient(self.y, z)
                steps = step * np.eye(z.shape[1], dtype=object)
                changes = [self.gradient(self.y, real(z + along)) - here for along in steps]
            return cast(np.stack([change * self.s / step for change in changes], axis=2))

        return real(self.gradient(self.y, z) * self.s), derivative


class Decomposition(NamedTuple):
    V: list[Array]  # Each block's left singular vectors, as rows.
    B: Array  # V times the block, whose rows are orthogonal,
    s: Array  # and their lengths, the singular values.


class Norm:
    """aN² + bN, where N sums the singular values of z's blocks, which are no taller than wide.

    The trace norm has one block, and the l2,1 norm one for each feature. The answer is u + σz with
    its singular values s cut off at the θ for which θ = b + 2aN, with N = Σ max(0, s - θ) / σ.
    """

    has_kink = True

    def __init__(self, A: Map, blocks: tuple[int, ...], a: fmpq, b: fmpq) -> None:
        self.A, self.blocks, self.a, self.b = A, blocks, a, b
        self.V = [real(np.eye(blocks[1]))] * blocks[0]  # Each decomposition sets out from the last.

    def unit(self, reach: Array, size: float) -> Any:
        return size / arb(np.exp(np.log(reach).mean())) ** 2

    def decomposed(self, P: Array) -> Decomposition:
        P = real(P).reshape(self.blocks)
        self.V = list(map(singular_vectors, P, self.V))
        B = np.array(list(map(times, self.V, P)))
        return Decomposition(self.V, B, real(np.sqrt(real((B * B).sum(axis=2)))))

    def answer(self, z: Array, u: Array, sigma: Any) -> Answer:
        (V, B, s), kappa = self.decomposed(z * sigma + u), 2 * self.a / sigma
        sums = itertools.accumulate(sorted(s.flat, reverse=True), initial=0)
        theta = max(real((self.b + kappa * S) / (1 + kappa * k)) for k, S in enumerate(sums))
        cut = s > theta
        inverse = cut / np.where(cut, s, 1)
        kept = np.where(cut, theta * inverse, 1)

        def scaled(factors: Array) -> Array:
            """Return the blocks with each singular value multiplied by its factor."""
            return np.ravel([times(v.T * f, b) for v, f, b in zip(V, factors, B, strict=True)])

        def derivative(cast: Cast) -> Array:
            """Each block has its own, and the change in θ joins them."""
            blocks = zip(V, B, s, kept, strict=True)
            J = block_diag(*(_cut_off(*block, theta, cast) for block in blocks))
            polar, rate = cast(scaled(inverse)), cast(kappa / (1 + kappa * int(cut.sum())))
            J += np.outer(polar * rate, polar)
            return J[None] * cast(sigma)

        return scaled(kept)[None], derivative


def _cut_off(V: Array, B: Array, s: Array, kept: Array, theta: arb, cast: Cast) -> Array:
    """Return the derivative of f(PPᵀ)P for f(s²) = min(1, θ / s), by Daleckii and Krein's formula.

    It takes the divided difference of f at each pair of singular values, of which one is cut off.
    """
    V, B, cut = cast(V), cast(B), s > theta
    a, b = np.nonzero(np.triu(cut[:, None] | cut))
    high, low = np.maximum(s[a], s[b]), np.minimum(s[a], s[b])
    shares = np.where(low > theta, theta / low, (high - theta) / (high - low))
    divided = -shares / (high * (high + low) * (1 + (a == b)))
    C = (V[a, :, None] * B[b, None] + V[b, :, None] * B[a, None]).reshape(len(a), B.size)
    direct = np.kron(times(V.T * cast(kept), V), np.eye(B.shape[1], dtype=int))
    return direct + times(C.T * cast(divided), C)


Term: TypeAlias = Clipped | Smooth | Norm
