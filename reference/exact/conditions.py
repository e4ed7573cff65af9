"""Find an optimum exactly from one in long floats, and check its optimality conditions exactly.

The long floats show which piece of each term is in force, and on those pieces the conditions are
linear. A norm has no such pieces, so its argument must be recognised. Only `value` needs trust.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from reference.exact.arithmetic import Array, each, real, rounded
from reference.exact.equations import Sparse, flat, split
from reference.exact.newton import Refinement
from reference.exact.recognising import Recogniser
from reference.exact.surds import Surd
from reference.exact.terms import Clipped, Norm


class Piece(NamedTuple):
    """What holds of each entry of a term: u = `fixed` + `rate`·z unless that is `free`."""

    fixed: Array
    rate: Array
    free: Array
    tied: Array  # Where z is known,
    z: Array  # and its value there.


def optimum(search: Refinement, places: int) -> tuple[Array, Any] | None:
    """Return an optimal x and its objective, or None. The search's terms are not `Smooth`."""
    terms: list[Any] = search.terms
    recogniser, pieces, norms = Recogniser(places), [], {}
    for term, u in zip(terms, search.u, strict=True):
        z = term.A.of(search.x)
        if isinstance(term, Clipped):
            pieces.append(_piece(term, z, u, arb(10) ** -places))
        elif known := recogniser.all([*z.flat, term.decomposed(z).s.sum()]):
            *z, norms[term] = known
            pieces.append(_recognised(np.array([z]), each(recogniser.known, u)))
        else:
            return None

    for x, u in _solutions(terms, Piece(*map(flat, zip(*pieces, strict=True))), search, places):
        if (objective := value(terms, x, u, norms)) is not None:
            return x, objective
    return None


def _piece(term: Clipped, z: Array, u: Array, tolerance: arb) -> Piece:
    y, e, low, high = term.exact
    at_low, at_high, on_line = (
        abs(real(apart)) < tolerance
        for apart in (u - term.low, u - term.high, z - term.y - term.e * u)
    )
    inside, end = ~(at_low | at_high), np.select([at_low, at_high], [low, high], fmpq(0))
    rate = np.full(z.shape, fmpq(0)) if term.has_kink else np.where(inside, 1 / e, fmpq(0))
    return Piece(end - rate * y, rate, inside & term.has_kink, on_line & (rate == 0), y + e * end)


def _recognised(z: Array, u: Array) -> Piece:
    """Return the piece of a norm, whose z is known, as is its u where that is not None."""
    free = each(lambda a: a is None, u).astype(bool)
    return Piece(np.where(free, 0, u), np.full(u.shape, fmpq(0)), free, np.full(u.shape, True), z)


def _solutions(
    terms: list[Any], piece: Piece, near: Refinement, places: int
) -> Iterator[tuple[Array, Array]]:
    """Yield x and u on these pieces, with Aᵀu = 0. The unknowns are x and then the free u."""
    A, n, start = Sparse.of(terms), len(near.x), flat([near.x, *near.u])
    H = np.full((n, n), fmpq(0))
    for term, rate in zip(terms, split(piece.rate, terms), strict=True):
        term.A.add_hessian(H, rate, np.asarray)
    below = A._replace(rows=n + A.rows)
    tied, free = below.where(piece.tied[A.rows]), below.where(piece.free[A.rows])
    M = Sparse.joined([(*H.nonzero(), H[H != 0]), free.T, tied])

    def unpacked(unknowns: Array) -> tuple[Array, Array, Array]:
        x, z = unknowns[:n], A.times(unknowns[:n], len(piece.z))
        return x, z, np.where(piece.free, unknowns[n:], piece.fixed + piece.rate * z)

    for kept in (None, 1, 6, places):  # What the equations leave open is 0, or short, if it can be.
        guess = np.full(len(start), fmpq(0)) if kept is None else rounded(start, kept)
        _, z, u = unpacked(guess)
        x, _, u = unpacked(guess + M.solved(flat([-A.T.times(u, n), piece.z - z]), len(guess)))
        yield x, u


def value(terms: list[Any], x: Array, u: Array, norms: dict[Norm, Any]) -> Any:
    """Return the objective if Aᵀu = 0 and each term's u is a subgradient at its z, or else None."""
    A = Sparse.of(terms)
    if (A.T.times(u, len(x)) != 0).any():
        return None
    values = [
        _norm(term, z, own, norms[term]) if isinstance(term, Norm) else _clipped(term, z, own)
        for term, z, own in zip(
            terms, split(A.times(x, len(u)), terms), split(u, terms), strict=True
        )
    ]
    return None if any(each is None for each in values) else sum(values)


def _clipped(term: Clipped, z: Array, u: Array) -> Any:
    """u maximises uz - yu - eu²/2 over its range, and the maximum is the term's value."""
    y, e, low, high = term.exact
    for rise, at, least, most in zip(
        (z - y - e * u).flat, u.flat, low.flat, high.flat, strict=True
    ):
        above = _is_open(least) or at > least
        below = _is_open(most) or at < most
        if not ((above or at == least) and (below or at == most)):
            return None
        if (above and rise < 0) or (below and rise > 0):
            return None
    return (u * (z - y - e * u * fmpq(1, 2))).sum()


def _is_open(end: Any) -> bool:
    return isinstance(end, float) and math.isinf(end)


def _norm(term: Norm, z: Array, u: Array, N: Any) -> Any:
    """Let P = zuᵀ ⪰ 0, θ²z = Pu and ‖u‖₂ ≤ θ. Then θ‖z‖_* ≤ tr P = ⟨u, z⟩ ≤ θ‖z‖_*.

    So ⟨u, z⟩ = θN shows that N is the norm, and that u is θ times a subgradient of it.
    """
    theta = term.b + 2 * term.a * N
    if N < 0 or (u * z).sum() != theta * N or (theta == 0 and (z != 0).any()):
        return None
    for Z, U in zip(z.reshape(term.blocks), u.reshape(term.blocks), strict=True):
        P, slack = Z @ U.T, np.eye(len(U), dtype=object) * (theta * theta) - U @ U.T
        if (Z * (theta * theta) != P @ U).any() or not (_is_positive(P) and _is_positive(slack)):
            return None
    return (term.b + term.a * N) * N


def _is_positive(S: Array) -> bool:
    """Tell whether S is symmetric and positive semi-definite, by its Schur complements."""
    if (S != S.T).any():
        return False
    while len(S):
        pivot, column, rest = Surd.of(S[0, 0]), S[1:, 0], S[1:, 1:]
        if pivot < 0 or (pivot == 0 and (column != 0).any()):
            return False
        scale = 1 / max(map(abs, pivot.parts.values()), default=fmpq(1))  # This keeps them short.
        S = (rest * pivot - np.outer(column, column)) * scale if pivot > 0 else rest
    return True
