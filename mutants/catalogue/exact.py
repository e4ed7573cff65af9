"""Mistakes to plant in `reference/exact`, and in the keeping of exact numbers."""

from functools import partial

from mutants.mutant import Mistakes, by_test

_closed, _digits = partial(by_test, "exact/test_closed"), partial(by_test, "exact/test_digits")
KINK = _closed("the_check_of_a_kink_refuses_each_broken_condition")
NORM = _closed("the_check_of_a_norm_refuses_each_broken_condition")
ENCLOSED = _closed("a_piecewise_quadratic_problem_has_a_form_that_the_verifier_encloses")
RADIUS = _digits("a_unique_w_has_the_digits_and_lies_within_its_radius")

MISTAKES: Mistakes = {
    "exact/conditions.py": [
        (
            "a closed form need not be stationary",
            "if (A.T.times(u, len(x)) != 0).any()",
            "if False",
            KINK,
        ),
        ("a multiplier may leave its range", "(below or at == most)", "True", KINK),
        ("a kink may be left early", "(below and rise > 0)", "False", KINK),
        ("a dual matrix may be too large", " and _is_positive(slack)", "", NORM),
        ("a singular value may be negative", "_is_positive(P) and ", "", NORM),
        ("a norm is taken on trust", "(u * z).sum() != theta * N", "False", NORM),
    ],
    "exact/multitask.py": [
        ("a conjugate's domain is not weighted", "s * low, s * high", "low, high", ENCLOSED),
    ],
    "exact/digits.py": [
        ("a radius that is the gap", "verifier.sqrt((high", "verifier.enclose((high", RADIUS),
        (
            "a failed refinement replaces a better start",
            "min(exact, before,",
            "max(exact, before,",
            _digits("a_refinement_that_goes_astray_keeps_the_bounds_of_its_start"),
        ),
    ],
    "problems/rationals.py": [
        (
            "an exact value outlives its argument",
            "arguments[name] is given",
            "True",
            by_test(
                "problems/test_rationals",
                "replace_keeps_exact_values_but_not_those_that_it_replaces",
            ),
        ),
    ],
}
