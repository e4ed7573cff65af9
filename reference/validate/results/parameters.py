"""A preset's parameters: from the user's settings, or else from the file."""

import ast
import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import edges
from reference.io.arrays import dense
from reference.io.names import shown
from reference.io.tables import cells
from reference.problems import checks
from reference.validate.results.presets import REQUIRED, SPELLINGS, Preset
from reference.validate.results.workspace import Workspace

TABLES = ("edges", "bounds", "R", "G")  # Every other parameter is one value.


class Parameters(dict[str, Any]):
    """The parameters that have been looked up. `assumed` names those left at their defaults."""

    def __init__(
        self, preset: Preset, workspace: Workspace, settings: Mapping[str, str], tasks: list[Any]
    ) -> None:
        self.defaults, self.workspace, self.settings = preset.defaults, workspace, settings
        self.tasks = tasks
        self.assumed: set[str] = set()

    def __missing__(self, name: str) -> Any:
        value = self._table(name) if name in TABLES else self._scalar(name)
        if value is None:
            value = self.defaults[name]
            self.assumed.add(name)
        if value is REQUIRED:
            raise InputError(f"the parameter {name} is missing; give it with --set {name}=VALUE")
        self[name] = value
        return value

    def _scalar(self, name: str) -> Any:
        """Return a value in the type of its default, which is a number if there is none."""
        value: Any = self.settings.get(name)
        if value is None:
            found = self.workspace.find(SPELLINGS.get(name, [name]))
            if found is None:
                return None
            if math.prod(found.value.shape) != 1 or found.value.dtype.kind not in "biufU":
                raise InputError(f"{found.name} is not one value; give the one used, with --set")
            value = dense(found.value).flat[0].item()
        if isinstance(self.defaults[name], str):
            return value
        number = cells.number(value, ".") if isinstance(value, str) else float(value)
        if not isinstance(self.defaults[name], bool):
            return checks.number(value if number is None else number, name, zero=True)
        if number not in (0, 1):
            raise InputError(f"{name} is {value!r}; give true or false")
        return bool(number)

    def _table(self, name: str) -> Any:
        """Return a list that is stored, or is set to a variable, or is written out."""
        text = self.settings.get(name, name)
        if name == "edges":  # They hold words, so a file of them has its own reader.
            path = self.workspace.variables.get(text, Path(text) if text != name else None)
            if isinstance(path, Path) and os.path.isfile(path):
                return edges.read([str(path)], self.tasks)
        found = self.workspace.find([text], outermost=True)
        if found is None and name not in self.settings:
            return None
        rows = _lists(np.atleast_1d(dense(found.value))) if found else _written(text, name)
        if name == "edges":
            return edges.named(rows, self.tasks)
        if name == "bounds":
            return rows[0] if len(rows) == 1 else rows  # MATLAB saves a pair as 1 x 2.
        if len(rows) != len(self.tasks):
            raise InputError(f"{name} has {len(rows)} rows; give one for each task")
        return rows


def _written(text: str, name: str) -> list[Any]:
    with suppress(ValueError):
        return [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
    for parse in json.loads, ast.literal_eval:
        with suppress(ValueError, SyntaxError, TypeError):
            if isinstance(value := parse(text), list | tuple):
                return list(value)
    raise InputError(
        f"{name} is {shown(text)}; name a variable, or write a list as JSON or Python does, such "
        'as [0, null] or [["a", "b"]]'
    )


def _lists(value: Any) -> Any:
    """Return arrays and cells as nested lists, with None for NaN, as which JSON's null is read."""
    value = dense(value).tolist() if hasattr(value, "shape") else value
    if isinstance(value, list):
        return list(map(_lists, value))
    return value if value == value else None
