"""The mistakes. Each is one replacement in one file, with the check that has to catch it."""

from functools import partial
from typing import NamedTuple

Check = tuple[str, ...]  # The arguments of `python -m`. The last names one test or claim.


class Mutant(NamedTuple):
    """In `reference/<file>`, the text `right` occurs once and is replaced by `wrong`."""

    file: str
    mistake: str
    right: str
    wrong: str
    check: Check


def _test(file: str, name: str) -> Check:
    return "pytest", "-x", "-q", f"tests/{file}.py::test_{name}"


def _proof(claim: str) -> Check:
    return "proofs", "--check", "--first", claim


_routes = partial(_test, "test_further_routes")
_bounds = partial(_test, "certificate/test_further_models")
_rigorous = partial(_test, "certificate/test_rigorous_parts")
_enclosures = partial(_test, "verifier/test_enclosures")
_proved = partial(_test, "verifier/test_further_models")

MML_ROUTES = _test("test_labeling_routes", "the_routes_agree_in_objective_and_scores")
HINGE_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[hinge]")
LOGISTIC_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[logistic]")
SQUARED_ROUTES = _routes("the_routes_agree_on_weighted_rows_of_tasks[squared]")
SHARED_ROUTES = _routes("the_routes_agree_on_shared_weights[multinomial]")
SPARSE_ROUTES = _routes("the_routes_agree_on_sparse_penalties[l21+l1-multinomial]")
WORKING_SET = _routes("a_working_set_of_features_finds_the_optimum_of_all[squared]")
TREE_ROUTES = _routes("the_routes_agree_on_stage_1_of_a_tree")
LABEL_ROUTES = _routes("the_routes_agree_on_weighted_label_sets[LabelingProblem]")
FORMS = _test("test_multitask_routes", "mtfl_and_mtrl_are_one_problem_with_different_covariances")
NO_FALSE_BOUND = _test("certificate/test_multitask", "no_candidate_gets_a_false_bound")
TIGHT_BOUNDS = _test("certificate/test_multitask", "both_bounds_meet_the_optimum")
FURTHER_BOUNDS = _bounds("multi_task_bounds_close_at_the_optimum_and_hold_anywhere")
FURTHER_ENCLOSURES = _enclosures("weighted_rows_and_further_penalties_are_enclosed")
INVALID_PROOFS = _test(
    "verifier/test_files", "an_invalid_proof_breaks_the_rule_that_it_is_named_for"
)
TARGETS = _rigorous("the_targets_are_read_as_given")

# For each file: the mistake, the right text, the wrong text and the check.
_BY_FILE: dict[str, list[tuple[str, str, str, Check]]] = {
    "primal/embedding.py": [
        (
            "size factor off by one",
            "(s - k + 1) / (s + k)",
            "(s - k) / (s + k)",
            _proof("space.size_vectors"),
        ),
        (
            "∅ embedded at the origin",
            "[sizes == 0, product",
            "[sizes < 0, product",
            _proof("code_space.assembled"),
        ),
    ],
    "primal/labeling.py": [
        ("lost ½", "cp.sum(cp.square(W)) / 2 +", "cp.sum(cp.square(W)) +", MML_ROUTES),
        (
            "margin without its normaliser",
            "differences / np.linalg.norm(differences, axis=1, keepdims=True)",
            "differences",
            MML_ROUTES,
        ),
        ("neighbours two labels away", "distance == 1}", "distance == 2}", MML_ROUTES),
    ],
    "primal/fridge.py": [
        (
            "ridge with a ½",
            "+ ridge * cp.",
            "+ ridge / 2 * cp.",
            _test("primal/test_fridge", "the_program_agrees_with_the_closed_form"),
        ),
    ],
    "primal/losses.py": [
        ("hinge without y, as printed", "1 - cp.multiply(Y, Z)", "1 - Z", HINGE_ROUTES),
        ("flipped logistic sign", "logistic(-cp.", "logistic(cp.", LOGISTIC_ROUTES),
    ],
    "primal/penalties.py": [
        ("trace norm not squared", "squared = cp.square(norm)", "squared = norm", SQUARED_ROUTES),
        ("tr D = d", "cp.trace(D) == 1]", "cp.trace(D) == W.shape[0]]", FORMS),
        ("ℓ2,1 over tasks", "cp.norm(W, 2, axis=1)", "cp.norm(W, 2, axis=0)", SPARSE_ROUTES),
        ("ℓ1 as the matrix norm", "cp.sum(cp.abs(W))", "cp.norm(W, 1)", SPARSE_ROUTES),
    ],
    "primal/multitask.py": [
        (
            "R of v + u, not of u",
            "write(penalty, U, form)",
            "write(penalty, W, form)",
            SHARED_ROUTES,
        ),
    ],
    "primal/weighted.py": [
        ("no gates above a row's node", "q = r @ descent(parent)", "q = r", TREE_ROUTES),
    ],
    "primal/solving/labeling.py": [
        (
            "one C for every row",
            "problem.C * problem.row_weights[rows[samples]]",
            "problem.C * np.ones(len(samples))",
            LABEL_ROUTES,
        ),
    ],
    "primal/solving/mixture.py": [
        (
            "joint gate over C_l",
            "gate + logsumexp(",
            "gate - logsumexp(",
            _proof("code_model.gradients"),
        ),
    ],
    "dual/labeling/kernel.py": [
        (
            "Dice without its 2",
            "return 2 / (s + t)",
            "return 1 / (s + t)",
            _proof("measure.harmonic_mean"),
        ),
        (
            "normaliser without its 2",
            "return 2 * (1 - F)",
            "return 1 - F",
            _proof("dual.dual_kernel"),
        ),
        ("flipped sign in eq. (5)", "+ F_rivals", "- F_rivals", _proof("dual.dual_kernel")),
        (
            "F(∅, ∅) = 0",
            "M[0, 0] = 1",
            "M[0, 0] = 0",
            _test("dual/test_labeling", "the_kernel_is_the_gram_matrix_of_eq_4"),
        ),
    ],
    "dual/labeling/search.py": [
        (
            "∅ is never a rival",
            "for s in range(L + 1):",
            "for s in range(1, L + 1):",
            _test("dual/test_search", "the_search_equals_brute_force"),
        ),
    ],
    "dual/labeling/solver.py": [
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
            "S.diagonal() + ridge,",
            "S.diagonal() + ridge**2,",
            _test("dual/test_fridge", "the_closed_form_is_least_squares_on_the_embedding"),
        ),
        (
            "every copy of a row left out",
            "share = 1 / np.maximum(c, 1)",
            "share = np.ones(len(c))",
            _test(
                "dual/test_fridge", "leaving_out_a_weighted_row_leaves_out_one_copy_or_all_there_is"
            ),
        ),
    ],
    "dual/multitask/losses.py": [
        (
            "gradient without its 2",
            "G = 2 * self.s * (Z",
            "G = self.s * (Z",
            _proof("code_losses.evaluated"),
        ),
        (
            "hinge multiplier above 1",
            "slack, 0, 1)",
            "slack, 0, 2)",
            _test("dual/test_multitask", "the_methods_for_large_sparse_data_find_the_same_optimum"),
        ),
    ],
    "dual/multitask/penalty.py": [
        (
            "conjugate over 2α",
            "/ (4 * self.alpha)",
            "/ (2 * self.alpha)",
            _proof("code_penalty.evaluated"),
        ),
        (
            "ridge halved in shrinkage",
            "rho + 2 * self.gamma",
            "rho + self.gamma",
            _proof("code_penalty.evaluated"),
        ),
    ],
    "dual/multitask/mixture.py": [
        (
            "joint gate without C_l",
            "gate + (experts - log_p)[:, :, 0]",
            "gate + 0",
            _proof("routes.objectives"),
        ),
        (
            "inner gates not normalised",
            "Z[:, T:N] - (np.hstack(normalisers) if normalisers else 0)",
            "Z[:, T:N]",
            _routes("stage_2_of_a_tree_descends_to_a_stationary_point[nested]"),
        ),
    ],
    "dual/multitask/model.py": [
        ("v's slope without its 2", "+= 2 * self.shared *", "+= self.shared *", SHARED_ROUTES),
        (
            "the scores of alike tasks interleaved",
            "by_task.swapaxes(0, 1).reshape",
            "by_task.reshape",
            _routes("tasks_with_the_same_rows_have_the_optimum_that_they_have_apart[squared]"),
        ),
    ],
    "dual/multitask/solver.py": [
        (
            "task_mean over rows, not weights",
            "np.bincount(task, c)[task] if",
            "np.bincount(task)[task] if",
            SQUARED_ROUTES,
        ),
        ("features rotated under ℓ2,1", "Features.in_use(X)", "Features.of(X)", WORKING_SET),
    ],
    "dual/multitask/sparsity/penalty.py": [
        (
            "the ridge in units not squared",
            "self.ridge * unit**2",
            "self.ridge * unit",
            _routes("the_routes_agree_on_sparse_penalties[l1+ridge-squared]"),
        ),
    ],
    "dual/multitask/sparsity/working_set.py": [
        (
            "features outside the set never join",
            "min(violators, max(FEW, used.sum())) + spare",
            "min(violators, not used.any())",
            WORKING_SET,
        ),
        ("v's price in the wrong units", "model.shared * unit**2", "model.shared", WORKING_SET),
    ],
    "dual/weighted.py": [
        (
            "a row's gates stop at its own node",
            "r @ sparse.csr_array(problem.paths) if problem.parents else r",
            "r",
            TREE_ROUTES,
        ),
    ],
    "certificate/labeling/formulas.py": [
        (
            "lost ½ in eq. (4)",
            "norm_squared / 2 + C",
            "norm_squared + C",
            _proof("dual.weak_duality"),
        ),
        (
            "flipped sign in eq. (5)",
            "alpha_sum - norm",
            "alpha_sum + norm",
            _proof("dual.lagrangian"),
        ),
        ("the truth counted as a rival", "L: 2**L - 1,", "L: 2**L,", _proof("constant.zero_rows")),
    ],
    "certificate/labeling/listing.py": [
        (
            "the hinge of the mean for the chord",
            "best * (1 - drop / spread)",
            "max(0, best - drop)",
            _proof("walk.chord"),
        ),
        (
            "a branch's best one entry short",
            "head[j + r] - head[j]",
            "head[j + r] - head[j + 1]",
            _proof("walk.greatest"),
        ),
    ],
    "certificate/labeling/multipliers.py": [
        (
            "α not held to C",
            "0, problem.C * problem.row_weights[alpha.rows])",
            "0, None)",
            _test("certificate/test_labeling", "an_infeasible_candidate_never_gives_a_false_bound"),
        ),
        (
            "α's box without the row's weight",
            "problem.C * problem.row_weights[alpha.rows]",
            "problem.C",
            _proof("code_further.weighed"),
        ),
        (
            "keys sorted on one byte",
            "(*packed.T, alpha",
            "(packed[:, 0], alpha",
            _rigorous("a_repeated_key_cannot_get_round_the_cap"),
        ),
    ],
    "certificate/labeling/slack.py": [
        (
            "only the last batch's cut",
            "truncated |= cut",
            "truncated = cut",
            _rigorous("a_cut_in_any_batch_marks_the_bound_as_truncated"),
        ),
    ],
    "certificate/fridge.py": [
        ("dual times the ridge", "image) / ridge", "image) * ridge", _proof("ridge.lower_bound")),
        ("dual times the rows' weights", "Theta / c)", "Theta * c)", _proof("weights.ridge_bound")),
    ],
    "certificate/multitask/bounds.py": [
        (
            "the intercepts' equality not restored",
            "g = balanced(problem.loss, y, g, task, c)",
            "pass",
            _test(
                "certificate/test_multitask", "balancing_the_classes_costs_the_square_of_the_error"
            ),
        ),
        ("conjugate's domain not restored", "g = loss.into_domain(y, g)", "pass", NO_FALSE_BOUND),
        (
            "task_mean counts rows, not weights",
            "math.fsum(c)",
            "len(c)",
            _bounds("integer_weights_equal_repeated_rows_in_multi_task_learning"),
        ),
        (
            "the dual gains nothing from v",
            "of_loss + theta * (theta * pooled)",
            "of_loss",
            FURTHER_BOUNDS,
        ),
    ],
    "certificate/multitask/shared.py": [
        (
            "tasks' slopes pooled by size",
            "abs(M.value.sum(axis=1))",
            "abs(M.value).sum(axis=1)",
            _proof("code_further.shared"),
        ),
        ("v costs nothing", "(shared * v * v)", "(0 * v * v)", FURTHER_BOUNDS),
    ],
    "certificate/multitask/sparse.py": [
        ("ℓ2,1 over columns", "mu * lengths(W)", "mu * lengths(W.T)", FURTHER_BOUNDS),
        ("ℓ1 without its absolute value", "nu * abs(W)", "nu * W", _proof("sparse.one_row")),
        ("a scale above the chord", "(1 - start) * (mu", "(mu", _proof("sparse.feasible")),
    ],
    "certificate/multitask/losses.py": [
        ("conjugate of ½(y - z)²", "(y + g / 4)", "(y + g / 2)", _proof("losses.squared_loss")),
        (
            "logistic conjugate at yg",
            "negative_entropy(-y * g)",
            "negative_entropy(y * g)",
            _proof("losses.logistic"),
        ),
        ("softmax conjugate of g alone", "0, y + g))", "0, g))", _proof("losses.softmax")),
        (
            "flipped hinge conjugate",
            "return (y * g).sum",
            "return (-y * g).sum",
            _proof("losses.hinge"),
        ),
    ],
    "certificate/multitask/penalty.py": [
        (
            "conjugate over 8 times the weight",
            "(4 * weight)",
            "(8 * weight)",
            _proof("shrinkage.any_price"),
        ),
        (
            "dual value adds R*",
            "- self._conjugate(m)]",
            "+ self._conjugate(m)]",
            _proof("dual.three_scales"),
        ),
        (
            "Frobenius for spectral norm",
            "quadratic_conjugate(u[:1], alpha)",
            "quadratic_conjugate(u, alpha)",
            TIGHT_BOUNDS,
        ),
    ],
    "certificate/weighted.py": [
        (
            "a row counted in full for each task",
            "shares = c[rows] / problem.membership.sum(axis=1)[rows]",
            "shares = c[rows]",
            _bounds("stage_1_closes_at_the_optimum_and_holds_anywhere"),
        ),
        (
            "a row pays only its node's own gate",
            "member @ sp.csr_array(problem.paths, dtype=float)",
            "1.0 * member",
            _proof("code_further.tree"),
        ),
        ("stage 2 always nested", '"joint": False', '"joint": True', _proof("code_further.tree")),
        (
            "a family's gate weighs a whole row",
            "s = c[rows] * (total / nodes[rows])",
            "s = c[rows]",
            _bounds("stage_1_closes_at_the_optimum_and_holds_anywhere"),
        ),
    ],
    "estimators/kernels.py": [
        (
            "a factor without its root",
            "np.sqrt(spectrum[kept])",
            "spectrum[kept]",
            _proof("code_further.kernel"),
        ),
    ],
    "certificate/witness/bounds.py": [
        (
            "rounding to nearest",
            "nearest if nearest <= x",
            "nearest if True",
            _rigorous("rounding_gives_the_two_nearest_floats"),
        ),
    ],
    "certificate/witness/multitask.py": [
        (
            "θ rounded up",
            "room), 52)",
            "room), 52) * (1 + Fraction(1, 2**50))",
            _rigorous("slopes_are_scaled_into_the_ball_of_the_trace_norm"),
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
    "verifier.py": [
        (
            "the chord from 0",
            "best * (total - count * worst)",
            "best * total",
            _proof("formulas.chord"),
        ),
        (
            "conjugate of twice the loss",
            "g * y + g * g / 4",
            "g * y + g * g / 8",
            _proof("formulas.scalar_losses"),
        ),
        ("the norm bound not checked", "require(slope.high == 0,", "require(True,", INVALID_PROOFS),
        (
            "XᵀG in floats",
            "+= slope * x",
            "= int(float(M[c][j] + slope * x))",
            _rigorous("products_keep_what_floats_lose"),
        ),
        (
            "a basis trusted",
            "return H, Fraction(c, Q.denominator)",
            "return H, 1",
            _enclosures("a_poor_basis_or_polar_factor_loosens_the_bounds_and_no_more"),
        ),
        ("a repeated key counted twice", "seen.add((i, rival))", "pass", INVALID_PROOFS),
        (
            "classes in the wrong order",
            "Fraction(2 * own - 1)",
            "Fraction(1 - 2 * own)",
            _enclosures("multitask_values_are_enclosed"),
        ),
        (
            "the mean over rows, not weights",
            "totals[t] += c_i",
            "totals[t] += 1",
            FURTHER_ENCLOSURES,
        ),
        (
            "a multiplier's box without its row's weight",
            "self.C * self.c[i] if counts",
            "self.C if counts",
            _proved("a_weight_counts_as_copies_of_its_row[labeling]"),
        ),
        (
            "ridge's residuals unweighted",
            "total += c * fridge_loss",
            "total += fridge_loss",
            _enclosures("weighted_rows_in_f_space_are_enclosed"),
        ),
        (
            "ℓ1 of signed weights",
            "sum(map(abs, row)) for row in W.rows",
            "sum(row) for row in W.rows",
            FURTHER_ENCLOSURES,
        ),
        (
            "negative slopes escape the ℓ1 cut",
            "max(0, abs(a) * q - p)",
            "max(0, a * q - p)",
            FURTHER_ENCLOSURES,
        ),
        ("a squared length against l21", "u2 > self.l21**2", "u2 > self.l21", FURTHER_ENCLOSURES),
        (
            "v's slopes pooled over the wrong columns",
            "M.rows[k :: self.K]",
            "M.rows[k : k + self.K]",
            FURTHER_ENCLOSURES,
        ),
        (
            "any v taken for the best",
            "between(below, self.price",
            "between(apart, self.price",
            _enclosures("a_tangent_bounds_the_objective_from_below_whatever_v_is"),
        ),
        (
            "a path that stops at the parent",
            "for b in paths[a])",
            "for b in paths[a][:2])",
            _enclosures("trees_are_enclosed"),
        ),
        (
            "a family's gate weighs one share",
            "share * total, target",
            "share, target",
            _enclosures("trees_are_enclosed"),
        ),
    ],
    "problems/multitask.py": [
        (
            "MTRL's ridge without λ₁",
            "ridge=lam1 * lam2",
            "ridge=lam2",
            _proof("code_penalty.programs"),
        ),
        ("classes reversed", "2.0 * index[:, None]", "2.0 * index[::-1, None]", TARGETS),
        ("values reversed", '(y, "y"))[:, None]', '(y, "y"))[::-1, None]', TARGETS),
    ],
    "problems/tree.py": [
        ("a grandparent is no ancestor", "c = parent_index[c]", "c = ROOT", TREE_ROUTES),
    ],
    "solutions/decoding.py": [
        (
            "decoder takes the worst labels",
            "np.argsort(-Z,",
            "np.argsort(Z,",
            _proof("code_space.decoder"),
        ),
    ],
    "solutions/factors.py": [
        (
            "D without its root",
            "sigma / sigma.sum()",
            "sigma**2 / (sigma**2).sum()",
            _proof("code_penalty.closed_forms"),
        ),
    ],
    "solutions/multitask.py": [
        (
            "D for Ω",
            'covariance(self.W.T, "Omega")',
            'covariance(self.W, "Omega")',
            _test("solutions/test_multitask", "the_factors_meet_their_definitions"),
        ),
    ],
    "solutions/weighted.py": [
        ("normalisers swapped", "if GATE_HAS_C", "if not GATE_HAS_C", _proof("model.joint")),
    ],
}

MUTANTS = [Mutant(file, *row) for file, rows in _BY_FILE.items() for row in rows]
