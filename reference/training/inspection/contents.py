"""Find the named weights in a trained model, an estimator or a solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.training.model import TrainedModel, nodes


@dataclass(frozen=True, eq=False)
class Inputs:
    """The input's columns, which are the first of the problem's. A bias may follow them.

    `kind` is "terms", "columns", or "kernel" if the problem's columns are not the input's at all.
    `unit` says how they were measured before they were divided by any `scales`.
    """

    kind: str
    names: list[str]
    unit: str = "as it is in X"
    scales: Floats | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """A solution's weights, by name.

    Attributes
    ----------
    scores : list of (dict, array of shape (d,))
        Each linear score, with its label, task, class or role.
    members, blocks : list of m str, array of shape (d, m, K)
        The labels or tasks, as `kind` says, and the weights by which they are compared.
    matrix : array with d rows
        The matrix whose rank is of interest, which `matrix_name` names.
    """

    solution: Any
    inputs: Inputs
    kind: str
    scores: list[tuple[dict[str, str], Floats]]
    members: list[str]
    blocks: Floats
    matrix: Floats
    matrix_name: str


def contents(saved: Any) -> Contents:
    """Return the weights in anything that `load` returns."""
    estimator = getattr(saved, "estimator", saved)
    solution = getattr(estimator, "solution_", estimator)
    if not hasattr(solution, "problem"):
        raise InputError(
            f"a {type(saved).__name__} has learnt nothing; give a file from reference train or "
            "reference solve --out, or a fitted estimator"
        )
    problem, inputs = (
        solution.problem,
        _inputs(saved, estimator, solution.problem.features.shape[1]),
    )
    if isinstance(problem, MultiTaskProblem):
        return _multitask(solution, inputs)
    if isinstance(problem, WeightedMultiTaskProblem):
        named = problem.node_labels if estimator is solution else nodes(estimator)
        return _weighted(solution, inputs, _names(named))
    W = solution.label_weights().T
    classes = getattr(estimator, "classes_", range(W.shape[1]))
    labels = getattr(saved, "label_names", None) or _names(classes)
    scores = [({"label": label}, w) for label, w in zip(labels, W.T, strict=True)]
    name = "the labels' weights"
    return Contents(solution, inputs, "label", scores, labels, W[:, :, None], W, name)


def title(key: dict[str, str]) -> str:
    """Return the name of a score in words."""
    words = {"shared": "shared by all tasks", "gate": "gate of", "expert": "expert of", "": ""}
    name = f"{words[key.get('role', '')]} {key.get('task', key.get('label', ''))}".strip()
    if "class" in key:
        name += f": {key['class']}" + (f" against {key['against']}" if "against" in key else "")
    return name


def _multitask(solution: Any, inputs: Inputs) -> Contents:
    problem, W, v = solution.problem, solution.W, solution.v
    tasks, blocks = _names(problem.task_labels), W.reshape(len(W), problem.n_tasks, -1)
    scores = [] if v is None else _by_class({"role": "shared"}, v, problem.classes)
    for t, task in enumerate(tasks):
        scores += _by_class({"task": task}, blocks[:, t], problem.classes)
    matrix = (W, "W") if v is None else (W - np.tile(v, len(tasks)), "W less the shared weights")
    return Contents(solution, inputs, "task", scores, tasks, blocks, *matrix)


def _weighted(solution: Any, inputs: Inputs, names: list[str]) -> Contents:
    problem, W = solution.problem, solution.W
    tasks = names[: problem.n_tasks]
    experts = W[:, problem.n_nodes :].reshape(len(W), len(tasks), -1)
    scores = [({"role": "gate", "task": node}, W[:, a]) for a, node in enumerate(names)]
    for l, task in enumerate(tasks):
        scores += _by_class({"role": "expert", "task": task}, experts[:, l], problem.classes)
    return Contents(solution, inputs, "task", scores, tasks, experts, W, "W")


def _by_class(key: dict[str, str], block: Floats, classes: Any) -> list[Any]:
    """Name the columns of one task. Two classes have one score: the greater's lead."""
    if classes is None:
        return [(key, block[:, 0])]
    names = _names(classes)
    if len(names) == 2:
        lead = block[:, 0] if block.shape[1] == 1 else block[:, 1] - block[:, 0]
        return [(key | {"class": names[1], "against": names[0]}, lead)]
    return [(key | {"class": name}, w) for name, w in zip(names, block.T, strict=True)]


def _inputs(saved: Any, estimator: Any, d: int) -> Inputs:
    if hasattr(estimator, "kernel_map_"):
        return Inputs("kernel", [])
    if isinstance(saved, TrainedModel):
        features = saved.features
        steps = {"TF-IDF": features.idf is not None, "scaling rows to length 1": features.unit_rows}
        done = " and ".join(step for step, is_done in steps.items() if is_done)
        return Inputs(
            "terms" if features.terms else "columns",
            features.names or _numbered(features.width),
            f"after {done}" if done else "as it is in the file",
            features.scales,
        )
    names = [] if (given := getattr(estimator, "feature_names_in_", None)) is None else list(given)
    if len(names) > d:  # One of them holds the tasks.
        column = estimator.task_column
        del names[names.index(column) if isinstance(column, str) else column]
    return Inputs("columns", names or _numbered(d))


def _numbered(d: int) -> list[str]:
    return [f"x{j}" for j in range(d)]


def _names(labels: Any) -> list[str]:
    return [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels]
