"""Tuples, lists and deques with symbolic items, indices or lengths; and subscripts in general."""

import operator
from collections import deque
from typing import Any

from solverlang.terms.build import (
    add,
    all_of,
    and_,
    any_of,
    apply,
    eq,
    implies,
    integer,
    ite,
    le,
    lt,
    maximum,
    minimum,
    not_,
    or_,
    sub,
)
from solverlang.terms.operators import CONST, DIV, MUL
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer import (
    arithmetic,
    calls,
    iteration,
    native,
    objects,
    operators,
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
    Scalar,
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

_MOST_HALVES = 32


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
    if (base := kind_of(container)) is not None:
        if type(index) is Union:
            return splitting.split(index, lambda option: builtin_item(container, option))
        items = items_of(splitting.narrowed(container))
        if type(index) is slice and base is not deque:
            return made(base, with_plain_step(index, lambda part: sliced(items, part)))
        slots, size = slots_and_length(items)
        return select(slots, position(index, size))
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
        at = position(index, size, "assignment index out of range")
        changed = [merge(eq(at, integer(i)), value, slot) for i, slot in enumerate(slots)]
        replace(container, sequence(tuple(changed), size))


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
    start, count = slice_bounds(part, slots_and_length(items)[1])
    before, after = (
        sliced(items, slice(wrap(start))),
        sliced(items, slice(wrap(add(start, count)), None)),
    )
    replace(container, concatenated(concatenated(before, () if new is None else new), after))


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
        at = position(index, size)
        kept = [merge(lt(integer(i), at), slots[i], slots[i + 1]) for i in range(len(slots) - 1)]
        replace(container, sequence(tuple(kept), sub(size, ONE)))


def append(container: Value, item: Value) -> None:
    if contents.hidden(container) is None:
        current().touch(container)
        contents.base_of(container).append(container, item)
    else:
        replace(container, concatenated(contents.read(container), (item,)))


def _repeated(items: Value, times: Term) -> Value:
    times = maximum(times, ZERO)
    if type(items) is tuple:
        times = (
            times
            if times.op is CONST
            else arithmetic.bounded(times, "a number of repeats", (4, 6, 8, 10))
        )
        return sequence(items * times.high, apply(MUL, times, integer(len(items))))
    return splitting.split_term(
        items.length, lambda count: _repeated(items.slots[:count], times), "*"
    )


def binary(name: str, a: Value, b: Value) -> Any:
    left, right = kind_of(a), kind_of(b)
    if (left is None and right is None) or any(
        objects.python_method(x, m) for x in (a, b) for m in ("__add__", "__mul__")
    ):
        return NotImplemented
    if name == "Add" and left is right:
        return made(
            left, concatenated(items_of(splitting.narrowed(a)), items_of(splitting.narrowed(b)))
        )
    held, times = (a, b) if left else (b, a)
    if name == "Mult" and issubclass(python_type(times), int):
        return made(left or right, _repeated(items_of(held), index_term(times)))
    return NotImplemented


def _is_scalar(value: Value) -> bool:
    return type(value) in operators.PLAIN or isinstance(value, Scalar)


def equal_if(guard: Term, a: Value, b: Value) -> Term:
    """Whether two items are equal where the guard holds. Only there may their `__eq__` run."""
    if guard is TRUE or (_is_scalar(a) and _is_scalar(b)):
        return operators.equal(a, b)
    return term_of(
        current().branch(guard, lambda: wrap(operators.equal(a, b)), lambda: False, valued=True)
    )


def _equal(a: Value, b: Value) -> Term:
    (xs, m), (ys, n) = slots_and_length(a), slots_and_length(b)
    tests = [eq(m, n)]
    known = n if n.op is CONST else m
    for index, (x, y) in enumerate(zip(xs, ys, strict=False)):
        if tests[-1] is FALSE:
            break
        inside = lt(integer(index), known)
        tests.append(implies(inside, equal_if(and_(tests[0], inside), x, y)))
    return all_of(tests)


def _equal_by_halves(a: Value, plain: tuple[Value, ...], done: dict[int, Term]) -> Term:
    """One test for each tuple that was merged in, which solvers do far better with
    than one a slot.
    """
    if id(a) not in done:
        if type(a) is SymTuple and a.halves and len(done) < _MOST_HALVES:
            done[id(a)] = FALSE  # counts towards the limit while the halves are compared
            done[id(a)] = ite(
                a.halves[0], *[_equal_by_halves(half, plain, done) for half in a.halves[1:]]
            )
        else:
            done[id(a)] = _equal(a, plain)
    return done[id(a)]


def _lexicographic(order: Any, xs: Any, ys: Any) -> Any:
    for index, x in enumerate(xs):
        if index >= len(ys):
            break
        if (x,) != (ys[index],):
            return order(x, ys[index])
    return order(len(xs), len(ys))


def compare(name: str, a: Value, b: Value) -> Any:
    kind = kind_of(a)
    dunder = operators.NATIVE[name].__name__
    if (
        kind is None
        or kind is not kind_of(b)
        or any(objects.python_method(x, f"__{dunder}__") for x in (a, b))
    ):
        return NotImplemented
    xs, ys = items_of(splitting.narrowed(a)), items_of(splitting.narrowed(b))
    if name in ("Eq", "NotEq"):
        xs, ys = (ys, xs) if type(xs) is tuple else (xs, ys)
        plain = (
            type(xs) is SymTuple
            and type(ys) is tuple
            and all(type(y) in operators.PLAIN for y in ys)
        )
        same = (
            _equal_by_halves(xs, ys, {})
            if plain and all(map(_is_scalar, xs.slots))
            else _equal(xs, ys)
        )
        return wrap(same if name == "Eq" else not_(same))
    return calls.call(_lexicographic, operators.NATIVE[name], xs, ys)


def _search(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if (item,) == (wanted,):
            return True
    return False


def contains(container: Value, item: Value) -> Value:
    if method := objects.python_method(container, "__contains__"):
        return wrap(operators.truth(calls.call(method, container, item)))
    if is_sequence(container):
        slots, size = slots_and_length(items_of(splitting.narrowed(container)))
        inside = [lt(integer(index), size) for index in range(len(slots))]
        return wrap(
            any_of(
                and_(guard, equal_if(guard, slot, item))
                for guard, slot in zip(inside, slots, strict=True)
            )
        )
    if type(container) is Union or type(container) is SymAtom:
        return splitting.split(container, lambda option: contains(option, item))
    if isinstance(container, TABLES):
        return tables.contains(container, item)
    if python_type(container) is str:
        return text.contains(container, item)
    if python_type(container) is range and issubclass(python_type(item), int):
        return calls.call(iteration.in_range, container, item)
    return calls.call(_search, container, item)


def without_last(items: Value) -> Value:
    slots, size = slots_and_length(items)
    return sequence(slots[:-1], sub(size, ONE))
