"""Convert vectors from a solution's own embedding, which is rounded, to the verifier's ψ.

Their scores and their lengths are kept, up to rounding. Whatever comes out is a point of the true
problem, so the bounds hold for it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling.explicit import verified_embedding
from reference.certificate.labeling.formulas import every_set, size_factor
from reference.certificate.reading import checked
from reference.certificate.witness.entries import entry, finite, fractions, shortened
from reference.problems.checks import Floats, Ints, Matrix

RANK_TOL = 1e-13  # A singular value of the embedding this far below the first is rounding.

# √k Σ_s coefficient(k, s) ψ(s, l) is the unit vector of coordinate k in `size_factor`. For Dice,
# ψ(s) acts as √2 x^(s - ½) on [0, 1], and these are the coefficients of Jacobi polynomials.
COEFFICIENTS: dict[str, Callable[[int, int], int]] = {
    "dice": lambda k, s: (-1) ** (k + s) * math.comb(k + s - 1, k - 1) * math.comb(k - 1, s - 1),
    "cosine": lambda k, s: int(s == 1),
}


def by_size(coefficients: Any, height: int, sizes: Ints, L: int) -> Matrix:
    """Return the coefficients of an `Expansion` in the verifier's columns, where ∅ is label L."""
    shape = (height, 1 + len(sizes) * L)
    given = sp.coo_array(finite(checked(coefficients, "coefficients", shape)))
    columns = np.append(L, (sizes[:, None] - 1) * (L + 2) + np.arange(L))
    return sp.csr_array((given.data, (given.row, columns[given.col])), (height, L * (L + 2)))


def weights(solution: Any, problem: Any, similarity: str) -> list[Any]:
    """Return the columns of the solution's W as the verifier's vectors."""
    convert, r = converter(solution, problem.Y.shape[1], similarity)
    return convert(checked(solution.W, "W", (r, problem.X.shape[1])))


def converter(solution: Any, L: int, similarity: str) -> tuple[Callable[[Floats], list[Any]], int]:
    """Return the function that converts the columns of an (r, any) matrix, and r."""
    sets, own = every_set(L), verified_embedding(solution, L, similarity)
    R = size_factor(np.arange(1, L + 1), L, similarity)
    marked: Floats = np.column_stack([sets, ~sets.any(axis=1), np.zeros(len(sets))])
    exact = R[marked.sum(axis=1).astype(int), :, None] * marked[:, None, :]
    U, sigma, Vt = np.linalg.svd(exact.reshape(len(sets), -1), full_matrices=False)
    rank = np.count_nonzero(sigma > RANK_TOL * sigma[0])
    seen = own.T @ U[:, :rank] / sigma[:rank]  # An orthonormal basis of the span of `own`.

    def convert(vectors: Floats) -> list[Any]:
        inside = finite(seen.T @ vectors.astype(np.longdouble))  # Columns may cancel in a score.
        coordinates = (inside.T @ Vt[:rank]).reshape(-1, R.shape[1], L + 2)
        unseen = _packed(finite((vectors - seen @ inside).astype(float)), R.shape[1])
        coordinates[:, : len(unseen), L + 1] = unseen.T
        return _on_psi(coordinates, COEFFICIENTS[similarity])

    return convert, own.shape[1]


def _packed(vectors: Floats, width: int) -> Floats:
    """Turn columns into `width` coordinates, keeping their lengths, and angles if they fit."""
    scale = abs(vectors).max(axis=0, initial=np.finfo(float).tiny)
    turned = np.linalg.svd(vectors / scale, full_matrices=False).U.T @ (vectors / scale)
    last = min(width, len(turned)) - 1
    turned[last] = np.copysign(np.linalg.norm(turned[last:], axis=0), turned[last])
    return turned[: last + 1] * scale


def _on_psi(coordinates: Floats, coefficient: Callable[[int, int], int]) -> list[Any]:
    """The coefficients are large and alternate in sign, so they are applied exactly."""
    ks = range(1, coordinates.shape[1] + 1)
    table = np.array([[coefficient(k, s) for k in ks] for s in ks], dtype=object)
    vectors = []
    for vector in fractions(coordinates * np.sqrt(ks)[:, None]):
        u = (table @ vector).ravel()
        columns = np.flatnonzero(u).tolist()
        vectors.append([columns, [entry(shortened(u[k])) for k in columns]])
    return vectors
