"""Newton's direction from a QR factorisation, for small problems in any units.

It factorises a square root of the Hessian. The Hessian itself would lose a small column, or the
penalty, beside a large column.
"""

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask import blocks
from reference.dual.multitask.lagrangian import System
from reference.dual.multitask.model import Model
from reference.dual.multitask.penalties import Norm
from reference.dual.multitask.tables import CHUNK
from reference.problems.checks import Floats, Matrix
from reference.solutions.expansion import dense

REFINEMENTS = 3
ROOM = 1e-2  # The share of the tolerance that a feature may give up, to leave room for rounding.


def step_work(model: Model) -> int:
    """Return about how many operations a step takes."""
    rows, d = model.shape
    tasks = sum(t.X.shape[0] * t.n_outputs * (t.width * d) ** 2 for t in model.tables)
    return 2 * (tasks + (rows * d) ** 3)


class Direct:
    """Finds Newton's direction, and keeps the last system and the R for which RᵀR is its matrix."""

    def __call__(self, system: System, clock: Clock) -> Floats:
        point, model, size = system.point, system.point.model, system.point.W.size
        own = model.penalised(point.W)
        every = np.eye(own.size).reshape(-1, *own.shape)
        hessians = [each.hessian.times(every).reshape(own.size, -1) for each in point.envelopes]
        # The damping and v's cost join the first term.
        diagonal = system.of_weights + np.zeros(model.shape)
        model.common(diagonal)[:] += 2 * model.shared
        index = np.flatnonzero(np.outer(np.arange(len(diagonal)) < model.n_own, model.is_feature))
        H = np.diag(diagonal.ravel())
        H[np.ix_(index, index)] += hessians[0]
        rows = _loss_root(system, clock)
        rows = model.gathered(rows.reshape(len(rows), model.n_own, -1))
        R = _with_rows(blocks.cholesky(H), rows.reshape(-1, size), is_triangular=True)
        for term, root in zip(model.terms[1:], map(_root, hessians[1:]), strict=True):
            rows = np.zeros((len(root), *model.shape))
            model.add_part(rows, term, root.reshape(-1, *own.shape))
            R = _with_rows(R, rows.reshape(-1, size))
        self.system, self.R = system, R
        return self._step(self._gradient(point.W, point.G, point.multipliers))

    def multipliers(self, tol: float) -> tuple[Floats, list[Floats]]:
        """Return G and the terms' multipliers after the last step, to first order.

        The gradient at any W in floats is of no use as a dual point: a large feature magnifies the
        rounding of W twice.
        """
        point, model = self.system.point, self.system.point.model
        W, G, each = point.W, point.G, zip(model.terms, point.multipliers, strict=True)
        parts = [
            point.spared(part, ROOM * tol) if isinstance(term, Norm) else part
            for term, part in each
        ]
        for _ in range(REFINEMENTS):
            E = self._step(self._gradient(W, G, parts))
            W, G = W + E, G + point.loss.curvature(model.scores(E))
            parts = [part + change for part, change in zip(parts, point.changes(E), strict=True)]
        if model.box:  # What rounding leaves costs nothing if a multiplier that presses takes it.
            left = model.penalised(self._gradient(W, G, parts))
            parts[-1] -= left * (abs(left) < abs(parts[-1]))
        return G, parts

    def _gradient(self, W: Floats, G: Floats, parts: list[Floats]) -> Floats:
        model = self.system.point.model
        return model.add_gradients(model.accurate_adjoint(G), parts, W)

    def _step(self, gradient: Floats) -> Floats:
        solved = linalg.cho_solve((self.R, False), gradient.ravel(), check_finite=False)
        return -solved.reshape(gradient.shape)


def _root(H: Floats) -> Floats:
    """Return an S for which SᵀS is H, with as many rows as H has rank in each entry's own units."""
    scale = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), 1))
    R, order, rank, _ = linalg.lapack.dpstrf(H / scale / scale[:, None])
    return np.triu(R[:rank])[:, np.argsort(order)] * scale


def _loss_root(system: System, clock: Clock) -> Floats:
    """Return the triangular factor of the loss's Hessian by W, with a block for each task."""
    model, shape = system.point.model, system.point.Z.shape
    tables, d = model.tables, model.shape[1]
    # Product k gives column k of every sample's Hessian at once.
    place = np.concatenate([np.arange(t.span.stop - t.span.start) % t.width for t in tables])
    units = (1.0 * (place == k).reshape(shape) for k in range(max(t.width for t in tables)))
    products = [system.loss_times(unit).ravel() for unit in units]
    R, start = np.zeros((model.n_own * d, model.n_own * d)), 0
    for table in tables:
        H = np.stack([table.columns(product) for product in products[: table.width]], axis=-1)
        for first in range(0, table.n_outputs, table.width):
            own = slice(start, start + table.width * d)
            R[own, own] = _task_root(table.X, H[:, first : first + table.width], clock)
            start = own.stop
    return R


def _task_root(X: Matrix, H: Floats, clock: Clock) -> Floats:
    """Return the triangular factor of Σ_i H_i ⊗ x_i x_iᵀ."""
    values, vectors = np.linalg.eigh(H)
    S = np.sqrt(abs(values))[:, :, None] * vectors.mT
    size, step = H.shape[1] * X.shape[1], max(1, CHUNK // H.shape[1])
    R = np.zeros((size, size), order="F")
    for first in range(0, len(S), step):
        clock.tick()
        rows = S[first : first + step, :, :, None] * dense(X[first : first + step])[:, None, None]
        R = _with_rows(R, rows.reshape(-1, size))
    return R


def _with_rows(R: Floats, rows: Floats, is_triangular: bool = False) -> Floats:
    """Return the triangular factor of RᵀR + rowsᵀ·rows. R is overwritten."""
    if not len(rows):
        return R
    trapezoid = len(rows) if is_triangular else 0
    return linalg.lapack.dtpqrt(trapezoid, min(len(R), 16), R, rows, overwrite_a=True)[0]
