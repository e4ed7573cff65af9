"""Choose which rows and labels of a data set to use."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io.dataset import Dataset, take
from reference.problems import stack
from reference.problems.checks import Ints


@dataclass(frozen=True)
class Selection:
    """The first rows (of the file, of each task, or of each class in it), and the commonest labels.

    A count that is None, or past the data's, takes it all.
    """

    rows: int | None = None
    rows_per_task: int | None = None
    rows_per_class: int | None = None
    top_labels: int | None = None
    unit_rows: bool = False

    def apply(self, data: Dataset) -> Dataset:
        """Return the chosen part of `data`, with rows of length 1 if that is asked for."""
        data = take(self.with_chosen_labels(data), self.chosen_rows(data))
        if self.unit_rows and data.X is not None and min(data.X.shape):
            from reference.training.features import unit_rows  # This loads scikit-learn.

            data = replace(data, X=stack.mapped(data.X, unit_rows))
        return data

    def with_chosen_labels(self, data: Dataset) -> Dataset:
        """Return `data` with only the chosen labels."""
        if not self.top_labels or data.Y is None:
            return data
        counts = data.Y[counted(data)].sum(axis=0)
        return with_labels(data, np.sort(np.argsort(-counts, kind="stable")[: self.top_labels]))

    def chosen_rows(self, data: Dataset) -> Ints:
        """Return the positions of the chosen rows."""
        n, limit = size(data), self.rows_per_task or self.rows_per_class
        if not limit:
            rows = np.arange(n) if data.rows is None else data.rows
            return np.flatnonzero(rows < min(self.rows or np.inf, rows.max(initial=0) + 1))
        if data.tasks is not None and data.tasks.ndim > 1:
            raise InputError(
                "a row can have several tasks here, so none has its own rows; use --rows"
            )
        keys = [data.tasks] if self.rows_per_task else [data.tasks, data.y]
        seen: dict[tuple[Any, ...], list[int]] = {}
        for row in range(n):
            seen.setdefault(tuple(key[row] for key in keys if key is not None), []).append(row)
        return np.sort([row for rows in seen.values() for row in rows[:limit]])


def size(data: Dataset) -> int:
    """Return the number of samples."""
    return len(data.texts or ()) if data.X is None else data.X.shape[0]


def counted(data: Dataset) -> Ints:
    """Return the samples whose weight is above 0."""
    if data.weights is not None and not data.weights.any():
        raise InputError("every row has the weight 0; give some a greater one")
    return np.arange(size(data)) if data.weights is None else np.flatnonzero(data.weights)


def with_labels(data: Dataset, kept: Ints) -> Dataset:
    """Return `data` with only these columns of Y."""
    names = data.label_names and [data.label_names[l] for l in kept]
    return replace(data, Y=np.asarray(data.Y)[:, kept], label_names=names)


def require_answers(data: Dataset, path: Any, *, labeling: bool) -> None:
    """Require the labels or the targets that this kind of model learns from."""
    if labeling and data.Y is None:
        raise InputError(f"{path} has no labels; name them with --labels or --label-file")
    if not labeling and data.y is None:
        raise InputError(f"{path} has no targets; name them with --targets")
