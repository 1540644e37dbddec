"""What synthesis returns."""

from typing import Any

from solverlang.queries.results import Result, Status


class Synthesis(Result):
    """Of `synthesize`.

    `program` is a `Program`, or a completed sketch. `shortest` says that no correct program has
    fewer bits, up to `depth` if one was given. `method` names what found it.
    """

    def __init__(
        self, status: Status, reason: str = "", program: Any = None, shortest: bool = False, method: str = ""
    ) -> None:
        super().__init__(status, reason)
        self.program, self.shortest, self.method = program, shortest, method

    def _details(self) -> list[str]:
        if self.program is None:
            return []
        size = f"{self.program.bits:.2f} bits, " if hasattr(self.program, "bits") else ""
        known = "" if not size else "the shortest, " if self.shortest else "not known to be the shortest, "
        return [*[f"  {line}" for line in str(self.program).splitlines()], f"  ({size}{known}by {self.method})"]
