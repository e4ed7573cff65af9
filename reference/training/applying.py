"""Run a trained model on a data file."""

import warnings
from collections.abc import Mapping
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


def predict(model: TrainedModel, data: Dataset, progress: Progress = SILENT) -> list[Any]:
    """Return a list of one array of predictions, or of one for each task if `lacks_tasks`."""
    parts = [slice(start, start + BATCH_ROWS) for start in range(0, size(data), BATCH_ROWS)]
    batches = [
        (model.features.transform(inputs(data)[part]), part)
        for part in progress.steps(parts, "making features")
    ]
    if model.features.terms and (blank := sum((np.diff(X.indptr) == 0).sum() for X, _ in batches)):
        warnings.warn(
            f"no term that the model knows is in {blank:,} of the texts, so their predictions "
            "rest on nothing",
            stacklevel=2,
        )

    def column(tasks: Any) -> Any:
        predicted = []
        for X, part in progress.steps(batches, "predicting"):
            argument = model.task_argument(None if tasks is None else tasks[part])
            predicted.append(model.estimator.predict(X, **argument))
        return np.concatenate(predicted)

    if lacks_tasks(model, data):
        return [column([task] * size(data)) for task in model.estimator.tasks_]
    return [column(data.tasks)]
