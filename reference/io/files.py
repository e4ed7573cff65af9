"""From a path to bytes, text and lines, within the limits."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from reference.errors import InputError, TooLargeError
from reference.io import limits, outputs

_ROW = re.compile(r"^[ \t]*+[^\s%#@]", re.MULTILINE)
_PACKINGS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}  # By how a file starts.


def as_path(value: Any, name: str = "path") -> Path:
    """Return an argument as a `Path`."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value) or value == "":
        raise InputError(f"{name} is {value!r:.60}; give the path of a file")
    return Path(os.path.expanduser(value))


@contextmanager
def naming(file: Any) -> Iterator[None]:
    """Put a file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error
    except MemoryError as error:
        raise TooLargeError(
            f"{file}: there is not enough memory to read it; use a smaller file or a larger machine"
        ) from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{file}: it cannot be opened ({cause}); check the path") from error


def plain_name(path: Path) -> Path:
    """Return the path without a final .gz, .bz2 or .xz."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path


def suffix(path: Path) -> str:
    """Return the ending that names a file's format."""
    return plain_name(path).suffix.lower()


def opened(path: Path) -> IO[bytes]:
    """Open an input. Call this within `naming`, which explains a failure."""
    outputs.require_unreserved(path)
    if path.exists() and not path.is_file():
        raise InputError("it is not an ordinary file; give one, and not a folder or a pipe")
    return path.open("rb")


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is compressed."""
    with opened(path) as stream:
        limits.require(path.stat().st_size, "bytes")
        content = stream.read()
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        raise InputError("it is compressed with zstd; save it again with gzip, or uncompressed")
    for start, packing in _PACKINGS.items():
        if re.match(start, content):
            return _unpacked(content, packing)
    return content


def _unpacked(content: bytes, packing: ModuleType) -> bytes:
    try:
        with packing.open(io.BytesIO(content)) as stream:
            while stream.read(1 << 20):  # Measure first: the size in the trailer can be wrong.
                limits.require(stream.tell(), "bytes")
            size = stream.tell()
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"its {packing.__name__} data is damaged ({error}); copy the file again"
        ) from error


def read_text(path: Path, encoding: str) -> str:
    """Return a file's text."""
    try:
        text = read_bytes(path).decode(encoding)
    except LookupError as error:
        raise InputError(
            f"encoding is {encoding!r}, which is unknown; give one such as 'utf-8' or 'cp932'"
        ) from error
    except UnicodeError as error:
        name = "UTF-8" if encoding == "utf-8-sig" else encoding
        raise InputError(
            f"it is not {name} text ({error}); save it as UTF-8, or name its encoding with the "
            "encoding option (--encoding), such as cp932, cp1252 or utf-16"
        ) from error
    if "\0" in text:
        raise InputError(
            "it holds NUL characters, so it is binary or UTF-16; save it as UTF-8 text, or name "
            "its encoding with the encoding option (--encoding), such as utf-16-le"
        )
    return text.removeprefix("\ufeff")


def read_rows(path: Path, encoding: str = "utf-8-sig") -> str:
    """Return the text of a file with a sample on each line, unless it has too many."""
    text = read_text(path, encoding)
    if text.count("\n") > limits.LIMITS["rows"]:
        rows = itertools.islice(_ROW.finditer(text), limits.LIMITS["rows"] + 2)
        limits.require(sum(1 for _ in rows) - 1, "rows")  # One line may be a header.
    return text


def lines(text: str, filler: str | None = " \t") -> Iterator[tuple[int, str]]:
    """Yield numbered lines with their endings, which are only CR and LF.

    For speed, a run of lines that hold nothing but `filler` comes as one.
    """
    run = "(?!)" if filler is None else rf"[{re.escape(filler)}\r\n]*[\r\n]"
    number = 1
    for match in re.finditer(rf"({run})|[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n", text):
        if blank := match[1]:
            yield number, blank
            number += blank.count("\n") + blank.count("\r") - blank.count("\r\n")
        else:
            limits.require(match.end() - match.start(), "characters in a line")
            yield number, match[0]
            number += 1
