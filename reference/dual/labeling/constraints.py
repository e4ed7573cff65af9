"""Every constraint of eq. (4) written out, and the linear system of an interior-point step."""

import numpy as np
from scipy.linalg.lapack import dtpqrt

from reference.dual import cholesky, floats
from reference.dual.labeling import kernel
from reference.dual.labeling.task import Task
from reference.problems.checks import Bools, Floats
from reference.solutions import ExplicitLabelingSolution, LabelingSolution, Multipliers
from reference.solutions.expansion import dense

MAX_LABELS = 10  # The solution embeds every label set.
MAX_ENTRIES = 2**25  # Of any one array.
NO_SPREAD = 1e-11  # Rounding. With 10 labels, the least true singular value of F-space is 3e-6.
HARMLESS = 1e-12  # An error in a score that no gap shows.
MOVABLE = 1e-5  # The error in a score that is as bad as moving W by its own length.
MAX_ROUNDED = 40  # The weights of this many features, the largest, are rounded together.
CG_STEPS = 5
BATCH = 256  # Constraints in one QR update.


def operations(task: Task) -> float:
    """Estimate the cost of an interior-point step. Infinity means that it cannot fit."""
    (m, d), L = task.X.shape, task.Y.shape[1]
    if L > MAX_LABELS:
        return np.inf
    r = kernel.coordinates(task.Y[:1], task.problem.similarity).size
    n, n_rivals = r * min(m, d), kernel.n_rivals(L, task.problem.rivals)
    used = min(d, task.X.size)  # The size of a sparse matrix counts its non-zeros.
    if max(n * n, m * r * max(n_rivals, r), m * used, r * d) > MAX_ENTRIES:
        return np.inf
    return n**3 / 3 + m * n**2 + 2 * m * n_rivals * r * (r + 100)


class Constraints:
    """The margin of sample i against its rival number j is Z[i] @ W @ U[i, j].

    X holds the `features` in use. Z = X @ basis, for an orthonormal basis of the rows' span that
    makes the columns of Z orthogonal too. So a large mean, which many features may share, is one
    column's. U[i, j] is the unit vector from the rival to the truth, on orthonormal `axes` of the
    span of such vectors. `rivals` holds their `kernel.numbers`, and `phi` embeds all `sets`.
    """

    def __init__(self, task: Task) -> None:
        self.task, problem, L = task, task.problem, task.Y.shape[1]
        self.features = np.flatnonzero(abs(task.X).sum(axis=0))
        self.X = dense(task.X[:, self.features])
        self.basis = np.linalg.svd(self.X, full_matrices=False).Vh.T
        self.Z = floats.product(self.X, self.basis)

        self.sets = kernel.marks(np.arange(2**L), L)
        self.phi = kernel.coordinates(self.sets, problem.similarity)
        truths = kernel.numbers(task.Y)[:, None]
        self.rivals = truths ^ kernel.numbers(kernel.flips(L, problem.rivals))
        U = self.phi[truths] - self.phi[self.rivals]
        U /= np.linalg.norm(U, axis=2, keepdims=True)
        _, spread, axes = np.linalg.svd(np.linalg.qr(np.concatenate(U), "r"), full_matrices=False)
        self.axes = axes[spread > NO_SPREAD].T
        self.U = U @ self.axes

    def margins(self, W: Floats) -> Floats:
        """Return A W, the left side of each constraint."""
        return (self.U @ (self.Z @ W)[:, :, None])[:, :, 0]

    def weights(self, alpha: Floats) -> Floats:
        """Return Aᵀα, the W that multipliers stand for."""
        return self.Z.T @ (alpha[:, None, :] @ self.U)[:, 0]

    def factor(self, D: Floats) -> Floats:
        """Return the factor of I + Aᵀ D A = I + Σ_i (z_i z_iᵀ) ⊗ (Σ_j D_ij u_ij u_ijᵀ)."""
        (m, k), r = self.Z.shape, self.U.shape[2]
        H = (self.U.transpose(0, 2, 1) @ (D[:, :, None] * self.U)).reshape(m, r * r)
        matrix = np.zeros((k, r, k, r))
        for a in range(k):
            self.task.tick()
            blocks = (self.Z[:, a, None] * self.Z[:, : a + 1]).T @ H
            matrix[a, :, : a + 1] = blocks.reshape(-1, r, r).transpose(1, 0, 2)
        return cholesky.factor(matrix.reshape(k * r, k * r), 1)

    def placed(self, start: LabelingSolution) -> tuple[Floats, Floats]:
        """Return the W and the α of a solution for the same data, perhaps at another C."""
        images = np.linalg.lstsq(self.phi, start.scores(self.task.X, self.sets).T)[0].T @ self.axes
        by_set, listed = np.zeros((len(self.task.problem.Y), len(self.sets))), start.multipliers
        by_set[listed.rows, kernel.numbers(listed.rivals)] = listed.values
        W = np.asarray(np.linalg.lstsq(self.Z, images)[0], float)
        return W, by_set[self.task.samples[:, None], self.rivals]

    def solution(self, W: Floats, alpha: Floats) -> ExplicitLabelingSolution:
        """Return W on the problem's own features, with the multipliers that are not 0."""
        full = np.zeros((len(self.axes), self.task.X.shape[1]))
        full[:, self.features] = _rounded(self.X, self.basis, W @ self.axes.T).T
        i, j = np.nonzero(alpha)
        listed = Multipliers(self.task.samples[i], self.sets[self.rivals[i, j]], alpha[i, j])
        return ExplicitLabelingSolution(self.task.problem, listed, full, self.sets, self.phi)


def _rounded(X: Floats, basis: Floats, V: Floats) -> Floats:
    """Return `basis @ V` as floats W, rounded so that their errors cancel in XW."""
    W = basis @ V
    misses = floats.product(X, W) - floats.product(X, basis) @ V
    reach = np.full(len(W), np.linalg.norm(W) / (MOVABLE * np.sqrt(len(X))))
    reach[np.argsort(-abs(X).max(axis=0))[MAX_ROUNDED:]] = 0
    for j in np.flatnonzero(abs(misses).max(axis=0) > HARMLESS):
        W[:, j] = floats.cancelling(W[:, j], X, misses[:, j], reach)
    return W


class System:
    """Holds a triangular R with RᵀR close to I + Aᵀ D A.

    Near the optimum, D is huge on the *tight* constraints, whose margin is about 1, and tiny on the
    others. If the tight ones leave some direction of W free, their rounding swamps all that the
    matrix holds about it. They then enter R by a QR update, which does not square their size.
    """

    def __init__(self, A: Constraints, D: Floats, tight: Bools) -> None:
        self.A, self.D, self.tight = A, D, tight
        self.R, self.is_careful = A.factor(D), not tight.any()

    def solve(self, W: Floats, alpha: Floats, enough: float) -> tuple[Floats, Floats]:
        """Return Δ and β = α - D A Δ with ‖W + Δ - Aᵀβ‖² at most `enough`, if rounding allows.

        This is conjugate gradients. With an exact R, one step does it.
        """
        A, D, beta = self.A, self.D, alpha
        delta, direction, previous = np.zeros_like(W), np.zeros_like(W), 1.0
        least, answer, residual = np.inf, (delta, beta), A.weights(beta) - W
        for _ in range(CG_STEPS):
            A.task.tick()
            guess = cholesky.solve(self.R, residual.ravel())
            if not (size := float(residual.ravel() @ guess)) > 0:
                break
            direction, previous = guess.reshape(W.shape) + size / previous * direction, size
            shift = A.margins(direction)
            curvature = np.square(direction).sum() + (D * shift**2).sum()
            length = np.vdot(residual, direction) / curvature
            delta, beta = delta + length * direction, beta - length * D * shift
            residual = A.weights(beta) - W - delta
            if (error := float(np.square(residual).sum())) < least:
                least, answer = error, (delta, beta)
            if error <= enough:
                return answer
        if self.is_careful:
            return answer
        self.R, self.is_careful = self._careful_factor(), True
        return self.solve(W, alpha, enough)

    def _careful_factor(self) -> Floats:
        A, D, tight = self.A, self.D, np.argwhere(self.tight)
        R = A.factor(D * ~self.tight)
        for start in range(0, len(tight), BATCH):
            A.task.tick()
            i, j = tight[start : start + BATCH].T
            rows = np.sqrt(D[i, j])[:, None, None] * A.Z[i, :, None] * A.U[i, j, None, :]
            R = dtpqrt(0, min(32, len(R)), R, rows.reshape(len(i), -1), overwrite_a=True)[0]
        return R
