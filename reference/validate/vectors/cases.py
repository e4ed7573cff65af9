"""A test case, and the vectors that ship in `data/`. `schema.json` describes their files."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem, checks
from reference.problems.terms import LOSS_PARAMETERS, LOSSES, Loss, Targets
from reference.validate.labeling import embeddings
from reference.validate.results.presets import PRESETS, Preset, usual_name

DATA = Path(__file__).with_name("data")
SCHEMA = Path(__file__).with_name("schema.json")

Allowed = Mapping[str, Collection[Any]]  # For some parameters, the values that they may take.
# What a case may hold beside its rows, and the form in which a solver is given it.
STRUCTURE: dict[str, Callable[[Any], Any]] = {
    "parents": dict,
    "edges": lambda rows: list(map(tuple, rows)),
    "bounds": tuple,
    **dict.fromkeys(("R", "G"), partial(np.array, dtype=float)),
}


@dataclass(frozen=True, eq=False)
class Case:
    """A record with at least an id, a model, a comment, parameters and data."""

    record: dict[str, Any]

    @property
    def id(self) -> str:
        return self.record["id"]

    @property
    def model(self) -> str:
        return self.record["model"]

    @property
    def parameters(self) -> dict[str, Any]:
        return self.record["parameters"]

    @property
    def is_labeling(self) -> bool:
        return "Y" in PRESETS[self.model].variables

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The problem's keyword arguments, but for its data."""
        return PRESETS[self.model].arguments(**self.parameters)

    @property
    def targets(self) -> Targets | None:
        """What y holds. A labeling case has no y, and wMTL's holds classes."""
        if PRESETS[self.model].problem is MultiTaskProblem:
            return loss_of(self.arguments).targets
        return None if self.is_labeling else Targets.CLASSES

    def data(self) -> dict[str, np.ndarray]:
        """Return fresh arrays: X and Y, or X, y and tasks, and any weights. Labels are integers."""
        y = float if self.targets is Targets.NUMBERS else int
        types = {"X": float, "Y": int, "y": y, "tasks": int, "sample_weight": float}
        return {k: np.array(self.record[k], type) for k, type in types.items() if k in self.record}

    @property
    def structure(self) -> dict[str, Any]:
        """The record's tree, graph or bounds, under their keys."""
        return {key: self.record[key] for key in STRUCTURE if key in self.record}

    def call(self, function: Callable[..., Any], /, **named: Any) -> Any:
        """Call a function with the data. Any weights and any structure go by name."""
        data = self.data()
        named |= {key: data.pop(key) for key in ("sample_weight",) if key in data}
        named |= {key: STRUCTURE[key](value) for key, value in self.structure.items()}
        return function(*data.values(), **named)

    def with_data(self, data: Mapping[str, np.ndarray]) -> "Case":
        """Return a case with other data, and nothing that was worked out from this one's."""
        head = {key: self.record[key] for key in ("id", "model", "comment", "parameters")}
        head |= self.structure
        return Case(head | {k: (a + 0).tolist() for k, a in data.items()})  # No -0.0.

    def space(self) -> dict[str, np.ndarray]:
        """Return every label set and an exact embedding of it, if this is a labeling case."""
        if not self.is_labeling:
            return {}
        sets, phi = embeddings.exact(self.problem)
        return {"label_sets": sets.astype(int), "embedding": phi}

    @cached_property
    def problem(self) -> Any:
        preset = PRESETS[self.model]

        def made(*data: Any, **named: Any) -> Any:
            tools = {key: named.pop(key) for key in ("R", "G") if key in named}
            return preset.joined(preset.problem(*data, **named), self.parameters | tools)

        return self.call(made, **self.arguments)

    @property
    def size(self) -> int:
        """The count of numbers in its data."""
        return sum(array.size for array in self.data().values())


@cache
def shipped() -> tuple[Case, ...]:
    """Return every vector, in the order of the ids."""
    paths = sorted(DATA.glob("*.json"))
    return tuple(Case(json.loads(path.read_bytes())) for path in paths)


def as_written(id: str) -> dict[str, Any]:
    """Return a vector's record with Decimals for its floats, which would lose the last digit."""
    return json.loads((DATA / f"{id}.json").read_bytes(), parse_float=Decimal)


def loss_of(arguments: Mapping[str, Any]) -> Loss:
    """Return the declaration of the loss that a multi-task problem with these arguments has."""
    return LOSSES[checks.choice(arguments.get("loss", MultiTaskProblem.loss), "loss", LOSSES)]


def preset_of(model: Any) -> Preset:
    """Return the preset with this name."""
    return PRESETS[usual_name(model)]


def parameters_of(model: Any) -> dict[str, Any]:
    """Return a model's parameters with their defaults. A choice of loss brings the losses' own."""
    parameters = dict(preset_of(model).parameters)
    return parameters | LOSS_PARAMETERS if "loss" in parameters else parameters


def select(models: Iterable[str], allowed: Allowed) -> list[Case]:
    """Return these models' vectors, less those that have a parameter at a value not allowed."""
    presets = list(map(usual_name, models))
    known = dict.fromkeys(name for model in presets for name in parameters_of(model))
    if unknown := [name for name in allowed if name not in known]:
        raise InputError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(known)}")
    return [
        case
        for case in shipped()
        if case.model in presets
        and all(value in allowed.get(name, [value]) for name, value in case.parameters.items())
    ]


def as_json(record: Mapping[str, Any]) -> str:
    """Return a record as JSON that a person can read, with a line for each row of a matrix."""
    return _written(record, "") + "\n"


def _written(value: Any, indent: str) -> str:
    value, inner = value.tolist() if isinstance(value, np.ndarray) else value, indent + "  "
    if isinstance(value, Mapping):
        items = [f"{json.dumps(key)}: {_written(item, inner)}" for key, item in value.items()]
        (start, end), is_tall = "{}", any(isinstance(item, list) for item in value.values())
    elif isinstance(value, list):
        items = [_written(item, inner) for item in value]
        (start, end), is_tall = "[]", len(value) > 1 and isinstance(value[0], list)
    else:
        return str(value) if isinstance(value, Decimal) else json.dumps(value)
    if is_tall:
        return f"{start}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{end}"
    return start + ", ".join(items) + end
