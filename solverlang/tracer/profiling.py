"""Terms, merges and time, by the line that caused them."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, NamedTuple

from solverlang.terms.term import terms_made
from solverlang.tracer.lines import Line, is_users
from solverlang.tracer.state import Trace


class LineProfile(NamedTuple):
    """What one line caused while it was traced, without what the lines that it called did."""

    line: Line
    terms: int
    merges: int
    seconds: float


class Profile:
    """The cost of the queries made inside `with sl.profile()`."""

    def __init__(self) -> None:
        self.totals: dict[Line, list[Any]] = {}
        self.seconds = 0.0

    @property
    def lines(self) -> list[LineProfile]:
        """The lines that were traced, those that made the most terms first."""
        rows = [LineProfile(line, *totals) for line, totals in self.totals.items()]
        return sorted(rows, key=lambda row: (-row.terms, -row.seconds))

    def __str__(self) -> str:
        rows = self.lines
        tracing = sum(row.seconds for row in rows)
        text = [f"{tracing:.3f} s tracing, {self.seconds - tracing:.3f} s solving and replaying"]
        text.append(f"{'terms':>9} {'merges':>8} {'seconds':>8}  line")
        for line, terms, merges, seconds in rows[:20]:
            text.append(f"{terms:9,} {merges:8,} {seconds:8.3f}  {line}  {line.text}")
        return "\n".join(text)

    __repr__ = __str__


_profile: ContextVar[Profile | None] = ContextVar("profile", default=None)


@contextmanager
def profile() -> Iterator[Profile]:
    """Measure the queries made in a `with` block. Measuring slows tracing down."""
    result, began = Profile(), time.perf_counter()
    token = _profile.set(result)
    try:
        yield result
    finally:
        _profile.reset(token)
        result.seconds = time.perf_counter() - began


@contextmanager
def observing(trace: Trace) -> Iterator[None]:
    if (result := _profile.get()) is None:
        yield
        return
    running: list[Line] = []
    counters = [terms_made(), trace.merges, time.perf_counter()]

    def on_event(frame: FrameType, event: str, _: Any) -> Any:
        if event == "call" and not is_users(frame):
            return None
        now = [terms_made(), trace.merges, time.perf_counter()]
        if running:
            totals = result.totals.setdefault(running[-1], [0, 0, 0.0])
            totals[:] = [
                sum_ + new - old for sum_, new, old in zip(totals, now, counters, strict=True)
            ]
        counters[:] = now
        if event != "call":
            running.pop()
        if event != "return":
            running.append(Line(frame.f_code.co_filename, frame.f_lineno))
        return on_event

    previous = sys.gettrace()
    sys.settrace(on_event)
    try:
        yield
    finally:
        sys.settrace(previous)
