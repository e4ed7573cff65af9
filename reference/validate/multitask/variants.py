"""Named mistakes in the loss, the data or the problem's structure. Each is another objective."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from reference.errors import InputError
from reference.problems import MultiTaskProblem, stack
from reference.problems.checks import Floats, Matrix
from reference.problems.terms import LOSSES, Targets
from reference.solutions.certainty import lengths
from reference.validate import weights
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import linear
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import MAX_ENTRIES, Conditions
from reference.validate.multitask.linear import Derivative, Term
from reference.validate.multitask.subgradients import norm
from reference.validate.optimum import Optimum

# A claim, and the fields of the conditions that it changes.
Variants = Iterator[tuple[Claim, dict[str, Any]]]

# Losses that are taken for ours, besides those that are declared.
FOREIGN_LOSSES = {
    Targets.SIGNS: {"exponential": Derivative(lambda y, z: -y * np.exp((-y * z).clip(None, 100)))},
    Targets.CLASSES: {"one-against-the-rest logistic": Derivative(lambda y, z: expit(z) - y)},
}
ZERO_ONE = Claim("zero_one_labels", "for labels of 0 and 1, where -1 and +1 are meant")
REVERSED_LABELS = Claim(
    "label_order",
    "for the labels in reverse order",
    "Label sets are numbered in binary from one end in one place, and from the other in another.",
)


def scored(variants: Callable[[Answer], Variants]) -> Callable[[Answer], Iterator[Hypothesis]]:
    """Turn a list of variants into a test for the table of mistakes."""

    def test(here: Answer) -> Iterator[Hypothesis]:
        for claim, changes in variants(here):
            yield from here.variant(claim, **changes)

    return test


def each(here: Answer, field: str, new: Callable[[Term], Any]) -> dict[str, Any]:
    """Return the change that gives each term another value of one field."""
    return {"terms": [term._replace(**{field: new(term)}) for term in here.terms]}


def of_problem(other: Any) -> dict[str, Any]:
    """Return the change to the loss and the data of another problem."""
    terms, loss = linear.terms_of(other)
    return {"terms": terms, "loss": loss}


@scored
def row_weights(here: Answer) -> Variants:
    """Yield the other readings of the row weights."""
    for claim, other in weights.misread(here.problem):
        yield claim, of_problem(other)


@scored
def sharing(here: Answer) -> Variants:
    """Yield the problem without its shared weights, and at the weights that slips lead to."""
    problem, T = here.problem, here.problem.n_tasks
    if here.right.v is not None:
        how, remark = "for the problem without shared weights", "That part is missing."
        yield Claim("no_shared", how, remark), {"weights": problem.penalties}
        for other in dict.fromkeys(problem.shared * factor for factor in (T, 1 / T, 2, 1 / 2)):
            how = f"for shared={other:.4g} instead of {problem.shared:.4g}"
            changed = problem.penalties | {"shared": other}
            v = linear.best_v(linear.penalty(problem, changed), here.W, here.right.v)[0]
            yield Claim("shared_weight", how), {"weights": changed, "v": v}


@scored
def edges(here: Answer) -> Variants:
    """Yield the other readings of the edges' weights."""
    given = here.problem.edges if here.right.penalty.R.graph else ()
    if all(weight == 1 for *_, weight in given):
        return
    for power, what, remark in [
        (0.0, "edges that all weigh 1", "Their weights are ignored."),
        (0.5, "the square roots of the edges' weights", ""),
        (2.0, "the squares of the edges' weights", "An incidence matrix should hold their roots."),
    ]:
        other = here.problem.but(edges=[(s, t, min(w, 1e30) ** power) for s, t, w in given])
        yield Claim("edge_weights", f"for {what}", remark), {"problem": other}


@scored
def bounds(here: Answer) -> Variants:
    """Yield the problem without its bounds, or without those of one side."""
    if here.problem.bounds:
        lower, upper = here.problem.bounds
        for side, other in {"": None, "lower ": (None, upper), "upper ": (lower, None)}.items():
            claim = Claim("no_bounds", f"for the problem without its {side}bounds")
            yield claim, {"problem": here.problem.but(bounds=other)}


def clipping(here: Answer) -> Iterator[Hypothesis]:
    """Yield the optimum without the bounds, clipped to them. This alone costs a solve."""
    if here.right.penalty.held.any():
        try:
            free = Optimum.of(here.problem.but(bounds=None), 1e-9, linear.SECONDS / 4).solution
        except InputError:  # Only the bounds give it an optimum.
            return
        miss = here.right.lengths[: here.d] * (here.W - free.W.clip(*here.problem.box))
        remark = "Clipping does not give the optimum: the other weights have to make up for it."
        claim = Claim("clipped", "without the bounds, and was clipped to them afterwards", remark)
        yield Hypothesis(claim, norm(miss) / here.true.size)


@scored
def conventions(here: Answer) -> Variants:
    """Yield other ways to average the loss, to treat the intercepts, and to code two classes."""
    problem = here.problem
    if problem.task_mean:
        claim = Claim("summed_loss", "for a loss that is summed over each task's samples")
        yield claim, of_problem(problem.but(task_mean=False))
        if problem.sample_weight is not None:
            how = "for a loss that is divided by each task's count of rows, not by their weights"
            s = problem.loss_scale * problem.row_weights
            s /= np.bincount(problem.task_index)[problem.task_index]
            yield Claim("weights_normalized", how), each(here, "s", lambda term: s[term.rows])
    else:
        claim = Claim("averaged_loss", "for a loss that is averaged over each task's samples")
        yield claim, of_problem(problem.but(task_mean=True))
    yield from _intercepts(here)
    if np.isin(problem.targets, (-1, 1)).all():
        yield ZERO_ONE, each(here, "y", lambda term: (term.y + 1) / 2)
    elif problem.n_outputs == 1 and np.isin(problem.targets, (0, 1)).all():
        claim = Claim("signed_labels", "for labels of -1 and +1, not 0 and 1")
        yield claim, each(here, "y", lambda term: 2 * term.y - 1)


def positive_intercepts(here: Answer) -> Iterator[Hypothesis]:
    """Yield labels of 0 and 1, if intercepts alone have brought a margin loss as low as it goes."""
    V, problem = here.V, here.problem
    if here.has_intercept and problem.loss_term.targets is Targets.SIGNS:
        z = np.concatenate([term.design(V) @ V[:, term.columns[0]] for term in here.terms])
        b = np.repeat(V[-1], [len(term.rows) for term in here.terms])
        if (problem.targets < 0).mean() >= 1 / 4 and z.min() >= 0.99 and all(abs(z - b) <= b / 2):
            remark = "Its intercepts put every sample in the positive class."
            yield Hypothesis(ZERO_ONE._replace(remark=remark), 0.0)


def _intercepts(here: Answer) -> Variants:
    W, b = here.W, here.b
    if here.has_intercept and not b.any():
        yield Claim("no_intercept", "for the problem without intercepts"), {"V": W}
    if not here.has_intercept:
        if not (b.any() or here.passes) and here.right.loss.of_residual:
            # Least squares may have fitted intercepts that are not reported.
            pairs = zip(here.right.gradient.G, here.terms, strict=True)
            b = np.array([G.sum() / (2 * term.s.sum() or 1) for G, term in pairs])
        if b.any():
            yield Claim("intercept", "for the problem with intercepts"), {"V": np.vstack([W, b])}
    if here.b.any() and not here.right.penalty.shared:
        remark = "A column of ones in X does that; they should be left out of the penalty."
        claim = Claim("penalized_intercept", "for a penalty that covers the intercepts", remark)
        yield claim, {"V": np.vstack([W, b]), "scope": lambda V: [V]}


def _fitting(here: Answer) -> list[str]:
    """Return the declared losses that can read these targets."""
    own = linear.loss_term(here.problem).targets
    are_counts = all(term.y.min(initial=0) >= 0 for term in here.terms)
    return [
        name
        for name, loss in LOSSES.items()
        if (loss.targets is own or loss.of_residual) and (are_counts or not loss.log_link)
    ]


@scored
def losses(here: Answer) -> Variants:
    """Yield the other losses, alone and with other intercepts, as a library's defaults give."""
    if here.ours is None:  # Stage 2 has no loss of that kind.
        return
    own = linear.loss_term(here.problem)
    declared = {name: Derivative.named(name) for name in _fitting(here) if LOSSES[name] is not own}
    for name, loss in (FOREIGN_LOSSES.get(own.targets, {}) | declared).items():
        # A Newton step from 0 solves the squared loss, so that point must not cost a pass.
        is_newtons_step = name in LOSSES and LOSSES[name].strongly_convex
        if is_newtons_step and here.passes:
            continue
        claim = Claim("loss", f"for the {name.replace('_', ' ')} loss", "", is_newtons_step)
        yield claim, {"loss": loss}
        if isinstance(here.problem, MultiTaskProblem):
            for other, changes in _intercepts(here):
                both = claim._replace(how=f"{claim.how}, and {other.how}", remark=other.remark)
                yield both, changes | {"loss": loss}


def loss_parameters(here: Answer) -> Iterator[Hypothesis]:
    """Yield the best value of each parameter of a loss, from a grid and then by Newton's method."""

    def under(name: str, known: dict[str, float], parameter: str, value: float) -> Conditions:
        return here.right.but(loss=Derivative.named(name, **known | {parameter: value}))

    for name in [here.problem.loss] if here.passes else _fitting(here):
        known = here.problem.loss_parameters if name == here.problem.loss else {}
        for parameter in LOSSES[name].parameters:
            at, value = partial(under, name, known, parameter), known.get(parameter, 1)
            if not here.passes:
                value = min(value * np.exp(range(-12, 13)), key=lambda x: at(x).fit().left)
            for _ in range(10):
                there = at(value)
                atom = (at(value * 1.0001).gradient.M - there.gradient.M) / 0.0001
                growth = np.clip(there.fit([atom]).amounts.item(), -0.7, 2)
                value *= 1 + growth
                if abs(growth) < 1e-9:
                    break
            how = f"for the {name} loss with {parameter}={value:.4g}"
            how += f" instead of {known[parameter]:.4g}" if known else ""
            claim = Claim("loss", how, values=((parameter, value),))
            for found in here.variant(claim, loss=at(value).loss):
                yield found._replace(fitted=found.fitted + 1)


@scored
def label_sets(here: Answer) -> Variants:
    """Yield other targets in F-space."""
    Y = here.problem.Y
    yield REVERSED_LABELS, of_problem(here.problem.but(Y=Y[:, ::-1]))
    claim = Claim("no_empty_set", "for a target of 0 where a row has no label")
    yield claim, each(here, "y", lambda term: term.y * Y[term.rows].any(axis=1, keepdims=True))


@scored
def data(here: Answer) -> Variants:
    """Yield rows that are off by one, and features that were prepared without a word."""
    if here.passes:  # A failure has the search in `places.rows`.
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
    R = here.right.penalty.R
    for name, (shift, scale) in preparations(X[counts > 0], counts[counts > 0]).items():
        prepare = partial(_standardised, shift, scale)
        prepared = {"terms": [term._replace(prepare=prepare) for term in here.terms]}
        yield Claim("preprocessed", f"for features that are {name}"), prepared
        # Centring alone is exact, and so is scaling unless a penalty sees it.
        if (scale != 1).any() and (R.coercive or not here.passes):
            V = np.vstack([here.W * scale[:, None], here.V[here.d :] + shift @ here.W])
            v = None if here.right.v is None else linear.best_v(R, V[: here.d], here.right.v)[0]
            how = f"for features that are {name}, with W scaled back"
            yield Claim("preprocessed", how), prepared | {"V": V, "v": v}


def _standardised(shift: Floats, scale: Any, X: Floats) -> Floats:
    return (X - shift) / scale


def unit_rows(X: Matrix) -> Matrix:
    """Return X with each row that is not zero scaled to length 1."""
    sizes = lengths(X)
    return sp.diags_array(1 / np.where(sizes, sizes, 1)) @ X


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


@scored
def task_rows(here: Answer) -> Variants:
    """Yield other ways to deal the rows to the tasks, or to treat them as columns of one table."""
    problem, T = here.problem, len(here.terms)
    X, y = problem.features, problem.targets
    if T == 1:
        return
    how, remark = "for consecutive blocks of rows as the tasks", "Each row's own task is not used."
    order = problem.task_index.argsort(kind="stable")
    with suppress(InputError):  # A task may be left without a class.
        yield Claim("task_rows", how, remark), of_problem(problem.but(tasks=problem.tasks[order]))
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
