"""What to tell a user whose solve ended above its tolerance."""

from typing import Any

from reference.problems import FSpaceRidgeProblem
from reference.solutions import Certificate

ROUNDING = 1e-12  # A smaller gap is mostly the bounds' own allowance for rounding.

_FEWER_RIVALS = "Try rivals='neighbors', fewer labels, or FSpaceRidge."
_STOPPED_BY = {
    "time": "The time limit stopped the solver. Try a longer time_limit, or a larger tol.",
    "rivals": f"The solver's budget of violated rivals to hold ran out. {_FEWER_RIVALS}",
    "stall": "The solver stopped making progress. Try a smaller C, or features scaled to about 1.",
}


def _advice(solution: Any, reached: float, tol: float, route: str, late: bool) -> str:
    """Say what would help a solve that ended above `tol`, if `late` with most of its time used."""
    if tol < ROUNDING / 1000 or reached < ROUNDING:
        return f"Floating point cannot reach that tol. Ask for {ROUNDING:g} or more."
    if stopped_by := getattr(solution, "stopped_by", None) or (late and "time"):
        return _STOPPED_BY[stopped_by]
    if route == "primal":
        return "Try route='dual', or another solver."
    if isinstance(solution.problem, FSpaceRidgeProblem):
        return "Rounding limits the closed form. Try a larger ridge, or smaller features."
    return "Rounding or slow progress limits it. Try a larger tol, or features scaled to about 1."


def of_problem(solution: Any, certificate: Certificate, tol: float, route: str, late: bool) -> str:
    """Return the warning for a problem whose gap is above `tol`."""
    advice = _advice(solution, certificate.gap, tol, route, late)
    if certificate.truncated and not (late or solution.stopped_by):
        advice = f"Too many rivals are violated to list within the budget. {_FEWER_RIVALS}"
    apart = f", apart from {certificate.constant:.10g} for all-zero rows"
    ends = certificate.net_lower, certificate.net_upper
    return (
        f"{_bounds(certificate.gap, tol, *ends)}{apart if certificate.constant else ''}. {advice}"
    )


def of_program(certificate: Certificate, tol: float) -> str:
    """Return the warning for an extended program whose gap is above `tol`."""
    bounds = _bounds(certificate.gap, tol, certificate.lower, certificate.upper)
    return f"{bounds}. Try another solver, more time, or features scaled to about 1."


def of_stage2(solution: Any, stationarity: float, tol: float, route: str, late: bool) -> str:
    """Return the warning for a stage 2 whose stationarity is above `tol`."""
    return (
        f"Not converged: stage 2 ended at a stationarity of {stationarity:.1e}, "
        f"above tol={tol:g}. {_advice(solution, stationarity, tol, route, late)}"
    )


def _bounds(gap: float, tol: float, lower: float, upper: float) -> str:
    return (
        f"Not converged: the gap is {gap:.1e}, above tol={tol:g}. The optimum lies "
        f"between {lower:.10g} and {upper:.10g}"
    )
