"""What every estimator does: validate as scikit-learn does, solve, and keep the solution."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from reference import api
from reference.errors import Error, InputError
from reference.estimators import migrations
from reference.estimators.kernels import KERNELS, KernelMap, fit_map, least_penalty
from reference.problems import checks, stack
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.stack import Stack
from reference.solutions import Certificate

Method = TypeVar("Method", bound=Callable[..., Any])

FEATURES = {"accept_sparse": "csr", "dtype": np.float64}
_PROGRESS: ContextVar[Callable[[float], None] | None] = ContextVar("progress", default=None)


@contextmanager
def reporting(progress: Callable[[float], None] | None) -> Iterator[None]:
    """Have each fit within the block pass this `progress` to `solve`."""
    token = _PROGRESS.set(progress)
    try:
        yield
    finally:
        _PROGRESS.reset(token)


@contextmanager
def input_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about input as `InputError`, in the same words."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, Error):
            raise
        raise InputError(str(error)) from error


def all_or_nothing(fit: Method) -> Method:
    """Have a `fit` that fails, or is interrupted, leave its estimator as it was."""

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


@dataclass(eq=False, repr=False, kw_only=True)
class CertifiedEstimator(BaseEstimator):
    """An estimator whose model is `solution_`. Its fields are its parameters."""

    kernel: str = "linear"
    gamma: float | str | None = None
    degree: int = 3
    coef0: float = 1.0
    tol: float | None = None
    time_limit: float | None = None

    @property
    def certificate_(self) -> Certificate | None:
        """Bounds on the optimum of the problem that `fit` solved."""
        return self.solution_.certificate

    @property
    def coef_(self) -> Floats:
        """The weights, with a column for each feature. A model with a kernel has none."""
        check_is_fitted(self)
        if hasattr(self, "kernel_map_"):
            raise AttributeError(
                "coef_ needs kernel='linear': a kernel has no weight for a feature"
            )
        return self._coefficients()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.upgrade(state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _coefficients(self) -> Floats:
        return self.solution_.W.T

    def _features(self, X: Any, *, reset: bool) -> Matrix:
        if not reset:
            check_is_fitted(self)
        with input_errors():
            return stack.mapped(X, lambda A: validate_data(self, A, reset=reset, **FEATURES))

    def _mapped(self, X: Matrix) -> Matrix:
        """Return the features that the problem sees: X itself, or those of the kernel."""
        return self.kernel_map_.transform(X) if hasattr(self, "kernel_map_") else X

    def _fit_map(self, X: Matrix, rows: Ints, weights: Floats | None) -> Stack:
        """Return `_mapped(X[rows])`, after fitting any kernel to those rows, with their weights."""
        self.__dict__.pop("kernel_map_", None)
        if checks.choice(self.kernel, "kernel", ("linear", *KERNELS)) == "linear":
            return stack.stacked(X, rows)
        counts = np.zeros(X.shape[0])
        counts[rows] = 1 if weights is None else weights
        parameters = self.kernel, self.gamma, self.degree, self.coef0
        self.kernel_map_: KernelMap = fit_map(X, *parameters, counts)
        distinct, index = np.unique(rows, return_inverse=True)
        return Stack(self._mapped(X[distinct]), index)

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )

    def _target(self, y: Any, *, classes: bool) -> Labels:
        """Return a class, or else a number, for each row."""
        self._require_target(y)
        dtype = None if classes else np.float64
        with input_errors():
            y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
            y = column_or_1d(y, warn=True)
            if classes:
                check_classification_targets(y)
        return y

    def _solve(self, problem: Any) -> None:
        if hasattr(self, "kernel_map_"):
            self.kernel_map_.require_resolved(least_penalty(problem))
        last = getattr(self, "solution_", None)
        is_warm = checks.flag(getattr(self, "warm_start", False), "warm_start")
        start = last if is_warm and api.can_start(last, problem) else None
        self.solution_: Any = api.solve(
            problem, tol=self.tol, time_limit=self.time_limit, progress=_PROGRESS.get(), start=start
        )
