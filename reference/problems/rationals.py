"""Keep the numbers of a problem that no float holds: Fractions, Decimals, text and long integers.

The problem's own arrays have the nearest floats, which an ordinary solve uses. An exact solve takes
each number at its word.
"""

import numbers
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError

TEXT = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)")
MAX_TEXT = 20_000
WHOLE = 2**53  # Floats hold every integer up to this.


class Rationals(NamedTuple):
    """The exact values of some of a problem's arguments, each as an array of objects.

    `dataclasses.replace` hands this on. A value then still holds if its argument is the very object
    that is in `arguments`. Without `arguments`, as from a saved file, each must round to its own.
    """

    values: dict[str, Any]
    arguments: dict[str, Any] | None = None


def exactly(value: Any) -> Any:
    """Return a number, or text that spells one, as a Fraction if no float holds it for certain."""
    if isinstance(value, str | Decimal) and TEXT.fullmatch(text := str(value).strip()):
        above, _, below = text.partition("/")
        if len(text) <= MAX_TEXT:  # int() would stop at 4,300 digits.
            return Fraction(Decimal(above)) / int(Decimal(below or 1))
    if isinstance(value, numbers.Rational):
        p, q = int(value.numerator), int(value.denominator)
        return Fraction(p, q) if q > 1 or abs(p) > WHOLE else value
    return value


def fraction(value: Any) -> Fraction:
    """Return any finite number, or text that spells one, as a Fraction."""
    value = exactly(value)
    return value if isinstance(value, Fraction) else Fraction(float(value))


def spelled(x: Any) -> str:
    """Return a finite number as text that `exactly` reads."""
    above, below = map(Decimal, fraction(x).as_integer_ratio())
    return f"{above}/{below}".removesuffix("/1")


def rounded(value: Any) -> Any:
    """Return a number or an array with floats in place of its exact numbers."""
    return _array(value)[1]


def taken(problem: Any, names: Iterable[str], earlier: Rationals | None) -> dict[str, Any]:
    """Return the exact values of these arguments, and leave floats in their place."""
    found, (values, arguments) = {}, earlier or Rationals({})
    for name in names:
        given = getattr(problem, name)
        if name in values and (arguments is None or arguments[name] is given):
            found[name] = values[name]
            continue
        if given is None or type(given) is float:
            continue
        exact, floats = PARTS.get(name, _array)(given)
        if any(type(x) is Fraction and x != float(x) for x in np.ravel(exact)):
            found[name] = exact
        object.__setattr__(problem, name, floats)
    return found


def keep(problem: Any, found: dict[str, Any]) -> None:
    """Give a problem, now validated, the values that `taken` found."""
    values = {}
    for name, exact in found.items():
        own = getattr(problem, name)
        own = PARTS[name](own, True)[0] if name in PARTS else own
        if not np.array_equal(np.ravel(exact).astype(float), np.ravel(own)):
            raise InputError(f"the exact values of {name} do not round to {name}")
        values[name] = np.reshape(exact, np.shape(own))
    if values:
        object.__setattr__(problem, "rationals", Rationals(values, vars(problem)))


def _array(given: Any, always: bool = False) -> tuple[Any, Any]:
    """Return a number or an array with Fractions, and with floats for them. Errors come later."""
    if not always and not _may_be_exact(given):
        return (), given
    with suppress(ValueError, OverflowError):
        exact = np.asarray(np.frompyfunc(exactly, 1, 1)(np.array(given, object)), object)
        floats = np.frompyfunc(lambda x: float(x) if type(x) is Fraction else x, 1, 1)(exact)
        if always or Fraction in set(map(type, exact.flat)):
            return exact, np.asarray(floats, object).tolist()
    return (), given


def _may_be_exact(given: Any) -> bool:
    if given is None or isinstance(given, float) or sp.issparse(given) or np.ma.is_masked(given):
        return False
    try:
        raw = np.asarray(given)
    except (ValueError, TypeError):
        return False
    if raw.dtype.kind in "iu" or (raw.dtype.kind == "f" and not isinstance(given, np.ndarray)):
        return bool(raw.max(initial=0) >= WHOLE or raw.min(initial=0) <= -WHOLE)
    return raw.dtype.kind in "OUT"


def _edges(given: Any, always: bool = False) -> tuple[Any, Any]:
    """The numbers are the edges' weights."""
    if isinstance(given, str | dict) or not isinstance(given, Iterable):
        return (), given
    edges = list(given)
    if not all(isinstance(e, tuple | list | np.ndarray) and len(e) in (2, 3) for e in edges):
        return (), edges
    exact, weights = _array([edge[2] if len(edge) == 3 else 1 for edge in edges], always)
    return exact, [(*edge[:2], weight) for edge, weight in zip(edges, weights, strict=True)]


def _bounds(given: Any, always: bool = False) -> tuple[Any, Any]:
    """The numbers are the lower bounds, and then the upper."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        return (), given
    if not (always or any(map(_may_be_exact, given))):
        return (), given
    exact, floats = zip(*(_array(side, True) for side in given), strict=True)
    pairs = zip(exact, (-np.inf, np.inf), strict=True)
    flat = [absent if x is None else x for side, absent in pairs for x in np.ravel(side)]
    return np.array(flat, object), floats


PARTS = {"edges": _edges, "bounds": _bounds}  # Arguments of which only a part is numbers.
