"""Choose the reader for a data file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import arrays, files, libsvm, reviews
from reference.io.dataset import Dataset, Request, formed
from reference.io.names import likeness, shown
from reference.io.tables import arff, delimited, fasttext, json_lines, leaks, roles
from reference.io.tables.table import Table

_READERS: dict[str, Callable[[Request], Table]] = {
    ".arff": arff.read,
    **dict.fromkeys((".csv", ".tsv", ".tab"), delimited.read),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_lines.read),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), libsvm.read),
    **dict.fromkeys((".mat", ".npz"), arrays.read),
    ".review": reviews.read,
}
_REMEDIES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet", ".rda", ".rds"), "save it as CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar"), "unpack it first"),
    **dict.fromkeys((".npy", ".pkl", ".pickle", ".h5"), "save X and Y with numpy.savez"),
    ".xml": "give the ARFF file whose labels it names",
}


def read_dataset(
    path: str | os.PathLike[str],
    *,
    label_file: str | os.PathLike[str] | None = None,
    text: str | Sequence[str] | None = None,
    labels: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    targets: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    weights: str | None = None,
    group: str | None = None,
    features: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read a data file, compressed or not.

    The formats are ARFF, CSV, TSV, JSON Lines, fastText, LIBSVM, Extreme Classification text,
    MATLAB, npz and the folders of Blitzer et al.'s sentiment data. Columns with no other role are
    features, unless they are empty or only identify the rows.

    Parameters
    ----------
    path : str or path
        The file, whose name gives the format.
    label_file : str or path, optional
        Mulan's XML file, if it is not beside the ARFF file. For MATLAB and npz, a second file
        that holds the labels or targets.
    text : str or list of str, optional
        The column of raw text. Several are joined by line breaks. No features are then read.
    labels : str or list of str, optional
        The column that lists each row's labels, or a list of 0/1 columns.
    label_separator : str, optional
        The mark between labels in a cell. It is needed only where the cells leave a doubt.
    targets : str or list of str, optional
        The target column, or a column for each task, blank where it is unobserved. For LIBSVM,
        ``"y"`` reads whole numbers as targets, and not as labels.
    task : str or list of str, optional
        The column that names each row's task, or the levels of a hierarchy, coarsest first. A task
        is then named by its path, as in ``books/sf``, which ends at the row's last filled level.
    weights : str, optional
        The column of row weights.
    group : str, optional
        The column that says which rows belong together, so that a split can keep them together.
    features : str or list of str, optional
        The columns that are features, even if they look like IDs. Others are then left out.
    ignore : str or list of str, optional
        Columns to leave out.
    encoding : str
        The encoding of a text file.

    Returns
    -------
    Dataset
        The samples. A field is None where the file has no such thing.

    Raises
    ------
    InputError
        If the file is wrong or ambiguous. It is a `TooLargeError` if the file is past a limit.
    """
    return formed(read_sharing(**locals()))  # The only locals are the arguments.


def read_sharing(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """As `read_dataset`, but X is a `Stack` if several columns of targets share its rows."""
    data = read_for_model(path, **options, answers=True)
    with files.naming(path):
        _require_one_spelling(data)
        return data if options.get("features") else leaks.without_row_numbers(data)


def _require_one_spelling(data: Dataset) -> None:
    """Refuse two names that may be one, typed in two ways."""
    for what, names in {"labels": data.label_names, "classes": data.y, "tasks": data.tasks}.items():
        seen: dict[str, str] = {}
        words = np.asarray(names)
        for name in dict.fromkeys(words.tolist()) if words.dtype.kind == "U" else ():
            if (first := seen.setdefault(likeness(name), name)) != name:
                raise InputError(
                    f"its {what} include both {shown(first)} and {shown(name)}; spell them alike "
                    "if they mean the same, and otherwise rename one"
                )


def read_for_model(
    path: str | os.PathLike[str],
    *,
    feature_names: Sequence[str] | None = None,
    n_features: int | None = None,
    answers: bool = False,
    **options: Any,
) -> Dataset:
    """Read new samples, with the columns of X in the order that a model was trained on.

    Parameters
    ----------
    feature_names : list of str, optional
        Those of the training data. Columns are matched to them, and other columns are ignored.
    n_features : int, optional
        The width of the training data, for matching by position where either side has no names.
    answers : bool
        Whether to read labels and targets too. If not, the file need not have them.
    **options
        As for `read_dataset`.
    """
    if feature_names is not None:
        n_features = len(feature_names)
        options |= dict.fromkeys(("features", "ignore"))
    if not answers:
        unused = "labels", "label_separator", "targets", "label_file", "weights", "group"
        options |= dict.fromkeys(unused)
    given = {name: _checked(name, value) for name, value in options.items() if value is not None}
    given |= {"feature_names": feature_names, "n_features": n_features, "answers": answers}
    request = Request(files.as_path(path), **given)
    with files.naming(path):
        data = _read(request)
    return data if answers else replace(data, Y=None, label_names=None, y=None)


def _checked(name: str, value: Any) -> Any:
    """Return an argument as a path, a string, or a list of strings."""
    if name == "label_file":
        return files.as_path(value, name)
    if isinstance(value, str) and value:
        return value
    several = name in ("text", "labels", "targets", "task", "features", "ignore")
    items = list(value) if several and hasattr(value, "__iter__") else []
    if not items or not all(isinstance(item, str) for item in items):
        remedy = "a column's name, or a list of names" if several else "a non-empty string"
        raise InputError(f"{name} is {value!r:.60}; give {remedy}")
    return items


def _read(request: Request) -> Dataset:
    reader = _reader(request)
    if request.label_file and reader not in (arff.read, arrays.read):
        raise InputError("label_file does not apply to a file of this format; leave it out")
    table = reader(request)
    if request.label_separator and not table.columns:
        raise InputError("label_separator does not apply to a file of this format; leave it out")
    if not table.n_rows:
        raise InputError("it has no rows of data; give at least one sample")
    try:
        data = roles.assemble(table, request)
    except InputError as error:
        raise type(error)(f"{table.doubt}{error}") from error
    if data.texts is None:
        if (d := 0 if data.X is None else data.X.shape[1]) == 0:
            raise InputError("it has no features; name them with features, or its text with text")
        if request.n_features not in (None, d):
            raise InputError(
                f"it has {d} features but the model has {request.n_features}; "
                "give the features it was trained on"
            )
    read = filter(None, (request.path, request.label_file, *data.files))
    return replace(
        data,
        rows=np.arange(table.n_rows) if data.rows is None else data.rows,
        files=tuple(filter(Path.is_file, dict.fromkeys(read))),
    )


def is_binary(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file's numbers are floats, or a folder's are counts, and not decimal text."""
    source = files.as_path(path)
    return source.is_dir() or _READERS.get(files.suffix(source)) is arrays.read


def _reader(request: Request) -> Callable[[Request], Table]:
    if request.path.is_dir():
        return reviews.read
    suffix = files.suffix(request.path)
    if suffix in _READERS:
        return _READERS[suffix]
    if suffix in _REMEDIES:
        raise InputError(f"{suffix} is not a format of data that can be read; {_REMEDIES[suffix]}")
    # LIBSVM, fastText and spreadsheets' tables all go by .txt, or by no suffix at all.
    text = files.read_text(request.path, request.encoding)
    if fasttext.recognises(text) and not isinstance(request.labels, list):
        return fasttext.read
    return libsvm.read if libsvm.recognises(text) else delimited.read
