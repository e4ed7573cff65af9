"""Named mistakes in the data: in the targets, in the features, or in which task has a row."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems import stack
from reference.problems.checks import Floats, Matrix
from reference.solutions.certainty import lengths
from reference.validate.hypotheses import Claim
from reference.validate.multitask import linear
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import MAX_ENTRIES
from reference.validate.multitask.linear import Term
from reference.validate.multitask.variants import Variants, each, of_problem, scored

Preparations = dict[str, tuple[Floats, Floats]]  # A shift and a scale for each feature, by name.
REVERSED_LABELS = Claim(
    "label_order",
    "for the labels in reverse order",
    "Label sets are numbered in binary from one end in one place, and from the other in another.",
)


@scored
def label_sets(here: Answer) -> Variants:
    """Yield other targets in F-space."""
    Y = here.problem.Y
    yield REVERSED_LABELS, of_problem(here.problem.but(Y=Y[:, ::-1]))
    claim = Claim("no_empty_set", "for a target of 0 where a row has no label")
    yield claim, each(here, "y", lambda term: term.y * Y[term.rows].any(axis=1, keepdims=True))


@scored
def preparation(here: Answer) -> Variants:
    """Yield rows that are off by one, and features that were prepared without a word."""
    if here.passes:  # A failure has the search in `factors.rows`.
        claim = Claim("rows", "with no loss on the last row of each task")
        yield claim, each(here, "s", lambda term: term.s * (term.rows != term.rows[-1:]))
        claim = Claim("rows", "with no loss on the first row of each task")
        yield claim, each(here, "s", lambda term: term.s * (term.rows != term.rows[:1]))
    claim = Claim("targets", "for targets that are one row out of step with X")
    yield claim, each(here, "y", lambda term: np.roll(term.y, 1, axis=0))
    yield claim, each(here, "y", lambda term: np.roll(term.y, -1, axis=0))
    claim = Claim("preprocessed", "for rows of X that are scaled to length 1")
    yield claim, each(here, "prepare", lambda _: unit_rows)
    X, counts = stack.table_of(here.problem.features, 1.0 * (here.problem.row_weights > 0))
    if sp.issparse(X):
        return
    whole = preparations(X[counts > 0], counts[counts > 0])
    yield from _prepared(here, "", [whole] * len(here.terms))
    if not here.passes and len(here.terms) > 1 and all(len(term.rows) for term in here.terms):
        own = [preparations(term.design(here.W)) for term in here.terms]
        yield from _prepared(here, " within each task", own)


def _prepared(here: Answer, where: str, by_term: list[Preparations]) -> Variants:
    """Yield each way to shift and scale the features, with W as it is and scaled back."""
    R, d = here.right.penalty.R, here.d
    for name in by_term[0]:
        terms, V = [], here.V.copy()
        for term, (shift, scale) in zip(here.terms, (own[name] for own in by_term), strict=True):
            terms.append(term._replace(prepare=partial(_standardised, shift, scale)))
            V[d:, term.columns] += shift @ here.W[:, term.columns]
            V[:d, term.columns] *= scale[:, None]
        claim = Claim("preprocessed", f"for features that are {name}{where}")
        yield claim, {"terms": terms}
        # Centring alone is exact, and so is scaling unless a penalty sees it.
        if (scale != 1).any() and (R.coercive or not here.passes):
            v = None if here.right.v is None else linear.best_v(R, V[:d], here.right.v)[0]
            back = claim._replace(how=f"{claim.how}, with W scaled back")
            yield back, {"terms": terms, "V": V, "v": v}


def _standardised(shift: Floats, scale: Any, X: Floats) -> Floats:
    return (X - shift) / scale


def unit_rows(X: Matrix) -> Matrix:
    """Return X with each row that is not zero scaled to length 1."""
    sizes = lengths(X)
    return sp.diags_array(1 / np.where(sizes, sizes, 1)) @ X


def preparations(X: Floats, counts: Floats | None = None) -> Preparations:
    """Return the usual shifts and scales of the features, where a row may count several times."""
    mean, n = np.average(X, 0, counts), len(X) if counts is None else counts.sum()
    spread = np.sqrt(np.average(np.square(X - mean), 0, counts))
    spread = np.where(spread, spread, 1)
    return {
        "centred": (mean, np.ones(len(mean))),
        "standardised": (mean, spread),
        "standardised with n - 1": (mean, spread * np.sqrt(n / max(n - 1, 1))),
        "divided by their standard deviations": (0 * mean, spread),
    }


@scored
def task_rows(here: Answer) -> Variants:
    """Yield other ways to deal the rows to the tasks, or to treat them as columns of one table."""
    problem, T = here.problem, len(here.terms)
    X, y = problem.features, problem.targets
    if T == 1:
        return
    deals = {
        "consecutive blocks of rows": np.sort(problem.task_index),
        "blocks of rows of equal size": np.sort(np.arange(len(y)) % T),
    }
    remark = "Each row's own task is not used."
    for how, task in deals.items():
        claim = Claim("task_rows", f"for {how} as the tasks", remark)
        yield claim, {"terms": linear.terms_of(problem, task)[0]}
    if T * X.size <= MAX_ENTRIES:
        every, features, s = np.arange(len(y)), linear.with_ones(X[:]), linear.row_scales(problem)
        terms = [Term(every, term.columns, features, y, s) for term in here.terms]
        yield Claim("task_rows", "for every row in every task", remark), {"terms": terms}
    table, counts = stack.table_of(X)
    if not problem.loss_term.of_residual or sp.issparse(table):
        return
    if problem.intercept:
        how = "for data that is centred by the means of all rows, not each task's"
        prepare = partial(_standardised, np.average(table, 0, counts), 1)
        centred = [term._replace(prepare=prepare, y=term.y - y.mean()) for term in here.terms]
        yield Claim("preprocessed", how), {"terms": centred, "V": here.W}
    if T * X.size <= MAX_ENTRIES and problem.sample_weight is None:
        distinct, index = np.unique(X[:], axis=0, return_inverse=True)
        features, filled = linear.with_ones(distinct), []
        for term in here.terms:
            targets, s = np.zeros((len(distinct), 1)), np.full(len(distinct), term.s[0])
            targets[index[term.rows]] = term.y
            filled.append(term._replace(features=features, y=targets, s=s))
        if len(distinct) < len(y):
            yield Claim("targets", "for unobserved targets that count as 0"), {"terms": filled}
