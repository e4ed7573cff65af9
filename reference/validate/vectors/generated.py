"""Seeded random problems, each in a shape, or at a scale or size, where solvers often go wrong."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from reference.problems import labeling, weighted
from reference.problems.terms import LOSSES, PENALTIES, SIMILARITIES, Targets
from reference.validate.results.presets import PRESETS
from reference.validate.vectors import cases, rows
from reference.validate.vectors.cases import Allowed, Case
from reference.validate.vectors.rows import Shape

OPTIONS: Allowed = {  # Every other parameter is one of WEIGHTS.
    "loss": ("squared", "logistic", "hinge", "multinomial"),  # A solver may know no other.
    "loss_scale": (1.0, 0.5),
    "task_mean": (False, True),
    "fit_intercept": (False, True),
    "similarity": SIMILARITIES,
    "rivals": labeling.RIVALS,
    "penalty": weighted.PENALTIES,
    "normalizer": weighted.NORMALIZERS,
    "refine": (False,),
}
WEIGHTS = (0.3, 0.7, 1.3)  # None is 1/2, 1 or 2, at which some mistakes coincide or hide.
ROW_WEIGHTS = (1.5, 0.3, 2.0, 0.7, 0.0, 1.0, 0.4)  # In turn. Their mean is below 1.
# Solvers take their step from ‖X_t‖², ‖X‖² or ‖X‖_F². These are about the small problems' largest.
TASK_NORM, NORM, FROBENIUS = 20, 80, 130
REACH = 3  # The largest margin if every multiplier were C. Above 1, some of them are not.

Large = partial(Shape, large=True)
SOFTMAX = {"loss": [name for name, loss in LOSSES.items() if loss.targets is Targets.CLASSES]}
# An intercept's curvature is its task's count of rows, which no scaling of X brings down.
NO_INTERCEPT, ALL_RIVALS = {"fit_intercept": [False]}, {"rivals": ["all"]}
TASKS = {
    "ridge-on": Shape("Every term of the penalty is on.", 4, (8, 8, 8)),
    "d-above-T": Shape("More features than tasks.", 6, (10, 10)),
    "d-equals-T": Shape("As many features as tasks, so W is square.", 3, (7, 7, 7)),
    "d-below-T": Shape("Fewer features than tasks.", 2, (6, 6, 6, 6, 6)),
    "d-above-n": Shape("More features than any task has samples.", 7, (4, 5, 4)),
    "low-rank": Shape("The tasks share one direction.", 5, (9, 9, 9, 9), rank=1),
    "uneven-tasks": Shape("Tasks of very different sizes.", 4, (3, 7, 23)),
    "scaled-up": Shape("Targets, or else features, 10 times the usual.", 4, (9, 10), scale=10),
    "scaled-down": Shape("Targets, or else features, a tenth the usual.", 4, (9, 10), scale=0.1),
    "permuted": Shape("Rows and task labels in no order.", 4, (6, 8, 11), shuffled=True),
    "many-tasks": Large("More tasks than usual.", 2, (6,) * 34),
    "many-rows": Large("More rows in a task than usual.", 3, (270, 70), prefers=NO_INTERCEPT),
    "many-features": Large("More features than usual.", 40, (44, 44)),
    "many-directions": Large("A W of higher rank than usual.", 11, (30,) * 12),
    "many-classes": Large("More classes than usual.", 3, (36, 36), 12, prefers=SOFTMAX),
}
LABELS = {
    "d-above-L": Shape("More features than labels.", 5, (9,), 2),
    "d-equals-L": Shape("As many features as labels.", 3, (9,), 3),
    "d-above-n": Shape("More features than samples.", 8, (5,), 3),
    "four-labels": Shape("Four labels, so 15 rivals for each sample.", 3, (10,), 4),
    "sparse-labels": Shape("Many samples have no label.", 4, (11,), 3, density=0.2),
    "dense-labels": Shape("Many samples have every label.", 4, (11,), 3, density=0.8),
    "scaled-up": Shape("Features 3 times the usual.", 4, (8,), 3, scale=3),
    "scaled-down": Shape("Features a tenth the usual.", 4, (8,), 3, scale=0.1),
    "permuted": Shape("Rows and labels in no order.", 4, (8,), 3),
    "many-labels": Large("More labels than fit in a byte.", 3, (3,), 9, prefers=ALL_RIVALS),
    "many-rows": Large("More samples than usual.", 3, (270,), 2, prefers=ALL_RIVALS),
    "many-features": Large("More features than usual.", 270, (5,), 2, prefers=ALL_RIVALS),
}


def shapes(model: str) -> dict[str, Shape]:
    """Return a model's shapes, by the ids of their cases. Some models have vectors only."""
    if model == "multitask.unpenalized" or cases.held(model) - {"sample_weight", "parents"}:
        return {}
    table = LABELS if PRESETS[model].is_labeling else TASKS
    return {f"generated-{name}": shape for name, shape in table.items()}


def is_large(id: str) -> bool:
    """Return whether a case is past a size at which solvers often have a hidden limit."""
    return id.startswith("generated-many-")


def generate(model: str, allowed: Allowed, seed: int) -> Iterator[Case]:
    """Yield a case of each shape that the allowed parameters can have. The losses take turns."""
    random, own = np.random.default_rng(seed), PRESETS[model].parameters.get("loss", "squared")
    options = {**OPTIONS, **({} if own in OPTIONS["loss"] else {"loss": [own]}), **allowed}
    for turn, (id, shape) in enumerate(shapes(model).items(), seed):
        choices = {name: list(values) for name, values in options.items()}
        for name, preferred in shape.prefers.items():
            choices[name] = [v for v in choices[name] if v in preferred] or choices[name]
        choices["loss"] = [choices["loss"][turn % len(choices["loss"])]]
        drawn = _parameters(model, choices, WEIGHTS[:1] if shape.large else WEIGHTS, random)
        case = Case({"id": id, "model": model, "comment": shape.comment, "parameters": drawn})
        curvature = _curvature(case, shape) if shape.large else math.inf
        if case.loss is None:
            yield _completed(case, rows.labels(shape, curvature, random))
        elif shape.prefers is not SOFTMAX or case.loss.targets is Targets.CLASSES:
            yield _completed(case, rows.tasks(shape, case.loss, curvature, random))


def _parameters(
    model: str, choices: dict[str, list[Any]], weights: tuple[float, ...], random: Generator
) -> dict[str, Any]:
    def one_of(name: str, otherwise: tuple[float, ...]) -> Any:
        values = choices.get(name, otherwise)
        return values[random.integers(len(values))]

    drawn = {name: one_of(name, weights) for name in PRESETS[model].parameters}
    case = Case({"model": model, "parameters": drawn})
    if case.arguments.get("task_mean"):  # The loss is smaller, so W would be 0.
        drawn = drawn | {name: round(drawn[name] / 10, 2) for name in drawn.keys() - choices.keys()}
    own = case.loss.parameters if case.loss else ()
    return drawn | {name: one_of(name, WEIGHTS) for name in own}


def _curvature(case: Case, shape: Shape) -> float:
    """Return the largest ‖X_t‖² that keeps a solver's steps as long as on the small problems."""
    arguments, T, L = case.arguments, len(shape.sizes), shape.outputs
    if case.loss is None:  # The dual's curvature grows with the number of constraints.
        rivals = {"all": 2**L - 1, "neighbors": L}.get(arguments.get("rivals", ""), 1)
        return REACH / (rivals * arguments.get("C", 1))
    if arguments.get("task_mean") or arguments.get("intercept"):
        return math.inf  # Features of variance 1 suit the weights, and match the column of ones.
    kinked = [name for name, penalty in PENALTIES.items() if not penalty.smooth]
    if any(map(arguments.get, (*kinked, "lam"))):
        return min(TASK_NORM, NORM / T)  # Any less, and the penalty lowers W's rank.
    return min(TASK_NORM, FROBENIUS / (T * shape.d))


def _completed(case: Case, data: dict[str, Any]) -> Case:
    """Return the case with its data, and with row weights or a tree if its model has them."""
    held, n = cases.held(case.model), len(data["X"])
    firsts = np.zeros(n, bool)  # Of each class in each task. A solver may count on there being one.
    if case.has_classes:
        firsts[np.unique(np.c_[data["tasks"], data["y"]], axis=0, return_index=True)[1]] = True
    if "sample_weight" in held:
        data["sample_weight"] = np.resize(ROW_WEIGHTS, n).clip(0.3 * firsts)
    if "parents" in held:  # Pair off all tasks but the last, and move some rows to a parent.
        tasks, T = data["tasks"], data["tasks"].max() + 1
        moved = (np.arange(n) % 4 == 3) & (tasks < T - 1) & ~firsts
        data["tasks"] = np.where(moved, T + tasks // 2, tasks)
        data["parents"] = np.array([[t, T + t // 2] for t in range(T - 1)])
    return case.with_data(data)
