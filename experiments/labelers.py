"""The methods that Kazawa et al. compare in §4, with its settings, and two that they lack."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import linear_kernel
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import reference as ref
from experiments.datasets import Labeled
from experiments.fits import Fits

TOL = 1e-6
PAPERS_METHODS = ("MML", "SVM m₊/m₋", "3-NN", "5-NN")
METHODS = ("MML", "SVM m₊/m₋", "SVM m₋/m₊", "3-NN", "5-NN", "Tuned LR", "FSpaceRidge")
COSTS, THRESHOLDS, FOLDS = (1, 10, 100, 1000), np.arange(1, 13) / 20, 3


def predictions(fits: Fits, train: Labeled, X: Any) -> dict[str, NDArray[Any]]:
    """Train each of METHODS, and return its label sets for the rows of X."""
    return {
        "MML": fits.solve(ref.LabelingProblem(train.X, train.Y, C=1.0), TOL).predict(X),
        "SVM m₊/m₋": svm(train, X, lambda positive, negative: positive / negative),
        "SVM m₋/m₊": svm(train, X, lambda positive, negative: negative / positive),
        "3-NN": neighbors(train, X, 3),
        "5-NN": neighbors(train, X, 5),
        "Tuned LR": tuned_logistic(train, X),
        "FSpaceRidge": fits.solve(ref.FSpaceRidgeProblem(train.X, train.Y), TOL).predict(X),
    }


def svm(train: Labeled, X: Any, positive_cost: Callable[[int, int], float]) -> NDArray[Any]:
    """Decide each label by a linear SVM, with C₋ = 1 and C₊ = positive_cost(m₊, m₋)."""
    gram, kernel = linear_kernel(train.X), linear_kernel(X, train.X)
    columns = []
    for y in train.Y.T:
        if y.min() == y.max():
            columns.append(np.full(len(kernel), y[0]))
        else:
            costs = {0: 1.0, 1: positive_cost(y.sum(), len(y) - y.sum())}
            machine = SVC(kernel="precomputed", class_weight=costs).fit(gram, y)
            columns.append(machine.predict(kernel))
    return np.column_stack(columns)


def tuned_logistic(train: Labeled, X: Any) -> NDArray[Any]:
    """Decide each label by logistic regression, with one C and one threshold for all labels.

    Cross-validation on the training rows chooses both, by mean F.
    """
    folds = [(train.rows(a), train.X[b]) for a, b in KFold(FOLDS).split(train.Y)]
    F: dict[tuple[int, float], float] = {}
    for C in COSTS:
        held_out = np.vstack([probabilities(fit, rows, C) for fit, rows in folds])
        F |= {(C, level): ref.f_measure(train.Y, held_out > level) for level in THRESHOLDS}
    C, level = max(F, key=F.__getitem__)
    return probabilities(train, X, C) > level


def probabilities(train: Labeled, X: Any, C: float) -> NDArray[Any]:
    """Return each label's probability under one-vs-rest logistic regression."""
    # LIBLINEAR penalises the intercept, and scaling it up makes that matter less.
    model = LogisticRegression(C=C, solver="liblinear", intercept_scaling=10)
    known = np.unique(train.X.nonzero()[1])  # The other words get weight 0, and cost time.
    fit, new = train.X[:, known], X[:, known]
    return np.column_stack(
        [
            model.fit(fit, y).predict_proba(new)[:, 1] if np.ptp(y) else np.full(X.shape[0], y[0])
            for y in train.Y.T
        ]
    )


def neighbors(train: Labeled, X: Any, k: int) -> NDArray[Any]:
    """Decide each label by a majority of the k nearest training rows."""
    # By Euclidean distance, an all-zero row would be nearer than most documents.
    return KNeighborsClassifier(k, metric="cosine").fit(train.X, train.Y).predict(X)
