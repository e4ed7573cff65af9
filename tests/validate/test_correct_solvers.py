"""A correct solver that stopped within the tolerance passes, and a wrong one's optimum does not.

REFERENCE_SEEDS sets how many problems there are.
"""

import os
import warnings
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import linear_model, svm

import reference as ref
from reference.validate.checking import examine
from tests.validate import iterations as it

SEEDS = range(int(os.environ.get("REFERENCE_SEEDS", 32)))


def data(random):
    """Return tasks whose features are standard, unscaled or orthogonal, with few rows or many."""
    d, T, n = random.integers(1, 8), random.integers(1, 5), int(10 ** random.uniform(1.1, 2.8))
    Z, tasks = random.normal(size=(n * T, d)), np.repeat(np.arange(T), n)
    kind = random.choice(["standard", "standard", "unscaled", "orthogonal"])
    if kind == "orthogonal":
        Z = np.tile(np.linalg.qr(Z[:n]).Q * n**0.5, (T, 1))
    y = (Z * random.normal(size=(T, d))[tasks]).sum(axis=1) + 2 * random.normal(size=n * T)
    X = (Z + random.choice([0, 1], d)) * 10 ** random.uniform(-1, 1, d) if kind == "unscaled" else Z
    return X, y, tasks, 10 ** random.uniform(-1.5, 1)


def fits(model, X, y):
    """Yield a scikit-learn model at ever tighter tolerances."""
    for tol in np.geomspace(1e-2, 1e-10, 12):
        seeded = {"random_state": 0} if hasattr(model, "random_state") else {}
        model.set_params(tol=tol, max_iter=2000, **seeded).fit(X, y)
        yield {"W": model.coef_.reshape(-1, 1), "intercept": np.ravel(model.intercept_)}


def run(seed):
    """Return a problem, a correct solver's iterates, and the name of the penalty's weight."""
    random = np.random.default_rng(seed)
    X, y, tasks, lam = data(random)
    Y, P = np.c_[y > 0, X[:, 0] > 0, y < -1], ref.MultiTaskProblem
    descents = it.proximal_gradient, it.accelerated, it.from_a_random_start
    problem, solvers, name = [
        lambda: (P.stl(X, y, tasks, lam), (*descents, it.coordinates, it.admm), "ridge"),
        lambda: (P.mtfl(X, y, tasks, lam), (*descents, it.alternation, it.admm), "trace_squared"),
        lambda: (P(X, y, tasks, trace=5 * lam), (*descents, it.admm), "trace"),
        lambda: (P.mtfl(X, y > 0, tasks, lam, loss="logistic"), descents, "trace_squared"),
        lambda: (
            ref.WeightedMultiTaskProblem(X, y > 0, tasks, lam, penalty="stl"),
            descents,
            "lam",
        ),
        lambda: (ref.FSpaceRidgeProblem(X, Y, ridge=lam), descents, "ridge"),
        lambda: (
            ref.LabelingProblem(X[:6], Y[:6], C=lam / 30),
            (it.dual_ascent, it.dual_ascent_weights, it.projected_gradient),
            "C",
        ),
        lambda: (
            P(X, y, ridge=lam, intercept=True),
            [linear_model.Ridge(lam, solver=s) for s in ("sparse_cg", "lsqr", "sag")],
            "ridge",
        ),
        lambda: (
            P(X, y, l1=lam, intercept=True),
            [linear_model.Lasso(lam / 2 / len(y), selection=s) for s in ("cyclic", "random")],
            "l1",
        ),
        lambda: (
            P(X, y > 0, loss="logistic", ridge=lam, intercept=True),
            [
                linear_model.LogisticRegression(C=1 / 2 / lam, solver=s)
                for s in ("lbfgs", "newton-cg", "newton-cholesky")
            ],
            "ridge",
        ),
    ][seed % 10]()
    solver = solvers[random.integers(len(solvers))]
    if hasattr(solver, "fit"):
        return problem, fits(solver, problem.X, problem.y), name
    stops = set(np.geomspace(1, 600, 25).round().astype(int))
    return problem, (p for k, p in enumerate(islice(solver(problem), 600), 1) if k in stops), name


def structured(problem, method):
    """Yield iterates for the squared loss, with any ridge, graph, l1 and bounds."""
    gradient, curvature, shape = it.loss_gradient(problem)
    L = problem.ridge * np.eye(shape[1])
    for s, t, weight in problem.edges or ():
        L[np.ix_([s, t], [s, t])] += problem.graph * weight * np.array([[1, -1], [-1, 1]])
    step, W = 1 / (curvature + 2 * np.linalg.norm(L, 2)), np.zeros(shape).clip(*problem.box)

    def smooth(w):
        W = w.reshape(shape)
        z = (problem.X * W.T[problem.task_index]).sum(axis=1)
        return np.square(z - problem.y).sum() + np.vdot(W, W @ L), (gradient(W) + 2 * W @ L).ravel()

    if method == "L-BFGS-B" and not problem.l1:
        found, box = [], np.reshape(problem.box, (2, -1)).T
        options = {"callback": lambda w: found.append(+w), "options": {"ftol": 0, "gtol": 0}}
        found.append(minimize(smooth, W.ravel(), jac=True, bounds=box, **options).x)
        yield from ({"W": w.reshape(shape)} for w in found)
        return
    ahead = W
    for k in range(1, 600):
        Y = ahead - step * smooth(ahead)[1].reshape(shape)
        new = (Y - Y.clip(-step * problem.l1, step * problem.l1)).clip(*problem.box)
        W, ahead = new, new + (method == "momentum") * (k - 1) / (k + 2) * (new - W)
        yield from [{"W": W}] * (k % (1 + k // 4) == 0)


def varied(seed):
    """As `run`, for the terms that the papers' models lack."""
    random = np.random.default_rng([seed, 22])
    X, y, tasks, lam = data(random)
    P, n, counts = ref.MultiTaskProblem, len(y), random.poisson(np.exp(y / y.std()))
    edges = [(t - 1, t, 10 ** random.uniform(-1, 1)) for t in range(1, tasks.max() + 1)]
    box = [(0, None), (-0.5, 0.8)][random.integers(2)]
    problem, model, name = [
        lambda: (P(X, y, tasks), None, None),
        lambda: (P(X, y, tasks, bounds=box), None, None),
        lambda: (P(X, y, tasks, ridge=lam, bounds=box), None, "ridge"),
        lambda: (P(X, y, tasks, graph=lam, edges=edges), None, "graph" if edges else None),
        lambda: (P(X, y, tasks, graph=lam, edges=edges, l1=lam, bounds=box), None, None),
        lambda: (
            P(X, counts, loss="poisson", ridge=lam, intercept=True),
            linear_model.PoissonRegressor(alpha=2 * lam / n),
            "ridge",
        ),
        lambda: (
            P(X, y > 0, loss="squared_hinge", ridge=lam),
            svm.LinearSVC(C=1 / 2 / lam, fit_intercept=False, dual=bool(random.integers(2))),
            "ridge",
        ),
        lambda: (
            P(X, y, l1=lam, ridge=lam, bounds=(0, None), intercept=True),
            linear_model.ElasticNet(1.5 * lam / n, l1_ratio=1 / 3, positive=True),
            None,
        ),
    ][seed % 8]()
    method = random.choice(["plain", "momentum", "L-BFGS-B"])
    return (
        problem,
        fits(model, problem.X, problem.y) if model else structured(problem, method),
        name,
    )


def outcomes(seed, run=run):
    """Yield (kind, verdict) for each answer that the bounds put within the tolerance."""
    problem, iterates, name = run(seed)
    optimum, goal = (
        ref.solve(problem, tol=1e-11),
        10.0 ** -np.random.default_rng(seed).choice([6, 6, 8, 10]),
    )

    def by_bounds(parts):
        return examine(problem, parts, 1e-6, None, optimum, diagnose=False, refute=False)[0]

    for parts in iterates:
        if by_bounds(parts).suboptimality < goal:
            break
    for dtype in (np.float64, np.float32):
        saved = {k: A.astype(dtype) for k, A in parts.items()}
        if by_bounds(saved):
            yield dtype.__name__, ref.check(problem, **saved, optimum=optimum)
    if name and not hasattr(problem, "Y") and seed % 3 == 0:
        other = ref.solve(replace(problem, **{name: 2 * getattr(problem, name)}), digits=16)
        if abs(other.W - optimum.W).max() > 1e-7 * abs(other.W).max() > 0:  # Bounds may hold all.
            parts = {"W": other.W, "intercept": getattr(other, "intercept", None)}
            yield "wrong", ref.check(problem, **parts, optimum=optimum, diagnose=False)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", [run, varied])
def test_only_the_correct_solver_passes(family, seed, record_property):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Solvers are stopped early on purpose.
        for kind, verdict in outcomes(seed, family):
            record_property(kind, verdict.status)
            assert bool(verdict) == (kind != "wrong"), verdict


@pytest.mark.parametrize("seed", [1076, 2006], ids=["edges twice", "squared loss"])
def test_a_first_step_passes_though_it_solves_another_problem(seed):
    with warnings.catch_warnings(action="ignore"):
        assert [verdict.status for _, verdict in outcomes(seed, varied)] == ["pass", "pass"]
