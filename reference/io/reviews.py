"""Read the layout of Blitzer et al.'s sentiment data: a folder of .review files for each task."""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from reference.errors import InputError
from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.names import listed, shown
from reference.io.sparse_rows import SparseRows, finite_numbers
from reference.io.tables import cells
from reference.io.tables.table import Table

_SIGNS = {"#label#:positive": 1.0, "#label#:negative": -1.0}
_FILES = ("positive.review", "negative.review")


def read(request: Request) -> Table:
    """Read one file, one task's folder, or a folder of such folders."""
    root = request.path
    terms: dict[str, int] = {}
    y: list[float] = []
    rows, tasks, size = SparseRows(), [], 0
    paths = tuple(_review_files(root) if root.is_dir() else [root])
    for path in paths:
        task, before = Path(os.path.abspath(path)).parent.name, len(y)
        with nullcontext() if path == root else files.naming(path.relative_to(root)):
            text = files.read_rows(path, request.encoding)
            size += len(text)
            limits.require(size, "bytes")
            for words, counts, sign in _reviews(text, request.answers):
                rows.append([terms.setdefault(word, len(terms)) for word in words], counts)
                limits.require(len(terms), "features")
                y.append(sign)
                tasks.append(task)
            if path != root and len(y) == before:
                raise InputError("it has no reviews; fill it, or remove its folder")
    # A model's term that no review has is a column of zeros, and a term it never saw is dropped.
    names = sorted(terms) if request.feature_names is None else list(request.feature_names)
    order = [terms.setdefault(name, len(terms)) for name in names]
    X = rows.matrix(len(terms))[:, order]
    X.sort_indices()
    data = Dataset(X=X, y=np.array(y), tasks=cells.strings(tasks), feature_names=names, files=paths)
    return Table(matrices=data)


def _review_files(root: Path) -> list[Path]:
    entries = sorted(path for path in root.iterdir() if not path.name.startswith("."))
    found: list[Path] = []
    for folder in [root, *filter(Path.is_dir, entries)]:
        paths = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_file()}
        pair = [paths.get(name) or paths.get(f"{name}.gz") for name in _FILES]
        # A task whose files are misnamed must not drop out in silence.
        if not all(pair) and any(name.startswith(_FILES) for name in paths):
            raise InputError(f"{folder.name} has no {_FILES[pair.index(None)]}; add it")
        found += filter(None, pair)
    if not found:
        raise InputError(
            f"it is a folder with no {' or '.join(_FILES)}; name one data file in it "
            f"(it has {listed([path.name for path in entries]) or 'none'})"
        )
    return found


def _reviews(text: str, labelled: bool) -> Iterator[tuple[list[str], list[float], float]]:
    for number, line in files.lines(text):
        tokens = re.findall(r"[^ \t\r\n]+", line)  # Terms hold other control characters.
        if not tokens:
            continue
        sign = _SIGNS.get(tokens.pop(), 0.0) if tokens[-1].startswith("#label#:") else 0.0
        pairs = [token.rpartition(":") for token in tokens]
        counts = finite_numbers([count if colon else "" for _, colon, count in pairs])
        if counts is None or (labelled and not sign):
            raise InputError(
                f"line {number} is {shown(line.strip())}; write term:count pairs, then "
                "#label#:positive or #label#:negative"
            )
        yield [term for term, _, _ in pairs], counts, sign
