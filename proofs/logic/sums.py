"""Sums of any length, and conditions on every index. An index runs from 0 up to its limit, less 1.

A sum is kept in a normal form, so that two ways of writing it give one polynomial. The form uses
the definition of a sum, its linearity, and the exchange of two sums, and nothing else.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

import sympy

from proofs.logic.terms import (
    TRUE,
    And,
    Condition,
    If,
    Names,
    NonNegative,
    Part,
    Term,
    condition,
    expression,
    times,
    where,
)
from proofs.steps import ProofError


class Binder(Part):
    """A part with the arguments (body, indices, limits), whose indices have standard names."""

    def opened(self) -> tuple[Any, list[tuple[Any, Any]]]:
        """Return the body with new indices, and each of those with its limit."""
        body, indices, limits = self.args
        new = [Names.index() for _ in indices]
        renamed = body.xreplace(dict(zip(indices, new, strict=True)))
        return renamed, list(zip(new, limits, strict=True))


class Total(Binder):
    """The sum of one product over all its indices."""

    def _eval_is_integer(self) -> bool | None:
        return self.args[0].is_integer or None


class Best(Binder):
    """An index at which the body is greatest, or 0 if there is none."""

    is_integer = is_nonnegative = True


class All(Condition):
    """With the arguments (index, limit, body): the body holds at every index below the limit."""


def shape_of(limits: Any) -> tuple[Any, ...]:
    """Return one limit, or several, as a tuple of whole-number polynomials."""
    shape = tuple(map(expression, limits if isinstance(limits, tuple) else (limits,)))
    if not all(limit.is_integer for limit in shape):
        raise ProofError(f"the limits {shape} are not whole numbers")
    return shape


def total(limits: Any, entry: Callable[..., Any]) -> Any:
    """Return the sum of `entry` over one index for each limit."""
    ranges = [(Names.index(), limit) for limit in shape_of(limits)]
    return Term(_sum_over(expression(entry(*(Term(i) for i, _ in ranges))), ranges))


def every(limits: Any, holds: Callable[..., Any]) -> Any:
    """Return the condition that `holds` is true at every index."""
    ranges = [(Names.index(), limit) for limit in shape_of(limits)]
    body = condition(holds(*(Term(i) for i, _ in ranges)))
    for i, limit in reversed(ranges):
        body = for_all(i, limit, body)
    return Term(body)


def for_all(i: Any, limit: Any, body: Any) -> Any:
    """Return the condition on every i below the limit, written out if that is a number."""
    if limit.is_Integer:
        return And(*(substitute(body, i, sympy.Integer(k)) for k in range(limit)))
    return TRUE if body == TRUE else All(i, limit, body)


def argmax(limit: Any, entry: Callable[[Any], Any]) -> Any:
    """Return an index of the greatest entry. The rule `Greatest` says what is known of it."""
    [n], i = shape_of(limit), Names.index()
    if not n.is_Integer:
        return Term(_bind(Best, expression(entry(Term(i))), [(i, n)]))
    best = Term(sympy.S.Zero)
    for k in range(1, n):
        best = where(entry(Term(sympy.Integer(k))) > entry(best), k, best)
    return best


def substitute(x: Any, old: Any, new: Any) -> Any:
    """Return x with a symbol replaced, in normal form again."""
    if x == old:
        return new
    if old not in symbols_in(x):
        return x
    if isinstance(x, Binder):
        body, ranges = x.opened()
        body, ranges = substitute(body, old, new), [(i, substitute(n, old, new)) for i, n in ranges]
        return _sum_over(body, ranges) if isinstance(x, Total) else _bind(Best, body, ranges)
    if isinstance(x, All):  # Its index is renamed, so that it captures nothing in `new`.
        i = Names.index()
        body = substitute(x.args[2].xreplace({x.args[0]: i}), old, new)
        return for_all(i, substitute(x.args[1], old, new), body)
    parts = [substitute(part, old, new) for part in x.args]
    if x.is_Pow:
        return reduce(times, [parts[0]] * int(x.exp))
    return reduce(times, parts) if x.is_Mul else x.func(*parts)


@lru_cache(maxsize=2**16)
def symbols_in(x: Any) -> frozenset[Any]:
    """Return the symbols in x, bound or free."""
    return frozenset([x]) if x.is_Symbol else frozenset().union(*map(symbols_in, x.args))


def _sum_over(body: Any, ranges: Sequence[tuple[Any, Any]]) -> Any:
    for i, limit in reversed(ranges):
        body = _sum(body, i, limit)
    return body


def _sum(body: Any, i: Any, limit: Any) -> Any:
    """Return the sum over one index. A limit of k + 1 gives the sum up to k, and one more term."""
    more, k = limit.as_coeff_Add()
    if isinstance(k, If):
        return If(k.args[0], *(_sum(body, i, end + more) for end in k.args[1:]))
    if k == 0 or (more > 0 and k.is_nonnegative):
        last = [substitute(body, i, k + step) for step in range(more)]
        return sympy.Add(_sum(body, i, k) if k != 0 else 0, *last)
    return sympy.Add(*(_sum_product(product, i, limit) for product in sympy.Add.make_args(body)))


def _sum_product(product: Any, i: Any, limit: Any) -> Any:
    """Move the factors without i outside, and merge the inner sums with this one."""
    outside, inside, ranges = [], [], [(i, limit)]
    for factor in sympy.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, 1)
        if i not in symbols_in(factor):
            outside.append(factor)
        elif isinstance(base, Total) and i not in symbols_in(base.args[2]):
            for _ in range(power):
                body, more = base.opened()
                inside.append(body)
                ranges += more
        else:
            inside.append(factor)
    if not inside:
        return times(product, limit if limit.is_nonnegative else If(NonNegative(limit), limit, 0))
    return sympy.Mul(*outside, _bind(Total, sympy.Mul(*inside), ranges))


def _bind(kind: Any, body: Any, ranges: Sequence[tuple[Any, Any]]) -> Any:
    """Name the indices by their depth, so that none is captured, and in a standard order."""
    depth = 1 + _depth(body)
    names = [
        sympy.Symbol(f"@{depth}.{k}", integer=True, nonnegative=True) for k in range(len(ranges))
    ]
    ranges = sorted(ranges, key=lambda pair: pair[1].sort_key())
    groups = [[i for i, _ in group] for _, group in itertools.groupby(ranges, lambda pair: pair[1])]
    bodies = [
        body.xreplace(dict(zip(itertools.chain(*order), names, strict=True)))
        for order in itertools.product(*map(itertools.permutations, groups))
    ]
    first = reduce(lambda a, b: a if a.compare(b) <= 0 else b, bodies)
    return kind(first, sympy.Tuple(*names), sympy.Tuple(*(limit for _, limit in ranges)))


@lru_cache(maxsize=2**16)
def _depth(x: Any) -> int:
    if isinstance(x, Binder):
        return max(int(x.args[1][0].name[1:].partition(".")[0]), _depth(x.args[2]))
    return max(map(_depth, x.args), default=0)
