"""From a data file to a trained model: read, split, search and fit."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from reference.errors import InputError
from reference.io.reading import read_dataset
from reference.training import search, splits
from reference.training.catalogue import Model
from reference.training.features import Recipe
from reference.training.model import ROLES, Source, TrainedModel, digest
from reference.training.progress import SILENT, Progress
from reference.training.search import Search
from reference.training.selection import Selection, require_answers, size, take


@dataclass(frozen=True)
class Training:
    """A trained model, the search for its weight, and the seconds that its last fit took."""

    model: TrainedModel
    search: Search | None
    held_out: int
    seconds: float


def train(
    model: Model,
    path: Any,
    reading: Mapping[str, Any],
    *,
    selection: Selection | None = None,
    weighting: str | None = None,
    analyzer: str | None = None,
    ngrams: Sequence[int] | None = None,
    values: Sequence[float] | None = None,
    test_fraction: float | None = None,
    folds: int = 3,
    seed: int = 0,
    progress: Progress = SILENT,
    **options: Any,
) -> Training:
    """Train on the file at `path`, with the arguments of `read_dataset` in `reading`.

    `values` are the candidates for the weight, and `options` go to `model.estimator`. The others
    are the options of `reference train`.
    """
    whole, selection = read_dataset(path, **reading), selection or Selection()
    require_answers(whole, path, labeling=model.labeling)
    if model.labeling and not whole.label_names:
        raise InputError(f"no row of {path} has a label; check the column in --labels")
    estimator, weight = model.estimator(whole, **options), model.weight

    classes = whole.y if is_classifier(estimator) else None
    groups = splits.strata([] if model.labeling else [whole.tasks, classes], size(whole))
    rows = selection.chosen_rows(whole)
    if test_fraction:
        rows = rows[splits.training_rows(groups[rows], test_fraction, seed)]
    data = take(selection.with_chosen_labels(whole), rows)
    recipe = Recipe.suiting(data, weighting, analyzer, ngrams, selection.unit_rows)
    features, X = recipe.fit(data)

    found, tried = None, search.candidates(weight, values, X)
    chosen: Any = tried[0] if len(tried) == 1 else values
    if weight.grid and len(tried) > 1:
        parts = list(splits.folds(groups[rows], folds, seed))
        found = search.cross_validate(model, estimator, tried, recipe, data, parts, progress)
        chosen = found.best
    started = time.perf_counter()
    search.fit(model, estimator.set_params(**{weight.name: chosen}), X, data, progress)
    seconds = time.perf_counter() - started
    if not weight.grid and len(estimator.ridges_):
        ridges, errors = estimator.ridges_[::-1].tolist(), estimator.loo_errors_[::-1].tolist()
        found = Search(weight.name, "leave_one_out_error", ridges, errors)
    # Little changes beyond an estimator's own candidates, so they are not in `tried`.
    if found and len(tried) > 2 and found.best in (tried[0], tried[-1]):
        warnings.warn(
            f"the best value, {found.best:g}, is at an end of the search; try --{weight.name} "
            "with values beyond it",
            stacklevel=2,
        )

    source = Source(
        **{role: reading.get(role) for role in ROLES},
        has_tasks=not model.labeling and data.tasks is not None,
        ignored_labels=sorted(set(whole.label_names or ()) - set(data.label_names or ())),
        digest=digest(whole),
        rows=rows,
    )
    names = data.label_names if model.labeling else None
    trained = TrainedModel(model.name, estimator, features, names, source)
    return Training(trained, found, size(whole) - len(rows), seconds)
