"""The optimality conditions of a linear model: M = -∇loss(W) is a subgradient of the penalty.

They are read from a loss's derivative and a penalty's value and proximal step alone. The residual
(prox(W + tM, t) - W) / t is 0 just where they hold. For a short step t it is M less the nearest
subgradient, and so is nearly linear in M. A hypothesis is then a set of *atoms*, matrices in the
shape of W, and least squares finds how much of each would make the conditions hold.

With shared weights v, the subgradient is at W less v, and its sum over the tasks is 2·shared·v.
Bounds count as a penalty, and a W outside them adds its violation to the residual.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear

from reference.certificate.multitask.structure import Box
from reference.problems.checks import Floats
from reference.problems.terms import PENALTIES
from reference.validate.hypotheses import Unaffordable
from reference.validate.multitask import linear
from reference.validate.multitask.linear import Weights
from reference.validate.multitask.objectives import Objective

MAX_ENTRIES = 10**7  # Of a stack of atoms.
MAX_KINKS = 400
MAX_SWEEPS = 40
AT_KINK = 1e-4  # A score this near a kink of its loss may have any derivative between the two.
SMALL = 1e-3  # The step moves W by this share, so lesser parts of W count as 0.
FINEST = 1e-7  # The least share in its place. A derivative by differences allows no less.
ACCURACY = 1e-5  # Of a derivative by differences.

norm: Any = np.linalg.norm


class Fit(NamedTuple):
    """How much of each atom was added to M, and the residual, as it is and weighed.

    `left` is the norm of that, or infinity if the terms that should cancel do not. `terms` is
    their size.
    """

    amounts: Floats
    residual: Floats
    weighed: Floats
    left: float
    terms: float


class Penalty:
    """A problem's penalty under some weights, near one W. If `transposed`, it falls on Wᵀ.

    Any bounds are on `whole`, which is W with its shared part. `held` is -1 or 1 at a bound.
    """

    def __init__(
        self, problem: Any, weights: Weights, W: Floats, whole: Floats, transposed: bool = False
    ) -> None:
        self.weights = {name: weight for name, weight in weights.items() if weight}
        self.R, self.W, self.transposed = linear.penalty(problem, self.weights), W, transposed
        value = self.R._replace(box=None).value(W.T if transposed else W)
        self.size = value / norm(W) if 0 < value < math.inf else 0.0  # About a subgradient's.
        # A longer step would be taken up by the graph, which leaves Dykstra's method slow.
        self.longest = 0.01 / (self.R.graph.weights.sum() or 1e-300) if self.R.graph else math.inf
        self.held = self.outside = np.zeros(W.shape)
        if box := self.R.box:  # A hypothesis may add a row of intercepts, which have no bounds.
            free = np.full((len(W) - len(box.lower), W.shape[1]), math.inf)
            lower, upper = np.r_[box.lower, -free], np.r_[box.upper, free]
            near = SMALL**2 * abs(whole).max(axis=1, keepdims=True)
            self.held = np.where(whole <= lower + near, -1.0, whole >= upper - near)
            self.outside = whole - whole.clip(lower, upper)
            self.R = self.R._replace(box=Box(lower - (whole - W), upper - (whole - W)))
        self._shrunk: dict[float, Floats] = {}

    @property
    def has_kinks(self) -> bool:
        names = self.weights.keys() & PENALTIES
        return bool(self.R.box) or not all(PENALTIES[name].smooth for name in names)

    def prox(self, Y: Floats, step: float) -> Floats:
        """Return the proximal point by Dykstra's method, in a time that many calls can afford."""
        U, pieces = Y.T if self.transposed else Y, self.R.pieces
        parts = np.zeros((len(pieces), *U.shape))
        for _ in range(MAX_SWEEPS):
            before = parts.copy()
            for piece, part in zip(pieces, parts, strict=True):
                part += U
                U = piece.prox(part.copy(), step)
                part -= U
            if len(pieces) < 2 or norm(parts - before) <= 1e-9 * norm(parts) + 1e-15 * norm(Y):
                break
        return U.T if self.transposed else U

    def residual(self, M: Floats, small: float) -> Floats:
        """Return M less the nearest subgradient. A first step clears W of its near zeros."""
        step = min(small * (norm(self.W) or 1) / (max(self.size, norm(M)) or 1), self.longest)
        cleared = self.prox(self.W + step * M, step)
        return (self.prox(cleared + step * M, step) - cleared) / step

    def derivative(self, A: Floats, small: float) -> Floats:
        """Return the residual's change along A: what is left of A once kinks take their part."""
        reach = small * (norm(self.W) or 1)
        step = min(reach / (self.size or 1), self.longest)
        length = SMALL * reach / (norm(A) or 1)
        pressed = self.W + 3 * reach * self.held
        if small not in self._shrunk:
            self._shrunk[small] = self.prox(pressed, step)
        change = (self.prox(pressed + length * A, step) - self._shrunk[small]) / length
        return change * (norm(change) > ACCURACY * norm(A))


class Conditions:
    """The conditions of one objective at one V, which is W with any intercepts as a last row.

    Terms cancel if they leave at most this `share` of their size.
    """

    def __init__(self, objective: Objective, V: Floats, share: float = 1 / 2) -> None:
        self.objective, self.problem, self.V, self.share = objective, objective.problem, V, share
        self.d = len(V) - objective.intercept
        self.W, self.v = V[: self.d], None
        if objective.weights.get("shared"):
            self.v = linear.best_v(self.problem, objective.weights, self.W)[0]
            own = self.W - np.tile(self.v, len(objective.terms))
            self.W = own * (abs(own).max() > 1e-6 * abs(self.W).max())
        self.penalty = Penalty(self.problem, objective.weights, self.W, V[: self.d])
        self.small = SMALL
        self.free: Callable[[Floats], Any] = lambda A: 0  # Projects on conditions that are waived.
        self.M, self.G, kinks, squares = np.zeros(V.shape), [], [], 0.0
        loss = objective.loss
        for term in objective.terms:
            z = (X := term.X) @ V[:, term.columns]
            g = loss.gradient(term.y, z - AT_KINK * (not loss.smooth))
            size = abs(g)
            if loss.of_residual:  # y and z may cancel, so count a slight residual too.
                size += abs(loss.gradient(term.y, term.y + term.y / 2000))
            if not loss.smooth:
                jumps = loss.gradient(term.y, z + AT_KINK) - g
                size += abs(jumps)
                kinks += [(term, i, jumps[[i]]) for i in np.flatnonzero(norm(jumps, axis=1) > 0.01)]
            self.G.append(-term.s[:, None] * g)
            squares += (term.s @ np.square(size)).sum()
            self.M[:, term.columns] += X.T @ self.G[-1]
        if len(kinks) > MAX_KINKS:
            raise Unaffordable
        self.kinks = self.atoms(len(kinks))
        for atom, (term, i, jump) in zip(self.kinks, kinks, strict=True):
            atom[:, term.columns] = -term.s[i] * (term.X[[i]].T @ jump)
        # M would be about this large, weighed, if its rows did not cancel.
        self.loss_size = math.sqrt(squares * min(1, V.size / sum(map(len, self.G))))
        self.weigh = _metric(objective.gram, self.penalty.size / (norm(self.W) or 1))
        self.lengths = np.sqrt(_diagonal(objective.gram))[: self.d, None]  # Of the features.

    def but(self, **changes: Any) -> "Conditions":
        """Return the conditions with another `M`, `penalty`, `small` or `free`."""
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def under(self, weights: Weights, transposed: bool = False) -> "Conditions":
        """Return the conditions with other weights. Any shared part of W stays as it is."""
        whole = self.V[: self.d]
        return self.but(penalty=Penalty(self.problem, weights, self.W, whole, transposed))

    def atoms(self, count: int) -> Floats:
        """Return a stack of zeros to fill."""
        if count * self.V.size > MAX_ENTRIES:
            raise Unaffordable
        return np.zeros((count, *self.V.shape))

    def subgradient(self) -> Floats:
        """Return the penalty's least subgradient, in the shape of V."""
        return -self.residual(np.zeros(self.V.shape))

    def residual(self, M: Floats) -> Floats:
        """Return how far M is from meeting the conditions."""
        M = M - self.free(M)
        left = self.penalty.residual(M[: self.d], self.small)
        if self.small < SMALL:  # The step has turned W's least parts. A second turns them back.
            left += self.penalty.residual(M[: self.d] - left, self.small)
        residual = np.vstack([left, M[self.d :]])
        return residual - self.free(residual)

    def seen(self, atoms: Any) -> Floats:
        """Return the residual's change along each atom, weighed and flattened."""
        if len(atoms) > 2 * self.V.size:
            basis = np.eye(self.V.size).reshape(-1, *self.V.shape)
            return atoms.reshape(len(atoms), -1) @ self.seen(basis)
        atoms = (A - self.free(A) for A in atoms)
        d, derivative = self.d, self.penalty.derivative
        found = [np.vstack([derivative(A[:d], self.small), A[d:]]) for A in atoms]
        return np.reshape([self.weigh(A - self.free(A)) for A in found], (-1, self.V.size))

    def fit(self, atoms: Any = None, directions: Sequence[Weights] = ()) -> Fit:
        """Return the best mixture of atoms, and of changes in the weights, by Gauss-Newton steps.

        The `amounts` are those of the `directions`, and then those of the atoms.

        A large feature has small weights, which the usual step would take for zeros. So on features
        of unlike sizes a step is tried too that is small beside the scores.
        """
        best, most = self._fit(atoms, directions), self.lengths.max() * norm(self.W)
        small = SMALL * norm(self.lengths * self.W) / most if most else SMALL
        if small < SMALL / 10 and self.penalty.has_kinks:
            fine = self.but(small=max(small, FINEST))._fit(atoms, directions)
            return min(best, fine, key=lambda fit: norm(fit.weighed))
        return best

    def _fit(self, atoms: Any, directions: Sequence[Weights]) -> Fit:
        k, turned = len(directions), self.penalty.transposed
        added = np.concatenate([self.atoms(0) if atoms is None else atoms, self.kinks])
        best, amounts = self._left(self.M), np.zeros(k + len(added))
        n_free = len(amounts) - len(self.kinks)
        moves = [-self.under(direction, turned).subgradient() for direction in directions]
        if not len(amounts) or not np.isfinite(best.weighed).all():
            return best._replace(amounts=amounts[:n_free])
        seen = self.seen(np.array([*moves, *added]))
        for step in range(5):
            target = amounts @ seen - self.seen([best.residual])[0]
            amounts = _least_squares(seen, target, n_free)
            there = self.under(self.weights(directions, amounts), turned) if k else self
            last, best = best, there._left(self.M + np.tensordot(amounts[k:], added, 1))
            if norm(best.weighed) > norm(last.weighed) / (2 if step else 1.2):
                break
        return best._replace(amounts=amounts[:n_free])

    def weights(self, directions: Sequence[Weights], amounts: Floats) -> Weights:
        """Return the weights once they are moved by these amounts. None falls below 0."""
        found = dict(self.penalty.weights)
        for direction, amount in zip(directions, amounts, strict=False):
            found |= {k: max(found.get(k, 0) + amount * w, 0) for k, w in direction.items()}
        return found

    def _left(self, M: Floats) -> Fit:
        if not norm(M) < math.inf:  # An exponential has overflowed.
            return Fit(np.zeros(0), M, np.full(M.shape, math.inf), math.inf, 1.0)
        residual = self.residual(M)
        weighed = self.weigh(residual)
        if self.penalty.R.box:
            outside = self.lengths * self.penalty.outside
            weighed[: self.d] = np.copysign(np.hypot(weighed[: self.d], outside), weighed[: self.d])
        if self.v is not None:
            T = len(self.objective.terms)
            unmet = (M - residual)[: self.d].reshape(self.d, T, -1).sum(axis=1)
            unmet -= 2 * self.penalty.weights.get("shared", 0) * self.v
            unmet *= ~self.penalty.held.reshape(self.d, T, -1).any(axis=1)  # A bound has a part.
            unmet = np.pad(unmet / T, ((0, len(M) - self.d), (0, 0)))
            weighed = np.hypot(weighed, np.tile(self.weigh(unmet), T))
        left, terms = norm(weighed), self.loss_size + norm(self.weigh(M - residual))
        left = left if left <= self.share * terms else math.inf
        return Fit(np.zeros(0), residual, weighed, left, terms)

    def without_penalty(self) -> "Conditions":
        """Return the conditions of the loss alone."""
        return self.under({}).but(v=None)


def _diagonal(gram: Floats) -> Floats:
    return gram if gram.ndim == 1 else gram.diagonal()


def _metric(gram: Floats, ridge: float) -> Callable[[Floats], Floats]:
    """Return a map that weighs residuals by the inverse root of a typical task's curvature.

    Otherwise one large feature, or a large mean, would hide every other condition.
    """
    squares = _diagonal(gram)
    floor = ridge + 1e-12 * squares + 1e-300
    scale = np.sqrt(squares + floor)
    if gram.ndim == 1:
        return lambda A: A / scale[:, None]
    root = np.linalg.cholesky((gram + np.diag(floor)) / scale / scale[:, None])
    inverse = solve_triangular(root, np.eye(len(gram)), lower=True) / scale
    return lambda A: inverse @ A


def _least_squares(atoms: Floats, target: Floats, n_free: int) -> Floats:
    """Return the amounts of rows that best give `target`. After the free, each is in [0, 1]."""
    lengths = norm(atoms, axis=1)
    used, amounts = lengths > 0, np.zeros(len(atoms))
    unit = norm(target) or 1.0
    A, is_free = (atoms[used] / lengths[used, None]).T, np.flatnonzero(used) < n_free
    if is_free.all():
        found = np.linalg.lstsq(A, target / unit, rcond=ACCURACY)[0]
    else:
        box = np.where(is_free, -np.inf, 0), np.where(is_free, np.inf, lengths[used] / unit)
        found = lsq_linear(A, target / unit, box, "bvls", tol=1e-14).x
    amounts[used] = found * unit / lengths[used]
    return amounts
