"""Reading a rule from a function's annotations."""

import math
import string
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from solverlang.errors import AnnotationError, GrammarError
from solverlang.grammar.markers import Lazy, Nonterminal, Role
from solverlang.queries.query import parameters, where_defined
from solverlang.types.annotations import hints, type_of
from solverlang.types.base import Type
from solverlang.types.compounds import SequenceType, admitted
from solverlang.types.symbolic import Union, Value, python_type


class Parameter(NamedTuple):
    """`count` is None except for a tuple of so many children."""

    name: str
    role: Role
    type: Type
    nonterminal: str = ""
    count: int | None = None  # type: ignore[assignment]

    @property
    def is_child(self) -> bool:
        return bool(self.nonterminal)


def _metadata(annotation: Any) -> tuple[Any, ...]:
    annotation = getattr(annotation, "__value__", annotation)
    return get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()


def nonterminal_of(annotation: Any) -> str:
    names = [item.name for item in _metadata(annotation) if isinstance(item, Nonterminal)]
    return names[-1] if names else ""


def _parameter(name: str, annotation: Any) -> Parameter | None:
    roles = [item for item in _metadata(annotation) if isinstance(item, Role)]
    if roles:
        return Parameter(name, roles[-1], type_of(annotation))
    if nonterminal := nonterminal_of(annotation):
        return Parameter(name, Role.CHILD, type_of(annotation), nonterminal)
    if get_origin(annotation) is Lazy:
        child = _parameter(name, get_args(annotation)[0])
        return (
            child._replace(role=Role.LAZY)
            if child and child.role is Role.CHILD and child.count is None
            else None
        )
    kind = type_of(annotation)
    if isinstance(kind, SequenceType) and kind.python is tuple and kind.least == kind.most:
        child = _parameter(name, get_args(get_args(annotation)[0])[0])
        return (
            child._replace(count=kind.least)
            if child and child.is_child and child.count is None
            else None
        )
    return None


def _described(value: Value) -> str:
    """A value by its classes, since a symbolic one prints as a term."""

    def classes(part: Value) -> str:
        if type(part) is Union:
            return " | ".join(dict.fromkeys(classes(option) for _, option in part.options))
        if type(part) is tuple:
            return f"tuple[{', '.join(map(classes, part))}]"
        return str(python_type(part).__name__)

    return "None" if value is None else f"a value of type {classes(value):.120}"


class Rule:
    """A production and its meaning.

    `slots` are what a program stores for it: one entry for each child and each hole, in order.
    `family` is its nonterminal as written, which a copy made by `at` keeps.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        nonterminal: str,
        result: Type,
        parameters: Sequence[Parameter],
        template: str | None = None,
        weight: float = 1.0,
    ) -> None:
        self.name, self.function, self.nonterminal, self.result = (
            name,
            function,
            nonterminal,
            result,
        )
        self.parameters, self.template, self.weight = tuple(parameters), template, weight
        self.family = nonterminal
        stored = [p for p in parameters if p.is_child or p.role is Role.HOLE]
        self.slots = tuple([p for p in stored for _ in range(1 if p.count is None else p.count)])
        self.inputs = frozenset([p.name for p in parameters if p.role is Role.INPUT])
        self.children = tuple([slot.nonterminal for slot in self.slots if slot.is_child])
        if (
            isinstance(weight, bool)
            or not isinstance(weight, int | float)
            or not 0 < weight < math.inf
        ):
            raise self.error(f"has the weight {weight!r}, which is not a positive number")
        try:
            fields = [
                field
                for _, field, _, _ in string.Formatter().parse(template or "")
                if field is not None
            ]
        except ValueError as error:
            raise self.error(
                f"has a malformed template: {error}; write a brace as {{{{ or }}}}"
            ) from None
        for field in fields:
            if field.replace("[", ".").partition(".")[0] not in [p.name for p in parameters]:
                raise self.error(f"has {{{field}}} in its template, but no such parameter")

    def __repr__(self) -> str:
        return f"<rule {self.name}>"

    @property
    def slot_types(self) -> list[Type]:
        return [slot.type for slot in self.slots]

    def at(self, nonterminal: str, result: Type, parameters: Sequence[Parameter]) -> "Rule":
        """A copy in which the type variables have values."""
        copy = Rule(
            self.name, self.function, nonterminal, result, parameters, self.template, self.weight
        )
        copy.family = self.family
        return copy

    def error(self, problem: str) -> GrammarError:
        return GrammarError(f"{where_defined(self.function)}the rule {self.name} {problem}")

    def mistake(self, what: str) -> GrammarError:
        return self.error(f"is ill-typed: on arguments of its own types it raises {what}")

    def check_result(self, value: Value) -> None:
        if not admitted(self.result, value):
            options = [option for _, option in value.options] if type(value) is Union else [value]
            wrong = next(option for option in options if not admitted(self.result, option))
            raise self.error(
                f"is ill-typed: {self.nonterminal} stands for {self.result}, but the rule can "
                f"return {_described(wrong)}"
            )

    def grouped(self, slots: Sequence[Any]) -> list[tuple[Parameter, Any]]:
        """Each parameter with what its slots hold: one item, a tuple of them, or
        None for an input.
        """
        items = iter(slots)
        return [
            (
                p,
                None
                if p.role in (Role.INPUT, Role.BOUND)
                else next(items)
                if p.count is None
                else tuple([next(items) for _ in range(p.count)]),
            )
            for p in self.parameters
        ]


def read_rule(
    function: Callable[..., Any], name: str | None, template: str | None, weight: float
) -> Rule:
    name = name or function.__name__

    def error(problem: str) -> GrammarError:
        return GrammarError(f"{where_defined(function)}the rule {name} {problem}")

    try:
        result, listed = hints(function).get("return"), parameters(function)
        found = {key: _parameter(key, annotation) for key, annotation, _ in listed}
        kind = type_of(result)
    except AnnotationError as cause:
        raise error(f"cannot be read: {cause}") from None
    if not nonterminal_of(result):
        raise error(
            "must return a nonterminal, such as `-> Expr` with Expr = Annotated[int, "
            'sl.Nonterminal("Expr")]'
        )
    code = getattr(function, "__code__", None)
    if code is not None and (
        code.co_kwonlyargcount or (code.co_flags & 0x0C and not hasattr(function, "__wrapped__"))
    ):
        raise error("must take only ordinary parameters: no *, *args or **kwargs")
    while listed and listed[-1][2] and found[listed[-1][0]] is None:
        del found[listed.pop()[0]]  # a default that only captures a value
    for key, parameter in found.items():
        if parameter is None:
            raise error(
                f"must annotate {key} as a nonterminal, sl.Hole[...], sl.Input[...], sl.Bound[...] "
                "or sl.Lazy[...]"
            )
    return Rule(
        name,
        function,
        nonterminal_of(result),
        kind,
        [p for p in found.values() if p],
        template,
        weight,
    )
