"""Joining the values that two paths give to one place."""

from fractions import Fraction
from typing import Any

from solverlang.terms.build import and_, eq, ite, not_, or_
from solverlang.terms.operators import CONST, ITE
from solverlang.terms.sorts import ATOM, STRING
from solverlang.terms.term import FALSE, Term, const, postorder
from solverlang.types.contents import sequence, slots_and_length
from solverlang.types.symbolic import (
    Entry,
    Scalar,
    SymAtom,
    SymBits,
    SymBool,
    SymFloat,
    SymInt,
    SymReal,
    SymStr,
    SymTuple,
    Table,
    Union,
    Value,
    is_atom,
    term_of,
    wrap,
)
from solverlang.types.wrapping import Wrapping

_FAMILIES: dict[type, Any] = {
    **{kind: kind.python for kind in (SymBool, SymInt, SymReal, SymFloat, SymStr, SymTuple)},
    **{kind: kind for kind in (bool, int, Fraction, float, tuple, Table)},
    **dict.fromkeys((str, type(None), SymAtom), ATOM),
}
_SCALARS = frozenset([bool, int, Fraction, float, str])


def is_record(value: Value) -> bool:
    """Whether the value is nothing but its fields: a named tuple or a frozen dataclass."""
    options = getattr(type(value), "__dataclass_params__", None)
    if options is not None:
        return bool(options.frozen and options.eq)
    return isinstance(value, tuple) and hasattr(type(value), "_fields")


def family(value: Value) -> Any:
    """Values merge into one only within a family. A mutable object is alone in its own."""
    kind = type(value)
    if (found := _FAMILIES.get(kind)) is not None:
        return found
    if kind is SymBits:
        return value.python
    if isinstance(value, Wrapping) or is_record(value):
        return kind
    return ATOM if is_atom(value) else id(value)


def merge(test: Term, a: Value, b: Value) -> Value:
    """The value that is `a` where the test holds, and `b` elsewhere."""
    if a is b:
        return a
    if test.op is CONST:
        return a if test.value else b
    if type(a) is type(b) is SymBits and a.python is b.python:
        return SymBits(ite(test, a.term, b.term), a.python)
    if type(a) is not Union and type(b) is not Union:
        kind = family(a)
        if kind == family(b):
            return _merge_alike(test, a, b, kind)
        if SymStr in (type(a), type(b)) and (x := text_term(a)) and (y := text_term(b)):
            return wrap(ite(test, x, y))
    return _merge_options(test, a, b)


def _merge_alike(test: Term, a: Value, b: Value, kind: Any) -> Value:
    if kind is ATOM:
        return wrap(ite(test, atom_term(a), atom_term(b)))
    if kind in _SCALARS or issubclass(kind, Wrapping):
        return wrap(ite(test, term_of(a), term_of(b)), kind)
    if kind is tuple:
        (xs, m), (ys, n) = slots_and_length(a), slots_and_length(b)
        common = tuple([merge(test, x, y) for x, y in zip(xs, ys, strict=False)])
        merged = sequence(common + xs[len(ys) :] + ys[len(xs) :], ite(test, m, n))
        if type(merged) is SymTuple:
            merged.halves = test, a, b
        return merged
    if kind is Table:
        return _merge_tables(test, a, b)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [merge(test, x, y) for x, y in zip(a, b, strict=True)])
    merged = object.__new__(kind)
    for name in attributes(a):
        value = getattr(a, name)
        object.__setattr__(merged, name, merge(test, value, getattr(b, name, value)))
    return merged


def attributes(instance: Any) -> dict[str, Value]:
    """What an instance stores in its `__dict__` and its slots."""
    state = object.__getstate__(instance) or {}
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state)  # type: ignore[call-overload]


def atom_term(value: Value) -> Term:
    return value.term if type(value) is SymAtom else const(value, ATOM)


def text_term(value: Value) -> Term | None:
    """The string term for a value that is a str on every path."""
    if type(value) is str or type(value) is SymStr:
        return term_of(value)
    if type(value) is not SymAtom:
        return None
    texts: dict[Term, Term] = {}
    for term in postorder([value.term], children=lambda term: term.args[1:]):
        if term.op is ITE:
            texts[term] = ite(term.args[0], texts[term.args[1]], texts[term.args[2]])
            continue
        options = (term.value,) if term.op is CONST else term.value.domain
        if any(type(option) is not str for option in options):
            return None
        texts[term] = const(options[0], STRING)
        for option in options[1:]:
            texts[term] = ite(eq(term, const(option, ATOM)), const(option, STRING), texts[term])
    return texts[value.term]


def _same_key(a: Value, b: Value) -> bool:
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return a.term is b.term and a.python is b.python
    return a is b or (type(a) is type(b) and type(a) in (str, int) and a == b)


def _merge_tables(test: Term, a: Table, b: Table) -> Table:
    # Only a common start is aligned, which keeps each side's order of insertion exactly.
    entries = []
    for x, y in zip(a.entries, b.entries, strict=False):
        if not _same_key(x.key, y.key):
            break
        entries.append(Entry(ite(test, x.present, y.present), x.key, merge(test, x.value, y.value)))
    common = len(entries)
    for guard, table in ((test, a), (not_(test), b)):
        entries += [Entry(and_(guard, p), key, value) for p, key, value in table.entries[common:]]
    return Table(tuple([entry for entry in entries if entry.present is not FALSE]))


def _merge_options(test: Term, a: Value, b: Value) -> Value:
    groups: dict[Any, tuple[Term, Value]] = {}
    for side, value in ((test, a), (not_(test), b)):
        for guard, option in value.options if type(value) is Union else [(side, value)]:
            guard = and_(side, guard)
            if guard is FALSE:
                continue
            kind = family(option)
            if kind in groups:
                earlier, other = groups[kind]
                guard, option = or_(earlier, guard), merge(test, other, option)
            groups[kind] = guard, option
    options = list(groups.values())
    return options[0][1] if len(options) == 1 else Union(options, (test, a, b))


def merge_all(cases: list[tuple[Term, Value]]) -> Value:
    """The value of the first case whose guard holds. The last guard is taken for granted."""
    value = cases[-1][1]
    for guard, earlier in reversed(cases[:-1]):
        value = merge(guard, earlier, value)
    return value
