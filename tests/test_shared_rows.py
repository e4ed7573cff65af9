"""A matrix y holds X once, and is the same problem as its stacked form in every route."""

import dataclasses
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from experiments.benchmark import memory
from reference import verifier
from reference.certificate.multitask import bounds, equations
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.multitask.scores import Scores
from reference.dual.multitask import alternating
from reference.estimators import MultiTaskRegressor
from reference.problems import stack, terms
from reference.problems.stack import Stack
from reference.solutions import MultiTaskSolution
from reference.solutions.expansion import dense
from reference.training import catalogue, fitting
from reference.training.data import DataFile


def table(loss="squared", n=12, d=4, T=3, missing=0.0):
    """Return X with a mean, and a Y that suits the loss."""
    random = np.random.default_rng(0)
    X = (random.normal(size=(n, d)) + 1) * (random.random((n, d)) < 0.8)
    Y, record = (
        X[:, :3] @ random.normal(size=(3, T)) + random.normal(size=(n, T)),
        terms.LOSSES[loss],
    )
    if record.targets is not terms.Targets.NUMBERS:
        Y = Y.argsort(axis=0).argsort(axis=0) * (2 + (record.targets is terms.Targets.CLASSES)) // n
    Y = abs(Y).round() if record.log_link else Y
    return X, np.where(random.random((n, T)) < missing, np.nan, Y)


def unshared(problem):
    """Return the stacked form, which is too small to be searched for shared rows."""
    other = dataclasses.replace(problem)
    assert isinstance(problem.features, Stack)
    assert not isinstance(other.features, Stack)
    return other


PENALTIES = [{name: 0.7} for name in terms.PENALTIES if name != "graph"]
PENALTIES += [{"graph": 1, "edges": [(0, 1), (1, 2)], "bounds": (-1, 2)}, {"l21": 1, "shared": 2}]


@pytest.mark.parametrize(("k", "loss"), list(enumerate(terms.LOSSES)))
@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_matrix_y_has_the_optimum_of_its_stacked_form(k, loss, missing, monkeypatch):
    X, Y = table(loss, missing=missing)
    for j in (k, k + 1) if missing else (k + 2,):
        options = {
            "intercept": j % 2 == 0,
            "task_mean": j % 3 == 0,
            **PENALTIES[j % len(PENALTIES)],
        }
        weights = np.arange(12) % 7 if j % 3 == 1 else None
        features = sp.csr_array(X) if j % 4 < 2 else X
        problem = ref.MultiTaskProblem(features, Y, loss=loss, sample_weight=weights, **options)
        other, ours = unshared(problem), ref.solve(problem)
        with monkeypatch.context() as patch:
            patch.setattr(stack, "MAX_WASTE", 0)
            theirs = ref.solve(other)
        for posed, found in (other, ours), (problem, theirs):
            bounds = ref.certify(posed, found)
            assert bounds.gap <= 1e-9
            assert bounds.upper == pytest.approx(found.certificate.upper, rel=1e-12)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_primal_route_and_the_verifier_agree_on_a_matrix_y(missing):
    problem = ref.MultiTaskProblem(*table(missing=missing), l21=2, intercept=True)
    solution = ref.solve(problem)
    primal = ref.solve(problem, route="primal").certificate
    assert primal.upper == pytest.approx(solution.certificate.upper, rel=1e-7)
    exact = ref.certify(problem, solution, rigorous=True)
    assert exact == ref.certify(unshared(problem), solution, rigorous=True)
    assert exact.lower <= solution.certificate.upper
    assert solution.certificate.lower <= exact.upper
    assert exact.gap <= 1e-9


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_rows_that_tasks_share_are_found_in_stacked_data(kind):
    X, Y = table(n=300, d=20, missing=0.2)
    X[7] = X[3]
    given = ref.MultiTaskProblem(X, Y)
    problem = ref.MultiTaskProblem(kind(given.X), given.y, given.tasks)
    assert problem.features.table.shape[0] <= 300
    assert np.array_equal(dense(problem.X), given.X)


def test_rows_that_differ_below_the_rounding_of_their_keys_are_kept_apart():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    X[:, 0] = 1e30
    assert np.array_equal(ref.MultiTaskProblem(X, X[:, 1], np.arange(3000) % 3).X, X)


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
@pytest.mark.parametrize("accurate", [False, True])
def test_scores_that_cancel_their_targets_are_enclosed(kind, accurate):
    """The features' part of a score is far smaller than the intercept, which the target cancels."""
    X, Y = table(missing=0.2)
    problem = ref.MultiTaskProblem(kind(X), Y + 1e12)
    V = np.r_[np.cos(np.arange(12)), np.full(3, 1e12), -np.ones(3)][:, None]
    extras, task = [np.ones(problem.targets.shape), problem.targets], problem.task_index
    z = Scores(problem.features, task, 3, extras).enclosed(V, accurate)
    exact = np.vectorize(Fraction)
    wanted = exact(np.hstack([dense(problem.X), *extras])) * exact(V.reshape(6, 3).T[task])
    assert (abs(wanted.sum(axis=1) - exact(z.value[:, 0])) <= exact(z.error[:, 0])).all()
    assert z.error.max() < (1e-14 if accurate else 1e-3)


def stored(problem, path, pickled):
    if pickled:
        path.write_bytes(pickle.dumps(problem))
        return pickle.loads(path.read_bytes())
    ref.save(problem, path)
    return ref.load(path)


@pytest.mark.parametrize("pickled", [False, True])
def test_a_stored_problem_holds_x_once_and_opens_whole(tmp_path, pickled):
    X, Y = table(n=100, d=200, T=10, missing=0.1)
    Y[5] = np.nan
    problem = ref.MultiTaskProblem(X, Y, ridge=1, sample_weight=np.arange(100))
    tasks, rows = np.nonzero(~np.isnan(Y.T))
    assert np.array_equal(problem.X, X[rows])
    assert not problem.X.flags.writeable
    back = stored(problem, tmp_path / "problem", pickled)
    assert (tmp_path / "problem").stat().st_size < 1.5 * X.nbytes
    assert back.features.table.shape == (99, 200)
    wanted = X[rows], Y[rows, tasks], tasks, rows
    assert all(map(np.array_equal, (back.X, back.y, back.tasks, back.sample_weight), wanted))


def test_a_task_may_be_given_a_row_twice():
    X = table()[0]
    rows, tasks = np.r_[0:12, 0:12, 0:12, 3], np.r_[np.arange(36) // 12, 0]
    problem = ref.MultiTaskProblem(Stack(X, rows), np.cos(np.arange(37)), tasks, ridge=1)
    assert ref.certify(unshared(problem), ref.solve(problem)).gap <= 1e-9


@pytest.fixture
def never_formed(monkeypatch):
    monkeypatch.setattr(Stack, "whole", property(lambda _: pytest.fail("X was stacked")))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_check_names_the_same_mistake_without_stacking_x(missing, request):
    X, Y = table(n=30, missing=missing)
    problem = ref.MultiTaskProblem(X, Y, ridge=3, intercept=True)
    other = unshared(problem)
    scaled = ref.solve(other.but(X=(other.X - other.X.mean(axis=0)) / other.X.std(axis=0)))
    request.getfixturevalue("never_formed")
    for found, cause in (ref.solve(problem), ()), (scaled, ("preprocessed",)):
        ours, theirs = (
            ref.check(p, W=found.W, intercept=found.intercept) for p in (problem, other)
        )
        assert tuple(ours.causes) == tuple(theirs.causes) == cause


@pytest.mark.usefixtures("never_formed")
def test_a_diagnosis_that_tries_every_mistake_does_not_stack_x():
    problem = ref.MultiTaskProblem(*table(n=30, missing=0.2), ridge=3)
    W = ref.solve(problem).W
    assert ref.check(problem, W=W + np.sin(1e3 * W)).causes[0] == "unconverged"


@pytest.mark.usefixtures("never_formed")
def test_train_shares_x_and_fits_what_it_fits_to_the_stacked_file(tmp_path):
    X, Y = table(n=30, missing=0.1)
    tasks, rows = np.nonzero(~np.isnan(Y.T))
    np.savez(tmp_path / "wide.npz", X=X, Y=Y)
    np.savez(tmp_path / "long.npz", X=X[rows], y=Y[rows, tasks], tasks=tasks, row=rows)
    readings = {
        "wide.npz": {"targets": "Y"},
        "long.npz": {"targets": "y", "task": "tasks", "group": "row"},
    }
    options = fitting.Options(values=[0.1, 3, 100], standardize=True)
    wide, long = (
        fitting.train(catalogue.MODELS["l21"], DataFile(tmp_path / name, reading), options)
        for name, reading in readings.items()
    )
    assert isinstance(wide.fit.run.solution.problem.features, Stack)
    assert wide.model.source.digest == long.model.source.digest
    assert wide.fit.search.scores == pytest.approx(long.fit.search.scores, rel=1e-2)
    assert wide.model.certificate.upper == pytest.approx(long.model.certificate.upper, rel=1e-8)


@pytest.mark.usefixtures("never_formed")
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_estimator_shares_x(kernel, tmp_path):
    X, Y = table(missing=0.2)
    model = MultiTaskRegressor(kernel=kernel, shared=1).fit(X, Y, sample_weight=np.arange(12))
    assert model.solution_.problem.features.table.shape[0] == 11
    assert stored(model, tmp_path / "model", pickled=False).score(X, Y) == model.score(X, Y) > 0
    ref.prove(model.solution_, tmp_path / "proof.json")
    assert len(verifier.load(str(tmp_path / "proof.json"))["problem"]["X"]) == 11


@pytest.mark.parametrize(
    "name",
    [
        "Solve, trace",
        "Solve, l21, logistic loss",
        "Solve, l21, a tenth missing",
        "Save",
        "Check, a pass",
    ],
)
def test_more_tasks_take_no_more_copies_of_x(name, tmp_path):
    """18 more copies would take 14 MB. The targets and weights that they add take 0.15 MB."""
    few, many = (dict(memory.jobs(100, 1000, T, tmp_path))[name] for T in (2, 20))
    few()
    assert memory.peak(many) - memory.peak(few) < 4e6


def test_a_graph_on_one_x_takes_no_hessian_for_each_task(tmp_path):
    """20 of them would take 1.6 MB, and a solve by them holds several such stacks."""
    solve = dict(memory.jobs(100, 100, 20, tmp_path))["Solve, graph"]
    assert solve().certificate.gap <= 1e-6
    assert memory.peak(solve) < 1.6e6


CHAIN = {"graph": 50, "edges": [(t, t + 1) for t in range(29)]}


@pytest.mark.parametrize(
    ("loss", "missing", "options"),
    [
        ("logistic", 0, {"l21": 2}),
        ("logistic", 0.1, {"trace": 10, "shared": 1, "intercept": True}),
        ("squared", 0.1, {"ridge": 50, **CHAIN}),
        ("squared", 0, {"ridge": 50, "shared": 50}),
        ("squared", 0, {"ridge": 50, "shared": 50, **CHAIN}),
        ("squared", 0, {"ridge": 50, "bounds": (0, None)}),
        ("squared", 0, {}),
    ],
)
def test_tasks_on_one_x_do_not_each_hold_a_hessian_or_a_system(loss, missing, options, monkeypatch):
    monkeypatch.setattr(alternating, "MAX_ENTRIES", 0)
    n, d, T = 160, 120, 30
    problem = ref.MultiTaskProblem(*memory.table(n, d, T, loss, missing), loss=loss, **options)
    ref.solve(problem, tol=1e-2)  # This imports what it needs.
    assert memory.peak(lambda: ref.solve(problem, tol=1e-6)) < 1.5 * 8 * T * d**2


def test_the_gate_of_many_tasks_holds_no_hessian_for_each():
    (X, Y), T = memory.table(400, 120, 1, "logistic"), 20
    problem = ref.WeightedMultiTaskProblem(X, Y[:, 0], np.arange(400) % T, 1, refine=False)
    ref.solve(problem, tol=1e-2)
    assert memory.peak(lambda: ref.solve(problem, tol=1e-6)) < 1.5 * 8 * 2 * T * 120**2


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("loss", ["squared", "multinomial"])
def test_a_forest_of_the_shared_rows_has_the_rank_of_them_all(loss, intercept, monkeypatch):
    monkeypatch.setattr(equations, "MAX_REPEATED", 0)
    X, Y = table(loss, n=9, d=14, T=5, missing=0.2)
    options = {"graph": 1, "edges": [(0, 1), (1, 2), (3, 4)], "intercept": intercept}
    problem = ref.MultiTaskProblem(X, Y[:, [0, 0, 1, 2, 3]], loss=loss, **options)
    K = problem.n_outputs
    block = bounds.block(problem, MultiTaskSolution(problem, np.zeros((14, 5 * K))))
    found = equations.Equations(block, bounds.structure(problem, Regulariser.of(problem))[0])
    every, wanted = np.ones(block.y.shape, bool), np.ones((15, 5, K), bool)
    few = found.spanning(every, np.ones(every.shape))
    for group in 0, 1:
        A, B = (found.system(group, moves, wanted).A for moves in (every, few))
        assert np.linalg.matrix_rank(A) == np.linalg.matrix_rank(B)
    assert few.sum() < (~found.dependent).sum()


def test_a_graph_alone_is_certified_from_a_forest_of_the_shared_rows(monkeypatch):
    monkeypatch.setattr(equations, "MAX_REPEATED", 0)
    options = {"graph": 1, "edges": [(0, 1), (1, 2)], "intercept": True}
    solution = ref.solve(ref.MultiTaskProblem(*table(missing=0.2), **options))
    floats, exact = solution.certificate, ref.certify(solution.problem, solution, rigorous=True)
    assert floats.lower <= exact.lower <= exact.upper <= floats.upper
