"""The types that a field of a record can have, each with its way into JSON and back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError, TooLargeError
from reference.problems import checks
from reference.problems.rationals import Rationals, exactly, spelled
from reference.saving.archive import FORMAT, Reader, Refusal, Writer, require_small

_NUMERIC = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
LABEL_TYPES = {name: np.dtype(name) for name in _NUMERIC.split()}


@dataclass(frozen=True)
class Field:
    """A type of value."""

    write: Callable[[Any, Writer], Any]
    read: Callable[[Any, Reader], Any]
    is_added: bool = False


class Record:
    """A kind of object, as a JSON object with "kind" and the fields of a dataclass.

    A field whose type is not listed is an `added` setting, so a term's new parameter needs nothing
    here. A listed name that ends in _ is a fitted attribute. `fits` tells whether the fields of a
    loaded object agree with one another. `version` is the least that its files are given.
    """

    def __init__(
        self,
        kind: str,
        kind_class: type,
        listed: Mapping[str, "Field | Record"],
        fits: Callable[[Any], Any] = lambda _: True,
        version: int = 2,
    ) -> None:
        self.version = version
        self.kind, self.kind_class, self.fits, self.is_added = kind, kind_class, fits, False
        self.fields = {f.name: added(SETTING) for f in fields(kind_class) if f.init} | {**listed}

    def holds(self, obj: Any) -> bool:
        """Tell whether this is the object's record. A user's subclass has none."""
        return vars(type(obj)).get("_saved_as", type(obj)) is self.kind_class

    def made(self, **parts: Any) -> Any:
        """Return the object that has these fields."""
        return self.kind_class(**parts)

    def write(self, obj: Any, writer: Writer) -> dict[str, Any]:
        written: dict[str, Any] = {"kind": self.kind}
        writer.version = max(writer.version, self.version)
        for name, field in self.fields.items():
            value, default = getattr(obj, name, None), getattr(self.kind_class, name, None)
            try:
                if not (field.is_added and np.array_equal(cast(Any, value), np.array(default))):
                    written[name] = field.write(value, writer)
            except TypeError as error:
                raise InputError(f"{name} cannot be saved: {error}") from error
        return written

    def read(self, value: Any, reader: Reader) -> Any:
        require(_typed(value, dict).get("kind") == self.kind, f"it is not a {self.kind} record")
        if unknown := sorted(value.keys() - {"kind", *self.fields}):
            raise Refusal(
                f"its {self.kind} has the unknown fields {unknown!s:.300}, so it is from a "
                f"newer release, or damaged; upgrade {FORMAT}"
            )
        parts = {}
        for name, field in self.fields.items():
            try:
                require(name in value or field.is_added, "it is missing")
                default = getattr(self.kind_class, name, None)
                parts[name] = field.read(value[name], reader) if name in value else default
            except (Refusal, TooLargeError):
                raise
            except (ValueError, TypeError, KeyError) as error:
                raise ValueError(f"{name}: {error}") from error
        obj = self.made(**{n: part for n, part in parts.items() if not n.endswith("_")})
        if fitted := {n: part for n, part in parts.items() if n.endswith("_") and part is not None}:
            obj.__setstate__(vars(obj) | fitted)  # As for a pickle, so the same migrations apply.
        require(self.fits(obj), f"the fields of its {self.kind} do not fit one another")
        return obj


def require(condition: Any, fault: str) -> None:
    """Report a fault in a file."""
    if not condition:
        raise ValueError(fault)


def within(indices: Any, start: int, stop: int) -> bool:
    """Return whether every index is in range(start, stop)."""
    return bool(((indices >= start) & (indices < stop)).all())


def optional(field: Field | Record) -> Field:
    """Return the type of a value that may be null."""
    return Field(
        lambda value, writer: None if value is None else field.write(value, writer),
        lambda value, reader: None if value is None else field.read(value, reader),
    )


def added(field: Field | Record) -> Field:
    """Return the type of a field that is left out of a file while it has its class's default.

    The default must mean what the record meant before. Older files then read as they did, and an
    older release opens every file that does not use the field, and refuses those that do.
    """
    return Field(field.write, field.read, is_added=True)


def by_name(field: Field) -> Field:
    """Return the type of a dict of such values."""
    return Field(
        lambda values, writer: {k: field.write(v, writer) for k, v in values.items()},
        lambda values, reader: {k: field.read(v, reader) for k, v in _typed(values, dict).items()},
    )


def tuples(**kinds: Field) -> Field:
    """Return the type of a mapping from some of these names to tuples of their kind."""

    def write(value: Any, writer: Writer) -> dict[str, list[Any]]:
        return {k: [kinds[k].write(item, writer) for item in value[k]] for k in value}

    def read(value: Any, reader: Reader) -> dict[str, tuple[Any, ...]]:
        lists = _typed(value, dict).items()
        return {k: tuple(kinds[k].read(x, reader) for x in _typed(v, list)) for k, v in lists}

    return Field(write, read)


def one_of(*records: Record) -> Field:
    """Return the type of a value that is any of these records."""
    return Field(
        lambda value, writer: next(r for r in records if r.holds(value)).write(value, writer),
        lambda value, reader: {r.kind: r for r in records}[value["kind"]].read(value, reader),
    )


def array(kind: str, ndim: int, *, finite: bool = True) -> Field:
    """Return the type of a dense array."""

    def read(value: Any, reader: Reader) -> Any:
        values = reader.array(value, kind, ndim)
        require(not finite or np.isfinite(values).all(), "it holds NaN or infinity")
        return checks.frozen(values)

    return Field(lambda value, writer: writer.add(np.asarray(value), kind), read)


def _typed(value: Any, *types: type) -> Any:
    require(type(value) in types, f"it is of type {type(value).__name__}, not {types[0].__name__}")
    return value


def _scalar(kind: type) -> Field:
    return Field(lambda value, _: kind(value), lambda value, _: _typed(value, kind))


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


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return _typed(value, str, int, float, bool)


def _write_table(value: Any, _: Writer) -> Any:
    return _plain(list(value.items()) if isinstance(value, Mapping) else value)


def _read_table(value: Any, _: Reader) -> Any:
    if isinstance(value, str):
        return value
    return {_hashable(k): v if v is None else _hashable(v) for k, v in _typed(value, list)}


def _read_number(value: Any, _: Reader) -> float:
    return float(value if value in ("inf", "-inf", "nan") else _typed(value, float, int))


def _write_bound(side: Any, absent: float, writer: Writer) -> Any:
    if np.ndim(side) == 0:
        return optional(NUMBER).write(side, writer)
    values = np.array(side, float, ndmin=2)  # None becomes NaN.
    return _LIMITS.write(np.where(np.isnan(values), absent, values), writer)


def _read_bound(value: Any, reader: Reader) -> Any:
    return (_LIMITS if isinstance(value, dict) else optional(NUMBER)).read(value, reader)


def _write_rationals(rationals: Rationals, writer: Writer) -> dict[str, Any]:
    """Each argument is its numbers as text, in the order of its rows."""
    texts = {
        name: " ".join(spelled(x) if abs(x) < math.inf else str(x) for x in values.flat)
        for name, values in rationals.values.items()
    }
    return by_name(LONG_TEXT).write(texts, writer)


def _read_rationals(value: Any, reader: Reader) -> Rationals:
    texts = by_name(LONG_TEXT).read(value, reader).items()
    read = np.frompyfunc(lambda x: float(x) if x.endswith("inf") else exactly(x), 1, 1)
    return Rationals({name: read(np.array(text.split(), object)) for name, text in texts})


def _write_matrix(X: Any, writer: Writer) -> dict[str, Any]:
    if not sp.issparse(X):
        return MATRIX.write(X, writer)
    parts = {name: field.write(getattr(X, name), writer) for name, field in _CSR.items()}
    return {"type": "csr", "shape": list(map(int, X.shape)), **parts}


def _read_matrix(value: Any, reader: Reader) -> Any:
    if value["type"] != "csr":
        return MATRIX.read(value, reader)
    n, d = (_typed(size, int) for size in value["shape"])
    data, indices, indptr = (field.read(value[name], reader) for name, field in _CSR.items())
    # SciPy's compiled code trusts these.
    require(len(indptr) == n + 1 and indptr[0] == 0, "indptr does not match the rows")
    require((indptr[1:] >= indptr[:-1]).all(), "indptr is not in order")
    require(indptr[-1] == len(indices) == len(data), "indptr does not match the entries")
    require(within(indices, 0, d), "an index is outside the matrix")
    return sp.csr_array((data.copy(), indices.copy(), indptr.copy()), shape=(n, d))


def _write_labels(labels: Any, writer: Writer) -> dict[str, Any]:
    kind = {"U": "str", "O": "object", "T": "object"}.get(labels.dtype.kind, labels.dtype.name)
    if kind not in ("str", "object", *LABEL_TYPES):
        raise TypeError(f"its type is {labels.dtype}; use strings or numbers")
    distinct, index = np.unique(labels, return_inverse=True)
    values = _plain(distinct.tolist())
    return {"type": kind, "values": values, "index": INDICES.write(index, writer)}


def _read_labels(value: Any, reader: Reader) -> Any:
    items, index = _hashable(_typed(value["values"], list)), INDICES.read(value["index"], reader)
    require(within(index, 0, len(items)), "an index is outside the values")
    if value["type"] == "object":
        return np.fromiter(items, object, len(items))[index]
    if value["type"] == "str":  # Every entry takes the room of the longest.
        longest = max((len(_typed(item, str)) for item in items), default=0)
        require_small(4 * longest * max(len(items), len(index)))
        return np.array(items, str)[index]
    numbers = [_typed(item, int, float, bool) for item in items]
    return np.array(numbers, LABEL_TYPES[value["type"]])[index]


def _either(is_first: Callable[[Any], bool], first: Field, kind: str, second: Field) -> Field:
    """Return a type that is `first`, an array of `kind`, where it applies, and else `second`."""

    def read(value: Any, reader: Reader) -> Any:
        chosen = first if "member" in value and value["type"] == kind else second
        return chosen.read(value, reader)

    return Field(lambda v, writer: (first if is_first(v) else second).write(v, writer), read)


TEXT, FLAG, INTEGER = _scalar(str), _scalar(bool), _scalar(int)
NUMBER = Field(lambda x, _: float(x) if math.isfinite(x) else str(float(x)), _read_number)
SETTING = Field(lambda v, _: _plain(v), lambda v, _: _plain(v))
TABLE = Field(_write_table, _read_table)  # A dict, or a word such as "balanced" in its place.
NAMES = Field(
    lambda names, _: list(map(str, names)),
    lambda names, _: [_typed(name, str) for name in _typed(names, list)],
)
VECTOR, MATRIX = array("float64", 1), array("float64", 2)
_LIMITS = array("float64", 2, finite=False)
BOUNDS = Field(
    lambda pair, w: [_write_bound(pair[0], -math.inf, w), _write_bound(pair[1], math.inf, w)],
    lambda pair, reader: tuple(_read_bound(side, reader) for side in _typed(pair, list)),
)
EDGES = Field(lambda v, _: _plain(list(v)), lambda v, _: list(_hashable(_typed(v, list))))
LONG_TEXT = Field(
    lambda text, writer: writer.add(np.frombuffer(text.encode(), np.uint8), "uint8"),
    lambda value, reader: reader.array(value, "uint8", 1).tobytes().decode(),
)
RATIONALS = Field(_write_rationals, _read_rationals)
INDICES, SETS = array("int64", 1), array("bool", 2)
ARRAYS = Field(  # By name, of any dimensions.
    lambda named, writer: {k: writer.add(np.asarray(a), "float64") for k, a in named.items()},
    lambda named, reader: {
        k: array("float64", len(entry["shape"])).read(entry, reader)
        for k, entry in _typed(named, dict).items()
    },
)
_CSR = {"data": VECTOR, "indices": INDICES, "indptr": INDICES}
FEATURES = Field(_write_matrix, _read_matrix)
LABELS = Field(_write_labels, _read_labels)
TARGETS = _either(
    lambda y: y.dtype == np.float64, array("float64", 1, finite=False), "float64", LABELS
)
TASKS = _either(lambda tasks: tasks.ndim == 2, SETS, "bool", LABELS)
