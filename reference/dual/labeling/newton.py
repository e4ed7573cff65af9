"""Proximal Newton steps on eq. (5), for when the samples are too alike for coordinate ascent.

A proximal step maximises Σα - ½ αᵀQα - Σ (α - centre)² / 2σ over the box. In terms of W, which
is held as multipliers β, that step minimises a smooth and piecewise quadratic function, and its
answer is α = clip(centre + σ (1 - Qβ)). Newton's method finds it from a few linear systems in
the multipliers strictly inside the box. Those systems are regular even where Q is singular.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from reference.dual.labeling.pairs import Pairs, box_gap
from reference.problems.checks import Floats, Ints

DIRECT = 1500  # Larger systems go to conjugate gradients.
CG_STEPS = 300
MAX_SIGMA = 1e10  # Keeps the systems' condition within what a float can factor.


@dataclass
class Newton:
    """Calls `tick` as it works. The step length, `sigma` / (x_i·x_i), adapts from call to call."""

    tick: Callable[[], None]
    sigma: float = 100.0

    def steps(self, pairs: Pairs, alpha: Floats, gradient: Floats, C: Floats) -> Iterator[float]:
        """Raise eq. (5) from its `gradient` at `alpha`, in place. Yield the gap at each step."""
        diagonal = pairs.K.diagonal[pairs.rows]
        Q = pairs.matrix() if len(alpha) <= DIRECT else None
        times = pairs.times if Q is None else Q.dot
        start, beta, g = alpha.copy(), alpha.copy(), gradient.copy()
        gap, count, exact = np.inf, 0, False
        while True:
            self.tick()
            sigma = self.sigma / diagonal
            wanted = alpha + sigma * g
            # At the proximal point β is the answer too, without rounding magnified by σ.
            candidate = np.clip(beta if exact else wanted, 0, C)
            step = candidate - beta
            shift = times(step)
            error = max(float(step @ shift), 0)
            # Solodov and Svaiter's test: near enough to the proximal point to raise the objective.
            if exact or (count and error <= ((candidate - alpha) ** 2 / sigma).sum() / 2):
                alpha[:], g = candidate, gradient - times(beta - start)
                gap = box_gap(alpha, g - shift, C)
                growth = 5 if count <= 3 else 2 if count <= 8 else 1
                self.sigma, count, exact = min(MAX_SIGMA, growth * self.sigma), 0, False
            else:
                piece = _piece(wanted, C)
                free = np.flatnonzero(piece == 1)
                if len(free) > DIRECT:
                    step[free] -= self._iterate(pairs.take(free), sigma[free], shift[free], error)
                elif len(free):
                    block = pairs.take(free).matrix() if Q is None else Q[free][:, free]
                    block[np.diag_indices(len(free))] += 1 / sigma[free]
                    step[free] -= cho_solve(cho_factor(block.T, overwrite_a=True), shift[free])
                shift = times(step)
                same_piece = np.array_equal(piece, _piece(wanted - sigma * shift, C))
                exact = same_piece and len(free) <= DIRECT
                initial, square = float((beta - candidate) @ shift), float(step @ shift)
                length = 1 if exact else line_search(initial, square, wanted, sigma, shift, C)
                beta += length * step
                g -= length * shift
                count += 1
                if count % 25 == 0:
                    self.sigma /= 4
            yield gap

    def _iterate(self, pairs: Pairs, sigma: Floats, rhs: Floats, error: float) -> Floats:
        """Solve (Q + 1/σ) x = rhs by conjugate gradients, well enough to reduce `error`."""
        n = len(rhs)
        root = np.sqrt(sigma)
        system = LinearOperator((n, n), lambda v: v + root * pairs.times(root * v), dtype=float)
        options = {"rtol": 0, "atol": np.sqrt(error) / 4, "maxiter": CG_STEPS}
        return root * cg(system, root * rhs, callback=lambda _: self.tick(), **options)[0]


def work(n_free: int, n_pairs: int) -> float:
    """Estimate what Newton's method needs to finish, in the units of `Ascent.work`."""
    return 1.5 * n_free**3 + 200 * min(n_pairs, DIRECT) ** 2 + 2e7


def _piece(wanted: Floats, C: Floats) -> Ints:
    """Return 0 below the box, 1 inside it and 2 above it."""
    return (wanted >= 0).astype(np.intp) + (wanted >= C)


def line_search(
    initial: float, square: float, wanted: Floats, sigma: Floats, shift: Floats, C: Floats
) -> float:
    """Return the best length, up to 1, for a step Δ in W that moves the margins by `shift`.

    The derivative starts at `initial`, and is piecewise linear. It grows at the rate `square`,
    which is ‖Δ‖², and faster by σ shift² for each multiplier while that is inside the box.
    """
    rate = sigma * shift
    moves = np.flatnonzero(np.clip(wanted, 0, C) != np.clip(wanted - rate, 0, C))
    wanted, rate, C = wanted[moves], rate[moves], C[moves]
    crossings = np.concatenate([[0, 1], wanted / rate, (wanted - C) / rate]).clip(0, 1)
    jumps = rate * abs(shift[moves])  # If it falls, it enters at C and leaves at 0.
    order = crossings.argsort()
    lengths, growth = crossings[order], np.concatenate([[square, 0], -jumps, jumps])[order].cumsum()
    rises = np.append(0, growth[:-1].clip(0) * np.diff(lengths)).cumsum()
    return float(np.interp(-initial, rises, lengths)) if initial < 0 else 1.0
