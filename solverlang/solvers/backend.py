"""The protocol between solverlang and a solver."""

import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from solverlang.solvers.theories import Theory
from solverlang.terms.rewriting import Model
from solverlang.terms.term import Term


class Undecided(Exception):
    """The solver gave up. The message is its reason."""


class Backend(ABC):
    """One solver's state for one problem.

    An instance lives in a worker process that is killed at the deadline, so it keeps no time
    itself. The class is also imported by the user's process: import the solver in `__init__`.
    """

    package: ClassVar[str] = ""  # the module to import, and what to pip install if it differs
    install: ClassVar[str] = ""
    supports: ClassVar[frozenset[Theory]] = frozenset(Theory) - {Theory.HORN}

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        """Start a problem that uses these theories and no others."""
        self.name, self.theories = name, theories

    @classmethod
    def installed(cls) -> bool:
        return not cls.package or importlib.util.find_spec(cls.package) is not None

    @abstractmethod
    def add(self, formulas: Sequence[Term]) -> None:
        """Assert Boolean terms, and the bounds of the integer variables in them."""

    @abstractmethod
    def check(self, assumptions: Sequence[Term]) -> bool:
        """Whether the assertions and these Boolean terms have a model. May raise Undecided."""

    @abstractmethod
    def model(self) -> Model:
        """After a True check: values for the variables and functions seen so far."""

    def core(self, assumptions: Sequence[Term]) -> list[Term]:
        """After a False check: enough of its assumptions to keep it False."""
        return list(assumptions)

    def minimize(self, objective: Term, seconds: float) -> bool | None:
        """Let the solver's own optimiser, if it has one, prepare a model with a low objective.

        Returns True if that model is proved optimal, False if it is only a candidate, and
        None if there is no such model. The process is killed soon after so many seconds.
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector would not."""
