"""Solve under a sparse penalty on a working set of features.

Each round solves on the features that are in use and on those whose gradients most violate the
conditions for 0. The penalty is a sum over features, so each can be given a scale of its own.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask.features import DENSE_SHARE, FEW_ENTRIES
from reference.dual.multitask.gap import Best, Pair, dual_value, feasible, net_offset
from reference.dual.multitask.model import Model
from reference.problems.checks import Floats, Ints

# A round adds up to FEW features, or as many as are in use. SPARE of them may be no violators.
FEW, SPARE = 40, 4
SHORT = 10
MAX_EXPONENT = 200  # Of 2, in a feature's scale, whose square must not overflow.


def rounds(
    model: Model, best: Best, clock: Clock, solve: Callable[[Model, Best, Clock], None]
) -> Iterator[Pair]:
    """Yield the points that `solve` finds on each working set, for a model of one group."""
    penalty, W, G = model.penalty, best.W, best.G
    if not G[0].any():
        G = [z.gradient for z in model.expand(model.scores(W))]
    scale, d = _scales(model, G[0]), model.is_feature.sum()
    spare, upper, M = SPARE, best.upper, model.penalised(model.adjoint(G))
    parts = [term.at_zero(M) for term in model.others]
    excess = penalty.excess(sum(parts, M))
    while not clock.expired:
        # Shared weights use every feature.
        used = model.penalised(W).any(axis=0) | (model.n_shared > 0 or d <= 2 * FEW)
        violators = np.count_nonzero((excess > 0) & ~used)
        size = used.sum() + min(violators, max(FEW, used.sum())) + spare
        ranks = np.where(used, -np.inf, -excess * scale[:d])
        chosen = np.sort(np.argpartition(ranks, min(size, d) - 1)[:size])
        columns = np.concatenate([chosen, np.arange(d, model.shape[1])])
        # While features keep coming, an exact answer on the working set would be wasted.
        is_whole = len(chosen) == d
        is_rough = violators and not is_whole
        tol = max(best.tol, min(best.gap / best.upper, 1) ** 2 / 100) if is_rough else best.tol
        part = _restricted(model, columns, scale[columns])
        V = W[:, columns] / scale[columns]
        first = Pair(V, upper, G, [each[:, chosen] * scale[chosen] for each in parts], 0.0)
        found = Best(
            first, tol, best.progress if is_whole else None, 1 if is_rough else best.margin
        )
        solve(part, found, clock)
        W = np.zeros(model.shape)
        W[:, columns] = found.W * scale[columns]
        if is_whole:
            parts = [own / scale[:d] for own in found.parts]
            yield Pair(W, found.upper, found.G, parts, found.lower)
            return
        G, offset = feasible(part, found.G)
        M = model.adjoint(G)
        offset = net_offset(part, found.W, G, M[:, columns] * scale[columns], offset)
        parts = [term.at_zero(model.penalised(M)) for term in model.others]
        for each, own in zip(parts, found.parts, strict=True):
            each[:, chosen] = own / scale[chosen]
        pair = Pair(W, found.upper, G, parts, dual_value(model, W, M, parts, offset))
        yield pair
        excess = penalty.excess(sum(parts, model.penalised(M)))
        if tol == best.tol and (excess > 0).sum() == (excess[chosen] > 0).sum():
            return
        if pair.upper > (1 - tol) * upper:  # The same features may be leaving and coming back.
            spare *= 2
        upper = pair.upper


def _scales(model: Model, G: Floats) -> Floats:
    """Return powers of 2, which round nothing, that bring the long columns of X to length 1.

    Columns that chance would hardly bring into use share one scale, so that the penalty, which
    outweighs the loss there, stays even. Their gradients under G are below SHORT times its weight.
    """
    short = SHORT * model.penalty.radius / (np.sqrt(np.vdot(G, G) / max(G.size, 1)) or np.inf)
    lengths = model.lengths
    exponents = np.frexp(np.maximum(lengths, min(short, lengths.max())))[1]
    return np.ldexp(1.0, -exponents.clip(-MAX_EXPONENT, MAX_EXPONENT))


def _restricted(model: Model, columns: Ints, scale: Floats) -> Model:
    """Return the model in W[:, columns] / scale, with the rest of W at 0."""
    (group,), penalty = model.groups, model.penalty
    group = group.mapped(lambda X: X[:, columns] * scale)
    if sparse.issparse(group.tables[0]):
        entries = sum(X.shape[0] for X in group.tables) * len(columns)
        is_dense = entries <= max(FEW_ENTRIES, sum(X.nnz for X in group.tables) / DENSE_SHARE)
        group = group.mapped(lambda X: X.toarray() if is_dense else X.tocsr())
    features = slice(len(scale) - model.intercept)
    return Model(
        [group],
        penalty.rescaled(scale[features]),
        model.intercept,
        model.shared * scale**2,
        [term.restricted(columns[features], scale[features]) for term in model.others],
    )
