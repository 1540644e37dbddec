"""The methods that `dataclass` writes, which have no source to lift."""

from types import FunctionType
from typing import Any

from solverlang.tracer import calls, native, objects, operators
from solverlang.types.symbolic import Value

_COMPARISONS = {"__eq__": "Eq", "__lt__": "Lt", "__le__": "LtE", "__gt__": "Gt", "__ge__": "GtE"}


def is_generated(function: FunctionType) -> bool:
    original = getattr(function, "__wrapped__", function)
    code = getattr(original, "__code__", function.__code__)
    return code.co_filename == "<string>" and "__create_fn__" in code.co_qualname


def _initialise(
    function: FunctionType, instance: Any, args: tuple[Value, ...], keywords: dict[str, Value]
) -> None:
    import dataclasses
    import inspect

    given = inspect.signature(function).bind(instance, *args, **keywords).arguments
    owner: Any = next(
        base for base in type(instance).__mro__ if vars(base).get("__init__") is function
    )
    stored, extras = dataclasses.fields(owner), []
    for field in owner.__dataclass_fields__.values():
        if field.name in given:
            value = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            value = calls.call(field.default_factory)
        elif (value := field.default) is dataclasses.MISSING:
            continue
        if field not in stored:
            extras += [value] * (field.name in inspect.signature(function).parameters)
        elif owner.__dataclass_params__.frozen:
            objects.store_attribute(instance, field.name, value)
        else:
            objects.set_attribute(instance, field.name, value)
    if hasattr(owner, "__post_init__"):
        calls.call(objects.get_attribute(instance, "__post_init__"), *extras)


def call(function: FunctionType, args: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
    import dataclasses

    name, instance = function.__name__, args[0]
    if name == "__init__":
        return _initialise(function, instance, args[1:], keywords)
    if name in _COMPARISONS:
        if type(args[1]) is not type(instance):
            return NotImplemented
        owner = next(base for base in type(instance).__mro__ if vars(base).get(name) is function)
        names = [field.name for field in dataclasses.fields(owner) if field.compare]
        a, b = (tuple([objects.get_attribute(side, key) for key in names]) for side in args)
        return operators.compare(_COMPARISONS[name], a, b)
    if name in ("__setattr__", "__delattr__"):
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {args[1]!r}")
    return native.operate(function, *args)
