"""What each printed program hands to a solver."""

from collections.abc import Sequence
from typing import NamedTuple

import cvxpy as cp


class Program(NamedTuple):
    """A program, and the variables and constraints whose values and multipliers are wanted."""

    problem: cp.Problem
    wanted: Sequence[cp.Variable | cp.Constraint]
