"""The data of ridge regression in F-space."""

from dataclasses import KW_ONLY, InitVar, dataclass

from reference.problems import checks
from reference.problems.checks import Bools, Floats, Matrix
from reference.problems.labeling import label_matrix
from reference.problems.rationals import Rationals, keep, taken
from reference.problems.rows import WeightedRows, sample_weights


@dataclass(frozen=True, eq=False)
class FSpaceRidgeProblem(WeightedRows):
    """Minimise Σ_i c_i ‖φ(L_i) - W x_i‖² + ridge·‖W‖_F², where ⟨φ(A), φ(B)⟩ = F(A, B).

    W x estimates E[φ(L) | x], so the score ⟨W x, φ(A)⟩ estimates the expected F-measure of A.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        Features. There is no bias term.
    Y : array of shape (n, L)
        Row i marks the label set L_i with 0 and 1. The empty set is a set like any other.
    ridge : float
        The weight of the penalty, greater than 0.
    sample_weight : array of shape (n,), optional
        c_i ≥ 0, which is 1 by default. A row of weight 0 has no effect.

    Notes
    -----
    A dual point has a vector e_i for each row, which is 0 where c_i is. At the optimum
    e_i = c_i (φ(L_i) - W x_i), and W = Σ_i e_i x_iᵀ / ridge. The dual value is

        Σ_{c_i > 0} (2 ⟨e_i, φ(L_i)⟩ - ‖e_i‖² / c_i) - ‖Σ_i e_i x_iᵀ‖_F² / ridge.
    """

    X: Matrix
    Y: Bools
    _: KW_ONLY
    ridge: float = 0.5
    sample_weight: Floats | None = None
    rationals: InitVar[Rationals | None] = None

    def __post_init__(self, rationals: Rationals | None) -> None:
        exact = taken(self, ("X", "ridge", "sample_weight"), rationals)
        X = checks.training_features(self.X)
        Y, weights = label_matrix(self.Y, X), sample_weights(self.sample_weight, X)
        self._store(X=X, Y=Y, ridge=checks.number(self.ridge, "ridge"), sample_weight=weights)
        keep(self, exact)

    def __repr__(self) -> str:
        (n, d), L = self.X.shape, self.Y.shape[1]
        return f"FSpaceRidgeProblem({n} samples, {d} features, {L} labels, ridge={self.ridge:g})"
