import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from reference import InputError, LabelingProblem, TooLargeError
from reference.primal.solving import route, solvers
from reference.solutions import LabelingSolution
from reference.solutions.decoding import all_sets

TOL = 1e-7
# ½‖W - W*‖² is at most the absolute gap, so W and α are good only to about its square root.
CLOSE = 1e-4

needs_ecos = pytest.mark.skipif("ECOS" not in cp.installed_solvers(), reason="ECOS is optional")
each_solver = pytest.mark.parametrize(
    "solver", ["clarabel", pytest.param("Ecos", marks=needs_ecos), "SCS"]
)


def solve(problem, solver=None, time_limit=None, form=None):
    return route.solve(problem, tol=TOL, time_limit=time_limit, solver=solver, form=form)


def sample(m, d, L, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(m, d)) / np.sqrt(d), rng.random((m, L)) < 0.4


def gap(solution):
    """The relative gap between eqs. (4) and (5), constraint by constraint, for a dense X."""
    problem, W = solution.problem, solution.W
    sets = [tuple(np.flatnonzero(A)) for A in solution.label_sets]
    phi = dict(zip(sets, solution.embedding, strict=True))
    upper, total, W_dual = (W**2).sum() / 2, 0, np.zeros_like(W)
    for i, x in enumerate(problem.X):
        truth = tuple(np.flatnonzero(problem.Y[i]))
        for omega in sets:
            distance = len(set(truth) ^ set(omega))
            if x.any() and (distance == 1 or (distance > 1 and problem.rivals == "all")):
                u = (phi[truth] - phi[omega]) / np.linalg.norm(phi[truth] - phi[omega])
                alpha = solution.alpha.get((i, omega), 0)
                assert 0 <= alpha <= problem.C
                upper += problem.C * max(0, 1 - u @ W @ x)
                total += alpha
                W_dual += alpha * np.outer(u, x)
    return abs(upper - total + (W_dual**2).sum() / 2) / upper


@each_solver
@pytest.mark.parametrize("C", [1e-9, 0.1, 1, 1e9])
def test_one_sample_and_one_label_by_hand(solver, C):
    # Eq. (5) is α - 2α² on [0, C], and the two sets score ±α x² / √2.
    alpha = min(C, 1 / 4)
    solution = solve(LabelingProblem([[2]], [[1]], C=C), solver)
    assert solution.alpha == pytest.approx({(0, ()): alpha}, rel=CLOSE)
    scores = solution.scores([[2]], [[0], [1]])
    np.testing.assert_allclose(scores, np.array([[-4, 4]]) * alpha / np.sqrt(2), rtol=CLOSE)


@each_solver
@pytest.mark.parametrize(("similarity", "alpha"), [("dice", 2), ("cosine", 2 + np.sqrt(2))])
def test_two_neighbors_by_hand(solver, similarity, alpha):
    # The two directions have cosine c = (1 - 2F) / (2 - 2F), so α = 1 / (1 + c) for both.
    problem = LabelingProblem([[1]], [[1, 1]], C=10, similarity=similarity, rivals="neighbors")
    solution = solve(problem, solver)
    assert solution.alpha == pytest.approx({(0, (0,)): alpha, (0, (1,)): alpha}, rel=CLOSE)
    assert (solution.W**2).sum() / 2 == pytest.approx(alpha, rel=TOL)


@each_solver
def test_equal_rows_with_opposite_labels_cancel(solver):
    solution = solve(LabelingProblem([[1, 2], [1, 2]], [[1], [0]], C=3), solver)
    assert solution.alpha == pytest.approx({(0, ()): 3, (1, (0,)): 3}, rel=CLOSE)
    assert np.abs(solution.W).max() <= CLOSE


@each_solver
@pytest.mark.parametrize("similarity", ["dice", "cosine"])
@pytest.mark.parametrize("rivals", ["all", "neighbors"])
def test_every_variant_closes_the_gap(solver, similarity, rivals):
    problem = LabelingProblem(*sample(7, 4, 3), similarity=similarity, rivals=rivals)
    assert gap(solve(problem, solver)) <= TOL


@given(m=st.integers(1, 6), d=st.integers(1, 8), L=st.integers(1, 4), seed=st.integers(0, 999))
def test_weights_and_multipliers_give_the_same_scores(m, d, L, seed):
    X, Y = sample(m, d, L, seed)
    X[-1] = X[0]
    solution = solve(LabelingProblem(X, Y))
    assert gap(solution) <= TOL
    from_alpha = LabelingSolution(solution.problem, solution.multipliers)
    unseen, sets = sample(3, d, L, seed + 1)[0], all_sets(L)
    np.testing.assert_allclose(
        solution.scores(unseen, sets), from_alpha.scores(unseen, sets), atol=CLOSE
    )


@each_solver
@pytest.mark.parametrize("scale", [1e-30, 1e-6, 1e6])
@pytest.mark.parametrize("shape", [(4, 9, 2), (14, 2, 2)], ids=["separable", "overlapping"])
def test_badly_scaled_features_are_solved(solver, scale, shape):
    X, Y = sample(*shape)
    assert gap(solve(LabelingProblem(X * scale, Y), solver)) <= TOL


def test_columns_in_very_different_units_are_solved():
    X, Y = sample(30, 4, 2)
    assert gap(solve(LabelingProblem(X * [1e7, 1, 1e-2, 1e3] + [0, 2010, 0, 0], Y, C=10))) <= TOL


def test_tiny_features_keep_accurate_scores():
    # The objective is nearly all slack here, so a small gap alone says nothing about W.
    X, Y = sample(6, 4, 3)
    solution, sets = solve(LabelingProblem(X * 1e-6, Y)), all_sets(3)
    from_alpha = LabelingSolution(solution.problem, solution.multipliers)
    np.testing.assert_allclose(
        solution.scores(X * 1e6, sets), from_alpha.scores(X * 1e6, sets), atol=CLOSE
    )


def test_zero_rows_and_columns_of_sparse_features_change_nothing():
    X, Y = sample(4, 6, 3)
    padded = sp.block_diag([np.zeros((1, 2)), X])
    solution = solve(LabelingProblem(padded, np.vstack([[1, 0, 1], Y])))
    assert set(solution.multipliers.rows) == {1, 2, 3, 4}
    np.testing.assert_allclose(solution.W[:, 2:], solve(LabelingProblem(X, Y)).W, atol=CLOSE)
    assert not solution.W[:, :2].any()


def test_only_zero_rows_give_zero_weights():
    solution = solve(LabelingProblem(np.zeros((2, 3)), [[1, 0], [1, 1]]))
    assert solution.alpha == {}
    assert solution.predict([[1, 2, 3]]).tolist() == [[0, 0]]


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_a_solver_out_of_time_returns_its_unfinished_point(solver):
    solution = solve(LabelingProblem(*sample(30, 10, 4)), solver, time_limit=1e-6)
    assert solution.certificate is None
    assert TOL < gap(solution) < np.inf


@pytest.mark.parametrize(
    ("shape", "rivals", "cause"),
    [
        ((1, 1, 1000), "all", "labels"),
        ((1, 1, 13), "neighbors", "labels"),
        ((131, 1, 6), "all", "slacks"),
        ((100, 100, 10), "neighbors", "factors"),
        ((1100, 1000, 1), "all", "products"),
    ],
)
def test_large_problems_are_sent_to_the_dual_route(shape, rivals, cause):
    with pytest.raises(TooLargeError, match=f"{cause}.*route='dual'"):
        solve(LabelingProblem(*sample(*shape), rivals=rivals))


def test_130_wide_samples_with_6_labels_reach_the_solver(monkeypatch):
    def stop(*args, **options):
        raise InterruptedError

    monkeypatch.setattr(solvers, "in_worker", stop)
    with pytest.raises(InterruptedError):
        solve(LabelingProblem(*sample(130, 500, 6)))


def test_form_is_refused():
    with pytest.raises(InputError, match="form is 'mtfl'"):
        solve(LabelingProblem([[1]], [[1]]), form="mtfl")
