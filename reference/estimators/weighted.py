"""Weighted multi-task learning (Hamaguchi et al., §5) as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from reference.estimators.base import all_or_nothing
from reference.estimators.tasks import TaskEstimator, minding_tasks
from reference.problems import WeightedMultiTaskProblem, categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats, Matrix
from reference.solutions.weighted import RULES


class WeightedMultiTaskClassifier(ClassifierMixin, TaskEstimator):
    """wMTL: a classifier for each task, and a gate that weighs them when the task is not known.

    Parameters
    ----------
    lam, penalty, normalizer, refine
        As in `WeightedMultiTaskProblem`. Rows of unknown task count only with `refine`.
    rule : {"vote", "mean", "fix"}
        Weigh the tasks' classifiers by the gate, weigh them equally, or take that of the row's
        task (§6.3). Only "fix" reads tasks at prediction, and votes where one is missing.
        The rule can be changed without fitting again.
    task_column, kernel, gamma, degree, coef0, tol, time_limit, warm_start
        As in `MultiTaskRegressor`.

    Attributes
    ----------
    solution_, certificate_
        What `solve` returned, and its bounds on the optimum. After `refine`, which is not convex,
        `certificate_` is None: see `solution_.stationarity` and `solution_.stage1`.
    classes_ : array of shape (K,)
    tasks_ : array of shape (T,)
        The distinct tasks, sorted, or 0, ..., T - 1 if `tasks` was a matrix.
    coef_ : array of shape (T + T·K, d)
        Wᵀ. Row l is the gate's for task l, and row T + l·K + k is class k of that task.
    """

    def __init__(
        self,
        lam: float = 1.0,
        *,
        penalty: str = "mtfl",
        normalizer: str = "nested",
        refine: bool = False,
        rule: str = "vote",
        task_column: int | str | None = None,
        kernel: str = "linear",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        tol: float | None = None,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.lam = lam
        self.penalty = penalty
        self.normalizer = normalizer
        self.refine = refine
        self.rule = rule
        self.task_column = task_column
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.time_limit = time_limit
        self.warm_start = warm_start

    @property
    def classes_(self) -> Labels:
        """The distinct classes, sorted."""
        return self.solution_.problem.classes

    @all_or_nothing
    def fit(self, X: Any, y: Any, tasks: Any = None) -> Self:
        """Train on a class for each row. Without `tasks` or `task_column` there is one task.

        `tasks` holds a label for each row, with None or NaN where it is unknown. It may instead be
        (n, T) of 0/1, for rows with several tasks or none. Or y may have a column for each task.
        """
        checks.choice(self.rule, "rule", RULES)
        X, y, tasks, _ = self._training_set(X, y, tasks)
        y, labels = self._target(y, classes=True), None
        if not _is_membership(tasks):
            tasks = categories.column(tasks, "tasks", X)
            known = categories.known(tasks)
            if not known.all():  # The problem then numbers the tasks, so their labels stay here.
                labels = categories.encode(tasks[known], "tasks")[0]
                tasks = _membership(tasks, labels, X)
        problem = WeightedMultiTaskProblem(
            X,
            y,
            tasks,
            self.lam,
            penalty=self.penalty,
            normalizer=self.normalizer,
            refine=self.refine,
        )
        self._solve(problem, self.warm_start)
        self.tasks_ = problem.task_labels if labels is None else labels
        return self

    def predict_proba(self, X: Any, tasks: Any = None) -> Floats:
        """Return the probability of each class under `rule`, as (n, K)."""
        X, tasks = self._split(X, tasks, reset=False)
        if self.rule != "fix":
            return self.solution_.predict_proba(X, self.rule)
        membership = _membership(self._required(tasks, X, self.tasks_), self.tasks_, X)
        known = np.flatnonzero(membership.any(axis=1))
        proba = self.solution_.predict_proba(X, "vote")
        proba[known] = self.solution_.predict_proba(X[known], "fix", tasks=membership[known])
        return proba

    def predict(self, X: Any, tasks: Any = None) -> Labels:
        """Return each row's likeliest class under `rule`."""
        best = self.predict_proba(X, tasks).argmax(axis=1)
        return self.classes_[best]

    def task_proba(self, X: Any) -> Floats:
        """Return the gate's probability of each of `tasks_`, as (n, T)."""
        X, _ = self._split(X, None, reset=False)
        return self.solution_.task_proba(X)

    @minding_tasks
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return the accuracy under `rule`."""
        return self._score(accuracy_score, X, y, sample_weight, tasks)


def _is_membership(tasks: Any) -> bool:
    """Tell rows of 0/1 from labels. One column, as cut from a data frame, holds labels."""
    if isinstance(tasks, list | tuple):
        return categories.is_matrix(tasks)
    return categories.is_matrix(tasks) and np.shape(tasks)[1] > 1


def _membership(tasks: Any, labels: Labels, X: Matrix) -> Bools:
    """Return which of `labels` each row of X has, as (n, T)."""
    if _is_membership(tasks):
        membership = checks.indicators(tasks, "tasks", len(labels))
        checks.same_rows(membership, "tasks", X)
        return membership
    tasks = categories.column(tasks, "tasks", X)
    rows = np.flatnonzero(categories.known(tasks))
    membership = np.zeros((len(tasks), len(labels)), bool)
    membership[rows, categories.locate_tasks(tasks[rows], labels, rows)] = True
    return membership
