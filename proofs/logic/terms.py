"""Real numbers and conditions, as expanded sympy polynomials in opaque parts.

Nothing is simplified but sums, products and constants, so sympy assumes nothing about a symbol.
A condition is a number too: 1 if it holds and 0 if not, as in NumPy. Every operation is total.
1/0 is 0, and a root or logarithm outside its domain is some number about which nothing is known.
"""

import itertools
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, ClassVar

import sympy

from proofs.steps import ProofError

TRUE, FALSE = sympy.S.One, sympy.S.Zero


class Part(sympy.Function):
    """An operation that sympy leaves alone. solver.py gives it its meaning."""

    is_commutative = True


class Condition(Part):
    """A part that is 0 or 1."""

    is_integer = True


class NonNegative(Condition):
    @classmethod
    def eval(cls, x: Any) -> Any:
        return sympy.Integer(bool(x >= 0)) if x.is_Rational else None


class IsZero(Condition):
    @classmethod
    def eval(cls, x: Any) -> Any:
        return sympy.Integer(x == 0) if x.is_Rational else None


class Not(Condition):
    @classmethod
    def eval(cls, c: Any) -> Any:
        return 1 - c if c.is_Rational else c.args[0] if isinstance(c, Not) else None


class And(Condition):
    @classmethod
    def eval(cls, *parts: Any) -> Any:
        if FALSE in parts:
            return FALSE
        if TRUE in parts:
            return cls(*(part for part in parts if part != TRUE))
        return TRUE if not parts else parts[0] if len(parts) == 1 else None


class Implies(Condition):
    @classmethod
    def eval(cls, c: Any, then: Any) -> Any:
        return TRUE if c == FALSE or then == TRUE else then if c == TRUE else None


class If(Part):
    @classmethod
    def eval(cls, c: Any, a: Any, b: Any) -> Any:
        return a if c == TRUE or a == b else b if c == FALSE else None

    def _eval_is_integer(self) -> bool | None:
        return (self.args[1].is_integer and self.args[2].is_integer) or None


class Reciprocal(Part):
    @classmethod
    def eval(cls, x: Any) -> Any:
        if x.is_Rational:
            return 1 / x if x else x
        if x.is_Mul:
            return sympy.Mul(*map(cls, x.args))
        return cls(x.base) ** x.exp if x.is_Pow else None


class Root(Part):
    @classmethod
    def eval(cls, x: Any) -> Any:
        return sympy.sqrt(x) if x.is_Rational and sympy.sqrt(x).is_Rational else None


class Power(Part):
    """A positive integer to a whole power, of which only b^0 = 1 and b^(k+1) = b·b^k is known."""

    @classmethod
    def eval(cls, base: Any, x: Any) -> Any:
        c, rest = x.as_coeff_Add()
        return base**c if rest == 0 else base**c * cls(base, rest) if c else None


class Exp(Part):
    pass


class Log(Part):
    pass


def expression(value: Any) -> Any:
    """Return the polynomial of a term or a number. A float stands for its exact value."""
    if isinstance(value, Term):
        return value.expr
    if isinstance(value, float) and not math.isfinite(value):
        raise ProofError(f"{value} is not a real number")
    return sympy.Rational(int(value) if isinstance(value, bool) else value)


def condition(value: Any) -> Any:
    """Return the condition that a term is not 0."""
    x = expression(value)
    return x if isinstance(x, Condition) else Not(IsZero(x))


def times(a: Any, b: Any) -> Any:
    """Return the expanded product of two polynomials."""
    return sympy.Add(*(x * y for x in sympy.Add.make_args(a) for y in sympy.Add.make_args(b)))


def _binary(operation: Callable[[Any, Any], Any], swap: bool = False) -> Any:
    def method(self: "Term", other: Any) -> Any:
        if getattr(other, "shape", ()):  # An array does the broadcasting.
            return NotImplemented
        a, b = self.expr, expression(other)
        return Term(operation(b, a) if swap else operation(a, b))

    return method


class Term:
    """A number that depends on symbols. A comparison gives another term, not a truth value."""

    # While shipped code runs, this says which way each of its branches goes.
    choose: ClassVar[Callable[[Any], bool] | None] = None

    def __init__(self, expr: Any) -> None:
        self.expr = expr

    __add__ = __radd__ = _binary(operator.add)
    __rsub__ = _binary(operator.sub, swap=True)
    __mul__ = __rmul__ = _binary(times)
    __truediv__ = _binary(lambda a, b: times(a, Reciprocal(b)))
    __rtruediv__ = _binary(lambda a, b: times(b, Reciprocal(a)))
    __ge__ = _binary(lambda a, b: NonNegative(a - b))
    __le__ = _binary(lambda a, b: NonNegative(b - a))
    __gt__ = _binary(lambda a, b: Not(NonNegative(b - a)))
    __lt__ = _binary(lambda a, b: Not(NonNegative(a - b)))
    __eq__ = _binary(lambda a, b: IsZero(a - b))
    __ne__ = _binary(lambda a, b: Not(IsZero(a - b)))

    def __sub__(self, other: Any) -> Any:
        return -other if isinstance(other, float) and math.isinf(other) else self + -other

    def __neg__(self) -> "Term":
        return Term(-self.expr)

    def __abs__(self) -> Any:
        return maximum(self, -self)

    def __pow__(self, power: Any) -> Any:
        if power == 0.5:
            return sqrt(self)
        if power < 0:
            return 1 / self**-power
        return Term(reduce(times, [self.expr] * power, TRUE))

    def __rpow__(self, base: int) -> Any:
        if self.expr.is_integer and isinstance(base, int) and base > 0:
            return Term(Power(base, self.expr))
        raise ProofError(f"{base} ** {self} is not supported")

    def __and__(self, other: Any) -> Any:
        return both(self, other)

    def __or__(self, other: Any) -> Any:
        return ~both(~self, ~term(other))

    def __invert__(self) -> Any:
        return Term(Not(condition(self)))

    def __bool__(self) -> bool:
        c = condition(self)
        if c.is_Rational:
            return bool(c)
        if Term.choose is None:
            raise ProofError(f"{self} has no truth value; use &, | and where, or `run`")
        return Term.choose(c)

    def __repr__(self) -> str:
        return str(self.expr)


def term(value: Any) -> Any:
    """Return a number as a term."""
    return Term(expression(value))


def both(*conditions: Any) -> Any:
    """Return the condition that all of these hold."""
    return Term(And(*map(condition, conditions)))


def implies(premise: Any, conclusion: Any) -> Any:
    """Return the condition that `conclusion` holds if `premise` does."""
    return Term(Implies(condition(premise), condition(conclusion)))


def between(low: Any, x: Any, high: Any) -> Any:
    """Return the condition low ≤ x ≤ high."""
    return both(term(x) >= low, term(x) <= high)


def where(c: Any, a: Any, b: Any) -> Any:
    """Return a if c holds, and b if not."""
    return Term(If(condition(c), expression(a), expression(b)))


def maximum(a: Any, b: Any) -> Any:
    """Return the greater, in a form that does not depend on the order of the two."""
    a, b = sorted(map(term, (a, b)), key=lambda x: x.expr.sort_key())
    return where(a >= b, a, b)


def minimum(a: Any, b: Any) -> Any:
    """Return the lesser."""
    return where(term(a) <= b, a, b)


def sqrt(x: Any) -> Any:
    """Return √x."""
    return Term(Root(expression(x)))


def exp(x: Any) -> Any:
    """Return e^x. The checker knows nothing of it but what a cited theorem says."""
    return Term(Exp(expression(x)))


def log(x: Any) -> Any:
    """Return ln x, of which the same is true."""
    return Term(Log(expression(x)))


class Names:
    """The source of symbols that occur nowhere else."""

    _count = itertools.count()

    @classmethod
    def restart(cls) -> None:
        """Begin a theorem, whose questions to Z3 then do not depend on what ran before."""
        cls._count = itertools.count()

    @classmethod
    def index(cls) -> Any:
        """Return a new whole number, 0 or more."""
        return sympy.Symbol(f"#{next(cls._count):05}", integer=True, nonnegative=True)

    @classmethod
    def real(cls) -> Any:
        """Return a new real number."""
        return sympy.Symbol(f"#{next(cls._count):05}")
