"""The optimality (KKT) conditions of a linear model: M = -∇loss(V) is a subgradient of the penalty.

`Conditions` is a problem with an answer. A mistake changes either, and `fit` scores the pair by its
residual. That is nearly linear in M. So a mistake with unknown numbers gives *atoms*, matrices in
the shape of V, and least squares finds how much of each would make the conditions hold.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear

from reference.problems.checks import Floats, Matrix
from reference.solutions.expansion import dense
from reference.validate.hypotheses import Unaffordable
from reference.validate.multitask import linear
from reference.validate.multitask.linear import Derivative, Term, Weights
from reference.validate.multitask.subgradients import ACCURACY, SMALL, Scope, Subgradients, norm

MAX_ENTRIES = 10**7  # Of a stack of atoms.
MAX_KINKS, MAX_ROUNDS, MAX_GRAM_WORK = 400, 100, 10**9
AT_KINK = 1e-4  # A score this near a kink of its loss may have any derivative between the two.
WORST = 10  # The greatest relative residual. Else a flat loss would make any mistake look near.
FINEST = 1e-7  # The least share in place of SMALL. A derivative by differences allows no less.

# What each costly part of `Conditions` is worked out from.
DEPENDS = {
    "gradient": {"terms", "loss", "V"},
    "gram": {"terms", "V"},
    "metric": {"terms", "V"},
    "penalty": {"problem", "weights", "scope", "V", "v", "small"},
}


def atoms_for(V: Floats, count: int) -> Floats:
    """Return a stack of zeros to fill."""
    if count * V.size > MAX_ENTRIES:
        raise Unaffordable
    return np.zeros((count, *V.shape))


class Gradient(NamedTuple):
    """M = Σ XᵀG over the terms. Each row at a kink may add any share of its atom in `kinks`.

    M would have about this `size` in the metric, if its rows did not cancel.
    """

    M: Floats
    G: list[Floats]
    kinks: Floats
    size: float

    @classmethod
    def of(cls, terms: list[Term], loss: Derivative, V: Floats) -> "Gradient":
        M, G, at_kinks, squares = np.zeros(V.shape), [], [], 0.0
        for term in terms:
            X = term.design(V)
            z = X @ V[:, term.columns]
            g = loss.gradient(term.y, z if loss.smooth else z - AT_KINK)
            size = abs(g)
            if loss.of_residual:  # y and z may cancel, so count a slight residual too.
                size += abs(loss.gradient(term.y, term.y + term.y / 2000))
            if not loss.smooth:
                jumps = loss.gradient(term.y, z + AT_KINK) - g
                size += abs(jumps)
                for i in np.flatnonzero(norm(jumps, axis=1) > 0.01)[: MAX_KINKS + 1]:
                    at_kinks.append((term.columns, -term.s[i] * (X[[i]].T @ jumps[[i]])))
                if len(at_kinks) > MAX_KINKS:
                    raise Unaffordable
            G.append(-term.s[:, None] * g)
            M[:, term.columns] += X.T @ G[-1]
            squares += (term.s @ np.square(size)).sum()
        kinks = atoms_for(V, len(at_kinks))
        for atom, (columns, entries) in zip(kinks, at_kinks, strict=True):
            atom[:, columns] = entries
        return cls(M, G, kinks, math.sqrt(squares * V.size / max(V.size, sum(map(len, G)))))


class Fit(NamedTuple):
    """The residual that is left under these amounts of the atoms and these weights.

    `relative` is the residual in the metric, over the `size` of the terms that should cancel in it.
    So a mistake that only shrinks them all explains nothing. `left` is its norm.
    """

    residual: Floats
    relative: Floats
    left: float
    size: float
    amounts: Floats
    weights: Weights


@dataclass(frozen=True, eq=False)
class Conditions:
    """Those of an objective at V, which is W with any intercepts as a last row, and at any v.

    The penalty is the problem's, under `weights`. If a constraint holds V, then `waived` projects
    on the directions in which it can push back.
    """

    problem: Any
    terms: list[Term]
    loss: Derivative
    weights: Weights
    scope: Scope
    V: Floats
    v: Floats | None = None
    waived: Callable[[Floats], Any] = lambda A: 0
    small: float = SMALL
    greatest_size: float = math.inf  # A mistake gains nothing by larger terms than the true ones.

    @classmethod
    def of(cls, problem: Any, V: Floats, v: Floats | None = None) -> "Conditions":
        """Return a problem's true conditions."""
        d = problem.features.shape[1]
        terms, loss = linear.terms_of(problem)
        return cls(problem, terms, loss, linear.weights(problem), lambda A: [A[:d]], V, v)

    def but(self, **changes: Any) -> "Conditions":
        """Return other conditions, which share what has not changed."""
        other = replace(self, **changes)
        for name, fields in DEPENDS.items():
            if fields.isdisjoint(changes):
                vars(other)[name] = getattr(self, name)
        return other

    @cached_property
    def gradient(self) -> Gradient:
        return Gradient.of(self.terms, self.loss, self.V)

    @cached_property
    def penalty(self) -> Subgradients:
        return Subgradients(self.problem, self.weights, self.scope, self.V, self.v, self.small)

    @cached_property
    def gram(self) -> Matrix:
        """A typical term's Σ_i s_i x_i x_iᵀ, or its diagonal alone if that would take too long."""
        n, d = sum(len(term.s) for term in self.terms), len(self.V)
        parts = ((term.design(self.V), term.s / len(self.terms)) for term in self.terms)
        if (n + d) * d * d > MAX_GRAM_WORK:
            return sp.diags_array(sum(s @ (X * X) for X, s in parts))
        return dense(sum(X.T @ (X * s[:, None]) for X, s in parts))

    @property
    def lengths(self) -> Floats:
        """Those of the features, as a column."""
        return np.sqrt(self.gram.diagonal())[:, None]

    @cached_property
    def metric(self) -> Matrix:
        """The inverse root of a typical term's curvature, by which residuals are weighed.

        Otherwise one large feature, or a large mean, would hide every other condition.
        """
        squares = self.gram.diagonal()
        floor = self.penalty.curvature + 1e-12 * squares + 1e-300
        scale = np.sqrt(squares + floor)
        if sp.issparse(self.gram):
            return sp.diags_array(1 / scale)
        root = np.linalg.cholesky((self.gram + np.diag(floor)) / scale / scale[:, None])
        return solve_triangular(root, np.eye(len(root)), lower=True) / scale

    def equations(self) -> float:
        """Count about how many conditions are equations. At a kink they are only inequalities."""
        shape = 1 + 400 // self.V.size, *self.V.shape
        probes = np.random.default_rng(0).choice([-1.0, 1.0], shape)
        trace = np.mean([np.vdot(A, self._derivative(A)) for A in probes])
        return round(trace) - len(self.gradient.kinks)

    def seen(self, atoms: Any) -> Floats:
        """Return the residual's change along each atom, in the metric and flattened."""
        if len(atoms) > 2 * self.V.size:
            basis = np.eye(self.V.size).reshape(-1, *self.V.shape)
            return atoms.reshape(len(atoms), -1) @ self.seen(basis)
        return np.reshape([self.metric @ self._derivative(A) for A in atoms], (-1, self.V.size))

    def fit(self, atoms: Any = (), directions: Sequence[Weights] = ()) -> Fit:
        """Return the least residual, with any atoms added to M and the weights moved as allowed.

        A large feature has small weights, which the usual step would take for zeros. So on features
        of unlike sizes a step is tried too that is small beside the scores.
        """
        fits, W = [self._gauss_newton(atoms, directions)], self.penalty.point
        longest = self.lengths[: self.problem.features.shape[1]].max() * norm(W)
        if self.penalty.has_kinks and 10 * norm(self.lengths * W) < longest:
            small = max(SMALL * norm(self.lengths * W) / longest, FINEST)
            fits.append(self.but(small=small)._gauss_newton(atoms, directions))
        return min(fits, key=lambda fit: fit.left)

    def _gauss_newton(self, atoms: Any, directions: Sequence[Weights]) -> Fit:
        """The unknowns are the amounts of the directions, of the atoms, and of the kinks."""
        M, k, n_free = self.gradient.M, len(directions), len(directions) + len(atoms)
        added = np.array([*atoms, *self.gradient.kinks]).reshape(-1, *M.shape)
        amounts = np.zeros(k + len(added))
        best = self._measured(M, amounts[k:n_free])
        if not len(amounts) or best.left == math.inf:
            return best
        moves = [-self.but(weights=direction).penalty.least() for direction in directions]
        seen = self.seen(np.array([*moves, *added]))
        for step in range(5):
            amounts = _least_squares(seen, amounts @ seen - self.seen([best.residual])[0], n_free)
            weights = dict(self.weights)
            for direction, amount in zip(directions, amounts[:k], strict=True):
                weights |= {n: max(weights.get(n, 0) + amount * w, 0) for n, w in direction.items()}
            there, last = self.but(weights=weights) if k else self, best
            best = there._measured(M + np.tensordot(amounts[k:], added, 1), amounts[k:n_free])
            if best.left * best.size > last.left * last.size / (2 if step else 1.2):
                break
        return best

    def _measured(self, M: Floats, amounts: Floats) -> Fit:
        if not norm(M) < math.inf:  # An exponential has overflowed.
            return Fit(M, M, math.inf, 1.0, amounts, self.weights)
        residual, unwaived = self._residual(M), self.gradient.M - self.waived(self.gradient.M)
        weighed = self.metric @ (residual - self.lengths**2 * self.penalty.outside)
        size = min(self.gradient.size + norm(self.metric @ unwaived), self.greatest_size)
        size = max(size, norm(weighed) / WORST) or 1
        return Fit(residual, weighed / size, norm(weighed) / size, size, amounts, self.weights)

    def _residual(self, M: Floats) -> Floats:
        """Any constraint takes what it can, in turn with the penalty."""
        M = M - self.waived(M)
        for _ in range(MAX_ROUNDS):
            left = self.penalty.residual(M)
            taken = self.waived(left)
            if norm(taken) <= norm(left - taken) / 100 + 1e-9 * norm(M):
                break
            M = M - taken
        return left - taken

    def _derivative(self, A: Floats) -> Floats:
        change = self.penalty.derivative(A - self.waived(A))
        return change - self.waived(change)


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
