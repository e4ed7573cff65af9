"""Summarise a model's weights, in memory that grows as they do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import svdvals
from sklearn.preprocessing import StandardScaler

from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import Certificate
from reference.solutions.expansion import BATCH_ENTRIES
from reference.training.inspection.contents import Contents, contents

CUTOFF = 1e-6  # The rank counts the singular values above this fraction of the largest.
MAX_RELATED = 1000  # More labels or tasks than this are not compared, as that takes their square.


@dataclass(frozen=True, eq=False)
class Summary:
    """What `reference inspect` shows.

    Attributes
    ----------
    certificate : Certificate or None
        None after stage 2 of wMTL, which is not convex.
    weights : array of shape (scores, inputs)
        The change in each of `contents.scores` for one unit of each input.
    strengths : array of that shape
        By which the inputs are ranked: a term's weight, or the change for one standard deviation
        of a column. That does not depend on the column's unit.
    correlations : array of shape (m, m), or None
        Between the scores of `contents.members` on the training rows. NaN for a constant score.
    """

    contents: Contents
    certificate: Certificate | None
    weights: Floats
    strengths: Floats
    singular_values: Floats
    correlations: Floats | None

    @property
    def rank(self) -> int:
        """The numerical rank, at `CUTOFF`."""
        return int((self.singular_values > CUTOFF * self.singular_values[0]).sum())

    @property
    def used(self) -> int:
        """The number of inputs that have a weight other than 0."""
        return int(self.weights.any(axis=0).sum())

    def strongest(self, score: int, top: int) -> Ints:
        """Return the `top` inputs of one score, of either sign, but none that has no effect."""
        size = np.abs(self.strengths[score])
        return np.argsort(-size, kind="stable")[: min(top, np.count_nonzero(size))]

    def pairs(self, top: int) -> list[tuple[str, str, float]]:
        """Return the `top` pairs of members that are most correlated, with either sign."""
        if self.correlations is None:
            return []
        a, b = np.nonzero(np.triu(np.isfinite(self.correlations), 1))
        r, names = self.correlations[a, b], self.contents.members
        return [(names[a[p]], names[b[p]], r[p]) for p in np.argsort(-abs(r), kind="stable")[:top]]


def summarise(saved: Any) -> Summary:
    """Summarise a trained model, a fitted estimator or a solution."""
    found = contents(saved)
    problem, inputs = found.solution.problem, found.inputs
    X, c, d = problem.X, problem.row_weights, len(inputs.names)
    weights = np.array([w[:d] for _, w in found.scores])
    deviations = _deviations(X, c)[:d] if inputs.kind == "columns" else None
    per_unit = weights if inputs.scales is None else weights / inputs.scales
    is_few = len(found.members) <= MAX_RELATED
    return Summary(
        found,
        found.solution.certificate,
        per_unit,
        per_unit if deviations is None else weights * deviations,
        svdvals(found.matrix),
        _correlations(X, c, found.blocks) if is_few else None,
    )


def _deviations(X: Matrix, c: Floats) -> Floats:
    """Return each column's standard deviation, which is exactly 0 for a constant one."""
    X = X[c > 0]
    spread = X.max(axis=0) - X.min(axis=0)
    varies = (spread.toarray().ravel() if sp.issparse(X) else spread) > 0
    variances = StandardScaler(with_mean=False).fit(X, sample_weight=c[c > 0]).var_
    return np.sqrt(np.maximum(variances, 0)) * varies


def _correlations(X: Matrix, c: Floats, blocks: Floats) -> Floats:
    """Return the correlations, over the rows and the classes, of the scores X @ blocks[:, a]."""
    d, m, K = blocks.shape
    if K > 1:  # A softmax ignores what all its classes have in common.
        blocks = blocks - blocks.mean(axis=2, keepdims=True)
    W, share = blocks.reshape(d, m * K), c / c.sum()
    mean = (X.T @ share) @ W
    covariance, step = np.zeros((m, m)), max(1, BATCH_ENTRIES // (m * K))
    for start in range(0, len(c), step):
        rows = slice(start, start + step)
        Z = ((X[rows] @ W - mean) * np.sqrt(share[rows, None])).reshape(-1, m, K)
        covariance += np.tensordot(Z, Z, axes=([0, 2], [0, 2]))
    deviations = np.sqrt(covariance.diagonal())
    is_rounding = deviations <= 1e-12 * np.linalg.norm(mean.reshape(m, K), axis=1)
    deviations[is_rounding] = np.nan
    return np.clip(covariance / deviations / deviations[:, None], -1, 1)


def title(key: dict[str, str]) -> str:
    """Return the name of a score in words."""
    words = {"shared": "shared by all tasks", "gate": "gate of", "expert": "expert of", "": ""}
    name = f"{words[key.get('role', '')]} {key.get('task', key.get('label', ''))}".strip()
    if "class" in key:
        name += f": {key['class']}" + (f" against {key['against']}" if "against" in key else "")
    return name
