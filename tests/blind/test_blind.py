"""Solvers with one bug each, written from the papers by a model that had not seen the diagnoses."""

import pytest

import reference as ref
from tests.blind.solvers import CASES

# The first cause of each. "unconverged" marks a bug that the conditions do not show.
CAUSES = {
    "mtfl_admm": "unconverged",
    "mtfl_alternating": "subspace",
    "mtrl_block_descent": "diagonal",
    "mtrl_kronecker": "unconverged",
    "stl_centred_ridge": "preprocessed",
    "stl_logistic_newton": "zero_one_labels",
    "mtfl_hinge_conic": "spectral",
    "mtfl_logistic_fista": "plain_trace",
    "stl_softmax_descent": "unconverged",
    "stl_logistic_standardised": "preprocessed",
    "mtfl_sliced_tasks": "rows",
    "mtrl_missing_targets": "targets",
    "stl_hinge_coordinate": "unconverged",
    "wmtl_shared_rows": "task_rows",
    "wmtl_split_penalty": "separate_penalties",
    "wmtl_unmasked_experts": "task_rows",
    "wmtl_sigmoid_gate": "tasks",
    "wmtl_shuffled_rows": "unconverged",
    "mml_union": "similarity",
    "mml_no_empty_rival": "no_empty_set",
    "mml_svm_equality": "unconverged",
    "mml_bit_order": "label_order",
    "mml_upper_cholesky": "embedding",
    "mml_shared_slack": "one_slack",
    "mml_squared_normaliser": "margin",
    "mml_coordinate_overwrite": "unconverged",
    "mml_working_set": "missing_rivals",
    "ridge_broadcast": "other_norm",
    "ridge_overflow": "unconverged",
    "ridge_eigen_embedding": "embedding",
}


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_solver_passes_without_its_bug_and_is_diagnosed_with_it(case):
    problem, parts = case.run(False)
    assert ref.check(problem, **parts)
    problem, parts = case.run(True)
    verdict = ref.check(problem, **parts)
    assert (verdict.status, verdict.causes[0]) == ("fail", CAUSES[case.name])
