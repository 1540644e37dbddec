"""From a symbolic value and a model to a plain Python value."""

import copy
from collections.abc import Callable
from enum import Enum
from typing import Any

from solverlang.terms.build import all_of, eq
from solverlang.terms.rewriting import Model
from solverlang.terms.term import Term, const
from solverlang.types import contents
from solverlang.types.functions import SolvedFunction, SymFunction
from solverlang.types.merging import attributes
from solverlang.types.symbolic import (
    Entry,
    Scalar,
    Symbolic,
    SymTuple,
    Table,
    Union,
    Value,
    inherits,
    wrap,
)

_ATOMIC = (int, str, bool, float)


def copied(value: Value, convert: Callable[[Value], Value], memo: dict[int, Value]) -> Value:
    """A container or an instance with each part converted; anything else as it is."""
    kind = type(value)
    if id(value) in memo:
        return memo[id(value)]
    if isinstance(value, tuple):
        return tuple.__new__(kind, [convert(item) for item in value])
    if kind is frozenset:
        return frozenset(contents.write(set(), convert(contents.read(value))))
    if isinstance(value, contents.SEQUENCES + contents.TABLES):
        result = memo[id(value)] = copy.copy(value)
        return contents.write(result, convert(contents.read(value)))
    if callable(value) or isinstance(value, Enum | Symbolic) or not inherits(kind, "__new__"):
        return value
    if not (stored := attributes(value)):
        return value
    result = memo[id(value)] = object.__new__(kind)
    for name, part in stored.items():
        object.__setattr__(result, name, convert(part))
    return result


def snapshot(value: Value) -> Value:
    """A deep copy that later writes, and their undoing, leave alone."""
    memo: dict[int, Value] = {}

    def convert(part: Value) -> Value:
        if type(part) in _ATOMIC:
            return part
        if type(part) is SymTuple:
            return SymTuple(convert(part.slots), part.length)
        if type(part) is Union:
            return Union([(guard, convert(option)) for guard, option in part.options])
        if type(part) is Table:
            return Table(tuple(Entry(p, key, convert(item)) for p, key, item in part.entries))
        return copied(part, convert, memo)

    return convert(value)


class Decoder:
    """Decodes values under one model, and notes which terms decided them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.met_table = self.met_function = False
        self._read: dict[Term, Any] = {}
        self._memo: dict[int, Value] = {}

    def _value(self, term: Term) -> Any:
        value = self._read[term] = self.model[term]
        return value

    def __call__(self, value: Value) -> Any:
        if isinstance(value, Scalar):
            return wrap(const(self._value(value.term), value.term.sort), value.python)
        if type(value) is SymTuple:
            return self(value.slots[: self._value(value.length)])
        if type(value) is Union:
            return self(next(option for guard, option in value.options if self._value(guard)))
        if type(value) is Table:
            self.met_table = True
            return Table(
                tuple(
                    Entry(const(True, present.sort), self(key), self(item))
                    for present, key, item in value.entries
                    if self._value(present)
                )
            )
        if type(value) is SymFunction:
            self.met_function = True
            return SolvedFunction(value, self.model.functions.get(value.symbol))
        return copied(value, self, self._memo)

    def agreement(self) -> Term:
        """True of just the models under which everything decoded so far is the same."""
        return all_of(eq(term, const(value, term.sort)) for term, value in self._read.items())


def canonical(value: Any) -> Any:
    """A hashable form of a plain value, which ignores only the order of dicts and sets."""
    if isinstance(value, contents.TABLES):
        return frozenset(map(canonical, value.items() if isinstance(value, dict) else value))
    if isinstance(value, (tuple, *contents.SEQUENCES)):
        return type(value), *map(canonical, value)
    return (
        (type(value), canonical(attributes(value)))
        if hasattr(value, "__dataclass_fields__")
        else repr(value)
    )
