"""Run a conic solver, and hand back the point that the solver ended on, whatever its status.

A status proves nothing either way, so judging the point is left to the caller.

The solver runs in a worker process, which later solves reuse. Clarabel ignores Ctrl-C, and ECOS
and SCS notice it only between steps that can take many seconds; a process can be ended at once.
A solver that aborts then costs the caller a `SolverError` and nothing more.
"""

import multiprocessing
from concurrent.futures import BrokenExecutor
from importlib.util import find_spec

import joblib

from reference.errors import SolverError, TooLargeError
from reference.primal.solving.conic import SOLVERS, Conic, Point
from reference.problems import checks

# ECOS has no clock, so its worker is ended. This much is allowed for starting the worker.
STARTUP_SECONDS = 5
# Clarabel's memory grows as the fourth power of a cone's side. It is the default up to QUICK_SIDE.
QUICK_SIDE, CLARABEL_SIDE = 40, 80


def choose(solver: str | None, side: int) -> str:
    """Return an installed solver, given in any case, that takes semidefinite cones of this side."""
    name = ("CLARABEL" if side <= QUICK_SIDE else "SCS") if solver is None else solver
    if isinstance(name, str) and name.upper() in SOLVERS:
        name = name.upper()
    checks.choice(name, "solver", SOLVERS)
    if not find_spec(name.lower()):
        raise SolverError(
            f"solver {name} is not installed; run `pip install {name.lower()}`, or choose another"
        )
    if name == "CLARABEL" and side > CLARABEL_SIDE:
        raise TooLargeError(
            f"problem has {side:,} rows in a semidefinite cone, above CLARABEL's limit of "
            f"{CLARABEL_SIDE}; use solver='SCS'"
        )
    return name


def in_worker(conic: Conic, solver: str, tol: float, time_limit: float | None) -> Point:
    """Run a solver in a process that can be ended."""
    timeout = time_limit + STARTUP_SECONDS if solver == "ECOS" and time_limit is not None else None
    # With n_jobs=1, joblib would run the task in this process.
    worker = joblib.Parallel(n_jobs=2, backend="loky", timeout=timeout, max_nbytes=None)
    try:
        return worker([joblib.delayed(SOLVERS[solver])(conic, tol, time_limit)])[0]
    except (TimeoutError, multiprocessing.TimeoutError) as error:
        raise SolverError(
            f"{solver} did not finish within time_limit={time_limit:g}, and gives no point when "
            "stopped early; allow more time, or choose another solver"
        ) from error
    except BrokenExecutor as error:
        raise failure(solver, "its process ended, perhaps for lack of memory") from error
    except ValueError as error:
        raise failure(solver, str(error)) from error


def failure(solver: str, cause: str) -> SolverError:
    """Return the error for a solver that gave no point."""
    return SolverError(f"{solver} returned no point ({cause}); try another solver, or route='dual'")
