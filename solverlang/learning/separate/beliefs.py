"""What the first statements of a program imply about one observation's inputs and matching.

Each hypothesis is a matching with a Gaussian over the inputs read so far. A statement updates all
the hypotheses at once, as an extended Kalman filter does, and the filter's likelihood is the
description length. Rules run on arrays with a column for each hypothesis. Row 0 is at the mean,
and each later row has one input nudged, which gives the derivatives.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solverlang.learning.problem import Row
from solverlang.learning.separate.priors import RealPrior, Uniform
from solverlang.learning.separate.records import HALF_NAT, Record, Unmatched
from solverlang.learning.separate.stepwise import Step
from solverlang.learning.separate.unknowns import Path, Reader

Array = np.ndarray[Any, Any]
EDGE = math.sqrt(math.tau) / 2  # of a uniform prior, in units of its scale
_NUDGE = 1e-7
_SPARE_ROWS, _LEAST_ROWS = 4, 9
_MOST_HYPOTHESES, _FORGOTTEN = 128, 24.0  # bits behind the best
_ITERATIONS, _SETTLED, _HOPELESS = 8, 0.01, 200.0  # the last two in squared deviations
_SLACK = 1.05  # least squares can miss a tolerance that other inputs would just meet


class _Crowded(BaseException):
    """A statement reads more new inputs than there are rows to nudge them in."""


class Source(NamedTuple):
    """What all the beliefs about one observation share."""

    row: Row
    pooled: bool

    def run(self, step: Step, state: Any, read: Reader) -> Any:
        return step.after(state, step.inputs(self.row.given, read))


class Hypotheses(NamedTuple):
    """Inputs are in units of their priors. `precision` is the part of `bits` that states them."""

    bits: Array
    precision: Array
    matching: Array
    mean: Array
    covariance: Array

    def take(self, index: Array) -> "Hypotheses":
        return Hypotheses(*[field[index] for field in self])


@cache
def _nudges(rows: int) -> Array:
    return (np.eye(rows)[1:] * _NUDGE)[:, :, None]


@cache
def spread(count: int, dimensions: int) -> Array:
    """Points that cover the cube between -1 and 1 evenly along each axis."""
    generator = np.random.default_rng(0)
    axis = (2 * np.arange(count) + 1) / count - 1
    return np.array([generator.permutation(axis) for _ in range(dimensions)]).T


def _total(bits: Array, pooled: bool) -> float:
    least = float(bits.min())
    if not pooled or len(bits) == 1 or least == math.inf:
        return least
    return least - math.log2(np.exp2(least - bits).sum())


class Belief:
    """The hypotheses after some steps."""

    def __init__(
        self,
        source: Source,
        steps: tuple[Step, ...],
        priors: dict[Path, RealPrior],
        hypotheses: Hypotheses,
    ) -> None:
        self.source, self.steps, self.priors, self.hypotheses = source, steps, priors, hypotheses
        self._columns = {path: column for column, path in enumerate(priors)}
        self._rows = max(_LEAST_ROWS, 1 + len(priors) + _SPARE_ROWS)
        self._state: list[Any] = []
        self._widened: dict[int, Belief | None] = {}

    @classmethod
    def initial(cls, source: Source) -> "Belief":
        matching = np.zeros((1, 0), int)
        nothing = np.zeros(1), np.zeros(1), matching, np.zeros((1, 0)), np.zeros((1, 0, 0))
        return cls(source, (), {}, Hypotheses(*nothing))

    def total_after(self, step: Step) -> float:
        outcome = self._advance(step)
        return _total(outcome[0], self.source.pooled) if outcome else math.inf

    def after(self, step: Step) -> "Belief":
        """For a step whose total is finite."""
        outcome = self._advance(step)
        assert outcome is not None
        return outcome[1]()

    def _known(self, path: Path, prior: RealPrior) -> Array:
        column = self._columns[path]
        nudged: Array = self.hypotheses.mean[:, column] + _nudges(self._rows)[column]
        return prior.centre + prior.scale * nudged

    def _current(self) -> Any:
        if not self._state:
            state = None
            for step in self.steps:
                state = self.source.run(step, state, self._known)
            self._state.append(state)
        return self._state[0]

    def _with_one_more_match(self, among: int) -> "Belief | None":
        if among not in self._widened:
            matching = self.hypotheses.matching
            old, part = np.nonzero((matching[:, :, None] != np.arange(among)).all(axis=1))
            wider = self.hypotheses.take(old)._replace(
                matching=np.column_stack([matching[old], part])
            )
            self._widened[among] = (
                Belief(self.source, self.steps, self.priors, wider) if len(old) else None
            )
        return self._widened[among]

    def _try(
        self, step: Step, fresh: dict[Path, RealPrior], values: Any = ()
    ) -> tuple[Record, Any] | None:
        """Run one more step. Inputs that it is the first to read are added to `fresh`."""

        def read(path: Path, prior: RealPrior) -> Any:
            if path in self._columns:
                return self._known(path, prior)
            fresh.setdefault(path, prior)
            column = len(self.priors) + (index := list(fresh).index(path))
            if column + 1 >= self._rows:
                raise _Crowded
            value = values[index] if index < len(values) else 0.0
            return prior.centre + prior.scale * (value + _nudges(self._rows)[column])

        def run() -> None:
            states.append(self.source.run(step, self._current(), read))
            step.judge(states[0], self.source.row.observation)

        states: list[Any] = []
        record = Record(self.hypotheses.matching.T)
        return (record, states[0]) if record.of(run) else None

    def _advance(self, step: Step) -> tuple[Array, Callable[[], "Belief"]] | None:
        """Each hypothesis's bits, and how to finish the update if the step is kept."""
        fresh: dict[Path, RealPrior] = {}
        try:
            if (tried := self._try(step, fresh)) is None:
                return None
        except Unmatched as request:
            wider = self._with_one_more_match(request.among)
            return wider._advance(step) if wider else None
        except _Crowded:
            self._rows += 2 * _SPARE_ROWS
            self._state.clear()
            return self._advance(step)
        record, state = tried
        if record.soft or record.hard:
            return self._filter(step, fresh, record)
        bits = self.hypotheses.bits + _at_mean(record.bits)

        def finish() -> Belief:
            grown = self._grown(len(fresh))._replace(bits=bits)
            following = self._following(step, fresh, grown)
            if not fresh and following.hypotheses is grown:
                following._rows, following._state = self._rows, [state]
            return following

        return bits, finish

    def _grown(self, count: int) -> Hypotheses:
        """With new inputs at their priors."""
        if not count:
            return self.hypotheses
        many, old = self.hypotheses.mean.shape
        mean, covariance = np.zeros((many, old + count)), np.empty((many, old + count, old + count))
        covariance[:] = np.eye(old + count)
        mean[:, :old], covariance[:, :old, :old] = self.hypotheses.mean, self.hypotheses.covariance
        return self.hypotheses._replace(mean=mean, covariance=covariance)

    def _following(self, step: Step, fresh: dict[Path, RealPrior], found: Hypotheses) -> "Belief":
        bits, pooled = found.bits, self.source.pooled
        kept = np.flatnonzero(bits <= bits.min() + _FORGOTTEN)
        if len(kept) > _MOST_HYPOTHESES:
            kept = np.argsort(bits.round(3), kind="stable")[:_MOST_HYPOTHESES]
        if len(kept) < len(bits):  # those that stay stand for the others too
            shift = _total(bits, pooled) - _total(bits[kept], pooled)
            found = found.take(kept)
            found = found._replace(bits=found.bits + shift, precision=found.precision + shift)
        return Belief(self.source, (*self.steps, step), self.priors | fresh, found)

    def _misses(self, record: Record) -> Array:
        misses = np.empty(
            (len(record.soft) + len(record.hard), self._rows, len(self.hypotheses[0]))
        )
        for index, miss in enumerate(record.soft + record.hard):
            misses[index] = miss
        return misses

    def _starts(self, step: Step, fresh: dict[Path, RealPrior]) -> Array | None:
        """For a step with new angles: the best of some values all round, tried one in each row."""
        if not any(angles := [prior.wraps for prior in fresh.values()]):
            return None
        points = spread(self._rows, len(fresh)) * EDGE * angles
        if (tried := self._try(step, fresh, points.T[:, :, None])) is None:
            return None
        starts: Array = points[np.square(self._misses(tried[0])).sum(axis=0).argmin(axis=0)]
        return starts

    def _filter(
        self, step: Step, fresh: dict[Path, RealPrior], record: Record
    ) -> tuple[Array, Callable[[], "Belief"]] | None:
        """Gauss-Newton over the new inputs, with the old ones linearised at their means."""
        before, old, count = self.hypotheses, len(self.priors), len(fresh)
        origin = self._starts(step, fresh)
        stale = origin is not None
        origin = point = np.zeros((len(before.bits), count)) if origin is None else origin
        level = np.array([isinstance(prior, Uniform) for prior in fresh.values()], bool)
        slopes: Array | None = None
        for _ in range(_ITERATIONS):
            if stale:
                if (tried := self._try(step, fresh, point.T)) is None or len(fresh) > count:
                    return None
                record = tried[0]
            misses = self._misses(record).transpose(2, 0, 1)
            jacobian = (misses[:, :, 1 : 1 + old + count] - misses[:, :, :1]) / _NUDGE
            new = jacobian[:, :, old:]
            if slopes is not None and np.abs(new - slopes).max() < 1e-3:
                unrealised = np.zeros(1)  # the step is linear, so the last update was exact
                break
            across = jacobian.transpose(0, 2, 1)
            gain = np.concatenate([before.covariance @ across[:, :old], across[:, old:]], axis=1)
            variance = jacobian @ gain + np.eye(misses.shape[1])
            surprise = new @ (point - origin)[:, :, None] - misses[:, :, :1]
            try:
                inverse = np.linalg.inv(variance)
            except np.linalg.LinAlgError:
                return None
            left = inverse @ surprise
            change = (gain @ left)[:, :, 0]
            # A uniform prior is a Gaussian of the same height whose pull is not charged.
            squares = (surprise * left).sum(axis=(1, 2)) - np.square(change[:, old:]) @ level
            moved, point = origin + change[:, old:] - point, origin + change[:, old:]
            unrealised = np.square(new @ moved[:, :, None]).sum(axis=(1, 2))
            if not ((unrealised > _SETTLED) & (squares < _HOPELESS)).any():
                break
            slopes, stale = new, True
        bits = before.bits + _at_mean(record.bits)
        if record.soft:
            bits = bits + HALF_NAT * (squares + unrealised)
        allowed = np.ones(len(bits), bool)
        if record.hard:
            allowed = np.abs(left[:, len(record.soft) :, 0]).max(axis=1) <= _SLACK
            allowed &= unrealised < 1
        priors = [*self.priors.values(), *fresh.values()]
        precision = np.zeros(1)
        if priors and priors[0].flat is None:
            precision = HALF_NAT * np.linalg.slogdet(variance)[1]
        if any(edged := [isinstance(p, Uniform) and not p.wraps for p in fresh.values()]):
            doubt = 1 - (gain[:, old:] @ inverse * gain[:, old:]).sum(axis=2)
            outside = np.abs(point) > EDGE + 3 * np.sqrt(np.abs(doubt))
            allowed &= ~(outside & edged).any(axis=1)
        bits = bits + precision
        bits = np.where(allowed & (bits < math.inf), bits, math.inf)

        def finish() -> Belief:
            grown = self._grown(count)
            mean = grown.mean + change
            mean[:, old:] = point
            covariance = grown.covariance - gain @ inverse @ gain.transpose(0, 2, 1)
            updated = Hypotheses(
                bits, before.precision + precision, before.matching, mean, covariance
            )
            return self._following(step, fresh, updated)

        return bits, finish


def _at_mean(bits: Any) -> Any:
    return bits[0] if getattr(bits, "ndim", 0) == 2 else bits
