"""A W in the coordinates of the user's own embedding, which is unique only up to rotation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reference import fspace
from reference.errors import InputError, TooLargeError
from reference.problems import checks
from reference.problems.checks import Bools, Floats
from reference.solutions.decoding import all_sets
from reference.solutions.explicit import ExplicitScoring
from reference.validate import arrays

MAX_LABELS = 12  # An embedding has 4^L inner products to verify.
BATCH = 256


@dataclass(frozen=True)
class Embedded:
    """W (r, d), with label sets (k, L) and their embedding φ (k, r), as the user gave them."""

    W: Floats
    sets: Bools
    phi: Floats

    @classmethod
    def read(cls, problem: Any, parts: dict[str, Any]) -> "Embedded":
        """Check the shapes. The embedding is by default the exact one, and may leave out ∅."""
        L, W = problem.Y.shape[1], parts["W"]
        label_sets, embedding = parts.get("label_sets"), parts.get("embedding")
        if L > MAX_LABELS:
            raise TooLargeError(
                f"W is given for {L} labels, above the limit of {MAX_LABELS}; give predictions, "
                "or MML's alpha"
            )
        if (embedding is None) != (label_sets is None):
            raise InputError("embedding and label_sets go together; give each row's set, as 0/1")
        if embedding is None:
            label_sets, embedding = exact(problem)
        sets = checks.indicators(label_sets, "label_sets", L)
        if len(np.unique(sets, axis=0)) < len(sets) or sets.any(axis=1).sum() < 2**L - 1:
            raise InputError(f"label_sets has {len(sets)} rows; list each of the {2**L} sets once")
        phi = checks.floats(embedding, "embedding")
        if phi.ndim != 2 or len(phi) != len(sets) or not phi.size:
            raise InputError(f"embedding has shape {phi.shape}; give a row for each of label_sets")
        layout = "a row for each coordinate of the embedding, a column for each feature"
        return cls(arrays.shaped(W, "W", (phi.shape[1], problem.X.shape[1]), layout), sets, phi)

    def error(self, true: Floats) -> float:
        """Return how far φ's inner products are from those of the true embedding of `sets`."""
        return max(
            abs(self.phi[k : k + BATCH] @ self.phi.T - true[k : k + BATCH] @ true.T).max()
            for k in range(0, len(true), BATCH)
        )

    def rotated(self, true: Floats) -> Floats:
        """Return W under the rotation that brings φ nearest to the true embedding of `sets`.

        It has one more row, which holds the norms of what no label set sees.
        """
        _, sigma, basis = np.linalg.svd(true, full_matrices=False)
        basis = basis[sigma > 1e-10 * sigma[0]]
        U, _, Vt = np.linalg.svd(basis @ true.T @ self.phi, full_matrices=False)
        seen = Vt @ self.W
        return np.vstack([basis.T @ U @ seen, np.linalg.norm(self.W - Vt.T @ seen, axis=0)])


def similarity_of(problem: Any) -> str:
    """Return the inner product of a problem's label sets."""
    return getattr(problem, "similarity", "dice")


def exact(problem: Any) -> tuple[Bools, Floats]:
    """Return every label set and its exact embedding."""
    sets = all_sets(problem.Y.shape[1])
    return sets, fspace.embedding(sets, similarity=similarity_of(problem))


def exact_W(solution: Any) -> Floats:
    """Return a solution's W in the coordinates of the exact embedding."""
    similarity = similarity_of(solution.problem)
    if not isinstance(solution, ExplicitScoring):
        return solution.W
    true = fspace.embedding(solution.label_sets, similarity=similarity)
    return Embedded(solution.W, solution.label_sets, solution.embedding).rotated(true)[:-1]
