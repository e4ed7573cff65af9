"""Open a MATLAB file as named arrays."""

import io
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import files, limits

_COMPRESSED = 15  # miCOMPRESSED, in the MAT-file format.
_DEPTH = 10  # Structs within more structs than this stay arrays, which nothing reads.


def variables(path: Path) -> dict[str, Any]:
    """Return the variables of a file of version 7 or earlier: arrays, and dicts for structs."""
    import scipy.io

    content = files.read_bytes(path)
    if content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise InputError("it is a v7.3 (HDF5) MATLAB file; save it again with save(..., '-v7')")
    try:
        if scipy.io.matlab.matfile_version(io.BytesIO(content))[0] == 1:
            _require_small(content)
        for _, shape, kind in scipy.io.whosmat(io.BytesIO(content)):
            limits.require(max(shape, default=0), "values")
            if kind not in ("sparse", "logical"):
                limits.require(math.prod(shape), "rows" if kind in ("cell", "struct") else "values")
        loaded = scipy.io.loadmat(io.BytesIO(content), spmatrix=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # SciPy reports damage with errors of many types.
        raise InputError(
            f"it is damaged, or not a MATLAB file ({error}); save it again with save(..., '-v7')"
        ) from error
    return {name: _plain(value) for name, value in loaded.items() if not name.startswith("__")}


def _plain(value: Any, depth: int = 0) -> Any:
    """Return a struct as a dict. SciPy gives one with no fields as an array that holds None."""
    if not isinstance(value, np.ndarray) or value.size != 1 or depth > _DEPTH:
        return value
    if value.dtype.names:
        return {name: _plain(value[name].flat[0], depth + 1) for name in value.dtype.names}
    return {} if value.flat[0] is None else value


def _require_small(content: bytes) -> None:
    """Measure the compressed variables, whose unpacked size the file does not state."""
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")
    position, unpacked = 128, 0
    while position + tag.size <= len(content):
        kind, size = tag.unpack_from(content, position)
        start, position = position + tag.size, position + tag.size + size
        if position > len(content):
            raise EOFError("it is cut short")
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            for k in range(start, position, 4096):
                unpacked += len(stream.decompress(content[k : min(k + 4096, position)]))
                limits.require(unpacked, "bytes")
