"""The time limit."""

import math
import time


class Clock:
    """Counts down from `seconds`, or for ever if that is None."""

    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self._end

    def tick(self) -> None:
        """Raise `TimeoutError` once the time is up."""
        if self.expired:
            raise TimeoutError
