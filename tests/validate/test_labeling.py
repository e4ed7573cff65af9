"""Verdicts on Maximal Margin Labeling and on ridge regression in F-space."""

import itertools
import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

import reference as ref

random = np.random.default_rng(5)
X, NEW = random.normal(size=(12, 5)), random.normal(size=(200, 5))
Y = X[:, :3] + random.normal(size=(12, 3)) > 0.3
SETS = np.array(list(itertools.product([0, 1], repeat=3)))
PROBLEM = ref.LabelingProblem(X, Y, C=1 / 3)
RIDGE = ref.FSpaceRidgeProblem(X, Y)


def factored(epsilon=0.0, sets=SETS):
    """A user's own embedding, from the eigenvectors of F + εI."""
    F = np.array([[ref.f_measure([A], [B]) for B in sets] for A in sets])
    values, vectors = np.linalg.eigh(F)
    return vectors * np.sqrt(values + epsilon)


def fit(C=1 / 3, normalized=True, sets=SETS, phi=None, neighbors=False):
    """A user's own solver of eq. (5). It returns alpha, and W with its embedding."""
    phi, keys, Z = factored(sets=sets) if phi is None else phi, [], []
    for i, k in itertools.product(range(len(X)), range(len(sets))):
        apart = (sets != Y[i]).sum(axis=1)
        if apart.min() == 0 < apart[k] and (apart[k] == 1 or not neighbors):
            u = phi[apart.argmin()] - phi[k]
            keys.append((i, tuple(np.flatnonzero(sets[k]))))
            Z.append(np.outer(u / (np.linalg.norm(u) if normalized else 1), X[i]).ravel())
    Z = np.array(Z)
    Q, a = Z @ Z.T, np.zeros(len(Z))
    a = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        a,
        jac=True,
        bounds=[(0, C)] * len(a),
        tol=1e-15,
    ).x
    free = (a > 0) & (a < C)
    a[free] += np.linalg.lstsq(Q[free][:, free], (1 - Q @ a)[free], rcond=1e-10)[0]
    explicit = {"W": (a @ Z).reshape(-1, 5), "embedding": phi, "label_sets": sets}
    return {"alpha": dict(zip(keys, a, strict=True))}, explicit


def outcome(problem=PROBLEM, **parts):
    verdict = ref.check(problem, **parts)
    return verdict.status, *verdict.causes


def test_an_independent_solver_passes_in_both_forms():
    for parts in fit():
        verdict = ref.check(PROBLEM, **parts)
        assert verdict
        assert verdict.distance < 1e-4
        assert outcome(**parts, objective=verdict.objective) == ("pass",)
        assert outcome(**parts, objective=verdict.objective + 1) == ("fail", "reported_objective")


def test_W_is_read_in_the_exact_embedding_by_default():
    assert ref.check(PROBLEM, W=fit(phi=ref.embedding(SETS))[1]["W"])


def test_rounded_multipliers_pass_by_the_dual():
    alpha = {key: round(value, 4) for key, value in fit()[0]["alpha"].items()}
    verdict = ref.check(PROBLEM, alpha=alpha)
    assert verdict
    assert "dual" in verdict.formula


def test_figures_match_a_problem_solved_by_hand():
    # With x = 2 and one label, W has norm 2α, the objective is 2α² + max(0, 1 - 4α), and α* = 1/4.
    verdict = ref.check(ref.LabelingProblem([[2.0], [0.0]], [[1], [1]]), alpha={(0, ()): 0.5})
    assert (verdict.objective, verdict.upper) == pytest.approx((1 + 1 / 2, 1 + 1 / 8))
    assert (verdict.suboptimality, verdict.distance) == pytest.approx((3, 1))


def test_clipping_to_C_cannot_make_multipliers_pass():
    problem = ref.LabelingProblem([[1.0]], [[1]], C=0.1)
    assert outcome(problem, alpha={(0, ()): 0.1}) == ("pass",)
    assert outcome(problem, alpha={(0, ()): 0.2}) == ("fail", "double_loss", "infeasible")


def test_rows_of_zeros_alone_have_an_optimum_of_zero():
    assert ref.check(ref.LabelingProblem([[0.0]], [[1]]), alpha={})
    assert ref.check(ref.LabelingProblem([[0.0]], [[1]]), W=[1e-9, 0])
    assert not ref.check(ref.LabelingProblem([[0.0]], [[1]]), W=[1, 0])


@pytest.mark.parametrize("form", [0, 1], ids=["alpha", "W"])
@pytest.mark.parametrize(
    ("cause", "changes"),
    [
        ("weight", {"C": 0.1}),
        ("half_loss", {"C": 1 / 6}),
        ("averaged_loss", {"C": 1 / 36}),
        ("no_normalizer", {"normalized": False}),
        ("no_empty_set", {"sets": SETS[1:]}),
        ("neighbors", {"neighbors": True}),
        ("similarity", {"phi": ref.embedding(SETS, similarity="cosine")}),
    ],
)
def test_solving_another_problem_is_named_and_nothing_else_is(form, cause, changes):
    on_the_way = ("unconverged",) * (cause == "weight")  # Ascent from 0 resembles a smaller C.
    assert outcome(**fit(**changes)[form]) == ("fail", cause, *on_the_way)


def test_all_rivals_are_named_where_neighbors_are_meant():
    assert outcome(replace(PROBLEM, rivals="neighbors"), **fit()[0]) == (
        "fail",
        "all_rivals",
        "infeasible",
    )


def test_noise_looks_unconverged():
    alpha, explicit = fit()
    noisy = {key: value * (0.8 if key[0] % 2 else 1) for key, value in alpha["alpha"].items()}
    assert outcome(alpha=noisy) == ("fail", "unconverged")
    assert outcome(**explicit | {"W": explicit["W"] + 0.01}) == ("fail", "unconverged")


def test_the_papers_embedding_is_not_failed_for_its_epsilon():
    assert outcome(**fit(phi=factored(1e-9))[1]) == ("pass",)
    assert outcome(**fit(phi=factored(1e-3))[1]) == ("undecided", "embedding")
    assert outcome(**fit(phi=factored(1e-3), C=0.3)[1])[0] == "fail"


def test_a_wrong_embedding_fails_a_right_W():
    assert outcome(**fit()[1] | {"embedding": 2 * factored()}) == ("fail", "embedding")


def test_a_part_of_W_that_no_label_set_sees_still_counts():
    W, phi = fit()[1]["W"], np.c_[factored(), np.zeros(8)]
    verdict = ref.check(PROBLEM, W=np.r_[W, np.ones((1, 5))], embedding=phi, label_sets=SETS)
    assert verdict.objective - verdict.upper == pytest.approx(5 / 2)


def test_a_sparse_alpha_past_the_limit_is_refused_before_it_is_formed():
    problem = ref.LabelingProblem(np.eye(2), np.eye(2, 40))
    with pytest.raises(ref.TooLargeError, match="above the limit"):
        ref.check(problem, alpha=sp.coo_array((2, 2**40)))


def test_nan_fails():
    assert outcome(alpha={(0, (0, 1, 2)): math.nan}) == ("fail", "not_finite")
    assert outcome(W=np.full((10, 5), math.nan)) == ("fail", "not_finite")


def test_any_member_of_a_tie_is_a_right_prediction():
    problem = ref.LabelingProblem([[1.0], [1.0]], [[1, 0], [0, 1]])
    assert ref.check(problem, predictions=[[1, 0], [0, 1]])
    assert ref.check(problem, predictions=[[1, 1]], X=[[0.0]])
    assert outcome(problem, predictions=[[1, 0], [0, 0]])[0] == "fail"


def test_a_near_tie_is_accepted_only_within_the_tolerance():
    problem = ref.LabelingProblem(np.eye(2), [[1], [0]])  # It predicts the label where x₁ > x₂.
    assert ref.check(problem, predictions=[[0]], X=[[1.0001, 1]])
    assert not ref.check(problem, predictions=[[0]], X=[[1.0001, 1]], tol=1e-10)


def test_wrong_predictions_are_explained():
    best = ref.solve(PROBLEM)
    other = ref.solve(replace(PROBLEM, rivals="neighbors")).predict(NEW)
    assert outcome(predictions=other, X=NEW) == ("fail", "neighbors", "predictions")
    never_empty = SETS[1:][best.scores(NEW, SETS[1:]).argmax(axis=1)]
    assert outcome(predictions=never_empty, X=NEW) == ("fail", "no_empty_set", "predictions")
    assert outcome(alpha=best.alpha, predictions=1 - best.predict(X)) == ("fail", "predictions")


def regress(ridge, phi):
    targets = phi[Y @ [4, 2, 1]]
    W = np.linalg.solve(X.T @ X + ridge * np.eye(5), X.T @ targets).T
    return {"W": W, "embedding": phi, "label_sets": SETS}


def test_ridge_regression_is_judged_in_the_users_embedding():
    verdict = ref.check(RIDGE, **regress(0.5, factored()))
    assert verdict
    assert verdict.distance < 1e-9
    assert outcome(RIDGE, **regress(1.7, factored())) == ("fail", "weight", "unconverged")
    assert outcome(RIDGE, **regress(6, factored())) == ("fail", "averaged_loss")
    assert outcome(RIDGE, **regress(0.5, factored(1e-3))) == ("undecided", "embedding")


def test_ridge_regression_is_judged_by_its_predictions():
    best = SETS[(NEW @ regress(0.5, factored())["W"].T @ factored().T).argmax(axis=1)]
    assert outcome(RIDGE, predictions=best, X=NEW) == ("pass",)
    assert outcome(RIDGE, predictions=1 - best, X=NEW) == ("fail", "predictions")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "W is missing; give W= or alpha="),
        ({"alpha": [1.0]}, "give a mapping"),
        ({"alpha": {(12, ()): 1.0}}, "rows from 0 to 11"),
        ({"alpha": {}, "W": [[1.0]]}, "not both"),
        ({"alpha": {}, "X": X}, "drop X"),
        ({"W": np.ones((5, 10))}, "looks transposed"),
        ({"W": np.ones((8, 5)), "embedding": np.eye(8)}, "go together"),
        ({"W": np.ones((3, 5)), "embedding": np.eye(3), "label_sets": np.eye(3)}, "each of the 8"),
        ({"predictions": Y[:3]}, "predictions has 3 rows"),
    ],
)
def test_bad_input_is_named(parts, message):
    with pytest.raises(ref.InputError, match=message):
        ref.check(PROBLEM, **parts)


@pytest.mark.thorough
def test_a_small_check_compiles_nothing(tmp_path):
    program = (
        "import reference as ref, scipy.sparse as sp;"
        "problem = ref.LabelingProblem(sp.csr_array([[1.0, 2], [3, 1]]), [[1, 0], [1, 1]]);"
        "assert ref.check(problem, alpha={(0, ()): 0.5}).status == 'fail'"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.rglob("*.nbi"))
