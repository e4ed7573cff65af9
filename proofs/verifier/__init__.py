"""The inequalities that reference/verifier.py relies on."""

from proofs import Equation, Erratum, Guarantee
from proofs.labeling import search, space, walk
from proofs.multitask import rows
from proofs.verifier import formulas, spectrum

CHAPTERS = [formulas.CHAPTER, spectrum.CHAPTER]
ERRATA: list[Erratum] = []
EQUATIONS: list[Equation] = []
GUARANTEES = [
    Guarantee(
        "The verifier's bounds enclose the optimum",
        [
            *formulas.CHAPTER.claims,
            spectrum.above,
            spectrum.below,
            spectrum.conjugate,
            rows.adjoint,
            space.exact,
            space.cosine,
            search.classes,
            walk.reaches,
        ],
        """
        These theorems are the inequalities, one at a time. That the verifier reads the problem,
        forms its integer products, rounds outwards, splits and counts the rivals, and joins the
        inequalities as described is established by [reading it](../../reference/verifier.py) and by
        its tests.
        """,
    ),
]
