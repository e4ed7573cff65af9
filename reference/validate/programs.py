"""Judge a candidate for a program that a user has extended."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from reference.errors import Error, InputError
from reference.primal.printing import as_line, described
from reference.primal.program import Program
from reference.primal.solving import programs, valuing
from reference.problems.checks import Floats
from reference.solutions import ProgramSolution
from reference.validate import arrays, mistakes, optimum, reported
from reference.validate.labeling import candidates, embeddings
from reference.validate.optimum import Excess
from reference.validate.verdict import MISSING_INTERCEPT, Finding, Verdict, explained

CLOSER = 1000  # A variant explains an answer that is this many times nearer to its optimum.
FINEST = 1e-10  # The bounds resolve no smaller suboptimality well enough for that.
UNCONVERGED = Finding(
    "unconverged",
    "A feasible point has a lower objective. This is not the optimum of any variant that was "
    "tried, with a part left out or at half or twice its weight: it may be unconverged.",
)

# The last solve of each program, after its settings and the values of its parameters.
_SOLVED: WeakKeyDictionary[Program, tuple[Any, ProgramSolution]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Optimum(optimum.Optimum):
    """A solved program. Its optimum may have either sign."""

    @cached_property
    def divisors(self) -> tuple[float, float]:
        if origin := self.solution.certificate.origin:
            return optimum.divisors_at_zero(origin)
        least = max(self.lower, -self.upper, 0)
        return least, max(abs(self.lower), abs(self.upper))

    @property
    def formula(self) -> str:
        return as_line(self.problem)


class Request(optimum.Request):
    """How to judge. Our bounds come with a solve, so a solution that is given cannot save one."""

    def optimum(self, problem: Any) -> Optimum:
        """Return the program's optimum, which is solved for only once."""
        values = [np.asarray(p.value).tobytes() for p in problem.cvxpy.parameters()]
        key, gap = (self.tol, self.time_limit, values), min(self.tol / 100, 1e-8)
        if problem not in _SOLVED or _SOLVED[problem][0] != key:
            _SOLVED[problem] = key, programs.solve(problem, tol=gap, time_limit=self.time_limit)
        ours, given = _SOLVED[problem][1], self.solution
        if given is not None and getattr(given, "program", None) != ours.program:
            raise InputError("optimum is not a solution of this program; leave it out")
        return Optimum(problem, ours)


def check(
    program: Program, request: Request, parts: dict[str, Any]
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W and its intercepts, and the fault of a reported objective."""
    if parts.keys() >= {"W", "alpha"}:
        raise InputError("W and alpha are both given; give one of them")
    best, tol = request.optimum(program), request.tol
    W, b, by_dual = parts.get("W"), parts.get("intercept"), None
    if "alpha" in parts:
        W, by_dual = _from_multipliers(program, parts["alpha"], parts.get("label_sets"), best)
    elif parts.keys() & {"embedding", "label_sets"}:
        W = _rotated(program, embeddings.Embedded.read(program.problem, parts), tol)
    if isinstance(W, Finding):
        return explained(best.verdict(Excess(math.inf, math.inf), math.nan, tol), [W]), []
    W = arrays.shaped(W, "W", program.W.shape, "the shape of program.W")
    if b is not None:
        b = arrays.shaped(b, "intercept", W.shape[1:], "one for each column of W")
        if program.intercept is None and b.any():
            raise InputError("the program has no intercept; build its problem with intercept=True")
    for name, array in ("W", W), ("intercept", b):
        if array is not None and not arrays.usable(array):
            return best.diverged(name, tol), []

    verdict, excess = _judged(best, W, b, request)
    if not verdict and by_dual is not None and by_dual.status(tol) == "pass":
        net = verdict.objective - best.solution.certificate.constant
        return best.verdict(by_dual, net, tol), []
    if request.wants_causes(verdict):
        found = list(_solved_variants(program, W, b, excess.low))
        if verdict and found:
            verdict = explained(verdict, [*found, mistakes.WITHIN_TOLERANCE], "fail")
        elif not verdict:
            verdict = explained(verdict, found if found or verdict.causes else [UNCONVERGED])
    if verdict and b is None and program.intercept is not None:
        verdict = explained(verdict, [MISSING_INTERCEPT], "undecided")
    allowance = 2 * tol * best.scale
    return verdict, reported.objective(parts.get("objective"), [verdict.objective], allowance)


def _judged(best: Optimum, W: Floats, b: Floats | None, request: Request) -> tuple[Verdict, Excess]:
    """Return the verdict of the bounds, and how far off the point is in cost or in feasibility."""
    program, tol, constant = best.problem, request.tol, best.solution.certificate.constant
    point = valuing.standing(program, W, b, best.solution, tol, request.time_limit)
    (lower, upper), (near, far) = (value - constant for value in point.objective), point.distance
    cost = best.relative(lower - best.upper, upper - best.lower)
    below = best.relative(best.lower - upper, 0).low  # No feasible point is under the optimum.
    excess = Excess(max(cost.low, near, below), max(cost.high, far, below))
    verdict = best.verdict(excess, upper, tol)
    if max(near, below) <= tol:
        return verdict, excess
    violation = max((amount for _, amount in point.violations), default=near)
    verdict = replace(verdict, suboptimality=cost.low, violation=violation)
    broken = [f"{described(c, program)} by {amount:.3g}" for c, amount in point.violations[:3]]
    sentence = f"It violates {' and '.join(broken) or 'the constraints on the other variables'}. "
    if near > tol:
        sentence += f"W and its scores are {near:.3g} from feasible, relative to their norms. "
    if below > tol:
        sentence += "That is why its objective is below the optimum."
    return explained(verdict, [Finding("infeasible", sentence.strip())]), excess


def _solved_variants(program: Program, W: Floats, b: Any, excess: float) -> Iterator[Finding]:
    """Name the variants whose optimum is an answer with this suboptimality."""
    deadline, near = time.monotonic() + mistakes.SECONDS, min(excess / CLOSER, 1e-4)
    for variant, finding in _variants(program):
        brief = Request(max(near, FINEST), deadline - time.monotonic())
        if excess <= FINEST or time.monotonic() >= deadline:
            return
        with suppress(Error):  # Without one of its parts, a program may be unbounded.
            if _judged(brief.optimum(variant), W, b, brief)[1].high <= near:
                yield finding


def _variants(program: Program) -> Iterator[tuple[Program, Finding]]:
    """Yield what a solver may have solved by mistake, and what to say of its optimum."""
    loss, penalties, conditions = program.loss, program.penalties, program.conditions
    if loss is not (own := program.paper.loss.cost):
        sentence = "It is the optimum under the problem's own loss, which the program replaces."
        yield program.changed(loss=own), Finding("other_loss", sentence)
    for k, part in enumerate(conditions):
        sentence = f"It is the optimum without the constraint {described(part, program)}."
        rest = conditions[:k] + conditions[k + 1 :]
        yield program.changed(conditions=rest), Finding("missing_constraint", sentence)
    for k, part in enumerate(penalties):
        sentence = f"It is the optimum without the term {described(part, program)}."
        rest = penalties[:k] + penalties[k + 1 :]
        yield program.changed(penalties=rest), Finding("missing_term", sentence)
    costs = [*penalties, loss]
    # Beside a single penalty, the weight of the loss is nothing new.
    for factor, k in itertools.product((0.5, 2), range(len(penalties) + (len(penalties) > 1))):
        *others, last = (factor * cost if j == k else cost for j, cost in enumerate(costs))
        text = described(costs[k], program)
        sentence = f"It is the optimum with the term {text} at {factor:g} times its weight."
        finding = Finding("term_weight", sentence, values=(("factor", factor),))
        yield program.changed(loss=last, penalties=tuple(others)), finding


def _rows(program: Program, sets: Any) -> Floats:
    """Return the program's φ of some label sets."""
    position = {A.tobytes(): k for k, A in enumerate(program.label_sets)}
    return program.embedding[[position[A.tobytes()] for A in sets]]


def _rotated(program: Program, own: embeddings.Embedded, tol: float) -> Floats | Finding:
    """Return W in the program's coordinates, or why it has no equal there."""
    ours = _rows(program, own.sets)
    if np.array_equal(ours, own.phi) or not arrays.usable(own.W):
        return own.W if own.W.shape == program.W.shape else np.full(program.W.shape, math.nan)
    error = own.error(ours) / np.square(ours).sum(axis=1).max()
    if not error <= tol:
        sentence = (
            f"The embedding's inner products are up to {error:.2g} from the program's similarity."
        )
        return Finding("embedding", sentence)
    W = own.rotated(ours)
    if np.square(W[-1]).sum() > tol * np.square(own.W).sum():
        return Finding("embedding", "W has a part that no label set sees. Remove it.")
    return W[:-1]


def _from_multipliers(
    program: Program, alpha: Any, label_sets: Any, best: Optimum
) -> tuple[Floats | Finding, Excess | None]:
    """Return W(α), and its suboptimality by eq. (5), which holds under any similarity."""
    problem = program.problem
    if program.is_changed:
        raise InputError("alpha belongs to MML with nothing changed but its similarity; give W=")
    given = candidates.read(problem, alpha, label_sets)
    if not arrays.usable(given.values):
        return np.full(program.W.shape, math.nan), None
    if outside := candidates.outside_the_box(given, problem):
        return outside[0], None
    u = _rows(program, problem.Y[given.rows]) - _rows(program, given.rivals)
    lengths = np.linalg.norm(u, axis=1)
    u /= np.where(lengths, lengths, 1)[:, None]
    sets, pairs = program.label_sets, program.pairs
    listed = {(i, sets[k].tobytes()) for i, k in pairs}
    X = problem.X[given.rows]
    counts = [(i, A.tobytes()) in listed for i, A in zip(given.rows, given.rivals, strict=True)]
    bounds = problem.C * problem.row_weights[given.rows] * counts * ((X != 0).sum(axis=1) > 0)
    feasible = given.values.clip(0, bounds)
    W, near = ((X.T @ (values[:, None] * u)).T for values in (given.values, feasible))
    # The way from α to a feasible point is charged too, so that a pass puts W(α) near the optimum.
    dual = feasible.sum() - np.square(near).sum() / 2 - np.square(W - near).sum() / 2
    return W, best.relative(best.lower - dual, best.upper - dual)
