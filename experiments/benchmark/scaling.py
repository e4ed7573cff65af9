"""Measure how our time and memory grow with samples, labels, features and tasks."""

import argparse
import dataclasses
import importlib.util
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import reference as ref
from experiments import datasets, reporting
from experiments.benchmark import work
from experiments.datasets import Labeled, Tasks

FRACTIONS = np.logspace(-1, 0, 5)

# A name, the largest size, the data at a size, and the job.
Series = tuple[str, int, Callable[[int], Any], Callable[[Any], float]]


def report(root: Path, arguments: argparse.Namespace) -> str:
    """Measure each series, draw them, and return their table."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ref.InputError("the plot needs matplotlib; run pip install '.[plot]'")
    arguments.out.mkdir(parents=True, exist_ok=True)
    results = {}
    with threadpool_limits(1):
        for name, largest, cut, job in tqdm(list(_series(root)), disable=None, leave=False):
            sizes = np.ceil(largest * (FRACTIONS[[0, -1]] if arguments.quick else FRACTIONS) - 1e-9)
            job(cut(int(sizes[0])))  # Compile, or load what was compiled.
            results[name] = np.array([(n, *_measure(job, cut(int(n)))) for n in sizes])
    _plot(results, arguments.out / ("scaling-quick.png" if arguments.quick else "scaling.png"))
    layouts = "{:,.0f} to {:,.0f}", "{:.3g} to {:.3g} s", "{:.3g} to {:.3g} MB"
    rows = [
        [name, *(layout.format(*ends) for layout, ends in zip(layouts, r[[0, -1]].T, strict=True))]
        for name, r in results.items()
    ]
    return reporting.table("The ends of each series.", ["Series", "Size", "Time", "Memory"], rows)


def _series(root: Path) -> Iterator[Series]:
    mml = partial(work.mml, tol=1e-6)
    arts, science = work.pages(root, 2000, 10), work.pages(root, 250, name="Science")
    few = arts.rows(slice(500))
    yield "MML, samples", len(arts.Y), lambda m: arts.rows(slice(m)), mml
    yield "MML, labels", science.Y.shape[1], partial(_commonest_labels, science), mml
    yield "MML, features", _used(few), partial(_commonest_features, few), mml

    reviews, school = work.reviews(root), datasets.school(root)
    yield "MTFL, samples", len(reviews.y), partial(_evenly_spaced, reviews), work.review_mtfl
    yield "MTFL, features", _used(reviews), partial(_commonest_features, reviews), work.review_mtfl
    yield "MTFL, tasks", school.tasks.max() + 1, lambda T: school.rows(school.tasks < T), work.mtfl


def _used(data: Labeled | Tasks) -> int:
    return len(np.unique(data.X.indices))


def _commonest_labels(data: Labeled, k: int) -> Labeled:
    return Labeled(data.X, data.Y[:, np.argsort(-data.Y.sum(axis=0), kind="stable")[:k]])


def _commonest_features(data: Labeled | Tasks, k: int) -> Labeled | Tasks:
    columns = np.argsort(-np.bincount(data.X.indices), kind="stable")[:k]
    return dataclasses.replace(data, X=data.X[:, np.sort(columns)]).unit_rows()


def _evenly_spaced(data: Tasks, n: int) -> Tasks:
    return data.rows(np.arange(n) * len(data.y) // n)


def _measure(job: Callable[[Any], float], data: Any) -> tuple[float, float]:
    """Return seconds, and the peak megabytes allocated in a second run, which tracing slows."""
    started = time.perf_counter()
    job(data)
    seconds = time.perf_counter() - started
    tracemalloc.start()
    job(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def _plot(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2), start=1):
        for marker, (name, r) in zip(reporting.MARKERS, results.items(), strict=False):
            label = f"{name}: {r[0, 0]:,.0f} to {r[-1, 0]:,.0f}"
            axes.loglog(r[:, 0], r[:, column], marker=marker, markersize=4, label=label)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter("")
        axes.grid(alpha=0.3)
        quantity = "Seconds" if column == 1 else "Peak megabytes"
        axes.set(xlabel="Samples, labels, features or tasks", ylabel=quantity)
    reporting.legend(figure)
    figure.savefig(path, dpi=110)
