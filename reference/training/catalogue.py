"""The models that `solve` and `train` know by name. A new model is one more entry.

The estimators are imported on first use, because scikit-learn is slow to load.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reference.errors import InputError, TooLargeError
from reference.io.dataset import Dataset
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    Problem,
    WeightedMultiTaskProblem,
)

MAX_RARE_CLASSES = 1000


@dataclass(frozen=True)
class Weight:
    """The number that sets how strongly a model is regularised.

    `name` is the estimator's parameter. `grid` holds the usual candidates, the most regularised
    first and in equal ratios, for features of total variance 1. They follow that variance to this
    `power`, and the variance of a regression's targets to the `target_power`.
    """

    name: str
    meaning: str
    default: float
    grid: tuple[float, ...]
    power: float = 1
    target_power: float = 0


@dataclass(frozen=True)
class Model:
    """How to pose a model's problem, and how to make its estimator.

    Attributes
    ----------
    names, flags : tuples of str
        What the model and its weight are called. The first of each is the usual one.
    labeling : bool
        Whether it learns label sets, or else targets and tasks.
    problem : callable
        From the data, the weight and the `variants`, to the problem.
    estimator : callable
        From the data, the `variants`, the `extras`, tol and time_limit, to an unfitted estimator.
    """

    names: tuple[str, ...]
    title: str
    labeling: bool
    weight: Weight
    flags: tuple[str, ...]
    problem: Callable[..., Problem]
    estimator: Callable[..., Any]
    variants: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.names[0]


def _mml_estimator(data: Dataset, **options: Any) -> Any:
    from reference.estimators import MaximalMarginLabeler

    return MaximalMarginLabeler(**options)


def _ridge_estimator(data: Dataset, **options: Any) -> Any:
    from reference.estimators import FSpaceRidge

    return FSpaceRidge(**options)


def _weighted_problem(data: Dataset, lam: float, **options: Any) -> Problem:
    _require_no_ids(data)
    options |= {"parents": data.parents, "sample_weight": data.weights}
    arrays: Any = data.X, data.y, data.tasks, lam
    return WeightedMultiTaskProblem(*arrays, **options)


def _weighted_estimator(data: Dataset, **options: Any) -> Any:
    from reference.estimators import WeightedMultiTaskClassifier

    _require_classes(data)
    return WeightedMultiTaskClassifier(parents=data.parents, **options)


def _multitask_estimator(
    data: Dataset, loss: str | None = None, intercept: bool | None = None, **options: Any
) -> Any:
    from reference.estimators import MultiTaskClassifier, MultiTaskRegressor

    _require_flat_tasks(data)
    if loss is None:
        two_values = _are_classes(data) and len(np.unique(np.asarray(data.y))) == 2
        loss = "logistic" if _are_words(data) or two_values else "squared"
    if intercept is not None:
        options["fit_intercept"] = intercept
    if loss == "squared":
        _require_numbers(data)
        return MultiTaskRegressor(**options)
    _require_classes(data)
    return MultiTaskClassifier(loss=loss, **options)


def _multitask(
    name: str, title: str, flags: tuple[str, ...], pose: Callable[..., Problem], *variants: str
) -> Model:
    def problem(data: Dataset, lam: float, loss: str | None = None, **options: Any) -> Problem:
        _require_flat_tasks(data)
        if loss in (None, "squared"):
            _require_numbers(data)
        else:
            _require_no_ids(data)
        options |= {"loss": loss or "squared", "sample_weight": data.weights}
        return pose(data.X, data.y, data.tasks, lam, **options)

    estimator = partial(_multitask_estimator, penalty=name)
    variants += "loss", "shared"
    return Model((name,), title, False, LAM, flags, problem, estimator, variants, ("intercept",))


def _sparse(name: str, title: str) -> Model:
    def pose(X: Any, y: Any, tasks: Any, lam: float, **options: Any) -> Problem:
        options[name] = lam
        return MultiTaskProblem(X, y, tasks, **options)

    weight = replace(LAM, grid=(100, 10, 1, 0.1, 0.01), power=0.5, target_power=0.5)
    return replace(_multitask(name, title, ("--lam",), pose), weight=weight)


def _are_words(data: Dataset) -> bool:
    return np.asarray(data.y).dtype.kind == "U"


def _are_classes(data: Dataset) -> bool:
    return _are_words(data) or not (np.asarray(data.y) % 1).any()


def _require_flat_tasks(data: Dataset) -> None:
    if data.parents:
        raise InputError(
            "--task names several columns, but only wmtl has a tree of tasks; give one column"
        )


def _require_numbers(data: Dataset) -> None:
    if _are_words(data):
        raise InputError("the targets are words; choose --loss logistic, hinge or multinomial")


def _require_no_ids(data: Dataset) -> None:
    """Refuse a class for nearly every row, which would take memory by the square of the rows."""
    classes, rows = len(np.unique(np.asarray(data.y))), len(np.asarray(data.y))
    if classes > max(MAX_RARE_CLASSES, rows / 2):
        raise TooLargeError(
            f"the targets have {classes:,} distinct values in {rows:,} rows, so they look like IDs "
            "or measurements, and not classes; check the column in --targets"
        )


def _require_classes(data: Dataset) -> None:
    if not _are_classes(data):
        raise InputError(
            "the targets have fractions, so they are not classes; give words or whole numbers, "
            "or train mtfl, mtrl or stl with --loss squared"
        )
    _require_no_ids(data)


LAM = Weight("lam", "the penalty's weight", 1.0, (100, 10, 1, 0.1, 0.01, 0.001, 0.0001))

_MODELS = (
    Model(
        ("mml",),
        "Maximal Margin Labeling",
        labeling=True,
        weight=Weight("C", "the price of slack", 1.0, (0.1, 1, 10), power=-1),  # Kazawa et al.'s.
        flags=("--C", "-C"),
        problem=lambda data, C, **options: LabelingProblem(
            data.X, data.Y, C=C, sample_weight=data.weights, **options
        ),
        estimator=_mml_estimator,
        variants=("similarity", "rivals"),
    ),
    Model(
        ("ridge", "fridge"),
        "ridge regression in F-space",
        labeling=True,
        weight=Weight("ridge", "the penalty's weight", FSpaceRidgeProblem.ridge, (3.16, 1, 0.316)),
        flags=("--ridge",),
        problem=lambda data, ridge: FSpaceRidgeProblem(
            data.X, data.Y, ridge=ridge, sample_weight=data.weights
        ),
        estimator=_ridge_estimator,
    ),
    _multitask("mtfl", "Multi-Task Feature Learning", ("--lam",), MultiTaskProblem.mtfl),
    _multitask(
        "mtrl",
        "Multi-Task Relationship Learning",
        ("--lam1", "--lam"),
        MultiTaskProblem.mtrl,
        "lam2",
    ),
    _multitask("stl", "Single Task Learning", ("--lam",), MultiTaskProblem.stl),
    _sparse("l21", "tasks that select the same features (the l2,1 penalty)"),
    _sparse("l1", "tasks that each select their own features (the l1 penalty)"),
    Model(
        ("wmtl",),
        "weighted multi-task learning",
        labeling=False,
        weight=LAM,
        flags=("--lam",),
        problem=_weighted_problem,
        estimator=_weighted_estimator,
        variants=("penalty", "normalizer", "refine"),
        extras=("rule",),
    ),
)
MODELS = {model.name: model for model in _MODELS}
