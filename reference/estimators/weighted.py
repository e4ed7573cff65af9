"""Weighted multi-task learning (Hamaguchi et al., §5) as a classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from reference.estimators.base import all_or_nothing, input_errors
from reference.estimators.tasks import TaskEstimator, minding_order
from reference.problems import WeightedMultiTaskProblem, categories, checks, tree
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats, Matrix
from reference.solutions.weighted import RULES


@dataclass(eq=False, repr=False)
class WeightedMultiTaskClassifier(ClassifierMixin, TaskEstimator):
    """wMTL: a classifier for each task, and a gate that weighs them when the task is not known.

    Parameters
    ----------
    lam, penalty, normalizer, refine, parents
        As in `WeightedMultiTaskProblem`. Rows of unknown task count only with `refine`.
    rule : {"vote", "mean", "fix"}
        Weigh the tasks' classifiers by the gate, weigh them equally, or take that of the row's
        task (§6.3). Only "fix" reads tasks at prediction, and votes where one is missing.
        The rule can be changed without fitting again.
    class_weight
        As in `MultiTaskClassifier`.
    task_column, kernel, gamma, degree, coef0, tol, time_limit, warm_start
        As in `MultiTaskRegressor`.

    Attributes
    ----------
    solution_, certificate_
        What `solve` returned, and its bounds on the optimum. After `refine`, which is not convex,
        `certificate_` is None: see `solution_.stationarity` and `solution_.stage1`.
    classes_ : array of shape (K,)
    tasks_ : array of shape (T,)
        The distinct tasks, sorted, or 0, ..., T - 1 if `tasks` was a matrix. Under `parents`,
        only the leaves.
    inner_tasks_ : array of shape (N - T,), or None
        The tree's inner nodes, sorted. None without `parents`.
    coef_ : array of shape (N + T·K, d)
        Wᵀ: the gate's rows for `tasks_` and `inner_tasks_`, and then each task's classes.
    """

    lam: float = 1.0
    _: KW_ONLY
    penalty: str = "mtfl"
    normalizer: str = "nested"
    refine: bool = False
    rule: str = "vote"
    parents: Any = None
    class_weight: Any = None

    inner_tasks_ = None

    @property
    def classes_(self) -> Labels:
        """The distinct classes, sorted."""
        return self.solution_.problem.classes

    @minding_order
    @all_or_nothing
    def fit(self, X: Any, y: Any, tasks: Any = None, *, sample_weight: Any = None) -> Self:
        """Train on a class for each row. Without `tasks` or `task_column` there is one task.

        `tasks` holds a label for each row, with None or NaN where it is unknown. It may instead be
        (n, T) of 0/1, for rows with several tasks or none. Or y may have a column for each task.
        """
        checks.choice(self.rule, "rule", RULES)
        X, (_, tasks, y, weights, _) = self._training_set(X, y, tasks, sample_weight)
        parents, named = tree.parent_table(self.parents), None
        if tasks.ndim == 1:
            known = categories.known(tasks)
            if not known.all():  # The problem then numbers the nodes, so their labels stay here.
                named = tree.arrange(categories.encode(tasks[known], "tasks")[0], parents)
                tasks = _membership(tasks, tree.node_labels(named.leaves, named.inner))
                parents = {a: int(p) for a, p in enumerate(named.parent_index) if p != tree.ROOT}
        problem = WeightedMultiTaskProblem(
            X[:],
            y,
            tasks,
            self.lam,
            penalty=self.penalty,
            normalizer=self.normalizer,
            refine=self.refine,
            parents=parents,
            sample_weight=weights,
        )
        self._solve(problem)
        named = named or tree.arrange(problem.task_labels, problem.parents)
        self.tasks_ = named.leaves
        self.__dict__.pop("inner_tasks_", None)
        if problem.parents:
            self.inner_tasks_ = named.inner
        return self

    def predict_proba(self, X: Any, tasks: Any = None) -> Floats:
        """Return the probability of each class under `rule`, as (n, K)."""
        X, tasks = self._split(X, tasks, reset=False)
        return self._proba(self._mapped(X), tasks)

    def predict(self, X: Any, tasks: Any = None) -> Labels:
        """Return each row's likeliest class under `rule`."""
        X, tasks = self._split(X, tasks, reset=False)
        return self._predict(self._mapped(X), tasks)

    def task_proba(self, X: Any) -> Floats:
        """Return the gate's probability of each of `tasks_`, as (n, T)."""
        X, _ = self._split(X, None, reset=False)
        return self.solution_.task_proba(self._mapped(X))

    @minding_order
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return the accuracy under `rule`."""
        cells, predicted = self._scored(X, y, tasks, sample_weight)
        with input_errors():
            return accuracy_score(cells.y, predicted, sample_weight=cells.weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # With no bias, a class cannot take over the plane, which scikit-learn's checks ask of it.
        tags.classifier_tags.poor_score = True
        return tags

    def _tasks(self, tasks: Any, X: Matrix) -> Labels:
        """Return rows of 0/1, or else labels. One column, as from a data frame, holds labels."""
        is_list = isinstance(tasks, list | tuple)
        if not (categories.is_matrix(tasks) and (is_list or np.shape(tasks)[1] > 1)):
            return super()._tasks(tasks, X)
        membership = checks.indicators(tasks, "tasks")
        checks.same_rows(membership, "tasks", X)
        return membership

    def _predict(self, X: Matrix, tasks: Any) -> Labels:
        return self.classes_[self._proba(X[:], tasks).argmax(axis=1)]

    def _proba(self, X: Matrix, tasks: Any) -> Floats:
        if self.rule != "fix":
            return self.solution_.predict_proba(X, self.rule)
        tasks = self._tasks(self._required(tasks, X, self.tasks_), X)
        known = np.flatnonzero(tasks.any(axis=1) if tasks.ndim == 2 else categories.known(tasks))
        tasks = tasks[known]
        if tasks.ndim == 1:
            nodes = tree.node_labels(self.tasks_, self.inner_tasks_)
            tasks = self.solution_.problem.node_labels[categories.locate_tasks(tasks, nodes, known)]
        proba = self.solution_.predict_proba(X, "vote")
        proba[known] = self.solution_.predict_proba(X[known], "fix", tasks=tasks)
        return proba


def _membership(tasks: Labels, nodes: Labels) -> Bools:
    """Return which of the nodes each row has, as (n, N). A row of unknown task has none."""
    rows = np.flatnonzero(categories.known(tasks))
    membership = np.zeros((len(tasks), len(nodes)), bool)
    membership[rows, categories.locate_tasks(tasks[rows], nodes, rows)] = True
    return membership
