"""The methods of lists, tuples and deques."""

from collections import deque
from typing import Any

from solverlang.tracer import iteration, sequence_operators, sequences, splitting, subscripts
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.symbolic import Value

items_of = intrinsic()(sequences.items_of)
as_tuple = intrinsic()(iteration.as_tuple)
intrinsic(tuple)(lambda items=(): as_tuple(items))
intrinsic(list)(lambda items=(): sequences.made(list, as_tuple(items)))
intrinsic(list.append)(sequences.append)
intrinsic(list.copy)(lambda items: sequences.made(list, items_of(items)))
for _kind in (list, deque, tuple):
    intrinsic(_kind.__getitem__)(subscripts.builtin_item)
    intrinsic(_kind.__len__)(lambda items: sequences.length(items_of(items)))
    intrinsic(_kind.__iter__)(lambda items: iteration.iterate(items_of(items)))
    intrinsic(_kind.__contains__)(
        lambda items, item: sequence_operators.contains(items_of(items), item)
    )
intrinsic(list.__setitem__, deque.__setitem__)(subscripts.set_builtin_item)
intrinsic(list.__delitem__, deque.__delitem__)(subscripts.delete_builtin_item)


@intrinsic()
def _fill(container: Any, items: Value, from_left: bool = False) -> None:
    """Replace the contents, dropping from the far end what a bounded deque has no room for."""
    if (room := getattr(container, "maxlen", None)) is not None:
        items = sequences.sliced(
            items, slice(room) if from_left or not room else slice(-room, None)
        )
    sequences.replace(container, items)


@intrinsic(deque)
def _deque(iterable: Value = (), maxlen: Value = None) -> Value:
    def make(room: int | None) -> Value:
        _fill(made := current().born(deque(maxlen=room)), as_tuple(iterable))
        return made

    return splitting.concretely(maxlen, make, "maxlen")


@intrinsic(list.pop, deque.pop)
def _pop(container: Any, index: Value = -1) -> Value:
    if type(index) is int and type(container) is list and contents.hidden(container) is None:
        current().touch(container)
        return container.pop(index)
    item = subscripts.builtin_item(container, index)
    if type(index) is int and index == -1:
        sequences.replace(container, sequences.without_last(items_of(container)))
    else:
        subscripts.delete_builtin_item(container, index)
    return item


intrinsic(deque.popleft)(lambda container: _pop(container, 0))
intrinsic(list.clear, deque.clear)(lambda container: _fill(container, ()))
intrinsic(deque.copy)(lambda container: _deque(container, container.maxlen))
intrinsic(list.__init__)(lambda container, items=(): _fill(container, as_tuple(items)))


@in_python(list.extend, deque.extend, shortcut=False)
def _extend(container: Any, items: Any) -> None:
    added = as_tuple(items)
    _fill(container, items_of(container) + added)


@in_python(list.__iadd__, deque.__iadd__, shortcut=False)
def _add_in_place(container: Any, items: Any) -> Any:
    _extend(container, items)
    return container


@in_python(list.__imul__, shortcut=False)
def _multiply_in_place(container: Any, times: int) -> Any:
    _fill(container, items_of(container) * times)
    return container


@in_python(deque.append, shortcut=False)
def _append(container: Any, item: Any) -> None:
    _fill(container, (*items_of(container), item))


@in_python(deque.appendleft, shortcut=False)
def _append_left(container: Any, item: Any) -> None:
    _fill(container, (item, *items_of(container)), True)


@in_python(deque.extendleft, shortcut=False)
def _extend_left(container: Any, items: Any) -> None:
    _fill(container, as_tuple(items)[::-1] + items_of(container), True)


@in_python(deque.rotate)
def _rotate(container: Any, n: int = 1) -> None:
    if items := items_of(container):
        cut = len(items) - n % len(items)
        _fill(container, items[cut:] + items[:cut])


@in_python(list.insert, deque.insert)
def _insert(container: Any, index: int, item: Any) -> None:
    items = items_of(container)
    if getattr(container, "maxlen", None) == len(items):
        raise IndexError("deque already at its maximum size")
    _fill(container, (*items[:index], item, *items[index:]))


@in_python(list.index, tuple.index, deque.index)
def _index(container: Any, wanted: Any, start: int = 0, stop: Any = None) -> int:
    items = items_of(container)
    first, end = len(items[:start]), len(items[:stop])
    for index, item in enumerate(items):
        if first <= index < end and (item,) == (wanted,):
            return index
    raise ValueError("the item is not in the sequence")


@in_python(list.count, tuple.count, deque.count)
def _count(container: Any, wanted: Any) -> int:
    total = 0
    for item in items_of(container):
        total += (item,) == (wanted,)
    return total


@in_python(list.remove, deque.remove)
def _remove(container: Any, wanted: Any) -> None:
    _pop(container, _index(container, wanted))


@in_python(list.reverse, deque.reverse)
def _reverse(container: Any) -> None:
    _fill(container, items_of(container)[::-1])


@in_python(list.sort)
def _sort(container: Any, *, key: Any = None, reverse: Any = False) -> None:
    _fill(container, tuple(sorted(items_of(container), key=key, reverse=reverse)))
