"""Mistakes to plant in `reference/io` and `reference/validate/results`."""

from mutants.mutant import Mistakes, by_test

READING, WORKSPACES = "io/test_one_reading", "io/test_workspaces"
R_VALUES = by_test(WORKSPACES, "each_way_that_r_stores_a_matrix_or_a_vector_gives_its_values")
MISTAKES: Mistakes = {
    "io/tables/features.py": [
        (
            "an ID stays a feature",
            " or leaks.is_identifier(c))]",
            ")]",
            by_test(READING, "a_column_that_identifies_rows_is_left_out"),
        ),
        (
            "an unseen category is read as another",
            "if cell not in seen:",
            "if False:",
            by_test(READING, "a_category_that_training_never_saw_is_refused"),
        ),
    ],
    "io/binary/r.py": [
        ("R's dense matrices by rows", 'x.reshape(shape, order="F")', "x.reshape(shape)", R_VALUES),
        ("half a symmetric matrix", 'if structure != "t":', "if False:", R_VALUES),
    ],
    "validate/results/graphs.py": [
        (
            "the multiple of I dropped",
            "ridge + weight * c",
            "ridge",
            by_test(
                "cli/test_structure", "a_matrix_penalty_is_the_graph_and_the_ridge_that_it_becomes"
            ),
        ),
    ],
    "validate/results/saved.py": [
        (
            "a factor's levels are sorted",
            "    return levels",
            "    return None",
            by_test(WORKSPACES, "a_factors_levels_are_the_order_of_the_tasks"),
        ),
    ],
}
