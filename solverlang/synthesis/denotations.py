"""A rule's meaning as a term, from which its kernel, its inverses and its role are read."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import LiftError, Timeout
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Deferred
from solverlang.grammar.rules import Parameter, Rule
from solverlang.grammar.unrolling import checked_call
from solverlang.terms.build import not_
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Lambda
from solverlang.terms.sorts import BOOL
from solverlang.terms.term import FALSE, TRUE, Term, postorder, variable
from solverlang.tracer import arithmetic, calls, running, text
from solverlang.tracer.state import current
from solverlang.types.base import Type
from solverlang.types.symbolic import Value, python_type, sort_of, term_of, wrap
from solverlang.types.wrapping import Wrapping

_SECONDS_A_RULE = 1.0


class Rebinds(Exception):
    """A rule runs a child on other inputs, so the child's outputs on the examples
    do not settle it.
    """


def is_scalar(kind: Type) -> bool:
    return kind.python in (bool, int, str, Fraction) or issubclass(kind.python, Wrapping)


def scalar_term(value: Value, python: type) -> Term:
    """The term of a value that a rule or a program returned, in the sort of its declared class."""
    if python is str:
        return text.term(value)
    if python_type(value) is python:
        return term_of(value)
    return (
        term_of(calls.call(python, value))
        if python is not int
        else arithmetic.int_term(calls.call(int, value))
    )


class TermFunction:
    """A rule's function that is given by a term, as in a SyGuS file. It has every reading."""

    def __init__(self, meaning: Lambda, result: type, defined: Term = TRUE) -> None:
        self.meaning, self.result, self.defined = meaning, result, defined

    @cached_property
    def plain(self) -> Callable[..., Any]:
        parameters, body = self.meaning
        names = {parameter: f"x{index}" for index, parameter in enumerate(parameters)}
        scope: dict[str, Any] = {"result": self.result}
        lines = [f"def function({', '.join(names.values())}):"]
        lines += [
            f" {name} = int({name})" for parameter, name in names.items() if parameter.sort.width
        ]
        for index, term in enumerate(
            postorder([body, self.defined], names)
        ):  # the text holds only names made here
            names[term] = f"x{len(parameters) + index}"
            scope[names[term] if term.op is CONST else f"f{index}"] = (
                term.value if term.op is CONST else term.op.fold
            )
            if term.args:
                arguments = [
                    str(term.args[0].sort.width),
                    *map(str, term.value),
                    *[names[arg] for arg in term.args],
                ]
                lines.append(f" {names[term]} = f{index}({', '.join(arguments)})")
        lines += [f" if not {names[self.defined]}: raise ZeroDivisionError"] * (
            self.defined is not TRUE
        )
        lines.append(
            f" return result({names[body]})" if body.sort.width else f" return {names[body]}"
        )
        exec("\n".join(lines), scope)
        function: Callable[..., Any] = scope["function"]
        return function

    def __call__(self, *args: Any) -> Any:
        return self.plain(*args)


@calls.intrinsic(TermFunction.__call__)
def _call_symbolically(function: TermFunction, *args: Value) -> Value:
    terms = [
        text.term(arg) if p.sort is sort_of(str) else term_of(arg)
        for p, arg in zip(function.meaning.parameters, args, strict=True)
    ]
    current().raise_if(
        not_(Lambda(function.meaning.parameters, function.defined)(*terms)), ZeroDivisionError
    )
    return wrap(function.meaning(*terms), function.result)


def flat_parameters(rule: Rule) -> list[Parameter]:
    """The rule's parameters, with one for each child of a tuple."""
    return [p for p in rule.parameters for _ in range(1 if p.count is None else p.count)]


def regrouped(rule: Rule, flat: Sequence[Any]) -> list[Any]:
    items = iter(flat)
    return [
        next(items) if p.count is None else tuple([next(items) for _ in range(p.count)])
        for p in rule.parameters
    ]


class Denotation(NamedTuple):
    """`value` where `defined` holds, over one variable for each flat parameter.

    `available` has, for each lazy child, a variable that says whether it has a value.
    """

    names: tuple[Term, ...]
    available: dict[int, Term]
    value: Term
    defined: Term = TRUE


def _lazy(name: Term, available: Term, python: type) -> Deferred:
    def run(rebound: dict[str, Value]) -> Value:
        if rebound:
            current().hooks["rebinds"].append(True)
        current().raise_if(not_(available), ValueError)
        return wrap(name, python)

    return Deferred(run, {})


def denotation(rule: Rule, settings: Settings) -> Denotation | None:
    """None if the rule is not over scalars, or has no small term. Raises if it is ill-typed."""
    if isinstance(rule.function, TermFunction):
        return Denotation(
            rule.function.meaning.parameters, {}, rule.function.meaning.body, rule.function.defined
        )
    flat = flat_parameters(rule)
    if any(p.role is Role.BOUND for p in flat):
        raise Rebinds
    if not all(is_scalar(kind) for kind in [rule.result, *[p.type for p in flat]]):
        return None
    names = tuple([variable(p.name, sort_of(p.type.python)) for p in flat])
    available = {i: variable("available", BOOL) for i, p in enumerate(flat) if p.role is Role.LAZY}
    rebinds: list[bool] = []

    def body() -> Denotation | None:
        args = [
            _lazy(n, available[i], p.type.python) if i in available else wrap(n, p.type.python)
            for i, (n, p) in enumerate(zip(names, flat, strict=True))
        ]
        run = checked_call(rule, tuple(regrouped(rule, args)))
        if run.finished is FALSE or run.unexplored is not FALSE or run.endings.costs:
            return None
        return Denotation(
            names, available, scalar_term(run.value, rule.result.python), run.finished
        )

    try:
        run = running.run(
            body, settings, Deadline(_SECONDS_A_RULE), shallow=0, unchecked=True, rebinds=rebinds
        )
    except (LiftError, Timeout):
        return None
    if rebinds:
        raise Rebinds
    found: Denotation | None = run.value
    known = {*names, *available.values()}
    if found is None or any(
        t.op is VAR and t not in known for t in postorder([found.value, found.defined])
    ):
        return None
    return found
