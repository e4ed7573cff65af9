"""Write a dataclass as a record: a JSON object with its kind and its fields.

A field's annotation gives its stored type, unless `NAMED` does. So the annotations of a stored
class are part of the format, and a new field with a default, such as a term's parameter, needs
nothing here.
"""

import dataclasses
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from reference.errors import InputError, TooLargeError
from reference.saving.archive import FORMAT, Reader, Refusal, Writer, require
from reference.saving.fields import ANNOTATED, NAMED, SETTING, Field, added, optional, typed

RECORDS: dict[str, "Record"] = {}  # By kind.
# A field that has a default is `added`, unless its record had it from the start, as with these.
_ORIGINAL = """tasks C similarity rivals lam loss trace_squared trace ridge loss_scale task_mean
    intercept penalty normalizer refine certificate truncated space features dual stationarity
    stage1 label_sets embedding rests_on origin""".split()  # noqa: SIM905


class Record:
    """How one class is stored.

    `own` gives the type of a field where this class differs, and of what is no field, such as a
    fitted attribute, which ends in _. `checks` tell whether the fields of a loaded object agree
    with one another. `version` is the least that its files are given.
    """

    def __init__(
        self, kind: str, cls: type, *checks: Callable[[Any], bool], version: int = 2, **own: Field
    ) -> None:
        self.kind, self.cls, self.checks, self.version = kind, cls, checks, version
        hints = get_type_hints(cls)
        self.fields = {f.name: _type(f, hints[f.name]) for f in dataclasses.fields(cls) if f.init}
        self.fields |= own

    def write(self, obj: Any, writer: Writer, **instead: Any) -> dict[str, Any]:
        """Return the record of an object, with any values `instead` of its own."""
        written: dict[str, Any] = {"kind": self.kind}
        writer.version = max(writer.version, self.version)
        for name, field in self.fields.items():
            value: Any = instead[name] if name in instead else getattr(obj, name, None)
            try:
                if not (field.is_added and np.array_equal(value, self._default(name))):
                    written[name] = field.write(value, writer)
            except TypeError as error:
                raise InputError(f"{name} cannot be saved: {error}") from error
        return written

    def read(self, value: dict[str, Any], reader: Reader) -> Any:
        """Return the object that `write` recorded."""
        if unknown := sorted(value.keys() - {"kind", *self.fields}):
            raise Refusal(
                f"its {self.kind} has the unknown fields {unknown!s:.300}, so it is from a "
                f"newer release, or damaged; upgrade {FORMAT}"
            )
        parts = {}
        for name, field in self.fields.items():
            try:
                is_stored = name in value
                require(is_stored or field.is_added, "it is missing")
                parts[name] = field.read(value[name], reader) if is_stored else self._default(name)
            except (Refusal, TooLargeError):
                raise
            except (ValueError, TypeError, KeyError) as error:
                raise ValueError(f"{name}: {error}") from error
        obj = self.made(parts)
        for fits in self.checks:
            require(fits(obj), f"the fields of its {self.kind} do not fit one another")
        return obj

    def made(self, parts: dict[str, Any]) -> Any:
        """Return the object that has these fields."""
        obj = self.cls(**{name: part for name, part in parts.items() if not name.endswith("_")})
        if fitted := {n: part for n, part in parts.items() if n.endswith("_") and part is not None}:
            obj.__setstate__(vars(obj) | fitted)  # As for a pickle, so the same migrations apply.
        return obj

    def _default(self, name: str) -> Any:
        return getattr(self.cls, name, None)


def declare(*records: Record) -> None:
    """Make these records known."""
    RECORDS.update({record.kind: record for record in records})


def record_of(obj: Any) -> Record | None:
    """Return an object's record. A user's subclass has none."""
    cls = vars(type(obj)).get("_saved_as", type(obj))
    return next((record for record in RECORDS.values() if record.cls is cls), None)


def nested(*classes: type) -> Field:
    """Return the type of a value that is the record of one of these classes, or of a subclass."""

    def write(obj: Any, writer: Writer) -> dict[str, Any]:
        if not (record := record_of(obj)):
            raise TypeError(f"it is a {type(obj).__name__}, which has no record")
        return record.write(obj, writer)

    def read(value: Any, reader: Reader) -> Any:
        kinds = [kind for kind, record in RECORDS.items() if issubclass(record.cls, classes)]
        require(typed(value, dict).get("kind") in kinds, f"it is not a {' or '.join(kinds)} record")
        return RECORDS[value["kind"]].read(value, reader)

    return Field(write, read)


def _type(field: dataclasses.Field, hint: Any) -> Field:
    """Return the stored type of a dataclass's field."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    types = [option for option in options if option is not NoneType]
    if all(map(dataclasses.is_dataclass, types)):
        stored = nested(*types)
    elif field.name in NAMED:
        stored = NAMED[field.name]
    else:
        stored = ANNOTATED.get(types[0], SETTING) if len(types) == 1 else SETTING
    if field.default is not dataclasses.MISSING and field.name not in _ORIGINAL:
        return added(stored)
    return optional(stored) if NoneType in options else stored
