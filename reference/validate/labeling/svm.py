"""Eq. (4) of Kazawa et al. written out in full, as a linear SVM with a sample for each constraint.

This solves the misreadings of eq. (4) that no `LabelingProblem` has. It also solves and scores
small problems with no compiled code, so that a first check does not wait for Numba. Their bounds
still come from MML's own certificate.
"""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference import api, fspace
from reference.problems import LabelingProblem, MultiTaskProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import Certificate, ExplicitLabelingSolution, LabelingSolution, Multipliers
from reference.solutions.decoding import all_sets

SMALL = 1_000_000  # Entries of the written-out problem. It then takes a second or two.


class Reading(NamedTuple):
    """A way to write eq. (4). The default is the paper's."""

    normalized: bool = True
    empty_rival: bool = True
    empty_truth: bool = True


@dataclass(frozen=True)
class Svm:
    """Constraint p is Z[p]·w ≥ 1 for sample rows[p] and rival rivals[p], where w = vec(W basis)."""

    rows: Ints
    rivals: Bools
    Z: Floats
    basis: Floats
    C: float

    @classmethod
    def of(cls, problem: LabelingProblem, reading: Reading, sets: Bools, phi: Floats) -> "Svm":
        """Write out the constraints of the rows that are not all zeros."""
        X = problem.X.toarray() if sp.issparse(problem.X) else problem.X
        apart = (problem.Y[:, None] != sets).sum(axis=2)
        wanted = apart > 0 if problem.rivals == "all" else apart == 1
        wanted[~X.any(axis=1)] = False
        wanted[apart.min(axis=1) > 0] = False  # The embedding lacks this truth, which is ∅.
        if not reading.empty_rival:
            wanted &= sets.any(axis=1)
        if not reading.empty_truth:
            wanted[~problem.Y.any(axis=1)] = False
        rows, rivals = np.nonzero(wanted)
        u = phi[apart.argmin(axis=1)[rows]] - phi[rivals]
        if reading.normalized:
            u /= np.linalg.norm(u, axis=1, keepdims=True)
        basis = np.linalg.qr(X.T).Q
        Z = u[:, :, None] * (X @ basis)[rows, None, :]
        Z = Z.reshape(len(rows), phi.shape[1] * basis.shape[1])
        return cls(rows, sets[rivals], Z, basis, problem.C)

    def problem(self) -> MultiTaskProblem:
        """Return the SVM. It needs two classes, so signs alternate, and a lone row comes twice."""
        n = max(len(self.Z), 2)
        y, scale = (-1.0) ** np.arange(n), self.C * len(self.Z) / n
        return MultiTaskProblem(
            y[:, None] * self.Z, y, np.zeros(n), loss="hinge", ridge=1 / 2, loss_scale=scale
        )


def entries(problem: LabelingProblem, width: int | None = None) -> int:
    """Return the size of the written-out problem, for an embedding with `width` coordinates."""
    (m, d), L = problem.X.shape, problem.Y.shape[1]
    return max(m * 2**L * (width or L * L + 1) * min(m, d), m * d, 4**L)


def is_small(problem: Any) -> bool:
    """Return whether this is a labeling problem that is quickest to write out."""
    return isinstance(problem, LabelingProblem) and entries(problem) <= SMALL


def solve(problem: LabelingProblem, tol: float, time_limit: float | None) -> LabelingSolution:
    """Return a certified solution of a small problem. The dual route makes up any shortfall."""
    began, sets = time.monotonic(), all_sets(problem.Y.shape[1])
    phi = fspace.embedding(sets, similarity=problem.similarity)
    svm = Svm.of(problem, Reading(), sets, phi)
    W, values = np.zeros((phi.shape[1], problem.X.shape[1])), np.zeros(0)
    if len(svm.Z):
        found: Any = api.solve(svm.problem(), tol=tol / 2, time_limit=time_limit)
        W = found.W.reshape(len(W), -1) @ svm.basis.T
        values = abs(found.dual).reshape(len(svm.Z), -1).sum(axis=1)
    alpha = Multipliers(svm.rows, svm.rivals, values)
    solution = _certified(problem, alpha, W)
    left = None if time_limit is None else time_limit - (time.monotonic() - began)
    if solution.certificate.gap <= 10 * tol or (left is not None and left <= 0):
        return solution
    return api.solve(problem, tol=tol, time_limit=left, start=solution)


def certify(problem: LabelingProblem, alpha: Multipliers) -> Certificate:
    """Return the certificate of multipliers, by way of their W if the problem is small."""
    if not is_small(problem):
        return api.certify(problem, LabelingSolution(problem, alpha))
    return _certified(problem, alpha, weights(problem, alpha)).certificate


def weights(problem: LabelingProblem, alpha: Multipliers) -> Floats:
    """Return the W that multipliers stand for, in the exact embedding."""
    u = fspace.embedding(problem.Y[alpha.rows], similarity=problem.similarity)
    u -= fspace.embedding(alpha.rivals, similarity=problem.similarity)
    norms = np.linalg.norm(u, axis=1)
    by_sample = np.zeros((len(problem.Y), u.shape[1]))
    np.add.at(by_sample, alpha.rows, u * (alpha.values / np.where(norms, norms, 1))[:, None])
    return by_sample.T @ problem.X


def _certified(problem: LabelingProblem, alpha: Multipliers, W: Floats) -> Any:
    sets = all_sets(problem.Y.shape[1])
    phi = fspace.embedding(sets, similarity=problem.similarity)
    solution = ExplicitLabelingSolution(problem, alpha, W=W, label_sets=sets, embedding=phi)
    return replace(solution, certificate=api.certify(problem, solution))
