"""What each promise of the product rests on, and what no proof reaches."""

from proofs import Guarantee
from proofs.labeling import (
    code_space,
    constant,
    dual,
    ridge,
    routes,
    search,
    space,
    walk,
)

GUARANTEES = [
    Guarantee(
        "MML's bounds enclose the optimum",
        [
            space.exact,
            space.cosine,
            space.distance,
            space.pivots,
            dual.dual_kernel,
            dual.weak_duality,
            constant.zero_rows,
            search.table,
            search.classes,
            walk.reaches,
            walk.branch,
        ],
        """
        These theorems are links of a chain, and the code that joins them is not proved: the repair
        of the multipliers, `dice_factor`, the sparse products that give $V$ and the score tables,
        the sorting, and the loop that splits a class into branches and counts their members. Two
        facts about that loop are assumed: its branches hold each rival exactly once, and each takes
        the entries of a side equally often. A small problem, or a $W$ that comes with its own
        embedding, has its hinges added set by set instead, by code that is not proved. Nor is the
        rough bound that stands in for the hinges when time runs out, or any allowance for rounding.
        """,
        [code_space.certificate_space, routes.evaluated],
    ),
    Guarantee(
        "A prediction is the best of all label sets",
        [space.exact, space.cosine, dual.scores, search.table, search.decoder],
        "The decoder is modelled. Its sorting and indexing, and its rule for ties, are run at "
        "three labels. The code that gathers a solution's coefficients by label and by size is not "
        "proved. Nor is rounding, which can change the order of two sets that nearly tie.",
        [code_space.scores, code_space.table, code_space.decoder],
    ),
    Guarantee(
        "The bounds of ridge regression enclose the optimum",
        [space.exact, space.pivots, ridge.lower_bound],
        r"`dice_factor`, the code that builds $\Phi$ and $U$ a block of coordinates at a time, the "
        "step that adds up the blocks' bounds, and rounding.",
        [code_space.certificate_space],
    ),
]
