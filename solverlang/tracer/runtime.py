"""What rewritten code calls: variables and displays here, and the rest by import."""

import types
from builtins import slice as slice
from collections import abc
from typing import Any

from solverlang.terms.build import eq, integer, le, not_
from solverlang.tracer import iteration, objects, sequences, splitting, tables
from solverlang.tracer.calls import call, call_spliced
from solverlang.tracer.control import (
    all_true,
    and_,
    any_true,
    assert_,
    break_,
    chain,
    conditional,
    continue_,
    finally_,
    for_,
    function_body,
    if_,
    or_,
    raise_,
    return_,
    try_,
    turn,
    while_,
)
from solverlang.tracer.generators import Generator
from solverlang.tracer.iteration import as_tuple, iterate
from solverlang.tracer.objects import delete_attribute, get_attribute, is_instance
from solverlang.tracer.operators import binary, compare, in_place, negation, unary
from solverlang.tracer.places import Cell, Name, Slot
from solverlang.tracer.sequences import append
from solverlang.tracer.splitting import refuse
from solverlang.tracer.state import current
from solverlang.tracer.subscripts import delete_item, get_item, set_item
from solverlang.tracer.text import formatted, joined
from solverlang.types import contents
from solverlang.types.symbolic import UNBOUND, Sentinel, Union, Value

_ABSENT = Sentinel("no such attribute")
_MATCH_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def cell(value: Value = UNBOUND) -> Cell:
    return Cell(current().clock, value)


def unbound() -> Value:
    return UNBOUND


def load(variable: Cell, name: str) -> Value:
    value = variable.value
    if value is not UNBOUND and type(value) is not Union:
        return value

    def missing() -> None:
        raise UnboundLocalError(f"cannot access local variable '{name}' where it has no value")

    return objects.if_bound(value, missing)


def store(variable: Cell, value: Value) -> Value:
    scope = current().scope
    if variable.born < scope.epoch and variable not in scope.log:
        scope.log[variable] = variable.value
    variable.value = value
    return value


def namespace(function: Any) -> Any:
    return function.__globals__


def load_name(names: dict[str, Value], name: str, outer: Any) -> Value:
    def missing() -> Value:
        if outer is None:
            raise NameError(f"name '{name}' is not defined")
        return outer()

    return objects.if_bound(names.get(name, UNBOUND), missing)


def store_name(names: dict[str, Value], name: str, value: Value) -> Value:
    trace = current()
    trace.write(trace.place(Name, names, name), value)
    return value


def store_free(reader: Any, value: Value) -> Value:
    trace = current()
    trace.write(trace.place(Slot, reader.__closure__[0], "cell_contents"), value)
    return value


def assign_attribute(value: Value, owner: Value, name: str) -> None:
    objects.set_attribute(owner, name, value)


def assign_item(value: Value, owner: Value, index: Value) -> None:
    set_item(owner, index, value)


def unpack(value: Value, count: int, star: int | None) -> Any:
    if type(value) is tuple and star is None and len(value) == count:
        return value
    items = as_tuple(value)
    size = contents.slots_and_length(items)[1]
    fits = eq(size, integer(count)) if star is None else le(integer(count - 1), size)
    current().raise_if(not_(fits), ValueError, "wrong number of values to unpack")
    return [
        middle(items, index, count - index - 1)
        if index == star
        else get_item(items, index if star is None or index < star else index - count)
        for index in range(count)
    ]


def middle(items: Value, before: int, after: int) -> Value:
    return new_list(sequences.sliced(as_tuple(items), slice(before, -after or None)))


def spliced(*parts: Value) -> Value:
    result: Value = ()
    for part in parts:
        result = sequences.concatenated(result, part)
    return result


def new_list(items: Value) -> Value:
    return current().born(list(items)) if type(items) is tuple else sequences.made(list, items)


def new_set(items: Value) -> Value:
    result = current().born(set())
    iteration.each(items, lambda item: add(result, item))
    return result


def add(members: Value, item: Value) -> None:
    tables.set_item(members, item)


def new_dict(*pairs: tuple[Value, ...]) -> Value:
    result = current().born({})
    for pair in pairs:
        tables.set_item(result, *pair) if len(pair) == 2 else call(dict.update, result, pair[0])
    return result


def keywords(mapping: Value) -> Any:
    if not isinstance(mapping, dict) or contents.hidden(mapping) is not None:
        refuse("** needs a dict whose keys are the same on every path; pass the arguments by name")
    return mapping


def define(function: Any, name: str, *annotations: tuple[str, Any]) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__annotations__ = dict(annotations)
    return function


def define_class(name: str, bases: tuple[Any, ...], body: Any, **options: Any) -> Any:
    own_class = cell()

    def fill(names: dict[str, Any]) -> None:
        names["__module__"] = body.__globals__.get("__name__")
        body(names, own_class)

    return store(own_class, types.new_class(name, bases, options, fill))


def annotate(names: dict[str, Any], name: str, annotation: Any) -> None:
    names.setdefault("__annotations__", {})[name] = annotation


def imported(module_names: dict[str, Any], statement: str, name: str) -> Any:
    bound: dict[str, Any] = {}
    exec(statement, module_names, bound)
    return bound[name]


def always(_: Value) -> bool:
    return True


def enter(manager: Value) -> Value:
    return call(get_attribute(manager, "__enter__"))


def leave(manager: Value, error: Value) -> Value:
    kind = None if error is None else objects.class_of(error)
    return call(get_attribute(manager, "__exit__"), kind, error, None)


def matches_sequence(subject: Value, count: int, starred: bool) -> Value:
    return all_true(
        lambda: is_instance(subject, abc.Sequence),
        lambda: negation(is_instance(subject, (str, bytes, bytearray))),
        lambda: compare(
            "GtE" if starred else "Eq",
            sequences.length(splitting.narrowed(subject)),
            count - starred,
        ),
    )


def matches_mapping(subject: Value) -> Value:
    return is_instance(subject, abc.Mapping)


def without_keys(subject: Value, *keys: Value) -> Value:
    rest = call(dict, subject)
    for key in keys:
        delete_item(rest, key)
    return rest


def matched_field(subject: Value, kind: Any, field: int | str) -> Value:
    if isinstance(field, int):
        names = getattr(kind, "__match_args__", None)
        if names is None and field == 0 and issubclass(kind, _MATCH_THEMSELVES):
            return splitting.narrowed(subject)
        if field >= len(names or ()):
            raise TypeError(f"{kind.__name__}() accepts {len(names or ())} positional sub-patterns")
        field = kind.__match_args__[field]
    return call(getattr, subject, field, _ABSENT)


def is_present(value: Value) -> Value:
    return compare("IsNot", value, _ABSENT)
