"""`SolverFailure`, and its message."""

from typing import Any

from reference.errors import Error
from reference.testing import triggers
from reference.testing.solver import Solver, Trial
from reference.validate.vectors import cases, generated
from reference.validate.vectors.cases import Case
from reference.validate.verdict import Verdict

READABLE = 250  # A problem with more numbers than this is printed only as it was cut down.


class SolverFailure(Error, AssertionError):
    """A solver did not pass. The message holds the diagnosis, the triggers and the data.

    Attributes
    ----------
    id : str
    problem : a problem
    verdict : Verdict or None
        None if the solver raised an exception, or returned something that is not an answer.
    smallest : a problem
        `problem`, cut down as far as the solver was seen to fail in the same way.
    triggers : tuple of str
        Sentences on what brings the failure about. There may be none.
    failures : tuple of SolverFailure
        One for each problem that did not pass. The other attributes are those of the first.
    """

    id: str
    problem: Any
    verdict: Verdict | None
    smallest: Any
    triggers: tuple[str, ...]
    failures: tuple["SolverFailure", ...]


def report(solver: Solver, trials: list[Trial], untried: list[Case]) -> SolverFailure:
    """List the trials that did not pass, and describe the first in full."""
    passed = [trial for trial in trials if trial.verdict]
    failed = [trial for trial in trials if not trial.verdict]
    found = tuple(_failure(solver, trial, passed) for trial in failed)
    total = len(trials) + len(untried)
    lines = [f"The solver passed {len(passed)} of {total} problems, the smallest first, but not:"]
    for trial, failure in zip(failed, found, strict=True):
        lines += [f"{failure.id}: {trial.gist}", *(f"  {one}" for one in failure.triggers)]
    # On the very smallest problems, many mistakes look alike.
    small = [case for case in untried if not generated.is_large(case.id)]
    larger = next((t for t in map(solver.attempt, reversed(small)) if t.cause), None)
    if larger and larger.cause != failed[0].cause:
        lines.append(f"A larger problem, {larger.case.id}, says more: {larger.gist}")
    whole = SolverFailure("\n".join([*lines, "", str(found[0])]))
    vars(whole).update(vars(found[0]), failures=found)
    whole.__cause__ = failed[0].error
    return whole


def _failure(solver: Solver, trial: Trial, passed: list[Trial]) -> SolverFailure:
    """Give the verdict, how far the problem shrinks, and its data."""
    case, (smallest, sentences) = trial.case, triggers.investigate(solver, trial, passed)
    lines = [f"{case.id}: {case.record['comment']}"]
    lines.append(trial.gist if trial.verdict is None else str(trial.verdict))
    if smallest is not case:
        kept = ", ".join(f"{axis}: {size}" for axis, size in triggers.sizes(smallest).items())
        lines.append(f"It still does not pass when cut down ({kept}).")
    shown = case if case.size <= READABLE else smallest
    lines.append("The whole problem:" if shown is case else "The problem, cut down:")
    keys = "parameters", *shown.structure, *shown.data()
    lines.append(cases.as_json({key: shown.record[key] for key in keys}))

    failure = SolverFailure("\n".join(lines))
    failure.id, failure.problem, failure.verdict = case.id, case.problem, trial.verdict
    failure.smallest, failure.triggers, failure.failures = smallest.problem, sentences, ()
    failure.__cause__ = trial.error
    return failure
