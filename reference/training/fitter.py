"""Fit an estimator to some rows under any settings: to those of a fold, or at last to them all."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from reference import api
from reference.dual import fridge
from reference.estimators import FSpaceRidge, WeightedMultiTaskClassifier
from reference.estimators.base import reporting
from reference.estimators.kernels import fit_map, least_penalty
from reference.estimators.multitask import MultiTaskEstimator
from reference.io.dataset import Dataset
from reference.problems.checks import Matrix
from reference.training import progress
from reference.training.choices import resolved
from reference.training.data import answers, edges_within, inputs
from reference.training.features import Features, Recipe
from reference.training.search import Point

TOL = 1e-3  # Fits that only rank the candidates need no more.
KERNEL_MARGIN = 3  # The last fit's kernel matrix is larger than a fold's, and so is its rounding.
PREPARATION = "standardize", "bias"  # The choices that are no parameter of an estimator.


class Fitter:
    """An estimator's parameters and some rows. All that is learnt is from these rows alone."""

    def __init__(self, estimator: Any, recipe: Recipe, data: Dataset) -> None:
        self.estimator, self.data = estimator, data
        self.plain, self.plain_X = recipe.fit(data)

    def features(self, settings: Point) -> Features:
        """Return the features under the preparation in `settings`."""
        if self.estimator.kernel == "precomputed":
            return replace(self.plain, columns=self.data.rows)
        switches = {name: settings[name] for name in PREPARATION}
        return self.plain.prepared(self.plain_X, self.data.weights, **switches)

    def fit(self, fitted: Any, settings: Point, features: Features, X: Matrix) -> None:
        """Fit `fitted`, the estimator or a clone, under `settings` to the X of these `features`."""
        data, given = self.data, self.estimator
        parameters = {name: value for name, value in settings.items() if name not in PREPARATION}
        if isinstance(given, WeightedMultiTaskClassifier):
            parameters["parents"] = data.parents
        if isinstance(given, MultiTaskEstimator):
            parameters["fit_intercept"] = given.fit_intercept and not features.bias
            parameters["edges"] = given.edges and edges_within(given.edges, data)
            parameters["bounds"] = given.bounds and _converted(given.bounds, features)
        fitted.set_params(**parameters)
        tol = fitted.tol or api.DEFAULT_TOL["dual"]
        with progress.gap_bar("solving", tol) as show, reporting(show):
            fitted.fit(X, answers(data), **_tasks(data), sample_weight=data.weights)


class Fold(Fitter):
    """A fitter that predicts `held` rows, from fits that stop early and start from the last.

    `short` counts the fits that did not reach even their loose `tol`.
    """

    def __init__(self, estimator: Any, recipe: Recipe, data: Dataset, held: Dataset) -> None:
        super().__init__(estimator, recipe, data)
        self.held, self.plain_held = held, self.plain.transform(inputs(held))
        self.tol, self.short, self.floor = max(TOL, estimator.tol or 0), 0, 0.0
        self.preparation: list[Any] = []

    def resolved(self, point: Point) -> Point:
        """Return the point with its relative values in the units of this fold's features."""
        if "gamma" in point:
            X = self.features(point).finish(self.plain_X)
            point = point | resolved({"gamma": point["gamma"]}, X)
        self._prepare(point)
        return resolved(point, self.X)

    def predict(self, settings: Point) -> Any:
        """Return the predictions under `settings`, or None if the last fit would refuse those."""
        self._prepare(settings)
        self.fit(self.trial, settings, self.prepared, self.X)
        solution = self.trial.solution_
        if not isinstance(self.trial, _PlainRidge):
            self.short += not (solution.certificate or solution.stage1.certificate).gap <= self.tol
        if least_penalty(solution.problem) < KERNEL_MARGIN * self.floor:
            return None
        return self.trial.predict(self.held_X, **_tasks(self.held))

    def _prepare(self, settings: Point) -> None:
        """Make the features, unless they are the last ones. A kernel is thus factored once."""
        preparation = [settings.get(name) for name in (*PREPARATION, "gamma")]
        if preparation == self.preparation:
            return
        self.preparation, given = preparation, self.estimator
        self.prepared = self.features(settings)
        self.X, self.held_X = map(self.prepared.finish, (self.plain_X, self.plain_held))
        if given.kernel != "linear":
            kernel = fit_map(self.X, given.kernel, settings.get("gamma"), given.degree, given.coef0)
            self.floor = kernel.floor
            self.X, self.held_X = kernel.transform(self.X), kernel.transform(self.held_X)
        if isinstance(given, FSpaceRidge):
            self.trial: Any = _PlainRidge()
        else:
            self.trial = clone(given).set_params(kernel="linear", tol=self.tol, warm_start=True)


class _PlainRidge(FSpaceRidge):
    """The closed form alone. Its certificate takes far longer, and would rank no candidate."""

    def _solve(self, problem: Any) -> None:
        self.solution_ = fridge.solve(problem, tol=TOL, time_limit=None, progress=None)


def _tasks(data: Dataset) -> dict[str, Any]:
    return {} if data.tasks is None else {"tasks": data.tasks}


def _converted(bounds: Any, features: Features) -> Any:
    """Return bounds per unit of the file's columns as bounds on W. A bias is not bounded.

    A column that is divided by its scale has its weight multiplied by it.
    """
    if features.scales is None and not features.bias:
        return bounds
    scales = np.ones(features.width) if features.scales is None else features.scales
    sides = np.outer(bounds, scales)
    if features.bias:
        sides = np.column_stack([sides, [-np.inf, np.inf]])
    return sides[:, :, None].tolist()
