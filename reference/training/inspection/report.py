"""A `Summary` as plain data, with the sentences that say what its figures do and do not mean."""

from typing import Any

from reference.training.inspection.summary import CUTOFF, MAX_RELATED, Summary, title


def record(summary: Summary, top: int) -> dict[str, Any]:
    """Return the `top` features of each score, the rank, and the `top` related pairs."""
    found, correlations = summary.contents, summary.correlations
    has_weights = found.inputs.kind != "kernel"
    return {
        "problem": repr(found.solution.problem),
        "gap": summary.certificate and summary.certificate.gap,
        "inputs": found.inputs.kind,
        "features": len(found.inputs.names) if has_weights else None,
        "features_used": summary.used if has_weights else None,
        "scores": [
            {"name": title(key), **key, "strongest": _strongest(summary, s, top)}
            for s, (key, _) in enumerate(found.scores if has_weights else ())
        ],
        "rank": {
            "of": found.matrix_name,
            "value": summary.rank,
            "cutoff": CUTOFF,
            "singular_values": summary.singular_values.tolist(),
        },
        "relations": {
            "between": found.kind,
            "names": found.members,
            "correlations": None if correlations is None else correlations.tolist(),
            "strongest": [{"pair": [a, b], "correlation": r} for a, b, r in summary.pairs(top)],
        },
        "notes": {
            "fit": _fit(summary),
            "weights": _weights(summary),
            "rank": f"The rank counts those above {CUTOFF:g} of the largest, with the features as "
            "the solver saw them. It describes these weights: no certificate covers the rank of "
            "the exact optimum.",
            "relations": _relations(summary),
        },
    }


def _strongest(summary: Summary, s: int, top: int) -> list[dict[str, Any]]:
    inputs = summary.contents.inputs
    return [
        {"feature": inputs.names[j], "weight": summary.weights[s, j]}
        | ({"per_sd": summary.strengths[s, j]} if inputs.kind == "columns" else {})
        for j in summary.strongest(s, top)
    ]


def _fit(summary: Summary) -> str:
    if summary.certificate is None:
        return "These weights have no certificate of optimality."
    gap = summary.certificate.gap
    doubt = "" if gap <= CUTOFF else " The optimum's weights and rank may well differ."
    return f"These weights were saved with a gap of {gap:.1e} to the optimum.{doubt}"


def _weights(summary: Summary) -> str:
    inputs = summary.contents.inputs
    if inputs.kind == "kernel":
        return "The model has a kernel, so no feature has a weight of its own."
    sentences = [f"{summary.used:,} of the {len(inputs.names):,} {inputs.kind} have a weight."]
    sentences.append(
        f"A weight is the change in a score for one unit of its feature, {inputs.unit}."
    )
    if inputs.scales is not None:
        sentences.append("The model standardises its columns, and that is undone here.")
    if inputs.kind == "columns":
        sentences.append(
            "The order is by the change for one standard deviation (SD) over all training rows, so "
            "intercepts and constant columns are left out."
        )
    if summary.contents.kind == "label":
        sentences.append("A label's score is that of the set which holds it alone.")
    return " ".join(sentences)


def _relations(summary: Summary) -> str | None:
    kind, m = summary.contents.kind, len(summary.contents.members)
    if summary.correlations is None:
        return f"The {m:,} {kind}s are not compared, as the limit is {MAX_RELATED:,}."
    if not summary.pairs(1):
        return None
    if any(key.get("role") == "expert" for key, _ in summary.contents.scores):
        kind = "expert"
    return f"A correlation is between two {kind}s' scores, each taken on all the training rows."
