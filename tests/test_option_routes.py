"""Row weights, shared weights, sparse penalties and task trees: the routes against each other.

A solve that misses its `tol` warns, and that warning fails a test.
"""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference as ref
from reference.dual.labeling import solver as labeling
from reference.dual.multitask import working_set
from reference.primal.solving import stage2 as primal_stage2
from reference.problems.terms import LOSSES
from reference.problems.weighted import NORMALIZERS
from tests.routes import ROUNDING, assert_overlap, assert_the_routes_agree
from tests.strategies import (
    COUNTS,
    FRACTIONS,
    MIXES,
    SPARSE_MIXES,
    containers,
    generators,
    share,
    task_problems,
    tree_problems,
    weighted_label_problems,
    weights,
)


def repeated(problem):
    rows = np.repeat(np.arange(problem.X.shape[0]), problem.sample_weight.astype(int))
    names = [name for name in ("X", "Y", "y", "tasks") if hasattr(problem, name)]
    parts = {name: getattr(problem, name)[rows] for name in names}
    return dataclasses.replace(problem, sample_weight=None, **parts)


def assert_weights_are_copies(problem):
    assert_overlap(ref.solve(problem).certificate, ref.solve(repeated(problem)).certificate)


def has_every_class(problem):
    """Repeating rows drops a class that weighs nothing, and with it some columns of W."""
    if problem.classes is None:
        return True
    return len(np.unique(problem.y[problem.row_weights > 0])) == len(problem.classes)


every_loss = pytest.mark.parametrize("loss", LOSSES)
both_labelers = pytest.mark.parametrize("model", [ref.LabelingProblem, ref.FSpaceRidgeProblem])


@pytest.mark.thorough
@every_loss
@share(5)
@given(data=st.data())
def test_the_routes_agree_on_shared_weights(loss, data):
    assert_the_routes_agree(data.draw(task_problems(loss, MIXES, shared=weights)))


@pytest.mark.thorough
@every_loss
@share(5)
@given(data=st.data())
def test_the_routes_agree_on_weighted_rows_of_tasks(loss, data):
    assert_the_routes_agree(data.draw(task_problems(loss, MIXES, FRACTIONS)))


@pytest.mark.thorough
@every_loss
@share(3)
@given(data=st.data())
def test_the_routes_agree_on_sparse_penalties(loss, data):
    row_weights = data.draw(st.sampled_from([None, FRACTIONS]))
    assert_the_routes_agree(data.draw(task_problems(loss, SPARSE_MIXES, row_weights)))


@every_loss
@pytest.mark.parametrize("by_primal", [False, pytest.param(True, marks=pytest.mark.thorough)])
@share(4)
@given(data=st.data())
def test_a_working_set_of_features_finds_the_optimum_of_all(loss, by_primal, data):
    """More features than rows, in uneven units, of which each round may add as few as one."""
    problem = data.draw(task_problems(loss, SPARSE_MIXES, FRACTIONS))
    random, n = data.draw(generators), len(problem.y)
    X = (
        random.integers(-2, 3, (n, 24))
        * (random.random((n, 24)) < 0.4)
        * 3 ** random.normal(size=24)
    )
    problem = dataclasses.replace(problem, X=data.draw(containers)(X))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(working_set, "FEW", 1)
        patch.setattr(working_set, "SPARE", 1)
        assert ref.solve(problem).certificate.gap <= 1e-9  # It judges every feature.
        if by_primal:
            assert_the_routes_agree(problem)


@pytest.mark.parametrize("shared", [None, 2])
@pytest.mark.parametrize("norm", ["l1", "l21"])
def test_the_routes_agree_where_each_feature_is_given_its_own_scale(norm, shared):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(12, 5)) * [0.1, 1, 3, 10, 30], random.normal(size=12)
    weights = {norm: 0.1, "ridge": 3, "shared": shared}
    assert_the_routes_agree(ref.MultiTaskProblem(X, y, np.arange(12) % 3, **weights))


@every_loss
@share(4)
@given(data=st.data())
def test_tasks_with_the_same_rows_have_the_optimum_that_they_have_apart(loss, data):
    """One product serves them, unless their rows come in different orders."""
    one, random = data.draw(task_problems(loss, MIXES + SPARSE_MIXES)), data.draw(generators)
    n, T = len(one.y), data.draw(st.sampled_from([3, 2]))
    rows, tasks = np.tile(np.arange(n), T), np.arange(T).repeat(n)
    y = np.concatenate([random.permutation(one.y) for _ in range(T)])
    c = random.choice(FRACTIONS[1:], n)[rows] * 2.0 ** (tasks * data.draw(st.booleans()))

    def solved(i):
        parts = {"X": one.X[rows[i]], "y": y[i], "tasks": tasks[i], "sample_weight": c[i]}
        return ref.solve(dataclasses.replace(one, **parts)).certificate

    assert_overlap(solved(np.arange(n * T)), solved(random.permutation(n * T)))


@pytest.mark.thorough
@share(3)
@given(tree_problems(FRACTIONS))
def test_the_routes_agree_on_stage_1_of_a_tree(problem):
    assert_the_routes_agree(problem)


@both_labelers
@share(2)
@given(data=st.data())
def test_the_routes_agree_on_weighted_label_sets(model, data):
    assert_the_routes_agree(data.draw(weighted_label_problems(model, FRACTIONS)))


@share(2)
@given(weighted_label_problems(ref.LabelingProblem, FRACTIONS))
def test_the_working_set_honours_row_weights(problem):
    small = ref.solve(problem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(labeling, "SMALL", 0)
        patch.setattr(labeling, "AFFORDABLE", 0)
        large = ref.solve(problem)
        warm = ref.solve(problem, start=ref.solve(dataclasses.replace(problem, sample_weight=None)))
    assert type(large) is ref.solutions.LabelingSolution
    assert_overlap(small.certificate, large.certificate)
    assert_overlap(small.certificate, warm.certificate)


@pytest.mark.parametrize("normalizer", NORMALIZERS)
@share(4)
@given(data=st.data())
def test_stage_2_of_a_tree_descends_to_a_stationary_point(normalizer, data):
    problem = data.draw(tree_problems(FRACTIONS, normalizer=normalizer, refine=True))
    solution = ref.solve(problem)
    first, last = (primal_stage2.evaluate(problem, s.W) for s in (solution.stage1, solution))
    assert last.objective <= first.objective * (1 + ROUNDING)
    assert solution.stationarity == pytest.approx(last.stationarity, abs=ROUNDING)
    assert solution.stationarity <= 1e-9


@every_loss
@share(4)
@given(data=st.data())
def test_whole_weights_are_copies_of_the_rows_of_tasks(loss, data):
    drawn = task_problems(loss, MIXES + SPARSE_MIXES, COUNTS).filter(has_every_class)
    assert_weights_are_copies(data.draw(drawn))


@share(4)
@given(tree_problems(COUNTS).filter(has_every_class))
def test_whole_weights_are_copies_in_both_stages(problem):
    assert_weights_are_copies(problem)
    refined = ref.solve(dataclasses.replace(problem, refine=True))
    assert primal_stage2.evaluate(repeated(problem), refined.W).stationarity <= 1e-9


@both_labelers
@share(2)
@given(data=st.data())
def test_whole_weights_are_copies_of_label_sets(model, data):
    assert_weights_are_copies(data.draw(weighted_label_problems(model, COUNTS)))
