"""Choosing the methods for a task, and sharing its time among them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import InputError, Timeout
from solverlang.grammar.program import Program, coerced
from solverlang.grammar.unrolling import Shape
from solverlang.solvers.session import Session
from solverlang.synthesis import guesses
from solverlang.synthesis.cases import Cases
from solverlang.synthesis.deepening import Deepening, linear_part
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.constants import fitted
from solverlang.synthesis.enumeration.points import Points, points_of
from solverlang.synthesis.enumeration.productions import Space
from solverlang.synthesis.enumeration.search import Found, Search
from solverlang.synthesis.formulas import Sampler, Specification
from solverlang.synthesis.realisation import Realiser
from solverlang.synthesis.results import Outcome
from solverlang.terms import operators as ops
from solverlang.terms.build import apply
from solverlang.terms.rewriting import Model, conjuncts, expand_calls, substitute, variables
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import FALSE, TRUE, Term, postorder, renamed

Report = Callable[[str], None]
_FIRST_GLANCE = 0.4  # seconds that the solver gets before enumeration, to find unlisted constants
_LEAST_POLISH, _BEFORE_RESTATING = 0.6, 2.0
_LONGEST_RESTATED = 200  # terms


Method = Callable[[Deadline], Outcome]


def first_settled(plan: Sequence[tuple[Method, float]], deadline: Deadline) -> Outcome:
    """Try each method for its share of the time that is left."""
    reason = ""
    for method, share in plan:
        try:
            outcome = method(
                deadline.within(deadline.remaining * share if share <= 1 else _FIRST_GLANCE)
            )
        except Timeout as error:
            outcome = Outcome(reason=str(error) if share == 1 else "")
        except Rebinds:
            continue
        if outcome.settled:
            return outcome
        reason = outcome.reason or reason
    return Outcome(
        reason=deadline.reason if deadline.expired else reason or "no method applies to this task"
    )


GLANCE = math.inf


def _enumerate(search: Search, deadline: Deadline, whole: Deadline, polish: bool) -> Outcome:
    clock = Deadline(1e9)
    found: Found = search.find(deadline)
    if found.program is not None and polish:
        found = search.shorten(found, whole.within(max(_LEAST_POLISH, 1e9 - clock.remaining)))
    return Outcome(
        [found.program] if found.program else (), found.method, found.proved, found.reason
    )


def example_points(
    shape: Shape,
    examples: Sequence[tuple[dict[str, Any], Any]],
    depth: int | None,
    settings: Settings,
) -> Points:
    grammar = shape.grammar
    kind = grammar.types[grammar.start]
    rows = [
        {name: coerced(grammar.declared[name], value) for name, value in inputs.items()}
        for inputs, _ in examples
    ]
    outputs = [coerced(kind, output) for _, output in examples]
    for number, (output, (_, given)) in enumerate(zip(outputs, examples, strict=True), 1):
        if output != given or not kind.admits(output):
            raise InputError(
                f"the grammar's programs give {kind}, but the output of example {number} is "
                f"{given!r:.80}"
            )
    points = points_of(shape, settings, depth, rows, outputs)
    fit = fitted(points)
    listed = [
        value for holes in points.space.guessed.values() for _, pool in holes for value in pool
    ]
    if fit is None or all(constant in listed for constant in fit.constants):
        return points
    return points_of(shape, settings, depth, rows, outputs, fit.constants)


def from_examples(points: Points, whole: Deadline, polish: bool, report: Report) -> Method:
    return lambda deadline: _enumerate(
        Search(points, lambda _: False, report), deadline, whole, polish
    )


class FromFormula:
    """The methods that work on a specification's formula."""

    def __init__(
        self, spec: Specification, depth: int | None, whole: Deadline, polish: bool, report: Report
    ) -> None:
        self.spec, self.depth, self.whole, self.polish, self.report = (
            spec,
            depth,
            whole,
            polish,
            report,
        )
        self.unknown = spec.unknowns[0]
        self._space: Space | None = None
        self._realisers: dict[tuple[Term, ...], Realiser] = {}
        self._whole: Deepening | None = None

    @property
    def space(self) -> Space:
        self._space = self._space or Space(
            self.unknown.shape,
            self.spec.settings,
            self.depth,
            lambda hole: guesses.constants(hole, self.spec.constants),
        )
        return self._space

    def plan(self, solver: Method | None = None) -> list[tuple[Method, float]]:
        """`solver` replaces the method that unrolls the grammar."""
        if not any(term.op is ops.CALL for term in postorder([self.spec.formula])):
            return [(self._whatever_the_programs, 1)]
        modest = [(self.by_linear_solver, 0.7)] * (solver is None)
        solver = solver or self.by_solver
        if len(self.spec.unknowns) > 1:
            return [*modest, (solver, 1)]
        if self.spec.pointwise() is None:
            return [(self.by_horn_clauses, 0.9), (self.by_cases, 0.3), *modest, (solver, 1)]
        *early, mostly, last = enumeration_plan(self.by_enumeration, solver, lambda: self.space)
        return [(self.by_cases, 0.8), *early, (self.by_restating, 0.5), mostly, last]

    def _whatever_the_programs(self, deadline: Deadline) -> Outcome:
        spaces = [
            Space(u.shape, self.spec.settings, self.depth, lambda hole: guesses.constants(hole, ()))
            for u in self.spec.unknowns
        ]
        programs = [program for space in spaces if (program := _simplest(space))]
        if len(programs) < len(spaces):
            return Outcome()
        return (
            Outcome(proved=True)
            if self.spec.refutation(programs, deadline)
            else Outcome(programs, "enumeration")
        )

    def _realised(self, term: Term, inputs: Sequence[Term]) -> Program | None:
        if (inputs := tuple(inputs)) not in self._realisers:
            self._realisers[inputs] = Realiser(
                self.space, dict(zip(self.unknown.inputs, inputs, strict=True)), self.whole
            )
        program = self._realisers[inputs].program(self.unknown.grammar.start, term)
        return (
            program
            if program is None or self.depth is None or program.depth <= self.depth
            else None
        )

    def by_enumeration(self, deadline: Deadline) -> Outcome:
        single = self.spec.pointwise()
        assert single is not None
        sampler = Sampler(single, self.unknown)
        while (points := sampler.points(self.space, self.spec.counterexamples)) is not None:

            def refute(program: Program, points: Points = points) -> bool:
                model = self.spec.refutation([program], self.whole)
                if model is not None and not sampler.add(points, [model]):
                    raise _OutputsVary
                return model is not None

            try:
                if len(points):
                    return _enumerate(
                        Search(points, refute, self.report), deadline, self.whole, self.polish
                    )
                simplest = _simplest(self.space)
                if simplest is None or not refute(simplest):
                    return Outcome([simplest] if simplest else (), "enumeration")
            except _OutputsVary:
                continue
        return Outcome(
            proved=sampler.hopeless,
            reason="on some input, no output meets the specification" * sampler.hopeless,
        )

    def _restated(self) -> Program | None:
        """The specification's one expression for the output, if the grammar can say it."""
        if (single := self.spec.pointwise()) is None:
            return None
        users = [term for term in postorder([single.formula]) if single.output in term.args]
        if (
            len(users) != 1
            or users[0].op is not ops.EQ
            or len(postorder(users)) > _LONGEST_RESTATED
        ):
            return None
        return self._realised(
            next(a for a in users[0].args if a is not single.output), single.arguments
        )

    def by_restating(self, deadline: Deadline) -> Outcome:
        """That is right at once but seldom short, so enumeration has a try first."""
        if (program := self._restated()) is None or self.spec.refutation([program], self.whole):
            return Outcome()
        shorter = first_settled([(self.by_enumeration, 1)], deadline.within(_BEFORE_RESTATING))
        found = [p for p in shorter.programs if p.bits <= program.bits]
        return shorter if found else Outcome([program], "restating the specification")

    def by_cases(self, deadline: Deadline) -> Outcome:
        single = self.spec.pointwise_part()
        if single is None or not (cases := Cases(single)).applies:
            return Outcome()
        programs: list[Program] = []

        def refute(term: Term) -> Model | None:
            programs[:] = filter(None, [self._realised(term, single.arguments)])
            return self.spec.refutation(programs, deadline) if programs else None

        if cases.solve(refute, deadline) is None or not programs:
            return Outcome()
        outcome = Outcome(programs, "case analysis")
        if self.polish and self.spec.pointwise() is not None:
            shorter = first_settled([(self.by_enumeration, 1)], self.whole.within(_LEAST_POLISH))
            outcome = (
                shorter
                if shorter.programs and shorter.programs[0].bits <= programs[0].bits
                else outcome
            )
        return outcome

    def by_horn_clauses(self, deadline: Deadline) -> Outcome:
        """An invariant, from a solver of Horn clauses, if the grammar can say
        whatever that finds.
        """
        unknown, sorts = self.unknown, {term.sort for term in postorder([self.spec.formula])}
        if (
            unknown.value.sort is not BOOL
            or not sorts <= {BOOL, INT}
            or unknown.shape.least_bits_beyond(50) == math.inf
        ):
            return Outcome()
        if self.spec.settings.solver not in ("auto", "portfolio", "z3") or (
            INT in sorts and not self.space.guessed
        ):
            return Outcome()
        clauses = []
        for part in conjuncts(
            expand_calls(self.spec.formula, lambda f, _: TRUE if f == unknown.defined else None)
        ):
            copies = {name: renamed(name) for name in variables([part])}
            clauses.append(apply(ops.FORALL, *copies.values(), substitute(part, copies)))
        with Session("z3", clauses) as session:
            answer = session.solve_horn(deadline)
        if answer.model is None:
            return Outcome(proved=answer.decided)
        meaning = answer.model.functions.get(unknown.value)
        program = self._realised(
            meaning(*unknown.parameters) if meaning else FALSE, unknown.parameters
        )
        if program is None or self.spec.refutation([program], self.whole) is not None:
            return Outcome()
        return Outcome([program], "Horn clauses")

    def by_solver(self, deadline: Deadline) -> Outcome:
        self._whole = self._whole or Deepening(
            self.spec, [u.shape for u in self.spec.unknowns], self.whole, self.report
        )
        return self._whole(deadline)

    def by_linear_solver(self, deadline: Deadline) -> Outcome:
        """Solvers stall on products of unknowns, and CEGIS can chase large constants for ever."""
        shapes = [
            linear_part(unknown.shape, self.spec.settings, unknown.inputs)
            for unknown in self.spec.unknowns
        ]
        return Deepening(self.spec, shapes, self.whole, self.report, modest=True)(
            deadline
        )._replace(proved=False)


class _OutputsVary(Exception):
    """A point accepts several outputs, or none, where the earlier ones accepted exactly one."""


def _simplest(space: Space) -> Program | None:
    def built(key: Any) -> Program | None:
        options = sorted(
            space.alternatives[key],
            key=lambda option: max([space.shape.heights[c[0]] for c in option[1]], default=0),
        )
        children = [built(child) for child in options[0][1]] if options else [None]
        return (
            None
            if None in children
            else options[0][0].program([child for child in children if child])
        )

    return built(space.start)


def enumeration_plan(
    enumeration: Method, solver: Method, space: Callable[[], Space]
) -> list[tuple[Method, float]]:
    """Enumeration leads.

    The solver gets time when the grammar has constants that only it can find.
    """

    def glance(deadline: Deadline) -> Outcome:
        return solver(deadline) if space().guessed else Outcome()

    def mostly(deadline: Deadline) -> Outcome:
        return enumeration(deadline.within(deadline.remaining * (0.6 if space().guessed else 1)))

    def briefly(deadline: Deadline) -> Outcome:
        return enumeration(deadline) if space().guessed else Outcome()

    return [(briefly, GLANCE), (glance, GLANCE), (mostly, 1), (solver, 1)]
