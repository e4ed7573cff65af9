import subprocess
import sys

import numpy as np
import pytest

import reference as ref
from reference.problems.terms import LOSSES, PARAMETERS
from reference.testing import SolverFailure, check_solver
from reference.validate.vectors import generated


def ridge(X, y, tasks, lam):
    parts = [(X[tasks == t], y[tasks == t]) for t in np.unique(tasks)]
    penalty = lam * np.eye(X.shape[1])
    return np.transpose([np.linalg.solve(A.T @ A + penalty, A.T @ b) for A, b in parts])


def failure(fit, model="stl", **options):
    with pytest.raises(SolverFailure) as caught:
        check_solver(fit, model, **options)
    return caught.value


def test_a_parameter_that_fit_does_not_take_stays_at_its_default():
    ids = check_solver(ridge, "stl")
    assert {id for id in ids if id.startswith("stl")} == {"stl-001", "stl-002", "stl-003"}
    assert set(generated.shapes("stl")) - set(ids) == {"generated-many-classes"}


@pytest.mark.thorough
def test_problems_come_smallest_first_and_depend_only_on_the_seed():
    def seen(seed):
        calls = []

        def fit(X, y, tasks, lam):
            calls.append((X.size + 2 * y.size, X.sum()))
            return ridge(X, y, tasks, lam)

        check_solver(fit, "stl", seed=seed)
        return calls

    first = seen(0)
    assert first == seen(0) != seen(1)
    assert [size for size, _ in first] == sorted(size for size, _ in first)


def test_a_generated_problem_catches_a_solver_that_needs_sorted_rows():
    found = failure(lambda X, y, tasks, lam: ridge(X, y, np.sort(tasks), lam))
    assert found.id == "generated-permuted"


def test_the_ridge_is_on_in_a_generated_problem():
    for seed in range(5):
        case = next(generated.generate("rmtl.regression", {}, seed))
        assert case.problem.ridge > 0 < case.problem.trace


@pytest.mark.parametrize("seed", range(3))
def test_every_declared_loss_is_generated_with_its_own_parameters_off_their_defaults(seed):
    every = generated.generate("stl", {"loss": LOSSES}, seed)
    small = [case for case in every if not generated.is_large(case.id)]
    assert {case.problem.loss for case in small} == set(LOSSES)
    for case in small:
        own = case.problem.loss_parameters
        assert {
            name: case.parameters[name] for name in case.parameters if name in PARAMETERS
        } == own
        assert all(value != PARAMETERS[name].default for name, value in own.items())


def test_a_solver_gets_the_first_four_losses_and_no_new_argument_unless_it_asks():
    seen = []

    def named(X, y, tasks, lam, loss, delta="its own"):
        seen.append((loss, delta))

    def open_ended(X, y, tasks, **given):
        seen.append((given["loss"], given.get("delta", "its own")))

    def whole(problem):
        seen.append((problem.loss, "its own"))

    for fit in (named, open_ended, whole):
        with pytest.raises(SolverFailure):
            check_solver(fit, "stl", fail_fast=False, skip="generated-many-*")
        assert set(seen) == {
            (n, "its own") for n in ("squared", "logistic", "hinge", "multinomial")
        }
        seen.clear()


def test_a_graph_reaches_the_solver_by_name_and_a_failure_prints_it():
    def fit(X, y, tasks, graph, edges):
        assert edges == [(0, 1, 3)]
        return ridge(X, y, tasks, graph)

    found = failure(fit, "multitask.graph")
    assert (found.id, found.verdict.status) == ("graph-001", "fail")
    assert '"edges": [[0, 1, 3]]' in str(found)
    with pytest.raises(ref.InputError, match="it should take X, y, tasks, R,"):
        check_solver(lambda X, y, tasks, rho1, rho2: None, "malsar.Least_SRMTL")


def test_a_preset_that_is_named_for_a_loss_generates_only_that_loss():
    assert {case.problem.loss for case in generated.generate("stl.huber", {}, 0)} == {"huber"}


def test_a_failure_is_an_assertion_that_holds_the_problem_and_the_diagnosis():
    found = failure(lambda X, y, tasks, lam: ridge(X, y, tasks, 2 * lam))
    assert isinstance(found, AssertionError)
    assert isinstance(found, ref.Error)
    assert found.problem.ridge == 3
    assert found.verdict.diagnosis
    assert str(found.verdict) in str(found)
    assert '"y": [2, 3, 1]' in str(found)


@pytest.mark.thorough
def test_a_solver_may_overwrite_its_arguments():
    def fit(X, y, tasks, lam):
        W = ridge(X, y, tasks, lam)
        X[:], y[:] = 0, 0
        return W

    assert check_solver(fit, "stl") == check_solver(ridge, "stl")


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda X, y, tasks, lam: 1 / 0, "ZeroDivisionError"),
        (lambda X, y, tasks, lam: None, "give W or alpha"),
        (lambda X, y, tasks, lam: ridge(X, y, tasks, lam).T, "looks transposed"),
        (lambda X, y, tasks, lam: {"w": 1}, "give W or alpha"),
    ],
)
def test_a_solver_that_gives_no_answer_fails(fit, words):
    found = failure(fit)
    assert found.verdict is None
    assert words in str(found)
    assert found.__cause__ is not None


def test_an_undecided_answer_does_not_pass():
    assert failure(ridge, tol=1e-15).verdict.status == "undecided"


@pytest.mark.thorough
def test_a_labeling_solver_may_ask_for_an_embedding():
    def fit(X, Y, ridge, label_sets, embedding):
        phi = embedding[(Y[:, None] == label_sets).all(axis=2).argmax(axis=1)]
        return np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ phi).T

    assert "generated-permuted" in check_solver(fit, "fridge")


@pytest.mark.thorough
def test_skipped_problems_are_not_run():
    def fit(X, y, tasks, lam):
        return ridge(X, y, np.sort(tasks), lam)

    ids = check_solver(fit, "stl", skip=["generated-permuted", "generated-many-*", "stl-008"])
    assert len(ids) == 12
    assert "generated-permuted" not in check_solver(fit, "stl", skip="generated-permuted")


@pytest.mark.thorough
def test_every_failure_is_listed_on_request():
    def fit(X, y, tasks, lam):
        assert X.shape[1] <= 32
        return ridge(X, y, np.sort(tasks), lam)

    found = failure(fit, fail_fast=False)
    first, second = found.failures
    assert (found.id, found.verdict) == (first.id, first.verdict)
    assert (first.id, second.id) == ("generated-permuted", "generated-many-features")
    assert "passed 15 of 17 problems" in str(found)
    assert "It fails from 33 features" in str(found)
    assert isinstance(second.__cause__, AssertionError)
    assert [one.id for one in failure(fit).failures] == ["generated-permuted"]


@pytest.mark.thorough
def test_a_solver_may_write_every_answer_into_one_array():
    buffer = np.zeros((50, 50))

    def fit(X, y, tasks, lam):
        W = buffer[: X.shape[1], : tasks.max() + 1]
        W[:] = ridge(X, y, tasks, 2 * lam)
        return W

    expected = failure(lambda X, y, tasks, lam: ridge(X, y, tasks, 2 * lam))
    assert str(failure(fit)) == str(expected)


@pytest.mark.parametrize("key", ["predictions", "objective"])
def test_an_answer_that_cannot_show_the_optimum_does_not_pass(key):
    def fit(problem):
        solution = ref.solve(problem)
        parts = {"predictions": problem.Y, "objective": solution.certificate.upper}
        return {key: parts[key], "W": None}

    assert "give W or alpha" in str(failure(fit, "fridge"))


@pytest.mark.parametrize(
    ("fit", "model", "options", "words"),
    [
        (ridge, "lasso", {}, "no model 'lasso'"),
        (3, "stl", {}, "fit is a int"),
        (ridge, "mtrl", {}, "any of lam1, lam2"),
        (lambda X, y, tasks: 0, "stl", {}, "does not take lam"),
        (ridge, "stl", {"loss": ["squared", "hinge"]}, "does not take loss"),
        (ridge, "stl", {"los": "hinge"}, "no parameter 'los'"),
        (ridge, "stl", {"loss": "cubic"}, "cubic"),
        (ridge, "stl", {"lam": []}, "empty list"),
        (ridge, "stl", {"seed": -1}, "seed is -1"),
        (ridge, "stl", {"skip": "mtfl-001"}, "skip has 'mtfl-001', which is no id"),
        (ridge, "stl", {"skip": 3}, "skip has 3"),
        (ridge, "stl", {"skip": "*"}, "leave no problem"),
        (ridge, "stl", {"fail_fast": "no"}, "fail_fast is 'no'"),
        (ridge, "wmtl", {"refine": True}, "not convex"),
    ],
)
def test_a_wrong_call_is_bad_input_and_not_a_failure(fit, model, options, words):
    with pytest.raises(ref.InputError, match=words):
        check_solver(fit, model, **options)


@pytest.mark.thorough
def test_it_needs_no_test_framework():
    script = """if True:
        import sys
        sys.modules["pytest"] = sys.modules["hypothesis"] = None
        from reference.testing import SolverFailure, check_solver
        try:
            check_solver(lambda X, y, tasks, lam: [[1.0]], "stl")
        except SolverFailure as failure:
            print(failure)"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("The solver passed 1 of")
