"""A W in the coordinates of the user's own embedding, which is unique only up to rotation."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reference import fspace
from reference.errors import InputError, TooLargeError
from reference.problems import checks
from reference.problems.checks import Bools, Floats
from reference.solutions.decoding import all_sets
from reference.validate import arrays
from reference.validate.optimum import Excess, Optimum
from reference.validate.verdict import Finding, Verdict, explained

MAX_LABELS = 12  # An embedding has 4^L inner products to verify.
BATCH = 256

# Errors in the inner products: rounding, the paper's F + εI, or a mistake.
EXACT, WRONG = 1e-12, 0.02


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

    def error(self, similarity: str) -> float:
        """Return how far the inner products are from those of eq. (3) of Kazawa et al."""
        true = fspace.embedding(self.sets, similarity=similarity)
        return max(
            abs(self.phi[k : k + BATCH] @ self.phi.T - true[k : k + BATCH] @ true.T).max()
            for k in range(0, len(true), BATCH)
        )

    def _slip(self, similarity: str) -> str:
        """Return the wrong way to factor F that gives this embedding, if a usual one does."""
        true, phi = fspace.embedding(self.sets, similarity=similarity), self.phi
        F, own = true @ true.T, phi @ phi.T
        blank, ratio = F * self.sets.any(axis=1), own.trace() / len(F)
        for A, B, slip in [
            (phi.T @ phi, F, "Its columns, not its rows, have those inner products: transpose it."),
            (own, F @ F, "They are those of F times F: a square root is missing."),
            (np.sort(own, None), np.sort(F, None), "Its rows are not in the order of label_sets."),
            (own, blank, "They are right but for the empty set's, which should be 1 with itself."),
            (own, ratio * F, f"They are {ratio:.4g} times what they should be."),
        ]:
            if A.shape == B.shape and abs(A - B).max() < WRONG / 10:
                return slip
        return ""

    def rotated(self, similarity: str) -> Floats:
        """Return W under the rotation that brings φ nearest to the exact embedding.

        The last row is for the padding of `exact`: it holds the norms of what no label set sees.
        """
        true = fspace.embedding(self.sets, similarity=similarity)
        _, sigma, basis = np.linalg.svd(true, full_matrices=False)
        basis = basis[sigma > 1e-10 * sigma[0]]
        U, _, Vt = np.linalg.svd(basis @ true.T @ self.phi, full_matrices=False)
        seen = Vt @ self.W
        return np.vstack([basis.T @ U @ seen, np.linalg.norm(self.W - Vt.T @ seen, axis=0)])

    def refusal(self, optimum: Optimum, tol: float) -> Verdict | None:
        """Return a failure if W or the embedding is too wrong for an objective to mean anything."""
        for name, array in (("W", self.W), ("embedding", self.phi)):
            if not arrays.usable(array):
                return optimum.diverged(name, tol)
        wanted = similarity_of(optimum.problem)
        if (error := self.error(wanted)) <= WRONG:
            return None
        other = "cosine" if wanted == "dice" else "dice"
        finding = Finding(
            "embedding",
            f"The embedding's inner products are up to {error:.2g} from the {wanted} similarity. "
            f"{self._slip(wanted)}".strip(),
        )
        if self.error(other) <= WRONG / 10:
            finding = Finding("similarity", f"The embedding is of the {other} similarity.")
        verdict = optimum.verdict(Excess(math.inf, math.inf), math.nan, tol)
        return explained(replace(verdict, suboptimality=math.nan), [finding])


def similarity_of(problem: Any) -> str:
    """Return the inner product of a problem's label sets."""
    return getattr(problem, "similarity", "dice")


def exact(problem: Any, padding: int = 0) -> tuple[Bools, Floats]:
    """Return every label set and its exact embedding, perhaps with more coordinates of 0."""
    sets = all_sets(problem.Y.shape[1])
    phi = fspace.embedding(sets, similarity=similarity_of(problem))
    return sets, np.pad(phi, ((0, 0), (0, padding)))


def inexact(error: float, verdict: Verdict, remark: str = "") -> Verdict:
    """Return "undecided" for a W whose embedding defines a slightly different problem."""
    sentence = (
        f"The embedding's inner products are up to {error:.1e} from the similarity, as with "
        f"F + epsilon I, so it defines another problem. {remark}Use an exact embedding, a smaller "
        "epsilon, or a larger tolerance."
    )
    return explained(verdict, [Finding("embedding", sentence)], "undecided")
