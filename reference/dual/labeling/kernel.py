"""F between label sets, which is the kernel of F-space in MML eq. (5).

F(A, B) is |A∩B| times a weight that depends on |A| and |B| alone. The empty set joins that
pattern as a set of size 0 that holds the last label.
"""

from typing import Any

import numpy as np

from reference.problems.checks import Bools, Floats, Ints


def dice_weight(s: Any, t: Any) -> Any:
    """Return F(A, B) / |A∩B| for sets of sizes s, t >= 1, from eq. (1)."""
    return 2 / (s + t)


def cosine_weight(s: Any, t: Any) -> Any:
    """Return the same for the cosine similarity."""
    return 1 / (s * t) ** 0.5


def dice_root(s: Floats) -> Floats:
    """Return the Cholesky factor of `dice_weight` over distinct sizes s.

    Eliminating size t multiplies row and column s by (s - t) / (s + t), so nothing cancels.
    """
    rows, scales = s[:, None], np.ones((len(s), len(s)))
    scales[:, 1:] = np.cumprod((rows - s) / (rows + s), axis=1)[:, :-1]
    return scales * dice_weight(rows, s) / dice_weight(s, s) ** 0.5


def cosine_root(s: Floats) -> Floats:
    """Return the same for `cosine_weight`, which has rank 1."""
    return cosine_weight(s, 1)[:, None]


SIMILARITIES = {"dice": dice_weight, "cosine": cosine_weight}
ROOTS = {"dice": dice_root, "cosine": cosine_root}
ONLY_NEIGHBORS = {"all": False, "neighbors": True}


def squared_distance(F: Any) -> Any:
    """Return ‖φ(A) - φ(B)‖², given F = F(A, B)."""
    return 2 * (1 - F)


def pair_kernel(F_truths: Any, F_truth_rival: Any, F_rival_truth: Any, F_rivals: Any) -> Any:
    """Return ⟨φ(L_i) - φ(ω), φ(L_j) - φ(ω')⟩, the numerator of eq. (5)."""
    return F_truths - F_truth_rival - F_rival_truth + F_rivals


def size_weights(n_labels: int, similarity: str) -> Floats:
    """Return M of shape (L + 1, L + 1), where F(A, B) = M[|A|, |B|] × their shared `members`."""
    weight = SIMILARITIES[similarity]
    sizes = np.arange(1.0, n_labels + 1)
    M = np.zeros((n_labels + 1, n_labels + 1))
    M[0, 0] = 1
    M[1:, 1:] = weight(sizes[:, None], sizes)
    return M


def root(sizes: Ints, similarity: str) -> Floats:
    """Return a lower triangular R such that R Rᵀ is M among ascending `sizes`, which begin at 0."""
    others = ROOTS[similarity](sizes[1:].astype(float))
    R = np.eye(len(sizes), 1 + others.shape[1])
    R[1:, 1:] = others
    return R


def sizes_of(sets: Bools) -> Ints:
    """Return |A| for each of `sets` (k, L). A product is several times as fast as a sum."""
    return (sets @ np.ones(sets.shape[1], np.float32)).astype(np.intp)


def members(sets: Bools) -> Bools:
    """Return label sets with the last label in each ∅."""
    marked = sets.copy()
    marked[:, -1] |= sizes_of(sets) == 0
    return marked


def coordinates(sets: Bools, similarity: str) -> Floats:
    """Return a vector for each of `sets` (k, L), such that their inner products are F."""
    k, L = sets.shape
    by_size = root(np.arange(L + 1), similarity)[sizes_of(sets)]
    return (by_size[:, :, None] * members(sets)[:, None, :]).reshape(k, -1)[:, L - 1 :]


def is_rival(differences: Ints, rivals: str) -> Bools:
    """Return whether sets are rivals of a truth from which they differ in so many labels."""
    return differences == 1 if ONLY_NEIGHBORS[rivals] else differences > 0


def flips(L: int, rivals: str) -> Bools:
    """Return each set of labels in which a rival can differ from the truth."""
    return np.eye(L, dtype=bool) if ONLY_NEIGHBORS[rivals] else marks(np.arange(1, 2**L), L)


def n_rivals(L: int, rivals: str) -> int:
    """Return how many `flips` there are."""
    return L if ONLY_NEIGHBORS[rivals] else 2**L - 1


def marks(numbers: Ints, L: int) -> Bools:
    """Return the L lowest bits of each number."""
    return (numbers[:, None] >> np.arange(L)) % 2 == 1


def numbers(sets: Bools) -> Ints:
    """Return the number of each label set, which has a bit for each label."""
    return sets @ 2 ** np.arange(sets.shape[1])
