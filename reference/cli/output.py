"""How the commands speak: exit codes, tables, JSON and warnings."""

import contextlib
import enum
import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm import tqdm

from reference.cli.console import shown
from reference.errors import ConvergenceWarning
from reference.training.progress import screen
from reference.training.solving import Run, consistent

METRICS = {
    "mean_f": "mean F",
    "exact_match": "exact match",
    "micro_f": "micro F",
    "macro_f": "macro F",
    "error_rate": "error rate",
    "r2": "R2",
    "explained_variance": "explained variance",
    "auc": "AUC",
    "rmse": "RMSE",
    "poisson_deviance": "Poisson deviance",
}


class Exit(enum.IntEnum):
    """The exit codes."""

    DONE = 0
    FAIL = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    FAULT = 70  # A bug of ours. Python's own code for that, 1, would read as a verdict.
    INTERRUPTED = 130
    BROKEN_PIPE = 141


# By a verdict's or a vector's status. Of several, the first here is the status of the whole.
EXITS = {
    "bad": Exit.BAD_INPUT,
    "fail": Exit.FAIL,
    "undecided": Exit.UNDECIDED,
    "missing": Exit.UNDECIDED,
    "pass": Exit.DONE,
}


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows of text, with the first column to the left and the others to the right."""
    rows = [[shown(cell, one_line=True) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        right = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print("   ".join([name.ljust(widths[0]), *right]).rstrip())


def print_json(record: dict[str, Any]) -> None:
    """Print a record as standard JSON, in which a number that is not finite becomes null."""
    finite = json.loads(json.dumps(record), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Put each warning on standard error as a plain sentence."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        with tqdm.external_write_mode(screen()):
            print(f"reference: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.showwarning = show
        yield


def exit_code(runs: Sequence[Run]) -> Exit:
    """Return how the runs ended."""
    if not all(run.converged for run in runs):
        return Exit.UNDECIDED
    return Exit.DONE if len(runs) == 1 or consistent(runs) else Exit.FAIL


def _radius(radius: float | None) -> str:
    return "not shown" if radius is None else f"{1.05 * radius:.1e}"  # It is never rounded down.


def print_runs(runs: Sequence[Run], *, every_digit: bool = False) -> None:
    """Print a column for each route. Rounding a rigorous bound would undo it: use `every_digit`."""
    bound = repr if every_digit else "{:.13g}".format
    rows = [
        ["route", *(run.route for run in runs)],
        ["lower bound", *(bound(run.certificate.lower) for run in runs)],
        ["upper bound", *(bound(run.certificate.upper) for run in runs)],
        ["gap", *(f"{run.certificate.gap:.1e}" for run in runs)],
        ["radius of W", *(_radius(run.certificate.radius) for run in runs)],
        ["time", *(f"{run.seconds:.2f} s" for run in runs)],
        ["converged", *("yes" if run.converged else "NO" for run in runs)],
    ]
    if runs[0].stationarity is not None:
        rows.append(["stationarity", *(f"{run.stationarity:.1e}" for run in runs)])
    print_table(rows)
    if runs[0].stationarity is not None:
        print("The bounds are for stage 1. Stage 2 is not convex, and has only its stationarity.")
    if constant := runs[0].certificate.constant:
        print(f"All-zero rows add {constant:.13g} to both bounds. The gap leaves that out.")
    if len(runs) > 1 and exit_code(runs) != Exit.UNDECIDED:
        print("The routes agree." if consistent(runs) else "THE ROUTES DISAGREE. This is a bug.")
