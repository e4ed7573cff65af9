"""The records of estimators and trained models. A new field must be `added`, as in `records`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from reference import estimators
from reference.errors import InputError
from reference.estimators.kernels import KERNELS, KernelMap
from reference.saving import fields, records
from reference.saving.fields import (
    FLAG,
    INDICES,
    INTEGER,
    LABELS,
    MATRIX,
    NAMES,
    NUMBER,
    SETTING,
    TABLE,
    TEXT,
    VECTOR,
    Field,
    Record,
    added,
    array,
    one_of,
    optional,
    require,
)
from reference.training.features import Features, Terms
from reference.training.model import Source, TrainedModel


def _check_kernel_map(kernel_map: KernelMap) -> None:
    require(kernel_map.kernel in KERNELS, "the kernel is unknown")
    X, rows = kernel_map.X, len(kernel_map.projection)
    fits = kernel_map.kernel == "precomputed" if X is None else X.shape[0] == rows
    require(fits, "the rows do not fit the kernel")


KERNEL_MAP = Record(
    "kernel-map",
    KernelMap,
    {"kernel": TEXT, "gamma": NUMBER, "degree": INTEGER, "coef0": NUMBER}
    | {"X": optional(fields.FEATURES), "projection": MATRIX},
    _check_kernel_map,
)
_KERNEL = {
    "kernel": added(SETTING, "linear"),
    "gamma": added(SETTING),
    "degree": added(SETTING, 3),
    "coef0": added(SETTING, 1.0),
}


def _estimator(
    kind: str,
    cls: type,
    parameters: str,
    fitted: Mapping[str, Field | Record],
    check: Callable[[Any], None],
    **later: Field,
) -> Record:
    """Return a record of an estimator's parameters, and of fitted attributes, which end in _.

    `later` holds the parameters that are `added`.
    """
    names = dict.fromkeys([*parameters.split(), "tol", "time_limit"], SETTING) | _KERNEL | later
    state = {**fitted, "n_features_in_": INTEGER, "feature_names_in_": optional(NAMES)}
    state["kernel_map_"] = added(KERNEL_MAP)

    def parts(estimator: Any) -> dict[str, Any]:
        if not hasattr(estimator, "solution_"):
            raise InputError(f"the {cls.__name__} is not fitted; call fit before saving it")
        return {name: getattr(estimator, name, None) for name in (*names, *state)}

    def build(**values: Any) -> Any:
        estimator = cls(**{name: values[name] for name in names})
        if (columns := values["feature_names_in_"]) is not None:
            require(len(columns) == values["n_features_in_"], "the column names do not fit")
            values["feature_names_in_"] = np.array(columns, object)
        if (kernel_map := values["kernel_map_"]) is not None:
            fits = kernel_map.projection.shape[1] == values["solution_"].problem.X.shape[1]
            require(fits, "the kernel does not fit the solution")
        for name in state:
            if values[name] is not None:
                setattr(estimator, name, values[name])
        return estimator

    return Record(kind, cls, names | state, check, parts, build)


def _check_labeler(estimator: Any) -> None:
    L = estimator.solution_.problem.Y.shape[1]
    require(len(estimator.classes_) == L, "the classes do not fit the solution")


def _check_regressor(estimator: Any) -> None:
    require(estimator.solution_.problem.classes is None, "the solution has classes")


def _check_classifier(estimator: Any) -> None:
    require(estimator.solution_.problem.classes is not None, "the solution has no classes")


def _check_weighted(estimator: Any) -> None:
    problem, T = estimator.solution_.problem, len(estimator.tasks_)
    N = T if estimator.inner_tasks_ is None else T + len(estimator.inner_tasks_)
    require((problem.n_tasks, problem.n_nodes) == (T, N), "the tasks do not fit the solution")


def _check_model(model: TrainedModel) -> None:
    problem = model.estimator.solution_.problem
    kernel_map = getattr(model.estimator, "kernel_map_", None)
    width = problem.X.shape[1] if kernel_map is None else kernel_map.n_inputs
    require(model.features.n_outputs == width, "the features do not fit the solution")
    L = problem.Y.shape[1] if hasattr(problem, "Y") else None
    fits = (None if model.label_names is None else len(model.label_names)) == L
    require(fits, "the label names do not fit the solution")
    if (units := model.source.units) is not None:
        rows = model.source.rows
        fits = len(rows) == problem.X.shape[0] and fields.within(rows, 0, len(units))
        require(fits and fields.within(units, 0, len(units)), "the units do not fit the rows")


_LABELER = {"classes_": LABELS, "multilabel_": FLAG}
_TASKS: dict[str, Field | Record] = {
    "solution_": records.MULTITASK_SOLUTION,
    "multi_output_": added(FLAG, False),
}
_LINEAR = "lam penalty lam2 fit_intercept task_column warm_start"
ESTIMATORS = (
    _estimator(
        "mml-labeler",
        estimators.MaximalMarginLabeler,
        "C similarity rivals warm_start",
        {"solution_": one_of(records.MML_SOLUTION, records.MML_EXPLICIT_SOLUTION), **_LABELER},
        _check_labeler,
    ),
    _estimator(
        "ridge-labeler",
        estimators.FSpaceRidge,
        "ridge",
        {
            "solution_": records.RIDGE_SOLUTION,
            **_LABELER,
            "ridges_": VECTOR,
            "loo_errors_": array("float64", 1, finite=False),
        },
        _check_labeler,
    ),
    _estimator(
        "multitask-regressor",
        estimators.MultiTaskRegressor,
        _LINEAR,
        _TASKS,
        _check_regressor,
        shared=added(SETTING),
    ),
    _estimator(
        "multitask-classifier",
        estimators.MultiTaskClassifier,
        f"{_LINEAR} loss",
        _TASKS,
        _check_classifier,
        shared=added(SETTING),
        class_weight=added(TABLE),
    ),
    _estimator(
        "weighted-classifier",
        estimators.WeightedMultiTaskClassifier,
        "lam penalty normalizer refine rule task_column warm_start",
        {"solution_": records.WEIGHTED_SOLUTION, "tasks_": LABELS, "inner_tasks_": added(LABELS)},
        _check_weighted,
        parents=added(TABLE),
        class_weight=added(TABLE),
    ),
)

TERMS = Record("terms", Terms, {"analyzer": TEXT, "shortest": INTEGER, "longest": INTEGER})
FEATURES = Record(
    "features",
    Features,
    {
        "width": INTEGER,
        "names": optional(NAMES),
        "terms": optional(TERMS),
        "idf": optional(VECTOR),
        "unit_rows": FLAG,
        "means": added(VECTOR),
        "scales": added(VECTOR),
        "bias": added(NUMBER, 0.0),
        "columns": added(INDICES),
    },
)
SOURCE = Record(
    "source",
    Source,
    dict.fromkeys(("text", "labels", "label_separator", "targets", "task"), SETTING)
    | {"has_tasks": FLAG, "ignored_labels": NAMES, "digest": TEXT, "rows": INDICES}
    | {"weights": added(SETTING), "units": added(INDICES)},
)
TRAINED_MODEL = Record(
    "trained-model",
    TrainedModel,
    {
        "name": TEXT,
        "estimator": one_of(*ESTIMATORS),
        "features": FEATURES,
        "label_names": optional(NAMES),
        "source": SOURCE,
    },
    _check_model,
)

RECORDS = (*ESTIMATORS, TRAINED_MODEL)
