"""Meet the dual constraint of free intercepts: the slopes of each task sum to 0."""

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask.losses import into_simplex
from reference.certificate.multitask.rounding import UNIT, Enclosure, product
from reference.problems.checks import Floats, Ints


def balanced(loss: str, y: Floats, g: Floats, task: Ints) -> Floats:
    """Return slopes near g that sum to 0 in each task, and stay in the conjugate's domain."""
    return BALANCES[loss](y, g, task)


def remainder(
    loss: str, y: Floats, g: Floats, low: Enclosure, task: Ints, accurate: bool
) -> Enclosure:
    """Add to `low` what makes the balanced slopes g + low sum to exactly 0 in each task.

    Floats alone leave a sum near their last digit, which a feature with a large mean magnifies.
    """
    members = sp.csr_array((np.ones(len(task)), (task, np.arange(len(task)))))
    sums = product(members, g, accurate, low)
    change, rows = REMAINDERS[loss](y, sums.value, task)
    doubt = 2 * (sums.error + (g.shape[1] + 4) * UNIT * abs(sums.value)).sum(axis=1, keepdims=True)
    value = low.value + change
    return Enclosure(value, low.error + doubt[task] / rows + UNIT * abs(value))


def task_means(values: Floats, task: Ints) -> Floats:
    """Return, for each row, the mean of the rows of its task."""
    return (_task_sums(values, task) / np.bincount(task)[:, None])[task]


def _centred(y: Floats, g: Floats, task: Ints) -> Floats:
    # Removing a large mean leaves its rounding error behind, as a new mean.
    g = g - task_means(g, task)
    return g - task_means(g, task)


def _balanced_signs(y: Floats, g: Floats, task: Ints) -> Floats:
    return _balanced_classes(np.hstack([1 - y, 1 + y]) / 2, np.hstack([-g, g]), task)[:, 1:]


def _balanced_classes(y: Floats, g: Floats, task: Ints) -> Floats:
    """Move the least probability that leaves each class receiving as much as it gives.

    A row gives probability g_k > 0 from its own class to each other class k. A class that receives
    too much has its receipts scaled down, and what that frees goes to the classes that are short.
    With two classes, this scales down the slopes of the heavier one.
    """
    q = np.maximum(g, 0)
    received, given = _task_sums(q, task), _task_sums(q - g, task)
    keep = np.divide(given, received, out=np.ones_like(given), where=received > given)
    short = np.maximum(given - received, 0)
    share = np.divide(short, short.sum(axis=1, keepdims=True), out=short, where=short > 0)
    kept = q * keep[task]
    return into_simplex(y, kept + (q - kept).sum(axis=1, keepdims=True) * share[task])


def _spread_evenly(y: Floats, sums: Floats, task: Ints) -> tuple[Floats, Floats]:
    """Return changes that cancel each task's sums, and among how many rows each is shared."""
    rows = np.bincount(task)[task, None].astype(float)
    return -sums[task] / rows, rows


def _spread_by_sign(y: Floats, sums: Floats, task: Ints) -> tuple[Floats, Floats]:
    change, rows = _spread_by_class(np.hstack([1 - y, 1 + y]) / 2, np.hstack([-sums, sums]), task)
    return change[:, 1:], rows


def _spread_by_class(y: Floats, sums: Floats, task: Ints) -> tuple[Floats, Floats]:
    """The rows of a class that receives too much give as much more to those that are short."""
    rows = (y * _task_sums(y, task)[task]).sum(axis=1, keepdims=True)
    given = (y * np.maximum(sums, 0)[task]).sum(axis=1, keepdims=True) / rows
    short = np.maximum(-sums, 0)
    share = np.divide(short, short.sum(axis=1, keepdims=True), out=short, where=short > 0)
    return given * (share[task] - y), rows


def _task_sums(values: Floats, task: Ints) -> Floats:
    return np.column_stack([np.bincount(task, column) for column in values.T])


BALANCES = {
    "squared": _centred,
    "logistic": _balanced_signs,
    "hinge": _balanced_signs,
    "multinomial": _balanced_classes,
}
REMAINDERS = {
    "squared": _spread_evenly,
    "logistic": _spread_by_sign,
    "hinge": _spread_by_sign,
    "multinomial": _spread_by_class,
}
