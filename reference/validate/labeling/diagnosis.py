"""Find out why a candidate for Maximal Margin Labeling is not optimal."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from reference import api
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats
from reference.solutions import LabelingSolution, Multipliers
from reference.validate.hypotheses import EXACT, ZERO, Claim, Hypothesis, Inquiry, Unaffordable
from reference.validate.labeling import misreadings
from reference.validate.labeling.conditions import Multiplied, Reading, Weighted
from reference.validate.labeling.embeddings import Embedded
from reference.validate.multitask.data import REVERSED_LABELS
from reference.validate.verdict import Verdict
from reference.validate.wording import figures, some

UNUSED = 1e-4  # A multiplier below this share of the greatest counts as 0.
MAX_BIASES = 256

Answer = Multiplied | Weighted


def inquiry(verdict: Verdict, problem: LabelingProblem, given: Multipliers | Embedded) -> Inquiry:
    """Return an inquiry into the residual, which is empty if a rounded C accounts for that."""
    try:
        here = (Weighted if isinstance(given, Embedded) else Multiplied)(problem, given)
    except Unaffordable:  # With too many pairs to list, a duality gap stands for a residual.
        if verdict or isinstance(given, Embedded) or not (count := len(given.values)):
            raise
        solution = LabelingSolution(problem, given)
        gaps = np.full(count, api.certify(problem, solution).gap / math.sqrt(count))
        return Inquiry(verdict, solution, gaps, complete=False)
    if not verdict and not (given.W if isinstance(given, Embedded) else given.values).any():
        return Inquiry(verdict, evident=ZERO)
    right, true = here.right, here.fit(here.right)
    if not verdict and here.sizes.min() > 0 and true.left <= EXACT[0]:
        return Inquiry(verdict, evident=[misreadings.NO_EMPTY_SET.stated()])
    is_first = _is_first_step(here)
    if verdict and (is_first or abs(here.fit(right._replace(C=None)).C / problem.C - 1) < 2e-3):
        return Inquiry(verdict)
    found = Inquiry(verdict, here, true.residual / max(1, true.left), is_first_step=is_first)
    found.locate = partial(_locate, here, true.residual)
    found.by_slowness = lambda: true.left  # No mode of slow convergence mimics another C.
    return found


def _is_first_step(here: Answer) -> bool:
    """After one step from 0, all margins are short or all multipliers are equal."""
    rivals = here.right.is_rival
    if (here.slack(here.right)[rivals] > UNUSED).all():
        return True
    tables = (here.alpha, here.per_weight(here.right)) if isinstance(here, Multiplied) else ()
    return any(np.ptp(alpha[rivals]) <= UNUSED * alpha[rivals].max() for alpha in tables)


def _locate(here: Answer, residual: Floats) -> str:
    """Say for which samples or label sets the conditions fail."""
    if isinstance(here, Weighted):
        return f"W is {np.linalg.norm(residual):.2g} of its norm from any that its margins allow."
    broken = abs(residual) > 1e-3 * abs(residual).max()
    return f"The optimality conditions fail for {_words(here, broken)}."


def other_problems(here: LabelingSolution) -> Iterator[Hypothesis]:
    """Yield the problems that have a certificate of their own."""
    alpha, c = here.multipliers, here.problem.row_weights[here.multipliers.rows]
    top = (alpha.values / np.where(c, c, np.inf)).max()
    for claim, other in misreadings.problems(here.problem, [top / here.problem.C]):
        yield Hypothesis(claim, api.certify(other, LabelingSolution(other, alpha)).gap)


def is_optimal_in_own_embedding(problem: LabelingProblem, own: Embedded) -> bool:
    """Return whether W meets the conditions of eq. (4) over the embedding that came with it."""
    try:
        here = Weighted(problem, own)
        return bool(own.W.any()) and here.fit(here.right).left <= EXACT[0]
    except Unaffordable:
        return False


def other_C(here: Answer) -> Iterator[Hypothesis]:
    """Yield other values of C."""
    m, C = len(here.truth), here.problem.C
    claim = Claim("no_upper_bound", "for hard margins, with no slack", "Alpha is not held to C.")
    yield Hypothesis(claim, here.fit(here.right._replace(C=math.inf)).left)
    for value in (C / 2, 2 * C, C / m, 1 / C, None):
        fit = here.fit(here.right._replace(C=value))
        yield Hypothesis(misreadings.other_C(here.problem, fit.C), fit.left, value is None)


def misread(here: Answer) -> Iterator[Hypothesis]:
    """Yield each named misreading, as it is and with C fitted, and label sets in reverse."""
    for claim, changes in misreadings.readings(here):
        reading = here.right._replace(**changes)
        yield Hypothesis(claim, here.fit(reading).left)
        fit = here.fit(reading._replace(C=None))
        how = f"{claim.how}, and C={fit.C:.4g}"
        yield Hypothesis(claim._replace(how=how, on_the_way=True), fit.left, 1)
    other = type(here)(replace(here.problem, Y=here.problem.Y[:, ::-1]), here.given)
    yield Hypothesis(REVERSED_LABELS, other.fit(other.right).left)
    if isinstance(here, Multiplied):
        other = Multiplied(here.problem, replace(here.given, rivals=here.given.rivals[:, ::-1]))
        yield Hypothesis(REVERSED_LABELS, other.fit(other.right).left)


def one_margin(here: Answer) -> Iterator[Hypothesis]:
    """Yield the margin that most pairs sit at, in place of 1."""
    remark = "The margin, its normaliser or the scale of W is off by a constant."
    for what, reading in _divided_or_not(here.right).items():
        margins = here.margins(reading)[reading.is_rival]
        margins = np.sort(margins[margins > 0])
        ties = np.searchsorted(margins, margins * (1 + 1e-5)) - np.arange(len(margins))
        if ties.max(initial=0) < 3:
            continue
        level = margins[ties.argmax() + ties.max() // 2]
        for C in (reading.C, None):
            fit = here.fit(reading._replace(target=level, C=C))
            how = f"for {what} of {level:.4g} instead of 1, and C={fit.C:.4g}"
            yield Hypothesis(Claim("margin", how, remark, level < 1), fit.left, 1)


def margins_by_similarity(here: Multiplied) -> Iterator[Hypothesis]:
    """Yield the function of F that the margins are where 0 < α < C."""
    free, F = _is_free(here), here.right.F[here.truth].round(9)
    values = np.unique(F[free])
    if not 1 < len(values) <= free.sum() - 3:
        return
    for what, reading in _divided_or_not(here.right._replace(C=None)).items():
        margins = here.margins(reading)
        levels = [np.median(margins[free & (value == F)]) for value in values]
        # At any other F no multiplier is free, so those pairs say nothing against it.
        target = np.select([value == F for value in values], levels, margins)
        how = f"for {what} of {figures(levels)} where F is {figures(values)}"
        claim = Claim("margin", how, "The margin or its normaliser is another function of F.")
        yield Hypothesis(claim, here.fit(reading._replace(target=target)).left, len(values))


def bias(here: Multiplied) -> Iterator[Hypothesis]:
    """Yield a constant in each label, or each label set, that brings the free margins to 1."""
    claim = Claim("intercept", "for scores with a bias term", "Eq. (5) has no equality constraint.")
    right, (rows, columns) = here.right, np.nonzero(_is_free(here))
    short = ((1 - here.margins(right)) * right.divisor)[rows, columns]
    for marks in (1.0 * here.sets, right.F[:, :MAX_BIASES]):
        b, _, rank, _ = np.linalg.lstsq(marks[here.truth[rows]] - marks[columns], short)
        target = 1 - ((marks @ b)[here.truth, None] - marks @ b) / right.divisor
        yield Hypothesis(claim, here.fit(right._replace(target=target)).left, max(2, int(rank)))


def _divided_or_not(right: Reading) -> dict[str, Reading]:
    return {"margins": right, "undivided margins": right._replace(divisor=1.0)}


def _is_free(here: Multiplied) -> Bools:
    alpha = here.per_weight(here.right)
    return (alpha > UNUSED * alpha.max()) & (alpha < (1 - UNUSED) * alpha.max())


def missing_rivals(here: Answer) -> Iterator[Hypothesis]:
    """Yield the usual groups of pairs as left out, and the violated pairs with no multiplier."""
    right, omissions = here.right, dict(misreadings.omissions(here))
    is_violated = here.slack(right) > UNUSED
    if isinstance(here, Multiplied):
        alpha = abs(here.per_weight(right))
        unused = is_violated & (alpha <= UNUSED * alpha.max())
        omissions[_words(here, unused)] = unused
    for words, omitted in omissions.items():
        if (omitted & is_violated).any():
            # A solver that adds violated rivals in rounds passes through such points.
            remark = "Some of those pairs are violated, and do not move W."
            claim = Claim("missing_rivals", f"without {words}", remark, on_the_way=True)
            kept = right._replace(is_rival=right.is_rival & ~omitted)
            yield Hypothesis(claim, here.fit(kept).left, 1)


def _words(here: Answer, pairs: Bools) -> str:
    """Describe some pairs, by their samples or their label sets if those are few."""
    samples, columns = map(np.unique, np.nonzero(pairs))
    words = f"{pairs.sum()} pairs of a sample and a rival"
    if len(samples) <= len(pairs) / 4:
        return f"{words}, all among the samples {some(samples)}"
    if len(columns) <= len(here.sets) / 4:
        rivals = (np.flatnonzero(A).tolist() for A in here.sets[columns])
        return f"{words}, all among the rivals {some(rivals)}"
    return words
