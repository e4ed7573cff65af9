"""What extends both papers' models. Each chapter stands alone, once the duals are known."""

from proofs import Equation, Erratum, Guarantee
from proofs.further import code_further, kernels, shared, sparse, trees, weights

CHAPTERS = [module.CHAPTER for module in (weights, sparse, shared, trees, kernels)]
ERRATA: list[Erratum] = []
EQUATIONS: list[Equation] = []
GUARANTEES = [
    Guarantee(
        "The bounds hold with row weights",
        [weights.copies, weights.box, weights.ridge_bound],
        """
        As for each model without weights, and the code that multiplies by them and leaves out the
        rows of weight 0. The multi-task theorems have a weight on each row already.
        """,
        [code_further.weighed],
    ),
    Guarantee(
        "The bounds hold with sparse penalties and shared weights",
        [sparse.duality, sparse.feasible, shared.dual_term, shared.allowance],
        """
        As for the other multi-task bounds. The theorems take each loss's tangent as a hypothesis,
        and only prose joins them to the losses and to each other. The code that picks the least
        scale over the rows is not proved.
        """,
        [code_further.sparse, code_further.shared],
    ),
    Guarantee(
        "A tree of tasks gives probabilities, and a convex stage 1",
        [trees.siblings, trees.leaves, trees.paths],
        """
        These are about the equations of the tree, and run no shipped code. Only prose takes the
        last step, from the sum that a row pays to softmax losses and so to convexity. The code that
        follows the paths, for prediction and for the certificate, is only tested.
        """,
        [code_further.tree],
    ),
    Guarantee(
        "A kernel's factor has the optimum of its features",
        [kernels.carried, kernels.trace_norm],
        """
        The step from these inequalities to equal optima is prose, and they take finitely many
        features. LAPACK's decomposition is not proved, and nothing bounds what the dropped
        eigenvalues change.
        """,
        [code_further.kernel],
    ),
]
