"""Getting, setting and deleting the items of any container."""

import operator
from collections import deque
from typing import Any

from solverlang.terms.build import add, eq, integer, lt, sub
from solverlang.tracer import calls, iteration, native, objects, sequences, splitting, tables, text
from solverlang.tracer.arithmetic import ONE
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.contents import SEQUENCES, sequence, slots_and_length
from solverlang.types.merging import merge
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    Symbolic,
    SymStr,
    SymTuple,
    Union,
    Value,
    python_type,
    wrap,
)


def get_item(container: Value, index: Value) -> Value:
    kind = type(container)
    if type(index) is int and (
        kind is tuple or kind is str or (kind is list and len(container) > 1)
    ):
        return container[index]
    if isinstance(container, type) or (kind.__module__ == "typing" and native.is_concrete(index)):
        return native.operate(operator.getitem, container, index)
    if method := objects.python_method(container, "__getitem__"):
        return calls.call(method, container, index)
    return builtin_item(container, index)


def builtin_item(container: Value, index: Value) -> Value:
    if (base := sequences.kind_of(container)) is not None:
        if type(index) is Union:
            return splitting.split(index, lambda option: builtin_item(container, option))
        items = sequences.items_of(splitting.narrowed(container))
        if type(index) is slice and base is not deque:
            return sequences.made(
                base, sequences.with_plain_step(index, lambda part: sequences.sliced(items, part))
            )
        slots, size = slots_and_length(items)
        return sequences.select(slots, sequences.position(index, size))
    if type(container) is Union or type(container) is SymAtom:
        return splitting.split(container, lambda option: get_item(option, index))
    if isinstance(container, dict):
        return tables.get_item(container, index)
    if type(container) is SymStr or (type(container) is str and not native.is_concrete(index)):
        return text.get_item(container, index)
    if (
        type(container) in (range, bytes)
        and isinstance(index, Scalar)
        and len(container) <= splitting.MOST_CASES
    ):
        return builtin_item(tuple(container), index)
    return native.operate(operator.getitem, container, index)


def set_item(container: Value, index: Value, value: Value) -> None:
    if type(container) is Union or type(container) is SymAtom:
        splitting.split(container, lambda option: set_item(option, index, value))
    elif method := objects.python_method(container, "__setitem__"):
        calls.call(method, container, index, value)
    else:
        set_builtin_item(container, index, value)


def set_builtin_item(container: Value, index: Value, value: Value) -> None:
    if isinstance(container, dict):
        tables.set_item(container, index, value)
    elif not isinstance(container, SEQUENCES):
        _change_natively("__setitem__", container, index, value)
    elif type(index) is slice:
        _splice(container, index, iteration.as_tuple(value))
    elif type(index) is int and contents.hidden(container) is None:
        current().touch(container)
        contents.base_of(container).__setitem__(container, index, value)
    else:
        slots, size = slots_and_length(contents.read(container))
        at = sequences.position(index, size, "assignment index out of range")
        changed = [merge(eq(at, integer(i)), value, slot) for i, slot in enumerate(slots)]
        sequences.replace(container, sequence(tuple(changed), size))


def _change_natively(name: str, container: Value, *args: Value) -> None:
    if not hasattr(python_type(container), name):
        raise TypeError(
            f"'{python_type(container).__name__}' object does not support changing items"
        )
    calls.call(getattr(type(container), name), container, *args)


def _splice(container: Any, part: slice, new: Value | None) -> None:
    items = contents.read(container)
    if part.step is not None and (isinstance(part.step, Symbolic) or part.step != 1):
        if type(items) is not tuple or type(new) is SymTuple or not native.is_concrete(part):
            splitting.refuse(
                "a slice with a step can be changed only if its shape is concrete; use a loop"
            )
        current().touch(container)
        list.__delitem__(container, part) if new is None else list.__setitem__(container, part, new)
        return
    start, count = sequences.slice_bounds(part, slots_and_length(items)[1])
    before, after = (
        sequences.sliced(items, slice(wrap(start))),
        sequences.sliced(items, slice(wrap(add(start, count)), None)),
    )
    sequences.replace(
        container,
        sequences.concatenated(sequences.concatenated(before, () if new is None else new), after),
    )


def delete_item(container: Value, index: Value) -> None:
    if type(container) is Union:
        splitting.split(container, lambda option: delete_item(option, index))
    elif method := objects.python_method(container, "__delitem__"):
        calls.call(method, container, index)
    else:
        delete_builtin_item(container, index)


def delete_builtin_item(container: Value, index: Value) -> None:
    if isinstance(container, dict):
        tables.delete_item(container, index)
    elif not isinstance(container, SEQUENCES):
        _change_natively("__delitem__", container, index)
    elif type(index) is slice:
        _splice(container, index, None)
    else:
        slots, size = slots_and_length(contents.read(container))
        at = sequences.position(index, size)
        kept = [merge(lt(integer(i), at), slots[i], slots[i + 1]) for i in range(len(slots) - 1)]
        sequences.replace(container, sequence(tuple(kept), sub(size, ONE)))
