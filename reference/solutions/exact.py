"""The results of exact solves: rationals with proved bounds, and closed forms."""

import json
import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference import verifier
from reference.errors import InputError, TooLargeError
from reference.problems import checks, rationals
from reference.solutions import decoding

MAX_LABELS = 16  # For the scores of every label set.
NOT_UNIQUE = (
    "W is not shown to be unique. That takes ridge, or the squared loss with independent features "
    "in each task. This W's objective is within the bounds, but others may be as good."
)


@dataclass(frozen=True)
class Space:
    """The F-space of a model with label sets."""

    similarity: str
    n_labels: int

    def scores(self, W: dict[int, Any], X: Any, label_sets: Any, root: Any) -> NDArray[Any]:
        """Return each ⟨Wx, φ(A)⟩. W has the coefficients on each ψ, by its column in a proof."""
        L, exact = self.n_labels, np.frompyfunc(rationals.fraction, 1, 1)
        if label_sets is None and L > MAX_LABELS:
            raise TooLargeError(f"{L} labels make too many sets to score them all; give label_sets")
        sets = decoding.all_sets(L) if label_sets is None else label_sets
        sets = checks.indicators(sets, "label_sets", L)
        X = X.toarray() if sp.issparse(X) else X
        checks.features(rationals.rounded(X), n_features=len(next(iter(W.values()))))
        Z = exact(np.array(X, object)) @ np.array(list(W.values()), object).T
        return Z @ self.products(list(W), sets, root)

    def products(self, columns: list[int], sets: NDArray[Any], root: Any) -> NDArray[Any]:
        """Return ⟨ψ, φ(A)⟩ for the ψ of each of these columns, and each row A of `sets`."""
        between = {"dice": verifier.dice, "cosine": lambda s, t: 1 / root(s * t)}[self.similarity]
        marks = np.column_stack([sets, ~sets.any(axis=1)])  # The empty set has a label of its own.
        F = np.zeros((len(columns), len(sets)), object)
        for row, column in zip(F, columns, strict=True):
            size, label = divmod(column, self.n_labels + 2)
            for k in np.flatnonzero(marks[:, label]):
                row[k] = between(Fraction(size + 1), int(marks[k].sum()))
        return F


@dataclass(frozen=True, eq=False, repr=False)
class Exact:
    """What `solve(problem, digits=...)` has proved. Every number is a Fraction.

    Attributes
    ----------
    lower, upper : Fraction
        lower <= optimum <= upper, despite rounding. `upper` also bounds the objective at this W.
    digits : int
        The bounds differ by at most 10^-digits of `upper`.
    W, intercept, v : arrays of Fractions, or None
        In the solution's layout. A model with label sets has `scores` in their place.
    radius : Fraction or None
        The optimal W is unique, and within this Frobenius distance of W. It says nothing of the
        intercepts or of v. If it is None, `reason` says why.
    """

    proof: str  # The claims and the witness of a proof file, in JSON.
    space: Space | None = None

    @cached_property
    def claims(self) -> dict[str, Any]:
        """The keys that a proof file takes from this result."""
        return json.loads(self.proof)

    @property
    def lower(self) -> Fraction:
        return verifier.number(self.claims["lower"])

    @property
    def upper(self) -> Fraction:
        return verifier.number(self.claims["upper"])

    @property
    def radius(self) -> Fraction | None:
        return verifier.number(self.claims["radius"]) if "radius" in self.claims else None

    @property
    def reason(self) -> str | None:
        return NOT_UNIQUE if self.radius is None else None

    @property
    def digits(self) -> int:
        if self.lower == self.upper:
            return self.claims["digits"]
        return decimal(self.upper / (self.upper - self.lower), 1, ROUND_FLOOR).adjusted()

    @cached_property
    def W(self) -> NDArray[Any] | None:
        return self._part("W")

    @cached_property
    def intercept(self) -> NDArray[Any] | None:
        return self._part("intercept")

    @cached_property
    def v(self) -> NDArray[Any] | None:
        return self._part("v")

    def _part(self, key: str) -> NDArray[Any] | None:
        point, numbers = self.claims["witness"]["point"], np.frompyfunc(verifier.number, 1, 1)
        return checks.frozen(numbers(np.array(point[key], object)).T) if key in point else None

    def scores(self, X: Any, label_sets: Any = None) -> NDArray[Any]:
        """Return ⟨Wx, φ(A)⟩ for each row x of X and each row A of `label_sets`, as (n, k).

        By default the sets are all 2^L, by size and then by their labels. A score is within
        `radius`·‖x‖ of the optimum's. The cosine's square roots are rounded, far below that.
        """
        space, vectors = _required(self.space), self.claims["witness"]["point"]["features"]
        entries = [list(map(verifier.number, row)) for _, row in vectors]
        W = dict(zip(vectors[0][0], zip(*entries, strict=True), strict=True))
        unit = 10 ** (self.claims["digits"] + 30)
        return space.scores(
            W, X, label_sets, lambda k: Fraction(math.isqrt(int(k) * unit**2), unit)
        )

    def reaches(self, digits: int) -> bool:
        """Tell whether the optimum has this many digits, and W too if it has a radius.

        W needs as many decimal places, and as many digits of its largest entry.
        """
        if self.digits < digits or not self.radius:
            return self.digits >= digits
        point = self.claims["witness"]["point"]
        rows = point.get("W") or [row for _, row in point["features"]]
        largest = max(abs(verifier.number(x)) for row in rows for x in row)
        return self.radius * 10**digits <= min(largest or 1, 1)

    def between(self, digits: int | None = None) -> str:
        """Write the bounds, rounded outwards. By default they are cut just after they part."""
        digits = digits or self.digits + 3
        low, high = (
            decimal(self.lower, digits, ROUND_FLOOR),
            decimal(self.upper, digits, ROUND_CEILING),
        )
        return f"between {low:g} and {high:g}"

    def __repr__(self) -> str:
        radius = self.radius and f"{decimal(self.radius, 2, ROUND_CEILING):g}"
        bounds = self.between(min(self.digits + 3, 20))
        return f"Exact({bounds}, digits={self.digits}, radius={radius})"


@dataclass(frozen=True, eq=False)
class ClosedForm:
    """An optimum in sympy's exact numbers, at which the optimality conditions have been checked.

    Attributes
    ----------
    objective : sympy expression
    W, intercept, v : sympy matrices, or None
        In the solution's layout, with the intercepts in a column. If several W are optimal, this is
        one of them. A model with label sets has `scores` in their place.
    unique : bool
        Whether it is shown that no other W is optimal.
    """

    objective: Any
    unique: bool
    W: Any = None
    intercept: Any = None
    v: Any = None
    space: Space | None = field(default=None, repr=False)
    coefficients: dict[int, Any] = field(default_factory=dict, repr=False)

    def scores(self, X: Any, label_sets: Any = None) -> Any:
        """Return ⟨Wx, φ(A)⟩ as a sympy matrix, laid out as by `Exact.scores`."""
        import sympy

        scores = _required(self.space).scores(self.coefficients, X, label_sets, sympy.sqrt)
        return sympy.ImmutableMatrix(*scores.shape, list(scores.flat)).expand()


def decimal(x: Fraction, digits: int, rounding: str = ROUND_HALF_EVEN) -> Any:
    """Return a Decimal of at most this many significant digits."""
    return Context(digits, rounding).divide(x.numerator, x.denominator)


def _required(space: Space | None) -> Space:
    if space is None:
        raise InputError("only a model with label sets has these scores; use W and intercept")
    return space
