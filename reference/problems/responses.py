"""Read the y of a multi-task problem as its loss does, and refuse one that has no optimum."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.problems import categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.terms import LOSSES, Targets


def observed(y: Any, X: Matrix) -> tuple[Any, Ints, Ints]:
    """Return each observed target, task by task, with its task and its row of X.

    A matrix has a column for each task. Anything else is the one task 0.
    """
    y = y.toarray() if sp.issparse(y) else y
    Y = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if Y.ndim != 2 or not Y.size or np.ma.is_masked(y):
        return y, np.zeros(X.shape[0], np.intp), np.arange(X.shape[0])
    checks.same_rows(Y, "y", X)
    known = categories.known(Y)
    if (empty := np.flatnonzero(~known.any(axis=0))).size:
        raise InputError(f"column {empty[0]} of y has no observed target; drop that task")
    tasks, rows = np.nonzero(known.T)
    y = Y.T[known.T]  # Labels are read again as a list, in case they are all of one kind.
    return y if y.dtype == float else y.tolist(), tasks, rows


def encoded(y: Labels, order: Any, loss: str) -> tuple[Labels | None, Floats]:
    """Return y's classes if it has any, and its targets as (n, K)."""
    return _READERS[LOSSES[loss].targets](y, order, loss)


def _numbers(y: Labels, order: Any, loss: str) -> tuple[Labels | None, Floats]:
    values = checks.frozen(checks.real_array(y, "y"))
    if LOSSES[loss].log_link and values.min() < 0:
        raise InputError(f"y holds {values.min():g}, but the {loss} loss takes nothing under 0")
    return None, values[:, None]


def _signs(y: Labels, order: Any, loss: str) -> tuple[Labels | None, Floats]:
    classes, index = categories.encode_classes(y, order)
    if len(classes) > 2:
        raise InputError(
            f"y holds {len(classes)} classes ({categories.show(classes)}), but the {loss} loss "
            "takes two; use loss='multinomial'"
        )
    return classes, checks.frozen(2.0 * index[:, None] - 1)


def _one_hot(y: Labels, order: Any, loss: str) -> tuple[Labels | None, Floats]:
    classes, index = categories.encode_classes(y, order)
    return classes, checks.frozen((index[:, None] == np.arange(len(classes))).astype(float))


_READERS = {Targets.NUMBERS: _numbers, Targets.SIGNS: _signs, Targets.CLASSES: _one_hot}


def require_finite_intercepts(problem: Any) -> None:
    """Refuse a task that has rows, but none of some class, or under a log link no count above 0."""
    counted, task, term = problem.row_weights > 0, problem.task_index, problem.loss_term
    if term.log_link:
        needed = [("with a count above 0", problem.y > 0)]
    elif term.probabilities:
        classes = problem.classes[:, None]
        needed = [(f"of class {categories.show(c)}", problem.y == c) for c in classes]
    else:
        return
    row = "row" if counted.all() else "row with a weight above 0"
    has_rows = np.bincount(task, counted) > 0
    for what, has in needed:
        if (lacking := np.flatnonzero(has_rows & (np.bincount(task, counted & has) == 0))).size:
            raise InputError(
                "the optimum is not attained: task "
                f"{categories.show(problem.task_labels[lacking[:1]])} has no {row} {what}, so "
                f"its intercept goes to infinity under the {problem.loss} loss; add such a row, "
                "drop the task, or set intercept=False"
            )
