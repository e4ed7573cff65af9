"""The records of estimators and trained models, and what must hold of each that is loaded."""

import dataclasses
from typing import Any

import numpy as np

from reference import estimators, solutions
from reference.estimators.kernels import KERNELS, KernelMap
from reference.saving import fields
from reference.saving.codec import Record, declare, nested
from reference.saving.fields import FLAG, LABELS, NAMED, SETTING, Field, added, optional
from reference.training.features import Features, Terms
from reference.training.model import Source, TrainedModel

# The parameters that estimators' records had from the start. Any other is `added`.
_ORIGINAL = """tol time_limit warm_start C similarity rivals lam penalty lam2 fit_intercept
    task_column normalizer refine rule""".split()  # noqa: SIM905
_INPUTS = {
    "n_features_in_": fields.INTEGER,
    "feature_names_in_": optional(fields.sequence(fields.TEXT, lambda x: np.array(x, object))),
    "kernel_map_": added(nested(KernelMap)),
}


def _estimator(kind: str, cls: type, fits: Any, **own: Field) -> Record:
    """Return an estimator's record, which keeps its parameters as they were given."""
    parameters = {
        field.name: SETTING if field.name in _ORIGINAL else added(NAMED.get(field.name, SETTING))
        for field in dataclasses.fields(cls)
    }
    types: dict[str, Any] = parameters | own | _INPUTS
    return Record(kind, cls, _inputs_fit, fits, **types)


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


_LABELER = {"classes_": LABELS, "multilabel_": FLAG}
_MULTITASK = {
    "solution_": nested(solutions.MultiTaskSolution),
    "multi_output_": added(FLAG),
    "selects_features_": added(FLAG),
}
_ESTIMATORS = (
    _estimator(
        "mml-labeler",
        estimators.MaximalMarginLabeler,
        _labels_fit,
        solution_=nested(solutions.LabelingSolution),
        **_LABELER,
    ),
    _estimator(
        "ridge-labeler",
        estimators.FSpaceRidge,
        _labels_fit,
        ridge=SETTING,
        solution_=nested(solutions.FSpaceRidgeSolution),
        ridges_=fields.VECTOR,
        loo_errors_=fields.array("float64", 1, finite=False),
        **_LABELER,
    ),
    _estimator(
        "multitask-regressor",
        estimators.MultiTaskRegressor,
        lambda estimator: estimator.solution_.problem.classes is None,
        **_MULTITASK,
    ),
    _estimator(
        "multitask-classifier",
        estimators.MultiTaskClassifier,
        lambda estimator: estimator.solution_.problem.classes is not None,
        loss=SETTING,
        **_MULTITASK,
    ),
    _estimator(
        "weighted-classifier",
        estimators.WeightedMultiTaskClassifier,
        _nodes_fit,
        solution_=nested(solutions.WeightedSolution),
        tasks_=LABELS,
        inner_tasks_=added(LABELS),
    ),
)
_ANY_ESTIMATOR = nested(*(record.cls for record in _ESTIMATORS))
SAVED = (*_ESTIMATORS, Record("trained-model", TrainedModel, _model_fits, estimator=_ANY_ESTIMATOR))
declare(
    *SAVED,
    Record("kernel-map", KernelMap),
    Record("features", Features),
    Record("terms", Terms),
    Record("source", Source),
)
