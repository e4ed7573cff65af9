"""The compiled product by which `weights` applies a large W that it never stores."""

import numpy as np

from reference.certificate.labeling.compiling import compiled
from reference.problems.checks import Floats, Ints


@compiled
def through(
    indptr: Ints, rows: Ints, data: Floats, A: Floats, product: Floats, squares: Floats
) -> None:
    """Add XWᵀ to `product` and ‖w‖² to `squares`, holding one column w of W at a time."""
    n = A.shape[1]
    w = np.zeros(n)
    for feature in range(len(indptr) - 1):
        start, stop = indptr[feature], indptr[feature + 1]
        if start == stop:
            continue
        for p in range(start, stop):
            x, i = data[p], rows[p]
            for k in range(n):
                w[k] += x * A[i, k]
        for p in range(start, stop):
            x, i = data[p], rows[p]
            for k in range(n):
                product[i, k] += x * w[k]
        squares[feature] += np.dot(w, w)
        w[:] = 0.0
