"""Wrong solvers are rejected for the right reason, and correct ones never are."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import reference as ref
from reference.testing import SolverFailure, check_solver
from reference.validate.results.presets import MODELS, PRESETS
from reference.validate.vectors import answers, cases, generated
from tests.conformance import mistakes, solvers

ON_REQUEST = [name for name in PRESETS if name not in cases.USUAL and generated.shapes(name)]
ON_REQUEST = [name for name in ON_REQUEST if "malsar" not in name]
ON_REQUEST += ["malsar.Least_L21", "malsar.Logistic_Lasso"]
WRONG = [
    ("mtfl", "half_loss"),
    ("mtfl", "averaged_loss"),
    ("mtfl", "plain_trace"),
    ("mtfl", "independent_tasks"),
    ("mtfl", "inverted_weight"),
    ("mtfl", "transposed"),
    ("mtfl", "unconverged"),
    ("argyriou.mtfl", "subspace"),
    ("mtrl", "no_ridge"),
    ("stl", "zero_one_labels"),
    ("stl", "penalized_intercept"),
    ("malsar.Least_Trace", "double_loss"),
    ("malsar.Least_Trace", "squared_trace"),
    ("malsar.Logistic_Trace", "flipped_labels"),
    ("rmtl.regression", "summed_loss"),
    ("zhang.mtrl", "no_intercept"),
    ("wmtl", "column_order"),
    ("wmtl", "independent_tasks"),
    ("mml", "half_loss"),
    ("mml", "averaged_loss"),
    ("mml", "no_normalizer"),
    ("mml", "neighbors"),
    ("mml", "similarity"),
    ("fridge", "averaged_loss"),
    ("l21", "other_norm"),
    ("l1", "half_loss"),
    ("multitask.shared", "no_shared"),
    ("multitask.weights", "weights_ignored"),
    ("wmtl.weights", "weights_normalized"),
    ("mml.weights", "weights_ignored"),
    ("fridge.weights", "weights_normalized"),
    ("wmtl.tree", "flat_tree"),
]
# With one sample and one label, this comes to W = 0.
WRONG_BUT_VAGUE = ["no_empty_set"]


def checked(model, bug=None):
    return check_solver(mistakes.solver(model, bug), model)


def failure(model, bug):
    with pytest.raises(SolverFailure) as caught:
        checked(model, bug)
    return caught.value


@pytest.mark.thorough
@pytest.mark.parametrize(("model", "bug"), WRONG)
def test_a_vector_rejects_a_wrong_solver_and_the_cause_comes_first(model, bug):
    found = failure(model, bug)
    assert found.verdict.status == "fail"
    place = found.verdict.causes.index(bug)
    assert place == 0 or found.verdict.findings[place].twin
    (vector,) = (case for case in cases.shipped() if case.id == found.id)
    assert bug in vector.record["exposes"]


@pytest.mark.thorough
@pytest.mark.parametrize(("model", "bugs"), mistakes.BY_MODEL.items())
def test_a_term_s_own_vectors_pass_a_right_solver_and_reject_each_wrong_one(model, bugs):
    own = cases.select([model], {})
    passed = check_solver(mistakes.solver(model), model, skip=list(generated.shapes(model)))
    assert sorted(passed) == [case.id for case in own]
    for bug in bugs:
        aimed = [case for case in own if bug in case.record["exposes"]]
        assert aimed
        for case in aimed:
            answer = case.call(mistakes.solver(model, bug), **case.parameters)
            assert answers.judge(case, answer, 1e-6, diagnose=False).status == "fail"


@pytest.mark.thorough
@pytest.mark.parametrize("bug", WRONG_BUT_VAGUE)
def test_a_larger_problem_names_a_cause_that_the_smallest_cannot(bug):
    found = failure("mml", bug)
    assert (found.id, found.verdict.status) == ("mml-001", "fail")
    small = [c for c in generated.generate("mml", {}, 0) if not generated.is_large(c.id)]
    (case,) = (case for case in small if case.id in str(found))
    answer = mistakes.solver("mml", bug)(*case.data().values(), **case.parameters)
    verdict = answers.judge(case, answer, 1e-6)
    assert verdict.causes[0] == bug
    assert verdict.diagnosis[0] in str(found)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "model", [*MODELS, *ON_REQUEST, "rmtl.regression", "malsar.Logistic_Trace"]
)
def test_the_same_solvers_pass_with_no_mistake_planted(model):
    assert len(checked(model)) >= 12


@pytest.mark.thorough
def test_the_alternation_passes_once_it_perturbs_d():
    for case in cases.select(["argyriou.mtfl"], {}):
        W = solvers.alternating(*case.data().values(), case.parameters["gamma"])
        assert answers.judge(case, {"W": W}, 1e-6)


@pytest.mark.thorough
@pytest.mark.parametrize("route", ["primal", "dual"])
@pytest.mark.parametrize("model", MODELS)
def test_both_routes_pass(model, route):
    def fit(problem):
        solution = ref.solve(problem, route=route)
        if model == "mml" and route == "dual":
            return solution.alpha
        names = ("W", "intercept", "embedding", "label_sets")
        return {name: getattr(solution, name, None) for name in names}

    assert len(check_solver(fit, model)) >= 15


@pytest.mark.thorough
def test_scikit_learn_passes_task_by_task():
    def fit(X, y, tasks, lam, loss, fit_intercept=False):
        shared = {"fit_intercept": fit_intercept, "tol": 1e-10, "max_iter": 100_000}
        if loss == "squared":
            model = Ridge(lam, **shared)
        elif loss == "hinge":
            model = LinearSVC(C=1 / (2 * lam), loss="hinge", random_state=0, **shared)
        else:
            model = LogisticRegression(C=1 / (2 * lam), **shared)
        W, b = [], []
        for t in np.unique(tasks):
            model.fit(X[tasks == t], y[tasks == t])
            W.append(np.atleast_2d(model.coef_))
            b.append(np.broadcast_to(model.intercept_, len(W[-1])))
        return np.vstack(W).T, np.concatenate(b)

    assert "stl-008" in check_solver(fit, "stl", loss=["squared", "logistic", "multinomial"])
    assert "stl-007" in check_solver(fit, "stl", loss="hinge", fit_intercept=False)
    with pytest.raises(SolverFailure) as caught:  # Its manual says that liblinear does this.
        check_solver(fit, "stl", loss="hinge", fit_intercept=True)
    assert caught.value.verdict.causes[0] == "penalized_intercept"


@pytest.mark.parametrize("form", ["matrix", "table"])
@pytest.mark.thorough
def test_alpha_may_come_as_an_array(form):
    def fit(X, Y, C, label_sets):
        column = {tuple(np.flatnonzero(A)): k for k, A in enumerate(label_sets)}
        matrix, table = np.zeros((len(X), len(label_sets))), []
        for (row, rival), value in solvers.labeling(X, Y, C).items():
            matrix[row, column[rival]] = value
            table.append([row, *label_sets[column[rival]], value])
        return {"alpha": matrix if form == "matrix" else np.array(table)}

    assert "mml-001" in check_solver(fit, "mml", skip="generated-*")
