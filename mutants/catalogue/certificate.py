"""Mistakes to plant in `reference/certificate`."""

from functools import partial

from mutants.mutant import Mistakes, by_proof, by_test

_rows = partial(by_test, "certificate/test_row_weights")
_rounding = partial(by_test, "certificate/test_rounding")
_rigorous = partial(by_test, "certificate/test_rigorous_parts")
_proved = partial(by_test, "verifier/test_options")
_varied = partial(by_test, "certificate/test_variations")
NO_FALSE_BOUND = by_test("certificate/test_multitask", "no_candidate_gets_a_false_bound")
TIGHT_BOUNDS = by_test("certificate/test_multitask", "both_bounds_meet_the_optimum")
ANY_PENALTY = by_test(
    "certificate/test_penalties", "multi_task_bounds_close_at_the_optimum_and_hold_anywhere"
)
ANY_SUM = _varied("any_sum_closes_at_its_optimal_weights_alone")
UNCOVERED = _varied("least_squares_closes_with_no_penalty_to_cover_it")
REFUSALS = _varied("only_a_problem_with_no_optimum_is_refused")
ANY_TREE = by_test("certificate/test_weighted", "stage_1_closes_at_the_optimum_and_holds_anywhere")

_saturated = partial(by_test, "certificate/test_saturated")
UNLISTED = _saturated("the_bounds_are_equations_4_and_5_at_any_point")

MISTAKES: Mistakes = {
    "certificate/labeling/sweep.py": [
        ("a listed pair at its bound too", "+ 1]]] = False", "+ 1]]] &= True", UNLISTED),
        ("unlisted multipliers with no row weight", "problem.C * c", "problem.C + 0 * c", UNLISTED),
        (
            "an empty truth that W is not drawn to",
            "None] * truths",
            "None] * truths * (np.arange(L + 1) < L)",
            UNLISTED,
        ),
        (
            "slacks at the rounded scores",
            " - errors[rows]",
            "",
            _saturated("coefficients_that_cancel_are_allowed_for"),
        ),
    ],
    "certificate/labeling/formulas.py": [
        (
            "lost ½ in eq. (4)",
            "norm_squared / 2 + C",
            "norm_squared + C",
            by_proof("dual.weak_duality"),
        ),
        (
            "flipped sign in eq. (5)",
            "alpha_sum - norm",
            "alpha_sum + norm",
            by_proof("dual.lagrangian"),
        ),
        (
            "the truth counted as a rival",
            "L: 2**L - 1,",
            "L: 2**L,",
            by_proof("dual.zero_rows"),
        ),
    ],
    "certificate/labeling/listing.py": [
        (
            "the hinge of the mean for the chord",
            "best * (1 - drop / spread)",
            "max(0, best - drop)",
            by_proof("walk.chord"),
        ),
        (
            "a branch's best one entry short",
            "head[j + r] - head[j]",
            "head[j + r] - head[j + 1]",
            by_proof("walk.greatest"),
        ),
    ],
    "certificate/labeling/multipliers.py": [
        ("a listed 0 taken for unlisted", "zeros=zeros", "zeros=False", UNLISTED),
        (
            "α not held to C",
            "0, problem.C * problem.row_weights[alpha.rows])",
            "0, None)",
            by_test(
                "certificate/test_labeling", "an_infeasible_candidate_never_gives_a_false_bound"
            ),
        ),
        (
            "α's box without the row's weight",
            "problem.C * problem.row_weights[alpha.rows]",
            "problem.C",
            by_proof("code_samples.weighed"),
        ),
        (
            "keys sorted on one byte",
            "(*packed.T, alpha",
            "(packed[:, 0], alpha",
            _rigorous("a_repeated_key_cannot_get_round_the_cap"),
        ),
    ],
    "certificate/labeling/rounding.py": [
        (
            "the coefficients' errors count once",
            "2 * row_errors @ lengths",
            "row_errors @ lengths",
            by_test(
                "certificate/test_rounding",
                "the_careful_bound_on_mml_weights_covers_the_worst_error_and_no_more",
            ),
        ),
    ],
    "certificate/labeling/slack.py": [
        (
            "only the last batch's cut",
            "truncated or was_cut",
            "was_cut",
            _rigorous("a_cut_in_any_batch_marks_the_bound_as_truncated"),
        ),
    ],
    "certificate/fridge.py": [
        (
            "an error in W taken as of second order",
            "2 * np.sqrt(gap + 2 * ALLOWANCE * upper) + e",
            "e",
            by_test(
                "certificate/test_fridge",
                "the_rounding_of_weights_whose_coefficients_cancel_is_allowed_for",
            ),
        ),
        ("dual times the ridge", "image) / ridge", "image) * ridge", by_proof("ridge.lower_bound")),
        (
            "dual times the rows' weights",
            "Theta / c)",
            "Theta * c)",
            by_proof("weights.ridge_bound"),
        ),
    ],
    "certificate/labeling/bounds.py": [
        (
            "Σα taken as it is rounded",
            "alpha_sum * (1 - share)",
            "alpha_sum",
            _rounding("mml_bounds_enclose_the_optimum_of_one_sample"),
        ),
        (
            "eq. (4) taken as it is rounded",
            "upper * (1 + share)",
            "upper",
            _rounding("mml_bounds_enclose_the_optimum_of_one_sample"),
        ),
    ],
    "certificate/multitask/fenchel.py": [
        (
            "underflow ignored",
            "upper += TINY * (1 + s.sum())",
            "pass",
            _rounding("an_objective_that_underflows_is_not_taken_for_zero"),
        ),
        (
            "the intercepts' equality not restored",
            "part.feasible()",
            "part.g",
            by_test(
                "certificate/test_multitask", "balancing_the_classes_costs_the_square_of_the_error"
            ),
        ),
        (
            "conjugate's domain not restored",
            "s, loss.into_domain(y, g)",
            "s, g",
            NO_FALSE_BOUND,
        ),
    ],
    "certificate/multitask/regulariser.py": [
        ("v costs nothing", "(self.shared * v * v)", "(0 * v * v)", ANY_PENALTY),
    ],
    "certificate/multitask/conjugate.py": [
        (
            "tasks' parts of N pooled by size",
            "abs(N.value.sum(axis=1))",
            "abs(N.value).sum(axis=1)",
            by_proof("code_sparse.shared"),
        ),
        ("the dual gains nothing from v", " + t * t * of_v)", ")", ANY_PENALTY),
        ("bounds charge nothing", ") + support)", "))", ANY_SUM),
        ("flows cost nothing", "squares += graph.conjugate(F).sum()", "pass", ANY_SUM),
    ],
    "certificate/multitask/structure.py": [
        (
            "a flow at half its cost",
            "4 * self.weights",
            "8 * self.weights",
            by_proof("variations.graph"),
        ),
        ("the far bound", "B > 0, self.upper", "B > 0, self.lower", by_proof("variations.box")),
    ],
    "certificate/multitask/uncovered.py": [
        (
            "a change that leaves the domain",
            ".all(axis=1)]]] = True",
            ".all(axis=1)]]] = False",
            _varied("a_dual_point_that_cannot_be_repaired_within_the_domain_is_not_used"),
        ),
        (
            "the box takes no remainder",
            "E - rest + total,",
            "E - rest,",
            by_proof("variations.remainder"),
        ),
    ],
    "certificate/multitask/equations.py": [
        (
            "one forest for all groups",
            "self.group[i] * m + self.X.rows[i]",
            "self.X.rows[i]",
            by_test("test_shared_rows", "a_forest_of_the_shared_rows_has_the_rank_of_them_all"),
        ),
        (
            "the rank in floats",
            "exact_gram(A if len(A) >= A.shape[1] else A.T).rank()",
            "np.linalg.matrix_rank(A)",
            _varied("columns_that_are_dependent_only_to_rounding_get_no_false_bound"),
        ),
    ],
    "certificate/multitask/recession.py": [
        (
            "the linear program is trusted",
            "    level = fixed |",
            "    return True\n    level = fixed |",
            REFUSALS,
        ),
    ],
    "certificate/multitask/bounds.py": [
        (
            "task_mean counts rows, not weights",
            "math.fsum(c)",
            "len(c)",
            _rows("integer_weights_equal_repeated_rows_in_multi_task_learning"),
        ),
    ],
    "certificate/multitask/domains.py": [
        (
            "rows on the domain's edge are shifted too",
            "np.minimum(self.room(y, g), typical)",
            "typical",
            by_test("certificate/test_losses", "balancing_leaves_the_rows_on_the_edge_alone"),
        ),
        (
            "the witness is not balanced exactly",
            "if intercept and (surplus := G.sum()):",
            "if surplus := 0:",
            by_test("certificate/test_losses", "the_witness_is_exactly_feasible"),
        ),
    ],
    "certificate/multitask/losses.py": [
        (
            "a hinge that is not squared",
            "y * z) ** 2)",
            "y * z))",
            by_proof("variations.squared_hinge"),
        ),
        (
            "Poisson's conjugate without -g",
            "abs(g))) - g)",
            "abs(g))))",
            by_proof("variations.poisson"),
        ),
        ("conjugate of ½(y - z)²", "(y + g / 4)", "(y + g / 2)", by_proof("losses.squared_loss")),
        (
            "logistic conjugate at yg",
            "negative_entropy(-y * g)",
            "negative_entropy(y * g)",
            by_proof("losses.logistic"),
        ),
        ("softmax conjugate of g alone", "0, y + g))", "0, g))", by_proof("losses.softmax")),
        ("Huber loss with a jump", "size - within))", "size - size))", by_proof("losses.huber")),
        (
            "Huber domain twice as wide",
            "-2 * self.delta, 2 * self.delta",
            "-4 * self.delta, 4 * self.delta",
            by_proof("losses.huber"),
        ),
        (
            "flipped hinge conjugate",
            "return (y * g).sum",
            "return (-y * g).sum",
            by_proof("losses.hinge"),
        ),
    ],
    "certificate/multitask/penalties.py": [
        (
            "a norm without its square",
            "total * total",
            "total",
            by_proof("variations.squared_mixed_norm"),
        ),
        ("ℓ2,1 over columns", ".at(lengths(sigma))", ".at(lengths(sigma.T))", ANY_PENALTY),
        (
            "ℓ1 without its absolute value",
            "l1 * abs(sigma)",
            "l1 * sigma",
            by_proof("sparse.one_row"),
        ),
        (
            "a scale above the chord",
            "(1 - start) * (weight",
            "(weight",
            by_proof("sparse.feasible"),
        ),
        (
            "conjugate over 8 times the weight",
            "(4 * weight)",
            "(8 * weight)",
            by_proof("shrinkage.any_threshold"),
        ),
        (
            "dual value adds R*",
            "- whole]",
            "+ whole]",
            by_proof("dual.three_scales"),
        ),
        (
            "Frobenius for spectral norm",
            "u.max(keepdims=True), self.square",
            "u, self.square",
            TIGHT_BOUNDS,
        ),
    ],
    "certificate/weighted.py": [
        (
            "a row counted in full for each task",
            "leaves, c[rows] / nodes[rows]",
            "leaves, c[rows]",
            ANY_TREE,
        ),
        (
            "a row pays only its node's own gate",
            "member @ sp.csr_array(problem.paths, dtype=float)",
            "1.0 * member",
            by_proof("code_tree.tree"),
        ),
        ("stage 2 always nested", '"joint": False', '"joint": True', by_proof("code_tree.tree")),
        (
            "a family's gate weighs a whole row",
            "s = c[rows] * (total / nodes[rows])",
            "s = c[rows]",
            ANY_TREE,
        ),
    ],
    "certificate/multitask/scores.py": [
        (
            "the extras' sums are taken as exact",
            "+ 2) * UNIT) + doubt",
            "+ 2) * 0) + doubt",
            by_test(
                "certificate/test_scores",
                "the_adjoint_encloses_the_exact_sums_of_features_and_extras",
            ),
        ),
        (
            "the table's scores are read task by task",
            "self.X.rows * self.T + self.task",
            "self.task * self.X.table.shape[0] + self.X.rows",
            by_test("test_shared_rows", "a_matrix_y_has_the_optimum_of_its_stacked_form"),
        ),
    ],
    "certificate/rounding.py": [
        (
            "what an addition loses is dropped",
            "    value += lost\n",
            "",
            by_test("test_shared_rows", "scores_that_cancel_their_targets_are_enclosed"),
        ),
        (
            "rounding to nearest",
            "nearest if nearest <= x",
            "nearest if True",
            _rigorous("rounding_gives_the_two_nearest_floats"),
        ),
    ],
    "certificate/witness/multitask.py": [
        ("flows without the remainder", "flows + rest", "flows", UNCOVERED),
        (
            "θ rounded up",
            "limit), 52)",
            "limit), 52) * (1 + Fraction(1, 2**50))",
            _rigorous("a_dual_point_is_scaled_into_the_ball_of_the_trace_norm"),
        ),
    ],
    "certificate/witness/statement.py": [
        (
            "a tree written upside down",
            "[names[child], names[parent]]",
            "[names[parent], names[child]]",
            _proved("tree_bounds_hold_the_optimum_of_the_likelihood_written_out"),
        ),
    ],
}
