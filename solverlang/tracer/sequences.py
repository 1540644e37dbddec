"""Tuples, lists and deques with symbolic items, indices or lengths."""

import operator
from collections import deque
from typing import Any

from solverlang.terms.build import (
    add,
    apply,
    eq,
    integer,
    ite,
    le,
    lt,
    maximum,
    minimum,
    or_,
    sub,
)
from solverlang.terms.operators import CONST, DIV
from solverlang.terms.term import TRUE, Term
from solverlang.tracer import (
    arithmetic,
    calls,
    native,
    objects,
    splitting,
    tables,
    text,
)
from solverlang.tracer.arithmetic import ONE, ZERO
from solverlang.tracer.state import Jump, current
from solverlang.types import contents
from solverlang.types.contents import SEQUENCES, TABLES, sequence, slots_and_length
from solverlang.types.merging import merge, merge_all
from solverlang.types.symbolic import (
    SymAtom,
    Symbolic,
    SymStr,
    SymTuple,
    Union,
    Value,
    python_type,
    term_of,
    wrap,
)


def kind_of(value: Value) -> Any:
    """tuple, list or deque if the value is one on every path; else None."""
    kind = type(value)
    if kind is tuple or kind is list or kind is deque:
        return kind
    if kind is Union:
        return list if all(type(option) is list for _, option in value.options) else None
    if kind is SymTuple:
        return tuple
    return next((base for base in (tuple, *SEQUENCES) if isinstance(value, base)), None)


def is_sequence(value: Value) -> bool:
    return kind_of(value) is not None


def items_of(value: Value) -> Value:
    """What a sequence holds now, as a tuple or SymTuple."""
    kind = type(value)
    if kind is tuple or kind is SymTuple:
        return value
    if kind is not Union:
        return (
            tuple.__getitem__(value, slice(None))
            if isinstance(value, tuple)
            else contents.read(value)
        )
    # A loop that conditionally rebinds a list adds an option each turn. Merging only the new one
    # into the last turn's view keeps that loop quadratic, as long as no option has changed.
    held = [contents.read(option) for _, option in value.options]
    if value.view is None or not all(map(_unchanged, held, value.view[0])):
        if value.halves and all(type(half) is not Union or half.view for half in value.halves[1:]):
            merged = merge(value.halves[0], *map(items_of, value.halves[1:]))
        else:
            merged = merge_all(
                [(guard, items) for (guard, _), items in zip(value.options, held, strict=True)]
            )
        value.view, value.halves = (held, merged), None
    return value.view[1]


def _unchanged(a: Value, b: Value) -> bool:
    return a is b or (
        type(a) is type(b) is tuple and len(a) == len(b) and all(map(operator.is_, a, b))
    )


def made(kind: Any, items: Value) -> Value:
    return items if kind is tuple else contents.write(current().born(kind()), items)


def replace(container: Value, items: Value) -> None:
    def store(one: Any) -> None:
        current().touch(one)
        contents.write(one, items)

    splitting.split(container, store)


def length(value: Value) -> Value:
    kind = type(value)
    if kind is tuple or kind is str or (kind is list and len(value) != 1):
        return len(value)
    if method := objects.python_method(value, "__len__"):
        return calls.call(method, value)
    if is_sequence(value):
        return wrap(slots_and_length(items_of(value))[1])
    if kind is Union or kind is SymAtom:
        return splitting.split(value, length)
    if isinstance(value, (*TABLES, tables.View)):
        return tables.length(value)
    if kind is SymStr:
        return text.length(value)
    return value.length() if hasattr(value, "attribute") else native.operate(len, value)


def index_term(index: Value) -> Term:
    if type(index) is Union or type(index) is SymAtom:
        return term_of(splitting.split(index, lambda option: wrap(index_term(option))))
    if issubclass(python_type(index), int):
        return arithmetic.int_term(index)
    if isinstance(index, Symbolic):
        raise TypeError(
            f"'{python_type(index).__name__}' object cannot be interpreted as an integer"
        )
    method = objects.python_method(index, "__index__")
    return index_term(calls.call(method, index)) if method else integer(operator.index(index))


def position(index: Value, size: Term, error: str = "index out of range") -> Term:
    """Where an index points, on the paths where it raises no IndexError."""
    term = index_term(index)
    term = ite(current().decide(lt(term, ZERO)), add(term, size), term)
    current().raise_if(or_(lt(term, ZERO), le(size, term)), IndexError, error)
    return term


def _reachable(at: Term, count: int) -> range:
    return (
        range(max(0, at.low), min(count - 1, at.high) + 1)
        if at.low < count and at.high >= 0
        else range(0)
    )


def select(slots: tuple[Value, ...], at: Term) -> Value:
    """The slot at a position that is known to be in range."""
    cases = [(eq(at, integer(index)), slots[index]) for index in _reachable(at, len(slots))]
    if not cases:
        raise Jump
    return merge_all(cases)


def concatenated(first: Value, second: Value) -> Value:
    if type(first) is tuple and type(second) is tuple:
        return first + second
    (xs, m), (ys, n) = slots_and_length(first), slots_and_length(second)
    if m.op is CONST or not ys:
        return sequence(xs + ys, add(m, n))
    lengths = _reachable(m, len(xs) + 1)
    slots = []
    for index in range(len(xs) + len(ys)):
        cases = [(eq(m, integer(k)), ys[index - k]) for k in lengths if 0 <= index - k < len(ys)]
        cases += [(TRUE, xs[index])] if index < len(xs) else []
        slots.append(merge_all(cases) if cases else ys[0])
    return sequence(tuple(slots), add(m, n))


def slice_bounds(part: slice, size: Term) -> tuple[Term, Term]:
    """The first position and the number of items of a slice whose step is plain."""
    step = 1 if part.step is None else part.step
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low, high = (ZERO, size) if step > 0 else (integer(-1), sub(size, ONE))

    def clipped(bound: Value, default: Term) -> Term:
        if type(bound) is Union:
            return term_of(splitting.split(bound, lambda option: wrap(clipped(option, default))))
        if bound is None:
            return default
        term = index_term(bound)
        return ite(
            current().decide(lt(term, ZERO)), maximum(add(term, size), low), minimum(term, high)
        )

    start, stop = (
        clipped(part.start, low if step > 0 else high),
        clipped(part.stop, high if step > 0 else low),
    )
    if step == 1 and type(part.start) is int and part.start >= 0:
        start = integer(part.start)  # past the end the slice is empty wherever it starts
    span = maximum(sub(stop, start) if step > 0 else sub(start, stop), ZERO)
    return start, apply(DIV, add(span, integer(abs(step) - 1)), integer(abs(step)))


def with_plain_step(part: slice, action: Any) -> Value:
    if not isinstance(part.step, Symbolic):
        return action(part)
    return splitting.concretely(
        part.step, lambda step: action(slice(part.start, part.stop, step)), "a slice's step"
    )


def sliced(items: Value, part: slice) -> Value:
    if type(items) is tuple and not any(
        isinstance(x, Symbolic) for x in (part.start, part.stop, part.step)
    ):
        return items[part]
    slots, size = slots_and_length(items)
    start, count = slice_bounds(part, size)
    picked = []
    for turn in range(max(0, min(len(slots), count.high))):
        at = add(start, integer(turn * (part.step or 1)))
        if not _reachable(at, len(slots)):
            break
        picked.append(select(slots, at))
    return sequence(tuple(picked), count)


def append(container: Value, item: Value) -> None:
    if contents.hidden(container) is None:
        current().touch(container)
        contents.base_of(container).append(container, item)
    else:
        replace(container, concatenated(contents.read(container), (item,)))


def without_last(items: Value) -> Value:
    slots, size = slots_and_length(items)
    return sequence(slots[:-1], sub(size, ONE))
