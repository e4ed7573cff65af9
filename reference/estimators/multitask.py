"""The multi-task models (Hamaguchi et al., §3) as a regressor and a classifier.

Their losses, their penalties and the parameters of those come from `problems.terms`.
"""

import inspect
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import accuracy_score, d2_tweedie_score, r2_score
from sklearn.utils.metaestimators import available_if

from reference.errors import InputError
from reference.estimators.base import all_or_nothing, input_errors
from reference.estimators.tasks import TaskEstimator, minding_order
from reference.problems import MultiTaskProblem, categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Matrix
from reference.problems.multitask import with_model
from reference.problems.terms import LOSSES, MODELS, PARAMETERS, PENALTIES, Targets
from reference.solutions import MultiTaskSolution

REGRESSION = [name for name, loss in LOSSES.items() if loss.targets is Targets.NUMBERS]
CLASSIFICATION = [name for name in LOSSES if name not in REGRESSION]
SOFTMAX = next(
    n for n in LOSSES if LOSSES[n].targets is Targets.CLASSES and LOSSES[n].probabilities
)
# What `penalty` takes: a model's name, or the problem's own name for that model's penalty.
NAMED = {name: m for m in MODELS.values() if not m.second for name in m.weights(1.0)} | MODELS


def _with_terms(losses: Collection[str]) -> Callable[[Any], Any]:
    """Give a class, before it becomes a dataclass, the parameters of the penalties and `losses`.

    They replace the line "loss, penalty" of its docstring.
    """
    names = dict.fromkeys([*PENALTIES, *(p for loss in losses for p in LOSSES[loss].parameters)])
    lines = ["loss : str", *(f'    "{name}": ``{LOSSES[name].formula}``.' for name in losses)]
    lines += ["penalty : str or None", *(f'    "{name}": {m.title}.' for name, m in MODELS.items())]
    lines += ['    None is "none". The weights that follow add their penalties to this one.']
    for name in names:
        lines += [f"{name} : float", f"    As in `MultiTaskProblem`: {PARAMETERS[name].meaning}."]

    def extend(cls: Any) -> Any:
        cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("loss, penalty", "\n".join(lines))
        for name in names:
            cls.__annotations__[name] = float
            setattr(cls, name, PARAMETERS[name].default)
        return cls

    return extend


@dataclass(eq=False, repr=False)
class MultiTaskEstimator(TaskEstimator):
    """A linear model for each task, under a penalty of strength `lam` and any others."""

    lam: float = 1.0
    _: KW_ONLY
    penalty: str | None = "mtfl"
    lam2: float = 0.0
    shared: float | None = None
    edges: Any = None
    bounds: Any = None
    fit_intercept: bool = True

    multi_output_ = selects_features_ = False

    @property
    def tasks_(self) -> Labels:
        """The distinct tasks, sorted."""
        return self.solution_.problem.task_labels

    @property
    def intercept_(self) -> Floats:
        """The intercept of each row of `coef_`."""
        return self.solution_.intercept

    @minding_order
    @all_or_nothing
    def fit(self, X: Any, y: Any, tasks: Any = None, *, sample_weight: Any = None) -> Self:
        """Train on a target for each row. Without `tasks` or `task_column` there is one task.

        y may instead be (n, T), with a column for each task and NaN or None where it is unobserved.
        """
        X, cells = self._training_set(X, y, tasks, sample_weight)
        penalty = "none" if self.penalty is None else self.penalty
        model = NAMED[checks.choice(penalty, "penalty", NAMED)]
        terms: Any = {name: getattr(self, name) for name in PARAMETERS if hasattr(self, name)}
        problem = MultiTaskProblem(
            X,
            cells.y,
            cells.tasks,
            loss=self._loss(cells.y),
            shared=self.shared,
            edges=self.edges,
            bounds=self.bounds,
            sample_weight=cells.weights,
            intercept=checks.flag(self.fit_intercept, "fit_intercept"),
            **with_model(model, self.lam, self.lam2, terms),
        )
        fixed = [name for name in problem.penalties if not PENALTIES[name].rotation_invariant]
        if self.kernel != "linear" and (fixed or problem.bounds):
            raise InputError(
                f"{fixed[0] if fixed else 'bounds'} treats features one by one, but a kernel's are "
                "fixed only up to a rotation; use kernel='linear', or do without it"
            )
        self._solve(problem)
        is_column = is_regressor(self) and tasks is None and np.asarray(y).ndim == 2
        self.multi_output_ = cells.n_columns is not None or is_column  # Even beside a task column.
        self.selects_features_ = any(PENALTIES[name].selects_features for name in problem.penalties)
        self._name_by_penalty()
        return self

    def predict(self, X: Any, tasks: Any = None) -> Labels:
        """Return a prediction for each row, from the model of its task.

        After a y with a column for each task, and without `tasks`, it has such columns too.
        """
        return self._apply(MultiTaskSolution.predict, X, tasks)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._name_by_penalty()

    def _predict(self, X: Matrix, tasks: Any) -> Labels:
        return self.solution_.predict(X, self._required(tasks, X, self.tasks_))

    def _apply(self, method: Callable[..., Any], X: Any, tasks: Any) -> Any:
        """Call a method of the solution for each row's task, or else for every task."""
        X, tasks = self._split(X, tasks, reset=False)
        X, one_column = self._mapped(X), self.multi_output_ and self.task_column is not None
        if tasks is None and self.multi_output_ and not one_column:
            columns = [method(self.solution_, X, np.full(X.shape[0], t)) for t in self.tasks_]
            return np.stack(columns, axis=1)
        values = method(self.solution_, X, self._required(tasks, X, self.tasks_))
        return values[:, None] if one_column else values

    def _loss(self, y: Labels) -> str:
        raise NotImplementedError

    def _name_by_penalty(self) -> None:
        """Take the class by whose name `SelectFromModel` knows to keep every non-zero weight."""
        for lasso in (MultiTaskLassoRegressor, MultiTaskLassoClassifier):
            if type(self) in (lasso, lasso._saved_as):
                self.__class__ = lasso if self.selects_features_ else lasso._saved_as


@dataclass(eq=False, repr=False, kw_only=True)
@_with_terms(REGRESSION)
class MultiTaskRegressor(RegressorMixin, MultiTaskEstimator):
    """Linear regression for several tasks that learn from one another.

    Parameters
    ----------
    lam : float
        λ, the weight of the penalty.
    loss, penalty
    lam2 : float
        λ₂, for "mtrl", which is λ‖W‖_*² + λλ₂‖W‖_F². "mtfl" is λ‖W‖_*², and "stl" is λ‖W‖_F².
    shared : float, optional
        The weight of ‖v‖², where all tasks share v. The penalty then falls on each task's departure
        from v, and v predicts for tasks that were not seen in training.
    edges : list of (task, task) or (task, task, weight), optional
        The graph that the graph penalty reads. Each of its tasks must occur in training.
    bounds : (lower, upper), optional
        As in `MultiTaskProblem`, on W, which is `coef_.T`. (0, None) allows no negative weight.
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
        A row for each task: `coef_` is Wᵀ. With `task_column`, see `feature_importances_`.
    multi_output_, selects_features_ : bool
        Whether y had a column for each task, and whether the penalty sets rows of W to 0.

    Examples
    --------
    >>> X = [[0, "a"], [1, "a"], [0, "b"], [1, "b"]]
    >>> model = MultiTaskRegressor(lam=1e-4, task_column=1).fit(X, [0, 1, 5, 7])
    >>> model.predict([[2, "a"], [2, "b"]]).round(1).tolist()
    [2.0, 9.0]
    """

    loss: str = "squared"

    @minding_order
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return the mean of the tasks' own R², over those that have two targets or more.

        Under the Poisson loss it is D², the share of the deviance that is explained, as in
        `PoissonRegressor`, over the tasks whose targets vary.
        """
        (_, tasks, y, weights, _), predicted = self._scored(X, y, tasks, sample_weight)
        index = np.zeros(len(y), int) if tasks is None else categories.encode(tasks, "tasks")[1]
        weights = np.ones(len(y)) if weights is None else weights
        groups = np.split(np.argsort(index), np.bincount(index).cumsum())
        groups, score = [g for g in groups if len(g) > 1], r2_score
        if self.solution_.problem.loss_term.log_link:
            groups, score = [g for g in groups if np.ptp(y[g])], partial(d2_tweedie_score, power=1)
        with input_errors():
            scores = [score(y[g], predicted[g], sample_weight=weights[g]) for g in groups]
        return float(np.mean(scores))

    def _loss(self, y: Labels) -> str:
        return checks.choice(self.loss, "loss", REGRESSION)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in REGRESSION and LOSSES[self.loss].log_link
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
@_with_terms(CLASSIFICATION)
class MultiTaskClassifier(ClassifierMixin, MultiTaskEstimator):
    """Linear classifiers for several tasks that have the same classes.

    Past two classes, "logistic" becomes "multinomial". A loss with no probabilities takes only two.

    Parameters
    ----------
    loss, penalty
    fit_intercept : bool
        Off by default: with intercepts, the logistic loss needs every class in every task.
    class_weight : dict or "balanced", optional
        A factor for the weights of each class's rows. "balanced" evens out the classes' totals.
    lam, lam2, shared, edges, bounds, task_column
        As in `MultiTaskRegressor`.
    kernel, gamma, degree, coef0, tol, time_limit, warm_start
        As in `MultiTaskRegressor`.

    Attributes
    ----------
    solution_, certificate_, tasks_, multi_output_, selects_features_
        As in `MultiTaskRegressor`.
    classes_ : array of shape (K,) or (T, K)
    coef_, intercept_ : arrays of shape (T, d) and (T,)
        A row for each task, in favour of the greater class. Under the multinomial loss there are
        T·K, and row t·K + k is class k of task t.
    """

    loss: str = "logistic"
    fit_intercept: bool = False
    class_weight: Any = None

    @property
    def classes_(self) -> Labels:
        """The distinct classes, sorted. They are repeated for each of y's columns, if several."""
        classes = self.solution_.problem.classes
        return np.tile(classes, (len(self.tasks_), 1)) if self.multi_output_ else classes

    def decision_function(self, X: Any, tasks: Any = None) -> Floats:
        """Return each class's score, as (n, K), or for two classes the greater's lead, as (n,).

        Where `predict` has a column for each task, so has this, as its second axis.
        """
        Z = self._apply(MultiTaskSolution.scores, X, tasks)
        return Z[..., 1] - Z[..., 0] if self.solution_.problem.n_outputs == 2 else Z

    @available_if(lambda self: self.loss in CLASSIFICATION and LOSSES[self.loss].probabilities)
    def predict_proba(self, X: Any, tasks: Any = None) -> Floats:
        """Return the probability of each class, as (n, K), if the loss has probabilities.

        Where `predict` has a column for each task, it is (n, T) for the greater of two classes, as
        in `OneVsRestClassifier`, and (n, T, K) for more.
        """
        Z = self.decision_function(X, tasks)
        if self.classes_.shape[-1] > 2:
            return softmax(Z, axis=-1)
        return expit(Z if Z.ndim == 2 else np.column_stack([-Z, Z]))

    @minding_order
    def score(self, X: Any, y: Any, sample_weight: Any = None, tasks: Any = None) -> float:
        """Return the accuracy. Where y has several columns, all of a row's must be right."""
        cells, predicted = self._scored(X, y, tasks, sample_weight)
        with input_errors():
            if cells.n_columns is None:
                return accuracy_score(cells.y, predicted, sample_weight=cells.weights)
        _, first, row = np.unique(cells.rows, return_index=True, return_inverse=True)
        weights = None if cells.weights is None else cells.weights[first]
        return float(np.average(np.bincount(row, cells.y != predicted) == 0, weights=weights))

    def _loss(self, y: Labels) -> str:
        loss = LOSSES[checks.choice(self.loss, "loss", CLASSIFICATION)]
        if loss.targets is Targets.CLASSES or len(np.unique(y)) <= 2:
            return self.loss
        if not loss.probabilities:
            raise InputError(
                f"Only binary classification is supported. The {self.loss} loss is given more "
                f"than two classes; use loss={SOFTMAX!r}"
            )
        return SOFTMAX

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = hasattr(self, "predict_proba")
        # With no bias, a class cannot take over the plane, which scikit-learn's checks ask of it.
        tags.classifier_tags.poor_score = not self.fit_intercept
        return tags


class MultiTaskLassoRegressor(MultiTaskRegressor):
    """A `MultiTaskRegressor` that was fitted under a penalty which selects features."""

    _saved_as = MultiTaskRegressor


class MultiTaskLassoClassifier(MultiTaskClassifier):
    """A `MultiTaskClassifier` that was fitted under a penalty which selects features."""

    _saved_as = MultiTaskClassifier
