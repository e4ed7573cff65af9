"""Fit an estimator, and settle its choices by cross-validation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from reference import api
from reference.dual import fridge
from reference.errors import ConvergenceWarning, InputError
from reference.estimators.base import reporting
from reference.estimators.class_weights import with_class_weight
from reference.estimators.kernels import MAX_ROWS, fit_map, least_penalty
from reference.estimators.labeling import FSpaceRidge, Labeler
from reference.io.dataset import Dataset, take
from reference.problems.checks import Floats, Ints, Matrix
from reference.training import metrics, progress, search, structure
from reference.training.catalogue import counts
from reference.training.choices import resolved
from reference.training.features import Features, Recipe
from reference.training.model import inputs, knows_tasks
from reference.training.search import Choice, Point

TOL = 1e-3  # Fits that only rank the candidates need no more.
SLIGHT = 1e-3  # A gain that is not worth pursuing, as a share of the loss.
KERNEL_MARGIN = 3  # The last fit's kernel matrix is larger than a fold's, and so is its rounding.
MANY_ROWS = MAX_ROWS  # With more, a search makes sure first that its last fit can run.
PREPARATION = "standardize", "bias"  # The choices that are no parameter of an estimator.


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


def prepared(
    features: Features, X: Matrix, data: Dataset, estimator: Any, settings: Point
) -> Features:
    """Return `features` with the preparation in `settings`, learnt from `data` and its X."""
    switches = {name: settings[name] for name in PREPARATION}
    return features.prepared(X, data, **switches, precomputed=estimator.kernel == "precomputed")


def fit(estimator: Any, settings: Point, X: Matrix, data: Dataset) -> None:
    """Fit the estimator, under `settings`, to X and the answers in `data`."""
    parameters = {name: value for name, value in settings.items() if name not in PREPARATION}
    if hasattr(estimator, "parents"):
        parameters["parents"] = data.parents
    if settings["bias"] and hasattr(estimator, "fit_intercept"):
        parameters["fit_intercept"] = False
    answers = (
        {"y": data.Y} if isinstance(estimator, Labeler) else {"y": data.y, "tasks": data.tasks}
    )
    with (
        progress.gap_bar("solving", estimator.tol or api.DEFAULT_TOL["dual"]) as show,
        reporting(show),
    ):
        estimator.set_params(**parameters).fit(X, **answers, sample_weight=data.weights)


def cross_validate(
    estimator: Any,
    choices: Sequence[Choice],
    recipe: Recipe,
    data: Dataset,
    units: Ints,
    folds: Sequence[tuple[Ints, Ints]],
) -> Search:
    """Search the choices, scoring each point on the validation rows of all folds together."""
    weights = data.weights
    if getattr(estimator, "class_weight", None) is not None:
        weights = with_class_weight(weights, estimator.class_weight, np.asarray(data.y))
    scored = np.concatenate([validation for _, validation in folds])
    shares = np.ones(len(scored)) if weights is None else weights[scored]
    shares = shares / (shares.sum() or 1)
    metric = metrics.MEAN_F if isinstance(estimator, Labeler) else metrics.ERROR_RATE
    metric = metrics.RMSE if is_regressor(estimator) else metric
    metric = metrics.DEVIANCE if counts(estimator) else metric
    truth = np.asarray(data.Y if isinstance(estimator, Labeler) else data.y)

    if len(truth) > MANY_ROWS:  # All the rows may be past a limit, or the memory, if a fold is not.
        whole = _Fold(estimator, recipe, data, np.arange(len(truth)), scored[:1])
        with warnings.catch_warnings(action="ignore"):
            whole.predict(whole.resolved(search.start(choices)))
        del whole
    parts = [_Fold(estimator, recipe, data, *rows) for rows in folds]
    tasks = data.tasks if knows_tasks(estimator, data) else None
    guesses = [
        metrics.plain(
            truth[train],
            None if weights is None else weights[train],
            len(validation),
            None if tasks is None else (tasks[train], tasks[validation]),
            numbers=is_regressor(estimator),
        )
        for train, validation in folds
    ]
    # Where answers nearly tie, the commonest in training is the rarer in validation, and luck
    # would beat it. So one answer for all the rows is tried too.
    constant = metrics.plain(truth, weights, len(scored), None, numbers=is_regressor(estimator))

    def mean(losses: Floats) -> float:
        return float(shares @ losses)

    plains = (metric.losses(truth[scored], each) for each in (np.concatenate(guesses), constant))
    plain = min(plains, key=mean)
    tried: dict[tuple[Any, ...], tuple[Point, Floats]] = {}

    def trial(point: Point) -> tuple[Point, Floats]:
        if (key := tuple(point.values())) not in tried:
            settings = parts[0].resolved(point)
            steps = progress.steps(parts, f"trying candidate {len(tried) + 1}")
            predicted = [part.predict(settings) for part in steps]
            losses = metric.losses(truth[scored], np.concatenate(predicted))
            is_resolved = all(part.is_resolved for part in parts)  # Or the last fit would refuse.
            tried[key] = settings, losses if is_resolved else np.full(len(losses), np.inf)
        return tried[key]

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        best = search.minimise(lambda point: mean(trial(point)[1]), choices, SLIGHT)
    if short := sum(part.short for part in parts):
        warnings.warn(
            f"{short} of the search's {len(tried) * len(parts)} fits ended above a gap of "
            f"{parts[0].tol:g}, so its scores are rough; try a longer --time-limit",
            stacklevel=2,
        )

    chosen, losses = trial(best)
    if np.isinf(losses).all():
        raise InputError(
            "every penalty tried is lost in the rounding of the kernel's matrix; give "
            "--standardize, or a stronger penalty"
        )
    tried = {key: each for key, each in tried.items() if not np.isinf(each[1]).all()}
    name, values = choices[0].name, choices[0].values
    along = (tuple((best | {name: value}).values()) for value in values)
    curve = [tried[key] for key in along if key in tried]
    at_end = len(values) > 2 and best[name] in (values[0], values[-1])
    leads = [mean(each - losses) for settings, each in curve if settings is not chosen]
    return Search(
        name,
        metric.name,
        [settings[name] for settings, _ in curve],
        [metric.score(mean(each)) for _, each in curve],
        chosen,
        [settings | {"score": metric.score(mean(each))} for settings, each in tried.values()],
        metric.score(mean(plain)),
        _is_clear(plain - losses, shares, units[scored]),
        at_end and min(leads, default=0) > SLIGHT * mean(plain),
        chosen[name],
        metric.score(mean(losses)),
    )


def _is_clear(gains: Floats, shares: Floats, units: Ints) -> bool:
    """Tell whether the mean gain is above its standard error, with each unit as one observation."""
    mean = shares @ gains
    return bool(mean > np.linalg.norm(np.bincount(units, shares * (gains - mean))))


class _PlainRidge(FSpaceRidge):
    """The closed form alone. Its certificate takes far longer, and would rank no candidate."""

    def _solve(self, problem: Any) -> None:
        self.solution_ = fridge.solve(problem, tol=TOL, time_limit=None, progress=None)


class _Fold:
    """One fold. All that is learnt, from the vocabulary to a kernel, is from its training rows."""

    def __init__(
        self, estimator: Any, recipe: Recipe, data: Dataset, train: Ints, validation: Ints
    ) -> None:
        self.estimator, self.train, held = estimator, take(data, train), take(data, validation)
        self.features, X = recipe.fit(self.train)
        self.plain = X, self.features.transform(inputs(held))
        self.tasks = {} if isinstance(estimator, Labeler) else {"tasks": held.tasks}
        self.tol, self.short, self.floor = max(TOL, estimator.tol or 0), 0, 0.0
        self.preparation: list[Any] = []

    def resolved(self, point: Point) -> Point:
        """Return the point with its relative values in the units of this fold's features."""
        if "gamma" in point:
            X = self._linear(point).finish(self.plain[0])
            point = point | resolved({"gamma": point["gamma"]}, X)
        self._prepare(point)
        return resolved(point, self.X)

    def predict(self, settings: Point) -> Any:
        """Fit under `settings`, and return the predictions for the validation rows."""
        self._prepare(settings)
        fit(self.trial, settings, self.X, self.train)
        if not isinstance(self.trial, _PlainRidge):
            certificate = self.trial.certificate_ or self.trial.solution_.stage1.certificate
            self.short += not certificate.gap <= self.tol
        self.is_resolved = least_penalty(self.trial.solution_.problem) >= KERNEL_MARGIN * self.floor
        return self.trial.predict(self.new, **self.tasks)

    def _linear(self, settings: Point) -> Features:
        return prepared(self.features, self.plain[0], self.train, self.estimator, settings)

    def _prepare(self, settings: Point) -> None:
        """Make the features, unless they are the last ones. A kernel is thus factored once."""
        preparation = [settings.get(name) for name in (*PREPARATION, "gamma")]
        if preparation == self.preparation:
            return
        self.preparation, given = preparation, self.estimator
        features = self._linear(settings)
        self.X, self.new = map(features.finish, self.plain)
        if given.kernel != "linear":
            kernel = fit_map(self.X, given.kernel, settings.get("gamma"), given.degree, given.coef0)
            self.floor = kernel.floor
            self.X, self.new = kernel.transform(self.X), kernel.transform(self.new)
        if isinstance(given, FSpaceRidge):
            self.trial = _PlainRidge()
        else:
            self.trial = clone(given).set_params(kernel="linear", tol=self.tol, warm_start=True)
            self.trial.set_params(**structure.carried(given, features, self.train))
