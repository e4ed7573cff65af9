"""The Fenchel dual of the multi-task objective, and the certificate that it gives."""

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
    array,
    cited,
    claim,
    fixed_sizes,
    rationals,
    symbolic,
)
from proofs.multitask import paper
from proofs.multitask.algebra import Signed, flat, floats
from reference.certificate.multitask import bounds as certificate
from reference.certificate.multitask import losses
from reference.certificate.multitask import penalty as penalties
from reference.certificate.multitask.intercepts import balanced
from reference.dual.multitask.losses import Squared
from reference.dual.multitask.model import Model, Term
from reference.dual.multitask.penalty import Penalty
from reference.problems import MultiTaskProblem
from reference.solutions import MultiTaskSolution

INTRODUCTION = r"""
    One objective covers MTFL, MTRL and STL. Row $i$ has a loss $\ell_i$ and a weight $s_i > 0$,
    and task $t$ may have an intercept $b_t$ that is not penalised. In the paper, $s_i = 1$ and
    $b = 0$.

    $$P(W, b) = \sum_i s_i\,\ell_i(z_i) + R(W), \qquad
    z_i = \langle x_i, w_t \rangle + b_t \ \text{ for } i \in t .$$

    Any $W$ gives an upper bound on the optimum. For a lower bound, we replace
    [each loss](mtl-losses.md) and [the penalty](mtl-shrinkage.md) by a tangent, with slopes that
    cancel. What is left does not depend on $W$, and lies below $P$ everywhere.

    A *dual point* $G$ gives each row a slope $G_i$. Under the softmax loss, $z_i$ and $G_i$ have an
    entry for each class, and each task has that many columns of $W$.
"""
CLOSING = r"""
    ## The duals written out

    Take $s_i = 1$. The dual maximises a term for the loss minus a term for the penalty. For two
    classes, $G_i = -y_i a_i$ with $0 \le a_i \le 1$. For more, $p_i = y_i + G_i$ is a distribution.

    | Loss | $-\sum_i \ell_i^*(G_i)$ |
    | --- | --- |
    | Squared | $-\sum_i (G_i y_i + G_i^2 / 4)$ |
    | Hinge | $\sum_i a_i$ |
    | Logistic | $-\sum_i (a_i \ln a_i + (1 - a_i) \ln(1 - a_i))$ |
    | Softmax | $-\sum_i \sum_k p_{ik} \ln p_{ik}$ |

    The matrix $M$ comes from $G$ as in the first claim, and the penalty's term is:

    | Model | $R^*(-M)$ |
    | --- | --- |
    | STL | $\lVert M \rVert_F^2 / 4\lambda$ |
    | MTFL, and MTRL at $\lambda_2 = 0$ | $\lVert M \rVert_2^2 / 4\lambda$ |
    | MTRL | [The general form](mtl-shrinkage.md#the-conjugate-of-the-penalty) |

    STL with the hinge loss is the familiar dual of a support vector machine for each task. MTFL
    changes one thing: the Frobenius norm becomes the spectral norm, which couples the tasks.
"""
TASKS = np.array([0, 0, 1, 1, 1, 2, 2])


@claim(
    "Slopes on the scores are a slope on the weights",
    fixed_sizes("Every entry is a symbol.", n=7, d=4, T=3, K=2),
    calls=[Model.scores, Model.adjoint],
)
def adjoint() -> Proof:
    r"""
    Let column $t$ of $M$ be $\sum_{i \in t} G_i x_i$. Without intercepts,
    $\sum_i \langle G_i, z_i \rangle = \langle M, W \rangle$.
    """
    X, W, G = array("x", 7, 4), array("w", 4, 3 * 2), array("g", 7, 2)
    model = Model([Term.of(X, np.bincount(TASKS), 2, Squared(G, G))], Penalty(0, 0, 1))
    Z, M = paper.task_scores(X, W, TASKS), symbolic(Model.adjoint)(model, [G]).T
    yield "The dual route computes the scores as defined,"
    yield Equal(r"z_i = \langle x_i, w_t \rangle", model.scores(W.T)[0], Z)
    yield "and collecting the terms of each column gives"
    yield Equal(
        r"""\sum_t \sum_{i \in t} G_i \langle x_i, w_t \rangle
        = \sum_t \Big\langle \sum_{i \in t} G_i x_i,\ w_t \Big\rangle = \langle M, W \rangle""",
        (G * Z).sum(),
        (M * W).sum(),
    )
    yield r"Intercepts add $\sum_t b_t \sum_{i \in t} G_i$, or 0 if each task's slopes cancel."


@claim(
    "Every dual point bounds the optimum",
    all_sizes(
        "The first step is for one row, and the sums in the second are symbols. The last claim, "
        "which reorders a finite sum, is checked by machine at one size only."
    ),
)
def weak_duality() -> Proof:
    r"""
    If there are intercepts, let the slopes of each task sum to 0. Then for all $W$ and $b$,

    $$P(W, b) \ge \mathcal{D}(G) = -\sum_i s_i\,\ell_i^*(G_i / s_i) - R^*(-M) .$$
    """
    s, gap, slack = sympy.symbols("s gap slack", positive=True)
    G, z, star, inner, R_star = sympy.symbols("G z star inner R_star", real=True)
    yield r"The Fenchel-Young gap of row $i$ at the slope $G_i / s_i$ is not negative, so"
    yield AtLeast(
        r"s_i\,\ell_i(z_i) \ge \langle G_i, z_i \rangle - s_i\,\ell_i^*(G_i / s_i)",
        s * (G / s * z - star + gap),
        G * z - s * star,
    )
    yield r"""
        By the last claim, the first terms on the right sum to $\langle M, W \rangle$. The penalty's
        tangent of slope $-M$ cancels that:
    """
    yield AtLeast(
        r"\langle M, W \rangle + R(W) \ge -R^*(-M)", inner + (-inner - R_star + slack), -R_star
    )
    yield r"""
        Add the two. The difference $P - \mathcal{D}$ is the sum of all the gaps. It is 0 exactly
        when each $G_i$ is a slope of $s_i \ell_i$ at $z_i$, and $-M$ is a slope of $R$ at $W$. A
        *certificate* is the pair of numbers $\mathcal{D}(G)$ and $P(W, b)$, which enclose the
        optimum wherever $G$ and $W$ came from.
    """


@claim(
    "The best dual point closes the gap",
    cited("Fenchel's duality theorem: Rockafellar, *Convex Analysis* (1970), §31."),
)
def strong_duality() -> Proof:
    r"""The greatest $\mathcal{D}(G)$ equals the infimum of $P$."""
    yield """
        The losses and the penalty are convex and finite everywhere, so the theorem applies. No
        certificate depends on it: it says only that a solver can bring the two bounds together.
    """


@claim(
    "A dual point can be scaled down",
    all_sizes("The first step is for one row, and the second reads only the largest value of $M$."),
    calls=[Penalty.dual_value],
)
def scaling() -> Proof:
    r"""
    Let $c = -\sum_i s_i\,\ell_i^*(G_i / s_i)$. If $\lVert M \rVert_2 > \beta$, then $\theta c$ is a
    lower bound on the optimum, where $\theta = \beta / \lVert M \rVert_2$.
    """
    t, loss = sympy.symbols("t loss", positive=True)
    theta, inner = 1 / (1 + t), sympy.Symbol("inner", real=True)
    yield r"""
        Under the plain trace norm, $\mathcal{D}(G) = -\infty$ for such a $G$, even if it is only a
        rounding error away from the optimum. But $\theta G$ has $R^*(-\theta M) = 0$, and its
        slopes still sum to 0. No loss is negative, so for every $z$,
    """
    yield AtLeast(
        r"\theta \left(\langle g, z \rangle - \ell(z)\right)"
        r" \ge \langle \theta g, z \rangle - \ell(z)",
        theta * (inner - loss),
        theta * inner - loss,
    )
    yield r"""
        The supremum over $z$ gives $\theta\,\ell^*(g) \ge \ell^*(\theta g)$, and hence
        $\mathcal{D}(\theta G) \ge \theta c$. The dual route takes the better of this bound and
        $\mathcal{D}(G)$. Here $\gamma = 0$, and $\alpha$ is small enough for scaling to win:
    """
    c, beta, excess, more = Signed.symbols("c beta excess more")
    m = np.array([beta + excess])
    found = Penalty(excess**2 / (4 * (c + more)), beta, 0 * c).dual_value(c, m)
    yield Equal(r"\max(\mathcal{D}(G), \theta c) = \theta c", [found], [beta / m[0] * c])


@claim(
    "A worked example of MTFL",
    fixed_sizes(
        "The example has fixed data. The tests after it state their own sizes.", d=3, T=2, n=6
    ),
    calls=[losses.squared_conjugate, penalties.Penalty._conjugate, certificate.certify],
)
def example() -> Proof:
    r"""
    Give each of two tasks the three unit vectors as its rows, so that the squared loss is
    $\lVert Y - W \rVert_F^2$. Let $Y$ have the singular values 8 and 3, and let $\lambda = 1$. Then
    the optimal $W$ has the singular values 4 and 0, and the optimum is 41.
    """
    sigma, m = np.array(sympy.sympify([[4, 0], [8, 6]]))
    Y, W, M = (paper.composed(values, 3, 2)[0] for values in (np.array([8, 3]), sigma, -m))
    y, z = Y.T.reshape(6, 1), W.T.reshape(6, 1)
    G, penalty = losses.squared_gradient(y, z), penalties.Penalty(1, 0, 0)
    yield r"""
        This is [the proximal step](mtl-shrinkage.md#the-proximal-step-shrinks-singular-values) with
        $\rho = 2$, but we need not trust that. Give $W$ the singular vectors of $Y$. Then
    """
    upper = losses.squared(y, z).sum() + penalties.penalty_value(sigma, *penalty)
    yield Equal(r"P(W) = (8 - 4)^2 + 3^2 + 4^2 = 41", upper, 41)
    yield r"Take the loss's own slopes as $G$. Their matrix $M$ has the singular values 8 and 6:"
    yield Equal(r"M = 2(W - Y)", G.reshape(2, 3).T, M)
    yield Equal(
        r"\mathcal{D}(G) = (8 \cdot 8 + 6 \cdot 3) - \frac{8^2 + 6^2}{4} - \frac{8^2}{4} = 41",
        -losses.squared_conjugate(y, G).sum() - penalty._conjugate(m),
        41,
    )
    yield "The bounds meet, so both points are optimal. The certificate finds the same:"
    problem = MultiTaskProblem.mtfl(
        np.tile(np.eye(3), (2, 1)), floats(y)[:, 0], [0] * 3 + [1] * 3, 1
    )
    bounds = certificate.certify(problem, MultiTaskSolution(problem, floats(W)))
    yield Agrees(r"41 \le \text{optimum} \le 41", [bounds.lower, bounds.upper], [41, 41])
    yield from _under_every_loss()


def _under_every_loss() -> Proof:
    yield r"""
        Away from an optimum, we test its two bounds against $\mathcal{D}$ and $P$ under each loss,
        on seven generated rows in three tasks, with unequal weights and with intercepts:
    """
    for name in paper.LOSSES:
        yield Agrees(rf"\text{{{name}:}} \quad \mathcal{{D}}(G), \quad P(W, b)", *_both_ways(name))
    yield r"""
        A candidate's $G$ need not be feasible. The certificate first moves it into the domain of
        the conjugates, and then balances each task. For the softmax loss, the result $p = y + G$
        must keep the class totals of $y$. On one task of seven rows:
    """
    y, p = np.eye(3, dtype=int)[[0, 1, 2, 0, 1, 2, 2]], abs(rationals(5, 7, 3))
    g = balanced("multinomial", floats(y), floats(p / p.sum(axis=1)[:, None] - y), 0 * TASKS)
    yield Agrees(
        r"\sum_{i \in t} p_i = \sum_{i \in t} y_i, \qquad \sum_k \lvert p_{ik} \rvert = 1",
        flat((y + g).sum(axis=0), abs(y + g).sum(axis=1)),
        flat(y.sum(axis=0), [1] * 7),
    )


def _both_ways(name: str) -> tuple[list[float], list[Any]]:
    """Return the certificate's bounds at a generated W, b and feasible G, and the exact ones."""
    labels, share = np.array([0, 1, 1, 0, 1, 1, 0]), np.array([2, 2, 1, 2, 1, 3, 3])[:, None]
    Y = np.eye(2, dtype=int)[labels] if name == "multinomial" else 2 * labels[:, None] - 1
    K, weights = Y.shape[1], sympy.sympify([2, 0, 3])
    X, W, b = rationals(1, 7, 2), rationals(2, 2, 3 * K), rationals(3, 3, K)
    s = 5 / np.array(sympy.sympify(np.bincount(TASKS)[TASKS].tolist()))
    G = share * (1 - 2 * Y if K == 2 else -Y) * sympy.Rational(1, 20)

    Z = paper.task_scores(X, W, TASKS) + b[TASKS]
    upper = s @ [paper.loss(name, *row) for row in zip(Y, Z, strict=True)]
    upper += paper.penalty(paper.two_singular_values(W), *weights)
    M = np.hstack([X[t == TASKS].T @ G[t == TASKS] for t in range(3)])
    lower = -s @ [paper.loss_conjugate(name, *row) for row in zip(Y, G / s[:, None], strict=True)]
    lower -= paper.penalty_conjugate(paper.two_singular_values(M), *weights)

    options: dict[str, Any] = {"loss": name, "intercept": True, "loss_scale": 5, "task_mean": True}
    problem = MultiTaskProblem(
        floats(X), 2 * labels - 1, TASKS, trace_squared=2, ridge=3, **options
    )
    candidate = MultiTaskSolution(problem, floats(W), floats(b).ravel(), floats(G))
    bounds = certificate.certify(problem, candidate)
    return [bounds.lower, bounds.upper], [lower, upper]


CHAPTER = Chapter(
    "mtl-dual",
    "The multi-task dual",
    "A lower bound from any slopes, and the certificate that it gives.",
    [INTRODUCTION, adjoint, weak_duality, strong_duality, scaling, example, CLOSING],
)
