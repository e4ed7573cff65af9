"""Run a cvxpy program, and hand back the point that the solver ended on, whatever its status.

A status proves nothing either way, so judging the point is left to the certificate.

The solver runs in a worker process, which later solves reuse. Clarabel ignores Ctrl-C, and ECOS
and SCS notice it only between steps that can take many seconds; a process can be ended at once.
A solver that aborts then costs the caller a `SolverError` and nothing more.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import joblib
import numpy as np

from reference.errors import SolverError
from reference.primal.program import Program
from reference.problems import checks
from reference.problems.checks import Floats

SOLVERS = ("CLARABEL", "ECOS", "SCS")

# ECOS has no clock, so its worker is ended. This much is allowed for starting the worker.
STARTUP_SECONDS = 5


def choose(solver: str | None, default: str) -> str:
    """Return cvxpy's name for an installed solver, given in any case."""
    name = default if solver is None else solver
    if isinstance(name, str) and name.upper() in SOLVERS:
        name = name.upper()
    checks.choice(name, "solver", SOLVERS)
    if name not in cp.installed_solvers():
        raise SolverError(
            f"solver {name} is not installed; run `pip install {name.lower()}`, or choose another"
        )
    return name


def settings(solver: str, tol: float, time_limit: float | None) -> dict[str, Any]:
    """Return the options with which a solver can reach a certified gap of `tol`.

    A gap adds up the errors of all the constraints, so each must be met far more closely. At
    tol = 1e-7 that is to 1e-12 for the interior-point solvers, and to 1e-10 for SCS.
    """
    if solver == "SCS":
        eps = min(max(tol / 1e3, 1e-13), 1e-6)
        clock = {} if time_limit is None else {"time_limit_secs": time_limit}
        return {"eps_abs": eps, "eps_rel": eps, "max_iters": 100_000, **clock}
    eps = min(max(tol / 1e5, 1e-14), 1e-8)
    if solver == "ECOS":
        return {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200}
    clock = {} if time_limit is None else {"time_limit": time_limit}
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps, **clock}


def run(
    build: Callable[[], Program], solver: str, *, tol: float, time_limit: float | None
) -> list[Floats]:
    """Solve the program that `build` returns, and return an array for each thing it wants.

    `build` is called in the worker, so it must not hold cvxpy objects made outside itself.

    Raises
    ------
    SolverError
        If the solver fails, or ends without a finite point.
    """
    timeout = time_limit + STARTUP_SECONDS if solver == "ECOS" and time_limit is not None else None
    # With n_jobs=1, joblib would run the task in this process.
    worker = joblib.Parallel(n_jobs=2, backend="loky", timeout=timeout, max_nbytes=None)
    try:
        return worker([joblib.delayed(_solve)(build, solver, settings(solver, tol, time_limit))])[0]
    except (TimeoutError, multiprocessing.TimeoutError) as error:
        raise SolverError(
            f"{solver} did not finish within time_limit={time_limit:g}, and gives no point when "
            "stopped early; allow more time, or choose another solver"
        ) from error
    except BrokenExecutor as error:
        raise _failure(solver, "its process ended, perhaps for lack of memory") from error


def _solve(build: Callable[[], Program], solver: str, options: dict[str, Any]) -> list[Floats]:
    # These are the steps of Problem.solve, which would drop the point after a poor status.
    problem, wanted = build()
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
        result = chain.solve_via_data(problem, data, solver_opts=options)
    except (cp.SolverError, ValueError) as error:
        raise _failure(solver, str(error)) from error
    status, result = _without_status(solver, result)
    point = chain.invert(result, inverse)
    values = point.primal_vars | point.dual_vars
    arrays = [np.asarray(values[item.id], dtype=float) for item in wanted]
    if not all(np.isfinite(array).all() for array in arrays):
        raise _failure(solver, f"its status is {status!r}")
    return arrays


def _without_status(solver: str, result: Any) -> tuple[str, Any]:
    """Return a solver's status, and its result in a form from which cvxpy reads the point."""
    if solver == "CLARABEL":
        fields = {name: getattr(result, name) for name in dir(result) if not name.startswith("_")}
        return str(result.status), SimpleNamespace(**fields | {"status": "Solved"})
    info = result["info"]
    if solver == "ECOS":
        return info["infostring"], result | {"info": info | {"exitFlag": 0}}
    return info["status"], result | {"info": info | {"status_val": 1}}


def _failure(solver: str, cause: str) -> SolverError:
    return SolverError(f"{solver} returned no point ({cause}); try route='dual', or another solver")
