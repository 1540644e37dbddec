"""What queries return."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from typing import Any

from solverlang.errors import SolverlangError
from solverlang.tracer.lines import Line


class Status(StrEnum):
    """The verdict of a query. Each compares equal to its lower-case name."""

    PROVED = "proved"
    REFUTED = "refuted"
    SAT = "sat"
    UNSAT = "unsat"
    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    UNBOUNDED = "unbounded"
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return repr(self.value)


class Result:
    """A verdict, and in `reason` why it is not a stronger one."""

    def __init__(self, status: Status, reason: str = "") -> None:
        self.status, self.reason = status, reason

    def _details(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        return "\n".join(
            [f"{self.status}: {self.reason}" if self.reason else self.status, *self._details()]
        )

    def __bool__(self) -> bool:
        raise SolverlangError("a result has more than two outcomes; compare its .status")


def _listed(values: dict[str, Any] | None) -> list[str]:
    return [f"  {name} = {value!r}" for name, value in (values or {}).items()]


class Verification(Result):
    """Of `verify`. A refuted one has the inputs, and what replaying them raised, and where."""

    counterexample: dict[str, Any] | None = None
    error: BaseException | None = None
    line: Line | None = None
    traceback = ""

    def _details(self) -> list[str]:
        failing = [f"fails at {self.line}: {self.line.text}"] if self.line else []
        return [*_listed(self.counterexample), *failing, *self.traceback.splitlines()]


class Solution(Result):
    """Of `solve`. `values` is None unless the status is "sat"."""

    values: dict[str, Any] | None = None
    find_core: Callable[[], list[Line]] | None = None

    @cached_property
    def core(self) -> list[Line]:
        """For "unsat": lines that cannot all hold, none of which can be left out."""
        return self.find_core() if self.find_core else []

    def _details(self) -> list[str]:
        return _listed(self.values)


class Optimum(Result):
    """Of `minimize` and `maximize`. `objective` is what the function returns on `values`."""

    values: dict[str, Any] | None = None
    objective: Any = None

    def _details(self) -> list[str]:
        return (
            []
            if self.values is None
            else [f"  objective {self.objective!r} at", *_listed(self.values)]
        )
