"""Row weights, which every problem takes. A weight of k counts as k copies of the row."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats, Matrix


class WeightedRows:
    """A problem whose rows may have weights."""

    X: Matrix
    sample_weight: Floats | None

    @property
    def features(self) -> Any:
        """X as it is held: a matrix, or a `Stack` of rows that tasks share."""
        return vars(self)["X"]

    def but(self, **changes: Any) -> Self:
        """Return the problem with other arguments. Unlike `replace`, this forms no stack."""
        return replace(self, **{"X": self.features} | changes)  # type: ignore[type-var]

    def _store(self, **validated: Any) -> None:
        """Put validated arguments in place of those given, as the frozen problem is built."""
        vars(self).update(validated)

    @property
    def row_weights(self) -> Floats:
        """The weight c_i of each row, as (n,): `sample_weight`, or ones without it."""
        c = self.sample_weight
        return np.ones(self.features.shape[0]) if c is None else c


def sample_weights(value: Any, X: Matrix) -> Floats | None:
    """Return None, or a read-only weight for each row of X: none negative, and not all 0."""
    if value is None:
        return None
    weights = checks.real_array(value, "sample_weight")
    if weights.ndim != 1:
        raise InputError(f"sample_weight has shape {weights.shape}; give a number for each row")
    checks.same_rows(weights, "sample_weight", X)
    if weights.min() < 0:
        raise InputError(
            f"sample_weight is negative in row {weights.argmin()}, which holds {weights.min():g}; "
            "give weights of 0 or more"
        )
    if not weights.any():
        raise InputError("sample_weight is zero in every row; give at least one a positive weight")
    return checks.frozen(weights)
