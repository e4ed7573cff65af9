"""Multipliers as a candidate for Maximal Margin Labeling."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reference import api
from reference.certificate.labeling import formulas, weights
from reference.certificate.labeling import multipliers as mml_multipliers
from reference.errors import InputError, TooLargeError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats
from reference.solutions import LabelingSolution, Multipliers
from reference.solutions.decoding import all_sets
from reference.validate import arrays, wording
from reference.validate.labeling.embeddings import exact_W
from reference.validate.optimum import Excess, Optimum
from reference.validate.verdict import Finding, Verdict, restated

AT_BOUND = 1e-3  # A multiplier this close to C may be C, rounded.
MAX_ENTRIES = 10**8


def read(problem: LabelingProblem, alpha: Any, label_sets: Any = None) -> Multipliers:
    """Read a mapping, a table, or a matrix over `label_sets`. A value may be NaN."""
    if not isinstance(alpha, Mapping):
        if math.prod(getattr(alpha, "shape", ())) > MAX_ENTRIES:  # Even if it is sparse.
            raise TooLargeError(
                f"alpha has shape {alpha.shape}, above the limit of {MAX_ENTRIES:,} entries; give "
                "only the multipliers that are not 0, as a mapping, or give predictions"
            )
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
    if not (beyond > AT_BOUND).any():
        return []
    p, bound = beyond.argmax(), "C" if problem.sample_weight is None else "C c_i"
    how = "negative" if given.values[p] < 0 else f"above {bound} = {bounds[p]:.6g}"
    sentence = (
        f"The multiplier of sample {given.rows[p]} and label set "
        f"{np.flatnonzero(given.rivals[p]).tolist()} is {given.values[p]:.6g}, which is "
        f"{how if is_rival[p] else 'for a set that is not one of its rivals'}. In all, "
        f"{(beyond > AT_BOUND).sum()} are outside the constraints of eq. (5)."
    )
    return [Finding("infeasible", sentence)]


def judge(alpha: Multipliers, optimum: Optimum, tol: float) -> tuple[Verdict, list[float]]:
    """Return the verdict of the bounds, by eq. (4) or by eq. (5), and the values of those.

    Both count, since rounding α moves eq. (4) in the first order, but not eq. (5).
    """
    problem, far = optimum.problem, distance(alpha, optimum)
    solution = LabelingSolution(problem, alpha)
    bounds, dual = api.certify(problem, solution), _dual_value(alpha, problem)
    primal, by_primal = bounds.net_upper, optimum.excess(bounds.net_upper)
    by_dual = optimum.relative(optimum.lower - dual, optimum.upper - dual)
    if bounds.truncated:  # Eq. (4) is then known only through ½‖W - W*‖².
        least = max(0, far.apart / math.sqrt(2) - math.sqrt(optimum.upper - optimum.lower)) ** 2
        primal, by_primal = math.nan, Excess(optimum.relative(least, least).low, by_primal.high)
    best = Excess(min(by_primal.low, by_dual.low), min(by_primal.high, by_dual.high))
    by_eq_4 = best.status(tol) == "fail" or by_primal.status(tol) == "pass"
    if by_eq_4 or outside_the_box(alpha, problem):
        verdict = optimum.verdict(best, primal, tol, far, solution)
        verdict = restated(replace(verdict, suboptimality=by_primal.low), [])
    else:
        verdict = optimum.verdict(best, dual, tol, far, solution)
        verdict = replace(verdict, formula=wording.dual_formula(problem))
    return verdict, [value for value in (primal, dual) if not math.isnan(value)]


def _dual_value(alpha: Multipliers, problem: LabelingProblem) -> float:
    """Return eq. (5) at a feasible point α' near α, less ½‖W(α) - W(α')‖² for the way there.

    As ½‖W(α') - W*‖² ≤ optimum - D(α'), a pass then puts W(α) near W* too.
    """
    clipped = mml_multipliers.feasible(_effective(alpha, problem), problem)
    snapped = _snapped(clipped.values, problem.C * problem.row_weights[clipped.rows])
    return max(
        api.certify(problem, LabelingSolution(problem, near)).net_lower
        - _apart(alpha, near, problem) ** 2 / 2
        for near in (clipped, replace(clipped, values=snapped))
    )


def distance(alpha: Multipliers, optimum: Optimum) -> arrays.Distance:
    """Return the distance of its W from ours, with no more multipliers listed than are held."""
    problem, ours = optimum.problem, optimum.solution
    if type(ours) is not LabelingSolution:  # It has a W of its own, and few labels.
        return arrays.Distance.between(LabelingSolution(problem, alpha).W, exact_W(ours))
    none = Multipliers.from_dict({}, *problem.Y.shape)
    return arrays.Distance(*(_apart(a, ours.multipliers, problem) for a in (alpha, none)))


def _snapped(values: Floats, bounds: Floats) -> Floats:
    """Put at its bound each value that is the bound to three or more digits, or in 32 bits."""
    snapped = values.copy()
    near = np.flatnonzero((values < bounds) & (values >= (1 - AT_BOUND) * bounds))
    for C in np.unique(bounds[near]):
        roundings = [float(np.float32(C)), *(float(f"{C:.{digits}e}") for digits in range(2, 16))]
        snapped[near[(bounds[near] == C) & np.isin(values[near], roundings)]] = C
    return snapped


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


def _effective(alpha: Multipliers, problem: LabelingProblem) -> Multipliers:
    return mml_multipliers.effective(alpha, problem.Y, abs(problem.X).sum(axis=1) > 0)


def _apart(a: Multipliers, b: Multipliers, problem: LabelingProblem) -> float:
    """Return ‖W(a) - W(b)‖."""
    rows, rivals = np.concatenate([a.rows, b.rows]), np.concatenate([a.rivals, b.rivals])
    difference = Multipliers(rows, rivals, np.concatenate([a.values, -b.values]))
    return math.sqrt(weights.images(_effective(difference, problem), problem).norm_squared)
