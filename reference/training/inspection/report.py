"""A model's weights as plain data, in memory that grows as they do, with notes on their meaning."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import svdvals
from sklearn.preprocessing import StandardScaler

from reference.problems import stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions.expansion import BATCH_ENTRIES
from reference.training.inspection.contents import Contents, title

CUTOFF = 1e-6  # The rank counts the singular values above this fraction of the largest.
MAX_RELATED = 1000  # More labels or tasks than this are not compared, as that takes their square.


def effects(found: Contents) -> tuple[Floats, Floats]:
    """Return the change in each score for one unit of each input, and the inputs' strengths.

    A term's strength is its weight. A column's is the change for one standard deviation, which does
    not depend on the column's unit. Both arrays have shape (scores, inputs).
    """
    problem, inputs = found.solution.problem, found.inputs
    weights = np.array([w[: len(inputs.names)] for _, w in found.scores])
    per_unit = weights if inputs.scales is None else weights / inputs.scales
    if inputs.kind != "columns":
        return per_unit, per_unit
    return per_unit, weights * _deviations(*_rows(problem))[: len(inputs.names)]


def strongest(strengths: Floats, top: int) -> Ints:
    """Return the positions of the `top` strengths, of either sign, but of none that is 0."""
    return np.argsort(-np.abs(strengths), kind="stable")[: min(top, np.count_nonzero(strengths))]


def record(found: Contents, top: int) -> dict[str, Any]:
    """Return the `top` features of each score, the rank, and the `top` related pairs."""
    solution, inputs, sigma = found.solution, found.inputs, svdvals(found.matrix)
    gap, has_weights = solution.certificate and solution.certificate.gap, inputs.kind != "kernel"
    weights, strengths = effects(found)
    used = int(weights.any(axis=0).sum())
    relations, note = _relations(found, top)

    def features(s: int) -> list[dict[str, Any]]:
        return [
            {"feature": inputs.names[j], "weight": weights[s, j]}
            | ({"per_sd": strengths[s, j]} if inputs.kind == "columns" else {})
            for j in strongest(strengths[s], top)
        ]

    return {
        "problem": repr(solution.problem),
        "gap": gap,
        "inputs": inputs.kind,
        "features": len(inputs.names) if has_weights else None,
        "features_used": used if has_weights else None,
        "scores": [
            {"name": title(key), **key, "strongest": features(s)}
            for s, (key, _) in enumerate(found.scores if has_weights else ())
        ],
        "rank": {
            "of": found.matrix_name,
            "value": int((sigma > CUTOFF * sigma[0]).sum()),
            "cutoff": CUTOFF,
            "singular_values": sigma.tolist(),
        },
        "relations": relations,
        "notes": {
            "fit": _on_fit(gap),
            "weights": _on_weights(found, used),
            "rank": f"The rank counts those above {CUTOFF:g} of the largest, with the features as "
            "the solver saw them. It describes these weights: no certificate covers the rank of "
            "the exact optimum.",
            "relations": note,
        },
    }


def _relations(found: Contents, top: int) -> tuple[dict[str, Any], str | None]:
    """Return how the labels or tasks correlate, with NaN for a constant score, and a note."""
    kind, names, problem = found.kind, found.members, found.solution.problem
    relations: dict[str, Any] = {"between": kind, "names": names}
    if len(names) > MAX_RELATED:
        note = f"The {len(names):,} {kind}s are not compared, as the limit is {MAX_RELATED:,}."
        return relations | {"correlations": None, "strongest": []}, note
    R = _correlations(*_rows(problem), found.blocks)
    a, b = np.nonzero(np.triu(np.isfinite(R), 1))
    pairs = [
        {"pair": [names[a[p]], names[b[p]]], "correlation": R[a[p], b[p]]}
        for p in np.argsort(-abs(R[a, b]), kind="stable")[:top]
    ]
    if any(key.get("role") == "expert" for key, _ in found.scores):
        kind = "expert"
    note = f"A correlation is between two {kind}s' scores, each taken on all the training rows."
    return relations | {"correlations": R.tolist(), "strongest": pairs}, note if pairs else None


def _on_fit(gap: float | None) -> str:
    if gap is None:
        return "These weights have no certificate of optimality."
    doubt = "" if gap <= CUTOFF else " The optimum's weights and rank may well differ."
    return f"These weights were saved with a gap of {gap:.1e} to the optimum.{doubt}"


def _on_weights(found: Contents, used: int) -> str:
    inputs = found.inputs
    if inputs.kind == "kernel":
        return "The model has a kernel, so no feature has a weight of its own."
    sentences = [
        f"{used:,} of the {len(inputs.names):,} {inputs.kind} have a weight.",
        f"A weight is the change in a score for one unit of its feature, {inputs.unit}.",
    ]
    if inputs.scales is not None:
        sentences.append("The model standardises its columns, and that is undone here.")
    if inputs.kind == "columns":
        sentences.append(
            "The order is by the change for one standard deviation (SD) over all training rows, so "
            "intercepts and constant columns are left out."
        )
    if found.kind == "label":
        sentences.append("A label's score is that of the set which holds it alone.")
    return " ".join(sentences)


def _rows(problem: Any) -> tuple[Matrix, Floats]:
    return stack.table_of(problem.features, problem.row_weights)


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
