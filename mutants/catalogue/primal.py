"""Mistakes to plant in `reference/primal`."""

from functools import partial

from mutants.mutant import Mistakes, by_proof, by_test

_routes = partial(by_test, "test_option_routes")
MML_ROUTES = by_test("test_labeling_routes", "the_routes_agree_in_objective_and_scores")
HINGE_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[hinge]")
LOGISTIC_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[logistic]")
SQUARED_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[squared]")
SHARED_ROUTES = _routes("the_routes_agree_on_shared_weights[multinomial]")
SPARSE_ROUTES = _routes("the_routes_agree_on_sparse_penalties[multinomial]")
TREE_ROUTES = _routes("the_routes_agree_on_stage_1_of_a_tree")
LABEL_ROUTES = _routes("the_routes_agree_on_weighted_label_sets[LabelingProblem]")
FORMS = by_test("test_multitask_routes", "mtfl_and_mtrl_are_one_problem_with_different_covariances")

MISTAKES: Mistakes = {
    "primal/embedding.py": [
        (
            "size factor off by one",
            "(s - k + 1) / (s + k)",
            "(s - k) / (s + k)",
            by_proof("space.size_vectors"),
        ),
        (
            "∅ embedded at the origin",
            "[sizes == 0, product",
            "[sizes < 0, product",
            by_proof("code_space.assembled"),
        ),
    ],
    "primal/labeling.py": [
        ("lost ½", "cp.sum(cp.square(W)) / 2)", "cp.sum(cp.square(W)))", MML_ROUTES),
        (
            "margin without its normaliser",
            "differences / np.linalg.norm(differences, axis=1, keepdims=True)",
            "differences",
            MML_ROUTES,
        ),
        ("neighbours two labels away", "distance == 1}", "distance == 2}", MML_ROUTES),
        ("one C for every row", "problem.row_weights[i]", "np.ones(len(i))", LABEL_ROUTES),
    ],
    "primal/fridge.py": [
        (
            "ridge with a ½",
            ", problem.ridge * cp.",
            ", problem.ridge / 2 * cp.",
            by_test("primal/test_fridge", "the_program_agrees_with_the_closed_form"),
        ),
    ],
    "primal/losses.py": [
        (
            "hinge without y, as printed",
            "return cp.pos(1 - cp.multiply(Y, Z))",
            "return cp.pos(1 - Z)",
            HINGE_ROUTES,
        ),
        ("flipped logistic sign", "logistic(-cp.", "logistic(cp.", LOGISTIC_ROUTES),
    ],
    "primal/penalties.py": [
        ("trace norm not squared", "cp.square(cp.normNuc(W))", "cp.normNuc(W)", SQUARED_ROUTES),
        ("tr D = d", "cp.trace(D) == 1}", "cp.trace(D) == W.shape[0]}", FORMS),
        (
            "ℓ2,1 over tasks",
            ": cp.sum(cp.norm(W, 2, axis=1)",
            ": cp.sum(cp.norm(W, 2, axis=0)",
            SPARSE_ROUTES,
        ),
        ("ℓ1 as the matrix norm", "cp.sum(cp.abs(W))", "cp.norm(W, 1)", SPARSE_ROUTES),
    ],
    "primal/multitask.py": [
        (
            "R of v + u, not of u",
            "terms(problem, U, form,",
            "terms(problem, linear.W, form,",
            SHARED_ROUTES,
        ),
    ],
    "primal/weighted.py": [
        ("no gates above a row's node", "below[:, None, c]", "np.eye(N)[:, None, c]", TREE_ROUTES),
    ],
    "primal/solving/scaling.py": [
        (
            "collinear columns left as they are",
            "COLLINEAR = 0.1",
            "COLLINEAR = 0.0",
            by_test(
                "programs/test_front_end", "a_timestamp_beside_an_intercept_hides_no_better_optimum"
            ),
        ),
    ],
    "primal/solving/valuing.py": [
        (
            "violations overlooked",
            "if not violations and math.isfinite",
            "if math.isfinite",
            by_test("programs/test_checking", "a_violation_is_reported_apart_from_the_objective"),
        ),
    ],
    "primal/solving/stage2.py": [
        (
            "stage 2's gradient without the posterior",
            "c[:, None] * posterior",
            "c[:, None] * np.ones_like(posterior)",
            by_proof("code_model.gradients"),
        ),
    ],
}
