"""Run a trained model on a data file."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.reading import read_for_model
from reference.training.model import ROLES, TrainedModel, inputs
from reference.training.progress import SILENT, Progress
from reference.training.selection import size
from reference.training.spelling import respelled

BATCH_ROWS = 5000


def read(model: TrainedModel, path: Any, reading: Mapping[str, Any], *, answers: bool) -> Dataset:
    """Read a file with the model's features. Columns keep their roles, unless `reading` differs."""
    source, features = model.source, model.features
    options = {role: getattr(source, role) for role in ROLES}
    if not model.needs_tasks:
        options["task"] = None
    options |= reading
    if not features.terms:
        options |= {"feature_names": features.names, "n_features": features.width}
    data = read_for_model(path, answers=answers, **options)
    if features.terms and data.texts is None:
        raise InputError(f"the model reads text; name that column of {path} with --text")
    if not features.terms and data.X is None:
        raise InputError("the model reads columns of numbers, not text; leave out --text")
    return respelled(data, model)


def lacks_tasks(model: TrainedModel, data: Dataset) -> bool:
    """Tell whether the model has several tasks to choose from, and the rows name none."""
    return model.needs_tasks and data.tasks is None and len(model.estimator.tasks_) > 1


def predict(
    model: TrainedModel, data: Dataset, *methods: Callable[..., Any], progress: Progress = SILENT
) -> list[list[Any]]:
    """Call each of `methods` as the estimator's `predict` is called, on a batch of rows at a time.

    The result has an array for each method: in one list, or in one for each task if `lacks_tasks`.
    """
    every_task = lacks_tasks(model, data)
    given = {} if every_task else model.task_argument(data.tasks)
    batches, blank = [], 0
    for start in progress.steps(range(0, size(data), BATCH_ROWS), "predicting"):
        part = slice(start, start + BATCH_ROWS)
        X = model.features.transform(inputs(data)[part])
        if model.features.terms:
            blank += int((np.diff(X.indptr) == bool(model.features.bias)).sum())
        arguments = [{name: tasks[part] for name, tasks in given.items()}]
        if every_task:
            arguments = [{"tasks": [task] * X.shape[0]} for task in model.estimator.tasks_]
        batches.append([[method(X, **tasks) for method in methods] for tasks in arguments])
    if blank:
        warnings.warn(
            f"no term that the model knows is in {blank:,} of the texts, so their predictions "
            "rest on nothing",
            stacklevel=2,
        )
    return [
        [np.concatenate(parts) for parts in zip(*of_task, strict=True)]
        for of_task in zip(*batches, strict=True)
    ]
