"""The records of estimators and trained models."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reference import estimators
from reference.estimators.kernels import KERNELS, KernelMap
from reference.saving import fields, records
from reference.saving.fields import (
    FLAG,
    INDICES,
    INTEGER,
    LABELS,
    NAMES,
    NUMBER,
    SETTING,
    TABLE,
    TEXT,
    VECTOR,
    Field,
    Record,
    added,
    one_of,
    optional,
)
from reference.training.features import Features, Terms
from reference.training.model import Source, TrainedModel

KERNEL_MAP = Record(
    "kernel-map",
    KernelMap,
    {"kernel": TEXT, "gamma": NUMBER, "degree": INTEGER, "coef0": NUMBER, "floor": added(NUMBER)}
    | {"X": optional(fields.FEATURES), "projection": optional(fields.MATRIX)},
)
_COLUMNS = Field(NAMES.write, lambda names, reader: np.array(NAMES.read(names, reader), object))


def _estimator(
    kind: str, cls: type, settings: str, fits: Callable[[Any], bool], **listed: Field | Record
) -> Record:
    """Return an estimator's record. `settings` are the parameters that version 1 always holds."""
    listed |= dict.fromkeys([*settings.split(), "tol", "time_limit"], SETTING)
    listed |= {"n_features_in_": INTEGER, "feature_names_in_": optional(_COLUMNS)}
    listed |= {"kernel_map_": added(KERNEL_MAP)}
    return Record(kind, cls, listed, lambda estimator: _inputs_fit(estimator) and fits(estimator))


def _inputs_fit(estimator: Any) -> bool:
    d, k = estimator.n_features_in_, getattr(estimator, "kernel_map_", None)
    if len(getattr(estimator, "feature_names_in_", range(d))) != d:
        return False
    if k is None:
        return True
    rows_fit = k.projection is None or k.X is None or k.X.shape[0] == len(k.projection)
    known = k.kernel in KERNELS and (k.X is None) == (k.kernel == "precomputed")
    return known and rows_fit and k.n_outputs == estimator.solution_.problem.features.shape[1]


def _labels_fit(estimator: Any) -> bool:
    return len(estimator.classes_) == estimator.solution_.problem.Y.shape[1]


def _nodes_fit(estimator: Any) -> bool:
    problem, T = estimator.solution_.problem, len(estimator.tasks_)
    N = T if estimator.inner_tasks_ is None else T + len(estimator.inner_tasks_)
    return (problem.n_tasks, problem.n_nodes) == (T, N)


def _model_fits(model: TrainedModel) -> bool:
    problem, units, rows = model.estimator.solution_.problem, model.source.units, model.source.rows
    L = problem.Y.shape[1] if hasattr(problem, "Y") else None
    return (
        model.features.n_outputs == model.estimator.n_features_in_
        and (None if model.label_names is None else len(model.label_names)) == L
        and (units is None or fields.within(np.append(rows, units), 0, len(units)))
    )


_LABELER: dict[str, Any] = {"classes_": LABELS, "multilabel_": FLAG}
_TASKS: dict[str, Any] = {"solution_": records.MULTITASK_SOLUTION, "multi_output_": added(FLAG)}
_TASKS |= {"selects_features_": added(FLAG), **records.STRUCTURE}
_LINEAR = "lam penalty lam2 fit_intercept task_column warm_start"
ESTIMATORS = (
    _estimator(
        "mml-labeler",
        estimators.MaximalMarginLabeler,
        "C similarity rivals warm_start",
        _labels_fit,
        solution_=one_of(*records.MML_SOLUTIONS),
        **_LABELER,
    ),
    _estimator(
        "ridge-labeler",
        estimators.FSpaceRidge,
        "ridge",
        _labels_fit,
        solution_=records.RIDGE_SOLUTION,
        ridges_=VECTOR,
        loo_errors_=fields.array("float64", 1, finite=False),
        **_LABELER,
    ),
    _estimator(
        "multitask-regressor",
        estimators.MultiTaskRegressor,
        _LINEAR,
        lambda estimator: estimator.solution_.problem.classes is None,
        **_TASKS,
    ),
    _estimator(
        "multitask-classifier",
        estimators.MultiTaskClassifier,
        f"{_LINEAR} loss",
        lambda estimator: estimator.solution_.problem.classes is not None,
        class_weight=added(TABLE),
        **_TASKS,
    ),
    _estimator(
        "weighted-classifier",
        estimators.WeightedMultiTaskClassifier,
        "lam penalty normalizer refine rule task_column warm_start",
        _nodes_fit,
        solution_=records.WEIGHTED_SOLUTION,
        tasks_=LABELS,
        inner_tasks_=added(LABELS),
        parents=added(TABLE),
        class_weight=added(TABLE),
    ),
)

TERMS = Record("terms", Terms, {"analyzer": TEXT, "shortest": INTEGER, "longest": INTEGER})
FEATURES = Record(
    "features",
    Features,
    {"width": INTEGER, "names": optional(NAMES), "terms": optional(TERMS), "unit_rows": FLAG}
    | {"idf": optional(VECTOR), "means": added(VECTOR), "scales": added(VECTOR)}
    | {"bias": added(NUMBER), "columns": added(INDICES)},
)
SOURCE = Record(
    "source",
    Source,
    dict.fromkeys(("text", "labels", "label_separator", "targets", "task"), SETTING)
    | {"has_tasks": FLAG, "ignored_labels": NAMES, "digest": TEXT, "rows": INDICES}
    | {"units": added(INDICES)},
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
    _model_fits,
)

RECORDS = (*ESTIMATORS, TRAINED_MODEL)
