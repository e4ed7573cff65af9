"""The conjugate of the penalty, and the shrinkage of singular values."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Agrees,
    AtLeast,
    Chapter,
    Equal,
    Proof,
    all_sizes,
    cited,
    claim,
    fixed_sizes,
    symbolic,
)
from proofs.multitask import paper
from proofs.multitask.algebra import Signed, flat, floats
from reference.certificate.multitask import penalty as certificate
from reference.dual.multitask import penalty as dual
from reference.dual.multitask.envelope import Envelope
from reference.primal import penalties as primal

INTRODUCTION = r"""
    [The last chapter](mtl-losses.md) found the tangents of the losses. This one finds those of
    [the penalty](mtl-trace-norm.md#what-follows),

    $$R(W) = \alpha \lVert W \rVert_*^2 + \beta \lVert W \rVert_* + \gamma \lVert W \rVert_F^2,
    \qquad R^*(M) = \sup_W \; \langle M, W \rangle - R(W) .$$

    The slope $M$ is a matrix of the shape of $W$. Write $\sigma_1 \ge \sigma_2 \ge \dots$ for the
    singular values of $W$, and $m_1 \ge m_2 \ge \dots$ for those of $M$. The largest, $m_1$, is the
    *spectral norm* $\lVert M \rVert_2$. The positive part $\max(c, 0)$ is written $c_+$.
"""
MIXES = [(2, 0, 0), (2, 3, 0), (0, 0, 3), (0, 3, 2), (5, 1, 1), (2, 1, 3), (1, 0, 9), (1, 10, 2)]


@claim(
    "Only the singular values matter",
    cited('Mirsky, "A trace inequality of John von Neumann" (1975).'),
)
def von_neumann() -> Proof:
    r"""
    $\langle M, W \rangle \le \sum_k m_k \sigma_k$, with equality if $M$ and $W$ have the same
    singular vectors in the same order.
    """
    yield r"""
        The penalty depends on $\sigma$ alone, so the best $W$ takes the singular vectors of $M$.
        With $S = \sum_k \sigma_k$, what remains is a problem about numbers:

        $$R^*(M) = \sup_{\sigma \ge 0} \; \sum_k \left((m_k - \beta)\,\sigma_k
        - \gamma \sigma_k^2\right) - \alpha S^2 .$$
    """


@claim(
    "The conjugate of the penalty",
    all_sizes("The steps are for one singular value, and their sum is a symbol."),
    calls=[certificate.quadratic_conjugate],
)
def conjugate() -> Proof:
    r"""
    Let $u_k = (m_k - \beta)_+$. For $\alpha, \gamma > 0$,

    $$R^*(M) = \min_{\tau \ge 0} \; \frac{\tau^2}{4\alpha}
    + \sum_k \frac{(u_k - \tau)_+^2}{4\gamma} .$$

    With $\gamma = 0$ it is $u_1^2 / 4\alpha$, and with $\alpha = 0$ it is $\sum_k u_k^2 / 4\gamma$.
    With both 0, it is 0 if $m_1 \le \beta$, and infinite otherwise.
    """
    alpha, gamma, tau, S, sigma, c = sympy.symbols("alpha gamma tau S sigma c", positive=True)
    yield r"""
        Only $\alpha S^2$ ties the singular values together. Untie them by charging a price $\tau$
        for each unit of $S$: subtract $\tau \sigma_k$ from each term, and add $\tau S$ back. Then
    """
    yield Equal(
        r"\tau S - \alpha S^2 = \frac{\tau^2}{4\alpha} - \frac{(\tau - 2\alpha S)^2}{4\alpha}",
        tau * S - alpha * S**2,
        certificate.quadratic_conjugate(np.array([tau]), alpha)
        - (tau - 2 * alpha * S) ** 2 / (4 * alpha),
    )
    yield r"Term $k$ now has the slope $c = m_k - \beta - \tau$. If $c > 0$, complete the square:"
    yield Equal(
        r"c\,\sigma_k - \gamma \sigma_k^2"
        r" = \frac{c^2}{4\gamma} - \frac{(c - 2\gamma\sigma_k)^2}{4\gamma}",
        c * sigma - gamma * sigma**2,
        certificate.quadratic_conjugate(np.array([c]), gamma)
        - (c - 2 * gamma * sigma) ** 2 / (4 * gamma),
    )
    yield r"If $c \le 0$, the best choice is $\sigma_k = 0$:"
    yield AtLeast(r"0 \ge c\,\sigma_k - \gamma \sigma_k^2", 0, -c * sigma - gamma * sigma**2)
    yield r"""
        So *every* $\tau \ge 0$ gives an upper bound on $R^*(M)$, and an inexact $\tau$ cannot make
        a certificate false. The bound is reached when the subtracted squares vanish, at

        $$\sigma_k = \frac{(u_k - \tau)_+}{2\gamma}, \qquad \tau = 2\alpha S .$$

        The next claim finds this $\tau$. If $\gamma = 0$, take $\tau = u_1$ and put all of
        $S = \tau / 2\alpha$ on $\sigma_1$. If $\alpha = 0$, take $\tau = 0$. If both are 0, the
        expression is linear in $\sigma$, and is bounded only if no slope is positive.
    """


@claim("The best price has a closed form", all_sizes("The count $k$ and the sum are symbols."))
def level() -> Proof:
    r"""
    The best $\tau$ is the greatest of $\tau_k = (u_1 + \dots + u_k) / (k + \gamma/\alpha)$.
    """
    alpha, gamma, tau, k, U = sympy.symbols("alpha gamma tau k U", positive=True)
    yield r"""
        The two conditions above say that $\sum_j (u_j - \tau)_+ = \tau\gamma/\alpha$. The $u_j$
        fall, so the positive terms come first, and their sum is the greatest partial sum. (If
        $u = 0$, then $\tau = 0$.) We therefore need the greatest of these numbers to be 0:
    """
    yield Equal(
        r"\sum_{j \le k} (u_j - \tau) - \frac{\gamma}{\alpha}\,\tau"
        r" = \left(k + \frac{\gamma}{\alpha}\right)(\tau_k - \tau)",
        U - k * tau - gamma / alpha * tau,
        (k + gamma / alpha) * (U / (k + gamma / alpha) - tau),
    )
    yield r"Each has the sign of $\tau_k - \tau$, so that happens at $\tau = \max_k \tau_k$."


@claim(
    "The three routes compute that conjugate",
    fixed_sizes("The first step is on symbols, and the others are at chosen points.", rank=3, d=4),
    calls=[
        certificate.best_level,
        certificate.Penalty._conjugate,
        dual.Penalty.shrink,
        dual.Penalty.conjugate,
        primal.fenchel_slack,
    ],
)
def evaluated() -> Proof:
    r"""The code finds $\tau$, $\sigma$ and $R^*(M)$, whatever the rank of the best $W$."""
    found, expected = [], []
    for count in (1, 2, 3):
        weights, m, sigma, tau = _with_maximiser(count)
        alpha, beta, gamma = weights
        found += flat(
            certificate.best_level(m - beta, alpha, gamma), dual.Penalty(*weights).shrink(m, 0)
        )
        expected += flat(tau, sigma)
    yield r"""
        Choose $\sigma$ first, with one, two or three positive entries, and build an $m$ for which
        it meets the conditions. On these symbols, each comparison in the code has a certain answer:
    """
    yield Equal(
        r"\text{the code returns } \tau = 2\alpha S \text{ and } \sigma",
        found,
        expected,
    )
    m, mixes = np.array(sympy.sympify([9, 8, 2])), sympy.sympify(MIXES)
    values = [paper.penalty_conjugate(m, *mix) for mix in mixes]
    certified = symbolic(certificate.Penalty._conjugate)
    yield r"At $m = (9, 8, 2)$, for mixes of the three weights, we compare with a search by rank:"
    yield Equal(
        r"R^*(M) = \max_{\sigma \ge 0} \; \langle m, \sigma \rangle - R(\sigma)",
        [[certified(certificate.Penalty(*w), m), dual.Penalty(*w).conjugate(m)] for w in mixes],
        [[value] * 2 for value in values],
    )
    sigma = np.array(sympy.sympify([2, 5, 3]))
    M, W = paper.composed(m, 4, 3)[0], paper.composed(sigma, 4, 3)[0]
    yield "The primal route computes the penalty's Fenchel-Young gap, in floating point:"
    yield Agrees(
        r"R(W) + R^*(M) - \langle M, W \rangle",
        [primal.fenchel_slack(primal.Penalty(*mix), floats(W), floats(M)) for mix in MIXES],
        [paper.penalty(sigma, *w) + v - (M * W).sum() for w, v in zip(mixes, values, strict=True)],
    )


@claim(
    "The proximal step shrinks singular values",
    all_sizes("The first step is for one entry, and is summed. The test is at one 4 by 3 matrix."),
    calls=[Envelope.minimiser],
)
def proximal() -> Proof:
    r"""
    Let $Y$ have singular values $s_k$, and let $\rho > 0$. The $V$ that minimises
    $R(V) + \tfrac{\rho}{2} \lVert V - Y \rVert_F^2$ has the singular vectors of $Y$, and the values

    $$\sigma_k = \frac{(\rho s_k - \beta - 2\alpha S)_+}{\rho + 2\gamma} .$$
    """
    v, y, rho, gamma = sympy.symbols("v y rho gamma", real=True)
    yield "For each entry,"
    yield Equal(
        r"""\gamma v^2 + \frac{\rho}{2} (v - y)^2
        = \left(\gamma + \frac{\rho}{2}\right) v^2 - \rho y v + \frac{\rho}{2} y^2""",
        gamma * v**2 + rho * (v - y) ** 2 / 2,
        (gamma + rho / 2) * v**2 - rho * y * v + rho * y**2 / 2,
    )
    yield r"""
        So this is the problem solved above, with $M = \rho Y$ and with $\gamma + \rho/2$ for
        $\gamma$. Small singular values become exactly 0, which is how the penalty lowers the rank.
        The dual route takes this step in every round. With $(\alpha, \beta, \gamma) = (1, 2, 3)$,
        $\rho = 4$ and $s = (7, 9/2, 1)$, the formula gives $S = 3$ and
    """
    Y = paper.composed(np.array(sympy.sympify([7, "9/2", 1])), 4, 3)[0]
    yield Agrees(
        r"\sigma = (2, 1, 0)",
        Envelope(dual.Penalty(1, 2, 3), floats(Y), 4).minimiser(),
        paper.composed(np.array([2, 1, 0]), 4, 3)[0],
    )


def _with_maximiser(count: int) -> tuple[Any, Any, Any, Any]:
    """Return any (α, β, γ) and m > β whose maximiser has `count` positive entries, with σ and τ."""
    alpha, beta, gamma, *steps = Signed.symbols("alpha beta gamma a b c")
    sigma = np.cumsum(steps[:count])[::-1]
    tau = 2 * alpha * sigma.sum()
    u = list(tau + 2 * gamma * sigma)
    for k in range(count, 3):
        u.append((tau if k == count else u[-1]) / (1 + steps[k]))
    return (alpha, beta, gamma), np.array(u) + beta, [*sigma, *[0] * (3 - count)], tau


CHAPTER = Chapter(
    "mtl-shrinkage",
    "The penalty and its conjugate",
    "The tangents of the penalty, and how it lowers the rank.",
    [INTRODUCTION, von_neumann, conjugate, level, evaluated, proximal],
)
