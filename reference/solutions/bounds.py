"""What a certificate reports."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


class _Lazy:
    """A field that may be given as a function, which is called when the field is first read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, holder: Any, owner: Any = None) -> Any:
        value = None if holder is None else vars(holder).get(self.name)
        if callable(value):
            value = vars(holder)[self.name] = value()
        return value

    def __set__(self, holder: Any, value: Any) -> None:
        vars(holder)[self.name] = value


@dataclass(frozen=True)
class Certificate:
    """Bounds on a problem's optimum, worked out from the problem and a candidate alone.

    Attributes
    ----------
    lower, upper : float
        lower <= optimum <= upper, on the whole objective. `upper` is the candidate's objective,
        or a bound on it if `truncated`.
    gap : float
        (upper - lower) / (upper - constant), computed before the constant is added.
    constant : float
        What MML's all-zero rows add to the objective whatever W is; 0 for other models.
    net_lower, net_upper : float
        The bounds without the constant, which can be large enough to round them away.
    truncated : bool
        Some violated constraints were too many to list, and were bounded instead.
    radius : float or None
        The optimal W is unique, and within this Frobenius distance of the candidate's. None where
        that is not shown, which takes a ridge or the squared loss on independent features.
    consequences : mapping or None
        What a solution's `certain`, `features_out` and `rank_bounds` read, where it is shown: the
        "intercept_radii" of the tasks, the "possible_features", and the two "ranks".
    """

    lower: float
    upper: float
    gap: float
    constant: float = field(repr=False)
    net_lower: float = field(repr=False)
    net_upper: float = field(repr=False)
    truncated: bool = field(default=False, repr=False)
    _: KW_ONLY
    radius: float | None = None
    consequences: Mapping[str, tuple] | None = field(default=None, repr=False, hash=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in vars(self)}

    @classmethod
    def from_bounds(
        cls, lower: float, upper: float, *, constant: float = 0.0, truncated: bool = False
    ) -> "Certificate":
        """Build a certificate from bounds that leave the constant out."""
        lower, upper, constant = float(lower), float(upper), float(constant)
        if not (math.isfinite(lower) and math.isfinite(upper)):
            gap = math.inf
        else:
            # Rounding can cross the bounds. Counting that as a gap keeps a real fault in view.
            gap = 0.0 if upper == lower else abs(upper - lower) / max(abs(upper), abs(lower))
        return cls(lower + constant, upper + constant, gap, constant, lower, upper, truncated)


for _name in "radius", "consequences":  # They take passes over the data.
    setattr(Certificate, _name, _Lazy(_name))
