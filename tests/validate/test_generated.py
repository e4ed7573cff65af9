"""On generated tables at every scale, no wrong answer passes and no right one fails.

An answer's objective is worked out here afresh, with its products in 256-bit arithmetic.
REFERENCE_SEEDS sets how many problems each scale has.
"""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from flint import arb_mat, ctx
from scipy.special import log_softmax

import reference as ref
from experiments.benchmark import scales
from reference.solutions.decoding import all_sets

TOL = 1e-6
SEEDS = range(int(os.environ.get("REFERENCE_SEEDS", 12)))


def product(*matrices):
    """Multiply with no cancellation, and round once."""
    with ctx.workprec(256):
        result = arb_mat(np.asarray(matrices[0], float).tolist())
        for matrix in matrices[1:]:
            result *= arb_mat(np.asarray(matrix, float).tolist())
        return np.array(result.tolist(), dtype=object).astype(float)


def space(problem):
    sets = all_sets(problem.Y.shape[1])
    phi = ref.embedding(sets, similarity=getattr(problem, "similarity", "dice"))
    return sets, phi, (problem.Y[:, None] == sets).all(axis=2).argmax(axis=1)


def penalty(W, alpha, beta, gamma):
    sigma = np.linalg.svd(W, compute_uv=False)
    return alpha * sigma.sum() ** 2 + beta * sigma.sum() + gamma * sigma @ sigma


def labeling(p, X, W=None, alpha=None):
    """Return eq. (4), and for multipliers eq. (5) too."""
    sets, phi, truth = space(p)
    apart = (p.Y[:, None] != sets).sum(axis=2)
    distance = np.linalg.norm(phi[truth, None] - phi, axis=2)
    if alpha is None:
        images = product(X, W.T)
    else:
        c = alpha / np.where(apart, distance, 1)
        on_truth = np.einsum("ik,is->isk", c, np.eye(len(sets))[truth]) - c[:, None] * np.eye(
            len(sets)
        )
        sums = on_truth.astype(np.longdouble).sum(axis=2)
        high = sums.astype(float)
        parts = np.hstack([X.T, X.T]), np.vstack([high, sums - high]), phi
        W, images = product(*parts).T, product(X, *parts)
    scores = images @ phi.T
    is_rival = (apart == 1 if p.rivals == "neighbors" else apart > 0) & X.any(axis=1)[:, None]
    leads = (scores[np.arange(len(X)), truth, None] - scores)[is_rival]
    primal = np.square(W).sum() / 2 + p.C * (1 - leads / distance[is_rival]).clip(0).sum()
    return [primal] if alpha is None else [primal, alpha.sum() - np.square(W).sum() / 2]


def fridge(p, X, W):
    _, phi, truth = space(p)
    return [np.square(product(X, W.T) - phi[truth]).sum() + p.ridge * np.square(W).sum()]


def multitask(p, X, W, intercept):
    y, task, K = p.targets, p.task_index, p.n_outputs
    shift = y[:, :1] * (p.loss == "squared")
    Z = product(np.c_[X, np.ones(len(X)), shift], np.vstack([W, intercept, -np.ones(W.shape[1])]))
    z = Z.reshape(len(X), -1, K)[np.arange(len(X)), task]
    losses = {
        "squared": lambda: z**2,
        "logistic": lambda: np.logaddexp(0, -y * z),
        "hinge": lambda: (1 - y * z).clip(0),
        "multinomial": lambda: -y * log_softmax(z, axis=1),
    }[p.loss]().sum(axis=1)
    s = p.loss_scale / (np.bincount(task)[task] if p.task_mean else 1)
    return [(s * losses).sum() + penalty(W, p.trace_squared, p.trace, p.ridge)]


def weighted(p, X, W):
    Z, T = product(X, W), p.n_tasks
    experts = log_softmax(Z[:, T:].reshape(len(X), T, -1), axis=2)[
        np.arange(len(X)), :, p.class_index
    ]
    shares = p.membership / p.membership.sum(axis=1, keepdims=True).clip(1)
    weights = (0, 0, p.lam) if p.penalty == "stl" else (p.lam, 0, 0)
    return [penalty(W, *weights) - (shares * (log_softmax(Z[:, :T], axis=1) + experts)).sum()]


OBJECTIVES = ref.api.by_model(
    labeling=labeling, fridge=fridge, multitask=multitask, weighted=weighted
)


def answers(problem, solution, X, random):
    """Yield our own answer, and others with errors on both sides of the tolerance."""
    forms = [{name: getattr(solution, name, None) for name in ("W", "intercept")}]
    if hasattr(problem, "Y"):
        sets, phi, _ = space(problem)
        forms = [
            {"W": np.linalg.pinv(phi, rtol=1e-10) @ solution.scores(np.eye(X.shape[1]), sets).T}
        ]
    if isinstance(problem, ref.LabelingProblem):
        alpha, listed = np.zeros((len(X), len(sets))), solution.multipliers
        alpha[listed.rows, (listed.rivals[:, None] == sets).all(axis=2).argmax(axis=1)] = (
            listed.values
        )
        forms.append({"alpha": alpha})
    for size in (0, 10 ** random.uniform(-9, -5), 10 ** random.uniform(-5, -1)):
        for form in forms:
            parts = {
                k: A * (1 + size * random.normal(size=A.shape))
                for k, A in form.items()
                if A is not None
            }
            yield {k: A.clip(0, problem.C) if k == "alpha" else A for k, A in parts.items()}


@pytest.mark.thorough
@pytest.mark.parametrize("scale", scales.SCALES)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_wrong_answer_passes_and_no_right_one_fails(seed, scale, record_property):
    problem, random = scales.problem(7000 + seed, scale), np.random.default_rng(seed)
    if getattr(problem, "refine", False):
        problem = replace(problem, refine=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ref.ConvergenceWarning)
        solution = ref.solve(problem, time_limit=10)
    X = sp.csr_array(problem.X).toarray()
    lower, upper = solution.certificate.net_lower, solution.certificate.net_upper

    def status(kind, diagnose=False, **parts):
        if "alpha" in parts:
            parts["label_sets"] = space(problem)[0]
        found = ref.check(problem, **parts, optimum=solution, diagnose=diagnose).status
        record_property(kind, found)
        return found

    # An optimum of 0 has no relative error, and has tests of its own.
    for k, parts in enumerate(answers(problem, solution, X, random) if lower > 0 else ()):
        values = OBJECTIVES[type(problem)](problem, X, **parts)
        is_right = min(max(abs(v - lower), abs(v - upper)) for v in values) <= 0.999 * TOL * lower
        is_wrong = min(max(v - upper, lower - v) for v in values) > 1.001 * TOL * upper
        kind = "right" if is_right else "wrong" if is_wrong else "unknown"
        found = status(f"{kind} {next(iter(parts))}", k == 2 and seed % 5 == 0, **parts)
        assert (kind, found) not in [("right", "fail"), ("wrong", "pass")]
    if lower > 0:
        assert status("wrong value", objective=upper * (1 + 3 * TOL)) != "pass"
        assert status("right value", objective=upper) != "fail"

    for rows in (X, X[::-1] * 0.7 + X * 0.3):
        if hasattr(problem, "Y"):
            sets = space(problem)[0]
            scores = solution.scores(rows, sets)
            assert status("best sets", predictions=sets[scores.argmax(axis=1)], X=rows) != "fail"
            if np.ptp(scores, axis=1).max() > 2e-9:  # Otherwise all sets tie.
                assert (
                    status("worst sets", predictions=sets[scores.argmin(axis=1)], X=rows) != "pass"
                )
        elif isinstance(problem, ref.WeightedMultiTaskProblem):
            right = solution.predict_proba(rows)
            assert status("right p", probabilities=right, X=rows) != "fail"
            wrong = right**1.1 / (right**1.1).sum(axis=1, keepdims=True)
            if abs(np.log((wrong + 1e-12) / (right + 1e-12))).max() > 0.03:
                assert status("wrong p", probabilities=wrong, X=rows) != "pass"
