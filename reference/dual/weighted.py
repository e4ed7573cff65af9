"""Both stages of weighted multi-task learning (Hamaguchi et al., §5)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reference.dual import floats
from reference.dual.clock import Clock
from reference.dual.multitask import convex, descent, penalties, tables
from reference.dual.multitask.features import FEW_ENTRIES, Features
from reference.dual.multitask.losses import Joined, Loss, Softmax, contrasts, joined
from reference.dual.multitask.mixture import Mixture
from reference.dual.multitask.model import Model
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import WeightedSolution

IS_JOINT = {"nested": False, "joint": True}
# With more classes, a product with their contrasts costs more than the column that they save.
MAX_CONTRASTS = 16
FEW_NODES = 100  # A tree of no more is quicker in dense matrices.
FOR_ROUNDING = 0.15  # Of the time for a small stage 2.


class Softmaxes(NamedTuple):
    """Softmax tasks of one width. Task t has the next sizes[t] rows, and columns[t] of W."""

    rows: Ints
    sizes: Ints
    columns: Ints
    y: Floats
    s: Floats

    @property
    def entries(self) -> tuple[Ints, Ints]:
        """The place of these tasks' scores in XW."""
        return self.rows[:, None], self.columns.repeat(self.sizes, axis=0)


def softmaxes(problem: WeightedMultiTaskProblem) -> Iterator[Softmaxes]:
    """Yield the losses of stage 1: a gate for each set of siblings, and then the T experts."""
    T, N, K = problem.n_tasks, problem.n_nodes, problem.n_classes
    marks = problem.membership
    r = marks * (problem.row_weights / np.maximum(marks.sum(axis=1), 1))[:, None]
    q = r @ sparse.csr_array(problem.paths) if problem.parents else r
    for parent in np.unique(problem.parent_index):
        siblings = np.flatnonzero(problem.parent_index == parent)
        Q = q[:, siblings].sum(axis=1, keepdims=True)
        rows = np.flatnonzero(Q)
        y = q[rows[:, None], siblings] / Q[rows]
        yield Softmaxes(rows, np.array([len(rows)]), siblings[None], y, Q[rows])
    tasks, rows = np.nonzero(r[:, :T].T)
    columns, y = N + np.arange(T * K).reshape(T, K), np.eye(K)[problem.class_index[rows]]
    yield Softmaxes(rows, np.bincount(tasks, minlength=T), columns, y, r[rows, tasks, None])


def _in_contrasts(tasks: Softmaxes) -> tuple[Softmax, Matrix]:
    """Return these tasks' loss, and the basis of its scores."""
    k = tasks.columns.shape[1]
    if k > MAX_CONTRASTS:
        return Softmax(tasks.y, tasks.s), sparse.eye_array(k)
    basis = contrasts(k)
    return Softmax(tasks.y, tasks.s, basis), basis


def solve(
    problem: WeightedMultiTaskProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: WeightedSolution | None = None,
) -> WeightedSolution:
    """Solve stage 1, which is a multi-task problem with softmax losses.

    `start` is a solution for the same data, perhaps under another λ.
    """
    clock, tasks = Clock(time_limit), list(softmaxes(problem))
    known = np.unique(np.concatenate([part.rows for part in tasks]))
    X, features = Features.of(problem.X[known])
    losses, bases = zip(*map(_in_contrasts, tasks), strict=True)
    loss = Joined(losses, [(len(z.y), B.shape[0]) for z, B in zip(losses, bases, strict=True)])
    # The problem's W is basisᵀ times the model's.
    blocks = [B for part, B in zip(tasks, bases, strict=True) for _ in part.sizes]
    order = np.argsort(np.concatenate([part.columns.ravel() for part in tasks]))
    basis = sparse.csr_array(sparse.block_diag(blocks))[:, order]
    X = X[np.searchsorted(known, np.concatenate([part.rows for part in tasks]))]
    sizes = np.concatenate([part.sizes for part in tasks]).tolist()
    pieces = tables.cut(X, sizes, [B.shape[0] for B in blocks])
    model = Model(pieces, loss, penalties.norms(problem.penalties))
    del X

    W, G = np.zeros(model.shape), None
    if start is not None:
        W = basis @ features.reduce(start.W)
        if start.dual is not None:
            G = joined(start.dual[part.entries] @ B.T for part, B in zip(tasks, bases, strict=True))
    # Stage 2 scores every row for every expert too.
    passes = 1 + problem.refine * (1 + problem.n_classes)
    best = convex.minimise(
        model, W, G, tol=tol, clock=clock, progress=progress, passes_after=passes
    )

    dual = np.zeros((problem.X.shape[0], problem.n_columns))
    for part, B, g in zip(tasks, bases, loss.split(best.G), strict=True):
        dual[part.entries] = g @ B
    return WeightedSolution(problem, features.restore(basis.T @ best.W), dual)


def mixture(problem: WeightedMultiTaskProblem, rows: Ints) -> Loss:
    """Return the loss of stage 2 on these rows."""
    T, N, K = problem.n_tasks, problem.n_nodes, problem.n_classes
    leaves = np.arange(T).repeat(K)  # Each is a class of one task's expert.
    gates = (
        sparse.csr_array(problem.paths) if problem.parents else sparse.eye_array(T, format="csr")
    )
    paths = sparse.hstack([gates[leaves], sparse.eye_array(T * K)], format="csr")
    parents = np.append(problem.parent_index, N + 1 + leaves)
    normalised = np.zeros(0) if IS_JOINT[problem.normalizer] else np.unique(parents)
    siblings = [np.flatnonzero(parents == parent) for parent in normalised]
    members = sparse.csr_array(np.equal.outer(normalised, parents), dtype=float)
    if len(parents) <= FEW_NODES:
        paths, members = paths.toarray(), members.toarray()
    y = np.tile(np.eye(K, dtype=bool)[problem.class_index[rows]], T)
    return Mixture(y, problem.row_weights[rows, None], paths, siblings, members)


def refine(
    problem: WeightedMultiTaskProblem,
    stage1: WeightedSolution,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
) -> WeightedSolution:
    """Descend on §5.2's objective from `stage1`, until the stationarity is at most `tol`."""
    clock = Clock(time_limit)
    rows = np.flatnonzero(problem.row_weights)
    X = problem.X[rows]
    reduced, features = Features.of(X)
    loss, k = mixture(problem, rows), problem.n_columns
    terms = penalties.norms(problem.penalties)
    model, whole = (Model(tables.cut(A, [len(rows)], [k]), loss, terms, k) for A in (reduced, X))
    is_small = stage1.W.size <= floats.MAX_WEIGHTS and X.size <= FEW_ENTRIES
    early = Clock(time_limit and time_limit * (1 - FOR_ROUNDING * is_small))
    start = features.reduce(stage1.W)
    W, N, stationarity = descent.descend(model, start, tol=tol, clock=early, progress=progress)
    W = features.restore(W)
    if N is not None and is_small:
        V, stationarity = descent.rounded(whole, W.T, features.restore(N).T, tol, clock)
        W = V.T
    return WeightedSolution(problem, W, stationarity=stationarity, stage1=stage1)
