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
from reference.problems import WeightedMultiTaskProblem
from reference.problems.terms import LOSS_PARAMETERS, LOSSES, Loss, Targets
from reference.validate.labeling import embeddings
from reference.validate.results.presets import MODELS, PRESETS, TOOLS

DATA = Path(__file__).with_name("data")
SCHEMA = Path(__file__).with_name("schema.json")
# The other models are exported only by name, since a program may not know their terms.
USUAL = [name for name in TOOLS if not name.endswith(("L21", "Lasso", "SRMTL", "graph"))]
USUAL += MODELS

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
    def structure(self) -> dict[str, Any]:
        """The record's tree, graph or bounds, under their keys."""
        return {
            key: read(self.record[key]) for key, read in STRUCTURE.items() if key in self.record
        }

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The problem's keyword arguments, but for its data."""
        preset = PRESETS[self.model]
        return preset.arguments(preset.defaults | self.parameters | self.structure)

    @property
    def loss(self) -> Loss | None:
        """The loss that reads y. A labeling case has no y, and wMTL's holds classes."""
        preset = PRESETS[self.model]
        if preset.problem is WeightedMultiTaskProblem:
            return LOSSES["multinomial"]
        return None if preset.is_labeling else LOSSES[self.arguments.get("loss", "squared")]

    @property
    def has_classes(self) -> bool:
        return self.loss is not None and self.loss.targets is not Targets.NUMBERS

    def data(self) -> dict[str, np.ndarray]:
        """Return fresh arrays: X and Y, or X, y and tasks, and any weights. Labels are integers."""
        y = int if self.has_classes else float
        types = {"X": float, "Y": int, "y": y, "tasks": int, "sample_weight": float}
        return {k: np.array(self.record[k], type) for k, type in types.items() if k in self.record}

    def with_data(self, data: Mapping[str, np.ndarray]) -> "Case":
        """Return the case with these arrays in place of its own."""
        return Case(self.record | {key: (a + 0).tolist() for key, a in data.items()})  # No -0.0.

    def call(self, function: Callable[..., Any], /, **named: Any) -> Any:
        """Call a solver with the data. Any weights and any structure go by name."""
        data = self.data()
        if "sample_weight" in data:
            named["sample_weight"] = data.pop("sample_weight")
        return function(*data.values(), **named, **self.structure)

    def space(self) -> dict[str, np.ndarray]:
        """Return every label set and an exact embedding of it, if this is a labeling case."""
        if "Y" not in self.record:
            return {}
        sets, phi = embeddings.exact(self.problem)
        return {"label_sets": sets.astype(int), "embedding": phi}

    @cached_property
    def problem(self) -> Any:
        tree = {"parents": self.structure["parents"]} if "parents" in self.record else {}
        return PRESETS[self.model].problem(**self.data(), **tree, **self.arguments)

    @property
    def size(self) -> int:
        """The count of numbers in its data."""
        return sum(array.size for array in self.data().values())


@cache
def shipped() -> tuple[Case, ...]:
    """Return every vector, in the order of the ids."""
    return tuple(Case(json.loads(path.read_bytes())) for path in sorted(DATA.glob("*.json")))


def as_written(id: str) -> dict[str, Any]:
    """Return a vector's record with Decimals for its floats, which would lose the last digit."""
    return json.loads((DATA / f"{id}.json").read_bytes(), parse_float=Decimal)


def held(model: str) -> set[str]:
    """Return what a model's cases give a solver by name, beside the parameters."""
    return select([model], {})[0].record.keys() & {"sample_weight", *STRUCTURE}


def parameters_of(model: str) -> dict[str, Any]:
    """Return a model's parameters with their defaults. A choice of loss brings the losses' own."""
    parameters = dict(PRESETS[model].parameters)
    return parameters | LOSS_PARAMETERS if "loss" in parameters else parameters


def select(models: Iterable[str], allowed: Allowed) -> list[Case]:
    """Return these models' vectors, less those that have a parameter at a value not allowed."""
    models = list(models)
    known = dict.fromkeys(name for model in models for name in parameters_of(model))
    if unknown := [name for name in allowed if name not in known]:
        raise InputError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(known)}")
    return [
        case
        for case in shipped()
        if case.model in models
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
