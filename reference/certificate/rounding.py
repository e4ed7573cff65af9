"""Products with a bound on their rounding, and bounds that are widened by it.

A score, or an entry of XᵀG, can be a tiny difference of huge terms, so each gets an error bound of
its own. Every other sum has terms of one sign, and is covered by a flat `ALLOWANCE`.
"""

import math
import sys
import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import Certificate

UNIT = float(np.finfo(float).eps) / 2  # The greatest relative error of one operation.
ALLOWANCE = 32 * UNIT
TINY = float(np.finfo(float).tiny)  # More than 2^52 operations can lose to underflow.
# An upper bound is what candidates are judged by, so it is kept this near to their objective.
MAX_RISE = 1e-11
SMALL = 10_000  # Stored entries of X.
BLOCK = 2**16  # Of a dense matrix, the sizes of about so many entries are held at a time.
SLOWER = 5  # About how many plain passes an accurate one costs.


class Enclosure(NamedTuple):
    """Numbers that are each within `error` of `value`."""

    value: Floats
    error: Floats

    def reshape(self, shape: tuple[int, ...]) -> "Enclosure":
        """Return the same numbers in another shape."""
        return Enclosure(self.value.reshape(shape), self.error.reshape(shape))


def joined(parts: Sequence[Enclosure], axis: int) -> Enclosure:
    """Concatenate enclosures. A single one is not copied."""
    if len(parts) == 1:
        return parts[0]
    return Enclosure(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))


class Bounds(NamedTuple):
    """Two bounds, and how far rounding has made the lower fall and the upper rise."""

    lower: float
    upper: float
    fall: float
    rise: float


def widened(
    bounds_at: Callable[[bool], Bounds], X: Matrix, seconds: float, floor: float = 0
) -> Certificate:
    """Return `bounds_at(False)`, or the slower `bounds_at(True)` if rounding has cost too much.

    With a small X, more than a few allowances is too much. With a large one it must also be a
    quarter of the gap, and a share `floor` of the objective, and the second pass must be likely to
    end within `seconds`.
    """
    began = time.monotonic()
    lower, upper, fall, rise = bounds_at(False)
    has_time = X.size <= SMALL or (1 + SLOWER) * (time.monotonic() - began) <= seconds
    bearable = 0 if X.size <= SMALL else max((upper - lower) / 4, floor * upper)
    is_loose = fall + rise > max(bearable, 8 * ALLOWANCE * upper) or rise > MAX_RISE * upper
    if is_loose and has_time:
        lower, upper, _, _ = bounds_at(True)
    upper = upper * (1 + ALLOWANCE) if math.isfinite(upper) else math.inf
    lower = lower * (1 - ALLOWANCE) if math.isfinite(lower) else 0.0
    return Certificate.from_bounds(lower, upper)


def outwards(lower: Any, upper: Any, constant: Fraction, truncated: bool) -> Certificate:
    """Return the floats that enclose two bounds, both without a constant and with it."""
    low, high = (x if abs(x) == math.inf else Fraction(x) for x in (lower, upper))
    net_lower, net_upper = down(low), up(high)
    gap = 0.0 if net_lower == net_upper else math.inf
    if gap and math.isfinite(net_upper - net_lower):  # Bounds that cross show as a gap.
        ends = Fraction(net_lower), Fraction(net_upper)
        gap = up(abs(ends[1] - ends[0]) / max(map(abs, ends)))
    low, high = (x + constant if isinstance(x, Fraction) else x for x in (low, high))
    return Certificate(down(low), up(high), gap, down(constant), net_lower, net_upper, truncated)


def down(x: Any) -> float:
    """Return the greatest float that is at most x."""
    if abs(x) == math.inf:
        return float(x)
    nearest = float(max(-sys.float_info.max, min(x, sys.float_info.max)))
    return nearest if nearest <= x else math.nextafter(nearest, -math.inf)


def up(x: Any) -> float:
    """Return the least float that is at least x."""
    return 0.0 - down(-x)


def product(
    A: Matrix, B: Floats, accurate: bool, low: Enclosure | None = None, plus: Sequence[Floats] = ()
) -> Enclosure:
    """Enclose A(B + low) and the terms `plus`, added up. `low` is far smaller than B.

    A sum of k products is off by at most about k·UNIT times the sum of their sizes (Higham,
    "Accuracy and Stability of Numerical Algorithms", §3.1). If `accurate`, the leading bits of A
    and B are first split off and multiplied without error, which gains some 12 digits.
    """
    terms = _terms(A)
    if A.shape[0] > A.shape[1]:  # A count for each row could be as large as the result.
        terms = terms.max(keepdims=True)
    if not accurate:
        value, error = _rounded(A, B, low, terms)
        for term in plus:
            value += term
            error += UNIT * abs(value)
        return Enclosure(value, error)
    # Move each row's scale from B to A, so that an entry of A is as large as its products.
    largest = (abs(B) if low is None else abs(B) + abs(low.value) + low.error).max(
        axis=1, initial=0
    )
    scale = power_above(largest)[:, None]
    B, low = B / scale, low and Enclosure(low.value / scale, low.error / scale)

    # With parts of this many bits, no partial sum is rounded (Ozaki, Ogita, Oishi and Rump,
    # "Error-free transformations of matrix multiplication", 2012).
    bits = (52 - int(terms.max(initial=1)).bit_length()) // 2
    A1, A2, A3 = _split_rows(A, scale[:, 0] * (largest > 0), bits)
    B1, B2, B3 = _split(B, 1.0, bits)
    value = A1 @ B1
    lost, error = np.zeros((2, *value.shape))
    for term in [A1 @ B2 + A2 @ B1, *plus]:  # Knuth's two-sum keeps what each addition loses.
        before, value = value, value + term
        taken = value - before
        lost += (before - (value - taken)) + (term - taken)
        error += UNIT * abs(lost)
    value += lost
    error += UNIT * abs(value)
    for left, right in (A1, B3), (A2, B2 + B3), (A3, B):
        part = _rounded(left, right, low, terms)
        value += part.value
        error += part.error + UNIT * abs(value)
    return Enclosure(value, error)


def row_product(A: Matrix, B: Floats, accurate: bool) -> Enclosure:
    """Return AB, and a bound on the 2-norm of each row's error, which is quicker for a wide B."""
    if accurate:
        value, error = product(A, B, accurate)
        return Enclosure(value, row_norms(error))
    return Enclosure(A @ B, (_terms(A)[:, 0] + 2) * UNIT * (magnitudes(A) @ row_norms(B)))


def row_norms(A: Floats) -> Floats:
    """Return the 2-norm of each row."""
    return np.sqrt(np.einsum("ij,ij->i", A, A))


def _terms(A: Matrix) -> Ints:
    """Return how many products each row of A sums, as a column. A is dense, CSR or CSC."""
    if not sp.issparse(A):
        return (A != 0).sum(axis=1)[:, None] if A.size <= BLOCK else np.array([[A.shape[1]]])
    by_rows = A.format == "csr"
    return (np.diff(A.indptr) if by_rows else np.bincount(A.indices, minlength=A.shape[0]))[:, None]


def magnitudes(A: Matrix) -> Matrix:
    """Return |A|. SciPy's `abs` would also check and copy the indices, which takes far longer."""
    if not sp.issparse(A):
        return abs(A)
    if A.data.min(initial=0) >= 0:
        return A
    return type(A)((abs(A.data), A.indices, A.indptr), A.shape)


def _rounded(A: Matrix, B: Floats, low: Enclosure | None, terms: Ints) -> Enclosure:
    B, step = B if low is None else B + low.value, max(BLOCK // max(A.shape[1], 1), 64)
    blocks = [A] if sp.issparse(A) else [A[i : i + step] for i in range(0, len(A) or 1, step)]
    sizes, errors = abs(B), []
    for size in map(magnitudes, blocks):
        # One more term for adding `low`, and one for this bound's own rounding.
        errors.append(size @ sizes)
        errors[-1] *= (terms + 2) * UNIT
        if low is not None and low.error.any():
            errors[-1] += size @ low.error
    return Enclosure(A @ B, np.vstack(errors) if errors[1:] else errors[0])


def power_above(sizes: Floats) -> Floats:
    """Return a power of 2 above each size. Dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(sizes)[1])


def _split_rows(A: Matrix, scale: Floats, bits: int) -> Sequence[Matrix]:
    """Scale the columns of A, and `_split` each row below its own largest entry."""
    if not sp.issparse(A):
        A = A * scale
        return _split(A, power_above(abs(A).max(axis=1, keepdims=True, initial=0)), bits)
    A = sp.csr_array(A) @ sp.diags_array(scale)
    tops = power_above(abs(A).max(axis=1).toarray().ravel()).repeat(np.diff(A.indptr))
    parts = _split(A.data, tops, bits)
    return [sp.csr_array((part, A.indices, A.indptr), A.shape, copy=True) for part in parts]


def _split(values: Floats, top: Floats | float, bits: int) -> tuple[Floats, Floats, Floats]:
    """Return the first `bits` bits below `top`, the next `bits`, and the rest. The sum is exact."""
    first = np.rint(values / top * 2**bits) / 2**bits * top
    second = np.rint((values - first) / top * 4**bits) / 4**bits * top
    return first, second, values - first - second
