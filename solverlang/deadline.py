"""The time by which a query must answer."""

import math
import time

from solverlang.errors import Timeout


class Deadline:
    """A point in time, shared by all the phases of one query."""

    __slots__ = ("end", "seconds")

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self.end - time.monotonic())

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.end

    @property
    def reason(self) -> str:
        return f"the time-out of {self.seconds:g} s was reached; raise timeout= to search longer"

    def check(self) -> None:
        if time.monotonic() >= self.end:
            raise Timeout(self.reason)

    def within(self, seconds: float) -> "Deadline":
        """A deadline for one step, which never outlasts this one."""
        return Deadline(seconds) if seconds < self.remaining else self
