"""Two ways to solve Newton's system for eq. (4), in a W whose score tables are X @ W @ Pᵀ.

The Hessian is I + Σ_p d_p (x xᵀ) ⊗ (u uᵀ), for each pair's sample x, unit vector u and curvature
d.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from reference.dual.labeling.sweep import Near
from reference.problems.checks import Floats, Ints

SAMPLED = 300  # About this many pairs of each size estimate the mean of u uᵀ.
SLIGHT = 0.1  # A curvature that is small beside the 1 of I.
SINGLE = 1e6  # Below this curvature, single precision is enough for a rough solve.
STEPS = 300
SHIFT = 2e-15  # For each row, this share of the diagonal outweighs the rounding of a singular Q.


def exact(
    X: Floats, P: Floats, near: Near, some: Ints, d: Floats, rhs: Floats
) -> tuple[Floats, Floats]:
    """Solve for `some` of the pairs by Woodbury's identity. Return too how far their α fall."""
    x, u = X[near.rows[some]], near.U[some] @ P
    Q = x @ x.T  # That of eq. (5).
    Q *= u @ u.T
    Q[np.diag_indices_from(Q)] += 1 / d[some] + SHIFT * len(Q) * Q.diagonal()
    beta = cho_solve(cho_factor(Q.T, overwrite_a=True), ((x @ rhs) * u).sum(axis=1))
    return rhs - (x.T * beta) @ u, beta


def rough(
    X: Floats, P: Floats, near: Near, d: Floats, rhs: Floats, tick: Callable[[], None]
) -> Floats:
    """Use conjugate gradients, preconditioned by the Kronecker product that is near the sum."""
    if not len(d):
        return rhs
    chances = np.minimum(1, SAMPLED * d / np.bincount(near.sizes, d)[near.sizes])
    some = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    u = near.U[some] @ P
    a, U = np.linalg.eigh((X.T * np.bincount(near.rows, d, len(X))) @ X)
    b, V = np.linalg.eigh((u.T * (d[some] / chances[some])) @ u / d.sum())
    spectrum = 1 + np.outer(a.clip(0), b.clip(0))

    # In the eigenvectors of that product, its inverse is a division. The Hessian is close to I
    # along those where it is small, so conjugate gradients can leave them out.
    rhs = U.T @ rhs @ V
    step, stiff = rhs / spectrum, spectrum[-1] > 1 + SLIGHT
    kind = np.float32 if spectrum.max() < SINGLE else np.float64
    left, right = (X @ U).astype(kind), (P @ V[:, stiff]).astype(kind)
    A, weights = near.A.astype(kind), d.astype(kind)
    roots = np.sqrt(spectrum[:, stiff])

    def hessian(v: Floats) -> Floats:
        W = (v.reshape(roots.shape) / roots).astype(kind)
        G = (weights * (A @ (left @ W @ right.T).ravel())) @ A
        return ((W + left.T @ (G.reshape(len(X), -1) @ right)) / roots).ravel()

    if stiff.any():
        system = LinearOperator((roots.size, roots.size), hessian, dtype=float)
        scaled = (rhs[:, stiff] / roots).ravel()
        found, _ = cg(system, scaled, rtol=0.2, maxiter=STEPS, callback=lambda _: tick())
        step[:, stiff] = found.reshape(roots.shape) / roots
    return U @ step @ V.T
