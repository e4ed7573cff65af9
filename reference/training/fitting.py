"""From a data file to a trained model: read, split, search and fit."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from reference import api
from reference.errors import InputError
from reference.io.dataset import Dataset, formed, take
from reference.io.names import likeness, listed
from reference.io.reading import read_sharing
from reference.problems.checks import Ints
from reference.training import search, splits, structure, validation
from reference.training.catalogue import Model, counts
from reference.training.choices import Given
from reference.training.features import Recipe
from reference.training.model import ROLES, Source, TrainedModel, digest, knows_tasks
from reference.training.selection import Selection, counted, require_answers, size, with_labels
from reference.training.solving import Run
from reference.training.validation import Search

KERNEL_OPTIONS = {"gamma": ("rbf", "poly"), "degree": ("poly",), "coef0": ("poly",)}


@dataclass(frozen=True)
class Training:
    """A trained model, the search for its settings, and its last fit."""

    model: TrainedModel
    search: Search | None
    held_out: int
    run: Run


def train(
    model: Model,
    path: Any,
    reading: Mapping[str, Any],
    *,
    selection: Selection | None = None,
    weighting: str | None = None,
    analyzer: str | None = None,
    ngrams: Sequence[int] | None = None,
    values: Sequence[float] | None = None,
    standardize: bool | None = None,
    bias: bool | None = None,
    shared: float | bool | None = None,
    class_weight: str | Mapping[str, float] | None = None,
    test_fraction: float | None = None,
    folds: int = 3,
    seed: int = 0,
    **options: Any,
) -> Training:
    """Train on the file at `path`, with the arguments of `read_dataset` in `reading`.

    `values` are the candidates for the strength, and `options` go to `model.estimator`. The others
    are the options of `reference train`.
    """
    file, selection = read_sharing(path, **reading), selection or Selection()
    require_answers(file, path, labeling=model.labeling)
    _require_kernel(file, options)
    in_use = counted(file)  # A row of weight 0 is left out here, so it changes nothing below.
    whole = selection.with_chosen_labels(take(file, in_use))
    ignored = sorted(set(file.label_names or ()) - set(whole.label_names or ()))
    if model.labeling and whole.weights is not None:
        whole = with_labels(whole, np.flatnonzero(np.any(np.asarray(whole.Y), axis=0)))
    if model.labeling and not whole.label_names:
        raise InputError(f"no row of {path} has a label; check the column in --labels")
    estimator = model.estimator(whole, **options)
    if not knows_tasks(estimator, whole) or estimator.kernel != "linear":
        whole = formed(whole)
    if class_weight is not None:
        estimator.set_params(class_weight=_class_weight(class_weight, estimator, whole))

    rows = selection.chosen_rows(whole)
    if not rows.size:
        raise InputError(f"the first rows of {path} have no target; give more --rows")
    units = splits.units(whole)
    strata = _strata(model, estimator, whole, units, any_task=bool(shared))
    if test_fraction:
        rows = rows[splits.training_rows(strata[rows], test_fraction, seed, units[rows])]
    data = take(whole, rows)
    if "edges" in options:
        estimator.set_params(edges=structure.read_edges(options["edges"], file, data, reading))
    recipe = Recipe.suiting(data, weighting, analyzer, ngrams, selection.unit_rows)
    features, X = recipe.fit(data)

    given = Given(values, standardize, bias, shared, options.get("gamma"), options.get("intercept"))
    choices = given.choices(model, estimator, recipe, data)
    found, settings = None, search.start(choices)
    if any(choice.is_open for choice in choices):
        parts = splits.folds(strata[rows], folds, seed, units[rows])
        found = validation.cross_validate(estimator, choices, recipe, data, units[rows], parts)
        settings = found.chosen
        _warn(found)
    features = validation.prepared(features, X, data, estimator, settings)
    estimator.set_params(**structure.carried(estimator, features, data))
    started = time.perf_counter()
    validation.fit(estimator, settings, features.finish(X), data)
    tol = estimator.tol or api.DEFAULT_TOL["dual"]
    run = Run("dual", estimator.solution_, tol, time.perf_counter() - started)

    file_units = np.full(size(file), units.max() + 1)
    file_units[in_use] = units
    source = Source(
        **{role: reading.get(role) for role in (*ROLES, "weights")},
        has_tasks=not model.labeling and data.tasks is not None,
        ignored_labels=ignored,
        digest=digest(file),
        rows=in_use[rows],
        units=file_units,
    )
    names = data.label_names if model.labeling else None
    trained = TrainedModel(model.name, estimator, features, names, source)
    return Training(trained, found, int((~np.isin(units, units[rows])).sum()), run)


def _strata(model: Model, estimator: Any, data: Dataset, units: Ints, *, any_task: bool) -> Ints:
    """Return the strata. Whole tasks are held out if they are the groups, and the model allows."""
    n = size(data)
    if model.labeling:
        return splits.strata([], n)
    tasks = splits.strata([data.tasks], n)
    any_task = any_task or getattr(estimator, "rule", "fix") != "fix"
    if any_task and data.groups is not None and max(splits.strata([tasks, units], n)) == max(tasks):
        tasks = np.zeros(n, np.intp)
    if counts(estimator):  # A task's intercept needs a count above 0 in training.
        return splits.strata([tasks, np.asarray(data.y) > 0], n)
    return splits.strata([tasks, None if is_regressor(estimator) else data.y], n)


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


def _require_kernel(data: Dataset, options: Mapping[str, Any]) -> None:
    kernel = options.get("kernel")
    for name, kernels in KERNEL_OPTIONS.items():
        if name in options and kernel not in kernels:
            raise InputError(
                f"--{name} needs --kernel {' or '.join(kernels)}; add that, or drop it"
            )
    if kernel == "precomputed" and data.X is not None and data.rows is not None:
        n, d = data.rows.max() + 1, data.X.shape[1]
        if n != d:
            raise InputError(
                f"the file has {n:,} rows and {d:,} features, but a precomputed kernel needs a "
                "column for each row, in the same order"
            )


def _class_weight(given: str | Mapping[str, float], estimator: Any, data: Dataset) -> Any:
    """Return "balanced", or the weights under the classes as the data holds them."""
    if not hasattr(estimator, "class_weight"):
        raise InputError(
            "--class-weight needs classes, but this is a regression; give --loss logistic, or "
            "weigh the rows with --weights"
        )
    if isinstance(given, str):
        return given
    classes = np.unique(np.asarray(data.y)).tolist()
    names = {likeness(str(k)): k for k in classes} | {str(k): k for k in classes}
    for name in given:
        if name not in names and likeness(name) not in names:
            shown = [str(k).removesuffix(".0") for k in classes]
            raise InputError(f"--class-weight names {name!r}, but the classes are {listed(shown)}")
    return {names[name if name in names else likeness(name)]: k for name, k in given.items()}
