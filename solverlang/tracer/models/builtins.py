"""Builtins that look at objects, and those that reduce an iterable to one value."""

import sys
from typing import Any

from solverlang.tracer import calls, iteration, objects, operators, sequences, splitting, text
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types.symbolic import UNBOUND, Sentinel, SymAtom, Symbolic, Union, Value, wrap
from solverlang.types.wrapping import bitvec

MISSING: Any = Sentinel("no argument")
unordered = intrinsic()(iteration.unordered)
refuse = intrinsic()(splitting.refuse)
intrinsic(len)(sequences.length)
intrinsic(isinstance)(objects.is_instance)
intrinsic(setattr)(objects.set_attribute)
intrinsic(delattr)(objects.delete_attribute)
intrinsic(object.__getattribute__)(objects.load_attribute)
intrinsic(object.__setattr__)(objects.store_attribute)
intrinsic(object.__delattr__)(lambda value, name: objects.store_attribute(value, name, UNBOUND))
intrinsic(object.__new__)(lambda kind: current().born(object.__new__(kind)))
intrinsic(bool)(lambda value=False: wrap(operators.truth(value)))
intrinsic(repr)(lambda value: text.to_str(value, repr))
intrinsic(format)(lambda value, spec="": text.formatted(value, "", spec))
intrinsic(slice)(slice)
intrinsic(vars)(lambda value: objects.get_attribute(value, "__dict__"))
for _wrapper in (property, staticmethod, classmethod, bitvec):
    intrinsic()(_wrapper)


@intrinsic(str)
def _str(*args: Value, **keywords: Value) -> Value:
    return (
        text.to_str(args[0])
        if len(args) == 1 and not keywords
        else splitting.concretely(args, lambda plain: str(*plain, **keywords), "str")
    )


@intrinsic(type)
def _type(*args: Value, **keywords: Value) -> Value:
    return objects.class_of(args[0]) if len(args) == 1 else type(*args, **keywords)


@intrinsic(super)
def _super(kind: type, instance: Value) -> Value:
    return splitting.split(instance, lambda option: super(kind, option))


@intrinsic(callable)
def _callable(value: Value) -> Value:
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, _callable)
    return callable(value) or hasattr(value, "applied")


@intrinsic(id)
def _id(value: Value) -> Value:
    if isinstance(value, Symbolic) and type(value) not in (Union, SymAtom):
        refuse("id() of a symbolic value depends on the interpreter; compare with ==")
    return splitting.split(value, id)


@intrinsic(print)
def _print(*values: Value, file: Any = None, **options: Any) -> None:
    """Printing changes no answer, so it shows terms as they are traced, on every path."""
    if file not in (None, sys.stdout, sys.stderr):
        calls.call(
            file.write,
            calls.call(_printed, values, options.get("sep", " "), options.get("end", "\n")),
        )
    else:
        print(*map(str, values), file=file, **options)


def _printed(values: Any, separator: str, end: str) -> str:
    return separator.join([str(value) for value in values]) + end


@intrinsic()
def _attribute(value: Value, name: Value) -> Value:
    return splitting.split(name, lambda option: objects.get_attribute(value, option))


@in_python(getattr, shortcut=False)
def _getattr(value: Any, name: str, default: Any = MISSING) -> Any:
    if default is MISSING:
        return _attribute(value, name)
    try:
        return _attribute(value, name)
    except AttributeError:
        return default


@in_python(hasattr, shortcut=False)
def _hasattr(value: Any, name: str) -> bool:
    return getattr(value, name, _hasattr) is not _hasattr


@in_python(any)
def _any(items: Any) -> bool:
    for item in unordered(items):  # noqa: SIM110
        if item:
            return True
    return False


@in_python(all)
def _all(items: Any) -> bool:
    for item in unordered(items):  # noqa: SIM110
        if not item:
            return False
    return True


_COMPENSATED = sys.version_info >= (3, 12)


@in_python(sum)
def _sum(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str):
        raise TypeError("sum() can't sum strings")
    total, error = start, None
    for item in unordered(items):
        if _COMPENSATED and type(total) is float and type(item) is float:  # Neumaier, as CPython
            rounded = total + item
            lost = (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
            total, error = rounded, lost if error is None else error + lost
        else:
            total = total + item
    return total + error if error and error - error == 0 else total


def _extreme(args: Any, key: Any, default: Any, largest: bool) -> Any:
    if not args or (len(args) > 1 and default is not MISSING):
        raise TypeError("expected an iterable, or several arguments without a default")
    best = best_key = MISSING
    for item in args if len(args) > 1 else unordered(args[0]) if key is None else args[0]:
        item_key = item if key is None else key(item)
        if best is MISSING or (item_key > best_key if largest else item_key < best_key):
            best, best_key = item, item_key
    if best is not MISSING:
        return best
    if default is MISSING:
        raise ValueError("arg is an empty sequence")
    return default


@in_python(min)
def _min(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(args, key, default, False)


@in_python(max)
def _max(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(args, key, default, True)


@intrinsic()
def _check_order(keys: Value) -> None:
    """Sorting algorithms agree only on a total order, which NaN breaks."""
    if type(keys) is Union or getattr(keys, "python", None) is float:
        splitting.split(keys, lambda key: calls.call(_refuse_nan, key))


def _refuse_nan(key: Any) -> None:
    if isinstance(key, float) and key != key:
        refuse(
            "the order of a sorted list with NaN in it is not defined; assume that there is none"
        )


@in_python(sorted)
def _sorted(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    result = list(unordered(items) if key is None else items)
    keys = result if key is None else [key(item) for item in result]
    for end, inserted in enumerate(keys):  # a network of adjacent swaps, which is stable
        _check_order(inserted)
        for index in range(end, 0, -1):
            if keys[index - 1] < keys[index] if reverse else keys[index] < keys[index - 1]:
                keys[index - 1], keys[index] = keys[index], keys[index - 1]
                if key is not None:
                    result[index - 1], result[index] = result[index], result[index - 1]
    return result
