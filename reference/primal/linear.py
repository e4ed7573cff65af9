"""What every model starts from: the weights as variables, and their scores on the data."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.errors import TooLargeError
from reference.problems import stack
from reference.problems.checks import Bools, Floats, Ints
from reference.problems.terms import PENALTIES

MAX_SCORES = 100_000
MAX_PRODUCTS = 2_000_000
MAX_ENTRIES = 1_000_000  # Of any one variable or expression.
MAX_DENSE = 25_000_000  # Entries of any one dense matrix: 200 MB.


def require_within(*sizes: tuple[int, int, str]) -> None:
    """Refuse a problem if any count of something is above its limit."""
    for count, limit, what in sizes:
        if count > limit:
            raise TooLargeError(
                f"problem has {count:,} {what}, above the primal route's limit of {limit:,}; "
                "make it smaller, or solve the problem itself by route='dual'"
            )


class Linear:
    """Variables W and b, and `scores[i, k]` = ⟨x_i, w_c⟩ + b_c, for c = `columns[i, k]`.

    Parameters
    ----------
    width : int
        The number of the w_c. They are the columns of W, or if `by_rows` its rows.
    counted : Boolean array that broadcasts to the scores
        The scores that the paper's loss reads.
    reduced : bool
        Whether the program is for the primal route alone. The other scores are then 0, and W has
        as few rows as lose nothing: see `expanded`.
    tied : int
        At most this many of the w_c are joined to one another by the loss or the penalty.
    columns : array of shape (n,) or (n, K), optional
        By default every row has a score for every w_c.
    means : array of shape (width,), optional
        If there are intercepts, the mean targets, which are a guess at them.
    """

    def __init__(
        self,
        problem: Any,
        width: int,
        counted: Bools,
        reduced: bool,
        tied: int = 1,
        *,
        columns: Ints | None = None,
        means: Any = None,
        by_rows: bool = False,
    ) -> None:
        X = stack.stacked(problem.features)  # Rows that tasks share are held once.
        n, self.n_features = X.shape
        columns = np.broadcast_to(np.arange(width), (n, width)) if columns is None else columns
        self.width, self.means, self.by_rows = width, means, by_rows
        # The scores that are written, with each one's row of `X` and its column.
        self.written = np.broadcast_to(counted if reduced else True, columns.shape)
        require_within((m := int(self.written.sum()), MAX_SCORES, "scores"))
        self.counted = np.broadcast_to(counted, columns.shape)[self.written]
        samples, self.rows = np.unique(X.rows[np.nonzero(self.written)[0]], return_inverse=True)
        self.X, self.columns = sp.csr_array(X.table[samples]), columns[self.written]
        self._reduce(problem, reduced, tied)

        d, x = self.X.shape[1], self.X[self.rows].tocoo()
        matrix = sp.csr_array((x.data, (x.row, self.columns[x.row] * d + x.col)), (m, d * width))
        self.W = cp.Variable((width, d) if by_rows else (d, width), "W")
        self.b = None if means is None else cp.Variable(width, "intercept")
        Z = matrix @ cp.vec(self.W, order="C" if by_rows else "F")
        self.Z = Z if self.b is None else Z + self.b[self.columns]  # The written scores, in a list.
        places = sp.csr_array(
            (np.ones(m), (np.flatnonzero(self.written), np.arange(m))), (columns.size, m)
        )
        self.scores = cp.reshape(places @ self.Z, columns.shape, "C")

    def _reduce(self, problem: Any, reduced: bool, tied: int) -> None:
        """Refuse a program that is too large, and if `reduced`, give X fewer columns.

        The weights of a feature that is all 0 are 0, unless bounds forbid it. And projecting W on
        the span of the rows keeps XW and raises no singular value, though it spoils sparsity.
        """
        used, self.kept, self.Q = np.unique(self.X.indices), np.arange(self.n_features), None
        m, n, width = len(self.rows), self.X.shape[0], self.width
        penalties = [PENALTIES[name] for name in getattr(problem, "penalties", ())]
        reduced = reduced and not getattr(problem, "bounds", None)
        rotates = reduced and all(term.rotation_invariant for term in penalties)
        d = min(n, len(used)) if rotates else len(used)
        require_within(
            (m * d, MAX_PRODUCTS, "products of a sample and an entry of W"),
            (self.n_features * width, MAX_DENSE if reduced else MAX_ENTRIES, "entries of W"),
            (n * len(used), MAX_DENSE, "entries of X, once dense"),
            (reduced * d * tied * min(d * width, m), MAX_DENSE, "entries in the solver's factors"),
        )
        if reduced:
            self.kept, self.X = used, self.X[:, used if d else [0]]
        if d < len(used):
            self.Q, R = np.linalg.qr(self.X.toarray().T)
            self.X = sp.csr_array(R.T)

    def expanded(self, V: Floats) -> Floats:
        """Return weights for every feature, from an array with a row for each column of `X`."""
        W = np.zeros((self.n_features, V.shape[1]))
        W[self.kept] = V if self.Q is None else self.Q @ V
        return W
