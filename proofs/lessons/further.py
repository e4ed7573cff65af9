"""The lessons of the models that extend the papers'."""

from typing import Any

import numpy as np

import reference as ref
from proofs.lessons.writing import close, expect, fill, table
from reference.certificate.multitask.sparse import SparsePenalty
from reference.estimators.kernels import fit_map
from reference.solutions import MultiTaskSolution, WeightedSolution


def _optimum(problem: ref.MultiTaskProblem, W: np.ndarray) -> float:
    """Return the objective at W, which the certificate must show to be optimal."""
    bounds = ref.certify(problem, MultiTaskSolution(problem, W))
    expect(bounds.gap < 1e-9, "its weights are optimal")
    return bounds.upper


def weights() -> str:
    cases: Any = [([1, 4], [1, 1]), ([1, 4], [1, 2]), ([1, 4, 4], [1, 1, 1]), ([1, 4], [1, 0])]
    w = [np.dot(c, y) / (sum(c) + 1) for y, c in cases]
    optima = [
        _optimum(
            ref.MultiTaskProblem(np.ones((len(y), 1)), y, ridge=1, sample_weight=c), np.c_[[best]]
        )
        for (y, c), best in zip(cases, w, strict=True)
    ]
    expect(close([w[1], optima[1]], [w[2], optima[2]]), "a weight of 2 is two copies")
    return fill(
        r"""
        Some rows matter more than others. One may stand for a hundred customers, or belong to a
        rare class that we must not miss. A *row weight* says how many times the row counts. A
        weight of 2 is the same as writing the row twice, and a weight of 0 is the same as deleting
        it. Fractions lie between.

        ## An example

        Fit one number $w$ to targets $y_i$, by minimising $\sum_i c_i\,(y_i - w)^2 + w^2$. The best
        $w$ is $\sum_i c_i y_i / (1 + \sum_i c_i)$.

        @results

        The second and third problems are one. The penalty has no weight, so doubling every row's
        weight is not neutral: it acts like halving the penalty.
        """,
        results=table(
            ["Targets", "Weights", "Best $w$", "Optimum"], *zip(*cases, strict=True), w, optima
        ),
    )


def sparse() -> str:
    Y, found = np.array([[3, 4], [0.5, 2], [0.3, 0.4]]), []
    for penalty in SparsePenalty(l21=2), SparsePenalty(l1=2):
        found.append(penalty.shrunk(Y, np.array([[2.0]])))
        _optimum(ref.MultiTaskProblem(np.eye(3), Y, l21=penalty.l21, l1=penalty.l1), found[-1])
    expect([found[0][1, 0] > 0, found[1][1, 0] == 0], "only ℓ1 splits the second feature")
    expect([not W[2].any() for W in found], "both drop the third feature")
    return fill(
        r"""
        A ridge makes weights small, but leaves them all in use. To *select* features, we want
        weights of exactly 0. A penalty with a corner at 0 does that: the first step away from 0 has
        a price, and a weak feature cannot pay it.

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
    y, price = np.array([[8.0, 10, 12]]), 0.1
    v = y.sum() / (2 * price + 3)
    apart, together = y / 2, (y + v) / 2
    _optimum(ref.MultiTaskProblem([[1]], y, ridge=1), apart)
    _optimum(ref.MultiTaskProblem([[1]], y, ridge=1, shared=price), together)
    return fill(
        r"""
        A penalty pulls each task's weights towards 0, and a task with few rows is pulled a long
        way. But if the tasks are alike, 0 is a poor guess. The other tasks offer a better one.

        So write each task's weights as a *shared* part $v$ plus a departure of its own. Penalise
        the departures as before, and put a small price on $v$. The tasks are now pulled towards
        $v$, which all their rows help to learn. A task that was never seen can use $v$ alone.

        ## An example

        Three tasks each fit one number $w_t$ to a single target $y_t$, with the loss
        $(y_t - w_t)^2$. Alone, each pays $w_t^2$. With shared weights it pays $(w_t - v)^2$, and
        $v$ costs @price times $v^2$.

        @results

        Alone, each task goes half of the way to 0. Together, each goes half of the way to $v$,
        which comes out at @v, a little below the mean target.
        """,
        price=price,
        v=v,
        results=table(
            ["Task", "Target", "Alone", "Together"], [1, 2, 3], y[0], apart[0], together[0]
        ),
    )


def trees() -> str:
    tasks, parents = ["crime", "kitchen", "poetry"], {"crime": "books", "poetry": "books"}
    problem = ref.WeightedMultiTaskProblem(
        [[1]] * 3, np.array([0, 1, 0]), np.array(tasks), 1, parents=parents
    )
    # The gates' columns are crime, kitchen, poetry and books. The experts' follow.
    solution = WeightedSolution(problem, np.log([[3, 1, 1, 4, *[1] * 6]]))
    p = solution.task_proba([[1]])[0]
    books = p[0] + p[2]
    expect(close(p.sum(), 1), "the leaves sum to 1")
    return fill(
        r"""
        Tasks often come in families: crime and poetry are both books. In [wMTL](wmtl-model.md), one
        gate chooses among all the tasks at once. In a *hierarchy* the choice is made in steps,
        first books or kitchen, and then which kind of book. Each fork has a gate of its own, and a
        task's probability is the product of the choices that lead to it. Only the tasks at the
        ends, the *leaves*, have experts.

        A row that is known only to be a book is still of use. It trains the first gate, and says
        nothing to the second.

        ## An example

        For some row, the first gate favours books over kitchen by 4 to 1. The second favours crime
        over poetry by 3 to 1.

        @results

        The last column sums to 1, with no normaliser over the leaves. In stage 1, a row known to be
        crime pays the negative logarithm of each choice on its way, @first + @second, and then its
        expert's loss. A row known only to be a book pays @first.
        """,
        first=-np.log(books),
        second=-np.log(p[0] / books),
        results=table(
            ["Leaf", "First gate", "Second gate", "Product"],
            tasks,
            [books, p[1], books],
            [p[0] / books, "none", p[2] / books],
            p,
        ),
    )


def kernels() -> str:
    x, y = np.array([[-1.0], [1], [2], [3]]), np.array([1, 1, 4])
    features = np.hstack([x**2, np.sqrt(2) * x, x**0])
    factor = fit_map(x[:3], "poly", 1, 2, 1).transform(x)
    found = [
        A @ ref.solve(ref.MultiTaskProblem(A[:3], y, ridge=1)).W[:, 0] for A in (features, factor)
    ]
    expect(close(*found), "the two predict alike")
    return fill(
        r"""
        A linear model can follow a curve if we give it more features, such as squares and products.
        These soon become too many to write down. But their inner product between two rows often has
        a short formula, a *kernel*.

        Except under the [sparse penalties](mtl-sparse.md), the optimum depends on the features only
        through the inner products between the training rows. So any features with the same inner
        products will do. We get some by factoring the table of the kernel's values, and never need
        more of them than there are rows. The solvers and certificates then run unchanged.

        ## An example

        The kernel $(x x' + 1)^2$ is the inner product of the features $(x^2, \sqrt{2}\,x, 1)$. Fit
        the targets @y at $x$ = @x by ridge regression, once on those features, and once on a factor
        of the 3 by 3 table of the kernel.

        @results

        The predictions agree, also at the last row, which was not among the training rows.
        """,
        x=x[:3, 0],
        y=y,
        results=table(["$x$", "From the features", "From the factor"], x[:, 0], *found),
    )
