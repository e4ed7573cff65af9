"""Find whether W is the optimum laid out, scaled or rounded differently."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from reference.problems.checks import Floats
from reference.validate import arrays
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask.conditions import Conditions
from reference.validate.verdict import Finding
from reference.validate.wording import figures, some

MAX_SIDE = 2000  # Of an assignment problem.


def moves(here: Conditions, best: Floats, has_signs: bool) -> Iterator[Hypothesis]:
    """Yield the ways to turn W into our own `best`, each checked by the conditions."""
    V, d = here.V, here.d
    W, (_, columns) = V[:d], V.shape

    def tried(claim: Claim, moved: Floats, fitted: int = 0) -> Hypothesis:
        whole = np.vstack([moved, V[len(moved) :]])
        left = Conditions(here.objective, whole).fit().left if arrays.usable(whole) else np.inf
        return Hypothesis(claim, left, fitted)

    if has_signs:
        yield tried(
            Claim(
                "flipped_labels",
                "for the classes swapped",
                "W is negated: the greater label is +1.",
            ),
            -V,
        )
    else:
        yield tried(Claim("negated", "once it is negated", "A sign is wrong."), -V)
    if d == columns:
        remark = "Give a row for each feature; a square W hides this."
        yield tried(Claim("transposed", "once W is transposed", remark), W.T)
    else:
        remark = "It was flattened by rows and reshaped by columns, or the reverse."
        claim = Claim("reshaped", "once its entries are reshaped in the other order", remark)
        yield tried(claim, W.reshape(columns, d).T)
        yield tried(claim, W.T.reshape(d, columns))
    for factor, word in ((2, "halved"), (1 / 2, "doubled")):
        remark = f"It is the optimum {word}: scaled by {1 / factor:g}."
        yield tried(
            Claim("scaled", f"once it is multiplied by {factor:g}", remark, factor > 1), factor * V
        )

    for side, own, ours in (("column", V.T, best.T), ("row", W, best[:d])):
        if 1 < len(own) <= MAX_SIDE:
            order = linear_sum_assignment(cdist(ours, own, "sqeuclidean"))[1]
            how = f"once its {side}s are put in the order {some(order, 12)}"
            remark = (
                f"Its {side}s are permuted."
                + " Tasks and classes go in sorted order, and wMTL's gate first."
                * (side == "column")
            )
            yield tried(
                Claim(f"{side}_order", how, remark),
                own[order].T if side == "column" else own[order],
            )

    for axis, whom in ((None, "it is"), (0, "its columns are"), (1, "its rows are")):
        squares = np.square(V).sum(axis=axis, keepdims=True)
        factors = (V * best).sum(axis=axis, keepdims=True) / np.where(squares, squares, 1)
        how = f"once {whom} multiplied by {figures(factors.ravel())}"
        yield tried(
            Claim("scaled", how, "It is scaled.", factors.max() > 1), V * factors, factors.size
        )


def rounded(W: Floats, best: Floats) -> Finding | None:
    """Recognise the optimum as printed with a few decimals or significant digits."""
    exponents = np.floor(np.log10(np.where(W == 0, abs(W).max(), abs(W))))
    for digits in range(2, 9):
        for kind, step in (("decimals", 10.0**-digits), ("digits", 10 ** (exponents + 1 - digits))):
            close = (abs(W - best) <= step / 2 + 1e-5 * abs(best).max()).all()
            if (
                close
                and (abs(W / step - np.round(W / step)) < 1e-6).all()
                and abs(W / step).max() < 1e8
            ):
                return Finding(
                    "rounded",
                    f"W is the optimum rounded to {digits} {kind}. Save it at full precision: the "
                    "solver may well be right.",
                )
    return None
