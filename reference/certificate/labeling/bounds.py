"""Bounds on the optimum of Maximal Margin Labeling (Kazawa et al.), by weak duality.

Eq. (5) at any feasible α is at most the optimum, and eq. (4) at any W is at least the optimum.
"""

import math
import time
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from reference.certificate.labeling import explicit, formulas, multipliers, rounding, slack, weights
from reference.certificate.labeling.sweep import Sweep
from reference.certificate.reading import checked
from reference.certificate.rounding import ALLOWANCE, TINY, outwards
from reference.problems import LabelingProblem
from reference.problems.checks import Bools
from reference.solutions import Certificate, LabelingSolution, Multipliers
from reference.solutions.labeling import ExplicitLabelingSolution, SaturatedLabelingSolution


class Sides(NamedTuple):
    """Eq. (4), and the two sums of eq. (5), but for the rounding of sums of positive terms."""

    upper: float
    truncated: bool
    alpha_sum: float = 0  # α = 0 is feasible.
    norm_squared: float = 0


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as an infinite bound.
def certify(
    problem: LabelingProblem, solution: LabelingSolution, seconds: float = math.inf
) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The lower bound is eq. (5) at the multipliers, once they are made feasible. The upper bound is
    eq. (4) at the W that the solution predicts with: its own if it has one, and otherwise the W of
    its multipliers as given, so that the repair cannot make a wrong solution look right.

    Both allow for rounding. After `seconds`, what is left is bounded roughly, and the certificate
    is marked as truncated.
    """
    deadline, given = time.monotonic() + seconds, multipliers.given(problem, solution)
    L, nonzero_rows = problem.Y.shape[1], multipliers.find_nonzero_rows(problem.X)
    n_zero_rows = sum(map(Fraction, problem.row_weights[~nonzero_rows]))
    constant = formulas.zero_row_constant(n_zero_rows, L, Fraction(problem.C), problem.rivals)
    if given is None:
        return outwards(-math.inf, math.inf, constant, truncated=False)

    paying = nonzero_rows & (problem.row_weights > 0)  # Multipliers of the others still move W.
    if isinstance(solution, SaturatedLabelingSolution):
        sides, least = _saturated(problem, solution, given, paying, deadline), 0.0
    else:
        sides, least = _listed(problem, solution, given, paying, deadline), -math.inf
    share, underflow = _share(problem), TINY * paying.any()
    gain = sides.alpha_sum * (1 - share) - underflow
    lower = formulas.dual_value(gain, sides.norm_squared * (1 + share)) if sides.alpha_sum else 0.0
    lower = lower if least < lower < math.inf else least
    upper = sides.upper * (1 + share) + underflow if math.isfinite(sides.upper) else math.inf
    return outwards(lower, upper, constant, sides.truncated)


def _share(problem: LabelingProblem) -> float:
    """Each of Σα, ‖W‖² and Σξ has terms of one sign, so its own rounding is this share of it."""
    return ALLOWANCE + rounding.relative_error(problem.Y.shape[1] ** 2)


def _listed(
    problem: LabelingProblem,
    solution: LabelingSolution,
    given: Multipliers,
    paying: Bools,
    deadline: float,
) -> Sides:
    alpha, sides = multipliers.feasible(given, problem), Sides(math.inf, truncated=True)
    try:
        W = weights.images(alpha, problem, deadline)
        sides = sides._replace(alpha_sum=alpha.values.sum(), norm_squared=W.norm_squared_bound)
        if isinstance(solution, ExplicitLabelingSolution):
            upper = explicit.objective(solution, problem, paying)
            return sides._replace(upper=upper, truncated=False)
        if alpha is not given:
            W = weights.images(given, problem, deadline)
    except TimeoutError:
        return sides
    if not math.isfinite(W.norm_squared):  # Otherwise every score is finite too.
        return sides._replace(truncated=False)
    drift = _drift_in_norm(given, alpha is given, W, problem)
    slack_sum, truncated = slack.slack_sum(W, problem, paying, deadline)
    upper = formulas.primal_value(W.norm_squared, slack_sum, problem.C) + drift
    return sides._replace(upper=upper, truncated=truncated)


def _drift_in_norm(
    alpha: Multipliers, is_feasible: bool, W: weights.Images, problem: LabelingProblem
) -> float:
    """Return what must join ½‖W‖² + C `slack_sum` for it to bound eq. (4) at the exact W of α.

    If margin p of the exact W is higher by e_p, its ½‖W‖² is higher by at most Σ α_p e_p. So a
    pair adds C c_i ξ + α_p e_p, and `slack_sum` took the least e_p. Where ξ stays positive and
    α_p ≤ C c_i, that is the worst for both terms together, and the second is negative.
    """
    distances = multipliers.distances(alpha, problem)
    terms = abs(alpha.values) * W.drift[alpha.rows] / distances
    if is_feasible:
        truths = W.scores(np.arange(len(problem.Y)), problem.Y) + W.errors
        terms[truths[alpha.rows] - W.scores(alpha.rows, alpha.rivals) < distances] *= -1
    return float(terms.sum() + 2 * _share(problem) * abs(terms.sum()))


def _saturated(
    problem: LabelingProblem,
    solution: SaturatedLabelingSolution,
    listed: Multipliers,
    paying: Bools,
    deadline: float,
) -> Sides:
    sweep, shape = Sweep(problem, paying), (min(problem.X.shape), 1 + problem.Y.shape[1] ** 2)
    W = weights.own_images(checked(solution.coefficients, "coefficients", shape), problem)
    try:
        slack_sum, unlisted, more = sweep.saturated(W, listed, deadline)
    except TimeoutError:  # Part of α is worth less than none.
        slack_sum = slack.rough_sum(W, problem, paying)
        return Sides(formulas.primal_value(W.norm_squared_bound, slack_sum, problem.C), True)
    alpha = multipliers.feasible(listed, problem)
    squares = weights.images(alpha, problem, more=more).norm_squared_bound
    upper = formulas.primal_value(W.norm_squared_bound, slack_sum, problem.C)
    return Sides(upper, False, unlisted + alpha.values.sum(), squares)
