"""How long work tells its caller how far it is."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple


class Progress(NamedTuple):
    """`steps(items, title)` wraps a loop, and `gap(title, tol)` yields a `progress` for `solve`."""

    steps: Callable[[Sequence[Any], str], Iterable[Any]]
    gap: Callable[[str, float], AbstractContextManager[Callable[[float], None] | None]]


SILENT = Progress(lambda items, title: items, lambda title, tol: nullcontext())
