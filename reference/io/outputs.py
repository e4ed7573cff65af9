"""The files that a command is going to write. A reader that comes to one of them refuses."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from reference.errors import InputError

_RESERVED: ContextVar[Mapping[str, Path] | None] = ContextVar("reserved", default=None)


@contextmanager
def reserved(outputs: Mapping[str, Path]) -> Iterator[None]:
    """Keep these files, each under the flag that names it, from being read within the block."""
    flags = {path: flag for flag, path in outputs.items()}
    for flag, path in outputs.items():
        if flags[path] != flag:
            raise InputError(f"{flag} and {flags[path]} name the same file; give each its own")
    token = _RESERVED.set(outputs)
    try:
        yield
    finally:
        _RESERVED.reset(token)


def require_unreserved(source: Path) -> None:
    """Refuse a file that is about to be read, if it is an output under any name or link."""
    for flag, path in (_RESERVED.get() or {}).items():
        if os.path.exists(path) and os.path.exists(source) and path.samefile(source):
            raise InputError(f"{flag} would replace the input {source}; give another name")
