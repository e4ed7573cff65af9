"""The penalties, and the conjugate of their sum.

Each penalty is a rising function of some *sizes* of W: its singular values, or the absolute values
of its entries. Its conjugate is a rising function of the same sizes of the dual matrix M, so upper
bounds on them are enough. For any split M = Σ_k M_k,

    (Σ_k R_k)*(M)  ≤  Σ_k R_k*(M_k),

with equality at the best split. The terms take their parts in turn. A norm takes what fits in its
dual ball, where its conjugate is 0. The terms of degree 2 divide what is left.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from reference.certificate.multitask.structure import Graph
from reference.certificate.rounding import ALLOWANCE, UNIT
from reference.errors import InputError
from reference.problems.checks import Floats

BLOCK_ROWS = 2048  # A block of a few columns fits in the processor's cache.


def singular_values(A: Floats) -> Floats:
    """Return them in falling order, each to within rounding of the largest.

    Eigenvalues of AᵀA would put an error of 1e-8 times the largest on every value that is 0.
    """
    if len(A) > BLOCK_ROWS > 8 * A.shape[1]:
        blocks = np.split(A, range(BLOCK_ROWS, len(A), BLOCK_ROWS))
        A = np.vstack([np.linalg.qr(block, mode="r") for block in blocks])
    if not np.isfinite(A).all():
        return np.array([np.inf])
    return scipy.linalg.svdvals(A, check_finite=False)


def frobenius(A: Floats) -> Floats:
    """Return [‖A‖_F]. No square underflows."""
    return np.array([scipy.linalg.norm(A.ravel(), check_finite=False)])


def lengths(A: Floats) -> Floats:
    """Return the 2-norm of each row. No square underflows."""
    if A.shape[1] == 1:
        return abs(A[:, 0])
    try:
        with np.errstate(under="raise", over="raise"):
            return np.sqrt(np.square(A) @ np.ones(A.shape[1], A.dtype))
    except FloatingPointError:
        return np.hypot.reduce(A, axis=1)  # This takes ten times as long.


def beyond(sizes: Any, level: Any) -> Any:
    """Return by how much each size exceeds a level, or 0."""
    return np.maximum(sizes - level, 0)


def quadratic_conjugate(u: Floats, weight: float) -> float:
    """Return ‖u‖² / (4·weight), the conjugate of weight·‖σ‖²."""
    return (u * (u / (4 * weight))).sum()


def best_level(u: Floats, alpha: float, gamma: Any) -> Floats:
    """Return [τ] that minimises τ²/4α + ‖(u - τ)₊‖²/4γ, for u >= 0 in falling order."""
    return (np.cumsum(u) / (np.arange(1, len(u) + 1) + gamma / alpha)).max(keepdims=True)


def feasible_scale(start: Any, size: Any, weight: Any) -> Any:
    """Return a θ with f(θ) ≤ weight, for a convex f with f(start) = 0 and f(1) = size > weight."""
    return start + (1 - start) * (weight / size)


@dataclass(frozen=True)
class Penalty:
    """A term of R. Its sizes are singular values if it is `spectral`, and otherwise |entries|."""

    weight: float
    spectral = True

    def sizes(self, A: Floats) -> Floats:
        """Return the numbers that the term depends on."""
        return singular_values(A) if self.spectral else abs(A)

    def at(self, sizes: Floats) -> float:
        """Return the term from the sizes of W."""
        raise NotImplementedError

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        """Return M less this term's part, in its best split with γ‖W‖_F²."""
        raise NotImplementedError


class Norm(Penalty):
    """A term of degree 1. Its conjugate is 0 where `dual_norm` ≤ `weight`, and otherwise ∞."""

    def dual_norm(self, m: Floats) -> float:
        """Return the dual norm of M, from its sizes."""
        return m.max()

    def excess(self, m: Floats) -> Floats:
        """Return the sizes of what is left of M, once the dual ball has taken its part."""
        return beyond(m, self.weight)


class Square(Penalty):
    """A term of degree 2, whose conjugate is finite everywhere."""

    def conjugate(self, m: Floats) -> float:
        """Return the conjugate from the sizes of M."""
        raise NotImplementedError

    def split(self, m: Floats, gamma: Any) -> tuple[Floats, Floats]:
        """Return the sizes of its own part of M and of the rest, in its best split with γ‖W‖_F²."""
        raise NotImplementedError


class L1(Norm):
    """ν Σ_jk |W[j, k]| (Hamaguchi et al., §2.2)."""

    spectral = False

    def at(self, sizes: Floats) -> float:
        return (self.weight * abs(sizes)).sum()

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        u = self.excess(abs(M))
        return np.where(M < 0, -u, u)


class L21(Norm):
    """μ Σ_j ‖W[j, :]‖₂ (§3.3, with U = I and without its square)."""

    spectral = False

    def sizes(self, A: Floats) -> Floats:
        """The terms after it read only a row's length, so it can be reduced to that at once."""
        return lengths(abs(A))[:, None]

    def at(self, sizes: Floats) -> float:
        return (self.weight * lengths(sizes)).sum()

    def dual_norm(self, m: Floats) -> float:
        return lengths(m).max()

    def excess(self, m: Floats) -> Floats:
        return beyond(lengths(m), self.weight)

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        length = lengths(abs(M))[:, None]
        return M * (beyond(length, self.weight) / np.where(length > 0, length, 1))


class L21Squared(Square):
    """α (Σ_j ‖W[j, :]‖₂)² (§3.3, with U = I). It is `TraceSquared` on the lengths of the rows."""

    spectral = False

    def at(self, sizes: Floats) -> float:
        return self.weight * lengths(sizes).sum() * lengths(sizes).sum()

    def conjugate(self, m: Floats) -> float:
        return quadratic_conjugate(lengths(m.reshape(len(m), -1)).max(keepdims=True), self.weight)

    def split(self, m: Floats, gamma: Any) -> tuple[Floats, Floats]:
        """Each row may have a γ of its own."""
        u = lengths(m.reshape(len(m), -1))
        order = np.argsort(-u)
        shares = np.broadcast_to(1 / np.ravel(gamma), u.shape)[order]
        tau = (np.cumsum(shares * u[order]) / (shares.cumsum() + 1 / self.weight)).max()
        return np.array([tau]), beyond(u, tau)

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        return L21(self.split(abs(M), gamma)[0][0]).shrunk(M, gamma)


class Trace(Norm):
    """β‖W‖_*."""

    def at(self, sizes: Floats) -> float:
        return self.weight * sizes.sum()

    def dual_norm(self, m: Floats) -> float:
        return m[0]

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        P, m, Qt = np.linalg.svd(M, full_matrices=False)
        return P * self.excess(m) @ Qt


class TraceSquared(Square):
    """α‖W‖_*² (§3.3 and §3.4)."""

    def at(self, sizes: Floats) -> float:
        return self.weight * sizes.sum() * sizes.sum()

    def conjugate(self, m: Floats) -> float:
        return quadratic_conjugate(m[:1], self.weight)

    def split(self, m: Floats, gamma: Any) -> tuple[Floats, Floats]:
        tau = best_level(m, self.weight, gamma)
        return tau, beyond(m, tau)

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        P, m, Qt = np.linalg.svd(M, full_matrices=False)
        return P * self.split(m, gamma)[1] @ Qt if self.weight else M


class Ridge(Square):
    """γ‖W‖_F² (§3.4). It is the sum of the squares of any other term's sizes, and comes last."""

    def sizes(self, A: Floats) -> Floats:
        return frobenius(A)

    def at(self, sizes: Floats) -> float:
        return (self.weight * sizes * sizes).sum()

    def conjugate(self, m: Floats) -> float:
        return quadratic_conjugate(m, self.weight)


# In the order in which they take their parts of M. The graph is no part of a `Sum`.
PENALTIES: dict[str, type[Any]] = {
    "graph": Graph,
    "l1": L1,
    "l21": L21,
    "l21_squared": L21Squared,
    "trace": Trace,
    "trace_squared": TraceSquared,
    "ridge": Ridge,
}


class Sum(NamedTuple):
    """Terms in the order of `PENALTIES`. All but its value need them to be of one family."""

    terms: tuple[Penalty, ...]

    @classmethod
    def of(cls, weights: Mapping[str, Any]) -> "Sum":
        """Return the sum that has these weights, by name."""
        names = sorted(weights, key=list(PENALTIES).index)
        return cls(tuple(PENALTIES[name](weights[name]) for name in names if weights[name]))

    @property
    def families(self) -> list["Sum"]:
        """The terms on the entries, and then those on the singular values. Ridge joins the last."""
        if len({term.spectral for term in self.terms if not isinstance(term, Ridge)}) < 2:
            return [self] if self.terms else []
        return [Sum(tuple(t for t in self.terms if t.spectral is kind)) for kind in (False, True)]

    @property
    def norms(self) -> list[Norm]:
        """The terms of degree 1."""
        return [term for term in self.terms if isinstance(term, Norm)]

    @property
    def squares(self) -> list[Square]:
        """The terms of degree 2."""
        return [term for term in self.terms if isinstance(term, Square) and term.weight]

    @property
    def ridge(self) -> float:
        """γ."""
        return sum(term.weight for term in self.terms if isinstance(term, Ridge))

    @property
    def others(self) -> list[Penalty]:
        """The terms but the ridge. Their parts are known in closed form if they share sizes."""
        others = [term for term in self.terms if not isinstance(term, Ridge)]
        if len({term.spectral for term in others}) > 1:
            raise InputError(f"no split of the dual matrix is known for {others}")
        return others

    @property
    def spectral(self) -> bool:
        """Whether R needs the singular values one by one."""
        return any(term.spectral and not isinstance(term, Ridge) for term in self.terms)

    def value(self, W: Floats) -> float:
        """Return R(W)."""
        return sum(float(term.at(term.sizes(W))) for term in self.terms)

    def upper_bound(self, W: Floats) -> float:
        """Return R(W), allowing for the rounding of its sizes."""
        return float(sum(R.at(R.sizes(W, ALLOWANCE / 4)) for R in self.families))

    def sizes(self, A: Floats, allowance: float = 0) -> Floats:
        """Return the first term's sizes, which all can read, plus an `allowance` for rounding."""
        first = next(iter(self.others), Ridge(self.ridge))
        m = first.sizes(A)
        if allowance:  # The length of a row of entries is rounded once for each.
            m += allowance * m[0] if first.spectral else (allowance + 2 * UNIT * A.shape[1]) * m
        return m

    def at(self, sizes: Floats) -> float:
        """Return R(W) from the sizes of W."""
        return sum(term.at(sizes) for term in self.terms)

    def maximiser(self, M: Floats, gamma: Any) -> Floats:
        """Return the W that maximises ⟨M, W⟩ - R(W), with γ > 0 as the weight of the ridge."""
        for term in self.others:
            M = term.shrunk(M, gamma)
        return M / (2 * gamma)

    def prox(self, Y: Floats, step: Any) -> Floats:
        """Return the U that minimises R(U) + ‖U - Y‖² / (2·step).

        Unless R is spectral, `step` may be a column, with a step for each row.
        """
        return self.maximiser(Y / step, self.ridge + 1 / step / 2)

    def excess(self, m: Floats) -> Floats:
        """Return the sizes of what is left of M, once the norms have taken their parts."""
        for norm in self.norms:
            m = norm.excess(m)
        return m

    def conjugate(self, m: Floats) -> float:
        """Return R*(M) from the sizes of M, as the sum of the conjugates of its parts."""
        u = self.excess(m)
        if not u.any():
            return 0.0
        # Rounding in the best split is divided by γ, so one term can do better by taking all.
        bounds = [np.inf, *(square.conjugate(u) for square in self.squares)]
        if len(self.squares) > 1:
            square, ridge = self.squares
            own, rest = square.split(u, ridge.weight)
            bounds.append(square.conjugate(own) + ridge.conjugate(rest))
        return min(bounds)

    def scale(self, m: Floats) -> Any:
        """Return a θ at which the norms take all of θM, or None if they take all of M.

        What a norm is left is convex in θ, and is 0 where those before it took all.
        """
        theta = 0
        for norm in self.norms:
            size = norm.dual_norm(m)
            if size <= norm.weight:
                return None
            theta, m = feasible_scale(theta, size, norm.weight), norm.excess(m)
        return theta

    def within_domain(self, M: Floats) -> tuple[Floats, float]:
        """Return M, scaled down if need be, and a finite bound on the conjugate there."""
        m = self.sizes(M, ALLOWANCE)
        if self.squares:
            return M, self.conjugate(m)
        theta = self.scale(m)
        return M if theta is None else theta * M, 0.0

    def dual_value(
        self, M: Floats, loss_conjugate: Callable[[float], float], error: Floats
    ) -> tuple[float, float]:
        """Return a lower bound despite an `error` in each entry of M, and what that has cost.

        No singular value is off by more than the error's norm (Weyl).
        """
        m, loss_conjugate = self.sizes(M, ALLOWANCE), cache(loss_conjugate)
        reach = frobenius(error) if m.ndim == 1 else self.sizes(error, ALLOWANCE)
        lower = self.best_multiple(m + reach, loss_conjugate)
        return lower, self.best_multiple(m, loss_conjugate) - lower

    def best_multiple(self, m: Floats, loss_conjugate: Callable[[float], float]) -> float:
        """Return the best of -loss_conjugate(θ) - R*(-θM) at up to three scales θ in [0, 1].

        θ = 1 is the dual point itself. `scale` brings it to where R* is 0, which norms alone
        require. θ = 0 gives 0, which also serves after an overflow.
        """
        whole, theta = self.conjugate(m), self.scale(m)
        values = [-loss_conjugate(1.0) - whole] if whole < np.inf else []
        if theta is not None and theta > 0:
            values.append(-loss_conjugate(theta))
        return max([0.0, *filter(np.isfinite, values)])
