"""An interior-point method, for problems whose Newton system can be factorised.

Each kink of the objective is rounded off by a logarithmic barrier of weight μ, and the minimiser
is followed as μ falls to 0 (Boyd and Vandenberghe, "Convex Optimization", §11.3). Newton's steps
do not depend on the features' units. They come from a QR factorisation of a square root of the
Hessian, since the Hessian itself would lose a small column, or the penalty, beside a large column.
"""

from collections.abc import Iterator
from typing import Any, final

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask.model import CHUNK, Block, Model
from reference.dual.multitask.newton import Smoothed
from reference.dual.multitask.penalties import Regulariser, Ridge
from reference.dual.multitask.sums import Norms
from reference.problems.checks import Bools, Floats
from reference.solutions.expansion import dense

# μ is divided by SHRINK once Newton's decrement is below CENTRED·μ, or after MAX_STEPS.
SHRINK, CENTRED, MAX_STEPS = 20, 0.1, 30
# The path ends when its gap is below this share of the objective.
FLOOR = 1e-14
EARLY = 1e-3  # It has only begun while its gap is above this share.
# The relative change in μ from which the path's tangent is found.
NUDGE = 1e-2
REFINEMENTS = 2
NEGLIGIBLE = 10  # A cost, in units of μ.
THINNEST = 1e-14  # Bounds that meet are given this much slack, in the feature's units.


def step_work(model: Model) -> int:
    """Return about how many operations a step takes."""
    rows, d = model.shape
    tasks = sum(b.X.shape[0] * t.width**3 * d**2 for t in model.groups for b in t.blocks)
    return 2 * (tasks + (rows * d) ** 3)


@final
class Point(Smoothed):
    """The objective with barriers of weight μ, and its derivatives, at one W.

    The scores Z are carried from step to step. Worked out afresh, those that are differences of
    large products would be rounded differently each time, and the objective would not be smooth.
    So are the `slacks` of any bounds, which may be far below the rounding of W.

    Where there is no penalty, a ridge that vanishes with μ keeps the path from running off.
    """

    def __init__(self, model: Model, mu: float, W: Floats, Z: list[Floats], slacks: Any) -> None:
        self.mu, self.Z, self.slacks, terms = mu, Z, slacks, model.terms
        if model.penalty.is_zero:
            terms = [Norms(Regulariser([Ridge(mu / model.units**2)])), *model.others]
        barriers = [t.barrier(slacks if t is model.box else model.penalised(W), mu) for t in terms]
        self.rounded = [group.loss.barrier(mu) for group in model.groups]
        losses = [loss.expand(z) for loss, z in zip(self.rounded, Z, strict=True)]
        super().__init__(model, W, losses, barriers)

    @classmethod
    def near(cls, model: Model, mu: float, W: Floats) -> "Point":
        """Return the point at W, moved off its bounds by about the least that the path is."""
        slacks = None
        if box := model.box:
            slacks, W = box.slacks(model.argument(box, W)).clip(min=0), W.copy()
            least = np.minimum(
                model.units * min(mu / model.origin[0], 1e-3), slacks.sum(axis=0) / 2
            )
            step = np.subtract(*np.maximum(least - slacks, 0))
            model.penalised(W)[:] += step
            slacks = np.maximum(slacks + np.array([step, -step]), THINNEST * model.units)
        return cls(model, mu, W, model.scores(W), slacks)

    def moved(self, E: Floats, shrink: float = 1) -> "Point":
        """Return the point at W + E, with μ divided by `shrink`."""
        model, slacks = self.model, self.slacks
        Z = [z + change for z, change in zip(self.Z, model.scores(E), strict=True)]
        if model.box:
            slacks = slacks + np.multiply.outer([1, -1], model.argument(model.box, E))
        return Point(model, self.mu / shrink, self.W + E, Z, slacks)

    def truncated(self, W: Floats) -> Floats:
        """Return W with what the barriers keep just off 0, or off a bound, put there."""
        model, V = self.model, W.copy()
        model.penalised(V)[:] = self.terms[0].truncated(model.penalised(W))
        if not model.box:
            return V
        is_near = self.slacks.min(axis=0) < model.units * np.sqrt(self.mu / model.origin[0])
        return model.confined(V, [is_near * multiplier for multiplier in self.multipliers])


class System:
    """Newton's system at a point, as the triangular R for which RᵀR is the Hessian."""

    def __init__(self, point: Point, clock: Clock) -> None:
        self.point, model, size = point, point.model, point.W.size
        self.roots = [loss.root(Z) for loss, Z in zip(point.rounded, point.Z, strict=True)]
        d = model.shape[1]
        R = np.zeros((size, model.n_own * d))
        for group, root in zip(model.groups, self.roots, strict=True):
            for block in group.blocks:
                own = slice(block.outputs.start * d, block.outputs.stop * d)
                R[own, own] = _task_factor(block, root[block.samples], clock)
                if model.intercept and group.loss.ignores_mean:
                    R[own, own] = _with_mean_intercept_held(R[own, own], d)
        R = np.asfortranarray(model.gathered(R.reshape(size, -1, d)).reshape(size, size))
        of_v = np.arange(model.n_own * d, size)
        R[of_v, of_v] = np.resize(np.sqrt(2 * model.shared), len(of_v))
        self.term_roots = [barrier.root() for barrier in point.terms]
        for term, root in zip(model.terms, self.term_roots, strict=True):
            if len(root):
                rows = model.add_adjoints(np.zeros((len(root), *model.shape)), [term], [root])
                R = _with_rows(R, rows.reshape(-1, size))
        self.R = R
        # An intercept that no loss depends on stays where it is.
        unused = np.flatnonzero(self.R.diagonal() == 0)
        self.R[unused, unused] = 1

    def step(self, gradient: Floats) -> Floats:
        """Return the step that cancels this gradient."""
        solved = linalg.cho_solve((self.R, False), gradient.ravel(), check_finite=False)
        return -solved.reshape(gradient.shape)

    def zeroed(self, W: Floats, entries: Bools) -> Floats:
        """Return W with 0 in those of `entries` that the others can make up for, as they then do.

        To second order, an entry w costs w² / 2(H⁻¹)_jj. That is about μ if it belongs at 0.
        """
        index, w = np.flatnonzero(entries & (W != 0)), W.flatten()
        if not len(index):
            return W
        unit_vectors = np.eye(W.size)[:, index]
        B = linalg.solve_triangular(self.R, unit_vectors, trans="T", check_finite=False)
        cheap = w[index] ** 2 < NEGLIGIBLE * self.point.mu * (B**2).sum(axis=0)
        index, (Q, S) = index[cheap], np.linalg.qr(B[:, cheap])
        image = Q @ linalg.solve_triangular(S, w[index], trans="T", check_finite=False)
        w -= linalg.solve_triangular(self.R, image, check_finite=False)
        w[index] = 0
        return w.reshape(W.shape)

    def solved(self) -> tuple[Floats, list[Floats], list[Floats]]:
        """Return W after a Newton step, and the gradients of the loss and the other terms there.

        Those are taken to first order. The gradient at any W in floats is of no use as a dual
        point: a large feature magnifies the rounding of W twice.
        """
        point, model = self.point, self.point.model
        G, parts, W = point.G, list(point.multipliers), point.W
        for _ in range(1 + REFINEMENTS):
            parts[0] = parts[0] * (not model.penalty.is_zero)  # The vanishing ridge takes no part.
            E = self.step(model.add_gradients(model.adjoint(G), parts, W))
            changes = zip(G, self.roots, model.scores(E), strict=True)
            G = [g + (S.mT @ (S @ Z[:, :, None]))[:, :, 0] for g, S, Z in changes]
            for k, (term, S) in enumerate(zip(model.terms, self.term_roots, strict=True)):
                parts[k] = parts[k] + np.tensordot(np.tensordot(S, model.argument(term, E)), S, 1)
            W = W + E
        if model.box:  # What rounding leaves costs nothing if a multiplier that presses takes it.
            left = model.penalised(model.add_gradients(model.adjoint(G), parts, W))
            part = parts[model.terms.index(model.box)]
            part -= left * (abs(left) < abs(part))
        return W, G, parts[1:]


def path(
    model: Model, W: Floats, gap: float, clock: Clock
) -> Iterator[tuple[Floats, list[Floats], list[Floats]]]:
    """Yield primal and dual points along the central path, from a W with this duality gap."""
    # On the path, the gap is at most μ for each logarithm.
    kinks = sum(part.magnitudes.of(W).size for part in model.penalty.parts)
    logarithms = 2 * (sum(block.X.shape[0] for block in model.blocks()) + kinks)
    logarithms += 2 * W.size * len(model.others)
    point = Point.near(model, gap / logarithms, W)
    while True:
        point, system = _centre(point, clock)
        W, G, parts = system.solved()
        W = min(map(model.confined, (W, point.W)), key=model.objective)
        # The barrier keeps what belongs at 0 from it. That is put there if it costs little.
        V, harmless = point.truncated(W), model.objective(W) + point.mu * logarithms
        if not model.objective(V) <= harmless:
            V = model.confined(system.zeroed(W, V == 0))
        yield V if model.objective(V) <= harmless else W, G, parts
        gap = point.mu * logarithms + model.penalty.is_zero * point.terms[0].value
        if not gap > FLOOR * max(model.objective(point.W), FLOOR**2 * model.origin[0]):
            return
        point = _predict(point, system)
        # Early points can be huge, and the scores carried from them would keep their rounding.
        if point.mu * logarithms > EARLY * model.objective(W):
            point = Point(model, point.mu, point.W, model.scores(point.W), point.slacks)


def _centre(point: Point, clock: Clock) -> tuple[Point, System]:
    """Take Newton steps to the path."""
    system = System(point, clock)
    for _ in range(MAX_STEPS):
        E = system.step(point.gradient)
        if not -point.derivative(E) > CENTRED * point.mu:
            break
        following, step = point.line_search(E, clock)
        if not (step == 1 or following.value < point.value):  # Rounding hides what is left.
            break
        point, system = following, System(following, clock)
    return point, system


def _predict(point: Point, system: System) -> Point:
    """Lower μ, and follow the path's tangent for as long as that helps."""
    nudged = Point(point.model, point.mu * (1 - NUDGE), point.W, point.Z, point.slacks)
    tangent = system.step(nudged.gradient - point.gradient) * (1 - 1 / SHRINK) / NUDGE
    E = system.step(point.gradient)
    trials = [point.moved(move, SHRINK) for move in (0 * E, E + tangent, E + tangent / 2)]
    return min(trials, key=lambda trial: trial.value)


def _task_factor(block: Block, root: Floats, clock: Clock) -> Floats:
    """Return the triangular factor of Σ_i S_iᵀS_i ⊗ x_i x_iᵀ, where `root` holds the S_i."""
    size = root.shape[2] * block.X.shape[1]
    R, step = np.zeros((size, size), order="F"), max(1, CHUNK // root.shape[1])
    for first in range(0, len(root), step):
        clock.tick()
        X = dense(block.X[first : first + step])
        rows = root[first : first + step, :, :, None] * X[:, None, None]
        R = _with_rows(R, rows.reshape(-1, size))
    return R


def _with_mean_intercept_held(R: Floats, d: int) -> Floats:
    """Give curvature to the one direction that has no gradient either: all intercepts at once."""
    row = np.zeros((1, len(R)))
    row[0, d - 1 :: d] = abs(R[:, d - 1 :: d]).max()
    return _with_rows(R, row)


def _with_rows(R: Floats, rows: Floats) -> Floats:
    """Return the triangular factor of RᵀR + rowsᵀ·rows. R is overwritten."""
    return linalg.lapack.dtpqrt(0, min(len(R), 16), R, rows, overwrite_a=True)[0]
