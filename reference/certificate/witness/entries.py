"""Write numbers that are more precise than a float, as the sums of floats that a proof can hold."""

import math
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from reference import verifier

LEAST_EXPONENT = -1074  # Every float is a multiple of 2 to this power.


class OutOfRange(ArithmeticError):
    """A number of the witness is not finite, or is too large or too small for floats."""


def finite(array: Any) -> Any:
    """Return an array that holds no NaN and no infinity."""
    if not np.isfinite(array).all():
        raise OutOfRange
    return array


def fractions(array: Any) -> Any:
    """Return finite floats, of any precision, as an array of fractions."""
    return np.vectorize(lambda x: Fraction(*x.as_integer_ratio()), [object])(finite(array))


def shortened(x: Fraction, bits: int = 104) -> Fraction:
    """Round towards 0, to about this many bits. Two floats hold the default."""
    exponent = x.numerator.bit_length() - x.denominator.bit_length() - bits
    unit = Fraction(2) ** max(exponent, LEAST_EXPONENT)
    return math.trunc(x / unit) * unit


def spelled(rows: Any) -> list[list[float | str]]:
    """Return a matrix of rationals as floats where they are exactly so, and otherwise as text."""

    def one(x: Any) -> float | str:
        p, q = int(x.numerator), int(x.denominator)
        if abs(p) > q << 1020:
            raise OutOfRange
        if (p / q).as_integer_ratio() == (p, q):
            return p / q
        text = str(flint.fmpq(p, q))
        verifier.expect(len(text) <= verifier.MAX_TEXT, "size", "an exact number is too long")
        return text

    return [list(map(one, row)) for row in rows]


def entry(x: Fraction) -> float | list[float]:
    """Return a float, or a list of floats, whose exact sum is x."""
    parts = []
    while x:
        if not 2.0**LEAST_EXPONENT <= abs(x) <= np.finfo(float).max:
            raise OutOfRange
        parts.append(float(x))
        x -= Fraction(parts[-1])
    return parts if len(parts) > 1 else sum(parts, 0.0)
