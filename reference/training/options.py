"""What `train` is told, and the estimator and the features that this asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reference import estimators, problems
from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.names import likeness, listed
from reference.problems.terms import LOSS_PARAMETERS, LOSSES
from reference.training.catalogue import Model, is_regression, require_targets
from reference.training.data import inputs
from reference.training.features import Recipe, Terms

MAX_NUMBERED_CLASSES = 30  # Up to this many whole numbers, if they repeat, may well be classes.
KERNEL_PARAMETERS = {"gamma": ("rbf", "poly"), "degree": ("poly",), "coef0": ("poly",)}
ESTIMATORS: dict[type, Any] = {
    problems.LabelingProblem: estimators.MaximalMarginLabeler,
    problems.FSpaceRidgeProblem: estimators.FSpaceRidge,
    problems.MultiTaskProblem: estimators.MultiTaskClassifier,  # Unless its loss is on numbers.
    problems.WeightedMultiTaskProblem: estimators.WeightedMultiTaskClassifier,
}


@dataclass(frozen=True)
class Options:
    """The flags of `reference train`. Those that an estimator takes as they are, are `parameters`.

    `values` are the candidates for the strength. None leaves a choice open, and `shared=True`
    leaves only its value open.
    """

    parameters: Mapping[str, Any] = field(default_factory=dict)
    values: Sequence[float] | None = None
    standardize: bool | None = None
    bias: bool | None = None
    shared: float | bool | None = None
    intercept: bool | None = None
    class_weight: str | Mapping[str, float] | None = None
    weighting: str | None = None
    analyzer: str | None = None
    ngrams: Sequence[int] | None = None
    test_fraction: float | None = None
    folds: int = 3
    seed: int = 0

    def estimator(self, model: Model, y: Any) -> Any:
        """Return the model's estimator, unfitted, for the targets y."""
        kind, parameters = ESTIMATORS[model.kind], dict(self.parameters)
        if "loss" in model.options:
            loss = parameters.get("loss") or _suitable_loss(y)
            for name in (LOSS_PARAMETERS.keys() & parameters) - set(LOSSES[loss].parameters):
                raise InputError(f"the {loss} loss takes no --{name}; leave it out, or give --loss")
            parameters |= {"loss": loss, "penalty": model.name}
            kind = estimators.MultiTaskRegressor if is_regression(loss) else kind
        if not model.labeling:
            require_targets(y, numbers=kind is estimators.MultiTaskRegressor)
        if self.intercept is not None:
            parameters["fit_intercept"] = self.intercept
        if self.class_weight is not None:
            if kind is estimators.MultiTaskRegressor:
                raise InputError(
                    "--class-weight needs classes, but this is a regression; give --loss logistic, "
                    "or weigh the rows with --weights"
                )
            parameters["class_weight"] = _by_class(self.class_weight, np.unique(y).tolist())
        return kind(**parameters)

    def recipe(self, data: Dataset, unit_rows: bool) -> Recipe:
        """Return how to make features: by default TF-IDF for text, and numbers as they are."""
        if data.texts is not None:
            terms = Terms.suiting(data.texts, self.analyzer, self.ngrams)
            return Recipe(terms, self.weighting != "tf", unit_rows=True)
        if self.analyzer or self.ngrams:
            raise InputError("--analyzer and --ngrams need raw text; name its column with --text")
        return Recipe(None, self.weighting == "tfidf", unit_rows or self.weighting is not None)

    def require_consistent(self, model: Model, data: Dataset, unit_rows: bool) -> None:
        """Refuse now what would be passed over, or what the last fit would refuse much later."""
        kernel = self.parameters.get("kernel", "linear")
        if self.bias and self.intercept:
            raise InputError("--bias takes the place of --intercept; give one of them")
        for name, kernels in KERNEL_PARAMETERS.items():
            if name in self.parameters and kernel not in kernels:
                remedy = "add that, or drop it"
                raise InputError(f"--{name} needs --kernel {' or '.join(kernels)}; {remedy}")
        # A kernel's features are fixed only up to a rotation. A given matrix is used as it is.
        penalties, is_given = model.every_penalty(self.parameters), kernel == "precomputed"
        unsuited = {
            "a penalty that selects features": not all(p.rotation_invariant for p in penalties),
            "--bounds": "bounds" in self.parameters,
            "--bias": self.bias,
            "--standardize": is_given and self.standardize,
            "--unit-rows": is_given and unit_rows,
            "--weighting": is_given and self.weighting,
            "raw text": is_given and data.texts,
        }
        for name, is_present in unsuited.items():
            if is_present and kernel != "linear":
                raise InputError(f"{name} does not suit --kernel {kernel}; leave one of them out")
        if not is_given:
            return
        n, d = np.asarray(data.rows).max() + 1, inputs(data).shape[1]
        if n != d:
            raise InputError(
                f"the file has {n:,} rows and {d:,} features, but a precomputed kernel needs a "
                "column for each row, in the same order"
            )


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


def _by_class(given: str | Mapping[str, float], classes: list[Any]) -> Any:
    """Return "balanced", or the weights under the classes as the data holds them."""
    if isinstance(given, str):
        return given
    known = {likeness(str(k)): k for k in classes}  # No two classes of a file are alike.
    for name in given:
        if likeness(name) not in known:
            shown = [str(k).removesuffix(".0") for k in classes]
            raise InputError(f"--class-weight names {name!r}, but the classes are {listed(shown)}")
    return {known[likeness(name)]: weight for name, weight in given.items()}
