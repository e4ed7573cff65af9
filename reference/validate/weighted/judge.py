"""Judge a weighted multi-task model: its stage 2, and its probabilities."""

from typing import Any

from reference.errors import InputError
from reference.problems import WeightedMultiTaskProblem, checks
from reference.solutions import WeightedSolution
from reference.validate import arrays
from reference.validate.multitask import judge as multitask
from reference.validate.multitask import linear
from reference.validate.optimum import Request
from reference.validate.verdict import Finding, Verdict
from reference.validate.weighted import probabilities as outputs
from reference.validate.weighted import stage2


def check(
    problem: WeightedMultiTaskProblem,
    request: Request,
    *,
    W: Any = None,
    D: Any = None,
    Omega: Any = None,
    objective: Any = None,
    probabilities: Any = None,
    X: Any = None,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W, or else on the probabilities, and the faults of the other parts."""
    rows = problem.X if X is None else checks.features(X, n_features=problem.X.shape[1])
    if probabilities is not None:
        shape = rows.shape[0], problem.n_classes
        layout = "a row for each row of X, a column for each class"
        probabilities = arrays.shaped(probabilities, "probabilities", shape, layout)
    if W is None:
        if probabilities is None or any(part is not None for part in (D, Omega, objective)):
            raise InputError("W is missing; give W=, or probabilities= or objective= alone")
        if problem.refine:
            raise InputError("stage 2 has no one right set of probabilities; give W= with them")
        return outputs.judge(request.optimum(problem), rows, probabilities, request.tol), []

    judge = stage2.check if problem.refine else multitask.check
    verdict, faults = judge(problem, request, W=W, D=D, Omega=Omega, objective=objective)
    if probabilities is not None and "not_finite" not in verdict.causes:
        own = WeightedSolution(problem, linear.read_weights(problem, W))
        faults = outputs.faults(own, rows, probabilities, request.tol) + faults
    return verdict, faults
