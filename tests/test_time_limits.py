"""A time limit is for the whole call. The clock here moves only when a test moves it."""

import dataclasses
import math
import time
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import reference as ref
from experiments.benchmark import scales
from reference.certificate import fridge as ridge_certificate
from reference.certificate import rounding
from reference.dual import fridge, weighted
from reference.dual.multitask.model import Model


@pytest.fixture
def clock(monkeypatch):
    """Return the time as `now`, and `charge`, which makes each call of a function take seconds."""

    def charge(owner, name, seconds):
        function = getattr(owner, name)

        def slow(*arguments, **options):
            state.now += seconds
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, slow)

    state = SimpleNamespace(now=0.0, charge=charge)
    for name in "monotonic", "perf_counter":
        monkeypatch.setattr(time, name, lambda: state.now)
    return state


def ridge_problem():
    random = np.random.default_rng(0)
    return ref.FSpaceRidgeProblem(random.normal(size=(30, 4)), random.random((30, 5)) < 0.4)


def test_the_solver_leaves_time_for_the_certificate(clock):
    clock.charge(Model, "scores", 1)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        ref.solve(scales.many_tasks(80), time_limit=20)
    assert 15 <= clock.now < 20


def test_stage_2_gets_only_the_time_that_stage_1_leaves(clock):
    problem = dataclasses.replace(scales.many_tasks(3), refine=True)
    clock.charge(weighted, "solve", 9)
    clock.charge(weighted.Mixture, "expand", 0.2)
    with pytest.warns(ref.ConvergenceWarning, match="stage 2"):
        solution = ref.solve(problem, time_limit=10)
    assert solution.stage1.certificate.gap <= 1e-9
    assert clock.now <= 11


def test_ridge_stops_between_batches_with_true_bounds(clock, monkeypatch):
    optimum = ref.solve(ridge_problem()).certificate.upper
    monkeypatch.setattr(fridge, "BATCH_ENTRIES", 4)
    clock.charge(fridge, "closed_form", 1)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        bounds = ref.solve(ridge_problem(), time_limit=3).certificate
    assert clock.now == 3
    assert bounds.lower < optimum < bounds.upper < math.inf


def test_the_certificate_of_ridge_claims_nothing_once_its_time_is_up(clock, monkeypatch):
    monkeypatch.setattr(ridge_certificate, "BATCH_ENTRIES", 1)
    clock.charge(ridge_certificate, "_block_bounds", 1)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        bounds = ref.solve(ridge_problem(), time_limit=2).certificate
    assert clock.now == 3
    assert (bounds.lower, bounds.upper, bounds.truncated) == (0, math.inf, True)


def test_a_small_ridge_is_solved_whatever_the_limit(clock):
    clock.charge(fridge, "closed_form", 1)
    with warnings.catch_warnings(action="error"):
        assert ref.solve(ridge_problem(), time_limit=1e-9).certificate.gap <= 1e-9


@pytest.mark.parametrize(("seconds", "passes"), [(2, [False]), (20, [False, True])])
def test_the_accurate_pass_is_made_only_if_it_fits(clock, seconds, passes):
    made = []

    def bounds_at(accurate):
        clock.now += 1
        made.append(accurate)
        return rounding.Bounds(1, 2, 1, 0)

    rounding.widened(bounds_at, np.zeros(rounding.SMALL + 1), seconds)
    assert made == passes


@pytest.mark.parametrize("time_limit", [None, 1e-9])
@pytest.mark.parametrize(
    "problem",
    [
        ref.MultiTaskProblem.mtfl([[1, 0], [1, 2], [0, 3]], [1, 2, 4], [0, 0, 1], 0.3),
        ref.FSpaceRidgeProblem([[1, 0], [1, 3]], [[1, 0], [1, 1]], ridge=0.3),
        ref.WeightedMultiTaskProblem([[1], [-2], [3]], [0, 1, 1], [0, 0, 1], 0.3, refine=True),
    ],
)
def test_a_tol_below_rounding_is_not_blamed_on_time(problem, time_limit):
    with pytest.warns(ref.ConvergenceWarning) as caught:
        ref.solve(problem, tol=1e-30, time_limit=time_limit)
    assert all("Floating point cannot reach" in str(warning.message) for warning in caught)
