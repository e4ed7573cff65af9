"""Read CSV and TSV, as programs and spreadsheets write them."""

import csv
import itertools
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

from reference.errors import InputError
from reference.io import files, limits
from reference.io.dataset import ROLES, Request
from reference.io.names import folded, listed
from reference.io.sparse_rows import finite_numbers
from reference.io.tables import cells, layout
from reference.io.tables.roles import USUAL_NAMES
from reference.io.tables.table import Column, Table

_GAPS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"}
_TOTAL = re.compile(r"\b(grand |sub ?)?(totals?|sum|average|mean|summe|gesamt|合計|平均):?$")


def read(request: Request) -> Table:
    """Read a table with a header."""
    text = files.read_text(request.path, request.encoding)
    named = set(map(folded, [*request.names(*ROLES), *(request.feature_names or ())]))
    usual = set(USUAL_NAMES.values())
    marks = "\t|;," if files.suffix(request.path) in (".tsv", ".tab") else ",|;\t"
    previous = csv.field_size_limit(limits.LIMITS["characters in a line"])
    try:
        delimiter, start = layout.find(text, marks, named or usual)
        text, unclear = _settled(text, delimiter, start)
        columns = _tabbed(text, start) if delimiter == "\t" else _columns(text, delimiter, start)
    finally:
        csv.field_size_limit(previous)
    if _ends_in_totals(columns, request):
        raise InputError(
            f"line {columns[0].lines[-1]} looks like a row of totals; remove it or, if it is a "
            "sample, move it up"
        )
    columns = [replace(column, unclear=unclear) for column in columns]
    # Where semicolons separate fields, 1.234 often means 1234.
    decimal = "" if delimiter == ";" else "."
    return Table(columns, decimal=decimal, doubt=_doubt(columns, named | usual, start))


def _doubt(columns: list[Column], known: set[str], line: int) -> str:
    """Refuse a header of numbers. Return a note if it looks like a row in some other way."""
    names = [column.name for column in columns if column.name not in layout.ROW_NUMBERS]
    is_count = len(names) > 2 and names == list(map(str, range(len(names))))  # As pandas writes.
    if is_count or known.intersection(map(folded, names)):
        return ""
    numeric = [cells.number(name) is not None for name in names]
    if all(numeric):
        raise InputError(f"line {line} holds numbers; add a header that names the columns")
    if not any(numeric) and not any(column.name in column.cells for column in columns):
        return ""
    return (
        f"the header seems to be missing, as line {line} has {listed(names)}; add a header that "
        "names the columns. If it is one: "
    )


def _settled(text: str, delimiter: str, start: int) -> tuple[str, set[str]]:
    """Blank each bare NA of a file that quotes names, as R does. Return the words left in doubt."""
    edge = rf"[^{re.escape(delimiter)}\r\n]"
    quoted = {word for word in _GAPS if f'"{word}"' in text}
    quoted = {w for w in quoted if re.search(rf'"(?<!{edge}"){re.escape(w)}"(?!{edge})', text)}
    header = next(line for number, line in files.lines(text) if number >= start).strip()
    quotes_names = re.fullmatch(rf'(?:"[^"]*+"{re.escape(delimiter)}?+)++', header)
    if "NA" in text and ("NA" in quoted or quotes_names):
        field = rf'(?<!{edge})(?:("(?:[^"]|"")*+")|NA(?!{edge}))'
        text, quoted = re.sub(field, r"\1", text), quoted | {"NA"}
    return text, _GAPS - quoted


def _tabbed(text: str, start: int) -> list[Column]:
    """Read TSV, in which a quote may be CSV's quoting or a character like any other."""
    if not re.search(r'(?:^|[\t\r\n]) *"', text):
        return _columns(text, "\t", start)
    try:
        quoted = _columns(text, "\t", start)
    except InputError:
        return _columns(text, "\t", start, quoted=False)
    try:
        plain = _columns(text, "\t", start, quoted=False)
    except InputError:
        return quoted
    swallowed = min(set(plain[0].lines) - set(quoted[0].lines), default=0)
    if not (above := [line for line in quoted[0].lines if line < swallowed]):
        return quoted
    warnings.warn(
        f"line {above[-1]} opens a quote that a later line closes; each line is read as a row of "
        "its own, without quoting. If they are one row, save the file as CSV",
        stacklevel=2,
    )
    return plain


def _columns(text: str, delimiter: str, start: int, *, quoted: bool = True) -> list[Column]:
    if text.count("\n") > limits.LIMITS["rows"] or text.count(delimiter) > limits.LIMITS["cells"]:
        for _ in layout.records(text, delimiter, start, quoted=quoted):
            pass  # Likely past a limit, which is found before anything is kept.
    records = layout.records(text, delimiter, start, quoted=quoted)
    header = next(records)
    # Joined files repeat the header. In a single column, it could be a value.
    rows = [row for row in records if row.fields != header.fields or len(row.fields) == 1]
    names, lines = [name.strip() for name in header.fields], [row.line for row in rows]
    while not names[-1]:
        names.pop()
    columns, values = [], layout.columns(rows, header, len(names))
    for j, (name, texts) in enumerate(itertools.zip_longest(names, values, fillvalue="")):
        if name or (j == 0 and len(set(texts)) == len(texts)):  # Row names.
            columns.append(Column(name, texts, lines))
        elif used := [line for line, cell in zip(lines, texts, strict=True) if cell.strip()]:
            raise InputError(
                f"line {used[0]} has a value in field {j + 1}, which has no name in the header "
                f"({listed(names)}, line {start}); name the column, or put text that holds "
                f"{delimiter!r} in quotes"
            )
    return columns


def _ends_in_totals(columns: list[Column], request: Request) -> bool:
    """Tell whether the last row's name, or its numbers, are those of a spreadsheet's totals."""
    if (n := len(columns[0].lines)) < 2:
        return False
    for column in columns:
        if _TOTAL.match(folded(column.cells[-1])) and column.cells.count(column.cells[-1]) == 1:
            rows = [i for i, cell in enumerate(column.cells) if not _TOTAL.search(folded(cell))]
            votes = [v for c in columns if (v := _is_total(c.cells, rows, mean=True)) is not None]
            answers = map(folded, request.names("labels", "targets") or ["labels", "target"])
            return 2 * sum(votes) > len(votes) if folded(column.name) in answers else bool(votes)
    sums = (vote for c in columns if (vote := _is_total(c.cells, range(n - 1))) is not None)
    return n > 3 and next(sums, False) and next(sums, False) and all(sums)  # Two at least.


def _is_total(column: Sequence[str], rows: Sequence[int], *, mean: bool = False) -> bool | None:
    """Tell whether the last cell is the sum or the mean of some rows; None if it cannot show."""

    def finite(i: int) -> list[float]:
        return finite_numbers([column[i].replace(",", ".")]) or []

    above = [value for i in rows for value in finite(i)] if (last := finite(-1)) else []
    if not above or (len(above) > 1 and set(above) == set(last)):
        return None
    totals = [sum(above), sum(above) / len(above)] if mean else [sum(above)]
    return any(math.isclose(last[0], total, rel_tol=0.01) for total in totals)
