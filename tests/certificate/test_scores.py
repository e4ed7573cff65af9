from fractions import Fraction

import numpy as np
import pytest

from reference.certificate.multitask.scores import Scores
from reference.certificate.rounding import Enclosure

exactly = np.vectorize(Fraction, [object])


@pytest.mark.parametrize("accurate", [False, True])
@pytest.mark.parametrize("doubt", [0, 1e-9])
def test_the_adjoint_encloses_the_exact_sums_of_features_and_extras(accurate, doubt):
    random = np.random.default_rng(0)
    X, y, G, low = (random.normal(size=(60, k)) for k in (3, 1, 2, 2))
    task, extras = random.integers(3, size=60), [np.ones((60, 1)), 1e6 + y]
    low = Enclosure(1e-12 * low, np.full(G.shape, doubt))
    M, error = Scores(X, task, 4, extras).enclosed_adjoint(G, accurate, low)
    g = exactly(G) + exactly(low.value) + exactly(low.error)
    columns = [*X.T[:, :, None], *extras]
    sums = [(exactly(x) * g)[task == t].sum(axis=0) for x in columns for t in range(4)]
    assert (abs(exactly(M) - sums) <= exactly(error) * (1 + Fraction(1, 10**12))).all()
    assert error.max() < (1e-6 if not doubt else 0.1)
