"""The derivations of weighted multi-task learning (Hamaguchi, Shimbo and Matsumoto)."""

from proofs.multitask import (
    dual,
    errata_penalties,
    errata_weighted,
    losses,
    model,
    priors,
    shrinkage,
    trace_norm,
    training,
)
from proofs.multitask.equations import EQUATIONS
from proofs.multitask.guarantees import GUARANTEES

CHAPTERS = [m.CHAPTER for m in (priors, trace_norm, losses, shrinkage, dual, model, training)]
ERRATA = errata_penalties.ERRATA + errata_weighted.ERRATA

__all__ = ["CHAPTERS", "EQUATIONS", "ERRATA", "GUARANTEES"]
