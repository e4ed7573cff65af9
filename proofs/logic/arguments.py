"""What a theorem quantifies over: the arguments of its function, by their annotations.

The checker supplies them, so a theorem cannot choose its sizes or declare a symbol positive.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeAlias

import sympy

from proofs.logic.sums import shape_of
from proofs.logic.terms import Term, expression, term

Size: TypeAlias = Annotated[Any, "a whole number, 0 or more"]
Real: TypeAlias = Annotated[Any, "a real number"]
Reals: TypeAlias = Annotated[Any, "a function with real values, such as an array's entries"]
Wholes: TypeAlias = Annotated[Any, "a function with whole values, such as each row's task"]

# An argument may also be a NamedTuple of these.

SMALL = 2  # Every size in an example, unless the claim gives another. In a NamedTuple it is 1.


def unknown(holder: Any, prefix: str = "", size: int | None = None) -> dict[str, Any]:
    """Return arguments of which only the kind is known, or with every size fixed at `size`."""
    values: dict[str, Any] = {}
    for name, kind in _kinds(holder).items():
        if kind is Size:
            symbol = sympy.Symbol(prefix + name, integer=True, nonnegative=True)
            values[name] = Term(symbol) if size is None else term(size)
        elif kind is Real:
            values[name] = Term(sympy.Symbol(prefix + name))
        elif kind in (Reals, Wholes):
            values[name] = _function(prefix + name, integer=kind is Wholes)
        else:
            values[name] = kind(**unknown(kind, f"{prefix}{name}.", size and 1))
    return values


def small(proof: Callable[..., Any], example: Mapping[str, Any]) -> dict[str, Any]:
    """Return arguments with every size fixed, and with the values of `example`."""
    values = unknown(proof, size=SMALL)
    for name, value in example.items():
        values[name] = values[name]._replace(**value) if isinstance(value, dict) else value
    return given(proof, (), values)[0]


def given(holder: Any, values: Any, named: Any) -> tuple[dict[str, Any], list[Any]]:
    """Return the values as arguments of the right kinds, and what must be proved of them."""
    bound, duties = dict(inspect.signature(holder).bind(*values, **named).arguments), []
    for name, kind in _kinds(holder).items():
        if kind in (Size, Real, Reals, Wholes):
            bound[name] = _as(kind, bound[name])
            duties += [bound[name] >= 0] if kind is Size else []
        else:
            fields, more = given(kind, bound[name], {})
            bound[name], duties = kind(**fields), duties + more
    return bound, duties


def _kinds(holder: Any) -> dict[str, Any]:
    return {name: p.annotation for name, p in inspect.signature(holder).parameters.items()}


def _function(name: str, integer: bool) -> Callable[..., Term]:
    function = sympy.Function(name, integer=True) if integer else sympy.Function(name)
    return lambda *at: Term(function(*map(expression, at)))


def _as(kind: Any, value: Any) -> Any:
    if kind in (Reals, Wholes):
        entry = Real if kind is Reals else Size
        return lambda *at: _as(entry, value(*map(term, at)))
    return Term(shape_of(value)[0]) if kind is Size else term(value)
