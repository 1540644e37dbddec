"""Calling code that is not lifted. It sees only plain values, and its effects must be undoable."""

import contextlib
import sys
from collections import deque
from enum import Enum
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from solverlang.tracer import calls, iteration, operators, splitting
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.merging import attributes
from solverlang.types.symbolic import Scalar, Symbolic, SymTuple, Value, inherits, python_type
from solverlang.types.wrapping import Wrapping

# Modules whose functions change nothing but the containers that they are given.
_PURE = frozenset(
    [
        "builtins",
        "math",
        "cmath",
        "operator",
        "itertools",
        "functools",
        "fractions",
        "decimal",
        "numbers",
        "statistics",
        "re",
        "sre",
        "string",
        "textwrap",
        "unicodedata",
        "enum",
        "collections",
        "heapq",
        "bisect",
        "struct",
        "json",
        "typing",
        "types",
        "abc",
        "dataclasses",
        "hashlib",
        "binascii",
        "base64",
        "zlib",
        "datetime",
        "calendar",
        "keyword",
        "annotated_types",
    ]
)
_CHANGING = frozenset(["heapq", "bisect", "operator", "collections"])
_IMPURE = frozenset(
    [
        "open",
        "exec",
        "eval",
        "breakpoint",
        "setattr",
        "delattr",
        "setitem",
        "delitem",
        "__set__",
        "__delete__",
    ]
)
_UNREPEATABLE_MODULES = frozenset(["random", "secrets", "time", "uuid"])
_UNREPEATABLE = frozenset(["input", "urandom", "now", "today", "utcnow", "locals", "globals"])
_CONTAINERS = (list, deque, dict, set)


def module_of(function: Any) -> str:
    owner = getattr(function, "__objclass__", None) or getattr(function, "__self__", None)
    if owner is None or isinstance(owner, ModuleType):
        owner = function
    elif not isinstance(owner, type):
        owner = type(owner)
    return (
        str(getattr(owner, "__module__", None) or type(owner).__module__)
        .partition(".")[0]
        .lstrip("_")
    )


def is_builtin(kind: type) -> bool:
    return kind.__module__ in ("builtins", "collections", "fractions") or issubclass(kind, Wrapping)


def is_pure(function: Any) -> bool:
    if getattr(function, "__objclass__", None) in (bytearray, memoryview):
        return False
    return module_of(function) in _PURE and getattr(function, "__name__", "") not in _IMPURE


def _leaves(value: Value) -> Any:
    """The values under the builtin containers, and under instances of Python classes."""
    stack, seen = [value], set()
    while stack:
        item = stack.pop()
        if type(item) in operators.PLAIN or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, (tuple, frozenset, *_CONTAINERS)) and not isinstance(item, Symbolic):
            if isinstance(item, dict):
                stack += [*dict.keys(item), *dict.values(item)]
            else:
                stack += item if isinstance(item, tuple) else contents.base_of(item).__iter__(item)
            if is_builtin(type(item)):
                continue
        elif type(item) is slice:
            stack += (item.start, item.stop, item.step)
            continue
        elif isinstance(item, Enum | Wrapping | type):
            continue
        elif inherits(type(item), "__new__") and not isinstance(
            item, Symbolic | iteration.Iterator
        ):
            stack += attributes(item).values()
        yield item


def is_concrete(value: Value) -> bool:
    """Whether nothing symbolic can be reached from the value."""
    return not any(isinstance(leaf, Symbolic | iteration.Iterator) for leaf in _leaves(value))


def is_data(value: Value) -> bool:
    """Whether the value is concrete, and brings no Python code of the user's with it."""
    return all(
        not isinstance(leaf, Symbolic | iteration.Iterator | FunctionType | MethodType | partial)
        and not hasattr(leaf, "__next__")
        and type(leaf).__module__.partition(".")[0] in (*sys.stdlib_module_names, "numpy")
        for leaf in _leaves(value)
    )


def check_repeatable(function: Any) -> None:
    name = getattr(function, "__name__", "")
    module = module_of(function)
    if module in _UNREPEATABLE_MODULES or (
        name in _UNREPEATABLE and module in (*sys.stdlib_module_names,)
    ):
        splitting.refuse(
            f"{module}.{name} can give another result each time, so nothing could be proved; "
            "make its result a parameter, or call it before the query"
        )


def _prepared(argument: Value) -> Value:
    if isinstance(argument, FunctionType | MethodType):
        return partial(calls.call, argument)
    return argument


def call(function: Any, args: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
    trace = current()
    name = getattr(function, "__qualname__", None) or type(function).__name__
    check_repeatable(function)
    args = tuple([iteration.as_tuple(x) if isinstance(x, iteration.Iterator) else x for x in args])
    concrete, pure = is_concrete((args, keywords)), is_pure(function)
    changes = module_of(function) in _CHANGING or hasattr(function, "__objclass__")
    changed = [arg for arg in args[:1] if changes and isinstance(arg, _CONTAINERS)]
    if not pure and (trace.forked or not concrete):
        reason = "under a symbolic condition" if concrete else "on symbolic values"
        splitting.refuse(
            f"{name} is not Python code and may have effects, so it cannot be called {reason}; "
            "call it before the query, or give it a model with @sl.model"
        )
    for container in changed if pure else [arg for arg in args if isinstance(arg, _CONTAINERS)]:
        trace.touch(container)
    if trace.forked and any(hasattr(arg, "__next__") for arg in args):
        splitting.refuse(
            f"{name} would use up an iterator under a symbolic condition; make a list of it first"
        )

    def run(plain: tuple[Any, dict[str, Any]]) -> Value:
        wrap = (
            _prepared
            if module_of(function) in ("re", "sre", "builtins") and not isinstance(function, type)
            else lambda x: x
        )
        result = function(*map(wrap, plain[0]), **{key: wrap(x) for key, x in plain[1].items()})
        if not concrete:  # the function was given a copy
            for container, copy in zip(changed, plain[0], strict=False):
                trace.touch(container)
                contents.write(container, contents.read(copy))
        return result

    return run((args, keywords)) if concrete else splitting.concretely((args, keywords), run, name)


def specimen(value: Value) -> Value:
    """A plain value of the same classes."""
    if isinstance(value, Scalar | SymTuple):
        return python_type(value)(1) if isinstance(value, Scalar) else ()
    if type(value) is tuple:
        return tuple(map(specimen, value))
    return type(value)() if type(value) in _CONTAINERS else value


def operate(operation: Any, *operands: Value) -> Value:
    """An operator that has no symbolic rule for these operands: a TypeError, or case by case."""
    if is_concrete(operands):
        return operation(*operands)
    if all(is_builtin(python_type(operand)) for operand in operands):
        with contextlib.suppress(ArithmeticError, LookupError, ValueError):  # but not TypeError
            operation(*map(specimen, operands))
    kinds = " and ".join(python_type(operand).__name__ for operand in operands)
    return splitting.concretely(
        operands, lambda plain: operation(*plain), f"{operation.__name__} on {kinds}"
    )
