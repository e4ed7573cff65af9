"""The convex conjugates of the four losses."""

from typing import Any

import cvxpy as cp
import numpy as np
import sympy

from proofs import (
    Agrees,
    AtLeast,
    Chapter,
    Equal,
    Greater,
    Proof,
    all_sizes,
    array,
    claim,
    fixed_sizes,
    rationals,
)
from proofs.multitask import paper
from proofs.multitask.algebra import at, cleared, flat, floats, log, run
from reference.certificate.multitask import losses as shipped
from reference.dual.multitask import losses as dual
from reference.primal import losses as primal

INTRODUCTION = r"""
    To prove that no $W$ does better than ours, we need a lower bound on the objective. A convex
    function lies above each of its tangents, so tangents are the material for such a bound. The
    paper has none of this; it is what the [dual and the certificate](mtl-dual.md) are built from.

    The *convex conjugate* of a function $\ell$ lists its tangents by their slope $g$:

    $$\ell^*(g) = \sup_z \; \langle g, z \rangle - \ell(z) .$$

    The highest line of slope $g$ that stays below $\ell$ is $\langle g, z \rangle - \ell^*(g)$. If
    there is no such line, $\ell^*(g) = \infty$, and $g$ is outside the conjugate's *domain*. The
    height of $\ell$ above the line is the *Fenchel-Young gap*,

    $$\ell(z) + \ell^*(g) - \langle g, z \rangle \ge 0 ,$$

    which is 0 exactly when $g$ is a slope of $\ell$ at $z$. So to prove a formula for $\ell^*$, we
    show that its gap is never negative, and that it reaches 0. Below, $\ell$ is the loss of one row
    as a function of its score $z$, with the target $y$ held fixed.
"""
ONE_ROW = "The loss has one score, which is a symbol."
SIGNS = np.array([[1], [-1]])


def gap(name: str, y: Any, z: Any, g: Any) -> Any:
    """Return each row's Fenchel-Young gap, from the certificate's loss and conjugate."""
    loss = shipped.LOSSES[name]
    return run(loss.value, y, z) + run(loss.conjugate, y, g) - (g * z).sum(axis=1)


@claim(
    "The conjugate of the squared loss",
    all_sizes(ONE_ROW),
    calls=[shipped.squared, shipped.squared_conjugate, shipped.squared_gradient],
)
def squared() -> Proof:
    r"""For $\ell(z) = (y - z)^2$, the conjugate is $\ell^*(g) = gy + g^2/4$."""
    y, z, g = (array(name, 1, 1) for name in "yzg")
    yield "The gap is a square,"
    yield Equal(
        r"(y - z)^2 + gy + \frac{g^2}{4} - gz = \left(z - y - \frac{g}{2}\right)^2",
        gap("squared", y, z, g),
        (z - y - g / 2)[0] ** 2,
    )
    yield r"and for any $g$ it vanishes at $z = y + g/2$, where the slope is"
    yield Equal(r"\ell'(y + g/2) = g", shipped.squared_gradient(y, y + g / 2), g)


@claim(
    "The conjugate of the hinge loss",
    all_sizes(ONE_ROW + " Both classes and both sides of the margin are checked."),
    calls=[shipped.hinge, shipped.hinge_conjugate, shipped.hinge_gradient],
)
def hinge() -> Proof:
    r"""
    For $\ell(z) = \max(0, 1 - yz)$ with $y = \pm 1$, write $g = -ya$. Then $\ell^*(g) = -a$ if
    $0 \le a \le 1$, and it is infinite otherwise.
    """
    a, m, y = sympy.Symbol("a", real=True), sympy.Symbol("m", positive=True), SIGNS
    yield r"A score is short of the margin or past it, by some $m \ge 0$. The gap is"
    yield Equal(
        r"(1 - a)\,m \ \text{ if } yz = 1 - m, \qquad a\,m \ \text{ if } yz = 1 + m",
        [gap("hinge", y, y * (1 + side * m), -y * a) for side in (-1, 1)],
        [[(1 - a) * m] * 2, [a * m] * 2],
    )
    yield r"""
        For $a$ in $[0, 1]$ neither is negative, and both vanish at $m = 0$. For any other $a$, one
        of them falls without limit as $m$ grows. Off the margin, a gap of 0 needs
    """
    yield Equal(
        r"g = -y \ \text{ if } yz < 1, \qquad g = 0 \ \text{ if } yz > 1",
        [shipped.hinge_gradient(y, y * (1 + side * m)) for side in (-1, 1)],
        [-y, 0 * y],
    )


@claim(
    "Relative entropy is never negative",
    all_sizes("The steps are for one outcome, and are summed."),
)
def gibbs() -> Proof:
    r"""
    For distributions $p$ and $q$, the *relative entropy*
    $\mathrm{KL}(p \Vert q) = \sum_k p_k \ln(p_k / q_k)$ is at least 0, with equality only at
    $p = q$. We read $0 \ln 0$ as 0.
    """
    p, q, u = sympy.symbols("p q u", positive=True)
    h = p * sympy.log(p / q) - p + q
    yield r"""
        The two remaining losses need this fact. Let $h(p) = p \ln(p/q) - p + q$. Since $p$ and $q$
        both sum to 1, the relative entropy is the sum of $h$ over the outcomes. Now
    """
    yield Greater(r"h''(p) = 1/p > 0", h.diff(p, 2), 0)
    yield r"so $h$ is strictly convex. Its tangent at $p = q$ is 0, and it lies above that:"
    tangent = (h + h.diff(p) * u).subs(p, q)
    yield Equal(r"q + h(q) + h'(q)\,u = q \quad \text{for all } u", q + tangent, q)
    yield r"At $p = 0$ the term is"
    yield AtLeast(r"h(0) = q \ge 0", sympy.limit(h, p, 0), 0)


@claim(
    "The conjugate of the logistic loss",
    all_sizes(ONE_ROW + " The ends of the interval follow by continuity."),
    calls=[shipped.logistic, shipped.logistic_conjugate, shipped.logistic_gradient],
)
def logistic() -> Proof:
    r"""
    For $\ell(z) = \ln(1 + e^{-yz})$ with $y = \pm 1$, write $g = -ya$. Then
    $\ell^*(g) = a \ln a + (1 - a) \ln(1 - a)$ if $0 \le a \le 1$, and it is infinite otherwise.
    """
    u, v = sympy.symbols("u v", positive=True)
    a, b, y = 1 / (1 + u), 1 / (1 + v), SIGNS
    z = y * sympy.log(v)
    yield r"""
        Let $b = 1/(1 + e^{yz})$ be the probability that the model gives the wrong class. The gap is
        the relative entropy of two coins:
    """
    yield Equal(
        r"\ell(z) + \ell^*(g) - gz = a \ln\frac{a}{b} + (1 - a) \ln\frac{1 - a}{1 - b}",
        gap("logistic", y, z, -y * a),
        [a * sympy.log(a / b) + (1 - a) * sympy.log((1 - a) / (1 - b))] * 2,
        by=cleared,
    )
    yield r"It is never negative, and vanishes at $a = b$, which is the slope:"
    yield Equal(r"\ell'(z) = -yb", run(shipped.logistic_gradient, y, z), -y * b)
    yield r"""
        As $z$ varies, $b$ takes every value between 0 and 1. The loss is nowhere steeper, so a line
        with $a$ outside $[0, 1]$ must cross it.
    """


@claim(
    "The conjugate of the softmax loss",
    all_sizes("The step is for one class, with the normaliser as a symbol, and is summed."),
)
def softmax() -> Proof:
    r"""
    Let $\ell(z) = \ln \sum_k e^{z_k} - \langle y, z \rangle$, where $y$ is a distribution over
    classes, usually all on the true one. Then $\ell^*(g) = \sum_k p_k \ln p_k$ if $p = y + g$ is a
    distribution, and it is infinite otherwise.
    """
    p, C = sympy.symbols("p C", positive=True)
    y, z = sympy.symbols("y z", real=True)
    yield r"""
        Let $C = \sum_k e^{z_k}$, and let $q_k = e^{z_k} / C$ be the model's probabilities. As the
        $p_k$ sum to 1, we can share $\ln C$ among the classes. The part of the gap for class $k$ is
    """
    yield Equal(
        r"(p_k \ln C - y_k z_k) + p_k \ln p_k - g_k z_k = p_k \ln\frac{p_k}{q_k}",
        p * sympy.log(C) - y * z + p * sympy.log(p) - (p - y) * z,
        p * sympy.log(p / (sympy.exp(z) / C)),
    )
    yield r"""
        So the gap is $\mathrm{KL}(p \Vert q)$. It vanishes at $z_k = \ln p_k$, or in the limit if
        some $p_k$ is 0, and the gradient is $q - y$. If $p$ does not sum to 1, adding a constant to
        every score drives $\langle g, z \rangle - \ell(z)$ to infinity. If some $p_k$ is negative,
        lowering $z_k$ does. Being the highest of these lines at every $z$, the loss is convex.
    """


@claim(
    "The three routes compute these losses",
    fixed_sizes("The first step is on symbols, with the scores in one order.", K=3, n=4),
    calls=[
        shipped.multinomial,
        shipped.multinomial_conjugate,
        shipped.multinomial_gradient,
        *primal.LOSSES.values(),
        dual.Squared.expand,
        dual.Hinge.expand,
        dual.Softmax.expand,
    ],
)
def evaluated() -> Proof:
    r"""The code of each route agrees with the losses, slopes and conjugates above."""
    u, v, c = sympy.symbols("u v c", positive=True)
    z = np.array([[c - sympy.log(1 + u), c, c - sympy.log(1 + u) - sympy.log(1 + v)]])
    q = np.array([[1 + v, (1 + u) * (1 + v), 1]])
    p, y = array("p", 1, 3, positive=True), np.array([sympy.sympify(["1/4", "3/4", "0"])])
    p, q = p / p.sum(), q / q.sum()
    yield "The certificate's softmax loss runs on symbols:"
    yield Equal(
        r"\ell(z) + \ell^*(p - y) - \langle p - y, z \rangle = \mathrm{KL}(p \Vert q)",
        gap("multinomial", y, z, p - y),
        (p * log(p / q)).sum(axis=1),
        by=cleared,
    )
    yield Equal(r"\nabla \ell(z) = q - y", run(shipped.multinomial_gradient, y, z), q - y)
    yield r"""
        The rest is floating-point code. The dual route weighs row $i$ by $s_i$, and finds the
        conjugate from the tangent at $z$, as $\ell^*(g) = \langle g, z \rangle - \ell(z)$ with
        $g = \nabla \ell(z)$. We test it against sympy's derivatives, and test the cvxpy losses too.
    """
    for name in paper.LOSSES:
        yield Agrees(
            rf"""\text{{{name}:}} \quad \ell, \quad \textstyle\sum_i s_i \ell, \quad
            s_i \nabla \ell, \quad s_i \nabla^2 \ell, \quad -\sum_i s_i \ell^*(\nabla \ell)""",
            *_both_ways(name),
        )


def _both_ways(name: str) -> tuple[list[Any], list[Any]]:
    """Return what the primal and dual routes compute at a generated point, and the exact values."""
    K = 3 if name == "multinomial" else 1
    Y = {"squared": rationals(1, 4, 1), "multinomial": np.eye(3, dtype=int)[[0, 2, 1, 2]]}.get(
        name, np.array([[1], [-1], [-1], [1]])
    )
    Z, E, s, z = rationals(2, 4, K), rationals(3, 4, K), abs(rationals(4, 4, 1)), array("z", 4, K)
    if name == "hinge":  # Far enough from the kink for the smoothed loss to have the same slope.
        Z = Y * np.array(sympy.sympify([["-1/2"], ["3/2"], ["-2"], ["3"]]))
    point = dict(zip(z.flat, Z.flat, strict=True))
    values = np.array([paper.loss(name, *row) for row in zip(Y, z, strict=True)])
    total = s[:, 0] @ values
    slopes = s * np.array([[values[i].diff(entry) for entry in z[i]] for i in range(4)])
    bends = [(slopes[i] @ E[i]).diff(entry) for i in range(4) for entry in z[i]]
    G = at(slopes, point)
    offset = -s[:, 0] @ [paper.loss_conjugate(name, *row) for row in zip(Y, G / s, strict=True)]

    y, weights = floats(Y), floats(s)
    if name == "logistic":  # A softmax over the scores (0, z).
        loss: dual.Loss = dual.Softmax(np.hstack([1 - y, 1 + y]) / 2, weights, np.eye(2)[1:])
    elif name == "multinomial":
        loss = dual.Softmax(y, weights, np.eye(K))
    else:
        loss = (dual.Hinge if name == "hinge" else dual.Squared)(y, weights)
    found, rows = loss.expand(floats(Z)), primal.LOSSES[name](y, cp.Constant(floats(Z))).value
    return (
        flat(rows, loss.value(floats(Z)), found.gradient, found.curvature(floats(E)), found.offset),
        flat(at(values, point), at(total, point), G, at(np.array(bends), point), offset),
    )


CHAPTER = Chapter(
    "mtl-losses",
    "The losses and their conjugates",
    "The tangents of the squared, hinge, logistic and softmax losses.",
    [INTRODUCTION, squared, hinge, gibbs, logistic, softmax, evaluated],
)
