"""Solve under a sparse penalty on a working set of features.

Each round solves on the features that are in use and on those whose slopes most violate the
conditions for 0. The penalty is a sum over features, so each can be given a unit of its own.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex
from reference.dual.multitask.convex import Best, Pair
from reference.dual.multitask.features import DENSE_SHARE, FEW_ENTRIES
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE
from reference.dual.multitask.sparsity.penalty import Sparsity
from reference.problems.checks import Floats, Ints, Matrix

# A round adds up to FEW features, or as many as are in use. SPARE of them may be no violators.
FEW, SPARE = 40, 4
SHORT = 10
MAX_EXPONENT = 200  # Of 2, in a feature's unit, whose square must not overflow.


def minimise(
    model: Model,
    W: Floats,
    G: list[Floats] | None,
    *,
    tol: float,
    clock: Clock,
    progress: Callable[[float], None] | None,
) -> tuple[Floats, list[Floats]]:
    """Return the best W and G found, as `convex.minimise` does, for a model of one term."""
    with clock.keeping_back(1):
        Z = model.scores(W)
        G = G or [loss.gradient for loss in model.expand(Z)]
        best = Best(Pair(W, model.objective(W), G, 0.0), tol, progress)
    with suppress(TimeoutError):
        best.follow(_rounds(model, best, clock), PATIENCE)
    return best.W, best.G


def _rounds(model: Model, best: Best, clock: Clock) -> Iterator[Pair]:
    penalty, W, G = model.penalty, best.W, best.G
    assert isinstance(penalty, Sparsity)
    unit, d = _units(model, penalty, G[0]), model.is_feature.sum()
    spare, upper = SPARE, best.upper
    excess = penalty.excess(model.penalised(model.adjoint(G)))
    while True:
        clock.tick()
        # Shared weights use every feature.
        used = model.penalised(W).any(axis=0) | (model.n_shared > 0 or d <= 2 * FEW)
        violators = np.count_nonzero((excess > 0) & ~used)
        size = used.sum() + min(violators, max(FEW, used.sum())) + spare
        chosen = np.sort(np.argsort(np.where(used, -np.inf, -excess * unit[:d]))[:size])
        columns = np.concatenate([chosen, np.arange(d, model.shape[1])])
        # While features keep coming, an exact answer on the working set would be wasted.
        is_whole = len(chosen) == d
        is_rough = violators and not is_whole
        tol = max(best.tol, min(best.gap / best.upper, 1) ** 2 / 100) if is_rough else best.tol
        part = _restricted(model, columns, unit[columns])
        progress = best.progress if is_whole else None
        V, G = convex.minimise(
            part, W[:, columns] / unit[columns], G, tol=tol, clock=clock, progress=progress
        )
        W = np.zeros(model.shape)
        W[:, columns] = V * unit[columns]
        G, offset = convex.feasible(part, G)
        M = model.adjoint(G)
        offset = convex.net_offset(part, V, G, M[:, columns] * unit[columns], offset)
        pair = Pair(W, part.objective(V), G, penalty.bound(offset, model.penalised(M)))
        yield pair
        excess = penalty.excess(model.penalised(M))
        if tol == best.tol and not np.delete(excess > 0, chosen).any():
            return
        if pair.upper > (1 - tol) * upper:  # The same features may be leaving and coming back.
            spare *= 2
        upper = pair.upper


def _units(model: Model, penalty: Sparsity, G: Floats) -> Floats:
    """Return powers of 2, which round nothing, that bring the long columns of X to length 1.

    Columns that chance would hardly bring into use share one unit, so that the penalty, which
    outweighs the loss there, stays even. Their slopes under G are below SHORT times its weight.
    """
    squares = sum(
        block.squares.sum(axis=1)
        if sparse.issparse(block.X)
        else np.einsum("ij,ij->j", block.X, block.X)
        for block in model.terms[0].distinct
    )
    short = SHORT * (penalty.l21 + penalty.l1) / (np.sqrt(np.mean(G**2)) or np.inf)
    lengths = np.sqrt(squares)
    exponents = np.frexp(np.maximum(lengths, min(short, lengths.max())))[1]
    return np.ldexp(1.0, -exponents.clip(-MAX_EXPONENT, MAX_EXPONENT))


def _restricted(model: Model, columns: Ints, unit: Floats) -> Model:
    """Return the model in W[:, columns] / unit, with the rest of W at 0."""
    (term,), penalty = model.terms, model.penalty
    assert isinstance(penalty, Sparsity)
    parts: list[Matrix] = [block.X[:, columns] for block in term.distinct]
    if sparse.issparse(parts[0]):
        entries = sum(X.shape[0] for X in parts) * len(columns)
        is_dense = entries <= max(FEW_ENTRIES, sum(X.nnz for X in parts) / DENSE_SHARE)
        parts = [X.toarray() * unit if is_dense else X @ sparse.diags_array(unit) for X in parts]
    else:
        parts = [X * unit for X in parts]
    blocks = [replace(block, X=X) for block, X in zip(term.blocks, cycle(parts))]
    return Model(
        [replace(term, blocks=blocks)],
        penalty.in_units(unit[: len(unit) - model.intercept]),
        model.intercept,
        model.shared * unit**2,
    )
