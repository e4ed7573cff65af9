"""Embed every label set: under a named similarity, or a user's own by factoring its matrix."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from reference.errors import InputError
from reference.primal.embedding import embed
from reference.primal.linear import require_within
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions.decoding import all_sets

MAX_LABELS, MAX_OWN_LABELS = 12, 10  # A user's similarity is called 4^L times.
NOISE = 1e-12  # Relative to the largest similarity, or eigenvalue.

Similarity = Callable[[frozenset[int], frozenset[int]], float]


def embedded(Y: Bools, similarity: Similarity | str) -> tuple[Bools, Floats, Ints]:
    """Return every label set, φ of each, and the position among them of each row of Y."""
    L, is_named = Y.shape[1], isinstance(similarity, str)
    require_within((L, MAX_LABELS if is_named else MAX_OWN_LABELS, "labels"))
    sets, bits = all_sets(L), 2 ** np.arange(L)
    phi = embed(sets, similarity) if isinstance(similarity, str) else factored(sets, similarity)
    return sets, phi, np.argsort(sets @ bits)[Y @ bits]


def factored(label_sets: Bools, similarity: Similarity) -> Floats:
    """Return φ(A) for each row A of `label_sets`, so that ⟨φ(A), φ(B)⟩ = similarity(A, B)."""
    sets = [frozenset(np.flatnonzero(row).tolist()) for row in label_sets]
    with np.errstate(all="ignore"):
        F = np.array([[_value(similarity, A, B) for B in sets] for A in sets])
    noise = NOISE * abs(F).max()
    if (uneven := np.argwhere(abs(F - F.T) > noise)).size:
        i, j = min(uneven, key=lambda pair: not (sets[pair[0]] and sets[pair[1]]))
        raise InputError(
            f"similarity is not symmetric: it is {F[i, j]:.6g} for {_shown(sets[i], sets[j])}, but "
            f"{F[j, i]:.6g} the other way round, so it is no inner product; give a symmetric one"
        )
    values, vectors = np.linalg.eigh(F)
    if values[0] < -NOISE * values[-1]:
        few = _indefinite(F, np.argsort(-abs(vectors[:, 0])), values[0] / len(F))
        raise InputError(
            "similarity is not positive semi-definite, so it is no inner product: its matrix on "
            f"the sets {_shown(*(sets[k] for k in few))} has the eigenvalue {_least(F, few):.3g}; "
            "give one that is, such as Jaccard's"
        )
    distances = F.diagonal() + F.diagonal()[:, None] - 2 * F
    if (same := np.argwhere(np.triu(distances <= noise, 1))).size:
        raise InputError(
            f"similarity puts the sets {_shown(*(sets[k] for k in same[0]))} at distance 0, so no "
            "score tells them apart; make each set more similar to itself than to the other"
        )
    kept = values > NOISE * values[-1]
    return (vectors[:, kept] * np.sqrt(values[kept]))[:, ::-1]


def _value(similarity: Similarity, A: frozenset[int], B: frozenset[int]) -> float:
    try:
        value = similarity(A, B)
    except ZeroDivisionError:
        value = math.nan
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"similarity returns {value!r:.60} for {_shown(A, B)}; return a number")
    if math.isnan(value) and not (A and B):  # The paper's convention for 0 / 0.
        return float(A == B)
    if not math.isfinite(value):
        raise InputError(f"similarity is not finite for {_shown(A, B)}; return a number")
    return float(value)


def _indefinite(F: Floats, order: np.ndarray, below: float) -> list[int]:
    """Return a few sets whose matrix has an eigenvalue under `below`, taking them in this order."""
    counts = 2 ** np.arange(len(F).bit_length() + 1)
    few = next(order[:k].tolist() for k in counts if _least(F, order[:k].tolist()) < below)
    for k in few[::-1][-64:]:
        rest = [other for other in few if other != k]
        if rest and _least(F, rest) < below:
            few = rest
    return sorted(few)


def _least(F: Floats, chosen: list[int]) -> float:
    return float(np.linalg.eigvalsh(F[np.ix_(chosen, chosen)])[0])


def _shown(*sets: frozenset[int]) -> str:
    return ", ".join("{" + ", ".join(map(str, sorted(A))) + "}" for A in sets)
