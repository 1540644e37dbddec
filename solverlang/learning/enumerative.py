"""Learning by listing programs in order of bits, where the inputs are given or have few values.

A program matters only through its outputs on those inputs, so the enumerator's bank has one of
each kind. Once programs alone cost more than the best total, that total is proved least.
"""

import math

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.unrolling import Shape
from solverlang.learning.scoring import noise_bits
from solverlang.learning.search import Search
from solverlang.synthesis import guesses
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.columns import LARGEST
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import Space, bits_of
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import metering

_MOST_INPUTS, _SAMPLE = 128, 48
_MOST_REMEMBERED = 200_000


class Listing:
    """With more rows than fit, a sample of them picks the programs to score on all."""

    def __init__(self, search: Search, shape: Shape, depth: int | None) -> None:
        self.search, self.problem, self.shape, self.depth = search, search.problem, shape, depth
        self.options = self.problem.all_options or []
        self.applies = self.problem.hints is None and 0 < len(self.options) <= _MOST_INPUTS
        supplied = bool(self.problem.rows[0].given)
        room = _MOST_INPUTS // max(1, len(self.options)) if supplied else _MOST_INPUTS
        self.rows = self.problem.rows[
            : min(room, _SAMPLE) if len(self.problem.rows) > room else room
        ]
        self.whole = len(self.rows) == len(self.problem.rows)
        self._places = [index * len(self.options) * supplied for index in range(len(self.rows))]
        self._environments = [
            {**row.given, **option.inputs}
            for row in self.rows[: None if supplied else 1]
            for option in self.options
        ]
        self._noise: list[dict[int, float]] = [{} for _ in self.rows]

    def _data_bits(
        self, points: Points, values: Array, defined: Array, room: float, deadline: Deadline
    ) -> tuple[Array, Array]:
        """The programs whose data cost less than `room`, and what they cost. A row at a time drops
        most early.
        """
        prices = np.array([option.bits for option in self.options])[:, None]
        alive, totals = np.arange(values.shape[1]), np.zeros(values.shape[1])
        floor = sum(row.count for row in self.rows) * prices.min()
        with metering() as meter:
            for row, place, known in zip(self.rows, self._places, self._noise, strict=True):
                deadline.check()
                span = slice(place, place + len(prices))
                codes, back = np.unique(values[span][:, alive], return_inverse=True)
                if len(known) > _MOST_REMEMBERED:
                    known.clear()
                good = defined[span][:, alive]
                used = np.zeros(len(codes), bool)
                used[back.reshape(good.shape)[good]] = True
                new = np.array(
                    [code for code in codes[used].tolist() if code not in known], codes.dtype
                )
                known.update(
                    zip(
                        new.tolist(),
                        [
                            noise_bits(self.problem, row, lambda same: same, output, meter)
                            for output in points.column.decode(new)
                        ],
                        strict=True,
                    )
                )
                noise = np.array([known.get(code, math.inf) for code in codes.tolist()])[
                    back
                ].reshape(good.shape)
                totals = totals + row.count * (np.where(good, noise, math.inf) + prices).min(axis=0)
                floor -= row.count * prices.min()
                kept = totals + floor < room
                if not len(alive := alive[kept]):
                    return alive, totals[kept]
                totals = totals[kept]
        return alive, totals

    def run(self, deadline: Deadline, most: float = math.inf) -> bool:
        """Offer the search each program that beats those before it, out of at most so many.

        True if the best is proved so.
        """
        problem, search = self.problem, self.search
        observed = [row.observation for row in self.rows]
        seen = guesses.text_constants([(row.given.values(), row.observation) for row in self.rows])
        large = any(
            type(v) is int and abs(v) >= LARGEST for e in self._environments for v in e.values()
        )
        scale = len(problem.row_of) / sum(row.count for row in self.rows)
        least_data = len(problem.row_of) * self.options[0].bits
        best = math.inf
        try:
            space = Space(
                self.shape,
                problem.settings,
                self.depth,
                lambda hole: guesses.constants(
                    hole, seen if hole.python is str else [*range(3, 10), *observed[:2]]
                ),
                large,
            )
            points = Points(space)
            points.extend(self._environments)
            bank = Bank(
                space, points.inputs(np.arange(len(points))), len(points), exact=True, partial=True
            )
            for chunk in bank.grow():
                deadline.check()
                if bits_of(bank.level) + least_data >= best - 1e-3:
                    break
                if chunk is not None and (most := most - chunk.count) < 0:
                    return False
                if chunk is None or chunk.key != space.start:
                    continue
                shelf, span = bank.shelves[chunk.key], slice(chunk.start, chunk.start + chunk.count)
                assert shelf.defined is not None
                room = (best - bits_of(chunk.cost)) / scale - 1e-3
                alive, totals = self._data_bits(
                    points, shelf.values[:, span], shelf.defined[:, span], room, deadline
                )
                if len(alive):
                    program = bank.program(chunk.key, chunk.start + int(alive[totals.argmin()]))
                    best = program.bits + scale * float(totals.min())
                    search.score(program)
        except Rebinds:
            return False
        return self.whole and bank.exhausted and space.unlisted_bits + least_data >= best - 1e-9
