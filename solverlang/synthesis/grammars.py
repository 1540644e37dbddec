"""From a user's examples and Python specification to the tasks that the methods work on."""

import math
from collections.abc import Callable
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import InputError, LiftError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program, bind_inputs, from_numpy
from solverlang.grammar.unrolling import Shape
from solverlang.queries.query import MISTAKES
from solverlang.queries.results import Status
from solverlang.solvers.session import check
from solverlang.synthesis import strategy
from solverlang.synthesis.denotations import Rebinds, is_scalar, scalar_term
from solverlang.synthesis.formulas import Specification, Unknown
from solverlang.synthesis.goals import Goal
from solverlang.synthesis.guesses import open_holes
from solverlang.synthesis.results import Outcome, Synthesis
from solverlang.synthesis.strategy import Method
from solverlang.synthesis.symbolic import Attempt
from solverlang.terms.build import apply, not_, or_
from solverlang.terms.operators import CALL
from solverlang.terms.rewriting import Model
from solverlang.terms.term import FALSE, postorder
from solverlang.tracer import calls, running
from solverlang.tracer.running import reached
from solverlang.tracer.state import current
from solverlang.types.decoding import Decoder
from solverlang.types.symbolic import Value, wrap

_SUSPICIOUSLY_LARGE = 14  # rules, past which a program may be spelling out a constant
_POLISH = 1.0  # seconds for deeper levels to offer a shorter program


class _StandIn:
    """What a specification is given in place of the program, so that it can be traced once."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.names: list[str] | None = None
        self.unknown: Unknown | None = None
        self.usable = is_scalar(grammar.types[grammar.start])

    @calls.intrinsic()
    def __call__(self, *args: Value, **inputs: Value) -> Value:
        given = bind_inputs(self.grammar, args, inputs)
        names = [name for name in self.grammar.declared if name in given]
        self.usable &= (
            self.names in (None, names)
            and bool(names)
            and all(is_scalar(self.grammar.declared[n]) for n in names)
        )
        self.names = list(dict.fromkeys([*(self.names or ()), *names]))
        if not self.usable:
            raise LiftError("the program cannot be stood in for")
        types = {name: self.grammar.declared[name] for name in names}
        unknown = self.unknown = self.unknown or Unknown(
            "program", Shape(self.grammar, names), types
        )
        terms = [scalar_term(given[name], kind.python) for name, kind in types.items()]
        current().raise_if(not_(apply(CALL, *terms, indices=(unknown.defined,))), ValueError)
        return wrap(apply(CALL, *terms, indices=(unknown.value,)), unknown.result)


class GrammarTask:
    def __init__(
        self,
        grammar: Grammar,
        goal: Goal,
        depth: int | None,
        settings: Settings,
        deadline: Deadline,
        report: Callable[[str], None],
    ) -> None:
        self.grammar, self.goal, self.depth = grammar, goal, depth
        self.settings, self.deadline, self.report = settings, deadline, report
        grammar.check()
        result = grammar.types[grammar.start]
        goal.examples = [e._replace(output=from_numpy(result, e.output)) for e in goal.examples]
        if not goal.examples and goal.spec is None:
            raise InputError("give examples=, spec=, or both")
        names = list(goal.examples[0].inputs) if goal.examples else None
        if unknown := [name for name in names or () if name not in grammar.declared]:
            raise InputError(
                f"the examples give {unknown[0]}, but the grammar's inputs are "
                f"({', '.join(grammar.declared)})"
            )
        self._inputs: dict[str, Value] = {}
        self._allowed: list[Model] = []
        self.spec = self._specification(stand_in := _StandIn(grammar)) if goal.spec else None
        self.names = names or (goal.spec and stand_in.names) or list(grammar.inputs)
        self.shape = Shape(grammar, self.names)
        self._level = self.shape.shallowest

    def _specification(self, stand_in: _StandIn) -> Specification | None:
        """The goal as a formula, if the methods that need one can be used."""
        try:
            run = running.run(
                lambda: Goal([], self.goal.spec).trace(stand_in, self._inputs),
                self.settings,
                self.deadline,
                bendable=_mentions_program,
            )
        except LiftError:
            return None
        mistaken = any(issubclass(ending.cause, MISTAKES) for ending in run.endings.raised)
        if (
            stand_in.unknown is None
            or not stand_in.usable
            or run.unexplored is not FALSE
            or mistaken
            or self.goal.examples
        ):
            return None
        if (excluded := reached(run.endings.excluded)) is not FALSE:
            if (allowed := check(self.settings.solver, self.deadline, run.finished).model) is None:
                return None
            self._allowed.append(allowed)
        return Specification(or_(run.finished, excluded), [stand_in.unknown], self.settings)

    def _by_solver(self, deadline: Deadline) -> Outcome:
        """Unroll the grammar one level deeper at a time, until no deeper program
        could be shorter.
        """
        best: Program | None = None
        while self.depth is None or self._level <= self.depth:
            if (
                best is not None
                and self.shape.least_bits_beyond(self._level - 1) >= best.bits - 1e-9
            ):
                break
            if not self.shape.fits(self._level):
                return Outcome(
                    [best] if best else (),
                    "the solver",
                    reason=f"programs of depth {self._level} are too many to unroll; lower depth=",
                )
            attempt = Attempt(
                self.goal,
                lambda holes: holes.programs(self.grammar, self.names, self._level),
                self.settings,
                self.deadline,
            )
            found = attempt.solve(attempt.program.decode, deadline, self.report)
            if found.program is not None:
                deadline = deadline if best else self.deadline.within(_POLISH)
                best = found.program if best is None or found.program.bits < best.bits else best
            if found.status is not Status.IMPOSSIBLE and not found.shortest:
                return Outcome([best] if best else (), "the solver", reason=found.reason)
            if self.shape.least_bits_beyond(self._level) == math.inf:
                break
            self._level += 1
        return Outcome([best] if best else (), "the solver", proved=True)

    def _plan(self, method: str) -> list[tuple[Method, float]]:
        solver: Method = self._by_solver if method != "enumerate" else lambda _: Outcome()
        if method == "solver":
            return [(solver, 1)]
        if self.spec is not None:
            return strategy.FromFormula(
                self.spec, self.depth, self.deadline, True, self.report
            ).plan(solver)
        if self.goal.spec is not None:
            return [(solver, 1)]
        try:
            points = strategy.example_points(
                self.shape, self.goal.examples, self.depth, self.settings
            )
        except Rebinds:
            return [(solver, 1)]
        return strategy.enumeration_plan(
            strategy.from_examples(points, self.deadline, True, self.report),
            solver,
            lambda: points.space,
        )

    def solve(self, method: str) -> Synthesis:
        if self.depth is not None and self.depth < self.shape.shallowest:
            return Synthesis(
                Status.IMPOSSIBLE, f"the shallowest program has depth {self.shape.shallowest}"
            )
        if (clash := self.goal.contradiction()) is not None:
            return Synthesis(Status.IMPOSSIBLE, clash)
        outcome = strategy.first_settled(self._plan(method), self.deadline)
        if not outcome.programs:
            return Synthesis(
                Status.IMPOSSIBLE if outcome.proved else Status.UNKNOWN, outcome.reason
            )
        if (
            method == "auto"
            and not outcome.proved
            and outcome.method != "the solver"
            and outcome.programs[0].size > _SUSPICIOUSLY_LARGE
            and open_holes(self.grammar) - {str}
        ):
            other = strategy.first_settled([(self._by_solver, 1)], self.deadline.within(_POLISH))
            if other.programs and other.programs[0].bits <= outcome.programs[0].bits + 1e-9:
                outcome = (
                    other
                    if other.proved or other.programs[0].bits < outcome.programs[0].bits - 1e-9
                    else outcome
                )
        program: Program = outcome.programs[0]
        models = [*self._allowed, *self.spec.counterexamples] if self.spec else []
        self.goal.confirm(program, [Decoder(model)(self._inputs) for model in models])
        return Synthesis(Status.FOUND, "", program, outcome.proved, outcome.method)


def _mentions_program(formulas: list[Any]) -> bool:
    return any(term.op is CALL and term.value[0].name == "program" for term in postorder(formulas))
