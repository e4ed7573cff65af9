"""Mistakes to plant in `reference/testing` and `reference/validate/vectors`."""

from functools import partial

from mutants.mutant import Mistakes, by_test

_testing = partial(by_test, "test_testing")
_limits = partial(by_test, "conformance/test_limits")

MISTAKES: Mistakes = {
    "validate/vectors/generated.py": [
        (
            "every generated problem has the first loss",
            'turn % len(choices["loss"])',
            "0",
            _testing(
                "every_declared_loss_is_generated_with_its_own_parameters_off_their_defaults[0]"
            ),
        ),
    ],
    "validate/vectors/data/mml-001.json": [
        (
            "a golden score is wrong in its sixteenth digit",
            "-0.70710678118654752",
            "-0.70710678118654742",
            by_test("conformance/test_vectors", "every_closed_form_rounds_to_the_shipped_digits"),
        ),
    ],
    "validate/vectors/cases.py": [
        (
            "golden values are exported as floats print",
            "parse_float=Decimal",
            "parse_float=float",
            by_test("cli/test_vectors", "the_formats_hold_the_same_numbers"),
        ),
    ],
    "validate/vectors/rows.py": [
        (
            "generated rows are always sorted by task",
            "if shape.shuffled:",
            "if False:",
            _testing("a_generated_problem_catches_a_solver_that_needs_sorted_rows"),
        ),
    ],
    "validate/vectors/export.py": [
        (
            "an export writes its cases in place",
            'draft / record["id"]',
            'folder / record["id"]',
            by_test(
                "conformance/test_export",
                "an_export_that_fails_leaves_nothing_and_can_be_run_again[.]",
            ),
        ),
    ],
    "testing/__init__.py": [
        (
            "any verdict passes a solver",
            "all(trial.verdict for",
            "all(trial.verdict is not None for",
            _testing("an_undecided_answer_does_not_pass"),
        ),
    ],
    "testing/triggers.py": [
        (
            "any failure of a cut is taken for the same fault",
            "cuts[-1].manner == trial.manner",
            "not cuts[-1].verdict",
            _limits("a_crash_shrinks_too_and_is_not_mixed_up_with_another_fault"),
        ),
    ],
}
