"""The methods of dicts and sets, and of their relatives in `collections`."""

import collections
from collections import OrderedDict, defaultdict
from typing import Any

from solverlang.tracer import calls, iteration, operators, tables
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.symbolic import Sentinel, Value

_MISSING: Any = Sentinel("no argument")
unordered = intrinsic()(iteration.unordered)
_contains = intrinsic(dict.__contains__, set.__contains__, frozenset.__contains__)(tables.contains)
_put = intrinsic(dict.__setitem__, OrderedDict.__setitem__, set.add)(tables.set_item)
_drop = intrinsic(dict.__delitem__, OrderedDict.__delitem__, set.remove)(tables.delete_item)
intrinsic(dict.__getitem__)(tables.get_item)
intrinsic(dict.__len__, set.__len__)(tables.length)
intrinsic(dict.__iter__, OrderedDict.__iter__)(
    lambda table: iteration.iterate(tables.View(table, "keys"))
)
for _kind in (dict, OrderedDict):
    for _part in ("keys", "values", "items"):
        intrinsic(getattr(_kind, _part))(lambda table, part=_part: tables.View(table, part))


@intrinsic(dict.get)
def _get(table: Any, key: Value, default: Value = None) -> Value:
    return tables.lookup(table, key, lambda: default)


@intrinsic()
def _fill(table: Any, source: Any) -> None:
    held = contents.read(source)
    current().touch(table)
    contents.write(table, held)


intrinsic(dict.clear, OrderedDict.clear, set.clear)(lambda table: _fill(table, {}))


@intrinsic(dict.copy, OrderedDict.copy, defaultdict.copy, set.copy)
def _copy(table: Any) -> Value:
    empty = (
        defaultdict(table.default_factory)
        if isinstance(table, defaultdict)
        else contents.base_of(table)()
    )
    _fill(current().born(empty), table)
    return empty


@in_python(dict.update, OrderedDict.update, dict.__init__, OrderedDict.__init__, shortcut=False)
def _update(table: Any, source: Any = (), /, **more: Any) -> None:
    if isinstance(source, dict):
        source = dict.items(source)
    elif hasattr(source, "keys"):
        source = [(key, source[key]) for key in source.keys()]  # noqa: SIM118
    for key, value in source:
        _put(table, key, value)
    for key, value in more.items():
        _put(table, key, value)


@intrinsic(defaultdict.__init__)
def _start_defaultdict(table: Any, factory: Any = None, /, *args: Value, **more: Value) -> None:
    table.default_factory = factory
    calls.call(_update, table, *args, **more)


@in_python(dict.__ior__, shortcut=False)
def _update_in_place(table: Any, source: Any) -> Any:
    _update(table, source)
    return table


@in_python(vars(dict)["fromkeys"], shortcut=False)
def _from_keys(kind: Any, keys: Any, value: Any = None) -> Any:
    table = kind()
    for key in keys:
        table[key] = value
    return table


@in_python(dict.setdefault, OrderedDict.setdefault, shortcut=False)
def _set_default(table: Any, key: Any, default: Any = None) -> Any:
    if not _contains(table, key):
        _put(table, key, default)
        return default
    return _get(table, key)


@in_python(dict.pop, OrderedDict.pop, shortcut=False)
def _pop(table: Any, key: Any, default: Any = _MISSING) -> Any:
    if default is not _MISSING and not _contains(table, key):
        return default
    value = _get(table, key)
    _drop(table, key)
    return value


@in_python(dict.popitem, OrderedDict.popitem, shortcut=False)
def _pop_item(table: Any, last: bool = True) -> Any:
    if not table:
        raise KeyError("dictionary is empty")
    key = tuple(dict.keys(table))[-1 if last else 0]
    return key, _pop(table, key)


@in_python(OrderedDict.move_to_end, shortcut=False)
def _move_to_end(table: Any, key: Any, last: bool = True) -> None:
    value = _pop(table, key)
    if last:
        _put(table, key, value)
    else:
        _fill(table, {key: value, **table})


@in_python(vars(collections)["_count_elements"])
def _count_elements(counts: Any, items: Any) -> None:
    for item in items:
        _put(counts, item, _get(counts, item, 0) + 1)


@in_python(set.update, set.__init__)
def _add_all(members: Any, *sources: Any) -> None:
    for source in sources:
        for item in unordered(source):
            _put(members, item)


@intrinsic()
def _frozen(members: Any) -> Any:
    return frozenset(members)


@in_python(frozenset)
def _frozenset(items: Any = ()) -> Any:
    return _frozen(set(items))


@in_python(set.discard)
def _discard(members: Any, item: Any) -> None:
    if _contains(members, item):
        _drop(members, item)


@in_python(set.pop)
def _pop_any(members: Any) -> Any:
    for item in tuple(members):
        _drop(members, item)
        return item
    raise KeyError("pop from an empty set")


def _set_methods(name: str, method: str, dunder: str) -> None:
    def combined(members: Any, *others: Value) -> Value:
        for other in others or [members if name in ("BitOr", "BitAnd") else ()]:
            members = operators.binary(name, members, calls.call(set, other))
        return members

    def updated(members: Any, other: Value) -> Value:
        _fill(members, operators.binary(name, members, other))
        return members

    intrinsic(getattr(set, method), getattr(frozenset, method), shortcut=True)(combined)
    intrinsic(getattr(set, dunder), shortcut=True)(updated)
    if hasattr(set, f"{method}_update"):
        in_place = getattr(set, f"{method}_update")
        intrinsic(in_place, shortcut=True)(
            lambda members, *others: _fill(members, combined(members, *others))
        )


_set_methods("BitOr", "union", "__ior__")
_set_methods("BitAnd", "intersection", "__iand__")
_set_methods("Sub", "difference", "__isub__")
_set_methods("BitXor", "symmetric_difference", "__ixor__")


@in_python(set.issubset, frozenset.issubset)
def _is_subset(members: Any, other: Any) -> Any:
    return members <= set(other)


@in_python(set.issuperset, frozenset.issuperset)
def _is_superset(members: Any, other: Any) -> Any:
    return members >= set(other)


@in_python(set.isdisjoint, frozenset.isdisjoint)
def _is_disjoint(members: Any, other: Any) -> bool:
    return not members & set(other)
