"""Candidates for Maximal Margin Labeling: multipliers, or a W with its embedding."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reference import api
from reference.certificate.labeling import multipliers as mml_multipliers
from reference.certificate.labeling import weights
from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.problems.checks import Floats
from reference.solutions import ExplicitLabelingSolution, Multipliers
from reference.validate import arrays
from reference.validate.labeling import embeddings, svm
from reference.validate.labeling.embeddings import Embedded
from reference.validate.optimum import Excess, Optimum

AT_BOUND = 1e-3  # A multiplier this close to C may be C, rounded.


class Score(NamedTuple):
    """How good a candidate is by eq. (4), and by eq. (5) if it has multipliers."""

    primal: float
    by_primal: Excess
    dual: float = math.nan
    by_dual: Excess = Excess(math.inf, math.inf)


@dataclass(frozen=True)
class Alpha:
    """A point of eq. (5)."""

    multipliers: Multipliers

    @classmethod
    def read(cls, problem: LabelingProblem, alpha: Any) -> "Alpha":
        """Read a mapping from (row, tuple of labels) to a value, which may be NaN."""
        if not isinstance(alpha, Mapping):
            raise InputError(
                f"alpha is a {type(alpha).__name__}; give a mapping from (row, tuple of label "
                "indices) to a multiplier"
            )
        keys = Multipliers.from_dict(dict.fromkeys(alpha, 0.0), *problem.Y.shape)
        values = arrays.shaped(list(alpha.values()), "alpha", (len(alpha),), "a number a key")
        return cls(Multipliers(keys.rows, keys.rivals, values))

    def score(self, optimum: Optimum) -> Score:
        """Score α both ways. Rounding α moves eq. (4) in the first order, but not eq. (5).

        Eq. (5) is taken at a feasible point near α. The way there is charged at ½‖ΔW‖², which is
        the least that it could cost, so that no repair can make a wrong α pass.
        """
        problem, given = optimum.problem, self.multipliers
        bounds = svm.certify(problem, given)
        by_primal = optimum.excess(bounds.net_upper)
        listed = _effective(given, problem)
        clipped = mml_multipliers.feasible(listed, problem)
        snapped = np.where(clipped.values > (1 - AT_BOUND) * problem.C, problem.C, clipped.values)
        duals = []
        for near in (clipped, Multipliers(clipped.rows, clipped.rivals, snapped)):
            value = svm.certify(problem, near).net_lower
            duals.append(value - _squared_distance(listed, near, problem) / 2)
        dual = max(duals)
        by_dual = optimum.relative(optimum.lower - dual, optimum.upper - dual)
        if bounds.truncated:  # Eq. (4) is then known only through ½‖W - W*‖².
            far = math.sqrt(_squared_distance(listed, optimum.solution.multipliers, problem) / 2)
            least = max(0, far - math.sqrt(optimum.upper - optimum.lower)) ** 2
            by_primal = Excess(optimum.relative(least, least).low, by_primal.high)
        return Score(math.nan if bounds.truncated else bounds.net_upper, by_primal, dual, by_dual)

    def distance(self, optimum: Optimum) -> float:
        """Return the distance of its W from the optimum's, relative to that one's norm."""
        problem, best = optimum.problem, optimum.solution.multipliers
        difference = _squared_distance(self.multipliers, best, problem)
        return arrays.distance(math.sqrt(difference), math.sqrt(norm_squared(best, problem)))

    def norm_squared(self, problem: LabelingProblem) -> float:
        """Return ‖W‖²."""
        return norm_squared(self.multipliers, problem)


@dataclass(frozen=True)
class Explicit:
    """A point of eq. (4): as the user gave it, and as W in the padded exact embedding."""

    own: Embedded
    W: Floats

    def solution(self, problem: LabelingProblem) -> ExplicitLabelingSolution:
        """Return W as a solution with no multipliers."""
        sets, phi = embeddings.exact(problem, padding=1)
        none = Multipliers(np.zeros(0, np.intp), sets[:0], np.zeros(0))
        return ExplicitLabelingSolution(problem, none, W=self.W, label_sets=sets, embedding=phi)

    def score(self, optimum: Optimum) -> Score:
        """Score W by eq. (4)."""
        value = api.certify(optimum.problem, self.solution(optimum.problem)).net_upper
        return Score(value, optimum.excess(value))

    def distance(self, optimum: Optimum) -> float:
        """Return the distance from the optimum's W, relative to its norm."""
        W = np.pad(svm.weights(optimum.problem, optimum.solution.multipliers), ((0, 1), (0, 0)))
        return arrays.distance(np.linalg.norm(self.W - W), np.linalg.norm(W))

    def norm_squared(self, problem: LabelingProblem) -> float:
        """Return ‖W‖²."""
        return float(np.square(self.W).sum())


def norm_squared(alpha: Multipliers, problem: LabelingProblem) -> float:
    """Return ‖W‖² for the W that multipliers of either sign stand for."""
    return weights.images(_effective(alpha, problem), problem).norm_squared


def _effective(alpha: Multipliers, problem: LabelingProblem) -> Multipliers:
    return mml_multipliers.effective(alpha, problem.Y, abs(problem.X).sum(axis=1) > 0)


def _squared_distance(a: Multipliers, b: Multipliers, problem: LabelingProblem) -> float:
    rows, rivals = np.concatenate([a.rows, b.rows]), np.concatenate([a.rivals, b.rivals])
    return norm_squared(Multipliers(rows, rivals, np.concatenate([a.values, -b.values])), problem)
