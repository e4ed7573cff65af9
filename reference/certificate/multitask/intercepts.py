"""Meet the dual constraint of free intercepts: each task's weighted slopes c_i g_i sum to 0."""

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask.losses import into_simplex
from reference.certificate.multitask.rounding import UNIT, Enclosure, product
from reference.problems.checks import Floats, Ints


def balanced(loss: str, y: Floats, g: Floats, task: Ints, c: Floats | None = None) -> Floats:
    """Return slopes near g that stay in the conjugate's domain, and sum to 0 in each task.

    The sums are under the positive row weights c, which are 1 by default.
    """
    return BALANCES[loss](y, g, task, np.ones((len(g), 1)) if c is None else c[:, None])


def remainder(
    loss: str, y: Floats, G: Floats, low: Enclosure, task: Ints, c: Floats, accurate: bool
) -> Enclosure:
    """Add to `low` what makes the weighted slopes G + low sum to exactly 0 in each task.

    Floats alone leave a sum near their last digit, which a feature with a large mean magnifies.
    """
    members = sp.csr_array((np.ones(len(task)), (task, np.arange(len(task)))))
    sums = product(members, G, accurate, low)
    change, part = REMAINDERS[loss](y, sums.value, task, c[:, None])
    operations = G.shape[1] + 4 + np.bincount(task)[:, None]
    doubt = 2 * (sums.error + operations * UNIT * abs(sums.value)).sum(axis=1, keepdims=True)
    value = low.value + change
    return Enclosure(value, low.error + doubt[task] * part + UNIT * abs(value))


def _centred(y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
    totals = _task_sums(c, task)[task]
    # Removing a large mean leaves its rounding error behind, as a new mean.
    for _ in range(2):
        g = g - _task_sums(c * g, task)[task] / totals
    return g


def _balanced_signs(y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
    return _balanced_classes(np.hstack([1 - y, 1 + y]) / 2, np.hstack([-g, g]), task, c)[:, 1:]


def _balanced_classes(y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
    """Move the least probability that leaves each class receiving as much as it gives.

    A row gives probability g_k > 0 from its own class to each other class k. A class that receives
    too much has its receipts scaled down, and what that frees goes to the classes that are short.
    With two classes, this scales down the slopes of the heavier one.
    """
    q = np.maximum(g, 0)
    received, given = _task_sums(c * q, task), _task_sums(c * (q - g), task)
    keep = np.divide(given, received, out=np.ones_like(given), where=received > given)
    short = np.maximum(given - received, 0)
    share = np.divide(short, short.sum(axis=1, keepdims=True), out=short, where=short > 0)
    kept = q * keep[task]
    return into_simplex(y, kept + (q - kept).sum(axis=1, keepdims=True) * share[task])


def _spread_evenly(y: Floats, sums: Floats, task: Ints, c: Floats) -> tuple[Floats, Floats]:
    """Return changes that cancel each task's sums, and the part of them that each row takes."""
    part = c / _task_sums(c, task)[task]
    return -sums[task] * part, part


def _spread_by_sign(y: Floats, sums: Floats, task: Ints, c: Floats) -> tuple[Floats, Floats]:
    classes = np.hstack([1 - y, 1 + y]) / 2
    change, part = _spread_by_class(classes, np.hstack([-sums, sums]), task, c)
    return change[:, 1:], part


def _spread_by_class(y: Floats, sums: Floats, task: Ints, c: Floats) -> tuple[Floats, Floats]:
    """The rows of a class that receives too much give as much more to those that are short."""
    part = c / (y * _task_sums(c * y, task)[task]).sum(axis=1, keepdims=True)
    given = (y * np.maximum(sums, 0)[task]).sum(axis=1, keepdims=True) * part
    short = np.maximum(-sums, 0)
    share = np.divide(short, short.sum(axis=1, keepdims=True), out=short, where=short > 0)
    return given * (share[task] - y), part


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
