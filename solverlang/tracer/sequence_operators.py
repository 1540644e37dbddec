"""`+`, `*`, comparisons and `in`, on sequences."""

from typing import Any

from solverlang.terms.build import (
    all_of,
    and_,
    any_of,
    apply,
    eq,
    implies,
    integer,
    ite,
    lt,
    maximum,
    not_,
)
from solverlang.terms.operators import CONST, MUL
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer import (
    arithmetic,
    calls,
    iteration,
    objects,
    operators,
    sequences,
    splitting,
    tables,
    text,
)
from solverlang.tracer.arithmetic import ZERO
from solverlang.tracer.state import current
from solverlang.types.contents import TABLES, sequence, slots_and_length
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    SymTuple,
    Union,
    Value,
    python_type,
    term_of,
    wrap,
)

_MOST_HALVES = 32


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
    left, right = sequences.kind_of(a), sequences.kind_of(b)
    if (left is None and right is None) or any(
        objects.python_method(x, m) for x in (a, b) for m in ("__add__", "__mul__")
    ):
        return NotImplemented
    if name == "Add" and left is right:
        return sequences.made(
            left,
            sequences.concatenated(
                sequences.items_of(splitting.narrowed(a)), sequences.items_of(splitting.narrowed(b))
            ),
        )
    held, times = (a, b) if left else (b, a)
    if name == "Mult" and issubclass(python_type(times), int):
        return sequences.made(
            left or right, _repeated(sequences.items_of(held), sequences.index_term(times))
        )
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
    kind = sequences.kind_of(a)
    dunder = operators.NATIVE[name].__name__
    if (
        kind is None
        or kind is not sequences.kind_of(b)
        or any(objects.python_method(x, f"__{dunder}__") for x in (a, b))
    ):
        return NotImplemented
    xs, ys = sequences.items_of(splitting.narrowed(a)), sequences.items_of(splitting.narrowed(b))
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
    if sequences.is_sequence(container):
        slots, size = slots_and_length(sequences.items_of(splitting.narrowed(container)))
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
