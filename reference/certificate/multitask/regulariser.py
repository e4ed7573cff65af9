"""Any sum of penalties within bounds, with weights v that all tasks may share.

Each *piece* of the sum has a conjugate and a proximal step in closed form: the graph, each family
of `penalties`, and the box. With `shared`, the families are of W - [v, ..., v], and the sum gains
shared·‖v‖².
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from reference.certificate.multitask.penalties import PENALTIES, Family, Rowwise, Spectral
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.rounding import ALLOWANCE
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats

BOUNDS = "bounds"  # The name of the box's part in a solution.


class Regulariser(NamedTuple):
    """R, with its bounds."""

    families: tuple[Family, ...]  # At most two. Any ridge is in the last.
    graph: Graph | None = None
    box: Box | None = None
    shared: float = 0

    @classmethod
    def of(cls, problem: Any, weights: Mapping[str, float] | None = None) -> "Regulariser":
        """Return the problem's own, or the one with these weights, of which one may be "shared"."""
        is_multitask = isinstance(problem, MultiTaskProblem)
        if weights is None:
            weights = problem.penalties | ({"shared": problem.shared} if is_multitask else {})
        arguments: dict[type, dict[str, float]] = defaultdict(dict)
        for name, term in PENALTIES.items():
            if weights.get(name):
                arguments[term.piece][term.argument] = weights[name]
        kinds: list[type] = [kind for kind in (Rowwise, Spectral) if kind in arguments]
        if Family in arguments:
            kinds = kinds or [Family]
            arguments[kinds[-1]] |= arguments[Family]
        families, graph = tuple(kind(**arguments[kind]) for kind in kinds), None
        if Graph in arguments:
            graph = Graph(**arguments[Graph], links=problem.links, T=problem.n_tasks)
        box = Box(*problem.box) if is_multitask and problem.bounds else None
        return cls(families, graph, box, weights.get("shared") or 0)

    @property
    def coercive(self) -> bool:
        """Whether the penalty grows in every direction, whatever the bounds."""
        return bool(self.families)

    @property
    def is_spectral(self) -> bool:
        """Whether it needs the singular values."""
        return any(isinstance(family, Spectral) for family in self.families)

    @property
    def ridge(self) -> float:
        """The weight of ‖W‖_F²."""
        return sum(family.ridge for family in self.families)

    @property
    def pieces(self) -> list[Any]:
        """The terms that each have a closed form. The box is last."""
        return [piece for piece in (self.graph, *self.families, self.box) if piece]

    @property
    def without_structure(self) -> "Regulariser":
        """The terms that depend on v: all but the graph and the box."""
        return Regulariser(self.families, shared=self.shared)

    def value(self, W: Floats) -> float:
        """Return R(W) at v = 0, which is infinite outside the bounds."""
        return float(sum(piece.value(W) for piece in self.pieces))

    def upper_bound(self, W: Floats, v: Floats | None = None) -> float:
        """Return R(W) at this v, allowing for the rounding of W - v and of its sizes."""
        total = self._replace(families=()).value(W)
        if v is not None:
            total += float((self.shared * v * v).sum())
            W = departures(W, v)
        return total + sum(family.value(W, ALLOWANCE / 4) for family in self.families)

    def by_piece(self, parts: Mapping[str, Floats]) -> Floats:
        """Add up a solver's parts of the dual matrix, which go by name, into one for each piece."""
        kinds = {name: term.piece for name, term in PENALTIES.items()} | {BOUNDS: Box}
        sums = np.zeros((len(self.pieces), *next(iter(parts.values())).shape))
        for name, part in parts.items():
            kind = type(self.families[-1]) if kinds[name] is Family else kinds[name]
            sums[[type(piece) is kind for piece in self.pieces]] += part
        return sums


def departures(W: Floats, v: Floats | None) -> Floats:
    """Return W - [v, ..., v]."""
    return W if v is None else W - np.tile(v, W.shape[1] // v.shape[1])
