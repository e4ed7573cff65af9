"""Where an estimator finds each row's task: in `tasks=`, a column of X, or the columns of y."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing  # Public, despite its name.
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from reference.errors import InputError
from reference.estimators.base import FEATURES, CertifiedEstimator, Method, input_errors
from reference.problems import categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.rows import sample_weights
from reference.solutions.expansion import dense


class Cells(NamedTuple):
    """The observed targets of a y that has a column for each task, task by task."""

    rows: Ints
    tasks: Ints
    y: list[Any]
    n_tasks: int


class TrainingSet(NamedTuple):
    """A row for each target, and whether the targets came from several columns of y."""

    X: Matrix
    y: Any
    tasks: Any
    weights: Floats | None
    multi_output: bool


def cells(y: Any, X: Matrix) -> Cells | None:
    """Return the cells of y that are not NaN or None, if y has several columns."""
    Y = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(dense(y))
    if Y.ndim != 2 or Y.shape[1] < 2:
        return None
    checks.same_rows(Y, "y", X)
    tasks, rows = np.nonzero((categories.known(Y) & ~np.ma.getmask(y)).T)
    return Cells(rows, tasks, Y[rows, tasks].tolist(), Y.shape[1])


def minding_tasks(score: Method) -> Method:
    """Warn of `score(X, y, tasks)`. scikit-learn has given that third place to the weights."""

    @functools.wraps(score)
    def minded(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 3 and "tasks" not in kwargs and _look_like_tasks(args[2], self):
            warnings.warn(
                "the third argument of score is sample_weight, but it holds the model's tasks; "
                "give them as tasks=, or name it sample_weight=",
                stacklevel=2,
            )
        return score(self, *args, **kwargs)

    return cast(Method, minded)


class TaskEstimator(CertifiedEstimator):
    """An estimator whose rows belong to tasks."""

    task_column: int | str | None
    predict: Callable[..., Labels]

    def _split(self, X: Any, tasks: Any, *, reset: bool) -> tuple[Matrix, Any]:
        """Return the features, and the tasks or None."""
        if self.task_column is None:
            return self._features(X, reset=reset), tasks
        if not reset:
            check_is_fitted(self)
        elif self.kernel == "precomputed":
            raise InputError(
                "task_column is given, but a precomputed kernel has no such column; give tasks="
            )
        with input_errors():
            if not reset and self._lacks_only_the_task(X):
                return self._mapped(check_array(X, input_name="X", **FEATURES), reset=False), tasks
            if tasks is not None:
                raise InputError(
                    f"tasks is given, but task_column={self.task_column!r} names them too; drop one"
                )
            X = _table(X)
            validate_data(self, X, reset=reset, skip_check_array=True)
            position = self._task_position()
            others = np.delete(np.arange(X.shape[1]), position)
            features = check_array(_safe_indexing(X, others, axis=1), input_name="X", **FEATURES)
        tasks = np.asarray(dense(_safe_indexing(X, [position], axis=1)))[:, 0]
        return self._mapped(features, reset=reset), tasks

    def _training_set(self, X: Any, y: Any, tasks: Any, sample_weight: Any) -> TrainingSet:
        if sample_weight is None and _look_like_weights(tasks):
            warnings.warn(
                "the third argument of fit is tasks, but it holds fractions, each of which becomes "
                "a task; if they are weights, give them as sample_weight=",
                stacklevel=4,
            )
        X, tasks = self._split(X, tasks, reset=True)
        observed, weights = cells(y, X), sample_weights(sample_weight, X)
        if observed is None:
            tasks = np.zeros(X.shape[0], np.intp) if tasks is None else tasks
            return TrainingSet(X, y, tasks, weights, multi_output=False)
        if tasks is not None:
            raise InputError(
                f"y has {observed.n_tasks} columns, which are tasks, but tasks or task_column "
                "names others; drop those, or give one target for each row"
            )
        if (empty := np.setdiff1d(np.arange(observed.n_tasks), observed.tasks)).size:
            raise InputError(f"column {empty[0]} of y has no observed target; drop that task")
        weights = None if weights is None else weights[observed.rows]
        return TrainingSet(X[observed.rows], observed.y, observed.tasks, weights, multi_output=True)

    def _score(
        self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any, tasks: Any
    ) -> float:
        """Return a metric over the targets of all tasks together."""
        observed = cells(y, X := _table(X))
        if observed is None:
            predicted = self.predict(X, tasks)
            with input_errors():
                return metric(y, predicted, sample_weight=sample_weight)
        known = self.tasks_
        if tasks is not None or known.tolist() != list(range(observed.n_tasks)):
            raise InputError(
                f"y has {observed.n_tasks} columns, but the model's tasks are "
                f"{categories.show(known)}; give a column for each and no tasks=, or one target "
                "for each row"
            )
        if sample_weight is not None:
            sample_weight = categories.column(sample_weight, "sample_weight", X)[observed.rows]
        rows = _safe_indexing(X, observed.rows)
        return self._score(metric, rows, observed.y, sample_weight, observed.tasks)

    def _required(self, tasks: Any, X: Matrix, known: Labels) -> Any:
        """Return the tasks to predict for, which go without saying if there is only one."""
        if tasks is None and len(known) > 1:
            raise InputError(
                f"the model has {len(known)} tasks and needs each row's; give tasks=, or keep them "
                "in a column of X named by task_column, which a search or a scorer needs"
            )
        return np.repeat(known, X.shape[0]) if tasks is None else tasks

    def _task_position(self) -> int:
        column, d = self.task_column, self.n_features_in_
        if isinstance(column, str):
            names = getattr(self, "feature_names_in_", np.array([]))
            if column not in names.tolist():
                found = f"the columns {categories.show(names)}" if len(names) else "no column names"
                raise InputError(
                    f"task_column is {column!r}, but X has {found}; give the name of a data "
                    "frame's column, or a position"
                )
            return names.tolist().index(column)
        if isinstance(column, bool) or not (
            isinstance(column, int | np.integer) and -d <= column < d
        ):
            raise InputError(
                f"task_column is {column!r}; give a column's name, or a position from {-d} to "
                f"{d - 1}"
            )
        return int(column) % d

    def _lacks_only_the_task(self, X: Any) -> bool:
        if not (hasattr(X, "columns") and hasattr(self, "feature_names_in_")):
            return False
        return list(X.columns) == np.delete(self.feature_names_in_, self._task_position()).tolist()


def _look_like_tasks(values: Any, estimator: Any) -> bool:
    known = set(getattr(estimator, "tasks_", ()))
    given = np.asarray(values, object)
    if given.ndim != 1 or len(known) < 2:
        return False
    distinct = set(given[categories.known(given)])
    return distinct <= known and distinct != {1}


def _look_like_weights(tasks: Any) -> bool:
    given = np.asarray(tasks, object)
    return given.ndim == 1 and any(
        isinstance(task, float | np.floating) and float(task) % 1 > 0 for task in given
    )


def _table(X: Any) -> Any:
    """Return X in a form whose columns can be taken, each with its own type."""
    if sp.issparse(X):
        X = sp.csr_array(X)
    elif not hasattr(X, "columns"):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if len(X.shape) != 2:
        raise InputError(f"X has shape {X.shape}; give a matrix with a row for each sample")
    return X
