"""Open a NumPy .npz file as named arrays. Nothing is ever unpickled."""

import io
import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.names import shown


def variables(path: Path, sparse_name: str = "X") -> dict[str, Any]:
    """Return the arrays. The one matrix of a `scipy.sparse.save_npz` file gets `sparse_name`."""
    content = files.read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {m.filename.removesuffix(".npy"): m for m in archive.infolist()}
            limits.require(sum(member.file_size for member in members.values()), "bytes")
            arrays = {}
            for name, member in members.items():
                with archive.open(member) as stream:
                    arrays[name] = _array(stream, name, member.file_size)
        if arrays.keys() >= {"format", "shape", "data"}:
            limits.require(int(arrays["shape"].max()), "features")
            return {sparse_name: sp.load_npz(io.BytesIO(content))}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have errors of their own.
        raise InputError(
            f"it is damaged, or not an .npz file ({error}); save it again with numpy.savez"
        ) from error
    return arrays


def _array(stream: IO[bytes], name: str, size: int) -> Any:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise InputError(
            f"array {shown(name)} is a pickled Python object, which is unsafe to open; save plain "
            "arrays of numbers or strings, or save a sparse matrix with scipy.sparse.save_npz "
            "and give its labels as label_file"
        )
    limits.require(math.prod(shape), "values")
    if math.prod(shape) * dtype.itemsize > size:
        raise EOFError(f"{shown(name)} is cut short")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
