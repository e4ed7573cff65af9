"""The options that say how to read a data file, and which part of it to use."""

import argparse
import math
from typing import Any

from reference.cli.model_options import given
from reference.training.selection import Selection

ROLES = "text", "labels", "targets", "task", "weights", "group"
READING = *ROLES, "label_separator", "label_file", "encoding"


def count(text: str) -> int:
    """Parse a whole number above 0."""
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive(text: str) -> float:
    """Parse a finite number above 0."""
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0, such as 0.5 or 1e-3")


def add_reading(
    parser: argparse.ArgumentParser,
    *,
    labeling: bool | None,
    text: bool = False,
    answers: bool = True,
) -> None:
    """Add DATA, and the arguments of `read_dataset` for this kind of model, or if None for any."""
    parser.add_argument("data", metavar="DATA", help="a data file, or a folder of reviews")
    add = parser.add_argument_group("reading the data").add_argument
    columns: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+"}
    if text:
        add("--text", **columns, help="the column of raw text, or several to join")
    if answers and labeling is not False:
        add("--labels", **columns, help="the column that lists labels, or several 0/1 columns")
        add("--label-separator", metavar="MARK", help="the mark between labels in a cell")
    if answers and not labeling:
        add("--targets", **columns, help="the target column, or one for each task")
    if not labeling:
        tree = "the column that names each row's task; for wmtl, several from coarse to fine"
        add("--task", metavar="COLUMN", help=tree)  # `Parser` gathers the further columns.
    if labeling is not None:
        add("--weights", metavar="COLUMN", help="the column of row weights; 2 counts a row twice")
    if answers:
        add("--label-file", metavar="FILE", help="Mulan's XML, or a second MATLAB or npz file")
    add("--encoding", help="of a text file (default: UTF-8)")


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `read_dataset` that were given."""
    return {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in given(arguments, *READING).items()
    }


def add_selection(parser: argparse.ArgumentParser, *, labeling: bool) -> None:
    """Add the options of `selection`."""
    group = parser.add_argument_group("choosing and scaling the data")
    rows = group.add_mutually_exclusive_group().add_argument
    number: dict[str, Any] = {"type": count, "metavar": "N"}
    rows("--rows", **number, help="use the first N rows")
    if labeling:
        group.add_argument("--top-labels", **number, help="use the whole file's N commonest labels")
    else:
        rows("--rows-per-task", **number, help="use the first N rows of each task")
        rows("--rows-per-class", **number, help="use the first N rows of each class in each task")
    group.add_argument("--unit-rows", action="store_true", help="scale each row to length 1")


def selection(arguments: argparse.Namespace) -> Selection:
    """Return the part of the data that the options choose."""
    names = "rows", "rows_per_task", "rows_per_class", "top_labels", "unit_rows"
    return Selection(**given(arguments, *names))
