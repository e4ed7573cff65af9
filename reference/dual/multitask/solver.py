"""MTFL, MTRL, STL and their mixtures (Hamaguchi et al., §3), by way of the Fenchel dual."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex, margins, sums
from reference.dual.multitask.features import FEW_ENTRIES, Features
from reference.dual.multitask.gap import Best
from reference.dual.multitask.least_norm import shortest
from reference.dual.multitask.losses import LOSSES, Softmax, contrasts
from reference.dual.multitask.model import Group, Model, squared_norm
from reference.problems import MultiTaskProblem, stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.terms import Targets
from reference.solutions import MultiTaskSolution
from reference.solutions.expansion import dense

# An intercept that fits its task clears the margin by this share of the terms of a score.
CLEARANCE = 1e-12
MAX_SORTED = 10**4  # Entries of X. Sorting ten times as many costs a tenth of a quick solve.
Minimise = Callable[[Model, Floats, list[Floats] | None], Best]


def solve(
    problem: MultiTaskProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: MultiTaskSolution | None = None,
) -> MultiTaskSolution:
    """Return the best primal and dual points found on the way to a relative gap of `tol`.

    `start` is a solution for the same data, perhaps under other penalty weights.
    """
    minimise = partial(convex.minimise, tol=tol, clock=Clock(time_limit), progress=progress)
    (n, d), task, K = problem.features.shape, problem.task_index, problem.n_outputs
    own, sign = loss_weights(problem), _only_class(problem)
    rows, first = _distinct_rows(problem)
    s = np.bincount(first, own, n)  # A row takes the weight of its copies, and their G.
    own, has_weight = own / np.where(own, s[first], 1), s > 0
    if start is not None and start.dual is not None:
        start = replace(start, dual=np.transpose([np.bincount(first, g, n) for g in start.dual.T]))
    # Rows of no weight are left out, and so are those of tasks that an intercept fits.
    rows = rows[(has_weight & (sign[task] == 0))[rows]]
    rows = rows[np.argsort(task[rows], kind="stable")]
    s = s[rows]
    # A task with no rows scores with v, unless a graph or bounds have a say.
    is_placed = problem.bounds is not None or len(problem.links.weights) > 0
    is_solved = is_placed | (np.bincount(task[rows], minlength=problem.n_tasks) > 0)
    tasks, columns = np.flatnonzero(is_solved), is_solved.repeat(K)
    found = _solve(problem, tasks, rows, s, start, minimise) if len(tasks) else None
    W, v = np.zeros((d, len(columns))), np.zeros((d, K))
    b, dual, parts = np.zeros(len(columns)), np.zeros((n, K)), {}
    if found:
        W[:, columns], v, b[columns], dual[rows] = found[:-1]
        for name, part in found[-1].items():
            parts[name] = np.zeros(W.shape)
            parts[name][:, columns] = part
    dual = dual[first] * own[:, None]
    W.reshape(d, -1, K)[:, ~is_solved] = v[:, None]
    for t in np.flatnonzero(sign):
        X, w = problem.features[(task == t) & has_weight], W[:, t]
        b[t] = sign[t] * (1 + (CLEARANCE * abs(X) @ abs(w) - sign[t] * X @ w).max())
    shared = None if problem.shared is None else v
    return MultiTaskSolution(problem, W, b, dual, v=shared, parts=parts or None)


def loss_weights(problem: MultiTaskProblem) -> Floats:
    """Return s_t c_i for each row."""
    c, task = problem.row_weights, problem.task_index
    totals = np.bincount(task, c)[task] if problem.task_mean else 1
    return problem.loss_scale * c / np.where(c > 0, totals, 1)


def _distinct_rows(problem: MultiTaskProblem) -> tuple[Ints, Ints]:
    """Return the distinct rows, in an order that their values fix, and each row's first copy.

    The methods amplify rounding up to `tol`. So only this gives the same digits of W however the
    rows are shuffled, and whether they are repeated or weighted.
    """
    n, d = problem.features.shape
    if n * d > MAX_SORTED:
        return np.arange(n), np.arange(n)
    parts = problem.task_index, dense(problem.features[:]), problem.targets
    table = np.ascontiguousarray(np.column_stack(parts))
    _, rows, index = np.unique(
        table.view(f"V{table[0].nbytes}").ravel(), return_index=True, return_inverse=True
    )
    return rows, rows[index]


def _has_margin(problem: MultiTaskProblem) -> bool:
    """Return whether the loss is 0 once yz >= 1, as the hinge is."""
    return problem.loss_term.targets is Targets.SIGNS and not problem.loss_term.probabilities


def _only_class(problem: MultiTaskProblem) -> Floats:
    """Return ±1 for each task of one class whose intercept can bring its loss to 0, or else 0."""
    if not (problem.intercept and _has_margin(problem)):
        return np.zeros(problem.n_tasks)
    y = problem.targets[:, 0] * (problem.row_weights > 0)
    positive, negative = (np.sign(np.bincount(problem.task_index, y == k)) for k in (1, -1))
    return positive - negative


def _solve(
    problem: MultiTaskProblem,
    tasks: Ints,
    rows: Ints,
    s: Floats,
    start: MultiTaskSolution | None,
    minimise: Minimise,
) -> tuple[Floats, Floats, Floats, Floats, dict[str, Floats]]:
    """Return W, v, the intercepts, G and the terms' multipliers for these tasks and rows alone.

    The rows are in the order of their tasks.
    """
    T, K, task = len(tasks), problem.n_outputs, np.searchsorted(tasks, problem.task_index[rows])
    sizes, (first_term, *spectral) = np.bincount(task, minlength=T), sums.norms(problem)
    penalty = first_term.penalty
    held = _held(problem.features, rows, task, T)
    is_shared = isinstance(held, stack.Stack)
    X, centres = held.table if is_shared else held, None
    if problem.intercept and is_shared:  # One centre serves all the tasks.
        total = stack.table_of(held, s)[1]
        X, centres = _centred(X, np.zeros(len(total), int), total, 1, exactly=penalty.is_zero)
        centres = centres[np.zeros(T, int)]
    elif problem.intercept:
        X, centres = _centred(X, task, s, T, exactly=penalty.is_zero)
    # With no penalty, W would fit the rounding that a rotation leaves of dependent columns.
    rotates = penalty.rotates_features and not (penalty.is_zero or problem.bounds)
    features = Features.of(X) if rotates else Features.in_use(X, _kept_from_zero(problem))
    X, d = features.X, features.X.shape[1]
    y, base, constant = problem.targets[rows], np.zeros(T * K), 1.0
    if problem.intercept:
        # The intercepts' feature is as long as a typical row, so that all of W has one scale.
        constant = np.sqrt(squared_norm(X) / max(X.shape[0], 1)) or 1.0
        X = _with_constant(X, constant)
    if problem.intercept and problem.loss_term.of_residual:
        # A large mean would cost the residuals digits, so each task counts from its first target.
        base[sizes > 0] = y[(np.cumsum(sizes) - sizes)[sizes > 0], 0]
        y = y - base[task, None]
    loss, basis = LOSSES[problem.loss](y, s[:, None], **problem.loss_parameters), np.eye(K)
    rotates = penalty.rotates_outputs and not problem.bounds
    if isinstance(loss, Softmax) and loss.ignores_mean and rotates:
        basis = contrasts(K)
        loss = replace(loss, basis=basis)
    width = len(basis)
    group = Group.of(stack.Stack(X, held.rows) if is_shared else X, sizes, width, loss)
    if is_shared and group.cells is None:
        group = replace(group, alike=bool((s.reshape(T, -1) == s[: sizes[0]]).all()))
    others = [*sums.structure(problem, width, features.reduce), *spectral]
    model = Model([group], penalty, problem.intercept, problem.shared or 0.0, others)

    def reduced(W: Floats) -> Floats:
        return (basis @ features.reduce(W).reshape(-1, K, d)).reshape(-1, d)

    def by_class(W: Floats) -> Floats:
        return (basis.T @ W.reshape(-1, len(basis), W.shape[1])).reshape(-1, W.shape[1])

    W, G, own = np.zeros(model.shape), None, slice(model.n_own)
    if start is not None:
        columns = (tasks[:, None] * K + np.arange(K)).ravel()
        first = start.W[:, columns]
        at_centres = start.intercept[columns] + _scores_at(centres, first)
        if model.n_shared and start.v is not None:
            model.common(W)[:, :d], first = reduced(start.v), first - np.tile(start.v, T)
        W[own, :d] = reduced(first)
        W[own, d:] = ((at_centres - base).reshape(T, K) @ basis.T).reshape(-1, 1) / constant
        G = None if start.dual is None else [start.dual[rows] @ basis.T]
    elif problem.intercept and not problem.loss_term.probabilities:
        means = np.bincount(task, s * y[:, 0], T) / np.where(sizes, np.bincount(task, s, T), 1)
        link = np.log(np.where(means, means, 1)) if problem.loss_term.log_link else means
        W[own, d] = link / constant
    del task
    best = minimise(model, W, G)

    parts = {term.name: part for term, part in zip(others, best.parts, strict=True)}
    if parts and not penalty.is_zero:
        parts[first_term.name] = -model.penalised(model.adjoint(best.G)) - sum(best.parts)
    parts = {name: features.restore(by_class(part)) for name, part in parts.items()}
    W = by_class(shortest(model, best) if penalty.is_zero else best.W)
    W, at_centres = features.restore(W[:, :d]), base + W[: T * K, d:].sum(axis=1) * constant
    v = W[:, T * K :] if model.n_shared else np.zeros((len(W), K))
    W = (W[:, : T * K].reshape(-1, T, K) + v[:, None]).reshape(len(W), -1)
    W = W.clip(*problem.box) if problem.bounds else W
    b = at_centres - _scores_at(centres, W)
    if _has_margin(problem):
        ends = np.cumsum(sizes)[:-1]
        Z = np.split(model.scores(best.W)[0], ends)
        W, b, stretch = margins.kept(problem, np.split(rows, ends), W, b, Z)
        v = stretch * v
    return W, v, b, best.G[0] @ basis, parts


def _kept_from_zero(problem: MultiTaskProblem) -> Ints:
    """Return the features for which some bound rules out a weight of 0."""
    if not problem.bounds:
        return np.zeros(0, np.intp)
    lower, upper = problem.box
    return np.flatnonzero(((lower > 0) | (upper < 0)).any(axis=1))


def _held(X: Any, rows: Ints, task: Ints, T: int) -> Any:
    """Return these rows of X, as a stack if their tasks share them, and with no needless copy."""
    if X.shape[0] * X.shape[1] <= MAX_SORTED:  # The rows' values alone must decide.
        return stack.held(X[rows], task, T, small=0)
    if isinstance(X, stack.Stack):
        return (
            X
            if np.array_equal(rows, np.arange(len(X.rows)))
            else stack.held(stack.stacked(X, rows), task, T)
        )
    return X[rows[0] : rows[-1] + 1] if len(rows) and (np.diff(rows) == 1).all() else X[rows]


def _centred(X: Matrix, task: Ints, c: Floats, T: int, exactly: bool) -> tuple[Matrix, Matrix]:
    """Return X with each task's centre taken from its rows, and those centres, as (T, d).

    Free intercepts make up for any centre, so the optimal W is unchanged. A task's centre is its
    mean, under the weights c, in the features that all its rows have, and 0 in the others, so
    sparse X stays sparse. If `exactly`, a second pass leaves nothing of a constant column.
    """
    if sparse.issparse(X) or T * len(task) > FEW_ENTRIES:
        members = sparse.csr_array((c, (task, np.arange(len(task)))), (T, len(task)))
    else:
        members = c * (task == np.arange(T)[:, None])
    totals, whole = np.bincount(task, c, T)[:, None], 1
    totals = np.where(totals, totals, 1)
    if sparse.issparse(X):
        whole = members.sign() @ (X != 0).astype(float)
        sizes = np.bincount(task, minlength=T).repeat(np.diff(whole.indptr))
        whole.data = (whole.data == sizes).astype(float)

    def means(A: Matrix) -> Matrix:
        return (
            sparse.csr_array(members @ A * whole / totals)
            if sparse.issparse(A)
            else members @ A / totals
        )

    centres, own = means(X), task if T > 1 or sparse.issparse(X) else 0
    if exactly:
        centres = centres + means(X - centres[own])
    return X - centres[own], centres


def _scores_at(centres: Matrix, W: Floats) -> Floats:
    """Return the score that each column of W gives to its own task's centre, if it has one."""
    if centres is None:
        return np.zeros(W.shape[1])
    by_class = W.reshape(len(W), centres.shape[0], -1).T
    return np.ravel([(centres * own).sum(axis=1) for own in by_class], order="F")


def _with_constant(X: Matrix, value: float) -> Matrix:
    column = np.full((X.shape[0], 1), value)
    return (
        sparse.hstack([X, column], format="csr") if sparse.issparse(X) else np.hstack([X, column])
    )
