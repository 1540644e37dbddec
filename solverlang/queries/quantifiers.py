"""`forall` and `exists`, inside a query or on their own."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from solverlang.errors import AnnotationError, Timeout
from solverlang.queries.query import replay, start, unexplored_reason, unknowns
from solverlang.solvers.session import check
from solverlang.terms import operators as ops
from solverlang.terms.build import and_, any_of, apply, not_, or_
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import substitute, variables
from solverlang.terms.term import FALSE, Term, renamed, terms_made
from solverlang.tracer import calls, operators, running
from solverlang.tracer.calls import intrinsic
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.running import Run, reached
from solverlang.tracer.state import current
from solverlang.types.annotations import type_of
from solverlang.types.base import Type
from solverlang.types.symbolic import Value, wrap

_MOST_LISTED, _MOST_SPELLED_OUT = 10_000, 256


def forall(predicate: Callable[..., object], *types: Any) -> bool:
    """Whether the predicate returns true, without raising, on all values of the types.

    The types default to the predicate's annotations. It may narrow them with `sl.assume`.
    """
    return not _witness(predicate, _types(predicate, types), False)


def exists(predicate: Callable[..., object], *types: Any) -> bool:
    """Whether the predicate returns true on some values of the types."""
    return _witness(predicate, _types(predicate, types), True)


def _types(predicate: Any, annotations: tuple[Any, ...]) -> list[Type]:
    return [*map(type_of, annotations)] or list(unknowns(predicate).values())


def _witness(predicate: Any, types: list[Type], wanted: bool) -> bool:
    """Whether some values give the wanted truth, where raising counts as false."""
    if math.prod(kind.size or math.inf for kind in types) <= _MOST_LISTED:
        rows = itertools.product(*[kind.values() for kind in types])
        outcomes = (replay(lambda row=row: bool(predicate(*row))) for row in rows)  # type: ignore[misc]
        return any(bool(o.value) is wanted for o in outcomes if not isinstance(o.error, Excluded))
    settings, deadline = start(None, None, None)
    solver = settings.solver
    run = running.run(lambda: _body(predicate, types), settings, deadline)
    answer = check(solver, deadline, _gives(run, wanted))
    if answer.model is None and (
        reason := answer.reason
        or unexplored_reason(run, lambda term: check(solver, deadline, term))
    ):
        raise Timeout(f"a quantifier could not be decided: {reason}")
    return answer.model is not None


def _body(predicate: Any, types: list[Type]) -> Term:
    values = [running.fresh(kind, f"bound{index}") for index, kind in enumerate(types)]
    if any(hasattr(value, "applied") for value in values):
        raise AnnotationError("a quantifier cannot range over functions")
    return operators.truth(calls.call(predicate, *values))


def _gives(run: Run, wanted: bool) -> Term:
    truth = FALSE if run.value is None else run.value
    return and_(run.finished, truth) if wanted else or_(and_(run.finished, not_(truth)), run.failed)


def _symbolic_witness(predicate: Any, annotations: tuple[Any, ...], wanted: bool) -> Term:
    trace, first_id, types = current(), terms_made(), _types(predicate, annotations)

    def for_some(formula: Term) -> Term:
        copies = {name: renamed(name) for name in variables([formula]) if name.id >= first_id}
        domains = [Finite().domain(name) or () for name in copies]
        if 0 < math.prod(map(len, domains)) <= _MOST_SPELLED_OUT:  # which needs no quantifier
            rows = itertools.product(*domains)
            return any_of(substitute(formula, dict(zip(copies, row, strict=True))) for row in rows)
        bound = list(copies.values())
        return not_(apply(ops.FORALL, *bound, not_(substitute(formula, copies))))

    run = running.isolated(lambda: _body(predicate, types))
    for inner, outer in (
        (run.endings.unlifted, trace.endings.unlifted),
        (run.endings.unrolled, trace.endings.unrolled),
    ):
        if inner:
            trace.end_if(for_some(reached(inner)), outer, inner[0].cause)
    return for_some(_gives(run, wanted))


@intrinsic(forall)
def _forall(predicate: Value, *types: Any) -> Value:
    return wrap(not_(_symbolic_witness(predicate, types, False)))


@intrinsic(exists)
def _exists(predicate: Value, *types: Any) -> Value:
    return wrap(_symbolic_witness(predicate, types, True))
