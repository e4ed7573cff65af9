import itertools
import subprocess
import sys
from inspect import ismodule

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import reference as ref
from reference.certificate.labeling import listing, slack
from reference.dual import clock
from reference.dual.labeling import ascent, search, smoothing, solver, sweep, working_set
from reference.dual.labeling.pairs import Pairs, Space
from reference.solutions import ExplicitLabelingSolution, SaturatedLabelingSolution


def sample(m, d, L, seed=0, density=0.4):
    random = np.random.default_rng(seed)
    return random.normal(size=(m, d)) / np.sqrt(d), random.random((m, L)) < density


@pytest.fixture
def large(monkeypatch):
    """Treat every problem as too large to write out or to sweep."""
    monkeypatch.setattr(solver, "SWEPT_LABELS", 0)
    monkeypatch.setattr(solver, "SMALL", 0)
    monkeypatch.setattr(solver, "AFFORDABLE", 0)


@pytest.fixture
def noisy(monkeypatch):
    """Hand every problem over to the method that sweeps."""
    monkeypatch.setattr(solver, "SMALL", 0)
    monkeypatch.setattr(solver, "AFFORDABLE", 0)
    monkeypatch.setattr(solver, "BUDGET_BEFORE_SMOOTHING", (0, 0))
    monkeypatch.setattr(working_set, "FEW_RIVALS", 0)


@pytest.fixture
def searched(monkeypatch, large):
    """Search for rivals, however few there are."""
    monkeypatch.setattr(working_set, "FEW_RIVALS", 0)


@pytest.fixture(params=["small", "large", "searched", "noisy"])
def either(request):
    if request.param != "small":
        request.getfixturevalue(request.param)


def assert_encloses(bounds, optimum):
    assert bounds.lower <= optimum * (1 + 1e-12)
    assert bounds.upper >= optimum * (1 - 1e-12)


@pytest.mark.parametrize("C", [1e-9, 0.1, 1, 1e4])
@pytest.mark.usefixtures("either")
def test_one_sample_and_one_label_by_hand(C):
    # Eq. (5) is α - 2α² on [0, C].
    alpha = min(C, 1 / 4)
    solution = ref.solve(ref.LabelingProblem([[2]], [[1]], C=C))
    assert solution.alpha == pytest.approx({(0, ()): alpha}, rel=1e-9)
    assert_encloses(solution.certificate, alpha - 2 * alpha**2)


@pytest.mark.usefixtures("either")
def test_equal_rows_with_opposite_labels_by_hand():
    # The two constraints cancel, so W = 0 and each pays a slack of 1.
    solution = ref.solve(ref.LabelingProblem([[1], [1]], [[1], [0]], C=3))
    assert solution.alpha == pytest.approx({(0, ()): 3, (1, (0,)): 3})
    assert_encloses(solution.certificate, 6)


@pytest.mark.parametrize(("rivals", "count"), [("all", 7), ("neighbors", 3)])
@pytest.mark.usefixtures("either")
def test_a_zero_row_adds_c_for_each_rival(rivals, count):
    X, Y = sample(5, 3, 3)
    without = ref.solve(ref.LabelingProblem(X[1:], Y[1:], C=2, rivals=rivals))
    X[0] = 0
    solution = ref.solve(ref.LabelingProblem(X, Y, C=2, rivals=rivals))
    assert solution.certificate.upper == pytest.approx(without.certificate.upper + 2 * count)
    only_zeros = ref.solve(ref.LabelingProblem(0 * X, Y, C=2, rivals=rivals)).certificate
    assert only_zeros.lower == only_zeros.upper == 5 * 2 * count


@given(st.integers(0, 2**32), st.sampled_from(["dice", "cosine"]), st.sampled_from([1, 3, 40]))
def test_the_kernel_is_the_gram_matrix_of_eq_4(seed, similarity, d):
    random = np.random.default_rng(seed)
    X, Y = sample(8, d, 4, seed)
    X = sp.csr_array(X * (random.random(X.shape) < random.choice([0.1, 1])))
    rows, rivals = np.sort(random.integers(0, 8, 20)), random.random((20, 4)) < 0.4
    wrong = (rivals != Y[rows]).any(axis=1)
    rows, rivals = rows[wrong], rivals[wrong]
    sizes = np.unique([0, *Y.sum(axis=1), *rivals.sum(axis=1)])
    pairs = Pairs(Space(*working_set._factors(X), Y, similarity, sizes), rows, rivals)

    phi = ref.embedding(np.vstack([Y[rows], rivals]), similarity=similarity)
    u = phi[: len(rows)] - phi[len(rows) :]
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    Q = (u @ u.T) * (X @ X.T).toarray()[np.ix_(pairs.rows, pairs.rows)]
    alpha = random.random(len(rows))
    np.testing.assert_allclose(pairs.matrix(np.arange(len(rows))), Q, atol=1e-12)
    np.testing.assert_allclose(pairs.margins(pairs.sums(alpha)), Q @ alpha, atol=1e-12)


def test_more_than_64_labels():
    Y = np.zeros((4, 70), dtype=int)
    Y[0, 69] = Y[1, [0, 65]] = Y[2, [64, 65, 69]] = 1
    solution = ref.solve(ref.LabelingProblem(np.eye(4) + 0.1, Y, C=10))
    assert solution.certificate.gap <= 1e-9
    np.testing.assert_array_equal(solution.predict(np.eye(4) + 0.1), Y)


@pytest.mark.parametrize("room", [working_set.MAX_BLOCK, 40])
@pytest.mark.usefixtures("large")
def test_dense_data_of_low_rank_converges_even_if_no_block_holds_every_free_pair(monkeypatch, room):
    monkeypatch.setattr(working_set, "MAX_BLOCK", room)
    X, Y = sample(60, 4, 4)
    assert ref.solve(ref.LabelingProblem(X + 3, Y)).certificate.gap <= 1e-9


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.usefixtures("either")
def test_scaling_x_is_scaling_c(scale):
    X, Y = sample(10, 4, 3)
    plain = ref.solve(ref.LabelingProblem(X, Y)).certificate
    scaled = ref.solve(ref.LabelingProblem(scale * X, Y, C=scale**-2)).certificate
    assert scaled.upper * scale**2 == pytest.approx(plain.upper, rel=2e-9)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("d", [2, 20])
def test_extreme_features_are_solved(scale, d):
    X, Y = sample(10, d, 3)
    assert ref.solve(ref.LabelingProblem(scale * X, Y)).certificate.gap <= 1e-9


@pytest.mark.usefixtures("large")
def test_the_budget_stops_the_solver_with_true_bounds_and_advice(monkeypatch):
    problem = ref.LabelingProblem(*sample(20, 2, 7))
    optimum = ref.solve(problem).certificate.upper
    monkeypatch.setattr(solver, "BUDGET", (400, 1))
    with pytest.warns(ref.ConvergenceWarning, match="budget of violated.*rivals='neighbors'"):
        solution = ref.solve(problem)
    assert 0 < len(solution.alpha) <= 400
    assert_encloses(solution.certificate, optimum)


@pytest.mark.parametrize("ticks", [1, 10, 30])
@pytest.mark.usefixtures("either")
def test_the_time_limit_stops_the_solver_with_true_bounds(monkeypatch, ticks):
    problem = ref.LabelingProblem(*sample(20, 5, 5))
    optimum = ref.solve(problem).certificate.upper
    monkeypatch.setattr(clock.time, "monotonic", itertools.count().__next__)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        bounds = ref.solve(problem, time_limit=ticks).certificate
    assert_encloses(bounds, optimum)


@pytest.mark.parametrize("C", [0.5, 1, 2])
@pytest.mark.parametrize("either", ["small", "large", "searched"], indirect=True)  # Those with α.
@pytest.mark.usefixtures("either")
def test_a_warm_start_sets_out_nearer_to_the_same_optimum(C):
    X, Y = sample(30, 20, 5)
    X[3] = 0
    start, problem = ref.solve(ref.LabelingProblem(X, Y)), ref.LabelingProblem(X, Y, C=C)
    cold, warm = [], []
    optimum = ref.solve(problem, progress=cold.append).certificate.upper
    solution = ref.solve(problem, progress=warm.append, start=start)
    assert solution.certificate.upper == pytest.approx(optimum, rel=2e-9)
    assert warm[0] < cold[0] / 2


@pytest.mark.usefixtures("either")
def test_a_start_for_other_data_is_refused_or_harmless():
    problem = ref.LabelingProblem(*sample(10, 4, 3), rivals="neighbors")
    other = ref.solve(ref.LabelingProblem(*sample(10, 4, 3, seed=1), C=50))
    assert ref.solve(problem, start=other).certificate.gap <= 1e-9
    with pytest.raises(ref.InputError, match="start does not fit"):
        ref.solve(ref.LabelingProblem(*sample(9, 4, 3)), start=other)


@pytest.mark.usefixtures("searched")
def test_no_compiled_function_returns_an_array(monkeypatch):
    """Numba runs Python to hand one back, and reports a pending Ctrl-C there as a SystemError."""
    monkeypatch.setattr(slack, "SMALL", 0)
    X, Y = sample(40, 200, 3)
    ref.solve(ref.LabelingProblem(sp.csr_array(X * (np.quantile(X, 0.98) < X)), Y))
    returned = {
        (module, name): str(getattr(signature.return_type, "yield_type", signature.return_type))
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("reference.")
        for name, function in vars(module).items()
        for signature in getattr(function, "nopython_signatures", ())
    }
    assert {(search, "_walk_each"), (ascent, "_visit"), (listing, "walk")} <= set(returned)
    assert not [name for name, kind in returned.items() if "array" in kind.lower()]


@pytest.mark.usefixtures("large")
def test_the_warning_gives_bounds_without_the_constant_of_zero_rows():
    problem = ref.LabelingProblem([[0], [1]], np.eye(2, 60), rivals="neighbors")
    with pytest.warns(
        ref.ConvergenceWarning, match="between 0 and 60, apart from 60 .* time limit"
    ):
        ref.solve(problem, time_limit=1e-9)


@pytest.mark.parametrize(
    ("patience", "kind"),
    [(smoothing.PATIENCE, SaturatedLabelingSolution), (-1, ExplicitLabelingSolution)],
)
def test_a_stuck_method_hands_over_to_the_next(monkeypatch, patience, kind):
    monkeypatch.setattr(smoothing, "PATIENCE", patience)
    monkeypatch.setattr(solver, "SMALL", 0)
    monkeypatch.setattr(working_set, "PATIENCE", -1)
    solution = ref.solve(ref.LabelingProblem(*sample(10, 4, 3)))
    assert (type(solution), solution.stopped_by) == (kind, None)


def test_no_compiled_function_calls_one_in_another_file():
    """Numba's cache would keep the caller's old code when the other file changed."""
    for module in ascent, search, sweep, listing:
        functions = [f for f in vars(module).values() if hasattr(f, "py_func")]
        assert {f.py_func.__code__.co_filename for f in functions} == {module.__file__}
        used = [vars(module).get(name) for f in functions for name in f.py_func.__code__.co_names]
        assert not [m for m in used if ismodule(m) and m.__name__.startswith("reference")]


@pytest.mark.thorough
def test_with_no_writable_cache_a_solve_compiles_says_so_and_keeps_its_time():
    code = """if True:
        import numpy as np, reference as ref
        from numba.core.caching import CacheImpl
        CacheImpl._locator_classes = []  # As when no folder can be written.
        problem = ref.LabelingProblem(np.eye(3), np.eye(3, 20))
        assert ref.solve(problem, time_limit=3).certificate.gap <= 1e-9"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Compiling the MML solver") == 1


@pytest.mark.parametrize("L", [11, 20])
def test_neighbours_are_solved_on_an_unscaled_table_with_many_labels(L):
    X, Y = sample(40, 4, L)
    problem = ref.LabelingProblem(X * [0.1, 1, 10, 100], Y, rivals="neighbors")
    solution = ref.solve(problem, tol=1e-7)
    assert ref.certify(problem, solution, rigorous=True).gap <= 1e-7
