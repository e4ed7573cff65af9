"""Bounds on the optimum of Maximal Margin Labeling (Kazawa et al.), by weak duality.

Eq. (5) at any feasible α is at most the optimum, and eq. (4) at any W is at least the optimum.
"""

import math
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling import (
    compiling,
    explicit,
    formulas,
    multipliers,
    rounding,
    slack,
    weights,
)
from reference.certificate.labeling.sweep import Sweep
from reference.certificate.reading import checked, require_same_shape
from reference.certificate.rounding import ALLOWANCE, TINY, outwards
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Matrix
from reference.solutions import Certificate, LabelingSolution, Multipliers
from reference.solutions.labeling import ExplicitLabelingSolution, SaturatedLabelingSolution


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
    deadline = compiling.now() + seconds
    require_same_shape(problem, solution.problem)
    m, L = problem.Y.shape
    nonzero_rows = find_nonzero_rows(problem.X)
    n_zero_rows = sum(map(Fraction, problem.row_weights[~nonzero_rows]))
    paying = nonzero_rows & (problem.row_weights > 0)  # Multipliers of the others still move W.
    constant = formulas.zero_row_constant(n_zero_rows, L, Fraction(problem.C), problem.rivals)
    # Each of Σα, ‖W‖² and Σξ has terms of one sign, so its own rounding is a share of it.
    share, underflow = ALLOWANCE + rounding.relative_error(L * L), TINY * paying.any()

    given = multipliers.validated(solution.multipliers, m, L)
    if not np.isfinite(given.values).all():
        return outwards(-math.inf, math.inf, constant, truncated=False)
    if isinstance(solution, SaturatedLabelingSolution):
        given = multipliers.effective(given, problem.Y, nonzero_rows, zeros=True)
        gain, squares, upper, truncated = _saturated(problem, solution, given, paying, deadline)
        lower = formulas.dual_value(gain * (1 - share) - underflow, squares * (1 + share))
        upper = upper * (1 + share) + underflow if math.isfinite(upper) else math.inf
        return outwards(lower if 0 < lower < math.inf else 0.0, upper, constant, truncated)
    given = multipliers.effective(given, problem.Y, nonzero_rows)
    alpha = multipliers.feasible(given, problem)
    lower, upper, truncated = 0.0, math.inf, False  # α = 0 is feasible.
    try:
        images = weights.images(alpha, problem, deadline)
        if alpha.values.size:
            gain = alpha.values.sum() * (1 - share) - underflow
            lower = formulas.dual_value(gain, images.norm_squared_bound * (1 + share))
        if isinstance(solution, ExplicitLabelingSolution):
            upper = explicit.objective(solution, problem, paying) * (1 + share) + underflow
        else:
            if alpha is not given:
                images = weights.images(given, problem, deadline)
            if math.isfinite(images.norm_squared):  # Then so is every score.
                drift = slack.drift_in_norm(given, alpha is given, images, problem, deadline)
                slack_sum, truncated = slack.slack_sum(images, problem, paying, deadline)
                upper = formulas.primal_value(images.norm_squared, slack_sum, problem.C)
                upper += drift + share * (upper + abs(drift)) + underflow
    except TimeoutError:
        truncated = True
    lower = lower if math.isfinite(lower) else -math.inf
    return outwards(lower, upper if math.isfinite(upper) else math.inf, constant, truncated)


def _saturated(
    problem: LabelingProblem,
    solution: SaturatedLabelingSolution,
    listed: Multipliers,
    paying: Bools,
    deadline: float,
) -> tuple[float, float, float, bool]:
    """Return Σα, the ‖W‖² of α, eq. (4) at the solution's own W, and whether time ran out."""
    shape = min(problem.X.shape), 1 + problem.Y.shape[1] ** 2
    own = weights.own_images(checked(solution.coefficients, "coefficients", shape), problem)
    try:
        slack_sum, unlisted, more = Sweep(problem).saturated(own, paying, listed, deadline)
    except TimeoutError:  # Part of α is worth less than none.
        slack_sum = slack.rough_sum(own, problem, np.flatnonzero(paying))
        return 0, 0, formulas.primal_value(own.norm_squared_bound, slack_sum, problem.C), True
    alpha = multipliers.feasible(listed, problem)
    squares = weights.images(alpha, problem, more=more).norm_squared_bound
    upper = formulas.primal_value(own.norm_squared_bound, slack_sum, problem.C)
    return unlisted + alpha.values.sum(), squares, upper, False


def find_nonzero_rows(X: Matrix) -> Bools:
    return np.diff(X.indptr) > 0 if sp.issparse(X) else X.any(axis=1)  # A problem stores no zeros.
