"""MTFL on the School exam scores, against ridge regression for each school and for all at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

import reference as ref
from experiments import datasets, reporting
from experiments.command import Reproduction, at_least
from experiments.datasets import Tasks
from experiments.fits import Fits
from experiments.reporting import grouped, spread, table
from experiments.trials import Record, Trial

TOL = 1e-9
FOLDS, QUICK_FOLDS = 5, 2
LAMBDAS, QUICK_LAMBDAS = tuple(10 ** (k / 2) for k in range(12, -5, -1)), (10.0, 0.1)
MTFL, SEPARATE, POOLED = "MTFL", "Ridge for each school", "One ridge for all"
SHARED = "MTFL with shared weights"
MODELS: dict[str, tuple[Any, tuple[float | None, ...]]] = {  # And the candidates for `shared`.
    MTFL: (ref.MultiTaskProblem.mtfl, (None,)),
    SHARED: (ref.MultiTaskProblem.mtfl, (10.0, 1.0, 0.1)),
    SEPARATE: (ref.MultiTaskProblem.stl, (None,)),
    POOLED: (ref.MultiTaskProblem.stl, (None,)),
}


def plan(root: Path, arguments: argparse.Namespace) -> list[Trial]:
    """Return a trial for each standard split and model."""
    if arguments.repeats > datasets.SCHOOL_SPLITS:
        raise ref.InputError(
            f"--repeats is {arguments.repeats}, but School has {datasets.SCHOOL_SPLITS} standard "
            "splits; give no more than that"
        )
    grid = (QUICK_LAMBDAS, QUICK_FOLDS) if arguments.quick else (LAMBDAS, FOLDS)
    pupils, planned = datasets.school(root), []
    for split in range(1, arguments.repeats + 1):
        train, test = map(pupils.rows, datasets.school_split(root, split))
        if arguments.pupils:
            train = few_pupils(train, arguments.pupils, (arguments.seed, split))
        for model in MODELS:
            tags = {"model": model, "split": split}
            planned.append(Trial(trial, (model, train, test, *grid, arguments.seed), tags))
    return planned


def trial(
    fits: Fits,
    model: str,
    train: Tasks,
    test: Tasks,
    lambdas: Sequence[float],
    folds: int,
    seed: int,
) -> Record:
    """Choose λ by cross-validation on the training pupils, and score it on the test pupils."""
    state = np.random.RandomState(np.random.MT19937(seed))
    splits = StratifiedKFold(folds, shuffle=True, random_state=state).split(train.X, train.tasks)
    parts = [(train.rows(a), train.rows(b)) for a, b in splits]
    paths = {
        shared: np.mean([_errors(fits, model, *part, lambdas, shared) for part in parts], axis=0)
        for shared in MODELS[model][1]
    }
    shared = min(paths, key=lambda shared: paths[shared].min())
    lam = lambdas[paths[shared].argmin()]
    (error,) = _errors(fits, model, train, test, [lam], shared)
    return {
        "lambdas": lambdas,
        "validation": np.sqrt(paths[shared]).tolist(),
        "lam": lam,
        "rmse": np.sqrt(error),
        "explained": 100 * (1 - error / test.y.var()),
    }


def few_pupils(train: Tasks, pupils: int, seed: Sequence[int]) -> Tasks:
    """Draw this many pupils from each school, or all of a school that has fewer."""
    order = np.random.default_rng(seed).permutation(len(train.y))
    schools = (order[train.tasks[order] == task][:pupils] for task in np.unique(train.tasks))
    return train.rows(np.sort(np.concatenate(list(schools))))


def report(records: list[Record]) -> str:
    """Write each model's test error, and its difference from the pooled model split by split."""
    models, rows = grouped(records, "model"), []
    for model, splits in models.items():
        rmse, chosen = _column(splits, "rmse"), _column(splits, "lam")
        excess = rmse - _column(models[POOLED], "rmse")
        versus = [spread(excess, sign="+"), f"{sum(excess < 0)} of {len(splits)}"]
        scores = [spread(rmse), spread(_column(splits, "explained"), 1)]
        lambdas = ", ".join(f"{lam:.3g}" for lam in np.unique(chosen))
        rows.append([model, lambdas, *scores, *(["", ""] if model == POOLED else versus)])
    header = ["Model", "Chosen λ", "RMSE", "Variance explained %", "Less one ridge", "Wins"]
    return table("Error on test pupils:", header, rows)


def plot(records: list[Record], figure: Any) -> None:
    """Draw the cross-validation error near its least values, and the test error on each split."""
    models, (left, right) = grouped(records, "model"), figure.subplots(1, 2)
    paths = [_column(splits, "validation").mean(axis=0) for splits in models.values()]
    for marker, model, path in zip(reporting.MARKERS, models, paths, strict=False):
        left.semilogx(records[0]["lambdas"], path, marker=marker, markersize=4, label=model)
    least = np.min(paths, axis=1)
    left.set(xlabel="λ", ylabel="Cross-validation RMSE")
    left.set_ylim(least.min() - np.ptp(least) / 4, least.max() + np.ptp(least))
    left.grid(axis="y", alpha=0.3)
    tests = {model: _column(splits, "rmse")[:, None] for model, splits in models.items()}
    reporting.curves(right, list(grouped(records, "split")), tests, joined=False)
    right.set(xlabel="Split", ylabel="Test RMSE")
    reporting.legend(figure)


def _errors(
    fits: Fits,
    model: str,
    train: Tasks,
    test: Tasks,
    lambdas: Sequence[float],
    shared: float | None,
) -> list[float]:
    """Return the mean squared error on `test` at each λ."""
    if model == POOLED:
        train, test = train.pooled(), test.pooled()
    solution, errors = None, []
    for lam in lambdas:
        problem = MODELS[model][0](train.X, train.y, train.tasks, lam, shared=shared)
        solution = fits.solve(problem, TOL, solution)
        errors.append(np.mean((solution.predict(test.X, test.tasks) - test.y) ** 2))
    return errors


def _column(records: list[Record], name: str) -> Any:
    return np.array([record[name] for record in records])


def register(commands: Any) -> None:
    """Add the command."""
    summary = "MTFL on the School exam scores"
    experiment = Reproduction("school", summary, datasets.SCHOOL_SPLITS, plan, report, plot)
    experiment.register(commands).add_argument(
        "--pupils", type=at_least(FOLDS), metavar="N", help="train on N pupils of each school"
    )
