"""Named mistakes in the loss or the data. Each is another objective."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq, least_squares
from scipy.special import expit

from reference.errors import InputError
from reference.problems import stack
from reference.problems import terms as declared
from reference.problems.checks import Floats, Matrix
from reference.problems.terms import Targets
from reference.solutions.certainty import lengths
from reference.validate import weights
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import linear, objectives
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import MAX_ENTRIES, Conditions, norm
from reference.validate.multitask.objectives import Loss, Term, rows_of, with_ones
from reference.validate.optimum import Optimum

# Losses that are taken for ours, besides those that are declared.
FOREIGN_LOSSES = {
    Targets.SIGNS: {"exponential": Loss(lambda y, z: -y * np.exp((-y * z).clip(None, 100)))},
    Targets.CLASSES: {"one-against-the-rest logistic": Loss(lambda y, z: expit(z) - y)},
}
REVERSED_LABELS = Claim(
    "label_order",
    "for the labels in reverse order",
    "Label sets are numbered in binary from one end in one place, and from the other in another.",
)
PENALIZED = Claim(
    "penalized_intercept",
    "for a penalty that covers the intercepts",
    "A column of ones in X does that; the intercepts should be left out of the penalty.",
)


def row_weights(here: Answer) -> Iterator[Hypothesis]:
    """Yield the other readings of the row weights."""
    if not getattr(here.problem, "refine", False):
        for claim, other in weights.misread(here.problem):
            yield from here.variant(claim, terms=objectives.of(other).terms)


def sharing(here: Answer) -> Iterator[Hypothesis]:
    """Yield the problem without its shared weights, and at the weights that slips lead to."""
    problem, T = here.problem, here.problem.n_tasks
    if here.best_v is None:
        return
    claim = Claim("no_shared", "for the problem without shared weights", "That part is missing.")
    yield from here.variant(claim, weights=problem.penalties)
    for other in dict.fromkeys(problem.shared * factor for factor in (T, 1 / T, 2, 1 / 2)):
        claim = Claim("shared_weight", f"for shared={other:.4g} instead of {problem.shared:.4g}")
        yield from here.variant(claim, weights=problem.penalties | {"shared": other})
    remark = "W holds only each task's departure from them: give the sum."
    claim, V = Claim("no_shared", "once the optimum's shared weights are added", remark), +here.V
    V[: here.d] += np.tile(here.best_v, T)
    yield from here.variant(claim, V)


def edges(here: Answer) -> Iterator[Hypothesis]:
    """Yield the other readings of the edges' weights."""
    given = here.problem.edges if here.penalty.R.graph else ()
    readings = {
        0.0: Claim("edge_weights", "for edges that all weigh 1", "Their weights are ignored."),
        0.5: Claim("edge_weights", "for the square roots of the edges' weights"),
        2.0: Claim(
            "edge_weights",
            "for the squares of the edges' weights",
            "That is as when an incidence matrix holds the weights, and not their roots.",
        ),
    }
    for power, claim in readings.items() if any(w != 1 and w < 1e30 for *_, w in given) else ():
        other = [(s, t, min(weight, 1e30) ** power) for s, t, weight in given]
        yield from here.variant(claim, problem=here.problem.but(edges=other))


def bounds(here: Answer) -> Iterator[Hypothesis]:
    """Yield the problem without its bounds, or without those of one side."""
    if here.problem.bounds:
        lower, upper = here.problem.bounds
        sides = {"": None, "lower ": (None, upper), "upper ": (lower, None)}
        for side, other in sides.items():
            claim = Claim("no_bounds", f"for the problem without its {side}bounds")
            yield from here.variant(claim, problem=here.problem.but(bounds=other))


def clipping(here: Answer) -> Iterator[Hypothesis]:
    """Yield the optimum without the bounds, clipped to them. This alone costs a solve."""
    if here.penalty.held.any():
        try:
            free = Optimum.of(here.problem.but(bounds=None), 1e-9, linear.SECONDS / 4).solution
        except InputError:  # Only the bounds give it an optimum.
            return
        miss = here.V[: here.d] - linear.clipped(here.problem, free.W)
        remark = "Clipping does not give the optimum: the other weights have to make up for it."
        claim = Claim("clipped", "without the bounds, and was clipped to them afterwards", remark)
        yield Hypothesis(claim, norm(here.lengths * miss))


def conventions(here: Answer) -> Iterator[Hypothesis]:
    """Yield other ways to average the loss, to treat the intercepts, and to code two classes."""
    problem = here.problem
    s = problem.loss_scale * problem.row_weights
    if problem.task_mean:
        claim = Claim("summed_loss", "for a loss that is summed over each task's samples")
        yield from here.variant(claim, s=lambda t: s[t.rows])
        if problem.sample_weight is not None:
            how = "for a loss that is divided by each task's count of rows, not by their weights"
            counts = np.bincount(problem.task_index)[problem.task_index]
            yield from here.variant(
                Claim("weights_normalized", how), s=lambda t: (s / counts)[t.rows]
            )
    else:
        claim = Claim("averaged_loss", "for a loss that is averaged over each task's samples")
        yield from here.variant(claim, s=lambda t: t.s * problem.loss_scale / (t.s.sum() or 1))
    for claim, V, changes in _intercepts(here):
        yield from here.variant(claim, V, **changes)
    if np.isin(problem.targets, (-1, 1)).all():
        claim = Claim("zero_one_labels", "for labels of 0 and 1, where -1 and +1 are meant")
        yield from here.variant(claim, y=lambda term: (term.y + 1) / 2)
    elif problem.n_outputs == 1 and np.isin(problem.targets, (0, 1)).all():
        claim = Claim("signed_labels", "for labels of -1 and +1, not 0 and 1")
        yield from here.variant(claim, y=lambda term: 2 * term.y - 1)


def _intercepts(here: Answer, loss: Loss | None = None) -> Iterator[tuple[Claim, Floats, Any]]:
    """Yield each other treatment of the intercepts, with the V and the changes that go with it."""
    W, b, right = here.V[: here.d], here.b, here.objective
    ones = {} if right.intercept else {"X": lambda term: with_ones(term.X)}
    if right.intercept and not b.any():
        claim = Claim("no_intercept", "for the problem without intercepts")
        yield claim, W, {"X": lambda term: term.X[:, :-1], "intercept": False}
    if not right.intercept:
        if not b.any() and len(b) == len(right.terms) and not here.passes:  # Fitted, not reported.
            b = np.array([_best_intercept(term, loss or right.loss, W) for term in right.terms])
        claim = Claim("intercept", "for the problem with intercepts")
        yield from [(claim, np.vstack([W, b]), ones | {"intercept": True})] * bool(b.any())
    if here.b.any() and here.v is None:
        yield PENALIZED, np.vstack([W, here.b]), ones | {"intercept": False}


def _best_intercept(term: Term, loss: Loss, W: Floats) -> float:
    z = term.X @ W[:, term.columns]
    reach = abs(z).max(initial=0) + abs(term.y).max(initial=0) + 30

    def total(b: float) -> float:
        return float(term.s @ loss.gradient(term.y, z + b)[:, 0])

    return brentq(total, -reach, reach, disp=False) if total(-reach) < 0 < total(reach) else 0.0


def _fitting(here: Answer) -> list[str]:
    """Return the declared losses that can read these targets."""
    own = declared.LOSSES[getattr(here.problem, "loss", "multinomial")].targets
    are_counts = all(term.y.min(initial=0) >= 0 for term in here.objective.terms)
    return [
        name
        for name, loss in declared.LOSSES.items()
        if (loss.targets is own or loss.of_residual) and (are_counts or not loss.log_link)
    ]


def losses(here: Answer) -> Iterator[Hypothesis]:
    """Yield the other losses, alone and with other intercepts, as a library's defaults give."""
    if getattr(here.problem, "refine", False):
        return
    own = getattr(here.problem, "loss", "multinomial")
    others = FOREIGN_LOSSES.get(declared.LOSSES[own].targets, {})
    for name, loss in (others | {name: Loss.named(name) for name in _fitting(here)}).items():
        # A Newton step from 0 solves the squared loss, so that point must not cost a pass.
        is_newtons_step = name in declared.LOSSES and declared.LOSSES[name].strongly_convex
        if name == own or (is_newtons_step and here.passes):
            continue
        claim = Claim("loss", f"for the {name.replace('_', ' ')} loss", "", is_newtons_step)
        yield from here.variant(claim, loss=loss)
        for other, V, changes in _intercepts(here, loss) if hasattr(here.problem, "loss") else ():
            both = claim._replace(how=f"{claim.how}, and {other.how}", remark=other.remark)
            yield from here.variant(both, V, loss=loss, **changes)


def loss_parameters(here: Answer) -> Iterator[Hypothesis]:
    """Yield the best value of each parameter of a loss, from a grid and then by least squares.

    The residual is taken beside the terms that cancel in it, since a parameter can shrink them all.
    """
    own = here.problem.loss_parameters
    for name in [here.problem.loss] if here.passes else _fitting(here):
        for parameter in declared.LOSSES[name].parameters:
            known = own if name == here.problem.loss else {}

            def residual(x: Any, name: str = name, key: str = parameter, known: Any = known) -> Any:
                loss = Loss.named(name, **known | {key: np.exp(x[0])})
                fit = Conditions(replace(here.objective, loss=loss), here.V).fit()
                return fit.weighed.ravel() / (fit.terms or 1)

            grid = [np.log(known.get(parameter, 1))] + np.c_[[0] if here.passes else range(-12, 13)]
            start = min(grid, key=lambda x: np.linalg.norm(residual(x)))
            value = np.exp(_root(residual, start, 4 if here.passes else 30))
            loss = Loss.named(name, **known | {parameter: value})
            how = f"for the {name} loss with {parameter}={value:.4g}"
            how += f" instead of {known[parameter]:.4g}" if known else ""
            for hypothesis in here.variant(
                Claim("loss", how, values=((parameter, value),)), loss=loss
            ):
                yield hypothesis._replace(fitted=hypothesis.fitted + 1)


def _root(residual: Callable[[Floats], Floats], start: Floats, steps: int) -> float:
    """Return the x of least residual. That has rounding in it, so differences need a long step."""

    def derivative(x: Floats) -> Floats:
        return np.c_[residual(x + 1e-4) - residual(x)] / 1e-4

    return least_squares(residual, start, derivative, method="lm", max_nfev=steps).x[0]


def label_sets(here: Answer) -> Iterator[Hypothesis]:
    """Yield other targets in F-space."""
    Y = here.problem.Y
    yield from here.variant(REVERSED_LABELS, y=lambda t: objectives.embedded(Y[t.rows, ::-1]))
    claim = Claim("no_empty_set", "for a target of 0 where a row has no label")
    yield from here.variant(claim, y=lambda t: t.y * np.c_[Y[t.rows].any(axis=1)])


def data(here: Answer) -> Iterator[Hypothesis]:
    """Yield features that were prepared without a word, and rows that are off by one."""
    terms, d, V = here.objective.terms, here.d, here.V
    if getattr(here.problem, "refine", False):
        return
    each = " of each task" * (len(terms) > 1)
    for end, word in ((-1, "last"), (0, "first")):
        claim = Claim("rows", f"with no loss on the {word} row{each}", on_the_way=True)
        if here.passes:  # A failure has the search in `places.rows`.
            yield from here.variant(claim, s=lambda t, k=end: t.s * (t.rows != t.rows[k:][:1]))
    claim = Claim("targets", "for targets that are one row out of step with X")
    for step in (1, -1):
        yield from here.variant(claim, y=lambda term, k=step: np.roll(term.y, k, axis=0))

    def prepared(how: str, features: Any, V: Floats = V) -> Iterator[Hypothesis]:
        def new(term: Term) -> Matrix:
            X = features(term.X[:, :d])
            return with_ones(X) if here.objective.intercept else X

        return here.variant(Claim("preprocessed", f"for {how}"), V, X=new)

    yield from prepared("rows of X that are scaled to length 1", unit_rows)
    if sp.issparse(terms[0].X) or not all(len(term.rows) for term in terms):
        return
    whole = _of_all_rows(here.problem)
    for scope in ("", " within each task")[: 1 if here.passes else len(terms)]:
        for name in whole:

            def moments(X: Floats, name: str = name, scope: str = scope) -> tuple[Floats, Floats]:
                return (preparations(X) if scope else whole)[name]

            def features(X: Floats, moments: Any = moments) -> Floats:
                shift, scale = moments(X)
                return (X - shift) / scale

            yield from prepared(f"features that are {name}{scope}", features)
            # Centring alone is exact, and so is scaling unless a penalty sees it.
            if name != "centred" and (here.penalty.R.coercive or not here.passes):
                back = V.copy()
                for term in terms if scope else [terms[0]._replace(columns=np.arange(V.shape[1]))]:
                    shift, scale = moments(term.X[:, :d])
                    back[:d, term.columns] *= scale[:, None]
                    back[d:, term.columns] += shift @ V[:d, term.columns]
                how = f"features that are {name}{scope}, with W scaled back"
                yield from prepared(how, features, back)


@lru_cache(maxsize=1)  # For a loop over iterates.
def _of_all_rows(problem: Any) -> dict[str, tuple[Floats, Floats]]:
    X, counts = stack.table_of(problem.features, 1.0 * (problem.row_weights > 0))
    return preparations(X[counts > 0], counts[counts > 0])


def unit_rows(X: Matrix) -> Matrix:
    """Return X with each row that is not zero scaled to length 1."""
    return sp.diags_array(1 / np.where(sizes := lengths(X), sizes, 1)) @ X


def preparations(X: Floats, counts: Floats | None = None) -> dict[str, tuple[Floats, Floats]]:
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


def task_rows(here: Answer) -> Iterator[Hypothesis]:
    """Yield other ways to deal the rows to the tasks, or to treat them as columns of one table."""
    problem, terms = here.problem, here.objective.terms
    if len(terms) == 1 or problem.sample_weight is not None:  # These give rows one weight.
        return
    X, y = objectives.design(problem), problem.targets
    every, ends = np.arange(len(y)), np.cumsum([len(term.rows) for term in terms])
    deals = {
        "consecutive blocks of rows as the tasks": np.split(every, ends[:-1]),
        "blocks of rows of equal size as the tasks": np.array_split(every, len(terms)),
    }
    if is_small := len(terms) * X.size <= MAX_ENTRIES:
        deals["every row in every task"] = [every] * len(terms)
    for how, parts in deals.items():
        dealt = [
            Term(t.name, rows, t.columns, rows_of(X, rows), y[rows], np.full(len(rows), t.s[0]))
            for t, rows in zip(terms, parts, strict=True)
        ]
        claim = Claim("task_rows", f"for {how}", "Each row's own task is not used.")
        yield from here.variant(claim, terms=dealt)
    table, counts = stack.table_of(X)
    if not problem.loss_term.of_residual or sp.issparse(table):
        return
    if problem.intercept:
        how = "for data that is centred by the means of all rows, not each task's"
        mean = np.average(table, 0, counts)
        centred = {"X": lambda t: (t.X - mean)[:, :-1], "y": lambda t: t.y - y.mean()}
        yield from here.variant(Claim("preprocessed", how), here.V[:-1], intercept=False, **centred)
    distinct, index = np.unique(X[:], axis=0, return_inverse=True) if is_small else (y, every)
    if len(distinct) < len(y):
        filled = []
        for t in terms:
            absent = np.delete(distinct, index[t.rows], axis=0)
            more = 0, len(absent)
            targets, s = np.pad(t.y, (more, (0, 0))), np.pad(t.s, more, "edge")
            filled.append(t._replace(features=np.vstack([t.X, absent]), y=targets, s=s))
        claim = Claim("targets", "for unobserved targets that count as 0")
        yield from here.variant(claim, terms=filled)
