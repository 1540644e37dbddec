"""`minimize` and `maximize`."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from solverlang.errors import SolverlangError, Timeout
from solverlang.queries.descent import Descent, minimum
from solverlang.queries.query import (
    Query,
    disagreement,
    name_of,
    start,
    unexplored_reason,
    where_defined,
)
from solverlang.queries.results import Optimum, Status
from solverlang.terms import operators as ops
from solverlang.terms.build import apply, eq, sub
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import REAL
from solverlang.terms.term import Term, const, postorder, variable
from solverlang.tracer import arithmetic
from solverlang.types.decoding import Decoder
from solverlang.types.merging import merge_all
from solverlang.types.symbolic import SymBits, Union, Value, python_type, term_of, wrap


def minimize(
    function: Callable[..., Any],
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Optimum:
    """Find the solution on which the function returns least. A tuple is several objectives in
    order.
    """
    return _optimize(function, False, solver, timeout, unroll)


def maximize(
    function: Callable[..., Any],
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Optimum:
    """Find the solution on which the function returns most.

    A tuple is several objectives in order.
    """
    return _optimize(function, True, solver, timeout, unroll)


def _optimize(function: Callable[..., Any], upwards: bool, *options: Any) -> Optimum:
    try:
        query = Query(function, *start(*options))
    except Timeout as error:
        return Optimum(Status.UNKNOWN, f"while tracing, {error}")
    query.raise_mistakes()
    found = _search(query, upwards)
    if found.status in (Status.OPTIMAL, Status.UNSAT) and (
        reason := unexplored_reason(query.run, query.ask)
    ):
        found = Descent(
            Status.UNKNOWN if found.model is None else Status.FEASIBLE, found.model, reason
        )
    result = Optimum(found.status, found.reason)
    if found.model is not None:
        outcome = query.confirm_solution(found.model)
        result.values, result.objective = query.values(found.model), outcome.value
        if (
            not _has_quantifier(query.run.value)
            and (expected := Decoder(found.model)(query.run.value)) != outcome.value
        ):
            disagreement(function, result.values, f"returns {expected!r}", outcome)
    return result


def _has_quantifier(value: Value) -> bool:
    if isinstance(value, tuple | Union):
        return any(
            map(
                _has_quantifier,
                value if isinstance(value, tuple) else [x for case in value.options for x in case],
            )
        )
    term = value if isinstance(value, Term) else getattr(value, "term", None)
    return term is not None and any(part.op is ops.FORALL for part in postorder([term]))


def _number(query: Query, value: Value) -> Term:
    """An integer or real term that is ordered as the value is."""
    if type(value) is Union:
        parts = [(guard, _number(query, option)) for guard, option in value.options]
        if any(term.sort is REAL for _, term in parts):
            parts = [(guard, arithmetic.real_term(wrap(term))) for guard, term in parts]
        return term_of(merge_all([(guard, wrap(term)) for guard, term in parts]))
    kind = python_type(value)
    if not arithmetic.is_number(kind):
        raise SolverlangError(
            f"{where_defined(query.function)}{name_of(query.function)} must return its objective, "
            f"a number or a tuple of numbers, but it can return {kind.__name__}"
        )
    if kind is float:
        term = term_of(value)
        cases = Finite(4096).cases(term)
        if cases is None or not all(abs(constant.value) < float("inf") for _, constant in cases):
            raise SolverlangError(
                f"{where_defined(query.function)}a float objective must have few values, all "
                "finite, since rounding defeats optimisation; use int or Fraction"
            )
        return term_of(merge_all([(guard, Fraction(constant.value)) for guard, constant in cases]))
    return term_of(value) if kind is Fraction else arithmetic.int_term(value)


def _objective(query: Query, value: Value, upwards: bool) -> Term:
    """The term to make least."""
    if type(value) is SymBits:
        flipped = (value.python.modulus >> 1 if value.python.signed else 0) ^ (
            value.python.modulus - 1 if upwards else 0
        )
        return apply(ops.BVXOR, value.term, const(flipped, value.term.sort))
    term = _number(query, value)
    return sub(const(0, term.sort), term) if upwards else term


def _search(query: Query, upwards: bool) -> Descent:
    run, constraints = query.run, [query.run.finished]
    if run.finished.op is ops.CONST and not run.finished.value:
        return Descent(Status.UNSAT)
    best: Model | None = None
    for value in (run.value or (0,)) if isinstance(run.value, tuple) else (run.value,):
        objective = _objective(query, value, upwards)
        if _has_quantifier(objective):  # a model can evaluate a variable, but not a quantifier
            named = variable("objective", objective.sort)
            constraints.append(eq(named, objective))
            objective = named
        found = minimum(query.settings.solver, constraints, objective, query.deadline)
        if found.status is Status.UNKNOWN and best is not None:
            return Descent(Status.FEASIBLE, best, found.reason)
        if found.status is not Status.OPTIMAL or (best := found.model) is None:
            return found
        constraints.append(eq(objective, const(best[objective], objective.sort)))
    return Descent(Status.OPTIMAL, best)
