"""A line that says what a long search is doing. It is silent unless a person is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from solverlang.config import current_settings

__all__ = ["progress"]

_QUIET_SECONDS = 0.5
_outer: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the line's text. Searches inside it share the line."""
    if (outer := _outer.get()) is not None:
        yield outer
        return
    watched = current_settings().progress and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    began = time.monotonic()
    status: Any = None

    def update(text: str) -> None:
        nonlocal status
        if watched and (elapsed := time.monotonic() - began) > _QUIET_SECONDS:
            from rich.console import Console
            from rich.text import Text

            line = Text(f"{title}, {elapsed:.0f} s: {text}", no_wrap=True, overflow="ellipsis")
            if status is None:
                status = Console(stderr=True).status(line)
                status.start()
            status.update(line)

    token = _outer.set(update)
    try:
        yield update
    finally:
        _outer.reset(token)
        if status is not None:
            status.stop()
