"""Read fastText's format: a text on each line, in which words such as __label__a are its labels."""

import re
from dataclasses import replace

from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.tables.text_table import TextTable, to_dataset

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def recognises(text: str) -> bool:
    """Return whether the first line has a label."""
    return bool(_LABEL.search(next((line for _, line in files.lines(text) if line.strip()), "")))


def read(request: Request) -> Dataset:
    """Read the lines as a table with the columns `text` and `labels`."""
    text = files.read_text(request.path, request.encoding)
    files.require_few_rows(text)
    lines = {number: line for number, line in files.lines(text) if line.strip()}
    limits.require(len(lines), "rows")
    texts = [_LABEL.sub("", line).strip() for line in lines.values()]
    labels = [" ".join(_LABEL.findall(line)) for line in lines.values()]
    if request.answers and not request.targets:
        request = replace(request, labels=request.labels or "labels", label_separator=" ")
    table = TextTable(["text", "labels"], [texts, labels], list(lines))
    return to_dataset(table, replace(request, text=request.text or "text"))
