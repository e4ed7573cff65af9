"""Mistakes to plant in `reference/problems`."""

from functools import partial

from mutants.mutant import Mistakes, by_proof, by_test

_routes = partial(by_test, "test_option_routes")
_rigorous = partial(by_test, "certificate/test_rigorous_parts")
TREE_ROUTES = _routes("the_routes_agree_on_stage_1_of_a_tree")
TARGETS = _rigorous("the_targets_are_read_as_given")

MISTAKES: Mistakes = {
    "problems/stack.py": [
        (
            "equal keys are equal rows",
            "if any((X[first[part]] != X[part]).sum() for part in parts):",
            "if not parts:",
            by_test(
                "test_shared_rows",
                "rows_that_differ_below_the_rounding_of_their_keys_are_kept_apart",
            ),
        ),
        (
            "a task's two copies of a row share a place",
            "+ task).max() > 1",
            "+ task).max() > 2",
            by_test("test_shared_rows", "a_task_may_be_given_a_row_twice"),
        ),
    ],
    "problems/terms.py": [
        (
            "MTRL's ridge without λ₁",
            '"ridge": lam * lam2',
            '"ridge": lam2',
            by_proof("code_penalty.programs"),
        ),
    ],
    "problems/responses.py": [
        ("classes reversed", "2.0 * index[:, None]", "2.0 * index[::-1, None]", TARGETS),
        ("values reversed", "None, values[:, None]", "None, values[::-1, None]", TARGETS),
    ],
    "problems/tree.py": [
        ("a grandparent is no ancestor", "c = parent_index[c]", "c = ROOT", TREE_ROUTES),
    ],
}
