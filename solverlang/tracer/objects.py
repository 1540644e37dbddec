"""Attributes, methods and classes of values."""

from enum import Enum
from fractions import Fraction
from functools import cached_property
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from solverlang.tracer import calls, iteration, operators, sequences, splitting
from solverlang.tracer.places import ClassAttribute, Name, Slot
from solverlang.tracer.state import current
from solverlang.types.merging import text_term
from solverlang.types.symbolic import UNBOUND, SymAtom, Symbolic, Union, Value, python_type
from solverlang.types.wrapping import Wrapping

_READING = frozenset(["index", "count", "copy"])
_OWN_ARITHMETIC = (Wrapping, Fraction, Symbolic)


def _class_attribute(kind: type, name: str) -> Any:
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return UNBOUND


def python_method(value: Value, name: str) -> Any:
    """The special method of this name, if the value's class has one that is written in Python."""
    found = _class_attribute(type(value), name)
    return found if type(found) is FunctionType and not isinstance(value, _OWN_ARITHMETIC) else None


def _symbolic_attribute(value: Symbolic, name: str) -> Value:
    if type(value) is Union:
        kinds = {type(option) for _, option in value.options}
        found = _class_attribute(kinds.pop(), name)
        shadowed = any(name in getattr(option, "__dict__", ()) for _, option in value.options)
        reads = name in _READING and sequences.is_sequence(value)
        if (
            not kinds
            and not shadowed
            and (
                reads
                or (
                    type(found) is FunctionType
                    and not isinstance(value.options[0][1], Symbolic | Enum)
                )
            )
        ):
            return MethodType(found, value)  # one call for all the options, not one each
    elif (
        type(value) is SymAtom
        and hasattr(str, name)
        and not hasattr(Enum, name)
        and text_term(value)
    ):
        return MethodType(getattr(str, name), value)
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, lambda option: get_attribute(option, name))
    kind = python_type(value)
    if name == "__class__":
        return kind
    found = _class_attribute(kind, name)
    if found is UNBOUND:
        raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
    if callable(found):
        return MethodType(found, value)
    if name in ("real", "numerator") and kind is int:
        return value
    if not hasattr(found, "__get__"):
        return found
    return splitting.concretely(value, lambda plain: getattr(plain, name), f".{name}")


def get_attribute(value: Value, name: str) -> Value:
    if isinstance(value, Symbolic) and not hasattr(value, "attribute"):
        return _symbolic_attribute(value, name)
    if isinstance(value, Symbolic):
        return value.attribute(name)  # type: ignore[attr-defined]
    if type(value) in operators.PLAIN or isinstance(value, ModuleType | type | Wrapping):
        return splitting.narrowed(getattr(value, name))
    if isinstance(value, iteration.Iterator):
        if name not in ("send", "throw", "close", "__next__") or not hasattr(value, name):
            raise AttributeError(f"an iterator has no attribute '{name}'")
        return getattr(value, name)
    custom = python_method(value, "__getattribute__")
    missing = python_method(value, "__getattr__")
    if custom is None and missing is None:
        return load_attribute(value, name)
    return calls.call(_with_fallback, custom or object.__getattribute__, missing, value, name)


def _with_fallback(usual: Any, missing: Any, value: Value, name: str) -> Value:
    try:
        return usual(value, name)
    except AttributeError:
        if missing is None:
            raise
    return missing(value, name)


def _namespace(value: Value) -> Value:
    for held in vars(value).values():
        if type(held) is Union and any(option is UNBOUND for _, option in held.options):
            splitting.refuse(
                "the __dict__ of an object whose attributes differ by path cannot be lifted; use "
                "hasattr"
            )
    return vars(value)


def _inherited(proxy: Any, name: str) -> Value:
    """An attribute of `super()`."""
    order = proxy.__self_class__.__mro__
    later = order[order.index(proxy.__thisclass__) + 1 :]
    found = next((vars(base)[name] for base in later if name in vars(base)), UNBOUND)
    return (
        calls.call(found.fget, proxy.__self__) if type(found) is property else getattr(proxy, name)
    )


def load_attribute(value: Value, name: str) -> Value:
    """`object.__getattribute__`."""
    if type(value) is super:
        return _inherited(value, name)
    kind = type(value)
    if name == "__context__" and isinstance(value, BaseException):
        splitting.refuse(
            "an exception's __context__ cannot be lifted; use `raise ... from` and __cause__"
        )
    if name == "__dict__" and hasattr(value, name):
        return _namespace(value)
    found = _class_attribute(kind, name)
    if found is not UNBOUND and type(found) is not FunctionType:
        if type(found) is property and found.fget is not None:
            return calls.call(found.fget, value)
        shadowed = name in getattr(value, "__dict__", ())
        if type(found) is cached_property and not shadowed:
            store_attribute(value, name, calls.call(found.func, value))
        elif (
            (getter := python_method(found, "__get__"))
            and not isinstance(value, Enum)
            and not shadowed
        ):
            return calls.call(getter, found, value, kind)
    usual: Any = (
        type(value).__getattribute__
        if python_method(value, "__getattribute__") is None
        else object.__getattribute__
    )
    result = usual(value, name)
    if type(result) is not Union:
        return result

    def absent() -> Value:
        if type(found) is cached_property:
            store_attribute(value, name, computed := calls.call(found.func, value))
            return computed
        if found is UNBOUND or hasattr(type(found), "__set__"):
            raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
        return found.__get__(value, kind) if hasattr(type(found), "__get__") else found

    return if_bound(result, absent)


def if_bound(value: Value, otherwise: Any) -> Value:
    """A variable's value on the paths where it has one, and `otherwise()` on the rest."""
    value = splitting.narrowed(value)
    if value is UNBOUND:
        return otherwise()
    guard = (
        next((g for g, option in value.options if option is UNBOUND), None)
        if type(value) is Union
        else None
    )
    if guard is None:
        return value
    rest = [case for case in value.options if case[1] is not UNBOUND]
    return current().branch(
        guard, otherwise, lambda: rest[0][1] if len(rest) == 1 else Union(rest), valued=True
    )


def store_attribute(value: Value, name: str, new: Value) -> None:
    """`object.__setattr__`, or `object.__delattr__` if the new value is UNBOUND."""
    if type(value) is Union:
        splitting.split(value, lambda option: store_attribute(option, name, new))
        return
    trace, found = current(), _class_attribute(type(value), name)
    arguments = () if new is UNBOUND else (new,)
    if type(found) is property:
        if (accessor := found.fset if arguments else found.fdel) is None:
            raise AttributeError(f"property '{name}' cannot be changed")
        calls.call(accessor, value, *arguments)
    elif setter := python_method(found, "__set__" if arguments else "__delete__"):
        calls.call(setter, found, value, *arguments)
    elif isinstance(value, type):
        trace.write(trace.place(ClassAttribute, value, name), new)
    elif hasattr(type(found), "__set__") or not hasattr(value, "__dict__"):
        if not hasattr(type(found), "__set__") or isinstance(
            value, tuple | int | float | str | Symbolic
        ):
            raise AttributeError(f"'{python_type(value).__name__}' object cannot take '{name}'")
        if type(found) is MemberDescriptorType:
            trace.write(trace.place(Slot, value, name), new)
        elif isinstance(value, BaseException) and name == "__traceback__":
            value.__traceback__ = None
        else:
            calls.call(found.__set__ if arguments else found.__delete__, value, *arguments)
    else:
        trace.write(trace.place(Name, vars(value), name, parent=value), new)


def set_attribute(value: Value, name: str, new: Value) -> None:
    if type(value) is Union or type(value) is SymAtom:
        splitting.split(value, lambda option: set_attribute(option, name, new))
    elif method := python_method(value, "__delattr__" if new is UNBOUND else "__setattr__"):
        calls.call(method, value, name, *(() if new is UNBOUND else (new,)))
    else:
        store_attribute(value, name, new)


def delete_attribute(value: Value, name: str) -> None:
    get_attribute(value, name)
    set_attribute(value, name, UNBOUND)


def class_of(value: Value) -> Value:
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, class_of)
    return python_type(value)


def is_instance(value: Value, kinds: Value) -> Value:
    if isinstance(kinds, Symbolic):
        return splitting.split(kinds, lambda option: is_instance(value, option))
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, lambda option: is_instance(option, kinds))
    if isinstance(value, Symbolic | iteration.Iterator):
        return issubclass(getattr(value, "python", FunctionType), kinds)
    return isinstance(value, kinds)
