"""Synthesis in which one formula holds every program: for sketches, constants and
small grammars.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.grammar.penalties import Penalties
from solverlang.queries.query import MISTAKES, invoke, plain_call, replay, unexplored_reason
from solverlang.queries.results import Status
from solverlang.solvers.session import Answer, check
from solverlang.synthesis.cegis import Cegis, Completion, fixed
from solverlang.synthesis.goals import Goal
from solverlang.synthesis.holes import Holes
from solverlang.synthesis.results import Synthesis
from solverlang.terms.build import all_of, not_, or_
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import Model
from solverlang.terms.term import FALSE, Term
from solverlang.tracer import running
from solverlang.tracer.running import reached
from solverlang.types.decoding import Decoder
from solverlang.types.symbolic import Value

_LEAST_POLISH = 1.0  # seconds spent looking for a shorter program, however fast the first came


class Attempt:
    """A goal traced on a program with holes. `make` builds that program inside the run."""

    def __init__(
        self, goal: Goal, make: Callable[[Holes], Value], settings: Settings, deadline: Deadline
    ) -> None:
        self.goal, self.solver, self.holes = goal, settings.solver, Holes()
        self.inputs: dict[str, Value] = {}

        def body() -> None:
            self.program = make(self.holes)
            goal.trace(self.program, self.inputs)

        self.run = run = running.run(
            body, settings, deadline, holes=self.holes, bendable=self.holes.mentioned_in
        )
        self._excluded = reached(run.endings.excluded)
        self._valid = all_of(self.holes.constraints)
        self.cegis = Cegis(
            self.solver, or_(run.finished, self._excluded), self._valid, self.holes.owns
        )

    def _ask(self, deadline: Deadline, *formulas: Term) -> Answer:
        return check(self.solver, deadline, self._valid, *formulas)

    def _raise_mistakes(self, decode: Callable[[Model], Any], deadline: Deadline) -> None:
        """When nothing is found, a type error in the goal is the likelier cause."""
        mistakes = [
            ending for ending in self.run.endings.raised if issubclass(ending.cause, MISTAKES)
        ]
        if (model := self._ask(deadline, reached(mistakes)).model) is None:
            return
        program, point = decode(model), Decoder(model)(self.inputs)
        thunks = [partial(program, **example.inputs) for example in self.goal.examples]
        if self.goal.spec is not None:
            thunks.append(partial(invoke, plain_call, self.goal.spec, point, program))
        for thunk in thunks:
            if isinstance(error := replay(thunk, self.run.written).error, MISTAKES):
                raise error

    def _shortened(self, found: Completion, deadline: Deadline) -> Completion:
        penalties = Penalties(Finite())
        for guard, bits in self.holes.costs:
            penalties.charge(guard, bits)
        shorter = self.cegis.cheapest(penalties, self.holes.preferences, deadline)
        if (
            shorter.model is None
            or found.model is None
            or penalties.total(shorter.model) > penalties.total(found.model) + 1e-9
        ):
            return found
        return shorter

    def solve(
        self, decode: Callable[[Model], Any], deadline: Deadline, report: Callable[[str], None]
    ) -> Synthesis:
        began = deadline.remaining if deadline.seconds < float("inf") else 0.0
        found = self.cegis.complete(deadline, report)
        if found.model is None:
            if found.status is Status.UNKNOWN:
                return Synthesis(Status.UNKNOWN, found.reason)
            self._raise_mistakes(decode, deadline)
            reason = unexplored_reason(self.run, lambda term: self._ask(deadline, term))
            return Synthesis(Status.UNKNOWN if reason else Status.IMPOSSIBLE, reason)
        if self.holes.costs:
            found = self._shortened(
                found, deadline.within(max(_LEAST_POLISH, 2 * (began - deadline.remaining)))
            )
        assert found.model is not None
        points = list(self.cegis.points)
        if self._excluded is not FALSE:
            allowed = check(
                self.solver, deadline, not_(fixed(self._excluded, self.cegis.holes, found.model))
            )
            if allowed.model is None:
                return Synthesis(
                    Status.UNKNOWN,
                    allowed.reason
                    or (
                        "the specification's assumptions contradict each other, so any program "
                        "would do"
                    ),
                )
            points.append(allowed.model)
        program = decode(found.model)
        points = [point for point in points if not self._is_excluded(point, found.model)]
        replay(
            lambda: self.goal.confirm(program, [Decoder(point)(self.inputs) for point in points]),
            self.run.written,
        )
        shortest = found.status is Status.OPTIMAL and self.run.unexplored is FALSE
        return Synthesis(Status.FOUND, "", program, shortest, "the solver")

    def _is_excluded(self, point: Model, holes: Model) -> bool:
        try:
            return bool(Model(point.values | holes.values, point.functions)[self._excluded])
        except TypeError:  # a quantifier
            return True
