"""Score a trained model on labelled rows, beside a baseline that ignores the features.

A model with several tasks is also set beside one that ignores the tasks.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reference.errors import InputError
from reference.estimators.multitask import MultiTaskEstimator
from reference.io.dataset import Dataset, take
from reference.problems.checks import Floats, Matrix
from reference.training import applying, copies, fitting, metrics, splits
from reference.training.catalogue import MODELS
from reference.training.data import DataFile, answers, counted, inputs, size, weights
from reference.training.features import Recipe
from reference.training.model import TrainedModel
from reference.training.options import Options

POOLED_TOL = 1e-6
POOLED_RULE = "one regression on the same features and rows, which ignores the tasks"

Record = dict[str, Any]


def evaluate(
    model: TrainedModel, file: DataFile, *, all_rows: bool = False, pooled: bool = True
) -> Record:
    """Compare the model's predictions for a file with its answers. An unseen label is a miss.

    The result is the command's JSON, whose keys the manual describes.
    """
    read = _read(model, file)
    if model.lacks_tasks(read.tasks):
        raise InputError(f"{file.path} has no tasks; name their column with --task")
    if read.y is not None:
        _require_alike(read.y, model.estimator.solution_.problem.y)
    data = replace(read, X=model.features.transform(inputs(read)), texts=None)
    applying.warn_of_blank(applying.blank_texts(model, data.X))
    scored = _labeling if model.label_names else _targets

    rows, scope, trained = counted(data), "other", None
    seen = copies.trained_on(model, read, data.X)[rows]
    if seen.all() or (all_rows and seen.any()):
        scope = "training"
        warnings.warn(
            f"the model was trained on {seen.sum():,} of these {len(rows):,} rows, so the figures "
            "flatter it; evaluate on other rows, such as those train --test-fraction holds out",
            stacklevel=2,
        )
    elif seen.any():
        trained = {"rows": int(seen.sum()), **scored(model, take(data, rows[seen]))[0]}
        rows, scope = rows[~seen], "held-out"
    data = take(data, rows)
    figures, baseline, unseen = scored(model, data)
    return {
        "model": model.name,
        "rows": len(rows),
        "scope": scope,
        **figures,
        "baseline": baseline,
        "pooled": _pooled(model, data) if pooled and not model.label_names else None,
        "unseen_labels": unseen,
        "weighted": data.weights is not None,
        "trained": trained,
    }


def _read(model: TrainedModel, file: DataFile) -> Dataset:
    """Read the file, with the column of weights that training had if it has that too."""
    if model.source.weights and "weights" not in file.reading:
        with suppress(InputError):
            weighed = replace(file, reading={**file.reading, "weights": model.source.weights})
            return applying.read(model, weighed, answers=True)
    return applying.read(model, file, answers=True)


def _require_alike(new: Any, old: Any) -> None:
    found, wanted = ("words" if y.dtype.kind == "U" else "numbers" for y in (new, old))
    if found != wanted:
        raise InputError(
            f"the targets are {found}, but the model was trained on {wanted}; write them alike"
        )


def _labeling(model: TrainedModel, data: Dataset) -> tuple[Record, Record, list[str]]:
    """Return the model's figures, the baseline's, and the labels that training did not have."""
    known, names, Y = model.label_names or [], data.label_names or [], answers(data)
    problem = model.estimator.solution_.problem
    seen = {name for name, occurs in zip(known, problem.Y.any(axis=0), strict=True) if occurs}
    excused = seen | set(model.source.ignored_labels)
    unseen = [name for l, name in enumerate(names) if name not in excused and Y[:, l].any()]
    every = list(dict.fromkeys([*known, *unseen]))
    truth, old, new = metrics.on_labels(Y, names, every), np.zeros(len(problem.Y)), np.zeros(len(Y))
    plain = metrics.plain(problem.Y, problem.row_weights, old, new, numbers=False)
    figures, baseline = (
        metrics.labeling(truth, metrics.on_labels(sets, known, every), weights(data))
        for sets in (_in_batches(model.estimator.predict, data.X, {}), plain)
    )
    return figures, {"rule": "the commonest label set in training", **baseline}, unseen


def _targets(model: TrainedModel, data: Dataset) -> tuple[Record, Record, list[str]]:
    """Return the model's figures, the baseline's, and the classes that training did not have."""
    estimator, problem = model.estimator, model.estimator.solution_.problem
    numbers = problem.classes is None
    rule = "the mean target" if numbers else "the commonest class"
    old, new = np.zeros(len(problem.y)), np.zeros(size(data))
    if isinstance(estimator, MultiTaskEstimator) and data.tasks is not None:
        rule += " of the row's task"
        old, new = problem.tasks.astype(str), data.tasks.astype(str)
    c = np.ones(len(old)) if estimator.get_params().get("class_weight") else problem.row_weights
    plain = metrics.plain(problem.y, c, old, new, numbers=numbers)
    baseline = {"rule": f"{rule} in training", **_figures(model, data, plain, np.zeros(len(new)))}
    unseen = [] if numbers else np.setdiff1d(answers(data), problem.classes).tolist()
    outputs = _outputs(estimator, data.X, model.task_argument(data.tasks))
    return _figures(model, data, *outputs), baseline, [str(k).removesuffix(".0") for k in unseen]


def _figures(model: TrainedModel, data: Dataset, predicted: Any, ranking: Floats | None) -> Record:
    """Return the figures of any predictions of targets. `ranking` is read for two classes."""
    truth, c, classes = answers(data), weights(data), model.estimator.solution_.problem.classes
    tasks = np.zeros(len(c)) if data.tasks is None or data.tasks.ndim > 1 else data.tasks
    found = metrics.suiting(model.estimator).figure(truth, predicted, c)
    if classes is None:
        return metrics.regression(truth, predicted, c, tasks) | found
    if len(classes) == 2 and ranking is not None:
        found["auc"] = metrics.auc(truth, classes, ranking, c, tasks)
    return found


def _outputs(estimator: Any, X: Matrix, tasks: Record) -> tuple[Any, Floats | None]:
    """Return the predictions, and of two classes the second's lead: probabilities tie near 1."""
    predicted = _in_batches(estimator.predict, X, tasks)
    if len(getattr(estimator, "classes_", ())) != 2:
        return predicted, None
    if hasattr(estimator, "decision_function"):
        return predicted, _in_batches(estimator.decision_function, X, tasks)
    logs = np.log(_in_batches(estimator.predict_proba, X, tasks).clip(np.finfo(float).tiny))
    return predicted, logs[:, 1] - logs[:, 0]


def _in_batches(method: Any, X: Matrix, tasks: Record) -> Any:
    return np.concatenate([method(part, **own) for part, own in applying.batches(X, tasks)])


def _pooled(model: TrainedModel, data: Dataset) -> Record | None:
    """Return the figures of one ridge, Poisson or logistic regression for all of several tasks."""
    own, source, stl = model.estimator, model.source, MODELS["stl"]
    problem = own.solution_.problem
    if problem.n_tasks == 1:
        return None
    loss = "squared" if problem.classes is None else "logistic"
    if metrics.suiting(own) is metrics.DEVIANCE:
        loss = problem.loss
    parameters = {"loss": loss, "tol": POOLED_TOL, "time_limit": own.time_limit}
    options = Options(parameters, standardize=False, intercept=True)
    rows = Dataset(X=problem.X, y=problem.y, weights=problem.sample_weight)
    units = splits.units(rows) if source.units is None else source.units[source.rows]
    rows = replace(rows, groups=units)
    try:
        one = options.estimator(stl, problem.y)
        strata = fitting.stratified(one, rows, problem.row_weights > 0)
        one = fitting.fit_best(stl, one, options, Recipe(), rows, strata).estimator
    except InputError as error:
        cause = "there are too few rows" if isinstance(error, splits.TooFewRows) else error
        warnings.warn(f"no pooled model could be fitted to compare with: {cause}", stacklevel=2)
        return None
    if hasattr(own, "kernel_map_"):
        one = make_pipeline(FunctionTransformer(own.kernel_map_.transform), one)
    return {"rule": POOLED_RULE, **_figures(model, data, *_outputs(one, data.X, {}))}
