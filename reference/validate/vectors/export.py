"""Write vectors as files that MATLAB, R and C++ programs can read."""

import csv
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io.atomic import filling
from reference.validate.results.workspace import as_cells
from reference.validate.vectors.cases import SCHEMA, Case, as_json, as_written

INDEX = ("id", "model", "lower", "upper", "comment", "optimum")


def export(cases: Sequence[Case], folder: Path, kind: str) -> None:
    """Write each case under its id, and the index `cases.csv`, to a new or empty folder.

    An export that fails or is stopped leaves nothing.
    """
    if any(folder.glob("*")):  # It may hold answers.
        raise InputError(f"{folder} is not empty; give a new folder")
    records = [as_written(case.id) | case.space() for case in cases]
    with filling(folder) as draft:
        for record in records:
            WRITERS[kind](record, draft / record["id"])
        _table(draft / "cases.csv", [INDEX, *([r[key] for key in INDEX] for r in records)])
        if kind == "json":
            shutil.copyfile(SCHEMA, draft / SCHEMA.name)


def _json(record: dict[str, Any], stem: Path) -> None:
    stem.with_suffix(".json").write_text(as_json(record), encoding="utf-8")


def _mat(record: dict[str, Any], stem: Path) -> None:
    """Every number is a double: MATLAB rounds the results of arithmetic on integers."""
    import scipy.io

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        if isinstance(value, str):
            return value
        is_text = np.array(value).dtype.kind == "U"  # An array of objects is saved as cells.
        return np.array(value, dtype=object if is_text else float)

    variables = plain(record)
    X, y, tasks = map(variables.get, ("X", "y", "tasks"))
    if tasks is not None and tasks.ndim == 1:
        for name, array in (("X_cells", X), ("y_cells", y[:, None])):
            variables[name] = as_cells([array[tasks == t] for t in np.unique(tasks)])[None]
    scipy.io.savemat(stem.with_suffix(".mat"), variables, oned_as="column")


def _csv(record: dict[str, Any], stem: Path) -> None:
    stem.mkdir()
    forms = {f"closed_form_{key}": form for key, form in record.get("closed_form", {}).items()}
    for name, value in (record | forms).items():
        if isinstance(value, list | np.ndarray):
            _table(stem / f"{name}.csv", np.array(value, object).reshape(len(value), -1).tolist())
    parameters = record["parameters"]
    values = [int(value) if isinstance(value, bool) else value for value in parameters.values()]
    _table(stem / "parameters.csv", [parameters, values])
    _json(record, stem / "case")


def _table(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)


WRITERS: dict[str, Callable[[dict[str, Any], Path], None]] = {
    "json": _json,
    "mat": _mat,
    "csv": _csv,
}
