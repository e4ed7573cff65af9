"""Mistakes to plant in `reference/training`."""

from functools import partial

from mutants.mutant import Mistakes, by_test

_held_out = partial(by_test, "cli/test_held_out")
_reordered = _held_out("the_training_file_scores_the_same_shuffled_or_less_a_row")
_structure = partial(by_test, "cli/test_structure")
_ranked = partial(by_test, "training/test_validation")
_verified = partial(by_test, "cli/test_verify_data")

MISTAKES: Mistakes = {
    "training/matching.py": [
        (
            "the sizes not compared",
            "if sizes := _difference(_sizes(theirs), _sizes(ours)):",
            "if sizes := _difference(_sizes(theirs), _sizes(ours)) and None:",
            _verified("changed_data_is_found_and_located"),
        ),
        (
            "an option that was not given said to match",
            "found.unchecked.append(entry)",
            "found.same.append(entry)",
            _verified("an_option_that_is_not_given_is_listed_and_never_said_to_match"),
        ),
    ],
    "training/fitter.py": [
        (
            "bounds left in the standardised units",
            "np.outer(bounds, scales)",
            "np.outer(bounds, scales**0)",
            _structure("bounds_are_per_unit_of_the_files_columns"),
        ),
        (
            "the bias bounded",
            "[sides, [-np.inf, np.inf]]",
            "[sides, bounds]",
            _structure("bounds_are_per_unit_of_the_files_columns"),
        ),
        (
            "a fold keeps the file's bounds",
            "settings, self.prepared, self.X",
            "settings, self.plain, self.X",
            _structure("a_search_over_standardised_columns_converts_the_bounds_in_each_fold"),
        ),
        (
            "ranking fits start cold",
            "warm_start=True",
            "warm_start=False",
            _ranked("ranking_fits_are_loose_and_warm_and_the_kept_one_is_tight[mml]"),
        ),
    ],
    "training/copies.py": [
        ("rows compared to the last bit", "BITS = 32", "BITS = 53", _reordered),
        ("categories never recognised", " or is_reordered:", ":", _reordered),
        (
            "training's order overlooked",
            "> enough",
            "> np.inf",
            _held_out("a_stretch_of_categorical_training_rows_is_found"),
        ),
        (
            "a shuffled part taken for a new sample",
            " or _agree(*rest, len(old))",
            "",
            _held_out("a_shuffled_part_of_categorical_training_rows_is_found"),
        ),
        (
            "chance repeats taken for training rows",
            "(answers_vary or _are",
            "(_are",
            _held_out("new_rows_that_repeat_old_features_by_chance_are_all_scored"),
        ),
        (
            "any binary columns taken for categories",
            "allowed < 0 or ",
            "",
            _held_out("copies_stay_on_one_side_however_many"),
        ),
    ],
    "training/metrics.py": [
        (
            "tasks pooled",
            "in _by_task(tasks, c) if",
            "in _by_task(np.zeros(len(c)), c) if",
            _held_out("auc_owes_nothing_to_the_tasks_rates"),
        ),
    ],
    "training/fitting.py": [
        (
            "rows of weight 0 kept",
            "in_use = counted(original)",
            "in_use = np.arange(size(original))",
            _held_out("a_row_of_weight_0_changes_nothing"),
        ),
    ],
}
