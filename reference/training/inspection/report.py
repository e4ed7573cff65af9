"""A model's weights as plain data, in memory that grows as they do, with notes on their meaning."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import svdvals
from sklearn.preprocessing import StandardScaler

from reference.problems import stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions.expansion import BATCH_ENTRIES
from reference.training.features import Features
from reference.training.inspection.contents import Contents

CUTOFF = 1e-6  # The rank counts the singular values above this fraction of the largest.
MAX_RELATED = 1000  # More labels or tasks than this are not compared, as that takes their square.


def effects(found: Contents, features: Features) -> tuple[Floats, Floats]:
    """Return the change in each score for one unit of each input, and the inputs' strengths.

    A term's strength is its weight. A column's is the change for one standard deviation, which does
    not depend on the column's unit. Both arrays have shape (scores, inputs).
    """
    weights = np.array([w[: features.width] for _, w in found.scores])
    per_unit = weights if features.scales is None else weights / features.scales
    if features.terms:
        return per_unit, per_unit
    return per_unit, weights * _deviations(*_rows(found.solution.problem))[: features.width]


def strongest(strengths: Floats, top: int) -> Ints:
    """Return the positions of the `top` strengths, of either sign, but of none that is 0."""
    return np.argsort(-np.abs(strengths), kind="stable")[: min(top, np.count_nonzero(strengths))]


def name_of(j: int, features: Features) -> str:
    """Return the name of an input."""
    return features.names[j] if features.names else f"x{j}"


def record(found: Contents, top: int) -> dict[str, Any]:
    """Return the `top` features of each score, the rank, and the `top` related pairs."""
    sigma, certificate = svdvals(found.matrix), found.solution.certificate
    gap = certificate and certificate.gap
    weights, on_weights = _weights(found, top)
    relations, on_relations = _relations(found, top)
    return {
        "problem": repr(found.solution.problem),
        "gap": gap,
        **weights,
        "rank": {
            "of": found.matrix_name,
            "value": int((sigma > CUTOFF * sigma[0]).sum()),
            "cutoff": CUTOFF,
            "singular_values": sigma.tolist(),
        },
        "relations": relations,
        "notes": {
            "fit": _on_fit(gap),
            "weights": on_weights,
            "rank": f"The rank counts those above {CUTOFF:g} of the largest, with the features as "
            "the solver saw them. It describes these weights: no certificate covers the rank of "
            "the exact optimum.",
            "relations": on_relations,
        },
    }


def _weights(found: Contents, top: int) -> tuple[dict[str, Any], str]:
    """Return the strongest inputs of each score, and a note."""
    features = found.features
    if features is None:
        note = "The model has a kernel, so no feature has a weight of its own."
        return {"inputs": "kernel", "features": None, "features_used": None, "scores": []}, note
    weights, strengths = effects(found, features)
    inputs, used = "terms" if features.terms else "columns", int(weights.any(axis=0).sum())
    scores = []
    for s, (key, _) in enumerate(found.scores):
        entries = [
            {"feature": name_of(j, features), "weight": weights[s, j]}
            | ({} if features.terms else {"per_sd": strengths[s, j]})
            for j in strongest(strengths[s], top)
        ]
        scores.append({**key, "strongest": entries})
    note = f"{used:,} of the {features.width:,} {inputs} have a weight. {_on_units(features)}"
    if found.kind == "label":
        note += " A label's score is that of the set which holds it alone."
    figures = {"inputs": inputs, "features": features.width, "features_used": used}
    return {**figures, "scores": scores}, note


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


def _on_units(features: Features) -> str:
    steps = {"TF-IDF": features.idf is not None, "scaling rows to length 1": features.unit_rows}
    done = " and ".join(step for step, is_done in steps.items() if is_done)
    unit = f"after {done}" if done else "as it is in the data"
    note = f"A weight is the change in a score for one unit of its feature, {unit}."
    if features.scales is not None:
        note += " The model standardises its columns, and that is undone here."
    if not features.terms:
        note += (
            " The order is by the change for one standard deviation (SD) over all training rows, "
            "so intercepts and constant columns are left out."
        )
    return note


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
