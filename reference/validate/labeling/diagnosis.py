"""Find out why a candidate for Maximal Margin Labeling is not optimal."""

import math
from dataclasses import replace

import numpy as np

from reference.problems import LabelingProblem
from reference.validate.hypotheses import Hypothesis, Inquiry
from reference.validate.labeling import embeddings
from reference.validate.labeling import svm as mml_svm
from reference.validate.labeling.candidates import Alpha, Explicit, norm_squared
from reference.validate.labeling.svm import Reading, Svm
from reference.validate.multitask import linear
from reference.validate.optimum import Excess, Optimum
from reference.validate.verdict import Finding

MAX_ENTRIES = 4_000_000  # Of a variant of eq. (4) that is written out constraint by constraint.

NO_NORMALIZER = Hypothesis(
    "no_normalizer",
    "margins that are not divided by ||phi(L_i) - phi(A)||",
    "Eq. (4) of Kazawa et al. divides each margin by that distance.",
)
NO_EMPTY_SET = Hypothesis(
    "no_empty_set",
    "the problem without the empty label set",
    "The empty set is a rival, and a possible truth, like any other.",
)


READINGS = [
    (NO_NORMALIZER, Reading(normalized=False)),
    (NO_EMPTY_SET, Reading(empty_rival=False, empty_truth=False)),
    (NO_EMPTY_SET, Reading(empty_rival=False)),
]


def variants(problem: LabelingProblem) -> list[tuple[Hypothesis, LabelingProblem]]:
    """Return the other rivals and the other similarity."""
    rivals = (
        Hypothesis("neighbors", "rivals that are only one label away (rivals='neighbors')")
        if problem.rivals == "all"
        else Hypothesis("all_rivals", "every label set as a rival (rivals='all')")
    )
    similarity = "cosine" if problem.similarity == "dice" else "dice"
    return [
        (rivals, replace(problem, rivals="neighbors" if problem.rivals == "all" else "all")),
        (
            Hypothesis("similarity", f"the {similarity} similarity"),
            replace(problem, similarity=similarity),
        ),
    ]


def diagnose(
    optimum: Optimum, candidate: Alpha | Explicit, excess: float, tol: float
) -> list[Finding]:
    """Return the causes of a failure, the likeliest first."""
    problem, inquiry = optimum.problem, Inquiry(optimum, excess, tol)
    size = candidate.norm_squared(problem)
    if not size:
        return [Finding("zero", "Its W is all zeros: the solver never left its start.")]

    def misfit(other: Optimum) -> float:
        score = candidate.score(other)
        return min(score.by_primal.high, score.by_dual.high)

    def scaled(factor: float) -> LabelingProblem:
        return replace(problem, C=factor * problem.C)

    is_alpha = isinstance(candidate, Alpha)
    if isinstance(candidate, Alpha):  # The largest multiplier is C, unless the data is separable.
        factor = candidate.multipliers.values.max() / problem.C
        if factor > 0 and abs(factor - 1) > 1e-6:
            other = inquiry.solve(scaled(factor), optimum.solution)
            inquiry.record(other_price(problem, other.problem), misfit(other))
    for hypothesis, variant in variants(problem)[: 2 if is_alpha else 1]:
        if not inquiry.settled and inquiry.has_time():
            inquiry.record(hypothesis, misfit(inquiry.solve(variant, optimum.solution)))
    for hypothesis, reading in READINGS:
        if not inquiry.settled and inquiry.has_time():
            inquiry.record(hypothesis, excess_under(reading, candidate, inquiry).high)
    if not inquiry.settled and not is_alpha and inquiry.has_time(5):
        best, fit = inquiry.search(
            scaled, misfit, lambda other: norm_squared(other.solution.multipliers, problem) - size
        )
        inquiry.record(other_price(problem, best), fit)
    return inquiry.findings(" by eq. (5)" * is_alpha)


def other_price(problem: LabelingProblem, other: LabelingProblem) -> Hypothesis:
    """Return the hypothesis that C is that of `other`, with the mistake that this amounts to."""
    m, C = len(problem.Y), problem.C
    named = [
        (C / 2, "half_loss", "That is the same as ||W||^2 without its 1/2."),
        (2 * C, "double_loss", "That is the same as counting each slack twice."),
        (C / m, "averaged_loss", f"That is the same as slacks averaged over the {m} samples."),
        (1 / C, "inverted_weight", "That is 1/C, so the weight is probably inverted."),
    ]
    matches = (entry[1:] for entry in named if math.isclose(other.C, entry[0], rel_tol=1e-3))
    cause, remark = next(matches, ("weight", ""))
    return Hypothesis(cause, f"C={other.C:.4g} instead of C={C:.4g}", remark)


def excess_under(reading: Reading, candidate: Alpha | Explicit, inquiry: Inquiry) -> Excess:
    """Return the candidate's suboptimality under a reading of eq. (4), in its own embedding."""
    problem = inquiry.optimum.problem
    own = candidate.own if isinstance(candidate, Explicit) else None
    if mml_svm.entries(problem, own.phi.shape[1] if own else None) > MAX_ENTRIES:
        inquiry.complete = False
        return Excess(0, math.inf)
    svm = Svm.of(problem, reading, *((own.sets, own.phi) if own else embeddings.exact(problem)))
    if not len(svm.Z):
        return Excess(0, math.inf)
    optimum = inquiry.solve(svm.problem())

    if isinstance(candidate, Explicit):
        W = candidate.own.W
        w = (W @ svm.basis).reshape(-1, 1)
        unseen = (np.square(W).sum() - np.square(w).sum()) / 2
        value = linear.objective(optimum.problem, linear.Point(w, np.zeros(1)))
        return optimum.excess(value + unseen)
    # Multipliers are judged by the W that they stand for, which is unique.
    given = candidate.multipliers.to_dict()
    rivals = (tuple(np.flatnonzero(rival).tolist()) for rival in svm.rivals)
    w = (
        np.array([given.get(key, 0.0) for key in zip(svm.rows.tolist(), rivals, strict=True)])
        @ svm.Z
    )
    least = np.square(w - optimum.solution.W[:, 0]).sum() / 2
    return optimum.relative(0, least + optimum.upper - optimum.lower)
