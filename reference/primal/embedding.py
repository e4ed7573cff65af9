"""An explicit map φ into F-space, for which MML eq. (3) holds with ε = 0."""

import math

import numpy as np

from reference.problems.checks import Bools, Floats


def size_factor(k: int, s: Floats, previous: Floats) -> Floats:
    """Return g_k(s) = ∏_{j≤k} (s - j + 1) / (s + j) from `previous` = g_{k-1}(s), with g_0 = 1."""
    return previous * (s - k + 1) / (s + k)


def size_coordinate(k: int, s: Floats, g: Floats) -> Floats:
    """Return c_k(s) from g = g_k(s)."""
    return 2 * math.sqrt(k) * g / s


def size_coordinates(s: Floats, n_labels: int) -> Floats:
    """Return c(s), of shape (len(s), L), with ⟨c(s), c(t)⟩ = 2 / (s + t) for sizes from 1 to L.

    c_k(s) = 2 √k g_k(s) / s = 2 √k / (s + k) · ∏_{j<k} (s - j) / (s + j), which is 0 for k > s.
    """
    c, g = np.empty((len(s), n_labels)), np.ones(len(s))
    for k in range(1, n_labels + 1):
        g = size_factor(k, s, g)
        c[:, k - 1] = size_coordinate(k, s, g)
    return c


# c(s) for an array of sizes s, and L. For the cosine it is the single number 1 / √s.
SIMILARITIES = {"dice": size_coordinates, "cosine": lambda s, L: 1 / np.sqrt(s)[:, None]}


def dimension(n_labels: int, similarity: str) -> int:
    """Return the number of coordinates that `embed` gives a set."""
    return 1 + n_labels * SIMILARITIES[similarity](np.ones(1), n_labels).shape[1]


def embed(label_sets: Bools, similarity: str) -> Floats:
    """Return φ(A) for each row A of `label_sets`, so that ⟨φ(A), φ(B)⟩ = F(A, B).

    The first coordinate marks ∅. The rest are 1_A ⊗ c(|A|), and ⟨1_A, 1_B⟩ = |A∩B|.
    """
    n, L = label_sets.shape
    sizes = label_sets.sum(axis=1)
    s = np.maximum(sizes, 1)
    c = SIMILARITIES[similarity](s, L)
    product = label_sets[:, :, None] * c[:, None, :]
    return np.column_stack([sizes == 0, product.reshape(n, L * c.shape[1])])
