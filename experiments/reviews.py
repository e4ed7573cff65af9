"""Hamaguchi et al., §6: the sentiment of reviews whose domain is unknown at test time."""

import argparse
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import reference as ref
from experiments import datasets, reviews_report
from experiments.command import Reproduction, at_least
from experiments.datasets import Tasks
from experiments.fits import Fits
from experiments.reviews_report import NORMALIZERS, POOLED, TREE
from experiments.trials import Record, Trial

TOL, SELECTION_TOL = 1e-4, 1e-3
LAMBDAS, QUICK_LAMBDAS = tuple(10 ** (-k / 4) for k in range(8, 18)), (1.0, 0.1)
SIZES, QUICK_SIZES = (300, 600, 900, 1200, 1500), (15, 30)
TEST_SIZE, QUICK_TEST_SIZE = 500, 20
HELD_OUT = 1 / 5  # The share of the training reviews that validates λ.
MODELS = (POOLED, "mtfl", "stl", TREE)  # MTRL at the paper's λ₂ = 0 is the same problem as MTFL.
PARENTS = {"books": "media", "dvd": "media", "electronics": "goods", "kitchen": "goods"}


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one trial. The training rows are `fit` and `held_out` together."""

    fit: NDArray[np.intp]
    held_out: NDArray[np.intp]
    test: NDArray[np.intp]


def plan(root: Path, arguments: argparse.Namespace) -> list[Trial]:
    """Return a trial for each repeat, training size and model."""
    quick = arguments.quick
    sizes = sorted(set(arguments.sizes or (QUICK_SIZES if quick else SIZES)))
    lambdas, test_size = (QUICK_LAMBDAS, QUICK_TEST_SIZE) if quick else (LAMBDAS, TEST_SIZE)
    counts = datasets.sentiment(root)
    single = occurs_once(counts.X)
    reviews = counts if arguments.raw_counts else counts.unit_rows()
    planned = []
    for repeat in range(arguments.repeats):
        for size in sizes:
            rows = split(reviews.tasks, single, size, test_size, (arguments.seed, repeat))
            for model in MODELS:
                tags = {"model": model, "size": size, "repeat": repeat}
                too_slow = model == "stl" and size > arguments.refine_stl_up_to
                refine = not (too_slow or arguments.stage_1_only)
                planned.append(Trial(trial, (model, reviews, rows, lambdas, refine), tags))
    return planned


def occurs_once(X: Any) -> NDArray[np.bool_]:
    """Mark the rows of a CSR matrix, with sorted indices, that no other row repeats."""
    rows = [(X.indices[a:b].tobytes(), X.data[a:b].tobytes()) for a, b in pairwise(X.indptr)]
    counts = Counter(rows)
    return np.array([counts[row] == 1 for row in rows])


def split(
    domains: NDArray[Any], single: NDArray[np.bool_], size: int, test_size: int, seed: Sequence[int]
) -> Split:
    """Draw `size` training and `test_size` test rows from each domain.

    Only `single` rows are tested or held out, so none has a copy among those trained on. The test
    rows do not depend on `size`.
    """
    order = np.random.default_rng(seed).permutation(len(domains))
    parts = []
    for domain in np.unique(domains):
        rows = order[domains[order] == domain]
        test = rows[single[rows]][:test_size]
        # Shuffled again, because the repeated rows that the test passed over would come first.
        train = np.random.default_rng(seed).permutation(np.setdiff1d(rows, test))[:size]
        if len(train) < size or len(test) < test_size:
            raise ref.InputError(
                f"{domain} has {len(rows):,} reviews, too few for {size:,} to train on and "
                f"{test_size:,} without a duplicate to test; give smaller --sizes"
            )
        held_out = train[single[train]][: round(HELD_OUT * size)]
        parts.append((np.setdiff1d(train, held_out), held_out, test))
    return Split(*(np.sort(np.concatenate(rows)) for rows in zip(*parts, strict=True)))


def trial(
    fits: Fits,
    model: str,
    reviews: Tasks,
    rows: Split,
    lambdas: Sequence[float],
    refine: bool = True,
) -> Record:
    """Return each rule's test error along λ, its validated λ, and its error after stage 2."""
    fit, held_out = _on_known_terms(reviews, rows.fit, rows.held_out)
    scores = [errors(s, held_out) for s in _path(fits, model, fit, lambdas, SELECTION_TOL)]
    chosen = {rule: int(np.argmin([score[rule] for score in scores])) for rule in scores[0]}

    train, test = _on_known_terms(reviews, np.union1d(rows.fit, rows.held_out), rows.test)
    path, refined = [], {}
    for k, solution in enumerate(_path(fits, model, train, lambdas, TOL)):
        path.append(errors(solution, test))
        for normalizer in NORMALIZERS:
            if refine and chosen.get(f"vote, {normalizer}") == k:
                problem = dataclasses.replace(solution.problem, normalizer=normalizer, refine=True)
                refined[normalizer] = errors(fits.solve(problem, TOL, solution), test)
    return {"lambdas": lambdas, "chosen": chosen, "path": path, "refined": refined}


def errors(solution: Any, test: Tasks) -> dict[str, float]:
    """Return the percentage of wrong predictions under each rule that the solution has."""
    if isinstance(solution.problem, ref.MultiTaskProblem):
        predicted = {POOLED: solution.predict(test.X, test.pooled().tasks)}
    else:
        predicted = {
            "fix": solution.predict(test.X, "fix", tasks=test.tasks),
            "mean": solution.predict(test.X, "mean"),
        }
        # Stage 1 is the same for both normalisers, so one fit serves both.
        for normalizer in [solution.problem.normalizer] if solution.stage1 else NORMALIZERS:
            problem = dataclasses.replace(solution.problem, normalizer=normalizer)
            voter = dataclasses.replace(solution, problem=problem)
            predicted[f"vote, {normalizer}"] = voter.predict(test.X, "vote")
    return {rule: 100 * np.mean(y != test.y) for rule, y in predicted.items()}


def _path(
    fits: Fits, model: str, train: Tasks, lambdas: Sequence[float], tol: float
) -> Iterator[Any]:
    """Yield the solution at each λ, started from the one before."""
    solution = None
    for lam in lambdas:
        problem: Any
        if model == POOLED:  # A column for each class, as the experts have, so λ means the same.
            tasks = train.pooled().tasks
            problem = ref.MultiTaskProblem.stl(train.X, train.y, tasks, lam, loss="multinomial")
        else:
            variant: Any = {"parents": PARENTS} if model == TREE else {"penalty": model}
            problem = ref.WeightedMultiTaskProblem(train.X, train.y, train.tasks, lam, **variant)
        solution = fits.solve(problem, tol, solution)
        yield solution


def _on_known_terms(reviews: Tasks, train: Any, test: Any) -> list[Tasks]:
    """Return both sets of rows without the terms that training lacks, on which W is 0."""
    known = np.unique(reviews.X[train].indices)
    return [dataclasses.replace(r, X=r.X[:, known]) for r in map(reviews.rows, (train, test))]


def register(commands: Any) -> None:
    """Add the command."""
    summary = "wMTL §6: reviews from four domains"
    experiment = Reproduction(
        "reviews", summary, 20, plan, reviews_report.report, reviews_report.plot
    )
    add = experiment.register(commands).add_argument
    add(
        "--sizes",
        type=at_least(10),
        nargs="+",
        metavar="N",
        help=f"training reviews from each domain (default: {' '.join(map(str, SIZES))})",
    )
    add(
        "--refine-stl-up-to",
        type=at_least(0),
        default=math.inf,
        metavar="N",
        help="leave out STL's stage 2, which is slow, above this size (default: run it at all)",
    )
    add("--stage-1-only", action="store_true", help="leave out stage 2 altogether")
    add("--raw-counts", action="store_true", help="do not scale each review to length 1")
