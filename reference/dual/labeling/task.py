"""What each method is given."""

from collections.abc import Callable
from dataclasses import dataclass

from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import LabelingSolution


@dataclass(frozen=True, eq=False)
class Task:
    """A problem, and the rows of X, Y and the bounds C for those `samples` that can move W.

    A method calls `tick` as it works, which raises `TimeoutError` once the time is up.
    """

    problem: LabelingProblem
    samples: Ints
    X: Matrix
    Y: Bools
    C: Floats
    tol: float
    tick: Callable[[], None]
    start: LabelingSolution | None
