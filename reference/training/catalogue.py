"""The models that `solve` and `train` know by name. The multi-task ones come from `terms`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.errors import InputError, TooLargeError
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
    terms,
)
from reference.problems.terms import LOSS_PARAMETERS, LOSSES, PENALTIES, Targets

MAX_RARE_CLASSES = 1000


@dataclass(frozen=True)
class Strength:
    """The number that trades a model's penalty against its loss.

    `name` is the estimator's parameter. `grid` holds the usual candidates, the most regularised
    first and in equal ratios, for features of total variance 1. They follow that variance to this
    `power`, and the variance of a regression's targets to 1 - `power`. With no `flags`, the model
    does not depend on it.
    """

    name: str = "lam"
    flags: tuple[str, ...] = ("--lam",)
    grid: tuple[float, ...] = (100, 10, 1, 0.1, 0.01, 0.001, 0.0001)
    power: float = 1
    default: float = 1.0
    meaning: str = "the penalty's weight"


@dataclass(frozen=True)
class Model:
    """A `kind` of problem under a name. `options` are the problem's others that flags can set."""

    name: str
    title: str
    kind: type
    strength: Strength
    options: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    penalties: tuple[str, ...] = ()  # The declared ones that the strength weighs.

    @property
    def labeling(self) -> bool:
        """Whether it learns label sets, or else targets and tasks."""
        return self.kind in (LabelingProblem, FSpaceRidgeProblem)

    def every_penalty(self, given: Mapping[str, Any]) -> list[terms.Penalty]:
        """Return its own penalties, and those to which the `given` options give a weight."""
        added = [name for name in self.options if name in PENALTIES and given.get(name)]
        return [PENALTIES[name] for name in (*self.penalties, *added)]


def flag(name: str) -> str:
    """Return the command line's spelling of a parameter."""
    return f"--{name.replace('_', '-')}"


def is_regression(loss: str) -> bool:
    """Tell whether a loss reads its targets as numbers, or else as classes."""
    return LOSSES[loss].targets is Targets.NUMBERS


def require_targets(y: Any, *, numbers: bool) -> None:
    """Require numbers, or else classes. One for nearly every row would take the rows' square."""
    if numbers:
        if y.dtype.kind == "U":
            losses = [loss for loss in LOSSES if not is_regression(loss)]
            raise InputError(f"the targets are words; choose a --loss from {', '.join(losses)}")
    elif y.dtype.kind != "U" and (y % 1).any():
        raise InputError(
            "the targets have fractions, so they are not classes; give words or whole numbers, "
            "or use mtfl, mtrl or stl with --loss squared"
        )
    elif (classes := len(np.unique(y))) > max(MAX_RARE_CLASSES, len(y) / 2):
        raise TooLargeError(
            f"the targets have {classes:,} distinct values in {len(y):,} rows, so they look like "
            "IDs or measurements, and not classes; check the column in --targets"
        )


def _multitask(name: str, model: terms.Model) -> Model:
    """Return a declared model. A penalty of degree p keeps its effect if λ follows X to the p."""
    own = tuple(penalty for penalty, weight in model.weights(1.0).items() if weight)
    degree = max((PENALTIES[penalty].degree for penalty in own), default=2)
    flags: tuple[str, ...] = ("--lam", flag(own[0])) if own else ()
    others = [penalty for penalty in PENALTIES if penalty not in own]
    if model.second:
        flags, others = ("--lam1", *flags), ["lam2", *others]
    strength = Strength(flags=flags, grid=Strength.grid[: 3 + 2 * degree], power=degree / 2)
    options = "loss", *LOSS_PARAMETERS, *others, "edges", "bounds", "shared"
    aliases = () if own else ("multitask",)
    return Model(name, model.title, MultiTaskProblem, strength, options, aliases, own)


_C = Strength("C", ("--C", "-C"), (0.1, 1, 10), power=-1, meaning="the weight of the slack")
_RIDGE = Strength("ridge", ("--ridge",), (3.16, 1, 0.316), default=FSpaceRidgeProblem.ridge)
_OF_WMTL = "penalty", "normalizer", "refine"
_MODELS = (
    Model("mml", "Maximal Margin Labeling", LabelingProblem, _C, ("similarity", "rivals")),
    Model("ridge", "ridge regression in F-space", FSpaceRidgeProblem, _RIDGE, aliases=("fridge",)),
    *(_multitask(name, model) for name, model in terms.MODELS.items()),
    Model("wmtl", "weighted multi-task learning", WeightedMultiTaskProblem, Strength(), _OF_WMTL),
)
MODELS = {model.name: model for model in _MODELS}
