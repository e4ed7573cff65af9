import numpy as np

from experiments import kernels
from experiments.datasets import Labeled


def test_only_the_rbf_kernel_learns_a_ring():
    X = np.random.default_rng(0).normal(size=(160, 2))
    inside = (X**2).sum(axis=1) < 1.4
    data = Labeled(X * [1, 1000], np.column_stack([inside, ~inside]))
    linear, rbf, *_ = kernels.compare(data.rows(slice(80)), data.rows(slice(80, None)))
    assert float(linear) < 0.75 < 0.85 < float(rbf)
