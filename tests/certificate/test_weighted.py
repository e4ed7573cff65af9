"""The certificate of wMTL's stage 1 on trees of tasks, and the measure of stage 2."""

import dataclasses

import numpy as np
import pytest

import reference as ref
from reference.certificate import weighted
from reference.primal.solving import stage2 as primal_stage2
from tests.certificate.cases import (
    CLASSES,
    TASKS,
    TREES,
    WEIGHTS,
    X,
    assert_brackets,
    solved,
)


@pytest.mark.parametrize("tree", TREES)
def test_stage_1_closes_at_the_optimum_and_holds_anywhere(tree):
    tasks, parents = TREES[tree]
    options = {"parents": parents, "sample_weight": WEIGHTS, "penalty": "stl"}
    optimum = solved(ref.WeightedMultiTaskProblem(X, CLASSES, tasks, 0.5, **options))
    assert_brackets(optimum, W=optimum.W, dual=optimum.dual)


@pytest.mark.parametrize("penalty", ["stl", "mtfl"])
@pytest.mark.parametrize("normalizer", ["nested", "joint"])
@pytest.mark.parametrize("tree", TREES)
def test_stage_2_is_measured_as_the_primal_route_measures_it(tree, normalizer, penalty):
    tasks, parents = TREES[tree]
    options = {"parents": parents, "normalizer": normalizer, "penalty": penalty}
    problem = ref.WeightedMultiTaskProblem(X, CLASSES, tasks, 2, sample_weight=WEIGHTS, **options)
    for size in 0, 1, 1e3:
        W = size * np.random.default_rng(5).normal(size=(4, problem.n_columns))
        point = primal_stage2.evaluate(problem, W)
        assert weighted.stage2(problem, W) == pytest.approx((point.objective, point.stationarity))


def test_solve_does_not_take_a_solvers_word_for_its_stationarity(monkeypatch):
    def idle(problem, start, **options):
        return dataclasses.replace(start, stationarity=0.0)

    monkeypatch.setattr("reference.primal.solving.route.refine", idle)
    problem = ref.WeightedMultiTaskProblem(X, CLASSES, TASKS, 0.5, penalty="stl", refine=True)
    with pytest.warns(ref.ConvergenceWarning, match="stage 2"):
        assert ref.solve(problem, route="primal").stationarity > 0.01
