"""The three penalties of §3.3 and §3.4 are the squared trace norm."""

from typing import Any
from unittest import mock

import cvxpy as cp
import numpy as np
import sympy

from proofs import (
    Agrees,
    AtLeast,
    Chapter,
    Equal,
    Proof,
    ProofError,
    all_sizes,
    array,
    claim,
    fixed_sizes,
    rationals,
    symbolic,
)
from proofs.multitask import paper
from proofs.multitask.algebra import flat, floats
from reference.certificate.multitask import penalty as certificate
from reference.dual.multitask import penalty as dual
from reference.primal import penalties as primal
from reference.problems import MultiTaskProblem
from reference.solutions import MultiTaskSolution, factors

INTRODUCTION = r"""
    The paper penalises the $d \times T$ weights $W$ in three ways, each with a second matrix that
    is learned too. ([The first chapter](mtl-priors.md) gives the notation.)

    **Shared features (§3.2).** An orthogonal matrix $U$ turns $x$ into $d$ new features $U^\top x$.
    Task $t$ gives them the coefficients in column $t$ of a matrix $A$, so $W = UA$. With $a^j$ for
    *row* $j$ of $A$, the penalty is the square of

    $$\lVert A \rVert_{2,1} = \sum_j \lVert a^j \rVert_2 .$$

    As a 1-norm sets entries to 0, this sets whole rows to 0. All tasks then use the same few
    features.

    **A feature covariance (§3.3, MTFL).** The penalty is $\mathrm{tr}(W^\top D^+ W)$, where
    $D \succeq 0$ has trace 1, and its range holds the columns of $W$. The pseudo-inverse $D^+$
    inverts the eigenvalues that are not 0.

    **A task covariance (§3.4, MTRL).** The penalty is $\mathrm{tr}(W \Omega^+ W^\top)$, where
    $\Omega \succeq 0$ has trace 1, and its range holds the rows of $W$.

    All three have the same minimum. Write the singular value decomposition as
    $W = P\,\mathrm{diag}(\sigma)\,Q^\top$, where $P$ and $Q$ have orthonormal columns. The *trace
    norm*, or nuclear norm, is $\lVert W \rVert_* = \sum_k \sigma_k$, and the minimum is its square.
    It is the 1-norm of the singular values, so it favours a $W$ of low rank.
"""
CLOSING = r"""
    ## What follows

    A squared norm is convex, so MTFL and MTRL are convex problems in $W$ alone. At $\lambda_2 = 0$
    they are [the same problem](errata.md#mtfl-and-mtrl-are-one-problem). The product solves one
    objective that covers them, STL, and the plain trace norm of other tools. Its penalty is

    $$R(W) = \alpha \lVert W \rVert_*^2 + \beta \lVert W \rVert_* + \gamma \lVert W \rVert_F^2 ,$$

    where $\alpha, \beta, \gamma$ are the arguments `trace_squared`, `trace` and `ridge`.
"""


@claim(
    "The best rotation gives the trace norm",
    all_sizes("The steps are for one entry of one row, and are summed. The SVD is assumed."),
)
def row_norm() -> Proof:
    r"""The least $\lVert U^\top W \rVert_{2,1}$ over orthogonal $U$ is $\lVert W \rVert_*$."""
    a, o = sympy.symbols("a o", real=True)
    r, slack = sympy.symbols("r slack", positive=True)
    yield r"""
        Put $A = U^\top W$ and $O = U^\top P Q^\top$. Then
        $\langle O, A \rangle = \mathrm{tr}(Q P^\top W) = \lVert W \rVert_*$. No row of $O$ is
        longer than 1, because $O O^\top$ is a projection. Take a row $a$ of $A$ with length
        $r > 0$, and the same row $o$ of $O$. The square $(r o_t - a_t)^2 / 2r$ is not negative, so
    """
    yield AtLeast(
        r"\frac{r\,o_t^2}{2} + \frac{a_t^2}{2r} \ge o_t a_t", r * o**2 / 2 + a**2 / (2 * r), o * a
    )
    yield r"Sum over $t$, and use $\lVert o \rVert^2 \le 1$ and $\lVert a \rVert^2 = r^2$:"
    yield AtLeast(
        r"r \ge \frac{r\,\lVert o \rVert^2}{2} + \frac{r^2}{2r}",
        r,
        r * (1 - slack) / 2 + r**2 / (2 * r),
    )
    yield r"""
        So $\lVert a \rVert \ge \langle o, a \rangle$, which holds for a row of zeros too. The sum
        over rows is $\lVert A \rVert_{2,1} \ge \lVert W \rVert_*$. For equality, let $U$ begin with
        the columns of $P$. Row $k$ of $A$ is then $\sigma_k$ times a unit vector, and the rest are
        0.
    """


@claim(
    "The best covariance gives the squared trace norm",
    all_sizes("The first step is for one eigenvalue, and the sums in the second are symbols."),
    calls=[certificate.penalty_value, dual.Penalty.value],
)
def trace_forms() -> Proof:
    r"""
    The least $\mathrm{tr}(W^\top D^+ W)$ and the least $\mathrm{tr}(W \Omega^+ W^\top)$ both equal
    $\lVert W \rVert_*^2$. For $W \ne 0$ they are reached at

    $$D = \frac{(W W^\top)^{1/2}}{\lVert W \rVert_*}, \qquad
    \Omega = \frac{(W^\top W)^{1/2}}{\lVert W \rVert_*} .$$
    """
    r, delta, N = sympy.symbols("r delta N", positive=True)
    yield r"""
        Diagonalise $D = U\,\mathrm{diag}(\delta)\,U^\top$, and let $r_j$ be the length of row $j$
        of $A = U^\top W$. Then $\mathrm{tr}(W^\top D^+ W) = \sum_j r_j^2 / \delta_j$. The range
        condition says that $r_j = 0$ wherever $\delta_j = 0$, so such terms can be left out. With
        $N = \sum_j r_j = \lVert A \rVert_{2,1}$, complete the square in each term:
    """
    tangent = 2 * N * r - N**2 * delta
    yield Equal(
        r"""\frac{r_j^2}{\delta_j}
        = 2 N r_j - N^2 \delta_j + \frac{(r_j - N \delta_j)^2}{\delta_j}""",
        r**2 / delta,
        tangent + (r - N * delta) ** 2 / delta,
    )
    yield r"The $r_j$ sum to $N$, and the $\delta_j$ to 1. So the first two terms sum to"
    total = np.array([N])
    yield Equal(
        r"\sum_j \left(2 N r_j - N^2 \delta_j\right) = N^2",
        [tangent.subs({r: N, delta: 1})] * 2,
        [certificate.penalty_value(total, 1, 0, 0), dual.Penalty(1, 0, 0).value(total)],
    )
    yield r"""
        The last term is never negative, and vanishes at $\delta_j = r_j / N$. So for given
        eigenvectors the minimum is $\lVert A \rVert_{2,1}^2$, which is the equivalence that §3.3
        states without proof. By the last claim, the best eigenvectors are the columns of $P$, with
        $r_k = \sigma_k$. This gives $D = P\,\mathrm{diag}(\sigma / N)\,P^\top$, as claimed.

        For $\Omega$, apply all this to $W^\top$, which has the same singular values.
    """


@claim(
    "The code returns those minimisers",
    fixed_sizes("The singular values are symbols, and the singular vectors are fixed.", d=4, T=3),
    calls=[factors.covariance, factors.coefficients, factors.basis],
)
def closed_forms() -> Proof:
    r"""A solution's `D`, `Omega`, `U` and `A` are the minimisers above, also at lower rank."""
    d, T = 4, 3
    sigma = array("sigma", T, positive=True)
    W, P, Q = paper.composed(sigma, d, T)
    N = sigma.sum()
    D = _given_svd(factors.covariance, P, sigma, Q, "D")
    Omega = _given_svd(factors.covariance, Q, sigma, P, "Omega")
    yield r"We run the code on symbols, and hand it the exact decomposition in place of LAPACK's:"
    yield Equal(
        r"(\lVert W \rVert_* D)^2 = W W^\top, \qquad (\lVert W \rVert_* \Omega)^2 = W^\top W",
        flat(_square(N * D), _square(N * Omega)),
        flat(W @ W.T, W.T @ W),
        by=sympy.cancel,
    )
    yield Equal(r"\mathrm{tr}\,D = \mathrm{tr}\,\Omega = 1", [np.trace(D), np.trace(Omega)], [1, 1])
    A = _given_svd(factors.coefficients, P, sigma, Q)
    yield Equal(
        r"U A = W, \qquad \lVert A \rVert_{2,1} = \lVert W \rVert_*",
        flat(paper.orthogonal(d, 1) @ A, sum(sympy.sqrt(row @ row) for row in A)),
        flat(W, N),
    )
    yield r"In floating point, at ranks 3 and 2:"
    problem = MultiTaskProblem.mtfl(np.ones((T, d)), np.ones(T), np.arange(T), 1)
    found, expected = [], []
    for values in np.array(sympy.sympify([[5, 3, 2], [5, 3, 0]])):
        W, N = paper.composed(values, d, T)[0], values.sum()
        s = MultiTaskSolution(problem, floats(W))
        found += flat(s.D, s.Omega, s.U @ s.A, s.U.T @ s.U, np.linalg.norm(s.A, axis=1).sum())
        expected += flat(P * values @ P.T / N, Q * values @ Q.T / N, W, np.eye(d, dtype=int), N)
    yield Agrees(r"D, \Omega, U, A \text{ meet their definitions}", found, expected)


@claim(
    "The primal route writes the printed forms",
    fixed_sizes("The first step holds at any size. The others are at one point.", d=4, T=3),
    calls=[primal.feature_form, primal.task_form, primal.unsquared_form, primal.write],
)
def programs() -> Proof:
    r"""
    The cvxpy penalty is the printed one in each of its forms. For the plain trace norm it uses
    $\lVert W \rVert_* = \min_{D \succeq 0} \tfrac12 (\mathrm{tr}(W^\top D^+ W) + \mathrm{tr}\,D)$.
    """
    N, c = sympy.symbols("N c", positive=True)
    yield r"Among matrices of trace $c$, the least first term is $\lVert W \rVert_*^2 / c$. Then"
    yield Equal(
        r"""\frac12 \left(\frac{\lVert W \rVert_*^2}{c} + c\right)
        = \lVert W \rVert_* + \frac{(\lVert W \rVert_* - c)^2}{2c}""",
        (N**2 / c + c) / 2,
        N + (N - c) ** 2 / (2 * c),
    )
    yield r"is least at $c = \lVert W \rVert_*$. We give cvxpy's variables generated values:"
    sigma, (alpha, beta, gamma) = np.array(sympy.sympify([5, 3, 2])), (2, 3, 7)
    W, penalty = paper.composed(sigma, 4, 3)[0], primal.Penalty(alpha, beta, gamma)
    for form, V, tex in [("mtfl", W, r"W^\top S^{-1} W"), ("mtrl", W.T, r"W S^{-1} W^\top")]:
        root = rationals(1, len(V), 6)
        S = root @ root.T
        cost, (constraint,) = primal.write(penalty, cp.Constant(floats(W)), form)
        for variable in cost.variables():
            variable.value = floats(S)
        q, trace = paper.form(V, S), np.trace(S)
        yield Agrees(
            rf"""\mathtt{{{form}}}: \quad \alpha q + \tfrac{{\beta}}{{2}} (q + \mathrm{{tr}}\,S)
            + \gamma \lVert W \rVert_F^2, \qquad q = \mathrm{{tr}}({tex})""",
            flat(cost.value, constraint.expr.value),
            [alpha * q + beta * (q + trace) / 2 + gamma * (W * W).sum(), trace - 1],
        )
    yield "The third form uses cvxpy's own trace norm. It agrees with the value on each route:"
    yield Agrees(
        r"\alpha \lVert W \rVert_*^2 + \beta \lVert W \rVert_* + \gamma \lVert W \rVert_F^2",
        [
            primal.write(penalty, cp.Constant(floats(W)), "nuclear")[0].value,
            primal.value(penalty, floats(W)),
            dual.Penalty(*penalty).at(floats(W.T)),
            certificate.Penalty(*penalty).value(floats(W)),
        ],
        [paper.penalty(sigma, *penalty)] * 4,
    )


def _given_svd(function: Any, P: Any, sigma: Any, Q: Any, *arguments: Any) -> Any:
    """Call `function` on W = P diag(sigma) Qᵀ, and answer its request for the thin SVD of W."""
    W = P * sigma @ Q.T

    def svd(matrix: Any, full_matrices: bool = True) -> Any:
        if full_matrices or not np.array_equal(matrix, W):
            raise ProofError("the code asks for something other than the thin SVD of W")
        return P, sigma, Q.T

    with mock.patch("numpy.linalg.svd", svd):
        return symbolic(function)(W, *arguments)


def _square(S: Any) -> Any:
    S = np.frompyfunc(sympy.cancel, 1, 1)(S)
    return S @ S


CHAPTER = Chapter(
    "mtl-trace-norm",
    "Three penalties, one trace norm",
    r"The closed forms of $D$ and $\Omega$, and why MTFL and MTRL share one penalty.",
    [INTRODUCTION, row_norm, trace_forms, closed_forms, programs, CLOSING],
)
