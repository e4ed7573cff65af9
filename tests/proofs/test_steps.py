import numpy as np
import pytest
import sympy

from proofs import (
    Agrees,
    AtLeast,
    Differs,
    Equal,
    Greater,
    ProofError,
    rationals,
    symbolic,
)
from reference.dual.labeling import kernel

x, y = sympy.symbols("x y", real=True)
p = sympy.Symbol("p", positive=True)
A = sympy.MatrixSymbol("A", 2, 2)
TINY = sympy.Rational(1, 10**40)


@pytest.mark.parametrize(
    "step",
    [
        Equal("", (x**2 - y**2) / (x - y), x + y),
        Equal("", sympy.Matrix([[x, 0]]), [[x, 0]]),
        Equal("", sympy.log(2 * p), sympy.log(2) + sympy.log(p), by=sympy.expand_log),
        AtLeast("", x**2 + y**2, 2 * x * y),
        Greater("", 1, p / (1 + p)),
        Differs("", sympy.sqrt(2), sympy.Rational(99, 70)),
        Agrees("", [0.1 + 0.2, 0.0], [sympy.Rational(3, 10), 0]),
    ],
)
def test_a_true_step_passes(step):
    step.check()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Equal("", x, x + TINY), "not established"),
        (Equal("", [x, y], [x, x]), "not established"),
        (Equal("", sympy.sqrt(x**2), x), "not established"),
        (AtLeast("", x, 0), "not established"),
        (Greater("", x**2, 0), "not established"),
        (Differs("", x, y), "not established"),
        (Agrees("", 1 + 1e-9, 1), "not established"),
        (Agrees("", np.nan, 1), "not established"),
        (Equal("", 0.5 * x, x / 2), "not an exact"),
        (Equal("", p**0.5, p**0.5), "not an exact"),
        (Equal("", np.ones(1), [1]), "not an exact"),
        (Equal("", x / 3, x / 2, by=lambda e: e.evalf()), "not an exact"),
        (Agrees("", 0.5, 0.5), "not an exact"),
        (Equal("", x / 0, x / 0), "not an exact"),
        (Equal("", sympy.Trace(A), sympy.Trace(A)), "not an exact"),
        (Equal("", [], []), "shapes"),
        (Equal("", [[x, x]], [[x], [x]]), "shapes"),
        (Equal("", 0, 0), "vacuous"),
        (Equal("", 0, (x + 1) ** 2 - x**2 - 2 * x - 1), "vacuous"),
        (Equal("", x, y, by=lambda e: 0), "vacuous"),
        (Equal("", x, x, by=lambda e: e.diff(x)), "vacuous"),
        (AtLeast("", x, x), "vacuous"),
        (Greater("", 1, 2, by=abs), "vacuous"),
        (Differs("", x, x, by=lambda e: e + 1), "vacuous"),
        (Agrees("", 0.0, 0), "vacuous"),
    ],
)
def test_a_false_inexact_or_vacuous_step_is_refused(step, cause):
    with pytest.raises(ProofError, match=cause):
        step.check()


def test_symbolic_reads_literals_exactly_and_leaves_the_function_alone():
    assert symbolic(kernel.cosine_weight)(1, 2) == sympy.sqrt(2) / 2
    assert isinstance(kernel.cosine_weight(1, 2), float)


def test_generated_fractions_are_fixed():
    assert (8 * rationals(0, 3)).tolist() == [13, 11, -3]
