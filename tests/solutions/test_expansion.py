import numpy as np
import pytest
import scipy.sparse as sp

from reference.solutions import expansion


@pytest.mark.parametrize("trained", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("asked", [np.asarray, sp.csr_array])
def test_either_grouping_of_the_product_gives_the_same_scores(monkeypatch, trained, asked):
    random = np.random.default_rng(0)
    X, new = random.normal(size=(4, 9)) * (np.arange(9) % 3 > 0), random.normal(size=(5, 9))
    coefficients = random.normal(size=(4, 3))
    for room in 0, 100:
        monkeypatch.setattr(expansion, "MAX_WEIGHTS", room)
        rule = expansion.Expansion(trained(X), coefficients, np.array([1]), 2, "dice")
        scores = rule.scores(asked(new), [[0, 0], [1, 0], [0, 1]])
        np.testing.assert_allclose(scores, new @ X.T @ coefficients, atol=1e-13)
        assert ("_weights" in vars(rule)) == bool(room)
