"""A line that says what a long search is doing. It is silent unless a person is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from solverlang.config import current_settings

__all__ = ["progress"]

_QUIET_SECONDS, _WIDEST = 0.5, 120
_outer: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


class _TerminalLine:
    def __init__(self) -> None:
        from rich.console import Console

        self._status = Console(stderr=True).status("")
        self._status.start()

    def show(self, text: str) -> None:
        from rich.text import Text

        self._status.update(Text(text, no_wrap=True, overflow="ellipsis"))

    def close(self) -> None:
        self._status.stop()


class _NotebookLine:
    """rich would need ipywidgets for this, which not every notebook has."""

    def __init__(self) -> None:
        display: Any = import_module("IPython.display").display
        self._handle, self._shown = display({"text/plain": ""}, raw=True, display_id=True), 0.0

    def show(self, text: str) -> None:
        if (now := time.monotonic()) - self._shown > _QUIET_SECONDS:
            self._handle.update({"text/plain": text[:_WIDEST]}, raw=True)
            self._shown = now

    def close(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the line's text. Searches inside it share the line."""
    if (outer := _outer.get()) is not None:
        yield outer
        return
    in_notebook = type(sys.stderr).__module__ == "ipykernel.iostream"
    watched = current_settings().progress and (in_notebook or sys.stderr.isatty())
    began = time.monotonic()
    line: _TerminalLine | _NotebookLine | None = None

    def update(text: str) -> None:
        nonlocal line
        if watched and (elapsed := time.monotonic() - began) > _QUIET_SECONDS:
            line = line or (_NotebookLine() if in_notebook else _TerminalLine())
            line.show(f"{title}, {elapsed:.0f} s: {text}")

    token = _outer.set(update)
    try:
        yield update
    finally:
        _outer.reset(token)
        if line is not None:
            line.close()
