"""Learning by listing programs in order of bits, where the inputs are given or have few values.

Once programs alone cost more than the best total, or there are no more, that total is proved least.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.unrolling import Shape
from solverlang.learning.listings import Batch, BottomUp, TopDown
from solverlang.learning.noise_kernel import NoiseKernel, Unsuited, columns, shape_of
from solverlang.learning.problem import Row
from solverlang.learning.scoring import noise_bits
from solverlang.learning.search import Search
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.columns import Column, Numbers
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import metering

_MOST_ROWS, _SAMPLE = 128, 48  # that race at once; and of more, those that race first
_MOST_REMEMBERED = 200_000
_BLOCK = 1 << 16  # pairs of an output and an observation, which keeps the arrays in the cache
_MOST_PAIRS, _MOST_PAIRS_IN_PYTHON, _MOST_VALUES = 2e9, 1e7, 5e7  # for a proof on all the rows
_SLACK = 1e-3  # bits, for the rounding of the bank's costs

_Pricer = Callable[[slice, Array, Array], Array]  # (rows, codes, where defined) -> bits


class _Race:
    """Scores batches of programs on some rows, a few rows at a time, which drops most early."""

    def __init__(self, search: Search, rows: Sequence[Row], deadline: Deadline) -> None:
        self.problem, self.rows, self.deadline = search.problem, rows, deadline
        options = self.problem.all_options or []
        self._supplied = bool(rows[0].given)
        self.environments = [
            {**row.given, **option.inputs}
            for row in rows[: None if self._supplied else 1]
            for option in options
        ]
        self._prices = np.array([option.bits for option in options])[:, None]
        self._counts = np.array([row.count for row in rows], float)
        self._known: dict[tuple[Column, int], dict[int, float]] = {}  # bits, by row and code
        self._kernels: dict[object, NoiseKernel | None] = {}
        self.in_python = False
        try:
            self._observed: list[Array] | None = columns([row.observation for row in rows])
        except Unsuited:
            self._observed = None

    def _kernel(self, example: Any) -> NoiseKernel | None:
        if (key := shape_of(example)) not in self._kernels:
            try:
                observed = self.rows[0].observation
                self._kernels[key] = NoiseKernel(self.problem, example, observed, self.deadline)
            except Unsuited:
                self._kernels[key] = None
        return self._kernels[key]

    def _on_arrays(self, batch: Batch, column: Column) -> tuple[_Pricer, Array] | None:
        """The pricer, and the batch's values as the codes that it takes."""
        observed, defined = self._observed, batch.paid < math.inf
        if observed is None or not defined.any():
            return None
        if isinstance(column, Numbers) and not column.sort.width:
            codes, parts, example = batch.values, None, column.python()
        else:
            distinct = np.unique(batch.values[defined])
            outputs = column.decode(distinct)
            codes = np.searchsorted(distinct, batch.values).clip(max=len(distinct) - 1)
            try:
                parts, example = columns(outputs), outputs[0]
            except Unsuited:
                return None
        if (kernel := self._kernel(example)) is None:
            return None

        def price(span: slice, codes: Array, _: Array) -> Array:
            outputs = [codes] if parts is None else [part[codes] for part in parts]
            return kernel(outputs, [part[span, None, None] for part in observed])

        return price, codes

    def _one_by_one(self, column: Column) -> _Pricer:
        def price(span: slice, codes: Array, defined: Array) -> Array:
            row, known = self.rows[span.start], self._known.setdefault((column, span.start), {})
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            distinct, back = np.unique(codes, return_inverse=True)
            used = np.zeros(len(distinct), bool)
            used[back.reshape(codes.shape)[defined]] = True
            new = np.array([c for c in distinct[used].tolist() if c not in known], distinct.dtype)
            with metering() as meter:
                for code, output in zip(new.tolist(), column.decode(new), strict=True):
                    known[code] = noise_bits(self.problem, row, lambda same: same, output, meter)
            bits = np.array([known.get(code, math.inf) for code in distinct.tolist()])
            return bits[back].reshape(codes.shape)

        return price

    def totals(self, batch: Batch, column: Column, room: Array) -> tuple[Array, Array]:
        """The programs whose data cost less than their room, and what they cost."""
        fast = self._on_arrays(batch, column)
        self.in_python |= fast is None and bool((batch.paid < math.inf).any())
        price, codes = fast or (self._one_by_one(column), batch.values)
        shape = -1, len(self._prices), len(room)
        codes, paid = codes.reshape(shape), batch.paid.reshape(shape)
        alive, totals, start = np.arange(len(room)), np.zeros(len(room)), 0
        floor = self._counts.sum() * self._prices.min()
        while start < len(self.rows) and len(alive):
            self.deadline.check()
            step = max(1, _BLOCK // (len(alive) * len(self._prices))) if fast else 1
            span = slice(start, start := start + step)
            own = span if self._supplied else slice(None)
            costs = paid[own][:, :, alive] + self._prices
            costs = costs + price(span, codes[own][:, :, alive], costs < math.inf)
            totals = totals + (self._counts[span, None] * costs.min(axis=1)).sum(axis=0)
            floor -= self._counts[span].sum() * self._prices.min()
            kept = totals + floor < room[alive]
            alive, totals = alive[kept], totals[kept]
        return alive, totals


class Listing:
    """With more rows than fit, a sample of them picks the programs to score on all.

    If that gets through all the programs, and they are few, they then race on all the rows.
    """

    def __init__(self, search: Search, shape: Shape, depth: int | None) -> None:
        self.search, self.problem, self.shape, self.depth = search, search.problem, shape, depth
        self._options = self.problem.all_options or []
        rows = self.problem.rows
        room = max(1, _MOST_ROWS // len(self._options)) if rows[0].given else _MOST_ROWS
        self._sample = rows if len(rows) <= room else rows[: min(room, _SAMPLE)]
        self.whole = len(self._sample) == len(rows)
        self._whole_programs, self._listed = False, 0

    def run(self, deadline: Deadline, patient: Deadline, most: float = math.inf) -> bool:
        """Offer the search each program that beats those before it, out of at most so many.

        True if the best is proved so. A listing that is sure to end has the `patient` deadline.
        """
        race = _Race(self.search, self._sample, deadline)
        if not self._through(race, most, math.inf, patient):
            return False
        if self.whole:
            return True
        rows, best = self.problem.rows, self.search.best
        pairs = self._listed * len(rows) * len(self._options)
        limit = _MOST_PAIRS_IN_PYTHON if race.in_python else _MOST_PAIRS
        if pairs > min(limit, _MOST_VALUES if rows[0].given else limit):
            return False
        race = _Race(self.search, rows, patient)
        least = best.bits if best and not best.unexplained else math.inf
        return self._through(race, max(2 * self._listed, most), least, patient)

    def _through(self, race: _Race, most: float, best: float, patient: Deadline) -> bool:
        """Whether it got through every program that could win on the race's rows."""
        if not self._whole_programs:
            try:
                source = BottomUp(
                    self.problem, self.shape, self.depth, race.rows, race.environments
                )
                return self._listing(source, race, most, best)
            except Rebinds:
                self._whole_programs, race.in_python = True, False
        race.deadline = patient
        return self._listing(
            TopDown(self.problem, self.depth, race.rows, race.environments), race, most, best
        )

    def _listing(self, source: BottomUp | TopDown, race: _Race, most: float, best: float) -> bool:
        observations = len(self.problem.row_of)
        scale = observations / sum(row.count for row in race.rows)
        least_data, self._listed = observations * self._options[0].bits, 0
        for least, added, batch in source:
            race.deadline.check()
            if least + least_data >= best - _SLACK:
                break
            self._listed += added
            if self._listed > most:
                return False
            if batch is None:
                continue
            alive, totals = race.totals(batch, source.column, (best - batch.bits) / scale - _SLACK)
            if len(alive):
                winner = (batch.bits[alive] + scale * totals).argmin()
                program = batch.program(int(alive[winner]))
                best = program.bits + scale * float(totals[winner])
                self.search.score(program)
        return source.unlisted_bits + least_data >= best - 1e-9
