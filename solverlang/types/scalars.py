"""Types whose unknowns are one term."""

import math
from collections.abc import Iterator
from enum import Enum
from fractions import Fraction
from typing import Any

from solverlang.errors import AnnotationError
from solverlang.terms.build import eq, integer
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import atom_variable, variable
from solverlang.types.base import Constraints, Type, require
from solverlang.types.functions import SymFunction
from solverlang.types.merging import merge_all
from solverlang.types.symbolic import (
    SymAtom,
    Symbolic,
    Value,
    is_atom,
    python_type,
    sort_of,
    wrap,
)
from solverlang.types.wrapping import Wrapping


class BoolType(Type):
    name, size, python = "bool", 2, bool

    def fresh(self, name: str, constraints: Constraints) -> Value:
        return wrap(variable(name, BOOL))

    def convert(self, value: Any) -> bool:
        require(value in (True, False))
        return bool(value)

    def admits(self, value: Value) -> bool:
        return python_type(value) is bool

    def values(self) -> Iterator[bool]:
        return iter((False, True))


class IntType(Type):
    """Python's integers or wrapping ones, between two bounds that may be infinite."""

    def __init__(self, python: Any = int, low: Any = -math.inf, high: Any = math.inf) -> None:
        self.python = python
        self._whole = (-math.inf, math.inf) if python is int else (python.least, python.greatest)
        self.low: Any = max(low, self._whole[0])
        self.high: Any = min(high, self._whole[1])
        self.name = python.__name__
        if (self.low, self.high) != self._whole:
            self.name += f" from {self.low} to {self.high}"
        if self.low > self.high:
            raise AnnotationError(f"there is no {self.name}")
        if isinstance(self.low, int) and isinstance(self.high, int):
            self.size = self.high - self.low + 1

    def fresh(self, name: str, constraints: Constraints) -> Value:
        if self.low == self.high:
            return self.python(self.low)
        value = wrap(variable(name, sort_of(self.python), self.low, self.high), self.python)
        if self.python is not int and (self.low, self.high) != self._whole:
            constraints.refine(self._within, value)
        return value

    def _within(self, value: int) -> bool:
        return bool(self.low <= value <= self.high)

    def convert(self, value: Any) -> Any:
        require(not isinstance(value, str) and value == int(value) and self._within(value))
        return self.python(value)

    def admits(self, value: Value) -> bool:
        kind = python_type(value)
        if self.python is not int:
            return kind is self.python
        return issubclass(kind, int) and not issubclass(kind, Wrapping)

    def values(self) -> Iterator[Any]:
        return map(self.python, range(self.low, self.high + 1))

    def to_json(self, value: Any) -> int:
        return int(value)

    def bits(self, value: Value) -> Any:
        if self.size is not None:
            return self.flat_bits
        size = abs(value)  # Elias's gamma code, with a sign
        return 1 + sum([2 if size >= 1 << digits else 0 for digits in range(64)])


class RealType(Type):
    """Fractions, or IEEE 754 doubles. A Fraction costs what a real costs in Ellis et al."""

    def __init__(self, python: type) -> None:
        self.python, self.name = python, python.__name__

    def fresh(self, name: str, constraints: Constraints) -> Value:
        return wrap(variable(name, sort_of(self.python)))

    def convert(self, value: Any) -> Any:
        return self.python(value)

    def admits(self, value: Value) -> bool:
        return python_type(value) in (self.python, int)

    def to_json(self, value: Any) -> str:
        return str(value)

    @property
    def flat_bits(self) -> float:
        return 10.0 if self.python is Fraction else 64.0


class StrType(Type):
    python = str

    def __init__(self, least: int = 0, most: float = math.inf) -> None:
        self.least, self.most = least, most
        self.name = (
            "str" if (least, most) == (0, math.inf) else f"str of {least} to {most} characters"
        )

    def fresh(self, name: str, constraints: Constraints) -> Value:
        return wrap(variable(name, sort_of(str), self.least, self.most))

    def convert(self, value: Any) -> Any:
        require(isinstance(value, str) and self.least <= len(value) <= self.most)
        return value

    def admits(self, value: Value) -> bool:
        return type(value) is SymAtom or issubclass(python_type(value), str)

    def bits(self, value: Value) -> Any:
        return 8 * (len(value) + 1)


class ChoiceType(Type):
    """A few constants: an Enum, a Literal, or None."""

    def __init__(self, name: str, options: tuple[Any, ...]) -> None:
        if not options:
            raise AnnotationError(f"{name} has no values")
        self.name, self.options, self.size = name, options, len(options)
        self._spellings = {
            key: option for option in options for key in (self.to_json(option), option)
        }

    def fresh(self, name: str, constraints: Constraints) -> Value:
        if len(self.options) == 1:
            return self.options[0]
        if all(map(is_atom, self.options)):
            return SymAtom(atom_variable(name, self.options))
        index = variable(name, INT, 0, len(self.options) - 1)
        return merge_all([(eq(index, integer(i)), v) for i, v in enumerate(self.options)])

    def convert(self, value: Any) -> Any:
        require(value in self._spellings)
        return self._spellings[value]

    def admits(self, value: Value) -> bool:
        if type(value) is SymAtom:
            return any(map(is_atom, self.options))
        if isinstance(value, Symbolic):
            return python_type(value) in map(type, self.options)
        return type(value) in map(type, self.options) and value in self.options

    def values(self) -> Iterator[Any]:
        return iter(self.options)

    def to_json(self, value: Any) -> Any:
        return value.name if isinstance(value, Enum) else value


class FunctionType(Type):
    def __init__(self, parameters: list[Type], result: Type) -> None:
        self.name = f"Callable[{parameters}, {result}]"
        self.classes = [part.python for part in (*parameters, result)]
        self.parameters, self.result = parameters, result

    def fresh(self, name: str, constraints: Constraints) -> Value:
        names = [part.name for part in (*self.parameters, self.result)]
        if not self.parameters or names != [python.__name__ for python in self.classes]:
            raise AnnotationError(
                f"{name}: an unknown function takes and returns bool, int, Fraction, float, str "
                f"or wrapping integers without bounds, so it cannot be {self}"
            )
        return SymFunction(name, tuple(self.classes[:-1]), self.classes[-1])

    def convert(self, value: Any) -> Any:
        require(callable(value))
        return value

    def admits(self, value: Value) -> bool:
        return callable(value) or type(value) is SymFunction
