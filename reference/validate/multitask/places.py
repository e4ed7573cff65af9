"""Read off where the conditions fail: in which entries, tasks, features or classes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from reference.problems import MultiTaskProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.validate.hypotheses import EXACT, Claim, Hypothesis
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import atoms_for
from reference.validate.multitask.subgradients import norm
from reference.validate.wording import some

HELD = 1e-6  # Entries this close, as a share of the largest, are equal: a cone solver gets there.
MAX_COLUMNS = 3000  # That are compared with one another.


class Partition(NamedTuple):
    """A way to cut V into named blocks. `blocks` holds each entry's block."""

    cause: str
    names: list[str]
    blocks: Ints

    def words(self, chosen: Ints) -> str:
        return some(self.names[k] for k in chosen)

    def atoms(self, A: Floats) -> Floats:
        """Return a copy of A for each block, which is 0 outside it."""
        atoms = atoms_for(A, len(self.names))
        np.put_along_axis(atoms, self.blocks[None], A[None], 0)
        return atoms


def partitions(here: Answer) -> list[Partition]:
    """Return those by task, by feature and by class, where there are several."""
    features = [*(f"feature {j}" for j in range(here.d)), "the intercepts"][: len(here.V)]
    found = [Partition("features", features, np.indices(here.V.shape)[0])]
    if len(here.terms) > 1:
        tasks, classes = np.zeros((2, *here.V.shape), int)
        for t, term in enumerate(here.terms):
            tasks[:, term.columns] = t
        for term in here.terms[-here.problem.n_tasks :]:
            classes[:, term.columns] = 1 + np.arange(len(term.columns))
        names = ["the gate", *(f"class column {k} of each task" for k in range(classes.max()))]
        found = [
            Partition("tasks", term_names(here), tasks),
            *found,
            Partition("classes", names, classes),
        ]
    return [partition for partition in found if np.ptp(partition.blocks)]


def term_names(here: Answer) -> list[str]:
    """Return the name of each term."""
    problem = here.problem
    if len(here.terms) == 1:
        return ["the data"]
    tasks = [f"task {label!r:.40}" for label in problem.task_labels.tolist()]
    if isinstance(problem, MultiTaskProblem):
        return tasks
    inner = problem.node_labels.tolist()[problem.n_tasks :]
    gates = ["the gate", *(f"the gate below {label!r:.40}" for label in inner)]
    return gates + [f"the expert of {task}" for task in tasks]


def locate(here: Answer) -> str:
    """Say where the conditions fail, or else by how much, and where they fail most."""
    most = []
    for partition in partitions(here):
        blocks, left = _failing(here, partition)
        if left < math.inf:
            return f"The optimality conditions fail only in {partition.words(blocks)}."
        squares = np.bincount(partition.blocks.ravel(), np.square(here.true.relative).ravel())
        most.append(f"{squares.max() / squares.sum():.0%} in {partition.names[squares.argmax()]}")
    W, M = here.W, here.right.gradient.M[: here.d]
    for name, A, B in (("Omega", W, M), ("D", W.T, M.T)):  # Is M = WB, for a symmetric B?
        if here.right.penalty.is_low_rank and 2 < A.shape[1] <= len(A):
            inside = np.linalg.lstsq(A, B, rcond=1e-6)[0]
            if norm(B - A @ (inside + inside.T) / 2) <= EXACT[2] * norm(here.true.residual):
                name = name if len(A) > A.shape[1] else "D or Omega"
                return f"W is optimal for some fixed {name}, but not for the one that W gives."
    size = f"The optimality conditions miss by {here.true.left:.2g} times the size of their terms"
    return f"{size}, with at most {some(most)}." if most else f"{size}."


def _failing(here: Answer, partition: Partition) -> tuple[Ints, float]:
    """Return the few blocks outside which the conditions hold, and the residual there, or ∞."""
    lengths = here.right.lengths
    residual = here.true.residual / np.where(lengths, lengths, 1)
    squares = np.bincount(partition.blocks.ravel(), np.square(residual).ravel())
    for blocks in (np.array([squares.argmax()]), np.flatnonzero(squares > 1e-8 * squares.max())):
        left = here.confined(np.isin(partition.blocks, blocks).__mul__)
        if left <= EXACT[1] * here.true.left:
            return blocks, left
    return blocks, math.inf


def faulty_tasks(here: Answer) -> Iterator[Hypothesis]:
    """Yield the few tasks in which alone the conditions fail, unless they may just lag behind."""
    if here.ours is None or len(here.terms) < 2:
        return
    partition = partitions(here)[0]
    blocks, left = _failing(here, partition)
    if 2 * len(blocks) > len(here.terms) or left > 1e-7 * here.true.left:
        return
    claim = Claim("tasks", f"but for {partition.words(blocks)}", "The fault lies there.", True)
    for term in (here.terms[t] for t in blocks):
        # Descent from 0 keeps ⟨W, W* - W⟩ positive, in the weights and in the scores.
        V, rest = here.V[:, term.columns], (here.ours.V - here.V)[:, term.columns]
        X = term.design(V)
        if min(np.vdot(V, rest), np.vdot(X @ V, X @ rest)) < 0:
            yield Hypothesis(claim, left, 1)
            return


def constraints(here: Answer) -> Iterator[Hypothesis]:
    """Yield entries that sit at a bound, and equal columns, if the conditions hold but for them.

    Before a pass, only exact zeros, ties and round bounds count, and those are not fitted.
    """
    V, W, penalty = here.V, here.W, here.right.penalty
    if here.passes and any(record.selects_features for record in penalty.records):
        return  # A correct active-set solver may end with a weight that it has yet to free.
    fitted, near = (0, 0) if here.passes else (1, HELD * abs(W).max())
    low, high = W.min(), W.max()
    remark = "No weight is negative." if abs(low) <= near else ""
    for how, bounds in {
        "at 0": np.zeros(1),
        f"at a lower bound of {low:.4g}": np.array([low]),
        f"at an upper bound of {high:.4g}": np.array([high]),
        f"at the bounds {low:.4g} and {high:.4g}": np.array([low, high]),
    }.items():
        held = (abs(V[..., None] - bounds) <= near).any(axis=2) & (penalty.held == 0)
        is_round = all(abs(bounds - bounds.round(2)) <= HELD * abs(bounds))
        is_repeated = len(bounds) < held.sum() < W.size  # Some entry is the least in any W.
        if held.any() and (is_round or (is_repeated and not here.passes)):
            cause, what = _described(here, held)
            claim = Claim(cause, f"but for {what}, which it holds {how}", remark, True)
            yield Hypothesis(claim, here.confined(held.__mul__), fitted)
    is_weight = np.c_[: len(V)] < here.d
    if V.shape[1] > 1 and here.has_intercept and np.ptp(V[-1]) <= near:
        claim = Claim("constrained", "but for the intercepts, which it holds equal")
        left = here.confined(lambda A: ~is_weight * (A - A.mean(axis=1, keepdims=True)))
        yield Hypothesis(claim, left, fitted)
    if V.shape[1] <= MAX_COLUMNS:
        same = cdist(W.T, W.T, "chebyshev") <= near
        groups = dict.fromkeys(str(np.flatnonzero(row).tolist()) for row in same if row.sum() > 1)
        if groups:
            how, mean = f"but for columns {some(groups)}, which it holds equal", same / same.sum(0)
            claim = Claim("constrained", how, "Their weights are tied.")
            yield Hypothesis(claim, here.confined(lambda A: is_weight * (A - A @ mean)), fitted)


def _described(here: Answer, held: Bools) -> tuple[str, str]:
    """Return the cause and the words for some entries: whole blocks or columns, if they are."""
    for partition in partitions(here):
        blocks = np.unique(partition.blocks[held])
        if (np.isin(partition.blocks, blocks) == held).all():
            return partition.cause, partition.words(blocks)
    if (held == held[0]).all():
        return "constrained", f"columns {some(np.flatnonzero(held[0]))}"
    return "constrained", f"the entries {some(map(tuple, np.argwhere(held).tolist()))}"
