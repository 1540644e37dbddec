"""A cascade while it is being learned: its steps, and what each row costs under them."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import GrammarError, InputError, SettingsError
from solverlang.grammar.program import Environment, Program
from solverlang.learning.cascade import STATE, Cascade, Step, reads_state
from solverlang.learning.conditions import Conditions, Test, listed, passing, price
from solverlang.learning.problem import Problem
from solverlang.learning.scoring import noise_bits
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import Excluded

_WORKING_ROWS, SAMPLE = 3000, 1000
_MOST_LISTED, _MOST_TRIALS = 20_000, 300_000  # without a hint: changes, and changes times rows
RULED_OUT = 1e6  # bits, in the search, for a row that the noise model rules out
PROBES, RIVALS = 12, 3
_RETRIES, FIRST_ROUND, MOST_ROUNDS = 4, 24, 10
WORTHWHILE = 1e-3
_EVIDENCE = 5.0, 25.0  # the most bits that one unit counts for a test, and for a change

Key = tuple[Any, ...]  # a change, as the arguments of `Grammar.program`
Gain = Callable[[int], float]  # the bits that a change saves on a row


class DraftStep(NamedTuple):
    tests: list[Test]
    key: Key


class Fitted(NamedTuple):
    saving: float
    tests: list[Test]


class RowTable:
    """The inputs of each row after some steps, and their keys."""

    def __init__(self, conditions: Conditions, inputs: list[Environment], codes: Array) -> None:
        self.conditions, self.inputs, self.codes = conditions, list(inputs), codes.copy()

    def apply(self, tests: list[Test], change: Program, deadline: Deadline) -> list[int]:
        """Take a step, and give the rows that it changes."""
        changed, run = [], change.run
        for row in np.flatnonzero(passing(self.codes, tests)).tolist():
            inputs = self.inputs[row]
            if (state := run(inputs)) != inputs[STATE]:
                self.inputs[row] = {**inputs, STATE: state}
                changed.append(row)
        for key in self.conditions.changing:
            self.codes[key, changed] = self.conditions.coded(key, [self.inputs[r] for r in changed])
        deadline.check()
        return changed


class Draft:
    """Invariant: `noise` is what each row costs under `steps`."""

    def __init__(self, problem: Problem, grammar: Cascade, deadline: Deadline, meter: Any) -> None:
        self.problem, self.grammar, self.deadline, self._meter = problem, grammar, deadline, meter
        self.conditions = Conditions(grammar, problem.input_names)
        self._inputs = [row.given for row in problem.rows]
        self._codes = np.zeros((len(self.conditions.keys), len(self._inputs)), np.int32)
        for key in range(len(self._codes)):
            deadline.check()
            self._codes[key] = self.conditions.coded(key, self._inputs)
        self._changes: dict[Key, Program] = {}
        self._programs: dict[tuple[Any, ...], Program] = {}
        self._overhead = grammar.rule_bits["both"] + grammar.rule_bits["do"]
        if problem.unit not in (None, *problem.input_names):
            raise InputError(f"the hinted unit {problem.unit!r} is not one of the given inputs")
        units: dict[str, int] = {}
        self._units = [
            units.setdefault(repr(inputs[problem.unit]), row) if problem.unit else row
            for row, inputs in enumerate(self._inputs)
        ]
        self._of_unit = np.array(
            [bool(key.needs & {problem.unit, STATE}) for key in self.conditions.keys]
        )
        self.steps: list[DraftStep] = []
        self.noise: list[float] = []
        self.working_rows = _WORKING_ROWS
        self.propose = problem.changes or self._every_change()

    def _every_change(self) -> Callable[[Any, Any], Iterable[Key]]:
        if (every := listed(self.grammar, self.grammar.change, _MOST_LISTED)) is None:
            raise SettingsError(
                f"the cascade has more than {_MOST_LISTED:,} changes; say which are worth trying "
                "with hints=sl.Hints(changes=...)"
            )
        keys = [(c.rule.name, *c.parts) for c in every if c.needs <= {*self.problem.input_names}]
        self.working_rows = max(100, min(_WORKING_ROWS, _MOST_TRIALS // max(1, len(keys))))
        return lambda *_: keys

    def change(self, key: Key) -> Program:
        if key not in self._changes:
            change = self._changes[key] = self.grammar.program(*key)
            if change.rule.nonterminal != self.grammar.change:
                raise GrammarError(f"the hinted change {change} is no {self.grammar.change}")
        return self._changes[key]

    def public(self, steps: list[DraftStep]) -> list[Step]:
        for test in (test for step in steps for test in step.tests):
            if test[:3] not in self._programs:
                self._programs[test[:3]] = self.conditions.program(test)
        return [
            Step(tuple([self._programs[test[:3]] for test in tests]), self.change(key))
            for tests, key in steps
        ]

    def cost(self, row: int, run: Callable[[Environment], Any], inputs: Environment) -> float:
        data = self.problem.rows[row]
        return data.count * min(noise_bits(self.problem, data, run, inputs, self._meter), RULED_OUT)

    def alone(self, rows: Iterable[int]) -> bool:
        """Whether these rows are of one unit among several, and so show no pattern."""
        several = self.problem.unit is not None and any(self._units)
        return several and len({self._units[row] for row in rows}) < 2

    def charges(self, key: Key, gains: dict[int, float]) -> tuple[float, Array]:
        """The price of a change that has these gains, and the factor on the bits of each key.

        The rows of a unit repeat one piece of evidence, however many bits they save. So prices
        rise until a unit counts for no more than `_EVIDENCE`. They never fall below the bits.
        """
        bits, helped = self._overhead + self.change(key).bits, [r for r in gains if gains[r] > 0]
        if self.problem.unit is None or not helped:
            return bits, np.ones(len(self._of_unit))
        units = len({self._units[row] for row in helped})
        each = sum([gains[row] for row in helped]) / units
        for_test, for_change = (max(1.0, each / most) for most in _EVIDENCE)
        return bits * for_change, np.where(self._of_unit, for_test, 1.0)

    def adopt(self, program: Program) -> None:
        """Go on from a program. Nothing else is remembered, so a checkpoint needs nothing else."""
        steps = [
            DraftStep(_ordered(map(self.conditions.read, tests)), (change.rule.name, *change.parts))
            for tests, change in self.grammar.steps(program)
        ]
        run = self.grammar.runner(self.public(steps))
        noise = []
        for row, inputs in enumerate(self._inputs):
            self.deadline.check()
            noise.append(self.cost(row, run, inputs))
        self.steps, self.noise = steps, noise

    def table(self) -> RowTable:
        return RowTable(self.conditions, self._inputs, self._codes)

    def fit(
        self,
        table: RowTable,
        step: DraftStep,
        gain: Gain,
        suspects: dict[int, float],
        charges: tuple[float, Array],
        exact: bool,
        recharged: Callable[[dict[int, float]], tuple[float, Array]] | None = None,
    ) -> Fitted:
        """The best tests for a change, from the step's own, and the bits that it then saves.

        `suspects` has the gains of some rows, weighted for those that they stand for. Any other
        row that the change alters is taken to lose what a few of like cost do, until `exact`
        finds out.
        """
        run, size = self.change(step.key).run, len(table.inputs)

        def alters(row: int) -> bool:
            return bool(outcome_of(run, table.inputs[row]) != table.inputs[row][STATE])

        own, factors = charges
        alike: dict[int, list[int]] = {}
        for row in range(min(size, SAMPLE)):
            if row not in suspects and alters(row):
                alike.setdefault(int(self.noise[row]).bit_length(), []).append(row)
        believed = np.zeros(size)
        for others in alike.values():
            probes = [gain(row) for row in others[:PROBES]]
            believed[others] = min(-WORTHWHILE, sum(probes) / len(probes))
            believed[others[:PROBES]] = probes
        believed *= max(1.0, size / SAMPLE)
        believed[list(suspects)] = list(suspects.values())
        known = np.zeros(size, bool)
        best, tests = Fitted(-math.inf, []), step.tests
        for _ in range(_RETRIES):
            rows = np.flatnonzero(believed)
            tests = _ordered(
                self.conditions.best(table.codes[:, rows], believed[rows], factors, tests)
            )
            passed, bits = passing(table.codes, tests), own + price(tests, factors)
            expected = float(believed[passed].sum()) - bits
            if not exact:
                return Fitted(expected, tests)
            surprise = 0.0
            for row in np.flatnonzero(passed & ~known).tolist():
                self.deadline.check()
                found = gain(row) if alters(row) else 0.0
                surprise += max(0.0, min(believed[row], 0.0) - found)
                believed[row] = found
            known |= passed
            if recharged is not None:  # the rows that pass may gain more than most that proposed it
                helped = np.flatnonzero(passed & (believed > 0)).tolist()
                fair, dearer = recharged(dict(zip(helped, believed[helped].tolist(), strict=True)))
                bits = max(bits, fair + price(tests, dearer))
            saving = float(believed[passed].sum()) - bits
            best = max(best, Fitted(saving, tests), key=lambda fitted: fitted.saving)
            if surprise < self._overhead or expected <= 0:
                break
        return best

    def gather(self) -> None:
        """Move each step up beside an earlier one with the same tests, if no row loses by it."""
        for late in range(len(self.steps)):
            steps, names = self.steps, key_names(self.steps[late].tests)
            early = next(
                (i for i in reversed(range(late)) if key_names(steps[i].tests) == names), late
            )
            if early >= late - 1 or any(map(reads_state, self.public([steps[late]])[0].tests)):
                continue
            moved = [*steps[: early + 1], steps[late], *steps[early + 1 : late], *steps[late + 1 :]]
            run, noise = self.grammar.runner(self.public(moved)), list(self.noise)
            for row in np.flatnonzero(passing(self._codes, steps[late].tests)).tolist():
                self.deadline.check()
                noise[row] = self.cost(row, run, self._inputs[row])
                if noise[row] > self.noise[row] + WORTHWHILE:
                    break
            else:
                self.steps, self.noise = moved, noise


def _ordered(tests: Iterable[Test]) -> list[Test]:
    return sorted(tests, key=lambda test: (test.key, test.form, repr(test.named)))


def key_names(tests: list[Test]) -> list[tuple[Any, ...]]:
    return [test[:3] for test in tests]


def outcome_of(run: Callable[[Environment], Any], inputs: Environment) -> Any:
    """A change's value, or its error. Scoring then rules the row out, or reports a mistake."""
    try:
        return run(inputs)
    except (Exception, Excluded) as error:
        return error


def given_state(inputs: Environment) -> Any:
    return inputs[STATE]
