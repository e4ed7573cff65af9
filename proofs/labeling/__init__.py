"""Kazawa, Izumitani, Taira and Maeda's method for giving a document a set of labels.

The first three chapters are the paper's model. The next two make it fast without changing its
answer. The last two ask whether it does what its title says, and offer an alternative.
"""

from proofs.labeling import dual, expected, measure, ridge, search, space, walk
from proofs.labeling.equations import EQUATIONS
from proofs.labeling.errata import ERRATA
from proofs.labeling.guarantees import GUARANTEES

CHAPTERS = [module.CHAPTER for module in (measure, space, dual, search, walk, expected, ridge)]

__all__ = ["CHAPTERS", "EQUATIONS", "ERRATA", "GUARANTEES"]
