"""What synthesis returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from solverlang.grammar.program import Program
from solverlang.queries.results import Result, Status


class Outcome(NamedTuple):
    """A program for each unknown.

    `proved` is that they are the shortest, or that there are none.
    """

    programs: Sequence[Program] = ()
    method: str = ""
    proved: bool = False
    reason: str = ""

    @property
    def settled(self) -> bool:
        return bool(self.programs) or self.proved


class Synthesis(Result):
    """Of `synthesize`.

    `program` is a `Program`, or a completed sketch. `shortest` says that no correct program has
    fewer bits, up to `depth` if one was given. `method` names what found it.
    """

    def __init__(
        self,
        status: Status,
        reason: str = "",
        program: Any = None,
        shortest: bool = False,
        method: str = "",
    ) -> None:
        super().__init__(status, reason)
        self.program, self.shortest, self.method = program, shortest, method

    def _details(self) -> list[str]:
        if self.program is None:
            return []
        size = f"{self.program.bits:.2f} bits, " if hasattr(self.program, "bits") else ""
        known = (
            ""
            if not size
            else "the shortest, "
            if self.shortest
            else "not known to be the shortest, "
        )
        return [
            *[f"  {line}" for line in str(self.program).splitlines()],
            f"  ({size}{known}by {self.method})",
        ]
