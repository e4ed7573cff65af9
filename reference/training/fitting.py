"""From a data file to a trained model: read, split, search and fit."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from reference import api
from reference.errors import InputError
from reference.estimators.multitask import MultiTaskEstimator
from reference.io.dataset import Dataset, formed, take
from reference.problems.checks import Ints
from reference.training import metrics, search, splits
from reference.training.catalogue import Model
from reference.training.choices import choices
from reference.training.data import DataFile, answers, counted, numbered, size, with_labels
from reference.training.features import Features, Recipe
from reference.training.fitter import Fitter
from reference.training.model import ROLES, Source, TrainedModel, digest
from reference.training.options import Options
from reference.training.solving import Run
from reference.training.validation import Search, cross_validate


@dataclass(frozen=True)
class Fit:
    """An estimator with its features, the search for their settings, and the last solve."""

    estimator: Any
    features: Features
    search: Search | None
    run: Run

    def covered(self) -> str:
        """Say what the certificate is about."""
        features = self.features
        if self.estimator.kernel != "linear":
            k = self.estimator.kernel_map_
            n = k.n_inputs if k.X is None else k.X.shape[0]
            return (
                f"the problem on the {k.n_outputs:,} features that factor the {k.kernel} kernel's "
                f"matrix of the {n:,} training rows. They do not cover the rounding in that matrix "
                "or its factors"
            )
        columns = "the features" if features.scales is None else "the standardised columns"
        bias = f" and a constant column of {features.bias:g}, the bias" if features.bias else ""
        return f"the problem on {columns}{bias}"


@dataclass(frozen=True)
class Training:
    """A trained model, its fit, and the number of samples that can test it."""

    model: TrainedModel
    fit: Fit
    held_out: int


def train(model: Model, file: DataFile, options: Options) -> Training:
    """Train on a file, less any rows that the options hold out."""
    original = file.read(labeling=model.labeling)
    options.require_consistent(model, original, file.unit_rows)
    in_use = counted(original)  # A row of weight 0 is left out here, so it changes nothing below.
    whole = file.with_chosen_labels(take(original, in_use))
    ignored = sorted(set(original.label_names or ()) - set(whole.label_names or ()))
    if model.labeling and whole.weights is not None:
        whole = with_labels(whole, np.flatnonzero(answers(whole).any(axis=0)))
    if model.labeling and not whole.label_names:
        raise InputError(f"no row of {file.path} has a label; check the column in --labels")
    estimator = options.estimator(model, whole.y)
    if not isinstance(estimator, MultiTaskEstimator) or estimator.kernel != "linear":
        whole = formed(whole)

    rows, units = file.chosen_rows(whole), splits.units(whole)
    if not rows.size:
        raise InputError(f"the first rows of {file.path} have no target; give more --rows")
    takes_new_tasks = bool(options.shared) or estimator.get_params().get("rule", "fix") != "fix"
    tasks = None if takes_new_tasks and _are_groups(whole, units) else whole.tasks
    strata = stratified(estimator, whole, tasks)
    if options.test_fraction:
        split = strata[rows], options.test_fraction, options.seed, units[rows]
        rows = rows[splits.training_rows(*split)]
    data = take(replace(whole, groups=units), rows)
    if "edges" in options.parameters:
        estimator.set_params(edges=file.edges(options.parameters["edges"], original, data))
    recipe = options.recipe(data, file.unit_rows)
    fit = fit_best(model, estimator, options, recipe, data, strata[rows])
    if fit.search:
        _warn(fit.search)

    file_units = np.full(size(original), units.max() + 1)
    file_units[in_use] = units
    source = Source(
        **{role: file.reading.get(role) for role in (*ROLES, "weights")},
        has_tasks=data.tasks is not None,
        ignored_labels=ignored,
        digest=digest(original),
        rows=in_use[rows],
        units=file_units,
    )
    trained = TrainedModel(model.name, fit.estimator, fit.features, data.label_names, source)
    return Training(trained, fit, int((~np.isin(units, units[rows])).sum()))


def fit_best(
    model: Model, estimator: Any, options: Options, recipe: Recipe, data: Dataset, strata: Ints
) -> Fit:
    """Settle the open choices, and fit a clone to all of `data`, whose `groups` are its units."""
    fitter = Fitter(estimator, recipe, data)
    offered = choices(model, estimator, options, data, unit_rows=recipe.unit_rows)
    found, settings = None, search.start(offered)
    if any(choice.is_open for choice in offered):
        folds = splits.folds(strata, options.folds, options.seed, data.groups)
        found = cross_validate(estimator, offered, recipe, data, folds)
        settings = found.chosen
    fitted, features = clone(estimator), fitter.features(settings)
    started, tol = time.perf_counter(), estimator.tol or api.DEFAULT_TOL["dual"]
    fitter.fit(fitted, settings, features, features.finish(fitter.plain_X))
    run = Run("dual", fitted.solution_, tol, time.perf_counter() - started)
    return Fit(fitted, features, found, run)


def stratified(estimator: Any, data: Dataset, tasks: Any) -> Ints:
    """Return each sample's stratum: its task with its class, or with whether its count is 0."""
    metric = metrics.suiting(estimator)
    if metric is metrics.DEVIANCE:  # A task's intercept needs a count above 0 in training.
        return numbered([tasks, answers(data) > 0], size(data))
    return numbered([tasks, data.y if metric is metrics.ERROR_RATE else None], size(data))


def _are_groups(data: Dataset, units: Ints) -> bool:
    """Tell whether the groups leave each task in one piece, so that only whole tasks can go."""
    tasks = numbered([data.tasks], len(units))
    return data.groups is not None and numbered([tasks, units], len(units)).max() == tasks.max()


def _warn(found: Search) -> None:
    if not found.beats_baseline:
        warnings.warn(
            "the model does not clearly beat the baseline, which ignores the features: in "
            f"validation it scores {found.score:.4g}, and the baseline {found.baseline:.4g}",
            stacklevel=3,
        )
    elif found.at_limit:
        warnings.warn(
            f"the best value, {found.best:g}, is at an end of the search; try "
            f"--{found.parameter} with values beyond it",
            stacklevel=3,
        )
