"""Finding the next steps of a cascade, from the rows that it explains badly."""

import heapq
import math
from collections.abc import Iterator
from functools import partial
from itertools import count

from solverlang.deadline import Deadline
from solverlang.learning.cascade import STATE
from solverlang.learning.drafts import WORTHWHILE, Draft, DraftStep, Fitted, Key, given_state


class Growth:
    """Adds steps at the end. A change waits in a heap under a bound on what it could save.

    The working set is the rows, from the first in their seeded order, that some change helps.
    Cautious growth counts any harm to a row as much as a usual gain, even if the row was wrong
    already. That keeps out broad steps which later ones would have to undo.
    """

    def __init__(self, induction: Draft, cautious: bool) -> None:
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
        return min(bits, -least_harm) if bits < -WORTHWHILE else bits

    def _ask(self, row: int, added: dict[Key, float]) -> None:
        induction, inputs = self.induction, self.table.inputs[row]
        induction.deadline.check()
        before = {key: self.support[key].pop(row) for key in self._proposed.pop(row, ())}
        if not induction.noise[row]:
            return
        observed = induction.problem.rows[row].observation
        for key in dict.fromkeys(induction.propose(inputs[STATE], observed)):
            if (gain := self.gain(key, row)) > WORTHWHILE:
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
        if bound > WORTHWHILE:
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
        fitted: dict[Key, tuple[Fitted, bool]] = {}  # since the last step, and whether exactly
        while self._heap:
            bound, _, key = heapq.heappop(self._heap)
            if -bound != self._bound[key]:
                continue
            induction.deadline.check()
            change = induction.change(key)
            found, exact = fitted.get(key, (None, False))
            if found is None and (ceiling := self._ceiling(key)) < -bound - WORTHWHILE:
                self._push(key, ceiling)
            elif found is None or not exact:
                exact, step = found is not None, DraftStep(found.tests if found else [], key)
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
                    induction.noise[row] = induction.cost(row, given_state, self.table.inputs[row])
                induction.steps.append(DraftStep(found.tests, key))
                yield
                fitted.clear()
                self._bound[key] = -math.inf
                self._refresh(changed)
                self._push(key, self._ceiling(key))
