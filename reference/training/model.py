"""A fitted estimator, with all that it takes to apply it to a new file."""

import hashlib
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.estimators import WeightedMultiTaskClassifier
from reference.io.dataset import Dataset
from reference.io.names import listed
from reference.problems import stack, tree
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import Certificate
from reference.training.features import Features

ROLES = "text", "labels", "label_separator", "targets", "task"  # What `Source` remembers.


def digest(data: Dataset) -> str:
    """Return a hash of the texts or of X, however the file spelled them. Saved models hold it."""
    if data.texts is not None:
        words = [" ".join(text.split()) for text in data.texts]
        return hashlib.sha256(json.dumps(words).encode()).hexdigest()
    held, found = stack.stacked(data.X), hashlib.sha256()
    X = sp.csr_array(held.table, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    found.update(np.r_[0, np.diff(X.indptr)[held.rows].cumsum()].astype("<i8"))
    for part, kind in ("indices", "<i8"), ("data", "<f8"):
        for start in range(0, len(held.rows), X.shape[0]):
            found.update(getattr(X[held.rows[start : start + X.shape[0]]], part).astype(kind))
    return found.hexdigest()


def scores(estimator: Any, X: Matrix, **tasks: Any) -> Floats:
    """Return the probabilities of an estimator's labels or classes, or else their margins."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X, **tasks)
    if not hasattr(estimator, "decision_function"):
        raise InputError("the model predicts numbers, so it has no scores but its predictions")
    Z = estimator.decision_function(X, **tasks)
    return np.column_stack([-Z, Z]) if Z.ndim == 1 else Z


@dataclass(frozen=True, eq=False)
class Source:
    """The training file: the roles given to its columns, its `digest`, and the `rows` in use.

    `units` has a number for each sample, the same for those that a split must keep together. None
    means that each stands alone.
    """

    text: str | list[str] | None
    labels: str | list[str] | None
    label_separator: str | None
    targets: str | list[str] | None
    task: str | list[str] | None
    has_tasks: bool
    ignored_labels: list[str]
    digest: str
    rows: Ints
    weights: str | None = None
    units: Ints | None = None

    @property
    def size(self) -> int:
        """The file's number of samples, or without `units` the least that it can be."""
        return int(self.rows.max()) + 1 if self.units is None else len(self.units)

    def tied(self, n: int) -> Bools:
        """Tell which of the file's n samples are trained on, or tied to one that is."""
        units = np.arange(n) if self.units is None else self.units
        if len(units) != n:
            raise InputError("the model's record of its training rows is damaged; train again")
        return np.isin(units, units[self.rows])


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """What `reference train` saves.

    Attributes
    ----------
    name : str
        The model, as the command line names it.
    estimator
        One of `reference.estimators`, fitted.
    label_names : list of L str, or None
        The names of a labeler's columns.
    """

    name: str
    estimator: Any
    features: Features = field(repr=False)
    label_names: list[str] | None = field(repr=False)
    source: Source = field(repr=False)

    @property
    def certificate(self) -> Certificate | None:
        """Bounds on the optimum of the training problem. None after stage 2 of wMTL."""
        return self.estimator.certificate_

    @property
    def vocabulary(self) -> list[str] | None:
        """The term of each feature, if the model reads text."""
        return self.features.names if self.features.terms else None

    @property
    def needs_tasks(self) -> bool:
        """Whether a prediction depends on the row's task."""
        if isinstance(self.estimator, WeightedMultiTaskClassifier):
            return self.source.has_tasks and self.estimator.rule == "fix"
        return self.source.has_tasks

    def predict(self, inputs: Any, tasks: Any = None) -> Labels:
        """Return (n, L) of 0/1, or n values or classes, for n texts or n rows of numbers."""
        return self._apply(self.estimator.predict, inputs, tasks)

    def scores(self, inputs: Any, tasks: Any = None) -> Floats:
        """Return a column for each label or class: its probability, if the model has those.

        Otherwise the score is a margin, which is positive where the label or class is predicted.
        """
        return self._apply(partial(scores, self.estimator), inputs, tasks)

    def _apply(self, method: Callable[..., Any], inputs: Any, tasks: Any) -> Any:
        X = self.features.transform(inputs)
        if self.lacks_tasks(tasks):
            raise InputError("the model has several tasks and needs each row's; give tasks")
        return method(X, **self.task_argument(tasks))

    def lacks_tasks(self, tasks: Any) -> bool:
        """Tell whether the model has several tasks to choose from, and is given none."""
        return tasks is None and self.needs_tasks and len(self.estimator.tasks_) > 1

    def task_argument(self, tasks: Any) -> dict[str, Any]:
        """Return the estimator's `tasks=`, if it needs one. The task 7 is also the task "7"."""
        if tasks is None or not self.needs_tasks:
            return {}
        array = np.asarray(tasks, object)
        if sp.issparse(tasks) or (array.ndim == 2 and array.shape[1] > 1):  # wMTL's n x T of 0/1.
            return {"tasks": tasks}
        known = {str(task): task for task in nodes(self.estimator).tolist()}
        given = array.ravel().tolist()
        votes = isinstance(self.estimator, WeightedMultiTaskClassifier)
        if unknown := [task for task in given if str(task) not in known]:
            news = f"the task {unknown[0]!r} was not in training"
            if not votes and self.estimator.shared is None:
                raise InputError(
                    f"{news}, which had {listed(list(known))}; correct it, drop its rows, or "
                    "train again with some of them or with --shared"
                )
            fate = "are left to the vote" if votes else "get the shared weights"
            warnings.warn(f"{news}, so such rows {fate}", stacklevel=2)
        return {"tasks": [known.get(str(task), None if votes else task) for task in given]}


def nodes(estimator: Any) -> Labels:
    """Return the tasks that a row can name: those of the estimator, and any above them."""
    is_tree = isinstance(estimator, WeightedMultiTaskClassifier)
    return tree.node_labels(estimator.tasks_, estimator.inner_tasks_ if is_tree else None)
