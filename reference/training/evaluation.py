"""Score a trained model on labelled rows, beside a baseline that ignores the features."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.problems import WeightedMultiTaskProblem
from reference.problems.categories import Labels
from reference.training import applying, metrics
from reference.training.model import TrainedModel, digest
from reference.training.progress import SILENT, Progress
from reference.training.selection import require_answers, size, take


@dataclass(frozen=True)
class Evaluation:
    """The figures of a model and of its baseline, and the labels or classes that it never saw.

    `scope` says which `rows` were scored: "held-out", "training" or "other".
    """

    figures: dict[str, float]
    baseline: dict[str, float]
    baseline_rule: str
    unseen: list[str] = field(default_factory=list)
    rows: int = 0
    scope: str = "other"


def evaluate(
    model: TrainedModel,
    path: Any,
    reading: Mapping[str, Any],
    *,
    all_rows: bool = False,
    progress: Progress = SILENT,
) -> Evaluation:
    """Compare the model's predictions for a file with its answers. An unseen label is a miss."""
    data = applying.read(model, path, reading, answers=True)
    require_answers(data, path, labeling=model.label_names is not None)
    if applying.lacks_tasks(model, data):
        raise InputError(f"{path} has no tasks; name their column with --task")
    data, scope = _rows(model, data, all_rows)
    (predicted,) = applying.predict(model, data, progress)
    compare = _targets if model.label_names is None else _labeling
    return replace(compare(model, data, predicted), rows=size(data), scope=scope)


def _rows(model: TrainedModel, data: Dataset, all_rows: bool) -> tuple[Dataset, str]:
    """Return the rows to score, and their scope."""
    if digest(data) != model.source.digest:
        return data, "other"
    left_out = np.setdiff1d(np.arange(size(data)), model.source.rows)
    if left_out.size and not all_rows:
        return take(data, left_out), "held-out"
    warnings.warn(
        "the model was trained on these rows, so the figures flatter it; evaluate on other rows, "
        "such as those that train --test-fraction holds out",
        stacklevel=2,
    )
    return data, "training"


def _targets(model: TrainedModel, data: Dataset, predicted: Labels) -> Evaluation:
    problem, truth = model.estimator.solution_.problem, np.asarray(data.y)
    if (truth.dtype.kind == "U") != (problem.y.dtype.kind == "U"):
        kinds = ("words", "numbers") if truth.dtype.kind == "U" else ("numbers", "words")
        raise InputError(
            "the targets are {}, but the model was trained on {}; write them alike".format(*kinds)
        )
    tasks = model.task_argument(data.tasks).get("tasks")
    summary = np.mean if problem.classes is None else metrics.commonest
    rule = "the mean target" if problem.classes is None else "the commonest class"
    if tasks is None or isinstance(problem, WeightedMultiTaskProblem):
        plain, rule = np.full(len(truth), summary(problem.y)), f"{rule} in training"
    else:
        plain = metrics.by_task(problem.y, problem.tasks, tasks, summary)
        rule = f"{rule} of the row's task in training"
    if problem.classes is None:
        figures, baseline = (metrics.regression(truth, y) for y in (predicted, plain))
        return Evaluation(figures, baseline, rule)
    unseen = [str(name).removesuffix(".0") for name in np.setdiff1d(truth, problem.classes)]
    figures, baseline = (metrics.classification(truth, y) for y in (predicted, plain))
    return Evaluation(figures, baseline, rule, unseen)


def _labeling(model: TrainedModel, data: Dataset, predicted: Labels) -> Evaluation:
    known, names, Y = model.label_names or [], data.label_names or [], np.asarray(data.Y)
    trained = model.estimator.solution_.problem.Y
    seen = {name for name, occurs in zip(known, trained.any(axis=0), strict=True) if occurs}
    excused = seen | set(model.source.ignored_labels)
    unseen = [name for l, name in enumerate(names) if name not in excused and Y[:, l].any()]
    every = list(dict.fromkeys([*known, *unseen]))
    truth = metrics.on_labels(Y, names, every)
    plain = np.tile(metrics.commonest(trained), (len(Y), 1))
    figures, baseline = (
        metrics.labeling(truth, metrics.on_labels(sets, known, every))
        for sets in (predicted, plain)
    )
    return Evaluation(figures, baseline, "the commonest label set in training", unseen)
