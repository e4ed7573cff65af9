from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest

from reference.primal import penalties
from reference.primal.penalties import FORMS

# Singular values 3 and 1, so ‖W‖_* = 4 and ‖W‖_F² = 10.
W = np.array([[0.0, 3.0], [1.0, 0.0], [0.0, 0.0]])


def least(weights, V, form, *constraints):
    terms = penalties.terms(SimpleNamespace(penalties=weights), V, form)
    own = [constraint for term in terms for constraint in term.constraints.values()]
    problem = cp.Problem(cp.Minimize(sum(term.cost for term in terms)), [*own, *constraints])
    problem.solve("SCS", eps=1e-10)
    return problem


@pytest.mark.parametrize("form", FORMS)
def test_every_form_has_the_penalty_as_its_minimum(form):
    penalty, V = {"trace_squared": 2, "trace": 3, "ridge": 5}, cp.Variable(W.shape)
    assert least(penalty, V, form, V == W).value == pytest.approx(2 * 16 + 3 * 4 + 5 * 10)


@pytest.mark.parametrize(("form", "diagonal"), [("mtfl", [3, 1, 0]), ("mtrl", [1, 3])])
def test_mtfl_learns_d_over_features_and_mtrl_omega_over_tasks(form, diagonal):
    (covariance,) = least({"trace_squared": 1}, cp.Constant(W), form).variables()
    np.testing.assert_allclose(covariance.value, np.diag(diagonal) / 4, atol=1e-7)
