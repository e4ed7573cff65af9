"""A candidate for a multi-task problem: weights, intercepts and perhaps a dual point."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem, categories, checks, stack
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats
from reference.problems.terms import PENALTIES
from reference.solutions import certainty, factors
from reference.solutions.bounds import Certificate
from reference.solutions.exact import Exact


def shaped(value: Any, name: str, shape: tuple[int, ...], layout: str) -> Floats:
    """Return a finite, read-only copy of an array that must have this shape."""
    array = checks.real_array(value, name)
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}; give {shape}: {layout}")
    return checks.frozen(array)


@dataclass(frozen=True, eq=False)
class MultiTaskSolution(certainty.Structure):
    """A point of a `MultiTaskProblem` with T tasks and K = `problem.n_outputs`.

    Attributes
    ----------
    W : array of shape (d, T·K)
        Column t·K + k is output k of task t, with tasks and classes in the problem's order. These
        are the weights that the task scores with, so under `shared` they include v.
    intercept : array of shape (T·K,)
        One for each column of W. Zeros if it is left out, or if the problem has no intercept.
    dual : array of shape (n, K), or None
        A dual point G, which need not be feasible. None if the candidate is a W alone.
    v : array of shape (d, K), or None
        The weights that all tasks share. None if the problem has none, or for a W alone. The
        objective of a W alone is the least over v, which any one v bounds from above.
    parts : dict of arrays in the shape of W, or None
        The solver's split of -M into a subgradient of each penalty, by name, and of the "bounds".
        It is a hint, from which the certificate starts its own search.
    certificate : Certificate or None

    Notes
    -----
    G has the sign and the scale of a gradient. At the optimum, row i is the derivative of the
    whole objective by that row's scores z_i, so it includes the weight s = s_t c_i of its task and
    its row, and is 0 where s is. Under the squared loss, say, G_i = 2s (z_i - y_i).

    So G is the multiplier in the Lagrangian term ⟨G_i, x_iᵀW_t + b_t - z_i⟩. Let M, in the shape
    of W, have Σ_{i∈t} x_i G_iᵀ in the columns of task t. With R for the penalty, -M ∈ ∂R(W) at the
    optimum, and the dual value is

        -Σ_i s loss*(y, G_i / s) - R*(-M),

    provided that Σ_{i∈t} G_i = 0 for every task if the problem has intercepts.

    Under `shared`, let S, in the shape of v, be the sum of the tasks' blocks of M. The dual value
    gains -‖S‖_F² / (4·shared). At the optimum v = -S / (2·shared), and -M ∈ ∂R(W - [v, ..., v]).
    """

    problem: MultiTaskProblem
    W: Floats = field(repr=False)
    intercept: Floats = field(default=None, repr=False)  # type: ignore[arg-type]
    dual: Floats | None = field(default=None, repr=False)
    _: KW_ONLY
    v: Floats | None = field(default=None, repr=False)
    parts: dict[str, Floats] | None = field(default=None, repr=False)
    certificate: Certificate | None = None
    exact: Exact | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        (n, d), K = self.problem.features.shape, self.problem.n_outputs
        columns = self.problem.n_tasks * K
        layout = "a row for each feature, a column for each task" + " and class" * (K > 1)
        object.__setattr__(self, "W", shaped(self.W, "W", (d, columns), layout))
        b = np.zeros(columns) if self.intercept is None else self.intercept
        b = shaped(b, "intercept", (columns,), "one for each column of W")
        if b.any() and not self.problem.intercept:
            raise InputError(
                "intercept is not 0, but the problem has no intercept; leave it out, or build the "
                "problem with intercept=True"
            )
        object.__setattr__(self, "intercept", b)
        if self.dual is not None:
            G = shaped(self.dual, "dual", (n, K), "the shape of problem.targets")
            object.__setattr__(self, "dual", G)
        if self.parts is not None:
            names = dict.fromkeys([*PENALTIES, "bounds"])
            parts = {
                checks.choice(name, "a key of parts", names): shaped(a, name, (d, columns), layout)
                for name, a in self.parts.items()
            }
            object.__setattr__(self, "parts", parts)
        if self.v is not None:
            if self.problem.shared is None:
                raise InputError(
                    "v is given, but the problem has no shared weights; leave it out, or build the "
                    "problem with shared="
                )
            object.__setattr__(self, "v", shaped(self.v, "v", (d, K), "one task's columns of W"))

    def scores(self, X: Any, tasks: Any) -> Floats:
        """Return ⟨x, w_t⟩ + b_t for each row and its task: (n, K) if multinomial, else (n,).

        If there is a `v`, a task that was not seen in training scores ⟨x, v⟩ + `shared_intercept`.
        """
        X = stack.mapped(X, partial(checks.features, n_features=len(self.W)))
        labels = self.problem.task_labels
        task_index = categories.locate_tasks(tasks, labels, X, unseen=self.v is not None)
        K = self.problem.n_outputs
        Z = np.empty((X.shape[0], K))
        if (unseen := np.flatnonzero(task_index < 0)).size:
            Z[unseen] = X[unseen] @ self.v + self.shared_intercept
        for t in np.unique(task_index[task_index >= 0]):
            rows, columns = np.flatnonzero(task_index == t), slice(t * K, (t + 1) * K)
            Z[rows] = X[rows] @ self.W[:, columns] + self.intercept[columns]
        return Z if K > 1 else Z[:, 0]

    def predict(self, X: Any, tasks: Any) -> Labels:
        """Return a number or a class for each row. Ties go to the earlier class."""
        Z, classes = self.scores(X, tasks), self.problem.classes
        if classes is None:
            return np.exp(Z) if self.problem.loss_term.log_link else Z
        return classes[Z.argmax(axis=1) if Z.ndim == 2 else (Z > 0).astype(np.intp)]

    def score_bounds(self, X: Any, tasks: Any) -> tuple[Floats, Floats]:
        """Return arrays in the shape of `scores`, between which the exact optimum's scores lie.

        They are infinite where nothing is shown, as for an unseen task. A softmax's intercepts can
        all shift alike, so with them the bounds are on one of the optima.
        """
        X, Z = checks.features(X, n_features=len(self.W)), self.scores(X, tasks)
        task = categories.locate_tasks(tasks, self.problem.task_labels, X, unseen=True)
        most = np.where(task < 0, np.inf, certainty.moves(X, self._reach))
        if self.problem.intercept:
            unknown = [np.inf] * self.problem.n_tasks
            most += np.array(certainty.consequence(self, "intercept_radii", unknown))[task]
        most = (most + 4 * certainty.EPSILON * abs(Z.T)).T
        return Z - most, Z + most

    def certain(self, X: Any, tasks: Any, *, within: float | None = None) -> Bools:
        """Return, for each row, whether the exact optimum is shown to predict the same.

        A number counts as the same if it is `within` that much of ours: by default, a thousandth
        of the range of the training targets.
        """
        (low, high), problem = self.score_bounds(X, tasks), self.problem
        if problem.classes is None:
            y, ours = problem.y[problem.row_weights > 0], self.predict(X, tasks)
            within = (np.ptp(y) or abs(y[0])) / 1000 if within is None else within
            with np.errstate(over="ignore"):
                high = np.exp(high) if problem.loss_term.log_link else high  # The farther end.
            return high - ours <= checks.number(within, "within", zero=True)
        if within is not None:
            raise InputError("within is for numbers, but this problem has classes; leave it out")
        if low.ndim == 1:
            return (low > 0) | (high <= 0)
        return low.max(axis=1) > np.sort(high, axis=1)[:, -2]

    @property
    def shared_intercept(self) -> Floats:
        """The intercepts of an unseen task, as (K,). They are 0 without intercepts or without `v`.

        With them, v gives the training rows the same weighted mean score as their own tasks do.
        """
        problem = self.problem
        if self.v is None or not problem.intercept:
            return np.zeros(problem.n_outputs)
        X = stack.stacked(problem.features)
        own = self.scores(X, problem.tasks).reshape(problem.targets.shape)
        return np.average(own - (X.table @ self.v)[X.rows], axis=0, weights=problem.row_weights)

    @property
    def D(self) -> Floats:
        """§3.3's feature covariance (WWᵀ)^½ / ‖W‖_*, as (d, d). It is I / d at W = 0."""
        return factors.covariance(self.W, "D")

    @property
    def Omega(self) -> Floats:
        """§3.4's task covariance (WᵀW)^½ / ‖W‖_*, as (T·K, T·K). It is I / (T·K) at W = 0."""
        return factors.covariance(self.W.T, "Omega")

    @property
    def U(self) -> Floats:
        """§3.2's orthogonal matrix of learned features, as (d, d), the strongest first."""
        return factors.basis(self.W)

    @property
    def A(self) -> Floats:
        """§3.2's coefficients, with W = UA. The 2-norms of its rows sum to ‖W‖_*."""
        return factors.coefficients(self.W)
