"""Refuse expressions that would exhaust memory as cvxpy compiles them."""

from typing import Any

import cvxpy as cp
from cvxpy.atoms.affine.binary_operators import MulExpression

from reference.primal.linear import MAX_ENTRIES, MAX_PRODUCTS, require_within
from reference.primal.parts import nodes

MAX_SIDE = 500  # A trace norm's cone has a row for each row and each column of W.
# What makes a semidefinite cone: as large as its argument, or with that in a corner.
SQUARE = cp.constraints.PSD, cp.lambda_max, cp.lambda_sum_largest, cp.tr_inv, cp.von_neumann_entr
BORDERED = cp.normNuc, cp.sigma_max, cp.MatrixFrac, cp.log_det


def require_compilable(roots: list[Any]) -> int:
    """Refuse parts that are too large to compile. Return the side of their largest PSD cone."""
    sides, entries, products = [0], [0], [0]
    for node in nodes(roots):
        if isinstance(node, BORDERED):
            sides.append(sum(node.args[0].shape))
        elif isinstance(node, SQUARE):
            sides.append(node.args[0].shape[0])
        elif isinstance(node, cp.Variable) and (node.attributes["PSD"] or node.attributes["NSD"]):
            sides.append(node.shape[0])
        if isinstance(node, cp.Expression) and not node.is_constant():
            entries.append(node.size)
        if type(node) is MulExpression:  # Each entry of the constant meets a row of the other.
            for factor, other in node.args, node.args[::-1]:
                if isinstance(factor, cp.Constant):  # A sparse array's size is what it stores.
                    inner = node.args[0].shape[-1] if node.args[0].ndim else 1
                    products.append(factor.value.size * other.size // inner)
    require_within(
        (max(sides), MAX_SIDE, "rows in a semidefinite cone"),
        (max(entries), MAX_ENTRIES, "entries in one expression"),
        (sum(products), 2 * MAX_PRODUCTS, "products of a constant and a variable"),
    )
    return max(sides)
