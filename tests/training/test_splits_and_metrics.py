import contextlib

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as peer

from reference.io.dataset import Dataset
from reference.training import metrics, splits
from reference.training.data import numbered

groupings = st.lists(st.integers(0, 5), min_size=10, max_size=40).map(np.array)


@given(groupings, st.floats(0.01, 0.99), st.integers(0, 9))
def test_holding_out_leaves_every_group_in_training(groups, fraction, seed):
    rows, n = splits.training_rows(groups, fraction, seed), len(groups)
    assert set(groups[rows]) == set(groups)
    assert len(set(rows)) == max(len(set(groups)), n - max(1, round(fraction * n)))


def test_holding_out_is_seeded_and_in_proportion():
    groups = numbered([np.repeat(["a", "b"], [80, 20]), None, np.arange(100) % 2], 100)
    rows = splits.training_rows(groups, 0.2, 0)
    assert np.bincount(groups[rows]).tolist() == [32, 32, 8, 8]
    assert rows.tolist() == splits.training_rows(groups, 0.2, 0).tolist()
    assert rows.tolist() != splits.training_rows(groups, 0.2, 1).tolist()


@given(groupings, st.integers(2, 4))
def test_folds_validate_each_row_once_and_train_on_every_group(groups, k):
    folds = list(splits.folds(groups, k, 0))
    validated = sorted(np.concatenate([validation for _, validation in folds]))
    assert validated == np.flatnonzero(np.bincount(groups)[groups] > 1).tolist()
    for train, validation in folds:
        assert sorted([*train, *validation]) == list(range(len(groups)))
        assert set(groups[train]) == set(groups)


@given(groupings, st.integers(0, 99))
def test_no_split_parts_a_unit_or_takes_a_stratum_from_training(strata, seed):
    units = np.random.default_rng(seed).integers(0, 15, len(strata))
    sides = []
    with contextlib.suppress(splits.TooFewRows):
        sides.append(splits.training_rows(strata, 0.3, seed, units))
    with contextlib.suppress(splits.TooFewRows):
        sides += [train for train, _ in splits.folds(strata, 2, seed, units)]
    assume(sides)
    for train in sides:
        held = np.setdiff1d(np.arange(len(strata)), train)
        assert held.size
        assert not set(units[train]) & set(units[held])
        assert set(strata[train]) == set(strata)


def test_units_follow_chains_of_rows_copies_and_groups():
    texts = ["Late goal!", "late  ＧＯＡＬ", "vote", "law", "rain", "", "", "sun"]
    groups, rows = np.array([1, 2, 2, 3, 4, 5, 6, 7]), np.array([0, 1, 2, 2, 3, 4, 5, 6])
    units = splits.units(Dataset(texts=texts, groups=groups, rows=rows))
    assert units.tolist() == [0, 0, 0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize("convert", [np.array, sp.csr_array])
def test_equal_rows_of_numbers_are_copies_unless_they_are_categories(convert):
    X = np.column_stack([np.arange(1.0, 13), np.zeros(12)])
    twice = Dataset(X=convert(np.vstack([X, X * [1, -1]])))
    assert splits.units(twice).tolist() == [*range(12)] * 2
    assert splits.units(Dataset(X=convert(np.tile(X * (1 + 1e-14), (11, 1))))).max() == 11
    for categories in (np.tile(np.eye(30), (2, 1)), np.tile(X[:3], (2, 1))):
        assert splits.units(Dataset(X=convert(categories))).tolist() == [*range(len(categories))]
    tasks = np.repeat(np.arange(11), 12)  # A long table: each row comes once in each task.
    assert splits.units(Dataset(X=convert(np.tile(X, (11, 1))), tasks=tasks)).max() == 11


def test_a_weight_counts_as_copies_in_every_figure():
    random = np.random.default_rng(0)
    c, sets, (y, z) = (
        random.integers(0, 4, 30),
        random.random((2, 30, 4)) < 0.3,
        random.random((2, 30)),
    )
    copies = np.repeat(np.arange(30), c)
    ones, task = np.ones(len(copies)), np.zeros(30)
    assert metrics.labeling(*sets, c) == pytest.approx(metrics.labeling(*sets[:, copies], ones))
    expected = metrics.regression(y[copies], z[copies], ones, task[copies])
    assert metrics.regression(y, z, c, task) == pytest.approx(expected)
    expected = peer.roc_auc_score(y[copies] > 0.5, z[copies])
    assert metrics.auc(y > 0.5, np.array([False, True]), z, c, task) == pytest.approx(expected)


def test_figures_within_tasks_are_the_means_of_scikit_learns():
    random = np.random.default_rng(0)
    tasks, c = random.integers(0, 4, 200), random.integers(0, 4, 200) / 2
    y, z = 1e6 + random.integers(0, 6, (2, 200))  # With ties, and far from 0.
    y[tasks == 3] = 1e6  # This task's answers do not vary.
    high, own = y > 1e6 + 2, [tasks == t for t in range(3)]

    def mean(score, truth):
        return pytest.approx(np.mean([score(truth[g], z[g], sample_weight=c[g]) for g in own]))

    found = metrics.regression(y, z, c, tasks)
    assert found["r2"] == mean(peer.r2_score, y)
    assert found["explained_variance"] == mean(peer.explained_variance_score, y)
    assert metrics.regression(y, tasks / 3, c, tasks)["explained_variance"] == 0
    assert metrics.auc(high, np.array([False, True]), z, c, tasks) == mean(peer.roc_auc_score, high)


def test_the_baseline_goes_by_task_and_weight_and_else_by_all_rows():
    y, c, tasks = np.array([1.0, 4, 4, 7]), np.array([4.0, 1, 1, 0]), np.array(list("aabc"))
    pair = tasks, np.array(list("abcd"))
    assert metrics.plain(y, c, *pair, numbers=True).tolist() == [1.6, 4, 2, 2]
    assert metrics.plain(y, c, *pair, numbers=False).tolist() == [1, 4, 1, 1]


def test_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, predicted = random.random((2, 50, 4)) < 0.3
    assert metrics.labeling(truth, predicted, np.ones(50)) == pytest.approx(
        {
            "mean_f": peer.f1_score(truth, predicted, average="samples", zero_division=1),
            "exact_match": peer.accuracy_score(truth, predicted),
            "micro_f": peer.f1_score(truth, predicted, average="micro"),
            "macro_f": peer.f1_score(truth, predicted, average="macro"),
        }
    )
    y, z = random.normal(size=(2, 20))
    expected = {
        "r2": peer.r2_score(y, z),
        "explained_variance": peer.explained_variance_score(y, z),
        "rmse": peer.root_mean_squared_error(y, z),
    }
    assert metrics.regression(y, z, np.ones(20), np.zeros(20)) == pytest.approx(expected)
