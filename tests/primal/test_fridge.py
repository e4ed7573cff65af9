import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import reference as ref
from reference.solutions.decoding import all_sets


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("scale", [0, 1e-6, 1, 1e6])
@pytest.mark.parametrize("shape", [(14, 3), (5, 11)])
def test_the_program_agrees_with_the_closed_form(shape, scale, solver):
    random = np.random.default_rng(0)
    X, Y = scale * random.normal(size=shape), random.random((shape[0], 3)) < 0.4
    X[:, 0] = 0
    problem = ref.FSpaceRidgeProblem(sp.csr_array(X), Y, ridge=0.3)
    primal, dual = ref.solve(problem, route="primal", solver=solver), ref.solve(problem)
    assert primal.certificate.upper == pytest.approx(dual.certificate.upper, rel=1e-7, abs=0)
    # The objective exceeds the optimum by at least the squared error of these scores.
    error = np.sqrt(1e-7 * dual.certificate.upper)
    assert_allclose(primal.scores(X, all_sets(3)), dual.scores(X, all_sets(3)), atol=error)
    assert np.array_equal(primal.predict(X), dual.predict(X))


@pytest.mark.parametrize(
    ("n", "d", "L", "what"),
    [(2, 1, 13, "labels"), (3000, 1, 6, "scores"), (300, 300, 6, "prod")],
)
def test_large_programs_are_refused(n, d, L, what):
    with pytest.raises(ref.TooLargeError, match=what):
        ref.solve(ref.FSpaceRidgeProblem(np.ones((n, d)), np.ones((n, L))), route="primal")


def test_there_is_only_one_form():
    with pytest.raises(ref.InputError, match="form is"):
        ref.solve(ref.FSpaceRidgeProblem([[1]], [[1]]), route="primal", form="nuclear")
