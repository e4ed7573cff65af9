"""What a sample with no features adds to eqs. (4) and (5)."""

from typing import Any

from proofs import Proof, claim
from proofs.basics.sums import scale
from proofs.logic import Have, Induction, Real, Reals, Size, Theorem, Twin, every
from reference.certificate.labeling import formulas


@claim(
    "An all-zero row adds a constant",
    "The recurrence for the number of rivals is taken as its definition.",
    calls=[formulas.zero_row_constant, formulas.primal_value, formulas.dual_value],
)
def zero_rows(L: Size, rivals: Reals, z: Size, C: Real, WW: Real, rest: Real) -> Proof:
    r"""
    A sample with $x_i = 0$, such as a page with no known word, has the margin 0 against each of its
    rivals. Give each the slack 1 and the multiplier $C$. Then $z$ such samples add $Cz\,(2^L - 1)$
    to both objectives. With `rivals="neighbors"`, which keeps only the rivals that differ from
    $L_i$ in one label, they add $CzL$.
    """
    doubling = (rivals(0) == 0) & every(L, lambda l: rivals(l + 1) == 2 * rivals(l) + 1)

    def adds(n: Any, constant: Any) -> Any:
        primal = formulas.primal_value(WW, rest + z * n, C) - formulas.primal_value(WW, rest, C)
        dual = formulas.dual_value(rest + z * n * C, WW) - formulas.dual_value(rest, WW)
        return (primal == constant) & (dual == constant)

    yield Theorem(
        [doubling],
        adds(rivals(L), formulas.zero_row_constant(z, L, C, "all"))
        & adds(L, formulas.zero_row_constant(z, L, C, "neighbors")),
        Twin("the truth counts as a rival", adds(rivals(L), C * z * 2**L)),
    )
    yield r"""
        Its multipliers are absent from $V$, so each pair adds $C$ to both. A further label doubles
        the number $n_L$ of rivals, and adds the set that differs from the truth in that label
        alone:
    """
    yield Have(
        r"n_0 = 0, \quad n_{L+1} = 2n_L + 1, \quad \text{so } n_L = 2^L - 1",
        Induction(L, lambda l: rivals(l) == 2**l - 1),
    )
    yield Have("", scale(rivals(L), 2**L - 1, C * z))
    yield r"""
        At 26 labels, one such row adds 67 million times $C$, which would hide any error in a
        relative gap. The product therefore measures the gap before it adds the constant.
    """
