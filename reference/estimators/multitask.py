"""MTFL, MTRL and STL (Hamaguchi et al., §3) as a regressor and a classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from reference.errors import InputError
from reference.estimators.base import all_or_nothing
from reference.estimators.class_weights import with_class_weight
from reference.estimators.tasks import TaskEstimator, TrainingSet, minding_tasks
from reference.problems import MultiTaskProblem, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats
from reference.problems.multitask import flag
from reference.solutions import MultiTaskSolution

# The problem's weights, from λ and λ₂.
PENALTIES = {
    "mtfl": lambda lam, lam2: {"trace_squared": lam},
    "mtrl": lambda lam, lam2: {"trace_squared": lam, "ridge": lam * lam2},
    "stl": lambda lam, lam2: {"ridge": lam},
    "l21": lambda lam, lam2: {"l21": lam},
    "l1": lambda lam, lam2: {"l1": lam},
}


class MultiTaskEstimator(TaskEstimator):
    """A linear model for each task, under one penalty."""

    lam: float
    penalty: str
    lam2: float
    fit_intercept: bool
    warm_start: bool
    shared: float | None = None
    multi_output_ = False

    @property
    def tasks_(self) -> Labels:
        """The distinct tasks, sorted."""
        return self.solution_.problem.task_labels

    @property
    def intercept_(self) -> Floats:
        """The intercept of each row of `coef_`."""
        return self.solution_.intercept

    def predict(self, X: Any, tasks: Any = None) -> Labels:
        """Return a prediction for each row, from the model of its task.

        After a y with a column for each task, and without `tasks`, it has such columns too.
        """
        return self._apply(MultiTaskSolution.predict, X, tasks)

    def _apply(self, method: Callable[..., Any], X: Any, tasks: Any) -> Any:
        """Call a method of the solution for each row's task, or else for every task."""
        X, tasks = self._split(X, tasks, reset=False)
        if tasks is None and self.multi_output_:
            columns = [method(self.solution_, X, np.full(X.shape[0], t)) for t in self.tasks_]
            return np.stack(columns, axis=1)
        return method(self.solution_, X, self._required(tasks, X, self.tasks_))

    def _fit(self, data: TrainingSet, loss: str) -> Self:
        penalty = checks.choice(self.penalty, "penalty", PENALTIES)
        lam, lam2 = checks.number(self.lam, "lam"), checks.number(self.lam2, "lam2", zero=True)
        if lam2 and penalty != "mtrl":
            raise InputError(f"lam2 is {lam2:g}, but only penalty='mtrl' has one; leave it at 0")
        weights = PENALTIES[penalty](lam, lam2)
        if weights.keys() & {"l21", "l1"} and self.kernel != "linear":
            raise InputError(
                f"penalty={penalty!r} selects features, but a kernel's are fixed only up to a "
                "rotation; use kernel='linear', or another penalty"
            )
        problem = MultiTaskProblem(
            data.X,
            data.y,
            data.tasks,
            loss=loss,
            shared=self.shared,
            sample_weight=data.weights,
            intercept=flag(self.fit_intercept, "fit_intercept"),
            **weights,
        )
        self._solve(problem, self.warm_start)
        self.multi_output_ = data.multi_output
        return self


class MultiTaskRegressor(RegressorMixin, MultiTaskEstimator):
    """Least squares for several tasks that learn from one another.

    Parameters
    ----------
    lam : float
        λ, the weight of the penalty.
    penalty : {"mtfl", "mtrl", "stl", "l21", "l1"}
        λ‖W‖_*², or λ‖W‖_*² + λλ₂‖W‖_F², or λ‖W‖_F². "l21" is λ times the sum of the 2-norms of
        each feature's weights, and "l1" is λ times the sum of all absolute weights.
    lam2 : float
        λ₂, for "mtrl".
    shared : float, optional
        The price of weights v that all tasks share. The penalty then falls on each task's departure
        from v, and v predicts for tasks that were not seen in training.
    fit_intercept : bool
        Whether each task has an unpenalised intercept. The paper's models have none.
    task_column : int or str, optional
        The position or the name of the column of X that holds each row's task. It is no feature.
    kernel, gamma, degree, coef0
        As in `MaximalMarginLabeler`.
    tol, time_limit
        As in `solve`.
    warm_start : bool
        Whether `fit` sets out from the last solution, if that has the same sizes.

    Attributes
    ----------
    solution_, certificate_
        What `solve` returned, with `W` and `intercept`, and its bounds on the optimum.
    tasks_ : array of shape (T,)
    coef_, intercept_ : arrays of shape (T, d) and (T,)
        A row for each task: `coef_` is Wᵀ.
    multi_output_ : bool
        Whether y had a column for each task.

    Examples
    --------
    >>> X = [[0, "a"], [1, "a"], [0, "b"], [1, "b"]]
    >>> model = MultiTaskRegressor(lam=1e-4, task_column=1).fit(X, [0, 1, 5, 7])
    >>> model.predict([[2, "a"], [2, "b"]]).round(1).tolist()
    [2.0, 9.0]
    """

    def __init__(
        self,
        lam: float = 1.0,
        *,
        penalty: str = "mtfl",
        lam2: float = 0.0,
        shared: float | None = None,
        fit_intercept: bool = True,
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
        self.lam2 = lam2
        self.shared = shared
        self.fit_intercept = fit_intercept
        self.task_column = task_column
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.time_limit = time_limit
        self.warm_start = warm_start

    @all_or_nothing
    def fit(self, X: Any, y: Any, tasks: Any = None, *, sample_weight: Any = None) -> Self:
        """Train on a number for each row. Without `tasks` or `task_column` there is one task.

        y may instead be (n, T), with a column for each task and NaN where a target is unobserved.
        """
        data = self._training_set(X, y, tasks, sample_weight)
        return self._fit(data._replace(y=self._target(data.y, classes=False)), "squared")

    @minding_tasks
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return R² over the rows of all tasks together."""
        return self._score(r2_score, X, y, sample_weight, tasks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class MultiTaskClassifier(ClassifierMixin, MultiTaskEstimator):
    """Linear classifiers for several tasks that have the same classes.

    Parameters
    ----------
    loss : {"logistic", "multinomial", "hinge"}
        "logistic" becomes "multinomial" past two classes. "hinge" takes only two.
    fit_intercept : bool
        Off by default: with intercepts, the logistic loss needs every class in every task.
    class_weight : dict or "balanced", optional
        A factor for the weights of each class's rows. "balanced" evens out the classes' totals.
    lam, penalty, lam2, shared, task_column, tol, time_limit, warm_start
        As in `MultiTaskRegressor`.
    kernel, gamma, degree, coef0
        As in `MultiTaskRegressor`.

    Attributes
    ----------
    solution_, certificate_, tasks_, multi_output_
        As in `MultiTaskRegressor`.
    classes_ : array of shape (K,)
    coef_, intercept_ : arrays of shape (T, d) and (T,)
        A row for each task, in favour of the greater class. Under the multinomial loss there are
        T·K, and row t·K + k is class k of task t.
    """

    class_weight: Any = None

    def __init__(
        self,
        lam: float = 1.0,
        *,
        loss: str = "logistic",
        penalty: str = "mtfl",
        lam2: float = 0.0,
        shared: float | None = None,
        fit_intercept: bool = False,
        class_weight: Any = None,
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
        self.loss = loss
        self.class_weight = class_weight
        self.penalty = penalty
        self.lam2 = lam2
        self.shared = shared
        self.fit_intercept = fit_intercept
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
    def fit(self, X: Any, y: Any, tasks: Any = None, *, sample_weight: Any = None) -> Self:
        """Train on a class for each row. Without `tasks` or `task_column` there is one task.

        y may instead be (n, T), with a column for each task and NaN or None where it is unobserved.
        """
        loss = checks.choice(self.loss, "loss", ("logistic", "multinomial", "hinge"))
        data = self._training_set(X, y, tasks, sample_weight)
        y = self._target(data.y, classes=True)
        weights = with_class_weight(data.weights, self.class_weight, y)
        if len(np.unique(y)) > 2:
            if loss == "hinge":
                raise InputError(
                    "Only binary classification is supported. The hinge loss is given more "
                    "than two classes; use loss='logistic'"
                )
            loss = "multinomial"
        return self._fit(data._replace(y=y, weights=weights), loss)

    def decision_function(self, X: Any, tasks: Any = None) -> Floats:
        """Return each class's score, as (n, K), or for two classes the greater's lead, as (n,).

        Where `predict` has a column for each task, so has this, as its second axis.
        """
        Z = self._apply(MultiTaskSolution.scores, X, tasks)
        return Z[..., 1] - Z[..., 0] if self.solution_.problem.n_outputs == 2 else Z

    @available_if(lambda self: self.loss != "hinge")
    def predict_proba(self, X: Any, tasks: Any = None) -> Floats:
        """Return the probability of each class, as (n, K) or (n, T, K). The hinge loss has none."""
        Z = self.decision_function(X, tasks)
        return softmax(Z, axis=-1) if len(self.classes_) > 2 else expit(np.stack([-Z, Z], axis=-1))

    @minding_tasks
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return the accuracy over the rows of all tasks together."""
        return self._score(accuracy_score, X, y, sample_weight, tasks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "hinge"
        # With no bias, a class cannot take over the plane, which scikit-learn's checks ask of it.
        tags.classifier_tags.poor_score = not self.fit_intercept
        return tags
