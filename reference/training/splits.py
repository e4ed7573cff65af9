"""Seeded splits that part no unit, and keep each task, and each class in it, on the training side.

A unit is a set of samples that would give one another away: those from one row of the file, those
with the same text or features, and those of one group. A stratum is a set of samples that every
side should have its share of. scikit-learn's splitters can leave a stratum out of training.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.problems.checks import Ints
from reference.training import copies
from reference.training.data import ranks


class TooFewRows(InputError):
    """The samples cannot be split as asked."""


def units(data: Dataset) -> Ints:
    """Return the number of each sample's unit, counted in the order of their first samples."""
    firsts = [copies.originals(data)]
    for key in (data.rows, data.groups):
        if key is not None:
            _, first, index = np.unique(key, return_index=True, return_inverse=True)
            firsts.append(first[index])
    n = len(firsts[0])
    links = np.tile(np.arange(n), len(firsts)), np.concatenate(firsts)
    graph = sp.csr_array((np.ones(len(links[0])), links), (n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def training_rows(strata: Ints, test_fraction: float, seed: int, units: Ints | None = None) -> Ints:
    """Return the rows that remain once about this fraction of each stratum is held out."""
    units, stratum, order, anchors = _shuffled(strata, units, seed)
    ordered = stratum[order]
    # A random offset for each stratum shares out the rounding among them.
    offset = np.random.default_rng(seed).random(strata.max() + 1)[ordered]
    place = (ranks(ordered) + offset) / np.bincount(stratum)[ordered]
    last_first = order[np.argsort(-place, kind="stable")]
    spare = last_first[~np.isin(last_first, anchors)]
    if not spare.size:
        raise TooFewRows(
            f"there are too few rows to hold any out{_because(units)}; leave out --test-fraction"
        )
    held = np.bincount(units)[spare].cumsum()
    count = 1 + np.abs(held - round(test_fraction * len(units))).argmin()
    return np.flatnonzero(~np.isin(units, spare[:count]))


def folds(strata: Ints, k: int, seed: int, units: Ints | None = None) -> list[tuple[Ints, Ints]]:
    """Return the training and validation rows of k folds. A stratum's only unit always trains."""
    units, _, order, anchors = _shuffled(strata, units, seed)
    has_others = np.bincount(strata, units != anchors[strata], len(anchors)) > 0
    dealt = order[~np.isin(order, anchors[~has_others])]
    parts = []
    for fold in range(min(k, len(dealt))):
        held = np.isin(units, dealt[fold::k])
        held &= ~np.isin(units, anchors[np.setdiff1d(strata, strata[~held])])
        if held.any():
            parts.append((np.flatnonzero(~held), np.flatnonzero(held)))
    if len(parts) < k:
        raise TooFewRows(
            f"there are too few rows for {k} folds{_because(units)}; give fewer --folds, or one "
            "value to fit with no search"
        )
    return parts


def _shuffled(strata: Ints, units: Ints | None, seed: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the units renumbered, the rarest stratum of each, their order, and the anchors.

    The order is stratum by stratum. A stratum's anchor is a unit that can keep it in training.
    """
    units = np.arange(len(strata)) if units is None else np.unique(units, return_inverse=True)[1]
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    stratum = strata[rarest_first[np.unique(units[rarest_first], return_index=True)[1]]]
    order = np.random.default_rng(seed).permutation(len(stratum))
    rows = np.argsort(np.argsort(order)[units], kind="stable")
    present, first = np.unique(strata[rows], return_index=True)
    anchors = np.full(strata.max() + 1, -1)
    anchors[present] = units[rows[first]]
    return units, stratum, order[np.argsort(stratum[order], kind="stable")], anchors


def _because(units: Ints) -> str:
    if units.max() + 1 == len(units):
        return ""
    return (
        f" (a row of the file, its copies and its group stay together, which leaves "
        f"{units.max() + 1:,} parts, and each task and class must stay in training)"
    )
