"""Named mistakes in the loss or the data, which no atom can stand for.

Each is another objective, whose conditions are then read like the true one's. None costs a solve.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq
from scipy.special import expit

from reference.certificate.multitask.losses import LOSSES
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Matrix
from reference.validate import arrays, weights
from reference.validate.hypotheses import Claim
from reference.validate.multitask import objectives
from reference.validate.multitask.linear import Point
from reference.validate.multitask.objectives import Objective, Slope, Term, with_ones

MARGINS: dict[str, Slope] = {
    **{name: LOSSES[name].gradient for name in ("squared", "logistic", "hinge")},
    "squared hinge": lambda y, z: -2 * y * (1 - y * z).clip(0),
    "exponential": lambda y, z: -y * np.exp((-y * z).clip(None, 100)),
}
# For each loss, those that are taken for it.
OTHER_LOSSES: dict[str, dict[str, Slope]] = {
    "squared": {"Huber": lambda y, z: 2 * (z - y).clip(-1, 1)},
    "logistic": MARGINS,
    "hinge": MARGINS,
    "multinomial": {
        "one-against-the-rest logistic": lambda y, z: expit(z) - y,
        "squared": MARGINS["squared"],
    },
}
REVERSED_LABELS = Claim(
    "label_order",
    "for the labels in reverse order",
    "Label sets are numbered in binary from one end in one place, and from the other in another.",
)


class Variant(NamedTuple):
    """Another objective, and the candidate as it reads there."""

    claim: Claim
    objective: Objective
    V: Floats


def of_multitask(
    problem: MultiTaskProblem, right: Objective, point: Point, v: Floats | None
) -> Iterator[Variant]:
    """Yield the mistakes that a multi-task problem allows. `v` is the optimum's."""
    V = point.stacked if problem.intercept else point.W
    for claim, other in chain(weights.misread(problem), _other_sharing(problem)):
        yield Variant(claim, objectives.of_multitask(other), V)
    if v is not None:
        remark = "W holds only each task's departure from them: give the sum."
        claim = Claim("no_shared", "once the optimum's shared weights are added", remark)
        yield Variant(
            claim, right, V + np.pad(np.tile(v, problem.n_tasks), ((0, len(V) - len(v)), (0, 0)))
        )
    if problem.task_mean and problem.sample_weight is not None:
        s = problem.loss_scale * problem.row_weights
        s /= np.bincount(problem.task_index)[problem.task_index]
        how = "for a loss that is divided by each task's count of rows, not by their weights' sum"
        yield Variant(Claim("weights_normalized", how), right.changed(s=lambda t: s[t.rows]), V)
    cause, how = ("summed_loss", "summed") if problem.task_mean else ("averaged_loss", "averaged")
    toggled = objectives.of_multitask(replace(problem, task_mean=not problem.task_mean))
    yield Variant(Claim(cause, f"for a loss that is {how} over each task's samples"), toggled, V)
    yield from _intercepts(problem, right, point)
    yield from losses(right, V, problem.loss)
    yield from _labels(problem, right, V)
    yield from data(right, V)
    if problem.n_tasks == 1 or problem.sample_weight is not None:  # The rest give rows one weight.
        return
    yield from _tasks(right, V)
    if problem.loss == "squared" and not sp.issparse(problem.X):
        yield from _table_of_targets(right, V)


def _other_sharing(problem: MultiTaskProblem) -> Iterator[tuple[Claim, MultiTaskProblem]]:
    """Yield the problem without its shared weights, and at the prices that slips lead to."""
    if (price := problem.shared) is None:
        return
    claim = Claim(
        "no_shared", "for the problem without shared weights", "The shared part is missing."
    )
    yield claim, replace(problem, shared=None)
    for factor in dict.fromkeys((problem.n_tasks, 1 / problem.n_tasks, 2, 1 / 2)):
        claim = Claim("shared_weight", f"for shared={factor * price:.4g} instead of {price:.4g}")
        with suppress(InputError):  # The price is past the range of a problem's numbers.
            yield claim, replace(problem, shared=factor * price)


def losses(right: Objective, V: Floats, loss: str) -> Iterator[Variant]:
    """Yield the other losses. Newton's first step solves a squared one."""
    for name, slope in OTHER_LOSSES[loss].items():
        if name != loss:
            claim = Claim("loss", f"for the {name} loss", on_the_way=name == "squared")
            yield Variant(claim, replace(right, slope=slope), V)


def data(right: Objective, V: Floats) -> Iterator[Variant]:
    """Yield features that were prepared without a word, and targets that are a row off."""
    terms, d = right.terms, len(V) - right.intercept
    claim = Claim("targets", "for targets that are one row out of step with X")
    yield Variant(claim, right.changed(y=lambda term: np.roll(term.y, 1, axis=0)), V)
    yield Variant(claim, right.changed(y=lambda term: np.roll(term.y, -1, axis=0)), V)

    def prepared(how: str, features: list[Matrix], V: Floats = V) -> Variant:
        features = [with_ones(X) for X in features] if right.intercept else features
        changed = [term._replace(X=X) for term, X in zip(terms, features, strict=True)]
        return Variant(Claim("preprocessed", f"for {how}"), replace(right, terms=changed), V)

    own = [term.X[:, :d] for term in terms]
    yield prepared("rows of X that are scaled to length 1", [unit_rows(X) for X in own])
    if sp.issparse(own[0]) or not all(len(X) for X in own):
        return
    rows = np.concatenate([term.rows for term in terms])
    whole = np.vstack(own)[np.unique(rows, return_index=True)[1]]
    for scope, sources in (("", [whole] * len(own)), (" within each task", own))[: len(own)]:
        for name, (shifts, scales) in preparations(sources).items():
            features = [(X - m) / s for X, m, s in zip(own, shifts, scales, strict=True)]
            yield prepared(f"features that are {name}{scope}", features)
            back = V.copy()
            for term, m, s in zip(terms, shifts, scales, strict=True):
                back[:d, term.columns] *= s[:, None]
                back[d:, term.columns] += m @ V[:d, term.columns]
            if (scales != 1).any():  # Centring alone is an exact reduction, or an intercept.
                yield prepared(
                    f"features that are {name}{scope}, with W scaled back", features, back
                )


def unit_rows(X: Matrix) -> Matrix:
    """Return X with each row that is not zero scaled to length 1."""
    lengths = arrays.row_norms(X)
    return sp.diags_array(1 / np.where(lengths, lengths, 1)) @ X


def preparations(sources: list[Floats]) -> dict[str, tuple[Floats, Floats]]:
    """Return the usual shifts and scales of the features, with a row for each source."""
    means = np.array([X.mean(axis=0) for X in sources])
    spreads = np.array([X.std(axis=0) for X in sources])
    spreads, ones = np.where(spreads, spreads, 1), np.ones(means.shape)
    unbiased = spreads * np.sqrt([[len(X) / max(len(X) - 1, 1)] for X in sources])
    return {
        "centred": (means, ones),
        "standardised": (means, spreads),
        "standardised with n - 1": (means, unbiased),
        "divided by their standard deviations": (0 * means, spreads),
    }


def _intercepts(problem: MultiTaskProblem, right: Objective, point: Point) -> Iterator[Variant]:
    if problem.intercept and not point.b.any():
        plain = objectives.of_multitask(replace(problem, intercept=False))
        yield Variant(Claim("no_intercept", "for the problem without intercepts"), plain, point.W)
        return
    free = right if problem.intercept else right.changed(X=lambda term: with_ones(term.X))
    if not problem.intercept:
        b = point.b
        if not b.any() and problem.n_outputs == 1:  # They may have been fitted, and not reported.
            b = np.array([_best_intercept(term, right.slope, point.W) for term in right.terms])
        claim = Claim("intercept", "for the problem with intercepts")
        yield Variant(claim, replace(free, intercept=True), np.vstack([point.W, b]))
    if problem.shared:  # Its v would have to cover the intercepts too.
        return
    remark = "A column of ones in X does that; the intercepts should be left out of the penalty."
    claim = Claim("penalized_intercept", "for a penalty that covers the intercepts", remark)
    yield Variant(claim, replace(free, intercept=False), point.stacked)


def _best_intercept(term: Term, slope: Slope, W: Floats) -> float:
    z = term.X @ W[:, term.columns]
    reach = abs(z).max(initial=0) + abs(term.y).max(initial=0) + 30

    def total(b: float) -> float:
        return float(term.s @ slope(term.y, z + b)[:, 0])

    return brentq(total, -reach, reach, disp=False) if total(-reach) < 0 < total(reach) else 0.0


def _labels(problem: MultiTaskProblem, right: Objective, V: Floats) -> Iterator[Variant]:
    values = set(problem.targets.ravel().tolist()) if problem.n_outputs == 1 else set()
    if values == {-1, 1}:
        claim = Claim("zero_one_labels", "for labels of 0 and 1, where -1 and +1 are meant")
        yield Variant(claim, right.changed(y=lambda term: (term.y + 1) / 2), V)
    if values == {0, 1}:
        claim = Claim("signed_labels", "for labels of -1 and +1, not 0 and 1")
        yield Variant(claim, right.changed(y=lambda term: 2 * term.y - 1), V)


def _table_of_targets(right: Objective, V: Floats) -> Iterator[Variant]:
    """Yield the mistakes of treating a regression's tasks as the columns of one table."""
    X, y = (np.vstack([getattr(term, part) for term in right.terms]) for part in ("X", "y"))
    if right.intercept:
        centred = right.changed(
            X=lambda t: (t.X - X.mean(axis=0))[:, :-1], y=lambda t: t.y - y.mean()
        )
        how = "for data that is centred by the means of all rows, not of each task's"
        yield Variant(Claim("preprocessed", how), replace(centred, intercept=False), V[:-1])
    distinct, terms = np.unique(X, axis=0), []
    if len(distinct) * len(right.terms) <= 10 * len(X) and len(distinct) < len(X):
        for term in right.terms:
            seen = {row.tobytes() for row in term.X}
            absent = distinct[[row.tobytes() not in seen for row in distinct]]
            more = (0, len(absent))
            y, s = np.pad(term.y, (more, (0, 0))), np.pad(term.s, more, "edge")
            terms.append(term._replace(X=np.vstack([term.X, absent]), y=y, s=s))
        yield Variant(
            Claim("targets", "for unobserved targets that count as 0"),
            replace(right, terms=terms),
            V,
        )


def _tasks(right: Objective, V: Floats) -> Iterator[Variant]:
    """Yield other ways to deal the rows to the tasks."""
    terms = right.terms
    order = np.argsort(np.concatenate([term.rows for term in terms]))
    stack = sp.vstack if sp.issparse(terms[0].X) else np.vstack
    X, y = stack([term.X for term in terms])[order], np.vstack([term.y for term in terms])[order]
    n, sizes = len(y), np.cumsum([len(term.rows) for term in terms])
    deals = {
        "consecutive blocks of rows as the tasks": np.split(np.arange(n), sizes[:-1]),
        "blocks of rows of equal size as the tasks": np.array_split(np.arange(n), len(terms)),
    }
    if len(terms) * X.size <= 10**7:
        deals["every row in every task"] = [np.arange(n)] * len(terms)
    for how, parts in deals.items():
        dealt = [
            Term(t.name, rows, t.columns, X[rows], y[rows], np.full(len(rows), t.s[0]))
            for t, rows in zip(terms, parts, strict=True)
        ]
        claim = Claim("task_rows", f"for {how}", "Each row's own task is not used.")
        yield Variant(claim, replace(right, terms=dealt), V)
