"""Fitting one observation's real inputs to a fixed program, in plain Python."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.errors import SolverlangError
from solverlang.learning.separate.beliefs import EDGE, Array, spread
from solverlang.learning.separate.priors import RealPrior, Uniform
from solverlang.learning.separate.records import HALF_NAT, Record, Unmatched
from solverlang.learning.separate.unknowns import Path, Unknowns

_STARTS_EACH, _REFINED, _REPAIRS = 24, 3, 3
_FAR = 1e6  # the miss that stands for a run with no value
_STEEP = 1e3  # the bits for each tolerance by which a tolerance is missed, while searching


class Point(NamedTuple):
    """One run. `position` has the inputs in units of their priors."""

    position: Array
    values: dict[Path, float]
    record: Record
    noise_bits: float  # as if every tolerance were met
    prior_bits: float
    excess: float

    @property
    def bits(self) -> float:
        return math.inf if self.excess else self.noise_bits + self.prior_bits

    @property
    def badness(self) -> float:
        return min(self.noise_bits + self.prior_bits + _STEEP * self.excess, _FAR**2)


class Landscape:
    """The bits of one observation, as a function of the real inputs."""

    def __init__(
        self,
        unknowns: Unknowns,
        priors: dict[Path, RealPrior],
        run: Callable[[dict[str, Any]], object],
        matching: Sequence[int] = (),
    ) -> None:
        self.unknowns, self.priors, self.run, self.matching = unknowns, priors, run, matching
        self._bells = np.array([not isinstance(p, Uniform) for p in priors.values()], bool)
        edged = [isinstance(p, Uniform) and not p.wraps for p in priors.values()]
        self._edges = np.where(edged, EDGE * (1 - 1e-9), math.inf)

    def at(self, position: Array) -> Point:
        position = position.clip(-self._edges, self._edges)
        values = {}
        for (path, prior), units in zip(self.priors.items(), position.tolist(), strict=True):
            units = (units + EDGE) % (2 * EDGE) - EDGE if prior.wraps else units
            values[path] = prior.centre + prior.scale * units
        inputs, record = self.unknowns.plain(values), Record(self.matching)
        try:
            ran = record.of(self.run, inputs)
        except Unmatched:
            raise SolverlangError("sl.match needs the noise model to be an sl.Stepwise") from None
        if np.ndarray in map(type, record.soft + record.hard):
            record.soft = [miss for part in record.soft for miss in np.ravel(part).tolist()]
            record.hard = [miss for part in record.hard for miss in np.ravel(part).tolist()]
        noise = float(record.bits + HALF_NAT * sum([miss * miss for miss in record.soft]))
        excess = float(sum([abs(miss) - 1 for miss in record.hard if not abs(miss) <= 1]))
        if not (ran and noise + excess < math.inf):
            return Point(position, values, Record(), math.inf, 0.0, 0.0)
        prior_bits = HALF_NAT * float(np.square(position) @ self._bells)
        return Point(position, values, record, noise, prior_bits, excess)

    def _misses(self, point: Point, like: Point) -> Array:
        """Soft, then hard, then from the priors. A flat prior pulls just enough to count."""
        soft, hard = point.record.soft, point.record.hard
        if (len(soft), len(hard)) != (len(like.record.soft), len(like.record.hard)):
            soft, hard = [_FAR] * len(like.record.soft), [_FAR] * len(like.record.hard)
        return np.concatenate([soft, hard, point.position * np.where(self._bells, 1, 1e-6)])

    def _slopes(self, point: Point) -> Array:
        """Of each miss along each input, which is nudged away from its nearer edge."""
        nudges = np.where(point.position > 0, -1e-6, 1e-6)
        there = [self._misses(self.at(point.position + move), point) for move in np.diag(nudges)]
        slopes: Array = (np.array(there) - self._misses(point, point)).T / nudges
        return slopes

    def _least_squares(self, start: Point) -> Point:
        from scipy.optimize import leastsq

        # MINPACK's differences are relative, so the origin is moved away from where inputs lie.
        solved = leastsq(
            lambda shifted: self._misses(self.at(shifted - 8), start),
            start.position + 8,
            full_output=True,
            ftol=1e-4,
            maxfev=20 * (len(self.priors) + 1),
        )
        return min(start, self.at(solved[0] - 8), key=lambda point: point.badness)

    def repaired(self, point: Point) -> Point:
        """The least move that meets the tolerances, by a few linear programs."""
        from scipy.optimize import linprog

        for _ in range(_REPAIRS):
            if not (point.excess and self.priors):
                break
            soft, hard = len(point.record.soft), np.array(point.record.hard)
            slopes = self._slopes(point)[soft : soft + len(hard)]
            both = np.hstack([slopes, -slopes])  # a move is a rise less a fall
            room = np.concatenate([self._edges - point.position, self._edges + point.position])
            solved = linprog(
                np.ones(len(room)),
                np.vstack([both, -both]),
                np.concatenate([0.995 - hard, 0.995 + hard]),
                bounds=np.column_stack([np.zeros(len(room)), room]),
            )
            if solved.x is None:
                break
            point = self.at(point.position + np.subtract(*solved.x.reshape(2, -1)))
        return point

    def descend(self, start: Point) -> Point:
        if not self.priors or start.noise_bits == math.inf:
            return start
        return self.repaired(self._least_squares(start))

    def _crawl(self, start: Point) -> Point:
        from scipy.optimize import minimize

        corners = start.position + 0.1 * np.eye(len(self.priors) + 1, len(self.priors), -1)
        solved = minimize(
            lambda position: self.at(position).badness,
            start.position,
            method="Nelder-Mead",
            options={"initial_simplex": corners, "fatol": 0.01, "xatol": 1e-3},
        )
        return self.at(solved.x)

    def best(self) -> tuple[Point, float]:
        """The best point from several starts, and the bits that state it precisely enough."""
        if not (count := len(self.priors)):
            return self.at(np.zeros(0)), 0.0
        reach = np.where(self._bells, 2, EDGE)
        starts = [self.at(position) for position in spread(_STARTS_EACH * count, count) * reach]
        starts.sort(key=lambda point: point.badness)
        if starts[0].noise_bits == math.inf:
            return starts[0], 0.0
        forms = {
            (len(point.record.soft), len(point.record.hard), round(point.record.bits, 6))
            for point in starts
            if point.noise_bits < math.inf
        }
        smooth = len(forms) == 1 and sum(min(forms)[:2]) > 0
        refined: list[Point] = []
        for start in starts[:_REFINED]:
            refined.append((self.descend if smooth else self._crawl)(start))
            if len(refined) > 1 and math.isclose(
                refined[0].badness, refined[-1].badness, rel_tol=1e-3
            ):
                break
        point = min(refined, key=lambda point: point.badness)
        if self.unknowns.flat or point.bits == math.inf:
            return point, 0.0
        return point, self._curvature_bits(point) if smooth else self._width_bits(point)

    def _curvature_bits(self, point: Point) -> float:
        """Laplace's approximation."""
        count = len(self.priors)
        slopes = self._slopes(point)[:-count]
        return HALF_NAT * float(np.linalg.slogdet(np.eye(count) + slopes.T @ slopes)[1])

    def _width_bits(self, point: Point) -> float:
        """For each input, the halvings of its scale until a move of that size costs little."""

        def matters(move: Array) -> bool:
            sides = self.at(point.position + move).bits, self.at(point.position - move).bits
            return sum(sides) / 2 > point.bits + HALF_NAT

        return sum(
            next((halvings for halvings in range(32) if not matters(axis / 2**halvings)), 32)
            for axis in np.eye(len(self.priors))
        )
