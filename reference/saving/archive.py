"""The container: a ZIP archive of one JSON record, and the raw arrays that it refers to."""

import json
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from reference.errors import InputError, TooLargeError

FORMAT, VERSION, RECORD = "mml-wmtl-reference", 3, "record.json"
TYPES = {"float64": "<f8", "int64": "<i8", "bool": "u1", "uint8": "u1"}
MAX_BYTES, MAX_RECORD_BYTES = 4_000_000_000, 200_000_000  # After unpacking.


class Refusal(InputError):
    """The file cannot be loaded, for a reason other than damage."""


def require(condition: Any, fault: str) -> None:
    """Report a fault in a file."""
    if not condition:
        raise ValueError(fault)


def require_small(size: int, record_size: int = 0) -> None:
    """Refuse a size in bytes that is past its limit. Call this before taking the memory."""
    for what, n, limit in ("content", size, MAX_BYTES), (RECORD, record_size, MAX_RECORD_BYTES):
        if n > limit:
            raise TooLargeError(
                f"the file's {what} takes {n:,} bytes unpacked, above the limit of {limit:,}; "
                "use fewer rows or features"
            )


class Writer:
    """Collects arrays, and then writes the file."""

    def __init__(self) -> None:
        self.version = 2  # A record of a later kind raises it.
        self._arrays: dict[tuple[int, str], tuple[NDArray[Any], dict[str, Any]]] = {}

    def add(self, array: NDArray[Any], kind: str) -> dict[str, Any]:
        """Return the JSON that stands for an array. The same array is stored once."""
        # The order in memory is kept, because it decides how products are rounded.
        order = "F" if np.isfortran(array) else "C"
        member = f"arrays/{len(self._arrays)}"
        entry = {"member": member, "type": kind, "shape": list(array.shape), "order": order}
        return self._arrays.setdefault((id(array), kind), (array, entry))[1]

    def finish(self, content: dict[str, Any], stream: IO[bytes]) -> None:
        """Write the archive. Equal content gives equal bytes."""
        top = {"format": FORMAT, "version": self.version, "content": content}
        record = json.dumps(top, allow_nan=False).encode()
        arrays = self._arrays.values()
        require_small(len(record) + sum(_size(entry) for _, entry in arrays), len(record))
        with zipfile.ZipFile(stream, "w") as archive:

            def put(name: str, data: bytes) -> None:
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)

            put(RECORD, record)
            for array, entry in arrays:
                stored = array.astype(TYPES[entry["type"]], copy=False)
                put(entry["member"], stored.tobytes(entry["order"]))


class Reader:
    """An open file of a known version, within the limits."""

    def __init__(self, stream: IO[bytes]) -> None:
        if stream.read(2) != b"PK":
            raise Refusal("it is damaged, or not a saved file; give a file that this package saved")
        archive = self._archive = zipfile.ZipFile(stream)
        if RECORD not in archive.namelist():
            raise Refusal(f"it has no {RECORD}; give a file that this package saved")
        size = sum(member.file_size for member in archive.infolist())
        require_small(0, archive.getinfo(RECORD).file_size)
        top = json.loads(self._bytes(RECORD))
        if not isinstance(top, dict) or top.get("format") != FORMAT:
            raise Refusal("it is another program's file; give a file that this package saved")
        version = top.get("version", 0)
        require(type(version) is int and version >= 1, "it has no valid version number")
        if version > VERSION:
            raise Refusal(
                f"it has format version {version}, but this release reads up to version {VERSION}; "
                f"upgrade {FORMAT} to a newer release"
            )
        require_small(size)
        self.content = top["content"]

    def array(self, entry: Any, kind: str) -> NDArray[Any]:
        """Return the array that `Writer.add` described."""
        shape, size = entry["shape"], self._archive.getinfo(entry["member"]).file_size
        require(
            entry["type"] == kind and entry["order"] in ("C", "F"), f"it is not an array of {kind}"
        )
        require(
            all(type(n) is int and 0 <= n <= MAX_BYTES for n in shape), "its shape is not valid"
        )
        require(_size(entry) == size, "its shape does not match its size")
        flat = np.frombuffer(self._bytes(entry["member"]), TYPES[kind])
        return flat.astype(kind).reshape(shape, order=entry["order"])

    def _bytes(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("its method of compression is unknown")
        with self._archive.open(member) as stream:
            return stream.read(member.file_size)  # No more is unpacked than was declared.


def _size(entry: dict[str, Any]) -> int:
    return math.prod(entry["shape"]) * np.dtype(TYPES[entry["type"]]).itemsize
