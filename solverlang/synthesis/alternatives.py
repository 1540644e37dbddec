"""Further programs that fit some examples, and inputs that tell programs apart."""

import random
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import AnnotationError, GrammarError, Timeout
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.unrolling import Shape, checked_depth
from solverlang.queries.query import disagreement, replay, start, unexplored_reason
from solverlang.solvers.session import check
from solverlang.synthesis import guesses, strategy
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.goals import Goal, read_examples
from solverlang.terms.build import and_, eq, not_, or_
from solverlang.terms.term import FALSE, Term
from solverlang.tracer import calls, operators, running
from solverlang.types.decoding import Decoder, snapshot

_PROBES = 24


def _probes(
    grammar: Grammar, names: Iterable[str], like: list[dict[str, Any]], count: int
) -> list[dict[str, Any]]:
    generator, names = random.Random(0), list(names)
    try:
        return [
            {
                n: guesses.sample(grammar.declared[n], generator, [row[n] for row in like])
                for n in names
            }
            for _ in range(count)
        ]
    except IndexError:
        raise AnnotationError(
            "an input's type has no random values; give examples for them to be like"
        ) from None


def programs(
    grammar: Grammar,
    *,
    examples: Iterable[tuple[dict[str, Any], Any]] = (),
    depth: int | None = None,
    timeout: float | None = None,
) -> Iterator[Program]:
    """The programs that give the examples' outputs, the shortest first.

    Each differs from all those before it on some input. Of programs that agree on a sample of
    inputs, only the shortest is listed, and a hole with many values gets only likely ones.
    No rule may run a child on other inputs. The time-out is for each program, and raises `Timeout`.
    """
    settings, deadline = start(None, timeout, None)
    checked_depth(depth)
    goal = Goal(read_examples(examples), None)
    given = [example.inputs for example in goal.examples]
    shape = Shape(grammar, names := list(given[0] if given else grammar.inputs))
    try:
        points = strategy.example_points(shape, goal.examples, depth, settings)
        tested = np.arange(len(points))
        points.extend(_probes(grammar, names, given, _PROBES))
        bank = Bank(
            points.space,
            points.inputs(np.arange(len(points))),
            len(points),
            exact=True,
            partial=True,
        )
        for chunk in bank.grow():
            deadline.check()
            if chunk is not None and chunk.key == points.space.start:
                shelf, span = bank.shelves[chunk.key], slice(chunk.start, chunk.start + chunk.count)
                good = points.accepted(
                    tested,
                    shelf.values[tested, span],
                    None if shelf.defined is None else shelf.defined[tested, span],
                )
                for offset in np.flatnonzero(good.all(axis=0)):
                    goal.confirm(program := bank.program(chunk.key, chunk.start + int(offset)))
                    yield program
                    deadline = Deadline(settings.timeout)
    except Rebinds:
        raise GrammarError(
            "programs cannot be listed when a rule runs a child on other inputs; use sl.synthesize"
        ) from None
    if bank.full:
        raise Timeout(
            f"there are more programs, but they fill {settings.memory} MB; raise the setting "
            "`memory`"
        )


def distinguish(
    a: Program,
    b: Program,
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> dict[str, Any] | None:
    """Inputs on which two programs differ, or None with a proof that there are none.

    Failing counts as an output. Raises `Timeout` if the question stays open.
    """
    settings, deadline = start(solver, timeout, unroll)
    types = {name: kind for name, kind in a.grammar.declared.items() if name in a.needs | b.needs}

    def differ(inputs: dict[str, Any]) -> bool:
        x, y = (replay(partial(program, **snapshot(inputs))) for program in (a, b))
        return (x.error is None) != (y.error is None) or bool(x.value != y.value)

    for inputs in sorted(_probes(a.grammar, types, [], 200), key=lambda inputs: len(repr(inputs))):
        if differ(inputs):
            return inputs
    unknowns: dict[str, Any] = {}
    runs: list[running.Run] = []

    def difference() -> Term:
        unknowns.update({name: running.fresh(kind, name) for name, kind in types.items()})
        runs.extend(
            running.isolated(partial(calls.call, program, **snapshot(unknowns)))
            for program in (a, b)
        )
        both = and_(runs[0].finished, runs[1].finished)
        unequal = (
            FALSE
            if both is FALSE
            else and_(both, not_(operators.equal(runs[0].value, runs[1].value)))
        )
        return and_(
            or_(unequal, not_(eq(runs[0].finished, runs[1].finished))),
            not_(or_(runs[0].unexplored, runs[1].unexplored)),
        )

    run = running.run(difference, settings, deadline)
    answer = check(settings.solver, deadline, run.finished, run.value)
    if answer.model is not None:
        if not differ(inputs := Decoder(answer.model)(unknowns)):
            disagreement(a, inputs, f"differs from {b}", replay(lambda: a(**inputs)))
        found: dict[str, Any] = inputs
        return found
    reasons = (
        unexplored_reason(one, lambda term: check(settings.solver, deadline, run.finished, term))
        for one in runs
    )
    if reason := answer.reason or next(filter(None, reasons), ""):
        raise Timeout(f"no difference was found, and none was ruled out: {reason}")
    return None
