"""From a data file to a problem, and to its certified solution by one route or another."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reference import api
from reference.errors import InputError
from reference.io import files
from reference.io.dataset import Dataset, formed, take
from reference.io.reading import is_binary
from reference.io.spellings import Spellings
from reference.problems import MultiTaskProblem, Problem, checks, stack, terms
from reference.problems.multitask import with_model
from reference.problems.rationals import rounded
from reference.solutions import Certificate
from reference.training.catalogue import Model, is_regression, require_targets
from reference.training.data import DataFile
from reference.training.progress import gap_bar

ROUNDING = 1e-12  # Two routes' bounds may cross by this fraction before they contradict.


@dataclass(frozen=True)
class Run:
    """One route's result. After stage 2 of wMTL, the certificate is that of stage 1."""

    route: str
    solution: Any
    tol: float
    seconds: float

    @property
    def converged(self) -> bool:
        return self.certificate.gap <= self.tol and (self.stationarity or 0) <= self.tol

    @property
    def stationarity(self) -> float | None:
        return getattr(self.solution, "stationarity", None)

    @property
    def convex(self) -> Any:
        """The solution that the certificate is for."""
        return getattr(self.solution, "stage1", None) or self.solution

    @property
    def certificate(self) -> Certificate:
        return self.convex.certificate

    def rigorous(self) -> "Run":
        """Return this run with bounds that hold despite rounding."""
        convex = self.convex
        certificate = api.certify(convex.problem, convex, rigorous=True)
        solution = replace(convex, certificate=certificate)
        if convex is not self.solution:
            solution = replace(self.solution, stage1=solution)
        return replace(self, solution=solution)

    def record(self) -> dict[str, Any]:
        """Return the figures, for JSON."""
        names = "lower", "upper", "gap", "radius", "constant", "truncated"
        figures = {name: getattr(self.certificate, name) for name in names}
        figures |= {"tol": self.tol, "converged": self.converged, "seconds": self.seconds}
        return figures | ({} if self.stationarity is None else {"stationarity": self.stationarity})


def run_route(problem: Any, route: str, *, tol: float | None = None, **options: Any) -> Run:
    """Solve by one route, under a progress bar."""
    tol = api.DEFAULT_TOL[route] if tol is None else tol
    started = time.perf_counter()
    with gap_bar(f"{route} route", tol) as bar:
        solution = api.solve(problem, route=route, tol=tol, progress=bar, **options)
    return Run(route, solution, tol, time.perf_counter() - started)


def consistent(runs: Sequence[Run]) -> bool:
    """Whether one optimum can lie within every run's bounds."""
    lower = max(run.certificate.net_lower for run in runs)
    upper = min(run.certificate.net_upper for run in runs)
    return lower <= upper + ROUNDING * abs(upper)


def as_floats(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options with a float for each exact number. Edges are still words."""
    return {name: x if name == "edges" else rounded(x) for name, x in options.items()}


def pose(
    model: Model, file: DataFile, data: Dataset, options: Mapping[str, Any], *, exactly: bool
) -> Problem:
    """Return the problem on the chosen part of a file's `data`, with its features as they are.

    `options` has the strength, and any of the model's others. If `exactly`, decimal text in the
    file and in the edges is taken at its word.
    """
    if data.X is None:
        raise InputError(f"{file.path} holds raw text, not features; use reference train")
    used = take(file.with_chosen_labels(data), file.chosen_rows(data))
    given = dict(options) if exactly else as_floats(options)
    if file.unit_rows:
        from reference.training.features import unit_rows  # This loads scikit-learn.

        used = replace(used, X=stack.mapped(used.X, unit_rows))
    if "edges" in given:
        given["edges"] = file.edges(options["edges"], data, used)
    problem = _problem(model, used, sample_weight=used.weights, **given)
    if not exactly:
        return problem
    from reference.exact.digits import read

    read(problem)  # This refuses a size past the limits, before X is made dense.
    typed = _typed_data(problem, file)
    if given.get("edges"):
        typed["edges"] = _typed_edges(given["edges"], options["edges"], file.encoding)
    return replace(problem, **typed)


def _problem(model: Model, data: Dataset, **options: Any) -> Any:
    kind: Any = model.kind
    if model.labeling:
        return kind(formed(data).X, data.Y, **options)
    if model.kind is MultiTaskProblem:
        require_targets(data.y, numbers=is_regression(options.get("loss", MultiTaskProblem.loss)))
        lam, lam2 = options.pop("lam"), options.pop("lam2", 0.0)
        weights = with_model(terms.MODELS[model.name], lam, lam2, options)
        return kind(data.X, data.y, data.tasks, **weights)
    require_targets(data.y, numbers=False)
    return kind(formed(data).X, data.y, data.tasks, parents=data.parents, **options)


def _typed_data(problem: Problem, file: DataFile) -> dict[str, Any]:
    """Return those of the problem's arrays that the file spells out, as it spells them."""
    if is_binary(file.path):
        return {}
    is_spelt = {
        "X": not file.unit_rows,
        "y": isinstance(problem, MultiTaskProblem) and problem.classes is None,
        "sample_weight": problem.sample_weight is not None,
    }
    spellings = Spellings([files.read_text(files.as_path(file.path), file.encoding)])
    names = filter(is_spelt.get, is_spelt)
    return {name: spellings.of(checks.floats(getattr(problem, name), name)) for name in names}


def _typed_edges(edges: list[Any], words: list[str], encoding: str) -> list[Any]:
    texts = (files.read_text(Path(w), encoding) if os.path.isfile(w) else w for w in words)
    weights = Spellings(texts).of([weight for _, _, weight in edges])
    return [(s, t, weight) for (s, t, _), weight in zip(edges, weights, strict=True)]
