"""The models that `solve` and `train` know by name. The multi-task ones come from `terms`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reference.errors import InputError, TooLargeError
from reference.io.dataset import Dataset, formed
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    Problem,
    WeightedMultiTaskProblem,
    terms,
)
from reference.problems.multitask import with_model
from reference.problems.terms import LOSS_PARAMETERS

MAX_RARE_CLASSES = 1000
MAX_NUMBERED_CLASSES = 30  # Up to this many whole numbers, if they repeat, may well be classes.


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
    """How to pose a model's problem, and how to make its estimator.

    Attributes
    ----------
    problem : callable
        From the data, the strength and the `variants`, to the problem.
    estimator : callable
        From the data, the `variants`, the `extras` and any estimator's options, to one unfitted.
    labeling : bool
        Whether it learns label sets, or else targets and tasks.
    """

    name: str
    title: str
    strength: Strength
    problem: Callable[..., Problem]
    estimator: Callable[..., Any]
    variants: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    labeling: bool = False
    has_tree: bool = False
    penalties: tuple[str, ...] = ()  # The declared ones that the strength weighs.

    def every_penalty(self, options: Any) -> list[terms.Penalty]:
        """Return its own penalties, and those to which the `options` give a weight."""
        names = [*self.penalties, *(n for n in self.variants if options.get(n))]
        return [terms.PENALTIES[name] for name in names if name in terms.PENALTIES]


def flag(name: str) -> str:
    """Return the command line's spelling of a parameter."""
    return f"--{name.replace('_', '-')}"


def counts(estimator: Any) -> bool:
    """Tell whether an estimator's targets are counts, whose mean it predicts."""
    return hasattr(estimator, "loss") and terms.LOSSES[estimator.loss].log_link


def _estimators() -> Any:
    from reference import estimators  # This loads scikit-learn, which `solve` does not need.

    return estimators


def _labeling_problem(pose: Any, data: Dataset, **options: Any) -> Problem:
    return pose(formed(data).X, data.Y, sample_weight=data.weights, **options)


def _weighted_problem(data: Dataset, **options: Any) -> Problem:
    _require_targets(data, numbers=False)
    arrays: Any = formed(data).X, data.y, data.tasks
    options |= {"parents": data.parents, "sample_weight": data.weights}
    return WeightedMultiTaskProblem(*arrays, **options)


def _weighted_estimator(data: Dataset, **options: Any) -> Any:
    _require_targets(data, numbers=False)
    return _estimators().WeightedMultiTaskClassifier(parents=data.parents, **options)


def _multitask_problem(
    model: terms.Model, data: Dataset, lam: float, loss: str = "squared", **options: Any
) -> Problem:
    _require_targets(data, numbers=terms.LOSSES[loss].targets is terms.Targets.NUMBERS)
    arrays: Any = data.X, data.y, data.tasks
    lam2 = options.pop("lam2", 0.0)
    options = with_model(model, lam, lam2, options)
    return MultiTaskProblem(*arrays, loss=loss, sample_weight=data.weights, **options)


def _multitask_estimator(data: Dataset, loss: str | None = None, **options: Any) -> Any:
    loss = loss or _suitable_loss(np.asarray(data.y))
    numbers = terms.LOSSES[loss].targets is terms.Targets.NUMBERS
    _require_targets(data, numbers=numbers)
    for name in LOSS_PARAMETERS:
        if name in options and name not in terms.LOSSES[loss].parameters:
            raise InputError(f"the {loss} loss takes no --{name}; leave it out, or give --loss")
    if "intercept" in options:
        options["fit_intercept"] = options.pop("intercept")
    kind = _estimators().MultiTaskRegressor if numbers else _estimators().MultiTaskClassifier
    return kind(loss=loss, **options)


def _suitable_loss(y: Any) -> str:
    values = np.unique(y)
    if y.dtype.kind != "U" and (values % 1).any():
        return "squared"
    if y.dtype.kind == "U" or len(values) == 2:
        return "logistic"
    if 2 < len(values) <= min(MAX_NUMBERED_CLASSES, len(y) / 2):
        raise InputError(
            f"the targets are {len(values)} whole numbers, from {values[0]:g} to {values[-1]:g}; "
            "give --loss logistic if they are classes, or --loss squared if they are amounts"
        )
    return "squared"


def _require_targets(data: Dataset, *, numbers: bool) -> None:
    """Require numbers, or else classes. One for nearly every row would take the rows' square."""
    y = np.asarray(data.y)
    if numbers:
        if y.dtype.kind == "U":
            losses = [n for n, l in terms.LOSSES.items() if l.targets is not terms.Targets.NUMBERS]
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
    degree = max((terms.PENALTIES[penalty].degree for penalty in own), default=2)
    flags = (*["--lam1"] * model.second, "--lam", flag(own[0])) if own else ()
    others = [penalty for penalty in terms.PENALTIES if penalty not in own]
    of_model = *["lam2"] * model.second, *others, "edges", "bounds"
    return Model(
        name,
        model.title,
        Strength(flags=flags, grid=Strength.grid[: 3 + 2 * degree], power=degree / 2),
        partial(_multitask_problem, model),
        partial(_multitask_estimator, penalty=name),
        variants=("loss", *LOSS_PARAMETERS, *of_model, "shared"),
        extras=("intercept",),
        aliases=() if own else ("multitask",),
        penalties=own,
    )


_MODELS = (
    Model(
        "mml",
        "Maximal Margin Labeling",
        Strength("C", ("--C", "-C"), (0.1, 1, 10), power=-1, meaning="the weight of the slack"),
        partial(_labeling_problem, LabelingProblem),
        lambda data, **options: _estimators().MaximalMarginLabeler(**options),
        variants=("similarity", "rivals"),
        labeling=True,
    ),
    Model(
        "ridge",
        "ridge regression in F-space",
        Strength("ridge", ("--ridge",), (3.16, 1, 0.316), default=FSpaceRidgeProblem.ridge),
        partial(_labeling_problem, FSpaceRidgeProblem),
        lambda data, **options: _estimators().FSpaceRidge(**options),
        aliases=("fridge",),
        labeling=True,
    ),
    *(_multitask(name, model) for name, model in terms.MODELS.items()),
    Model(
        "wmtl",
        "weighted multi-task learning",
        Strength(),
        _weighted_problem,
        _weighted_estimator,
        variants=("penalty", "normalizer", "refine"),
        extras=("rule",),
        has_tree=True,
    ),
)
MODELS = {model.name: model for model in _MODELS}
