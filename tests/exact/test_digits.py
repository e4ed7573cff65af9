import dataclasses
import json
import os
import subprocess
import sys
import time
import warnings
from fractions import Fraction

import numpy as np
import pytest
import sympy

import reference as ref
from reference import verifier
from reference.exact import newton
from reference.problems.terms import LOSSES
from tests.exact import generated

MML = ref.LabelingProblem([[1, 0], [1, 1], [0, 2]], [[1, 0], [1, 1], [0, 1]])
SEEDS = int(os.environ.get("REFERENCE_SEEDS", "100"))


def accepted(solution, path):
    ref.prove(solution, path)
    proof = verifier.load(str(path))
    verifier.verify(proof)
    return proof


def has_digits(exact, digits):
    return 0 <= exact.upper - exact.lower <= exact.upper / 10**digits


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(2 * len(generated.MODELS)))
def test_every_model_reaches_fifty_digits_within_its_ordinary_bounds(seed, tmp_path):
    problem = generated.problem(seed)
    solution = ref.solve(problem, digits=50)
    exact, bounds = solution.exact, solution.certificate
    assert has_digits(exact, 50)
    assert bounds.lower <= exact.lower <= exact.upper <= bounds.upper
    assert bounds.gap < 1e-9
    proof = accepted(solution, tmp_path / "proof.json")
    assert (Fraction(proof["lower"]), Fraction(proof["upper"])) == (exact.lower, exact.upper)


@pytest.mark.thorough
def test_nearly_every_problem_reaches_fifty_digits_and_the_others_say_so(tmp_path):
    reached = []
    for seed in range(100, 100 + SEEDS):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            solution = generated.solved(seed, digits=50)
        if solution is not None:
            reached.append(has_digits(solution.exact, 50))
            assert reached[-1] or said
            accepted(solution, tmp_path / "proof.json")
    assert np.mean(reached) >= 0.95


def test_the_lone_verifier_accepts_a_thousand_digits_of_a_known_optimum(tmp_path):
    solution = ref.solve(MML, digits=1000)
    exact, optimum = solution.exact, sympy.Rational(35, 11) - 15 * sympy.sqrt(3) / 44
    assert has_digits(exact, 1000)
    assert (
        exact.lower < Fraction(*sympy.Rational(optimum.evalf(2200)).as_numer_denom()) < exact.upper
    )
    ref.prove(solution, tmp_path / "proof.json")
    command = sys.executable, "-I", "-S", verifier.__file__, tmp_path / "proof.json"
    assert "The optimal W is unique" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("options", [{"ridge": 1}, {"intercept": True}, {"l1": 1}])
@pytest.mark.parametrize("unit", [1, 10**8])
def test_a_unique_w_has_the_digits_and_lies_within_its_radius(options, unit):
    X = unit * np.array([[1, 2], [3, -1], [0, 1], [2, 2], [1, 5], [7, 1], [1, 1]])
    problem = ref.MultiTaskProblem(X, [1, 2, 4, 0, 3, 1, 2], [0, 0, 0, 0, 1, 1, 1], **options)
    exact, W = ref.solve(problem, digits=40).exact, ref.closed_form(problem).W
    assert exact.reason is None
    assert exact.radius <= abs(exact.W).max() / 10**40
    assert sum(x**2 for x in W - sympy.Matrix(exact.W)) <= exact.radius**2


def test_a_w_that_is_not_unique_has_a_reason_and_no_radius():
    exact = ref.solve(ref.MultiTaskProblem([[1, 1], [2, 2]], [1, 3], l1=1), digits=30).exact
    assert exact.radius is None
    assert "not shown to be unique" in exact.reason
    assert abs(exact.W.sum() - Fraction(13, 10)) < 1e-30


@pytest.mark.parametrize("similarity", ["dice", "cosine"])
def test_the_exact_scores_are_those_of_the_ordinary_solution(similarity):
    problem, sets = (
        dataclasses.replace(MML, similarity=similarity),
        [[0, 0], [1, 0], [0, 1], [1, 1]],
    )
    X, exact = [[2, -1], [0.5, 3], [0, 1]], ref.solve(problem, digits=20).exact
    assert exact.scores(X).astype(float) == pytest.approx(ref.solve(problem).scores(X, sets), 1e-4)
    assert (exact.scores(X, sets[:1:-1]) == exact.scores(X)[:, :1:-1]).all()


def test_the_floats_are_the_exact_solution_rounded():
    solution = ref.solve(generated.problem(0), digits=30)
    assert np.array_equal(solution.W, solution.exact.W.astype(float))
    assert np.array_equal(solution.intercept, solution.exact.intercept.astype(float))


def test_an_optimum_of_zero_is_exact_where_a_rational_w_attains_it():
    exact = ref.solve(ref.MultiTaskProblem([[3, 0], [1, 7]], [1, 1]), digits=50).exact
    assert exact.lower == exact.upper == 0
    assert exact.W.ravel().tolist() == [Fraction(1, 3), Fraction(2, 21)]


def test_a_smooth_loss_needs_only_its_gradient_and_an_unknown_kink_is_refused(monkeypatch):
    huber, hinge = (
        ref.MultiTaskProblem(MML.X, y, loss=loss, ridge=1)
        for loss, y in [("huber", [1, 9, 2]), ("hinge", [0, 1, 1])]
    )
    optimum = ref.closed_form(huber).objective
    for name in ("huber", "hinge"):
        undeclared = dataclasses.replace(LOSSES[name], quadratic_conjugate=False)
        monkeypatch.setitem(LOSSES, name, undeclared)
    exact = ref.solve(huber, digits=50).exact
    assert has_digits(exact, 50)
    assert exact.lower <= optimum <= exact.upper
    with pytest.raises(ref.InputError, match="hinge loss has no exact solve"):
        ref.solve(hinge, digits=50)


def test_a_small_w_in_f_space_has_the_digits_of_its_largest_entry():
    problem = ref.FSpaceRidgeProblem(1e15 * np.array([[1, 0], [1, 1], [0, 2]]), MML.Y, ridge=1)
    assert ref.solve(problem, digits=30).exact.radius < 1e-45


def test_shared_weights_reach_the_digits_on_features_of_unlike_scales():
    problem = generated.multitask(np.random.default_rng(1358), "raw", "squared_hinge")
    assert problem.shared
    assert has_digits(ref.solve(problem, digits=50).exact, 50)


def test_a_refinement_that_goes_astray_keeps_the_bounds_of_its_start(monkeypatch):
    def astray(search, digits):
        search.x = search.x + 1000
        return False

    monkeypatch.setattr(newton.Refinement, "reach", astray)
    with pytest.warns(ref.ConvergenceWarning):
        assert ref.solve(MML, digits=50).exact.digits >= 5


def test_newtons_equations_in_floats_reach_the_same_bounds(monkeypatch):
    long = ref.solve(generated.problem(0), digits=30).exact
    monkeypatch.setattr(newton, "LONG", 0)
    short = ref.solve(generated.problem(0), digits=30).exact
    assert max(long.lower, short.lower) <= min(long.upper, short.upper)


@pytest.mark.thorough
def test_out_of_time_it_warns_and_gives_bounds_that_are_proved(tmp_path):
    problem, gaps = generated.problem(0), []
    optimum = ref.solve(problem, digits=50, progress=gaps.append).exact
    assert min(gaps) < 1e-50

    def stall(gap):
        time.sleep(1.1 * (gap < 1e-20))

    with pytest.warns(ref.ConvergenceWarning, match=r"digits, not 200\..*time limit"):
        solution = ref.solve(problem, digits=200, time_limit=1, progress=stall)
    assert solution.exact.lower < optimum.lower < optimum.upper < solution.exact.upper
    accepted(solution, tmp_path / "proof.json")


@pytest.mark.parametrize(
    ("problem", "digits", "error", "message"),
    [
        (MML, 0, ref.InputError, "whole number"),
        (MML, 2.5, ref.InputError, "whole number"),
        (MML, True, ref.InputError, "whole number"),
        (MML, 1001, ref.TooLargeError, "limit of 1,000"),
        (ref.LabelingProblem([[1]], [[1] * 40]), 20, ref.TooLargeError, "too large"),
        (ref.MultiTaskProblem(np.ones((1, 5001)), [1]), 20, ref.TooLargeError, "5,001 unknowns"),
        (
            ref.WeightedMultiTaskProblem(MML.X, [0, 1, 1], lam=1, refine=True),
            9,
            ref.Error,
            "stage 2",
        ),
    ],
)
def test_what_cannot_be_done_is_refused(problem, digits, error, message):
    with pytest.raises(error, match=message):
        ref.solve(problem, digits=digits)


@pytest.mark.parametrize("seed", generated.seeds({"squared", "labeling", "fridge", "weighted"}))
def test_a_saved_solution_gives_the_same_proof(seed, tmp_path):
    solution = ref.solve(generated.problem(seed), digits=25)
    ref.save(solution, tmp_path / "saved")
    loaded = ref.load(tmp_path / "saved")
    assert loaded.exact.space == solution.exact.space
    assert accepted(loaded, tmp_path / "a.json") == accepted(solution, tmp_path / "b.json")


def test_no_proof_is_written_for_another_problem_or_a_tighter_claim(tmp_path):
    solution = ref.solve(MML, digits=20)
    tighter = json.dumps(solution.exact.claims | {"lower": solution.exact.claims["upper"]})
    changes = [{"problem": dataclasses.replace(MML, C=2)}]
    changes.append({"exact": dataclasses.replace(solution.exact, proof=tighter)})
    for change in changes:
        with pytest.raises(ref.InputError, match="does not fit"):
            ref.prove(dataclasses.replace(solution, **change), tmp_path / "proof.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.thorough
def test_mtfl_on_school_reaches_thirty_digits(shared, tmp_path):
    data = ref.read_dataset(next(shared.rglob("school.mat")))
    solution = ref.solve(ref.MultiTaskProblem.mtfl(data.X, data.y, data.tasks, 1), digits=30)
    assert has_digits(solution.exact, 30)
    assert float(solution.exact.lower) == pytest.approx(1482124.452, abs=1e-3)
    accepted(solution, tmp_path / "proof.json")


def test_mml_on_incomes_beside_small_rates_takes_few_newton_steps(monkeypatch):
    rng, steps, direction = np.random.default_rng(5), [], newton.Refinement._direction
    X = np.column_stack([rng.lognormal(10.5, 0.7, 20).round(-1), rng.random((20, 2)) / 100])
    problem = ref.LabelingProblem(X, rng.random((20, 3)) < 0.4, C=100)

    def counted(search, state):
        steps.append(state.residual)
        return direction(search, state)

    monkeypatch.setattr(newton.Refinement, "_direction", counted)
    assert ref.solve(problem, digits=30).exact.reaches(30)
    assert len(steps) < 30
