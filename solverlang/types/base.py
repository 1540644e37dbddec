"""The protocol that every type of unknown follows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from solverlang.errors import AnnotationError, InputError
from solverlang.terms.term import Term
from solverlang.types.symbolic import Value


class Constraints(Protocol):
    """Where a type states what its fresh values satisfy."""

    def assume(self, condition: Term) -> None: ...

    def refine(self, predicate: Callable[[Any], Any], value: Value) -> None: ...


class Prior:
    """In `Annotated[T, Prior(bits)]`: what a hole or an input of type T costs.

    `bits` is a number, or a function from the value to a number.
    """

    def __init__(self, bits: float | Callable[[Any], float]) -> None:
        if not callable(bits) and not 0 <= bits < math.inf:
            raise AnnotationError(f"a prior costs a finite number of bits from 0 up, not {bits!r}")
        self.bits = bits


class Type(ABC):
    """A set of Python values, read from an annotation.

    Merging and decoding need no type, because symbolic values carry their own shape.
    """

    name: str
    python: Any = object  # the class of its values, if they share one
    mutable = False  # whether a value, or a part of one, can be changed in place
    size: int | None = None  # how many values there are; None if infinitely many
    unknowns: float = 1  # about how many terms a fresh value takes

    def __repr__(self) -> str:
        return self.name

    @abstractmethod
    def fresh(self, name: str, constraints: Constraints) -> Value:
        """A symbolic value that can be any value of this type."""

    @abstractmethod
    def convert(self, value: Any) -> Any:
        """A value of this type from a plain or JSON spelling of it. Raises ValueError if none."""

    @abstractmethod
    def admits(self, value: Value) -> bool:
        """Whether a value that is no Union has the right classes. Bounds are not looked at."""

    def values(self) -> Iterator[Any]:
        """Every value, for a type that has a size."""
        raise AnnotationError(f"{self} has too many values to list")

    def to_json(self, value: Any) -> Any:
        return value

    @property
    def flat_bits(self) -> float | None:
        """What every value costs, if they all cost the same."""
        return None if self.size is None else math.log2(self.size)

    def bits(self, value: Value) -> Any:
        """The description length of a value. The tracer lifts this, so it also reads unknowns."""
        return self.flat_bits

    def checked(self, value: Any, what: str) -> Any:
        try:
            return self.convert(value)
        except (ValueError, TypeError, KeyError, OverflowError, ZeroDivisionError):
            raise InputError(f"{what} must be {self}, not {value!r}") from None


def require(condition: object) -> None:
    if not condition:
        raise ValueError
