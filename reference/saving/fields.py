"""The types that a field of a record can have, each with its way into JSON and back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems import checks
from reference.problems.rationals import Rationals, exactly, spelled
from reference.saving.archive import Reader, Writer, require, require_small

_NUMERIC = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
LABEL_TYPES = {name: np.dtype(name) for name in _NUMERIC.split()}


@dataclass(frozen=True)
class Field:
    """A type of value."""

    write: Callable[[Any, Writer], Any]
    read: Callable[[Any, Reader], Any]
    is_added: bool = False


def within(indices: Any, start: int, stop: int) -> bool:
    """Return whether every index is in range(start, stop)."""
    return bool(((indices >= start) & (indices < stop)).all())


def typed(value: Any, *types: type) -> Any:
    """Return a value from JSON, which must have one of these types."""
    require(type(value) in types, f"it is of type {type(value).__name__}, not {types[0].__name__}")
    return value


def added(field: Field) -> Field:
    """Return the type of a field that is left out of a file while it has its class's default.

    The default must mean what the record meant before. Older files then read as they did, and an
    older release opens every file that does not use the field, and refuses those that do.
    """
    return replace(field, is_added=True)


def optional(field: Field) -> Field:
    """Return the type of a value that may be null."""
    return Field(
        lambda value, writer: None if value is None else field.write(value, writer),
        lambda value, reader: None if value is None else field.read(value, reader),
    )


def sequence(field: Field, container: Callable[[list[Any]], Any] = list) -> Field:
    """Return the type of a list of such values."""
    return Field(
        lambda values, writer: [field.write(value, writer) for value in values],
        lambda values, reader: container([field.read(v, reader) for v in typed(values, list)]),
    )


def by_name(field: Callable[[str], Field]) -> Field:
    """Return the type of a dict, in which each name's value has the type `field(name)`."""
    return Field(
        lambda named, writer: {k: field(k).write(v, writer) for k, v in named.items()},
        lambda named, reader: {k: field(k).read(v, reader) for k, v in typed(named, dict).items()},
    )


def array(kind: str, ndim: int | None = None, *, finite: bool = True) -> Field:
    """Return the type of a dense array."""

    def read(value: Any, reader: Reader) -> Any:
        values = reader.array(value, kind)
        require(ndim in (None, values.ndim), f"it does not have {ndim} dimensions")
        require(not finite or np.isfinite(values).all(), "it holds NaN or infinity")
        return checks.frozen(values)

    return Field(lambda value, writer: writer.add(np.asarray(value), kind), read)


def _scalar(kind: type) -> Field:
    return Field(lambda value, _: kind(value), lambda value, _: typed(value, kind))


def _plain(value: Any) -> Any:
    """Return a label or a setting as JSON has it. Any sequence becomes a list."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, list | tuple | range) or np.ndim(value) > 0:
        return [_plain(item) for item in value]
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    raise TypeError(f"it holds {value!r:.60}; use strings, finite numbers, or tuples of them")


def _label(value: Any) -> Any:
    """Return a label from JSON, in which a list is a tuple."""
    if isinstance(value, list):
        return tuple(map(_label, value))
    return typed(value, str, int, float, bool)


def _read_table(value: Any, _: Reader) -> Any:
    if isinstance(value, str):
        return value
    return {_label(k): None if v is None else _label(v) for k, v in typed(value, list)}


def _write_bounds(bounds: Any, writer: Writer) -> list[Any]:
    sides = []
    for side, absent in zip(bounds, (-math.inf, math.inf), strict=True):
        if np.ndim(side) == 0:
            sides.append(optional(NUMBER).write(side, writer))
        else:
            values = np.array(side, float, ndmin=2)  # None becomes NaN.
            sides.append(writer.add(np.where(np.isnan(values), absent, values), "float64"))
    return sides


def _read_bounds(bounds: Any, reader: Reader) -> tuple[Any, ...]:
    types = {dict: array("float64", 2, finite=False)}
    return tuple(types.get(type(x), optional(NUMBER)).read(x, reader) for x in typed(bounds, list))


def _write_rationals(rationals: Rationals, writer: Writer) -> dict[str, Any]:
    """Each argument is its numbers as text, in the order of its rows."""
    texts = {
        name: " ".join(spelled(x) if abs(x) < math.inf else str(x) for x in values.flat)
        for name, values in rationals.values.items()
    }
    return _TEXTS.write(texts, writer)


def _read_rationals(value: Any, reader: Reader) -> Rationals:
    texts = _TEXTS.read(value, reader).items()
    read = np.frompyfunc(lambda x: float(x) if x.endswith("inf") else exactly(x), 1, 1)
    return Rationals({name: read(np.array(text.split(), object)) for name, text in texts})


def _write_features(X: Any, writer: Writer) -> dict[str, Any]:
    if not sp.issparse(X):
        return MATRIX.write(X, writer)
    parts = {name: field.write(getattr(X, name), writer) for name, field in _CSR.items()}
    return {"type": "csr", "shape": list(map(int, X.shape)), **parts}


def _read_features(value: Any, reader: Reader) -> Any:
    if value["type"] != "csr":
        return MATRIX.read(value, reader)
    n, d = sequence(INTEGER).read(value["shape"], reader)
    data, indices, indptr = (field.read(value[name], reader) for name, field in _CSR.items())
    # SciPy's compiled code trusts these. It checks the length and the start of indptr itself.
    require((indptr[1:] >= indptr[:-1]).all(), "indptr is not in order")
    require(indptr[-1] == len(indices) == len(data), "indptr does not match the entries")
    require(within(indices, 0, d), "an index is outside the matrix")
    return sp.csr_array((data, indices, indptr), shape=(n, d), copy=True)


def _write_labels(labels: Any, writer: Writer) -> dict[str, Any]:
    kind = {"U": "str", "O": "object", "T": "object"}.get(labels.dtype.kind, labels.dtype.name)
    if kind not in ("str", "object", *LABEL_TYPES):
        raise TypeError(f"its type is {labels.dtype}; use strings or numbers")
    distinct, index = np.unique(labels, return_inverse=True)
    values = _plain(distinct.tolist())
    return {"type": kind, "values": values, "index": INDICES.write(index, writer)}


def _read_labels(value: Any, reader: Reader) -> Any:
    items, index = _label(typed(value["values"], list)), INDICES.read(value["index"], reader)
    require(within(index, 0, len(items)), "an index is outside the values")
    if value["type"] == "object":
        return np.fromiter(items, object, len(items))[index]
    if value["type"] == "str":  # Every entry takes the room of the longest.
        longest = max((len(typed(item, str)) for item in items), default=0)
        require_small(4 * longest * max(len(items), len(index)))
        return np.array(items, str)[index]
    numbers = [typed(item, int, float, bool) for item in items]
    return np.array(numbers, LABEL_TYPES[value["type"]])[index]


def _labels_or(other: Field, applies: Callable[[Any], bool]) -> Field:
    """Return the type of labels, which are stored as an array where that applies."""
    return Field(
        lambda value, writer: (other if applies(value) else LABELS).write(value, writer),
        lambda value, reader: (other if "member" in value else LABELS).read(value, reader),
    )


TEXT, FLAG, INTEGER = _scalar(str), _scalar(bool), _scalar(int)
NUMBER = Field(
    lambda x, _: float(x) if math.isfinite(x) else str(float(x)),
    lambda x, _: float(x if x in ("inf", "-inf", "nan") else typed(x, float, int)),
)
SETTING = Field(lambda value, _: _plain(value), lambda value, _: _plain(value))
VECTOR, MATRIX = array("float64", 1), array("float64", 2)
INDICES, SETS = array("int64", 1), array("bool", 2)
LABELS = Field(_write_labels, _read_labels)
# A dict, or a word such as "balanced" in its place.
_TABLE = Field(lambda v, _: _plain(list(v.items()) if isinstance(v, Mapping) else v), _read_table)
_LONG_TEXT = Field(
    lambda text, writer: writer.add(np.frombuffer(text.encode(), np.uint8), "uint8"),
    lambda value, reader: reader.array(value, "uint8").tobytes().decode(),
)
_TEXTS = by_name(lambda _: _LONG_TEXT)
_CSR = {"data": VECTOR, "indices": INDICES, "indptr": INDICES}
_CONSEQUENCES = {"intercept_radii": NUMBER, "possible_features": INTEGER, "ranks": INTEGER}

ANNOTATED = {
    str: TEXT,
    bool: FLAG,
    int: INTEGER,
    float: NUMBER,
    checks.Floats: MATRIX,
    checks.Ints: INDICES,
    checks.Bools: SETS,
    list[str]: sequence(TEXT),
    dict[str, checks.Floats]: by_name(lambda _: MATRIX),
}
# The fields whose annotations do not say enough.
NAMED = {
    **dict.fromkeys(("values", "sample_weight", "idf", "means", "scales"), VECTOR),
    **dict.fromkeys(("task_order", "class_order"), LABELS),
    **dict.fromkeys(("parents", "class_weight"), _TABLE),
    "X": Field(_write_features, _read_features),
    "y": _labels_or(array("float64", 1, finite=False), lambda y: y.dtype == np.float64),
    "tasks": _labels_or(SETS, lambda tasks: tasks.ndim == 2),
    "edges": sequence(Field(SETTING.write, lambda edge, _: _label(edge))),
    "bounds": Field(_write_bounds, _read_bounds),
    "rationals": Field(_write_rationals, _read_rationals),
    "consequences": by_name(lambda name: sequence(_CONSEQUENCES[name], tuple)),
    "proof": _LONG_TEXT,
    "variables": by_name(lambda _: array("float64")),
    "projection": optional(MATRIX),
}
