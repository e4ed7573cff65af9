"""Linear algebra on NumPy arrays of flint's numbers: exact rationals, and long floats.

A long float is the midpoint of an `arb`. Its radius is dropped: nothing here is relied upon.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, nmod_mat
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from reference.exact.surds import Surd

Array: TypeAlias = NDArray[Any]
Entry: TypeAlias = tuple[int, int, Any]  # The row, the column and the value, in a sparse matrix.

PRIME = 2**61 - 1  # Ranks are found modulo this.
SMALL = 500  # NumPy is the quicker up to this many products.


@np.errstate(all="ignore")  # flint leaves the floating-point flags set.
def each(function: Any, values: Any) -> Any:
    """Apply a function to a number, or to each entry of an array."""
    return np.frompyfunc(function, 1, 1)(np.asarray(values, object))


def rational(values: Any) -> Any:
    return each(lambda x: fmpq(int(x.numerator), int(x.denominator)), values)


def fraction(values: Any) -> Any:
    return each(lambda x: Fraction(int(x.numerator), int(x.denominator)), values)


def real(values: Any) -> Any:
    return each(lambda x: (x.ball() if isinstance(x, Surd) else arb(x)).mid(), values)


def floats(values: Any) -> Array:
    return np.asarray(values, float)


def spelled(values: Any) -> Any:
    """Return rationals as a proof file's text."""
    return np.asarray(each(str, values)).tolist()


def rounded(values: Any, places: int) -> Any:
    """Return long floats as the nearest rationals of this many decimal places."""
    unit = fmpq(10) ** places
    return each(lambda x: (x.mid().fmpq() * unit + fmpq(1, 2)).floor() / unit, real(values))


def matrix(A: Array) -> arb_mat:
    return arb_mat(*A.shape, A.ravel().tolist()).mid()


def array(M: arb_mat) -> Array:
    return np.array(M.mid().entries(), object).reshape(M.nrows(), M.ncols())


def times(A: Array, B: Array) -> Array:
    """Return the product of two matrices of floats, of long floats or of rationals."""
    if A.dtype != object or A.size * B.shape[1] <= SMALL:
        return A @ B
    if isinstance(A.flat[0], fmpq):
        return np.array((fmpq_mat(A.tolist()) * fmpq_mat(B.tolist())).tolist())
    return array(matrix(A) * matrix(B))


def singular_vectors(P: Array, V: Array) -> Array:
    """Turn the orthonormal rows of V until those of VP are orthogonal, by Jacobi's method."""
    B = times(V, P)
    H, V, pairs = times(B, B.T), V.copy(), list(itertools.combinations(range(len(V)), 2))
    negligible = H.trace().mid() * arb(2) ** (20 - ctx.prec)
    while any(abs(H[a, b].mid()) > negligible for a, b in pairs):
        for a, b in pairs:
            if abs(off := H[a, b].mid()) > negligible:
                half = ((H[b, b] - H[a, a]) / 2).mid()
                root = (half * half + off * off).sqrt()
                t = (off / (half - root if half < 0 else half + root)).mid()
                cos = (1 + t * t).rsqrt().mid()
                sin = (t * cos).mid()
                for M in (H, H.T, V):
                    M[a], M[b] = M[a] * cos - M[b] * sin, M[a] * sin + M[b] * cos
        H = real(H)
    return real(V)


def solved(entries: Iterable[Entry], b: Array, n: int) -> Array:
    """Return n numbers x with Ax = b, if there are any, for a rational A with these entries.

    The earliest independent columns are used, and x is 0 in the others. b may hold surds.
    """
    kept, m = [entry for entry in entries if entry[2]], len(b)
    ends = [i for i, _, _ in kept], [m + j for _, j, _ in kept]
    _, part = connected_components(sp.coo_array((np.ones(len(kept)), ends), (m + n, m + n)))
    systems, x = defaultdict(list), np.full(n, fmpq(0))
    for entry in kept:
        systems[part[entry[0]]].append(entry)
    for system in systems.values():
        i, j, values = zip(*system, strict=True)
        (rows, at), (columns, to) = (np.unique(k, return_inverse=True) for k in (i, j))
        A = np.full((len(rows), len(columns)), fmpq(0))
        np.add.at(A, (at, to), np.array(values, object))
        if not (used := _independent(A)):
            continue
        met = _independent(A[:, used].T)
        sides = [Surd.of(value).parts for value in b[rows[met]]]
        radicands = sorted({1}.union(*sides))
        B = fmpq_mat([[side.get(k, 0) for k in radicands] for side in sides])
        X = fmpq_mat(A[np.ix_(met, used)].tolist()).solve(B).tolist()
        found = (Surd(dict(zip(radicands, row, strict=True))) if row[1:] else row[0] for row in X)
        x[columns[used]] = list(found)
    return x


def _independent(A: Array) -> list[int]:
    """Return the earliest columns that span the others."""
    reduced, rank = nmod_mat(fmpq_mat(A.tolist()).numer_denom()[0], PRIME).rref()
    pivots: list[int] = []
    for j in range(A.shape[1]):
        if len(pivots) < rank and reduced[len(pivots), j]:
            pivots.append(j)
    return pivots
