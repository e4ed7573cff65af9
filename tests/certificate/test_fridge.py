from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import sympy

import reference as ref
from reference.certificate import fridge
from reference.primal.embedding import size_coordinates
from reference.solutions import ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution
from reference.solutions.decoding import all_sets

SETS = all_sets(4)
PHI = ref.embedding(SETS)


def example(n=7, d=5, seed=0, container=np.array):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d)) * (random.random((n, d)) < 0.7)
    Y = SETS[[0, 2, 6, 12, 9, 6, 13, 1][:n]]  # Of every size but 4.
    return ref.FSpaceRidgeProblem(container(X), Y, ridge=0.7)


def objective(problem, W):
    residual = ref.embedding(problem.Y) - problem.X @ W.T
    return np.square(residual).sum() + problem.ridge * np.square(W).sum()


def best_weights(problem):
    X = sp.csr_array(problem.X).toarray()
    S = X.T @ X + problem.ridge * np.eye(X.shape[1])
    return np.linalg.solve(S, X.T @ ref.embedding(problem.Y)).T


def weights_behind(solution):
    """Write out W in the primal route's coordinates, and check that it scores as the solution."""
    X = sp.csr_array(solution.problem.X).toarray()
    I = np.eye(X.shape[1])
    c = size_coordinates(solution.sizes, 4)
    psi = [np.eye(17)[0], *(np.append(0, np.kron(e, c_s)) for c_s in c for e in np.eye(4))]
    anchors = X if solution.features is None else I[solution.features]
    W = np.transpose(psi) @ solution.coefficients.T @ anchors
    np.testing.assert_allclose(solution.scores(I, SETS), W.T @ PHI.T, atol=1e-12)
    return W


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
@pytest.mark.parametrize("features", [None, [3, 0, 0]])
@pytest.mark.parametrize("sizes", [[], [4, 1], [1, 2, 3, 4]])
@pytest.mark.parametrize("batch", [1, fridge.BATCH_ENTRIES])
def test_any_coefficients_get_true_bounds(container, features, sizes, batch, monkeypatch):
    monkeypatch.setattr(fridge, "BATCH_ENTRIES", batch)
    problem = example(container=container)
    shape = (7 if features is None else 3, 1 + 4 * len(sizes))
    coefficients = np.random.default_rng(1).normal(size=shape)
    solution = FSpaceRidgeSolution(problem, coefficients, np.array(sizes, int), features)
    bounds = ref.certify(problem, solution)
    assert bounds.upper == pytest.approx(objective(problem, weights_behind(solution)), rel=1e-9)
    assert 0 < bounds.lower <= objective(problem, best_weights(problem))


@pytest.mark.parametrize("noise", [0, 1e-4, 10])
def test_an_explicit_candidate_is_judged_by_its_own_weights(noise):
    problem, random = example(), np.random.default_rng(2)
    best = best_weights(problem)
    W, order = best + noise * random.normal(size=best.shape), random.permutation(16)
    dual = random.normal(size=(7, 17))
    bounds = ref.certify(
        problem, ExplicitFSpaceRidgeSolution(problem, W, SETS[order], PHI[order], dual)
    )
    assert bounds.upper == pytest.approx(objective(problem, W), rel=1e-12)
    assert bounds.lower <= objective(problem, best) * (1 + 1e-14)
    assert (bounds.gap < 1e-9) == (noise == 0)


@pytest.mark.parametrize("shape", [(7, 5), (4, 9)])
def test_the_solution_of_another_problem_does_not_pass(shape):
    problem = example(*shape)
    optimum = objective(problem, best_weights(problem))
    for change in [{"ridge": 0.8}, {"X": 1.1 * problem.X}, {"Y": ~problem.Y}]:
        solution = ref.solve(replace(problem, **change))
        bounds = ref.certify(problem, solution)
        assert bounds.upper == pytest.approx(objective(problem, weights_behind(solution)), rel=1e-9)
        assert bounds.lower <= optimum * (1 + 1e-14) < bounds.upper
        assert bounds.gap > 1e-5


@pytest.mark.parametrize("size", [1e6, 1e12])
def test_the_rounding_of_weights_whose_coefficients_cancel_is_allowed_for(size):
    """Each feature has two rows of coefficients, whose huge parts cancel."""
    problem, random = example(), np.random.default_rng(3)
    best = ref.solve(problem)
    for _ in range(8):
        huge = size * random.normal(size=best.coefficients.shape)
        coefficients = np.vstack([1.1 * best.coefficients + huge, -huge])
        candidate = replace(best, coefficients=coefficients, features=np.tile(best.features, 2))
        W = weights_behind(replace(best, coefficients=sum(np.split(coefficients, 2))))
        assert 0 <= ref.certify(problem, candidate).upper - objective(problem, W) < 1e-12 * size


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_wild_candidate_has_an_infinite_gap(value):
    problem = example()
    solution = ref.solve(problem)
    wild = replace(solution, coefficients=np.full(solution.coefficients.shape, value))
    bounds = ref.certify(problem, wild)
    assert bounds.gap == bounds.upper == np.inf
    assert bounds.lower <= solution.certificate.upper


def test_malformed_candidates_are_refused():
    problem = example()
    solution, W = ref.solve(problem), best_weights(problem)
    cosine = ref.embedding(SETS, similarity="cosine")
    for candidate, message in [
        (replace(solution, sizes=0 * solution.sizes), "sizes"),
        (replace(solution, features=solution.features + 1), "features"),
        (replace(solution, coefficients=solution.coefficients[1:]), "coefficients"),
        (ref.solve(example(n=8)), r"shapes \(8, "),
        (ExplicitFSpaceRidgeSolution(problem, W.T, SETS, PHI), "solution.W"),
        (ExplicitFSpaceRidgeSolution(problem, W[:5], SETS, cosine), "inner product"),
    ]:
        with pytest.raises(ref.InputError, match=message):
            ref.certify(problem, candidate)


def test_the_duality_gap_is_a_sum_of_squares_on_symbols():
    X, Phi = np.array([[1, 2], [0, 3], [-1, 1]]), np.array([1, 0, 2])
    W, Theta = np.array(sympy.symbols("w:2")), np.array(sympy.symbols("t:3"))
    ridge, R = sympy.Symbol("ridge"), Phi - X @ W
    a, b = fridge.dual_terms(Phi, Theta, X.T @ Theta, ridge)
    squares = fridge.primal_value(R - Theta, W - X.T @ Theta / ridge, ridge)
    assert sympy.expand(fridge.primal_value(R, W, ridge) - (2 * a - b) - squares) == 0
