"""Iterators whose state is in logged cells, so that each path has its own position."""

from abc import ABC, abstractmethod
from collections import abc, deque
from collections.abc import Callable
from enum import EnumType
from time import monotonic
from typing import Any

from solverlang.terms.build import all_of, eq, integer, le, lt, not_
from solverlang.terms.sorts import INT
from solverlang.terms.term import TRUE, variable
from solverlang.tracer import calls, control, objects, operators, sequences, splitting, tables
from solverlang.tracer.places import Contents
from solverlang.tracer.state import EXHAUSTED, current
from solverlang.types import contents
from solverlang.types.contents import TABLES, slots_and_length
from solverlang.types.symbolic import (
    Entry,
    Sentinel,
    SymAtom,
    Symbolic,
    SymStr,
    Union,
    Value,
    python_type,
)

DONE = Sentinel("done")
SET_ORDER = "the order of a set"
Body = Callable[[Value], Any]


class Iterator(ABC):
    """Can be pulled one item at a time, or can push all its items into a loop's body."""

    python: Any = abc.Iterator
    cleans_up = False  # whether it has `finally` blocks that closing it would run

    def close(self) -> None:  # noqa: B027
        """Finish early."""

    @abstractmethod
    def step(self) -> Value:
        """The next item, or DONE."""

    def each(self, body: Body) -> None:
        item = current().cell(None)

        def advance() -> Value:
            current().write(item, self.step())
            return operators.compare("IsNot", item.value, DONE)

        control.while_(advance, lambda: body(splitting.narrowed(item.value)), None, endless=True)


class _OverSequence(Iterator):
    """Reads its sequence afresh at each step, since a list may change while it is looped over."""

    def __init__(self, source: Value) -> None:
        self._source, self._position = source, current().cell(0)
        self._held = contents.read(source) if isinstance(source, deque) else None

    def _advance(self, on_end: Callable[[Any], Any]) -> Value:
        source, index = self._source, self._position.value
        if self._held is not None:
            resized = operators.compare(
                "NotEq", *map(sequences.length, (self._held, contents.read(source)))
            )
            current().raise_if(
                operators.truth(resized), RuntimeError, "deque mutated during iteration"
            )
        current().write(self._position, operators.binary("Add", index, 1))
        if type(index) is int and (
            type(source) in (tuple, str, range) or (type(source) is list and len(source) > 1)
        ):
            return source[index] if source[index : index + 1] else on_end(TRUE)
        slots, size = slots_and_length(
            sequences.items_of(source) if sequences.is_sequence(source) else source
        )
        at = sequences.index_term(index)
        on_end(TRUE if at.low >= len(slots) else le(size, at))
        return sequences.select(slots, at)

    def step(self) -> Value:
        return current().join(
            EXHAUSTED, lambda: self._advance(lambda end: control.leave_if(end, EXHAUSTED, DONE))
        )

    def each(self, body: Body) -> None:
        def turns() -> None:
            deadline = current().deadline
            while True:
                deadline.check()
                body(self._advance(lambda end: control.leave_if(end, EXHAUSTED)))

        current().join(EXHAUSTED, turns)


class _OverTable(Iterator):
    def __init__(self, table: Any, item: Callable[[Entry], Value]) -> None:
        self._table, self._item, self._position = table, item, current().cell(0)
        self._shape = [entry.present for entry in tables.entries(table)]

    def _entries(self) -> tuple[Entry, ...]:
        entries = tables.entries(self._table)
        if [entry.present for entry in entries] != self._shape:
            splitting.refuse(
                "a dict or set may change size while it is looped over; loop over a list of it"
            )
        return entries

    def step(self) -> Value:
        def take(start: int) -> Value:
            def search() -> Value:
                for index, entry in list(enumerate(self._entries()))[start:]:
                    current().write(self._position, index + 1)
                    control.leave_if(entry.present, EXHAUSTED, self._item(entry))
                return DONE

            return current().join(EXHAUSTED, search)

        return splitting.concretely(self._position.value, take, "an iterator's position")

    def each(self, body: Body) -> None:
        def turns(start: int) -> None:
            trace, entries = current(), self._entries()
            changes: Any = trace.place(Contents, self._table)
            for index in range(start, len(entries)):
                before = changes.touches
                trace.write(self._position, index + 1)
                entry = entries[index]
                trace.branch(entry.present, lambda entry=entry: body(self._item(entry)), None)  # type: ignore[misc]
                if changes.touches != before:
                    entries = self._entries()

        splitting.concretely(self._position.value, turns, "an iterator's position")


class _Borrowed(Iterator):
    """An iterator of Python's own, which is read once and remembered."""

    def __init__(self, source: Any) -> None:
        self._source, self._items, self._position = source, list[Value](), current().cell(0)
        self._position.born = 0

    def step(self) -> Value:
        def take(index: int) -> Value:
            while len(self._items) <= index:
                self._items.append(next(self._source, DONE))
            current().write(self._position, index + 1)
            return self._items[index]

        return splitting.concretely(self._position.value, take, "an iterator's position")

    def each(self, body: Body) -> None:
        def turns() -> None:
            while True:
                current().deadline.check()
                item = self.step()
                control.leave_if(operators.truth(operators.compare("Is", item, DONE)), EXHAUSTED)
                body(splitting.narrowed(item))

        current().join(EXHAUSTED, turns)


def _next_or_done(method: Any, source: Any) -> Any:
    try:
        return method(source)
    except StopIteration:
        return DONE


class _ByMethod(Iterator):
    def __init__(self, source: Any) -> None:
        self._source = source

    def step(self) -> Value:
        return calls.call(_next_or_done, type(self._source).__next__, self._source)


class SymRange(Symbolic):
    """A range with a symbolic start or stop."""

    __slots__ = ("start", "step", "stop")
    python = range

    def __init__(self, start: Value, stop: Value, step: int) -> None:
        self.start, self.stop, self.step = start, stop, step

    def attribute(self, name: str) -> Value:
        return getattr(self, name)

    def length(self) -> Value:
        return calls.call(_range_length, self)


def _range_length(span: Any) -> Any:
    return max(0, -((span.start - span.stop) // span.step))


def in_range(span: Any, number: Any) -> Any:
    inside = span.start <= number < span.stop if span.step > 0 else span.stop < number <= span.start
    return inside and (span.step == 1 or (int(number) - span.start) % span.step == 0)


def _counting(span: Any) -> Any:
    number = span.start
    while number < span.stop if span.step > 0 else number > span.stop:
        yield number
        number += span.step


def _characters(text: Any) -> Any:
    index = 0
    while index < len(text):
        yield text[index]
        index += 1


def _by_index(source: Any) -> Any:
    index = 0
    while True:
        try:
            item = source[index]
        except IndexError:
            return
        yield item
        index += 1


def _in_any_order(members: Any) -> Value:
    """A symbolic set's members. Python's order depends on hashes, so every order is allowed."""
    slots, size = slots_and_length(as_tuple(unordered(members)))
    places = [variable("order of a set", INT, 0, len(slots) - 1) for _ in slots]
    trace = current()
    for index, place in enumerate(places):
        apart = all_of(not_(eq(place, earlier)) for earlier in places[:index])
        inside = eq(lt(place, size), lt(integer(index), size))
        trace.end_if(not_(all_of([apart, inside])), trace.endings.excluded, SET_ORDER)
    return contents.sequence(tuple([sequences.select(slots, place) for place in places]), size)


def unordered(source: Value) -> Value:
    """An iterable for a consumer whose result does not depend on the order."""
    return (
        _OverTable(source, lambda entry: entry.key)
        if isinstance(source, set | frozenset)
        else source
    )


def iterate(source: Value) -> Value:
    """`iter(source)`."""
    if isinstance(source, Iterator):
        return source
    if method := objects.python_method(source, "__iter__"):
        if not isinstance(source, EnumType):
            return splitting.split(calls.call(method, source), _as_iterator)
        source = tuple(source)
    if sequences.is_sequence(source) or type(source) in (str, range, bytes):
        return _OverSequence(splitting.narrowed(source))
    if type(source) is Union or type(source) is SymAtom:
        return splitting.split(source, iterate)
    if type(source) is tables.View:
        return _OverTable(source.owner, source.item)
    if isinstance(source, set | frozenset) and contents.hidden(source) is not None:
        return _OverSequence(_in_any_order(source))
    if isinstance(source, TABLES):
        return _OverTable(source, lambda entry: entry.key)
    if type(source) is SymRange or type(source) is SymStr:
        return calls.call(_counting if type(source) is SymRange else _characters, source)
    if isinstance(source, Symbolic):
        if hasattr(source, "attribute"):
            sequences.length(source)
        raise TypeError(f"'{python_type(source).__name__}' object is not iterable")
    if objects.python_method(source, "__getitem__") and not hasattr(source, "__iter__"):
        return calls.call(_by_index, source)
    return _as_iterator(iter(source))


def _as_iterator(source: Value) -> Iterator:
    if isinstance(source, Iterator):
        return source
    if objects.python_method(source, "__next__"):
        return _ByMethod(source)
    if isinstance(source, Symbolic) or not hasattr(source, "__next__"):
        raise TypeError(f"'{python_type(source).__name__}' object is not an iterator")
    borrowed: Iterator = current().borrowed.setdefault(id(source), _Borrowed(source))
    return borrowed


def step(iterator: Value) -> Value:
    return splitting.split(iterator, lambda option: _as_iterator(option).step())


def each(source: Value, body: Body) -> None:
    if type(source) in (tuple, range, str):
        deadline = current().deadline
        for item in source:
            if monotonic() > deadline.end:
                deadline.check()
            body(item)
    else:
        splitting.split(iterate(source), lambda iterator: iterator.each(body))


def as_tuple(source: Value) -> Value:
    """All the items of an iterable, as a tuple or SymTuple."""
    if sequences.is_sequence(source) and not objects.python_method(source, "__iter__"):
        return sequences.items_of(splitting.narrowed(source))
    if type(source) in (str, range):
        return tuple(source)
    items = current().born([])
    each(source, lambda item: sequences.append(items, item))
    return contents.read(items)
