"""Read off the penalty that a W is optimal under. Any declared penalty may stand for any other."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from reference.problems.checks import Floats
from reference.problems.terms import PENALTIES
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import atoms_for
from reference.validate.multitask.linear import Weights
from reference.validate.multitask.subgradients import SMALL, norm
from reference.validate.wording import figures

INDEPENDENT = Claim(
    "independent_tasks",
    "for a ridge penalty in place of the trace norm",
    "The tasks are learned independently, as when D or Omega stays at the identity.",
    on_the_way=True,  # The first round of the alternation gives exactly this.
)
# The norms whose squares are penalties too: the name of the square, and the words for the norm.
SQUARED = {"trace": ("trace_squared", "trace norm"), "l21": ("l21_squared", "l2,1 norm")}


def usual_weights(here: Answer) -> Iterator[Hypothesis]:
    """Yield the weights that the usual slips lead to."""
    if here.right.weights and not _keeps_its_penalty(here):
        for claim, weights in [*_rescaled(here), *_changed_one(here)]:
            yield here.tried(claim._replace(values=tuple(weights.items())), weights=weights)


def _keeps_its_penalty(here: Answer) -> bool:
    """Return whether it passes, with too slight a residual for another form of penalty."""
    M = here.right.gradient.M * (here.right.penalty.held == 0)
    return here.passes and here.true.left * here.true.size < norm(here.right.metric @ M) / 100


def _rescaled(here: Answer) -> Iterator[tuple[Claim, Weights]]:
    own, T, n = here.right.weights, len(here.terms), int((here.problem.row_weights > 0).sum())
    # A safe step takes an edge's curvature for twice that at one end. So if one task alone moves,
    # the first step solves the problem with each edge counted twice.
    is_first_step = bool(here.W.any(axis=0).sum() < 2)
    for name in own.keys() & PENALTIES:
        if PENALTIES[name].of_edges and not (is_first_step and here.passes):
            other = own | {name: 2 * own[name]}
            remark = "Each edge counts twice, as in a sum over a symmetric adjacency matrix."
            yield Claim("edges_twice", f"for {here.words(other)}", remark, is_first_step), other
    is_flat = not any(G.any() for G in here.right.gradient.G)  # As after a step past every margin.
    remark = "The penalty is missing, or has yet to shrink W." if is_flat else "It has no penalty."
    yield Claim("no_penalty", "for the loss alone", remark, is_flat), {}
    for cause, factor, same in [
        ("half_loss", 2, "a loss with an extra 1/2, or a penalty that lacks a 1/2"),
        ("double_loss", 1 / 2, "a loss that lacks a 1/2, or a penalty with an extra 1/2"),
        ("averaged_loss", n, f"a loss averaged over all {n} samples"),
        ("averaged_loss", 2 * n, f"half the loss, averaged over all {n} samples"),
        ("averaged_loss", T, f"a loss averaged over the {T} tasks"),
    ]:
        if factor > 2 or cause != "averaged_loss":
            other = {name: factor * weight for name, weight in own.items()}
            remark = f"The penalty's share is the same as under {same}."
            yield Claim(cause, f"for {here.words(other)}", remark), other


def _changed_one(here: Answer) -> Iterator[tuple[Claim, Weights]]:
    own = here.right.weights
    if "shared" in own:  # Other weights would have another v.
        return
    for name, weight in own.items():
        for text, top in (("1/(2 weight)", 1 / 2), ("1/weight", 1)):
            other = own | {name: top / weight}
            how = f"for {here.words(other)}, which is {text}"
            remark = "The weight is inverted, as by passing it to a library as C."
            yield Claim("inverted_weight", how, remark), other
        if len(own) > 1:
            cause = "no_ridge" if PENALTIES[name].strongly_convex else "other_norm"
            yield Claim(cause, f"for the problem without {name}={weight:.4g}"), own | {name: 0}

    def swapped(right: str, wrong: str, factor: float) -> Weights:
        return own | {right: 0, wrong: own.get(wrong, 0) + factor * own[right]}

    def growth(name: str) -> float:  # How fast a penalty grows along W, by Euler's theorem.
        return PENALTIES[name].degree * here.right.but(weights={name: 1}).penalty.size

    for (plain, (square, words)), factor in product(SQUARED.items(), (1, 2, 1 / 2)):
        for right, wrong, cause, how in [
            (square, plain, f"plain_{plain}", f"for the plain {words} instead of its square"),
            (plain, square, f"squared_{plain}", f"for the squared {words}, not the plain one"),
        ]:
            if right in own:
                how += "" if factor == 1 else f", at {factor:g} times the weight"
                equal = factor * own[right] * growth(wrong) / growth(right)
                remark = f"On this data that is the same as {right}={equal:.4g}."
                yield Claim(cause, how, remark), swapped(right, wrong, factor)
    for name, factor in product(own, (1, *here.W.shape)):
        if PENALTIES[name].spectral and not PENALTIES[name].smooth and min(here.W.shape) > 1:
            yield INDEPENDENT, swapped(name, "ridge", factor)


def fitted_weights(here: Answer) -> Iterator[Hypothesis]:
    """Yield the best weights: all in proportion, each alone, or all apart, with any extra ridge."""
    own = here.right.weights
    trials: list[list[Weights]] = [[own]] if own else []
    if "shared" not in own:
        each: list[Weights] = [{name: 1} for name in dict.fromkeys([*own, "ridge"])]
        trials += [[direction] for direction in each if direction.keys() != own.keys()]
        if len(each) > 1 and not here.passes:
            trials.append(each)
    for directions in trials:
        fit = here.right.fit(directions=directions)
        found = fit.weights
        if here.passes and all(math.isclose(found[k], own.get(k, 0), rel_tol=1e-3) for k in found):
            continue  # The weight may have been rounded.
        cause, remark = "weight", "The penalty's weight or the loss's scale differs."
        if any(found[name] for name in found.keys() - own.keys()):
            cause, remark = "ridge", "The ridge term is extra."
        # A solver on its way from 0 looks more penalised.
        is_heavier = any(weight > own.get(name, 0) for name, weight in found.items())
        claim = Claim(cause, f"for {here.words(found)}", remark, is_heavier, tuple(found.items()))
        yield Hypothesis(claim, fit.left, len(directions))
        if here.passes and directions == [own] and fit.left < EXACT[1] * here.true.left:
            yield from _typed(here, claim, max(found.values()) / max(own.values()))


def _typed(here: Answer, claim: Claim, factor: float) -> Iterator[Hypothesis]:
    """Yield the weights near a fitted multiple of the true ones that a person might have typed.

    A slow solver can stand at the optimum for another weight, but hardly for a round one. Each
    residual is multiplied by the count of numbers, as round, that lie as near to the true weight.
    """
    own = here.right.weights
    for (unit, power), digits in product([(1, 1), (1, -1), (max(own.values()), 1)], (1, 2, 3)):
        value = float(f"{unit * max(factor, 1e-300) ** power:.{digits}g}")
        if value != unit:
            count = 1 + abs(value - unit) / 10 ** (math.floor(math.log10(value)) + 1 - digits)
            other = {name: (value / unit) ** power * weight for name, weight in own.items()}
            found = here.tried(claim._replace(values=tuple(other.items())), weights=other)
            yield found._replace(left=count * found.left)


def other_penalties(here: Answer) -> Iterator[Hypothesis]:
    """Yield each other penalty, on W or on Wᵀ, at the weight of the true one and at the best."""
    own, penalty = here.right.weights, here.right.penalty
    if penalty.shared or _keeps_its_penalty(here):
        return
    right = min(own, key=lambda name: PENALTIES[name].smooth, default="")
    rest = {k: w for k, w in own.items() if k != right and PENALTIES[k].smooth}
    transposed = here.right.but(scope=lambda V: [V[: here.d].T], weights={})
    for name, record in PENALTIES.items():
        others = []
        if name not in own and not record.of_edges:  # Edges cannot be guessed.
            remark = f"That is {name}, which favours {record.favours}."
            claim = Claim("other_norm", f"for the penalty {record.formula}", remark)
            is_independent = record.strongly_convex and penalty.is_low_rank
            others.append((INDEPENDENT if is_independent else claim, here.right))
        if record.selects_features and not penalty.R.graph:
            how = "for the penalty " + record.formula.replace("W", "W'")
            claim = Claim("other_norm", how, f"That is {name} over the wrong axis.")
            others.append((claim, transposed))
        for claim, other in others:
            if right and claim is not INDEPENDENT:
                yield Hypothesis(claim, other.but(weights=rest | {name: own[right]}).fit().left)
            size = other.but(weights={name: 1}).penalty.size
            start = (penalty.size or norm(here.right.gradient.M)) / (size or 1)
            fit = other.but(weights=rest | {name: start}).fit(directions=[{name: 1}])
            how, values = (
                f"{claim.how}, of weight {fit.weights[name]:.4g}",
                (name, fit.weights[name]),
            )
            yield Hypothesis(claim._replace(how=how, values=(values,)), fit.left, 1)


def quadratic_forms(here: Answer) -> Iterator[Hypothesis]:
    """Yield quadratic penalties of other forms."""
    bare = here.right.but(weights={})
    W = bare.penalty.point
    for how, gradient in {
        "a penalty on the distance of W's columns from their mean": W - W.mean(axis=1)[:, None],
        "a ridge that is added to every entry of X'X, not just its diagonal": (
            W.sum(axis=0) * (np.c_[: len(W)] < here.d)
        ),
    }.items():
        yield Hypothesis(Claim("other_norm", f"for {how}"), bare.fit([gradient]).left, 1)


def singular_values(here: Answer) -> Iterator[Hypothesis]:
    """Yield the subspaces that W is held in, and other functions of its singular values."""
    penalty = here.right.penalty
    if not penalty.shared and all(record.spectral for record in penalty.records):
        U, sigma, Vt = np.linalg.svd(penalty.point, full_matrices=False)
        for rank in dict.fromkeys(
            int((sigma > share * sigma[0]).sum()) for share in (SMALL, 1e-10)
        ):
            yield from _at_rank(here, U[:, :rank], sigma[:rank], Vt[:rank])


def _at_rank(here: Answer, U: Floats, sigma: Floats, Vt: Floats) -> Iterator[Hypothesis]:
    rank, is_weight = len(sigma), np.c_[: len(U)] < here.d
    is_low_rank = here.right.penalty.is_low_rank
    ridge = {"ridge": here.right.weights.get("ridge", 0) if is_low_rank else 0}
    atoms = atoms_for(here.V, rank) - U.T[:, :, None] * Vt[:, None, :]

    def off_columns(A: Floats) -> Floats:
        return is_weight * A - U @ (U.T @ A)

    def off_rows(A: Floats) -> Floats:
        return is_weight * (A - A @ Vt.T @ Vt)

    remark = "Singular values are dropped, or never regained."
    claim = Claim("rank", f"among matrices of rank {rank}, but needs a higher one", remark, True)
    held = {claim: lambda A: off_rows(off_columns(A))}
    for side, matrix, waived in (("columns", "D", off_columns), ("rows", "Omega", off_rows)):
        how = f"in the {rank}-dimensional subspace that its own {side} span, but is stuck there"
        remark = (
            f"Something keeps it there: a linear constraint, or a {matrix} that has lost a "
            "direction, as it does if its update lacks the square root or its epsilon is 0."
        )
        held[Claim("subspace", how, remark, True)] = waived
    for claim, waived in held.items():
        if is_low_rank and min(here.W.shape) > 1:
            yield here.tried(claim, 1, waived=waived)
        if rank > 1:
            fit = here.right.but(weights=ridge, waived=waived).fit(atoms)
            yield Hypothesis(_spectral(sigma, fit.amounts), fit.left, rank)


def _spectral(sigma: Floats, derivatives: Floats) -> Claim:
    """Say how the penalty's derivatives depend on the singular values."""
    how = "for another function of the singular values"
    table = f"The derivatives are {figures(derivatives)} at singular values of {figures(sigma)}."
    if abs(derivatives[1:]).max() < 1e-3 * derivatives[0]:
        return Claim("spectral", "for the spectral norm in place of the trace norm", table)
    if derivatives.min() <= 0:
        return Claim("spectral", how, table, True)
    powers = np.diff(np.log(derivatives)) / np.diff(np.log(sigma)).clip(None, -1e-300)
    power = round(2 * float(np.clip(powers[0], -9, 9))) / 2
    if power and abs(powers - power).max() < 1e-2:
        hints = {2.0: ", as when D stands in for its inverse", -1: ", as when D lacks its root"}
        remark = f"Its derivative is the power {power:g} of each{hints.get(power, '')}. {table}"
        return Claim("spectral", how, remark, True)
    for p in (2, 1):  # D is the root of WWᵀ + εI, or the root of WWᵀ with εI added.
        A = np.column_stack([sigma**p, np.ones(len(sigma))]) / ((sigma / derivatives) ** p)[:, None]
        line = np.linalg.lstsq(A, np.ones(len(A)))[0]
        if line.min() > 0 and abs(A @ line - 1).max() < 5e-3:
            remark = f"A fixed epsilon in D or Omega may be why: shrink it towards 0. {table}"
            return Claim("smoothed", "for a smoothed trace norm", remark, True)
    return Claim("spectral", how, table, True)
