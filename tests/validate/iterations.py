"""Correct solvers as users write them. Each yields its iterates, as arguments for `check`."""

import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

import reference as ref

SETS = np.array(list(itertools.product([0, 1], repeat=3)))
PHI = ref.embedding(SETS)


def loss_gradient(problem):
    """Return the gradient of the loss in W, a bound on its curvature, and the shape of W."""
    X, d = problem.X, problem.X.shape[1]
    bound = np.linalg.norm(X, 2) ** 2
    if isinstance(problem, ref.FSpaceRidgeProblem):
        Phi = ref.embedding(problem.Y)
        return lambda W: 2 * X.T @ (X @ W - Phi), 2 * bound, (d, Phi.shape[1])
    T = problem.n_tasks
    if isinstance(problem, ref.WeightedMultiTaskProblem):
        r, Y = 1.0 * problem.membership, np.eye(problem.n_classes)[problem.class_index]

        def both(W):
            Z = X @ W
            experts = softmax(Z[:, T:].reshape(len(X), T, -1), axis=2) - Y[:, None]
            experts = (r[:, :, None] * experts).reshape(len(X), -1)
            return X.T @ np.hstack([softmax(Z[:, :T], axis=1) - r, experts])

        return both, bound / 2, (d, T + T * problem.n_classes)
    y, own = problem.targets, np.eye(T)[problem.task_index]
    derivative = {
        "squared": lambda Z: 2 * (Z - y),
        "logistic": lambda Z: -y * expit(-y * Z),
        "hinge": lambda Z: -y * (y * Z < 1),
    }[problem.loss]
    bound = max(np.linalg.norm(X[rows == 1], 2) ** 2 for rows in own.T)
    return (
        lambda W: X.T @ (own * derivative(X @ W)),
        bound * (2 if problem.loss == "squared" else 1 / 4),
        (d, T),
    )


def weights(problem):
    if isinstance(problem, ref.WeightedMultiTaskProblem):
        return (0, 0, problem.lam) if problem.penalty == "stl" else (problem.lam, 0, 0)
    return getattr(problem, "trace_squared", 0), getattr(problem, "trace", 0), problem.ridge


def shrunk(W, step, alpha, beta, gamma):
    U, sigma, Vt = np.linalg.svd(W, full_matrices=False)
    a, k = 2 * step * alpha / (1 + 2 * step * gamma), np.arange(1, len(sigma) + 1)
    threshold = ((step * beta + a * sigma.cumsum()) / (1 + a * k)).max()
    return U * np.maximum(sigma - threshold, 0) @ Vt / (1 + 2 * step * gamma)


def answer(problem, W):
    return {"W": W.T.copy() if isinstance(problem, ref.FSpaceRidgeProblem) else W.copy()}


def proximal_gradient(problem, share=1.0, momentum=False, start=0.0):
    gradient, curvature, shape = loss_gradient(problem)
    W = ahead = start * np.random.default_rng(0).normal(size=shape)
    step = share / curvature
    for k in itertools.count(1):
        new = shrunk(ahead - step * gradient(ahead), step, *weights(problem))
        W, ahead = new, new + momentum * (k - 1) / (k + 2) * (new - W)
        yield answer(problem, W)


def short_steps(problem):
    return proximal_gradient(problem, share=0.01)


def accelerated(problem):
    return proximal_gradient(problem, momentum=True)


def from_a_random_start(problem):
    return proximal_gradient(problem, start=1.0)


def subgradient(problem, adam=False):
    gradient, curvature, shape = loss_gradient(problem)
    W, mean, square, (alpha, beta, gamma) = np.zeros(shape), 0, 0, weights(problem)
    for k in itertools.count(1):
        U, sigma, Vt = np.linalg.svd(W, full_matrices=False)
        G = gradient(W) + (2 * alpha * sigma.sum() + beta) * (U * (sigma > 0)) @ Vt + 2 * gamma * W
        mean, square = 0.9 * mean + 0.1 * G, 0.99 * square + 0.01 * G**2
        W = W - (0.1 * mean / (np.sqrt(square) + 1e-12) if adam else G / curvature) / k**0.5
        yield answer(problem, W)


def adam(problem):
    return subgradient(problem, adam=True)


def quadratics(problem):
    parts = [problem.task_index == t for t in range(problem.n_tasks)]
    X, y = problem.X, problem.y
    return np.array([X[p].T @ X[p] for p in parts]), np.array([X[p].T @ y[p] for p in parts])


def alternation(problem, epsilon=lambda k: 0.5**k):
    """MTFL by the two closed forms of Argyriou et al., with D = (WWᵀ + εI)^½ over its trace."""
    (G, c), d = quadratics(problem), problem.X.shape[1]
    D = np.eye(d) / d
    for k in itertools.count(1):
        W = np.linalg.solve(D @ G + problem.trace_squared * np.eye(d), D @ c[:, :, None])[:, :, 0].T
        U, sigma, _ = np.linalg.svd(W)
        roots = np.sqrt(np.pad(sigma, (0, d - len(sigma))) ** 2 + epsilon(k))
        D = U * roots @ U.T / roots.sum()
        yield {"W": W}


def admm(problem, rho=5.0):
    (G, c), d = quadratics(problem), problem.X.shape[1]
    V = U = np.zeros(c.T.shape)
    while True:
        W = np.linalg.solve(2 * G + rho * np.eye(d), (2 * c + rho * (V - U).T)[:, :, None])[
            :, :, 0
        ].T
        V = shrunk(W + U, 1 / rho, *weights(problem))
        U = U + W - V
        yield {"W": V}


def coordinates(problem):
    """Ridge regression, a feature at a time."""
    G, c = quadratics(problem)
    W = np.zeros(c.shape)
    while True:
        for j in range(c.shape[1]):
            derivative = (G[:, j] * W).sum(axis=1) - c[:, j] + problem.ridge * W[:, j]
            W[:, j] -= derivative / (G[:, j, j] + problem.ridge)
        yield {"W": W.T.copy()}


def constraints(problem):
    rows, sets = np.nonzero((problem.Y[:, None] != SETS).any(axis=2))
    u = ref.embedding(problem.Y)[rows] - PHI[sets]
    Z = (u / np.linalg.norm(u, axis=1, keepdims=True))[:, :, None] * problem.X[rows, None]
    return np.column_stack([rows, SETS[sets]]), Z.reshape(len(Z), -1)


def dual_ascent(problem, as_weights=False):
    keys, Z = constraints(problem)
    alpha, w = np.zeros(len(Z)), np.zeros(Z.shape[1])
    while True:
        for p, z in enumerate(Z):
            new = np.clip(alpha[p] + (1 - z @ w) / (z @ z), 0, problem.C)
            w, alpha[p] = w + (new - alpha[p]) * z, new
        yield {"W": w.reshape(PHI.shape[1], -1)} if as_weights else {"alpha": np.c_[keys, alpha]}


def dual_ascent_weights(problem):
    return dual_ascent(problem, as_weights=True)


def projected_gradient(problem):
    keys, Z = constraints(problem)
    alpha, step = np.zeros(len(Z)), np.linalg.norm(Z, 2) ** -2
    while True:
        alpha = np.clip(alpha + step * (1 - Z @ (alpha @ Z)), 0, problem.C)
        yield {"alpha": np.c_[keys, alpha]}


def quasi_newton(problem):
    keys, Z = constraints(problem)
    for k in itertools.count(1):
        found = minimize(
            lambda a: (np.square(a @ Z).sum() / 2 - a.sum(), Z @ (a @ Z) - 1),
            np.zeros(len(Z)),
            jac=True,
            bounds=[(0, problem.C)] * len(Z),
            options={"maxiter": k},
        )
        yield {"alpha": np.c_[keys, found.x]}


def pegasos(problem):
    _, Z = constraints(problem)
    w = np.zeros(Z.shape[1])
    for k in itertools.count(1):
        w = w - (w - problem.C * (Z @ w < 1) @ Z) / k
        yield {"W": w.reshape(PHI.shape[1], -1)}
