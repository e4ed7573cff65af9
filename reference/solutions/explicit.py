"""Scoring and decoding with an explicit W, over an embedding of every label set."""

from typing import Any

import numpy as np

from reference.problems import checks
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import decoding


class ExplicitScoring:
    """The methods of a solution that holds W (r, d), `label_sets` and their `embedding`."""

    W: Floats
    label_sets: Bools
    embedding: Floats

    def scores(self, X: Any, label_sets: Any) -> Floats:
        """Return ⟨Wx, φ(A)⟩, as (n, k), for the rows x of X and the k rows A of `label_sets`."""
        sets = checks.indicators(label_sets, "label_sets", self.label_sets.shape[1])
        position = {A.tobytes(): k for k, A in enumerate(self.label_sets)}
        phi = self.embedding[[position[A.tobytes()] for A in sets]]
        return checks.features(X, n_features=self.W.shape[1]) @ self.W.T @ phi.T

    def predict(self, X: Any) -> Ints:
        """Return the set with the highest score for each row of X, as (n, L) of 0/1.

        Ties go to the smaller set, then to the lower label indices.
        """
        scores = self.scores(X, self.label_sets)
        return decoding.first_best(scores, self.label_sets).astype(np.intp)

    def label_margins(self, X: Any) -> Floats:
        """Return the best score of a set with each label, less the best without it, as (n, L)."""
        scores, sets = self.scores(X, self.label_sets), self.label_sets
        return np.transpose([scores[:, has].max(1) - scores[:, ~has].max(1) for has in sets.T])
