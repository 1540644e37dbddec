"""Everything that lifted code can write to. Each place has a `value` and a time of birth."""

import contextlib
from typing import Any, Protocol

from solverlang.types import contents
from solverlang.types.symbolic import UNBOUND, Value


class Place(Protocol):
    born: int
    value: Value


class Cell:
    """A local variable, or a piece of an iterator's state."""

    __slots__ = ("born", "value")

    def __init__(self, born: int, value: Value = UNBOUND) -> None:
        self.born, self.value = born, value


class Name:
    """An entry of a namespace: a global, or an attribute in an instance's `__dict__`."""

    __slots__ = ("born", "key", "owner")

    def __init__(self, born: int, owner: Any, key: str) -> None:
        self.born, self.owner, self.key = born, owner, key

    @property
    def value(self) -> Value:
        return self.owner.get(self.key, UNBOUND)

    @value.setter
    def value(self, value: Value) -> None:
        if value is UNBOUND:
            self.owner.pop(self.key, None)
        else:
            self.owner[self.key] = value


class Slot(Name):
    """An attribute that a descriptor stores, or the contents of a closure's cell."""

    __slots__ = ()

    @property
    def value(self) -> Value:
        try:
            return object.__getattribute__(self.owner, self.key)
        except (AttributeError, ValueError):
            return UNBOUND

    @value.setter
    def value(self, value: Value) -> None:
        if value is not UNBOUND:
            object.__setattr__(self.owner, self.key, value)
        else:
            with contextlib.suppress(AttributeError):
                object.__delattr__(self.owner, self.key)


class ClassAttribute(Name):
    __slots__ = ()

    @property
    def value(self) -> Value:
        return vars(self.owner).get(self.key, UNBOUND)

    @value.setter
    def value(self, value: Value) -> None:
        if value is not UNBOUND:
            type.__setattr__(self.owner, self.key, value)
        elif self.key in vars(self.owner):
            type.__delattr__(self.owner, self.key)


class Contents(Name):
    """All that a list, deque, dict or set holds. `touches` counts the times it may have changed."""

    __slots__ = ("touches",)

    def __init__(self, born: int, owner: Any, key: str) -> None:
        super().__init__(born, owner, key)
        self.touches = 0

    @property
    def value(self) -> Value:
        return contents.read(self.owner)

    @value.setter
    def value(self, value: Value) -> None:
        contents.write(self.owner, value)
