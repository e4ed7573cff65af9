"""Facts that the proofs of both papers use. Turn to them when a proof points here."""

from proofs import Equation, Erratum, Guarantee
from proofs.basics import entropy, matrices, sums

CHAPTERS = [sums.CHAPTER, entropy.CHAPTER, matrices.CHAPTER]
ERRATA: list[Erratum] = []
EQUATIONS: list[Equation] = []
GUARANTEES: list[Guarantee] = []
