"""Solve one problem by one route or both, and report the certified results side by side."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any

from reference import api
from reference.cli.output import Exit, gap_bar, plain_warnings, print_table
from reference.solutions import Certificate

ROUNDING = 1e-12  # Two routes' bounds may cross by this fraction before they contradict.


@dataclasses.dataclass(frozen=True)
class Run:
    """One route's result. After stage 2 of wMTL, the certificate is that of stage 1."""

    route: str
    solution: Any
    certificate: Certificate
    tol: float
    seconds: float

    @property
    def converged(self) -> bool:
        return self.certificate.gap <= self.tol and (self.stationarity or 0) <= self.tol

    @property
    def stationarity(self) -> float | None:
        return getattr(self.solution, "stationarity", None)

    @property
    def convex(self) -> Any:
        """The solution that the certificate is for."""
        return getattr(self.solution, "stage1", None) or self.solution

    def rigorous(self) -> "Run":
        """Return this run with bounds that hold despite rounding."""
        convex = self.convex
        certificate = api.certify(convex.problem, convex, rigorous=True)
        solution = dataclasses.replace(convex, certificate=certificate)
        if convex is not self.solution:
            solution = dataclasses.replace(self.solution, stage1=solution)
        return dataclasses.replace(self, solution=solution, certificate=certificate)

    def record(self) -> dict[str, Any]:
        """Return the figures, for JSON."""
        names = "lower", "upper", "gap", "constant", "truncated"
        figures = {name: getattr(self.certificate, name) for name in names}
        figures |= {"tol": self.tol, "converged": self.converged, "seconds": self.seconds}
        return figures | ({} if self.stationarity is None else {"stationarity": self.stationarity})


def run_route(problem: Any, route: str, *, tol: float | None = None, **options: Any) -> Run:
    """Solve with a progress bar, and put any warning on standard error as a plain sentence."""
    tol = api.DEFAULT_TOL[route] if tol is None else tol
    started = time.perf_counter()
    with plain_warnings(f"{route} route"), gap_bar(f"{route} route", tol) as bar:
        solution = api.solve(problem, route=route, tol=tol, progress=bar, **options)
    certificate = solution.certificate or solution.stage1.certificate
    return Run(route, solution, certificate, tol, time.perf_counter() - started)


def consistent(runs: Sequence[Run]) -> bool:
    """Whether one optimum can lie within every run's bounds."""
    lower = max(run.certificate.net_lower for run in runs)
    upper = min(run.certificate.net_upper for run in runs)
    return lower <= upper + ROUNDING * abs(upper)


def exit_code(runs: Sequence[Run]) -> Exit:
    """Return how the runs ended."""
    if not all(run.converged for run in runs):
        return Exit.UNDECIDED
    return Exit.DONE if len(runs) == 1 or consistent(runs) else Exit.FAIL


def print_runs(runs: Sequence[Run], *, every_digit: bool = False) -> None:
    """Print a column for each route. Rounding a rigorous bound would undo it: use `every_digit`."""
    bound = repr if every_digit else "{:.13g}".format
    rows = [
        ["route", *(run.route for run in runs)],
        ["lower bound", *(bound(run.certificate.lower) for run in runs)],
        ["upper bound", *(bound(run.certificate.upper) for run in runs)],
        ["gap", *(f"{run.certificate.gap:.1e}" for run in runs)],
        ["time", *(f"{run.seconds:.2f} s" for run in runs)],
        ["converged", *("yes" if run.converged else "NO" for run in runs)],
    ]
    if runs[0].stationarity is not None:
        rows.append(["stationarity", *(f"{run.stationarity:.1e}" for run in runs)])
    print_table(rows)
    if runs[0].stationarity is not None:
        print("The bounds are for stage 1. Stage 2 is not convex, and has only its stationarity.")
    if constant := runs[0].certificate.constant:
        print(f"All-zero rows add {constant:.13g} to both bounds. The gap leaves that out.")
    if len(runs) > 1 and exit_code(runs) != Exit.UNDECIDED:
        print("The routes agree." if consistent(runs) else "THE ROUTES DISAGREE. This is a bug.")
