"""Two smooth versions of R: the Moreau envelope, and a logarithmic barrier."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reference.dual.multitask.hessians import ByFeature, Derivatives, Spectral
from reference.dual.multitask.magnitudes import identity
from reference.dual.multitask.penalties import Part, Regulariser
from reference.problems.checks import Floats


class Envelope:
    """min_V f(σ(V)) + ρ‖V - Y‖²/2 at one Y, for the last of `parts` after the steps of the others.

    If Y has the magnitudes s and V has v, the gradient has g = ρ(s - v). An earlier part shrinks
    entries, and so has a diagonal Hessian: ρ where it sets one to 0, and 0 elsewhere.
    """

    def __init__(self, parts: Sequence[Part], Y: Floats, rho: float) -> None:
        (*earlier, part), self.rho = parts, rho
        self.before = Envelope(earlier, Y, rho) if earlier else None
        self.part, self.Y = part, part.magnitudes(self.before.minimiser if self.before else Y)
        self.v = v = part.shrink(rho * self.Y.sigma, rho)
        # Where v > 0, ρ(s - v) would cancel; it equals the derivative of f there.
        self.g = np.minimum(part.derivative(v), rho * self.Y.sigma)
        self.gradient, self.penalty_value = self.Y.compose(self.g), part.value(v)
        g = self.g
        if self.before:
            g = self.gradient = self.gradient + self.before.gradient
            self.penalty_value += sum(other.at(self.minimiser) for other in earlier)
        self.value: float = self.penalty_value + np.vdot(g, g / rho) / 2

    @cached_property
    def minimiser(self) -> Floats:
        """V, which is Y with its magnitudes shrunk."""
        return self.Y.compose(self.v)

    def curvature(self, E: Floats) -> Floats:
        """Return the derivative of the gradient along E."""
        if not self.before:
            return self._hessian.times(E)
        held = self.before.curvature(E)
        return held + self._hessian.times(E - held / self.rho)

    @property
    def diagonal(self) -> Floats:
        """A bound on the diagonal of the Hessian."""
        return np.full(self.gradient.shape, self.rho)

    def preconditioner(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """Return a positive definite, rough inverse of `curvature` plus a diagonal."""
        if self.before:
            diagonal = diagonal + self.before.curvature(np.ones(diagonal.shape))
        return self._hessian.preconditioner(diagonal)

    def row_blocks(self, pooled: Callable[[Floats], Floats]) -> Floats:
        """Return, for each row of Y, an approximation to `curvature` on that row alone."""
        blocks = self._hessian.row_blocks(pooled)
        return blocks + self.before.row_blocks(pooled) if self.before else blocks

    def row_diagonals(self) -> Floats:
        """Return the diagonal of each of the `row_blocks`."""
        return self._hessian.diagonal + (self.before.row_diagonals() if self.before else 0)

    @cached_property
    def _hessian(self) -> ByFeature | Spectral:
        """Where v moves with s, f's curvature is in series with ρ. Elsewhere there is ρ alone."""
        rho, diagonal, coupling = self.rho, 2 * self.part.gamma, 2 * self.part.alpha
        moves, total = (self.v > 0) | (not self.part.has_kinks), rho + diagonal
        h = np.where(moves, diagonal * (rho / total), rho)
        gain = coupling * rho * (rho / total) / (total + coupling * moves.sum())
        return self.Y.hessian(Derivatives(self.g, h, np.sqrt(gain) * moves, rho))


class Barrier:
    """R with its kinks rounded off, and its derivatives, at one W.

    Each part's β Σσ + α (Σσ)² becomes the least, over t > σ, of β Σt + α (Σt)² - μ Σ ln(t² - σ²).
    With the derivative c = β + 2αΣt and ν = μ / c, that is at t = ν + √(ν² + σ²), where
    t² - σ² = 2νt.
    """

    def __init__(self, penalty: Regulariser, W: Floats, mu: float) -> None:
        self.W, self.mu, self.ridge, self.kinks = W, mu, 2 * penalty.parts[-1].gamma, []
        self.gradient = self.ridge * W
        self.value = np.vdot(self.gradient, W) / 2
        for part in penalty.parts:
            if part.has_kinks:
                Y = part.magnitudes(W)
                c = _derivative(part, Y.sigma, mu)
                t = mu / c + np.hypot(mu / c, Y.sigma)
                self.value += ((part.beta + part.alpha * t.sum()) * t).sum()
                self.value -= mu * (np.log(2 * mu / c) + np.log(t)).sum()
                self.gradient += Y.compose(c * Y.sigma / t)
                self.kinks.append((part, Y, c))

    def root(self) -> Floats:
        """Return a stack of matrices S_j in the shape of W. The Hessian is Σ_j S_j ⊗ S_j."""
        roots = [] if self.kinks else [np.sqrt(self.ridge) * identity(self.W)]
        for part, Y, c in self.kinks:
            nu = self.mu / c
            roots.append(Y.barrier_root(nu, self.mu, 2 * part.gamma))
            if coupling := 2 * part.alpha:  # α adds one more, through c.
                r = np.hypot(nu, Y.sigma)
                gain = coupling / (1 + coupling * nu / c * (1 + nu / r).sum())
                roots.append(Y.compose(np.sqrt(gain) * Y.sigma / r)[None])
        return np.concatenate(roots)

    def truncated(self, W: Floats) -> Floats:
        """Return W without those magnitudes that are of the order of ν, as a 0 becomes."""
        for part, _, c in reversed(self.kinks):
            Y = part.magnitudes(W)
            kept = c * Y.sigma > 1000 * self.mu
            W = W if kept.all() else Y.compose(Y.sigma * kept)
        return W


def _derivative(part: Part, sigma: Floats, mu: float) -> Any:
    """Solve c = β + 2αΣt. From below, Newton's method rises straight to the root."""
    beta, coupling = part.beta, 2 * part.alpha
    if not coupling:
        return beta
    c = max(beta + coupling * sigma.sum(), np.sqrt(2 * coupling * mu * sigma.size))
    while True:
        nu = mu / c
        r = np.hypot(nu, sigma)
        rise = (beta + coupling * (nu + r).sum() - c) / (1 + coupling * nu / c * (1 + nu / r).sum())
        c += rise
        if not rise > 1e-9 * c:  # The error left is about the square of this.
            return c
