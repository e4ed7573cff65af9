"""Where an estimator finds each row's task: in `tasks=`, a column of X, or the columns of y."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing  # Public, despite its name.
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from reference.errors import InputError
from reference.estimators.base import FEATURES, CertifiedEstimator, Method, input_errors
from reference.estimators.class_weights import with_class_weight
from reference.problems import categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.rows import sample_weights
from reference.problems.stack import stacked
from reference.solutions.expansion import dense


class Cells(NamedTuple):
    """Observed targets, each with its row of X, its task and its row's weight."""

    rows: Ints
    tasks: Any
    y: Labels
    weights: Floats | None
    n_columns: int | None  # Of y, if they are the tasks.


def minding_order(method: Method) -> Method:
    """Refuse `fit(X, y, weights)` and `score(X, y, tasks)`, whose third places differ."""

    @functools.wraps(method)
    def minded(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 3 and not kwargs.keys() & {"tasks", "sample_weight"}:
            given = np.asarray(args[2], object)
            distinct = set(given[categories.known(given)]) if given.ndim == 1 else set()
            tasks = set(getattr(self, "tasks_", ()))
            are_tasks = len(tasks) > 1 and distinct <= tasks and bool(distinct - {1})
            if _has_fractions(distinct) if method.__name__ == "fit" else are_tasks:
                raise InputError(
                    f"the third argument of {method.__name__} could be tasks or weights; give it "
                    "by name, as tasks= or sample_weight="
                )
        return method(self, *args, **kwargs)

    return cast(Method, minded)


@dataclass(eq=False, repr=False, kw_only=True)
class TaskEstimator(CertifiedEstimator):
    """An estimator whose rows belong to tasks."""

    task_column: int | str | None = None
    warm_start: bool = False

    @property
    def feature_importances_(self) -> Floats:
        """The sum of the absolute weights of each column of X. A task column outranks the rest."""
        importances = np.abs(super().coef_).sum(axis=0)
        positions = [] if self.task_column is None else [self._task_position()]
        return np.insert(importances, positions, np.nextafter(importances.max(), np.inf))

    @property
    def coef_(self) -> Floats:
        """The weights, with a column for each of X. There are none with a kernel or task column."""
        if self.task_column is not None:
            raise AttributeError(
                "coef_ would not line up with X, whose task_column has no weight; use "
                "solution_.W.T, or feature_importances_"
            )
        return super().coef_

    def _split(self, X: Any, tasks: Any, *, reset: bool) -> tuple[Matrix, Any]:
        """Return X without its tasks, and the tasks or None."""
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
                return check_array(X, input_name="X", **FEATURES), tasks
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
        if reset and _has_fractions(tasks) and 2 * len(set(tasks)) > len(tasks):
            raise InputError(
                f"task_column={self.task_column!r} holds fractions that seldom repeat, as a "
                "feature does; keep the tasks first or last in X, where no earlier step moves them"
            )
        return features, tasks

    def _cells(self, X: Matrix, y: Any, tasks: Any, sample_weight: Any) -> Cells:
        """Return the targets that count: those that are observed, in rows of positive weight."""
        weights, rows, n_columns = sample_weights(sample_weight, X), np.arange(X.shape[0]), None
        Y = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(dense(y))
        if Y.ndim:
            checks.same_rows(Y, "y", X)
        # As in scikit-learn, one column of classes is a vector, but one of numbers is a matrix.
        if Y.shape[1:] == (1,) and not is_classifier(self) and tasks is not None:
            y = Y[:, 0]
        elif Y.ndim == 2 and (Y.shape[1] > 1 or not is_classifier(self)):
            if tasks is not None:
                raise InputError(
                    f"y has {Y.shape[1]} columns, which are tasks, but tasks or task_column names "
                    "others; drop those, or give one target for each row"
                )
            tasks, rows = np.nonzero((categories.known(Y) & ~np.ma.getmask(y)).T)
            y, n_columns = Y[rows, tasks], Y.shape[1]
            y = y if y.dtype == float else y.tolist()  # Labels may all be of one kind.
        kept = slice(None) if weights is None else weights[rows] > 0
        return Cells(
            rows[kept],
            None if tasks is None else self._tasks(tasks, rows)[kept],
            self._target(y, classes=is_classifier(self))[kept],
            None if weights is None else weights[rows[kept]],
            n_columns,
        )

    def _tasks(self, tasks: Any, X: Matrix) -> Labels:
        return categories.column(tasks, "tasks", X)

    def _training_set(self, X: Any, y: Any, tasks: Any, sample_weight: Any) -> tuple[Matrix, Cells]:
        """Return a row of the problem's features for each cell, and the cells, weighed by class."""
        X, tasks = self._split(X, tasks, reset=True)
        cells = self._cells(X, y, tasks, sample_weight)
        if cells.tasks is None:
            cells = cells._replace(tasks=np.zeros(len(cells.y), np.intp))
        if cells.n_columns and (empty := np.setdiff1d(range(cells.n_columns), cells.tasks)).size:
            raise InputError(f"column {empty[0]} of y has no observed target; drop that task")
        weights = with_class_weight(cells.weights, getattr(self, "class_weight", None), cells.y)
        return self._fit_map(X, cells.rows, cells.weights), cells._replace(weights=weights)

    def _scored(self, X: Any, y: Any, tasks: Any, sample_weight: Any) -> tuple[Cells, Labels]:
        """Return the cells, and a prediction for each."""
        X, tasks = self._split(X, tasks, reset=False)
        cells = self._cells(X, y, tasks, sample_weight)
        if cells.n_columns and self.tasks_.tolist() != list(range(cells.n_columns)):
            raise InputError(
                f"y has {cells.n_columns} columns, but the model's tasks are "
                f"{categories.show(self.tasks_)}; give a column for each, or a target for each row"
            )
        return cells, self._predict(stacked(self._mapped(X), cells.rows), cells.tasks)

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


def _has_fractions(tasks: Iterable[Any]) -> bool:
    return any(isinstance(task, float | np.floating) and float(task) % 1 > 0 for task in tasks)


def _table(X: Any) -> Any:
    """Return X in a form whose columns can be taken, each with its own type."""
    if sp.issparse(X):
        X = sp.csr_array(X)
    elif not hasattr(X, "columns"):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if len(X.shape) != 2:
        raise InputError(f"X has shape {X.shape}; give a matrix with a row for each sample")
    return X
