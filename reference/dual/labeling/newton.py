"""Newton steps on eq. (4) with its hinges smoothed.

For a pair with the hinge h = 1 - margin, let α = clip(centre + σ h, 0, C). Then W - Σ α u xᵀ is the
gradient of a smoothed eq. (4), and its Hessian is I + Σ d (x xᵀ) ⊗ (u uᵀ). The curvature d is σ for
the pairs in the *band*, where α is not clipped. The duality gap between W and α is

    ½‖gradient‖² + Σ (C·1[h > 0] - α) h,

whose second term is the band's alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from reference.dual import cholesky
from reference.dual.labeling.pairs import box_gap, mixed
from reference.dual.labeling.sweep import Near
from reference.problems.checks import Floats, Ints

SAMPLED = 300  # About this many pairs of each size estimate the mean of u uᵀ.
SLIGHT = 0.1  # A curvature that is small beside the 1 of I.
SINGLE = 1e6  # Below this curvature, single precision is enough for a rough solve.
CG_STEPS = 300


@dataclass(frozen=True, eq=False)
class Point:
    """A W, with the multipliers of the pairs that are `near` its band. α is `wanted`, clipped."""

    W: Floats
    near: Near
    wanted: Floats

    @cached_property
    def alpha(self) -> Floats:
        return self.wanted.clip(0, self.near.C)

    @cached_property
    def gradient(self) -> Floats:
        pairs = self.near.pairs
        return self.W - pairs.space.weights(self.near.G + self.alpha @ pairs.A)

    @cached_property
    def in_band(self) -> float:
        """The second term of the gap."""
        return box_gap(self.alpha, self.near.copies * self.near.hinges, self.near.C)

    @cached_property
    def gap(self) -> float:
        return self.in_band + float(np.vdot(self.gradient, self.gradient)) / 2

    @cached_property
    def objective(self) -> float:
        """Eq. (4) as eq. (5) plus the gap, with the square of the gradient cancelled."""
        gain = self.near.gain + self.alpha.sum() + self.in_band
        return float(gain - np.vdot(self.W, self.W / 2 - self.gradient))


def exact(here: Point, d: Floats, some: Ints) -> tuple[Floats, Point]:
    """Return the step under `some` of the curvatures, by Woodbury's identity.

    Return too the same W with the α that the step foresees. That is the better dual point, for a
    narrow band magnifies the rounding of the hinges.
    """
    pairs, change = here.near.pairs, np.zeros(len(d))
    if len(some):
        R = cholesky.factor(pairs.matrix(some), 1 / d[some])
        shift = pairs.A @ pairs.space.tables(here.gradient).ravel()
        change[some] = cholesky.solve(R, shift[some])
    step = pairs.space.weights(change @ pairs.A) - here.gradient
    return step, replace(here, wanted=here.alpha + change)


def rough(here: Point, d: Floats, tick: Callable[[], None]) -> Floats:
    """Return the step by conjugate gradients, preconditioned by a Kronecker product."""
    pairs, sizes, X = here.near.pairs, here.near.sizes, here.near.pairs.space.left
    if not len(d):
        return -here.gradient
    chances = np.minimum(1, SAMPLED * d / np.bincount(sizes, d)[sizes])
    some = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    u = pairs.axes(some)
    a, U = np.linalg.eigh((X.T * np.bincount(pairs.rows, d, len(X))) @ X)
    b, V = np.linalg.eigh((u.T * (d[some] / chances[some])) @ u / d.sum())
    spectrum = 1 + np.outer(a.clip(0), b.clip(0))

    # In the eigenvectors of that product, its inverse is a division. The Hessian is close to I
    # along those where it is small, so conjugate gradients can leave them out.
    rhs = -U.T @ here.gradient @ V
    step, stiff = rhs / spectrum, spectrum[-1] >= min(1 + SLIGHT, spectrum.max())
    roots, kind = np.sqrt(spectrum[:, stiff]), np.float32 if spectrum.max() < SINGLE else np.float64
    left, right = (X @ U).astype(kind), mixed(pairs.space.root, V.T[stiff]).astype(kind)
    A, weights = pairs.A.astype(kind), d.astype(kind)

    def hessian(v: Floats) -> Floats:
        tick()
        W = (v.reshape(roots.shape) / roots).astype(kind)
        G = (weights * (A @ (left @ W @ right).ravel())) @ A
        return ((W + left.T @ (G.reshape(len(X), -1) @ right.T)) / roots).ravel()

    system = LinearOperator((roots.size, roots.size), hessian, dtype=float)
    found, _ = cg(system, (rhs[:, stiff] / roots).ravel(), rtol=0.2, maxiter=CG_STEPS)
    step[:, stiff] = found.reshape(roots.shape) / roots
    return U @ step @ V.T


def along(here: Point, step: Floats, at: Callable[[Floats], Point]) -> Point:
    """Return about the lowest point in this direction. `at` gives the point of any W."""
    shift = here.near.pairs.A @ here.near.pairs.space.tables(step).ravel()
    initial, square = float(np.vdot(here.gradient, step)), float(np.vdot(step, step))

    # `brentq` keeps a function alive until the next collection, so the arrays are arguments.
    def derivative(length: float, here: Point, shift: Floats) -> float:
        alpha = (here.wanted - length * here.near.sigma * shift).clip(0, here.near.C)
        return float(initial + length * square - (here.near.copies * (alpha - here.alpha)) @ shift)

    length = -initial / square if initial < 0 else 0  # The best, were it not for the hinges.
    if length and derivative(length, here, shift) > 0:
        length = brentq(derivative, 0, length, (here, shift), xtol=1e-300, rtol=0.01, disp=False)
    for _ in range(20):  # The pairs that are not listed may call for a shorter step.
        there = at(here.W + length * step)
        final = float(np.vdot(there.gradient, step))
        if final <= -0.8 * initial or not length:
            break
        length *= max(0.1, initial / (initial - final))
    return there
