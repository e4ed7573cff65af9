"""Every constraint of eq. (4), written out in coordinates that come from factoring the kernel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from reference.dual import floats
from reference.dual.labeling import kernel
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import ExplicitLabelingSolution, LabelingSolution, Multipliers

MAX_LABELS = 10  # The solution embeds every label set.
MAX_ENTRIES = 2**25  # Of any one array.
NO_SPREAD = 1e-11  # Rounding. With 10 labels, the least true singular value of F-space is 3e-6.
HARMLESS = 1e-12  # An error in a score that no gap shows.
MOVABLE = 1e-5  # The error in a score that is as bad as moving W by its own length.
MAX_ROUNDED = 40  # The weights of this many features, the largest, are rounded together.


def operations(problem: LabelingProblem, m: int) -> float:
    """Estimate the cost of an interior-point step on m of the samples. Infinity: it cannot fit."""
    d, L = problem.X.shape[1], problem.Y.shape[1]
    if L > MAX_LABELS:
        return np.inf
    r, n_rivals = kernel.coordinates(problem.Y[:1], problem.similarity).size, len(_flips(problem))
    n = r * min(m, d)
    used = min(d, problem.X.size)  # The size of a sparse matrix counts its non-zeros.
    if max(n * n, m * r * max(n_rivals, r), m * used, r * d) > MAX_ENTRIES:
        return np.inf
    return n**3 / 3 + m * n**2 + 2 * m * n_rivals * r * (r + 100)


@dataclass(frozen=True, eq=False)
class Constraints:
    """The margin of sample i against its rival number j is Z[i] @ W @ U[i, j].

    X holds the `features` of the `samples`. Z = X @ basis, for an orthonormal basis of the rows'
    span that makes the columns of Z orthogonal too. So a large mean, which many features may share,
    is one column's.
    U[i, j] is the unit vector from the rival to the truth, on orthonormal `axes` of the span of
    such vectors. A set's number has a bit for each label.
    """

    problem: LabelingProblem
    samples: Ints
    features: Ints
    X: Floats
    basis: Floats
    Z: Floats
    sets: Bools
    phi: Floats
    rivals: Ints
    axes: Floats
    U: Floats

    @classmethod
    def of(cls, problem: LabelingProblem, samples: Ints) -> "Constraints":
        """Write out the constraints of these samples."""
        X, L = problem.X[samples], problem.Y.shape[1]
        features = np.flatnonzero(abs(X).sum(axis=0))
        X = X[:, features].toarray() if sp.issparse(X) else X[:, features]
        basis = np.linalg.svd(X, full_matrices=False).Vh.T
        sets = kernel.marks(np.arange(2**L), L)
        phi = kernel.coordinates(sets, problem.similarity)
        truths = kernel.numbers(problem.Y[samples])[:, None]
        rivals = truths ^ _flips(problem)
        U = phi[truths] - phi[rivals]
        U /= np.linalg.norm(U, axis=2, keepdims=True)
        _, spread, axes = np.linalg.svd(np.linalg.qr(np.concatenate(U), "r"), full_matrices=False)
        axes = axes[spread > NO_SPREAD].T
        Z = floats.product(X, basis)
        return cls(problem, samples, features, X, basis, Z, sets, phi, rivals, axes, U @ axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the multipliers: samples by rivals."""
        return self.rivals.shape

    def margins(self, W: Floats) -> Floats:
        """Return A W, the left side of each constraint."""
        return (self.U @ (self.Z @ W)[:, :, None])[:, :, 0]

    def weights(self, alpha: Floats) -> Floats:
        """Return Aᵀα, the W that multipliers stand for."""
        return self.Z.T @ (alpha[:, None, :] @ self.U)[:, 0]

    def normal_matrix(self, D: Floats, tick: Callable[[], None]) -> Floats:
        """Return the upper triangle of I + Aᵀ D A = I + Σ_i (z_i z_iᵀ) ⊗ (Σ_j D_ij u_ij u_ijᵀ)."""
        (m, k), r = self.Z.shape, self.U.shape[2]
        H = (self.U.transpose(0, 2, 1) @ (D[:, :, None] * self.U)).reshape(m, r * r)
        matrix = np.zeros((k, r, k, r))
        for a in range(k):
            tick()
            blocks = (self.Z[:, a, None] * self.Z[:, a:]).T @ H
            matrix[a, :, a:] = blocks.reshape(-1, r, r).transpose(1, 0, 2)
        square = matrix.reshape(k * r, k * r)
        square[np.diag_indices(k * r)] += 1
        return square

    def placed(self, start: LabelingSolution) -> tuple[Floats, Floats]:
        """Return the W and the α of a solution for the same data, perhaps at another C."""
        scores = start.scores(self.problem.X[self.samples], self.sets)
        images = np.linalg.lstsq(self.phi, scores.T)[0].T @ self.axes
        by_set, listed = np.zeros((len(self.problem.Y), len(self.sets))), start.multipliers
        by_set[listed.rows, kernel.numbers(listed.rivals)] = listed.values
        W = np.asarray(np.linalg.lstsq(self.Z, images)[0], float)
        return W, by_set[self.samples[:, None], self.rivals]

    def solution(self, W: Floats, alpha: Floats) -> ExplicitLabelingSolution:
        """Return W on the problem's own features, with the multipliers that are not 0."""
        full = np.zeros((len(self.axes), self.problem.X.shape[1]))
        full[:, self.features] = _rounded(self.X, self.basis, W @ self.axes.T).T
        i, j = np.nonzero(alpha)
        multipliers = Multipliers(self.samples[i], self.sets[self.rivals[i, j]], alpha[i, j])
        return ExplicitLabelingSolution(self.problem, multipliers, full, self.sets, self.phi)


def _rounded(X: Floats, basis: Floats, V: Floats) -> Floats:
    """Return `basis @ V` as floats W, rounded so that their errors cancel in XW."""
    W = basis @ V
    misses = floats.product(X, W) - floats.product(X, basis) @ V
    reach = np.full(len(W), np.linalg.norm(W) / (MOVABLE * np.sqrt(len(X))))
    reach[np.argsort(-abs(X).max(axis=0))[MAX_ROUNDED:]] = 0
    for j in np.flatnonzero(abs(misses).max(axis=0) > HARMLESS):
        W[:, j] = floats.cancelling(W[:, j], X, misses[:, j], reach)
    return W


def _flips(problem: LabelingProblem) -> Ints:
    """Return the numbers of the sets of labels in which a rival can differ from the truth."""
    L = problem.Y.shape[1]
    return 2 ** np.arange(L) if kernel.ONLY_NEIGHBORS[problem.rivals] else np.arange(1, 2**L)
