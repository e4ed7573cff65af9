"""Score a trained model on labelled rows, beside a baseline that ignores the features.

A model with several tasks is also set beside one that ignores the tasks.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io.dataset import Dataset, take
from reference.problems.checks import Floats, Matrix
from reference.training import applying, metrics, splits, validation
from reference.training.catalogue import MODELS
from reference.training.choices import Given
from reference.training.features import Recipe
from reference.training.model import TrainedModel, digest, scores
from reference.training.progress import SILENT, Progress
from reference.training.selection import require_answers, size

POOLED_TOL = 1e-6


@dataclass(frozen=True)
class Evaluation:
    """The figures of a model and of its baselines, and the labels or classes that it never saw.

    `scope` says which `rows` were scored: "held-out", "training" or "other".
    """

    figures: dict[str, float]
    baseline: dict[str, float]
    baseline_rule: str
    unseen: list[str] = field(default_factory=list)
    pooled: dict[str, float] | None = None
    rows: int = 0
    scope: str = "other"
    weighted: bool = False


def evaluate(
    model: TrainedModel,
    path: Any,
    reading: Mapping[str, Any],
    *,
    all_rows: bool = False,
    pooled: bool = True,
    progress: Progress = SILENT,
) -> Evaluation:
    """Compare the model's predictions for a file with its answers. An unseen label is a miss."""
    data = applying.read(model, path, reading, answers=True)
    require_answers(data, path, labeling=model.label_names is not None)
    if applying.lacks_tasks(model, data):
        raise InputError(f"{path} has no tasks; name their column with --task")
    scope = "other"
    if digest(data) == model.source.digest:
        if model.source.weights and data.weights is None:
            reading = {**reading, "weights": model.source.weights}
            data = applying.read(model, path, reading, answers=True)
        data, scope = _training_file(model, data, all_rows)
    if data.weights is not None and not data.weights.any():
        raise InputError("every row to be scored has the weight 0; score other rows")
    if model.label_names is None:
        result = _targets(model, data, pooled, progress)
    else:
        result = _labeling(model, data, progress)
    return replace(result, rows=size(data), scope=scope, weighted=data.weights is not None)


def _training_file(model: TrainedModel, data: Dataset, all_rows: bool) -> tuple[Dataset, str]:
    """Return the rows to score, and their scope."""
    held_out = model.source.held_out(size(data))
    if all_rows or not held_out.size:
        warnings.warn(
            "the model was trained on these rows, so the figures flatter it; evaluate on other "
            "rows, such as those that train --test-fraction holds out",
            stacklevel=2,
        )
        return data, "training"
    if model.source.units is None:  # Early releases split with no regard to them.
        tied = replace(model.source, units=splits.units(data))
        if leaked := len(held_out) - len(tied.held_out(size(data))):
            warnings.warn(
                f"{leaked:,} of the held-out rows share a row of the file, a text or their "
                "features with a training row, so the figures may flatter the model; train again",
                stacklevel=2,
            )
    return take(data, held_out), "held-out"


def _targets(model: TrainedModel, data: Dataset, pooled: bool, progress: Progress) -> Evaluation:
    estimator, truth = model.estimator, np.asarray(data.y)
    problem = estimator.solution_.problem
    if (truth.dtype.kind == "U") != (problem.y.dtype.kind == "U"):
        kinds = ("words", "numbers") if truth.dtype.kind == "U" else ("numbers", "words")
        raise InputError(
            "the targets are {}, but the model was trained on {}; write them alike".format(*kinds)
        )
    classes = problem.classes
    two = classes is not None and len(classes) == 2

    def figures(predicted: Any, ranking: Floats | None = None) -> dict[str, float]:
        if classes is None:
            return metrics.regression(truth, predicted, data.weights)
        found = metrics.ERROR_RATE.figure(truth, predicted, data.weights)
        if ranking is not None:
            found["auc"] = metrics.auc(truth, classes, ranking, data.weights)
        return found

    def methods(fitted: Any) -> list[Callable[..., Any]]:
        return [fitted.predict, *[partial(_ranking, fitted)] * two]

    own, rival = methods(estimator), []
    if pooled and problem.n_tasks > 1 and (one := _pooled(model, progress)):
        rival = [partial(_without_tasks, method, estimator) for method in methods(one)]
    (outputs,) = applying.predict(model, data, *own, *rival, progress=progress)

    tasks, rule = None, "the mean target" if classes is None else "the commonest class"
    if model.needs_tasks and validation.baseline_has_tasks(estimator, data):
        tasks = problem.tasks.astype(str), np.asarray(data.tasks).astype(str)
        rule += " of the row's task"
    weights = None if getattr(estimator, "class_weight", None) else problem.sample_weight
    guess = partial(metrics.plain, weights=weights, n=len(truth), tasks=tasks)
    plain = [guess(problem.y, numbers=classes is None)]
    if two:
        plain.append(guess(problem.y == classes[1], numbers=True))
    unseen = [] if classes is None else np.setdiff1d(truth, classes).tolist()
    return Evaluation(
        figures(*outputs[: len(own)]),
        figures(*plain),
        f"{rule} in training",
        [str(name).removesuffix(".0") for name in unseen],
        figures(*outputs[len(own) :]) if rival else None,
    )


def _ranking(estimator: Any, X: Matrix, **tasks: Any) -> Floats:
    """Return the second class's lead. Probabilities would tie where they round to 1."""
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X, **tasks)
    with np.errstate(divide="ignore"):
        return np.nan_to_num(np.diff(np.log(scores(estimator, X, **tasks)))[:, 0]).clip(-1e3, 1e3)


def _without_tasks(method: Callable[..., Any], estimator: Any, X: Matrix, **_: Any) -> Any:
    """Call a method of the pooled model on the features that `estimator` was solved on."""
    return method(estimator.kernel_map_.transform(X) if hasattr(estimator, "kernel_map_") else X)


def _pooled(model: TrainedModel, progress: Progress) -> Any:
    """Return one ridge or logistic regression for all the training rows, with its λ validated."""
    problem, source, stl = model.estimator.solution_.problem, model.source, MODELS["stl"]
    data = Dataset(X=problem.X, y=problem.y, weights=problem.sample_weight)
    loss = "squared" if problem.classes is None else "logistic"
    limits = {"tol": POOLED_TOL, "time_limit": model.estimator.time_limit}
    estimator = stl.estimator(data, loss=loss, intercept=True, **limits)
    recipe = Recipe(None, idf=False, unit_rows=False)
    choices = Given(standardize=False).choices(stl.weight, estimator, recipe, data)
    units = splits.units(data) if source.units is None else source.units[source.rows]
    classes = None if problem.classes is None else problem.y
    strata = splits.strata([classes, problem.row_weights > 0], size(data))
    try:
        folds = list(splits.folds(strata, 3, 0, units))
        found = validation.cross_validate(estimator, choices, recipe, data, units, folds, progress)
        validation.fit(estimator, found.chosen, problem.X, data, progress)
    except InputError as error:
        cause = "there are too few rows" if isinstance(error, splits.TooFewRows) else error
        warnings.warn(f"no pooled model could be fitted to compare with: {cause}", stacklevel=2)
        return None
    return estimator


def _labeling(model: TrainedModel, data: Dataset, progress: Progress) -> Evaluation:
    ((predicted,),) = applying.predict(model, data, model.estimator.predict, progress=progress)
    known, names, Y = model.label_names or [], data.label_names or [], np.asarray(data.Y)
    problem = model.estimator.solution_.problem
    seen = {name for name, occurs in zip(known, problem.Y.any(axis=0), strict=True) if occurs}
    excused = seen | set(model.source.ignored_labels)
    unseen = [name for l, name in enumerate(names) if name not in excused and Y[:, l].any()]
    every = list(dict.fromkeys([*known, *unseen]))
    truth = metrics.on_labels(Y, names, every)
    plain = metrics.plain(problem.Y, problem.sample_weight, len(Y), None, numbers=False)
    figures, baseline = (
        metrics.labeling(truth, metrics.on_labels(sets, known, every), data.weights)
        for sets in (predicted, plain)
    )
    return Evaluation(figures, baseline, "the commonest label set in training", unseen)
