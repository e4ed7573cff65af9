"""Which code solves and certifies each model.

A route is imported on first use, because cvxpy and Numba are slow to load.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from reference.errors import InputError
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
)
from reference.solutions import (
    Certificate,
    ExplicitFSpaceRidgeSolution,
    FSpaceRidgeSolution,
    LabelingSolution,
    MultiTaskSolution,
    Solution,
    WeightedSolution,
)

SOLUTIONS: dict[type, tuple[type, ...]] = {
    LabelingProblem: (LabelingSolution,),
    FSpaceRidgeProblem: (FSpaceRidgeSolution, ExplicitFSpaceRidgeSolution),
    MultiTaskProblem: (MultiTaskSolution,),
    WeightedMultiTaskProblem: (WeightedSolution,),
}
T = TypeVar("T")


class DualSolver(Protocol):
    """A model's module in the dual route."""

    def solve(
        self,
        problem: Any,
        *,
        tol: float,
        time_limit: float | None,
        progress: Callable[[float], None] | None,
        start: Any = None,
    ) -> Solution: ...


class Certifier(Protocol):
    """A model's module in the certificate."""

    @property
    def certify(self) -> Callable[..., Certificate]: ...


def by_model(*, labeling: T, fridge: T, multitask: T, weighted: T) -> dict[type, T]:
    """Return a table with an entry for each class of problem. None can be left out."""
    return {
        LabelingProblem: labeling,
        FSpaceRidgeProblem: fridge,
        MultiTaskProblem: multitask,
        WeightedMultiTaskProblem: weighted,
    }


def _primal() -> dict[type, Any]:
    from reference.primal.solving import route

    return dict.fromkeys(route.MODELS, route)


def _dual() -> dict[type, DualSolver]:
    from reference.dual import fridge, weighted
    from reference.dual.labeling import solver as labeling
    from reference.dual.multitask import solver as multitask

    return by_model(labeling=labeling, fridge=fridge, multitask=multitask, weighted=weighted)


def certificates() -> dict[type, Certifier]:
    from reference.certificate import fridge, weighted
    from reference.certificate.labeling import bounds as labeling
    from reference.certificate.multitask import bounds as multitask

    return by_model(labeling=labeling, fridge=fridge, multitask=multitask, weighted=weighted)


SOLVERS: dict[str, Callable[[], dict[type, Any]]] = {"primal": _primal, "dual": _dual}


def kind_of(problem: object) -> type:
    """Return the class of a problem, and refuse anything else."""
    if type(problem) not in SOLUTIONS:
        kinds = ", ".join(kind.__name__ for kind in SOLUTIONS)
        raise InputError(f"problem is a {type(problem).__name__}; give one of {kinds}")
    return type(problem)
