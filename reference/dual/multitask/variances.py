"""Newton's method on the features' variances, for the ℓ2,1 penalty and one Gram matrix H.

β‖w_j‖ is the least (‖w_j‖²/η_j + β²η_j)/2 over η_j >= 0, which is §3.3 with a diagonal D. At any
η the best W is a ridge regression, and the optimum has ‖M_j‖ = β wherever η_j > 0. As β/‖M_j‖ is
nearly linear in η, a few steps solve those equations, however many tasks there are. Nothing makes
them descend, so other methods take over if they stall.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from reference.dual.clock import Clock
from reference.dual.multitask.gap import Pair, dual_value
from reference.dual.multitask.magnitudes import Lengths
from reference.dual.multitask.model import Model
from reference.dual.multitask.penalties import Norm
from reference.problems.checks import Floats, Ints
from reference.solutions.expansion import dense

# A step adds up to FEW features, or as many as are in use. Past MANY, alternating is the faster.
FEW, MANY, PATIENCE = 60, 200, 3
DAMPING = 1e-10  # For features that are copies of one another.
MAX_RANGE = 1e5  # Of the gradient at 0 to β. Past it, the rounding of M starts to show in the gap.


def suits(model: Model) -> bool:
    """Return whether the loss has one Hessian for all tasks, and R is the ℓ2,1 norm alone."""
    beta = _weight(model)
    if not (beta and model.are_alike) or model.shared:
        return False
    return abs(model.penalised(model.first_gradient)).max() <= MAX_RANGE * beta


def _weight(model: Model) -> float:
    """Return β if R is the ℓ2,1 norm alone, or else 0."""
    match model.terms:
        case [Norm(alpha=0, gamma=0) as norm] if norm.magnitudes is Lengths:
            return norm.beta
    return 0


def steps(model: Model, W: Floats, clock: Clock) -> Iterator[Pair]:
    """Yield the ridge regression at each η, starting from the η that is best for W."""
    X, beta, origin = model.tables[0].X, _weight(model), model.origin
    root = np.sqrt(origin.diagonal()[: X.shape[0]])

    def gram(columns: Ints) -> Floats:
        A = dense(X[:, columns]) * root
        return A.T @ A

    eta = np.where(model.is_feature, Lengths.of(W)[0] / beta, np.inf)  # Intercepts are free.
    if len(columns := np.flatnonzero(eta)) > MANY:
        return
    H = gram(columns)
    while not clock.expired:
        W, loss, M = np.zeros(model.shape), origin, model.first_gradient
        if len(used := np.flatnonzero(eta)):
            inside = eta[columns] > 0
            L = _cholesky(H[inside][:, inside] + np.diag(1 / eta[used]))
            W[:, used] = -lapack.dpotrs(L, M[:, used].T, lower=True)[0].T
            loss = model.loss.expand(model.scores(W))
            M = model.adjoint(loss.gradient)
        G, offset = model.loss.dual(loss.gradient)
        yield Pair(W, loss.value + model.regulariser(W), G, [], dual_value(model, W, M, [], offset))

        m = Lengths.of(M)[0] * model.is_feature / beta
        new, most = np.flatnonzero((m > 1) & (eta == 0)), max(FEW, len(used))
        new = new[np.argpartition(-m[new], most)[:most]] if len(new) > most else new
        if not set(new.tolist()) <= set(columns.tolist()):
            columns = np.sort(np.concatenate([used, new]))
            if len(columns) > MANY:
                return
            H = gram(columns)
        K, moves = H, ((eta > 0) | (m > 1))[columns] & model.is_feature[columns]
        if len(used):  # K is what the features in use leave of H.
            Z = blas.dtrsm(1, L, H[eta[columns] > 0], lower=True)
            K = H - Z.T @ Z
        if not len(moved := columns[moves]):
            return
        V = M[:, moved] / (beta * m[moved])
        eta[moved] = _step(K[moves][:, moves] * (V.T @ V), m[moved] - 1, eta[moved])


def _step(J: Floats, r: Floats, eta: Floats) -> Floats:
    """Return η + δ for the δ that solves Jδ = r, as nearly as η + δ >= 0 allows."""
    from scipy.optimize import nnls  # Loading this would slow every first solve by a tenth.

    L = _cholesky(J + np.diag(DAMPING * J.diagonal()))
    eta = eta + lapack.dpotrs(L, r, lower=True)[0]
    try:
        return eta if (eta >= 0).all() else nnls(L.T, L.T @ eta)[0]
    except (RuntimeError, ValueError) as error:  # It took too long, or met an overflow.
        raise np.linalg.LinAlgError from error


def _cholesky(A: Floats) -> Floats:
    L, has_failed = lapack.dpotrf(A, lower=True)
    if has_failed or not np.isfinite(L.sum()):
        raise np.linalg.LinAlgError
    return L
