"""Seeded random problems, each in a shape, or at a scale or size, where solvers often go wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reference.problems import labeling, weighted
from reference.problems.terms import LOSS_PARAMETERS, LOSSES, SIMILARITIES, Targets
from reference.validate.results.presets import REQUIRED
from reference.validate.vectors import rows
from reference.validate.vectors.cases import Allowed, Case, loss_of, preset_of
from reference.validate.vectors.rows import WEIGHTS, Shape

# Every other parameter is a positive number.
OPTIONS: Allowed = {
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
ROW_WEIGHTS = (1.5, 0.3, 2.0, 0.7, 0.0, 1.0, 0.4)  # In turn. Their mean is below 1.

_SOFTMAX = {"loss": [name for name, loss in LOSSES.items() if loss.targets is Targets.CLASSES]}
# An intercept's curvature is its task's count of rows, which no scaling of X brings down.
_NO_INTERCEPT = {"fit_intercept": [False]}
_ALL_RIVALS = {"rivals": ["all"]}
TASKS = {
    "ridge-on": Shape("Every term of the penalty is on.", 4, (8, 8, 8), every_term=True),
    "d-above-T": Shape("More features than tasks.", 6, (10, 10)),
    "d-equals-T": Shape("As many features as tasks, so W is square.", 3, (7, 7, 7)),
    "d-below-T": Shape("Fewer features than tasks.", 2, (6, 6, 6, 6, 6)),
    "d-above-n": Shape("More features than any task has samples.", 7, (4, 5, 4)),
    "low-rank": Shape("The tasks share one direction.", 5, (9, 9, 9, 9), rank=1),
    "uneven-tasks": Shape("Tasks of very different sizes.", 4, (3, 7, 23)),
    "scaled-up": Shape("Targets, or else features, 10 times the usual.", 4, (9, 10), scale=10),
    "scaled-down": Shape("Targets, or else features, a tenth the usual.", 4, (9, 10), scale=0.1),
    "permuted": Shape("Rows and task labels in no order.", 4, (6, 8, 11), shuffled=True),
    "many-tasks": Shape("More tasks than usual.", 2, (6,) * 34),
    "many-rows": Shape("More rows in a task than usual.", 3, (270, 70), prefers=_NO_INTERCEPT),
    "many-features": Shape("More features than usual.", 40, (44, 44)),
    "many-directions": Shape("A W of higher rank than usual.", 11, (30,) * 12, weights=(0.3,)),
    "many-classes": Shape("More classes than usual.", 3, (36, 36), 12, prefers=_SOFTMAX),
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
    "many-labels": Shape("More labels than fit in a byte.", 3, (3,), 9, prefers=_ALL_RIVALS),
    "many-rows": Shape("More samples than usual.", 3, (270,), 2, prefers=_ALL_RIVALS),
    "many-features": Shape("More features than usual.", 270, (5,), 2, prefers=_ALL_RIVALS),
}


def shapes(model: str) -> dict[str, Shape]:
    """Return a model's shapes, by the ids of their cases."""
    preset = preset_of(model)
    table = LABELS if "Y" in preset.variables else TASKS
    return {f"generated-{name}": shape for name, shape in table.items() if preset.generated}


def is_large(id: str) -> bool:
    """Return whether a case is past a size at which solvers often have a hidden limit."""
    return id.startswith("generated-many-")


def generate(model: str, allowed: Allowed, seed: int) -> Iterator[Case]:
    """Yield a case of each shape that the allowed parameters can have. The losses take turns."""
    random = np.random.default_rng(seed)
    if (loss := preset_of(model).parameters.get("loss")) and loss not in OPTIONS["loss"]:
        allowed = {"loss": [loss], **allowed}
    for turn, (id, shape) in enumerate(shapes(model).items(), seed):
        choices = {name: list(values) for name, values in {**OPTIONS, **allowed}.items()}
        for name, preferred in (shape.prefers or {}).items():
            choices[name] = [v for v in choices[name] if v in preferred] or choices[name]
        choices["loss"] = [choices["loss"][turn % len(choices["loss"])]]
        large = is_large(id)
        drawn = _parameters(model, choices, shape.weights, shape.every_term or large, random)
        head = Case({"id": id, "model": model, "comment": shape.comment, "parameters": drawn})
        if shape.prefers is _SOFTMAX and head.targets is not Targets.CLASSES:
            continue
        if large:
            make = rows.conditioned_labels if head.is_labeling else rows.conditioned_tasks
            yield _completed(head, make(shape, head, random))
        elif head.targets is None:
            yield _completed(head, rows.labels(shape, random))
        else:
            yield _completed(head, rows.tasks(shape, head.targets, random))


def _parameters(
    model: str,
    choices: dict[str, list[Any]],
    weights: tuple[float, ...],
    every_term: bool,
    random: np.random.Generator,
) -> dict[str, Any]:
    """Draw the parameters. Unless `every_term`, a weight whose default is 0 may be left there."""

    def one_of(values: Any) -> Any:
        return values[random.integers(len(values))]

    preset = preset_of(model)
    names = [name for name in preset.parameters if name not in LOSS_PARAMETERS]
    drawn = {name: one_of(choices.get(name, weights)) for name in names}
    free = [name for name in drawn if name not in choices]
    if preset.arguments(**drawn).get("task_mean"):  # The loss is smaller, so W would be 0.
        drawn |= {name: round(drawn[name] / 10, 2) for name in free}
    kept = one_of([name for name in free if name != "shared"] or [None])
    for name in free:
        if preset.parameters[name] is not REQUIRED and name != kept and not every_term:
            drawn[name] *= one_of([0, 1])
    own = loss_of(drawn).parameters
    return drawn | {name: one_of(choices.get(name, WEIGHTS)) for name in own}


def _completed(head: Case, data: dict[str, np.ndarray]) -> Case:
    """Return the case with its data, and with row weights or a tree if the model needs them."""
    needed, n = preset_of(head.model).variables, len(data["X"])
    firsts = np.zeros(n, bool)  # Of each class in each task. A solver may count on there being one.
    if head.targets in (Targets.SIGNS, Targets.CLASSES):
        firsts[np.unique(np.c_[data["tasks"], data["y"]], axis=0, return_index=True)[1]] = True
    if head.targets is Targets.NUMBERS and loss_of(head.arguments).log_link:
        firsts[np.unique(data["tasks"], return_index=True)[1]] = True  # Counts, not all 0.
        data["y"] = np.abs(data["y"]).round() + firsts
    if "sample_weight" in needed:
        data["sample_weight"] = np.resize(ROW_WEIGHTS, n).clip(0.3 * firsts)
    if "parents" in needed:  # Pair off all tasks but the last, and move some rows to a parent.
        tasks, T = data["tasks"], int(data["tasks"].max()) + 1
        moved = (np.arange(n) % 4 == 3) & (tasks < T - 1) & ~firsts
        data["tasks"] = np.where(moved, T + tasks // 2, tasks)
        head = Case(head.record | {"parents": [[t, T + t // 2] for t in range(T - 1)]})
    return head.with_data(data)
