"""Small MML problems, which are written out and solved whatever their scales."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import reference as ref
from experiments.benchmark import scales
from reference.dual.labeling import constraints, kernel, solver
from reference.estimators import MaximalMarginLabeler
from reference.solutions import LabelingSolution, decoding


def table(seed, m=30, d=4, L=3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, d))
    return X, X @ random.normal(size=(d, L)) + random.normal(size=(m, L)) > 0.4


@pytest.mark.parametrize("similarity", ["dice", "cosine"])
@pytest.mark.parametrize("L", [1, 4, 10])
def test_the_coordinates_have_the_similarity_as_their_inner_product(similarity, L):
    sets = decoding.all_sets(L)
    phi = kernel.coordinates(sets, similarity)
    assert abs(phi @ phi.T - decoding.similarities(sets[:, None], sets, similarity)).max() < 2e-15


@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 12]),
    st.sampled_from([np.asarray, sp.csr_array]),
    st.sampled_from(["dice", "cosine"]),
    st.sampled_from(["all", "neighbors"]),
)
def test_the_two_methods_agree(seed, d, form, similarity, rivals):
    X, Y = table(seed, 8, d)
    X[0], X[1], X[:, 0] = 0, X[2], 0
    problem = ref.LabelingProblem(form(X), Y, similarity=similarity, rivals=rivals)
    small = ref.solve(problem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solver, "SMALL", 0)
        large = ref.solve(problem)
    assert type(small) is not type(large)
    assert small.certificate.upper == pytest.approx(large.certificate.upper, rel=2e-9)


@given(st.integers(0, 2**32))
def test_columns_of_mixed_scales_reach_the_default_gap(seed):
    X, Y = table(seed)
    problem = ref.LabelingProblem((X + 3) * [0.01, 1, 100, 10_000], Y)
    assert ref.solve(problem).certificate.gap <= 1e-9


@pytest.mark.parametrize("column", [1.7e9 + 60 * np.arange(30), 1e8 + np.arange(30) % 7])
def test_timestamps_and_large_means_are_solved_within_rigorous_bounds(column):
    X, Y = table(0)
    problem = ref.LabelingProblem(np.column_stack([column, X]), Y)
    assert ref.certify(problem, ref.solve(problem), rigorous=True).gap <= 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_large_means_that_cancel_in_the_scores_reach_the_default_gap(seed):
    X, Y = table(seed, d=3)
    problem = ref.LabelingProblem(X * [100, 1, 0.1] + [1.7e9, 1e8, 3e7], Y, C=50)
    solution = ref.solve(problem)
    exact = ref.certify(problem, solution, rigorous=True)
    assert max(solution.certificate.gap, exact.gap) <= 1e-9
    assert solution.certificate.lower <= exact.upper
    assert exact.lower <= solution.certificate.upper


@pytest.mark.parametrize("seed", [16, 159, 179])
def test_multipliers_that_lag_behind_w_are_repaired(seed):
    assert ref.solve(scales.problem(seed, "extreme", "labeling")).certificate.gap <= 1e-9


def test_weights_are_rounded_so_that_their_errors_cancel():
    X = table(0, d=2)[0] + [1.7e9, 987_654_321]
    basis = np.linalg.svd(X, full_matrices=False).Vh.T
    V = np.array([[1e-10, 0, 3e-10], [1, -2, 0.3]])
    exactly = np.vectorize(Fraction, [object])
    scores = exactly(X) @ exactly(basis) @ exactly(V)
    assert abs(exactly(X) @ exactly(basis @ V) - scores).max() > 1e-8
    assert abs(exactly(X) @ exactly(constraints._rounded(X, basis, V)) - scores).max() < 2e-9


def test_a_larger_table_of_huge_features_is_written_out_at_once(monkeypatch):
    monkeypatch.setattr(solver, "SMALL", 0)
    X, Y = table(0)
    gaps = []
    solution = ref.solve(ref.LabelingProblem(X * [1, 1, 1e3, 1e6], Y), progress=gaps.append)
    assert solution.certificate.gap <= 1e-9
    assert len(gaps) < 30


def test_a_start_at_another_c_saves_steps():
    (X, Y), cold, warm = table(0, m=60, d=8, L=4), [], []
    start, problem = ref.solve(ref.LabelingProblem(X + 5, Y, C=0.1)), ref.LabelingProblem(X + 5, Y)
    ref.solve(problem, tol=1e-3, progress=cold.append)
    ref.solve(problem, tol=1e-3, progress=warm.append, start=start)
    assert len(warm) < len(cold)


def test_the_known_optimum_on_unscaled_farms(shared):
    labels = [f"has{l}" for l in range(1, 7)]
    data = ref.read_dataset(shared / "faults/tables/farms.csv", labels=labels)
    solution = ref.solve(ref.LabelingProblem(data.X, data.Y))
    assert solution.certificate.upper == pytest.approx(311.881455, abs=1e-6)
    assert len(solution.alpha) < 1000  # Of 7,560.


def test_large_features_converge_by_more_than_rounding(shared):
    data = np.load(shared / "faults/tables/large_features.npz")
    problem = ref.LabelingProblem(data["X"], data["Y"])
    assert ref.certify(problem, ref.solve(problem), rigorous=True).gap <= 1e-9


def test_only_rivals_at_or_within_the_margin_have_multipliers():
    solution = ref.solve(ref.LabelingProblem([[1], [2], [-3]], [[1], [1], [0]], C=10))
    assert solution.alpha == pytest.approx({(0, ()): 1})


def test_an_estimator_decides_as_its_multipliers_would():
    X, Y = table(1)
    model = MaximalMarginLabeler().fit(X, Y)
    margins, solution = model.decision_function(X), model.solution_
    model.solution_ = LabelingSolution(solution.problem, solution.multipliers)
    np.testing.assert_allclose(margins, model.decision_function(X), atol=1e-4)
    np.testing.assert_array_equal(margins > 0, solution.predict(X))


def test_a_small_problem_does_not_load_numba():
    code = """if True:
        import sys, scipy.sparse as sp, reference as ref
        from reference.solutions import LabelingSolution
        problem = ref.LabelingProblem(sp.eye_array(3), [[1, 0], [0, 1], [1, 1]])
        bare = LabelingSolution(problem, ref.solve(problem).multipliers)
        ref.certify(problem, bare), bare.predict(problem.X)
        sys.exit("numba" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
