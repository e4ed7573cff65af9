"""Every pass is true, and says what it covers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import normalize

import reference as ref
from reference.solutions.decoding import all_sets

TWO = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0]])


@pytest.mark.parametrize("kind", [ref.LabelingProblem, ref.FSpaceRidgeProblem])
def test_the_worst_predictions_fail_beside_a_large_feature(kind):
    problem = kind([[2000, 1], [2000, -1]], [[1], [0]])
    assert ref.check(problem, predictions=[[0], [1]]).status == "fail"
    assert ref.check(problem, predictions=[[1], [0]])
    assert not ref.check(problem, predictions=[[0]], X=[[3000, 2]])


def test_the_complement_of_the_right_predictions_fails_on_raw_wine():
    X, y = load_wine(return_X_y=True)
    problem = ref.FSpaceRidgeProblem(X, np.eye(3)[y])
    right = ref.solve(problem).predict(X)
    assert ref.check(problem, predictions=right)
    assert ref.check(problem, predictions=1 - right).status == "fail"


def test_right_weights_do_not_carry_wrong_predictions():
    problem = ref.LabelingProblem([[2000, 1], [2000, -1]], [[1], [0]])
    verdict = ref.check(problem, alpha=ref.solve(problem).alpha, predictions=[[0]], X=[[3000, 2]])
    assert (verdict.status, verdict.causes) == ("fail", ("predictions",))


def test_a_pass_on_predictions_covers_them_alone_and_warns_if_it_is_too_easy():
    verdict = ref.check(ref.LabelingProblem(*TWO, C=10), predictions=TWO[1])
    assert (verdict.status, verdict.covers, verdict.causes) == (
        "pass",
        "predictions",
        ("too_easy",),
    )
    assert math.isnan(verdict.suboptimality)
    assert "copying the training labels would pass" in verdict.diagnosis[0]
    assert str(verdict).startswith("PASS: covers the predictions only, tolerance 1e-06")


def test_probabilities_are_compared_by_their_logarithms():
    problem = ref.WeightedMultiTaskProblem([[1], [-1]], [1, 0], [0, 0], 1e-6)
    right, other = (ref.solve(replace(problem, lam=lam)) for lam in (1e-6, 1e-4))
    wrong, p = other.predict_proba(problem.X), right.predict_proba(problem.X)
    assert abs(wrong - p).max() < 1e-3
    assert not ref.check(problem, probabilities=wrong)
    assert not ref.check(problem, W=right.W, probabilities=wrong)
    for saved in (p, p.round(6), p.astype(np.float32)):
        verdict = ref.check(problem, probabilities=saved)
        assert (verdict.status, verdict.covers) == ("pass", "probabilities")
        assert math.isnan(verdict.suboptimality)


@pytest.mark.parametrize("scale", [1, 1e4])
def test_an_optimum_of_zero_does_not_forgive_errors_for_large_targets(scale):
    y = scale * np.array([250000, 400000])
    problem = ref.MultiTaskProblem([[1], [2]], y, [0, 1], ridge=1, intercept=True)
    assert ref.check(problem, W=[0, 0], intercept=y * (1 + 1e-13))
    assert not ref.check(problem, W=[0, 0], intercept=y + np.array([200, 300]))
    assert ref.check(problem, W=[0, 0], intercept=y * 1.0008).status == "fail"


@pytest.mark.parametrize(
    ("x", "value", "words"), [(0.5, 5, "above C"), (1e-4, 5, "above C"), (1e-4, -1, "negative")]
)
def test_a_multiplier_outside_its_box_fails_even_if_its_w_is_harmless(x, value, words):
    verdict = ref.check(ref.LabelingProblem([[x]], [[1]]), alpha={(0, ()): value})
    assert (verdict.status, verdict.causes) == ("fail", ("infeasible",))
    assert words in verdict.diagnosis[0]


def test_intercepts_that_leave_the_objective_as_it_is_still_fail():
    problem = ref.MultiTaskProblem.stl([[1], [-1]], [2, 0], [0, 0], 2)  # The residuals' mean is 1.
    assert ref.check(problem, W=[0.5])
    assert ref.check(problem, W=[0.5], intercept=[2]).causes == ("intercept",)


def test_a_wrong_covariance_fails_however_weak_the_penalty():
    problem = ref.MultiTaskProblem.mtfl(
        np.r_[TWO[0], TWO[0]], [1, 2, 0, 3, 1, 1], [0] * 3 + [1] * 3, 1e-9
    )
    solution = ref.solve(problem)
    assert ref.check(problem, W=solution.W, D=solution.D.round(3))
    assert ref.check(problem, W=solution.W, D=-solution.D).causes == ("covariance",)


@pytest.mark.parametrize(
    ("factor", "status", "cause"),
    [(1, "pass", "value_only"), (1.1, "fail", "unconverged"), (0.5, "fail", "reported_objective")],
)
def test_an_objective_alone_is_compared_with_the_optimum(factor, status, cause):
    problem = ref.MultiTaskProblem.stl([[1], [1]], [1, 2], [0, 0], 1)
    verdict = ref.check(problem, objective=2 * factor)
    assert (verdict.status, verdict.causes, verdict.covers) == (status, (cause,), "objective")


def test_a_solution_for_another_problem_cannot_make_its_own_answer_pass():
    problem = ref.MultiTaskProblem.stl([[1], [1]], [1, 2], [0, 0], 1)
    other = ref.solve(replace(problem, ridge=2))
    assert not ref.check(problem, W=other.W, optimum=other)
    verdict = ref.check(problem, W=other.W, optimum=ref.solve(problem), diagnose=False)
    assert (verdict.status, verdict.causes) == ("fail", ())
    with pytest.raises(ref.InputError, match="optimum does not fit"):
        ref.check(problem, W=other.W, optimum=other.W)


def test_multipliers_are_read_as_a_table_or_a_matrix():
    problem = ref.LabelingProblem(np.arange(1, 9)[:, None] / 20, all_sets(3))
    alpha = ref.solve(problem).multipliers
    assert ref.check(problem, alpha=np.c_[alpha.rows, alpha.rivals, alpha.values])
    binary = (np.arange(8)[:, None] >> np.arange(3)) % 2
    for sets in (binary, binary[:, ::-1], all_sets(3), binary[::-1]):
        matrix = np.zeros((8, 8))
        matrix[alpha.rows, (alpha.rivals[:, None] == sets).all(axis=2).argmax(axis=1)] = (
            alpha.values
        )
        assert ref.check(problem, alpha=matrix, label_sets=sets)
        if not sets[0].any():
            assert ref.check(problem, alpha=matrix)
    with pytest.raises(ref.InputError, match="their order is not clear"):
        ref.check(problem, alpha=np.full((8, 8), 0.1))


@pytest.mark.thorough
def test_on_web_pages_copied_labels_pass_with_a_warning_and_neighbors_are_named(shared):
    data = ref.read_dataset(next(shared.glob("data/**/Science1.arff.gz")))
    Y = data.Y[:250, np.argsort(-data.Y.sum(axis=0))[:10]]
    problem = ref.LabelingProblem(normalize(data.X[:250]), Y)
    optimum = ref.solve(problem)
    verdict = ref.check(problem, predictions=Y, optimum=optimum)
    assert (verdict.status, verdict.covers, verdict.causes) == (
        "pass",
        "predictions",
        ("too_easy",),
    )
    assert "copying" in verdict.diagnosis[0]
    alpha = ref.solve(replace(problem, rivals="neighbors")).alpha
    assert ref.check(problem, alpha=alpha, optimum=optimum).causes == ("neighbors",)
