"""Named mistakes in the loss, the intercepts or the problem's structure."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.problems.terms import LOSSES, Targets
from reference.validate import weights
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import linear
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import Conditions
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
    yield from _intercepts(here, here.right.loss)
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


def _intercepts(here: Answer, loss: Derivative) -> Variants:
    W, b = here.W, here.b
    if here.has_intercept and not b.any():
        yield Claim("no_intercept", "for the problem without intercepts"), {"V": W}
    if not here.has_intercept:
        if not b.any() and len(b) == len(here.terms) and not here.passes:  # Fitted, not reported.
            b = np.array([_best_intercept(term, loss, W) for term in here.terms])
        if b.any():
            yield Claim("intercept", "for the problem with intercepts"), {"V": np.vstack([W, b])}
    if here.b.any() and not here.right.penalty.shared:
        remark = "A column of ones in X does that; they should be left out of the penalty."
        claim = Claim("penalized_intercept", "for a penalty that covers the intercepts", remark)
        yield claim, {"V": np.vstack([W, b]), "scope": lambda V: [V]}


def _best_intercept(term: Term, loss: Derivative, W: Floats) -> float:
    z = term.design(W) @ W[:, term.columns]
    reach = abs(z).max(initial=0) + abs(term.y).max(initial=0) + 30

    def total(b: float) -> float:
        return float(term.s @ loss.gradient(term.y, z + b)[:, 0])

    return brentq(total, -reach, reach, disp=False) if total(-reach) < 0 < total(reach) else 0.0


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
            for other, changes in _intercepts(here, loss):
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
