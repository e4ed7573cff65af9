"""The formulas of Maximal Margin Labeling (Kazawa et al.), from set counts alone.

Two label sets enter only through their sizes s and t and the number of labels that they share.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reference.problems.checks import Bools, Floats, Ints


def dice_distance_squared(shared: Any, s: Any, t: Any) -> Any:
    """Return 2(1 - F) for the F of eq. (1), where s, t > 0."""
    return 2 * (s + t - 2 * shared) / (s + t)


def cosine_distance_squared(shared: Any, s: Any, t: Any) -> Any:
    """Return 2(1 - shared / √(st)), where s, t > 0, in a form that subtracts only integers."""
    return 2 * (s * t - shared**2) / (s * t + shared * (s * t) ** 0.5)


def dice_factor(s: Ints, t: Ints) -> Floats:
    """Return the Cholesky factor of the Cauchy matrix 2 / (s + t), with pivots at the sizes t.

    For a column of sizes s, R[s, k] = 2 √t_k / (s + t_k) · ∏_{j<k} (s - t_j) / (s + t_j).
    """
    R = 2 * np.sqrt(t) / (s + t)
    R[:, 1:] *= np.cumprod((s - t) / (s + t), axis=1)[:, :-1]
    return R


class Similarity(NamedTuple):
    """The two formulas that a similarity needs."""

    distance_squared: Callable[[Any, Any, Any], Any]
    factor: Callable[[Ints, Ints], Floats]


SIMILARITIES = {
    "dice": Similarity(dice_distance_squared, dice_factor),
    "cosine": Similarity(cosine_distance_squared, lambda s, t: 1 / np.sqrt(s)),
}


class Rivals(NamedTuple):
    """For L labels: how many rivals a set has, and in how many labels one differs at most."""

    number: Callable[[Any], Any]
    reach: Callable[[Any], Any]


RIVALS = {
    "all": Rivals(lambda L: 2**L - 1, lambda L: L),
    "neighbors": Rivals(lambda L: L, lambda L: 1),
}


def primal_value(norm_squared: Any, slack_sum: Any, C: Any) -> Any:
    """Return the objective of eq. (4), from ‖W‖² and Σξ."""
    return norm_squared / 2 + C * slack_sum


def dual_value(alpha_sum: Any, norm_squared: Any) -> Any:
    """Return the objective of eq. (5), whose double sum is ‖W‖² for the W that α stands for."""
    return alpha_sum - norm_squared / 2


def zero_row_constant(n_zero_rows: Any, L: int, C: Any, rivals: str) -> Any:
    """Return what all-zero rows add to eqs. (4) and (5): ξ = 1 and α = C for each rival.

    A row counts as many times as its weight.
    """
    return C * n_zero_rows * RIVALS[rivals].number(L)


def distance_squared(shared: Any, s: Any, t: Any, similarity: str) -> Floats:
    """Return ‖φ(A) - φ(B)‖² = 2(1 - F(A, B)), the square of the normaliser in eq. (4).

    The counts broadcast. F(∅, ∅) = 1, and F(∅, B) = 0 for any other B.
    """
    formula = SIMILARITIES[similarity].distance_squared
    # Counting ∅ as one label, which only ∅ has, gives both conventions.
    return formula(shared + (s + t == 0), np.maximum(s, 1), np.maximum(t, 1))


def is_rival(shared: Any, s: Any, t: Any, rivals: str) -> Any:
    """Return whether eq. (4) has a constraint between two sets. The counts broadcast."""
    differences = s + t - 2 * shared
    return (differences > 0) & (differences <= RIVALS[rivals].reach(s + t))


def every_set(L: int) -> Bools:
    """Return all 2^L label sets, in order of their `numbers`."""
    return (np.arange(2**L)[:, None] >> np.arange(L)) % 2 > 0


def numbers(sets: Bools) -> Ints:
    """Read each label set as a binary number."""
    return sets @ (1 << np.arange(sets.shape[1]))


def size_factor(used: Ints, L: int, similarity: str) -> Floats:
    """Return R with F(A, B) = |A∩B| ⟨R[|A|], R[|B|]⟩ for any A, and any B of a size in `used`.

    `used` holds distinct positive sizes, in a type that sets the precision.
    R has L + 1 rows, and R[0] = 0.
    """
    R = SIMILARITIES[similarity].factor(np.arange(1, L + 1, dtype=used.dtype)[:, None], used)
    return np.vstack([np.zeros(R.shape[1]), R])
