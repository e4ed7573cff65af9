"""What every estimator does: validate as scikit-learn does, solve, and keep the solution."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from reference import api
from reference.errors import Error, InputError
from reference.estimators.kernels import KERNELS, KernelMap, fit_map
from reference.problems import checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Matrix
from reference.problems.multitask import flag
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


class CertifiedEstimator(BaseEstimator):
    """An estimator whose model is `solution_`."""

    tol: float | None
    time_limit: float | None
    # A pickle from before these existed finds them here.
    kernel: str = "linear"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0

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
            X = validate_data(self, X, reset=reset, **FEATURES)
        return self._mapped(X, reset=reset)

    def _mapped(self, X: Matrix, *, reset: bool) -> Matrix:
        """Return the features that the problem sees: X itself, or those of the kernel."""
        if reset:
            self.__dict__.pop("kernel_map_", None)
            if checks.choice(self.kernel, "kernel", ("linear", *KERNELS)) != "linear":
                parameters = self.kernel, self.gamma, self.degree, self.coef0
                self.kernel_map_: KernelMap = fit_map(X, *parameters)
        return self.kernel_map_.transform(X) if hasattr(self, "kernel_map_") else X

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

    def _solve(self, problem: Any, warm_start: bool = False) -> None:
        last = getattr(self, "solution_", None)
        start = last if flag(warm_start, "warm_start") and api.can_start(last, problem) else None
        self.solution_: Any = api.solve(
            problem, tol=self.tol, time_limit=self.time_limit, progress=_PROGRESS.get(), start=start
        )
