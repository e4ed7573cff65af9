"""Open MATLAB's, NumPy's and R's files as variables by name. Nothing in a file is run."""

import io
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.binary import r
from reference.io.binary.guard import parsed
from reference.io.variables import Unreadable, Variables

R_SUFFIXES = (".rdata", ".rda", ".rds")
SUFFIXES = (".mat", ".npz", *R_SUFFIXES)
_OBJECT = Unreadable("a MATLAB object; save a plain matrix, or a cell array of character vectors")
_PICKLED = Unreadable(
    "a pickled Python object, which is unsafe to open; save plain arrays of numbers or strings, or "
    "save a sparse matrix with scipy.sparse.save_npz and give its labels as label_file"
)


def read(path: Path, sparse_name: str = "X") -> Variables:
    """Return the variables. The one matrix of a `scipy.sparse.save_npz` file gets `sparse_name`."""
    content = files.read_bytes(path)
    if files.suffix(path) in R_SUFFIXES:
        return parsed(r.variables, content, "not R's; save it again with save() or saveRDS()")
    if files.suffix(path) == ".mat":
        import scipy.io  # noqa: F401  Once, and not in each child.

        return parsed(_matlab, content, "not a MATLAB file; save it again with save(..., '-v7')")
    return parsed(partial(_npz, sparse_name), content, "not an .npz file; use numpy.savez")


def _matlab(content: bytes) -> Variables:
    from scipy.io import matlab

    def plain(value: Any) -> Any:
        if isinstance(value, matlab.MatlabFunction):
            return None
        if isinstance(value, matlab.MatlabOpaque):
            return _OBJECT
        if not isinstance(value, np.ndarray) or value.size != 1:
            return value
        if value.dtype.names:
            return {name: plain(value[name].flat[0]) for name in value.dtype.names}
        return {} if value.flat[0] is None else value  # A struct with no fields.

    if content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise InputError("it is a v7.3 (HDF5) MATLAB file; save it again with save(..., '-v7')")
    found = {}
    for name, value in matlab.loadmat(io.BytesIO(content), spmatrix=False).items():
        if isinstance(value, matlab.MatlabOpaque) and name == "None":  # It holds its own name.
            name = value.flat[0][0].decode()
        if not name.startswith("__"):
            found[name] = plain(value)
    return found


def _npz(sparse_name: str, content: bytes) -> Variables:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    limits.require(sum(member.file_size for member in members), "bytes")
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    if archive.keys() >= {"format", "shape", "data"}:
        return {sparse_name: sp.load_npz(io.BytesIO(content))}
    arrays: Variables = {}
    for name in archive:
        try:
            arrays[name] = archive[name]
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            arrays[name] = _PICKLED
    return arrays
