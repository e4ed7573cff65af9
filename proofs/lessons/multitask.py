"""The lessons of multi-task learning with known tasks."""

from typing import Any

import numpy as np

import reference as ref
from proofs.lessons.writing import close, expect, figure, fill, table
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalties import Rowwise, singular_values
from reference.solutions import MultiTaskSolution


def priors() -> str:
    lams = np.array([0.1, 1, 10])

    def weights(n: int) -> Any:
        problems = [ref.MultiTaskProblem.stl([[1]] * n, [3] * n, lam=lam) for lam in lams]
        return np.array([ref.solve(problem).W.item() for problem in problems])

    one, ten = weights(1), weights(10)
    expect((one < ten) & (ten < 3), "more data resist the prior")
    header = [r"$\lambda$", "Variance of the prior", "$w$ from one row", "$w$ from ten rows"]
    return fill(
        r"""
        A shop wants to tell good reviews from bad ones for books, DVDs, electronics and kitchen
        goods. One classifier for all four misses that "unpredictable" praises a novel and damns a
        toaster. Four separate classifiers must each learn that "excellent" is good. *Multi-task
        learning* fits one linear model for each *task*, here each kind of product, and ties the
        models together.

        The tie comes from a *prior*: a probability distribution that says which weights we expect
        before we see any data. The most probable weights then minimise a sum of two parts. The
        *loss* measures how badly they fit the data, and the *penalty* how much they surprise the
        prior. A prior that expects small weights gives a penalty on their size. One that expects
        the tasks to be alike gives a penalty that makes them share.

        ## An example

        Take one task and one weight $w$. Every row has the feature 1 and the target 3, so its
        squared loss is $(3 - w)^2$. A Gaussian prior around 0, with the variance $1/(2\lambda)$,
        gives the penalty $\lambda w^2$.

        @results

        A narrower prior pulls $w$ further towards 0, and more data pull it back towards 3. So the
        prior matters most to a task with few rows. Multi-task learning lets such a task take its
        prior from the other tasks.
        """,
        results=table(header, lams, 1 / (2 * lams), one, ten),
    )


def trace_norm() -> str:
    matrices = np.array([[[3.0, 4], [0, 0]], [[3, 0], [0, 4]]])
    sigmas = [singular_values(W) for W in matrices]
    ridge, trace = ([spectral_sum(a, 0, 1 - a).at(s) for s in sigmas] for a in (0, 1))
    problem = ref.MultiTaskProblem.mtfl(np.eye(2), np.eye(2), lam=1)
    Omegas = [MultiTaskSolution(problem, W).Omega for W in matrices]
    correlation = [S[0, 1] / np.sqrt(S[0, 0] * S[1, 1]) for S in Omegas]
    expect(close(*ridge) and trace[0] < trace[1], "only the trace norm rewards sharing")
    header = ["Task 1", "Task 2", "Singular values", "Ridge", "Squared trace norm", "Correlation"]
    return fill(
        r"""
        Put the weights of each task in one column of a matrix $W$. If the tasks are related, their
        columns point in only a few directions. The [singular values](matrices.md) of $W$ measure
        how far it extends along each of its independent directions, and the number that are not 0
        is its *rank*. Their sum is the *trace norm*. As a penalty, it makes a direction cheaper
        when another task already uses it.

        The paper reaches this penalty in three ways. One learns a few features that all tasks
        share. *Multi-task feature learning* (MTFL) learns a covariance $D$ between the features.
        *Multi-task relationship learning* (MTRL) learns a covariance $\Omega$ between the tasks.
        This chapter shows that each comes down to the square of the trace norm.

        ## An example

        Two tasks have two features. In the first row both tasks use the same feature, and in the
        second they use different ones. The *ridge* penalty is the sum of the squared weights.

        @results

        Ridge charges @ridge either way, so it gives the tasks no reason to share. The squared trace
        norm rises from @same to @apart when they do not. The last column is the correlation between
        the two tasks under the best $\Omega$.

        ## A task covariance from real data

        @picture
        """,
        results=table(
            header, matrices[:, :, 0], matrices[:, :, 1], sigmas, ridge, trace, correlation
        ),
        ridge=ridge[0],
        same=trace[0],
        apart=trace[1],
        picture=figure(
            "landmine",
            """A heat map of the correlations between 29 fields has two blue blocks on its diagonal,
            for fields 1 to 15 and 16 to 29. A bar chart shows five eigenvalues that are not 0, of
            which the first is much the largest.""",
            r"""
            What MTRL learns from the landmine data of L. Carin's group at Duke University. Each of
            29 fields is a task: to tell from 9 features whether an object is a mine. Left: fields 1
            to 15 form one group, and 16 to 29 a looser one, though the model was told of no groups.
            Right: the 29 classifiers use only five directions. The fit uses all rows, standardised
            features, the logistic loss, intercepts, $\lambda_1 = 0.3$ and $\lambda_2 = 0$.
            """,
        ),
    )


def losses() -> str:
    loss, z = LOSSES["squared"](), np.arange(5.0)[:, None]
    y = np.ones_like(z)
    g = loss.gradient(y, 3 * y)
    value, conjugate = loss.value(y, z), loss.conjugate(y, g)
    line = (g * z).ravel() - conjugate
    expect((value > line) == (z.ravel() != 3), "the line touches at 3 alone")
    return fill(
        r"""
        A *loss* says how much it costs to give a row the score $z$ when its target is $y$. Every
        loss here is *convex*: its graph bends upwards, and so lies above each of its tangent lines.
        Replace a loss by a tangent, and you get something that is simpler and never larger. That is
        how we will [prove a lower bound](mtl-dual.md) on the optimum.

        To do so we need the tangent with a given derivative $g$, if the loss has one. It has the
        form $gz - c$, and the number $c$, as a function of $g$, is called the *conjugate* of the
        loss. This chapter works out the conjugate of each loss.

        ## An example

        Take the squared loss $(y - z)^2$ with $y = 1$. At $z = 3$ its derivative is @g, and the
        conjugate there is @c. So the tangent is the line $@{g}z - @c$.

        @results

        The difference is never negative, and it is 0 where the line touches.
        """,
        g=g[0, 0],
        c=conjugate[0],
        results=table(["$z$", "Loss", "Tangent", "Difference"], z[:, 0], value, line, value - line),
    )


def shrinkage() -> str:
    s, lams = np.array([8.0, 3, 1]), np.array([0.05, 0.25, 1])

    def path(model: Any) -> Any:
        problems = [model(np.eye(3), np.diag(s), lam=lam) for lam in lams]
        return np.array([singular_values(ref.solve(p, tol=1e-13).W) for p in problems])

    mtfl, stl = path(ref.MultiTaskProblem.mtfl), path(ref.MultiTaskProblem.stl)
    cut = lams * mtfl.sum(axis=1)
    expect(close(mtfl, np.maximum(s - cut[:, None], 0)), "MTFL subtracts one amount")
    expect(close(stl, s / (1 + lams[:, None])), "ridge divides")
    return fill(
        r"""
        A penalty pulls the weights towards 0, and different penalties pull in different ways. That
        is plainest when the loss is the squared distance from some matrix. The ridge penalty of
        single-task learning (STL) then scales that matrix down. The
        [trace norm](mtl-trace-norm.md) of MTFL *subtracts* from each singular value, and stops at
        0. The weak directions, which are often noise, vanish altogether, and the tasks are left
        sharing the strong ones.

        This chapter finds the amount that is subtracted. The same calculation gives the tangents of
        the penalty, which the lower bound needs beside [those of the losses](mtl-losses.md).

        ## An example

        Let the loss be the squared distance of $W$ from a matrix with the singular values @s. The
        weight of the penalty is $\lambda$. The best $W$ has these singular values:

        @results

        STL divides each value by $1 + \lambda$. MTFL takes the same amount from each, namely
        $\lambda$ times the sum of what remains, and the rank falls as $\lambda$ grows.

        ## A picture of the shrinking

        @picture
        """,
        s=s,
        results=table([r"$\lambda$", "STL", "MTFL", "MTFL subtracts"], lams, stl, mtfl, cut),
        picture=figure(
            "shrinkage",
            """Six singular values fall as lambda grows. Under MTFL they reach 0 one after another,
            until one is left. Under STL they all stay above 0.""",
            r"""
            The singular values of the optimal $W$ for six invented regression tasks. The true
            weights have rank 2, so the four thin lines come from noise. Left: MTFL sets those four
            to 0 while the two real directions survive, until a larger $\lambda$ removes one of them
            too. Right: STL shrinks signal and noise together.
            """,
        ),
    )


def dual() -> str:
    problem, w = ref.MultiTaskProblem.mtfl([[1]], [2], lam=1), np.array([0, 0.5, 0.9, 1])
    G = LOSSES["squared"]().gradient(np.full(len(w), 2), w)
    points = [MultiTaskSolution(problem, v, dual=g) for v, g in np.c_[w, G].reshape(-1, 2, 1, 1)]
    found = [ref.certify(problem, point) for point in points]
    lower, upper = np.array([[c.lower, c.upper] for c in found]).T
    expect(close(lower[-1], upper[-1]), "the bounds meet at w = 1")
    header = ["$w$", "Dual variable $G$", "Lower bound", "Upper bound", "Gap"]
    return fill(
        """
        A solver hands us some weights. How can we tell how far they are from the best, without
        knowing the best? Their objective is an *upper bound* on the optimum, since the optimum is
        the least objective of all. For a *lower bound*, replace each loss and the penalty by a
        tangent, and choose their derivatives, the *dual variables*, so that they cancel. The sum of
        the tangents is then a constant, which lies below the objective everywhere.

        The two bounds together are a *certificate*, and their difference is the *gap*. The weights
        miss the optimum by at most the gap.

        ## An example

        One row and one weight give the objective $(2 - w)^2 + w^2$: a loss and a penalty. For a
        candidate $w$, take the loss's tangent there, with the derivative $G$, and the penalty's
        tangent with the derivative $-G$.

        @results

        The third row shows that the optimum lies between @lower and @upper, without finding it. In
        the last the bounds meet, so $w = 1$ is optimal.

        ## A picture of the two bounds

        @picture
        """,
        results=table(header, w, G, lower, upper, upper - lower),
        lower=lower[2],
        upper=upper[2],
        picture=figure(
            "bounds",
            """An upper bound falls and a lower bound rises towards the optimum, step by step. On a
            logarithmic axis, the gap between them falls steadily, and stays above the true
            error.""",
            """
            The certificate at each step of a simple solver, proximal gradient descent, for MTFL on
            six invented tasks. Left: the optimum is always between the bounds. The lower one starts
            at 0, which the certificate uses when the dual variables give nothing better. Right: the
            gap is never less than the true error, but can be far greater. A small gap proves an
            answer good, and a large one does not prove it bad.
            """,
        ),
    )


def optimum(problem: ref.MultiTaskProblem, W: np.ndarray) -> float:
    """Return the objective at W, which the certificate must show to be optimal."""
    bounds = ref.certify(problem, MultiTaskSolution(problem, W))
    expect(bounds.gap < 1e-9, "its weights are optimal")
    return bounds.upper


def sparse() -> str:
    Y, found = np.array([[3, 4], [0.5, 2], [0.3, 0.4]]), []
    for l21, l1 in (2, 0), (0, 2):
        found.append(Rowwise(norm=l21, l1=l1).prox(Y, 1 / 2))
        optimum(ref.MultiTaskProblem(np.eye(3), Y, l21=l21, l1=l1), found[-1])
    expect([found[0][1, 0] > 0, found[1][1, 0] == 0], "only ℓ1 splits the second feature")
    expect([not W[2].any() for W in found], "both drop the third feature")
    return fill(
        r"""
        A ridge makes weights small, but leaves them all in use. To *select* features, we want
        weights of exactly 0. A penalty with a corner at 0 does that: the first step away from 0 has
        a cost, and a weak feature cannot pay it.

        The $\ell_1$ norm adds up the sizes of all the weights, so each task selects for itself. The
        $\ell_{2,1}$ norm takes each feature's weights in all the tasks as one vector, and adds up
        the lengths of those vectors. So the tasks keep or drop a feature together.

        ## An example

        There are three features and two tasks. Let $Y$ be the weights that would fit best with no
        penalty, and minimise $\lVert W - Y \rVert_F^2$ plus twice the norm. Each entry of the table
        is one feature's weights in the two tasks.

        @results

        Under $\ell_{2,1}$ each vector keeps its direction and loses 1 from its length. Under
        $\ell_1$ each number loses 1. What has less than 1 to lose becomes 0. Both drop the third
        feature. The second is weak in the first task, where $\ell_1$ drops it. But $\ell_{2,1}$
        keeps it, since the other task needs it.
        """,
        results=table(["Feature", "No penalty", "ℓ2,1", "ℓ1"], [1, 2, 3], Y, *found),
    )


def shared() -> str:
    y, kappa = np.array([[8.0, 10, 12]]), 0.1
    v = y.sum() / (2 * kappa + 3)
    apart, together = y / 2, (y + v) / 2
    optimum(ref.MultiTaskProblem([[1]], y, ridge=1), apart)
    optimum(ref.MultiTaskProblem([[1]], y, ridge=1, shared=kappa), together)
    return fill(
        r"""
        A penalty pulls each task's weights towards 0, and a task with few rows is pulled a long
        way. But if the tasks are alike, 0 is a poor guess. The other tasks offer a better one.

        So write each task's weights as a *shared* part $v$ plus a departure of its own. Penalise
        the departures as before, and put a small penalty on $v$. The tasks are now pulled towards
        $v$, which all their rows help to learn. A task that was never seen can use $v$ alone.

        ## An example

        Three tasks each fit one number $w_t$ to a single target $y_t$, with the loss
        $(y_t - w_t)^2$. Alone, each pays $w_t^2$. With shared weights it pays $(w_t - v)^2$, and
        $v$ costs @kappa times $v^2$.

        @results

        Alone, each task goes half of the way to 0. Together, each goes half of the way to $v$,
        which comes out at @v, a little below the mean target.
        """,
        kappa=kappa,
        v=v,
        results=table(
            ["Task", "Target", "Alone", "Together"], [1, 2, 3], y[0], apart[0], together[0]
        ),
    )
