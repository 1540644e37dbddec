"""Fitting the tests of a cascade's step again, given the steps around it."""

import math
from functools import partial
from typing import Any

import numpy as np

from solverlang.learning.cascade import STATE
from solverlang.learning.conditions import passing, price
from solverlang.learning.drafts import (
    PROBES,
    RIVALS,
    SAMPLE,
    WORTHWHILE,
    Draft,
    DraftStep,
    Fitted,
    Key,
    RowTable,
    given_state,
    key_names,
    outcome_of,
)


class _Revision:
    """One step, with the table as it is before it. Gains are against a cascade that lacks it."""

    def __init__(self, induction: Draft, table: RowTable, index: int, runner: Any) -> None:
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
            change = given_state if key is None else induction.change(key).run
            now = self._own(inputs) if self.passed[row] else inputs[STATE]
            same = outcome_of(change, inputs) == now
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
        induction, inputs = self.induction, [self.table.inputs[row] for row in helped[:PROBES]]
        proposed = {
            key: induction.change(key)
            for row, given in zip(helped[:3], inputs, strict=False)
            for key in induction.propose(given[STATE], induction.problem.rows[row].observation)
        }
        alike = [
            key
            for key, change in proposed.items()
            if key != self.step.key
            and all(outcome_of(change.run, i) == self._own(i) for i in inputs)
        ]
        return sorted(alike, key=lambda key: proposed[key].bits)[:RIVALS]

    def improve(self, support: dict[Key, dict[int, float]], weight: float) -> bool:
        induction, step, passed = self.induction, self.step, self.passed
        inside = np.flatnonzero(passed).tolist()
        drawn = inside[:SAMPLE]
        share = len(inside) / max(1, len(drawn))
        own = {row: self.gain(step.key, row) for row in drawn}

        def fitted(key: Key, exact: bool) -> Fitted:
            gain = partial(self.gain, key)
            suspects = {row: gain(row) * weight for row in support.get(key, ()) if not passed[row]}
            suspects |= {row: gain(row) * share for row in drawn}
            charges = induction.charges(key, own)
            return induction.fit(
                self.table, DraftStep(step.tests, key), gain, suspects, charges, exact
            )

        keys = [step.key, *self.rivals([row for row in drawn if own[row] > 0])]
        guesses = {key: fitted(key, exact=False) for key in keys}
        key = max(keys, key=lambda key: round(guesses[key].saving, 6))
        saving, tests = guesses[key]
        if saving > 0 and (key, key_names(tests)) == (step.key, key_names(step.tests)):
            return False
        bits, factors = induction.charges(step.key, own)
        now = math.fsum([self.gain(step.key, row) for row in inside]) - bits
        saving, tests = fitted(key, exact=True)
        if max(saving, 0.0) < now - price(step.tests, factors) + WORTHWHILE:
            return False
        following = passing(self.table.codes, tests) & (saving > 0)
        rows = np.flatnonzero(following | passed).tolist()
        for row, noise in [(row, self.cost(row, key if following[row] else None)) for row in rows]:
            induction.noise[row] = noise
        induction.steps[self.index : self.index + 1] = [DraftStep(tests, key)] * (saving > 0)
        return True


def revise(draft: Draft, support: dict[Key, dict[int, float]], weight: float) -> bool:
    """Fit each step again with all the others in place, or drop it. True if any changed."""
    table, index, revised = draft.table(), 0, False
    runner = draft.grammar.runner(draft.public(draft.steps))
    while index < len(draft.steps):
        length = len(draft.steps)
        if _Revision(draft, table, index, runner).improve(support, weight):
            runner, revised = draft.grammar.runner(draft.public(draft.steps)), True
        if len(draft.steps) == length:
            tests, key = draft.steps[index]
            table.apply(tests, draft.change(key), draft.deadline)
            index += 1
    return revised
