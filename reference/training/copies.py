"""Tell which rows are copies of others, so that none is scored as if it were new."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import entr
from sklearn.metrics import pairwise_distances_argmin_min

from reference.estimators.multitask import MultiTaskEstimator
from reference.io.dataset import Dataset
from reference.problems.checks import Bools, Ints, Matrix
from reference.problems.stack import Stack
from reference.training import metrics
from reference.training.applying import BATCH_ROWS
from reference.training.data import numbered
from reference.training.features import folded
from reference.training.model import TrainedModel, digest

BITS = 32  # Numbers that agree this far are equal, as a file that is saved again may lose digits.
LEVELS = 10  # A column with more values than this is no category.
STARTS = 200  # A common stretch is looked for from this many of the training rows.
RARE = 0.1  # Something that is so for a smaller share of the rows is an exception.


def originals(data: Dataset) -> Ints:
    """Return, for each sample, the first that it copies. Empty rows and categories copy none."""
    if data.texts is not None:
        words = (re.findall(r"\w+", folded(text)) or text.split() for text in data.texts)
        keys = np.array([hash(" ".join(each)) for each in words])
    else:
        keys = _fingerprints(data.X)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    own = np.arange(len(keys))
    if len(first) < len(keys) and data.X is not None and _are_categories(data.X[first]):
        return own
    return np.where(keys == hash(""), own, first[index])


def trained_on(model: TrainedModel, data: Dataset, X: Matrix) -> Bools:
    """Tell, for each sample, whether it was trained on, or is tied to one that was.

    A row is known by its features, which are in X. Where new rows have a training row's features by
    chance, it takes the same task and answer too, and each training row accounts for one. Such rows
    count if they come in training's order for long enough, or if chance does not explain them all.
    """
    source, terms = model.source, model.features.terms
    old_X, old, new, empty = _keys(model, X)
    known = np.isin(new, old)
    if terms and data.texts:  # X leaves out the terms that are new.
        split, vocabulary = terms.counter().build_analyzer(), set(model.vocabulary or ())
        known[known] = [vocabulary.issuperset(split(data.texts[i])) for i in np.flatnonzero(known)]
    is_same_file = digest(data) == source.digest
    if not (known.any() or is_same_file):
        return known
    (old_pairs, new_pairs), (old_rows, new_rows) = _numbered(model, data, old, new)
    answers_vary = len(set(old_pairs)) < (1 - RARE) * len(set(old_rows))
    distinct = np.unique(old, return_index=True)[1]
    rows_recur = not terms and (answers_vary or _are_categories(old_X[distinct]))
    by_chance = known if rows_recur else known & (new == empty)
    certain = known & ~by_chance
    if is_same_file:
        return certain | source.tied(len(new))
    if not by_chance.any():
        return certain

    places = source.rows if len(source.rows) == len(old) else np.arange(len(old))
    copied, used = _stretches(old_rows, new_rows, places)
    left, paired = Counter(old_rows[~used].tolist()), np.zeros(len(new), bool)
    for i in np.flatnonzero(by_chance & ~copied):
        paired[i] = left[new_rows[i]] > 0
        left[new_rows[i]] -= 1
    lost = source.size - len(new)
    is_reordered = (~used).sum() - paired.sum() <= lost <= 1 + source.size // 100
    if certain.any() or is_reordered:
        return certain | copied | paired

    # A new row has a twin in training about as often as a training row has one.
    counts = np.bincount(old_rows)
    expected = (~copied).sum() * counts[counts > 1].sum() / len(old)
    too_many = paired.sum() > expected + 3 * np.sqrt(expected)
    rest = np.r_[old_rows, new_rows[~copied]], np.r_[old_pairs, new_pairs[~copied]]
    return copied | paired if rows_recur and (too_many or _agree(*rest, len(old))) else copied


def _stretches(old: Ints, new: Ints, places: Ints) -> tuple[Bools, Bools]:
    """Tell which new rows and which old lie in a common stretch that is too long for chance.

    `places` has the old rows' positions in their file. A row's evidence is -ln of its chance given
    the row before it, so that sorted or designed rows give next to none.
    """
    follows = np.unique(old[:-1] * (old.max() + 1) + old[1:], return_inverse=True)[1]
    chances = np.bincount(follows)[follows] / np.bincount(old[:-1])[old[:-1]]
    evidence = np.r_[0, -np.log(chances) * (np.diff(places) == 1)]
    enough = np.log(1e4 * old.size * new.size)
    free, used = np.r_[-1, new, -1], np.zeros(len(old), bool)  # A row that is taken becomes -1.
    for start in range(0, len(old), 1 + len(old) // STARTS):
        shifts = np.flatnonzero(free == old[start]) - places[start]
        for row, place in zip(old[start : start + 64], places[start:], strict=False):
            if not (fits := free.take(place + shifts, mode="clip") == row).any():
                break
            shifts = shifts[fits]
        for shift in shifts[:1]:
            same = free.take(places + shift, mode="clip") == old
            stretch = np.cumsum(~same)
            same &= np.bincount(stretch, evidence * same)[stretch] > enough
            free[places[same] + shift], used[same] = -1, True
    return free[1:-1] < 0, used


def _agree(rows: Ints, pairs: Ints, n_old: int) -> bool:
    """Tell whether old and new rows share out their answers more alike than two samples would.

    This is a permutation test of Pearson's χ², among the rows with the same features and task.
    """
    is_new, random = np.arange(len(rows)) >= n_old, np.random.default_rng(0)
    share = np.bincount(pairs, is_new)[pairs] / np.bincount(pairs)[pairs]
    totals, in_order = np.bincount(rows).clip(1), is_new[np.argsort(pairs)]

    def spread(order: Any, marks: Bools) -> float:  # Its cube root is nearly normal.
        return np.cbrt((np.bincount(rows[order], marks - share[order]) ** 2 / totals).sum())

    drawn = [spread(np.argsort(pairs + random.random(len(rows))), in_order) for _ in range(30)]
    return bool(spread(slice(None), is_new) < 0.99 * np.mean(drawn) - 3.5 * np.std(drawn))


def _keys(model: TrainedModel, X: Matrix) -> tuple[Matrix, Ints, Ints, int]:
    """Return the training X, a key for each of its rows and of those of X, and an empty row's."""
    old, features = model.estimator.solution_.problem.features, model.features
    kernel = getattr(model.estimator, "kernel_map_", None)
    if kernel is not None and kernel.X is None:  # Of a precomputed kernel there is only a factor.
        old = old[:]

        def nearest(Z: Matrix) -> Ints:
            rows, distances = pairwise_distances_argmin_min(Z, old)
            return np.where(distances <= 1e-6 * np.linalg.norm(old[rows], axis=1), rows, -1)

        return old, nearest(old), nearest(kernel.transform(X)), -1
    old = old if kernel is None else kernel.X
    (empty,) = _fingerprints(features.weigh(sp.csr_array((1, features.width))))
    return old, _fingerprints(old), _fingerprints(X), empty


def _numbered(model: TrainedModel, data: Dataset, old: Ints, new: Ints) -> list[list[Ints]]:
    """Number the training rows and the data's: by key and task, and then by answer too."""
    problem, columns = model.estimator.solution_.problem, [np.r_[old, new]]
    if isinstance(model.estimator, MultiTaskEstimator) and data.tasks is not None:
        columns.append(np.r_[problem.tasks.astype(str), data.tasks.astype(str)])
    if model.label_names is not None:
        Y = metrics.on_labels(data.Y, data.label_names or [], model.label_names)
        answers = np.vstack([problem.Y == 1, Y])
    else:
        answers = np.concatenate([problem.y, np.asarray(data.y)])
        answers = _rounded(answers) if answers.dtype.kind == "f" else answers
    numbers = (numbered(keys, len(answers)) for keys in (columns, [*columns, answers]))
    return [np.split(each, [len(old)]) for each in numbers]


def _rounded(values: Any) -> Any:
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2.0**BITS), exponent - BITS)


def _fingerprints(X: Any) -> Ints:
    """Return a hash of each row, dense or sparse. It holds within this process only."""
    if isinstance(X, Stack):
        return _fingerprints(X.table)[X.rows]
    if X.shape[0] > BATCH_ROWS:  # The steps below take several times the memory of their rows.
        starts = range(0, X.shape[0], BATCH_ROWS)
        return np.concatenate([_fingerprints(X[i : i + BATCH_ROWS]) for i in starts])
    X = sp.csr_array(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    entries = np.column_stack([X.indices, _rounded(X.data)]).tobytes()  # 16 bytes for each.
    return np.array([hash(entries[16 * a : 16 * b]) for a, b in pairwise(X.indptr.tolist())])


def _are_categories(distinct: Matrix) -> bool:
    """Tell whether new rows will repeat these, which is so however often these are repeated.

    Each column must have few values, and the rows must fill a quarter of the combinations that the
    columns allow: exp(Σ entropy). The indicator columns of one variable fill at least 1/e.
    """
    X, m = sp.csc_array(distinct), distinct.shape[0]
    allowed = np.log(4 * m)
    for a, b in pairwise(np.unique(X.indptr)):
        counts = np.append(np.unique(X.data[a:b], return_counts=True)[1], m - (b - a))
        allowed -= entr(counts / m).sum()
        if allowed < 0 or np.count_nonzero(counts) > LEVELS:
            return False
    return True
