"""Open R's .RData and .rds files as named arrays, through the `rdata` library."""

import bz2
import gzip
import lzma
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import files

_PACKINGS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}  # The three that R offers.


def variables(path: Path) -> dict[str, Any]:
    """Return what `save` wrote, or the elements of the named list that `saveRDS` wrote.

    A named list is a dict, and any other list a list. No R code is run.
    """
    try:
        import rdata
    except ImportError as error:
        raise InputError(
            "reading R's files needs the rdata library; run pip install 'mml-wmtl-reference[r]'"
        ) from error
    content = files.read_bytes(path)
    for magic, packing in _PACKINGS.items():
        if content.startswith(magic):
            content = files.unpacked(content, packing)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A class that it does not know stays a plain list.
            loaded = _plain(rdata.conversion.convert(rdata.parser.parse_data(content)))
    except MemoryError:
        raise
    except Exception as error:  # rdata reports damage with errors of many types.
        raise InputError(
            f"it is damaged, or holds an object that cannot be read ({error!s:.200}); save just "
            "the data and the result again, with save() or saveRDS()"
        ) from error
    if not isinstance(loaded, dict):
        raise InputError(
            "it holds one object with no names; save a named list, as in "
            "saveRDS(list(X = X, Y = Y, model = model), file)"
        )
    return loaded


def _plain(value: Any) -> Any:
    """Drop dimnames, and turn NA into NaN. A call or an S4 object becomes None."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(float), np.nan)
    if not hasattr(value, "__array__"):
        return None
    if hasattr(value, "columns"):  # A data frame, whose whole numbers come as pandas' own type.
        value = value.astype(object).where(value.notna(), np.nan)
    array = np.asarray(value)
    return array.tolist() if array.dtype == object else array
