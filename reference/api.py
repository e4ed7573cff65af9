"""The front door: pick a route, run it, and have the result certified."""

import copy
import dataclasses
import math
import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from reference import shortfalls
from reference.errors import ConvergenceWarning, InputError
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    Problem,
    WeightedMultiTaskProblem,
    checks,
)
from reference.routes import SOLUTIONS, SOLVERS, certificates, kind_of
from reference.solutions import (
    Certificate,
    ClosedForm,
    ExplicitFSpaceRidgeSolution,
    FSpaceRidgeSolution,
    LabelingSolution,
    MultiTaskSolution,
    ProgramSolution,
    Solution,
    WeightedSolution,
)

if TYPE_CHECKING:
    from reference.primal.program import Program

DEFAULT_TOL = {"dual": 1e-9, "primal": 1e-7}


class Options(TypedDict, total=False):
    """The keyword arguments of `solve`."""

    route: str | None
    tol: float | None
    time_limit: float | None
    solver: str | None
    form: str | None
    progress: Callable[[float], None] | None
    start: Solution | None
    digits: int | None


@overload
def solve(problem: LabelingProblem, **options: Unpack[Options]) -> LabelingSolution: ...
@overload
def solve(
    problem: FSpaceRidgeProblem, **options: Unpack[Options]
) -> FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution: ...
@overload
def solve(problem: MultiTaskProblem, **options: Unpack[Options]) -> MultiTaskSolution: ...
@overload
def solve(problem: WeightedMultiTaskProblem, **options: Unpack[Options]) -> WeightedSolution: ...
@overload
def solve(problem: "Program", **options: Unpack[Options]) -> Any: ...
def solve(
    problem: "Problem | Program",
    *,
    route: str | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    solver: str | None = None,
    form: str | None = None,
    progress: Callable[[float], None] | None = None,
    start: Solution | None = None,
    digits: int | None = None,
) -> Solution | ProgramSolution:
    """Solve a problem or a `program`, and return its solution with a certificate.

    A weighted problem with `refine` goes on to stage 2, whose solution has `stationarity` and the
    certified `stage1` in place of a certificate. `tol` applies to each stage.

    Parameters
    ----------
    route : {"dual", "primal"}
        The dual route is fast, and the default for a problem. The primal route is the paper's
        program in cvxpy, for small sizes, and the only one for a program.
    tol : float, optional
        The relative gap to reach: by default 1e-9 on the dual route and 1e-7 on the primal.
    time_limit : float, optional
        Seconds for the whole call, not counting imports and compilation. The certificate may take
        a third as long again, or half a second, before it settles for looser bounds. Setting up,
        one factorisation or one pass over the data is never cut short, and can overrun.
    solver : {"CLARABEL", "ECOS", "SCS"}, optional
        For the primal route. By default it suits the problem.
    form : {"mtfl", "mtrl", "nuclear"}, optional
        How the primal route writes a multi-task penalty.
    progress : callable, optional
        Called now and then by the dual route with its own, uncertified, estimate of the gap.
    start : solution, optional
        A solution for the same data at another C or λ, from which the dual route sets out.
    digits : int, optional
        Go on until the optimum is proved to this many digits, at most 1,000, and W too if it is
        shown to be unique. The result is in `solution.exact`. Fractions, Decimals and decimal text
        in the problem are then taken at their word.

    Warns
    -----
    ConvergenceWarning
        If the certified gap or stage 2's stationarity is above `tol`. The solution is returned,
        and its bounds are true. With `digits`, only if those are not reached.
    """
    held = as_program(problem)
    usual = "dual" if held is None else "primal"
    route = checks.choice(usual if route is None else route, "route", DEFAULT_TOL)
    tol = DEFAULT_TOL[route] if tol is None else checks.number(tol, "tol")
    options: dict[str, Any] = {
        "tol": tol,
        "time_limit": None if time_limit is None else checks.number(time_limit, "time_limit"),
    }
    if route == "primal":
        options |= {"solver": solver, "form": form}
    elif solver is not None or form is not None:
        raise InputError("solver and form belong to the primal route; add route='primal'")
    else:
        options["progress"] = progress

    if digits is not None:
        return _to_digits(_convex(problem), digits, progress, route, options, start)
    if held is not None:
        if route != "primal" or form is not None or start is not None:
            raise InputError(
                "a program takes no form or start, and only the primal route; give form to "
                "ref.program, or solve the problem itself"
            )
        return _solve_program(held, tol, options["time_limit"], solver)
    return _solve(problem, route, options, start)


def _solve(problem: Any, route: str, options: Any, start: Any, warn: bool = True) -> Solution:
    module, tol = SOLVERS[route]()[kind_of(problem)], options["tol"]
    warm = {} if start is None else {"start": _warm_start(start, problem, route)}
    limit = options["time_limit"] or math.inf
    half_time, deadline = time.perf_counter() + limit / 2, time.perf_counter() + limit
    if isinstance(problem, MultiTaskProblem):
        from reference.certificate.multitask.recession import require_optimum

        require_optimum(problem, limit / 3)
    solution = module.solve(problem, **options, **warm)
    seconds = _left(deadline) + max(0.5, limit / 3)
    aim = [tol] * isinstance(problem, MultiTaskProblem)  # It can then spare a careful pass.
    certificate = _certified(problem, solution, seconds, *aim)
    if warn and not certificate.gap <= tol:
        late = time.perf_counter() > half_time
        message = shortfalls.of_problem(solution, certificate, tol, route, late)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    solution = copy.copy(solution)  # `dataclasses.replace` would copy and check each array again.
    object.__setattr__(solution, "certificate", certificate)
    if isinstance(problem, WeightedMultiTaskProblem) and problem.refine:
        from reference.certificate.weighted import stage2

        options["time_limit"] = options["time_limit"] and _left(deadline)
        refined = module.refine(problem, solution, **options)
        stationarity = stage2(problem, refined.W).stationarity
        if not stationarity <= tol:
            late = time.perf_counter() > half_time
            message = shortfalls.of_stage2(refined, stationarity, tol, route, late)
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return dataclasses.replace(
            refined, dual=None, certificate=None, stationarity=stationarity, stage1=solution
        )
    return solution


def program(problem: Problem, *, form: str | None = None, similarity: Any = None) -> "Program":
    """Return a problem's program in cvxpy, to read or to extend. For wMTL it is stage 1.

    Parameters
    ----------
    form : {"mtfl", "mtrl", "nuclear"}, optional
        Whether the squared trace norm is written over D, over Ω, or as a norm. By default it is
        written as the paper prints it, and solved as a norm unless an added part mentions D or Ω.
    similarity : callable, optional
        For a problem with label sets: any positive semi-definite function of two frozensets of
        label indices. Where it is 0 / 0, it is taken as 1 for two empty sets and 0 for one.

    Examples
    --------
    >>> paper = program(MultiTaskProblem.stl([[1.0], [2.0]], [-1, -2], lam=1))
    >>> round(solve(paper.subject_to(paper.W >= 0)).certificate.upper, 6)
    5.0
    """
    from reference.primal.program import Program

    kind_of(problem)
    return Program.of(problem, form, similarity)


def as_program(given: object) -> "Program | None":
    """Return `given` if it is a program. A problem is told apart without loading cvxpy."""
    if type(given) in SOLUTIONS:
        return None
    from reference.primal.program import Program

    return given if isinstance(given, Program) else None


def _solve_program(
    held: "Program", tol: float, time_limit: float | None, solver: str | None
) -> Any:
    from reference.primal.solving import programs

    options: dict[str, Any] = {"tol": tol, "time_limit": time_limit, "solver": solver}
    if not held.is_extended:
        solution = _solve(held.problem, "primal", options | {"form": held.form}, None)
        programs.assign(held, solution)
        return solution
    found = programs.solve(held, **options)
    programs.assign(held, found)
    bounds = found.certificate
    if not bounds.gap <= tol:
        warnings.warn(shortfalls.of_program(bounds, tol), ConvergenceWarning, stacklevel=3)
    elif bounds.origin and held.has_vanishing_loss:
        message = (
            "The optimum may not be attained: the objective is as good as 0, which this loss only "
            "tends to as the weights go to infinity. Add a penalty or a constraint."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return found


def closed_form(
    problem: Problem,
    *,
    time_limit: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> ClosedForm:
    """Return the optimum in rationals and square roots, with its conditions checked exactly.

    Fractions, Decimals and decimal text in the problem are taken at their word, and a float means
    its own exact value. `time_limit` and `progress` are as in `solve`.

    Raises
    ------
    NoClosedFormError
        If the problem is not covered, or if no closed form is found. It says which, and why.

    Examples
    --------
    >>> closed_form(LabelingProblem([[1, 0], [1, 1], [0, 2]], [[1, 0], [1, 1], [0, 1]])).objective
    35/11 - 15*sqrt(3)/44
    """
    from reference.exact import closed

    reading = closed.read(problem := _convex(problem))
    limit = None if time_limit is None else checks.number(time_limit, "time_limit")
    options = {"tol": DEFAULT_TOL["dual"], "time_limit": limit, "progress": progress}
    return closed.closed_form(reading, *_roughly(problem, "dual", options, None), progress)


def _to_digits(problem: Any, digits: Any, progress: Any, *first: Any) -> Solution:
    from reference.exact import digits as exact

    digits, reading = exact.checked(digits), exact.read(problem)
    rough, deadline = _roughly(problem, *first)
    solution, lacking = exact.refined(reading, rough, digits, deadline, progress)
    if lacking:
        warnings.warn(lacking, ConvergenceWarning, stacklevel=3)
    certificate = _certified(problem, solution, _left(deadline) + 0.5)
    return dataclasses.replace(solution, certificate=certificate)


def _convex(problem: Any) -> Problem:
    """Refuse what has no exact solve."""
    if (held := as_program(problem)) is not None:
        if held.is_extended:
            raise InputError("an extended program has no exact solve; give a problem")
        problem = held.problem
    if kind_of(problem) is WeightedMultiTaskProblem and problem.refine:
        raise InputError("stage 2 is not convex, so it has no exact solve; set refine=False")
    return problem


def _roughly(problem: Any, route: str, options: Any, start: Any) -> tuple[Solution, float]:
    """Return the solution that an exact solve sets out from, and when that must end."""
    limit = options["time_limit"]
    deadline, first = time.perf_counter() + (limit or math.inf), {"time_limit": limit and limit / 2}
    return _solve(problem, route, options | first, start, warn=False), deadline


def certify(problem: Problem, solution: Solution, *, rigorous: bool = False) -> Certificate:
    """Bound the optimum of `problem` from the numbers in `solution`, whoever produced them.

    With `rigorous`, the bounds are those of the exact verifier, and hold despite rounding.
    """
    require_certifiable(problem, solution)
    if rigorous:
        from reference.certificate.witness import bounds

        return bounds.certify(problem, solution)
    return _certified(problem, solution)


def _certified(problem: Problem, solution: Solution, *limits: float) -> Certificate:
    from reference.certificate import certainty

    bounds = certificates()[type(problem)].certify(problem, solution, *limits)
    return certainty.completed(problem, solution, bounds)


def require_certifiable(problem: Problem, solution: Solution) -> None:
    """Refuse a solution of another model, or of a stage that is not convex."""
    if isinstance(solution, ProgramSolution):
        raise InputError(
            "solution is that of an extended program, which has no proof, and no certificate but "
            "its own; read solution.certificate, or pose the model with a problem's own terms"
        )
    expected = SOLUTIONS[kind_of(problem)]
    if not isinstance(solution, expected):
        raise InputError(
            f"solution is a {type(solution).__name__}, but a {type(problem).__name__} needs a "
            f"{expected[0].__name__}, as solve returns"
        )
    if isinstance(solution, WeightedSolution) and solution.stage1 is not None:
        raise InputError(
            "solution comes from stage 2, which is not convex and has no certificate; "
            "certify solution.stage1, or read solution.stationarity"
        )


def _left(deadline: float) -> float:
    """Return the seconds until `deadline`, as a limit, which must be positive."""
    return max(deadline - time.perf_counter(), 1e-9)


def can_start(start: Any, problem: Any) -> bool:
    """Tell whether `start` is a solution of the kind and the sizes that `problem` has."""

    def sizes(problem: Any) -> list[Any]:
        counts = [getattr(problem, name, None) for name in ("n_tasks", "n_outputs", "n_classes")]
        return [problem.features.shape, getattr(problem, "Y", problem.features).shape, *counts]

    kinds = SOLUTIONS[type(problem)]
    return isinstance(start, kinds) and sizes(getattr(start, "problem", None)) == sizes(problem)


def _warm_start(start: Any, problem: Any, route: str) -> Any:
    if route != "dual":
        raise InputError("start belongs to the dual route; leave it out")
    if not can_start(start, problem):
        raise InputError(f"start does not fit {problem!r}; give a solution for the same data")
    return getattr(start, "stage1", None) or start
