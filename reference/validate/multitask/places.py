"""Read off where the conditions fail: in which entries, rows, tasks, features or classes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from reference.problems.checks import Bools, Floats
from reference.problems.terms import PENALTIES
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.answer import MAX_BLOCKS, Answer
from reference.validate.multitask.conditions import MAX_ENTRIES, norm
from reference.validate.wording import figures, some

HELD = 1e-6  # Entries this close, as a share of the largest, are equal: a cone solver gets there.
MAX_GROUPS = 40


def constraints(here: Answer) -> Iterator[Hypothesis]:
    """Yield entries that sit at a bound, and equal columns, if the conditions hold but for them."""
    V, W = here.V, here.V[: here.d]
    if here.passes and any(
        PENALTIES[name].selects_features for name in here.penalty.weights.keys() & PENALTIES
    ):
        return  # A correct active-set solver may end with a weight that it has yet to free.
    fitted = int(not here.passes)  # Before a pass, only exact zeros, ties and round bounds count.
    near, weights = fitted * HELD * abs(W).max(), np.c_[np.arange(len(V)) < here.d]
    low, high = (weights & (abs(V - bound) <= near) for bound in (W.min(), W.max()))
    zeros = abs(V) <= near
    rightly = np.pad(here.penalty.held != 0, ((0, len(V) - here.d), (0, 0)))  # By its own bounds.
    masks = {"at 0": zeros}
    for held, how in [
        (low, f"at a lower bound of {W.min():.4g}"),
        (high, f"at an upper bound of {W.max():.4g}"),
        (low | high, f"at the bounds {W.min():.4g} and {W.max():.4g}"),
    ]:
        if fitted * held.sum() > len(np.unique(V[held] > W.mean())) or _is_round(V[held]):
            masks[how] = held
    masks["at one value for all tasks"] = (
        ~weights & (V.shape[1] > 1) & (np.ptp(V, 1) <= near)[:, None]
    )
    for how, held in masks.items():
        if (held := held & ~rightly).any():
            cause, what = (
                "constrained",
                f"the entries {some(map(tuple, np.argwhere(held).tolist()))}",
            )
            if (held == held.all(axis=0)).all():
                what = f"columns {some(np.flatnonzero(held[0]))}"
            for kind, blocks in here.blocks.items():
                whole = {name: where for name, where in blocks.items() if held[where].all()}
                if sum(held[where].size for where in whole.values()) == held.sum():
                    cause, what = kind, some(whole)
            remark = "No weight is negative." * bool(abs(W.min()) <= near)
            claim = Claim(cause, f"but for {what}, which it holds {how}", remark, True)
            yield Hypothesis(claim, here.left_outside(held), fitted)
    if V.shape[1] <= MAX_BLOCKS:
        same = np.array([abs(W - W[:, [t]]).max(axis=0) <= near for t in range(V.shape[1])])
        groups = dict.fromkeys(str(np.flatnonzero(row).tolist()) for row in same if row.sum() > 1)
        if groups:
            mean, tied = same / same.sum(axis=0), weights & (same.sum(axis=0) > 1)
            how = f"but for columns {some(groups)}, which it holds equal"
            claim = Claim("constrained", how, "Their weights are tied.")
            yield Hypothesis(
                claim, here.left_outside(tied, lambda A: tied * (A - A @ mean)), fitted
            )


def _is_round(values: Floats) -> bool:
    return bool((abs(values - values.round(2)) <= HELD * abs(values)).all())


def rows(here: Answer) -> Iterator[Hypothesis]:
    """Yield a weight on some rows under which W is optimal. A weight of 0 drops them."""
    terms, counts = here.objective.terms, [len(term.rows) for term in here.objective.terms]
    most = min(MAX_ENTRIES // max(here.V.size, sum(counts)), 3 * MAX_BLOCKS)
    names, masks = zip(*islice(_subsets(here), max(most, 1)), strict=True)
    atoms, parts = here.atoms(len(masks)), np.split(np.array(masks), np.cumsum(counts)[:-1], axis=1)
    for term, G, inside in zip(terms, here.G, parts, strict=True):
        for k, column in enumerate(term.columns):
            atoms[:, :, column] += (inside * G[:, k]) @ term.X
    for chosen, factors, left, fitted in _factors(here, atoms, len(terms)):
        # Dropping nearly every row leaves little, but explains nothing.
        kept = (1 + (factors - 1) @ np.array(masks[chosen])).mean()
        size = kept * here.loss_size + norm(here.weigh(here.subgradient()))
        if factors.min() >= 0 and kept > 0.1 and left <= 10 * EXACT[0] * size:
            how = some(
                f"{f'a weight of {w:.4g} on' if w else 'no loss on'} {name}"
                for w, name in zip(factors, names[chosen], strict=True)
            )
            # A solver that takes the rows or the tasks in turn passes through such points.
            yield Hypothesis(Claim("rows", f"with {how}", on_the_way=True), left, fitted)


def _subsets(here: Answer) -> Iterator[tuple[str, Bools]]:
    """Yield sets of rows that a bug might treat alike, over all terms' rows, the broadest first."""
    terms = here.objective.terms
    counts = np.array([len(term.rows) for term in terms])
    owner, row = np.repeat(np.arange(len(terms)), counts), np.concatenate([t.rows for t in terms])
    place, each = np.concatenate([np.arange(n) for n in counts]), " of each task" * (len(terms) > 1)
    yield from ((f"the rows of {term.name}", owner == t) for t, term in enumerate(terms))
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
    if hasattr(problem, "Y"):
        for A in np.unique(problem.Y, axis=0)[:MAX_GROUPS]:
            yield (
                f"the rows of label set {np.flatnonzero(A).tolist()}",
                (problem.Y == A).all(axis=1),
            )
    elif problem.classes is not None:
        for label in problem.classes.tolist()[:MAX_GROUPS]:
            yield f"the rows of class {label!r:.40}", problem.y == label


def penalty_factors(here: Answer) -> Iterator[Hypothesis]:
    """Yield a factor on the penalty for some features, or for some tasks."""
    subgradient = here.subgradient()
    subgradient -= here.residual(subgradient)  # This corrects for the length of the step.
    for cause, blocks in here.blocks.items() if here.v is None else ():
        atoms = here.atoms(len(blocks))
        for atom, where in zip(atoms, blocks.values(), strict=True):
            atom[where] = -subgradient[where]
        for chosen, factors, left, fitted in _factors(here, atoms, len(blocks)):
            names = some(list(blocks)[chosen])
            how = f"with the penalty on {names} multiplied by {figures(factors)}"
            if factors.min() >= 0:
                how = how if factors.any() else f"with no penalty on {names}"
                yield Hypothesis(Claim(cause, how, on_the_way=bool(factors.any())), left, fitted)


def _factors(here: Answer, atoms: Floats, first: int) -> Iterator[tuple[slice, Floats, float, int]]:
    """Fit the best atom alone, and then the `first` together. Yield 1 plus their amounts."""
    A, r = here.seen(atoms), here.seen([here.true.residual])[0]
    basis, floor = np.linalg.qr(here.seen(here.kinks).T).Q, 1e-7 * norm(A, axis=1)
    A = A - A @ basis @ basis.T
    gains = abs(A @ r) / np.where(norm(A, axis=1) > floor, norm(A, axis=1), np.inf)
    best = int(np.argmax(gains >= (1 - 1e-7) * gains.max()))  # The first of a tie.
    for chosen in [slice(best, best + 1), slice(first)][: 1 + (1 < first <= MAX_GROUPS)]:
        amounts, _, _, left, _ = here.fit(atoms[chosen])
        is_whole = abs(amounts - amounts.round()).max() < 1e-3  # Those count as one number.
        fitted = 1 if is_whole and len(amounts) == 1 else max(2, len(amounts))
        yield chosen, 1 + (amounts.round() if is_whole else amounts), left, fitted


def shifted_targets(here: Answer) -> Iterator[Hypothesis]:
    """Yield one other target for all the rows of a class or label set, or a shift for each task."""
    every = (
        "every row, shifted by a constant in each task",
        here.problem.row_weights >= 0,
    )
    for name, inside in [*_groups(here.problem), every]:
        atoms = here.atoms(here.V.shape[1])
        for term in here.objective.terms:
            atoms[term.columns, :, term.columns] = (term.s * inside[term.rows]) @ term.X
        claim = Claim("targets", f"for other targets on {name}", on_the_way=True)
        amounts, _, _, left, _ = here.fit(atoms)
        yield Hypothesis(claim, left, max(2, int((abs(amounts) > 1e-6 * abs(amounts).max()).sum())))


def faulty_tasks(here: Answer) -> Iterator[Hypothesis]:
    """Yield the few tasks in which alone the conditions fail, unless they may just lag behind."""
    if here.best is None or "tasks" not in here.blocks:
        return
    names, left = here.failing(here.blocks["tasks"])
    for term in here.objective.terms:
        # Descent from 0 keeps ⟨W, W* - W⟩ positive, in the weights and in the scores.
        V, rest = here.V[:, term.columns], (here.best - here.V)[:, term.columns]
        if term.name in names and min(np.vdot(V, rest), np.vdot(term.X @ V, term.X @ rest)) < 0:
            if 2 * len(names) <= len(here.objective.terms) and left <= 1e-7 * here.true.left:
                claim = Claim("tasks", f"but for {some(names)}", "The fault lies there.", True)
                yield Hypothesis(claim, left, 1)
            return
