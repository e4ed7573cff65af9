"""Find whether W is our optimum, rounded, scaled or laid out differently."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from reference.problems.checks import Floats
from reference.problems.terms import Targets
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import linear
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.subgradients import norm
from reference.validate.wording import figures, some

MAX_SIDE = 2000  # Of an assignment problem.


def rounding(here: Answer) -> Iterator[Hypothesis]:
    """Yield the few decimals or significant digits that our optimum was printed with."""
    if here.ours is None:
        return
    V, best = here.V, here.ours.V
    exponents = np.floor(np.log10(np.where(V == 0, abs(V).max(), abs(V))))
    for digits in range(2, 9):
        for kind, step in (("decimals", 10.0**-digits), ("digits", 10 ** (exponents + 1 - digits))):
            is_close = (abs(V - best) <= step / 2 + 1e-5 * abs(best).max()).all()
            is_round = (abs(V / step - np.round(V / step)) < 1e-6).all()
            if is_close and is_round and abs(V / step).max() < 1e8:
                remark = "Save it at full precision: the solver may well be right."
                yield Hypothesis(Claim("rounded", f"to {digits} {kind}", remark), 0.0)


def moves(here: Answer) -> Iterator[Hypothesis]:
    """Yield the ways to turn W into our own, each checked by the conditions."""
    if here.ours is None:
        return
    for claim, moved, fitted in _moves(here, here.ours.V, here.ours.v):
        V = np.vstack([moved, here.V[len(moved) :]])
        if norm(V - here.ours.V) < norm(here.V - here.ours.V):
            yield here.tried(claim, fitted, V=V, v=here.ours.v)


def _moves(here: Answer, best: Floats, v: Floats | None) -> Iterator[tuple[Claim, Floats, int]]:
    V, W, (d, columns) = here.V, here.W, here.W.shape
    if linear.loss_term(here.problem).targets is Targets.SIGNS:
        remark = "W is negated: the later class is +1."
        yield Claim("flipped_labels", "for the classes swapped", remark), -V, 0
    else:
        yield Claim("negated", "once it is negated", "A sign is wrong."), -V, 0
    if d == columns:
        remark = "Give a row for each feature; a square W hides this."
        yield Claim("transposed", "once W is transposed", remark), W.T, 0
    else:
        remark = "It was flattened by rows and reshaped by columns, or the reverse."
        claim = Claim("reshaped", "once its entries are reshaped in the other order", remark)
        yield claim, W.reshape(columns, d).T, 0
        yield claim, W.T.reshape(d, columns), 0
    for factor in (2, 1 / 2):
        yield Claim("scaled", f"once it is multiplied by {factor:g}", "", factor > 1), factor * V, 0
    for axis, whom in ((None, "it is"), (0, "its columns are"), (1, "its rows are")):
        squares = np.square(V).sum(axis=axis, keepdims=True)
        factors = (V * best).sum(axis=axis, keepdims=True) / np.where(squares, squares, 1)
        how = f"once {whom} multiplied by {figures(factors.ravel())}"
        yield Claim("scaled", how, "", factors.max() > 1), V * factors, factors.size
    for side, own, ours in (("column", V.T, best.T), ("row", W, best[:d])):
        if 1 < len(own) <= MAX_SIDE:
            order = linear_sum_assignment(cdist(ours, own, "sqeuclidean"))[1]
            claim = Claim(f"{side}_order", f"once its {side}s are in the order {some(order, 12)}")
            yield claim, own[order].T if side == "column" else own[order], 0
    if v is not None:
        remark = "W holds only each task's departure from them: give the sum."
        claim = Claim("no_shared", "once the shared weights are added", remark)
        yield claim, W + np.tile(v, len(here.terms)), 0
