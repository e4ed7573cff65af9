"""Race the ℓ2,1 solve beside scikit-learn's and skglm's `MultiTaskLasso`, at equal suboptimality.

Each solver runs at the loosest of its own tolerances at which its objective comes within `TARGET`
of a certified lower bound. The search for that also leaves skglm compiled.
"""

import argparse
import importlib
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import reference as ref
from experiments import reporting
from reference.estimators import MultiTaskRegressor
from reference.problems.checks import Floats

TARGET, TURNS = 1e-8, 15
TOLERANCES = [10.0**-k for k in range(1, 15)]
RIVALS = {"scikit-learn": "sklearn.linear_model", "skglm": "skglm"}


class Shape(NamedTuple):
    """Rows, features, tasks, the correlation of neighbouring features, and α / the least α of 0."""

    n: int
    d: int
    T: int
    correlation: float
    share: float


SHAPES = [
    Shape(500, 50, 10, 0.5, 0.01),
    Shape(500, 100, 10, 0.99, 0.001),
    Shape(100, 1000, 5, 0.5, 0.1),
    Shape(200, 1000, 20, 0.9, 0.02),
    Shape(300, 5000, 10, 0.5, 0.1),
    Shape(400, 4000, 20, 0, 0.3),
    Shape(200, 2000, 3, 0, 0.5),
]
QUICK = [Shape(20, 60, 3, 0.5, 0.1)]


class Data(NamedTuple):
    """Minimise ‖Y - XW‖² / 2n + α‖W‖_2,1."""

    X: Floats
    Y: Floats
    alpha: float

    @classmethod
    def of(cls, shape: Shape) -> "Data":
        """Invent data in which all tasks use the same 20 features."""
        random, (n, d, T, correlation, share) = np.random.default_rng(0), shape
        X = random.normal(size=(n, d))
        for j in range(1, d):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
        Y = X[:, random.choice(d, 20, replace=False)] @ random.normal(size=(20, T))
        Y += random.normal(size=(n, T))
        return cls(X, Y, share * np.linalg.norm(X.T @ Y, axis=1).max() / n)

    def problem(self) -> ref.MultiTaskProblem:
        """Return the same as our problem."""
        return ref.MultiTaskProblem(self.X, self.Y, l21=self.alpha, loss_scale=0.5 / len(self.X))

    def objective(self, W: Floats) -> float:
        """Return the objective at a W of shape (d, T)."""
        loss = np.square(self.Y - self.X @ W).sum() / (2 * len(self.X))
        return loss + self.alpha * np.linalg.norm(W, axis=1).sum()


def register(commands: Any) -> None:
    """Add the command."""
    summary = "time the l21 solve beside MultiTaskLasso of scikit-learn and, if installed, skglm"
    parser = commands.add_parser("lasso", help=summary, description=summary)
    parser.add_argument("--quick", action="store_true", help="run on one small shape")
    parser.set_defaults(run=lambda arguments: print(report(arguments)))


def report(arguments: argparse.Namespace) -> str:
    """Run the races, and return their table."""
    rivals = {
        name: importlib.import_module(module).MultiTaskLasso
        for name, module in RIVALS.items()
        if importlib.util.find_spec(module)
    }
    with threadpool_limits(1):
        rows = [_row(shape, rivals) for shape in (QUICK if arguments.quick else SHAPES)]
    header = ["Rows x features x tasks", "Correlation", "Features used", *rivals]
    header += ["Our whole call", "÷ the faster", "Our estimator", "÷ the faster"]
    caption = f"Median processor times on one thread, to a suboptimality of {TARGET:g}."
    return reporting.table(caption, header, rows)


def _row(shape: Shape, rivals: dict[str, Any]) -> list[str]:
    data = Data.of(shape)
    optimum: Any = ref.solve(data.problem(), tol=TARGET / 100)

    def theirs(model: Any, tol: float) -> Floats:
        return (
            model(data.alpha, fit_intercept=False, tol=tol, max_iter=10**5).fit(*data[:2]).coef_.T
        )

    def estimator(tol: float) -> Floats:
        lam = 2 * shape.n * data.alpha
        model = MultiTaskRegressor(lam, penalty="l21", fit_intercept=False, tol=tol)
        return model.fit(*data[:2]).coef_.T

    def whole(tol: float) -> Floats:
        return ref.solve(data.problem(), tol=tol).W

    def is_close(W: Floats) -> bool:
        return data.objective(W) <= (1 + TARGET) * optimum.certificate.lower

    fits = [partial(theirs, model) for model in rivals.values()]
    *times, of_whole, of_estimator = _seconds([*fits, whole, estimator], is_close)
    row = [" x ".join(map(str, shape[:3])), f"{shape.correlation:g}"]
    row += [str(optimum.W.any(axis=1).sum()), *(f"{seconds:.2g} s" for seconds in times)]
    for seconds in of_whole, of_estimator:
        row += [f"{seconds:.2g} s", f"{seconds / min(times):.2g}"]
    return row


def _seconds(fits: list[Callable[[float], Floats]], is_close: Callable[[Floats], bool]) -> Floats:
    """Return each fit's time at the loosest tolerance that will do, or infinity if none does.

    The fits take turns, so that a busy spell of the machine slows them alike.
    """
    loosest = [next((tol for tol in TOLERANCES if is_close(fit(tol))), None) for fit in fits]
    times = np.full((TURNS, len(fits)), np.inf)
    for turn, k in np.ndindex(times.shape):
        if (tol := loosest[k]) is not None:
            started = time.process_time()
            fits[k](tol)
            times[turn, k] = time.process_time() - started
    return np.median(times, axis=0)
