"""The derivations of Maximal Margin Labeling (Kazawa, Izumitani, Taira and Maeda)."""

from proofs.labeling import dual, expected, measure, ridge, search, space, walk
from proofs.labeling.equations import EQUATIONS
from proofs.labeling.errata import ERRATA
from proofs.labeling.guarantees import GUARANTEES

CHAPTERS = [module.CHAPTER for module in (measure, space, dual, search, walk, expected, ridge)]

__all__ = ["CHAPTERS", "EQUATIONS", "ERRATA", "GUARANTEES"]
