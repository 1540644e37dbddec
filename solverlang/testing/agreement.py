"""Checks that plain Python and the other readings of the same code agree."""

from collections.abc import Callable, Sequence
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import SolverError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.unrolling import Shape
from solverlang.queries.query import Replay, invoke, plain_call, replay, start, unknowns
from solverlang.solvers import registry
from solverlang.solvers.session import Session, check
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.columns import LARGEST
from solverlang.synthesis.enumeration.points import Points, run_batched
from solverlang.synthesis.enumeration.productions import Space
from solverlang.terms.build import all_of, and_, any_of, eq, integer, not_
from solverlang.terms.rewriting import Model
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.testing import strategies
from solverlang.tracer import calls, running
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.running import Run, reached
from solverlang.tracer.state import current
from solverlang.types import contents
from solverlang.types.base import Type
from solverlang.types.compounds import SequenceType
from solverlang.types.decoding import snapshot
from solverlang.types.merging import atom_term, attributes
from solverlang.types.scalars import StrType
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    SymTuple,
    Table,
    Union,
    Value,
    inherits,
    is_atom,
    term_of,
)

_SECONDS_A_CHECK = 2.0


def is_value(symbolic: Value, plain: Any) -> Term:
    """Where a symbolic value is exactly this plain one."""
    if type(symbolic) is Union:
        return any_of(and_(guard, is_value(option, plain)) for guard, option in symbolic.options)
    if type(symbolic) is SymAtom:
        return eq(symbolic.term, atom_term(plain)) if is_atom(plain) else FALSE
    if isinstance(symbolic, Scalar):
        return eq(symbolic.term, term_of(plain)) if type(plain) is symbolic.python else FALSE
    if isinstance(symbolic, tuple | SymTuple):
        slots, length = contents.slots_and_length(symbolic)
        if not isinstance(plain, tuple) or len(plain) > len(slots):
            return FALSE
        return all_of([eq(length, integer(len(plain))), *map(is_value, slots, plain)])
    if type(symbolic) is Table:
        pairs = [
            [and_(e.present, is_value(e[1:], wanted[1:])) for wanted in plain.entries]
            for e in symbolic.entries
        ]
        nothing_else = [
            any_of([not_(entry.present), *row])
            for entry, row in zip(symbolic.entries, pairs, strict=True)
        ]
        return all_of(
            [*nothing_else, *[any_of(row[i] for row in pairs) for i in range(len(plain.entries))]]
        )
    if type(symbolic) is not type(plain):
        return FALSE
    if isinstance(symbolic, contents.SEQUENCES + contents.TABLES):
        return is_value(contents.read(symbolic), contents.read(plain))
    if inherits(type(plain), "__new__") and attributes(plain):
        return is_value(attributes(symbolic), attributes(plain))
    return TRUE if symbolic is plain or repr(symbolic) == repr(plain) else FALSE


def _fitted(kind: Type, value: Any) -> Type:
    """The type, with a length that has no limit held to that of the value."""
    if isinstance(kind, SequenceType) and kind.most > 1000:
        return SequenceType(kind.python, kind.item, kind.least, len(value) + 1)
    if isinstance(kind, StrType) and kind.most > 1000:
        return StrType(kind.least, len(value) + 1)
    return kind


def _outcome(run: Run, plain: Replay) -> Term:
    if plain.error is None:
        return and_(run.finished, is_value(run.value, plain.value))
    if isinstance(plain.error, Excluded):
        return reached(run.endings.excluded)
    return reached([ending for ending in run.endings.raised if ending.cause is type(plain.error)])


def _may_hold(model: Model, condition: Term) -> bool:
    try:
        return bool(model[condition])
    except TypeError:  # a quantifier
        return True


def _compare(
    function: Any,
    types: dict[str, Type],
    values: dict[str, Any],
    solvers: Sequence[str],
    settings: Settings,
) -> int:
    """Check one input, and say how many solvers could decide it."""
    unknown: dict[str, Value] = {}

    def body() -> Value:
        unknown.update(
            {name: running.fresh(_fitted(kind, values[name]), name) for name, kind in types.items()}
        )
        given = snapshot(unknown)
        given_values = all_of(is_value(unknown[name], values[name]) for name in types)
        # Loops are to end as they do on this input, which evaluation tells without a solver.
        if (model := check("auto", Deadline(settings.timeout), given_values).model) is not None:
            current().possible = lambda condition: _may_hold(model, condition)
        return snapshot(invoke(calls.call, function, given))

    run = running.run(body, settings, Deadline(settings.timeout))
    plain = replay(lambda: invoke(plain_call, function, snapshot(values)), run.written)
    pinned = all_of(is_value(unknown[name], values[name]) for name in types)
    decided = 0
    for solver in solvers:
        try:
            with Session(solver, [pinned]) as session:
                deadline = Deadline(_SECONDS_A_CHECK)
                if not session.check(deadline, [run.unexplored]).unsat:
                    continue  # a query would say so, and give no answer
                answer = session.check(deadline, [not_(_outcome(run, plain))])
        except SolverError as error:
            if "does not support" not in str(error):
                raise
            continue
        decided += answer.decided
        if answer.model is not None:
            raise AssertionError(
                f"on {values!r}, plain Python {plain}, but with {solver} the symbolic reading "
                "differs"
            )
    return decided


def check_agreement(
    subject: Grammar | Callable[..., Any],
    *,
    examples: int = 50,
    depth: int | None = None,
    solvers: Sequence[str] | None = None,
) -> None:
    """Raise AssertionError, with a small case, if the readings of a function or grammar differ.

    The symbolic reading is checked on each installed solver that has the theories for it, and
    a grammar's batched reading too.
    The random inputs are the same in every run.
    """
    settings, _ = start(None, None, None)
    names = (
        [info.name for info in registry.solvers() if info.installed] if solvers is None else solvers
    )
    types = subject.inputs if isinstance(subject, Grammar) else unknowns(subject)
    functions: Any = (
        strategies.programs(subject, depth) if isinstance(subject, Grammar) else st.just(subject)
    )
    decided = []
    spaces: dict[bool, Space] = {}

    @hypothesis.settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(
        functions,
        st.fixed_dictionaries({name: strategies.of_type(kind) for name, kind in types.items()}),
    )
    def readings_agree(function: Any, values: dict[str, Any]) -> None:
        decided.append(_compare(function, types, values, names, settings))
        if isinstance(function, Program):
            _compare_batched(function, values, settings, spaces)

    readings_agree()
    if not any(decided):
        raise AssertionError("no case could be lifted and decided, so nothing was checked")


def _compare_batched(
    program: Program, values: dict[str, Any], settings: Settings, spaces: dict[bool, Space]
) -> None:
    large = any(type(value) is int and abs(value) >= LARGEST for value in values.values())
    try:
        if large not in spaces:
            spaces[large] = Space(
                Shape(program.grammar, values), settings, None, lambda _: [], large
            )
        points = Points(space := spaces[large])
        points.extend([values])
        space.lossy = False
        codes, defined = run_batched(space, program, points.inputs(np.arange(1)), 1)
    except Rebinds:  # such a grammar has no batched reading
        return
    plain = replay(lambda: program(**snapshot(values)))
    batched = points.column.decode(codes) if defined is None or defined[0] else []
    expected = [plain.value] if plain.error is None else []
    if batched != expected and repr(batched) != repr(expected) and not space.lossy:
        raise AssertionError(
            f"on {values!r}, {program} {plain} in plain Python, but its batched reading gives "
            f"{batched}"
        )
