"""Compare what a solver reports beside W, or in its place, with what it should be."""

import math
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats
from reference.problems.terms import PENALTIES
from reference.solutions import factors
from reference.validate import arrays
from reference.validate.multitask import linear
from reference.validate.optimum import Request
from reference.validate.verdict import Finding, Verdict, explained


def read_objective(value: Any) -> float:
    """Return a reported objective as a float."""
    array = checks.floats(value, "objective")
    if array.size != 1:
        raise InputError(f"objective has shape {array.shape}; give one number, the final value")
    return array.item()


def read_covariances(problem: Any, W: Floats, parts: dict[str, Any]) -> dict[str, Floats]:
    """Return those of D and Omega that are given, by name."""
    spectral = [name for name, penalty in PENALTIES.items() if penalty.spectral]
    others = [name for name in linear.weights(problem) if name not in spectral]
    if others and parts.keys() & {"D", "Omega"}:
        raise InputError(f"D and Omega are not judged under {others[0]}; leave them out")
    return {
        name: arrays.shaped(parts[name], name, (n, n), f"a row and a column for each {of} of W")
        for name, n, of in zip(("D", "Omega"), W.shape, ("row", "column"), strict=True)
        if name in parts
    }


def value_alone(problem: Any, request: Request, value: float) -> Verdict:
    """Judge an objective that comes with no weights. MML's may leave out its constant."""
    if getattr(problem, "refine", False):
        raise InputError("stage 2 has no one right objective; give W= with it")
    optimum, tol = request.optimum(problem), request.tol
    if not math.isfinite(value):
        return optimum.diverged("objective", tol)
    constant = optimum.solution.certificate.constant
    noise = 0.0
    if abs(value - constant - optimum.upper) < abs(value - optimum.upper):
        value, noise = value - constant, math.ulp(value)
    # |value - optimum| lies between its distances from the nearer and the farther bound.
    above, below = value - optimum.upper, optimum.lower - value
    excess = optimum.relative(max(above, below) - noise, noise - min(above, below))
    verdict = optimum.verdict(excess, value, tol)
    if verdict.status == "undecided":
        return verdict
    if verdict.status == "pass":
        sentence = "The value is the optimum. That says nothing of the weights: give them too."
        return explained(verdict, [Finding("value_only", sentence)])
    ratio = f", at {value / optimum.upper:.6g} times the optimum" if optimum.upper else ""
    if above > 0:
        sentence = (
            f"The value is too high{ratio}. A slow solver, a bug and another formula for the "
            "objective look alike from one number: give the weights to tell them apart."
        )
        return explained(verdict, [Finding("unconverged", sentence)])
    sentence = f"No weights have so low an objective{ratio}: it is a dual value, or comes from "
    return explained(verdict, [Finding("reported_objective", sentence + "another formula.")])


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


def covariance(
    problem: Any, W: Floats, name: str, given: Floats, allowance: float, tol: float
) -> list[Finding]:
    """Return a finding unless D or Omega is that of W, or serves as well.

    With D_W the best, any D ⪰ 0 of trace 1 has tr(WᵀD⁺W) ≥ ‖W‖_*² (1 + ‖D - D_W‖_F²). That can only
    refuse a D. To pass, it must also be within `near` of D_W, or be feasible and cost little.
    """
    A, near = W if name == "D" else W.T, 10 * math.sqrt(tol)
    best, norm = factors.covariance(A, name), np.linalg.norm(A, "nuc")
    # The weights of the trace norm's powers, by degree.
    powers = {
        PENALTIES[k].degree: w for k, w in problem.penalties.items() if not PENALTIES[k].smooth
    }
    alpha, beta = powers.get(2, 0), powers.get(1, 0)

    def is_near(other: Floats) -> bool:
        return bool(np.linalg.norm(given - other) <= near)

    def costs_little() -> bool:
        values, vectors = np.linalg.eigh(given)
        feasible = is_near(given.T) and values[0] >= -near and abs(values.sum() - 1) <= near
        root = math.sqrt(np.square(vectors.T @ A).sum(axis=1) @ (1 / values.clip(near**2)))
        return feasible and alpha * (root**2 - norm**2) + beta * (root - norm) <= allowance

    remark = ""
    if arrays.usable(given):
        least = (alpha * norm**2 + beta * norm / 2) * np.square(given - best).sum()
        if least <= allowance and (not (alpha or beta) or is_near(best) or costs_little()):
            return []
        mistakes = {
            "It is not divided by its trace.": best * norm,
            "It lacks the square root.": A @ A.T / (np.square(A).sum() or 1),
            "It is still the identity over its size.": np.eye(len(A)) / len(A),
        }
        if A.shape[0] == A.shape[1]:
            mistakes["D and Omega are swapped."] = factors.covariance(A.T, name)
        apart = {text: np.linalg.norm(given - other) for text, other in mistakes.items()}
        error = np.linalg.norm(given - best)
        remark = next((text for text in apart if apart[text] <= error / 1000), "")
    product = "W W'" if name == "D" else "W' W"
    sentence = f"{name} is not ({product})^(1/2) over its trace, for the reported W. {remark}"
    return [Finding("covariance", sentence.strip())]
