"""Verdicts on weighted multi-task models."""

from dataclasses import replace

import numpy as np
import pytest

import reference as ref

random = np.random.default_rng(1)
X, NEW = random.normal(size=(40, 4)), random.normal(size=(7, 4))
TASKS = X[:, :3].argmax(axis=1)
Y = X[np.arange(40), 3 - TASKS] + 0.3 * random.normal(size=40) > 0
PROBLEM = ref.WeightedMultiTaskProblem(X, Y, TASKS, 0.1)


def solved(**changes):
    return ref.solve(replace(PROBLEM, **changes))


def outcome(problem=PROBLEM, **parts):
    verdict = ref.check(problem, **parts)
    return verdict.status, *verdict.causes


def test_the_primal_route_passes_with_its_probabilities():
    s = ref.solve(PROBLEM, route="primal")
    assert outcome(W=s.W, objective=s.certificate.upper) == ("pass",)
    assert outcome(W=s.W, probabilities=s.predict_proba(NEW), X=NEW) == ("pass",)
    assert outcome(probabilities=s.predict_proba(X)) == ("pass",)


@pytest.mark.parametrize(
    ("cause", "changes"),
    [
        ("half_loss", {"lam": 0.2}),
        ("weight", {"lam": 0.013}),
        ("independent_tasks", {"penalty": "stl"}),
    ],
)
def test_another_penalty_is_named(cause, changes):
    on_the_way = ("unconverged",) * (cause == "independent_tasks")
    assert outcome(W=solved(**changes).W) == ("fail", cause, *on_the_way)


def test_columns_in_another_order_are_named():
    W = solved().W
    assert outcome(W=np.c_[W[:, 3:], W[:, :3]]) == ("fail", "column_order")
    assert outcome(W=np.c_[W[:, :3], W[:, 3::2], W[:, 4::2]]) == ("fail", "column_order")


@pytest.mark.parametrize("with_weights", [True, False])
def test_wrong_ways_to_predict_are_named(with_weights):
    s = solved()
    parts = {"W": s.W if with_weights else None, "X": NEW}
    joint = solved(normalizer="joint").predict_proba(NEW)
    assert outcome(probabilities=joint, **parts) == ("fail", "normalizer")
    assert outcome(probabilities=s.predict_proba(NEW, "mean"), **parts) == ("fail", "mean_rule")
    assert outcome(probabilities=1 - s.predict_proba(NEW), **parts) == ("fail", "flipped_labels")
    assert outcome(probabilities=np.full((7, 2), np.nan), **parts)[0] == "fail"


def test_probabilities_alone_fail_only_where_ridge_bounds_them():
    even = np.full((40, 2), 0.5)
    assert outcome(probabilities=even) == ("undecided", "probabilities")
    assert outcome(replace(PROBLEM, penalty="stl"), probabilities=even) == ("fail", "probabilities")


def test_stage_2_never_passes_and_fails_only_where_descent_gains():
    problem = replace(PROBLEM, refine=True)
    W = ref.solve(problem).W
    assert outcome(problem, W=W) == ("undecided", "not_convex")
    # Swapping two tasks gives another stationary point, far from ours.
    assert outcome(problem, W=W[:, [1, 0, 2, 5, 6, 3, 4, 7, 8]]) == ("undecided", "not_convex")
    assert outcome(problem, W=0.9 * W) == ("fail", "unconverged")
    assert outcome(problem, W=solved().W) == ("fail", "stage1")
    assert outcome(problem, W=solved(refine=True, normalizer="joint").W) == ("fail", "normalizer")
    assert outcome(problem, W=W * np.nan) == ("fail", "not_finite")
    with pytest.raises(ref.InputError, match="give W="):
        ref.check(problem, probabilities=np.full((40, 2), 0.5))
