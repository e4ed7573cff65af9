"""From the likelihoods and priors of §2 and §3.4 to the objective."""

from typing import Any

import numpy as np
import sympy

from proofs import Agrees, Chapter, Equal, Proof, all_sizes, array, claim, fixed_sizes
from proofs.multitask.algebra import cleared, run
from reference.certificate.multitask import losses
from reference.certificate.multitask.penalty import penalty_value
from reference.problems import MultiTaskProblem

INTRODUCTION = r"""
    A shop wants to tell good reviews from bad ones for books, DVDs, electronics and kitchen goods.
    One classifier for all four misses that "unpredictable" praises a novel and damns a toaster.
    Four separate classifiers must each learn that "excellent" is good. *Multi-task learning* fits
    one linear model for each *task*, and ties the models together through a shared penalty.

    These chapters follow Hamaguchi, Shimbo and Matsumoto's Japanese paper, whose title means
    "Weighted multi-task learning with a conditional logistic distribution". It numbers no
    equations, so § refers to its sections. This chapter derives its objectives from probability,
    and [the next](mtl-trace-norm.md) shows that its two penalties are one. Three more build the
    dual that certifies an answer: [the losses](mtl-losses.md), [the penalty](mtl-shrinkage.md) and
    [the bound](mtl-dual.md). The last two cover the paper's own model, which needs no task at
    prediction time: [its probabilities](wmtl-model.md) and [its training](wmtl-training.md).

    | Symbol | Meaning |
    | --- | --- |
    | $n, d, T, K$ | The numbers of rows, features, tasks and classes. |
    | $x_i \in \mathbb{R}^d$, $y_i$ | The features and the target of row $i$. |
    | $i \in t$ | Row $i$ belongs to task $t$. |
    | $W = (w_1, \dots, w_T)$ | The $d \times T$ weights, with a column for each task. |
    | $z_i = \langle x_i, w_t \rangle$ | The *score* of a row of task $t$. |
    | $\langle M, W \rangle$ | $\mathrm{tr}(M^\top W)$, the sum of the entrywise products. |
    | $\lVert W \rVert_F^2$ | $\langle W, W \rangle$, the squared Frobenius norm. |
    | $S \succeq 0$ | $S$ is symmetric, with no negative eigenvalue. |

    Every model here picks the most probable $W$ given the data. By Bayes' rule, that $W$ minimises
    $-\ln(\text{likelihood}) - \ln(\text{prior})$. The first term becomes a *loss* for each row, and
    the second a *penalty*. Constants that do not depend on $W$ can be dropped.
"""
CLOSING = r"""
    ## The three models

    With one covariance learned or none, the objective is the sum of the losses plus:

    | Model | Penalty | Learned beside $W$ |
    | --- | --- | --- |
    | Single-task learning (STL) | $\lambda \lVert W \rVert_F^2$ | Nothing |
    | Multi-task feature learning (MTFL) | $\lambda\,\mathrm{tr}(W^\top D^{-1} W)$ | $D$ |
    | Multi-task relationship learning (MTRL) | That of the last claim | $\Omega$ |

    A learned covariance could make its penalty vanish by growing. In the density, the normalising
    constant resists that with a term $\ln \det \Omega$, which is concave. §3.4 drops this term and
    requires $\mathrm{tr}\,\Omega = 1$ instead. That is a choice of model, not a deduction, and it
    makes the problem convex, as [the next chapter](mtl-trace-norm.md) shows.
"""


def surprise(x: Any, variance: Any) -> Any:
    """Return -ln N(x | 0, variance) of §1.4, less its value at x = 0."""
    density = sympy.exp(-(x**2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)
    return -sympy.expand_log(sympy.log(density / density.subs(x, 0)))


@claim(
    "A two-class softmax gives the logistic loss",
    all_sizes("The scores are symbols, so the number of features plays no part."),
    calls=[losses.logistic],
)
def logistic_loss() -> Proof:
    r"""
    Let $y = \pm 1$ have probability proportional to $e^{\langle x, w_y \rangle}$ (§2.1). Then
    $-\ln p(y \mid x) = \ln(1 + e^{-yz})$, where $z = \langle x, w_+ - w_- \rangle$.
    """
    plus, minus = sympy.symbols("plus minus", positive=True)
    y, z = np.array([[1], [-1]]), sympy.log(plus) - sympy.log(minus)
    yield r"""
        A *softmax* turns scores into probabilities: it takes their exponentials and divides by the
        sum. Write $z_\pm = \langle x, w_\pm \rangle$, and divide above and below by $e^{z_y}$:
    """
    yield Equal(
        r"-\ln \frac{e^{z_y}}{e^{z_+} + e^{z_-}} = \ln\left(1 + e^{-y(z_+ - z_-)}\right)",
        [-sympy.log(own / (plus + minus)) for own in (plus, minus)],
        run(losses.logistic, y, np.full((2, 1), z)),
        by=cleared,
    )
    yield r"""
        Only the difference of the two vectors matters, so one vector $w$ is enough. With $K$
        classes we keep a vector for each, and the loss is $\ln \sum_k e^{z_k} - z_y$.
    """


@claim(
    "A Gaussian prior gives the ridge penalty",
    all_sizes("The identity is for one entry, and the penalty is a sum over entries."),
    calls=[penalty_value],
)
def ridge() -> Proof:
    r"""
    If the entries of $W$ are independent with distribution $\mathcal{N}(0, 1/(2\lambda))$, the
    penalty is $\lambda \lVert W \rVert_F^2$.
    """
    w, lam = sympy.symbols("w lambda", positive=True)
    yield r"The density at variance $v$ is $e^{-w^2/2v} / \sqrt{2\pi v}$. So each entry adds"
    yield Equal(
        r"-\ln \mathcal{N}\left(w \mid 0, \tfrac{1}{2\lambda}\right) = \lambda w^2 + \text{const}",
        surprise(w, 1 / (2 * lam)),
        penalty_value(np.array([w]), 0, 0, lam),
    )
    yield r"""
        The sum splits over the columns of $W$, so no task affects another. This is single-task
        learning. To share anything, the prior must correlate the entries.
    """


@claim(
    "A matrix-normal prior gives a trace penalty",
    fixed_sizes("Every entry of the three matrices is a symbol.", d=3, T=2),
)
def matrix_normal() -> Proof:
    r"""
    Let $W$ be Gaussian with mean 0 and $\mathrm{Cov}(W_{jt}, W_{ku}) = B_{jk} A_{tu}$, so that $B$
    relates features and $A$ relates tasks. The penalty is
    $\tfrac12 \mathrm{tr}(A^{-1} W^\top B^{-1} W)$.
    """
    W, A_inverse, B_inverse = array("w", 3, 2), array("a", 2, 2), array("b", 3, 3)
    A_inverse, B_inverse, stacked = A_inverse + A_inverse.T, B_inverse + B_inverse.T, W.T.ravel()
    yield r"""
        This is the *matrix-normal* distribution of §1.4. Stack the columns of $W$ into one vector
        $\mathrm{vec}\,W$. Its covariance is the Kronecker product $A \otimes B$, whose inverse is
        $A^{-1} \otimes B^{-1}$. The exponent of the Gaussian is then minus half of
    """
    yield Equal(
        r"(\mathrm{vec}\,W)^\top (A^{-1} \otimes B^{-1})\, \mathrm{vec}\,W"
        r" = \mathrm{tr}(A^{-1} W^\top B^{-1} W)",
        stacked @ np.kron(A_inverse, B_inverse) @ stacked,
        np.trace(A_inverse @ W.T @ B_inverse @ W),
    )
    yield r"""
        With $A = I$, call the feature covariance $D$: the penalty is half of
        $\mathrm{tr}(W^\top D^{-1} W)$. With $B = I$, call the task covariance $\Omega$: it is half
        of $\mathrm{tr}(W \Omega^{-1} W^\top)$. The paper
        [exchanges these two](errata.md#the-roles-of-a-and-b-are-exchanged).
    """


@claim(
    "The weights of MTRL come from two variances",
    all_sizes("One residual and one weight stand for each sum, and the trace is a symbol."),
    calls=[losses.squared, MultiTaskProblem.mtrl, MultiTaskProblem.mtfl, MultiTaskProblem.stl],
)
def mtrl_weights() -> Proof:
    r"""
    Let each target be its score plus Gaussian noise of variance $\epsilon_1$. Let the prior be the
    product of a Gaussian of variance $\epsilon_2$ on each entry and a matrix-normal with task
    covariance $\Omega$ (§3.4). With $\lambda_1 = \epsilon_1$ and $\lambda_2 = 1/\epsilon_2$, the
    most probable $W$ minimises

    $$\sum_i (y_i - z_i)^2
    + \lambda_1 \mathrm{tr}\left(W (\lambda_2 I + \Omega^{-1}) W^\top\right).$$
    """
    y, z, w, r, trace, e1, e2 = sympy.symbols("y z w r trace e1 e2", positive=True)
    posterior = surprise(r, e1).subs(r, y - z) + surprise(w, e2) + trace / 2
    yield r"""
        Write $q = \mathrm{tr}(W \Omega^{-1} W^\top)$. Add the three negative logarithms, and
        multiply by $2\epsilon_1$, which does not move the minimiser:
    """
    yield Equal(
        r"""2\epsilon_1 \left[\sum_i \frac{(y_i - z_i)^2}{2\epsilon_1}
        + \frac{\lVert W \rVert_F^2}{2\epsilon_2} + \frac{q}{2}\right] = \sum_i (y_i - z_i)^2
        + \epsilon_1 \left(\frac{\lVert W \rVert_F^2}{\epsilon_2} + q\right)""",
        2 * e1 * posterior,
        losses.squared(np.array([[y]]), np.array([[z]]))[0] + e1 * (w**2 / e2 + trace),
    )
    yield r"""
        Noisier data call for a heavier penalty, as they should. The paper's values
        [say the reverse](errata.md#variances-are-used-as-precisions). The constructors turn these
        parameters into a weight $\alpha$ on the trace term and $\gamma$ on $\lVert W \rVert_F^2$:
    """
    data, make = ([[1], [2]], [1, 2], [0, 1]), MultiTaskProblem
    problems = make.mtrl(*data, 3, 5), make.mtfl(*data, 3), make.stl(*data, 3)
    yield Agrees(
        r"""(\alpha, \gamma) = (\lambda_1, \lambda_1 \lambda_2) \text{ for MTRL}, \quad
        (\lambda, 0) \text{ for MTFL}, \quad (0, \lambda) \text{ for STL}""",
        [[p.trace_squared, p.trace, p.ridge] for p in problems],
        [[3, 0, 3 * 5], [3, 0, 0], [0, 0, 3]],
    )


CHAPTER = Chapter(
    "mtl-priors",
    "From priors to penalties",
    "The multi-task problem, its notation, and where its losses and penalties come from.",
    [INTRODUCTION, logistic_loss, ridge, matrix_normal, mtrl_weights, CLOSING],
)
