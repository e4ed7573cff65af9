"""Settle an estimator's choices by cross-validation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor

from reference.errors import ConvergenceWarning, InputError
from reference.estimators.class_weights import with_class_weight
from reference.estimators.kernels import MAX_ROWS
from reference.estimators.multitask import MultiTaskEstimator
from reference.io.dataset import Dataset, take
from reference.problems.checks import Floats, Ints
from reference.training import metrics, progress, search
from reference.training.data import answers, numbered, weights
from reference.training.features import Recipe
from reference.training.fitter import Fold
from reference.training.search import Choice, Point

SLIGHT = 1e-3  # A gain that is not worth pursuing, as a share of the loss.
MANY_ROWS = MAX_ROWS  # With more, a search makes sure first that its last fit can run.

Splits = Sequence[tuple[Ints, Ints]]  # The training and the validation rows of each fold.


@dataclass(frozen=True)
class Search:
    """What was tried, in order, and the winner, with the `metric` of each and of the baseline.

    `parameter` names the strength, and `values` and `scores` are its own under the other winners,
    the most regularised first. Each of the `trials` has its settings and its "score". The winner
    has the strength `best`, and `beats_baseline` if it leads by over one standard error. It is
    `at_limit` if it was still gaining when no strength was left to try.
    """

    parameter: str
    metric: str
    values: list[float]
    scores: list[float]
    chosen: Point
    trials: list[Point]
    baseline: float
    beats_baseline: bool
    at_limit: bool
    best: float
    score: float


class _Trial(NamedTuple):
    """A point in the features' units, with its mean loss, and that of each validation row."""

    settings: Point
    loss: float
    losses: Floats


def cross_validate(
    estimator: Any, choices: Sequence[Choice], recipe: Recipe, data: Dataset, splits: Splits
) -> Search:
    """Search the choices, scoring each point on the validation rows of all folds together."""
    metric, truth, units = metrics.suiting(estimator), answers(data), np.asarray(data.groups)
    c = with_class_weight(weights(data), estimator.get_params().get("class_weight"), truth)
    scored = np.concatenate([held for _, held in splits])
    shares = c[scored] / (c[scored].sum() or 1)

    def scoring(settings: Point, predicted: list[Any]) -> _Trial:
        if any(part is None for part in predicted):
            return _Trial(settings, np.inf, np.empty(0))
        losses = metric.losses(truth[scored], np.concatenate(predicted))
        return _Trial(settings, float(shares @ losses), losses)

    if len(truth) > MANY_ROWS:  # All the rows may be past a limit, or the memory, if a fold is not.
        _try_once(Fold(estimator, recipe, data, take(data, scored[:1])), search.start(choices))
    folds = [Fold(estimator, recipe, take(data, rows), take(data, held)) for rows, held in splits]
    tried: dict[tuple[Any, ...], _Trial] = {}

    def trial(point: Point) -> _Trial:
        key = tuple(point.values())
        if key not in tried:
            settings = folds[0].resolved(point)
            steps = progress.steps(folds, f"trying candidate {len(tried) + 1}")
            tried[key] = scoring(settings, [fold.predict(settings) for fold in steps])
        return tried[key]

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        point = search.minimise(lambda point: trial(point).loss, choices, SLIGHT)
    if short := sum(fold.short for fold in folds):
        warnings.warn(
            f"{short} of the search's {len(tried) * len(folds)} fits ended above a gap of "
            f"{folds[0].tol:g}, so its scores are rough; try a longer --time-limit",
            stacklevel=2,
        )
    best = trial(point)
    if best.loss == np.inf:
        raise InputError(
            "every penalty tried is lost in the rounding of the kernel's matrix; give "
            "--standardize, or a stronger penalty"
        )

    guesses = _guesses(estimator, data, c, splits)
    plain = min((scoring({}, guess) for guess in guesses), key=lambda each: each.loss)
    finite = {key: each for key, each in tried.items() if each.loss < np.inf}
    name, values = choices[0].name, choices[0].values
    along = (tuple((point | {name: value}).values()) for value in values)
    curve = [finite[key] for key in along if key in finite]
    at_end = len(values) > 2 and point[name] in (values[0], values[-1])
    lead = min((each.loss - best.loss for each in curve if each is not best), default=0)
    return Search(
        parameter=name,
        metric=metric.name,
        values=[each.settings[name] for each in curve],
        scores=[metric.score(each.loss) for each in curve],
        chosen=best.settings,
        trials=[each.settings | {"score": metric.score(each.loss)} for each in finite.values()],
        baseline=metric.score(plain.loss),
        beats_baseline=_is_clear(plain.losses - best.losses, shares, units[scored]),
        at_limit=at_end and lead > SLIGHT * plain.loss,
        best=best.settings[name],
        score=metric.score(best.loss),
    )


def _try_once(fold: Fold, point: Point) -> None:
    with warnings.catch_warnings(action="ignore"):
        fold.predict(fold.resolved(point))


def _guesses(estimator: Any, data: Dataset, c: Floats, splits: Splits) -> tuple[Any, Any]:
    """Return the predictions of two baselines: each fold's own, and one answer for all the rows.

    Where answers nearly tie, the commonest in training is the rarer in validation, so luck would
    beat the first.
    """
    truth, numbers = answers(data), is_regressor(estimator)
    by_task = isinstance(estimator, MultiTaskEstimator)
    tasks = numbered([data.tasks if by_task else None], len(truth))
    own = [
        metrics.plain(truth[rows], c[rows], tasks[rows], tasks[held], numbers=numbers)
        for rows, held in splits
    ]
    alike, n = np.zeros(len(truth)), sum(map(len, own))
    return own, [metrics.plain(truth, c, alike, alike[:n], numbers=numbers)]


def _is_clear(gains: Floats, shares: Floats, units: Ints) -> bool:
    """Tell whether the mean gain is above its standard error, with each unit as one observation."""
    mean = shares @ gains
    return bool(mean > np.linalg.norm(np.bincount(units, shares * (gains - mean))))
