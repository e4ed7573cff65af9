"""The witness of Maximal Margin Labeling: its multipliers, and its own W if it has one."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from reference import verifier
from reference.certificate.labeling import multipliers
from reference.certificate.witness import embedded
from reference.certificate.witness.entries import OutOfRange, entry, finite, shortened
from reference.certificate.witness.statement import Json, rows
from reference.problems import LabelingProblem
from reference.solutions import ExplicitLabelingSolution, LabelingSolution, Multipliers
from reference.solutions.labeling import SaturatedLabelingSolution
from reference.verifier import Labeling

SPLITS = 3_000_000  # Enough to list that many violated rivals. The rest are bounded.
SATURATED_SPLITS = 12_000_000  # Where nearly all are violated. Each takes 100 of its steps.


def point(problem: LabelingProblem, model: Labeling, solution: LabelingSolution, **_: bool) -> Json:
    """Return the W that the solution predicts with."""
    given = _given(problem, solution)
    if isinstance(solution, SaturatedLabelingSolution):
        sizes, key = np.arange(1, model.L + 1), "features" if model.d <= model.n else "samples"
        vectors = embedded.by_size(solution.coefficients, min(model.n, model.d), sizes, model.L)
        return {key: rows(vectors), "splits": SATURATED_SPLITS}
    if isinstance(solution, ExplicitLabelingSolution):
        W = {"features": embedded.weights(solution, problem, problem.similarity)}
    else:
        W = {"multipliers": _listed(given, model)}
    return W | {"splits": SPLITS}


def duals(problem: LabelingProblem, model: Labeling, solution: LabelingSolution) -> Iterator[Json]:
    """Yield 0, and then the multipliers, clipped to their range."""
    yield {"multipliers": []}
    listed = _listed(multipliers.feasible(_given(problem, solution), problem), model)
    if isinstance(solution, SaturatedLabelingSolution):
        finite(solution.coefficients)  # Or there is no point to tell the unlisted ones.
        yield {"multipliers": listed, "saturated": True}
    else:
        yield {"multipliers": [[i, rival, beta] for i, rival, beta in listed if beta]}


def _given(problem: LabelingProblem, solution: LabelingSolution) -> Multipliers:
    given = multipliers.given(problem, solution)
    if given is None:
        raise OutOfRange
    return given


def _listed(alpha: Multipliers, model: Labeling) -> list[Any]:
    """Return [i, ω, β] for each α. β = α / ‖φ(L_i) - φ(ω)‖ is rounded towards 0, in digit 31."""
    listed, inwards = [], 1 - Fraction(1, 2**150)  # α = C must stay under C in intervals.
    for i, marks, value in zip(
        alpha.rows.tolist(), alpha.rivals, finite(alpha.values), strict=True
    ):
        truth, rival = model.sets[i], np.flatnonzero(marks).tolist()
        shared = len(truth.intersection(rival))
        length = verifier.distance(model.similarity, len(truth), len(rival), shared)
        size, limit = Fraction(value), model.C * model.c[i]
        if value == float(model.C) * float(model.c[i]):  # That product may have been rounded up.
            size = min(size, limit)
        beta = shortened(size * inwards / Fraction(length.high))
        listed.append([i, rival, entry(beta)])
    return listed
