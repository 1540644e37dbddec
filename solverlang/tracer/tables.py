"""Dicts and sets with symbolic keys, or with keys that only some paths have."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from solverlang.terms.build import add, all_of, and_, any_of, implies, ite, not_
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer import calls, objects, operators, sequence_operators
from solverlang.tracer.arithmetic import ONE, ZERO
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.merging import merge, merge_all
from solverlang.types.symbolic import Entry, Symbolic, Table, Union, Value, wrap


class View(Symbolic):
    """`keys()`, `values()` or `items()` of a dict."""

    __slots__ = ("owner", "part", "python")

    def __init__(self, owner: dict[Any, Any], part: str) -> None:
        self.owner, self.part, self.python = owner, part, type(getattr({}, part)())

    def item(self, entry: Entry) -> Value:
        return (
            entry.key
            if self.part == "keys"
            else entry.value
            if self.part == "values"
            else entry[1:]
        )


def entries(table: Value) -> tuple[Entry, ...]:
    found: tuple[Entry, ...] = contents.read(table.owner if type(table) is View else table).entries
    return found


def _is_plain(table: Any, key: Value) -> bool:
    if type(key) in operators.PLAIN:
        return contents.hidden(table) is None
    for guard, option in key.options if type(key) is Union else [(TRUE, key)]:
        if type(option).__hash__ is None:
            current().raise_if(guard, TypeError, "unhashable type")
    return contents.is_plain_key(key) and contents.hidden(table) is None


def _matches(table: Any, key: Value) -> list[tuple[Term, Entry]]:
    return [
        (and_(entry.present, sequence_operators.equal_if(entry.present, entry.key, key)), entry)
        for entry in entries(table)
    ]


def _store(table: Any, new: list[Entry]) -> None:
    current().touch(table)
    contents.write(table, Table(tuple([entry for entry in new if entry.present is not FALSE])))


def length(table: Value) -> Value:
    owner = table.owner if type(table) is View else table
    if contents.hidden(owner) is None:
        return contents.base_of(owner).__len__(owner)
    total = ZERO
    for entry in entries(table):
        total = add(total, ite(entry.present, ONE, ZERO))
    return wrap(total)


def contains(table: Any, key: Value) -> Value:
    if _is_plain(table, key):
        return contents.base_of(table).__contains__(table, key)
    return wrap(any_of(match for match, _ in _matches(table, key)))


def lookup(table: Any, key: Value, missing: Callable[[], Value]) -> Value:
    if _is_plain(table, key):
        return dict.__getitem__(table, key) if dict.__contains__(table, key) else missing()
    cases = [(match, entry.value) for match, entry in _matches(table, key) if match is not FALSE]
    return current().branch(
        any_of(match for match, _ in cases), lambda: merge_all(cases), missing, valued=True
    )


def get_item(table: Any, key: Value) -> Value:
    def missing() -> Value:
        if method := objects.python_method(table, "__missing__"):
            return calls.call(method, table, key)
        if not isinstance(table, defaultdict) or table.default_factory is None:
            raise KeyError(key)
        set_item(table, key, value := calls.call(table.default_factory))
        return value

    return lookup(table, key, missing)


def set_item(table: Any, key: Value, value: Value = None) -> None:
    if _is_plain(table, key):
        current().touch(table)
        contents.base_of(table).__setitem__(table, key, value) if isinstance(
            table, dict
        ) else set.add(table, key)
        return
    matches = _matches(table, key)
    kept = [entry._replace(value=merge(match, value, entry.value)) for match, entry in matches]
    _store(
        table,
        [*kept, Entry(current().decide(not_(any_of(match for match, _ in matches))), key, value)],
    )


def delete_item(table: Any, key: Value) -> None:
    if _is_plain(table, key):
        current().touch(table)
        contents.base_of(table).__delitem__(table, key) if isinstance(table, dict) else set.remove(
            table, key
        )
        return
    matches = _matches(table, key)
    current().raise_if(not_(any_of(match for match, _ in matches)), KeyError, key)
    _store(
        table,
        [entry._replace(present=and_(entry.present, not_(match))) for match, entry in matches],
    )


def _is_set(value: Value) -> bool:
    return isinstance(value, set | frozenset) or (type(value) is View and value.part != "values")


def _as_set(value: Value) -> Any:
    return calls.call(set, value) if type(value) is View else value


def _filtered(a: Any, b: Any, wanted: bool) -> list[Entry]:
    found = [(entry, operators.truth(contains(b, entry.key))) for entry in entries(a)]
    return [
        Entry(and_(e.present, inside if wanted else not_(inside)), e.key, None)
        for e, inside in found
    ]


def binary(name: str, a: Value, b: Value) -> Any:
    if name == "BitOr" and isinstance(a, dict) and isinstance(b, dict):
        calls.call(dict.update, result := calls.call(type(a).copy, a), b)
        return result
    if not (_is_set(a) and _is_set(b) and name in ("BitAnd", "BitOr", "BitXor", "Sub")):
        return NotImplemented
    a, b = _as_set(a), _as_set(b)
    if contents.hidden(a) is None and contents.hidden(b) is None:
        return current().born(operators.NATIVE[name](a, b))
    kept = list(entries(a)) if name == "BitOr" else _filtered(a, b, name == "BitAnd")
    _store(
        result := current().born(set()),
        kept + (_filtered(b, a, False) if name in ("BitOr", "BitXor") else []),
    )
    return frozenset(result) if isinstance(a, frozenset) else result


def _included(a: Any, b: Any) -> Term:
    tests = []
    for entry in entries(a):
        same = (
            and_(
                match,
                sequence_operators.equal_if(and_(entry.present, match), entry.value, other.value),
            )
            for match, other in _matches(b, entry.key)
            if match is not FALSE
        )
        tests.append(implies(entry.present, any_of(same)))
    return all_of(tests)


def compare(name: str, a: Value, b: Value) -> Any:
    dicts = isinstance(a, dict) and isinstance(b, dict) and name in ("Eq", "NotEq")
    if not dicts and not (_is_set(a) and _is_set(b)):
        return NotImplemented
    a, b = (_as_set(b), _as_set(a)) if name in ("Gt", "GtE") else (_as_set(a), _as_set(b))
    if not dicts and contents.hidden(a) is None and contents.hidden(b) is None:
        return operators.NATIVE[name](*((b, a) if name in ("Gt", "GtE") else (a, b)))
    forward, same_size = _included(a, b), operators.equal(length(a), length(b))
    if name in ("LtE", "GtE"):
        return wrap(forward)
    result = and_(forward, not_(same_size) if name in ("Lt", "Gt") else same_size)
    if dicts and hasattr(a, "move_to_end") and hasattr(b, "move_to_end"):
        result = and_(result, operators.equal(calls.call(list, a), calls.call(list, b)))
    return wrap(not_(result) if name == "NotEq" else result)
