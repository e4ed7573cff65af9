"""Read a graph of tasks as people write it, and find its tasks among the data's."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reference.errors import InputError
from reference.io import files
from reference.io.names import likeness, listed, shown
from reference.io.tables import cells, layout

Edge = tuple[Any, ...]


def read(words: Sequence[str], tasks: Sequence[Any], encoding: str = "utf-8-sig") -> list[Edge]:
    """Return the edges in a table whose path is the only word, or else those like a,b or a:b:2."""
    if len(words) == 1 and (os.path.exists(words[0]) or not {",", ":"} & set(words[0])):
        with files.naming(words[0]):
            return named(_table(files.as_path(words[0]), tasks, encoding), tasks)
    rows = (layout.records(word, "," if "," in word else ":") for word in words)
    return named([record.fields for records in rows for record in records], tasks)


def named(rows: Any, tasks: Sequence[Any]) -> list[Edge]:
    """Return rows of two tasks and perhaps a weight, with each task as `tasks` has it."""
    known, edges = _spellings(tasks), []
    for row in rows:
        is_row = isinstance(row, list | tuple)
        if not is_row or len(row) not in (2, 3):
            raise InputError(
                f"edges holds {row!r:.60}; give each edge as two tasks and perhaps a weight, and "
                "not as an adjacency matrix"
            )
        first, second, weight = [*map(str, row), ""][:3]
        for name in (first, second):
            if _task(name, known) is None:
                raise InputError(
                    f"an edge names the task {shown(name)}, but the tasks are "
                    f"{listed(list(map(str, tasks)))}"
                )
        number = cells.number(weight) if weight.strip() else 1.0
        edges.append(
            (_task(first, known), _task(second, known), weight if number is None else number)
        )
    return edges


def _table(path: Path, tasks: Sequence[Any], encoding: str) -> list[list[str]]:
    """Return a table's rows, less any title, row numbers, and header, which names no task."""
    text, known = files.read_rows(path, encoding), _spellings(tasks)
    rows = [row.fields for row in layout.records(text, *layout.find(text, ";\t,| ", set()))]
    if rows[0][0] in layout.ROW_NUMBERS:
        rows = [row[1:] for row in rows]
    is_edge = any(_task(x, known) is not None or cells.number(x or "x", ".") for x in rows[0])
    return rows if is_edge else rows[1:]


def _spellings(tasks: Sequence[Any]) -> dict[Any, Any]:
    return {likeness(str(task)): task for task in tasks} | {task: task for task in tasks}


def _task(name: str, known: dict[Any, Any]) -> Any:
    spellings = name.strip(), likeness(name), cells.number(name, ".")
    return next((known[spelling] for spelling in spellings if spelling in known), None)
