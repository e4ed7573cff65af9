"""How far rounding can move what the MML certificate computes.

A sum of n products is taken to be off by at most (2 + √n) ε times the sum of their magnitudes,
for the machine's ε. Up to n = 12 that exceeds the worst case, nε / 2. Beyond, it is the growth of
errors that are not all in one direction (Higham and Mary, 2019).
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.rounding import Enclosure, product, row_norms, row_product
from reference.problems.checks import Floats, Matrix

EXTENDED = 2**20  # Products of up to this many terms are worth taking without BLAS.


def relative_error(n: Any, kind: Any = np.float64) -> Any:
    """Return the error of a sum of n products, as a share of the sum of their magnitudes."""
    return (2 + np.sqrt(n)) * float(np.finfo(kind).eps)


def lead_errors(X: Matrix, column_norms: Floats, images: Floats, r: int, kind: Any) -> Floats:
    """Bound, for each sample, the error in one score less another, and in comparing that with 1.

    The images XWᵀ have r coordinates, and were computed in the type `kind`. `column_norms` are W's.
    """
    terms = np.diff(X.tocsr().indptr) if sp.issparse(X) else X.shape[1]
    of_image = relative_error(terms, kind) * (abs(X) @ column_norms)
    return 2 * (of_image + relative_error(r) * row_norms(images))


def norm_squared_bound(X: Matrix, A: Floats, row_errors: Floats) -> float:
    """Bound ‖XᵀA‖² for any A whose rows are within `row_errors` of these long doubles.

    An error E adds 2⟨E, XXᵀA⟩ + ‖XᵀE‖². Where large features cancel in XXᵀA, that is far less than
    a bound for each feature apart.
    """
    high = A.astype(np.float64)
    low = Enclosure((A - high).astype(np.float64), np.zeros_like(high))
    Wt, errors = product(X.T, high, True, low)
    images, image_errors = row_product(X, Wt, False)
    lengths = row_norms(images) + image_errors + abs(X) @ row_norms(errors)
    added = 2 * row_errors @ lengths + np.square(abs(X).T @ row_errors).sum()
    return float(np.square(abs(Wt) + errors).sum() + added)
