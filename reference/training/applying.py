"""Run a trained model on a data file."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.names import as_list, likeness, listed
from reference.io.reading import read_for_model
from reference.problems.checks import Matrix
from reference.training import progress
from reference.training.data import DataFile, inputs, size
from reference.training.model import ROLES, TrainedModel, nodes, scores

BATCH_ROWS = 5000


def read(model: TrainedModel, file: DataFile, *, answers: bool) -> Dataset:
    """Read a file in the model's own terms. Columns keep their roles, unless `reading` differs.

    The data has tasks only if the model's predictions depend on them.
    """
    features, options = model.features, {role: getattr(model.source, role) for role in ROLES}
    if not model.needs_tasks:
        options["task"] = None
    options |= file.reading
    if not features.terms:
        options |= {"feature_names": features.names, "n_features": features.width}
    data = read_for_model(file.path, answers=answers, **options)
    if features.terms and data.texts is None:
        raise InputError(f"the model reads text; name that column of {file.path} with --text")
    if not features.terms and data.X is None:
        raise InputError("the model reads columns of numbers, not text; leave out --text")
    if answers:
        data = file.answered(data, labeling=model.label_names is not None)

    if data.label_names and model.label_names:
        known = [*model.label_names, *model.source.ignored_labels]
        data = replace(data, label_names=_respelled(data.label_names, known))
    if data.y is not None and data.y.dtype.kind == "U" and is_classifier(model.estimator):
        data = replace(data, y=np.array(_respelled(data.y.tolist(), model.estimator.classes_)))
    if not model.needs_tasks:
        return replace(data, tasks=None, parents=None)
    if data.tasks is not None and data.tasks.ndim == 1:
        tasks = _respelled(data.tasks.tolist(), nodes(model.estimator))
        data = replace(data, tasks=np.array(tasks))
    return data


def _respelled(given: list[Any], known: Iterable[Any]) -> list[Any]:
    """Replace each new name by the known one that it is like, if neither side has two such."""
    new, old = _by_likeness(given), _by_likeness(known)
    pairs = {name: old[like] for like, name in new.items() if old.get(like, name) != name}
    if pairs:
        warnings.warn(
            f"the file's {listed(list(pairs))} is read as the model's {listed([*pairs.values()])}",
            stacklevel=2,
        )
    return [pairs.get(str(name), name) for name in given]


def _by_likeness(names: Iterable[Any]) -> dict[str, str]:
    alike = defaultdict(list)
    for name in dict.fromkeys(map(str, names)):
        alike[likeness(name)].append(name)
    return {like: found[0] for like, found in alike.items() if len(found) == 1}


def blank_texts(model: TrainedModel, X: Matrix) -> int:
    """Return the number of texts that have left no term in X."""
    return int((np.diff(X.indptr) == bool(model.features.bias)).sum()) if model.vocabulary else 0


def warn_of_blank(count: int) -> None:
    """Warn if there are any `blank_texts`."""
    if count:
        warnings.warn(
            f"no term that the model knows is in {count:,} of the texts, so their predictions "
            "rest on nothing",
            stacklevel=2,
        )


def batches(rows: Any, arguments: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield some of the rows at a time, with their part of each argument, to save memory."""
    n = len(rows) if isinstance(rows, list) else rows.shape[0]
    for start in progress.steps(range(0, n, BATCH_ROWS), "predicting"):
        part = slice(start, start + BATCH_ROWS)
        yield rows[part], {name: each[part] for name, each in arguments.items()}


def table(
    model: TrainedModel, file: DataFile, keep: list[str], *, with_scores: bool
) -> dict[str, Any]:
    """Return, by column, each row's number and task, the columns to `keep`, and its predictions."""
    data, estimator = read(model, file, answers=False), model.estimator
    kind = "probability" if hasattr(estimator, "predict_proba") else "score"
    found: dict[str, list[Any]] = defaultdict(list)
    blank = 0
    for rows, given in batches(inputs(data), model.task_argument(data.tasks)):
        X, cases = model.features.transform(rows), {"": given}
        blank += blank_texts(model, X)
        if model.lacks_tasks(data.tasks):
            cases = {f" {task}": {"tasks": [task] * X.shape[0]} for task in estimator.tasks_}
        for task, tasks in cases.items():
            heading = "labels" if model.label_names else f"prediction{task}"
            found[heading] += _cells(model, estimator.predict(X, **tasks))
            if with_scores:
                Z, heading = scores(estimator, X, **tasks), f"{kind}{task}:" if task else kind
                for k, name in enumerate(model.label_names or _cells(model, estimator.classes_)):
                    found[f"{heading} {name}"] += Z[:, k].tolist()
    warn_of_blank(blank)

    columns: dict[str, Any] = {"row": range(1, size(data) + 1)}
    if data.tasks is not None and "task" not in keep:
        columns["task"] = data.tasks.tolist()
        if data.tasks.ndim > 1:  # wMTL's n x T of 0/1.
            columns["task"] = [list(map(str, estimator.tasks_[row == 1])) for row in data.tasks]
    for name in keep:
        heading = f"{name} (input)" if name in columns or name in found else name
        columns[heading] = _kept(name, model, file)
    return {**columns, **found}


def _cells(model: TrainedModel, predicted: Any) -> list[Any]:
    """Return each row's list of labels, class or value."""
    if model.label_names is not None:
        return [[model.label_names[l] for l in np.flatnonzero(row)] for row in predicted]
    numbered = is_classifier(model.estimator) and predicted.dtype.kind == "f"
    return list(map(int, predicted)) if numbered else predicted.tolist()


def _kept(name: str, model: TrainedModel, file: DataFile) -> Any:
    # The model's own columns tell the header from a title that happens to hold this name.
    text = file.reading.get("text") or model.source.text or "text"
    used = as_list(text if model.features.terms else model.features.names)
    try:
        data = read_for_model(file.path, feature_names=used, text=name, encoding=file.encoding)
    except InputError as error:
        raise InputError(f"--keep reads its column as text, and {error}") from error
    return data.texts
