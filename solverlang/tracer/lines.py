"""Finding the user's line behind whatever the tracer is doing."""

import linecache
import sys
from functools import lru_cache
from types import FrameType
from typing import NamedTuple

_USER_PARTS = ("solverlang.grammars", "solverlang.domains")


class Line(NamedTuple):
    """A line of a source file."""

    file: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


def is_users(frame: FrameType) -> bool:
    return _is_users_module(frame.f_globals.get("__name__") or "")


@lru_cache(maxsize=1024)
def _is_users_module(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "solverlang":
        return module.startswith(_USER_PARTS)
    return package not in sys.stdlib_module_names or package == "__main__"


def users_frame() -> FrameType:
    frame = sys._getframe(2)
    while not _is_users_module(frame.f_globals.get("__name__") or "") and (caller := frame.f_back):
        frame = caller
    return frame


def raising_line(error: BaseException) -> Line | None:
    line, link = None, error.__traceback__
    while link is not None:
        if is_users(link.tb_frame):
            line = Line(link.tb_frame.f_code.co_filename, link.tb_lineno)
        link = link.tb_next
    return line


def users_line(error: BaseException | None = None) -> Line:
    """The innermost line of the user's that raised the error, or that is running now."""
    if error is not None and (line := raising_line(error)) is not None:
        return line
    frame = users_frame()
    return Line(frame.f_code.co_filename, frame.f_lineno)
