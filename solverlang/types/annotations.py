"""From annotations to types."""

import math
import operator
import types
import typing
from collections import abc, deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, Flag
from fractions import Fraction
from typing import Annotated, Any, Literal, get_args, get_origin

from solverlang.errors import AnnotationError
from solverlang.types.base import Prior, Type
from solverlang.types.compounds import (
    OpaqueType,
    RecordType,
    RefinedType,
    SequenceType,
    TableType,
    UnionType,
)
from solverlang.types.generics import AppliedType, VariableType
from solverlang.types.scalars import BoolType, ChoiceType, FunctionType, IntType, RealType, StrType
from solverlang.types.wrapping import Wrapping

_SEQUENCES = {list: list, deque: deque, abc.Sequence: list}
_TABLES = {dict: dict, abc.Mapping: dict, set: set, frozenset: frozenset}
_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "ge": operator.ge,
    "gt": operator.gt,
    "le": operator.le,
    "lt": operator.lt,
    "multiple_of": lambda value, step: value % step == 0,
    "min_length": lambda value, least: len(value) >= least,
    "max_length": lambda value, most: len(value) <= most,
    "func": lambda value, predicate: predicate(value),
}


def type_of(annotation: Any, _enclosing: tuple[Any, ...] = ()) -> Type:
    """The type that an annotation describes. One that cannot be an unknown says so when asked."""
    if isinstance(annotation, Type):
        return annotation
    if isinstance(annotation, typing.TypeVar):
        return VariableType(annotation.__name__)
    origin, args = get_origin(annotation), get_args(annotation)

    def part(inner: Any) -> Type:
        return type_of(inner, (*_enclosing, annotation))

    if any(annotation is outer for outer in _enclosing):
        return OpaqueType(annotation, "it is recursive; describe trees with an sl.Grammar")
    if origin is Annotated:
        stated = [item for item in args[1:] if isinstance(item, Type)]
        return _constrained(stated[-1] if stated else part(args[0]), args[1:])
    if alias := getattr(annotation, "__supertype__", None) or getattr(
        annotation, "__value__", None
    ):
        return part(alias)
    if annotation is None or annotation is type(None):
        return ChoiceType("None", (None,))
    if origin is Literal:
        return ChoiceType(f"one of {', '.join(map(repr, args))}", args)
    if origin in (typing.Union, types.UnionType):
        return UnionType([part(arg) for arg in args])
    if origin is tuple and args[-1:] == (...,):
        return SequenceType(tuple, part(args[0]))
    if origin is tuple:
        return RecordType(tuple, {index: part(arg) for index, arg in enumerate(args)})
    if origin in _SEQUENCES and args:
        return SequenceType(_SEQUENCES[origin], part(args[0]))
    if origin in _TABLES and args:
        return TableType(_TABLES[origin], part(args[0]), part(args[1]) if args[1:] else None)
    if origin is abc.Callable and args and isinstance(args[0], list):
        return FunctionType([part(arg) for arg in args[0]], part(args[1]))
    if isinstance(origin, type) and typing.Generic in origin.__mro__:
        return AppliedType(origin, [part(arg) for arg in args])
    if isinstance(annotation, type) and (found := _class_type(annotation, part)):
        return found
    return OpaqueType(annotation, "the supported annotations are listed in docs/language.md")


def _class_type(python: Any, part: Callable[[Any], Type]) -> Type | None:
    if python is bool:
        return BoolType()
    if python is int or (issubclass(python, Wrapping) and python is not Wrapping):
        return IntType(python)
    if python in (Fraction, float):
        return RealType(python)
    if python is str:
        return StrType()
    if issubclass(python, Flag):
        members = [python(0)]
        for flag in python:
            members += [member | flag for member in members]
        return ChoiceType(python.__name__, tuple(members))
    if issubclass(python, Enum):
        return ChoiceType(python.__name__, tuple(python))
    if hasattr(python, "__dataclass_fields__"):
        import dataclasses

        names = [field.name for field in dataclasses.fields(python)]
    elif not (names := getattr(python, "_fields", [])):
        return None
    annotated = hints(python)
    return RecordType(python, {name: part(annotated.get(name, Any)) for name in names})


def _flattened(metadata: Iterable[Any]) -> Iterator[Any]:
    for item in metadata:
        if getattr(item, "__is_annotated_types_grouped_metadata__", False):
            yield from _flattened(item)
        else:
            yield item


def _constrained(base: Type, metadata: tuple[Any, ...]) -> Type:
    """Apply annotated-types' constraints, which are known by their attribute names."""
    predicates: dict[str, Callable[[Any], Any]] = {}
    prior = None
    for item in _flattened(metadata):
        prior = item if isinstance(item, Prior) else prior
        if any(kind.__module__ == "annotated_types" for kind in type(item).__mro__):
            for name in _TESTS:
                if (bound := getattr(item, name, None)) is None:
                    continue
                if (narrower := _narrowed(base, name, bound)) is not None:
                    base = narrower
                else:
                    predicates[f"{name}={bound!r}"] = _predicate(_TESTS[name], bound)
    return RefinedType(base, predicates, prior) if predicates or prior else base


def _predicate(test: Callable[[Any, Any], Any], bound: Any) -> Callable[[Any], Any]:
    return lambda value: test(value, bound)


def _narrowed(base: Type, name: str, bound: Any) -> Type | None:
    """The type with a bound built in, where that gives a smaller formula than a predicate."""
    if isinstance(base, IntType) and name in ("ge", "gt", "le", "lt") and abs(bound) != math.inf:
        low = {"ge": math.ceil(bound), "gt": math.floor(bound) + 1}.get(name, base.low)
        high = {"le": math.floor(bound), "lt": math.ceil(bound) - 1}.get(name, base.high)
        return IntType(base.python, max(low, base.low), min(high, base.high))
    if isinstance(base, SequenceType | TableType | StrType) and name.endswith("length"):
        least = max(base.least, bound) if name == "min_length" else base.least
        most = min(base.most, bound) if name == "max_length" else base.most
        if least > most:
            raise AnnotationError(f"no {base} has from {least} to {most} items")
        if isinstance(base, StrType):
            return StrType(least, most)
        if isinstance(base, TableType):
            return TableType(base.python, base.key, base.item, least, most)
        return SequenceType(base.python, base.item, least, most)
    return None


def hints(owner: Any) -> dict[str, Any]:
    """The annotations of a function or class, with strings evaluated."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except (NameError, TypeError, SyntaxError) as error:
        raise AnnotationError(
            f"the annotations of {getattr(owner, '__qualname__', owner)} cannot be read: {error}; "
            "define their names at module level, or drop `from __future__ import annotations`"
        ) from None
