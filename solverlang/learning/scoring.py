"""Scoring a fixed program by plain evaluation."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from solverlang.deadline import Deadline
from solverlang.errors import Timeout
from solverlang.grammar.program import Program
from solverlang.learning import separate
from solverlang.learning.failures import judge, raise_if_mistake
from solverlang.learning.joint import Item, Joint
from solverlang.learning.problem import Hints, Inputs, Noise, Option, Problem, Row
from solverlang.learning.results import Explanation
from solverlang.queries.query import start
from solverlang.queries.results import Status
from solverlang.tracer.primitives import Excluded, metering

UNEXPLAINED = Explanation(None, 0.0, math.inf)
_FEW_TRIALS, _SOLVER_TRIALS = (
    20_000,
    1000,
)  # runs of a program; and as many as one solver call costs


def outcome(program: Program, inputs: Inputs, meter: list[float]) -> tuple[Any, float]:
    """The output and what the rules pay, on the meter of a `metering` block."""
    meter[0] = 0.0
    try:
        return program.run(inputs), meter[0]
    except (Exception, Excluded) as error:
        raise_if_mistake(error, lambda: f" in {program} on {inputs!r:.80}")
        return None, math.inf


def noise_bits(
    problem: Problem, row: Row, run: Callable[[Any], Any], given: Any, meter: list[float]
) -> float:
    """What running a program and the noise model cost, on the meter of a `metering` block."""
    meter[0] = 0.0
    try:
        judge(problem.noise, run(given), row.observation)
    except (Exception, Excluded) as error:
        raise_if_mistake(error, lambda: f" on the observation {row.observation!r:.80}")
        return math.inf
    return meter[0]


class Scorer:
    """What one program makes of each row."""

    def __init__(self, problem: Problem, program: Program, deadline: Deadline) -> None:
        self.problem, self.program, self.deadline = problem, program, deadline
        self._joint: Joint | None = None
        self._by_output: dict[Any, Option] | None = None

    def noise_bits(self, row: Row, inputs: Inputs, meter: list[float]) -> float:
        return noise_bits(self.problem, row, self.program.run, {**row.given, **inputs}, meter)

    def with_inputs(self, rows: Sequence[Row], options: Sequence[Option]) -> list[Explanation]:
        with metering() as meter:
            found = []
            for row, option in zip(rows, options, strict=True):
                self.deadline.check()
                found.append(
                    Explanation(
                        option.inputs, option.bits, self.noise_bits(row, option.inputs, meter)
                    )
                )
            return found

    def _likely(self, row: Row, options: list[Option]) -> list[Option]:
        """The cheapest inputs that give exactly the observation, found by one look-up."""
        if row.given or options is not self.problem.all_options or len(options) < 8:
            return []
        if self._by_output is None:
            self._by_output = {}
            for option in options:
                try:
                    self._by_output.setdefault(repr(self.program.run(option.inputs)), option)
                except (Exception, Excluded):
                    continue
        found = self._by_output.get(repr(row.observation))
        return [found] if found else []

    def _best(self, row: Row, meter: list[float]) -> Explanation:
        hinted = self.problem.hinted(row)
        options = self.problem.all_options if hinted is None else hinted
        if options is None:
            return self._solved(row, meter)
        best, least = UNEXPLAINED, math.inf
        for option in (*self._likely(row, options), *options):
            if option.bits >= least:
                if hinted is None:  # the rest cost still more
                    break
            elif (
                total := option.bits + (noise := self.noise_bits(row, option.inputs, meter))
            ) < least - 1e-9:
                best, least = Explanation(option.inputs, option.bits, noise), total
        return best

    def _solved(self, row: Row, meter: list[float]) -> Explanation:
        self._joint = self._joint or Joint(self.problem, self.program, self.deadline)
        solved = self._joint.solve([Item(row, 1.0)], self.deadline)
        if solved.status is Status.UNKNOWN:
            raise Timeout(solved.reason)
        if solved.program is None:
            return UNEXPLAINED
        option = self.problem.option(solved.inputs[0])
        return Explanation(option.inputs, option.bits, self.noise_bits(row, option.inputs, meter))

    def _in_bulk(self, rows: Sequence[Row]) -> list[Explanation] | None:
        problem = self.problem
        listed = problem.all_options
        trials = len(rows) * (_SOLVER_TRIALS if listed is None else len(listed))
        if problem.hints is not None or not problem.unknown or trials < _FEW_TRIALS:
            return None
        from solverlang.learning.bulk import best_options  # numpy is slow to import

        if (options := best_options(problem, self.program, rows, self.deadline)) is None:
            return None
        pairs = [(row, option) for row, option in zip(rows, options, strict=True) if option]
        replayed = iter(self.with_inputs([row for row, _ in pairs], [o for _, o in pairs]))
        return [next(replayed) if option else UNEXPLAINED for option in options]

    def best_inputs(self, rows: Sequence[Row]) -> list[Explanation]:
        if (found := self._in_bulk(rows)) is not None:
            return found
        with metering() as meter:
            found = []
            for row in rows:
                self.deadline.check()
                found.append(self._best(row, meter))
            return found


def per_observation(
    problem: Problem, explanations: Sequence[Explanation]
) -> tuple[Explanation, ...]:
    """From one explanation a row to one an observation, with the given inputs put back."""
    by_row = dict(zip(problem.rows, explanations, strict=True))
    pairs = [(row, by_row[row]) for row in problem.row_of]
    return tuple(
        [
            found if found.inputs is None else found._replace(inputs={**row.given, **found.inputs})
            for row, found in pairs
        ]
    )


def explain(
    program: Program,
    observations: Iterable[Any],
    *,
    noise: Noise | None = None,
    inputs: Sequence[Inputs] | None = None,
    hints: Hints | None = None,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> list[Explanation]:
    """The inputs that explain each observation in the fewest bits, under a fixed program.

    Raises `Timeout` if time runs out.
    """
    settings, deadline = start(solver, timeout, unroll)
    problem = Problem(program.grammar, observations, inputs, noise, hints, settings)
    if separate.suits(problem):
        from solverlang.learning.separate.entry import explain_separately  # numpy is slow to import

        return explain_separately(problem, program, deadline)
    return list(
        per_observation(problem, Scorer(problem, program, deadline).best_inputs(problem.rows))
    )
