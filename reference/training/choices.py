"""What `train` may choose, and which values it tries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

from reference.io.dataset import Dataset
from reference.problems import stack
from reference.problems.checks import Matrix
from reference.training import metrics
from reference.training.catalogue import Model, Strength
from reference.training.data import answers, weights
from reference.training.options import Options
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
    return point | {
        name: float(f"{value.factor * _decade(variance, value.power):.1g}")
        for name, value in point.items()
        if isinstance(value, Relative)
    }


def choices(
    model: Model, estimator: Any, given: Options, data: Dataset, *, unit_rows: bool
) -> list[Choice]:
    """Return the choices in the order in which they are settled, the strength first.

    A penalty's weight suits one preparation. So if one is given, the switches default to off.
    """
    penalties, kernel = model.every_penalty(given.parameters), estimator.kernel
    is_weighed = given.values is not None or len(penalties) > len(model.penalties)
    free = bool(model.strength.flags) and not is_weighed
    found = [_strength(model.strength, given.values, metrics.suiting(estimator), data)]

    centrable = given.intercept is not False  # Centring moves the origin, as an intercept does.
    scalable = free and centrable and not unit_rows and kernel != "precomputed"
    is_dense = not sp.issparse(stack.table_of(data.X)[0])
    found.append(_switch("standardize", given.standardize, offered=scalable, first=is_dense))

    if estimator.gamma is not None:
        found.append(Choice.among("gamma", estimator.gamma))
    elif kernel not in ("linear", "precomputed"):
        gammas = _ladder("gamma", (0.316, 1, 3.16), -1)
        found.append(replace(gammas, first=gammas.first[1:2]))

    several = "shared" in model.options and len(np.unique(np.asarray(data.tasks))) > 1
    if "shared" in model.options:
        shrinks = not all(penalty.of_edges for penalty in penalties)
        found.append(_shared(given.shared, _per_row(data), offered=free and several and shrinks))

    # A bias takes the place of intercepts, which it can beat where tasks have few rows to fit
    # their own. It comes last, since it then draws on the shared weights.
    plain = not estimator.get_params().get("fit_intercept")
    biasable = free and given.intercept is None and kernel == "linear" and (plain or several)
    return [*found, replace(_switch("bias", given.bias, offered=biasable, first=plain), retuned=[])]


def _switch(name: str, forced: bool | None, *, offered: bool, first: bool) -> Choice:
    if forced is None and offered:
        return Choice.among(name, first, not first)
    return Choice.among(name, bool(forced))


def _strength(
    strength: Strength, given: Sequence[float] | None, metric: metrics.Metric, data: Dataset
) -> Choice:
    name, power = strength.name, strength.power
    if given is not None or not strength.flags:
        return Choice.among(name, *sorted(set(given or [strength.default]), reverse=power > 0))
    unit = _per_row(data) ** np.sign(power)
    if metric is metrics.RMSE:
        unit *= _decade(answers(data).var(), 1 - power)
    if metric is metrics.DEVIANCE:  # The loss's curvature is the mean count, and not 1.
        unit *= _decade(answers(data).mean(), 1)
    return _ladder(name, [value * unit for value in strength.grid], power)


def _shared(given: float | bool | None, unit: float, *, offered: bool) -> Choice:
    values = [Relative(10.0**exponent * unit, 1) for exponent in range(1, -5, -1)]
    if given is True:
        return Choice("shared", values, [2], retuned=[])
    if given is None and offered:
        return Choice("shared", [None, *values], [0, 3], retuned=[3])
    return Choice.among("shared", given or None)


def _ladder(name: str, usual: Sequence[float], power: float) -> Choice:
    """Return a choice among the usual factors, which goes on in their ratio at both ends."""
    ratio = usual[1] / usual[0]
    extra = round(np.log(WIDENING) / abs(np.log(ratio)))
    values = [Relative(usual[0] * ratio**i, power) for i in range(-extra, len(usual) + extra)]
    return Choice(name, values, range(extra, extra + len(usual)))


def _per_row(data: Dataset) -> float:
    """Return the size of a row's weight, with which the loss grows and a penalty must."""
    return _decade(weights(data).mean(), 1)


def _decade(size: float, power: float) -> float:
    """Return the power of 10 that is nearest to a power of `size`."""
    return float(10 ** np.round(power * np.log10(size if 0 < size < np.inf else 1.0)))
