"""Read ARFF as Weka defines it, with labels named by Mulan's XML file or MEKA's -C."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from reference.errors import InputError
from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.names import find, folded, listed, shown
from reference.io.sparse_rows import SparseRows
from reference.io.tables.table import Column, Table

# The grammar. A comma between values may be left out, and a row may end in the weight {1}.
_WORD = r"""(?:[^\s{},%'"][^\s{},%]*+|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_GAP = r"\s*+,?+\s*+"
_WORDS = re.compile(_WORD, re.ASCII)
_DENSE = rf"(?P<dense>(?:{_WORD}{_GAP})++)"
_SPARSE = rf"\{{\s*+(?P<sparse>(?:\d{{1,18}}+\s++{_WORD}{_GAP})*+)\}}{_GAP}"
_ROW = re.compile(rf"(?:{_DENSE}|{_SPARSE})(?:\{{\s*1(?:\.0*)?\s*\}}\s*)?(?:%.*)?", re.ASCII)
_NOMINAL = rf"\{{(?P<levels>(?:[\s,]*+{_WORD})++)[\s,]*+\}}\s*(?:%.*)?"
_TYPE = rf"{_NOMINAL}|(?:numeric|real|integer|(?P<text>string|date))(?:[\s%].*)?"
_ATTRIBUTE = re.compile(rf"@attribute\s++(?P<name>{_WORD})\s*+(?:{_TYPE})", re.ASCII | re.I)
_RELATION = re.compile(rf"@relation\b((?:[\s{{}},]|{_WORD})*+)(?:%.*)?", re.ASCII | re.I)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class _Attribute(NamedTuple):
    """A column. `levels` numbers a nominal's declared values, or the strings met so far."""

    name: str
    levels: dict[str, int]
    is_text: bool

    def code(self, word: str) -> float:
        """Return what Weka stores: a number, a value's position, or NaN for `?`."""
        if word == "?":
            return math.nan
        value, levels = _unquoted(word), self.levels
        try:
            if not levels:
                return float(value)
            if value in levels or self.is_text:
                return levels.setdefault(value, len(levels))
            return levels[str(float(value)).removesuffix(".0")]  # 1.0 under {0,1}
        except (KeyError, ValueError):
            allowed = f"one of {listed(list(levels))}" if levels else "a number"
            raise InputError(f"has {shown(value)} for {shown(self.name)}; give {allowed}") from None

    def quick_code(self) -> Callable[[str], float]:
        """Return `code` for the plainest words, which raises an error on any other."""
        bare = {value: k for value, k in self.levels.items() if value[:1] not in "?'\""}
        return bare.__getitem__ if self.levels else float


def read(request: Request) -> Table:
    """Read dense or sparse ARFF."""
    text = files.read_rows(request.path, request.encoding)
    limits.require(text.count("\n@attribute") + text.count("\n@ATTRIBUTE"), "features")
    stripped = ((number, line.strip()) for number, line in files.lines(text))
    content = ((number, line) for number, line in stripped if line and line[0] != "%")
    relation, attributes = _header(content)
    table = _data(content, attributes)
    if not request.answers or request.labels or (request.targets and not request.label_file):
        return table
    return _with_labels(table, relation, request)


def _header(content: Iterator[tuple[int, str]]) -> tuple[str, list[_Attribute]]:
    relation, attributes = "", dict[str, _Attribute]()
    for number, line in content:
        if match := _ATTRIBUTE.fullmatch(line):
            name, is_text = _unquoted(match["name"]), bool(match["text"])
            if name in attributes:
                raise InputError(f"line {number} declares {shown(name)} again; rename one of them")
            # What a sparse row leaves out is at position 0, which for text is blank.
            values = [""] if is_text else map(_unquoted, _WORDS.findall(match["levels"] or ""))
            levels = {value: k for k, value in enumerate(dict.fromkeys(values))}
            attributes[name] = _Attribute(name, levels, is_text)
            limits.require(len(attributes), "features")
        elif match := _RELATION.fullmatch(line):
            relation = " ".join(map(_unquoted, _WORDS.findall(match[1])))
        elif attributes and re.fullmatch(r"(?i)@data\s*(%.*)?", line):
            return relation, list(attributes.values())
        else:
            raise InputError(
                f"line {number} is {shown(line)}; write @relation NAME, then @attribute NAME TYPE "
                "for each column, then @data. A TYPE is numeric, string, date or a list such as "
                "{0,1}, a name with spaces needs quotes, and a comment starts with %"
            )
    raise InputError("it has no @data line, so it is cut short or not ARFF; check the file")


def _data(content: Iterator[tuple[int, str]], attributes: list[_Attribute]) -> Table:
    rows, lines, sparse = SparseRows(), array("i"), False
    quick = [attribute.quick_code() for attribute in attributes]
    for number, line in content:
        try:
            indices, words = _row(line, len(attributes))
            try:
                row = [quick[j](word) for j, word in zip(indices, words, strict=True)]
            except (KeyError, ValueError):
                row = [attributes[j].code(word) for j, word in zip(indices, words, strict=True)]
        except InputError as error:
            raise InputError(f"line {number} {error}") from None
        rows.append(indices, row)
        sparse |= line[0] == "{"
        lines.append(number)
    codes, columns = rows.matrix(len(attributes)).tocsc(), []
    for (name, levels, is_text), (a, b) in zip(attributes, pairwise(codes.indptr), strict=True):
        column = Column(name, codes.data[a:b], lines, list(levels), codes.indices[a:b])
        columns.append(Column(name, column.cells, lines) if is_text else column)
    return Table(columns, sparse=sparse)


def _row(line: str, width: int) -> tuple[Sequence[int], list[str]]:
    """Return a row's attribute indices, and its values with their quotes still on."""
    if not (match := _ROW.fullmatch(line)):
        raise InputError(
            f"is {shown(line)}; write values between commas, or a sparse row as "
            "{index value, index value}, close each quote, and give any weight as an attribute"
        )
    body = match["dense"] or match["sparse"]
    is_bare = body.isprintable() and "'" not in body and '"' not in body
    words = body.replace(",", " ").split() if is_bare else _WORDS.findall(body)
    if match["dense"]:
        if len(words) != width:
            raise InputError(
                f"has {len(words)} values where the header has {width} attributes; give one for "
                "each, between commas, with decimal points and with quotes around text"
            )
        return range(width), words
    indices = list(map(int, words[0::2]))
    if max(indices, default=0) >= width:
        raise InputError(
            f"has the index {max(indices)}, but the {width} attributes are numbered from 0 to "
            f"{width - 1}; correct the row or the header"
        )
    if len(set(indices)) < len(indices):
        raise InputError("gives one index twice; keep one of its values")
    return indices, words[1::2]


def _unquoted(word: str) -> str:
    return _ESCAPE.sub(_character, word[1:-1]) if word[0] in "'\"" else word


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def _with_labels(table: Table, relation: str, request: Request) -> Table:
    names = [column.name for column in table.columns]
    # MEKA's -C n. What comes before a colon is the data set's name.
    option = re.search(r"(?:^|[\s:])-C\s*(-?\d{1,18})\b", relation.split(":", 1)[-1])
    usual, others = _xml_files(request.path)
    xml = request.label_file or next(
        filter(Path.is_file, usual if option else usual + others), None
    )
    remedy = f"put Mulan's {usual[-1].name} beside it, or give label_file, labels or targets"
    if xml:
        positions = sorted(find(_mulan_labels(xml), names, f"label file {xml.name}"))
        labels = [table.columns[j] for j in positions]
        return replace(table, roles={"labels": labels}, matrices=Dataset(files=(xml,)))
    if not option:
        if {"labels", "target"}.intersection(map(folded, names)):
            return table
        raise InputError(f"nothing says which attributes are labels, such as MEKA's -C; {remedy}")
    if not 0 < abs(count := int(option[1])) < len(names):
        raise InputError(
            f"@relation has -C {count}, but there are {len(names)} attributes; "
            "give the number of labels, negative if they come last"
        )
    # Weka's filters append themselves to the name. Mulan's medical set keeps a stale -C this way.
    if re.search(r"attribute\.(Remove|Reorder)\b", option.string[option.end() :]):
        raise InputError(f"Weka moved attributes after -C {count} was written; {remedy}")
    labels = list(table.columns[:count] if count > 0 else table.columns[count:])
    return replace(table, roles={"labels": labels})


def _xml_files(path: Path) -> tuple[list[Path], list[Path]]:
    """For a-b-train.arff, return a-b-train.xml and a-b.xml, and apart the less likely a.xml."""
    stem = files.plain_name(path).stem
    part = r"(?i)([-_.](train(ing)?|test|tra|tst|val(id)?|dev|(fold)?\d+)\d*){1,3}$"
    usual = [path.with_name(f"{start}.xml") for start in (stem, re.sub(part, "", stem))]
    others = [path.with_name(f"{stem[: m.start()]}.xml") for m in re.finditer(r"[-_. ]", stem)]
    return usual, others[::-1]


def _mulan_labels(path: Path) -> list[str]:
    with files.naming(f"label file {path}"):
        content = files.read_bytes(path).lstrip()
        try:
            root = ElementTree.fromstring(content)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(f"it is not readable XML ({error}); correct it") from error
        names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
        if not names or "" in names:
            raise InputError('it does not name its labels; write <label name="..."/>')
    return list(dict.fromkeys(names))
