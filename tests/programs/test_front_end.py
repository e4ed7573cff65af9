import re
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import reference as ref
from reference.primal.solving.conic import Conic

RANDOM = np.random.default_rng(0)
X, TASKS = RANDOM.normal(size=(36, 4)), np.arange(36) % 3
y = (X * RANDOM.normal(size=(3, 4))[TASKS]).sum(axis=1) + RANDOM.normal(size=36)
Y = RANDOM.random((8, 3)) < 0.4
PROBLEMS = {
    "mtfl": ref.MultiTaskProblem.mtfl(X, y, TASKS, 2, intercept=True),
    "shared": ref.MultiTaskProblem(X, y > 0, TASKS, loss="multinomial", l21=1, shared=2),
    "weighted": ref.WeightedMultiTaskProblem(X, y > 0, TASKS, 1, penalty="mtrl"),
    "labeling": ref.LabelingProblem(np.vstack([X[:7], np.zeros(4)]), Y),
    "fridge": ref.FSpaceRidgeProblem(X[:8], Y, sample_weight=np.arange(8)),
}
each_model = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


def jaccard(A, B):
    return len(A & B) / len(A | B)


def dice(A, B):
    return 2 * len(A & B) / (len(A) + len(B))


def predictions(solution):
    is_by_task = isinstance(solution.problem, ref.MultiTaskProblem)
    return solution.predict(X, TASKS) if is_by_task else solution.predict(X)


@pytest.fixture
def plain():
    return ref.program(ref.MultiTaskProblem(X, y, TASKS))


@each_model
def test_the_program_is_the_problem_whoever_solves_it(problem):
    program, best = ref.program(problem), ref.solve(problem)
    optimum = best.certificate.upper
    assert program.cvxpy.solve(cp.CLARABEL) == pytest.approx(optimum, rel=1e-3)
    assert program.y.shape == program.scores.shape

    solution = ref.solve(program)
    assert ref.certify(problem, solution).gap <= 1e-7
    assert_allclose(program.W.value, solution.W)

    same = ref.solve(program.plus(0))
    assert same.certificate.lower <= optimum
    assert best.certificate.lower <= same.certificate.upper
    assert same.certificate.constant == best.certificate.constant
    assert_allclose(predictions(same), predictions(best), atol=1e-3)


@each_model
def test_an_extension_is_saved_whole_and_checks_against_itself(problem, tmp_path):
    program = ref.program(problem)
    mine = program.subject_to(cp.abs(program.W) <= 0.2)
    solution = ref.solve(mine)
    ref.save(solution, tmp_path / "mine.ref")
    loaded = ref.load(tmp_path / "mine.ref")
    assert (loaded.program, loaded.certificate) == (str(mine), solution.certificate)
    assert loaded.variables.keys() == solution.variables.keys()
    assert np.array_equal(predictions(loaded), predictions(solution))
    verdict = ref.check(mine, W=loaded.W, intercept=loaded.variables.get("intercept"))
    assert verdict
    assert "no proof" in verdict.rests_on


def test_an_extension_inherits_no_certificate_and_no_proof(tmp_path):
    problem, path = PROBLEMS["mtfl"], tmp_path / "proof.json"
    program = ref.program(problem)
    mine = program.subject_to(program.W >= 0)
    solution = ref.solve(mine)
    assert solution.W.min() == 0 or 0 < solution.W.min() < 1e-8
    assert not program.is_extended
    for misuse in (
        lambda: ref.certify(problem, solution),
        lambda: ref.prove(solution, path),
        lambda: ref.prove(ref.check(mine, W=solution.W, intercept=solution.intercept), path),
        lambda: ref.solve(problem, start=solution),
        lambda: ref.check(problem, W=solution.W, optimum=solution),
        lambda: ref.check(mine, W=solution.W, optimum=ref.solve(problem)),
        lambda: ref.solve(mine, route="dual"),
    ):
        with pytest.raises(ref.InputError):
            misuse()


def test_the_parts_have_values_in_the_units_of_the_data():
    problem = ref.MultiTaskProblem(1e3 * X, y, TASKS, trace_squared=2, intercept=True)
    program, best = ref.program(problem, form="nuclear"), ref.solve(problem)
    program.W.value, program.intercept.value = best.W, best.intercept
    assert_allclose(program.scores.value, best.predict(1e3 * X, TASKS))
    assert program.loss.value + program.penalty.value == pytest.approx(best.certificate.upper)


def test_each_model_has_the_papers_variable():
    mtfl, mtrl = (
        ref.program(make(X, y, TASKS, 1))
        for make in (ref.MultiTaskProblem.mtfl, ref.MultiTaskProblem.mtrl)
    )
    assert (mtfl.D.shape, mtrl.Omega.shape) == ((4, 4), (3, 3))
    with pytest.raises(AttributeError, match="form='mtrl'"):
        _ = mtfl.Omega
    # With Ω = I / T, the penalty is T times a ridge.
    fixed = ref.solve(mtrl.subject_to(mtrl.Omega == np.eye(3) / 3))
    assert_allclose(fixed.W, ref.solve(ref.MultiTaskProblem.stl(X, y, TASKS, 3)).W, atol=1e-4)
    assert mtfl.with_penalty(cp.sum_squares(mtfl.W)).constraints == []


def test_a_program_prints_its_parts_and_not_its_data():
    program = ref.program(PROBLEMS["mtfl"])
    mine = program.with_loss(cp.sum(cp.abs(y - program.scores)))
    mine = mine.plus(cp.sum_squares(cp.Variable(2, "a_$b")))
    lines = [line[12:] for line in str(mine).splitlines()]
    assert lines[:3] == ["sum(abs(y - scores))", "+ 2 tr(W' D^+ W)", "+ sum_squares(a_$b)"]
    assert r"a\_\$b" in mine._repr_latex_()
    assert r"W^\top" in mine._repr_latex_()


def test_the_papers_similarity_as_a_function_gives_the_papers_optimum():
    for problem in PROBLEMS["labeling"], PROBLEMS["fridge"]:
        solution = ref.solve(ref.program(problem, similarity=dice))
        assert solution.certificate.upper == pytest.approx(ref.solve(problem).certificate.upper)


def test_mml_under_jaccard_is_judged_in_any_embedding_or_by_its_multipliers():
    program = ref.program(ref.LabelingProblem(X[:8], Y), similarity=jaccard)
    solution, sets = ref.solve(program), program.label_sets
    Q = np.linalg.qr(RANDOM.normal(size=(9, 8)))[0]
    own = {"embedding": (program.embedding @ Q.T)[::-1], "label_sets": sets[::-1]}
    assert ref.check(program, W=Q @ solution.W, **own)
    assert ref.check(program, W=1.1 * Q @ solution.W, **own).status == "fail"
    other = ref.solve(program.problem, route="primal")
    verdict = ref.check(program, W=other.W, embedding=other.embedding, label_sets=other.label_sets)
    assert verdict.causes == ("embedding",)

    program.cvxpy.solve(cp.CLARABEL)
    keys = [(int(i), tuple(np.flatnonzero(sets[k]).tolist())) for i, k in program.pairs]
    assert ref.check(program, alpha=dict(zip(keys, program.constraints[0].dual_value, strict=True)))
    assert ref.check(program, alpha=other.alpha).status == "fail"


@pytest.mark.parametrize(
    ("similarity", "message"),
    [
        (lambda A, B: len(A & B) / len(A), "not symmetric: it is 1 for {0}, {0, 1}"),
        (lambda A, B: len(A & B) / min(len(A), len(B)), "not positive semi-definite"),
        (lambda A, B: 1, "{}, {0} at distance 0"),
        (lambda A, B: np.inf, "not finite"),
        (lambda A, B: None, "returns None"),
        (3, "give a function"),
    ],
)
def test_a_similarity_that_is_no_inner_product_is_refused(similarity, message):
    with pytest.raises(ref.InputError, match=re.escape(message)):
        ref.program(PROBLEMS["labeling"], similarity=similarity)


@pytest.mark.parametrize(
    ("extend", "message"),
    [
        (lambda p: p.plus(cp.norm1(p.W) + cp.min(p.W)), r"term min\(W.* is concave"),
        (lambda p: p.plus(cp.sum(cp.log(1 + cp.abs(p.W)))), r"because of log\("),
        (lambda p: p.subject_to(cp.norm1(p.W) >= 1), "not convex"),
        (lambda p: p.plus(cp.abs(p.W)), r"shape \(4, 3\)"),
        (lambda p: p.plus(p.W >= 0), "subject_to"),
        (lambda p: p.subject_to(True), "bool"),
        (lambda p: p.plus(cp.Variable(integer=True)), "integers"),
        (lambda p: p.plus(cp.norm1(ref.program(p.problem).W)), "W of another program"),
        (lambda p: p.plus(cp.Parameter(name="lam", nonneg=True) * cp.norm1(p.W)), "lam has no"),
        (lambda p: p.plus(cp.normNuc(cp.Variable((600, 600)))), "semidefinite cone"),
        (lambda p: p.subject_to(p.W >= 1, p.W <= 7, p.W[0] <= 0), r"has 1.0 <= W and W\[0[^a]*; "),
        (lambda p: p.with_loss(cp.sum(p.scores)), r"unbounded: sum\(scores\)"),
        (lambda p: p.plus(cp.Variable(name="u")), "unbounded: u falls"),
    ],
)
def test_a_mistake_is_named(plain, extend, message):
    with pytest.raises(ref.InputError, match=message):
        ref.solve(extend(plain))


@pytest.mark.parametrize("loss", ["poisson", "multinomial"])
def test_a_papers_costs_are_never_unbounded_whatever_looks_like_a_ray(monkeypatch, loss):
    monkeypatch.setattr(Conic, "is_unbounded_along", lambda *_: True)
    problem = ref.MultiTaskProblem(X, (y > 0) * 2, loss=loss, ridge=1)
    optimum, paper = ref.solve(problem, route="primal").certificate.upper, ref.program(problem)
    doubled = paper.with_loss(2 * paper.loss).plus(cp.sum_squares(paper.W))
    assert ref.solve(doubled).certificate.upper == pytest.approx(2 * optimum)


def test_an_intercept_that_nothing_holds_is_unbounded():
    paper = ref.program(PROBLEMS["mtfl"])
    with pytest.raises(ref.InputError, match=r"unbounded: sum\(intercept\)"):
        ref.solve(paper.with_loss(cp.sum(paper.intercept)))


def test_a_distant_optimum_is_not_taken_for_a_ray(plain):
    u = cp.Variable()
    bounds = ref.solve(plain.plus(1e-12 * cp.square(u) + u)).certificate
    assert bounds.upper == pytest.approx(-1 / 4e-12)


def test_a_small_conflict_is_found_beside_large_targets():
    program = ref.program(ref.MultiTaskProblem(X, 1e12 * y, TASKS))
    with pytest.raises(ref.InputError, match="infeasible"):
        ref.solve(program.subject_to(cp.sum(program.W) >= 1e-3, cp.sum(program.W) <= 0))


def test_a_distant_feasible_set_is_not_taken_for_an_empty_one(plain):
    bounds = ref.solve(
        plain.with_loss(cp.sum_squares(plain.W)).subject_to(plain.W >= 1e9)
    ).certificate
    assert bounds.lower <= 12e18 <= bounds.upper


def test_an_optimum_may_be_negative_or_zero(plain):
    for shift in 0, -5:
        mine = plain.with_loss(cp.norm1(plain.W - 1) + shift)
        bounds = ref.solve(mine).certificate
        assert bounds.lower <= shift <= bounds.upper
        assert ref.check(mine, W=np.ones((4, 3)))
        assert ref.check(mine, W=np.full((4, 3), 1.001)).status == "fail"


def test_an_infimum_that_is_not_attained_is_said_to_be():
    program = ref.program(ref.MultiTaskProblem(X, X[:, 0] > 0, loss="logistic", ridge=1))
    with pytest.warns(ref.ConvergenceWarning, match="not be attained"):
        ref.solve(program.with_penalty(0))


def test_power_cones_are_bounded_too(plain):
    x = cp.Variable()
    mine = plain.with_loss(x + cp.sum_squares(plain.W)).subject_to(cp.PowCone3D(x, 1, 2, 0.25))
    bounds = ref.solve(mine).certificate
    assert bounds.lower <= 16 <= bounds.upper


def test_a_timestamp_beside_an_intercept_hides_no_better_optimum():
    raw = X * [10, 1e-4, 1, 1] + [1.7e9, 0, 0, 0]
    program = ref.program(ref.MultiTaskProblem(raw, y, TASKS, intercept=True))
    with_moderate_offset = ref.MultiTaskProblem(raw - [1.7e9, 0, 0, 0], y, TASKS, intercept=True)
    bounds = ref.solve(program.plus(0), tol=1e-5).certificate
    assert bounds.lower <= ref.solve(with_moderate_offset).certificate.upper <= bounds.upper


def test_importing_the_package_loads_no_cvxpy():
    code = "import sys, reference; reference.program; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
