"""Σξ of MML eq. (4), over every sample and rival, for a W that is given by its images.

Each slack counts as many times as its row's weight c_i. The score of each truth is lowered by its
sample's error.
"""

import math
import sys
import time
from functools import partial

import numpy as np

from reference.certificate.labeling import formulas, rounding
from reference.certificate.labeling.sweep import Sweep
from reference.certificate.labeling.weights import Images
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats

SMALL = 2**18  # Up to this many samples times sets, every set is scored, and nothing is compiled.
BUDGET = 50_000_000  # Branches that one certificate may make by splitting classes of rivals.
STRETCH = 1_000_000  # After so many, the clock is read and Ctrl-C is heard.
BATCH_ENTRIES = 2**18  # Of the score tables that are held at once.


def slack_sum(
    images: Images, problem: LabelingProblem, paying: Bools, deadline: float = math.inf
) -> tuple[float, bool]:
    """Return Σξ over `paying` rows, and whether budget or time ran out, making it a loose bound."""
    Y, (m, L) = problem.Y, problem.Y.shape
    if max(m, L * L) * 2**L <= SMALL:
        sweep = Sweep(problem, paying)
        return sweep.slack_sum(partial(sweep.scores, images), images.errors), False

    from reference.certificate.labeling import listing  # This loads Numba.

    can_be_listed = formulas.RIVALS[problem.rivals].number(L) <= L
    budget, binomials = np.array([sys.maxsize if can_be_listed else BUDGET]), listing.binomials(L)
    truths, sizes = images.scores(np.arange(m), Y) - images.errors, Y.sum(axis=1)
    total, truncated, left = 0.0, False, paying.copy()
    for t in np.unique(sizes[paying]):
        rows, normalisers = np.flatnonzero(paying & (sizes == t)), _normalisers(t, problem)
        step = max(1, BATCH_ENTRIES // (min(np.count_nonzero(normalisers), L) * L))
        for batch in np.split(rows, range(step, len(rows), step)):
            if time.monotonic() >= deadline:
                return total + rough_sum(images, problem, left), True
            classes = listing.violated(images, batch, Y[batch], truths[batch], normalisers)
            sums, began = np.zeros(len(classes.base)), time.monotonic()
            walk = listing.walk(classes, binomials, budget, STRETCH, sums)
            deadline += time.monotonic() - began  # That call only compiles, which is not counted.
            for made, was_cut in walk:
                truncated, share = truncated or was_cut, rounding.relative_error(made)
                if time.monotonic() >= deadline:
                    budget[0] = 0
            weights = problem.row_weights[classes.row] / classes.normaliser
            total += (weights * sums).sum() * (1 + share)  # A class's branches are summed in turn.
            left[batch] = False
    return float(total), truncated


def rough_sum(images: Images, problem: LabelingProblem, rows: Bools) -> float:
    """Bound Σξ over `rows` at once: no margin is below -‖Wx‖, and no normaliser below 1 / √L."""
    L = problem.Y.shape[1]
    worst = 1 + np.linalg.norm(images.labels, axis=(1, 2)) + math.sqrt(L) * images.errors
    return (problem.row_weights * worst)[rows].sum() * formulas.RIVALS[problem.rivals].number(L)


def _normalisers(t: int, problem: LabelingProblem) -> Floats:
    """Return ‖φ(T) - φ(ω)‖ at [a, b] for the rivals that keep a labels of T and add b others.

    |T| = t. The entry is 0 where such sets are not rivals.
    """
    a, b = np.arange(t + 1)[:, None], np.arange(problem.Y.shape[1] - t + 1)
    distances = np.sqrt(formulas.distance_squared(a, a + b, t, problem.similarity))
    return distances * formulas.is_rival(a, a + b, t, problem.rivals)
