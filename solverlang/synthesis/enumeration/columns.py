"""How each type's values are held in numpy arrays."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from solverlang.terms.batch import Array, dtype_of, has_lanes
from solverlang.terms.sorts import INT, Sort
from solverlang.types.base import Type
from solverlang.types.decoding import snapshot
from solverlang.types.symbolic import sort_of
from solverlang.types.wrapping import Wrapping

LARGEST = 1 << 62


def has_large(values: Iterable[Any]) -> bool:
    """Whether some integer is too large for an array of numbers."""
    return any(type(value) is int and abs(value) >= LARGEST for value in values)


class Numbers:
    """Booleans, integers and bit-vectors, as themselves."""

    def __init__(self, python: type) -> None:
        self.python, self.sort = python, sort_of(python)
        self.dtype = dtype_of(self.sort)

    def encode(self, values: Sequence[Any]) -> Array:
        """Integers that are too large come back as objects."""
        if self.sort.width:
            return np.array([int(value) % (1 << self.sort.width) for value in values], self.dtype)
        if self.sort is INT and any(abs(value) >= LARGEST for value in values):
            return np.array(values, object)
        return np.array(values, self.dtype)

    def decode(self, codes: Array) -> list[Any]:
        values: list[Any] = codes.tolist()
        return list(map(self.python, values)) if self.sort.width else values


class Objects:
    """Any other values, as numbers that stand for them. Equal values get one number."""

    dtype = np.dtype(np.int32)
    sort: Sort | None = None

    def __init__(self) -> None:
        self.values: list[Any] = [None]
        self._codes: dict[Any, int] = {(type(None), None): 0}
        self._mutable = False

    def _key(self, value: Any) -> Any:
        kind = type(value)
        if kind is list or kind is tuple:
            self._mutable |= kind is list
            return kind, tuple(
                value if all(type(item) is int for item in value) else map(self._key, value)
            )
        if kind.__hash__ is None or kind is float:
            self._mutable |= kind is not float
            return kind, repr(value)
        return kind, value

    def encode(self, values: Sequence[Any]) -> Array:
        codes, known = self._codes, self.values
        keys = (
            values
            if set(map(type, values)) == {str}
            else [v if type(v) is str else self._key(v) for v in values]
        )
        new = {key: value for key, value in zip(keys, values, strict=True) if key not in codes}
        codes.update(zip(new, itertools.count(len(known))))
        known += new.values()
        return np.fromiter(map(codes.__getitem__, keys), self.dtype, len(values))

    def decode(self, codes: Array) -> list[Any]:
        """Mutable values are copies, so that a rule which changes its argument does no harm."""
        known = self.values
        values = [known[code] for code in codes.tolist()]
        if self._mutable:
            return [
                v.copy() if type(v) is list and (not v or type(v[0]) is int) else snapshot(v)
                for v in values
            ]
        return values


Column = Numbers | Objects


def column_for(kind: Type, objects: Objects, large: bool = False) -> Column:
    python = kind.python
    numeric = python is bool or (python is int and not large) or issubclass(python, Wrapping)
    return Numbers(python) if numeric and has_lanes(sort_of(python)) else objects
