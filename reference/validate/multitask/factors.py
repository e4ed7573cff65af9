"""Read off a factor on one part of the objective: on some rows, or on a block of the penalty."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Bools, Floats
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import MAX_ENTRIES, atoms_for
from reference.validate.multitask.places import partitions, term_names
from reference.validate.multitask.subgradients import norm
from reference.validate.wording import figures, some

MAX_GROUPS, MAX_SUBSETS = 40, 9000


class Factors(NamedTuple):
    """Factors on the `chosen` parts, the residual under them, and how many count as fitted."""

    chosen: slice
    values: Floats
    left: float
    fitted: int


def _factors(here: Answer, atoms: Floats, first: int) -> Iterator[Factors]:
    """Fit the best part alone, and then the `first` together. Each atom is a part's share of M."""
    right = here.right
    A, (r,) = right.seen(atoms), right.seen([here.true.residual])
    kinks, floor = np.linalg.qr(right.seen(right.gradient.kinks).T).Q, 1e-7 * norm(A, axis=1)
    A = A - A @ kinks @ kinks.T
    gains = abs(A @ r) / np.where(norm(A, axis=1) > floor, norm(A, axis=1), np.inf)
    best = int(np.argmax(gains >= (1 - 1e-7) * gains.max()))  # The first of a tie.
    together = [slice(first)] if 1 < first <= MAX_GROUPS else []
    for chosen in [slice(best, best + 1), *together]:
        fit = right.fit(atoms[chosen])
        is_whole = abs(fit.amounts - fit.amounts.round()).max() < 1e-3
        values = 1 + (fit.amounts.round() if is_whole else fit.amounts)
        fitted = 1 if is_whole and len(values) == 1 else max(2, len(values))
        if values.min() >= 0:
            yield Factors(chosen, values, fit.left, fitted)


def penalty(here: Answer) -> Iterator[Hypothesis]:
    """Yield a factor on the penalty for some tasks, features or classes."""
    subgradient = here.right.penalty.least()
    subgradient -= here.right.penalty.residual(subgradient)  # This corrects for the step's length.
    for partition in partitions(here) if here.right.v is None else ():
        for found in _factors(here, partition.atoms(-subgradient), len(partition.names)):
            names, is_kept = some(partition.names[found.chosen]), bool(found.values.any())
            how = f"with the penalty on {names} multiplied by {figures(found.values)}"
            claim = Claim(partition.cause, how if is_kept else f"with no penalty on {names}")
            yield Hypothesis(claim._replace(on_the_way=is_kept), found.left, found.fitted)


def diagonals(here: Answer) -> Iterator[Hypothesis]:
    """Yield a ridge with a weight for each task or feature, in place of a trace norm."""
    bare = here.right.but(weights={})
    for partition in partitions(here)[:2] if here.right.penalty.is_low_rank else ():
        fit = bare.fit(partition.atoms(-2 * bare.penalty.point))
        how = f"for a ridge on each of the {partition.cause}, of weights {figures(fit.amounts)}"
        claim = Claim("diagonal", how, "Only the diagonal of D or Omega is in use.", True)
        yield Hypothesis(claim, fit.left, len(fit.amounts))


def rows(here: Answer) -> Iterator[Hypothesis]:
    """Yield a weight on some rows under which W is optimal. A weight of 0 drops them."""
    ends = np.cumsum([len(term.rows) for term in here.terms])
    most = np.clip(MAX_ENTRIES // max(here.V.size, ends[-1]), 1, MAX_SUBSETS)
    names, masks = zip(*islice(_subsets(here), most), strict=True)
    atoms, parts = atoms_for(here.V, len(masks)), np.split(np.array(masks), ends[:-1], axis=1)
    for term, G, inside in zip(here.terms, here.right.gradient.G, parts, strict=True):
        X = term.design(here.V)
        for column, g in zip(term.columns, G.T, strict=True):
            atoms[:, :, column] += (inside * g) @ X
    for chosen, values, left, fitted in _factors(here, atoms, len(here.terms)):
        # Dropping nearly every row leaves little, but explains nothing.
        kept = (1 + (values - 1) @ np.array(masks[chosen])).mean()
        if kept > 0.1 and left <= 10 * EXACT[0] * kept:
            how = some(
                f"a weight of {weight:.4g} on {name}" if weight else f"no loss on {name}"
                for weight, name in zip(values, names[chosen], strict=True)
            )
            # A solver that takes the rows or the tasks in turn passes through such points.
            yield Hypothesis(Claim("rows", f"with {how}", on_the_way=True), left, fitted)


def targets(here: Answer) -> Iterator[Hypothesis]:
    """Yield one other target for all the rows of a class or label set, or a shift for each task."""
    every = "every row, shifted by a constant in each task", here.problem.row_weights >= 0
    for name, inside in [*_groups(here.problem), every]:
        atoms = atoms_for(here.V, here.V.shape[1])
        for term in here.terms:
            atoms[term.columns, :, term.columns] = term.s * inside[term.rows] @ term.design(here.V)
        fit = here.right.fit(atoms)
        fitted = max(2, int((abs(fit.amounts) > 1e-6 * abs(fit.amounts).max()).sum()))
        claim = Claim("targets", f"for other targets on {name}", on_the_way=True)
        yield Hypothesis(claim, fit.left, fitted)


def _subsets(here: Answer) -> Iterator[tuple[str, Bools]]:
    """Yield sets of rows that a bug might treat alike, over all terms' rows, the broadest first."""
    counts = np.array([len(term.rows) for term in here.terms])
    row = np.concatenate([term.rows for term in here.terms])
    owner, place = np.arange(len(counts)).repeat(counts), np.concatenate([*map(np.arange, counts)])
    each = " of each task" if len(counts) > 1 else ""
    yield from ((f"the rows of {name}", owner == t) for t, name in enumerate(term_names(here)))
    yield from ((name, inside[row]) for name, inside in _groups(here.problem))
    for k in range(1, counts.max()):
        count = "row" if k == 1 else f"{k} rows"
        yield f"the last {count}{each}", counts[owner] - place <= k
        yield f"the first {count}{each}", place < k
        yield f"the rows after the first {k}{each}", place >= k
    for i in np.unique(row):
        yield f"row {i}, counted from 0", row == i
        yield f"the rows from {i} on, counted from 0", row >= i


def _groups(problem: Any) -> Iterator[tuple[str, Bools]]:
    """Yield the rows of each class or label set."""
    if isinstance(problem, FSpaceRidgeProblem):
        for A in np.unique(problem.Y, axis=0)[:MAX_GROUPS]:
            inside = (A == problem.Y).all(axis=1)
            yield f"the rows of label set {np.flatnonzero(A).tolist()}", inside
    elif problem.classes is not None:
        for label in problem.classes.tolist()[:MAX_GROUPS]:
            yield f"the rows of class {label!r:.40}", problem.y == label
