"""The pieces on which a published figure rests: splits, baselines and the choice of settings."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from experiments import (
    all_labels,
    datasets,
    labelers,
    reviews,
    reviews_report,
    school,
    trials,
    web_pages,
)
from experiments.datasets import Labeled
from experiments.fits import Fits


@pytest.fixture(scope="module")
def pages(generated):
    return datasets.yahoo_full(generated, "Arts")


@pytest.fixture(scope="module")
def opinions(generated):
    return datasets.sentiment(generated).unit_rows()


def test_table_1_statistics_on_four_pages():
    train = Labeled(np.array([[1, 0, 0], [1, 0, 0]]), np.array([[0] * 5, [1, 1, 0, 0, 0]]))
    test = Labeled(np.array([[0, 0, 2], [1, 0, 0]]), np.array([[0] * 5, [1] * 5]))
    assert web_pages.statistics(train, test) == [2, 3, 50, 50, 0, 25, 0, 25]


def test_the_papers_cost_ratio_lowers_the_weight_of_a_rare_label(pages):
    train, X = pages.unit_rows().rows(slice(60)), pages.unit_rows().X[60:]
    predicted, y = labelers.predictions(Fits(), train, X), train.Y[:, 1]
    ratio = y.mean() / (1 - y.mean())
    assert ratio < 1
    for method, cost in [("SVM m₊/m₋", ratio), ("SVM m₋/m₊", 1 / ratio)]:
        machine = SVC(kernel="linear", class_weight={0: 1, 1: cost}).fit(train.X.toarray(), y)
        assert np.array_equal(predicted[method][:, 1], machine.predict(X.toarray()))
    assert predicted["SVM m₊/m₋"][:, 1].sum() < predicted["SVM m₋/m₊"][:, 1].sum()


def test_the_svm_repeats_a_label_that_never_varies():
    train = Labeled(np.eye(2), np.array([[0, 1], [0, 1]]))
    assert labelers.svm(train, np.ones((1, 2)), max).tolist() == [[0, 1]]


def test_an_empty_page_is_nobodys_nearest_neighbour():
    train = Labeled(np.array([[0.0, 0], [1, 0]]), np.array([[1, 0], [0, 1]]))
    assert labelers.neighbors(train, np.array([[0.28, 0.96]]), 1).tolist() == [[0, 1]]


def test_table_4_chooses_its_settings_without_the_test_pages(pages):
    sizes, grid, seed = (25, 30, 50), (0.1, 3.0), (0, 0)
    test, Y = trials.draw(len(pages.Y), sizes, seed)[2], pages.Y.copy()
    Y[test] = 1 - Y[test]
    true, flipped = (
        all_labels.trial(Fits(), data, sizes, grid, seed) for data in (pages, Labeled(pages.X, Y))
    )
    assert true["chosen"] == flipped["chosen"]
    assert all(true["F"][method] > flipped["F"][method] for method in all_labels.METHODS)
    # Dropping constraints lowers the optimum, and no W is below the optimum of eq. (4).
    assert true["relaxed"] < 1 < true["attained"]


def test_the_idf_comes_from_the_training_pages(pages):
    train, other = pages.rows(slice(40)), pages.rows(slice(40, 80))
    alone = all_labels.weighted([train, train, train], "TF-IDF").train.X
    assert (alone != all_labels.weighted([train, other, other], "TF-IDF").train.X).nnz == 0
    plain = all_labels.weighted([train, other, other], "TF").test.X
    assert plain.toarray() == pytest.approx(other.unit_rows().X.toarray())


def test_repeated_rows_are_found_wherever_they_are():
    X = sp.csr_array([[1.0, 2], [2, 1], [0, 1], [1, 0], [1, 2]])
    assert reviews.occurs_once(X).tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("repeat", range(5))
def test_no_scored_review_has_a_copy_in_training(repeat, opinions):
    single = reviews.occurs_once(opinions.X)
    assert not single.all()
    rows = reviews.split(opinions.tasks, single, 40, 20, (0, repeat))
    for part, size in [(rows.fit, 32), (rows.held_out, 8), (rows.test, 20)]:
        assert np.unique(opinions.tasks[part], return_counts=True)[1].tolist() == [size] * 4
    fit, held_out, test = (set(map(bytes, opinions.X[r].toarray())) for r in vars(rows).values())
    assert len(fit | held_out | test) == len(fit) + len(held_out) + len(test)


def test_pooled_regression_matches_scikit_learn(opinions):
    rows = reviews.split(opinions.tasks, reviews.occurs_once(opinions.X), 30, 20, (0, 0))
    record = reviews.trial(Fits(), "LR", opinions, rows, (0.1,))
    train, test = opinions.rows(np.union1d(rows.fit, rows.held_out)), opinions.rows(rows.test)
    # Two columns ±w/2 cost λ‖w‖²/2, so C = 1/λ.
    model = LogisticRegression(C=10, fit_intercept=False, tol=1e-10).fit(train.X, train.y)
    assert record["path"] == [{"LR": pytest.approx(100 - 100 * model.score(test.X, test.y))}]


@pytest.mark.thorough
def test_lambda_is_validated_without_the_test_reviews(opinions):
    rows = reviews.split(opinions.tasks, reviews.occurs_once(opinions.X), 30, 20, (0, 0))
    y = opinions.y.copy()
    y[rows.test] *= -1
    true, flipped = (
        reviews.trial(Fits(), "stl", data, rows, (0.1, 0.03))
        for data in (opinions, dataclasses.replace(opinions, y=y))
    )
    assert true["chosen"] == flipped["chosen"]
    assert true["path"][0]["fix"] == pytest.approx(100 - flipped["path"][0]["fix"])


def test_the_two_choices_of_lambda_differ_as_labelled():
    repeats = [
        {"chosen": {"fix": 0}, "path": [{"fix": 5}, {"fix": 1}]},
        {"chosen": {"fix": 0}, "path": [{"fix": 2}, {"fix": 3}]},
    ]
    assert reviews_report.validated(repeats, "fix") == [5, 2]
    assert reviews_report.best_on_test(repeats, "fix") == [1, 3]


def test_ridge_for_each_school_matches_scikit_learn(generated):
    train, test = map(datasets.school(generated).rows, datasets.school_split(generated, 1))
    record = school.trial(Fits(), school.SEPARATE, train, test, (1e6, 2.0), 2, 0)
    residuals = []
    for task in np.unique(train.tasks):
        a, b = train.rows(train.tasks == task), test.rows(test.tasks == task)
        residuals += [*Ridge(2.0, fit_intercept=False).fit(a.X, a.y).predict(b.X) - b.y]
    assert record["lam"] == 2
    # The objective is quadratic near its optimum, so W is right to about the root of the gap.
    expected = np.sqrt(np.mean(np.square(residuals)))
    assert record["rmse"] == pytest.approx(expected, rel=np.sqrt(school.TOL))


def test_the_tuned_threshold_finds_a_label_that_is_never_likelier_than_not():
    # Each row has the one word, and one of three labels. At a threshold of 1/2, F would be 0.
    train = Labeled(sp.csr_array(np.ones((27, 1))), np.tile(np.eye(3, dtype=int), (9, 1)))
    assert labelers.probabilities(train, train.X[:1], 1000) == pytest.approx(1 / 3, abs=1e-3)
    assert labelers.tuned_logistic(train, train.X[:1]).tolist() == [[1, 1, 1]]


def test_few_pupils_come_from_each_school_and_a_small_school_keeps_all():
    tasks = np.array([0] * 9 + [1] * 2)
    few = school.few_pupils(datasets.Tasks(np.eye(11), np.arange(11), tasks), 3, (0, 1))
    assert few.tasks.tolist() == [0, 0, 0, 1, 1]
    assert len(set(few.y)) == 5


def test_shared_weights_are_validated_without_the_test_pupils(generated):
    train, test = map(datasets.school(generated).rows, datasets.school_split(generated, 1))
    true, flipped = (
        school.trial(Fits(), school.SHARED, train, rows, (10.0, 0.1), 2, 0)
        for rows in (test, dataclasses.replace(test, y=-test.y))
    )
    assert (true["lam"], true["validation"]) == (flipped["lam"], flipped["validation"])
    assert true["rmse"] < flipped["rmse"]
