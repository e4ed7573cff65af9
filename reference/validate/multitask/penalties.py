"""Read off the penalty that a W is optimal under."""

from collections.abc import Iterator

import numpy as np

from reference.problems.checks import Floats
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.conditions import Conditions
from reference.validate.multitask.norms import Confined, GroupNorm, Norm, Penalty, TraceNorm
from reference.validate.wording import figures

NONE, RIDGE = Penalty(), Penalty(ridge=1)
INDEPENDENT = Claim(
    "independent_tasks",
    "for a ridge penalty in place of the trace norm",
    "The tasks are learned independently, as when D or Omega stays at the identity.",
    on_the_way=True,  # The first round of the alternation gives exactly this.
)
GROUPS: dict[int | tuple[()], tuple[str, str]] = {
    1: ("the sum of the 2-norms of W's rows", "as when only the diagonal of D is kept"),
    0: ("the sum of the 2-norms of W's columns", "as when only the diagonal of Omega is kept"),
    (): ("the sum of the absolute values of W", "as when entries are shrunk, not singular values"),
}
SPARSE = {
    1: "That is l21: a feature is dropped from all the tasks at once.",
    0: "That is l21 over the wrong axis: it should drop features, which are W's rows.",
    (): "That is l1: each entry is shrunk alone.",
}


def times(penalty: Penalty, factor: float) -> Penalty:
    """Return a multiple of the whole penalty."""
    return Penalty(*(factor * weight for weight in penalty))


def named(here: Conditions, n: int, T: int) -> Iterator[Hypothesis]:
    """Yield the weights that the usual slips lead to, for n samples in T tasks."""
    own = here.penalty
    alpha, beta, gamma = own.trace_squared, own.trace, own.ridge

    def tried(cause: str, other: Penalty, remark: str) -> Hypothesis:
        claim = Claim(cause, f"for {here.objective.weights(other)}", remark)
        return Hypothesis(claim, here.under(other).fit().left)

    is_flat = not any(G.any() for G in here.slopes)  # As after a long step past every margin.
    remark = f"The penalty is missing{', or has not yet shrunk W' * is_flat}."
    missing = Claim("no_penalty", "for the loss alone", remark, is_flat)
    yield Hypothesis(missing, here.under(NONE).fit().left)
    for cause, factor, same in [
        ("half_loss", 2, "a loss with an extra 1/2, or a penalty that lacks a 1/2"),
        ("double_loss", 1 / 2, "a loss that lacks a 1/2, or a penalty with an extra 1/2"),
        ("averaged_loss", n, f"a loss averaged over all {n} samples"),
        ("averaged_loss", 2 * n, f"half the loss, averaged over all {n} samples"),
        ("averaged_loss", T, f"a loss averaged over the {T} tasks"),
    ]:
        if factor > 2 or cause != "averaged_loss":
            yield tried(cause, times(own, factor), f"That is the same as {same}.")
    name, weight = next((k, w) for k, w in own._asdict().items() if w)
    for text, top in (("1/(2 weight)", 1 / 2), ("1/weight", 1)):
        remark = f"That is {text}, as when the weight is inverted by passing it to a library as C."
        yield tried("inverted_weight", own._replace(**{name: top / weight}), remark)
    for name, cause in (("ridge", "no_ridge"), ("l21", "other_norm"), ("l1", "other_norm")):
        if (weight := getattr(own, name)) and any((rest := own._replace(**{name: 0})).norms):
            claim = Claim(cause, f"for the problem without {name}={weight:.4g}")
            yield Hypothesis(claim, here.under(rest).fit().left)
    if own.shared or not (alpha or beta):
        return
    if not (alpha and beta):
        slope = 2 * here.norm.value  # Of the square, at this W.
        cause, what, same = (
            "plain_trace",
            "plain trace norm instead of its square",
            f"trace_squared={alpha / slope:.4g}",
        )
        if beta:
            cause, what, same = (
                "squared_trace",
                "squared trace norm instead of the plain one",
                f"trace={beta * slope:.4g}",
            )
        for factor, half in (
            (1, ""),
            (2, ", at twice the weight"),
            (1 / 2, ", at half the weight"),
        ):
            remark = f"On this data that is the same as {same}." * (factor == 1)
            other = Penalty(factor * beta, factor * alpha, ridge=gamma)
            yield Hypothesis(
                Claim(cause, f"for the {what}{half}", remark), here.under(other).fit().left
            )
    for size in dict.fromkeys((1, here.d, here.V.shape[1])):
        if min(here.d, here.V.shape[1]) > 1:  # The two norms are one for a single row or column.
            other = Penalty(ridge=gamma + size * (alpha + beta))
            yield Hypothesis(INDEPENDENT, here.under(other).fit().left)


def fitted(here: Conditions) -> Iterator[Hypothesis]:
    """Yield the best weights under each way of varying them."""
    own = here.penalty
    norms = own.norms if here.level(own) else Penalty(trace=1)
    trials = [
        (NONE, [own]),
        (own._replace(ridge=0), [RIDGE]),
        (Penalty(ridge=own.ridge), [norms]),
        (NONE, [RIDGE]),
        (NONE, [norms, RIDGE]),
    ]
    for base, directions in trials[:1] if own.shared else trials:
        found, left = here.under(base).fit_weights(*directions)
        claim = reweighted(here, found)
        if here.level(own) and not here.level(found) and not own.is_sparse:
            claim = INDEPENDENT._replace(how=f"{INDEPENDENT.how}, with ridge={found.ridge:.4g}")
        yield Hypothesis(claim, left, len(directions))


def reweighted(here: Conditions, found: Penalty) -> Claim:
    """Return the claim that the weights are these. A solver on its way looks more penalised."""
    own, cause, remark = here.penalty, "weight", "The penalty's weight or the loss's scale differs."
    if found.ridge < 0:
        remark = "The penalty has the wrong sign."
    elif found.ridge and not own.ridge:
        cause, remark = "ridge", "The ridge term is extra."
    is_heavier = any(new > old for new, old in zip(found, own, strict=True))
    return Claim(cause, f"for {here.objective.weights(found)}", remark, is_heavier)


def other_norms(here: Conditions) -> Iterator[Hypothesis]:
    """Yield each other norm, at the weight of the true one and at the best weight."""
    own, W = here.penalty, here.own
    norms: dict[tuple[str, str], Norm] = {}
    if own.is_sparse:
        norms["the trace norm", "Singular values are shrunk, not rows or entries."] = here.trace
    for axis, (what, when) in GROUPS.items():
        remark = SPARSE[axis] if own.is_sparse else f"That is {when}."
        norms[what, remark] = GroupNorm(W, axis, here.lengths[: here.d])
    form = own.norms if own.trace_squared else Penalty(trace=here.level(own))
    rest = Penalty(ridge=own.ridge * any(form))
    for (what, remark), norm in norms.items():
        claim = Claim("other_norm", f"for a penalty on {what}", remark)
        if any(form):
            yield Hypothesis(claim, here.under(form._replace(ridge=own.ridge), norm).fit().left)
        found, left = here.under(rest, norm).fit_weights(form if any(form) else Penalty(trace=1))
        if own.is_sparse:
            claim = claim._replace(how=f"{claim.how}, of weight {found.trace:.4g}")
        yield Hypothesis(claim, left, 1)


def other_forms(here: Conditions) -> Iterator[Hypothesis]:
    """Yield quadratic penalties of other forms, and subspaces that W is confined to."""
    own, W, trace = here.penalty, here.own, here.trace
    for how, pull in {
        "a penalty on the distance of W's columns from their mean": W
        - W.mean(axis=1, keepdims=True),
        "a ridge that is added to every entry of X'X, not just its diagonal": W.sum(axis=0),
    }.items():
        atom = here.atoms(1)
        atom[0, : here.d] = pull
        yield Hypothesis(Claim("other_norm", f"for {how}"), here.under(NONE).fit(atom).left, 1)

    rank = len(trace.sigma)
    if not own.is_spectral:
        return
    if rank < min(W.shape):
        remark = "Singular values are dropped, or never regained."
        claim = Claim(
            "rank", f"among matrices of rank {rank}, but needs a higher one", remark, True
        )
        yield Hypothesis(claim, here.under(norm=Confined(trace, trace.kinked)).fit().left, 1)
    for side, matrix, kinked in (
        ("columns", "D", trace.off_columns),
        ("rows", "Omega", trace.off_rows),
    ):
        claim = Claim(
            "subspace",
            f"in the {rank}-dimensional subspace that its own {side} span, but is stuck there",
            f"Alternating between W and {matrix} never regains a direction that {matrix} has lost. "
            "It loses one if its update lacks the square root, or if its epsilon is 0 too soon.",
            on_the_way=True,
        )
        yield Hypothesis(claim, here.under(norm=Confined(trace, kinked)).fit().left, 1)


def diagonal(here: Conditions) -> Iterator[Hypothesis]:
    """If each column of M is parallel to W's, Omega is diagonal. For rows, D is."""
    W = here.V[: here.d]
    for axis, (whom, matrix) in enumerate([("feature", "D"), ("task", "Omega")]):
        count = W.shape[axis]
        if here.penalty.is_spectral and count > 1:
            atoms = here.atoms(count)
            atoms[:, : here.d] = -2 * W * np.expand_dims(np.eye(count), 2 - axis)
            fit = here.under(NONE).fit(atoms)
            how = (
                f"for a ridge penalty with a weight for each {whom}, with no coupling between them"
            )
            remark = (
                f"Only a diagonal of {matrix} is in use. The weights are {figures(fit.amounts)}."
            )
            yield Hypothesis(Claim("diagonal", how, remark, True), fit.left, count)


def covariance(here: Conditions) -> str:
    """Say so if M = WB or M = BW for a symmetric B, as after an exact step in W."""
    W, M = here.V[: here.d], here.M[: here.d]
    for name, A, B in (("Omega", W, M), ("D", W.T, M.T)):
        if (
            here.penalty.is_spectral
            and not len(here.kinks)
            and min(W.shape) > 2
            and len(A) >= A.shape[1]
        ):
            inside = np.linalg.lstsq(A, B, rcond=1e-6)[0]
            left = B - A @ (inside + inside.T) / 2
            if np.linalg.norm(left) <= EXACT[2] * np.linalg.norm(here.fit().residual):
                name = name if len(A) > A.shape[1] else "D or Omega"
                return (
                    f"W is optimal for some fixed {name}, but not for the one that W gives. If the "
                    "run has ended, look at how that matrix is updated, and at how it is used."
                )
    return ""


def spectral(here: Conditions) -> Iterator[Hypothesis]:
    """If M has W's singular vectors, its singular values are the slopes of a spectral penalty."""
    if here.penalty.is_sparse:
        return
    for norm in (TraceNorm(here.V[: here.d], small=1e-10), here.trace):
        atoms = here.atoms(len(norm.sigma))
        atoms[:, : here.d] = -norm.U.T[:, :, None] * norm.Vt[:, None, :]
        rest = Penalty(ridge=here.penalty.ridge * bool(here.level(here.penalty)))
        fit = here.under(rest, Confined(norm, norm.kinked)).fit(atoms, np.ones(len(atoms)))
        if len(atoms) > 1:
            yield Hypothesis(_slopes(norm.sigma, fit.amounts), fit.left, len(atoms))


def _slopes(sigma: Floats, slopes: Floats) -> Claim:
    """Say how the slopes depend on the singular values."""
    how = "for another function of the singular values"
    table = f"The penalty's slopes are {figures(slopes)} at singular values of {figures(sigma)}."
    if abs(slopes[1:]).max() < 1e-3 * slopes[0]:
        return Claim("spectral", "for the spectral norm in place of the trace norm", table)
    if slopes.min() <= 0:
        return Claim("spectral", how, table, True)
    powers = np.diff(np.log(slopes)) / np.diff(np.log(sigma)).clip(None, -1e-300)
    power = round(2 * float(np.clip(powers[0], -9, 9))) / 2
    if power and abs(powers - power).max() < 1e-3:
        hints = {2.0: ", as when D stands in for its inverse", -1: ", as when D lacks its root"}
        remark = f"Its slope is the power {power:g} of each{hints.get(power, '')}. {table}"
        return Claim("spectral", how, remark, True)
    for p in (2, 1):  # D is the root of WWᵀ + εI, or the root of WWᵀ with εI added.
        A = np.column_stack([sigma**p, np.ones(len(sigma))]) / ((sigma / slopes) ** p)[:, None]
        line = np.linalg.lstsq(A, np.ones(len(A)))[0]
        if line.min() > 0 and abs(A @ line - 1).max() < 5e-3:
            remark = f"A fixed epsilon in D or Omega may be why: shrink it towards 0. {table}"
            return Claim("smoothed", "for a smoothed trace norm", remark, True)
    return Claim("spectral", how, table, True)
