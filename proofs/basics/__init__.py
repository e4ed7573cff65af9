"""What the proofs of both papers share."""

from proofs import Equation, Erratum, Guarantee
from proofs.basics import entropy, matrices, sums

CHAPTERS = [sums.CHAPTER, entropy.CHAPTER, matrices.CHAPTER]
ERRATA: list[Erratum] = []
EQUATIONS: list[Equation] = []
GUARANTEES: list[Guarantee] = []
