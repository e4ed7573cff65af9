"""Where §5 and §6 of the wMTL paper are wrong or silent, each with a counterexample."""

import numpy as np
import sympy

from proofs import (
    Equal,
    Greater,
    Steps,
    array,
    check,
)
from proofs.algebra import cleared
from proofs.multitask import paper
from proofs.multitask.evaluated.code_model import shipped
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask.penalties import Family
from reference.solutions.weighted import gate_and_experts

R = sympy.Rational
TWO_BY_TWO = "At d = 1, T = 2. There are two tasks and two classes."


@check(calls=[gate_and_experts])
def last_step() -> Steps:
    """Gate times expert is not one softmax."""
    yield Equal(
        r"p_{\text{nested}}(+ \mid x) = 7/12, \qquad p_{\text{joint}}(+ \mid x) = 3/5",
        [shipped(name, [1, 1], [[1, 1], [2, 1]])[2][0] for name in paper.NORMALIZERS],
        [R(7, 12), R(3, 5)],
    )
    yield Equal(
        r"p_{\text{nested}}(+ \mid x) = 11/24, \qquad p_{\text{joint}}(+ \mid x) = 7/13",
        [shipped(name, [1, 1], [[1, 3], [6, 3]])[2][0] for name in paper.NORMALIZERS],
        [R(11, 24), R(7, 13)],
    )


@check(calls=[gate_and_experts])
def offsets() -> Steps:
    """The experts do not determine the joint model."""
    yield Equal(
        r"p_{\text{joint}}(+ \mid x) = 3/7 \quad \text{and} \quad 7/13",
        [shipped("joint", [1, 1], [[1, 3], expert])[2][0] for expert in ([2, 1], [6, 3])],
        [R(3, 7), R(7, 13)],
    )


@check(calls=[gate_and_experts, Family.at])
def not_convex() -> Steps:
    """The objective of wMTL is not convex."""
    p = [
        [shipped(name, [s, 1 / s], [[s, 1], [1 / s, 1]])[2][0] for s in (R(1, 2), R(1), R(2))]
        for name in paper.NORMALIZERS
    ]
    yield Equal(
        r"""p_{\text{nested}}(+ \mid x) = \frac35,\ \frac12,\ \frac35, \qquad
        p_{\text{joint}}(+ \mid x) = \frac{17}{27},\ \frac12,\ \frac{17}{27}""",
        p,
        [[R(3, 5), R(1, 2), R(3, 5)], [R(17, 27), R(1, 2), R(17, 27)]],
    )
    yield Greater(
        r"1 - \frac{1}{2p} > 4\lambda",
        [1 - 1 / (2 * row[0]) for row in p],
        [spectral_sum(R(1, 100), 0, 0).at(np.array([2]))] * 2,
    )


@check(calls=[gate_and_experts])
def unlabelled() -> Steps:
    """The objective of wMTL ignores the task labels."""
    g, e = array("g", 2, positive=True), array("e", 2, 3, positive=True)
    yield Equal(
        r"p(y \mid x) \text{ before} = p(y \mid x) \text{ after}",
        [shipped(name, g, e)[2] for name in paper.NORMALIZERS],
        [shipped(name, g[::-1], e[::-1])[2] for name in paper.NORMALIZERS],
        by=cleared,
    )


@check()
def grid() -> Steps:
    """The grid has ten values."""
    yield Equal(r"\frac{17/4 - 2}{1/4} + 1 = 10", (R(17, 4) - 2) / R(1, 4) + 1, 10)
