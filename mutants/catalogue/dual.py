"""Mistakes to plant in `reference/dual`."""

from functools import partial

from mutants.mutant import Mistakes, by_proof, by_test

_routes = partial(by_test, "test_option_routes")
SHARED_ROUTES = _routes("the_routes_agree_on_shared_weights[multinomial]")
WORKING_SET = _routes("a_working_set_of_features_finds_the_optimum_of_all[False-squared]")
OWN_SCALES = _routes("the_routes_agree_where_each_feature_is_given_its_own_scale")
TREE_ROUTES = _routes("the_routes_agree_on_stage_1_of_a_tree")
LABEL_ROUTES = _routes("the_routes_agree_on_weighted_label_sets[LabelingProblem]")
_ascent = partial(by_test, "dual/test_ascent")
_variations = partial(by_test, "dual/test_variations")
EVERY_METHOD = _variations("every_method_solves_every_sum[squared-graph-direct]")
WIDE = _variations("a_working_set_respects_a_graph_and_bounds")
_interior = partial(by_test, "dual/test_interior")
VARIANCES = by_test("dual/test_multitask", "newtons_method_on_the_variances_needs_no_other")

MISTAKES: Mistakes = {
    "dual/labeling/kernel.py": [
        (
            "Dice without its 2",
            "return 2 / (s + t)",
            "return 1 / (s + t)",
            by_proof("measure.harmonic_mean"),
        ),
        (
            "normaliser without its 2",
            "return 2 * (1 - F)",
            "return 1 - F",
            by_proof("dual.dual_kernel"),
        ),
        ("flipped sign in eq. (5)", "+ F_rivals", "- F_rivals", by_proof("dual.dual_kernel")),
        (
            "F(∅, ∅) = 0",
            "M[0, 0] = 1",
            "M[0, 0] = 0",
            by_proof("measure.conventions"),
        ),
        (
            "∅ has no cell",
            "marked[:, -1] |= sizes_of(sets) == 0",
            "pass",
            by_proof("measure.conventions"),
        ),
    ],
    "dual/labeling/block.py": [
        (
            "a block's multipliers stay off 0",
            "< point.s, 0, point.alpha)",
            "< 0, 0, point.alpha)",
            _ascent("a_block_is_solved_whatever_its_scale_with_multipliers_at_their_bounds"),
        ),
    ],
    "dual/labeling/constraints.py": [
        (
            "weights are rounded one by one",
            "HARMLESS = 1e-12",
            "HARMLESS = 1",
            _interior("weights_are_rounded_so_that_their_errors_cancel"),
        ),
    ],
    "dual/labeling/interior.py": [
        (
            "multipliers are never repaired",
            "GENTLE = 0.3",
            "GENTLE = 0",
            _interior("multipliers_that_lag_behind_w_are_repaired"),
        ),
    ],
    "dual/labeling/ascent.py": [
        (
            "W never catches up",
            "self.moved.lag[:] *= 1 - self.rho",
            "self.moved.lag[:] *= 1",
            _ascent("the_lag_dies_away_by_itself"),
        ),
        (
            "a step reaches no other size",
            "change * M[size, s]",
            "change * M[size, s] * (s == size)",
            _ascent("single_precision_limits_neither_the_gap_nor_the_scale[tall-1]"),
        ),
    ],
    "dual/labeling/search.py": [
        (
            "∅ is never a rival",
            "for s in range(L + 1):",
            "for s in range(1, L + 1):",
            by_test("dual/test_search", "the_search_equals_brute_force"),
        ),
    ],
    "dual/labeling/sweep.py": [
        (
            "the summed pairs forget their truths",
            "self.space.truths * totals -",
            "-",
            by_test(
                "dual/test_smoothing", "a_sweep_accounts_for_every_pair_once[all-sampled-dice]"
            ),
        ),
    ],
    "dual/labeling/smoothing.py": [
        (
            "the listed pairs lose their centres",
            "centres[now] = self.centres[before]",
            "centres[now] = 2 * near.C[now]",
            by_test("dual/test_smoothing", "it_holds_few_of_the_multipliers_that_are_not_zero"),
        ),
    ],
    "dual/labeling/solver.py": [
        (
            "huge features are smoothed first",
            "EXTREME = 100, 1e3, 1e8",
            "EXTREME = 100, 1e3, 1e80",
            _interior("a_larger_table_of_huge_features_is_written_out_at_once"),
        ),
        (
            "C times the weight's root",
            "problem.C * problem.row_weights",
            "problem.C * problem.row_weights**0.5",
            LABEL_ROUTES,
        ),
    ],
    "dual/fridge.py": [
        (
            "ridge squared",
            "gram(X, wide)), ridge)",
            "gram(X, wide)), ridge**2)",
            by_test("dual/test_fridge", "the_closed_form_is_least_squares_on_the_embedding"),
        ),
        (
            "every copy of a row left out",
            "share = 1 / np.maximum(c, 1)",
            "share = np.ones(len(c))",
            by_test(
                "dual/test_fridge", "leaving_out_a_weighted_row_leaves_out_one_copy_or_all_there_is"
            ),
        ),
    ],
    "dual/multitask/gap.py": [
        (
            "a lucky rounding is believed",
            "NOISE = 2e-15",
            "NOISE = 0",
            by_test(
                "test_multitask_scales", "a_lucky_rounding_of_the_gradient_does_not_end_a_solve"
            ),
        ),
    ],
    "dual/multitask/direction.py": [
        (
            "no factorisation when conjugate gradients stall",
            "if iteration == E.size:",
            "if iteration < 0:",
            by_test(
                "dual/test_weighted", "stage_2_converges_where_rounding_defeats_conjugate_gradients"
            ),
        ),
    ],
    "dual/multitask/losses.py": [
        (
            "gradient without its 2",
            "G = 2 * self.s * (Z",
            "G = self.s * (Z",
            by_proof("code_losses.evaluated"),
        ),
        (
            "hinge multiplier above 1",
            "np.minimum(-self.y, 0), np.maximum(-self.y, 0)",
            "np.minimum(-2 * self.y, 0), np.maximum(-2 * self.y, 0)",
            by_test(
                "dual/test_multitask", "the_methods_for_large_sparse_data_find_the_same_optimum"
            ),
        ),
    ],
    "dual/multitask/penalties.py": [
        (
            "conjugate over 2α",
            "/ (4 * self.alpha)",
            "/ (2 * self.alpha)",
            by_proof("code_penalty.evaluated"),
        ),
        (
            "ridge halved in shrinkage",
            "0), rho + 2 * self.gamma",
            "0), rho + self.gamma",
            by_proof("code_penalty.evaluated"),
        ),
        ("the ridge dropped beside a norm", "gamma=gamma)", "gamma=0)", OWN_SCALES),
    ],
    "dual/multitask/mixture.py": [
        (
            "the normalisers left out of the gradient",
            "by_node - g * by_parent",
            "by_node",
            by_proof("routes.objectives"),
        ),
        (
            "inner gates not normalised",
            "for nodes in self.siblings:",
            "for nodes in self.siblings[::2]:",
            by_test(
                "dual/test_weighted", "stage_2_of_a_nested_tree_is_stationary_for_the_certificate"
            ),
        ),
    ],
    "dual/multitask/model.py": [
        ("v's gradient without its 2", "+= 2 * self.shared *", "+= self.shared *", SHARED_ROUTES),
    ],
    "dual/multitask/tables.py": [
        (
            "missing targets are the last ones",
            "G[self.cells] = observed",
            "G[: len(observed)] = observed",
            by_test("test_shared_rows", "a_matrix_y_has_the_optimum_of_its_stacked_form"),
        ),
        (
            "the scores of alike tasks interleaved",
            "(W @ X.T).reshape",
            "(W @ X.T).T.reshape",
            _routes("tasks_with_the_same_rows_have_the_optimum_that_they_have_apart[squared]"),
        ),
    ],
    "dual/multitask/variances.py": [
        ("the Hessian of η without the others", "K = H - Z.T @ Z", "K = H", VARIANCES),
        ("the variances are precisions", "np.diag(1 / eta[used])", "np.diag(eta[used])", VARIANCES),
    ],
    "dual/floats.py": [
        (
            "a product without its small parts",
            "X1 @ (W - W1) + (X - X1) @ W",
            "X1 @ (W - W1) + (X - X1) @ W1",
            by_test("test_multitask_scales", "floats_are_found_whose_errors_cancel"),
        ),
    ],
    "dual/multitask/descent.py": [
        (
            "no room for the rounding of the gradient",
            "point.spared(point.multipliers[0], ROOM)",
            "point.multipliers[0]",
            by_test("test_multitask_scales", "stage_2_is_stationary_on_extreme_tables"),
        ),
    ],
    "dual/multitask/solver.py": [
        (
            "task_mean over rows, not weights",
            "np.bincount(task, c)[task] if",
            "np.bincount(task)[task] if",
            by_test("dual/test_plain", "proximal_steps_find_the_optimum_under_every_option"),
        ),
    ],
    "dual/multitask/form.py": [
        (
            "features rotated under ℓ2,1",
            "_allows_rotation(SingularValues) and",
            "_allows_rotation(SingularValues, Lengths) and",
            WORKING_SET,
        ),
    ],
    "dual/multitask/direct.py": [
        (
            "no room for the rounding of G",
            "ROOM = 1e-2",
            "ROOM = 0",
            by_test("test_multitask_scales", "the_dual_point_leaves_room_for_a_large_feature"),
        ),
    ],
    "dual/multitask/multipliers.py": [
        (
            "rounding moves W where the loss is flat",
            "OF_GRADIENT = 1e-22, 1e-13",
            "OF_GRADIENT = 1e-22, 0",
            _variations("no_penalty_gives_the_least_norm_solution"),
        ),
    ],
    "dual/multitask/terms.py": [
        ("edge weights squared", "] * weights)", "] * weights**2)", EVERY_METHOD),
        (
            "the bounds of other features",
            "self.lower[:, columns]",
            "self.lower[:, : len(columns)] * 0",
            WIDE,
        ),
        (
            "bounds on W less v",
            "with_shared = True",
            "with_shared = False",
            _variations("bounds_hold_the_whole_of_w_and_not_its_departure_from_v"),
        ),
    ],
    "dual/multitask/least_norm.py": [
        (
            "dependent columns left as found",
            "= V - move",
            "= V",
            _variations("no_penalty_gives_the_least_norm_solution"),
        ),
    ],
    "dual/multitask/working_set.py": [
        (
            "features outside the set never join",
            "min(violators, max(FEW, used.sum())) + spare",
            "min(violators, not used.any())",
            WORKING_SET,
        ),
    ],
    "dual/weighted.py": [
        (
            "joint gate without C_l",
            "np.zeros(0) if IS_JOINT[problem.normalizer]",
            "np.unique(parents[N:]) if IS_JOINT[problem.normalizer]",
            by_proof("routes.objectives"),
        ),
        (
            "a row's gates stop at its own node",
            "r @ sparse.csr_array(problem.paths) if problem.parents else r",
            "r",
            TREE_ROUTES,
        ),
    ],
}
