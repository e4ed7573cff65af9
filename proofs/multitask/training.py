"""The two stages of §5.2: the convex start, the gradients, the majoriser and stationarity."""

import numpy as np
import sympy

from proofs import (
    Agrees,
    AtLeast,
    Chapter,
    Equal,
    Proof,
    all_sizes,
    array,
    claim,
    fixed_sizes,
)
from proofs.multitask import paper, routes
from proofs.multitask.algebra import cleared, flat, run
from reference.dual.multitask.losses import contrasts
from reference.primal.solving.mixture import mixture_loss

INTRODUCTION = r"""
    §5.2 trains [the model](wmtl-model.md) by minimising

    $$E(W) = f(W) + R(W), \qquad f(W) = -\sum_i \ln \sum_l p(y_i, l \mid x_i) .$$

    One penalty covers the gate and all the experts: $\lambda \lVert W \rVert_*^2$ for MTFL and
    MTRL, or $\lambda \lVert W \rVert_F^2$ for STL. The sum inside the logarithm makes $E$
    [not convex](errata.md#the-objective-of-wmtl-is-not-convex), so the starting point matters. The
    paper works in two stages. *Stage 1* uses the tasks of the training rows, and *stage 2* descends
    on $E$ from there. The paper reports that stage 2 can often be left out.

    Both stages rest on one function. Give row $i$ a distribution $r_i$ over the tasks, and define

    $$Q(W; r) = -\sum_i \sum_l r_{il} \ln p(y_i, l \mid x_i) .$$

    Stage 1 minimises $Q + R$ under the nested model, with $r_{il} = 1/m$ for each of the $m$ known
    tasks of row $i$. A row with no task is left out. (The paper gives stage 1 no formula, so this
    is [our reading](errata.md#the-objective-of-wmtl-ignores-the-task-labels).) Stage 2 takes $r$
    from the model itself.
"""


@claim("With the tasks given, the problem is convex", all_sizes("The steps are for one term."))
def convex() -> Proof:
    r"""Under either normaliser, $Q$ is a sum of softmax losses, and so is convex in $W$."""
    r, N, C, C_l = sympy.symbols("r N C C_l", positive=True)
    a, z = sympy.symbols("a z", real=True)
    g, e, log = sympy.exp(a), sympy.exp(z), sympy.log
    yield r"""
        Take one row, with the scores $a_l = \langle x, w_l \rangle$ and
        $z_{kl} = \langle x, w_{(k,l)} \rangle$. Their exponentials are $g_l$ and $e_{kl}$, and
        $N$, $C_l$ and $C$ are [the normalisers](wmtl-model.md). The nested term splits in two:
    """
    yield Equal(
        r"-r_l \ln p_{\text{nested}}(y, l \mid x) = r_l (\ln N - a_l) + r_l (\ln C_l - z_{yl})",
        -r * log(g / N * e / C_l),
        r * (log(N) - a) + r * (log(C_l) - z),
    )
    yield r"""
        The first parts sum to the gate's
        [softmax loss](mtl-losses.md#the-conjugate-of-the-softmax-loss)
        with the target $r$. The second is expert $l$'s loss, with the weight $r_l$. So stage 1 is
        ordinary multi-task learning with the gate as one more task, and
        [the dual](mtl-dual.md) certifies it. The joint term is
    """
    yield Equal(
        r"-r_l \ln p_{\text{joint}}(y, l \mid x) = r_l \left(\ln C - (a_l + z_{yl})\right)",
        -r * log(g * e / C),
        r * (log(C) - (a + z)),
    )
    yield r"These sum to one softmax loss over all $TK$ pairs, whose scores are linear in $W$."


@claim(
    "The optimum of stage 1 is centred",
    all_sizes("The number of columns and their sums are symbols. The test is at $K = 3$."),
    calls=[contrasts],
)
def centred() -> Proof:
    r"""At every optimum of stage 1, the gate's columns sum to 0, and so do each expert's."""
    K, squares = sympy.symbols("K squares", positive=True)
    total = sympy.Symbol("total", real=True)
    mean = total / K
    yield r"""
        Subtract from such a group of $K$ columns their mean. A softmax does not change, so $Q$ does
        not. Hold the best [feature covariance](mtl-trace-norm.md) $D$ fixed, or take $D = I$ for
        STL. Along each eigenvector of $D$, the penalty is a positive multiple of $\sum_k w_k^2$,
        where $w_k$ is the coordinate of column $k$. With $\bar w$ for their mean,
    """
    yield Equal(
        r"\sum_k (w_k - \bar w)^2 = \sum_k w_k^2 - K \bar w^2",
        squares - 2 * mean * total + K * mean**2,
        squares - K * mean**2,
    )
    yield r"""
        So the penalty falls unless the mean was 0, and choosing $D$ afresh can only lower it again.
        The dual route therefore keeps $K - 1$ columns for each group, in an orthonormal basis $H$
        of the vectors that sum to 0:
    """
    H = contrasts(3)
    yield Agrees(
        r"H H^\top = I, \qquad H^\top H = I - \tfrac1K \mathbf{1}\mathbf{1}^\top",
        flat(H @ H.T, H.T @ H),
        flat(sympy.eye(2), sympy.eye(3) - sympy.ones(3) / 3),
    )


@claim("The majoriser of stage 2", all_sizes("The step is for one row and task, and is summed."))
def majoriser() -> Proof:
    r"""
    For any distributions $r_i$, we have $f(W) \le Q(W; r) + \sum_{i,l} r_{il} \ln r_{il}$. Equality
    holds exactly when each $r_i$ is the *posterior* over tasks,

    $$h_{il} = \frac{p(y_i, l \mid x_i)}{p(y_i \mid x_i)} .$$
    """
    r, term, total = sympy.symbols("r term total", positive=True)
    log = sympy.log
    yield r"The $r_l$ of a row sum to 1, so we can share its part of $f$ among the tasks:"
    yield Equal(
        r"-r_l \ln p(y, l \mid x) + r_l \ln r_l + r_l \ln p(y \mid x) = r_l \ln\frac{r_l}{h_l}",
        -r * log(term) + r * log(r) + r * log(total),
        r * log(r / (term / total)),
    )
    yield r"""
        The bound thus exceeds $f$ by $\sum_i \mathrm{KL}(r_i \Vert h_i)$, which is
        [never negative](mtl-losses.md#relative-entropy-is-never-negative).

        Fix $r$ at the posterior of the current $W$, and let $U$ be the bound plus $R$. It is a
        *majoriser*: it lies above $E$, and touches it at $W$. It is also convex, so we can find its
        minimiser $W'$. Then

        $$E(W') \le U(W') \le U(W) = E(W) .$$

        Repeating this is the *expectation-maximisation* algorithm, which the primal route uses. The
        dual route works on $E$ directly, with its first and second derivatives.
    """


@claim(
    "The gradients of stage 2",
    fixed_sizes("The scores of one row are symbols, and $f$ is a sum over rows.", T=2, K=3),
    calls=[mixture_loss],
)
def gradients() -> Proof:
    r"""
    A row's term of $f$ has the derivatives below, where $[k = y]$ is 1 for the true class and 0 for
    the others. If row $i$ of $G$ holds them and row $i$ of $X$ is $x_i$, then
    $\nabla f(W) = X^\top G$.
    """
    g, e = array("g", 2, positive=True), array("e", 2, 3, positive=True)
    y, Z = np.array([0, 1, 0]), paper.scores(g, e)
    yield r"""
        The derivative of $-\ln \sum_l p(y, l \mid x)$ is the mean of those of $-\ln p(y, l \mid x)$
        under the posterior $h$. So $f$ has the gradient of its majoriser, where each softmax loss
        gives "prediction minus target". We compare these formulas, and the shipped ones, with
        sympy's derivatives of the printed likelihood:
    """
    for name, tex in [
        ("nested", r"h_l \left(p(k \mid x, l) - [k = y]\right)"),
        ("joint", r"p(k, l \mid x) - h_l\,[k = y]"),
    ]:
        terms = paper.terms(name, g, e)
        p, h = terms.sum(axis=0) @ y, terms @ y / (terms.sum(axis=0) @ y)
        by_score = [-entry * p.diff(entry) / p for entry in flat(g, e)]  # d/d(ln u) = u d/du
        f, posterior, G = run(mixture_loss, y[None], Z, name)
        yield Equal(
            rf"""\text{{{name}:}} \quad \frac{{\partial f}}{{\partial a_l}} = p(l \mid x) - h_l,
            \qquad \frac{{\partial f}}{{\partial z_{{kl}}}} = {tex}""",
            flat(paper.slopes(name, terms, y), G, posterior, sympy.exp(-f)),
            flat(by_score, by_score, h, p),
            by=cleared,
        )
    yield r"""
        In both, $p(l \mid x)$ is the model's own gate. The gate learns to imitate the posterior.
        A nested expert learns from a row only as far as the posterior holds it responsible.
    """


@claim("What stationarity measures", all_sizes("The values and inner products are symbols."))
def stationarity() -> Proof:
    r"""
    Let $M = \nabla f(W)$, and let $\Delta = R(W) + R^*(-M) + \langle M, W \rangle$. Then
    $\Delta \ge 0$, with equality exactly at a stationary point of $E$. No $V$ brings the majoriser
    at $W$ lower than $E(W) - \Delta$.
    """
    f, R, R_star, at_W, at_V = sympy.symbols("f R R_star at_W at_V", real=True)
    above_tangent, slack = sympy.symbols("above_tangent slack", positive=True)
    yield r"""
        $\Delta$ is the penalty's Fenchel-Young gap. It is 0 exactly when $-M$ is a slope of $R$ at
        $W$, which is what *stationary* means for a penalty with kinks. The majoriser's loss is
        convex, and has the value $f(W)$ and the gradient $M$ at $W$, so it lies above that tangent.
        Also $R(V) \ge -\langle M, V \rangle - R^*(-M)$. Together,
    """
    yield AtLeast(
        r"U(V) \ge f(W) - \langle M, W \rangle - R^*(-M) = E(W) - \Delta",
        (f + at_V - at_W + above_tangent) + (-at_V - R_star + slack),
        f + R - (R + R_star + at_W),
    )
    yield r"""
        A solution's `stationarity` is $\Delta / E(W)$. It bounds the fraction by which one more
        step can lower the majoriser. A value of 0 does not say that $W$ is a minimum of $E$, even a
        local one, so stage 2 has no certificate.
    """


CHAPTER = Chapter(
    "wmtl-training",
    "Training wMTL",
    "A convex first stage, and a second that descends to a stationary point.",
    [INTRODUCTION, convex, centred, majoriser, gradients, stationarity, routes.evaluated],
)
