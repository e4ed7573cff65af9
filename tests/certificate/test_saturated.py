"""Multipliers that are left unlisted at their bound, against eqs. (4) and (5) over every set."""

import dataclasses
import json
import os
import subprocess
import time

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference import estimators, verifier
from reference.certificate.labeling import sweep
from reference.certificate.labeling.bounds import certify
from reference.solutions import LabelingSolution, Multipliers, SaturatedLabelingSolution
from reference.solutions.expansion import group_by_size
from tests.certificate.test_labeling import Literal, all_sets, close
from tests.checker import forging
from tests.checker.test_agreement import CHECKER
from tests.verifier.test_files import changed, outcome

SEEDS = range(int(os.environ.get("REFERENCE_SEEDS", "24")))


def by_size(on_sets, literal):
    """Return the `coefficients` of Σ_i Σ_B on_sets[i, B] φ(B) x_iᵀ."""
    X, of_samples = literal.X, on_sets @ group_by_size(literal.sets)[1]
    return X.T @ of_samples if X.shape[1] <= len(X) else of_samples


def arbitrary(seed):
    """Return any W with any listed pairs, and eqs. (4) and (5) there without the constant."""
    rng = np.random.default_rng(seed)
    m, d, L = rng.integers(1, 7), rng.integers(1, 7), rng.integers(1, 6)
    X = rng.normal(size=(m, d)) * (rng.random((m, d)) < 0.8) * (rng.random((m, 1)) < 0.85)
    c = np.append(1, rng.choice([0, 0.3, 1, 7], m - 1))
    problem = ref.LabelingProblem(
        sp.csr_array(X) if seed % 2 else X,
        rng.random((m, L)) < 0.4,
        C=rng.choice([0.003, 0.02, 1]),
        similarity=rng.choice(["dice", "cosine"]).item(),
        rivals=rng.choice(["all", "all", "neighbors"]).item(),
        sample_weight=c,
    )
    literal = Literal(problem)
    on_sets = rng.normal(size=literal.rival.shape) * rng.choice([0, 0.2, 1], p=[0.1, 0.6, 0.3])
    V = on_sets.T @ X
    bounds = problem.C * (c * X.any(axis=1))[:, None] * literal.rival
    slacks = np.maximum(0, 1 - literal.margins(X @ V.T @ literal.F))
    upper = np.sum(V * (literal.F @ V)) / 2 + np.sum(bounds * slacks)

    is_listed = rng.random(bounds.shape) < 0.3
    values = bounds * rng.choice([0, 0.4, 1], bounds.shape)
    alpha = np.where(is_listed, values, bounds * (slacks > 0))
    V = literal.expansion(alpha)
    lower = alpha.sum() - np.sum(V * (literal.F @ V)) / 2
    rows, columns = rng.permutation(np.argwhere(is_listed)).T
    listed = Multipliers(rows, literal.sets[columns], values[rows, columns])
    solution = SaturatedLabelingSolution(problem, listed, by_size(on_sets, literal))
    return solution, literal.solution(alpha), lower, upper


@pytest.fixture(scope="module")
def noisy():
    """An optimum, and the same with only the pairs that are near their margin listed."""
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 3)), rng.random((40, 4)) < 0.4
    problem = ref.LabelingProblem(X, Y, sample_weight=rng.choice([0.5, 1, 2], 40))
    optimum, literal = ref.solve(problem, tol=1e-12), Literal(problem)
    alpha, given = np.zeros(literal.rival.shape), optimum.all_multipliers()
    alpha[given.rows, given.rivals @ [8, 4, 2, 1]] = given.values
    on_sets = optimum.scores(np.eye(3), literal.sets) @ np.linalg.pinv(literal.F, 1e-12)
    coefficients = on_sets @ group_by_size(literal.sets)[1]
    rows, columns = np.nonzero(abs(literal.margins(optimum.scores(X, literal.sets)) - 1) < 1e-4)
    listed = Multipliers(rows, literal.sets[columns], alpha[rows, columns])
    assert len(rows) < len(optimum.alpha) / 4
    return optimum, SaturatedLabelingSolution(problem, listed, coefficients)


def proved(solution, path):
    bounds = ref.prove(solution, path)
    return bounds, verifier.load(str(path))


def exit_codes(proof, path):
    """Return those of the verifier and, if it is built, of the checker."""
    path.write_text(json.dumps(proof))
    codes = {verifier.main([str(path)])}
    if CHECKER.exists():
        codes.add(subprocess.run([CHECKER, path], capture_output=True, timeout=60).returncode)
    return codes


@pytest.mark.parametrize("seed", SEEDS)
def test_the_bounds_are_equations_4_and_5_at_any_point(seed, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH_ENTRIES", 32)
    solution, whole, lower, upper = arbitrary(seed)
    assert solution.alpha == whole.alpha
    bounds = certify(solution.problem, solution)
    assert (bounds.net_lower, bounds.net_upper) == close((max(0, lower), upper))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_proof_shows_the_same_bounds_and_no_more(seed, tmp_path):
    (solution, _, lower, upper), path = arbitrary(seed), tmp_path / "proof.json"
    exact, proof = proved(solution, path)
    assert (exact.net_lower, exact.net_upper) == close((max(0, lower), upper))
    rounded = certify(solution.problem, solution)
    assert rounded.net_lower <= exact.net_lower
    assert exact.net_upper <= rounded.net_upper
    assert exit_codes(proof, path) == {0}
    assert exit_codes(proof | {"lower": exact.lower * (1 + 1e-14) + 1e-300}, path) == {1}
    assert len(exit_codes(forging.damaged(np.random.default_rng(seed), proof), path)) == 1


def test_an_optimum_is_certified_and_proved_from_its_free_multipliers(noisy, tmp_path):
    optimum, solution = noisy
    bounds = ref.certify(solution.problem, solution)
    assert bounds.gap < 1e-10
    assert bounds.lower <= optimum.certificate.upper
    assert optimum.certificate.lower <= bounds.upper
    assert dataclasses.replace(solution, certificate=bounds).certain(solution.problem.X).all()
    exact, proof = proved(solution, tmp_path / "proof.json")
    assert exact.gap <= bounds.gap
    assert len(proof["witness"]["dual"]["multipliers"]) == len(solution.multipliers.values)
    assert exit_codes(proof, tmp_path / "proof.json") == {0}


@pytest.mark.parametrize("n_features", [2, 4], ids=["by features", "by samples"])
def test_coefficients_that_cancel_are_allowed_for(n_features):
    """Under the cosine, √t ψ(t, l) is the same for every t. So the huge parts nearly cancel."""
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(3, n_features)), rng.random((3, 3)) < 0.5
    problem = ref.LabelingProblem(X, Y, C=1000, similarity="cosine")
    none = Multipliers(np.zeros(0, int), Y[:0], np.zeros(0))
    for _ in range(12):
        coefficients = rng.normal(size=(min(X.shape), 10)) / 4
        huge = 1e12 * rng.normal(size=(min(X.shape), 3))
        coefficients[:, 1:7] += np.hstack([huge, -np.sqrt(2) * huge])
        wild = SaturatedLabelingSolution(problem, none, coefficients)
        exact = ref.certify(problem, wild, rigorous=True).upper
        assert exact <= certify(problem, wild).upper <= 1.1 * exact


def test_optimal_multipliers_are_not_called_distant_by_a_solve_that_was_cut_short(noisy):
    optimum, problem = noisy[0], noisy[0].problem
    none = Multipliers.from_dict({}, *problem.Y.shape)
    origin = SaturatedLabelingSolution(problem, none, 0 * noisy[1].coefficients)
    assert ref.certify(problem, origin).lower == 0  # Its own α, all at C, is worth less.
    verdict = ref.check(problem, alpha=optimum.alpha, optimum=origin)
    assert (verdict.status, verdict.distance_bounds[0]) == ("undecided", 0)


def test_multipliers_are_judged_without_listing_ours(noisy, monkeypatch):
    alpha, problem = noisy[0].alpha, noisy[0].problem
    monkeypatch.setattr(SaturatedLabelingSolution, "all_multipliers", None)
    halved = {key: value / 2 for key, value in alpha.items()}
    for given, status, distance in (alpha, "pass", 0), (halved, "fail", 0.5):
        verdict = ref.check(problem, alpha=given, optimum=noisy[1], diagnose=False)
        assert (verdict.status, verdict.distance) == (status, pytest.approx(distance, abs=1e-6))


def test_predictions_are_judged_without_listing_the_multipliers(noisy, monkeypatch):
    monkeypatch.setattr(SaturatedLabelingSolution, "all_multipliers", None)
    solution, problem = noisy[1], noisy[1].problem
    predicted = solution.predict(problem.X)
    assert (predicted != problem.Y).any()
    for sets, status in (predicted, "pass"), (1 - predicted, "fail"):
        verdict = ref.check(problem, predictions=sets, optimum=solution, diagnose=False)
        assert verdict.status == status


def test_listed_values_are_repaired_and_never_join_the_unlisted(noisy):
    problem, coefficients = noisy[1].problem, noisy[1].coefficients
    every = noisy[1].all_multipliers()
    twice = [
        np.concatenate([part, part[::40]]) for part in (every.rows, every.rivals, every.values)
    ]
    negative = np.where(np.arange(len(every.values)) % 40, every.values, -1)
    for listed in Multipliers(*twice), dataclasses.replace(every, values=negative):
        solution = SaturatedLabelingSolution(problem, listed, coefficients)
        for rigorous in False, True:
            expected = ref.certify(problem, LabelingSolution(problem, listed), rigorous=rigorous)
            assert expected.lower > 0
            assert ref.certify(problem, solution, rigorous=rigorous).lower == close(expected.lower)


@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_coefficients_that_are_not_finite_give_no_upper_bound(noisy, value, rigorous):
    optimum, solution = noisy
    wild = dataclasses.replace(solution, coefficients=solution.coefficients + value)
    bounds = ref.certify(wild.problem, wild, rigorous=rigorous)
    assert bounds.upper == np.inf
    assert bounds.lower <= optimum.certificate.upper


def test_a_pass_that_runs_out_of_time_gives_loose_bounds(noisy, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH_ENTRIES", 32)
    monkeypatch.setattr(time, "monotonic", iter(range(100)).__next__)
    bounds = certify(noisy[1].problem, noisy[1], seconds=3)
    assert (bounds.lower, bounds.truncated) == (0, True)
    assert noisy[0].certificate.upper < bounds.upper < np.inf


def test_wrong_shapes_and_too_many_labels_are_refused(noisy, tmp_path):
    short = dataclasses.replace(noisy[1], coefficients=noisy[1].coefficients[:, 1:])
    with pytest.raises(ref.InputError, match=r"solution\.coefficients has shape"):
        ref.certify(short.problem, short)
    ref.save(short, tmp_path / "saved")
    with pytest.raises(ref.InputError, match="do not fit"):
        ref.load(tmp_path / "saved")
    problem = ref.LabelingProblem([[1]], [[1] * 19])
    none = Multipliers(np.zeros(0, int), problem.Y[:0], np.zeros(0))
    wide = SaturatedLabelingSolution(problem, none, np.zeros((1, 1 + 19 * 19)))
    for rigorous in False, True:
        with pytest.raises(ref.TooLargeError, match="18"):
            ref.certify(problem, wide, rigorous=rigorous)


def test_an_estimator_is_saved_without_the_unlisted_multipliers(noisy, tmp_path):
    solution, X = noisy[1], noisy[1].problem.X
    model = estimators.MaximalMarginLabeler().fit(X, solution.problem.Y)
    model.solution_ = solution
    ref.save(model, tmp_path / "saved")
    loaded = ref.load(tmp_path / "saved").solution_
    assert len(loaded.multipliers.values) == len(solution.multipliers.values)
    assert loaded.alpha == solution.alpha
    np.testing.assert_array_equal(loaded.scores(X, all_sets(4)), solution.scores(X, all_sets(4)))


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({}, None),
        ({"witness/dual/saturated": False}, "lower"),
        ({"witness/dual/saturated": 1}, "type"),
        ({"witness/dual/multipliers": [[0, [], 0]]}, "lower"),
        ({"witness/dual/multipliers": [[0, [], "0.1767766952"]]}, None),
        # Taken twice, that pair would give 5/8, which is above the optimum.
        ({"witness/dual/multipliers": [[0, [], "0.1767766952"]], "lower": 0.47}, "lower"),
        ({"witness/dual/multipliers": [[0, [], 0.18]]}, "multiplier"),
        ({"witness/point/samples/0/1": [2, -2], "upper": 9}, "lower"),
        ({"problem/sample_weight": [0, 1], "lower": 0.2500001, "upper": 9}, "lower"),
        ({"problem/Y": [[1] * 19, [0] * 19]}, "size"),
    ],
)
def test_the_flag_puts_just_the_unlisted_violated_rivals_at_their_bound(changes, rule, tmp_path):
    """One row has α = C = 1/4, which gives 7/32. An all-zero row adds 1/4."""
    proof = changed("saturated", changes)
    assert outcome(proof) == rule
    assert exit_codes(proof, tmp_path / "proof.json") == {
        (rule is not None) + (rule in ("type", "size"))
    }


@pytest.mark.parametrize("n_features", [2, 7], ids=["by features", "by samples"])
def test_the_bounds_hold_where_a_long_double_is_only_a_float(n_features, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(5, n_features)), rng.random((5, 3)) < 0.5
    problem, none = ref.LabelingProblem(X, Y), Multipliers(np.zeros(0, int), Y[:0], np.zeros(0))
    solution = SaturatedLabelingSolution(problem, none, rng.normal(size=(min(X.shape), 10)))
    exact = ref.certify(problem, solution, rigorous=True).upper
    monkeypatch.setattr(np, "longdouble", np.float64)
    assert exact <= certify(problem, solution).upper <= (1 + 1e-10) * exact
