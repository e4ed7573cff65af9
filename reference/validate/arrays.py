"""Read a candidate's arrays. A wrong shape is bad input, but NaN is a wrong answer."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats, Matrix


def numbers(value: Any, name: str) -> Floats:
    """Return a float64 array, whose entries may be NaN or infinite."""
    try:
        raw = np.asarray(value.toarray() if sp.issparse(value) else value)
        if raw.dtype.kind not in "biufO":
            raise TypeError(f"its type is {raw.dtype}")
        return raw.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not an array of real numbers ({error}); give numbers, in rows of one length"
        ) from error


def shaped(value: Any, name: str, shape: tuple[int, ...], layout: str) -> Floats:
    """Return `numbers` of this shape. A vector may come as a row, a column or neither."""
    array = numbers(value, name)
    if array.squeeze().ndim <= 1 and array.squeeze().shape == tuple(n for n in shape if n != 1):
        return array.reshape(shape)
    if array.shape != shape:
        hint = " (it looks transposed)" * (array.shape == shape[::-1])
        raise InputError(f"{name} has shape {array.shape}{hint}; give {shape}: {layout}")
    return array


def usable(array: Floats) -> bool:
    """Return whether every entry is finite, and small enough to compute with."""
    return bool((abs(array) <= checks.LARGEST / 2).all())


def row_norms(X: Matrix) -> Floats:
    """Return the length of each row."""
    return np.sqrt((X * X).sum(axis=1))


def distance(difference: Any, size: Any) -> float:
    """Return the norm of W - W* relative to that of W*, or as it is if W* = 0."""
    return float(difference / (size or 1))
