"""Read off where the conditions fail: in which rows, tasks, features, classes or label sets."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reference.problems.checks import Bools, Floats
from reference.solutions.expansion import dense
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.conditions import MAX_ENTRIES, Conditions
from reference.validate.wording import figures, some

MOST = 40  # Atoms in one explanation.
MAX_ROWS = 3000  # Past this, single rows are not tried.


class Rows:
    """Every row of every term, one after another, with the ways to tell them apart."""

    def __init__(self, here: Conditions) -> None:
        terms = here.objective.terms
        sizes = np.array([len(term.rows) for term in terms])
        self.term = np.repeat(np.arange(len(terms)), sizes)
        self.row = np.concatenate([term.rows for term in terms])
        self.place = np.concatenate([np.arange(size) for size in sizes])
        self.from_end = sizes[self.term] - self.place
        self.name = np.array([term.name for term in terms])[self.term]
        self.group = np.concatenate(
            [np.full(len(t.rows), "") if t.groups is None else t.groups for t in terms]
        )

    def subsets(self) -> Iterator[Bools]:
        """Yield the sets of rows that a bug might treat alike, the broadest first."""
        yield from (self.term == t for t in np.unique(self.term))
        yield from (self.group == group for group in np.unique(self.group) if group)
        for k in range(1, self.place.max() + 1):
            yield from (self.place >= k, self.place < k, self.from_end <= k)
        if len(self.row) <= MAX_ROWS:
            yield from (self.row >= i for i in np.unique(self.row)[1:])
            yield from (np.arange(len(self.row)) == k for k in range(len(self.row)))
            for t, k in zip(self.term, self.place, strict=True):
                yield (self.term == t) & (self.place >= k)

    def describe(self, chosen: Bools) -> str:
        """Name a set of rows as simply as it allows."""
        for names in (self.name, self.group):
            if all(names[chosen]) and np.array_equal(chosen, np.isin(names, names[chosen])):
                return f"the rows of {some(dict.fromkeys(names[chosen]))}"
        each = " of each task" if self.term.any() else ""
        first, last, count = (
            self.place[chosen].min(),
            self.place[chosen].max(),
            self.from_end[chosen].max(),
        )
        for subset, words in [
            (self.from_end <= 1, f"the last row{each}"),
            (self.place < 1, f"the first row{each}"),
            (self.place >= first, f"the rows after the first {first}{each}"),
            (self.from_end <= count, f"the last {count} rows{each}"),
            (self.place <= last, f"the first {last + 1} rows{each}"),
        ]:
            if np.array_equal(chosen, subset):
                return words
        rows = np.unique(self.row[chosen])
        return f"row{'s' * (len(rows) > 1)} {some(rows)}, counted from 0"


def row_weights(here: Conditions) -> Iterator[Hypothesis]:
    """Yield the weights on rows under which W is optimal. A weight of 0 drops a row."""
    rows, room = Rows(here), MAX_ENTRIES // here.V.size
    subsets = np.array(
        [s for s, _ in zip(rows.subsets(), range(max(min(room, 3 * MAX_ROWS), 1)), strict=False)]
    )
    atoms = here.atoms(len(subsets))
    for t, (term, G) in enumerate(zip(here.objective.terms, here.slopes, strict=True)):
        inside = subsets[:, rows.term == t]
        for k, column in enumerate(term.columns):
            atoms[:, :, column] += (inside * G[:, k]) @ term.X
    amounts, left, fitted = _few(here, atoms)
    weights = (1 + amounts @ subsets).round(6)
    odd = sorted(set(weights) - {1})
    if left > 10 * EXACT[0] * (here.loss_size(weights) + here.size(here.pull(here.penalty))):
        return  # Dropping nearly every row leaves little, but explains nothing.
    if not odd or min(odd) < -1 or len(odd) > max(3, len(here.objective.terms)):
        return
    parts = [
        f"{f'a weight of {w:.4g} on' if w else 'no loss on'} {rows.describe(weights == w)}"
        for w in odd
    ]
    remark = "" if any(odd) else "Those rows have no effect."
    # A solver that takes the rows or the tasks in turn passes through such points.
    yield Hypothesis(Claim("rows", f"with {some(parts, 4)}", remark, True), left, fitted)


def penalty_weights(here: Conditions) -> Iterator[Hypothesis]:
    """Yield a factor on the penalty for some features, or for some tasks."""
    pull = here.pull(here.penalty)
    for cause, blocks in _blocks(here).items():
        atoms = here.atoms(len(blocks))
        for atom, where in zip(atoms, blocks.values(), strict=True):
            atom[where] = -pull[where]
        amounts, left, fitted = _few(here, atoms)
        names, factors = np.array(list(blocks))[amounts != 0], 1 + amounts[amounts != 0]
        if len(names) and factors.min() >= 0:
            how = f"with the penalty on {some(names)} multiplied by {figures(factors)}"
            how = how if factors.any() else f"with no penalty on {some(names)}"
            yield Hypothesis(Claim(cause, how, on_the_way=factors.any()), left, fitted)


def shifted_targets(here: Conditions) -> Iterator[Hypothesis]:
    """Yield one other target for all the rows of a class or label set, or a shift for each task."""
    rows, terms = Rows(here), here.objective.terms
    groups = [rows.group == group for group in np.unique(rows.group) if group]
    for subsets in [*([group] for group in groups[:MOST]), groups or [rows.term >= 0]]:
        atoms = here.atoms(len(subsets) * here.V.shape[1])
        for stack, subset in zip(np.split(atoms, len(subsets)), subsets, strict=True):
            for t, term in enumerate(terms):
                for column in term.columns:
                    stack[column, :, column] = (term.s * subset[rows.term == t]) @ term.X
        how = "for targets that are shifted by a constant in each task, as by centring them"
        if groups:
            how = f"for other targets on {rows.describe(np.any(subsets, axis=0))}"
        fit = here.fit(atoms)
        fitted = np.count_nonzero(abs(fit.amounts) > 1e-6 * abs(fit.amounts).max())
        yield Hypothesis(Claim("targets", how, on_the_way=True), fit.left, max(2, int(fitted)))


def held_entries(here: Conditions) -> Iterator[Hypothesis]:
    """Yield entries of W that sit at one value, where the conditions hold for all the others."""
    V = here.V
    W, intercepts = V[: here.d], np.arange(len(V))[:, None] >= here.d
    for held, how in [
        (abs(V) <= 1e-14 * abs(V).max(), "at 0"),
        ((abs(V) == abs(W).max()) & ~intercepts, f"at a size of {abs(W).max():.4g}"),
        (intercepts & (V[-1, 0] == V).all(axis=1, keepdims=True), "at one value for all tasks"),
    ]:
        held = np.broadcast_to(held, V.shape)
        if not held.any() or (held.sum() == 1 and V[held] != V[held].round(3)):
            continue
        cause, what = "constrained", f"{held.sum()} of its entries"
        for kind, blocks in _blocks(here).items():
            whole = {name: where for name, where in blocks.items() if held[where].all()}
            if sum(held[where].size for where in whole.values()) == held.sum():
                cause, what = kind, some(whole)
        remark = "No weight is negative." if W.min() == 0 else ""
        claim = Claim(cause, f"but for {what}, which it holds {how}", remark, True)
        yield Hypothesis(claim, _left_outside(here, held), 1)


def locate(here: Conditions, best: Floats | None) -> tuple[str, list[Hypothesis]]:
    """Say in which tasks, features or classes the conditions fail, if it is not in all.

    That is a cause only for tasks whose weights do not look like a part of the way to `best`.
    """
    fit = here.fit()
    whole = float(np.linalg.norm(fit.weighed))
    for cause, blocks in _blocks(here).items():
        residual = fit.residual * _units(here) if cause == "features" else fit.weighed
        sizes = {name: np.square(residual[where]).sum() for name, where in blocks.items()}
        ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
        clear = [name for name in blocks if sizes[name] > 1e-8 * sizes[ranked[0]]]
        for names in (ranked[:1], clear):
            inside = np.zeros(here.V.shape, bool)
            for name in names:
                inside[blocks[name]] = True
            left = _left_outside(here, inside)
            if left > EXACT[1] * whole:
                continue
            found = Hypothesis(
                Claim(cause, f"but for {some(names)}", "The fault lies there.", True), left, 1
            )
            is_cause = cause == "tasks" and 2 * len(names) <= len(blocks) and left <= 1e-7 * whole
            is_cause = is_cause and not _are_on_the_way(here, best, names)
            return f"The optimality conditions fail only in {some(names)}.", [
                found
            ] if is_cause else []
    return "", []


def _blocks(here: Conditions) -> dict[str, dict[str, Any]]:
    """Return the ways to cut W into named blocks, with the index of each block."""
    terms, every = here.objective.terms, slice(None)
    blocks: dict[str, dict[str, Any]] = {"tasks": {t.name: (every, t.columns) for t in terms}}
    if len(here.V) <= MAX_ROWS:
        names = [f"feature {j}" for j in range(here.d)] + [
            "the intercepts"
        ] * here.objective.intercept
        blocks["features"] = {name: (j, every) for j, name in enumerate(names)}
    starts = np.array([t.columns[0] for t in terms if t.groups is not None])
    if len(starts) > 1:
        K = terms[-1].y.shape[1]
        blocks["classes"] = {f"column {k} of each task": (every, starts + k) for k in range(K)}
    return {cause: found for cause, found in blocks.items() if len(found) > 1}


def _few(here: Conditions, atoms: Floats) -> tuple[Floats, float, int]:
    """Fit a few atoms. Amounts that are all whole numbers count as one fitted number."""
    fit = here.fit_few(atoms, min(MOST, here.V.size // 2 or 1))
    whole = fit.amounts.round()
    if abs(fit.amounts - whole).max() < 1e-3 and np.count_nonzero(whole) <= here.V.size / 2:
        return whole, here.plus(np.tensordot(whole, atoms, 1)).fit().left, 1
    amounts = np.where(abs(fit.amounts) > 1e-6, fit.amounts, 0)
    return amounts, fit.left, max(2, int(np.count_nonzero(amounts)))


def _left_outside(here: Conditions, inside: Bools) -> float:
    """Return the residual outside some entries, if it is small beside the terms there too."""
    rank = len(here.trace.sigma)
    kink = (here.d - rank) * (here.V.shape[1] - rank) * here.penalty.is_spectral
    if here.penalty.is_sparse:
        kink = int(here.norm.kinked((~inside[: here.d]).astype(float)).sum())
    if inside.size - inside.sum() - kink < 2 or inside.sum() * inside.size > MAX_ENTRIES:
        return np.inf
    atoms = here.atoms(int(inside.sum()))
    atoms[np.arange(len(atoms)), *np.nonzero(inside)] = 1
    left = here.plus(inside * (here.pull(here.penalty) - here.M)).fit(atoms).left
    terms = np.where(inside, 0, abs(here.M) + abs(here.pull(here.penalty)))
    return left if left <= EXACT[1] * here.size(terms) else np.inf


def _units(here: Conditions) -> Floats:
    """Return a column of 1 over each feature's length."""
    return 1 / np.where(here.lengths, here.lengths, 1)


def _are_on_the_way(here: Conditions, best: Floats | None, names: list[str]) -> bool:
    """Descent from 0 keeps ⟨W, W* - W⟩ positive, in the weights and in the scores."""
    for term in here.objective.terms:
        if best is not None and term.name in names:
            V, rest = here.V[:, term.columns], (best - here.V)[:, term.columns]
            if min(np.vdot(V, rest), np.vdot(dense(term.X @ V), dense(term.X @ rest))) < 0:
                return False
    return True
