"""`operator`, `functools`, `heapq`, `bisect` and `copy`."""

import ast
import bisect
import copy
import functools
import heapq
import operator
import typing
from types import FunctionType, ModuleType
from typing import Any

from solverlang.tracer import calls, iteration, objects, sequences
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types.decoding import copied
from solverlang.types.symbolic import Entry, Scalar, Sentinel, SymTuple, Table, Union, Value, wrap

_MISSING: Any = Sentinel("no argument")
intrinsic()(functools.partial)
intrinsic()(functools.wraps)
intrinsic()(functools.update_wrapper)
intrinsic(typing.cast)(lambda _, value: value)


def _use_python_twin(module: ModuleType) -> None:
    """Model a module's C functions by the Python versions that its own source starts with."""
    with open(module.__file__ or "", encoding="utf-8") as file:
        tree = ast.parse(file.read())
    tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    names: dict[str, Any] = {"__name__": "solverlang.tracer.models.twins", "_abs": abs}
    exec(compile(tree, module.__file__ or "", "exec", dont_inherit=True), names)
    for name, twin in names.items():
        if isinstance(twin, FunctionType) and not isinstance(getattr(module, name), FunctionType):
            in_python(getattr(module, name), shortcut=module is not operator)(twin)


for _module in (operator, heapq, bisect):
    _use_python_twin(_module)
intrinsic(operator.index)(lambda value: wrap(sequences.index_term(value)))
for _getter in (operator.itemgetter, operator.attrgetter, operator.methodcaller):
    intrinsic()(_getter)


@intrinsic()
def _arguments(getter: Any) -> Any:
    return getter.__reduce__()[1]


@in_python(operator.itemgetter.__call__, shortcut=False)
def _get_items(getter: Any, value: Any) -> Any:
    found = tuple([value[key] for key in _arguments(getter)])
    return found[0] if len(found) == 1 else found


@in_python(operator.attrgetter.__call__, shortcut=False)
def _get_attributes(getter: Any, value: Any) -> Any:
    found = tuple(
        [functools.reduce(getattr, name.split("."), value) for name in _arguments(getter)]
    )
    return found[0] if len(found) == 1 else found


@intrinsic(operator.methodcaller.__call__)
def _call_method(caller: Any, value: Value) -> Value:
    maker, args = caller.__reduce__()
    name, *rest = list(getattr(maker, "args", [])) + list(args)
    return calls.call(objects.get_attribute(value, name), *rest, **getattr(maker, "keywords", {}))


@in_python(functools.reduce, shortcut=False)
def _reduce(function: Any, items: Any, initial: Any = _MISSING) -> Any:
    for item in items:
        initial = item if initial is _MISSING else function(initial, item)
    if initial is _MISSING:
        raise TypeError("reduce() of empty iterable with no initial value")
    return initial


class _Keyed:
    def __init__(self, order: Any, value: Any) -> None:
        self.order, self.value = order, value

    def __lt__(self, other: "_Keyed") -> Any:
        return self.order(self.value, other.value) < 0

    def __gt__(self, other: "_Keyed") -> Any:
        return self.order(self.value, other.value) > 0


intrinsic(functools.cmp_to_key)(lambda order: functools.partial(_Keyed, order))


def _copy(value: Value, deep: bool, memo: dict[int, Value]) -> Value:
    def part(inner: Value) -> Value:
        if type(inner) is Table:
            return Table(tuple(Entry(p, key, part(item)) for p, key, item in inner.entries))
        return _copy(inner, deep, memo) if deep else inner

    if type(value) is Union:
        return Union([(guard, _copy(option, deep, memo)) for guard, option in value.options])
    if type(value) is SymTuple:
        return SymTuple(part(value.slots), value.length)
    if isinstance(value, Scalar):
        return value
    if method := objects.python_method(value, "__deepcopy__" if deep else "__copy__"):
        return calls.call(method, value, *([memo] if deep else []))
    result = copied(value, part, memo)
    if result is value and isinstance(value, iteration.Iterator):
        raise TypeError("cannot copy an iterator")
    if result is value and not callable(value):
        result = (copy.deepcopy if deep else copy.copy)(value)
    return value if result is value else current().born(result)


intrinsic(copy.copy)(lambda value: _copy(value, False, {}))
intrinsic(copy.deepcopy)(lambda value, memo=None: _copy(value, True, {} if memo is None else memo))
