"""Numba for the solver's loops, and a clock that stands still while they compile.

Numba notices a change only in a function's own file. So a compiled function calls none elsewhere.
"""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any

NOTICE = "Compiling the MML solver, which takes about 20 s. No time limit counts this."

_pauses: list[float] = []


def now() -> float:
    """Return the time in seconds, less what was spent compiling."""
    return time.monotonic() - sum(_pauses)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function at its first call, and keep the result if there is a writable folder."""
    import numba

    _listen()
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


@cache
def _listen() -> None:
    from numba.core import event

    class Listener(event.Listener):
        outermost: Any = None

        def on_start(self, happening: Any) -> None:
            dispatcher = happening.data["dispatcher"]
            if self.outermost is None and str(dispatcher.__module__).startswith(__package__):
                self.outermost, self.since = dispatcher, time.monotonic()
                if not _pauses:
                    logging.getLogger("reference").warning(NOTICE)

        def on_end(self, happening: Any) -> None:
            if happening.data["dispatcher"] is self.outermost:
                self.outermost = None
                _pauses.append(time.monotonic() - self.since)

    event.register("numba:compile", Listener())
