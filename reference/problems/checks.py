"""Turn what users pass into read-only arrays, or say what is wrong with it."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # A float64 ndarray or scipy.sparse.csr_array.

# Solvers multiply up to four entries together, which must not overflow.
LARGEST = 1e60


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array that we own read-only, and return it."""
    array.flags.writeable = False
    return array


def floats(value: Any, name: str) -> Floats:
    """Return a dense float64 copy, whose entries may be NaN or infinite."""
    try:
        raw = np.asarray(value.toarray() if sp.issparse(value) else value)
        if raw.dtype.kind not in "biufO":
            raise TypeError(f"its type is {raw.dtype}")
        return np.array(raw, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not an array of real numbers ({error}); give numbers, in rows of one length"
        ) from error


def real_array(value: Any, name: str) -> Floats:
    """Return a dense float64 copy with finite entries."""
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries; fill them or drop their rows")
    array = floats(value, name)
    _require_finite(array, name)
    return array


def features(value: Any, name: str = "X", n_features: int | None = None) -> Matrix:
    """Return a read-only float64 copy of a feature matrix, as CSR if it was sparse."""
    if sp.issparse(value) and value.ndim == 2:
        if value.dtype.kind == "c":
            raise InputError(f"{name} is complex; give real numbers")
        X = sp.csr_array(value.astype(np.float64), copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        _require_finite(X.data, name)
        for part in (X.data, X.indices, X.indptr):
            frozen(part)
    else:
        X = frozen(real_array(value, name))
    if X.ndim != 2:
        raise InputError(
            f"{name} has shape {X.shape}; give a matrix with a row for each sample "
            "(for one sample, reshape(1, -1))"
        )
    if n_features is not None and X.shape[1] != n_features:
        raise InputError(
            f"{name} has {X.shape[1]} columns but the model has {n_features} features; "
            "give the features it was trained on"
        )
    return X


def training_features(value: Any) -> Matrix:
    """Return `features` of a training set, which must have a row and a column."""
    X = features(value)
    if X.shape[0] == 0:
        raise InputError("X has no rows; give at least one sample")
    if X.shape[1] == 0:
        raise InputError("X has no columns; give at least one feature")
    return X


def indicators(value: Any, name: str, n_columns: int | None = None) -> Bools:
    """Return a read-only Boolean matrix from rows of 0/1."""
    array = real_array(value, name)
    if array.ndim != 2:
        raise InputError(f"{name} has shape {array.shape}; give a matrix of 0/1, a row to a set")
    wrong = array[(array != 0) & (array != 1)]
    if wrong.size:
        remedy = f"for -1/+1, pass {name} > 0" if wrong[0] == -1 else "mark members with 1"
        raise InputError(f"{name} holds {wrong[0]:g}, but must hold only 0 and 1; {remedy}")
    if n_columns is not None and array.shape[1] != n_columns:
        raise InputError(f"{name} has {array.shape[1]} columns; give {n_columns}")
    return frozen(array == 1)


def same_rows(array: Any, name: str, X: Matrix) -> None:
    """Require one row of `array` for each row of X."""
    if array.shape[0] != X.shape[0]:
        raise InputError(
            f"{name} has {array.shape[0]} rows but X has {X.shape[0]}; give one for each sample"
        )


def number(value: Any, name: str, *, zero: bool = False) -> float:
    """Return a finite number above 0, or at least 0 if `zero` is allowed."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not real or not 0 <= value < math.inf or (value == 0 and not zero):
        bound = "that is not negative" if zero else "greater than 0"
        raise InputError(f"{name} is {value!r}; give a finite number {bound}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}; give True or False")
    return bool(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, options))}")
    return value


def _require_finite(values: Floats, name: str) -> None:
    if np.vdot(values, values) <= LARGEST:  # This takes one pass, and settles most arrays.
        return
    largest = max(values.max(initial=0.0), -values.min(initial=0.0))
    if not math.isfinite(largest):
        raise InputError(f"{name} holds NaN or infinity; fill those entries or drop their rows")
    if largest > LARGEST:
        raise InputError(f"{name} holds {largest:g}, above the limit of {LARGEST:g}; rescale it")
