"""Choosing the methods for a task, and sharing its time among them."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import Timeout
from solverlang.grammar.program import Program, coerced
from solverlang.grammar.unrolling import Shape, Unrolled
from solverlang.queries.results import Status
from solverlang.solvers.session import Session
from solverlang.synthesis import guesses
from solverlang.synthesis.cases import Cases
from solverlang.synthesis.cegis import Cegis
from solverlang.synthesis.denotations import Rebinds, scalar_term
from solverlang.synthesis.enumeration.columns import LARGEST
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import Space
from solverlang.synthesis.enumeration.search import Found, Search
from solverlang.synthesis.formulas import Sampler, Specification
from solverlang.synthesis.holes import Holes
from solverlang.synthesis.realisation import Realiser
from solverlang.terms import operators as ops
from solverlang.terms.build import all_of, apply
from solverlang.terms.rewriting import Model, conjuncts, expand_calls, substitute, variables
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import FALSE, TRUE, Symbol, Term, postorder, renamed
from solverlang.tracer import running

Report = Callable[[str], None]
_FIRST_GLANCE = 0.4  # seconds that the solver gets before enumeration, to find unlisted constants
_LEAST_POLISH = 0.3


class Outcome(NamedTuple):
    """A program for each unknown. `proved` is that they are the shortest, or that there are none."""

    programs: Sequence[Program] = ()
    method: str = ""
    proved: bool = False
    reason: str = ""

    @property
    def settled(self) -> bool:
        return bool(self.programs) or self.proved


Method = Callable[[Deadline], Outcome]


def first_settled(plan: Sequence[tuple[Method, float]], deadline: Deadline) -> Outcome:
    """Try each method for its share of the time that is left."""
    reason = ""
    for method, share in plan:
        try:
            outcome = method(deadline.within(deadline.remaining * share if share <= 1 else _FIRST_GLANCE))
        except Timeout as error:
            outcome = Outcome(reason=str(error) if share == 1 else "")
        except Rebinds:
            continue
        if outcome.settled:
            return outcome
        reason = outcome.reason or reason
    return Outcome(reason=deadline.reason if deadline.expired else reason or "no method applies to this task")


GLANCE = math.inf


def _enumerate(search: Search, deadline: Deadline, whole: Deadline, polish: bool) -> Outcome:
    clock = Deadline(1e9)
    found: Found = search.find(deadline)
    if found.program is not None and polish:
        found = search.shorten(found, whole.within(max(_LEAST_POLISH, 1e9 - clock.remaining)))
    return Outcome([found.program] if found.program else (), found.method, found.proved, found.reason)


def example_points(shape: Shape, examples: Sequence[tuple[dict[str, Any], Any]], depth: int | None, settings: Settings) -> Points | None:
    """None if an output is not of the grammar's type, so that no program can give it."""
    grammar = shape.grammar
    kind = grammar.types[grammar.start]
    rows = [{name: coerced(grammar.declared[name], value) for name, value in inputs.items()} for inputs, _ in examples]
    outputs = [coerced(kind, output) for _, output in examples]
    if any(output != given or not kind.admits(output) for output, (_, given) in zip(outputs, examples, strict=True)):
        return None
    seen = [*guesses.text_constants([(row.values(), output) for row, output in zip(rows, outputs, strict=True)]), *outputs[:2]]
    large = any(type(value) is int and abs(value) >= LARGEST for value in itertools.chain(outputs, *[row.values() for row in rows]))
    points = Points(Space(shape, settings, depth, lambda hole: guesses.constants(hole, seen[: -2 if hole.python is str else None]), large))
    points.extend(rows, outputs)
    return points


def from_examples(points: Points, whole: Deadline, polish: bool, report: Report) -> Method:
    return lambda deadline: _enumerate(Search(points, lambda _: False, report), deadline, whole, polish)


class FromFormula:
    """The methods that work on a specification's formula."""

    def __init__(self, spec: Specification, depth: int | None, whole: Deadline, polish: bool, report: Report) -> None:
        self.spec, self.depth, self.whole, self.polish, self.report = spec, depth, whole, polish, report
        self.unknown = spec.unknowns[0]
        self._space: Space | None = None
        self._points: list[Model] = []
        self._level = 0

    @property
    def space(self) -> Space:
        self._space = self._space or Space(self.unknown.shape, self.spec.settings, self.depth, lambda hole: guesses.constants(hole, self.spec.constants))
        return self._space

    def plan(self, solver: Method | None = None) -> list[tuple[Method, float]]:
        """`solver` replaces the method that unrolls the grammar."""
        solver = solver or self.by_solver
        if len(self.spec.unknowns) > 1:
            return [(solver, 1)]
        if self.spec.pointwise() is None:
            return [(self.by_horn_clauses, 0.8), (self.by_cases, 0.3), (solver, 1)]
        return [(self.by_cases, 0.4), *enumeration_plan(self.by_enumeration, solver, lambda: self.space)]

    def _realised(self, term: Term, inputs: Sequence[Term], deadline: Deadline) -> Program | None:
        realiser = Realiser(self.space, dict(zip(self.unknown.inputs, inputs, strict=True)), deadline)
        program = realiser.program(self.unknown.grammar.start, term)
        return program if program is None or self.depth is None or program.depth <= self.depth else None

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
                    return _enumerate(Search(points, refute, self.report), deadline, self.whole, self.polish)
                simplest = _simplest(self.space)
                if simplest is None or not refute(simplest):
                    return Outcome([simplest] if simplest else (), "enumeration")
            except _OutputsVary:
                continue
        return Outcome()

    def by_cases(self, deadline: Deadline) -> Outcome:
        single = self.spec.pointwise_part()
        if single is None or not (cases := Cases(single)).applies:
            return Outcome()
        programs: list[Program] = []

        def refute(term: Term) -> Model | None:
            programs[:] = filter(None, [self._realised(term, single.arguments, deadline)])
            return self.spec.refutation(programs, deadline) if programs else None

        if cases.solve(refute, deadline) is None or not programs:
            return Outcome()
        outcome = Outcome(programs, "case analysis")
        if self.polish and self.spec.pointwise() is not None:
            shorter = first_settled([(self.by_enumeration, 1)], self.whole.within(_LEAST_POLISH))
            outcome = shorter if shorter.programs and shorter.programs[0].bits <= programs[0].bits else outcome
        return outcome

    def by_horn_clauses(self, deadline: Deadline) -> Outcome:
        """An invariant, from a solver of Horn clauses, if the grammar can say whatever that finds."""
        unknown, sorts = self.unknown, {term.sort for term in postorder([self.spec.formula])}
        if unknown.value.sort is not BOOL or not sorts <= {BOOL, INT} or unknown.shape.least_bits_beyond(50) == math.inf:
            return Outcome()
        if self.spec.settings.solver not in ("auto", "portfolio", "z3") or self.space.unlisted_bits == math.inf:
            return Outcome()
        clauses = []
        for part in conjuncts(expand_calls(self.spec.formula, lambda f, _: TRUE if f == unknown.defined else None)):
            copies = {name: renamed(name) for name in variables([part])}
            clauses.append(apply(ops.FORALL, *copies.values(), substitute(part, copies)))
        with Session("z3", clauses) as session:
            answer = session.solve_horn(deadline)
        if answer.model is None:
            return Outcome(proved=answer.decided)
        meaning = answer.model.functions.get(unknown.value)
        program = self._realised(meaning(*unknown.parameters) if meaning else FALSE, unknown.parameters, self.whole)
        if program is None or self.spec.refutation([program], self.whole) is not None:
            return Outcome()
        return Outcome([program], "Horn clauses")

    def by_solver(self, deadline: Deadline) -> Outcome:
        """Unroll the grammars, deeper and deeper, and let CEGIS pick the programs."""
        spec = self.spec
        shapes = [unknown.shape for unknown in spec.unknowns]
        while all(shape.fits(shape.shallowest + self._level) for shape in shapes):
            holes, unrolled = Holes(), dict[Symbol, Unrolled]()
            owners = {unknown.value: unknown for unknown in spec.unknowns}

            def body(holes: Holes = holes, unrolled: dict[Symbol, Unrolled] = unrolled, owners: Any = owners) -> Term:
                for unknown in spec.unknowns:
                    unrolled[unknown.value] = holes.programs(unknown.grammar, unknown.inputs, unknown.shape.shallowest + self._level)
                return expand_calls(spec.formula, lambda f, args: scalar_term(unrolled[f].run(owners[f].environment(args)), owners[f].result))

            run = running.run(body, spec.settings, deadline)
            cegis = Cegis(spec.settings.solver, run.value, all_of(holes.constraints), holes.owns, self._points)
            self._points = cegis.points
            found = cegis.complete(deadline, self.report)
            if found.model is not None:
                programs = [one.decode(found.model) for one in unrolled.values()]
                return Outcome(programs if spec.refutation(programs, self.whole) is None else (), "the solver")
            if found.status is Status.UNKNOWN:
                return Outcome(reason=found.reason)
            if all(shape.least_bits_beyond(shape.shallowest + self._level) == math.inf for shape in shapes):
                return Outcome(proved=True)
            self._level += 1
        return Outcome(reason="deeper programs are too many to unroll")


class _OutputsVary(Exception):
    """A point accepts several outputs, or none, where the earlier ones accepted exactly one."""


def _simplest(space: Space) -> Program | None:
    def built(key: Any) -> Program | None:
        options = sorted(space.alternatives[key], key=lambda option: max([space.shape.heights[c[0]] for c in option[1]], default=0))
        children = [built(child) for child in options[0][1]] if options else [None]
        return None if None in children else options[0][0].program([child for child in children if child])

    return built(space.start)


def enumeration_plan(enumeration: Method, solver: Method, space: Callable[[], Space]) -> list[tuple[Method, float]]:
    """Enumeration leads. The solver gets time when the grammar has constants that only it can find."""

    def glance(deadline: Deadline) -> Outcome:
        return solver(deadline) if space().unlisted_bits < math.inf else Outcome()

    def mostly(deadline: Deadline) -> Outcome:
        return enumeration(deadline.within(deadline.remaining * (0.6 if space().unlisted_bits < math.inf else 1)))

    def briefly(deadline: Deadline) -> Outcome:
        return enumeration(deadline) if space().unlisted_bits < math.inf else Outcome()

    return [(briefly, GLANCE), (glance, GLANCE), (mostly, 1), (solver, 1)]
