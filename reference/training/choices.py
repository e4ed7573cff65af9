"""What `train` may choose, and which values it tries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_regressor
from sklearn.preprocessing import StandardScaler

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.problems import stack
from reference.problems.checks import Matrix
from reference.training.catalogue import Model, Strength, counts
from reference.training.features import Recipe
from reference.training.search import Choice, Point

WIDENING = 1000  # How far past either end of its usual values a search may go.


class Relative(NamedTuple):
    """A value in the data's own units: `factor` times the features' total variance to a `power`."""

    factor: float
    power: float


def resolved(point: Point, X: Matrix) -> Point:
    """Return the point with a round number for each value that is relative to X."""
    X, counts = stack.table_of(X)
    variance = StandardScaler(with_mean=False).fit(X, sample_weight=counts).var_.sum()
    return {
        name: float(f"{value.factor * _decade(variance, value.power):.1g}")
        if isinstance(value, Relative)
        else value
        for name, value in point.items()
    }


@dataclass(frozen=True)
class Given:
    """The choices that were made by hand. None leaves one open, and `shared=True` only its value.

    A penalty's weight suits one preparation, so with one the others default to the plain model.
    """

    values: Sequence[float] | None = None
    standardize: bool | None = None
    bias: bool | None = None
    shared: float | bool | None = None
    gamma: float | None = None
    intercept: bool | None = None

    def choices(self, model: Model, estimator: Any, recipe: Recipe, data: Dataset) -> list[Choice]:
        """Return the choices in the order in which they are settled, the strength first."""
        penalties = model.every_penalty(vars(estimator))
        self._require_kernel_fits(penalties, estimator, recipe)
        is_weighed = self.values is not None or len(penalties) > len(model.penalties)
        free, kernel = bool(model.strength.flags) and not is_weighed, estimator.kernel
        if self.bias and self.intercept:
            raise InputError("--bias takes the place of --intercept; give one of them")

        def switch(name: str, offered: bool, first: bool = True) -> Choice:
            if (forced := getattr(self, name)) is not None or not offered:
                return Choice.among(name, bool(forced))
            return Choice.among(name, first, not first)

        centrable = self.intercept is not False  # Centring moves the origin, as an intercept does.
        scalable = free and centrable and not recipe.unit_rows and kernel != "precomputed"
        standardize = switch(
            "standardize", scalable, first=not sp.issparse(stack.table_of(data.X)[0])
        )
        found = [self._strength(model.strength, estimator, data), standardize]
        if kernel not in ("linear", "precomputed"):
            gammas = _ladder("gamma", (0.316, 1, 3.16), -1)
            usual = Choice("gamma", gammas.values, gammas.first[1:2])
            found.append(usual if self.gamma is None else Choice.among("gamma", self.gamma))
        several = hasattr(estimator, "shared") and len(np.unique(np.asarray(data.tasks))) > 1
        if hasattr(estimator, "shared"):
            shrinks = not all(penalty.of_edges for penalty in penalties)
            found.append(self._shared(free and several and shrinks, data))
        # A bias takes the place of intercepts, which it can beat where tasks have few rows to fit
        # their own. It comes last, since it then draws on the shared weights.
        plain = not getattr(estimator, "fit_intercept", False)
        biasable = free and self.intercept is None and kernel == "linear" and (plain or several)
        return [*found, replace(switch("bias", biasable, first=plain), retuned=[])]

    def _strength(self, strength: Strength, estimator: Any, data: Dataset) -> Choice:
        name, power = strength.name, strength.power
        if self.values is not None or not strength.flags:
            values = set(self.values or [strength.default])
            return Choice.among(name, *sorted(values, reverse=power > 0))
        variance = np.var(np.asarray(data.y)) if is_regressor(estimator) else 1
        unit = _decade(variance, 1 - power) * _per_row(data) ** np.sign(power)
        if counts(estimator):  # The loss's curvature is the mean count, and not 1.
            unit = _decade(np.mean(np.asarray(data.y)), 1) * _per_row(data)
        return _ladder(name, [value * unit for value in strength.grid], power)

    def _shared(self, offered: bool, data: Dataset) -> Choice:
        values = [Relative(10.0**exponent * _per_row(data), 1) for exponent in range(1, -5, -1)]
        if self.shared is True:
            return Choice("shared", values, [2], retuned=[])
        if self.shared is None and offered:
            return Choice("shared", [None, *values], [0, 3], retuned=[3])
        return Choice.among("shared", None if self.shared is False else self.shared)

    def _require_kernel_fits(self, penalties: list[Any], estimator: Any, recipe: Recipe) -> None:
        """Refuse now what the last fit would refuse after a long search."""
        if (kernel := estimator.kernel) == "linear":
            return
        if not all(penalty.rotation_invariant for penalty in penalties):
            raise InputError(
                "the penalty selects features, but a kernel's are fixed only up to a "
                "rotation; leave out --kernel, or train mtfl, mtrl or stl"
            )
        if getattr(estimator, "bounds", None):
            raise InputError("a kernel has no weight for a feature; leave out --kernel or --bounds")
        if self.bias:
            raise InputError("--bias adds a column, which does not suit a kernel; leave one out")
        if kernel == "precomputed" and (self.standardize or recipe.unit_rows):
            raise InputError(
                "a precomputed kernel is used as it is; give a matrix of numbers, and leave out "
                "--standardize, --unit-rows and --weighting"
            )


def _ladder(name: str, usual: Sequence[float], power: float) -> Choice:
    """Return a choice among the usual factors, which goes on in their ratio at both ends."""
    ratio = usual[1] / usual[0]
    extra = round(np.log(WIDENING) / abs(np.log(ratio)))
    values = [Relative(usual[0] * ratio**i, power) for i in range(-extra, len(usual) + extra)]
    return Choice(name, values, range(extra, extra + len(usual)))


def _per_row(data: Dataset) -> float:
    """Return the size of a row's weight, with which the loss grows and a penalty must."""
    return 1.0 if data.weights is None else _decade(data.weights.mean(), 1)


def _decade(size: float, power: float) -> float:
    """Return the power of 10 that is nearest to a power of `size`."""
    return float(10 ** np.round(power * np.log10(size if 0 < size < np.inf else 1.0)))
