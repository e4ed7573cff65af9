"""Find out why the weights of a multi-task or weighted model are not optimal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reference.certificate.multitask.losses import LOSSES
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.validate.hypotheses import Hypothesis, Inquiry
from reference.validate.multitask import linear, uniqueness, variants
from reference.validate.multitask.linear import Point, objective
from reference.validate.multitask.variants import RANK, times, weight_names
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding

STEP = 1e-4  # Of a central difference.
STATIONARY = 1e-4  # A gradient this small beside the penalty's counts as 0.


def diagnose(optimum: Optimum, point: Point, suboptimality: float, tol: float) -> list[Finding]:
    """Return the causes of a failure, the likeliest first."""
    problem = optimum.problem
    if evident := _all_positive(problem, point) or _zero(point) or _rounded(optimum, point):
        return [evident]
    inquiry = Inquiry(optimum, suboptimality, tol)
    for hypothesis, variant, moved in variants.variants(problem, point):
        if not inquiry.has_time():
            break
        if hypothesis.cause == "intercept" and not point.b.any():
            _test_unreported_intercepts(inquiry, hypothesis, variant, point)
        else:
            inquiry.record(hypothesis, _misfit(inquiry, variant, moved))
    if not inquiry.settled:
        _test_subspaces(inquiry, point)
    for scaled in _families(problem):
        if not inquiry.settled and inquiry.has_time():
            _fit_weight(inquiry, scaled, point)
    return inquiry.findings()


def _misfit(inquiry: Inquiry, problem: Any, point: Point) -> float:
    """Return the point's suboptimality in another problem, or infinity if it is plainly large.

    Most hypotheses fall to a nearby point with a lower objective, and cost no solve.
    """
    value, ours = objective(problem, point), Point.of(inquiry.optimum.solution)
    probes = [partial(point.scaled, factor) for factor in (0.9, 1.1, 0.99, 1.01)]
    if ours.W.shape == point.W.shape:
        probes = [partial(point.towards, ours, step) for step in (0.3, -0.3)] + probes
    if any(objective(problem, probe()) * (1 + inquiry.near) < value for probe in probes):
        return np.inf
    start = (
        None if getattr(problem, "loss", None) == "hinge" else linear.as_solution(problem, point)
    )
    return inquiry.solve(problem, start).excess(value).high


def _test_unreported_intercepts(
    inquiry: Inquiry, hypothesis: Hypothesis, problem: Any, point: Point
) -> None:
    if inquiry.has_time(2):
        other = inquiry.solve(problem)
        value = objective(problem, Point(point.W, other.solution.intercept))
        inquiry.record(hypothesis, other.excess(value).high)


def _test_subspaces(inquiry: Inquiry, point: Point) -> None:
    problem = inquiry.optimum.problem
    if inquiry.has_time() and (restricted := variants.within_span(problem, point)):
        inquiry.record(restricted[0], _misfit(inquiry, *restricted[1:]), exactly=True)
    if not isinstance(problem, MultiTaskProblem) or problem.loss == "hinge":
        return
    # No problem of ours restricts the span of the rows, so test the gradient along it instead.
    U, sigma, Vt = np.linalg.svd(point.W, full_matrices=False)
    rank = int((sigma > RANK * sigma[0]).sum())
    if rank >= np.linalg.matrix_rank(inquiry.optimum.solution.W, rtol=RANK):
        return
    alpha, beta, gamma = linear.penalty(problem)
    pull = U[:, :rank] * (2 * alpha * sigma.sum() + beta + 2 * gamma * sigma[:rank])
    residual = _loss_gradient(problem, point) @ Vt[:rank].T + pull
    if np.linalg.norm(residual) <= STATIONARY * np.linalg.norm(pull):
        inquiry.record(variants.stuck(rank, "Omega"), 0)


def _loss_gradient(problem: MultiTaskProblem, point: Point) -> Floats:
    z = linear.as_solution(problem, point).scores(problem.X, problem.tasks)
    slopes = LOSSES[problem.loss].gradient(problem.targets, z.reshape(problem.targets.shape))
    if problem.task_mean:
        slopes /= np.bincount(problem.task_index)[problem.task_index, None]
    return problem.loss_scale * uniqueness.gradient(problem, slopes)


def _families(problem: Any) -> list[Callable[[float], Any]]:
    """Return ways to vary the penalty. In each, the objective is affine in the argument."""
    names = weight_names(problem)
    groups = [names] + [[name] for name in names if len(names) > 1]

    def scaled(group: list[str], factor: float) -> Any:
        return replace(problem, **times(problem, factor, group))

    families: list[Callable[[float], Any]] = [partial(scaled, group) for group in groups]
    if isinstance(problem, MultiTaskProblem) and not problem.ridge:
        families.append(lambda c: replace(problem, ridge=c * sum(linear.penalty(problem))))
    return families


def _fit_weight(inquiry: Inquiry, scaled: Callable[[float], Any], point: Point) -> None:
    """Find the member of a family of problems for which the point is optimal, if there is one."""
    problem, once, twice = inquiry.optimum.problem, scaled(1), scaled(2)

    def slope(of: Any) -> float:  # Along the ray through W. It is 0 at an optimum.
        return objective(of, point.scaled(1 + STEP)) - objective(of, point.scaled(1 - STEP))

    def size(at: Point) -> float:
        return objective(twice, at) - objective(once, at)

    if getattr(problem, "loss", None) != "hinge":
        first, second = slope(once), slope(twice)
        if second > first and (factor := 1 - first / (second - first)) > 0:
            other = scaled(factor)
            inquiry.record_fit(variants.reweighted(problem, other), _misfit(inquiry, other, point))
    elif inquiry.has_time(10):  # The hinge's slope jumps at an optimum, so match sizes instead.
        value = size(point)
        other, misfit = inquiry.search(
            scaled,
            lambda optimum: optimum.excess(objective(optimum.problem, point)).high,
            lambda optimum: size(Point.of(optimum.solution)) - value,
        )
        inquiry.record_fit(variants.reweighted(problem, other), misfit)


def _zero(point: Point) -> Finding | None:
    sentence = "W is all zeros: the solver never left its start, or the penalty is far too large."
    return None if point.W.any() else Finding("zero", sentence)


def _all_positive(problem: Any, point: Point) -> Finding | None:
    """With labels of 0 and 1, intercepts alone can bring a margin loss as low as it goes."""
    if getattr(problem, "loss", None) not in ("logistic", "hinge") or not problem.intercept:
        return None
    z = linear.as_solution(problem, point).scores(problem.X, problem.tasks)
    b = point.b[problem.task_index]
    if z.min() < 0.99 or (abs(z - b) > b / 2).any():
        return None
    return Finding(
        "zero_one_labels",
        "Its intercepts put every sample in the positive class with a margin to spare, which is "
        "what labels of 0 and 1 lead to, where -1 and +1 are meant.",
    )


def _rounded(optimum: Optimum, point: Point) -> Finding | None:
    """Recognise the optimum as printed with a few decimals or significant digits."""
    W, best = point.W, optimum.solution.W
    exponents = np.floor(np.log10(np.where(W == 0, abs(W).max(), abs(W))))
    for digits in range(2, 9):
        for kind, step in (("decimals", 10.0**-digits), ("digits", 10 ** (exponents + 1 - digits))):
            close = (abs(W - best) <= step + 1e-6 * abs(best).max()).all()
            if close and (abs(W / step - np.round(W / step)) < 1e-6).all():
                return Finding(
                    "rounded",
                    f"W is the optimum rounded to {digits} {kind}. Save it at full precision: the "
                    "solver may well be right.",
                )
    return None
