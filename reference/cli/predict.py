"""`reference predict`: apply a trained model to new rows."""

import argparse
import csv
import io
import json
import re
from functools import partial
from typing import Any

import numpy as np

from reference.cli import data_options, model_file
from reference.cli.output import BARS, Exit, plain_warnings
from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.names import as_list
from reference.io.reading import read_for_model
from reference.saving import atomic
from reference.training.selection import size

# Where a formula could start: at a cell's start, or after a mark that some spreadsheets split at.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ \u3000"]*+[-+=@－＋＝＠])|^(?=[\t\r])')
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


def register(commands: Any) -> None:
    """Add the command."""
    summary = "apply a trained model to new rows, and write CSV"
    parser = commands.add_parser("predict", help=summary, description=summary)
    parser.set_defaults(run=run)
    model_file.add_arguments(parser, answers=False)
    add = parser.add_argument
    add("--keep", metavar="COLUMN", nargs="+", default=[], help="columns to copy to the output")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add each label's or class's probability or margin")
    add("--out", metavar="FILE", help="where to write (default: standard output)")


def run(arguments: argparse.Namespace) -> int:
    """Predict, and write a row for each row of the file."""
    from reference.training import applying  # This loads scikit-learn.

    with plain_warnings():
        model = model_file.open_model(arguments)
        data = applying.read(model, arguments.data, data_options.reading(arguments), answers=False)
        predictions = _predictions(model, data, arguments)
        columns = {"row": list(range(1, size(data) + 1))}
        if model.needs_tasks and data.tasks is not None and "task" not in arguments.keep:
            columns["task"] = _tasks(model, data.tasks)
        for name in arguments.keep:
            columns[f"{name} (input)" if name in {*columns, *predictions} else name] = _kept(
                name, model, arguments
            )
    columns |= predictions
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


def _predictions(model: Any, data: Dataset, arguments: argparse.Namespace) -> dict[str, list[Any]]:
    """Return the columns that come from the model."""
    from reference.training import applying
    from reference.training.model import scores

    estimator, columns = model.estimator, {}
    kind = "probability" if hasattr(estimator, "predict_proba") else "score"
    if arguments.probabilities and kind != "probability":
        raise InputError(
            "only the logistic and multinomial losses and wmtl give probabilities; for labels or "
            "the hinge loss, use --scores"
        )
    extra = [partial(scores, estimator)] * (arguments.scores or arguments.probabilities)
    results = applying.predict(model, data, estimator.predict, *extra, progress=BARS)
    tasks = [f" {task}" for task in estimator.tasks_] if applying.lacks_tasks(model, data) else [""]
    for task, (predicted, *tables) in zip(tasks, results, strict=True):
        heading = f"prediction{task}" if model.label_names is None else "labels"
        columns[heading] = _cells(model, predicted)
        for table in tables:
            names = model.label_names or _cells(model, estimator.classes_)
            for name, column in zip(names, table.T.tolist(), strict=True):
                columns[f"{kind}{task and task + ':'} {name}"] = column
    return columns


def _cells(model: Any, predicted: Any) -> list[Any]:
    """Return each row's list of labels, class or value."""
    if model.label_names is not None:
        return [[model.label_names[l] for l in np.flatnonzero(row)] for row in predicted]
    numbered = hasattr(model.estimator, "classes_") and predicted.dtype.kind == "f"
    return list(map(int, predicted)) if numbered else predicted.tolist()


def _tasks(model: Any, tasks: Any) -> list[Any]:
    """Return each row's task, or a list of them if the file has wMTL's n x T of 0/1."""
    if tasks.ndim == 1:
        return tasks.tolist()
    return [list(map(str, model.estimator.tasks_[row == 1])) for row in tasks]


def _kept(name: str, model: Any, arguments: argparse.Namespace) -> Any:
    # The model's own columns tell the header from a title that happens to hold this name.
    text = arguments.text or model.source.text or "text"
    used = text if model.features.terms else model.features.names
    options = {"text": name, "encoding": arguments.encoding}
    try:
        return read_for_model(arguments.data, feature_names=as_list(used), **options).texts
    except InputError as error:
        raise InputError(f"--keep reads its column as text, and {error}") from error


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
