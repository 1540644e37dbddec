"""Learning a cascade: add the step that saves the most bits, revise the others, and repeat.

Changes are proposed by a working set of badly explained rows, and their tests are fitted on a
sample. A step is kept only for what it saves on all the rows; those on which it does worse than
expected join the sample. So time is linear in the data, and an outlier buys no step.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import GrammarError, InputError, SettingsError, Timeout
from solverlang.grammar.program import Environment, Program
from solverlang.learning.cascade import STATE, Cascade, Step, reads_state
from solverlang.learning.conditions import Conditions, Test, listed, passing, price
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Problem
from solverlang.learning.results import Explanation, Fit
from solverlang.learning.scoring import noise_bits, per_observation
from solverlang.queries.results import Status
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import Excluded, metering

_WORKING_ROWS, _SAMPLE = 3000, 1000
_MOST_LISTED, _MOST_TRIALS = 20_000, 300_000  # without a hint: changes, and changes times rows
_RULED_OUT = 1e6  # bits, in the search, for a row that the noise model rules out
_PROBES, _RIVALS = 12, 3
_RETRIES, _FIRST_ROUND, _MOST_ROUNDS = 4, 24, 10
_WORTHWHILE = 1e-3
_EVIDENCE = 5.0, 25.0  # the most bits that one unit counts for a test, and for a change

Key = tuple[Any, ...]  # a change, as the arguments of `Grammar.program`
Gain = Callable[[int], float]  # the bits that a change saves on a row


class _Step(NamedTuple):
    tests: list[Test]
    key: Key


class _Fitted(NamedTuple):
    saving: float
    tests: list[Test]


class _Table:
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


class _Induction:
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
        self.steps: list[_Step] = []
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

    def public(self, steps: list[_Step]) -> list[Step]:
        for test in (test for step in steps for test in step.tests):
            if test[:3] not in self._programs:
                self._programs[test[:3]] = self.conditions.program(test)
        return [
            Step(tuple([self._programs[test[:3]] for test in tests]), self.change(key))
            for tests, key in steps
        ]

    def cost(self, row: int, run: Callable[[Environment], Any], inputs: Environment) -> float:
        data = self.problem.rows[row]
        return data.count * min(
            noise_bits(self.problem, data, run, inputs, self._meter), _RULED_OUT
        )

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
            _Step(_ordered(map(self.conditions.read, tests)), (change.rule.name, *change.parts))
            for tests, change in self.grammar.steps(program)
        ]
        run = self.grammar.runner(self.public(steps))
        noise = []
        for row, inputs in enumerate(self._inputs):
            self.deadline.check()
            noise.append(self.cost(row, run, inputs))
        self.steps, self.noise = steps, noise

    def table(self) -> _Table:
        return _Table(self.conditions, self._inputs, self._codes)

    def fit(
        self,
        table: _Table,
        step: _Step,
        gain: Gain,
        suspects: dict[int, float],
        charges: tuple[float, Array],
        exact: bool,
        recharged: Callable[[dict[int, float]], tuple[float, Array]] | None = None,
    ) -> _Fitted:
        """The best tests for a change, from the step's own, and the bits that it then saves.

        `suspects` has the gains of some rows, weighted for those that they stand for. Any other
        row that the change alters is taken to lose what a few of like cost do, until `exact`
        finds out.
        """
        run, size = self.change(step.key).run, len(table.inputs)

        def alters(row: int) -> bool:
            return bool(_outcome(run, table.inputs[row]) != table.inputs[row][STATE])

        own, factors = charges
        alike: dict[int, list[int]] = {}
        for row in range(min(size, _SAMPLE)):
            if row not in suspects and alters(row):
                alike.setdefault(int(self.noise[row]).bit_length(), []).append(row)
        believed = np.zeros(size)
        for others in alike.values():
            probes = [gain(row) for row in others[:_PROBES]]
            believed[others] = min(-_WORTHWHILE, sum(probes) / len(probes))
            believed[others[:_PROBES]] = probes
        believed *= max(1.0, size / _SAMPLE)
        believed[list(suspects)] = list(suspects.values())
        known = np.zeros(size, bool)
        best, tests = _Fitted(-math.inf, []), step.tests
        for _ in range(_RETRIES):
            rows = np.flatnonzero(believed)
            tests = _ordered(
                self.conditions.best(table.codes[:, rows], believed[rows], factors, tests)
            )
            passed, bits = passing(table.codes, tests), own + price(tests, factors)
            expected = float(believed[passed].sum()) - bits
            if not exact:
                return _Fitted(expected, tests)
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
            best = max(best, _Fitted(saving, tests), key=lambda fitted: fitted.saving)
            if surprise < self._overhead or expected <= 0:
                break
        return best

    def revise(self, support: dict[Key, dict[int, float]], weight: float) -> bool:
        """Fit each step again with all the others in place, or drop it. True if any changed."""
        table, index, revised = self.table(), 0, False
        runner = self.grammar.runner(self.public(self.steps))
        while index < len(self.steps):
            length = len(self.steps)
            if _Revision(self, table, index, runner).improve(support, weight):
                runner, revised = self.grammar.runner(self.public(self.steps)), True
            if len(self.steps) == length:
                tests, key = self.steps[index]
                table.apply(tests, self.change(key), self.deadline)
                index += 1
        return revised

    def gather(self) -> None:
        """Move each step up beside an earlier one with the same tests, if no row loses by it."""
        for late in range(len(self.steps)):
            steps, names = self.steps, _names(self.steps[late].tests)
            early = next(
                (i for i in reversed(range(late)) if _names(steps[i].tests) == names), late
            )
            if early >= late - 1 or any(map(reads_state, self.public([steps[late]])[0].tests)):
                continue
            moved = [*steps[: early + 1], steps[late], *steps[early + 1 : late], *steps[late + 1 :]]
            run, noise = self.grammar.runner(self.public(moved)), list(self.noise)
            for row in np.flatnonzero(passing(self._codes, steps[late].tests)).tolist():
                self.deadline.check()
                noise[row] = self.cost(row, run, self._inputs[row])
                if noise[row] > self.noise[row] + _WORTHWHILE:
                    break
            else:
                self.steps, self.noise = moved, noise


def _ordered(tests: Iterable[Test]) -> list[Test]:
    return sorted(tests, key=lambda test: (test.key, test.form, repr(test.named)))


def _names(tests: list[Test]) -> list[tuple[Any, ...]]:
    return [test[:3] for test in tests]


def _outcome(run: Callable[[Environment], Any], inputs: Environment) -> Any:
    """A change's value, or its error. Scoring then rules the row out, or reports a mistake."""
    try:
        return run(inputs)
    except (Exception, Excluded) as error:
        return error


def _state(inputs: Environment) -> Any:
    return inputs[STATE]


class _Revision:
    """One step, with the table as it is before it. Gains are against a cascade that lacks it."""

    def __init__(self, induction: _Induction, table: _Table, index: int, runner: Any) -> None:
        self.induction, self.table, self.index, self._runner = induction, table, index, runner
        self.step = induction.steps[index]
        self.passed = passing(table.codes, self.step.tests)
        self._own = induction.change(self.step.key).run
        self._costs: dict[tuple[int, Key | None], float] = {}

    def cost(self, row: int, key: Key | None) -> float:
        """With this change in the step's place, or with none."""
        if (row, key) not in self._costs:
            induction, inputs = self.induction, self.table.inputs[row]
            induction.deadline.check()
            change = _state if key is None else induction.change(key).run
            now = self._own(inputs) if self.passed[row] else inputs[STATE]
            same = _outcome(change, inputs) == now
            self._costs[row, key] = (
                induction.noise[row]
                if same
                else induction.cost(
                    row,
                    lambda _: self._runner({**inputs, STATE: change(inputs)}, self.index + 1),
                    inputs,
                )
            )
        return self._costs[row, key]

    def gain(self, key: Key, row: int) -> float:
        return self.cost(row, None) - self.cost(row, key)

    def rivals(self, helped: list[int]) -> list[Key]:
        """Other changes that do just what the step's does to the rows that it helps."""
        induction, inputs = self.induction, [self.table.inputs[row] for row in helped[:_PROBES]]
        proposed = {
            key: induction.change(key)
            for row, given in zip(helped[:3], inputs, strict=False)
            for key in induction.propose(given[STATE], induction.problem.rows[row].observation)
        }
        alike = [
            key
            for key, change in proposed.items()
            if key != self.step.key and all(_outcome(change.run, i) == self._own(i) for i in inputs)
        ]
        return sorted(alike, key=lambda key: proposed[key].bits)[:_RIVALS]

    def improve(self, support: dict[Key, dict[int, float]], weight: float) -> bool:
        induction, step, passed = self.induction, self.step, self.passed
        inside = np.flatnonzero(passed).tolist()
        drawn = inside[:_SAMPLE]
        share = len(inside) / max(1, len(drawn))
        own = {row: self.gain(step.key, row) for row in drawn}

        def fitted(key: Key, exact: bool) -> _Fitted:
            gain = partial(self.gain, key)
            suspects = {row: gain(row) * weight for row in support.get(key, ()) if not passed[row]}
            suspects |= {row: gain(row) * share for row in drawn}
            charges = induction.charges(key, own)
            return induction.fit(self.table, _Step(step.tests, key), gain, suspects, charges, exact)

        keys = [step.key, *self.rivals([row for row in drawn if own[row] > 0])]
        guesses = {key: fitted(key, exact=False) for key in keys}
        key = max(keys, key=lambda key: round(guesses[key].saving, 6))
        saving, tests = guesses[key]
        if saving > 0 and (key, _names(tests)) == (step.key, _names(step.tests)):
            return False
        bits, factors = induction.charges(step.key, own)
        now = math.fsum([self.gain(step.key, row) for row in inside]) - bits
        saving, tests = fitted(key, exact=True)
        if max(saving, 0.0) < now - price(step.tests, factors) + _WORTHWHILE:
            return False
        following = passing(self.table.codes, tests) & (saving > 0)
        rows = np.flatnonzero(following | passed).tolist()
        for row, noise in [(row, self.cost(row, key if following[row] else None)) for row in rows]:
            induction.noise[row] = noise
        induction.steps[self.index : self.index + 1] = [_Step(tests, key)] * (saving > 0)
        return True


class _Growth:
    """Adds steps at the end. A change waits in a heap under a bound on what it could save.

    The working set is the rows, from the first in their seeded order, that some change helps.
    Cautious growth counts any harm to a row as much as a usual gain, even if the row was wrong
    already. That keeps out broad steps which later ones would have to undo.
    """

    def __init__(self, induction: _Induction, cautious: bool) -> None:
        self._cautious = cautious
        self.induction, self.table = induction, induction.table()
        for tests, key in induction.steps:
            self.table.apply(tests, induction.change(key), induction.deadline)
        self.support: dict[Key, dict[int, float]] = {}
        self._proposed: dict[int, list[Key]] = {}
        self._scanned = 0
        self._bound: dict[Key, float] = {}
        self._heap: list[tuple[float, int, Key]] = []
        self._ticket = count()

    @property
    def weight(self) -> float:
        return len(self.table.inputs) / max(1, self._scanned)

    def gain(self, key: Key, row: int, least_harm: float = 0.0) -> float:
        run = self.induction.change(key).run
        bits = self.induction.noise[row] - self.induction.cost(row, run, self.table.inputs[row])
        return min(bits, -least_harm) if bits < -_WORTHWHILE else bits

    def _ask(self, row: int, added: dict[Key, float]) -> None:
        induction, inputs = self.induction, self.table.inputs[row]
        induction.deadline.check()
        before = {key: self.support[key].pop(row) for key in self._proposed.pop(row, ())}
        if not induction.noise[row]:
            return
        observed = induction.problem.rows[row].observation
        for key in dict.fromkeys(induction.propose(inputs[STATE], observed)):
            if (gain := self.gain(key, row)) > _WORTHWHILE:
                self.support.setdefault(key, {})[row] = gain
                self._proposed.setdefault(row, []).append(key)
                added[key] = added.get(key, 0.0) + max(0.0, gain - before.get(key, 0.0))

    def _ceiling(self, key: Key) -> float:
        """A change must pay for itself on the rows that were seen, before any is weighted."""
        seen, bits = sum(self.support[key].values()), self.induction.change(key).bits
        if self.induction.alone(self.support[key]):
            return -math.inf
        bits = self.induction.charges(key, self.support[key])[0] if seen > bits else bits
        return seen * self.weight - bits if seen > bits else -math.inf

    def _push(self, key: Key, bound: float) -> None:
        self._bound[key] = bound
        if bound > _WORTHWHILE:
            heapq.heappush(self._heap, (-bound, next(self._ticket), key))

    def _refresh(self, changed: list[int]) -> None:
        added: dict[Key, float] = {}
        for row in changed:
            if row < self._scanned:
                self._ask(row, added)
        size, room = len(self.table.inputs), self.induction.working_rows
        while self._scanned < size and len(self._proposed) < room:
            self._ask(self._scanned, added)
            self._scanned += 1
        for key, more in added.items():
            before = self._bound.get(key, -math.inf)
            grown = math.inf if before == -math.inf else before + more * self.weight
            self._push(key, min(grown, self._ceiling(key)))

    def steps(self) -> Iterator[None]:
        """Yields after each step that it adds."""
        induction = self.induction
        self._refresh([])
        fitted: dict[Key, tuple[_Fitted, bool]] = {}  # since the last step, and whether exactly
        while self._heap:
            bound, _, key = heapq.heappop(self._heap)
            if -bound != self._bound[key]:
                continue
            induction.deadline.check()
            change = induction.change(key)
            found, exact = fitted.get(key, (None, False))
            if found is None and (ceiling := self._ceiling(key)) < -bound - _WORTHWHILE:
                self._push(key, ceiling)
            elif found is None or not exact:
                exact, step = found is not None, _Step(found.tests if found else [], key)
                gains = {row: bits * self.weight for row, bits in self.support[key].items()}
                usual = sum(self.support[key].values()) / len(gains) * self._cautious
                gain = partial(self.gain, key, least_harm=usual)
                charges = induction.charges(key, self.support[key])
                again = partial(induction.charges, key)
                found = induction.fit(self.table, step, gain, gains, charges, exact, again)
                fitted[key] = found, exact
                self._push(key, found.saving)
            else:
                changed = self.table.apply(found.tests, change, Deadline())
                for row in changed:
                    induction.noise[row] = induction.cost(row, _state, self.table.inputs[row])
                induction.steps.append(_Step(found.tests, key))
                yield
                fitted.clear()
                self._bound[key] = -math.inf
                self._refresh(changed)
                self._push(key, self._ceiling(key))


def induce(problem: Problem, depth: int | None, deadline: Deadline, journal: Journal) -> Fit:
    grammar = problem.grammar
    if not isinstance(grammar, Cascade):
        raise SettingsError("method='cascade' needs a grammar that was made by sl.Cascade")
    if depth is not None:
        raise SettingsError("method='cascade' adds steps while they pay; leave out depth=")
    if missing := list(problem.unknown):
        raise InputError(
            f"a cascade is learned from given inputs; add {', '.join(missing)} to inputs="
        )
    saved, reason = journal.saved, "steps are added greedily, which finds a local optimum"
    program = (saved.program if saved else problem.start) or grammar.assemble([])
    done, finished = saved.counters if saved else (0, False)
    with metering() as meter:
        induction = None
        try:
            induction = _Induction(problem, grammar, deadline, meter)
            induction.adopt(program)
            while not finished and done < _MOST_ROUNDS:
                _note(induction, journal)
                finished, done = _round(induction, journal, cautious=not done), done + 1
                journal.save(
                    grammar.assemble(induction.public(induction.steps)), [done, int(finished)]
                )
            induction.gather()
        except Timeout as error:
            reason = str(error)
        steps = grammar.steps(program)
        if induction is not None and induction.noise:
            steps = induction.public(induction.steps)
        run = grammar.runner(steps)
        noises = [noise_bits(problem, row, run, row.given, meter) for row in problem.rows]
    if math.inf in noises:
        left = f"the best cascade found leaves {noises.count(math.inf):,} observations unexplained"
        return Fit(Status.UNKNOWN, f"{left}; let the noise model price a wrong output ({reason})")
    fit = Fit(Status.FEASIBLE, reason)
    fit.program = grammar.assemble(steps)
    fit.explanations = per_observation(problem, [Explanation({}, 0.0, bits) for bits in noises])
    fit.bits = fit.program.bits + math.fsum([found.bits for found in fit.explanations])
    journal.record(fit.program, fit.bits)
    return fit


def _note(induction: _Induction, journal: Journal) -> None:
    if max(induction.noise) < _RULED_OUT:
        program = induction.grammar.assemble(induction.public(induction.steps))
        journal.record(program, program.bits + math.fsum(induction.noise))


def _round(induction: _Induction, journal: Journal, cautious: bool) -> bool:
    """Grow by as many steps as there are, then revise. True if that leaves nothing to try."""
    growth, room = _Growth(induction, cautious), max(_FIRST_ROUND, len(induction.steps))
    added, before = 0, len(induction.steps)
    for added, _ in enumerate(growth.steps(), 1):
        if added & (added - 1) == 0:  # assembling each time would be quadratic
            _note(induction, journal)
        if added == room:
            break
    revised = (added or cautious) and induction.revise(growth.support, growth.weight)
    return not cautious and added < room and not (len(induction.steps) > before and revised)
