"""The contents of lists, deques, dicts and sets, as immutable values that can be merged.

A container keeps its identity when its shape becomes symbolic: it then holds one `Hidden`
item, which stands for all its contents.
"""

from collections import deque
from typing import Any

from solverlang.terms.build import integer
from solverlang.terms.term import TRUE, Term
from solverlang.types.symbolic import Entry, Symbolic, SymTuple, Table, Value, inherits

SEQUENCES = (list, deque)
TABLES = (dict, set, frozenset)


class Hidden(Symbolic):
    __slots__ = ("contents",)
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, contents: SymTuple | Table) -> None:
        self.contents = contents

    def __repr__(self) -> str:
        return f"*{self.contents!r}"


def base_of(container: Any) -> Any:
    """The C class that stores the items, so that a subclass's own methods are not run."""
    kind = type(container)
    if kind is list or kind is dict:
        return kind
    return next(c for c in kind.__mro__ if c.__module__ in ("builtins", "collections") and _in_c(c))


def _in_c(kind: type) -> bool:
    return not hasattr(kind.__init__, "__code__")  # type: ignore[misc]


def hidden(container: Any) -> Any:
    """The container's symbolic contents, or None if its shape is concrete."""
    base = base_of(container)
    if base.__len__(container) == 1:
        (item,) = base.__iter__(container)
        if type(item) is Hidden:
            return item.contents
    return None


def read(container: Any) -> Value:
    """A tuple or SymTuple for a sequence; a Table for a dict or set."""
    if (contents := hidden(container)) is not None:
        return contents
    base = base_of(container)
    if isinstance(container, SEQUENCES):
        return tuple(base.__iter__(container))
    if isinstance(container, dict):
        return Table(tuple([Entry(TRUE, key, value) for key, value in base.items(container)]))
    return Table(tuple([Entry(TRUE, key, None) for key in base.__iter__(container)]))


def is_plain_key(key: Value) -> bool:
    """Whether Python itself can hash and compare this key."""
    if isinstance(key, tuple | frozenset):
        return all(map(is_plain_key, key))
    if hasattr(type(key), "__dataclass_fields__") and not inherits(type(key), "__eq__"):
        return all(is_plain_key(getattr(key, name)) for name in key.__dataclass_fields__)
    return not isinstance(key, Symbolic)


def write(container: Any, contents: Value) -> Any:
    """Replace what the container holds, and return it."""
    base = base_of(container)
    base.clear(container)
    if isinstance(container, SEQUENCES):
        base.extend(container, contents if type(contents) is tuple else [Hidden(contents)])
        return container
    plain = all(entry.present is TRUE and is_plain_key(entry.key) for entry in contents.entries)
    for _, key, value in contents.entries if plain else [(TRUE, Hidden(contents), None)]:
        if isinstance(container, dict):
            base.__setitem__(container, key, value)
        else:
            base.add(container, key)
    return container


def sequence(slots: tuple[Value, ...], length: Term) -> Value:
    """The first `length` slots, as a plain tuple if that number is known."""
    if length.low == length.high:
        return slots[: max(0, length.low)]
    slots = slots if length.high >= len(slots) else slots[: max(0, length.high)]
    return SymTuple(slots, length) if slots else ()


def slots_and_length(items: Value) -> tuple[tuple[Value, ...], Term]:
    if type(items) is SymTuple:
        return items.slots, items.length
    return tuple(items), integer(len(items))
