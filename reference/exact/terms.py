"""One form for every model: minimise Σ h(Ax) over x, with a convex h and a linear A in each term.

x is optimal if each term has a multiplier u ∈ ∂h(Ax), and Σ Aᵀu = 0. Given z = Ax, a smooth term
answers with its gradient. One with a kink answers with the method of multipliers' update of u, the
proximal point of its conjugate at u + σz. Either also gives the derivative of that answer by z.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from reference.exact.arithmetic import Array, Entry, array, matrix, real, singular_vectors, times

Cast: TypeAlias = Callable[[Any], Any]  # To the numbers in which a Hessian is held.
Answer: TypeAlias = tuple[Array, Callable[[Cast], Array]]


@dataclass(eq=False)
class Scores:
    """z = X x[index], for X of shape (n, p) and an index of shape (p, K)."""

    X: Array
    index: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.X), self.index.shape[1]

    @cached_property
    def _matrix(self) -> Any:
        return matrix(real(self.X))

    def of(self, x: Array) -> Array:
        return array(self._matrix * matrix(x[self.index]))

    def add_gradient(self, g: Array, u: Array) -> None:
        g[self.index.T] += array(matrix(u.T) * self._matrix)

    def add_hessian(self, H: Array, J: Array, cast: Cast) -> None:
        """J is a diagonal in the shape of z, or has a K by K block for each row."""
        K = self.index.shape[1]
        for k, l in itertools.product(range(K), repeat=2):
            if J.ndim == 3 or k == l:
                weights = J[:, k, l] if J.ndim == 3 else J[:, k]
                A, weights = cast(self.X[weights != 0]), weights[weights != 0]
                H[np.ix_(self.index[:, k], self.index[:, l])] += times(A.T * weights, A)

    def entries(self) -> Iterator[Entry]:
        """Yield the matrix that takes x to z, flattened."""
        for (i, j), value in np.ndenumerate(self.X):
            for k, unknown in enumerate(self.index[j] if value else ()):
                yield i * self.index.shape[1] + k, unknown, value


class Entries:
    """z = x[index], less x[less] if that is given."""

    def __init__(self, index: Array, less: Array | None = None) -> None:
        self.index, self.shape = index, index.shape
        self.signed = [(1, index)] if less is None else [(1, index), (-1, less)]

    def of(self, x: Array) -> Any:
        return sum(sign * x[index] for sign, index in self.signed)

    def add_gradient(self, g: Array, u: Array) -> None:
        for sign, index in self.signed:
            np.add.at(g, index, sign * u)

    def add_hessian(self, H: Array, J: Array, cast: Cast) -> None:
        """J is a diagonal in the shape of z, or a matrix over its entries."""
        for (s, a), (t, b) in itertools.product(self.signed, repeat=2):
            at = (a, b) if J.shape == self.shape else np.ix_(a.ravel(), b.ravel())
            np.add.at(H, at, J if s == t else -J)

    def entries(self) -> Iterator[Entry]:
        """Yield the matrix that takes x to z, flattened."""
        for sign, index in self.signed:
            yield from ((i, unknown, sign) for i, unknown in enumerate(index.flat))


class Term:
    """A convex function of z = A.of(x). Where it has a kink, `unit` is a typical u / z."""

    A: Scores | Entries
    unit: Any = None

    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        raise NotImplementedError


@dataclass(eq=False)
class Clipped(Term):
    """The function of each entry whose conjugate is cu + eu²/2, for u from `low` to `high`.

    Its derivative is (z - c) / e, clipped to that range. If e is 0 it has a kink at c.
    """

    A: Scores | Entries
    c: Any = 0
    e: Any = 0
    low: Any = -math.inf
    high: Any = math.inf
    unit: Any = None

    @property
    def exact(self) -> list[Array]:
        given = self.c, self.e, self.low, self.high
        return [np.broadcast_to(np.asarray(a, object), self.A.shape) for a in given]

    @cached_property
    def real(self) -> list[Array]:
        return [real(a) for a in self.exact]

    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        c, e, low, high = self.real
        rate = 1 / e if self.unit is None else self.unit * sigma
        free = real((z - c) * rate + (0 if self.unit is None else u))
        inside = (low <= free) & (free <= high)
        return np.clip(free, low, high), lambda cast: cast(np.where(inside, rate, 0))


@dataclass(eq=False)
class Smooth(Term):
    """A loss with the weights s and the targets y."""

    A: Scores
    s: Array
    y: Array


class Logistic(Smooth):
    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        p = 1 / (1 + np.exp(z * self.y))
        return real(-p * self.y * self.s), lambda cast: cast(p * (1 - p) * self.s)


class Poisson(Smooth):
    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        mean = np.exp(z)
        return real((mean - self.y) * self.s), lambda cast: cast(mean * self.s)


class Softmax(Smooth):
    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        p = np.exp(real(z - z.max(axis=1, keepdims=True)))
        p /= p.sum(axis=1, keepdims=True)

        def derivative(cast: Cast) -> Array:
            return cast((p * self.s)[:, :, None] * (np.eye(p.shape[1], dtype=int) - p[:, None, :]))

        return real((p - self.y) * self.s), derivative


class Norm(Term):
    """aN² + bN, where N sums the singular values of some blocks, which are no taller than wide.

    The trace norm has one block, and the l2,1 norm one for each feature. The answer is u + σz with
    its singular values s cut off at the θ for which θ = b + 2aN, with N = Σ max(0, s - θ) / σ.
    """

    def __init__(self, A: Entries, a: Any, b: Any, unit: arb) -> None:
        self.A, self.a, self.b, self.unit = A, a, b, unit
        self.V = [real(np.eye(A.shape[1]))] * A.shape[0]  # The last singular vectors, as rows.
        self.theta = arb(0)  # The last θ.

    def answer(self, z: Array, u: Array, sigma: arb) -> Answer:
        sigma = sigma * self.unit
        P, kappa = real(z * sigma + u), 2 * self.a / sigma
        self.V = V = list(map(singular_vectors, P, self.V))
        B = np.array(list(map(times, V, P)))
        s = real(np.sqrt(real((B * B).sum(axis=2))))
        sums = itertools.accumulate(sorted(s.flat, reverse=True), initial=0)
        levels = ((self.b + kappa * total) / (1 + kappa * k) for k, total in enumerate(sums))
        self.theta = theta = max(level.mid() for level in levels)
        cut = s > theta
        kept = np.where(cut, theta, 1) / np.where(cut, s, 1)

        def derivative(cast: Cast) -> Array:
            """By Daleckii and Krein's formula for a function of PPᵀ, and then the change in θ."""
            n, size = P.shape[2], P[0].size
            J, polar = cast(np.zeros((P.size, P.size))), []
            for k, (v, rows) in enumerate(zip(map(cast, V), cast(B), strict=True)):
                own = J[k * size : (k + 1) * size, k * size : (k + 1) * size]
                own += np.kron(times(v.T * cast(kept[k] * sigma), v), np.eye(n, dtype=int))
                a, b = np.nonzero(np.triu(cut[k][:, None] | cut[k]))
                C = v[a, :, None] * rows[b, None, :] + v[b, :, None] * rows[a, None, :]
                C, rates = C.reshape(-1, size), _divided(s[k][a], s[k][b], theta)
                own += times(C.T * cast(rates * sigma / (1 + (a == b))), C)
                polar.append(times(v.T * cast(cut[k] / np.where(cut[k], s[k], 1)), rows))
            Q = np.ravel(polar)
            return J + np.outer(Q * cast(sigma * kappa / (1 + kappa * int(cut.sum()))), Q)

        return real([times(v.T * f, b) for v, f, b in zip(V, kept, B, strict=True)]), derivative


def _divided(s: Array, t: Array, theta: arb) -> Array:
    """Return the divided difference of min(1, θ / s) by s², where s or t is above θ."""
    s, t = np.maximum(s, t), np.minimum(s, t)
    pairs = zip(s, t, strict=True)
    shares = [theta / t if t > theta else (s - theta) / (s - t) for s, t in pairs]
    return -np.array(shares, object) / (s * (s + t))
