"""Show what each of the dual route's fast methods earns, by solving with it and without it."""

import argparse
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import reference as ref
from experiments import datasets, reporting
from experiments.benchmark import lasso, scales, work

SECONDS = 20


class Trial(NamedTuple):
    """A method, a problem that needs it, and the names under `reference.dual` that turn it off."""

    method: str
    title: str
    problem: Callable[[Path], Any]
    off: dict[str, Any]
    tol: float = 1e-9


def _mml(data: datasets.Labeled) -> ref.LabelingProblem:
    return ref.LabelingProblem(data.X, data.Y)


def _mtfl(data: datasets.Tasks, lam: float, loss: str) -> ref.MultiTaskProblem:
    return ref.MultiTaskProblem.mtfl(data.X, data.y, data.tasks, lam, loss=loss)


def _never(*_: Any) -> bool:
    return False


NO_INTERIOR = {"labeling.solver.SMALL": 0, "labeling.solver.AFFORDABLE": 0}
NO_SMOOTHING = {"labeling.solver.SWEPT_LABELS": 0}
TRIALS = [
    Trial(
        "MML: working set",
        "250 pages, 10 labels",
        lambda root: _mml(work.pages(root, 250, 10)),
        {"labeling.solver.BUDGET_BEFORE_SMOOTHING": (0, 0)},
    ),
    Trial(
        "MML: its blocks",
        "emotions",
        lambda root: _mml(datasets.mulan(root, "emotions").unit_rows()),
        {"labeling.block.work": lambda _: float("inf"), "labeling.working_set.MAX_BLOCK": 1},
    ),
    Trial(
        "MML: smoothing",
        "yeast",
        lambda root: _mml(datasets.mulan(root, "yeast").unit_rows()),
        NO_SMOOTHING,
        1e-6,
    ),
    Trial(
        "MML: smoothing",
        "emotions, unscaled",
        lambda root: _mml(datasets.mulan(root, "emotions")),
        NO_SMOOTHING,
    ),
    Trial("MML: interior point", "Farms", lambda root: _mml(work.farms(root)), NO_INTERIOR),
    Trial(
        "Closed forms in turn (ADMM)",
        "MTFL, School",
        lambda root: _mtfl(datasets.school(root), 1, "squared"),
        {"multitask.alternating.suits": _never},
    ),
    Trial(
        "Newton's method on the variances",
        "ℓ2,1, 100 × 1,000 × 5",
        lambda _: lasso.Data.of(lasso.SHAPES[2]).problem(),
        {"multitask.variances.suits": _never},
    ),
    Trial(
        "Preconditioning by each task's Hessian",
        "MTFL, School, scores above 20",
        lambda root: _mtfl(replace(data := datasets.school(root), y=data.y > 20), 1, "logistic"),
        {"multitask.blocks.MAX_WORK": 0},
    ),
    Trial(
        "Merging the features that one row alone has",
        "MTFL, 1,000 reviews",
        lambda root: _mtfl(work.reviews(root).rows(slice(None, None, 6)), 0.01, "logistic"),
        {"multitask.features._merge_private_features": lambda X: sp.eye_array(X.shape[1]).tocsc()},
    ),
]
NO_FACTORISATION = {"multitask.convex.CHEAP": 0, "multitask.convex.AFFORDABLE": 0}


def report(root: Path, arguments: argparse.Namespace) -> str:
    """Run each trial both ways, and return the table."""
    rows, seeds = [], range(10_000, 10_004 if arguments.quick else 10_100)
    with threadpool_limits(1):
        work.compile_mml()
        for trial in TRIALS[:1] if arguments.quick else TRIALS:
            problem = trial.problem(root)
            _solved([problem], {}, trial.tol)  # This loads what it needs.
            both = (_solved([problem], off, trial.tol) for off in ({}, trial.off))
            rows.append([trial.method, trial.title, *both])
        tables = [scales.problem(seed, "extreme", "multitask") for seed in seeds]
        both = (_solved(tables, off, 1e-9) for off in ({}, NO_FACTORISATION))
        rows.append(["Newton steps by QR", f"{len(tables)} extreme multi-task tables", *both])
    caption = f"Processor times of one run, on one thread, with {SECONDS} s for a lone solve."
    return reporting.table(caption, ["Method", "Work", "With it", "Without it"], rows)


def _solved(problems: list[Any], off: dict[str, Any], tol: float) -> str:
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for name, value in off.items():
            stack.enter_context(patch(f"reference.dual.{name}", value))
        limit, started = SECONDS / len(problems) ** 0.5, time.process_time()
        gaps = [ref.solve(each, tol=tol, time_limit=limit).certificate.gap for each in problems]
        seconds = f"{time.process_time() - started:.2g} s"
    if len(gaps) > 1:
        return f"{seconds}, {sum(gap > tol for gap in gaps)} short"
    return seconds if gaps[0] <= tol else f"Gap {gaps[0]:.1g} after {seconds}"
