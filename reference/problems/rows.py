"""Row weights, which every problem takes. A weight of k counts as k copies of the row."""

from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats, Matrix


class WeightedRows:
    """A problem whose rows may have weights."""

    X: Matrix
    sample_weight: Floats | None

    @property
    def row_weights(self) -> Floats:
        """The weight c_i of each row, as (n,): `sample_weight`, or ones without it."""
        return np.ones(self.X.shape[0]) if self.sample_weight is None else self.sample_weight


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
