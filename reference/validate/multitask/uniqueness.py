"""Whether a linear model has only one optimal W.

It has if the certificate gives a radius, as it does under a ridge. Otherwise a strictly
convex loss still fixes the scores of the rows that have weight, and so M, and any shared weights.
Under a trace norm the rest of every optimum is then -USVᵀ for a symmetric S, where U and V are the
singular vectors of M at its largest singular value. Under a sparse penalty it is 0 wherever M is
short of the penalty's weight. W is unique if the scores determine what is left. With any other
penalty, or with bounds, they must determine all of W.
"""

from typing import Any

import numpy as np

from reference.problems import MultiTaskProblem
from reference.problems.checks import Bools, Floats
from reference.problems.terms import PENALTIES
from reference.solutions.expansion import dense
from reference.validate.multitask import linear
from reference.validate.multitask.linear import Term

TIED = 1e-3  # Singular values this close to the largest count as equal to it, to be safe.
MAX_RANK = 40  # The test takes the eigenvalues of a matrix whose side is about half the square.
MAX_FEATURES = 1000  # That one task uses, under a sparse penalty.
SINGULAR = 1e-10


def is_unique(problem: Any, solution: Any) -> bool:
    """Return True if the optimal W is unique, and False if it is not, or may not be."""
    if solution.certificate.radius is not None:
        return True
    loss, R = linear.loss_term(problem), linear.penalty(problem)
    if not (loss.strongly_convex or loss.probabilities or loss.log_link) or solution.dual is None:
        return False
    is_multitask, terms = isinstance(problem, MultiTaskProblem), linear.terms_of(problem)[0]
    M, G = np.zeros(solution.W.shape), solution.dual
    for t in terms:
        M[:, t.columns] = t.design(M).T @ (G[t.rows] if is_multitask else G[t.rows][:, t.columns])
    records = [PENALTIES[name] for name in problem.penalties]
    is_softmax = len(terms[0].columns) > 1  # It allows a common shift.
    has_intercept = is_multitask and problem.intercept
    may_use = np.ones(M.shape, bool)
    if records and not R.box:
        if all(record.spectral for record in records):
            return _by_subspace(terms, M, has_intercept)
        if all(record.selects_features and record.degree == 1 for record in records):
            may_use = R.pieces[0].prox(M, 1 - TIED) != 0
            # A penalty on whole rows settles the shift, and one on single entries may not.
            is_softmax &= not R.pieces[0].prox(np.array([[1e30, 1e-30]]), 1).all()
    return not is_softmax and _by_support(terms, may_use, has_intercept)


def _by_subspace(terms: list[Term], M: Floats, has_intercept: bool) -> bool:
    U, sigma, Vt = np.linalg.svd(M, full_matrices=False)
    k = int((sigma >= (1 - TIED) * sigma[0]).sum())
    if k > MAX_RANK or sigma[0] == 0:
        return False
    gram, size = np.zeros((k * k, k * k)), 0.0
    for term in terms:
        Z = term.design(M) @ U[:, :k]
        A, V = _seen(Z, term, has_intercept), Vt[:k, term.columns]
        gram += np.kron(A.T @ A, V @ V.T)
        size += term.s @ np.square(Z).sum(axis=1)
    i, j = np.triu_indices(k)
    on_symmetric = gram[i * k + j] + gram[j * k + i]
    values = np.linalg.eigvalsh(on_symmetric[:, i * k + j] + on_symmetric[:, j * k + i])
    return bool(values[0] > SINGULAR * size)


def _by_support(terms: list[Term], may_use: Bools, has_intercept: bool) -> bool:
    """Return whether the features that each task may use are independent on its rows."""
    for term in terms:
        features = np.flatnonzero(may_use[:, term.columns].any(axis=1))
        if len(features) > min(len(term.rows), MAX_FEATURES):
            return False
        Z = dense(term.features[:][:, features])
        A = _seen(Z, term, has_intercept) / np.sqrt(term.s @ np.square(Z)).clip(1e-300)
        if np.linalg.eigvalsh(A.T @ A).min(initial=1) <= SINGULAR:
            return False
    return True


def _seen(Z: Floats, term: Term, has_intercept: bool) -> Floats:
    """Return changes in a term's scores under its weights, less what an intercept can undo."""
    if has_intercept and len(Z):
        Z = Z - np.average(Z, axis=0, weights=term.s)
    return np.sqrt(term.s)[:, None] * Z
