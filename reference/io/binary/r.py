"""Open R's .RData and .rds files as named arrays. No R code is run.

The format has no lengths to skip by, so every type must be walked to reach the variables after it.
The rdata library stops at a raw vector, a promise or a function of base R, and so at a fitted glm.
"""

import io
import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import limits
from reference.io.variables import Ordered, Unreadable, Variables, as_labels, readable

# R's numbers for its types.
SYMBOL, PAIRS, ENVIRONMENT, CHARACTERS, STRINGS, BYTECODE, RAW, S4 = 1, 2, 4, 9, 16, 21, 24, 25
COMPACT, CODE_REFERENCE, CODE_DEFINITION, REFERENCE = 238, 243, 244, 255
LINKED = PAIRS, 3, 5, 6, 17  # With closures, promises, calls and dots.
BUILT_IN, LISTS, POINTERS = (7, 8), (19, 20), {22: 2, 23: 0}
NAMESPACES, CONSTANTS = (247, 248, 249), (241, 242, 250, 251, 252, 253, 254)
CODE_PAIRS, CODE_PAIRS_WITH_ATTRIBUTES = (2, 6), (239, 240)
NUMBERS = {10: "i4", 13: "i4", 14: "f8", 15: "c16"}
NA_INTEGER = -(2**31)


def variables(content: bytes) -> Variables:
    """Return what `save` wrote, or the elements of the named list that `saveRDS` wrote."""
    loaded = _Stream(content).item()
    if not isinstance(loaded, dict):
        raise InputError(
            "it holds one object with no names; save a named list, as in "
            "saveRDS(list(X = X, Y = Y, model = model), file)"
        )
    return loaded


class _Stream:
    """R's serialization, versions 2 and 3: big-endian (X), native (B) or text (A)."""

    def __init__(self, content: bytes) -> None:
        if not (start := re.match(rb"(?:RD[ABX][23]\r?\n)?([ABX])\r?\n", content)):
            raise ValueError("it has no header")
        self.form, self.source = start[1], io.BytesIO(content)
        self.source.seek(start.end())
        self.references: list[Any] = []
        version, _, _ = self.numbers("i4", 3)
        if version == 3:
            self.characters()  # The writer's encoding.

    def numbers(self, kind: str, count: int) -> np.ndarray:
        if self.form == b"A":
            missing = b"%d" % NA_INTEGER if kind == "i4" else b"nan"
            lines = (self.source.readline().strip() for _ in range(count * (1 + (kind == "c16"))))
            return np.array([float(missing if x == b"NA" else x) for x in lines]).astype(kind)
        dtype = np.dtype((">" if self.form == b"X" else "<") + kind)
        return np.frombuffer(self.source.read(count * dtype.itemsize), dtype, count).astype(kind)

    def integer(self) -> int:
        return int(self.numbers("i4", 1)[0])

    def characters(self) -> bytes:
        """Return a string, which is empty for NA."""
        if (length := self.integer()) < 0:
            return b""
        if self.form == b"A":
            line = self.source.readline().rstrip(b"\r\n").replace(b"\\?", b"?")
            return line.decode("unicode_escape").encode("latin-1")
        return self.numbers("u1", length).tobytes()

    def items(self, count: int) -> list[Any]:
        return [self.item() for _ in range(count)]

    def item(self, flags: int | None = None) -> Any:
        """Return the next object. Code and environments are None."""
        flags = self.integer() if flags is None else flags
        kind = flags & 255
        if kind in CONSTANTS:
            return None
        if kind == REFERENCE:
            return self.references[(flags >> 8 or self.integer()) - 1]
        if kind in LINKED:
            return self.linked(flags)
        if kind == COMPACT:
            about, state, attributes = self.items(3)
            return _converted(_expanded(about["0"], state), attributes or {})
        value = self.content(kind, is_latin=bool(flags & 1 << 14))
        return _converted(value, self.item()) if flags & 1 << 9 else value

    def linked(self, flags: int) -> Variables | None:
        is_data, found = flags & 255 == PAIRS, dict[str, Any]()
        while flags & 255 in LINKED:
            self.items(flags >> 9 & 1)  # Attributes.
            tag = self.item() if flags & 1 << 10 else None
            found[tag if isinstance(tag, str) else str(len(found))] = self.item()
            flags = self.integer()
        found_last = self.item(flags)  # NULL, unless it is a pair or a function's body.
        return found | ({} if found_last is None else {"rest": found_last}) if is_data else None

    def content(self, kind: int, *, is_latin: bool) -> Any:
        if kind in NUMBERS:
            values = self.numbers(NUMBERS[kind], self.integer())
            missing = values == NA_INTEGER
            return np.where(missing, np.nan, values) if missing.any() else values
        if kind == CHARACTERS:
            return self.characters().decode("latin-1" if is_latin else "utf-8", "backslashreplace")
        if kind == STRINGS:
            return np.array(self.items(self.integer()), str)
        if kind in LISTS:
            return self.items(self.integer())
        if kind == SYMBOL:
            self.references.append(self.item())
            return self.references[-1]
        if kind in (ENVIRONMENT, *NAMESPACES):
            self.references.append(None)
            self.integer()
            self.items(4 if kind == ENVIRONMENT else self.integer())
        elif kind in POINTERS:
            self.references.append(None)
            self.items(POINTERS[kind])
        elif kind == RAW and self.form == b"A":
            for _ in range(self.integer()):
                self.source.readline()
        elif kind in (RAW, *BUILT_IN):
            self.characters()
        elif kind == BYTECODE:
            self.integer()
            self.skip_code(BYTECODE)
        elif kind != S4:
            raise ValueError(f"it has an object of type {kind}")
        return None

    def skip_code(self, kind: int) -> None:
        if kind == CODE_DEFINITION:
            _, kind = self.numbers("i4", 2)
        if kind == BYTECODE:
            self.item()
            for _ in range(self.integer()):
                self.skip_code(self.integer())
        elif kind == CODE_REFERENCE:
            self.integer()
        elif kind in (*CODE_PAIRS, *CODE_PAIRS_WITH_ATTRIBUTES):
            self.items(1 + (kind in CODE_PAIRS_WITH_ATTRIBUTES))
            self.skip_code(self.integer())
            self.skip_code(self.integer())
        else:
            self.item()


def _expanded(kind: str, state: Any) -> Any:
    """Return a vector that R stores as a recipe, such as 1:n."""
    if kind.startswith("compact_") and state[0] <= limits.LIMITS["features"]:
        return state[1] + state[2] * np.arange(state[0])
    if kind.startswith(("wrap_", "deferred_string")):
        inner = next(iter(state.values())) if isinstance(state, dict) else state[0]
        if kind.startswith("wrap_") or isinstance(inner, Unreadable):
            return inner
        return np.array([f"{x:.15g}" if x == x else "" for x in inner.tolist()], str)
    return Unreadable(f"a vector that is too long, or in a package's own form ({kind})")


def _converted(value: Any, attributes: Variables) -> Any:
    """Return a vector or a list as what its attributes make of it."""
    classes = np.ravel(attributes.get("class", "")).tolist()
    try:
        if value is None and "Dim" in attributes:
            return _matrix(classes[0], attributes)
        if isinstance(value, Unreadable) or value is None:
            return value
        if "factor" in classes:
            levels = as_labels(attributes["levels"].tolist())
            padded = np.append("" if levels.dtype.kind == "U" else np.nan, levels)  # 0 is NA.
            return Ordered(padded[np.nan_to_num(value).astype(np.intp)], levels)
        if "data.frame" in classes:
            if len(value) == 1:
                return value[0]
            table = np.column_stack([readable(column, "a column") for column in value])
            return Ordered(table, as_labels(attributes["names"].tolist()))
        if isinstance(value, list) and "names" in attributes:
            fields: Variables = {}
            for name, field in zip(attributes["names"].tolist(), value, strict=True):
                fields[name if name and name not in fields else f"[[{len(fields) + 1}]]"] = field
            return fields
        if "integer64" in classes:
            return value.view(np.int64)
        if isinstance(value, np.ndarray) and "dim" in attributes:
            value = value.reshape(attributes["dim"].astype(np.intp), order="F")
            names = attributes.get("dimnames") or [None]
            columns = [*(names.values() if isinstance(names, dict) else names)][-1]
            return value if columns is None else Ordered(value, as_labels(columns.tolist()))
    except (ValueError, TypeError, LookupError, AttributeError):
        return Unreadable(f"an R object of class {classes[0]!r}; save it with as.matrix()")
    return value


def _matrix(kind: str, slots: Variables) -> Any:
    """Return an object of the Matrix package, whose name gives its structure and its storage."""
    shape, structure, storage = tuple(map(int, slots["Dim"])), kind[1], kind[2:]
    index = {name: slots[name].astype(np.intp) for name in "ijp" if name in slots}
    x = slots["x"] if "x" in slots else np.ones(len(index["i" if "i" in index else "j"]))
    if storage in ("CMatrix", "RMatrix"):
        layout, minor = (sp.csc_array, "i") if "i" in index else (sp.csr_array, "j")
        M = layout((x, index[minor], index["p"]), shape)
        M.check_format()
    elif storage == "TMatrix":
        M = sp.csr_array((x, (index["i"], index["j"])), shape)
    elif kind[1:] == "diMatrix":
        M = sp.diags_array(x if len(x) else np.zeros(shape[0]), dtype=float)
    else:
        M = x.reshape(shape, order="F")
    if "uplo" in slots:
        M = sp.triu(M) if slots["uplo"][0] == "U" else sp.tril(M)
        if structure != "t":  # Symmetric.
            M = M + M.T - sp.diags_array(M.diagonal(), dtype=float)
    if "diag" in slots and slots["diag"][0] == "U":
        M = M + sp.diags_array(1.0 - M.diagonal())
    return sp.csr_array(M) if sp.issparse(M) else M
