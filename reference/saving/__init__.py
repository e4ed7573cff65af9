"""Save and load problems, solutions and models, in the format of docs/saved-files.md."""

import os
from collections.abc import Iterator
from typing import Any

from reference.errors import InputError, TooLargeError
from reference.io import atomic, files
from reference.saving import archive, records
from reference.saving.codec import Record, record_of


def save(obj: Any, path: str | os.PathLike[str]) -> None:
    """Write a problem, a solution, a fitted estimator or a trained model to one file.

    The file holds the training data too. It appears whole or not at all.
    """
    record = next((record for record in _records() if record is record_of(obj)), None)
    if record is None:
        raise InputError(
            f"obj is a {type(obj).__name__}, which cannot be saved; give a problem, a solution, "
            "or one of this package's estimators or trained models, and then the path"
        )
    if hasattr(obj, "fit") and not hasattr(obj, "solution_"):
        raise InputError(f"the {type(obj).__name__} is not fitted; call fit before saving it")
    writer = archive.Writer()
    content = record.write(obj, writer)
    with atomic.replacing(path) as stream:
        writer.finish(content, stream)


def load(path: str | os.PathLike[str]) -> Any:
    """Return what `save` wrote. Nothing in the file is run, and no name in it is imported.

    A certificate comes back as it was saved. `certify` works it out afresh.

    Raises
    ------
    InputError
        If the file is damaged or of a newer version. It is a `TooLargeError` past a size limit.
    """
    source = files.as_path(path)
    with files.naming(path), files.opened(source) as stream:
        try:
            reader = archive.Reader(stream)
            for record in _records():
                if record.kind == reader.content["kind"]:
                    return record.read(reader.content, reader)
            raise ValueError("its kind of record is unknown")
        except (archive.Refusal, TooLargeError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each have errors of their own.
            raise InputError(
                f"it is damaged ({error!s:.300}); copy the file again, or save it again"
            ) from error


def _records() -> Iterator[Record]:
    yield from records.SAVED
    from reference.saving import model_records  # This loads scikit-learn.

    yield from model_records.SAVED
