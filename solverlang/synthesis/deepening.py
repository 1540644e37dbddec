"""The solver's way with a formula: unroll the grammars deeper and deeper, and let CEGIS choose."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import GrammarError
from solverlang.grammar.unrolling import Shape, Unrolled
from solverlang.queries.results import Status
from solverlang.solvers.theories import Census, Theory
from solverlang.synthesis.cegis import Cegis
from solverlang.synthesis.denotations import denotation, scalar_term
from solverlang.synthesis.formulas import Specification
from solverlang.synthesis.holes import Holes
from solverlang.synthesis.results import Outcome
from solverlang.terms.build import all_of, and_, any_of, eq, integer
from solverlang.terms.rewriting import Model, expand_calls, variables
from solverlang.terms.sorts import INT
from solverlang.terms.term import FALSE, TRUE, Symbol, Term, postorder
from solverlang.tracer import running


def linear_part(shape: Shape, settings: Settings, inputs: Collection[str]) -> Shape:
    """Without the rules that multiply or divide unknowns, if any programs remain."""
    meanings = {
        rule.name: denotation(rule, settings) for rules in shape.usable.values() for rule in rules
    }
    heavy = [
        name
        for name, found in meanings.items()
        if found and Theory.NONLINEAR in Census(postorder([found.value])).theories
    ]
    try:
        return Shape(shape.grammar.without(*heavy), inputs)
    except GrammarError:
        return shape


class Deepening:
    """It goes on from where it stopped each time that it is called.

    With `modest`, an integer constant must be small or be mentioned by the specification.
    """

    def __init__(
        self,
        spec: Specification,
        shapes: Sequence[Shape],
        whole: Deadline,
        report: Callable[[str], None],
        modest: bool = False,
    ) -> None:
        self.spec, self.shapes, self.whole, self.report, self.modest = (
            spec,
            shapes,
            whole,
            report,
            modest,
        )
        self._level = 0
        self._points: list[Model] = []

    def _formula(self, holes: Holes, unrolled: dict[Symbol, Unrolled]) -> Term:
        owners = {unknown.value: unknown for unknown in self.spec.unknowns}
        for (function, unknown), shape in zip(owners.items(), self.shapes, strict=True):
            unrolled[function] = holes.programs(
                shape.grammar, unknown.inputs, shape.shallowest + self._level
            )

        def expanded(function: Symbol, args: list[Term]) -> Term | None:
            if (owner := owners.get(function)) is not None:
                return scalar_term(unrolled[function].run(owner.environment(args)), owner.result)
            # A program that fails ends the run, which the caller takes into account.
            return (
                TRUE if any(function == unknown.defined for unknown in self.spec.unknowns) else None
            )

        return expand_calls(self.spec.formula, expanded)

    def _valid(self, holes: Holes, formula: Term) -> Term:
        likely = [
            *range(-2, 5),
            *[value for value in self.spec.constants if type(value) is int][:16],
        ]
        free = [
            name
            for name in variables([formula])
            if holes.owns(name) and name.sort is INT and name.high == math.inf
        ]
        return all_of(
            [
                *holes.constraints,
                *[
                    any_of(eq(name, integer(value)) for value in likely)
                    for name in free
                    if self.modest
                ],
            ]
        )

    def __call__(self, deadline: Deadline) -> Outcome:
        spec = self.spec
        while all(shape.fits(shape.shallowest + self._level) for shape in self.shapes):
            holes, unrolled = Holes(), dict[Symbol, Unrolled]()
            run = running.run(partial(self._formula, holes, unrolled), spec.settings, deadline)
            formula = FALSE if run.value is None else and_(run.finished, run.value)
            cegis = Cegis(
                spec.settings.solver, formula, self._valid(holes, formula), holes.owns, self._points
            )
            self._points = cegis.points
            found = cegis.complete(deadline, self.report)
            if found.model is not None:
                programs = [one.decode(found.model) for one in unrolled.values()]
                return Outcome(
                    programs if spec.refutation(programs, self.whole) is None else (), "the solver"
                )
            if found.status is Status.UNKNOWN:
                return Outcome(reason=found.reason)
            if all(
                shape.least_bits_beyond(shape.shallowest + self._level) == math.inf
                for shape in self.shapes
            ):
                return Outcome(proved=True)
            self._level += 1
        return Outcome(reason="deeper programs are too many to unroll")
