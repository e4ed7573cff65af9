"""Mistakes to plant in `reference/validate`."""

from mutants.mutant import Check, Mistakes, by_test


def other(name: str) -> Check:
    return by_test("validate/test_other_problems", name)


def multitask(name: str) -> Check:
    return by_test("validate/test_multitask", name)


def varied(name: str) -> Check:
    return by_test("validate/test_variations", name)


def certainty(name: str) -> Check:
    return by_test("certificate/test_certainty", name)


def saturated(name: str) -> Check:
    return by_test("certificate/test_saturated", name)


MISTAKES: Mistakes = {
    "validate/labeling/candidates.py": [
        (
            "a distance from the listed multipliers alone",
            "if type(ours) is not LabelingSolution:",
            "if False:",
            saturated("multipliers_are_judged_without_listing_ours"),
        ),
    ],
    "validate/labeling/predictions.py": [
        (
            "a prediction refuted as if its unlisted multiplier were 0",
            "predicted, Y) < 1)] = 0",
            "predicted, Y) < 0)] = 0",
            saturated("predictions_are_judged_without_listing_the_multipliers"),
        ),
    ],
    "certificate/certainty.py": [
        (
            "a radius that takes MML for twice as convex",
            "return 1 / 2 if",
            "return 1 if",
            certainty("the_radius_is_attained_where_the_objective_is_its_own_quadratic"),
        ),
        (
            "a radius that takes any intercept for the only one",
            "np.where(is_shown, shifts, math.inf)",
            "shifts",
            certainty("an_intercept_that_is_not_unique_leaves_the_predictions_uncertain"),
        ),
        (
            "a radius whose rules leave the gap out of the dual's ball",
            "math.sqrt(2 * L * gap) + L",
            "L",
            certainty("a_wrong_zero_is_not_ruled_out"),
        ),
    ],
    "validate/multitask/judge.py": [
        (
            "a verdict that forgives any violation that costs little",
            "if is_large or abs",
            "if abs",
            varied("only_rounding_may_cross_a_bound"),
        ),
        (
            "a verdict that forgives a tiny violation that changes the objective",
            " or abs(value - within) > tol * scale",
            "",
            varied("a_violation_at_the_level_of_rounding_fails_if_a_huge_feature_makes_it_count"),
        ),
    ],
    "validate/optimum.py": [
        (
            "a verdict that passes on the lower bound of the suboptimality",
            "if self.high + ROUNDING <= tol:",
            "if self.low + ROUNDING <= tol:",
            multitask("a_right_answer_is_undecided_while_the_optimum_is_unknown"),
        ),
        (
            "a verdict that trusts the bounds of a given optimum",
            "certificate=api.certify(problem, solution)",
            "certificate=solution.certificate",
            by_test(
                "validate/test_no_false_pass",
                "a_solution_for_another_problem_cannot_make_its_own_answer_pass",
            ),
        ),
    ],
    "validate/mistakes.py": [
        (
            "a verdict that names another problem and still passes",
            '[*found, WITHIN_TOLERANCE], "fail")',
            "[*found, WITHIN_TOLERANCE])",
            other("any_other_weight_is_read_off_within_the_tolerance"),
        ),
        (
            "a verdict that is lost when the diagnosis runs out of memory",
            "except SURVIVED:  # Above all",
            "except Unaffordable:  # Above all",
            other("a_diagnosis_that_breaks_down_costs_no_verdict"),
        ),
    ],
    "validate/multitask/answer.py": [
        (
            "a verdict that trusts one choice of the derivatives at the kinks",
            " or self._is_loose()",
            "",
            other("a_hard_margin_that_is_optimal_for_several_weights_passes"),
        ),
        (
            "a verdict that takes slow convergence for another weight",
            "bent * (bent @ r) / (bent @ bent)",
            "0 * bent",
            other("descent_on_orthogonal_features_passes_though_each_iterate_solves_another_ridge"),
        ),
    ],
    "validate/multitask/conditions.py": [
        (
            "a verdict whose conditions leave out the rows' weights",
            "-term.s[:, None] * g",
            "-g",
            multitask("a_column_of_ones_is_named"),
        ),
        (
            "a verdict whose constraint takes its part only once",
            "for _ in range(MAX_ROUNDS):",
            "for _ in range(1):",
            other("bounds_are_named_although_the_optimum_has_lost_rank"),
        ),
        (
            "a verdict that measures the residual of a flat loss in other units",
            "max(size, norm(weighed) / WORST) or 1",
            "size or 1",
            other("a_loss_that_has_gone_flat_explains_nothing"),
        ),
        (
            "a verdict that takes the weights of large features for zeros",
            "if self.penalty.has_kinks and",
            "if False and",
            varied("another_delta_is_read_off_on_features_of_unlike_sizes"),
        ),
    ],
    "validate/multitask/places.py": [
        (
            "a verdict that frees tied columns altogether",
            "is_weight * (A - A @ mean)",
            "is_weight * (A @ mean)",
            other("a_constraint_is_named_by_the_entries_that_it_holds"),
        ),
    ],
    "validate/runs.py": [
        (
            "a verdict on a run that reads its whole second half",
            "errors[-max(2 + ripples, len(errors) // 8) :]",
            "tail",
            other("a_run_at_widening_budgets_has_stalled_once_its_last_iterates_agree"),
        ),
    ],
}
