"""A data file, and the part of it that a command uses."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import edges
from reference.io.dataset import Dataset
from reference.io.names import listed
from reference.io.reading import read_sharing
from reference.problems.checks import Floats, Ints


@dataclass(frozen=True)
class DataFile:
    """A path, the arguments of `read_dataset` for `reading` it, and the part to use.

    That is the first rows (of the file, of each task, or of each class in it), and the commonest
    labels. A count that is None, or past the data's, takes it all.
    """

    path: Any
    reading: Mapping[str, Any] = field(default_factory=dict)
    rows: int | None = None
    rows_per_task: int | None = None
    rows_per_class: int | None = None
    top_labels: int | None = None
    unit_rows: bool = False

    @property
    def encoding(self) -> str:
        return self.reading.get("encoding", "utf-8-sig")

    def read(self, *, labeling: bool) -> Dataset:
        """Return every sample, with the answers that this kind of model learns from."""
        return self.answered(read_sharing(self.path, **self.reading), labeling=labeling)

    def answered(self, data: Dataset, *, labeling: bool) -> Dataset:
        """Return the file's data with its labels alone, or else with its targets and tasks."""
        if labeling:
            if data.Y is None:
                raise InputError(
                    f"{self.path} has no labels; name them with --labels or --label-file"
                )
            return replace(data, y=None, tasks=None, parents=None)
        if data.y is None:
            raise InputError(f"{self.path} has no targets; name them with --targets")
        return replace(data, Y=None, label_names=None)

    def with_chosen_labels(self, data: Dataset) -> Dataset:
        """Return `data` with only the chosen labels."""
        if not self.top_labels or data.Y is None:
            return data
        counts = data.Y[counted(data)].sum(axis=0)
        return with_labels(data, np.sort(np.argsort(-counts, kind="stable")[: self.top_labels]))

    def chosen_rows(self, data: Dataset) -> Ints:
        """Return the positions of the chosen samples."""
        limit = self.rows_per_task or self.rows_per_class
        if not limit:
            return np.flatnonzero(np.asarray(data.rows) < (self.rows or np.inf))
        if data.tasks is not None and data.tasks.ndim > 1:
            raise InputError(
                "a row can have several tasks here, so none has its own rows; use --rows"
            )
        parts = numbered([data.tasks, data.y if self.rows_per_class else None], size(data))
        order = np.argsort(parts, kind="stable")
        return np.sort(order[ranks(parts[order]) < limit])

    def edges(self, words: list[str], data: Dataset, used: Dataset) -> list[edges.Edge]:
        """Return the edges among the tasks in use. They may name any task of the file's data."""
        every = edges.read(words, _tasks(data), self.encoding)
        if absent := {task for edge in every for task in edge[:2]}.difference(_tasks(used)):
            names = listed(sorted(map(str, absent)))
            warnings.warn(f"no row of {names} is in use, so those edges are left out", stacklevel=2)
        return edges_within(every, used)


def edges_within(every: list[edges.Edge], data: Dataset) -> list[edges.Edge]:
    """Return the edges whose tasks both have rows in `data`."""
    tasks = set(_tasks(data))
    return [edge for edge in every if tasks.issuperset(edge[:2])]


def _tasks(data: Dataset) -> list[Any]:
    return [0] if data.tasks is None else np.unique(data.tasks).tolist()


def inputs(data: Dataset) -> Any:
    """Return the texts, or else X."""
    return data.X if data.texts is None else data.texts


def answers(data: Dataset) -> Any:
    """Return the label sets, or else the targets."""
    return data.y if data.Y is None else data.Y


def size(data: Dataset) -> int:
    """Return the number of samples."""
    return len(data.texts or ()) if data.X is None else data.X.shape[0]


def weights(data: Dataset) -> Floats:
    """Return each sample's weight."""
    return np.ones(size(data)) if data.weights is None else data.weights


def counted(data: Dataset) -> Ints:
    """Return the samples whose weight is above 0."""
    if not weights(data).any():
        raise InputError("every row has the weight 0; give some a greater one")
    return np.flatnonzero(weights(data))


def with_labels(data: Dataset, kept: Ints) -> Dataset:
    """Return `data` with only these columns of Y."""
    names = data.label_names and [data.label_names[l] for l in kept]
    return replace(data, Y=answers(data)[:, kept], label_names=names)


def numbered(keys: list[Any], n: int) -> Ints:
    """Return a number for each of n rows, which is the same where all `keys` but None are."""
    numbers = np.zeros(n, np.intp)
    for key in keys:
        if key is not None:
            codes = np.unique(key, axis=0 if np.ndim(key) > 1 else None, return_inverse=True)[1]
            numbers = np.unique(numbers * n + codes, return_inverse=True)[1]
    return numbers


def ranks(ordered: Ints) -> Ints:
    """Return, for each of some sorted numbers, how many of its equals come before it."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
