"""The named ways to misread eq. (4) of Kazawa et al."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems import LabelingProblem
from reference.problems.checks import Bools
from reference.problems.labeling import SIMILARITIES
from reference.validate import weights
from reference.validate.hypotheses import Claim
from reference.validate.labeling.conditions import Pairs, Weighted
from reference.validate.multitask.data import preparations, unit_rows
from reference.validate.multitask.linear import with_ones

Misreadings = Iterator[tuple[Claim, dict[str, Any]]]  # With the fields of a reading that differ.

FEW = 32  # Up to so many samples or label sets, each is tried as the one that was left out.
DISTANCE = "||phi(L_i) - phi(A)||"
NO_EMPTY_SET = Claim(
    "no_empty_set",
    "for the problem without the empty label set",
    "The empty set is a rival, and a possible truth, like any other.",
)
RIVALS = {
    "neighbors": Claim("neighbors", "for rivals that are only one label away (rivals='neighbors')"),
    "all": Claim("all_rivals", "for every label set as a rival (rivals='all')"),
}


def other_C(problem: LabelingProblem, other: float) -> Claim:
    """Return the claim that C is another number, with the slip that this amounts to."""
    m, C = len(problem.Y), problem.C
    how = f"for C={other:.4g} instead of C={C:.4g}"
    for value, cause, same in [
        (C / 2, "half_loss", "the same as ||W||^2 without its 1/2"),
        (2 * C, "double_loss", "the same as counting each slack twice"),
        (C / m, "averaged_loss", f"the same as slacks averaged over the {m} samples"),
        (1 / C, "inverted_weight", "1/C, as when the weight is inverted"),
    ]:
        if math.isclose(other, value, rel_tol=1e-6):
            return Claim(cause, how, f"That is {same}.", values=(("C", other),))
    return Claim("weight", how, on_the_way=other < C, values=(("C", other),))


def problems(
    problem: LabelingProblem, factors: list[float]
) -> Iterator[tuple[Claim, LabelingProblem]]:
    """Yield the problems with other weights, rivals or similarity, or these multiples of C."""
    yield from weights.misread(problem)
    for name in sorted(RIVALS.keys() - {problem.rivals}):
        yield RIVALS[name], replace(problem, rivals=name)
    for name in sorted({*SIMILARITIES} - {problem.similarity}):
        yield Claim("similarity", f"for the {name} similarity"), replace(problem, similarity=name)
    for C in (factor * problem.C for factor in factors if factor > 0):
        yield other_C(problem, C), replace(problem, C=C)


def readings(pairs: Pairs) -> Misreadings:
    """Yield each misreading, the commonest first."""
    for claim, other in problems(pairs.problem, []):
        if claim.cause != "similarity" or not isinstance(pairs, Weighted):
            yield claim, Pairs(other, pairs.given).right._asdict()
    if not (has_labels := pairs.sizes > 0).all():
        rivals = pairs.right.is_rival & has_labels
        yield NO_EMPTY_SET, {"is_rival": rivals}
        yield NO_EMPTY_SET, {"is_rival": rivals & has_labels[pairs.truth, None]}
    yield from _margins(pairs)
    how = "for one slack for each sample, as in a structured SVM"
    remark = "Eq. (4) has one for each sample and wrong label set."
    yield Claim("one_slack", how, remark), {"one_slack": True}
    yield Claim("loss", "for squared slacks"), {"squared": True}
    X = pairs.problem.X
    yield Claim("preprocessed", "for rows of X that are scaled to length 1"), {"X": unit_rows(X)}
    for name, (shift, scale) in () if sp.issparse(X) else preparations(X).items():
        yield Claim("preprocessed", f"for features that are {name}"), {"X": (X - shift) / scale}
    if isinstance(pairs, Weighted):  # Its own embedding has been verified.
        yield Claim("negated", "once it is negated", "A sign is wrong."), {"X": -X}
    else:
        how = "for a bias term, as when 1 is added to x_i.x_j"
        yield Claim("intercept", how), {"X": with_ones(X)}
        yield from _similarities(pairs)


def omissions(pairs: Pairs) -> Iterator[tuple[str, Bools]]:
    """Yield the pairs that a solver may have left out, after the words for them."""
    (m, K), L = pairs.apart.shape, pairs.sets.shape[1]
    yield "the rivals that no sample has as its set", ~np.isin(range(K), pairs.truth)
    for k in range(2, L + 1):
        yield f"the rivals with {k} labels or more", pairs.sizes >= k
        yield f"the rivals that differ from the truth in {k} labels or more", pairs.apart >= k
    for label in range(L):
        yield f"the rivals with label {label}", pairs.sets[:, label]
    for sample in range(m) if m <= FEW else (0, m - 1):
        yield f"sample {sample}, counted from 0", np.c_[:m] == sample
    for k in range(K) if K <= FEW else ():
        yield f"the rival {np.flatnonzero(pairs.sets[k]).tolist()}", np.arange(K) == k


def _margins(pairs: Pairs) -> Misreadings:
    distance, F = pairs.right.divisor, pairs.right.F[pairs.truth]
    remark = f"Eq. (4) of Kazawa et al. divides each by {DISTANCE} = sqrt(2 (1 - F))."
    for cause, how, divisor in [
        ("no_normalizer", "not divided by the distance", 1.0),
        ("margin", "divided by the square of the distance", distance**2),
        ("margin", "divided by sqrt(1 - F)", distance / math.sqrt(2)),
    ]:
        yield Claim(cause, f"for margins that are {how}", remark), {"divisor": divisor}

    targets = {"1 - F": 1 - F, "the Hamming distance": pairs.apart, DISTANCE: distance}
    divisors = {"undivided margins": 1.0, "margins": distance}
    slacks = {"": False, ", with one slack for each sample": True}
    remark = "That is margin rescaling, as in a structured SVM."
    for target, how, more in product(targets, divisors, slacks):
        changes = {"target": targets[target], "divisor": divisors[how], "one_slack": slacks[more]}
        yield Claim("margin", f"for {how} of {target}{more}", remark), changes


def _similarities(pairs: Pairs) -> Misreadings:
    """Yield those that are not declared, with their own distances and with √(2 - 2F)."""
    shared, s, t = pairs.counts
    for what, kernel in {
        "the Jaccard similarity": lambda: np.where(s + t, shared / (s + t - shared).clip(1), 1),
        "the Hamming similarity": lambda: 1 - (s + t - 2 * shared) / pairs.sets.shape[1],
        "the count of shared labels as the similarity": lambda: shared,
        "a similarity of 0, not 1, between two empty sets": lambda: pairs.right.F * (s + t > 0),
    }.items():
        F = kernel()
        for divisor in (pairs.distances(F), np.sqrt(np.where(F < 1, 2 - 2 * F, 1))[pairs.truth]):
            yield Claim("similarity", f"for {what}"), {"F": F, "divisor": divisor}
