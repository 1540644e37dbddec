"""What a search returns."""

from typing import NamedTuple

from solverlang.grammar.program import Program
from solverlang.neural.network import Network


class Trial(NamedTuple):
    """A candidate, how long it trained before it was dropped, and its last validation error."""

    program: str
    steps: int
    validation_error: float


class Found(NamedTuple):
    """The candidate that validation chose. Nothing is claimed of those not tried.

    `metric` is "RMSE" or "error rate". `reused` names the library's modules in
    it, and `learned` its new ones: by their templates, until a library keeps them.
    """

    name: str
    network: Network
    metric: str
    validation_error: float
    test_error: float | None
    seconds: float
    reused: tuple[str, ...]
    learned: tuple[str, ...]
    trials: tuple[Trial, ...]

    @property
    def program(self) -> Program:
        return self.network.program

    def __repr__(self) -> str:
        test = "" if self.test_error is None else f", test error {self.test_error:.4g}"
        return f"<{self.name} = {self.program}: validation error {self.validation_error:.4g}{test}>"
