"""Mistakes to plant in `reference/verifier`."""

from functools import partial

from mutants.mutant import Mistakes, by_proof, by_test

_rigorous = partial(by_test, "certificate/test_rigorous_parts")
_enclosures = partial(by_test, "verifier/test_enclosures")
_proved = partial(by_test, "verifier/test_options")
OPTIONS_ENCLOSURES = _enclosures("weighted_rows_and_sparse_penalties_are_enclosed")
SUMS = _enclosures("any_sum_of_penalties_is_enclosed_with_its_parts")
MODULUS = _enclosures("the_modulus_is_the_least_curvature_or_just_under")
DIGITS = _enclosures("every_model_is_enclosed_to_the_digits_that_are_asked_for")
CONDITIONS = by_test("verifier/test_files", "conditions_are_checked_exactly")
INVALID_PROOFS = by_test(
    "verifier/test_files", "an_invalid_proof_breaks_the_rule_that_it_is_named_for"
)
FLAG = by_test(
    "certificate/test_saturated", "the_flag_puts_just_the_unlisted_violated_rivals_at_their_bound"
)
UNLISTED = by_test("certificate/test_saturated", "a_proof_shows_the_same_bounds_and_no_more")

MISTAKES: Mistakes = {
    "verifier.py": [
        (
            "shared rows in sorted order",
            "[X.rows[i] for i in rows]",
            "[X.rows[i] for i in sorted(rows)]",
            by_test("test_shared_rows", "the_primal_route_and_the_verifier_agree_on_a_matrix_y"),
        ),
        (
            "the chord from 0",
            "best * (total - count * worst)",
            "best * total",
            by_proof("formulas.chord"),
        ),
        (
            "conjugate of twice the loss",
            "g * y + g * g / 4",
            "g * y + g * g / 8",
            by_proof("formulas.scalar_losses"),
        ),
        (
            "the norm bound not checked",
            "require(a > 0 or not top,",
            "require(True,",
            INVALID_PROOFS,
        ),
        (
            "XᵀG in floats",
            "+= G_k * x",
            "= int(float(M[c][j] + G_k * x))",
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
            OPTIONS_ENCLOSURES,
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
            "sum(absolute_sums(W.W))",
            "Fraction(sum(map(sum, W.W.rows)), W.W.denominator)",
            OPTIONS_ENCLOSURES,
        ),
        (
            "negative entries escape the ℓ1 cut",
            "max(0, abs(a) * q - p)",
            "max(0, a * q - p)",
            OPTIONS_ENCLOSURES,
        ),
        (
            "a squared length against a weight",
            "m2 <= theta * theta",
            "m2 <= theta",
            OPTIONS_ENCLOSURES,
        ),
        (
            "v's part of M pooled over the wrong columns",
            "rows[k :: self.K]",
            "rows[k : k + self.K]",
            OPTIONS_ENCLOSURES,
        ),
        (
            "any v taken for the best",
            "between(below, self.shared",
            "between(total, self.shared",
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
        ("the box takes M for -M", "[-a * (units[c] // q)", "[a * (units[c] // q)", SUMS),
        ("a flow that never arrives", "N[t].plus(1, F, budget)", "N[t]", SUMS),
        ("a flow without its edge's weight", '["graph"] * weight', '["graph"]', SUMS),
        ("edges join the first outputs only", "(s + k, t + k,", "(s, t,", SUMS),
        (
            "the ridge covers two parts",
            "stack(A), NOTHING,",
            'stack(A), self.weights["ridge"],',
            SUMS,
        ),
        ("a box's part costs nothing", "total += self.box.support(B, budget)", "pass", SUMS),
        ("a point outside its bounds", "or w <= b for", "or True for", INVALID_PROOFS),
        ("an edge's flow without a graph", '"flows": w["graph"]', '"flows": True', CONDITIONS),
        ("any g for the squared hinge", "y[0] * g[0] <= 0,", "True,", CONDITIONS),
        (
            "Poisson's conjugate with g reversed",
            "([y], ln) - g",
            "([y], ln) + g",
            by_proof("formulas.other_losses"),
        ),
        ("shared weights as if of one task", "ridge * T)", "ridge)", by_proof("formulas.radius")),
        ("curvature that intercepts remove", "x_j) * self.intercept", "x_j) * 0", MODULUS),
        ("the most curved task", "min(map(self.curvature", "max(map(self.curvature", MODULUS),
        ("a listed pair saturated too", " if (i, w) not in listed.pairs]", "]", FLAG),
        ("all-zero rows saturated", "c if x else NOTHING for", "c for", FLAG),
        ("saturated with no row weight", "[self.C * c if x", "[self.C if x", FLAG),
        ("saturated rivals that move no W", "-= beta * count", "-= 0", UNLISTED),
        ("a factor trusted", "2 * D[j] - sum(map(abs, D))", "D[j]", MODULUS),
        ("a radius with no curvature", "require(m > 0,", "require(True,", CONDITIONS),
        ("MML's modulus doubled", '"C"), Fraction(1, 2)', '"C"), Fraction(1)', CONDITIONS),
        ("a grid that ignores the digits", "10 ** (digits + 25)", "10**55", DIGITS),
        ("denominators taken for powers of 2", "math.lcm(unit, q)", "max(unit, q)", SUMS),
    ],
}
