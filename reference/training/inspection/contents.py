"""Find the named weights in a trained model, an estimator or a solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.training.features import Features
from reference.training.model import TrainedModel, nodes

Score = tuple[dict[str, str], Floats]  # Its name, and label, task, class or role; and its weights.


@dataclass(frozen=True, eq=False)
class Contents:
    """A solution's weights, by name.

    Attributes
    ----------
    features : Features, or None under a kernel
        How the problem's columns were made from the input's. A bias may follow them.
    scores : list of (dict, array of shape (d,))
        Each linear score.
    members, blocks : list of m str, array of shape (d, m, K)
        The labels or tasks, as `kind` says, and the weights by which they are compared.
    matrix : array with d rows
        The matrix whose rank is of interest, which `matrix_name` names.
    """

    solution: Any
    features: Features | None
    kind: str
    scores: list[Score]
    members: list[str]
    blocks: Floats
    matrix: Floats
    matrix_name: str


def contents(saved: Any) -> Contents:
    """Return the weights in anything that `load` returns."""
    estimator = saved.estimator if isinstance(saved, TrainedModel) else saved
    solution = getattr(estimator, "solution_", estimator)
    if not hasattr(solution, "problem"):
        raise InputError(
            f"a {type(saved).__name__} has learnt nothing; give a file from reference train or "
            "reference solve --out, or a fitted estimator"
        )
    problem, features = solution.problem, None
    if not hasattr(estimator, "kernel_map_"):
        features = _features(saved, problem.features.shape[1])
    if isinstance(problem, MultiTaskProblem):
        return _multitask(solution, features)
    if isinstance(problem, WeightedMultiTaskProblem):
        named = problem.node_labels if estimator is solution else nodes(estimator)
        return _weighted(solution, features, _names(named))
    W = solution.label_weights().T
    classes = getattr(estimator, "classes_", range(W.shape[1]))
    labels = getattr(saved, "label_names", None) or _names(classes)
    scores = [({"name": label, "label": label}, w) for label, w in zip(labels, W.T, strict=True)]
    matrix = W, "the labels' weights"
    return Contents(solution, features, "label", scores, labels, W[:, :, None], *matrix)


def _multitask(solution: Any, features: Features | None) -> Contents:
    problem, W, v = solution.problem, solution.W, solution.v
    tasks, blocks = _names(problem.task_labels), W.reshape(len(W), problem.n_tasks, -1)
    scores, matrix = [], (W, "W")
    if v is not None:
        scores = _scores(v, problem.classes, "shared by all tasks", role="shared")
        matrix = W - np.tile(v, len(tasks)), "W less the shared weights"
    for t, task in enumerate(tasks):
        scores += _scores(blocks[:, t], problem.classes, task, task=task)
    return Contents(solution, features, "task", scores, tasks, blocks, *matrix)


def _weighted(solution: Any, features: Features | None, names: list[str]) -> Contents:
    problem, W = solution.problem, solution.W
    tasks, scores = names[: problem.n_tasks], []
    experts = W[:, problem.n_nodes :].reshape(len(W), len(tasks), -1)
    for a, node in enumerate(names):
        scores += _scores(W[:, [a]], None, f"gate of {node}", role="gate", task=node)
    for l, task in enumerate(tasks):
        name = f"expert of {task}"
        scores += _scores(experts[:, l], problem.classes, name, role="expert", task=task)
    return Contents(solution, features, "task", scores, tasks, experts, W, "W")


def _scores(block: Floats, classes: Any, name: str, **key: str) -> list[Score]:
    """Name the columns of one task. Two classes have one score: the greater's lead."""
    if classes is None:
        return [({"name": name, **key}, block[:, 0])]
    if len(classes) > 2:
        columns = zip(_names(classes), block.T, strict=True)
        return [({"name": f"{name}: {k}", **key, "class": k}, w) for k, w in columns]
    lesser, greater = _names(classes)
    lead = block[:, 0] if block.shape[1] == 1 else block[:, 1] - block[:, 0]
    name = f"{name}: {greater} against {lesser}"
    return [({"name": name, **key, "class": greater, "against": lesser}, lead)]


def _features(saved: Any, d: int) -> Features:
    """Return a trained model's features, or else d columns that are taken as they are."""
    if isinstance(saved, TrainedModel):
        return saved.features
    names = list(getattr(saved, "feature_names_in_", ()))
    if len(names) > d:  # One of them holds the tasks.
        column = saved.task_column
        del names[names.index(column) if isinstance(column, str) else column]
    return Features(d, names or None, terms=None, idf=None, unit_rows=False)


def _names(labels: Any) -> list[str]:
    return [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels]
