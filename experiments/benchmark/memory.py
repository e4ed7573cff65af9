"""How the peak memory of a matrix y grows with its rows and its tasks, beside that of the data.

The peak is what `tracemalloc` sees, which leaves out the workspace of LAPACK.
"""

import argparse
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import reference as ref
from experiments import reporting
from reference.problems.checks import Floats
from reference.problems.terms import LOSSES, PENALTIES, Targets

SHAPE, QUICK = (200, 400, 5), (12, 6, 2)  # Rows, features and tasks.
Work = Callable[[], Any]


def table(
    n: int, d: int, T: int, loss: str = "squared", missing: float = 0
) -> tuple[Floats, Floats]:
    """Invent X and Y, in which all tasks use the same 5 features."""
    random, record = np.random.default_rng(0), LOSSES[loss]
    X = random.normal(size=(n, d))
    Y = X[:, :5] @ random.normal(size=(5, T)) / 2 + random.normal(size=(n, T)) / 2
    if record.targets is not Targets.NUMBERS:
        Y[:] = np.digitize(Y, [0] if record.targets is Targets.SIGNS else [-0.5, 0.5])
    Y = np.exp(Y / 2).round() if record.log_link else Y
    return X, np.where(random.random((n, T)) < missing, np.nan, Y)


def peak(work: Work) -> int:
    """Return the most bytes that `work` holds at one time."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def jobs(n: int, d: int, T: int, folder: Path) -> Iterator[tuple[str, Work]]:
    """Yield a solve under each penalty and each loss, and what is done with a solution."""
    l21 = {"l21": 0.2 * n * T**0.5}

    def solving(loss: str = "squared", missing: float = 0, **options: Any) -> Work:
        X, Y = table(n, d, T, loss, missing)
        return lambda: ref.solve(ref.MultiTaskProblem(X, Y, loss=loss, **options), tol=1e-6)

    for name, record in PENALTIES.items():
        edges: Any = {"edges": list(pairwise(range(T))), "ridge": n} if record.of_edges else {}
        yield f"Solve, {name}", solving(**edges | {name: 0.4 * n})
    for loss in LOSSES:
        yield f"Solve, l21, {loss} loss", solving(loss, **l21)
    yield "Solve, l21, a tenth missing", solving(missing=0.1, intercept=True, **l21)
    solution = solving(missing=0.1, **l21)()
    yield "Save", lambda: ref.save(solution, folder / "solution.ref")
    yield "Check, a pass", lambda: ref.check(solution.problem.but(), W=(1 + 1e-5) * solution.W)
    yield "Check, a failure", lambda: ref.check(solution.problem.but(), W=0.9 * solution.W)


def register(commands: Any) -> None:
    """Add the command."""
    summary = "measure the memory that a matrix y takes at ten times the rows, and the tasks"
    parser = commands.add_parser("memory", help=summary, description=summary)
    parser.add_argument("--quick", action="store_true", help="run two jobs on a tiny table")
    parser.set_defaults(run=lambda arguments: print(report(arguments)))


def report(arguments: argparse.Namespace) -> str:
    """Run the jobs at the three sizes, and return their table."""
    n, d, T = QUICK if arguments.quick else SHAPE
    shapes = [(n, d, T), (10 * n, d, T), (n, d, 10 * T)]
    sizes = {"X, Y and W": [8 * (n * d + n * T + d * T) for n, d, T in shapes]}
    sizes["X for each task"] = [8 * n * d * T for n, d, T in shapes]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        every = list(zip(*(jobs(*shape, Path(folder)) for shape in shapes), strict=True))
        for (name, first), *others in every[:2] if arguments.quick else every:
            first()  # This imports what it needs.
            sizes[name] = [peak(first), *(peak(work) for _, work in others)]
    rows = [
        [name, f"{base / 1e6:.2g} MB", *(f"{size / base:.2g} x" for size in larger)]
        for name, (base, *larger) in sizes.items()
    ]
    header = ["", f"{n} rows, {d} features, {T} tasks", "Ten times the rows", "Ten times the tasks"]
    return reporting.table("Peak memory, and its growth.", header, rows)
