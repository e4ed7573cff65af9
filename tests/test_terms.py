"""Every declared loss and penalty works everywhere. A new record is tested with no change here.

A solve that misses its `tol` warns, and that warning fails a test.
"""

import dataclasses
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference as ref
from reference import verifier
from reference.cli import main
from reference.estimators import MultiTaskClassifier, MultiTaskRegressor
from reference.problems.terms import LOSSES, MODELS, PARAMETERS, PENALTIES, Targets
from reference.testing import check_solver
from tests import samples
from tests.routes import assert_overlap, assert_the_routes_agree
from tests.strategies import problems, share

VALUE = 0.7  # Of every weight and parameter. It is no default, so one that is dropped shows.
LOSS, PENALTY, MODEL = "squared", "ridge", "stl"  # These go with the term under test.
TERMS = [(loss, PENALTY) for loss in LOSSES] + [(LOSS, p) for p in PENALTIES if p != PENALTY]
NAMED = [(loss, MODEL) for loss in LOSSES] + [(LOSS, model) for model in MODELS if model != MODEL]
EDGES, BOUNDS = [(0, 1), (2, 1, 2.5)], (-0.25, np.inf)

every_loss = pytest.mark.parametrize("loss", LOSSES)
every_term = pytest.mark.parametrize(("loss", "penalty"), TERMS)


def data(loss):
    random = np.random.default_rng(0)
    X, y, tasks = samples.tasks(4, (7, 9, 12), LOSSES[loss].targets, random, shuffled=True)
    if LOSSES[loss].targets is Targets.NUMBERS:  # Outliers, so that a loss's tails count too.
        y = y + np.pad([9, -7], (0, len(y) - 2))
    return X, np.abs(y).round() if LOSSES[loss].log_link else y, tasks


def own(loss):
    return dict.fromkeys(LOSSES[loss].parameters, VALUE)


def edges_for(weights):
    return {"edges": EDGES} if any(PENALTIES[name].of_edges for name in weights) else {}


def problem_with(loss, weights, **more):
    options = own(loss) | weights | edges_for(weights) | more
    return ref.MultiTaskProblem(*data(loss), loss=loss, intercept=True, **options)


@cache
def solved(loss, penalty):
    return ref.solve(problem_with(loss, {penalty: VALUE}))


def assert_same(problem, other):
    for name in ("loss", "edges", *PARAMETERS):
        assert getattr(problem, name) == getattr(other, name)
    np.testing.assert_array_equal(problem.box, other.box)


def assert_solves(solution, problem):
    """The solution is about this problem, and has its optimum."""
    assert_same(solution.problem, problem)
    assert_overlap(solution.certificate, ref.solve(problem).certificate)


def written(loss, folder):
    table, header = folder / "data.csv", "a,b,c,d,target,task"
    np.savetxt(table, np.column_stack([*data(loss)]), "%g", ",", header=header, comments="")
    return str(table)


def flags(options):
    words = [f"--{n.replace('_', '-')}={value}" for n, value in options.items() if n != "edges"]
    return words + ["--edges", "0,1", "2:1:2.5"] * ("edges" in options)


@every_term
def test_the_routes_agree(loss, penalty):
    assert_the_routes_agree(problem_with(loss, {penalty: VALUE}))


@every_loss
@share(3)
@given(drawn=st.data())
def test_the_routes_and_the_verifier_agree_on_any_mix(loss, drawn, tmp_path_factory):
    problem = drawn.draw(problems(loss))
    assert_the_routes_agree(problem)
    solution = ref.solve(problem)
    bounds = ref.prove(solution, tmp_path_factory.getbasetemp() / "mix.json")
    # An exact fit has the optimum 0, so its relative gap is 1 at any W that is rounded.
    assert bounds.gap <= 1e-7 or (bounds.lower == 0 and bounds.upper < 1e-20)
    assert_overlap(bounds, solution.certificate)


@every_loss
@share(8)
@given(drawn=st.data(), mix=st.sampled_from([(), ("bounds",), ("graph",), ("graph", "bounds")]))
def test_the_routes_agree_where_nothing_shrinks_the_weights(loss, drawn, mix):
    assert_the_routes_agree(drawn.draw(problems(loss, mix)))


@every_term
def test_the_verifier_proves_the_certified_bounds_and_no_better(loss, penalty, tmp_path):
    solution, path = solved(loss, penalty), tmp_path / "proof.json"
    bounds = ref.prove(solution, path)
    assert bounds.gap <= 1e-8
    assert_overlap(bounds, solution.certificate)
    proof = json.loads(path.read_text())
    verifier.verify(proof)
    for end, value in ("lower", bounds.upper * 1.000001), ("upper", bounds.lower * 0.999999):
        with pytest.raises(verifier.Refusal, match=f"the {end} bound is"):
            verifier.verify(proof | {end: value})


@every_term
def test_a_solution_is_saved_and_loaded(loss, penalty, tmp_path):
    solution = solved(loss, penalty)
    ref.save(solution, tmp_path / "saved.ref")
    loaded = ref.load(tmp_path / "saved.ref")
    assert_same(loaded.problem, solution.problem)
    assert ref.certify(loaded.problem, loaded).gap <= 1e-9


@pytest.mark.parametrize(("loss", "model"), NAMED)
def test_an_estimator_fits_it(loss, model):
    kind = MultiTaskRegressor if LOSSES[loss].targets is Targets.NUMBERS else MultiTaskClassifier
    weights = MODELS[model].weights(VALUE)
    options = own(loss) | edges_for(weights)
    estimator = kind(VALUE, loss=loss, penalty=model, fit_intercept=True, **options)
    assert_solves(estimator.fit(*data(loss)).solution_, problem_with(loss, weights))


@pytest.mark.parametrize(("loss", "model"), NAMED)
def test_the_command_line_trains_it(loss, model, tmp_path):
    weights, saved = MODELS[model].weights(VALUE), tmp_path / "model.ref"
    options = {"loss": loss, "out": saved} | own(loss) | edges_for(weights)
    options |= {"lam": VALUE} if weights else {}
    assert main(["train", model, written(loss, tmp_path), "--intercept", *flags(options)]) == 0
    assert_solves(ref.load(saved).estimator.solution_, problem_with(loss, weights))


def test_all_the_terms_at_once_are_one_problem_everywhere(tmp_path):
    weights = {name: (k + 1) / 10 for k, name in enumerate(PENALTIES)}
    problem = problem_with(LOSS, weights, bounds=BOUNDS)
    estimator = MultiTaskRegressor(penalty=None, edges=EDGES, bounds=BOUNDS, **weights)
    solution = estimator.fit(*data(LOSS)).solution_
    assert_solves(solution, problem)
    assert solution.W.min() == pytest.approx(BOUNDS[0])

    saved = tmp_path / "saved.ref"
    words = ["none", written(LOSS, tmp_path), *flags(weights | {"edges": EDGES, "out": saved})]
    words += ["--bounds", "-2.5e-1", "inf"]
    assert main(["train", *words]) == 0
    assert_solves(ref.load(saved).estimator.solution_, problem)
    assert main(["solve", *words]) == 0
    assert_solves(ref.load(saved), dataclasses.replace(problem, intercept=False))

    result = tmp_path / "result.npz"
    X, y, tasks = data(LOSS)
    np.savez(result, X=X, y=y, tasks=tasks, W=solution.W, b=solution.intercept, **weights)
    words = ["check", str(result), "--as", "multitask", "--set", "fit_intercept=true"]
    words += ["--set", f"edges={EDGES}"]
    assert (main([*words, "--set", "bounds=-0.25,inf"]), main(words)) == (0, 1)


@pytest.mark.parametrize(("heading", "records"), [("`loss`", LOSSES), ("Argument", PENALTIES)])
def test_the_manual_has_a_row_with_each_terms_formula(heading, records):
    page = (Path(__file__).parents[1] / "docs" / "multi-task.md").read_text(encoding="utf-8")
    table = page[page.index(f"| {heading} |") :].split("\n\n")[0].splitlines()[2:]
    cells = [[cell.strip(" `") for cell in re.split(r"(?<!\\)\|", row)[1:3]] for row in table]
    assert {name: formula.replace("\\|", "|") for name, formula in cells} == {
        name: record.formula for name, record in records.items()
    }


@pytest.mark.parametrize(
    ("loss", "penalty", "wrong"),
    [(loss, p, wrong) for loss, p in TERMS for wrong in (p, *LOSSES[loss].parameters)],
)
def test_the_optimum_for_a_wrong_value_fails_and_is_told_that_value(loss, penalty, wrong):
    right = solved(loss, penalty)
    assert ref.check(right.problem, W=right.W, intercept=right.intercept)
    other = ref.solve(dataclasses.replace(right.problem, **{wrong: 2.59}))
    verdict = ref.check(right.problem, W=other.W, intercept=other.intercept)
    assert verdict.status == "fail"
    assert dict(verdict.findings[0].values)[wrong] == pytest.approx(2.59, rel=1e-3)


@every_loss
def test_check_solver_gives_a_loss_its_parameters(loss):
    seen = []

    def fit(X, y, tasks, lam, fit_intercept, **terms):
        seen.append(terms)
        solution = ref.solve(
            ref.MultiTaskProblem.stl(X, y, tasks, lam, intercept=fit_intercept, **terms)
        )
        return solution.W, solution.intercept

    check_solver(fit, MODEL, loss=loss, skip=["*-0??", "generated-[!d]*"])
    assert set(seen[0]) & set(PARAMETERS) == set(LOSSES[loss].parameters)
