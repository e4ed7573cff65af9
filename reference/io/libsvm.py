"""Read LIBSVM text, and the Extreme Classification form of it that has a header."""

import itertools
import re
from collections.abc import Iterable, Iterator

import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.arrays import ANSWERS
from reference.io.dataset import Dataset, Request
from reference.io.names import folded, shown
from reference.io.sparse_rows import SparseRows, finite_numbers
from reference.io.tables.label_lists import indicator_matrix
from reference.io.tables.table import Column, Table

_HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*")
_NUMBER = r"[-+]?+[\d.]++(?:[eE][-+]?\d++)?+"
_ROW = re.compile(
    rf"\s*+(?P<labels>{_NUMBER}(?!:)(?:\s*+,\s*+{_NUMBER}(?!:))*+,?(?!\S))?"
    r"(?:\s*+qid:(?P<task>-?\d{1,18})(?!\S))?(?P<pairs>(?:\s*+\d{1,18}:[^\s:]++)*+)\s*+"
)
_LABELS = re.compile(r"(\d{1,18}(,\d{1,18})*)?")


def recognises(text: str) -> bool:
    """Return whether text of unknown format starts as these formats do."""
    lines = (line for _, line in _content(text) if line.strip())
    return any(
        _HEADER.fullmatch(line) or (":" in line and _ROW.fullmatch(line))
        for line in itertools.islice(lines, 10)
    )


def read(request: Request) -> Table:
    """Read rows such as `1,3 2:0.5 7:1`, or `2.5 qid:4 2:0.5` with a task."""
    if folded(",".join(request.names("targets") or "y")) not in ANSWERS:
        raise InputError("its columns have no names; give 'y' as targets to read each line's first")
    if request.task not in (None, "qid"):
        raise InputError("its columns have no names, and qid gives the tasks; leave out task")
    text = files.read_rows(request.path, request.encoding)
    start, first = next(((k, line) for k, line in _content(text) if line.strip()), (0, ""))
    if header := _HEADER.fullmatch(first):
        return _extreme(text, start, *map(int, header.groups()))
    # The numbering is never inferred from the indices, since a file need not use the first.
    base = 0 if "# Column indices are zero-based" in text[:1000] else 1
    # scikit-learn writes an empty sample as one blank. Other blanks at the end are padding.
    end = max((k for k, line in _content(text) if line.strip()), default=0)
    lines = ((k, line) for k, line in _content(text, "") if line == " " or (line and k <= end))
    X, heads, qids = _samples(lines, base)
    if request.n_features is not None:  # The file does not state its width.
        X.resize((X.shape[0], request.n_features))
    roles = {"task": [qids] if request.task or any(qids.cells) else [], "targets": []}
    if not request.answers or not any(heads.cells):
        return Table(roles=roles, matrices=Dataset(X=X))
    are_single = all(head and "," not in head for head in heads.cells)
    are_labels = all(map(_LABELS.fullmatch, heads.cells))
    if are_labels and not (request.targets or (roles["task"] and are_single)):
        return Table(roles=roles, matrices=_labelled(X, heads))
    heads.forbid(
        lambda head: finite_numbers([head]) is None,
        "; start every line with labels that are whole numbers from 0, or with one target",
    )
    return Table(roles=roles | {"targets": [heads]}, matrices=Dataset(X=X))


def _extreme(text: str, start: int, n: int, d: int, L: int) -> Table:
    limits.require_shape(n, d, "features", dense=False)
    limits.require_shape(n, L, "labels", dense=True)
    body = ((number, line) for number, line in _content(text, filler=None) if number > start)
    lines = list(itertools.islice(body, 2 * limits.LIMITS["rows"] + 2))
    limits.require(len(lines) // 2, "rows")
    while len(lines) > n and not lines[-1][1].strip():
        lines.pop()
    if len(lines) != n:  # Then the empty lines are not samples.
        lines = [(number, line) for number, line in lines if line]
    if len(lines) != n:
        raise InputError(
            f"the header gives {n} rows but {len(lines)} follow; correct it, or copy the file again"
        )
    X, heads, qids = _samples(lines, 0)
    problem = f", beyond the header's {L} labels; number them from 0, or correct the header"
    heads.forbid(lambda head: not _LABELS.fullmatch(head) or max([-1, *_set(head)]) >= L, problem)
    qids.forbid(bool, ", which a file with this header does not have; remove one or the other")
    if X.shape[1] > d:
        raise InputError(f"it goes beyond the header's {d} features; number them from 0")
    X.resize((n, d))
    return Table(matrices=_labelled(X, heads, range(L)))


def _labelled(X: sp.csr_array, heads: Column, labels: Iterable[int] = ()) -> Dataset:
    """Return X with its label sets, over these labels and any others that occur."""
    sets = list(map(_set, heads.cells))
    labels = sorted(set(labels).union(*sets))
    return Dataset(X=X, Y=indicator_matrix(sets, labels), label_names=list(map(str, labels)))


def _set(head: str) -> list[int]:
    return [int(label) for label in head.split(",") if label]


def _content(text: str, filler: str | None = " \t") -> Iterator[tuple[int, str]]:
    """Yield numbered lines without their comments and endings."""
    for number, line in files.lines(text, filler):
        if not line.lstrip().startswith("#"):
            yield number, line.partition("#")[0].rstrip("\r\n")


def _samples(lines: Iterable[tuple[int, str]], base: int) -> tuple[sp.csr_array, Column, Column]:
    """Return X, the labels or target that each line starts with, and its qid."""
    rows, numbers, heads, qids = SparseRows(), [], [], []
    for number, line in lines:
        match = _ROW.fullmatch(line)
        words = match["pairs"].replace(":", " ").split() if match else []
        values = finite_numbers(words[1::2])
        if match is None or values is None:
            raise InputError(
                f"line {number} is {shown(line)}; write labels between commas, then index:value "
                "pairs with finite values, as in '1,3 2:0.5 7:1'"
            )
        indices = [int(word) - base for word in words[0::2]]
        if -1 in indices:
            raise InputError(
                f"line {number} has the index 0, but LIBSVM numbers features from 1; write it "
                "with zero_based=False, or add the first line '# Column indices are zero-based'"
            )
        if len(set(indices)) < len(indices):
            raise InputError(f"line {number} gives one index twice; keep one of its values")
        limits.require(max(indices, default=-1) + 1, "features")
        rows.append(indices, values)
        numbers.append(number)
        heads.append("".join((match["labels"] or "").split()).rstrip(","))
        qids.append(str(int(match["task"])) if match["task"] else "")
    return rows.matrix(), Column("y", heads, numbers), Column("qid", qids, numbers)
