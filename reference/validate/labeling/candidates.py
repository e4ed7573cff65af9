"""Multipliers as a candidate for Maximal Margin Labeling."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from reference import api
from reference.certificate.labeling import formulas, weights
from reference.certificate.labeling import multipliers as mml_multipliers
from reference.errors import InputError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats
from reference.solutions import LabelingSolution, Multipliers
from reference.solutions.decoding import all_sets
from reference.validate import arrays
from reference.validate.optimum import Excess, Optimum
from reference.validate.verdict import Finding

AT_BOUND = 1e-3  # A multiplier this close to C may be C, rounded.


class Score(NamedTuple):
    """How good multipliers are by eq. (4), and by eq. (5)."""

    primal: float
    by_primal: Excess
    dual: float
    by_dual: Excess


def read(problem: LabelingProblem, alpha: Any, label_sets: Any = None) -> Multipliers:
    """Read a mapping, a table, or a matrix over `label_sets`. A value may be NaN."""
    if not isinstance(alpha, Mapping):
        return _from_array(problem, checks.floats(alpha, "alpha"), label_sets)
    keys = Multipliers.from_dict(dict.fromkeys(alpha, 0.0), *problem.Y.shape)
    values = arrays.shaped(list(alpha.values()), "alpha", (len(alpha),), "a number a key")
    return Multipliers(keys.rows, keys.rivals, values)


def outside_the_box(alpha: Multipliers, problem: LabelingProblem) -> list[Finding]:
    """Return a finding if α breaks a constraint of eq. (5) by more than its rounding."""
    given = _effective(alpha, problem)
    is_rival = formulas.is_rival(*mml_multipliers.counts(given, problem.Y), problem.rivals)
    c = problem.row_weights
    bounds = problem.C * c[given.rows]
    units = bounds.clip(AT_BOUND * problem.C * np.median(c[c > 0]))  # A bound may be 0.
    beyond = np.maximum(given.values - bounds * is_rival, -given.values) / units
    count = int((beyond > AT_BOUND).sum())
    if not count:
        return []
    p = int(beyond.argmax())
    value, labels = given.values[p], np.flatnonzero(given.rivals[p]).tolist()
    bound = "C" if problem.sample_weight is None else "C c_i"
    how = "negative" if value < 0 else f"above {bound} = {bounds[p]:.6g}"
    how = how if is_rival[p] else "for a set that is not one of its rivals"
    sentence = (
        f"The multiplier of sample {given.rows[p]} and label set {labels} is {value:.6g}, "
        f"which is {how}. Eq. (5) needs 0 <= alpha <= {bound}, and {count} of them are "
        "outside."
    )
    return [Finding("infeasible", sentence)]


def score(given: Multipliers, optimum: Optimum) -> Score:
    """Score α both ways. Rounding α moves eq. (4) in the first order, but not eq. (5).

    Eq. (5) is taken at a feasible point α' near α. As ½‖W(α') - W*‖² ≤ optimum - D(α'), and
    the way there is charged at ½‖W(α) - W(α')‖², a pass puts W(α) near W* too.
    """
    problem = optimum.problem
    bounds = api.certify(problem, LabelingSolution(problem, given))
    by_primal = optimum.excess(bounds.net_upper)
    listed = _effective(given, problem)
    clipped = mml_multipliers.feasible(listed, problem)
    snapped = _snapped(clipped.values, problem.C * problem.row_weights[clipped.rows])
    duals = []
    for near in (clipped, Multipliers(clipped.rows, clipped.rivals, snapped)):
        value = api.certify(problem, LabelingSolution(problem, near)).net_lower
        duals.append(value - _squared_distance(listed, near, problem) / 2)
    dual = max(duals)
    by_dual = optimum.relative(optimum.lower - dual, optimum.upper - dual)
    if bounds.truncated:  # Eq. (4) is then known only through ½‖W - W*‖².
        far = math.sqrt(_squared_distance(listed, _best(optimum), problem) / 2)
        least = max(0, far - math.sqrt(optimum.upper - optimum.lower)) ** 2
        by_primal = Excess(optimum.relative(least, least).low, by_primal.high)
    return Score(math.nan if bounds.truncated else bounds.net_upper, by_primal, dual, by_dual)


def distance(alpha: Multipliers, optimum: Optimum) -> arrays.Distance:
    """Return the distance of its W from ours."""
    problem, best = optimum.problem, _best(optimum)
    squares = _squared_distance(alpha, best, problem), _norm_squared(best, problem)
    return arrays.Distance(*map(math.sqrt, squares))


def _best(optimum: Optimum) -> Multipliers:
    """Return the α that gives our lower bound, for only its W is known to be near the optimal one.

    A bound of 0 is that of α = 0, which a certificate takes if the solution's α is worth less.
    """
    if optimum.lower:
        return optimum.solution.all_multipliers()
    return Multipliers.from_dict({}, *optimum.problem.Y.shape)


def _snapped(values: Floats, bounds: Floats) -> Floats:
    """Return the values, with each that is a rounding of its bound put at that bound."""
    near, values = np.flatnonzero((values < bounds) & (values >= (1 - AT_BOUND) * bounds)), +values
    roundings = {bound: _roundings(bound) for bound in set(bounds[near].tolist())}
    at = [p for p in near if values[p] in roundings[bounds[p]]]
    values[at] = bounds[at]
    return values


def _roundings(C: float) -> list[float]:
    """Return what C becomes when it is printed to three or more digits, or held in 32 bits."""
    printed = [float(f"{C:.{digits}e}") for digits in range(2, 16)]
    return [value for value in (*printed, float(np.float32(C))) if abs(value - C) <= AT_BOUND * C]


def _from_array(problem: LabelingProblem, alpha: Floats, label_sets: Any) -> Multipliers:
    """Read a matrix with a column for each of `label_sets`, or else a table of L + 2 columns."""
    (m, L), table = problem.Y.shape, np.atleast_2d(alpha)
    if label_sets is not None:
        sets = checks.indicators(label_sets, "label_sets", L)
        layout = "a row for each sample, a column for each row of label_sets"
        matrix = arrays.shaped(alpha, "alpha", (m, len(sets)), layout)
        rows, columns = np.nonzero(matrix)
        table = np.column_stack([rows, sets[columns], matrix[rows, columns]])
    table = table.reshape(0, L + 2) if not table.size else table
    is_table = table.shape[1:] == (L + 2,) and np.isin(table[:, 1:-1], (0, 1)).all()
    is_table = is_table and np.isin(table[:, 0], range(m)).all()
    repeats = is_table and len(np.unique(table[:, :-1], axis=0)) < len(table)
    if label_sets is None and table.shape == (m, 2**L) and (repeats or not is_table):
        return _from_array(problem, table, _column_order(problem, table))
    if not is_table:
        raise InputError(
            f"alpha has shape {alpha.shape}; give a mapping, or a table of {L + 2} columns (the "
            f"sample, counted from 0 to {m - 1}, the {L} labels of the rival as 0/1, and the "
            "multiplier), or a row for each sample and a column for each row of label_sets"
        )
    if repeats:
        raise InputError("alpha has two rows for the same sample and label set; keep one")
    return Multipliers(table[:, 0].astype(np.intp), table[:, 1:-1] == 1, table[:, -1])


def _column_order(problem: LabelingProblem, alpha: Floats) -> Bools:
    """Return the sets of a matrix's 2^L columns. A sample's own set has no multiplier."""
    L = problem.Y.shape[1]
    binary = (np.arange(2**L)[:, None] >> np.arange(L)) % 2 == 1
    orders = np.unique([binary, binary[:, ::-1], all_sets(L)], axis=0)
    fits = [sets for sets in orders if not alpha[(problem.Y[:, None] == sets).all(axis=2)].any()]
    used = alpha.any(axis=0)
    if len(orders) > 1 and len({sets[used].tobytes() for sets in fits}) != 1:
        raise InputError(
            "alpha has a column for each label set, but their order is not clear; give "
            "label_sets, with each column's set as a row of 0/1"
        )
    return (fits or orders)[0]


def _norm_squared(alpha: Multipliers, problem: LabelingProblem) -> float:
    """Return ‖W‖² for the W that multipliers of either sign stand for."""
    return weights.images(_effective(alpha, problem), problem).norm_squared


def _effective(alpha: Multipliers, problem: LabelingProblem) -> Multipliers:
    return mml_multipliers.effective(alpha, problem.Y, abs(problem.X).sum(axis=1) > 0)


def _squared_distance(a: Multipliers, b: Multipliers, problem: LabelingProblem) -> float:
    rows, rivals = np.concatenate([a.rows, b.rows]), np.concatenate([a.rivals, b.rivals])
    return _norm_squared(Multipliers(rows, rivals, np.concatenate([a.values, -b.values])), problem)
