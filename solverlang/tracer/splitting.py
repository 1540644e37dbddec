"""Running an operation once for each case of a symbolic value."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from solverlang.errors import LiftError
from solverlang.terms.finite import Finite
from solverlang.terms.operators import CONST
from solverlang.terms.rewriting import Model
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer.state import Jump, current
from solverlang.types.decoding import Decoder
from solverlang.types.symbolic import UNBOUND, SymAtom, Union, Value

MOST_CASES = 4096


def refuse(message: str) -> NoReturn:
    raise LiftError(message)


def finite() -> Finite:
    hooks = current().hooks
    found: Finite = hooks.get("finite") or hooks.setdefault("finite", Finite(MOST_CASES))
    return found


def possible(cases: list[tuple[Term, Any]]) -> list[tuple[Term, Any]]:
    """The cases that the current path does not rule out."""
    decide, kept = current().cursor.decide, []
    for case in cases:
        truth = decide(case[0])
        if truth is TRUE:
            return [case]
        if truth is not FALSE:
            kept.append(case)
    if not kept:
        raise Jump
    return kept


def narrowed(value: Value) -> Value:
    """The value without the options that the current path rules out."""
    if type(value) is not Union:
        return value
    options = possible(value.options)
    if len(options) == 1:
        return options[0][1]
    return value if len(options) == len(value.options) else Union(options)


def by_case(cases: list[tuple[Term, Any]], action: Callable[[Any], Value]) -> Value:
    cases = possible(cases)
    if len(cases) == 1:
        return action(cases[0][1])
    return current().fork([(guard, partial(action, case)) for guard, case in cases])


def split(value: Value, action: Callable[[Value], Value]) -> Value:
    """Apply an action to each option of a Union or constant of an atom; or to the value itself."""
    if type(value) is Union:
        return by_case(value.options, action)
    if type(value) is SymAtom:
        return split_term(value.term, action, "this operation")
    if value is UNBOUND:
        raise NameError("a name is not bound on this path")
    return action(value)


def split_term(term: Term, action: Callable[[Any], Value], what: str) -> Value:
    """Apply an action to each constant value of a term."""
    cases = finite().cases(term)
    if cases is None:
        refuse(
            f"{what} has no symbolic model, and this value has more than {MOST_CASES} cases to "
            "try; compute it another way, or give it a model with @sl.model"
        )
    return by_case([(guard, constant.value) for guard, constant in cases], action)


class _Undetermined(Exception):
    pass


class _PartialModel(Model):
    def __getitem__(self, root: Term) -> Any:
        if root.op is CONST:
            return root.value
        if root not in self.values:
            raise _Undetermined(root)
        return self.values[root]


def concretely(value: Value, action: Callable[[Any], Value], what: str) -> Value:
    """Apply an action, which must not change it, to each plain value that a value can be."""
    budget = 16 * MOST_CASES

    def attempt(chosen: dict[Term, Any]) -> Value:
        nonlocal budget
        try:
            plain = Decoder(_PartialModel(chosen))(value)
        except _Undetermined as needed:
            term = needed.args[0]
        else:
            return action(plain)
        if (budget := budget - len(finite().domain(term) or ())) < 0:
            refuse(f"{what} cannot be lifted for so many cases; give it a model with @sl.model")
        return split_term(term, lambda constant: attempt({**chosen, term: constant}), what)

    return attempt({})
