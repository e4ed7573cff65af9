"""Thirty more solvers, each with one bug, written without sight of the diagnosis.

Each takes `bug`, which turns its bug on, and returns the problem that it means to solve and the
arguments for `check`. Its docstring states the bug.
"""

import itertools

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

import reference as ref

SOLVERS = {}


def solver(function):
    SOLVERS[function.__name__] = function
    return function


def regression(seed, sizes=(14, 20, 11, 17), d=5, raw=False):
    """Return related tasks. Raw columns have their own units and means."""
    rng = np.random.default_rng(seed)
    tasks = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(tasks), d))
    W = rng.normal(size=(d, 2)) @ rng.normal(size=(2, len(sizes)))
    y = (X * W.T[tasks]).sum(axis=1) + 0.7 * rng.normal(size=len(tasks))
    if raw:
        X, y = (X + rng.uniform(0, 3, d)) * np.geomspace(0.3, 40, d), 4 * y + 20
    return X, y, tasks


def classification(seed, classes=3, **options):
    X, y, tasks = regression(seed, **options)
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)), tasks


def documents(seed, m=14, d=5, labels=3, counts=False, empty=False):
    """Return rows of length 1, or word counts, and their label sets."""
    rng = np.random.default_rng(seed)
    Y = rng.random((m, labels)) < 0.4
    if not empty:
        Y[np.arange(m), rng.integers(labels, size=m)] = True
    X = rng.poisson(0.7 + Y @ rng.gamma(0.6, 3, (labels, d))).astype(float)
    X[:, 0] += 1
    return X if counts else X / np.linalg.norm(X, axis=1, keepdims=True), Y


def split(X, y, tasks):
    return [(X[tasks == t], y[tasks == t]) for t in np.unique(tasks)]


def ridges(parts, penalty):
    return np.column_stack([np.linalg.solve(A.T @ A + penalty, A.T @ b) for A, b in parts])


def root(S):
    values, V = np.linalg.eigh(S)
    return (V * np.sqrt(np.maximum(values, 0))) @ V.T


def fista(gradient, prox, shape, step, rounds=4000):
    W, Z, t = np.zeros(shape), np.zeros(shape), 1.0
    for _ in range(rounds):
        new = prox(Z - step * gradient(Z), step)
        if np.abs(new - Z).max() < 1e-11:
            return new
        t = 1.0 if np.vdot(Z - new, new - W) > 0 else t
        following = (1 + np.sqrt(1 + 4 * t * t)) / 2
        W, Z, t = new, new + (t - 1) / following * (new - W), following
    return W


def least_squares(parts, prox):
    def gradient(W):
        return np.column_stack([2 * A.T @ (A @ W[:, t] - b) for t, (A, b) in enumerate(parts)])

    step = 0.5 / max(np.linalg.norm(A, 2) ** 2 for A, _ in parts)
    return fista(gradient, prox, (parts[0][0].shape[1], len(parts)), step)


def lbfgs(function, start):
    def flat(w):
        value, gradient = function(w.reshape(start.shape))
        return value, gradient.ravel()

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 3000, "maxcor": 30}
    result = minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(start.shape)


# MTFL, MTRL and STL


@solver
def mtfl_eigenvectors_as_rows(bug):
    """The square root of WW' is rebuilt as V'SV, as if eigh gave its vectors as rows."""
    X, y, tasks = regression(1, sizes=(12, 15, 10, 14, 11, 13), d=4)
    D = np.eye(4) / 4
    for epsilon in np.geomspace(1, 1e-13, 2000):
        W = ridges(split(X, y, tasks), 0.5 * np.linalg.inv(D))
        values, V = np.linalg.eigh(W @ W.T + epsilon * np.eye(4))
        V = V.T if bug else V
        D = V @ np.diag(np.sqrt(values)) @ V.T
        D /= np.trace(D)
    return ref.MultiTaskProblem.mtfl(X, y, tasks, 0.5), {"W": W}


@solver
def mtfl_aliased_previous(bug):
    """The previous W is an alias and not a copy, so the loop sees no change and stops at once."""
    X, y, tasks = regression(2, sizes=(12, 15, 10, 14, 11, 13), d=4, raw=True)
    W, D = np.zeros((4, 6)), np.eye(4) / 4
    for _ in range(2000):
        previous = W if bug else W.copy()
        W[:] = ridges(split(X, y, tasks), 0.3 * np.linalg.inv(D))
        D = root(W @ W.T + 1e-12 * np.eye(4))
        D /= np.trace(D)
        if np.linalg.norm(W - previous) < 1e-9:
            break
    return ref.MultiTaskProblem.mtfl(X, y, tasks, 0.3), {"W": W}


@solver
def mtrl_kronecker_order(bug):
    """The penalty is kron(I, P) where the stacking of the tasks' weights needs kron(P, I)."""
    X, y, tasks = regression(3)
    A, Omega = block_diag(*[A for A, _ in split(X, y, tasks)]), np.eye(4) / 4
    for _ in range(400):
        P = 0.4 * (0.5 * np.eye(4) + np.linalg.inv(Omega))
        penalty = np.kron(np.eye(5), P) if bug else np.kron(P, np.eye(5))
        W = np.linalg.solve(A.T @ A + penalty, A.T @ y).reshape(4, 5).T
        Omega = root(W.T @ W + 1e-12 * np.eye(4))
        Omega /= np.trace(Omega)
    return ref.MultiTaskProblem.mtrl(X, y, tasks, 0.4, 0.5), {"W": W}


@solver
def mtrl_coupling_counted_once(bug):
    """The update of one task halves its coupling to the others, which the trace counts twice."""
    X, y, tasks = regression(4, sizes=(25, 30, 22))
    W, Omega = np.zeros((5, 3)), np.eye(3) / 3
    for epsilon in np.geomspace(1, 1e-13, 3000):
        P = 0.3 * (np.eye(3) + np.linalg.inv(Omega))
        for t, (A, b) in enumerate(split(X, y, tasks)):
            others = (W @ P[t] - P[t, t] * W[:, t]) * (0.5 if bug else 1)
            W[:, t] = np.linalg.solve(A.T @ A + P[t, t] * np.eye(5), A.T @ b - others)
        Omega = root(W.T @ W + epsilon * np.eye(3))
        Omega /= np.trace(Omega)
    return ref.MultiTaskProblem.mtrl(X, y, tasks, 0.3, 1.0), {"W": W}


@solver
def mtfl_missing_targets_as_zero(bug):
    """Unobserved targets become 0, and their residuals are not masked."""
    rng = np.random.default_rng(5)
    X = rng.normal(size=(30, 4))
    Y = X @ rng.normal(size=(4, 5)) + 0.5 * rng.normal(size=(30, 5))
    Y[rng.random(Y.shape) < 0.1] = np.nan
    seen = np.ones(Y.shape, bool) if bug else ~np.isnan(Y)
    parts, D = [(X[s], np.nan_to_num(y[s])) for s, y in zip(seen.T, Y.T, strict=True)], np.eye(4)
    for _ in range(300):
        W = ridges(parts, 0.2 * np.trace(D) * np.linalg.inv(D))
        D = root(W @ W.T + 1e-12 * np.eye(4))
    return ref.MultiTaskProblem.mtfl(X, Y, None, 0.2), {"W": W}


@solver
def trace_slices_lose_a_row(bug):
    """Each task's slice ends at its last row's index, as in MATLAB, and so leaves that row out."""
    X, y, tasks = regression(6)
    first = np.searchsorted(tasks, np.arange(4))
    last = np.searchsorted(tasks, np.arange(4), side="right") - 1
    ends = last if bug else last + 1

    def prox(W, step):
        U, s, Vt = np.linalg.svd(W, full_matrices=False)
        return (U * np.maximum(s - 4 * step, 0)) @ Vt

    W = least_squares([(X[a:b], y[a:b]) for a, b in zip(first, ends, strict=True)], prox)
    return ref.MultiTaskProblem(X, y, tasks, trace=4), {"W": W}


@solver
def stl_centred_on_all_tasks(bug):
    """The intercepts are removed by centring on the means of all rows, not of the task's own."""
    X, y, tasks = regression(7, raw=True)
    W, intercept = np.zeros((5, 4)), np.zeros(4)
    for t, (A, b) in enumerate(split(X, y, tasks)):
        centre, level = (X.mean(axis=0), y.mean()) if bug else (A.mean(axis=0), b.mean())
        W[:, t] = ridges([(A - centre, b - level)], 2 * np.eye(5))[:, 0]
        intercept[t] = level - centre @ W[:, t]
    problem = ref.MultiTaskProblem.stl(X, y, tasks, 2, intercept=True)
    return problem, {"W": W, "intercept": intercept}


@solver
def stl_newton_without_penalty_gradient(bug):
    """Newton's method has the ridge in its Hessian, but not in its gradient."""
    X, y, tasks = classification(8, classes=2, sizes=(60, 70, 50), d=3)
    y = np.where(np.arange(len(y)) % 9 == 0, 1 - y, y)
    W = np.zeros((3, 3))
    for t, (A, b) in enumerate(split(X, y, tasks)):
        for _ in range(100):
            p = expit(A @ W[:, t])
            gradient = A.T @ (p - b) + (0 if bug else 2 * 0.5 * W[:, t])
            W[:, t] -= np.linalg.solve((A.T * p * (1 - p)) @ A + 2 * 0.5 * np.eye(3), gradient)
    return ref.MultiTaskProblem.stl(X, y, tasks, 0.5, loss="logistic"), {"W": W}


@solver
def stl_hinge_multipliers_carried_over(bug):
    """The multipliers are not reset between tasks, although w is."""
    X, y, tasks = classification(9, classes=2, sizes=(16, 16, 16), d=3)
    W, alpha = np.zeros((3, 3)), np.zeros(16)
    for t, (A, b) in enumerate(split(X, 2 * y - 1, tasks)):
        alpha = alpha if bug else np.zeros(16)
        for _, i in itertools.product(range(600), range(16)):
            new = min(max(alpha[i] + (1 - b[i] * A[i] @ W[:, t]) / (A[i] @ A[i]), 0), 1 / (2 * 2))
            W[:, t] += (new - alpha[i]) * b[i] * A[i]
            alpha[i] = new
    return ref.MultiTaskProblem.stl(X, y, tasks, 2, loss="hinge"), {"W": W}


@solver
def stl_standardised_and_mapped_back(bug):
    """Columns are divided by their deviations for speed, and the penalty is not changed to suit."""
    X, y, tasks = classification(10, sizes=(30, 36), d=4, raw=True)
    scale, blocks = X.std(axis=0)[:, None], []
    price = 0.5 if bug else 0.5 / scale**2
    for A, b in split(X / scale.T, y, tasks):

        def objective(V, A=A, Y=np.eye(3)[b]):  # noqa: B008
            logp = log_softmax(A @ V, axis=1)
            value = (price * V**2).sum() - (Y * logp).sum()
            return value, A.T @ (np.exp(logp) - Y) + 2 * price * V

        blocks.append(lbfgs(objective, np.zeros((4, 3))) / scale)
    return ref.MultiTaskProblem.stl(X, y, tasks, 0.5, loss="multinomial"), {"W": np.hstack(blocks)}


# Sparse penalties, shared weights and row weights


@solver
def l21_norms_of_columns(bug):
    """The group shrinkage takes the norms of W's columns, not of its rows."""
    X, y, tasks = regression(11, d=7)

    def prox(W, step):
        norms = np.linalg.norm(W, axis=0 if bug else 1, keepdims=True)
        return W * np.maximum(1 - 12 * step / np.maximum(norms, 1e-300), 0)

    return ref.MultiTaskProblem(X, y, tasks, l21=12), {"W": least_squares(split(X, y, tasks), prox)}


@solver
def l1_threshold_after_division(bug):
    """Coordinate descent thresholds after dividing by the column's squared norm, not before."""
    X, y, tasks = regression(12, d=6)
    W = np.zeros((6, 4))
    for t, (A, b) in enumerate(split(X, y, tasks)):
        for _, j in itertools.product(range(300), range(6)):
            size = A[:, j] @ A[:, j]
            z = W[j, t] + A[:, j] @ (b - A @ W[:, t]) / size
            W[j, t] = np.sign(z) * max(abs(z) - 0.5 / 2 / (1 if bug else size), 0)
    return ref.MultiTaskProblem(X, y, tasks, l1=0.5), {"W": W}


@solver
def shared_part_left_out(bug):
    """Only the tasks' departures from the shared weights are returned."""
    X, y, tasks = regression(13, raw=True)
    A = np.hstack([X, block_diag(*[A for A, _ in split(X, y, tasks)])])
    w = ridges([(A, y)], np.diag([1.0] * 5 + [3.0] * 20))
    W = w[5:].reshape(4, 5).T + (0 if bug else w[:5])
    return ref.MultiTaskProblem(X, y, tasks, ridge=3, shared=1), {"W": W}


@solver
def row_weights_squared(bug):
    """Rows and targets are multiplied by their weights, not by the weights' square roots."""
    X, y, tasks = regression(14, raw=True)
    weights = np.random.default_rng(14).uniform(0.4, 2, len(y))
    factor = weights if bug else np.sqrt(weights)
    W = ridges(split(X * factor[:, None], y * factor, tasks), np.eye(5))
    return ref.MultiTaskProblem.stl(X, y, tasks, 1, sample_weight=weights), {"W": W}


# wMTL


def stage_one(X, y, q, r, siblings):
    """Return the loss and its gradient, for weights q on the gates and r on the experts."""
    N, Y = q.shape[1], np.eye(y.max() + 1)[y]

    def loss(W):
        Z = X @ W
        logp = log_softmax(Z[:, N:].reshape(len(X), r.shape[1], -1), axis=2)
        value, G = -np.einsum("il,ik,ilk->", r, Y, logp), np.zeros_like(Z)
        G[:, N:] = (r[:, :, None] * (np.exp(logp) - Y[:, None])).reshape(len(X), -1)
        for group in siblings:
            logg = log_softmax(Z[:, group], axis=1)
            value -= (q[:, group] * logg).sum()
            G[:, group] = q[:, group].sum(axis=1, keepdims=True) * np.exp(logg) - q[:, group]
        return value, X.T @ G

    return loss


def with_ridge(loss, lam, start):
    def objective(W):
        value, gradient = loss(W)
        return value + lam * (W**2).sum(), gradient + 2 * lam * W

    return lbfgs(objective, start)


def reviews(seed, **options):
    X, y, tasks = classification(seed, classes=2, d=4, **options)
    return X + np.random.default_rng(seed).normal(size=(4, 4))[tasks], y, tasks


@solver
def wmtl_several_tasks_counted_in_full(bug):
    """A row with two tasks counts in full for each, and is not divided between them."""
    X, y, tasks = reviews(15, sizes=(18, 22, 16))
    member = np.eye(3, dtype=int)[tasks]
    member[np.arange(0, len(y), 5), (tasks[::5] + 1) % 3] = 1
    r = member / (1 if bug else member.sum(axis=1, keepdims=True))
    W = with_ridge(stage_one(X, y, r, r, [[0, 1, 2]]), 0.5, np.zeros((4, 9)))
    return ref.WeightedMultiTaskProblem(X, y, member, 0.5, penalty="stl"), {"W": W}


@solver
def wmtl_gate_and_experts_penalised_apart(bug):
    """The gate and the experts each get a squared trace norm, where one should cover both."""
    X, y, tasks = reviews(16, sizes=(18, 22, 16))
    loss = stage_one(X, y, np.eye(3)[tasks], np.eye(3)[tasks], [[0, 1, 2]])

    def shrink(W, step):
        U, s, Vt = np.linalg.svd(W, full_matrices=False)
        c = 2 * 0.2 * step
        cut = (c * np.cumsum(s) / (1 + c * np.arange(1, len(s) + 1))).max()
        return (U * np.maximum(s - cut, 0)) @ Vt

    def prox(W, step):
        return np.hstack([shrink(part, step) for part in (np.hsplit(W, [3]) if bug else [W])])

    W = fista(lambda W: loss(W)[1], prox, (4, 9), 2 / np.linalg.norm(X, 2) ** 2)
    return ref.WeightedMultiTaskProblem(X, y, tasks, 0.2), {"W": W}


@solver
def wmtl_experts_stored_by_class(bug):
    """The experts are returned class by class, in column T + kT + l, not task by task."""
    X, y, tasks = reviews(17, sizes=(18, 22, 16), raw=True)
    r = np.eye(3)[tasks]
    W = with_ridge(stage_one(X, y, r, r, [[0, 1, 2]]), 1, np.zeros((4, 9)))
    W = np.hstack([W[:, :3], W[:, 3:].reshape(4, 3, 2).reshape(4, 6, order="F" if bug else "C")])
    return ref.WeightedMultiTaskProblem(X, y, tasks, 1, penalty="stl"), {"W": W}


@solver
def wmtl_tree_leaves_share_one_softmax(bug):
    """The gates are normalised over each level of the tree, not over each node's children."""
    X, y, tasks = reviews(18)
    r = np.eye(4)[tasks]
    q = np.hstack([r, np.eye(2)[tasks // 2]])
    siblings = [[0, 1, 2, 3], [4, 5]] if bug else [[0, 1], [2, 3], [4, 5]]
    W = with_ridge(stage_one(X, y, q, r, siblings), 0.5, np.zeros((4, 14)))
    parents = {0: 4, 1: 4, 2: 5, 3: 5}
    return ref.WeightedMultiTaskProblem(X, y, tasks, 0.5, penalty="stl", parents=parents), {"W": W}


@solver
def wmtl_em_weighs_experts_by_the_gate(bug):
    """Stage 2 weighs the experts' gradients by the gate p(l|x), not by the posterior p(l|x, y)."""
    X, y, tasks = reviews(19, sizes=(25, 30))
    r = np.eye(2)[tasks]
    W = with_ridge(stage_one(X, y, r, r, [[0, 1]]), 0.3, np.zeros((4, 6)))

    def gradient(W):
        gate = softmax(X @ W[:, :2], axis=1)
        joint = gate * softmax((X @ W[:, 2:]).reshape(-1, 2, 2), axis=2)[np.arange(len(y)), :, y]
        posterior = joint / joint.sum(axis=1, keepdims=True)
        return stage_one(X, y, posterior, gate if bug else posterior, [[0, 1]])(W)[1] + 0.6 * W

    W = W + fista(lambda V: gradient(W + V), lambda V, _: V, W.shape, np.linalg.norm(X, 2) ** -2)
    return ref.WeightedMultiTaskProblem(X, y, tasks, 0.3, penalty="stl", refine=True), {"W": W}


# MML

SETS = np.array(list(itertools.product([0, 1], repeat=3)))


def dice(A, B):
    sizes = A.sum(axis=1)[:, None] + B.sum(axis=1)
    return np.where(sizes == 0, 1, 2 * (A @ B.T) / np.maximum(sizes, 1))


def pairs(Y, sets=SETS):
    """Return each constraint's row, true set and rival, the sets as indices into SETS."""
    true, rivals = Y @ [4, 2, 1], sets @ [4, 2, 1]
    return np.array([(i, a, b) for i, a in enumerate(true) for b in rivals if a != b]).T


def hessian(X, F, rows, a, b):
    norms = np.sqrt(2 * (1 - F[a, b]))
    inner = F[np.ix_(a, a)] - F[np.ix_(a, b)] - F[np.ix_(b, a)] + F[np.ix_(b, b)]
    return (X @ X.T)[np.ix_(rows, rows)] * inner / np.outer(norms, norms)


def box_qp(Q, C):
    """Maximise sum(α) - α'Qα / 2 on the box."""
    step = 1 / np.linalg.norm(Q, 2)
    return fista(lambda a: Q @ a - 1, lambda a, _: a.clip(0, C), len(Q), step, rounds=30000)


def multipliers(rows, rivals, alpha):
    keys = [(int(i), tuple(np.flatnonzero(SETS[b]))) for i, b in zip(rows, rivals, strict=True)]
    return {"alpha": dict(zip(keys, alpha, strict=True))}


def constraints(X, phi, rows, a, b):
    """Return a row for each constraint, whose product with W.ravel() is the margin."""
    directions = phi[a] - phi[b]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return (directions[:, :, None] * X[rows][:, None]).reshape(len(rows), -1)


@solver
def mml_boolean_intersections(bug):
    """The label sets are Boolean, so their matrix product is 1 however many labels they share."""
    X, Y = documents(20)
    sets, (rows, a, b) = SETS.astype(bool if bug else int), pairs(Y)
    F = dice(sets, sets)
    np.fill_diagonal(F, 1)
    alpha = box_qp(hessian(X, F, rows, a, b), 1)
    return ref.LabelingProblem(X, Y, C=1), multipliers(rows, b, alpha)


@solver
def mml_rivals_seen_in_training(bug):
    """The rivals are only the label sets that occur in the training data."""
    X, Y = documents(21)
    rows, a, b = pairs(Y, np.unique(Y, axis=0) if bug else SETS)
    alpha = box_qp(hessian(X, dice(SETS, SETS), rows, a, b), 2)
    return ref.LabelingProblem(X, Y, C=2), multipliers(rows, b, alpha)


@solver
def mml_empty_sets_unlike(bug):
    """A small number in F's denominator guards against 0/0, and makes F(∅, ∅) = 0."""
    X, Y = documents(22, empty=True)
    sizes, (rows, a, b) = SETS.sum(axis=1), pairs(Y)
    F = 2 * SETS @ SETS.T / (sizes[:, None] + sizes + 1e-12) if bug else dice(SETS, SETS)
    alpha = box_qp(hessian(X, F, rows, a, b), 1)
    return ref.LabelingProblem(X, Y, C=1), multipliers(rows, b, alpha)


@solver
def mml_cutting_plane_stops_at_a_known_rival(bug):
    """A row adds nothing if its worst rival is already in the working set, though others fail."""
    X, Y = documents(23)
    rows, a, b = pairs(Y)
    Q, alpha = hessian(X, dice(SETS, SETS), rows, a, b), np.zeros(len(rows))
    working = np.zeros(len(rows), bool)
    while True:
        violation = np.where(working & (not bug), 0, 1 - Q @ alpha)
        worst = violation.reshape(-1, 7).argmax(axis=1) + 7 * np.arange(len(X))
        new = worst[(violation[worst] > 1e-8) & ~working[worst]]
        if not len(new):
            return ref.LabelingProblem(X, Y, C=1), multipliers(rows, b, alpha)
        working[new] = True
        alpha[working] = box_qp(Q[np.ix_(working, working)], 1)


@solver
def mml_step_applied_before_clipping(bug):
    """Coordinate ascent clips the multiplier, but moves W by the step before clipping at C."""
    X, Y = documents(24, m=10)
    A = constraints(X, ref.embedding(SETS), *pairs(Y))
    w, alpha = np.zeros(A.shape[1]), np.zeros(len(A))
    for _, j in itertools.product(range(1000), range(len(A))):
        new = max(alpha[j] + 1 - A[j] @ w, 0)
        w += ((new if bug else min(new, 0.5)) - alpha[j]) * A[j]
        alpha[j] = min(new, 0.5)
    return ref.LabelingProblem(X, Y, C=0.5), {"W": w.reshape(-1, 5)}


@solver
def mml_bits_in_reverse(bug):
    """A row's set is numbered with label 0 as the low bit, and the table has it as the high bit."""
    X, Y = documents(25, counts=True)
    A = constraints(X, ref.embedding(SETS), *pairs(Y[:, ::-1] if bug else Y))
    W = (box_qp(A @ A.T, 0.05) @ A).reshape(-1, 5)
    return ref.LabelingProblem(X, Y, C=0.05), {"W": W}


@solver
def mml_embedding_without_square_roots(bug):
    """The embedding is F's eigenvectors times its eigenvalues, not their square roots."""
    X, Y = documents(26)
    values, V = np.linalg.eigh(dice(SETS, SETS))
    phi = V * (values if bug else np.sqrt(np.maximum(values, 0)))
    A = constraints(X, phi, *pairs(Y))
    W = (box_qp(A @ A.T, 1) @ A).reshape(-1, 5)
    return ref.LabelingProblem(X, Y, C=1), {"W": W, "embedding": phi, "label_sets": SETS}


@solver
def mml_jitter_on_the_diagonal(bug):
    """A hundredth is added to the diagonal of the dual's singular Hessian, to please the solver."""
    X, Y = documents(27, counts=True)
    rows, a, b = pairs(Y)
    Q = hessian(X, dice(SETS, SETS), rows, a, b) + (0.01 if bug else 0) * np.eye(len(rows))
    return ref.LabelingProblem(X, Y, C=0.5), multipliers(rows, b, box_qp(Q, 0.5))


# Ridge regression in F-space


@solver
def ridge_added_to_every_entry(bug):
    """The ridge is added to the whole kernel matrix, not to its diagonal."""
    X, Y = documents(28, m=10, d=25, labels=4)
    K = X @ X.T + 0.5 * (1 if bug else np.eye(10))
    return ref.FSpaceRidgeProblem(X, Y), {"W": np.linalg.solve(K, ref.embedding(Y)).T @ X}


@solver
def ridge_counts_overflow(bug):
    """The word counts are bytes, and X'X wraps round at 256."""
    X, Y = documents(29, m=30, labels=4, counts=True)
    counts = X.astype(np.uint8 if bug else float)
    W = np.linalg.solve(counts.T @ counts + 0.5 * np.eye(5), counts.T @ ref.embedding(Y)).T
    return ref.FSpaceRidgeProblem(X, Y), {"W": W}


@solver
def ridge_squared_by_stacking(bug):
    """Least squares is given X stacked on λI, where it needs √λ I."""
    X, Y = documents(30, m=25, d=6, labels=4, counts=True)
    phi = ref.embedding(Y)
    A = np.vstack([X, (3 if bug else np.sqrt(3)) * np.eye(6)])
    W = np.linalg.lstsq(A, np.vstack([phi, np.zeros((6, phi.shape[1]))]))[0].T
    return ref.FSpaceRidgeProblem(X, Y, ridge=3), {"W": W}
