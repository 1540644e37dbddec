"""Finding the user's line behind whatever the tracer is doing."""

import linecache
import sys
import traceback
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
    module = frame.f_globals.get("__name__") or ""
    package = module.partition(".")[0]
    if package == "solverlang":
        return module.startswith(_USER_PARTS)
    return package not in sys.stdlib_module_names or package == "__main__"


def users_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back is not None and not is_users(frame):
        frame = frame.f_back
    return frame


def users_line(error: BaseException | None = None) -> Line:
    """The innermost line of the user's that raised the error, or that is running now."""
    if error is not None:
        for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
            if is_users(frame):
                return Line(frame.f_code.co_filename, number)
    frame = users_frame()
    return Line(frame.f_code.co_filename, frame.f_lineno)
