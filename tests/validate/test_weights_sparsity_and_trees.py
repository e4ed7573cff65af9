"""Verdicts and diagnoses under row weights, sparse penalties, shared weights and task trees."""

from dataclasses import replace

import numpy as np
import pytest

import reference as ref
from reference.problems.terms import Targets
from reference.validate.multitask import linear
from reference.validate.vectors import generated
from tests import samples
from tests.conformance import mistakes, solvers

random = np.random.default_rng(3)
DATA = samples.tasks(5, (9, 10, 11), Targets.NUMBERS, random)
CLASSES = samples.tasks(3, (9, 10, 11), Targets.CLASSES, random)
LABELS = samples.labels(3, 12, 3, random)
WEIGHTS = np.resize([2, 0.5, 1, 3, 0, 1.5, 4], 30)
TREE = ref.WeightedMultiTaskProblem(*CLASSES, 0.3, parents={0: 3, 1: 3})
WEIGHED = {
    "multitask": ref.MultiTaskProblem(*DATA, trace=5, intercept=True, sample_weight=WEIGHTS),
    "sparse": ref.MultiTaskProblem(*DATA, l1=3, shared=0.7, sample_weight=WEIGHTS),
    "tree": replace(TREE, sample_weight=WEIGHTS),
    "mml": ref.LabelingProblem(*LABELS, C=0.3, sample_weight=WEIGHTS[:12]),
    "fridge": ref.FSpaceRidgeProblem(*LABELS, ridge=3, sample_weight=WEIGHTS[:12]),
}


def slow(value):
    return pytest.param(value, marks=pytest.mark.thorough)


def answer(problem):
    solution = ref.solve(problem)
    if not hasattr(problem, "Y"):
        return {"W": solution.W, "intercept": getattr(solution, "intercept", None)}
    sets, phi, _ = solvers.label_space(problem.Y, "dice")
    W = np.linalg.pinv(phi) @ solution.scores(np.eye(problem.X.shape[1]), sets).T
    return {"W": W, "label_sets": sets, "embedding": phi}


def first_cause(problem, **changes):
    verdict = ref.check(problem, **answer(replace(problem, **changes)))
    assert verdict.status == "fail"
    return verdict.causes[0], verdict.diagnosis[0]


@pytest.mark.parametrize("kind", ["multitask", "mml", "fridge", slow("sparse"), slow("tree")])
def test_misread_row_weights_are_named(kind):
    problem = WEIGHED[kind]
    c = problem.sample_weight
    assert ref.check(problem, **answer(problem))
    assert first_cause(problem, sample_weight=None)[0] == "weights_ignored"
    assert first_cause(problem, sample_weight=c / c.mean())[0] == "weights_normalized"
    assert first_cause(problem, sample_weight=c**2)[0] == "weights_power"


def test_the_box_of_a_multiplier_follows_its_rows_weight():
    problem = ref.LabelingProblem([[1], [1e-9]], [[1], [1]], C=0.1, sample_weight=[3, 0])
    assert ref.check(problem, alpha={(0, ()): 0.3, (1, ()): 1e-12})
    assert not ref.check(problem, alpha={(0, ()): 0.1})
    verdict = ref.check(problem, alpha={(0, ()): 0.3, (1, ()): 0.05})
    assert (verdict.status, verdict.causes) == ("fail", ("infeasible",))
    assert "above C c_i = 0." in verdict.diagnosis[0]

    problem = WEIGHED["mml"]
    ignored = ref.solve(replace(problem, sample_weight=None)).alpha
    assert ref.check(problem, alpha=ignored).causes[0] == "weights_ignored"


@pytest.mark.parametrize("kind", [ref.LabelingProblem, ref.FSpaceRidgeProblem])
def test_a_light_row_cannot_refute_a_prediction(kind):
    problem = kind([[1, 0], [0, 1]], [[1], [1]], sample_weight=[1, 1e-7])
    assert ref.check(problem, predictions=[[0], [1]]).status == "fail"
    assert ref.check(problem, predictions=[[1], [0]]).status != "fail"  # A W within tol makes them.


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("l21", "l1", "That is l1"),
        ("l21", "trace", "That is trace"),
        ("l1", "l21", "That is l21"),
        ("trace", "l21", "That is l21"),
        ("trace", "l1", "That is l1"),
    ],
)
@pytest.mark.parametrize("weight", [7, 4])
def test_another_norm_is_named(right, wrong, words, weight):
    cause, sentence = first_cause(
        ref.MultiTaskProblem(*DATA, **{right: 7}), **{right: 0, wrong: weight}
    )
    assert cause == "other_norm"
    assert words in sentence


def test_another_norm_is_named_beside_a_ridge():
    cause, sentence = first_cause(ref.MultiTaskProblem(*DATA, l1=7, ridge=1), l1=0, l21=7)
    assert (cause, "That is l21" in sentence) == ("other_norm", True)


def test_l21_over_the_wrong_axis_is_named():
    W, _ = solvers.multitask(*DATA, l21=7, bug="other_norm")
    assert "wrong axis" in ref.check(ref.MultiTaskProblem(*DATA, l21=7), W=W).diagnosis[0]


def test_a_missing_term_of_a_mixture_is_named():
    problem = ref.MultiTaskProblem(*DATA, l21=5, l1=2, ridge=1)
    for name in ("l21", "l1", "ridge"):
        assert f"without {name}=" in first_cause(problem, **{name: 0})[1]


@pytest.mark.parametrize("penalty", ["ridge", *map(slow, ["trace", "trace_squared", "l21", "l1"])])
def test_shared_weights_are_judged_from_w_alone_and_their_slips_are_named(penalty):
    problem = ref.MultiTaskProblem(*DATA, **{penalty: 3}, shared=0.7)
    solution = ref.solve(problem)
    assert ref.check(problem, W=solvers.multitask(*DATA, **{penalty: 3}, shared=0.7)[0])
    assert first_cause(problem, shared=None)[0] == "no_shared"
    assert first_cause(problem, shared=2.1)[0] == "shared_weight"
    assert first_cause(problem, loss_scale=1 / 2)[0] == "half_loss"
    assert "give the sum" in ref.check(problem, W=solution.W - solution.v).diagnosis[0]


def test_a_poor_v_leaves_the_verdict_undecided(monkeypatch):
    problem = ref.MultiTaskProblem([[1], [1]], [4, 4], [0, 1], l1=9, shared=2)
    optimum = ref.solve(problem)  # W = (2, 2), and all of it is shared.
    assert ref.check(problem, W=[2.001, 2.001], optimum=optimum)
    assert ref.check(problem, W=[2.01, 2.01], optimum=optimum).status == "fail"
    monkeypatch.setattr(linear, "SECONDS", -1)
    assert ref.check(problem, W=[2.001, 2.001], optimum=optimum).status == "undecided"


def test_covariances_are_refused_where_the_model_has_none():
    with pytest.raises(ref.InputError, match="D and Omega are not judged"):
        ref.check(ref.MultiTaskProblem(*DATA, l21=1), W=np.ones((5, 3)), D=np.eye(5))


def test_a_flattened_tree_is_named():
    W = solvers.weighted(*CLASSES, 0.3, parents=TREE.parents, bug="flat_tree")
    assert ref.check(TREE, W=W).causes[0] == "flat_tree"
    with pytest.raises(ref.InputError, match="for each inner node"):
        ref.check(TREE, W=np.delete(W, 3, axis=1))


@pytest.mark.thorough
def test_stage_2_is_judged_with_its_tree_and_its_weights():
    problem = replace(WEIGHED["tree"], refine=True)
    assert ref.check(problem, W=ref.solve(problem).W).causes == ("not_convex",)
    assert first_cause(problem, refine=False)[0] == "stage1"
    assert first_cause(problem, sample_weight=None)[0] == "weights_ignored"


@pytest.mark.parametrize("penalty", ["l1", "l21", "trace"])
def test_no_distance_is_given_if_only_a_weightless_row_tells_two_features_apart(penalty):
    problem = ref.MultiTaskProblem([[1, 1], [1, -1]], [4, 1], **{penalty: 1})
    assert ref.check(problem, W=[1, 1]).distance > 0
    tied = ref.check(replace(problem, sample_weight=[1, 0]), W=[1, 1])
    assert (tied.distance is None) == (penalty != "trace")  # That is a 2-norm here.


def test_a_task_with_no_weight_may_have_any_intercept_and_is_diagnosed_with_the_rest():
    problem = replace(WEIGHED["multitask"], sample_weight=WEIGHTS * (np.arange(30) >= 9))
    right = answer(problem)
    assert ref.check(problem, W=right["W"], intercept=right["intercept"] + [5, 0, 0])
    assert ref.check(problem, W=right["W"] + 0.1, intercept=right["intercept"]).status == "fail"


@pytest.mark.thorough
def test_a_run_on_shared_weights_shows_its_trend():
    problem = WEIGHED["sparse"]
    best, other = (ref.solve(replace(problem, shared=s)).W for s in (0.7, 7))
    assert ref.check_run(problem, (best * (1 - 0.5**k) for k in range(8))).trend == "improving"
    assert ref.check_run(problem, (other * (1 - 0.1**k) for k in range(14))).trend == "stalled"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "model", ["l21", "l1", "multitask.sparse", "multitask.shared", "multitask.weights", "wmtl.tree"]
)
def test_a_correct_solver_that_is_stopped_early_is_not_accused(model):
    smooth = {"loss": ["squared", "logistic", "multinomial"]}
    for case in generated.generate(model, smooth, 1):
        if generated.is_large(case.id):
            continue
        parts = case.call(mistakes.solver(model, "unconverged"), **case.parameters)
        verdict = ref.check(case.problem, **parts)
        assert verdict or verdict.causes[0] in ("unconverged", "zero"), case.id
