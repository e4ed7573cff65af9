"""`check` tells a right solver of each model in docs/gallery.md from a slightly wrong one.

The programs come from the page's own code. The solvers are written from its formulas, in NumPy.
"""

from itertools import combinations, product

import numpy as np
import pytest

import reference as ref
from experiments import gallery
from experiments.__main__ import main


def soft(A, threshold):
    return np.sign(A) * np.maximum(abs(A) - threshold, 0)


def sum_of_two_parts(X, Y, first, second, factor=2):
    """Minimise ‖Y - X(A + B)‖² plus a penalty on each part, given their proximal steps."""
    step = 1 / (4 * np.linalg.norm(X, 2) ** 2)
    parts = ahead = np.zeros((2, X.shape[1], Y.shape[1]))
    for k in range(1500):
        A, B = ahead - step * factor * X.T @ (X @ ahead.sum(axis=0) - Y)
        before, parts = parts, np.array([first(A, step), second(B, step)])
        ahead = parts + k / (k + 3) * (parts - before)
    return {"W": parts.sum(axis=0)}


def sparse_plus_low_rank(data, mistake):
    def low_rank(A, step):
        U, s, Vt = np.linalg.svd(A, full_matrices=False)
        return U * soft(s, 30 * step) @ Vt

    factor = 1 if mistake else 2
    return sum_of_two_parts(data.X, data.Y, low_rank, lambda S, step: soft(S, 15 * step), factor)


def clustered(data, mistake, lam=3, eta=0.05, k=2):
    X, Y = data.X, data.Y
    m, V = np.full(Y.shape[1], k / Y.shape[1]), np.eye(Y.shape[1])  # M = V diag(m) Vᵀ.
    for _ in range(100):
        # In M's eigenvectors the tasks are separate ridge regressions.
        systems = X.T @ X + (lam / (eta + m))[:, None, None] * np.eye(X.shape[1])
        W = np.linalg.solve(systems, (X.T @ Y @ V).T[:, :, None])[:, :, 0].T @ V.T
        # The least of Σ s² / (η + m) has m = cs - η, clipped, for the c that makes Σ m = k.
        squares, V = np.linalg.eigh(W.T @ W)
        low, high = 0, 1e3
        for _ in range(60):
            c = (low + high) / 2
            m = np.clip(c * np.sqrt(abs(squares)) - eta, 0, np.inf if mistake else 1)
            low, high = (c, high) if m.sum() < k else (low, c)
    return {"W": W}


def dirty(data, mistake):
    def by_largest(B, step):
        """Cap each row at the level that takes 70 · step from the sum of its magnitudes."""
        sums = np.cumsum(-np.sort(-abs(B), axis=1), axis=1)
        levels = (sums - 70 * step) / np.arange(1, B.shape[1] + 1)
        cap = levels.max(axis=1, keepdims=True, initial=0)
        return np.clip(B, -cap, cap)

    def by_length(B, step):
        lengths = np.linalg.norm(B, axis=1, keepdims=True)
        return B * soft(lengths, 70 * step) / lengths

    rows = by_length if mistake else by_largest
    return sum_of_two_parts(data.X, data.Y, rows, lambda S, step: soft(S, 25 * step))


def fused(data, mistake, lam=6, rho=20):
    X, Y = data.X, data.Y
    months, features = np.eye(Y.shape[1]), np.eye(X.shape[1])
    D = np.roll(months, -1, axis=1) - months if mistake else np.diff(months, axis=1)
    inverse = np.linalg.inv(np.kron(2 * X.T @ X, months) + rho * np.kron(features, D @ D.T))
    Z = U = np.zeros((len(features), D.shape[1]))  # Z = WD, with the scaled multiplier U.
    for _ in range(1000):
        W = (inverse @ (2 * X.T @ Y + rho * (Z - U) @ D.T).ravel()).reshape(len(features), -1)
        Z = soft(W @ D + U, lam / rho)
        U = U + W @ D - Z
    return {"W": W}


def quantiles(data, mistake):
    """A linear program has an optimum at a vertex, which here is a line through two points."""
    x, y = data.x, data.y
    i, j = np.array(list(combinations(range(len(x)), 2))).T
    w = (y[i] - y[j]) / (x[i] - x[j])
    b = y[i] - w * x[i]
    z = np.outer(w, x) + b[:, None]
    r = z - y if mistake else y - z
    best = [np.maximum(tau * r, (tau - 1) * r).sum(axis=1).argmin() for tau in data.levels]
    return {"W": w[None, best], "intercept": b[best]}


def tied(data, mistake, lam=0.5):
    X, Y, T = data.X, data.Y, data.Y.shape[1]
    design = np.hstack([np.tile(X[:, :2], (T, 1)), np.kron(np.eye(T), X[:, 2:])])
    copies = np.ones(design.shape[1])
    copies[:2] = 1 if mistake else T
    free = np.linalg.solve(design.T @ design + lam * np.diag(copies), design.T @ Y.T.ravel())
    return {"W": np.vstack([np.tile(free[:2, None], T), free[2:].reshape(T, -1).T])}


def jaccard_labeling(data, mistake, C=0.5):
    sets = np.array(list(product((0, 1), repeat=data.Y.shape[1])))
    both = sets @ sets.T
    either = sets.sum(axis=1) + sets.sum(axis=1)[:, None] - both
    phi = np.linalg.cholesky(np.where(either, both / np.maximum(either, 1), 1))
    margins = []  # Each is the matrix whose inner product with W is a margin.
    for x, labels in zip(data.X, data.Y, strict=True):
        is_own = (sets == labels).all(axis=1)
        for difference in phi[is_own] - phi[~is_own]:
            margins.append(np.outer(difference, x) / (1 if mistake else np.linalg.norm(difference)))
    W, alpha = np.zeros_like(margins[0]), np.zeros(len(margins))
    for _, (p, Z) in product(range(1000), enumerate(margins)):
        change = min(max(alpha[p] + (1 - np.vdot(W, Z)) / np.vdot(Z, Z), 0), C) - alpha[p]
        alpha[p] += change
        W += change * Z
    return {"W": W, "embedding": phi, "label_sets": sets}


SOLVERS = {
    "Sparse plus low rank": sparse_plus_low_rank,
    "Clustered tasks": clustered,
    "The dirty model": dirty,
    "A fused penalty over time": fused,
    "Quantile loss": quantiles,
    "Tied tasks": tied,
    "MML under Jaccard": jaccard_labeling,
}


@pytest.mark.thorough
@pytest.mark.parametrize("title", gallery.sources())
def test_the_right_solver_passes_and_the_one_with_a_mistake_fails(title):
    example, solver = gallery.example(title), SOLVERS[title]
    assert example.solution.certificate.gap < 1e-7
    right = ref.check(example.mine, **solver(example, mistake=False))
    assert right.status == "pass", right
    wrong = ref.check(example.mine, **solver(example, mistake=True))
    assert wrong.status == "fail", wrong
    assert wrong.suboptimality > 10 * wrong.tol


@pytest.mark.thorough
def test_the_command_draws_the_pictures_that_the_page_shows(tmp_path):
    assert main(["gallery", "--out", str(tmp_path)]) == 0
    page, drawn = gallery.PAGE.read_text(encoding="utf-8"), [p.name for p in tmp_path.iterdir()]
    assert len(drawn) == page.count("![")
    for name in drawn:
        assert f"(figures/{name})" in page
        assert (gallery.PAGE.parent / "figures" / name).is_file()
