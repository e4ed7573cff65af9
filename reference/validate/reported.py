"""Compare what a solver reports beside W with what follows from that W."""

import math
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems.checks import Floats
from reference.solutions import factors
from reference.validate import arrays
from reference.validate.multitask import linear
from reference.validate.verdict import Finding


def read_objective(value: Any) -> float | None:
    """Return a reported objective as a float."""
    if value is None:
        return None
    array = arrays.numbers(value, "objective")
    if array.size != 1:
        raise InputError(f"objective has shape {array.shape}; give one number, the final value")
    return array.item()


def read_covariances(W: Floats, D: Any, Omega: Any) -> dict[str, Floats]:
    """Return those of D and Omega that are given, by name."""
    sides = (("D", D, W.shape[0], "row"), ("Omega", Omega, W.shape[1], "column"))
    return {
        name: arrays.shaped(given, name, (side, side), f"a row and a column for each {of} of W")
        for name, given, side, of in sides
        if given is not None
    }


def faults(
    problem: Any,
    W: Floats,
    value: float,
    claimed: float | None,
    covariances: dict[str, Floats],
    allowance: float,
) -> list[Finding]:
    """Return what does not fit a linear model's W, whose objective is `value`."""
    found = objective(claimed, [value], allowance)
    for name, given in covariances.items():
        found += _covariance(problem, W, name, given, allowance)
    return found


def objective(reported: float | None, values: list[float], allowance: float) -> list[Finding]:
    """Return a finding unless the reported objective is one of `values`, up to the allowance."""
    if reported is None or any(
        abs(reported - value) <= allowance + 4 * math.ulp(value) for value in values
    ):
        return []
    sentence = (
        f"The reported objective, {reported:.10g}, is not that of the reported answer, "
        f"{values[0]:.10g}: it comes from another formula, or from another iterate."
    )
    return [Finding("reported_objective", sentence)]


def _covariance(
    problem: Any, W: Floats, name: str, given: Floats, allowance: float
) -> list[Finding]:
    """Return a finding if D or Omega adds more than the allowance to the objective at W.

    For any D ⪰ 0 of trace 1, tr(WᵀD⁺W) is at least ‖W‖_*² (1 + ‖D - D_W‖_F²), where D_W is the
    best. So a D is refused only if it costs something, and any D will do at W = 0.
    """
    A = W if name == "D" else W.T
    best, norm = factors.covariance(A, name), np.linalg.norm(A, "nuc")
    alpha, beta, _ = linear.penalty(problem)
    price = alpha * norm**2 + beta * norm / 2

    def fits(other: Floats) -> bool:
        return arrays.usable(given) and price * np.square(given - other).sum() <= allowance

    if fits(best):
        return []
    product = "W W'" if name == "D" else "W' W"
    mistakes = {
        "It is not divided by its trace.": best * norm,
        "It lacks the square root.": A @ A.T / (np.square(A).sum() or 1),
        "It is still the identity over its size.": np.eye(len(A)) / len(A),
    }
    if A.shape[0] == A.shape[1]:
        mistakes["D and Omega are swapped."] = factors.covariance(A.T, name)
    remark = next((text for text, other in mistakes.items() if fits(other)), "")
    sentence = f"{name} is not ({product})^(1/2) over its trace, for the reported W. {remark}"
    return [Finding("covariance", sentence.strip())]
