"""Solve under a sparse penalty on a working set of features.

Each round solves on the features that are in use and on those whose gradients most violate the
conditions for 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask.features import is_best_dense
from reference.dual.multitask.gap import Best, Pair, dual_value
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import feature_scales
from reference.dual.multitask.penalties import Norm
from reference.problems.checks import Floats, Ints

# A round adds up to FEW features, or as many as are in use. SPARE of them may be no violators.
FEW, SPARE = 40, 4


def suits(model: Model) -> bool:
    """Return whether R is a sum over many features, which leaves some of them unused."""
    is_sparse = isinstance(model.terms[0], Norm) and all(term.by_feature for term in model.terms)
    return is_sparse and not model.shared and model.n_features > 2 * FEW


def rounds(
    model: Model, best: Best, clock: Clock, solve: Callable[[Model, Best, Clock], None]
) -> Iterator[Pair]:
    """Yield the points that `solve` finds on each working set."""
    W, G, upper, spare, d = best.W, best.G, best.upper, SPARE, model.n_features
    if not G.any():
        G = model.loss.expand(model.scores(W)).gradient
    parts, excess = _at_zero(model, model.adjoint(G))
    while not clock.expired:
        used = model.penalised(W).any(axis=0)
        violators = np.count_nonzero((excess > 0) & ~used)
        size = min(d, used.sum() + min(violators, max(FEW, used.sum())) + spare)
        chosen = np.sort(np.argpartition(np.where(used, -np.inf, -excess), size - 1)[:size])
        columns = np.concatenate([chosen, np.arange(d, model.shape[1])])
        first = Pair(W[:, columns], upper, G, [part[:, chosen] for part in parts], 0.0)
        found = Best(first, best.tol, None, best.margin)
        if violators and size < d:  # While features keep coming, an exact answer would be wasted.
            found = Best(first, max(best.tol, min(best.gap / best.upper, 1) ** 2 / 100), None)
        solve(_restricted(model, chosen, columns), found, clock)

        W, (G, offset) = np.zeros(model.shape), model.loss.dual(found.G)
        W[:, columns], M = found.W, model.adjoint(G)
        parts, excess = _at_zero(model, M)
        for part, own in zip(parts, found.parts, strict=True):
            part[:, chosen] = own
        yield Pair(W, found.upper, G, parts, dual_value(model, W, M, parts, offset))
        if found.tol == best.tol and (np.delete(excess, chosen) <= 0).all():
            return
        if found.upper > (1 - found.tol) * upper:  # The same features may be leaving and returning.
            spare *= 2
        upper = found.upper


def _at_zero(model: Model, M: Floats) -> tuple[list[Floats], Floats]:
    """Return the multipliers at W = 0, and how far they leave each feature outside ∂R(0)."""
    (first, *others), left = model.terms, model.penalised(M)
    assert isinstance(first, Norm)
    parts: list[Floats] = []
    for term in reversed(others):
        parts.insert(0, term.at_zero(left))
        left = left + parts[0]
    excess = first.magnitudes.of(left).max(axis=0) - first.beta
    return parts, excess / feature_scales(model, first)


def _restricted(model: Model, chosen: Ints, columns: Ints) -> Model:
    """Return the model in W[:, columns], which are the `chosen` features and any intercepts."""
    model = model.with_features(lambda X: X[:, columns])
    tables = [table.X for table in model.tables]
    if sparse.issparse(tables[0]) and is_best_dense(tables):
        model = model.with_features(lambda X: X.toarray())
    return replace(model, terms=[term.restricted(chosen) for term in model.terms])
