"""Fit an estimator, and choose its C or λ by cross-validation."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.preprocessing import StandardScaler

from reference import api
from reference.errors import ConvergenceWarning
from reference.estimators.base import reporting
from reference.io.dataset import Dataset
from reference.problems.checks import Ints, Matrix
from reference.training import metrics
from reference.training.catalogue import Model, Weight
from reference.training.features import Recipe
from reference.training.model import inputs
from reference.training.progress import Progress
from reference.training.selection import take

TOL = 1e-3  # Fits that only rank the candidates need no more.


@dataclass(frozen=True)
class Search:
    """Candidates for a parameter, the most regularised first, and the `metric` of each."""

    parameter: str
    metric: str
    values: list[float]
    scores: list[float]

    @property
    def best(self) -> float:
        """The winner. A tie goes to the simpler model."""
        choose = np.argmax if self.metric == "mean_f" else np.argmin
        return self.values[choose(self.scores)]


def candidates(weight: Weight, given: Sequence[float] | None, X: Matrix) -> list[float]:
    """Return the values to try, the most regularised first. The defaults follow X's scale."""
    variance = StandardScaler(with_mean=False).fit(X).var_.sum()
    scale = 10 ** (weight.power * np.round(np.log10(variance or 1.0)))
    usual = (float(f"{value * scale:.1g}") for value in weight.grid)
    return sorted(set(given or usual), reverse=weight.power > 0)


def fit(model: Model, estimator: Any, X: Matrix, data: Dataset, progress: Progress) -> None:
    """Fit the estimator to X and the answers in `data`."""
    with progress.gap("solving", estimator.tol or api.DEFAULT_TOL["dual"]) as show, reporting(show):
        estimator.fit(X, *((data.Y,) if model.labeling else (data.y, data.tasks)))


def cross_validate(
    model: Model,
    estimator: Any,
    values: list[float],
    recipe: Recipe,
    data: Dataset,
    folds: list[tuple[Ints, Ints]],
    progress: Progress,
) -> Search:
    """Score each value on the validation rows of all folds. Each fold learns its own features."""
    tol, short = max(TOL, estimator.tol or 0), 0
    predictions: dict[float, list[Any]] = {value: [] for value in values}
    trials = list(itertools.product(folds, values))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for rows, value in progress.steps(trials, "searching"):
            if value == values[0]:  # A new fold.
                train, validation = (take(data, part) for part in rows)
                features, X = recipe.fit(train)
                new = features.transform(inputs(validation))
                tasks = {} if model.labeling else {"tasks": validation.tasks}
                trial = clone(estimator).set_params(tol=tol, warm_start=True)
            fit(model, trial.set_params(**{model.weight.name: value}), X, train, progress)
            short += not (trial.certificate_ or trial.solution_.stage1.certificate).gap <= tol
            predictions[value].append(trial.predict(new, **tasks))
    if short:
        warnings.warn(
            f"{short} of the search's {len(trials)} fits ended above a gap of {tol:g}, so its "
            "scores are rough; try a longer --time-limit",
            stacklevel=2,
        )
    scored = take(data, np.concatenate([validation for _, validation in folds]))
    truth: Any
    measure: Any
    if model.labeling:
        truth, measure, metric = scored.Y, metrics.labeling, "mean_f"
    elif is_regressor(estimator):
        truth, measure, metric = scored.y, metrics.regression, "rmse"
    else:
        truth, measure, metric = scored.y, metrics.classification, "error_rate"
    scores = [measure(truth, np.concatenate(parts))[metric] for parts in predictions.values()]
    return Search(model.weight.name, metric, values, scores)
