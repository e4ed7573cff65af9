"""Read a candidate's arrays. A wrong shape is bad input, but NaN is a wrong answer."""

import math
from typing import Any, NamedTuple

import numpy as np

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats


def shaped(value: Any, name: str, shape: tuple[int, ...], layout: str) -> Floats:
    """Return floats of this shape. A vector may come as a row, a column or neither."""
    array = checks.floats(value, name)
    if array.squeeze().ndim <= 1 and array.squeeze().shape == tuple(n for n in shape if n != 1):
        return array.reshape(shape)
    if array.shape != shape:
        hint = " (it looks transposed)" if array.shape == shape[::-1] else ""
        raise InputError(f"{name} has shape {array.shape}{hint}; give {shape}: {layout}")
    return array


def usable(array: Floats) -> bool:
    """Return whether every entry is finite, and small enough to compute with."""
    return bool((abs(array) <= checks.LARGEST / 2).all())


class Distance(NamedTuple):
    """How far a W is from ours, and the norm of ours."""

    apart: float
    norm: float

    @classmethod
    def between(cls, W: Floats, ours: Floats) -> "Distance":
        return cls(float(np.linalg.norm(W - ours)), float(np.linalg.norm(ours)))

    @property
    def relative(self) -> float:
        """It is relative to our norm, or as it is if that is 0."""
        return self.apart / (self.norm or 1)

    def bounds(self, radius: float) -> tuple[float, float]:
        """Enclose the relative distance from any W* within this radius of ours, which may be 0."""
        radius += 1e-12 * (self.apart + self.norm)  # For the rounding of both.
        near, far = max(self.apart - radius, 0), self.apart + radius
        if self.norm > radius:
            return near / (self.norm + radius), far / (self.norm - radius)
        return near / max(self.norm + radius, 1), math.inf
