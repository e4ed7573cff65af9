"""From the margin problem of eq. (4) to its dual, eq. (5), and to the scores of eq. (6)."""

import numpy as np
import sympy

from proofs import (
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
from proofs.labeling import constant, paper, routes
from proofs.labeling.space import exact_embedding
from reference.certificate.labeling import formulas
from reference.dual.labeling import kernel
from reference.solutions import decoding

INTRODUCTION = r"""
    MML learns a matrix $W$ that sends a document $x$ to a point $Wx$ of [F-space](mml-f-space.md).
    The *score* of a label set $A$ is $\langle Wx, \phi(A) \rangle$, and the prediction is the set
    with the highest score. As every $\phi(A)$ has length 1, that is the set nearest to $Wx$.

    Call each wrong set $\omega \ne L_i$ a *rival* of sample $i$, and write $p = (i, \omega)$ for
    the pair. The points that score $L_i$ and $\omega$ equally form a hyperplane. Its unit normal
    $u_p$ gives the *margin* $\mu_p$, the signed distance of $Wx_i$ from that hyperplane:

    $$u_p = \frac{\phi(L_i) - \phi(\omega)}{\lVert \phi(L_i) - \phi(\omega) \rVert}, \qquad
    \mu_p = \langle W x_i, u_p \rangle.$$

    Like a support vector machine, MML asks for margins of at least 1 from a small $W$, and pays a
    price $C > 0$ for each unit of shortfall, or *slack*, $\xi_p$:

    $$\min_{W,\,\xi} \; \frac{1}{2} \lVert W \rVert^2 + C \sum_p \xi_p
    \quad \text{subject to} \quad \mu_p \ge 1 - \xi_p, \quad \xi_p \ge 0. \qquad (4)$$

    Here $\lVert W \rVert^2$ is the sum of the squared entries, and $\langle W, V \rangle$ is the
    matching inner product. There is no bias term. There is a slack for each of the $m\,(2^L - 1)$
    pairs, not one for each sample, and its best value is the *hinge* $\max(0, 1 - \mu_p)$.

    The normalisation matters. A margin of 1 needs a lead in score of $\sqrt{2(1 - F)}$, so a very
    wrong set must lose by more than a nearly right one. This is how $F$ enters the training.
"""


@claim(
    "From the Lagrangian to the dual",
    fixed_sizes("Every entry is a symbol. F-space has $r$ coordinates.", m=2, d=3, r=4, pairs=5),
    calls=[formulas.dual_value],
)
def lagrangian() -> Proof:
    r"""
    With a multiplier $\alpha_p$ for each pair, and $q = (j, \omega')$, the dual of eq. (4) is

    $$\max_{0 \le \alpha \le C} \; \sum_p \alpha_p
    - \frac{1}{2} \sum_{p,q} \alpha_p \alpha_q Q_{pq}, \qquad
    Q_{pq} = (x_i \cdot x_j)\,\langle u_p, u_q \rangle.$$
    """
    C = sympy.Symbol("C", positive=True)
    x, u, W = array("x", 2, 3)[[0, 0, 0, 1, 1]], array("u", 5, 4), array("W", 4, 3)
    alpha, beta, xi = array("alpha", 5), array("beta", 5), array("xi", 5)
    margins = (x @ W.T * u).sum(axis=1)
    value = (W * W).sum() / 2 + C * xi.sum() - alpha @ (margins - 1 + xi) - beta @ xi
    V = (alpha * u.T) @ x
    yield r"""
        Attach multipliers $\alpha_p \ge 0$ and $\beta_p \ge 0$ to the two constraints:

        $$\Lambda = \frac{1}{2} \lVert W \rVert^2 + C \sum_p \xi_p
        - \sum_p \alpha_p\,(\mu_p - 1 + \xi_p) - \sum_p \beta_p\,\xi_p.$$

        The dual objective is the least value of $\Lambda$ over $W$ and $\xi$. It is linear in
        $\xi$:
    """
    yield Equal(
        r"\frac{\partial \Lambda}{\partial \xi_p} = C - \alpha_p - \beta_p",
        [value.diff(slack) for slack in xi],
        C - alpha - beta,
    )
    yield r"""
        Unless this slope is 0, $\Lambda$ has no least value. So $\beta_p = C - \alpha_p$, the
        slacks drop out, and $\beta_p \ge 0$ becomes $\alpha_p \le C$. In $W$, $\Lambda$ is a convex
        quadratic:
    """
    yield Equal(
        r"\nabla_W \Lambda = W - V, \qquad V = \sum_p \alpha_p\,u_p\,x_i^\top",
        [[value.diff(entry) for entry in row] for row in W],
        W - V,
    )
    yield r"It is least at $W = V$. Substituting leaves"
    optimal = dict(zip([*W.flat, *beta], [*V.flat, *(C - alpha)], strict=True))
    yield Equal(
        r"\Lambda = \sum_p \alpha_p - \frac{1}{2} \sum_{p,q} \alpha_p \alpha_q Q_{pq}",
        value.xreplace(optimal),
        formulas.dual_value(alpha.sum(), alpha @ ((x @ x.T) * (u @ u.T)) @ alpha),
    )
    yield r"""
        The double sum is $\lVert V \rVert^2$, and the margins of $V$ are $Q\alpha$. With no bias
        term there is no equality constraint, so a solver can move one multiplier at a time.
    """


@claim(
    "The dual kernel needs only F",
    all_sizes("Induction on the number of coordinates of $\\phi$."),
    calls=[kernel.pair_kernel, kernel.squared_distance],
)
def dual_kernel() -> Proof:
    r"""
    The embedding cancels from $Q$, which turns the dual into the paper's eq. (5):

    $$Q_{pq} = (x_i \cdot x_j)\,
    \frac{F(L_i, L_j) - F(L_i, \omega') - F(L_j, \omega) + F(\omega, \omega')}
    {2\sqrt{(1 - F(L_i, \omega))\,(1 - F(L_j, \omega'))}}. \qquad (5)$$
    """
    y, w, z, v = sympy.symbols("y w z v")
    so_far, added = array("F", 4), np.array([y * z, y * v, w * z, w * v])
    yield r"""
        Let $N$ be the printed numerator, with each $F$ read as an inner product by eq. (3). We show
        that $N = \langle \phi(L_i) - \phi(\omega), \phi(L_j) - \phi(\omega') \rangle$. With no
        coordinates both sides are 0. One more coordinate, in which the four vectors have the
        entries $y, w, z, v$, adds the same to both:
    """
    yield Equal(
        r"N_0 = 0, \qquad N_{k+1} - N_k = (y - w)(z - v)",
        [
            kernel.pair_kernel(0, 0, 0, 0),
            kernel.pair_kernel(*(so_far + added)) - kernel.pair_kernel(*so_far),
        ],
        [0, (y - w) * (z - v)],
    )
    yield r"""
        The denominator is the product of two
        [distances](mml-f-space.md#distance-in-f-space-measures-the-loss-of-f), and is not 0 because
        a rival has $F < 1$. With $F_p = F(L_i, \omega)$ and $F_q = F(L_j, \omega')$,
    """
    F_p, F_q = 1 - array("loss", 2, positive=True)
    yield Equal(
        r"\sqrt{2(1 - F_p)}\,\sqrt{2(1 - F_q)} = 2\sqrt{(1 - F_p)(1 - F_q)}",
        sympy.sqrt(kernel.squared_distance(F_p)) * sympy.sqrt(kernel.squared_distance(F_q)),
        2 * sympy.sqrt((1 - F_p) * (1 - F_q)),
    )


@claim(
    "Scores need only F",
    fixed_sizes("The 14 multipliers and the new document are symbols.", m=2, L=3, d=4),
    calls=[decoding.literal_scores],
)
def scores() -> Proof:
    r"""
    At $W = V$, the prediction for a new document $x$ is the set $A$ that maximises

    $$\langle Wx, \phi(A) \rangle = \sum_p \alpha_p\,(x \cdot x_i)\,
    \frac{F(A, L_i) - F(A, \omega)}{\sqrt{2\,(1 - F(L_i, \omega))}}. \qquad (6)$$
    """
    data = paper.Training(rationals(0, 2, 4), [frozenset({0, 2}), frozenset()], 3)
    sets, (samples, truths, rivals) = paper.subsets(3), data.pair_arrays
    phi = dict(zip(sets, exact_embedding(3), strict=True))
    differences = [phi[T] - phi[w] for _, T, w in data.pairs]
    u = np.array([v / sympy.sqrt(sympy.expand(v @ v)) for v in differences])
    alpha, x = array("alpha", len(u)), array("x", 4)
    products = (data.X @ x)[samples]
    shipped = symbolic(decoding.literal_scores)(
        alpha, products[None], truths, rivals, paper.rows(sets, 3), "dice"
    )[0]
    yield r"""
        We have $Vx = \sum_p \alpha_p\,(x \cdot x_i)\,u_p$, and eq. (3) turns each
        $\langle u_p, \phi(A) \rangle$ into the fraction. The check builds $u_p$ from the explicit
        embedding, and compares the result with both the printed sum and the code:
    """
    yield Equal(
        r"\sum_p \alpha_p\,(x \cdot x_i)\,\langle u_p, \phi(A) \rangle = \text{eq. (6)}",
        [(alpha * products) @ (u @ np.array(list(phi.values())).T)] * 2,
        [data.scores(alpha, x), shipped],
    )
    yield r"The same vectors give eq. (5) as printed:"
    yield Equal(
        r"(x_i \cdot x_j)\,\langle u_p, u_q \rangle = Q_{pq}",
        (data.X @ data.X.T)[np.ix_(samples, samples)] * (u @ u.T),
        data.Q,
    )
    yield r"""
        Any rotation of $\phi$ would serve as well, and would rotate $W$ with it. So two solutions
        are compared by their scores, never by their entries.
    """


@claim(
    "Weak duality bounds the optimum",
    all_sizes("Whole sums are symbols, and each term of a sum is checked for a generic index."),
    calls=[formulas.primal_value, formulas.dual_value],
)
def weak_duality() -> Proof:
    r"""
    Take any $W$ with feasible slacks, and any $\alpha$ between 0 and $C$. Let $P$ and $D$ be their
    objectives in eqs. (4) and (5). Then $P - D \ge \frac{1}{2} \lVert W - V \rVert^2$, so the
    optimum lies between $D$ and $P$.
    """
    WW, WV, VV, slacks, alphas, C, w, v = sympy.symbols("WW WV VV slacks alphas C w v", real=True)
    yield r"""
        By the definitions of $V$ and $\mu_p$, $\langle W, V \rangle = \sum_p \alpha_p \mu_p$.
        So we may subtract the first and add the second:
    """
    yield Equal(
        r"""P - D = \Big( \tfrac{1}{2} \lVert W \rVert^2 - \langle W, V \rangle
        + \tfrac{1}{2} \lVert V \rVert^2 \Big)
        + \sum_p \big( C \xi_p - \alpha_p + \alpha_p \mu_p \big)""",
        formulas.primal_value(WW, slacks, C) - formulas.dual_value(alphas, VV),
        (WW / 2 - WV + VV / 2) + (C * slacks - alphas + WV),
    )
    yield r"The first bracket is $\frac{1}{2} \lVert W - V \rVert^2$, entry by entry:"
    yield Equal(
        r"\tfrac{1}{2} w^2 - wv + \tfrac{1}{2} v^2 = \tfrac{1}{2} (w - v)^2",
        formulas.primal_value(w**2, 0, C) - w * v - formulas.dual_value(0, v**2),
        (w - v) ** 2 / 2,
    )
    yield r"Each term of the sum is made of four factors that the constraints keep non-negative:"
    alpha, room, xi, excess = sympy.symbols("alpha room xi excess", nonnegative=True)
    C, mu = alpha + room, 1 - xi + excess
    term = formulas.primal_value(0, xi, C) - formulas.dual_value(alpha, 0) + alpha * mu
    products = (C - alpha) * xi + alpha * (mu - 1 + xi)
    yield Equal(
        r"C\xi - \alpha + \alpha\mu = (C - \alpha)\,\xi + \alpha\,(\mu - 1 + \xi)", term, products
    )
    yield AtLeast(r"(C - \alpha)\,\xi + \alpha\,(\mu - 1 + \xi) \ge 0", products, 0)
    yield r"""
        This is the whole logic of a [certificate](../certificates.md). It moves the candidate's
        multipliers into the box and evaluates $D$, then evaluates $P$ with the hinges as slacks. It
        need not know where the candidate came from.

        If $P = D$, every term is 0. Then $W = V$, a margin above 1 has $\alpha_p = 0$, and a margin
        below 1 has $\alpha_p = C$. So a rival that loses by a wide margin plays no part.
    """


@claim("Strong duality closes the gap", cited("Slater's theorem of convex optimisation."))
def strong_duality() -> Proof:
    r"""Eqs. (4) and (5) have the same optimum, and both attain it."""
    yield r"""
        Eq. (4) is convex, its objective is bounded below and grows without bound, and $W = 0$ with
        $\xi = 2$ meets every constraint strictly. The theorem therefore applies. No certificate
        depends on it: it says only that a solver can bring the two bounds together.

        With the bound above, every optimal $W$ equals the $V$ of every optimal $\alpha$. So $W$
        and the scores are unique, although $\alpha$ need not be.
    """


CHAPTER = Chapter(
    "mml-dual",
    "The margin problem and its dual",
    "From eq. (4) to eqs. (5) and (6), and why a certificate can be trusted.",
    [
        INTRODUCTION,
        lagrangian,
        dual_kernel,
        scores,
        weak_duality,
        strong_duality,
        constant.zero_rows,
        routes.evaluated,
    ],
)
