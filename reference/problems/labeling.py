"""The data of a Maximal Margin Labeling problem (Kazawa et al., eq. 4)."""

from dataclasses import KW_ONLY, InitVar, dataclass

from reference.errors import InputError, TooLargeError
from reference.problems import checks
from reference.problems.checks import Bools, Floats, Matrix
from reference.problems.rationals import Rationals, keep, taken
from reference.problems.rows import WeightedRows, sample_weights
from reference.problems.terms import SIMILARITIES

RIVALS = ("all", "neighbors")

# The objective counts 2^L - 1 rivals for a sample, and a float ends at 2^1024.
MAX_LABELS = 1000


def label_matrix(Y: object, X: Matrix) -> Bools:
    """Return the validated label sets of the samples X."""
    labels = checks.indicators(Y, "Y")
    checks.same_rows(labels, "Y", X)
    if labels.shape[1] == 0:
        raise InputError("Y has no columns; give at least one label")
    if labels.shape[1] > MAX_LABELS:
        raise TooLargeError(
            f"Y has {labels.shape[1]} labels, above the limit of {MAX_LABELS}; keep the commonest"
        )
    return labels


@dataclass(frozen=True, eq=False)
class LabelingProblem(WeightedRows):
    """Maximal Margin Labeling, with one slack for each sample and wrong label set.

    Parameters
    ----------
    X : array or sparse matrix of shape (m, d)
        Features. There is no bias term.
    Y : array of shape (m, L)
        Row i marks the label set L_i with 0 and 1. The empty set is a set like any other.
    C : float
        The weight of a unit of slack.
    similarity : {"dice", "cosine"}
        The inner product of two label sets: the F-measure of eq. (1), or |A∩B| / √(|A||B|).
    rivals : {"all", "neighbors"}
        Whether L_i must beat every other set, or only the L sets that are one label away.
    sample_weight : array of shape (m,), optional
        c_i ≥ 0. The slacks of row i cost C·c_i, so eq. (5) has 0 ≤ α_i^ω ≤ C·c_i. A row of weight
        0 has no effect, and an all-zero row adds the constant C·c_i for each of its rivals.
    """

    X: Matrix
    Y: Bools
    _: KW_ONLY
    C: float = 1.0
    similarity: str = "dice"
    rivals: str = "all"
    sample_weight: Floats | None = None
    rationals: InitVar[Rationals | None] = None

    def __post_init__(self, rationals: Rationals | None) -> None:
        exact = taken(self, ("X", "C", "sample_weight"), rationals)
        X = checks.training_features(self.X)
        Y, weights = label_matrix(self.Y, X), sample_weights(self.sample_weight, X)
        self._store(X=X, Y=Y, C=checks.number(self.C, "C"), sample_weight=weights)
        checks.choice(self.similarity, "similarity", SIMILARITIES)
        checks.choice(self.rivals, "rivals", RIVALS)
        keep(self, exact)

    def __repr__(self) -> str:
        (m, d), L = self.X.shape, self.Y.shape[1]
        return (
            f"LabelingProblem({m} samples, {d} features, {L} labels, C={self.C:g}, "
            f"similarity={self.similarity!r}, rivals={self.rivals!r})"
        )
