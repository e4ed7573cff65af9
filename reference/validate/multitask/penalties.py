"""Read off the penalty that a W is optimal under. Any declared penalty may stand for any other."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from reference.problems.checks import Floats
from reference.problems.terms import PENALTIES
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import SMALL, norm
from reference.validate.multitask.linear import Weights
from reference.validate.wording import figures

INDEPENDENT = Claim(
    "independent_tasks",
    "for a ridge penalty in place of the trace norm",
    "The tasks are learned independently, as when D or Omega stays at the identity.",
    on_the_way=True,  # The first round of the alternation gives exactly this.
)
# The swaps that have a cause of their own, by the right penalty and the one that stands for it.
SWAPS = {
    ("trace_squared", "trace"): Claim(
        "plain_trace", "for the plain trace norm instead of its square"
    ),
    ("trace", "trace_squared"): Claim(
        "squared_trace", "for the squared trace norm instead of the plain one"
    ),
    ("l21_squared", "l21"): Claim("plain_l21", "for the plain l2,1 norm instead of its square"),
    ("l21", "l21_squared"): Claim(
        "squared_l21", "for the squared l2,1 norm instead of the plain one"
    ),
    ("trace_squared", "ridge"): INDEPENDENT,
    ("trace", "ridge"): INDEPENDENT,
}


def usual_weights(here: Answer) -> Iterator[Hypothesis]:
    """Yield the weights that the usual slips lead to."""
    own, T = here.penalty.weights, len(here.objective.terms)
    n = int(np.count_nonzero(here.problem.row_weights))
    if not own or here.keeps_its_penalty:
        return
    # A safe step takes an edge's curvature for twice that at one end. So if one task alone moves,
    # the first step solves the problem with each edge counted twice.
    is_alone = bool(here.W.any(axis=0).sum() < 2)
    for name in own.keys() & {name for name, record in PENALTIES.items() if record.of_edges}:
        other = own | {name: 2 * own[name]}
        remark = "Each edge counts twice, as in a sum over a symmetric adjacency matrix."
        claim = Claim("edges_twice", f"for {here.words(other)}", remark, is_alone)
        if not (is_alone and here.passes):
            yield _tried(here, claim, other)
    is_flat = not any(G.any() for G in here.G)  # As after a long step past every margin.
    remark = f"The penalty is missing{', or has not yet shrunk W' * is_flat}."
    missing = Claim("no_penalty", "for the loss alone", remark, is_flat)
    yield Hypothesis(missing, here.without_penalty().fit().left)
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
            yield _tried(here, Claim(cause, f"for {here.words(other)}", remark), other)
    if "shared" in own:  # Other weights would have another v.
        return
    for name, weight in own.items():
        for text, top in (("1/(2 weight)", 1 / 2), ("1/weight", 1)):
            other = own | {name: top / weight}
            how = f"for {here.words(other)}, which is {text}"
            remark = "The weight is inverted, as by passing it to a library as C."
            yield _tried(here, Claim("inverted_weight", how, remark), other)
        if len(own) > 1:
            cause = "no_ridge" if PENALTIES[name].strongly_convex else "other_norm"
            claim = Claim(cause, f"for the problem without {name}={weight:.4g}")
            yield _tried(here, claim, own | {name: 0})
    for (right, wrong), claim in SWAPS.items():
        if right not in own or (claim is INDEPENDENT and min(here.W.shape) == 1):
            continue
        factors = (1, here.d, here.V.shape[1]) if claim is INDEPENDENT else (1, 2, 1 / 2)
        for factor in factors:
            said, weight = claim, factor * own[right]
            if claim is not INDEPENDENT:
                equal = weight * _radial(here, wrong) / _radial(here, right)
                how = claim.how + f", at {factor:g} times the weight" * (factor != 1)
                said = Claim(
                    claim.cause, how, f"On this data that is the same as {right}={equal:.4g}."
                )
            yield _tried(here, said, own | {right: 0, wrong: own.get(wrong, 0) + weight})


def _radial(here: Answer, name: str) -> float:
    """Return how fast a penalty of weight 1 grows along W, by Euler's theorem."""
    return PENALTIES[name].degree * here.under({name: 1}).penalty.size


def _tried(here: Answer, claim: Claim, weights: Weights) -> Hypothesis:
    return Hypothesis(claim._replace(values=tuple(weights.items())), here.under(weights).fit().left)


def fitted_weights(here: Answer) -> Iterator[Hypothesis]:
    """Yield the best weights under each way of varying them, with any ridge that is extra."""
    own = here.penalty.weights
    trials: list[list[Weights]] = [[own]] * bool(own)
    if "shared" not in own:
        each: list[Weights] = [{name: 1} for name in dict.fromkeys([*own, "ridge"])]
        trials += [[direction] for direction in each if direction.keys() != own.keys()]
        trials += [each] * (len(each) > 1 and not here.passes)
    for directions in trials:
        fit = here.fit(directions=directions)
        found = here.weights(directions, fit.amounts)
        cause, remark = "weight", "The penalty's weight or the loss's scale differs."
        if any(found[name] for name in found.keys() - own.keys()):
            cause, remark = "ridge", "The ridge term is extra."
        is_rounding = all(math.isclose(w, own.get(k, 0), rel_tol=1e-3) for k, w in found.items())
        # A solver on its way from 0 looks more penalised.
        is_heavier = any(weight > own.get(name, 0) for name, weight in found.items())
        claim = Claim(cause, f"for {here.words(found)}", remark, is_heavier, tuple(found.items()))
        if not (here.passes and is_rounding):
            yield Hypothesis(claim, fit.left, len(directions))
            if here.passes and directions == [own] and fit.left < EXACT[1] * here.true.left:
                yield from _typed(here, claim, 1 + fit.amounts[0])


def _typed(here: Answer, claim: Claim, factor: float) -> Iterator[Hypothesis]:
    """Yield the weights near a fitted multiple of the true ones that a person might have typed.

    A slow solver can stand at the optimum for another weight, but hardly for a round one. Each
    residual is multiplied by the count of numbers, as round, that lie as near to the true weight.
    """
    own = here.penalty.weights
    for (unit, power), digits in product([(1, 1), (1, -1), (max(own.values()), 1)], (1, 2, 3)):
        if (value := float(f"{unit * max(factor, 1e-300) ** power:.{digits}g}")) != unit:
            count = 1 + abs(value - unit) / 10 ** (math.floor(math.log10(value)) + 1 - digits)
            other = {name: (value / unit) ** power * weight for name, weight in own.items()}
            hypothesis = _tried(here, claim, other)
            yield hypothesis._replace(left=count * hypothesis.left)


def other_penalties(here: Answer) -> Iterator[Hypothesis]:
    """Yield each other penalty, on W or on Wᵀ, at the weight of the true one and at the best."""
    own = here.penalty.weights
    if here.v is not None or here.keeps_its_penalty:
        return
    right = min(own, key=lambda name: PENALTIES[name].smooth, default="")
    rest = {k: w for k, w in own.items() if k != right and PENALTIES[k].smooth}
    may_transpose = not (here.penalty.R.graph or here.penalty.R.box)
    for name, record in PENALTIES.items():
        if record.of_edges:  # Edges cannot be guessed.
            continue
        for transposed in (False, True)[: 1 + (record.selects_features and may_transpose)]:
            if name in own and not transposed:
                continue
            formula = record.formula.replace("W", "W'") if transposed else record.formula
            remark = f"That is {name}" + (
                " over the wrong axis." if transposed else f", which favours {record.favours}."
            )
            claim = Claim("other_norm", f"for the penalty {formula}", remark)
            if SWAPS.get((right, name)) is INDEPENDENT:
                claim = INDEPENDENT
            elif right:
                yield Hypothesis(
                    claim, here.under(rest | {name: own[right]}, transposed).fit().left
                )
            size = here.under({name: 1}, transposed).penalty.size
            start = rest | {name: (here.penalty.size or norm(here.M)) / (size or 1)}
            there = here.under(start, transposed)
            fit = there.fit(directions=[{name: 1}])
            weight = there.weights([{name: 1}], fit.amounts)[name]
            how, values = f"{claim.how}, of weight {weight:.4g}", ((name, weight),)
            yield Hypothesis(claim._replace(how=how, values=values), fit.left, 1)


def quadratic_forms(here: Answer) -> Iterator[Hypothesis]:
    """Yield quadratic penalties of other forms. Under a diagonal one, M is parallel to W."""
    W, bare = here.V[: here.d], here.without_penalty()
    for how, gradient in {
        "a penalty on the distance of W's columns from their mean": W - W.mean(axis=1)[:, None],
        "a ridge that is added to every entry of X'X, not just its diagonal": W.sum(axis=0),
    }.items():
        atom = here.atoms(1)
        atom[0, : here.d] = gradient
        yield Hypothesis(Claim("other_norm", f"for {how}"), bare.fit(atom).left, 1)
    for axis, (whom, matrix) in enumerate([("feature", "D"), ("task", "Omega")]):
        if here.is_low_rank and (count := W.shape[axis]) > 1:
            atoms = here.atoms(count)
            atoms[:, : here.d] = -2 * W * np.expand_dims(np.eye(count), 2 - axis)
            fit = bare.fit(atoms)
            how = (
                f"for a ridge penalty with a weight for each {whom}, with no coupling between them"
            )
            remark = (
                f"Only a diagonal of {matrix} is in use. The weights are {figures(fit.amounts)}."
            )
            yield Hypothesis(Claim("diagonal", how, remark, True), fit.left, count)


def singular_values(here: Answer) -> Iterator[Hypothesis]:
    """Yield the subspaces that W is held in, and other functions of its singular values."""
    own = here.penalty.weights
    if here.v is not None or not all(PENALTIES[name].spectral for name in own):
        return
    U, sigma, Vt = np.linalg.svd(here.W, full_matrices=False)
    U = np.pad(U, ((0, len(here.V) - here.d), (0, 0)))
    for rank in dict.fromkeys(int((sigma > small * sigma[0]).sum()) for small in (SMALL, 1e-10)):
        yield from _at_rank(here, U[:, :rank], sigma[:rank], Vt[:rank])


def _at_rank(here: Answer, U: Floats, sigma: Floats, Vt: Floats) -> Iterator[Hypothesis]:
    rank, weights = len(sigma), np.c_[np.arange(len(here.V)) < here.d]
    rest = here.under({"ridge": here.penalty.weights.get("ridge", 0) * here.is_low_rank})

    def off_columns(A: Floats) -> Floats:
        return weights * A - U @ (U.T @ A)

    def off_rows(A: Floats) -> Floats:
        return weights * (A - A @ Vt.T @ Vt)

    remark = "Singular values are dropped, or never regained."
    claim = Claim("rank", f"among matrices of rank {rank}, but needs a higher one", remark, True)
    held = {claim: lambda A: off_rows(off_columns(A))}
    for side, matrix, free in (("columns", "D", off_columns), ("rows", "Omega", off_rows)):
        how = f"in the {rank}-dimensional subspace that its own {side} span, but is stuck there"
        remark = (
            f"Something keeps it there: a linear constraint, or a {matrix} that has lost a "
            "direction, as it does if its update lacks the square root or its epsilon is 0."
        )
        held[Claim("subspace", how, remark, True)] = free
    for claim, free in held.items():
        if here.is_low_rank and min(here.W.shape) > 1:
            yield Hypothesis(claim, here.but(free=free).fit().left, 1)
        if rank > 1:
            fit = rest.but(free=free).fit(here.atoms(rank) - U.T[:, :, None] * Vt[:, None, :])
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
