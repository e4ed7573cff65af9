import numpy as np
import pytest
import scipy.sparse as sp
import sympy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

import reference as ref
from reference.dual import fridge
from reference.dual.labeling import kernel
from reference.solutions.decoding import all_sets


@st.composite
def problems(draw):
    """Tall, wide, sparse and dense, with repeated rows, all-zero rows and columns, and ∅."""
    n, d, L = draw(st.integers(1, 12)), draw(st.integers(1, 12)), draw(st.integers(1, 4))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    X = random.normal(size=(n, d)) * (random.random((n, d)) < draw(st.sampled_from([0.15, 1])))
    if draw(st.booleans()):
        X = X[random.integers(n, size=n)]
    X = sp.csr_array(X) if draw(st.booleans()) else X
    ridge = draw(st.sampled_from([0.01, 0.5, 30]))
    return ref.FSpaceRidgeProblem(X, random.random((n, L)) < 0.4, ridge=ridge)


def least_squares(X, Phi, ridge):
    d = X.shape[1]
    stacked = np.vstack([X, np.sqrt(ridge) * np.eye(d)])
    return np.linalg.lstsq(stacked, np.vstack([Phi, np.zeros((d, Phi.shape[1]))]))[0]


@given(problems())
def test_the_closed_form_is_least_squares_on_the_embedding(problem):
    X, Phi = sp.csr_array(problem.X).toarray(), ref.embedding(problem.Y)
    W, sets = least_squares(X, Phi, problem.ridge), all_sets(problem.Y.shape[1])
    solution, probes = ref.solve(problem), np.vstack([np.eye(X.shape[1]), X])
    scores = probes @ W @ ref.embedding(sets).T
    assert_allclose(solution.scores(probes, sets), scores, atol=1e-10)
    chosen = (probes @ W * ref.embedding(solution.predict(probes))).sum(axis=1)
    assert_allclose(chosen, scores.max(axis=1), atol=1e-10)
    optimum = np.square(Phi - X @ W).sum() + problem.ridge * np.square(W).sum()
    assert_allclose([solution.certificate.lower, solution.certificate.upper], optimum, rtol=1e-11)


@given(problems())
def test_leave_one_out_equals_training_without_each_sample(problem):
    X, Phi = sp.csr_array(problem.X).toarray(), ref.embedding(problem.Y)

    def error(i, ridge):
        W = least_squares(np.delete(X, i, 0), np.delete(Phi, i, 0), ridge)
        return np.square(Phi[i] - X[i] @ W).sum()

    ridges = np.array([0.003, 1, 50])
    expected = [np.mean([error(i, ridge) for i in range(len(X))]) for ridge in ridges]
    assert_allclose(fridge.leave_one_out(problem, ridges), expected, rtol=1e-8)


@pytest.mark.parametrize("shape", [(9, 4), (4, 9)])
def test_batches_change_nothing(shape, monkeypatch):
    random = np.random.default_rng(0)
    problem = ref.FSpaceRidgeProblem(random.normal(size=shape), random.random((shape[0], 5)) < 0.5)
    whole = ref.solve(problem).coefficients, fridge.leave_one_out(problem, np.ones(1))
    monkeypatch.setattr(fridge, "BATCH_ENTRIES", 1)
    assert_allclose(ref.solve(problem).coefficients, whole[0], atol=1e-14)
    assert_allclose(fridge.leave_one_out(problem, np.ones(1)), whole[1])


def test_equal_documents_with_different_labels_get_both():
    problem = ref.FSpaceRidgeProblem([[1], [1]], [[1, 0], [0, 1]], ridge=1)
    solution = ref.solve(problem)
    assert solution.predict([[1], [0]]).tolist() == [[1, 1], [0, 0]]
    assert_allclose(solution.scores([[1]], all_sets(2)), [[0, 1 / 3, 1 / 3, 4 / 9]])
    assert solution.certificate.upper == pytest.approx(4 / 3)


@pytest.mark.parametrize("shape", [(20, 4), (6, 30)])
@pytest.mark.parametrize("scale", [0, 1e-8, 1e6])
@pytest.mark.parametrize("copies", ["none", "agreeing", "conflicting"])
def test_the_gap_closes_at_any_scale(shape, scale, copies):
    random = np.random.default_rng(1)
    X, Y = scale * random.normal(size=shape), random.random((shape[0], 4)) < 0.4
    if copies != "none":
        X[1], X[:, 1], Y[1] = X[0], X[:, 0], Y[0] ^ (copies == "conflicting")
    assert ref.solve(ref.FSpaceRidgeProblem(X, Y)).certificate.gap < 1e-11


def test_a_ridge_lost_in_rounding_warns_and_keeps_true_bounds():
    problem = ref.FSpaceRidgeProblem([[1, 1], [2, 2]], [[1], [0]], ridge=1e-40)
    with pytest.warns(ref.ConvergenceWarning, match="larger ridge"):
        bounds = ref.solve(problem).certificate
    assert bounds.lower <= 1 + 1e-12  # Least squares on one direction leaves 2 - 1.
    assert bounds.upper >= 1 - 1e-12
    assert fridge.leave_one_out(problem, np.array([1e-40]))[0] == np.inf


def test_the_two_forms_agree_exactly_on_symbols():
    X, G = sympy.Matrix([[1, 2, 0], [3, -1, 1]]), sympy.Matrix([[1, 0], [1, 1]])
    ridge = sympy.Symbol("ridge", positive=True)

    def form(wide):
        S = fridge.gram(X, wide)
        return fridge.closed_form(X, G, (S + ridge * sympy.eye(S.rows)).LUsolve, wide)

    assert (X.T @ form(True) - form(False)).applyfunc(sympy.factor) == sympy.zeros(3, 2)


def test_sizes_past_the_limits_are_refused():
    n = fridge.MAX_SIDE + 1
    with pytest.raises(ref.TooLargeError, match="15,000"):
        ref.solve(ref.FSpaceRidgeProblem(sp.eye_array(n), np.ones((n, 1))))
    with pytest.raises(ref.TooLargeError, match="coefficients"):
        ref.solve(ref.FSpaceRidgeProblem(sp.eye_array(600), np.tri(600)))


@pytest.mark.thorough
def test_bibtex_with_its_159_labels(shared):
    folder = shared / "data/mulan/bibtex"
    data = ref.read_dataset(folder / "bibtex-train.arff.gz", label_file=folder / "bibtex.xml")
    X = normalize(data.X)
    solution = ref.solve(ref.FSpaceRidgeProblem(X[200:], data.Y[200:]))
    assert solution.certificate.gap < 1e-11
    assert ref.f_measure(data.Y[:200], solution.predict(X[:200])) > 0.4


@pytest.mark.parametrize("d", [3, 12], ids=["narrow", "wide"])
def test_leaving_out_a_weighted_row_leaves_out_one_copy_or_all_there_is(d):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(7, d)), random.random((7, 3)) < 0.4
    c, errors = np.array([0, 0.25, 1, 1, 2, 3.5, 0.5]), []
    phi = kernel.coordinates(Y, "dice")
    for i in range(7):
        rest = np.maximum(c - (np.arange(7) == i), 0)
        W = np.linalg.solve(X.T * rest @ X + 0.7 * np.eye(d), X.T * rest @ phi)
        errors.append(np.square(phi[i] - X[i] @ W).sum())
    found = fridge.leave_one_out(ref.FSpaceRidgeProblem(X, Y, sample_weight=c), np.array([0.7]))
    assert found == pytest.approx([np.average(errors, weights=c)], rel=1e-12)
