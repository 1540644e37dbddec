"""The ways of looking for the shortest description, at one depth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from solverlang.deadline import Deadline
from solverlang.errors import ReplayError, Timeout
from solverlang.grammar.program import Program
from solverlang.learning.joint import Item, Joint, Solved
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Option, Problem, Row
from solverlang.learning.results import Explanation
from solverlang.learning.scoring import Scorer
from solverlang.queries.results import Status

_TOLERANCE = 1e-6
# Rows in a program step, besides one for each way in which rivals differ. Open holes mean
# arithmetic, and not just clauses, so that each row costs the solver far more.
_WORKING_ROWS, _WORKING_ROWS_WITH_OPEN_HOLES = 96, 8
_BRIEF_SHARE = 1 / 60  # of the time-out, and at least a second
_GRACE = 0.05  # of the time-out, to score a program that was found just before it
_STEP_SHARE = 0.25  # of the time left, for one call of the solver


class Candidate(NamedTuple):
    """A program scored on all the rows.

    Fewer unexplained observations, then fewer bits, is better.
    """

    unexplained: float
    bits: float
    program: Program
    explanations: Sequence[Explanation]

    def beats(self, other: "Candidate | None") -> bool:
        return other is None or (self.unexplained, self.bits + _TOLERANCE) < other[:2]


class Search:
    """Keeps the best candidate that any method has found. Each method may raise Timeout."""

    def __init__(self, problem: Problem, deadline: Deadline, journal: Journal | None) -> None:
        self.problem, self.deadline, self.journal = problem, deadline, journal
        self.best: Candidate | None = None
        self.refined: list[float] = []  # the bits of the candidates that `alternate` began with

    @property
    def patience(self) -> float:
        """The most seconds for a solver's call.

        Few, if it is slow on the holes and has little to gain: the best program pays its least
        noise on most observations, and not on all alike.
        """
        if self.best is None or not self.problem.has_open_holes:
            return math.inf
        rows, noises = self.problem.rows, [e.noise_bits for e in self.best.explanations]
        least = min(noises)
        good = [row.count for row, bits in zip(rows, noises, strict=True) if bits == least]
        most = 2 * sum(good) > sum(row.count for row in rows)
        settled = most and (least == 0 or len(good) < len(rows))
        return max(1.0, min(self.deadline.seconds, 3600) * _BRIEF_SHARE) if settled else math.inf

    def _candidate(self, program: Program, explanations: Sequence[Explanation]) -> Candidate:
        pairs = list(zip(self.problem.rows, explanations, strict=True))
        bits = program.bits + math.fsum(
            [row.count * e.bits for row, e in pairs if e.bits < math.inf]
        )
        candidate = Candidate(
            sum(row.count for row, e in pairs if e.bits == math.inf), bits, program, explanations
        )
        if candidate.beats(self.best):
            self.best = candidate
            if self.journal is not None and not candidate.unexplained:
                self.journal.record(program, bits)
        return candidate

    def _tell(self, program: Program, bits: float) -> None:
        if self.journal is not None:
            self.journal.tell(program, bits)

    def resumed(self, depth: int) -> list[int]:
        """The two counters that a checkpoint has for this depth."""
        saved = self.journal.saved if self.journal else None
        return saved.counters[1:] if saved and saved.counters[0] == depth else [0, 0]

    def checkpoint(self, *counters: int) -> None:
        if self.journal is not None:
            self.journal.save(self.best.program if self.best else None, list(counters))

    def score(self, program: Program, patiently: bool = False) -> Candidate:
        """The program with the best inputs for it. With patience, even just after the deadline."""
        late = patiently and self.deadline.remaining < _GRACE * self.deadline.seconds
        deadline = Deadline(_GRACE * self.deadline.seconds) if late else self.deadline
        try:
            found = Scorer(self.problem, program, deadline).best_inputs(self.problem.rows)
        except Timeout:
            self.deadline.check()
            raise
        return self._candidate(program, found)

    def jointly(self, joint: Joint, deadline: Deadline) -> Solved:
        """Solve for the program and all the inputs at once, which alone can give a proof."""
        rows = self.problem.rows
        solved = joint.solve([Item(row, row.count) for row in rows], deadline, self._tell)
        if solved.program is not None:
            options = [self.problem.option(inputs) for inputs in solved.inputs]
            replayed = Scorer(self.problem, solved.program, Deadline()).with_inputs(rows, options)
            candidate = self._candidate(solved.program, replayed)
            if candidate.unexplained or not math.isclose(
                candidate.bits, solved.bits, rel_tol=1e-6, abs_tol=1e-3
            ):
                plain = "rules it out" if candidate.unexplained else f"gives {candidate.bits:.3f}"
                raise ReplayError(
                    f"the solver gives {solved.bits:.3f} bits for {solved.program}, but plain "
                    f"Python {plain}; "
                    "a rule or the noise model may depend on state outside it"
                )
            if solved.status is Status.OPTIMAL and not (self.best and self.best.beats(candidate)):
                self.best = candidate
        return solved

    def _step_deadline(self) -> Deadline:
        return self.deadline.within(min(self.deadline.remaining * _STEP_SHARE, self.patience))

    def alternate(self, joint: Joint, start: Candidate | None) -> None:
        """The best program for fixed inputs, then the best inputs for that program, and so on.

        With no candidate to start from, each row starts from its first hinted inputs.
        """
        problem, current = self.problem, start
        while True:
            if current is not None:
                # Equal totals all but surely mean one program, or its arguments swapped.
                if any(abs(current.bits - bits) < _TOLERANCE for bits in self.refined):
                    return
                self.refined.append(current.bits)
            options = [
                self._inputs(row, current and current.explanations[i])
                for i, row in enumerate(problem.rows)
            ]
            program = self._best_program(joint, options, current)
            if program is None or (current is not None and program == current.program):
                return
            following = self.score(program)
            if not following.beats(current):
                return
            current = following

    def _inputs(self, row: Row, explanation: Explanation | None) -> Option | None:
        if explanation is not None and explanation.inputs is not None:
            return Option(explanation.inputs, explanation.input_bits)
        return (
            next(iter(self.problem.hinted(row) or ()), None)
            if self.problem.unknown
            else Option({}, 0.0)
        )

    def _best_program(
        self, joint: Joint, options: list[Option | None], incumbent: Candidate | None
    ) -> Program | None:
        """Solve on a weighted working set, which grows until it ranks the rivals as all the rows
        do.
        """
        rows = [
            (row, option) for row, option in zip(self.problem.rows, options, strict=True) if option
        ]
        noises: dict[Program, list[float]] = {}
        totals: dict[Program, tuple[float, float]] = {}

        def evaluate(program: Program) -> None:
            scorer = Scorer(self.problem, program, self.deadline)
            found = scorer.with_inputs([row for row, _ in rows], [option for _, option in rows])
            noises[program] = [explanation.noise_bits for explanation in found]
            paid = [row.count * bits for (row, _), bits in zip(rows, noises[program], strict=True)]
            totals[program] = (
                paid.count(math.inf),
                program.bits + math.fsum([bits for bits in paid if bits < math.inf]),
            )
            if len(rows) == len(options):
                self._candidate(program, found)

        size = _WORKING_ROWS_WITH_OPEN_HOLES if self.problem.has_open_holes else _WORKING_ROWS
        if incumbent is not None:
            evaluate(incumbent.program)
        while True:
            best = min(totals, key=totals.__getitem__, default=None)
            items = _working_set(rows, size, noises[best] if best else None, [*noises.values()])
            try:
                solved = joint.solve(items, self._step_deadline())
            except Timeout:
                self.deadline.check()
                return best
            if solved.program is None or solved.program in totals:
                tied = (
                    best
                    and solved.program
                    and totals[solved.program][1] <= totals[best][1] + _TOLERANCE
                )
                return (
                    solved.program
                    if tied and solved.program and not totals[solved.program][0]
                    else best
                )
            evaluate(solved.program)
            if best is not None:
                (missed, bits), (fewest, least) = totals[solved.program], totals[best]
                tied = missed == fewest and abs(bits - least) < _TOLERANCE
                cut_short = solved.status is not Status.OPTIMAL
                if tied or (cut_short and (missed, bits) > (fewest, least)):
                    return solved.program if tied and not missed else best


def _working_set(
    rows: list[tuple[Row, Option]], size: int, best: list[float] | None, rivals: list[list[float]]
) -> list[Item]:
    """A few rows from each group that the programs tried so far treat alike, weighted for the
    group.

    The set then gives those programs their true differences in bits. A row that is badly
    explained is likelier to be drawn, but weighs only as much as the rows that it stands for,
    so outliers are seen without being chased.
    """
    groups: dict[object, list[tuple[Row, Option]]] = {}
    for index, pair in enumerate(rows):
        own = best[index] if best else 0.0
        gaps = [0.0 if rival[index] == own else round(rival[index] - own, 6) for rival in rivals]
        groups.setdefault((own > 0, *gaps), []).append(pair)
    shares = {key: math.sqrt(len(group)) for key, group in groups.items()}
    scale = size / sum(shares.values()) if shares else 0
    items = []
    for key, group in groups.items():
        drawn = group if len(rows) <= size else group[: math.ceil(shares[key] * scale)]
        weight = sum(row.count for row, _ in group) / sum(row.count for row, _ in drawn)
        items += [Item(row, row.count * weight, option) for row, option in drawn]
    return items
