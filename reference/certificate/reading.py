"""Read the arrays of a solution, which may hold anything."""

from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems.checks import Floats, Ints


def checked(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """Return a part of a solution as floats, in the shape that the problem needs."""
    array = np.asarray(value)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"solution.{name} has shape {array.shape} and holds {array.dtype}, but problem needs "
            f"real numbers in shape {shape}; give the problem that was solved"
        )
    return array.astype(np.float64, copy=False)


def checked_indices(value: Any, name: str, least: int, most: int) -> Ints:
    """Return a part of a solution as a list of integers within these limits."""
    array = np.asarray(value)
    are_integers = array.ndim == 1 and (array.dtype.kind in "iu" or not array.size)
    if not are_integers or ((array < least) | (array > most)).any():
        raise InputError(f"solution.{name} is not valid; give integers from {least} to {most}")
    return array.astype(np.intp)


def require_same_shape(problem: Any, solved: Any) -> None:
    """Require that two problems with label sets have as many rows, features and labels."""
    if (solved.X.shape, solved.Y.shape) != (problem.X.shape, problem.Y.shape):
        raise InputError(
            f"solution is for X and Y of shapes {solved.X.shape} and {solved.Y.shape}, but problem "
            f"has {problem.X.shape} and {problem.Y.shape}; give the problem that was solved"
        )


def counted_rows(c: Floats) -> Ints | slice:
    """Return the rows of positive weight. The others are in neither bound, whatever they hold."""
    return slice(None) if c.all() else np.flatnonzero(c)
