"""Cut a failure down, and say what size triggers it, as far as more calls of the solver show."""

import numpy as np

from reference.errors import InputError
from reference.problems.terms import Targets
from reference.testing.solver import Solver, Trial
from reference.validate.vectors.cases import Case

CALLS = 50  # For shrinking one failure. Bisecting every axis of the largest problem takes 20.
RANK = 1e-3  # A singular value below this share of the largest hardly shows in an objective.
LEAST = {"classes": 3}  # With two, libraries fit another model.
COLUMNS = {"features": "X", "labels": "Y"}  # The other axes count rows.


def investigate(solver: Solver, trial: Trial, passed: list[Trial]) -> tuple[Case, tuple[str, ...]]:
    """Return the smallest cut that is seen to fail in the same way, and any triggers.

    Each axis is bisected, and then once more, since one cut may allow another.
    """
    smallest, cuts, whole = trial.case, [trial], sizes(trial.case)
    usual = {a: np.median([1, *(sizes(t.case).get(a, 1) for t in passed)]) for a in whole}
    # First comes the axis that is furthest past what passed: other cuts spoil the conditioning.
    for axis in 2 * sorted(whole, key=lambda a: usual[a] / whole[a]):
        low, high = LEAST.get(axis, 1), sizes(smallest)[axis]
        while low < high and len(cuts) <= CALLS:
            middle = (low + high) // 2
            case = _cut(smallest, axis, middle)
            if case is not None:
                cuts.append(solver.attempt(case, diagnose=False))
            if case is not None and cuts[-1].manner == trial.manner:
                smallest, high = case, middle
            else:
                low = middle + 1
    return smallest, _thresholds(trial, cuts, passed)


def sizes(case: Case) -> dict[str, int]:
    """Return the size of each axis."""
    return {axis: int(positions.max()) + 1 for axis, positions in _axes(case).items()}


def _axes(case: Case) -> dict[str, np.ndarray]:
    """Return the ways in which a case can be large. Each gives its rows or columns a position."""
    data = case.data()
    n, d = data["X"].shape
    features = {"features": np.arange(d)}
    if case.loss is None:
        return {"labels": np.arange(data["Y"].shape[1]), "rows": np.arange(n)} | features
    tasks = data["tasks"]
    if tasks.ndim == 2 or case.structure:  # A row may be in several tasks, or tasks be joined.
        return features
    within = np.tril(tasks[:, None] == tasks, -1).sum(axis=1)
    classes = {"classes": data["y"]} if case.loss.targets is Targets.CLASSES else {}
    return {"tasks": tasks, "rows a task": within} | features | classes


def _cut(case: Case, axis: str, size: int) -> Case | None:
    """Keep the first so many along an axis, unless that leaves no problem.

    A correct solver may count on every task having every class, so none may lose one.
    """
    data, kept = case.data(), _axes(case)[axis] < size
    if axis in COLUMNS:
        return case.with_data({COLUMNS[axis]: data[COLUMNS[axis]][:, kept]})
    if axis == "rows a task" and case.has_classes:
        pairs = np.column_stack([data["tasks"], data["y"]])
        if len(np.unique(pairs[kept], axis=0)) < len(np.unique(pairs, axis=0)):
            return None
    smaller = case.with_data({name: array[kept] for name, array in data.items()})
    try:
        _ = smaller.problem
    except InputError:
        return None
    return smaller


def _thresholds(trial: Trial, cuts: list[Trial], passed: list[Trial]) -> tuple[str, ...]:
    """Name each measure on which the failing cuts start at k, and a cut passes at k - 1.

    It is left out if another problem passed at k or above: that size alone is then no trigger.
    """
    failing = [_measures(cut) for cut in cuts if cut.manner == trial.manner]
    passing = [_measures(cut) for cut in cuts if cut.verdict]
    others = list(map(_measures, passed))
    sentences = []
    for name in _measures(trial):
        k = min(measures[name] for measures in failing)
        if any(m[name] == k - 1 for m in passing) and all(m.get(name, 0) < k for m in others):
            sentences.append(
                f"It fails from {name.format(k)}: cut down, this problem passed at {k - 1}, and "
                f"was not seen to fail in this way below {k}."
            )
    return tuple(sentences)


def _measures(trial: Trial) -> dict[str, int]:
    """Return a trial's sizes, each under a phrase with a gap for the number."""
    measures = {f"{{}} {axis}": size for axis, size in sizes(trial.case).items()}
    if trial.case.loss is not None:
        measures["{} rows in all"] = len(trial.case.record["X"])
        if trial.verdict is not None:
            W = vars(trial.verdict)["evidence"].optimum.W
            measures["rank {} of the optimal W"] = int(np.linalg.matrix_rank(W, rtol=RANK))
    return measures
