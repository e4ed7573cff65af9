"""What a data file holds, and what a caller asks of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference.io import limits
from reference.io.names import as_list
from reference.problems import stack
from reference.problems.checks import Floats, Ints, Matrix

ROLES = ("text", "labels", "targets", "task", "weights", "group", "features", "ignore")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The samples of a data file. A field is None where the file has no such thing.

    Attributes
    ----------
    X : ndarray or csr_array of shape (n, d)
        Features as float64, sparse if the file is.
    texts : list of n str
        Raw texts, in place of X.
    Y : ndarray of shape (n, L)
        Label sets, as the integers 0 and 1.
    label_names : list of L str
        The names of Y's columns.
    y : ndarray of shape (n,)
        Targets: float64, or strings where the classes are words.
    tasks : ndarray of shape (n,)
        Each row's task, as integers or strings.
    feature_names : list of d str
        The names of X's columns, in formats that have them.
    weights : ndarray of shape (n,)
        Each sample's weight, 0 or more.
    groups : ndarray of shape (n,)
        Each sample's group, as integers or strings.
    parents : dict
        The parent of each task in a hierarchy, as `WeightedMultiTaskProblem` takes it.
    rows : ndarray of shape (n,)
        The row of data that each sample came from, counted from 0. Where each task has a column of
        targets, several samples share a row.
    files : tuple of Path
        Every file that was read.
    """

    X: Matrix | None = None
    texts: list[str] | None = None
    Y: NDArray[np.int64] | None = None
    label_names: list[str] | None = None
    y: Floats | NDArray[np.str_] | None = None
    tasks: NDArray[Any] | None = None
    feature_names: list[str] | None = None
    weights: Floats | None = None
    groups: NDArray[Any] | None = None
    parents: dict[str, str] | None = None
    rows: Ints | None = None
    files: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        parts = []
        if self.texts is not None:
            parts.append(f"{len(self.texts)} texts")
        if self.X is not None:
            parts.append(f"{self.X.shape[0]} samples, {self.X.shape[1]} features")
        if self.Y is not None:
            parts.append(f"{self.Y.shape[1]} labels")
        if self.tasks is not None:
            parts.append(f"{len(np.unique(self.tasks))} tasks")
        return f"Dataset({', '.join(parts)})"


def take(data: Dataset, positions: Ints) -> Dataset:
    """Return some samples, and the part of the hierarchy above them.

    A sample may repeat. X is then a `Stack`, until it is `formed`.
    """
    limits.require(len(positions), "rows")
    X, is_shared = data.X, isinstance(data.X, stack.Stack)
    if X is not None and len(positions) > X.shape[0]:
        stored = np.diff(X.indptr) if sp.issparse(X) else np.full(X.shape[0], X.shape[1])
        limits.require(int(stored[positions].sum()), "values")
        is_shared = True
    names = "Y", "y", "tasks", "weights", "groups", "rows"
    parts = {k: value[positions] for k in names if (value := getattr(data, k)) is not None}
    if X is not None:
        parts["X"] = stack.compact(stack.stacked(X, positions)) if is_shared else X[positions]
    if data.parents:
        kept = {}
        for task in np.unique(parts["tasks"]).tolist():
            while task in data.parents:
                kept[task] = data.parents[task]
                task = kept[task]
        parts["parents"] = kept or None
    return replace(data, **parts, texts=data.texts and [data.texts[i] for i in positions])


def formed(data: Dataset) -> Dataset:
    """Return the data with a row of X of its own for each sample."""
    return replace(data, X=data.X.table[data.X.rows]) if isinstance(data.X, stack.Stack) else data


@dataclass(frozen=True)
class Request:
    """The arguments of `read_dataset`, and what a trained model needs of the file."""

    path: Path
    label_file: Path | None = None
    text: str | Sequence[str] | None = None
    labels: str | Sequence[str] | None = None
    label_separator: str | None = None
    targets: str | Sequence[str] | None = None
    task: str | Sequence[str] | None = None
    weights: str | None = None
    group: str | None = None
    features: str | Sequence[str] | None = None
    ignore: str | Sequence[str] | None = None
    encoding: str = "utf-8-sig"
    feature_names: Sequence[str] | None = None  # Read just these columns, in this order.
    n_features: int | None = None
    answers: bool = True  # Whether to look for labels and targets.

    def names(self, *roles: str) -> list[str]:
        """Return the names that are given for these roles."""
        return [name for role in roles for name in as_list(getattr(self, role))]
