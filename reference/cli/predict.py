"""`reference predict`: apply a trained model to new rows."""

import argparse
import csv
import io
import json
import re
from typing import Any

from reference.cli import options
from reference.cli.output import Exit
from reference.errors import InputError
from reference.io import atomic

# Where a formula could start: at a cell's start, or after a mark that some spreadsheets split at.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ \u3000"]*+[-+=@－＋＝＠])|^(?=[\t\r])')
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


def register(commands: Any) -> None:
    """Add the command."""
    summary = "apply a trained model to new rows, and write CSV"
    parser = options.command(commands, "predict", summary, run)
    options.add_trained_model(parser, answers=False)
    add = parser.add_argument
    add("--keep", metavar="COLUMN", nargs="+", default=[], help="columns to copy to the output")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add each label's or class's probability or margin")
    add("--out", metavar="FILE", help="where to write (default: standard output)")


def run(arguments: argparse.Namespace) -> int:
    """Predict, and write a row for each row of the file."""
    from reference.training import applying  # This loads scikit-learn.

    model, file = options.trained_model(arguments), options.data_file(arguments)
    if arguments.probabilities and not hasattr(model.estimator, "predict_proba"):
        raise InputError("the model gives no probabilities; for its margins, use --scores")
    scores = arguments.scores or arguments.probabilities
    columns = applying.table(model, file, arguments.keep, with_scores=scores)
    rows = list(zip(*columns.values(), strict=True))
    if arguments.json:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        text = json.dumps({"model": model.name, "predictions": records}, indent=2) + "\n"
    else:
        text = _csv([tuple(columns), *rows], model.label_names or [])
    if arguments.out is None:
        print(text, end="")
    else:
        with atomic.replacing(arguments.out) as stream:  # Excel needs the mark to read UTF-8.
            stream.write(text.encode("utf-8" if arguments.json else "utf-8-sig", "replace"))
    return Exit.DONE


def _csv(rows: list[tuple[Any, ...]], label_names: list[str]) -> str:
    joinable = not any(";" in name for name in label_names)

    def cell(value: Any) -> str:
        if isinstance(value, list):
            value = ";".join(value) if joinable else json.dumps(value, ensure_ascii=False)
        text = str(value)
        return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)

    lines = []
    for row in rows:  # With its own line ending, the writer quotes cells that hold CR or LF.
        csv.writer(line := io.StringIO()).writerow(map(cell, row))
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    return "".join(lines)
