"""Find out why a candidate for Maximal Margin Labeling is not optimal."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference import api
from reference.certificate.labeling.formulas import distance_squared, is_rival
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats
from reference.solutions import LabelingSolution, Multipliers
from reference.solutions.decoding import all_sets
from reference.validate import arrays
from reference.validate.hypotheses import EXACT, Claim, Hypothesis, Inquiry, Unaffordable
from reference.validate.labeling.conditions import Multiplied, Reading, Weighted
from reference.validate.labeling.embeddings import Embedded
from reference.validate.multitask.objectives import with_ones
from reference.validate.multitask.variants import preparations, unit_rows
from reference.validate.verdict import Finding
from reference.validate.wording import figures, some

MAX_PAIRS, MAX_LABELS = 2_000_000, 12  # Of a table with a column for every label set.
UNUSED = 1e-4  # A multiplier below this share of the greatest counts as 0.

ZERO = Finding("zero", "Its W is all zeros: the solver never left its start.")
NO_EMPTY_SET = Claim(
    "no_empty_set",
    "for the problem without the empty label set",
    "The empty set is a rival, and a possible truth, like any other.",
)
RIVALS = {
    "neighbors": Claim("neighbors", "for rivals that are only one label away (rivals='neighbors')"),
    "all": Claim("all_rivals", "for every label set as a rival (rivals='all')"),
}


def variants(problem: LabelingProblem, factors: list[float]) -> list[tuple[Claim, LabelingProblem]]:
    """Return the problems with other rivals, another similarity, or these multiples of C."""
    others = [
        (claim, replace(problem, rivals=name))
        for name, claim in RIVALS.items()
        if name != problem.rivals
    ]
    for name in sorted({"dice", "cosine"} - {problem.similarity}):
        others.append(
            (Claim("similarity", f"for the {name} similarity"), replace(problem, similarity=name))
        )
    prices = [factor * problem.C for factor in factors if factor > 0]
    return others + [(_price(problem, C), replace(problem, C=C)) for C in prices]


@np.errstate(all="ignore")  # A hypothesis that overflows just does not fit.
def diagnose(
    problem: LabelingProblem, given: Multipliers | Embedded, excess: float
) -> list[Finding]:
    """Return the causes of a failure, the likeliest first."""
    (m, L), nothing = problem.Y.shape, Inquiry(excess, np.zeros(0))
    if not (given.W if isinstance(given, Embedded) else given.values).any():
        return [ZERO, *nothing.findings()]
    try:
        if L > MAX_LABELS or m * 2**L > MAX_PAIRS:
            raise Unaffordable
        table = Table(problem, given)
        residual = table.candidate.fit(table.right).residual
    except Unaffordable:
        return _by_certificate(problem, given, excess)
    if table.sizes.min() > 0 and np.linalg.norm(residual) <= EXACT[0]:  # The embedding lacks ∅.
        return [NO_EMPTY_SET.stated()]
    inquiry = Inquiry(
        excess,
        residual / max(1, float(np.linalg.norm(residual))),
        is_first_step=table.is_first_step(),
    )
    inquiry.consider(table.prices())
    inquiry.consider(table.readings(), fitted=0)
    inquiry.consider(table.unused_groups())
    inquiry.consider(table.free_margins())
    return inquiry.findings(table.locate(residual))


def is_optimal_in_own_embedding(problem: LabelingProblem, own: Embedded) -> bool:
    """Return whether W meets the conditions of eq. (4) over the embedding that came with it."""
    try:
        table = Table(problem, own)
        return bool(own.W.any()) and table.candidate.fit(table.right).left <= EXACT[0]
    except Unaffordable:
        return False


class Table:
    """Every pair of a sample and a label set, with the candidate and the right reading."""

    def __init__(self, problem: LabelingProblem, given: Multipliers | Embedded) -> None:
        self.problem, Y = problem, problem.Y
        self.sets = sets = given.sets if isinstance(given, Embedded) else all_sets(Y.shape[1])
        self.sizes = sets.sum(axis=1)
        self.counts = 1.0 * sets @ sets.T, self.sizes[:, None], self.sizes
        self.apart = (Y.sum(axis=1)[:, None] + self.sizes - 2.0 * Y @ sets.T).astype(np.intp)
        self.truth = self.apart.argmin(axis=1)
        # An embedding may lack ∅, and so some samples' truth. All-zero rows do not move W.
        self.live: Any = ((self.apart.min(axis=1) == 0) & (arrays.row_norms(problem.X) > 0))[
            :, None
        ]
        self.candidate: Multiplied | Weighted
        if isinstance(given, Embedded):
            self.candidate, F = Weighted(given.W, given.phi, self.truth), given.phi @ given.phi.T
        else:
            column = {A.tobytes(): k for k, A in enumerate(sets)}
            alpha = np.zeros(self.apart.shape)
            alpha[given.rows, [column[A.tobytes()] for A in given.rivals]] = given.values
            self.candidate = Multiplied(alpha * self.live * (self.apart > 0), self.truth)
            F = self._similarity(problem.similarity)
        self.right = Reading(
            problem.X, F, self._rivals(problem.rivals), self._distances(F), 1.0, problem.C
        )

    def prices(self) -> Iterator[Hypothesis]:
        """Yield other values of C."""
        m, C = len(self.truth), self.problem.C
        claim = Claim(
            "no_upper_bound", "for hard margins, with no slack", "Alpha is not held to C."
        )
        yield Hypothesis(claim, self.candidate.fit(replace(self.right, C=math.inf)).left)
        for price in (C / 2, 2 * C, C / m, 1 / C, None):
            fit = self.candidate.fit(replace(self.right, C=price))
            yield Hypothesis(_price(self.problem, fit.C), fit.left, price is None)

    def readings(self) -> Iterator[Hypothesis]:
        """Yield each named misreading, as it is and with C fitted, and then with other margins."""
        for claim, reading in self._misreadings():
            yield Hypothesis(claim, self.candidate.fit(reading).left)
            fit = self.candidate.fit(replace(reading, C=None))
            yield Hypothesis(
                claim._replace(how=f"{claim.how}, and C={fit.C:.4g}", on_the_way=True), fit.left, 1
            )
        for divisor, what in ((self.right.divisor, "margins"), (1.0, "undivided margins")):
            reading = replace(self.right, divisor=divisor)
            if level := _commonest(self.candidate.margins(reading)[reading.is_rival]):
                remark = "The margin, its normaliser or the scale of W is off by a constant."
                for price in (reading.C, None):
                    fit = self.candidate.fit(replace(reading, target=level, C=price))
                    claim = Claim(
                        "margin",
                        f"for {what} of {level:.4g} instead of 1, and C={fit.C:.4g}",
                        remark,
                        level < 1,
                    )
                    yield Hypothesis(claim, fit.left, 1)

    def unused_groups(self) -> Iterator[Hypothesis]:
        """Yield the samples or the label sets whose violated pairs have no multiplier."""
        right, shape = self.right, self.apart.shape
        violated = right.is_rival & (self.candidate.margins(right) < 1 - UNUSED)
        is_seen = np.isin(np.arange(shape[1]), self.truth)
        names = [np.flatnonzero(A).tolist() for A in self.sets]
        ways: list[tuple[Any, Any]] = [
            (
                1 * is_seen,
                lambda g: f"the rivals that {('no', 'some')[g[0]]} sample has as its label set",
            ),
            (self.sizes, lambda g: f"the rivals with {some(g)} labels"),
            (self.apart, lambda g: f"the rivals that differ from the truth in {some(g)} labels"),
            (
                np.arange(shape[0])[:, None],
                lambda g: f"sample{'s' * (len(g) > 1)} {some(g)}, counted from 0",
            ),
            (np.arange(shape[1]), lambda g: f"the rival label sets {some([names[k] for k in g])}"),
        ]
        ways[3:3] = [
            (
                1 * self.sets[:, l],
                lambda g, l=l: f"the rivals {('without', 'with')[g[0]]} label {l}",
            )
            for l in range(self.sets.shape[1])
        ]
        if isinstance(self.candidate, Multiplied):
            pairs = np.arange(violated.size).reshape(shape)
            ways.append(
                (
                    pairs,
                    lambda g: (
                        f"{len(g)} violated pairs, such as sample {g[0] // shape[1]} with "
                        f"label set {names[g[0] % shape[1]]}"
                    ),
                )
            )
        for groups, words in ways:
            groups = np.broadcast_to(groups, shape)
            unused = np.intersect1d(
                np.flatnonzero(self.candidate.usage(right, groups) <= UNUSED), groups[violated]
            )
            if len(unused):
                kept = replace(right, is_rival=right.is_rival & ~np.isin(groups, unused))
                # A solver that adds violated rivals in rounds passes through such points.
                claim = Claim(
                    "missing_rivals", f"without {words(unused)}", "They are never considered.", True
                )
                yield Hypothesis(claim, self.candidate.fit(kept).left, 1)

    def free_margins(self) -> Iterator[Hypothesis]:
        """Yield the function of F that the margins are where 0 < α < C."""
        if not isinstance(self.candidate, Multiplied):
            return
        alpha, F = self.candidate.alpha, self.right.F[self.truth].round(9)
        free = (alpha > UNUSED * alpha.max()) & (alpha < (1 - UNUSED) * alpha.max())
        values = np.unique(F[free])
        for divisor, what in ((self.right.divisor, "margins"), (1.0, "undivided margins")):
            reading = replace(self.right, divisor=divisor, C=None)
            margins, target = self.candidate.margins(reading), np.full(F.shape, np.nan)
            levels = [np.median(margins[free & (value == F)]) for value in values]
            for value, level in zip(values, levels, strict=True):
                target[value == F] = level
            if 1 < len(values) <= free.sum() - 3:
                how = f"for {what} of {figures(levels)} where F is {figures(values)}"
                claim = Claim(
                    "margin", how, "The margin or its normaliser is another function of F."
                )
                yield Hypothesis(
                    claim, self.candidate.fit(replace(reading, target=target)).left, len(values)
                )

    def locate(self, residual: Floats) -> str:
        """Say for which samples or label sets the conditions fail, if it is for few."""
        if not isinstance(self.candidate, Multiplied):
            return ""
        broken: Any = abs(residual) > 1e-3 * abs(residual).max()
        samples, sets = np.flatnonzero(broken.any(axis=1)), self.sets[broken.any(axis=0)]
        if len(samples) <= len(broken) / 4:
            return f"The optimality conditions fail only for samples {some(samples)}."
        if len(sets) <= len(self.sets) / 4:
            names = some(np.flatnonzero(A).tolist() for A in sets)
            return f"The optimality conditions fail only for the rivals {names}."
        return ""

    def is_first_step(self) -> bool:
        """Return whether all margins are short or all α equal, as after one step from 0."""
        if isinstance(self.candidate, Multiplied):
            alpha = self.candidate.alpha[self.right.is_rival]
            if len(alpha) and np.ptp(alpha) <= UNUSED * alpha.max():
                return True
        return bool((self.candidate.margins(self.right)[self.right.is_rival] < 1 - UNUSED).all())

    def _misreadings(self) -> Iterator[tuple[Claim, Reading]]:
        problem, right = self.problem, self.right
        distance, F = right.divisor, right.F[self.truth]
        for name, claim in RIVALS.items():
            if name != problem.rivals:
                yield claim, replace(right, is_rival=self._rivals(name))
        if self.sizes.min() == 0:
            not_empty = right.is_rival & (self.sizes > 0)
            yield NO_EMPTY_SET, replace(right, is_rival=not_empty)
            yield (
                NO_EMPTY_SET,
                replace(right, is_rival=not_empty & (self.sizes > 0)[self.truth, None]),
            )
        remark = "Eq. (4) of Kazawa et al. divides each margin by that distance."
        yield (
            Claim(
                "no_normalizer", "for margins that are not divided by ||phi(L_i) - phi(A)||", remark
            ),
            replace(right, divisor=1.0),
        )
        yield (
            Claim("margin", "for margins divided by the square of ||phi(L_i) - phi(A)||", remark),
            replace(right, divisor=distance**2),
        )
        yield (
            Claim(
                "margin", "for margins divided by sqrt(1 - F), which lacks the 2 of sqrt(2 (1 - F))"
            ),
            replace(right, divisor=distance / math.sqrt(2)),
        )
        for what, target in (
            ("1 - F", 1 - F),
            ("the Hamming distance", self.apart),
            ("||phi(L_i) - phi(A)||", distance),
        ):
            remark = "That is margin rescaling, as in a structured SVM."
            for divisor, word in ((1.0, "undivided margins"), (distance, "margins")):
                for slacks, more in (("pair", ""), ("sample", ", with one slack for each sample")):
                    yield (
                        Claim("margin", f"for {word} of {what}{more}", remark),
                        replace(right, divisor=divisor, target=target, slacks=slacks),
                    )
        remark = "Eq. (4) has one for each sample and wrong label set."
        yield (
            Claim("one_slack", "for one slack for each sample, as in a structured SVM", remark),
            replace(right, slacks="sample"),
        )
        yield Claim("loss", "for squared slacks"), replace(right, slacks="squared")
        yield (
            Claim("preprocessed", "for rows of X that are scaled to length 1"),
            replace(right, X=unit_rows(right.X)),
        )
        for name, (shift, scale) in (
            {} if sp.issparse(right.X) else preparations([right.X])
        ).items():
            yield (
                Claim("preprocessed", f"for features that are {name}"),
                replace(right, X=(right.X - shift) / scale),
            )
        if isinstance(self.candidate, Weighted):
            yield (
                Claim("negated", "once it is negated", "A sign is wrong."),
                replace(right, X=-right.X),
            )
            return
        yield (
            Claim("intercept", "for a bias term, as when 1 is added to x_i.x_j"),
            replace(right, X=with_ones(right.X)),
        )
        shared, s, t = self.counts
        kernels = {name: self._similarity(name) for name in ("dice", "cosine")}
        kernels["Jaccard"] = np.where(s + t, shared / (s + t - shared).clip(1), 1)
        kernels["Hamming"] = 1 - (s + t - 2 * shared) / self.sets.shape[1]
        kernels["shared-label"] = shared
        claims = {name: Claim("similarity", f"for the {name} similarity") for name in kernels}
        for name, F in kernels.items():
            yield claims[name], replace(right, F=F, divisor=self._distances(F))
        claim, F = (
            Claim("similarity", "for a similarity of 0, not 1, between two empty sets"),
            right.F * (s + t > 0),
        )
        yield claim, replace(right, F=F)
        yield claim, replace(right, F=F, divisor=self._distances(F))

    def _rivals(self, name: str) -> Bools:
        shared, s, t = self.counts
        return self.live & is_rival(shared[self.truth], s[self.truth], t, name)

    def _similarity(self, name: str) -> Floats:
        return 1 - distance_squared(*self.counts, name) / 2

    def _distances(self, F: Floats) -> Floats:
        """Return ‖φ(L_i) - φ(ω)‖, or 1 where that is 0."""
        squares = F.diagonal()[self.truth, None] + F.diagonal() - 2 * F[self.truth]
        return np.sqrt(np.where(squares > 1e-12, squares, 1))


def _price(problem: LabelingProblem, other: float) -> Claim:
    """Return the claim that C is another number, with the slip that this amounts to."""
    m, C = len(problem.Y), problem.C
    named = [
        (C / 2, "half_loss", "That is the same as ||W||^2 without its 1/2."),
        (2 * C, "double_loss", "That is the same as counting each slack twice."),
        (C / m, "averaged_loss", f"That is the same as slacks averaged over the {m} samples."),
        (1 / C, "inverted_weight", "That is 1/C, as when the weight is inverted."),
    ]
    matches = (entry[1:] for entry in named if math.isclose(other, entry[0], rel_tol=1e-6))
    cause, remark = next(matches, ("weight", ""))
    return Claim(
        cause, f"for C={other:.4g} instead of C={C:.4g}", remark, cause == "weight" and other < C
    )


def _commonest(values: Floats) -> float:
    """Return the positive value that most entries share, or 0 if no three do."""
    values = np.sort(values[values > 0])
    counts = np.searchsorted(values, values * (1 + 1e-5)) - np.arange(len(values))
    if counts.max(initial=0) < 3:
        return 0.0
    return float(values[counts.argmax() + counts.max() // 2])


def _by_certificate(
    problem: LabelingProblem, given: Multipliers | Embedded, excess: float
) -> list[Finding]:
    """With too many label sets to list, try the problems that have a certificate of their own."""
    if isinstance(given, Embedded):
        inquiry = Inquiry(excess, np.zeros(0))
    else:

        def gap(other: LabelingProblem) -> float:
            return api.certify(other, LabelingSolution(other, given)).gap

        count = len(given.values)
        inquiry = Inquiry(excess, np.full(count, gap(problem) / math.sqrt(count)))
        others = variants(problem, [given.values.max() / problem.C])
        inquiry.consider(Hypothesis(claim, gap(other)) for claim, other in others)
    inquiry.complete = False
    return inquiry.findings()
