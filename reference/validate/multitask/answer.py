"""A linear model's answer, as the table of mistakes reads it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from reference.problems.checks import Bools, Floats
from reference.problems.terms import PENALTIES, Targets
from reference.validate.hypotheses import EXACT, LOOSE, NOISE, ZERO, Claim, Hypothesis, Inquiry
from reference.validate.multitask.conditions import SMALL, Conditions, norm
from reference.validate.multitask.linear import Weights
from reference.validate.multitask.objectives import Objective, Term
from reference.validate.verdict import Finding, Verdict
from reference.validate.wording import some

MAX_BLOCKS = 3000
FAR = 10  # A change this many times the residual cannot be the one that mends it.


class Answer(Conditions):
    """The true conditions at V, with our optimum `best` if that is known.

    `b` holds intercepts that the problem may not have, and `best_v` our shared weights.
    """

    def __init__(
        self, objective: Objective, V: Floats, best: Any = None, b: Any = None, best_v: Any = None
    ) -> None:
        super().__init__(objective, V)
        self.best, self.best_v = best, best_v
        self.b = np.zeros(V.shape[1]) if b is None else b
        self.true = self.but(share=math.inf).fit()
        self.passes = False  # If so, a hypothesis that is plainly too far off is not worked out.
        self.fits_exactly = False  # It passes at an optimum of 0, which many losses share.

    def inquiry(self, verdict: Verdict) -> Inquiry:
        """Return an inquiry into the residual, which is empty if rounding accounts for that."""
        self.passes, terms = bool(verdict), self.objective.terms
        self.fits_exactly = self.passes and verdict.lower <= NOISE * verdict.objective
        is_zero = self.best is not None and not self.best[: self.d].any()  # As for many problems.
        if self.passes and (is_zero or self.true.left <= NOISE * self.loss_size or self._is_loose):
            return Inquiry(verdict)
        if not self.passes and (evident := self._evident()):
            return Inquiry(verdict, evident=evident)
        equations = sum(min(len(t.rows), len(self.V)) * len(t.columns) for t in terms)
        inquiry = Inquiry(verdict, self, self.true.weighed, min(equations, self.equations))
        inquiry.locate, inquiry.by_slowness = self._locate, self._by_slowness
        inquiry.optimal = "optimal" if self.best is not None else "stationary"
        if not self.passes:
            first = Conditions(replace(self.objective, weights={}), 0 * self.V).M
            inquiry.is_first_step = np.vdot(first, self.V) > 0.999 * norm(first) * norm(self.V)
            inquiry.progress = norm(self.weigh(first - self.M + self.subgradient()))
        return inquiry

    @property
    def _is_loose(self) -> bool:
        """Whether the residual may be too large, which must not cost a pass.

        Least squares picks the derivatives at the loss's kinks by the equations alone. If those
        leave a choice, it may break an inequality at a kink of the penalty that another would meet.
        """
        if not len(self.kinks) or not self.penalty.has_kinks:
            return False
        return np.linalg.matrix_rank(self.seen(self.kinks), rtol=1e-4) < len(self.kinks)

    @cached_property
    def equations(self) -> int:
        """About how many conditions are equations: at a kink they are only inequalities."""
        probes = np.random.default_rng(0).choice(
            [-1.0, 1.0], (1 + 400 // self.W.size, *self.W.shape)
        )
        trace = np.mean([np.vdot(A, self.penalty.derivative(A, SMALL)) for A in probes])
        return round(trace) + self.V.size - self.W.size - len(self.kinks)

    @cached_property
    def keeps_its_penalty(self) -> bool:
        """Whether it passes, with too slight a residual for another form of penalty."""
        M = self.M[: self.d] * (self.penalty.held == 0)
        return self.passes and self.true.left < norm(self.weigh(np.r_[M, self.M[self.d :]])) / 100

    def _by_slowness(self) -> float:
        """Return what is left of the residual once it is put down to slow convergence.

        A linear iteration ends up along one eigenvector of the curvature. If the penalty's
        subgradient lies along it too, each iterate is the optimum for another weight.
        """
        r = self.true.residual
        moved = Conditions(self.objective, self.V + 1e-6 * norm(self.V) / norm(r) * r)
        bent, r = self.seen([moved.M - self.M])[0], self.seen([r])[0]
        return float(norm(r - bent * (bent @ r) / (bent @ bent))) if bent.any() else 0.0

    def _evident(self) -> list[Finding]:
        """Return a cause that shows in W itself."""
        V, best, problem, terms = self.V, self.best, self.problem, self.objective.terms
        if not V[: self.d].any():
            return ZERO
        if best is not None and (digits := _rounding(V, best)):
            sentence = f"W is the optimum rounded to {digits}. Save it at full precision: the "
            return [Finding("rounded", sentence + "solver may well be right.")]
        if self.objective.intercept and problem.loss_term.targets is Targets.SIGNS:
            # With labels of 0 and 1, intercepts alone can bring a margin loss as low as it goes.
            z = np.concatenate([t.X @ V[:, t.columns[0]] for t in terms])
            b = np.repeat(V[-1], [len(t.s) for t in terms])
            is_mixed = (problem.targets < 0).mean() >= 1 / 4
            if is_mixed and z.min() >= 0.99 and all(abs(z - b) <= b / 2):
                sentence = (
                    "Its intercepts put every sample in the positive class with a margin to spare, "
                    "which is what labels of 0 and 1 lead to, where -1 and +1 are meant."
                )
                return [Finding("zero_one_labels", sentence)]
        return []

    def _locate(self) -> str:
        """Say where the conditions fail, or else where they fail most."""
        for blocks in self.blocks.values():
            if names := self.failing(blocks)[0]:
                return f"The optimality conditions fail only in {some(names)}."
        W, M = self.W, self.M[: self.d]
        for name, A, B in (("Omega", W, M), ("D", W.T, M.T)):  # Is M = WB, for a symmetric B?
            if self.is_low_rank and not len(self.kinks) and 2 < A.shape[1] <= len(A):
                inside = np.linalg.lstsq(A, B, rcond=1e-6)[0]
                if norm(B - A @ (inside + inside.T) / 2) <= EXACT[2] * norm(self.true.residual):
                    name = name if len(A) > A.shape[1] else "D or Omega"
                    return f"W is optimal for some fixed {name}, but not for the one that W gives."
        squares = np.square(self.true.weighed) / self.true.left**2
        largest = [
            f"{share:.0%} in {name}"
            for blocks in self.blocks.values()
            for share, name in [max((squares[where].sum(), name) for name, where in blocks.items())]
        ]
        size = f"The optimality conditions miss by {self.true.left / self.loss_size:.2g} times "
        size += "the size of the loss's terms" + f", with at most {some(largest)}" * bool(largest)
        if self.best is None or not self.best.any():
            return f"{size}."
        return (
            f"{size}, and W is {norm(self.V) / norm(self.best):.4g} times as long as the optimum."
        )

    def failing(self, blocks: dict[str, Any]) -> tuple[list[str], float]:
        """Return the few blocks outside which the conditions hold, and the residual there."""
        residual = self.true.residual * self._units
        sizes = {name: np.square(residual[where]).sum() for name, where in blocks.items()}
        worst = max(sizes, key=sizes.__getitem__)
        for names in ([worst], [name for name in blocks if sizes[name] > 1e-8 * sizes[worst]]):
            inside = np.zeros(self.V.shape, bool)
            for name in names:
                inside[blocks[name]] = True
            if (left := self.left_outside(inside)) <= EXACT[1] * self.true.left:
                return names, left
        return [], math.inf

    def left_outside(self, inside: Bools, project: Any = None) -> float:
        """Return the residual if a constraint on some entries may push back as it likes.

        `project` gives the directions in which it can, which by default are all of those entries.
        """
        if project is None and inside.all():
            return math.inf
        project = project or (lambda A: inside * A)
        atoms = self.atoms(0)
        if self.equations < self.V.size or len(self.kinks) or self.is_low_rank:
            atoms = self.atoms(int(inside.sum()))
            atoms[np.arange(len(atoms)), *np.nonzero(inside)] = 1
            for atom in atoms:
                atom[:] = project(atom)
        used = (
            np.linalg.matrix_rank(self.seen(atoms), rtol=1e-4) if len(atoms) else inside.sum() / 2
        )
        # The fit sees only equations, so it can leave a lost singular value's inequality broken.
        # Columns that are equal or 0 have a subgradient like them: a second start takes all of M.
        pushes = [self.true.residual] + [self.M] * self.is_low_rank
        residuals = (self.but(M=self.M - project(push)).fit(atoms).residual for push in pushes)
        residual = min(residuals, key=lambda A: norm(self.weigh(A - project(A))))
        left, terms = (norm(self.weigh(A - project(A))) for A in (residual, self.M))
        terms += self.loss_size * (not self.penalty.size)
        return left if self.equations - used >= 2 and left <= 30 * EXACT[1] * terms else math.inf

    @cached_property
    def blocks(self) -> dict[str, dict[str, Any]]:
        """The ways to cut V into named blocks, with the index of each block."""
        terms, every = self.objective.terms, slice(None)
        names = [f"feature {j}" for j in range(self.d)] + ["the intercepts"] * (
            len(self.V) - self.d
        )
        tasks = terms[-getattr(self.problem, "n_tasks", 1) :]
        classes = zip(*(t.columns for t in tasks), strict=True) if len(tasks) > 1 else ()
        blocks: dict[str, dict[str, Any]] = {
            "tasks": {t.name: (every, t.columns) for t in terms},
            "features": {name: (j, every) for j, name in enumerate(names)},
            "classes": {
                f"class column {k} of each task": (every, c) for k, c in enumerate(classes)
            },
        }
        return {cause: found for cause, found in blocks.items() if 1 < len(found) <= MAX_BLOCKS}

    @property
    def is_low_rank(self) -> bool:
        """Whether the penalty has a kink where W loses rank."""
        records = [PENALTIES[name] for name in self.penalty.weights if name in PENALTIES]
        return any(record.spectral and not record.smooth for record in records)

    def words(self, other: Weights) -> str:
        """Return the words for other weights in place of these."""
        own = self.penalty.weights
        used = [name for name in own | other if other.get(name) or own.get(name)]
        if hasattr(self.problem, "lam") and len(used) == 1:
            return f"lam={other.get(used[0], 0):.4g} instead of lam={self.problem.lam:.4g}"
        new, old = (", ".join(f"{k}={w.get(k, 0):.4g}" for k in used) for w in (other, own))
        return f"{new} instead of {old}"

    def variant(
        self, claim: Claim, V: Floats | None = None, **changes: Any
    ) -> Iterator[Hypothesis]:
        """Try another objective, as it is and with the penalty's weight fitted too.

        A change gives a field of the objective, or a function that works out a field of each term.
        """
        if self.fits_exactly:
            return
        V = self.V if V is None else V
        by_term: dict[str, Callable[[Term], Any]] = {
            name: changes.pop(name) for name in ("y", "s") if name in changes
        }
        new_X = changes.pop("X", None)
        other = replace(self.objective, **changes)

        def changed(term: Term) -> Term:
            own = {name: new(term) for name, new in by_term.items()}
            if new_X:
                own["features"] = partial(new_X, term) if callable(term.features) else new_X(term)
            return term._replace(**own)

        if self.passes and other.loss.smooth and not len(self.kinks) and "terms" not in changes:
            old, new = other.terms[-1], changed(other.terms[-1])  # One term can rule it out.
            G = -new.s[:, None] * other.loss.gradient(new.y, (X := new.X) @ V[:, new.columns])
            change = np.zeros((len(self.V), G.shape[1]))
            change[: self.d] = (X.T @ G)[: self.d] - (old.X.T @ self.G[-1])[: self.d]
            weighed = self.true.weighed
            own = max(norm(weighed[:, old.columns]), norm(weighed) / len(other.terms) ** 0.5)
            if not norm(self.weigh(change)) <= FAR * own:
                return
        other = replace(other, terms=[changed(term) for term in other.terms])
        # Other data may just shrink every term, so they must nearly cancel as well.
        there = Conditions(other, V, LOOSE)
        # Averaging a loss shrinks its residuals too, which is no better a fit.
        totals = [sum(term.s.sum() for term in o.terms) for o in (self.objective, other)]
        unit = max(1, totals[0] / totals[1]) ** 0.5
        left = unit * there.fit().left
        if self.passes and left < LOOSE * self.true.left and V is self.V and self._shares(other):
            return
        yield Hypothesis(claim, left)
        if other.weights and not self.passes:
            fit = there.fit(directions=[other.weights])
            # With no penalty left, a W that fits the data is optimal under many mistakes.
            if fit.amounts[0] > 1e-6 - 1:
                how = f"{claim.how}, and {self.words(there.weights([other.weights], fit.amounts))}"
                yield Hypothesis(claim._replace(how=how, on_the_way=True), unit * fit.left, 1)

    def _shares(self, other: Objective) -> bool:
        """Whether our optimum solves another objective too, as it does if that has gone flat.

        With no penalty, centring a constant feature leaves its weight free. Any W then fits.
        """
        if self.penalty.R.coercive:
            return False
        own, theirs = (Conditions(o, self.best, math.inf).fit() for o in (self.objective, other))
        return theirs.left <= 3 * own.left + self.true.left / 100

    @cached_property
    def _units(self) -> Floats:
        """A column of 1 over each feature's length."""
        lengths = np.sqrt(sum((t.X**2).sum(axis=0) for t in self.objective.terms))[:, None]
        return 1 / np.where(lengths, lengths, 1)


def _rounding(W: Floats, best: Floats) -> str:
    """Recognise the optimum as printed with a few decimals or significant digits."""
    exponents = np.floor(np.log10(np.where(W == 0, abs(W).max(), abs(W))))
    for digits in range(2, 9):
        for kind, step in (("decimals", 10.0**-digits), ("digits", 10 ** (exponents + 1 - digits))):
            is_close = (abs(W - best) <= step / 2 + 1e-5 * abs(best).max()).all()
            is_round = (abs(W / step - np.round(W / step)) < 1e-6).all()
            if is_close and is_round and abs(W / step).max() < 1e8:
                return f"{digits} {kind}"
    return ""
