"""Thirty solvers written from the papers, each with one bug that can be switched on.

They were fixed before any diagnosis was seen, so they measure how `check` does on mistakes that
it was not built around. `case.run(bug)` returns a problem and the arguments for `check`.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import linalg, optimize, special

import reference as ref


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    run: Callable[[bool], tuple[object, dict]]


CASES: list[Case] = []


def case(description):
    def register(run):
        CASES.append(Case(run.__name__, description, run))
        return run

    return register


# Data. Raw features have unequal units and means far from 0.


def features(rng, n, d, raw):
    Z = rng.normal(size=(n, d))
    if not raw:
        return Z, Z
    scale = np.resize([12.0, 0.3, 40.0, 1.0, 5.0], d)
    mean = np.resize([45.0, 1.7, 120.0, 0.0, 10.0], d)
    return Z * scale + mean, Z


def task_data(seed, d, T, classes=0, raw=False, rows=14):
    rng = np.random.default_rng(seed)
    t = np.repeat(np.arange(T), rng.integers(rows, rows + 10, T))
    X, Z = features(rng, len(t), d, raw)
    K = max(classes, 1)
    W = rng.normal(size=(d, K)) + 0.7 * rng.normal(size=(T, d, K))
    z = np.einsum("id,idk->ik", Z, W[t]) + rng.normal(size=(len(t), K))
    if classes:
        return X, z.argmax(1), t
    return X, (8 * z[:, 0] + 50 if raw else z[:, 0]), t


def label_data(seed, n, d, L, raw=False):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.uniform(0.5, 6, d), (n, d)).astype(float)
    z = (X - X.mean(0)) @ rng.normal(size=(d, L)) / 3 + rng.normal(size=(n, L))
    if not raw:
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, (z > 0.3).astype(int)


# Shared pieces.


def shrink(V, c):
    """The proximal map of c times the squared trace norm."""
    U, s, Vt = np.linalg.svd(V, full_matrices=False)
    cuts = 2 * c * np.cumsum(s) / (1 + 2 * c * np.arange(1, len(s) + 1))
    return (U * np.maximum(s - cuts.max(), 0)) @ Vt


def root(A):
    e, U = np.linalg.eigh(A)
    return (U * np.sqrt(np.maximum(e, 0))) @ U.T


def settle(step, x, limit=20000, tol=1e-12):
    for _ in range(limit):
        new = step(x)
        if np.abs(new - x).max() <= tol * (1 + np.abs(x).max()):
            return new
        x = new
    return x


def fista(grad, prox, x, step, limit=20000):
    v, k = x, 0
    for _ in range(limit):
        new = prox(v - step * grad(v), step)
        if np.abs(new - v).max() < 1e-12:
            return new
        k = 0 if np.vdot(v - new, new - x) > 0 else k + 1
        x, v = new, new + k / (k + 3) * (new - x)
    return x


def lbfgs(fun, x, bounds=None):
    options = {"maxiter": 20000, "maxfun": 40000, "ftol": 1e-16, "gtol": 1e-10, "maxcor": 30}
    return optimize.minimize(fun, x, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def conic(objective, constraints=()):
    cp.Problem(cp.Minimize(objective), list(constraints)).solve(solver="CLARABEL")


def moments(X, y, t):
    masks = [t == k for k in range(t.max() + 1)]
    return np.array([X[m].T @ X[m] for m in masks]), np.array([X[m].T @ y[m] for m in masks])


def batch_solve(G, B):
    return np.linalg.solve(G, B[..., None])[..., 0].T


def all_sets(L):
    return np.array(list(itertools.product([0, 1], repeat=L)))


def dice(S):
    total = S.sum(1)[:, None] + S.sum(1)
    return np.where(total > 0, 2 * (S @ S.T) / np.maximum(total, 1), 1.0)


def set_index(Y):
    return Y @ 2 ** np.arange(Y.shape[1])[::-1]


def pairs(own, n_sets):
    """The sample, true set and rival set of each constraint."""
    i, rival = np.nonzero(own[:, None] != np.arange(n_sets))
    return i, own[i], rival


def dual_matrix(X, F, i, a, b):
    top = F[np.ix_(a, a)] - F[np.ix_(a, b)] - F[np.ix_(b, a)] + F[np.ix_(b, b)]
    gap = np.sqrt(1 - F[a, b])
    return (X @ X.T)[np.ix_(i, i)] * top / (2 * np.outer(gap, gap))


def margin_rows(X, phi, i, a, b, unit=True):
    delta = phi[a] - phi[b]
    if unit:
        delta = delta / np.linalg.norm(delta, axis=1, keepdims=True)
    return np.einsum("pr,pd->prd", delta, X[i]).reshape(len(i), -1)


def multipliers(alpha, S, i, b):
    keys = [(int(k), tuple(np.flatnonzero(S[s]).tolist())) for k, s in zip(i, b, strict=True)]
    return dict(zip(keys, alpha.tolist(), strict=True))


# Multi-task learning.


@case("ADMM's multiplier is overwritten by the residual instead of accumulating it")
def mtfl_admm(bug):
    X, y, t = task_data(1, 7, 4)
    lam, rho = 1.5, 20.0
    G, B = moments(X, y, t)

    def step(state):
        Z, U = state
        W = batch_solve(2 * G + rho * np.eye(7), 2 * B + rho * (Z - U).T)
        Z = shrink(W + U, lam / rho)
        return np.array([Z, W - Z if bug else U + W - Z])

    return ref.MultiTaskProblem.mtfl(X, y, t, lam), {"W": settle(step, np.zeros((2, 7, 4)))[0]}


@case("D is updated to W W^T over its trace, without the matrix square root")
def mtfl_alternating(bug):
    X, y, t = task_data(2, 3, 8)
    lam = 0.8
    G, B = moments(X, y, t)

    def weights(D):
        return D @ batch_solve(G @ D + lam * np.eye(3), B)

    def step(D):
        W = weights(D)
        D = W @ W.T if bug else root(W @ W.T)
        return D / np.trace(D)

    D = settle(step, np.eye(3) / 3)
    return ref.MultiTaskProblem.mtfl(X, y, t, lam), {"W": weights(D), "D": D}


@case("The W-step keeps only the diagonal of the inverse of Omega, dropping the coupling terms")
def mtrl_block_descent(bug):
    X, y, t = task_data(3, 8, 3)
    lam1, lam2 = 1.2, 0.3
    G, B = moments(X, y, t)

    def step(W):
        W = W.copy()
        R = root(W.T @ W)
        P = lam1 * (lam2 * np.eye(3) + np.linalg.inv(R / np.trace(R)))
        for k in range(3):
            others = 0 if bug else W @ P[:, k] - P[k, k] * W[:, k]
            W[:, k] = np.linalg.solve(G[k] + P[k, k] * np.eye(8), B[k] - others)
        return W

    W = settle(step, batch_solve(G + np.eye(8), B))
    return ref.MultiTaskProblem.mtrl(X, y, t, lam1, lam2), {"W": W}


@case("The stacked solution of the Kronecker system is reshaped in C order, not Fortran order")
def mtrl_kronecker(bug):
    X, y, t = task_data(4, 6, 4)
    lam1, lam2 = 0.4, 0.5
    G, B = moments(X, y, t)

    def weights(Omega):
        P = lam1 * (lam2 * np.eye(4) + np.linalg.inv(Omega))
        w = np.linalg.solve(linalg.block_diag(*G) + np.kron(P, np.eye(6)), B.ravel())
        return w.reshape((6, 4), order="C" if bug else "F")

    def step(Omega):
        W = weights(Omega)
        R = root(W.T @ W + 1e-12 * np.eye(4))
        return R / np.trace(R)

    Omega = settle(step, np.eye(4) / 4, limit=3000)
    return ref.MultiTaskProblem.mtrl(X, y, t, lam1, lam2), {"W": weights(Omega), "Omega": Omega}


@case("X and y are centred with the means of all rows instead of each task's own means")
def stl_centred_ridge(bug):
    X, y, t = task_data(5, 5, 3, raw=True)
    W, b = np.zeros((5, 3)), np.zeros(3)
    for k in range(3):
        A, v = X[t == k], y[t == k]
        mx, my = (X.mean(0), y.mean()) if bug else (A.mean(0), v.mean())
        W[:, k] = np.linalg.solve((A - mx).T @ (A - mx) + 2 * np.eye(5), (A - mx).T @ (v - my))
        b[k] = my - mx @ W[:, k]
    return ref.MultiTaskProblem.stl(X, y, t, 2.0, intercept=True), {"W": W, "intercept": b}


@case("Labels 0/1 go into the formula ln(1 + exp(-y z)), which expects -1/+1")
def stl_logistic_newton(bug):
    X, y, t = task_data(6, 5, 3, classes=2)
    lam, sign = 0.3, (y if bug else 2 * y - 1)

    def fit(A):
        def step(w):
            p = special.expit(-A @ w)
            H = (A.T * (p * (1 - p))) @ A + 2 * lam * np.eye(5)
            return w - np.linalg.solve(H, 2 * lam * w - A.T @ p)

        return settle(step, np.zeros(5), limit=100)

    W = np.column_stack([fit((sign[:, None] * X)[t == k]) for k in range(3)])
    return ref.MultiTaskProblem.stl(X, y, t, lam, loss="logistic"), {"W": W}


@case("cp.norm(W) is left at its default, the spectral norm, where the trace norm is meant")
def mtfl_hinge_conic(bug):
    X, y, t = task_data(7, 5, 3, classes=2, raw=True)
    W, b, E = cp.Variable((5, 3)), cp.Variable(3), np.eye(3)[t]
    z = cp.sum(cp.multiply(X @ W, E), axis=1) + E @ b
    norm = cp.norm(W) if bug else cp.norm(W, "nuc")
    conic(cp.sum(cp.pos(1 - cp.multiply(2 * y - 1, z))) + 0.7 * cp.square(norm))
    problem = ref.MultiTaskProblem.mtfl(X, y, t, 0.7, loss="hinge", intercept=True)
    return problem, {"W": W.value, "intercept": b.value}


@case("The proximal step soft-thresholds singular values: the trace norm, not its square")
def mtfl_logistic_fista(bug):
    X, y, t = task_data(8, 6, 4, classes=2)
    lam, E = 0.25, np.eye(4)[t]

    def grad(W):
        return X.T @ (E * (special.expit(X @ W) - y[:, None]))

    def prox(V, step):
        if not bug:
            return shrink(V, lam * step)
        U, s, Vt = np.linalg.svd(V, full_matrices=False)
        return (U * np.maximum(s - lam * step, 0)) @ Vt

    W = fista(grad, prox, np.zeros((6, 4)), 4 / np.linalg.norm(X, 2) ** 2)
    return ref.MultiTaskProblem.mtfl(X, y, t, lam, loss="logistic"), {"W": W}


@case("scipy.special.softmax is called without axis, so it normalises over the whole matrix")
def stl_softmax_descent(bug):
    X, y, t = task_data(9, 4, 2, classes=3)
    lam = 0.5

    def fit(A, Y):
        rate = 1 / (np.linalg.norm(A, 2) ** 2 / 2 + 2 * lam)

        def step(W):
            P = special.softmax(A @ W) if bug else special.softmax(A @ W, axis=1)
            return W - rate * (A.T @ (P - Y) + 2 * lam * W)

        return settle(step, np.zeros((4, 3)))

    W = np.hstack([fit(X[t == k], np.eye(3)[y[t == k]]) for k in range(2)])
    return ref.MultiTaskProblem.stl(X, y, t, lam, loss="multinomial"), {"W": W}


@case("Features are standardised for the fit and W is mapped back, which changes the penalty")
def stl_logistic_standardised(bug):
    X, y, t = task_data(10, 5, 3, classes=2, raw=True, rows=25)
    lam, E = 1.0, np.eye(3)[t]
    mean, sd = X.mean(0), X.std(0)[:, None]
    Z, weight = (X - mean) / sd.T, (lam if bug else lam / sd**2)

    def fun(v):
        V, b = v[:15].reshape(5, 3), v[15:]
        z = (Z @ V + b)[np.arange(len(t)), t]
        R = E * (special.expit(z) - y)[:, None]
        value = (np.logaddexp(0, z) - y * z).sum() + (weight * V**2).sum()
        return value, np.r_[(Z.T @ R + 2 * weight * V).ravel(), R.sum(0)]

    v = lbfgs(fun, np.zeros(18))
    W = v[:15].reshape(5, 3) / sd
    problem = ref.MultiTaskProblem.stl(X, y, t, lam, loss="logistic", intercept=True)
    return problem, {"W": W, "intercept": v[15:] - mean @ W}


@case("Inclusive end indices are used as Python slice ends, so each task loses its last row")
def mtfl_sliced_tasks(bug):
    X, y, t = task_data(11, 4, 6, raw=True)
    last = np.cumsum(np.bincount(t)) - 1
    first = np.r_[0, last[:-1] + 1]
    W = cp.Variable((4, 6))
    rows = [slice(a, b if bug else b + 1) for a, b in zip(first, last, strict=True)]
    loss = sum(cp.sum_squares(X[r] @ W[:, k] - y[r]) for k, r in enumerate(rows))
    conic(loss + 0.5 * cp.square(cp.normNuc(W)))
    return ref.MultiTaskProblem.mtfl(X, y, t, 0.5), {"W": W.value}


@case("Unobserved targets are filled with 0 by nan_to_num and fitted like real ones")
def mtrl_missing_targets(bug):
    rng = np.random.default_rng(12)
    X = rng.normal(size=(30, 6))
    Y = X @ rng.normal(size=(6, 2)) @ rng.normal(size=(2, 4)) + rng.normal(size=(30, 4))
    Y[rng.random(Y.shape) < 0.2] = np.nan
    lam1, lam2 = 0.6, 0.2
    rate = 0.5 / (np.linalg.norm(X, 2) ** 2 + lam1 * lam2)

    def step(W):
        R = X @ W - np.nan_to_num(Y) if bug else np.nan_to_num(X @ W - Y)
        return shrink(W - 2 * rate * (X.T @ R + lam1 * lam2 * W), rate * lam1)

    return ref.MultiTaskProblem.mtrl(X, Y, None, lam1, lam2), {"W": settle(step, np.zeros((6, 4)))}


@case("Dual coordinate ascent updates w by the step before clipping, so w drifts from alpha")
def stl_hinge_coordinate(bug):
    X, y, t = task_data(13, 6, 3, classes=2)
    lam, W = 2.0, np.zeros((6, 3))
    A, alpha = (2 * y - 1)[:, None] * X, np.zeros(len(y))
    for _ in range(1500):
        before = W.copy()
        for i, k in enumerate(t):
            step = (1 - A[i] @ W[:, k]) / (A[i] @ A[i])
            new = min(max(alpha[i] + step, 0), 0.5 / lam)
            if new != alpha[i]:
                W[:, k] += (step if bug else new - alpha[i]) * A[i]
                alpha[i] = new
        if np.abs(W - before).max() < 1e-12:
            break
    return ref.MultiTaskProblem.stl(X, y, t, lam, loss="hinge"), {"W": W}


# Stage 1 of wMTL.


def mixture_loss(W, X, Y, gate, expert):
    """Value and gradient, given each row's weights in the gate and in each expert."""
    T = gate.shape[1]
    Z = X @ W
    g = special.log_softmax(Z[:, :T], axis=1)
    e = special.log_softmax(Z[:, T:].reshape(len(X), T, -1), axis=2)
    value = -(gate * g).sum() - (expert[:, :, None] * Y[:, None] * e).sum()
    Rg = gate.sum(1, keepdims=True) * np.exp(g) - gate
    Re = expert[:, :, None] * (np.exp(e) - Y[:, None])
    return value, X.T @ np.hstack([Rg, Re.reshape(len(X), -1)])


def mixture_ridge(X, Y, gate, expert, lam):
    shape = X.shape[1], gate.shape[1] * (1 + Y.shape[1])

    def fun(w):
        value, G = mixture_loss(w.reshape(shape), X, Y, gate, expert)
        return value + lam * w @ w, G.ravel() + 2 * lam * w

    return lbfgs(fun, np.zeros(shape).ravel()).reshape(shape)


@case("A row with several tasks counts fully in each instead of being split equally")
def wmtl_shared_rows(bug):
    X, y, t = task_data(14, 5, 3, classes=2, raw=True)
    M = (np.eye(3)[t] > 0) | (np.random.default_rng(14).random((len(t), 3)) < 0.2)
    R = M.astype(float) if bug else M / M.sum(1, keepdims=True)
    W = mixture_ridge(X, np.eye(2)[y], R, R, 1.0)
    return ref.WeightedMultiTaskProblem(X, y, M.astype(int), 1.0, penalty="stl"), {"W": W}


@case("The gate and the experts are shrunk separately instead of under one trace norm")
def wmtl_split_penalty(bug):
    X, y, t = task_data(15, 5, 3, classes=2)
    lam, R, Y = 0.3, np.eye(3)[t], np.eye(2)[y]

    def prox(V, step):
        blocks = [V[:, :3], V[:, 3:]] if bug else [V]
        return np.hstack([shrink(B, lam * step) for B in blocks])

    rate = 2 / np.linalg.norm(X, 2) ** 2
    W = fista(lambda W: mixture_loss(W, X, Y, R, R)[1], prox, np.zeros((5, 9)), rate)
    return ref.WeightedMultiTaskProblem(X, y, t, lam), {"W": W}


@case("The task mask is forgotten in the experts' loss, so every expert is fitted to all rows")
def wmtl_unmasked_experts(bug):
    X, y, t = task_data(16, 6, 2, classes=3)
    lam, R, Y = 0.4, np.eye(2)[t], np.eye(3)[y]
    mask, rate = (np.ones_like(R) if bug else R), 2 / np.linalg.norm(X, 2) ** 2

    def step(W):
        return shrink(W - rate * mixture_loss(W, X, Y, R, mask)[1], rate * lam)

    problem = ref.WeightedMultiTaskProblem(X, y, t, lam, penalty="mtrl")
    return problem, {"W": settle(step, np.zeros((6, 8)))}


@case("The gate is fitted as one-against-the-rest sigmoids instead of one softmax")
def wmtl_sigmoid_gate(bug):
    X, y, t = task_data(17, 4, 3, classes=2, raw=True)
    W, R, Y = cp.Variable((4, 9)), np.eye(3)[t], np.eye(2)[y]
    Z = X @ W[:, :3]
    loss = cp.sum(cp.logistic(Z) if bug else cp.log_sum_exp(Z, axis=1)) - cp.sum(cp.multiply(R, Z))
    for k in range(3):
        Z = X[t == k] @ W[:, 3 + 2 * k : 5 + 2 * k]
        loss += cp.sum(cp.log_sum_exp(Z, axis=1)) - cp.sum(cp.multiply(Y[t == k], Z))
    conic(loss + 0.5 * cp.sum_squares(W))
    return ref.WeightedMultiTaskProblem(X, y, t, 0.5, penalty="stl"), {"W": W.value}


@case("Rows are shuffled with their classes, but the task labels are left in the old order")
def wmtl_shuffled_rows(bug):
    X, y, t = task_data(18, 5, 4, classes=2)
    order = np.random.default_rng(18).permutation(len(t))
    R = np.eye(4)[t if bug else t[order]]
    W = mixture_ridge(X[order], np.eye(2)[y[order]], R, R, 0.6)
    return ref.WeightedMultiTaskProblem(X, y, t, 0.6, penalty="stl"), {"W": W}


# Maximal Margin Labeling.


def box_fista(Q, C):
    rate = 1 / np.linalg.norm(Q, 2)
    return fista(lambda a: Q @ a - 1, lambda a, _: np.clip(a, 0, C), np.zeros(len(Q)), rate)


def box_conic(Q, C):
    alpha = cp.Variable(len(Q))
    conic(cp.quad_form(alpha, cp.psd_wrap(Q)) / 2 - cp.sum(alpha), [alpha >= 0, alpha <= C])
    return np.clip(alpha.value, 0, C)


def hinge_conic(A, C):
    w = cp.Variable(A.shape[1])
    conic(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - A @ w)))
    return w.value


@case("The similarity divides by the size of the union: Jaccard instead of the F-measure")
def mml_union(bug):
    X, Y = label_data(19, 14, 5, 3)
    S = all_sets(3)
    F = dice(S)
    if bug:
        union = (S[:, None] | S).sum(2)
        F = np.where(union > 0, S @ S.T / np.maximum(union, 1), 1.0)
    i, a, b = pairs(set_index(Y), 8)
    alpha = box_fista(dual_matrix(X, F, i, a, b), 1.0)
    return ref.LabelingProblem(X, Y), {"alpha": multipliers(alpha, S, i, b)}


@case("The loop over rivals starts at 1, so the empty set is never a rival")
def mml_no_empty_rival(bug):
    X, Y = label_data(20, 12, 6, 3, raw=True)
    S = all_sets(3)
    i, a, b = pairs(set_index(Y), 8)
    keep = b >= (1 if bug else 0)
    i, a, b = i[keep], a[keep], b[keep]
    table = np.zeros((12, 8))
    table[i, b] = box_conic(dual_matrix(X, dice(S), i, a, b), 0.5)
    return ref.LabelingProblem(X, Y, C=0.5), {"alpha": table, "label_sets": S}


@case("The dual has the equality constraint of an SVM with a bias, though eq. (5) has none")
def mml_svm_equality(bug):
    X, Y = label_data(21, 13, 5, 3)
    S = all_sets(3)
    i, a, b = pairs(set_index(Y), 8)
    Q, alpha = dual_matrix(X, dice(S), i, a, b), cp.Variable(len(i))
    constraints = [alpha >= 0, alpha <= 2]
    if bug:
        delta = (S[a] - S[b]) / np.sqrt(2 * (1 - dice(S)[a, b]))[:, None]
        constraints.append(delta.T @ alpha == 0)
    conic(cp.quad_form(alpha, cp.psd_wrap(Q)) / 2 - cp.sum(alpha), constraints)
    found = np.clip(alpha.value, 0, 2)
    return ref.LabelingProblem(X, Y, C=2.0), {"alpha": multipliers(found, S, i, b)}


@case("A sample's set is looked up with the bits reversed from the order of itertools.product")
def mml_bit_order(bug):
    X, Y = label_data(22, 10, 6, 4)
    S = all_sets(4)
    phi = root(dice(S))
    own = Y @ 2 ** np.arange(4) if bug else set_index(Y)
    W = hinge_conic(margin_rows(X, phi, *pairs(own, 16)), 1.0).reshape(16, 6)
    return ref.LabelingProblem(X, Y), {"W": W, "embedding": phi, "label_sets": S}


@case("scipy.linalg.cholesky returns the upper factor, whose rows are taken as the embedding")
def mml_upper_cholesky(bug):
    X, Y = label_data(23, 15, 5, 3)
    S = all_sets(3)
    F = dice(S) + 1e-12 * np.eye(8)
    phi = linalg.cholesky(F) if bug else linalg.cholesky(F, lower=True)
    A = margin_rows(X, phi, *pairs(set_index(Y), 8))
    W = (A.T @ box_fista(A @ A.T, 1.0)).reshape(8, 5)
    return ref.LabelingProblem(X, Y), {"W": W, "embedding": phi, "label_sets": S}


@case("There is one slack for each sample, as in a structured SVM, not one for each rival")
def mml_shared_slack(bug):
    X, Y = label_data(24, 16, 5, 3, raw=True)
    S = all_sets(3)
    phi = root(dice(S))
    i, a, b = pairs(set_index(Y), 8)
    w, slack = cp.Variable(40), cp.Variable(16 if bug else len(i), nonneg=True)
    margins = margin_rows(X, phi, i, a, b) @ w >= 1 - (slack[i] if bug else slack)
    conic(cp.sum_squares(w) / 2 + 0.3 * cp.sum(slack), [margins])
    answer = {"W": w.value.reshape(8, 5), "embedding": phi, "label_sets": S}
    return ref.LabelingProblem(X, Y, C=0.3), answer


@case("Each difference of embeddings is divided by its squared norm instead of its norm")
def mml_squared_normaliser(bug):
    X, Y = label_data(25, 11, 6, 4, raw=True)
    S = all_sets(4)
    F = dice(S)
    phi = root(F)
    i, a, b = pairs(set_index(Y), 16)
    squared = 2 * (1 - F[a, b])
    A = margin_rows(X, phi, i, a, b, unit=False) / (squared if bug else np.sqrt(squared))[:, None]
    answer = {"W": hinge_conic(A, 0.2).reshape(16, 6), "embedding": phi, "label_sets": S}
    return ref.LabelingProblem(X, Y, C=0.2), answer


@case("The coordinate step omits the old multiplier: it clips g / Q_pp, not alpha + g / Q_pp")
def mml_coordinate_overwrite(bug):
    X, Y = label_data(26, 10, 7, 3)
    S = all_sets(3)
    i, a, b = pairs(set_index(Y), 8)
    Q = dual_matrix(X, dice(S), i, a, b)

    def sweep(alpha):
        alpha = alpha.copy()
        for p in range(len(Q)):
            step = (1 - Q[p] @ alpha) / Q[p, p]
            alpha[p] = min(max(step if bug else alpha[p] + step, 0), 1)
        return alpha

    alpha = settle(sweep, np.zeros(len(Q)), limit=3000)
    return ref.LabelingProblem(X, Y), {"alpha": multipliers(alpha, S, i, b)}


@case("The working set grows only by rivals that outscore the true set: margin < 0, not < 1")
def mml_working_set(bug):
    X, Y = label_data(27, 12, 8, 3)
    S = all_sets(3)
    i, a, b = pairs(set_index(Y), 8)
    Q = dual_matrix(X, dice(S), i, a, b)
    alpha, active = np.zeros(len(Q)), np.arange(len(Q)) % 7 == 0
    while True:
        alpha[active] = box_conic(Q[np.ix_(active, active)], 3.0)
        violated = ~active & (Q @ alpha < (0 if bug else 1))
        if not violated.any():
            return ref.LabelingProblem(X, Y, C=3.0), {"alpha": multipliers(alpha, S, i, b)}
        active |= violated


# Ridge regression in F-space.


@case("The ridge is added to every entry of X^T X by broadcasting, not to its diagonal")
def ridge_broadcast(bug):
    X, Y = label_data(28, 25, 6, 4)
    G = X.T @ X + (0.5 if bug else 0.5 * np.eye(6))
    return ref.FSpaceRidgeProblem(X, Y), {"W": np.linalg.solve(G, X.T @ ref.embedding(Y)).T}


@case("Counts are held as uint8, so X^T X overflows")
def ridge_overflow(bug):
    X, Y = label_data(29, 30, 7, 3, raw=True)
    A = X.astype(np.uint8) if bug else X
    W = np.linalg.solve(A.T @ A + 2.0 * np.eye(7), A.T @ ref.embedding(Y)).T
    return ref.FSpaceRidgeProblem(X, Y, ridge=2.0), {"W": W}


@case("The embedding scales eigenvectors by the eigenvalues instead of their square roots")
def ridge_eigen_embedding(bug):
    X, Y = label_data(30, 9, 14, 3)
    S = all_sets(3)
    e, U = np.linalg.eigh(dice(S))
    phi = U * (e if bug else np.sqrt(np.maximum(e, 0)))
    W = np.linalg.solve(X @ X.T + 0.5 * np.eye(9), phi[set_index(Y)]).T @ X
    return ref.FSpaceRidgeProblem(X, Y), {"W": W, "embedding": phi, "label_sets": S}
