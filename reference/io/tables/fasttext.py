"""Read fastText's format: a text on each line, in which words such as __label__a are its labels."""

import json
import re

from reference.io import files, limits
from reference.io.dataset import Request
from reference.io.tables.table import Column, Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def recognises(text: str) -> bool:
    """Return whether the first line has a label."""
    return bool(_LABEL.search(next((line for _, line in files.lines(text) if line.strip()), "")))


def read(request: Request) -> Table:
    """Read the lines as a table with the columns `text` and `labels`."""
    text = files.read_rows(request.path, request.encoding)
    lines = {number: line for number, line in files.lines(text) if line.strip()}
    limits.require(len(lines), "rows")
    texts = [_LABEL.sub("", line).strip() for line in lines.values()]
    write = " ".join if request.targets else json.dumps
    labels = [write(_LABEL.findall(line)) for line in lines.values()]
    return Table([Column("text", texts, list(lines)), Column("labels", labels, list(lines))])
