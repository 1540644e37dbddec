"""Immutable, hash-consed terms.

Equal terms are almost always one object, so tables key on identity. Two threads can race to
make twins, which is why no code concludes from `a is not b` that two terms differ in value.
"""

import itertools
import math
import os
from collections.abc import Callable, Container, Iterable
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import ref

from solverlang.terms.intervals import UNBOUNDED, clamped
from solverlang.terms.operators import CONST, VAR, Operator
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, REAL, STRING, Sort


class Term:
    """An operator applied to terms.

    `value` is a constant's value, a variable's `Symbol`, or an operator's indices. `low` and
    `high` bound an integer, or a string's length. Ids grow with creation, so arguments precede
    their users.
    """

    __slots__ = ("__weakref__", "args", "high", "id", "low", "op", "sort", "value")
    op: Operator
    args: tuple["Term", ...]
    sort: Sort
    value: Any
    id: int
    low: Any
    high: Any

    def __repr__(self) -> str:
        from solverlang.terms.printing import show

        return show(self)

    def __reduce__(self) -> Any:
        return _unpickle, (flatten([self], {}),)


class Symbol(NamedTuple):
    """A variable or an uninterpreted function. `key` tells apart symbols of the same name.

    `domain` is part of a variable's meaning, and every solver is told of it: the bounds of an
    integer or of a string's length, or the values of an atom. For a function it holds the
    sorts of the arguments.
    """

    name: str
    sort: Sort
    domain: tuple[Any, ...]
    key: tuple[int, int]


# Keys hold ids, not terms, and entries are weak, so the table keeps no term alive.
_table: dict[tuple[Any, ...], "ref[Term]"] = {}
_ids = itertools.count()
_process = int.from_bytes(os.urandom(6))
_WIDEST = {INT: UNBOUNDED, STRING: (0, math.inf)}
_AGE = attrgetter("id")
_SMALLEST_SWEEP = 1 << 15
_next_sweep = _SMALLEST_SWEEP


def _create(
    key: tuple[Any, ...], op: Operator, args: tuple[Term, ...], sort: Sort, value: Any
) -> Term:
    global _next_sweep
    term = Term()
    term.op, term.args, term.sort, term.value = op, args, sort, value
    term.id = next(_ids)
    if sort is INT or sort is STRING:
        if op is CONST:
            term.low, term.high = clamped(value, value) if sort is INT else (len(value), len(value))
        elif op is VAR:
            term.low, term.high = clamped(*value.domain)
        else:
            term.low, term.high = op.interval(*args) if op.interval else _WIDEST[sort]
    _table[key] = ref(term)
    if len(_table) > _next_sweep:
        for dead in [key for key, entry in _table.copy().items() if entry() is None]:
            _table.pop(dead, None)
        _next_sweep = max(_SMALLEST_SWEEP, 3 * len(_table))
    return term


def node(op: Operator, args: tuple[Term, ...], indices: tuple[Any, ...] = ()) -> Term:
    """The application exactly as given. `build.apply` is the constructor that simplifies."""
    key: tuple[Any, ...]
    count = 0 if indices else len(args)
    if count == 2:
        key = (op.name, args[0].id, args[1].id)
    elif count == 1:
        key = (op.name, args[0].id)
    elif count == 3:
        key = (op.name, args[0].id, args[1].id, args[2].id)
    else:
        key = (op.name, indices, *[arg.id for arg in args])
    entry = _table.get(key)
    if entry is not None and (term := entry()) is not None:
        return term
    rule = op.sort
    sort = (
        args[-1].sort if rule is None else rule if isinstance(rule, Sort) else rule(args, indices)
    )
    return _create(key, op, args, sort, indices)


def const(value: Any, sort: Sort) -> Term:
    """A constant. The value of a bit-vector is its unsigned number."""
    key = (sort.name, value.hex() if sort is FLOAT else value)
    entry = _table.get(key)
    if entry is not None and (term := entry()) is not None:
        return term
    return _create(key, CONST, (), sort, Fraction(value) if sort is REAL else value)


def symbol(name: str, sort: Sort, domain: tuple[Any, ...] = ()) -> Symbol:
    return Symbol(name, sort, domain, (_process ^ os.getpid(), next(_ids)))


def _variable(of: Symbol) -> Term:
    key = ("var", of.key)
    entry = _table.get(key)
    if entry is not None and (term := entry()) is not None:
        return term
    return _create(key, VAR, (), of.sort, of)


def variable(name: str, sort: Sort, low: Any = -math.inf, high: Any = math.inf) -> Term:
    """A new variable, distinct from all others. The bounds are on an integer or a length."""
    return _variable(
        symbol(name, sort, {INT: (low, high), STRING: (max(low, 0), high)}.get(sort, ()))
    )


def atom_variable(name: str, values: tuple[Any, ...]) -> Term:
    return _variable(symbol(name, ATOM, values))


def renamed(of: Term) -> Term:
    """A new variable with the same name, sort and domain."""
    return _variable(symbol(*of.value[:3]))


TRUE = const(True, BOOL)
FALSE = const(False, BOOL)


def postorder(
    roots: Iterable[Term],
    known: Container[Term] = (),
    children: Callable[[Term], Iterable[Term]] | None = None,
) -> list[Term]:
    """The distinct terms under the roots, arguments first, stopping at those already known."""
    seen: set[Term] = set()
    stack = list(roots)
    while stack:
        term = stack.pop()
        if term not in seen and term not in known:
            seen.add(term)
            if term.args:
                stack += term.args if children is None else children(term)
    return sorted(seen, key=_AGE)


Row = tuple[Operator, Any, Any]


def flatten(roots: Iterable[Term], numbers: dict[Term, int]) -> list[Row]:
    """Rows for the terms not yet numbered. Pickle would recurse on the terms themselves."""
    rows: list[Row] = []
    for term in postorder(roots, numbers):
        numbers[term] = len(numbers)
        links = [numbers[arg] for arg in term.args] if term.op is not CONST else term.sort
        rows.append((term.op, links, term.value))
    return rows


def unflatten(rows: Iterable[Row], terms: list[Term]) -> None:
    for op, links, value in rows:
        if op is CONST:
            terms.append(const(value, links))
        elif op is VAR:
            terms.append(_variable(value))
        else:
            terms.append(node(op, tuple([terms[link] for link in links]), value))


def _unpickle(rows: list[Row]) -> Term:
    terms: list[Term] = []
    unflatten(rows, terms)
    return terms[-1]


def terms_made() -> int:
    """How many terms this process has made. Asking does not use up an id."""
    return int(repr(_ids)[len("count(") : -1])
