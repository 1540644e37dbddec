"""Equation 1 of Ellis et al. as one formula: a program, and the inputs of some observations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solverlang.deadline import Deadline
from solverlang.errors import SolverlangError
from solverlang.grammar.penalties import Penalties, least_bits
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.grammar.unrolling import Shape, Unrolled
from solverlang.learning.failures import RULING_OUT, check_silent
from solverlang.learning.problem import Inputs, Option, Problem, Row
from solverlang.queries.query import MISTAKES, ending_in, name_of, unexplored_reason
from solverlang.queries.results import Status
from solverlang.solvers.session import check
from solverlang.terms.build import eq, integer, or_
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import INT
from solverlang.terms.term import FALSE, TRUE, variable
from solverlang.tracer import calls, running, splitting
from solverlang.tracer.primitives import cost
from solverlang.tracer.running import Run, reached
from solverlang.tracer.state import Ending, Endings, current
from solverlang.types.decoding import Decoder, snapshot
from solverlang.types.symbolic import Value


class Item(NamedTuple):
    """A row in a formula. Its inputs are fixed to `option`, or else are left to the solver."""

    row: Row
    weight: float
    option: Option | None = None


class Solved(NamedTuple):
    status: Status
    program: Program | None = None
    inputs: Sequence[Inputs] = ()
    bits: float = float("inf")
    reason: str = ""


class _Traced(NamedTuple):
    run: Run
    penalties: Penalties
    inputs: Callable[[Model], Inputs]


class Joint:
    """The programs up to a depth, or one fixed program. Each row is traced once and reused."""

    def __init__(
        self, problem: Problem, programs: tuple[Shape, int] | Program, deadline: Deadline
    ) -> None:
        self.problem, self._finite = problem, Finite()
        self._prior = Penalties(self._finite)
        self._traced: dict[tuple[Row, str], _Traced] = {}
        self._in_noise: list[Ending] = []  # what the noise model raised in the latest trace
        if isinstance(programs, Program):
            self._run, self._valid, self._preferences = symbolic_runner(programs), TRUE, []
            self._decode: Callable[[Model], Program] = lambda _: programs
            return
        run = running.run(lambda: Unrolled(*programs), problem.settings, deadline)
        if run.endings.unlifted:
            raise running.lift_error(run.endings.unlifted[0])
        self._run, self._decode, self._valid = run.value.run, run.value.decode, run.finished
        self._preferences = [self._finite.lower(formula) for formula in run.value.preferences]
        for guard, bits in run.value.costs:
            self._prior.charge(guard, bits)

    def forget(self) -> None:
        """Drop the traces of rows that will not be seen again."""
        self._traced.clear()

    def _observe(self, row: Row, inputs: dict[str, Value]) -> None:
        noise, raised = self.problem.noise, current().endings.raised
        output, before = self._run({**row.given, **inputs}), len(raised)
        try:
            check_silent(noise, calls.call(noise, output, row.observation))
        finally:
            self._in_noise += [e for e in raised[before:] if e.cause is not OverflowError]

    def _trace(self, item: Item, deadline: Deadline) -> _Traced:
        problem, row = self.problem, item.row
        options = [item.option] if item.option else problem.hinted(row)
        penalties = Penalties(self._finite)
        unknowns: dict[str, Value] = {}
        self._in_noise = []

        def with_unknowns() -> None:
            for name, kind in problem.unknown.items():
                unknowns[name] = snapshot(running.fresh(kind, name))
            for name, kind in problem.unknown.items():
                cost(
                    calls.call(kind.bits, unknowns[name])
                    if kind.flat_bits is None
                    else kind.flat_bits
                )
            self._observe(row, snapshot(unknowns))

        if options is None:
            run = running.run(with_unknowns, problem.settings, deadline)
            decode: Callable[[Model], Inputs] = lambda model: Decoder(model)(unknowns)  # noqa: E731
        elif not options:
            return _Traced(Run(None, FALSE, Endings()), penalties, lambda _: {})
        else:
            selector = (
                variable("candidate", INT, 0, len(options) - 1) if len(options) > 1 else integer(0)
            )
            cases = [(eq(selector, integer(index)), option) for index, option in enumerate(options)]
            run = running.run(
                lambda: splitting.by_case(cases, lambda o: self._observe(row, o.inputs)),
                problem.settings,
                deadline,
            )
            penalties.steps(TRUE, [(option.bits, guard) for guard, option in cases])
            decode = lambda model: options[model[selector]].inputs  # noqa: E731
        for path, bits in run.endings.costs:
            penalties.charge(path.term, bits)
        self._report_mistakes(run, row, deadline)
        return _Traced(run, penalties, decode)

    def _report_mistakes(self, run: Run, row: Row, deadline: Deadline) -> None:
        mistakes = [ending for ending in run.endings.raised if issubclass(ending.cause, MISTAKES)]
        mistakes += self._in_noise
        solver = self.problem.settings.solver
        if mistakes and (model := check(solver, deadline, self._valid, reached(mistakes)).model):
            ending = ending_in(model, mistakes)
            raise SolverlangError(
                f"{ending.line}: {ending.cause.__name__} when "
                f"{name_of(self.problem.noise)}(output, observed) "
                f"scores the program {self._decode(model)} on {row.observation!r:.80}"
                + (f"; {RULING_OUT}" if ending in self._in_noise else "")
                + f"\n    {ending.line.text}"
            )

    def solve(
        self,
        items: Sequence[Item],
        deadline: Deadline,
        on_better: Callable[[Program, float], None] = lambda *_: None,
    ) -> Solved:
        """Raises Timeout if time runs out before the rows are traced."""
        total = Penalties(self._finite)
        total.include(self._prior)
        parts = []
        for item in items:
            key = item.row, repr(item.option)
            if key not in self._traced:
                self._traced[key] = self._trace(item, deadline)
            parts.append(self._traced[key])
            total.include(parts[-1].penalties, item.weight)
        solver = self.problem.settings.solver
        constraints = [self._valid, *[self._finite.lower(part.run.finished) for part in parts]]
        found = least_bits(
            solver,
            constraints,
            total,
            deadline,
            self._preferences,
            lambda m: on_better(self._decode(m), total.total(m)),
        )
        status, reason = found.status, found.reason
        if status is Status.UNBOUNDED:
            raise SolverlangError(
                "the costs can fall without end; a cost must be zero or more bits"
            )
        if status in (Status.OPTIMAL, Status.UNSAT):
            still_open = [
                self._valid,
                *[or_(part.run.finished, part.run.unexplored) for part in parts],
            ]
            reasons = (
                unexplored_reason(part.run, lambda term: check(solver, deadline, term, *still_open))
                for part in parts
                if part.run.unexplored is not FALSE
            )
            if reason := next(filter(None, reasons), ""):
                status = Status.FEASIBLE if found.model else Status.UNKNOWN
        if found.model is None:
            return Solved(Status.IMPOSSIBLE if status is Status.UNSAT else status, reason=reason)
        model = found.model
        return Solved(
            status,
            self._decode(model),
            [part.inputs(model) for part in parts],
            total.total(model),
            reason,
        )
