"""Write a file so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from reference.errors import InputError
from reference.io.files import as_path


def require_writable(path: Any) -> Path:
    """Return the file that `path` leads to, if it can be written."""
    target = Path(os.path.realpath(as_path(path)))
    given = os.path.expanduser(path)  # Unlike a Path, this keeps a folder's final slash.
    if not os.path.basename(given) or (os.path.exists(given) and not os.path.isfile(given)):
        raise InputError(f"{path} is not an ordinary file; give the name of a file to write")
    if not os.path.isdir(target.parent):
        raise InputError(f"{path} cannot be written, as its folder does not exist; create it")
    if not os.access(target if os.path.exists(target) else target.parent, os.W_OK):
        raise InputError(f"{path} cannot be written, for lack of permission; give another path")
    return target


@contextmanager
def replacing(path: Any) -> Iterator[IO[bytes]]:
    """Yield a stream whose content takes the place of `path`, unless the block fails."""
    target = require_writable(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".reference-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}); free some space, or give another path"
        ) from error
