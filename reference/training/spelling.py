"""Match a new file's labels, classes and tasks to a model's, however they are typed."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from reference.io.dataset import Dataset
from reference.io.names import likeness, listed
from reference.training.model import nodes


def respelled(data: Dataset, model: Any) -> Dataset:
    """Return `data` with its names as the trained model spells them."""
    if data.label_names and model.label_names:
        known = [*model.label_names, *model.source.ignored_labels]
        data = replace(data, label_names=_matched(data.label_names, known))
    if model.label_names is None and data.y is not None and data.y.dtype.kind == "U":
        classes = getattr(model.estimator, "classes_", ())
        data = replace(data, y=np.array(_matched(data.y.tolist(), classes)))
    if model.needs_tasks and data.tasks is not None and data.tasks.ndim == 1:
        given = list(map(str, data.tasks.tolist()))
        if (tasks := _matched(given, nodes(model.estimator))) != given:
            data = replace(data, tasks=np.array(tasks))
    return data


def _matched(given: list[str], known: Any) -> list[str]:
    """Replace each new name by the known one that it is like, if neither side has two such."""
    sides: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((given, map(str, known))):
        for name in dict.fromkeys(names):
            sides[likeness(name)][side].append(name)
    pairs = {
        new[0]: old[0] for new, old in sides.values() if len(new) == len(old) == 1 and new != old
    }
    if pairs:
        warnings.warn(
            f"the file's {listed(list(pairs))} is read as the model's {listed([*pairs.values()])}",
            stacklevel=2,
        )
    return [pairs.get(name, name) for name in given]
