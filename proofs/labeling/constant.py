"""What a sample with no features adds to eqs. (4) and (5)."""

import sympy

from proofs import Equal, Proof, all_sizes, claim
from reference.certificate.labeling import formulas


@claim(
    "An all-zero row adds a constant",
    all_sizes("Induction on $L$."),
    calls=[formulas.zero_row_constant, formulas.primal_value, formulas.dual_value],
)
def zero_rows() -> Proof:
    r"""
    A sample with $x_i = 0$, such as a page with no known word, does not move $W$. It adds
    $C\,(2^L - 1)$ to both optima. With `rivals="neighbors"`, which keeps only the rivals that
    differ from $L_i$ in one label, it adds $CL$.
    """
    C, n, L, z, VV, total = sympy.symbols("C n L z VV total", positive=True)
    yield r"""
        Its margins are 0 for every $W$, so each of its $n$ slacks is 1. Its multipliers are absent
        from $V$, so each rises to $C$. Both objectives gain the same:
    """
    yield Equal(
        r"\Delta P = \Delta D = Cn",
        [
            formulas.primal_value(VV, total + n, C) - formulas.primal_value(VV, total, C),
            formulas.dual_value(total + n * C, VV) - formulas.dual_value(total, VV),
        ],
        [C * n, C * n],
    )
    yield r"""
        One label gives one rival. A further label doubles the rivals, and adds the set that differs
        from the truth in that label alone, which is also the only new neighbour. The shipped
        constant $K_L$ for $z$ such rows follows both recurrences:
    """

    def K(L: int, rivals: str) -> sympy.Expr:
        return formulas.zero_row_constant(z, L, C, rivals)

    yield Equal(
        r"""K_1 = Cz, \qquad K_{L+1} = 2K_L + Cz \;\text{ (all)}, \qquad
        K_{L+1} = K_L + Cz \;\text{ (neighbours)}""",
        [K(1, "all"), K(1, "neighbors"), K(L + 1, "all"), K(L + 1, "neighbors")],
        [C * z, C * z, 2 * K(L, "all") + C * z, K(L, "neighbors") + C * z],
    )
    yield r"""
        At 26 labels, one such row adds 67 million times $C$, which would hide any error in a
        relative gap. The product therefore measures the gap before it adds the constant.
    """
