"""On generated tables at every scale, no wrong answer passes and no right one fails.

An answer's objective is worked out here afresh, with its products in 256-bit arithmetic.
REFERENCE_SEEDS sets how many problems each scale has.
"""

import contextlib
import itertools
import os
import warnings
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from flint import arb_mat, ctx
from scipy.special import log_softmax, logsumexp, xlogy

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
    costs = p.C * p.row_weights[np.nonzero(is_rival)[0]]
    primal = np.square(W).sum() / 2 + costs @ (1 - leads / distance[is_rival]).clip(0)
    return [primal] if alpha is None else [primal, alpha.sum() - np.square(W).sum() / 2]


def fridge(p, X, W):
    _, phi, truth = space(p)
    losses = np.square(product(X, W.T) - phi[truth]).sum(axis=1)
    return [p.row_weights @ losses + p.ridge * np.square(W).sum()]


def multitask(p, X, W, intercept, v=None):
    y, task, K = p.targets, p.task_index, p.n_outputs
    shift = y[:, :1] * p.loss_term.of_residual
    Z = product(np.c_[X, np.ones(len(X)), shift], np.vstack([W, intercept, -np.ones(W.shape[1])]))
    z = Z.reshape(len(X), -1, K)[np.arange(len(X)), task]
    losses = {
        "squared": lambda: z**2,
        "huber": lambda: np.where(abs(z) <= p.delta, z**2, 2 * p.delta * abs(z) - p.delta**2),
        "poisson": lambda: np.exp(z) - y * z + xlogy(y, y) - y,
        "squared_hinge": lambda: (1 - y * z).clip(0) ** 2,
        "logistic": lambda: np.logaddexp(0, -y * z),
        "hinge": lambda: (1 - y * z).clip(0),
        "multinomial": lambda: -y * log_softmax(z, axis=1),
    }[p.loss]().sum(axis=1)
    c = p.row_weights
    s = p.loss_scale * c / (np.bincount(task, c)[task].clip(1e-300) if p.task_mean else 1)

    def cost(U):
        rows, w = np.linalg.norm(U, axis=1).sum(), np.hsplit(W, p.n_tasks)
        sparse = p.l21 * rows + p.l21_squared * rows**2 + p.l1 * abs(U).sum()
        graph = sum(weight * np.square(w[s] - w[t]).sum() for s, t, weight in p.edges or ())
        return penalty(U, p.trace_squared, p.trace, p.ridge) + sparse + p.graph * graph

    if p.shared is None:
        return [s @ losses + cost(W)]
    v = shared_part(p, W) if v is None else v
    return [s @ losses + p.shared * np.square(v).sum() + cost(W - np.tile(v, p.n_tasks))]


def shared_part(p, W):
    """Find the best v with a cone solver, which may leave the objective a little too high."""
    unit, v = abs(W).max() or 1, cp.Variable((len(W), p.n_outputs))
    U = W / unit - cp.hstack([v] * p.n_tasks)
    cost = p.shared * cp.sum_squares(v) + p.ridge * cp.sum_squares(U)
    if p.l21 or p.l1 or p.l21_squared:
        rows = cp.sum(cp.norm(U, axis=1))
        cost += (p.l21 * rows + p.l1 * cp.sum(cp.abs(U))) / unit + p.l21_squared * cp.square(rows)
    if p.trace or p.trace_squared:
        cost += p.trace / unit * (norm := cp.normNuc(U)) + p.trace_squared * cp.square(norm)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cp.Problem(cp.Minimize(cost)).solve("CLARABEL", tol_gap_abs=1e-14, tol_gap_rel=1e-12)
    return unit * v.value


def weighted(p, X, W):
    Z, T, N = product(X, W), p.n_tasks, p.n_nodes
    gates = np.column_stack(
        [Z[:, a] - logsumexp(Z[:, :N][:, p.parent_index == p.parent_index[a]], 1) for a in range(N)]
    )
    logs = gates @ p.paths.T
    logs[:, :T] += log_softmax(Z[:, N:].reshape(len(X), T, -1), axis=2)[
        np.arange(len(X)), :, p.class_index
    ]
    shares = p.membership / p.membership.sum(axis=1, keepdims=True).clip(1)
    weights = (0, 0, p.lam) if p.penalty == "stl" else (p.lam, 0, 0)
    return [penalty(W, *weights) - p.row_weights @ (shares * logs).sum(axis=1)]


def enriched(problem, random):
    """Give a problem row weights, and perhaps a sparse penalty, shared weights or a tree."""
    c = 10 ** random.uniform(-2, 2) * random.lognormal(size=problem.X.shape[0])
    if isinstance(problem, ref.WeightedMultiTaskProblem):
        nodes = list(range(problem.n_tasks))
        parents = {t: random.choice([None, "a", "b"]) for t in nodes[1:]} | {0: "a", "a": "b"}
        problem = replace(problem, parents=parents)
    if isinstance(problem, ref.MultiTaskProblem):
        if random.random() < 0.6:
            l21, l1 = 10 ** random.uniform(-2, 2, 2) * [(1, 0), (0, 1), (1, 1)][random.integers(3)]
            problem = replace(problem, trace=0, trace_squared=0, l21=l21, l1=l1)
        if random.random() < 0.5:
            problem = replace(problem, shared=10 ** random.uniform(-3, 2))
    try:
        return replace(problem, sample_weight=c * (random.random(len(c)) < 0.85))
    except ref.InputError:  # A task has lost a class.
        return replace(problem, sample_weight=c)


OBJECTIVES = ref.routes.by_model(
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
            if "alpha" in parts:
                parts["alpha"] = parts["alpha"].clip(0, problem.C * problem.row_weights[:, None])
            if getattr(problem, "bounds", None):
                parts["W"] = parts["W"].clip(*problem.box)
            yield parts


def solved(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ref.ConvergenceWarning)
        return ref.solve(problem, time_limit=10)


def varied(seed, scale):
    """Return the first problem with this seed's term that has an optimum, and its solution."""
    term = scales.VARIATIONS[seed % len(scales.VARIATIONS)]
    for attempt in itertools.count(7000 + seed, 10**5):
        with contextlib.suppress(ref.InputError):
            problem = scales.variation(attempt, scale, term)
            return problem, solved(problem)


@pytest.mark.thorough
@pytest.mark.parametrize("scale", scales.SCALES)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("models", ["plain", "enriched", "varied"])
def test_no_wrong_answer_passes_and_no_right_one_fails(models, seed, scale, record_property):
    problem, random = scales.problem(7000 + seed, scale), np.random.default_rng(seed)
    if getattr(problem, "refine", False):
        problem = replace(problem, refine=False)
    if models == "enriched":
        problem = enriched(problem, random)
    if models == "varied":
        problem, solution = varied(seed, scale)
    else:
        solution = solved(problem)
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
        if getattr(problem, "shared", None):  # The cone solver's v may be the poorer.
            theirs = ref.check(
                problem, **parts, optimum=solution, diagnose=False
            ).evidence.candidate
            values += multitask(problem, X, **parts, v=theirs.v)
            is_wrong = min(values) - upper > 1.001 * TOL * upper
        kind = "right" if is_right else "wrong" if is_wrong else "unknown"
        found = status(f"{kind} {next(iter(parts))}", k == 2 and seed % 5 == 0, **parts)
        assert (kind, found) not in [("right", "fail"), ("wrong", "pass")]
    if lower > 0:
        assert status("wrong value", objective=upper * (1 + 3 * TOL)) != "pass"
        assert status("right value", objective=upper) != "fail"
    if solution.certificate.gap <= 1e-9 and isinstance(problem, ref.MultiTaskProblem):
        assert status("own W", W=solution.W, intercept=solution.intercept) != "fail"
    if getattr(problem, "bounds", None):  # The entry that is nearest to a bound goes just past it.
        W, lower = solution.W.copy(), problem.box[0]
        at = np.unravel_index((W - lower).argmin(), W.shape)
        W[at] = lower[at] - 1e-6 * abs(lower[at]) - 1e-11 * (abs(W).max() or 1)
        assert status("outside", seed % 5 == 0, W=W, intercept=solution.intercept) == "fail"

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
