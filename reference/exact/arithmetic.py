"""NumPy arrays of flint's numbers: exact rationals, and long floats.

A long float is the midpoint of an `arb`. Its radius is dropped: nothing here is relied upon.
"""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat
from numpy.typing import NDArray

from reference.exact.surds import Surd

Array: TypeAlias = NDArray[Any]

LOCK = threading.RLock()  # flint has one precision for all threads.


@contextmanager
def working(digits: int) -> Iterator[None]:
    """Give long floats this many digits. flint leaves the floating-point flags set."""
    with LOCK, ctx.workdps(digits), np.errstate(all="ignore"):
        yield


def each(function: Callable[[Any], Any], values: Any) -> Any:
    """Apply a function to a number, or to each entry of an array."""
    return np.frompyfunc(function, 1, 1)(np.asarray(values, object))


def rational(values: Any) -> Any:
    """Return integers and Fractions as flint's rationals. An infinite float stays as it is."""
    return each(lambda x: x if abs(x) == np.inf else fmpq(*x.as_integer_ratio()), values)


def real(values: Any) -> Any:
    return each(lambda x: (x.ball() if isinstance(x, Surd) else arb(x)).mid(), values)


def floats(values: Any) -> Array:
    return np.asarray(values, float)


def rounded(values: Any, places: int) -> Any:
    """Return long floats as the nearest rationals of this many decimal places."""
    unit = fmpq(10) ** places
    return each(lambda x: (x.fmpq() * unit).round() / unit, real(values))


def spelled(values: Any) -> Any:
    """Return rationals as a proof file's text."""
    return np.asarray(each(str, values)).tolist()


def matrix(A: Array) -> arb_mat:
    return arb_mat(*A.shape, A.ravel().tolist()).mid()


def array(M: arb_mat | fmpq_mat) -> Array:
    return np.array(M.entries(), object).reshape(M.nrows(), M.ncols())


def times(A: Array, B: Array) -> Array:
    """Return the product of two matrices of floats, of long floats or of rationals."""
    if A.dtype != object or not (A.size and B.size):
        return A @ B
    if isinstance(A.flat[0], fmpq):
        return array(fmpq_mat(A.tolist()) * fmpq_mat(B.tolist()))
    return array((matrix(A) * matrix(B)).mid())


def singular_vectors(P: Array, V: Array) -> Array:
    """Turn the orthonormal rows of V until those of VP are orthogonal, by Jacobi's method."""
    if len(V) == 1:
        return V
    B = times(V, P)
    H, V, pairs = times(B, B.T), V.copy(), list(itertools.combinations(range(len(V)), 2))
    negligible = H.trace().mid() * arb(2) ** (20 - ctx.prec)
    while any(abs(H[a, b]) > negligible for a, b in pairs):
        for a, b in pairs:
            off = H[a, b].mid()
            if abs(off) > negligible:
                half = ((H[b, b] - H[a, a]) / 2).mid()
                root = (half * half + off * off).sqrt()
                tan = (off / (half - root if half < 0 else half + root)).mid()
                cos = (1 + tan * tan).rsqrt().mid()
                sin = (tan * cos).mid()
                for M in (H, H.T, V):
                    M[a], M[b] = M[a] * cos - M[b] * sin, M[a] * sin + M[b] * cos
        H = real(H)
    return real(V)
