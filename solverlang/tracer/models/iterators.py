"""Builtins that make and use iterators."""

from collections.abc import Iterator
from typing import Any

from solverlang.tracer import calls, iteration, objects, sequences, splitting
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.iteration import DONE
from solverlang.types.contents import slots_and_length
from solverlang.types.symbolic import Sentinel, Symbolic, Value, wrap

_MISSING: Any = Sentinel("no argument")
step = intrinsic()(iteration.step)
iterate = intrinsic()(iteration.iterate)


@intrinsic(range)
def _range(*args: Value) -> Value:
    numbers = [wrap(sequences.index_term(arg)) for arg in args]
    if not any(isinstance(number, Symbolic) for number in numbers):
        return range(*numbers)
    start, stop, stride = [0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]
    return splitting.concretely(
        stride,
        lambda plain: iteration.SymRange(start, stop, range(0, 0, plain).step),
        "a range's step",
    )


def _until(function: Any, sentinel: Any) -> Iterator[Any]:
    while (item := function()) != sentinel:
        yield item


@in_python(iter, shortcut=False)
def _iter(source: Any, sentinel: Any = _MISSING) -> Any:
    return iterate(source) if sentinel is _MISSING else _until(source, sentinel)


@in_python(next, shortcut=False)
def _next(iterator: Any, default: Any = _MISSING) -> Any:
    item = step(iterator)
    if item is not DONE:
        return item
    if default is _MISSING:
        raise StopIteration
    return default


def _numbered(items: Any, number: int) -> Iterator[Any]:
    for item in items:
        yield number, item
        number += 1


@in_python(enumerate, shortcut=False)
def _enumerate(iterable: Any, start: int = 0) -> Any:
    return _numbered(iterate(iterable), int(start))


def _zipped(iterators: Any, strict: bool) -> Iterator[Any]:
    if not iterators:
        return
    for first in iterators[0]:
        row = (first,)
        for other in iterators[1:]:
            item = step(other)
            if item is DONE:
                if strict:
                    raise ValueError("zip() arguments have different lengths")
                return
            row += (item,)  # type: ignore[assignment]
        yield row
    if strict and any([step(other) is not DONE for other in iterators[1:]]):
        raise ValueError("zip() arguments have different lengths")


@in_python(zip, shortcut=False)
def _zip(*iterables: Any, strict: bool = False) -> Any:
    return _zipped(tuple([iterate(iterable) for iterable in iterables]), strict)


@in_python(map, shortcut=False)
def _map(function: Any, first: Any, *others: Any) -> Any:
    if others:
        return (function(*row) for row in zip(first, *others))  # noqa: B905
    return (function(item) for item in first)


@in_python(filter, shortcut=False)
def _filter(function: Any, items: Any) -> Any:
    return (item for item in items if (item if function is None else function(item)))


def _backwards(items: Any, size: int, most: int) -> Iterator[Any]:
    for index in range(most - 1, -1, -1):
        if index < size and index < len(items):
            yield items[index]


def _counting_down(items: Any) -> Iterator[Any]:
    index = len(items)
    while index > 0:
        index -= 1
        yield items.start + index * items.step if isinstance(items, range) else items[index]


@intrinsic(reversed)
def _reversed(items: Value) -> Value:
    if method := objects.python_method(items, "__reversed__"):
        return calls.call(method, items)
    if type(items) in (range, str, tuple):
        return iteration.iterate(items[::-1])
    if isinstance(items, dict) or type(items).__name__ == "View":
        items = iteration.as_tuple(items)
    if sequences.is_sequence(items):
        size = sequences.length(items)
        return calls.call(
            _backwards, items, size, len(slots_and_length(sequences.items_of(items))[0])
        )
    if isinstance(items, set | frozenset | iteration.Iterator):
        raise TypeError("this object is not reversible")
    return calls.call(_counting_down, items)
