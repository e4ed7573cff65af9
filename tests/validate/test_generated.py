"""On generated tables at every scale, no wrong answer passes and no right one fails.

Exact bounds say which answers are right. REFERENCE_SEEDS sets how many problems each scale has.
"""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest

import reference as ref
from experiments.benchmark import scales
from reference.solutions.decoding import all_sets

TOL = 1e-6
SEEDS = range(int(os.environ.get("REFERENCE_SEEDS", 15)))


def solved(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ref.ConvergenceWarning)
        return ref.solve(problem, time_limit=10)


def weights(problem, solution, random):
    """Yield our own answer, and others at sizes of error on both sides of the tolerance."""
    d = problem.X.shape[1]
    for size in (0, 10 ** random.uniform(-9, -5), 10 ** random.uniform(-5, -2), 0.3):

        def spoilt(A, size=size):
            return A * (1 + size * random.normal(size=A.shape))

        if hasattr(problem, "Y"):
            phi = ref.embedding(all_sets(problem.Y.shape[1]), similarity=similarity(problem))
            scores = solution.scores(np.eye(d), all_sets(problem.Y.shape[1]))
            yield {"W": spoilt(np.linalg.pinv(phi, rtol=1e-10) @ scores.T)}
        elif isinstance(problem, ref.MultiTaskProblem):
            yield {"W": spoilt(solution.W), "intercept": spoilt(solution.intercept)}
        else:
            yield {"W": spoilt(solution.W)}
        if isinstance(problem, ref.LabelingProblem):
            alpha = solution.multipliers
            yield {"alpha": np.c_[alpha.rows, alpha.rivals, spoilt(alpha.values)]}


def similarity(problem):
    return getattr(problem, "similarity", "dice")


def exact_excess(problem, candidate, best):
    """Return bounds on the candidate's suboptimality, by the better of its two objectives."""
    own = ref.certify(problem, candidate, rigorous=True)
    above = own.net_upper - best.net_upper, own.net_upper - best.net_lower
    if type(candidate).__name__ == "LabelingSolution":
        below = best.net_lower - own.net_lower, best.net_upper - own.net_lower
        above = np.minimum(above, below)
    return above[0] / best.net_upper, above[1] / (best.net_lower or 1e-300)


@pytest.mark.thorough
@pytest.mark.parametrize("scale", scales.SCALES)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_wrong_answer_passes_and_no_right_one_fails(seed, scale, record_property):
    problem, random = scales.problem(7000 + seed, scale), np.random.default_rng(seed)
    if getattr(problem, "refine", False):
        problem = replace(problem, refine=False)
    solution = solved(problem)
    best = ref.certify(problem, solution, rigorous=True)

    def status(kind, diagnose=False, **parts):
        verdict = ref.check(problem, **parts, optimum=solution, diagnose=diagnose)
        record_property(kind, verdict.status)
        return verdict

    for k, parts in enumerate(weights(problem, solution, random)):
        verdict = status("ours" if k == 0 else "spoilt", k == 2 + seed % 2, **parts)
        if best.gap == 0 and best.net_lower == 0:  # An optimum of 0 has tests of its own.
            continue
        low, high = exact_excess(problem, verdict.evidence.candidate, best)
        assert not (verdict.status == "pass" and low > TOL and "dual" not in verdict.formula)
        assert not (verdict.status == "pass" and low > 2e-3)  # α is read as C within 1e-3 of it.
        assert not (verdict.status == "fail" and high <= TOL and "infeasible" not in verdict.causes)
    if best.net_lower > 0:
        assert not status("wrong value", objective=best.net_upper * (1 + 3 * TOL))
        assert (
            status("right value", objective=best.net_lower * (1 + TOL / 9)).status != "fail"
            or best.gap > TOL / 2
        )

    for X in (problem.X, problem.X[::-1] * 0.7 + problem.X * 0.3):
        if hasattr(problem, "Y"):
            sets = all_sets(problem.Y.shape[1])
            scores = solution.scores(X, sets)
            assert status("best", predictions=sets[scores.argmax(axis=1)], X=X).status != "fail"
            worst = status("worst", predictions=sets[scores.argmin(axis=1)], X=X)
            assert not worst or np.ptp(scores, axis=1).max() <= 2e-9
        elif isinstance(problem, ref.WeightedMultiTaskProblem):
            right = solution.predict_proba(X)
            assert status("right p", probabilities=right, X=X).status != "fail"
            wrong = right**1.1 / (right**1.1).sum(axis=1, keepdims=True)
            is_clear = abs(np.log((wrong + 1e-12) / (right + 1e-12))).max() > 0.03
            assert not (is_clear and status("wrong p", probabilities=wrong, X=X))
