"""The two labelers, which predict a set of labels for each row."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_array, check_consistent_length

from reference.dual.fridge import leave_one_out
from reference.errors import InputError
from reference.estimators.base import CertifiedEstimator, all_or_nothing, input_errors
from reference.problems import FSpaceRidgeProblem, LabelingProblem, categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Matrix
from reference.problems.rows import sample_weights
from reference.solutions.decoding import similarities

# The default candidates for the ridge, in multiples of the mean squared length of a row.
RIDGE_GRID = np.logspace(-5, 2, 15)


class Labeler(ClassifierMixin, CertifiedEstimator):
    """A classifier whose classes are label sets."""

    @all_or_nothing
    def fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Train on the label sets y.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, d)
        y : array, sparse matrix or data frame of shape (n, L), or array of shape (n,)
            Rows of 0/1. A class for each row stands for sets of one label, and the model then
            predicts the best such set, as a class.
        sample_weight : array of shape (n,), optional
            A weight of k counts as k copies of the row, and 0 as none.
        """
        X = self._features(X, reset=True)
        self._require_target(y)
        with input_errors():
            y = check_array(y, accept_sparse="csr", ensure_2d=False, dtype=None, input_name="y")
        multilabel = y.ndim == 2 and (y.shape[1] > 1 or sp.issparse(y) or set(y.flat) <= {0, 1})
        y = y if multilabel else self._target(y, classes=True)
        checks.same_rows(y, "y", X)
        rows, weights = np.arange(X.shape[0]), sample_weights(sample_weight, X)
        if weights is not None:
            rows, weights = rows[weights > 0], weights[weights > 0]
        if multilabel:
            Y, classes = y[rows], np.arange(y.shape[1])
        else:
            classes, index = categories.encode_classes(y[rows])
            Y = sp.eye_array(len(classes), format="csr")[index]
        self._fit_sets(self._fit_map(X, rows, weights)[:], Y, weights)
        self.classes_, self.multilabel_ = classes, multilabel
        return self

    def predict(self, X: Any) -> Labels:
        """Return the best label set for each row, as (n, L) of 0/1, or the best class, as (n,)."""
        X = self._mapped(self._features(X, reset=False))
        if self.multilabel_:
            return self.solution_.predict(X)
        return self.classes_[self._class_scores(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each row and label, as (n, L).

        It is the score of the best set with the label, less that of the best set without it. So
        it is positive for the predicted labels and negative for the others, or 0 at a tie.

        A model trained on classes gives each class's score, or for two classes their difference.
        """
        X = self._mapped(self._features(X, reset=False))
        if self.multilabel_:
            return self.solution_.label_margins(X)
        scores = self._class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean F-measure, with F(∅, ∅) = 1. For classes, that is the accuracy."""
        predicted = self.predict(X)
        with input_errors():
            check_consistent_length(predicted, y, sample_weight)
            if not self.multilabel_:
                return accuracy_score(y, predicted, sample_weight=sample_weight)
        Y = checks.indicators(y, "y", len(self.classes_))
        return float(np.average(similarities(Y, predicted == 1, "dice"), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def _coefficients(self) -> Floats:
        return self.solution_.label_weights()

    def _class_scores(self, X: Matrix) -> Floats:
        return self.solution_.scores(X, np.eye(len(self.classes_)))

    def _fit_sets(self, X: Matrix, Y: Any, sample_weight: Any) -> None:
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class MaximalMarginLabeler(Labeler):
    """Maximal Margin Labeling (Kazawa et al.).

    Parameters
    ----------
    C, similarity, rivals
        As in `LabelingProblem`.
    kernel : {"linear", "rbf", "poly", "precomputed"}
        ⟨x, x'⟩, exp(-γ‖x - x'‖²), (γ⟨x, x'⟩ + coef0)^degree, or X itself, with a column for each
        training row. Any but the first takes at most 5,000 training rows.
    gamma, degree, coef0
        The kernel's parameters. γ is a number, or "scale" or "auto" as in `SVC`, or else 1 / d.
    tol, time_limit
        As in `solve`.
    warm_start : bool
        Whether `fit` sets out from the last solution, if that has the same sizes.

    Attributes
    ----------
    solution_, certificate_
        What `solve` returned, and its bounds on the optimum.
    multilabel_ : bool
        Whether y held label sets rather than classes.
    classes_ : array of shape (L,)
        0, ..., L - 1, or the sorted classes.
    coef_ : array of shape (L, d)
        `X @ coef_[l]` is the score of the set that holds the label l alone. Larger sets have
        weights of their own, so `coef_` shows what speaks for a label, but does not predict sets.
    kernel_map_
        With a kernel, its `transform` gives the features on which the problem was solved.

    Examples
    --------
    >>> model = MaximalMarginLabeler().fit([[1, 0], [0, 1]], [[1, 1, 0], [0, 0, 1]])
    >>> model.predict([[2, 0]]).tolist()
    [[1, 1, 0]]
    """

    C: float = 1.0
    _: KW_ONLY
    similarity: str = "dice"
    rivals: str = "all"
    warm_start: bool = False

    def _fit_sets(self, X: Matrix, Y: Any, sample_weight: Any) -> None:
        options: Any = {"C": self.C, "similarity": self.similarity, "rivals": self.rivals}
        self._solve(LabelingProblem(X, Y, **options, sample_weight=sample_weight))


@dataclass(eq=False, repr=False)
class FSpaceRidge(Labeler):
    """Ridge regression in F-space, which predicts the set of highest estimated expected F.

    Parameters
    ----------
    ridge : float or sequence of floats, optional
        The weight of the penalty, or candidates of which the one with the least leave-one-out
        squared error in F-space is taken. By default there are 15, from 1e-5 to 100 times the
        mean squared length of a row. A row of weight k counts as k copies, of which one is left
        out at a time.
    kernel, gamma, degree, coef0
        As in `MaximalMarginLabeler`.
    tol, time_limit
        As in `solve`. The closed form is one step, which a time limit does not cut short.

    Attributes
    ----------
    solution_, certificate_, multilabel_, classes_, coef_, kernel_map_
        As in `MaximalMarginLabeler`.
    ridge_ : float
        The ridge in use.
    ridges_, loo_errors_ : arrays
        The candidates in rising order, and their mean errors. Empty if `ridge` is one number.

    Examples
    --------
    >>> FSpaceRidge(ridge=0.5).fit([[1], [1]], [[1, 0], [0, 1]]).predict([[1]]).tolist()
    [[1, 1]]
    """

    ridge: Any = None

    @property
    def ridge_(self) -> float:
        """The ridge in use."""
        return self.solution_.problem.ridge

    def _fit_sets(self, X: Matrix, Y: Any, sample_weight: Any) -> None:
        problem = FSpaceRidgeProblem(X, Y, sample_weight=sample_weight)
        ridge, ridges, errors = self.ridge, np.empty(0), np.empty(0)
        if ridge is None or (np.iterable(ridge) and not isinstance(ridge, str)):
            ridges = self._candidates(problem)
            errors = leave_one_out(problem, ridges)
            if not np.isfinite(errors).any():
                raise InputError(
                    f"ridge has no candidate above {ridges[-1]:g}, which is lost in rounding "
                    "beside X; give larger ones, or leave it out"
                )
            ridge = ridges[errors == errors.min()][-1]
        self._solve(replace(problem, ridge=ridge))
        self.ridges_, self.loo_errors_ = ridges, errors

    def _candidates(self, problem: FSpaceRidgeProblem) -> Floats:
        if self.ridge is None:
            squares = (problem.X * problem.X).sum(axis=1)
            ridges = RIDGE_GRID * (np.average(squares, weights=problem.sample_weight) or 1.0)
            floor = self.kernel_map_.floor if hasattr(self, "kernel_map_") else 0
            return np.unique(np.maximum(ridges, 2 * floor * problem.row_weights.max()))
        ridges = np.unique([checks.number(ridge, "a candidate ridge") for ridge in self.ridge])
        if not len(ridges):
            raise InputError("ridge has no candidates; give at least one, or leave it out")
        return ridges
