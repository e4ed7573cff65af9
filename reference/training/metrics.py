"""How good predictions are, and the plain predictions to compare them with.

A row of weight k counts as k rows. R² and AUC compare rows with one another, so they are taken
within each task: over all rows, knowing the tasks' means would pass for skill.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import kl_div
from sklearn import metrics
from sklearn.base import is_regressor

from reference.estimators.labeling import Labeler
from reference.problems.categories import Labels, locate_tasks
from reference.problems.checks import Bools, Floats, Ints
from reference.problems.terms import LOSSES
from reference.solutions.decoding import similarities


class Metric(NamedTuple):
    """A figure that a search can rank by: the `score` of the mean of the rows' `losses`."""

    name: str
    losses: Callable[[Any, Any], Floats]
    score: Callable[[float], float]

    def figure(self, truth: Any, predicted: Any, weights: Floats) -> dict[str, float]:
        """Return the figure under its name."""
        return {self.name: self.score(np.average(self.losses(truth, predicted), weights=weights))}


MEAN_F = Metric(
    "mean_f", lambda A, B: 1 - similarities(A == 1, B == 1, "dice"), lambda loss: float(1 - loss)
)
ERROR_RATE = Metric("error_rate", lambda y, z: (y != z).astype(float), float)
RMSE = Metric("rmse", lambda y, z: (y - z) ** 2, math.sqrt)
DEVIANCE = Metric("poisson_deviance", lambda y, mean: 2 * kl_div(y, mean), float)


def suiting(estimator: Any) -> Metric:
    """Return the metric for what an estimator predicts: sets, classes, amounts or mean counts."""
    if is_regressor(estimator):
        return DEVIANCE if LOSSES[estimator.loss].log_link else RMSE
    return MEAN_F if isinstance(estimator, Labeler) else ERROR_RATE


def labeling(truth: Bools, predicted: Bools, c: Floats) -> dict[str, float]:
    """Return the figures for label sets. Macro F is over the labels that occur in `truth`."""
    hits, total, occurs = c @ (truth & predicted), c @ truth + c @ predicted, c @ truth > 0
    return MEAN_F.figure(truth, predicted, c) | {
        "exact_match": float(np.average((truth == predicted).all(axis=1), weights=c)),
        "micro_f": float(2 * hits.sum() / total.sum()) if total.any() else 1.0,
        "macro_f": float((2 * hits[occurs] / total[occurs]).mean()) if occurs.any() else math.nan,
    }


def regression(truth: Floats, predicted: Floats, c: Floats, tasks: Labels) -> dict[str, float]:
    """Return R², the explained variance, which forgives a constant error, and the RMSE."""
    arrays = truth, predicted, c, tasks
    return {
        "r2": _over_tasks(metrics.r2_score, *arrays),
        "explained_variance": _over_tasks(metrics.explained_variance_score, *arrays),
        **RMSE.figure(truth, predicted, c),
    }


def auc(truth: Labels, classes: Labels, scores: Floats, c: Floats, tasks: Labels) -> float:
    """Return how often a row of the second class outscores one of the first. A tie counts half."""
    is_second = (truth == classes[1]).astype(int)
    return _over_tasks(metrics.roc_auc_score, is_second, scores, c * np.isin(truth, classes), tasks)


def _over_tasks(score: Any, truth: Any, predicted: Any, c: Floats, tasks: Labels) -> float:
    """Return the mean score of the tasks whose answers vary, or NaN if none does."""
    varied = [rows for rows in _by_task(tasks, c) if np.ptp(truth[rows])]
    found = [score(truth[rows], predicted[rows], sample_weight=c[rows]) for rows in varied]
    return float(np.mean(found)) if found else math.nan


def _by_task(tasks: Labels, c: Floats) -> list[Ints]:
    """Return the rows of each task, in the tasks' order, without those of weight 0."""
    rows = np.flatnonzero(c)
    rows = rows[np.argsort(tasks[rows], kind="stable")]
    return np.split(rows, np.unique(tasks[rows], return_index=True)[1])[1:]


def on_labels(Y: Any, names: Sequence[str], wanted: Sequence[str]) -> Bools:
    """Return the `wanted` columns of Y, with zeros for those that `names` lacks."""
    position = {name: l for l, name in enumerate(names)}
    padded = np.column_stack([Y == 1, np.zeros(len(Y), bool)])
    return padded[:, [position.get(name, -1) for name in wanted]]


def plain(answers: Any, c: Floats, tasks: Labels, new: Labels, *, numbers: bool) -> Any:
    """Predict for rows of the tasks `new` with no features: the mean answer, or else the commonest.

    Each task goes by its own answers, or by all of them if it has none.
    """

    def summary(rows: Ints) -> Any:
        if numbers:
            return np.average(answers[rows], weights=c[rows])
        distinct, index = np.unique(answers[rows], axis=0, return_inverse=True)
        return distinct[np.bincount(index, c[rows]).argmax()]  # The least of several.

    summaries = np.array([summary(rows) for rows in (*_by_task(tasks, c), np.flatnonzero(c))])
    return summaries[locate_tasks(new, np.unique(tasks[c > 0]), new, unseen=True)]
