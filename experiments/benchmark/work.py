"""The jobs that are timed. Ours return their certified gap, and each builds its own problem."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

import reference as ref
from experiments import datasets
from experiments.datasets import Labeled, Tasks

REVIEWS_LAMBDA = 0.01


def pages(root: Path, m: int, n_labels: int | None = None, name: str = "Arts") -> Labeled:
    """Return the first m pages of a Yahoo set, with unit rows."""
    return datasets.yahoo_full(root, name, n_labels).rows(slice(m)).unit_rows()


def farms(_: Path) -> Labeled:
    """Return an invented table as it comes: 120 rows, with one column in the tens of thousands."""
    labels = [f"has{l}" for l in range(1, 7)]
    data: Any = ref.read_dataset(Path(__file__).with_name("farms.csv"), labels=labels)
    return Labeled(data.X, data.Y)


def reviews(root: Path) -> Tasks:
    """Return the first three quarters of each file of reviews, with unit rows."""
    data = datasets.sentiment(root)
    in_a_file = len(data.y) // (2 * len(datasets.DOMAINS))
    return data.rows(np.arange(len(data.y)) % in_a_file < 0.75 * in_a_file).unit_rows()


def _gap(problem: Any, **options: Any) -> float:
    return ref.solve(problem, **options).certificate.gap


def mml(data: Labeled, tol: float = 1e-9, route: str = "dual") -> float:
    """Solve Maximal Margin Labeling at C = 1."""
    return _gap(ref.LabelingProblem(data.X, data.Y), tol=tol, route=route)


def compile_mml() -> None:
    """Compile MML's working set and its sweep, or load what was compiled."""
    mml(Labeled(np.eye(2), np.eye(2, 20)))
    mml(Labeled(np.full((3, 1), 20.0), np.eye(3, 11)), tol=1e-3)


def mtfl(data: Tasks, lam: float = 1, loss: str = "squared", tol: float = 1e-9) -> float:
    """Solve MTFL."""
    problem = ref.MultiTaskProblem.mtfl(data.X, data.y, data.tasks, lam, loss=loss)
    return _gap(problem, tol=tol)


def review_mtfl(data: Tasks) -> float:
    """Solve MTFL with the logistic loss."""
    return mtfl(data, REVIEWS_LAMBDA, "logistic", 1e-8)


def review_wmtl(data: Tasks) -> float:
    """Solve stage 1 of wMTL."""
    problem = ref.WeightedMultiTaskProblem(data.X, data.y, data.tasks, REVIEWS_LAMBDA)
    return _gap(problem, tol=1e-6)


def path(build: Callable[[float], Any], weights: Sequence[float], *, warm: bool) -> float:
    """Solve for each C or λ in turn, to a gap of 1e-6, and return the worst gap."""
    solution, gaps = None, []
    for weight in weights:
        solution = ref.solve(build(weight), tol=1e-6, start=solution if warm else None)
        gaps.append(solution.certificate.gap)
    return max(gaps)


def svm(data: Labeled, model: Any = None) -> None:
    """Fit scikit-learn's linear SVM for each label: by default, `SVC`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Label .* is present in all training examples")
        OneVsRestClassifier(model or SVC(kernel="linear")).fit(_small_indices(data.X), data.Y)


def linear_svc(data: Labeled) -> None:
    """Fit `LinearSVC` for each label, with its defaults."""
    svm(data, LinearSVC())


def standardised_mml(data: Labeled, tol: float) -> float:
    """Solve MML on columns of mean 0 and variance 1, which is another problem."""
    return mml(Labeled(scale(data.X), data.Y), tol)


def first_mml(data: Labeled) -> float:
    """Solve MML in a new process, with nothing compiled."""
    problem = f"ref.LabelingProblem({data.X.tolist()}, {data.Y.tolist()})"
    return float(_python(f"import reference as ref; print(ref.solve({problem}).certificate.gap)"))


def imports(_: Labeled) -> None:
    """Import scikit-learn and cvxpy in a new process."""
    _python("import sklearn, cvxpy")


def _python(code: str) -> str:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def pooled_logistic(data: Tasks) -> None:
    """Fit one logistic regression to all the tasks, until it converges."""
    model = LogisticRegression(C=50, fit_intercept=False, tol=1e-10, max_iter=100_000)
    model.fit(_small_indices(data.X), data.y)


def chained(data: Tasks, ridge: float) -> float:
    """Solve least squares under a graph that joins each task to the next."""
    edges: Any = list(pairwise(np.unique(data.tasks)))
    return _gap(ref.MultiTaskProblem(data.X, data.y, data.tasks, graph=1, edges=edges, ridge=ridge))


def non_negative(data: Tasks, ridge: float) -> float:
    """Solve least squares under W >= 0."""
    bounds: Any = 0, None
    return _gap(ref.MultiTaskProblem(data.X, data.y, data.tasks, bounds=bounds, ridge=ridge))


def _cvxpy_least_squares(data: Tasks, nonneg: bool = False) -> tuple[Any, Any]:
    """Return a variable W, and the squared loss."""
    import cvxpy as cp

    tasks = [data.rows(data.tasks == t) for t in np.unique(data.tasks)]
    W = cp.Variable((data.X.shape[1], len(tasks)), nonneg=nonneg)
    return W, sum(cp.sum_squares(task.X @ W[:, t] - task.y) for t, task in enumerate(tasks))


def cvxpy_variation(data: Tasks, ridge: float, *, graph: bool) -> None:
    """Solve `chained` if `graph`, and otherwise `non_negative`, with Clarabel at a gap of 1e-9."""
    import cvxpy as cp

    W, cost = _cvxpy_least_squares(data, nonneg=not graph)
    cost += cp.sum_squares(cp.diff(W, axis=1)) if graph else 0
    cost += ridge * cp.sum_squares(W) if ridge else 0
    cp.Problem(cp.Minimize(cost)).solve(solver="CLARABEL", tol_gap_rel=1e-9)


def cvxpy_mtfl(data: Tasks, lam: float = 1) -> None:
    """Solve MTFL as a cvxpy user would, with SCS at eps=1e-9."""
    import cvxpy as cp

    W, loss = _cvxpy_least_squares(data)
    cp.Problem(cp.Minimize(loss + lam * cp.square(cp.normNuc(W)))).solve(solver="SCS", eps=1e-9)


def _small_indices(X: Any) -> Any:
    """LIBSVM takes only 32-bit indices."""
    if not sp.issparse(X):
        return X
    return sp.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
