"""Decision trees, where the grammar has a conditional: small programs for some points each,
joined by tests that tell those points apart."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.program import Program
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.deduction import passes_through
from solverlang.synthesis.enumeration.hashing import Index, hashes
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import Key, Production, Space
from solverlang.terms import batch
from solverlang.terms.batch import Array
from solverlang.terms.operators import ITE
from solverlang.terms.rewriting import variables

_MOST_VALUES = 4_000_000  # points times programs, evaluated at once
_SAMPLE = 6


class Conditional(NamedTuple):
    """A production of `key` that picks one of two children by a test on its other children."""

    chain: list[Production]  # that lead from `key` up to the start
    key: Key
    production: Production
    children: tuple[Key, ...]
    branches: tuple[int, int]
    test: Callable[..., list[Array]]

    @property
    def tested(self) -> list[int]:
        return [place for place in range(len(self.children)) if place not in self.branches]


def find_conditional(space: Space) -> Conditional | None:
    waiting: list[tuple[Key, list[Production]]] = [(space.start, [])]
    for key, chain in waiting:
        for production, children in space.alternatives[key]:
            meaning, names = production.meaning, production.child_names
            if passes_through(production) and all(children[0] != known for known, _ in waiting):
                waiting.append((children[0], [production, *chain]))
            if (
                meaning is None
                or meaning.value.op is not ITE
                or not 3 <= len(names) == len(meaning.names) <= 4
            ):
                continue
            test, *arms = meaning.value.args
            if all(
                arm in names and arm not in variables([test]) for arm in arms
            ) and batch.is_batchable([test]):
                a, b = (names.index(arm) for arm in arms)
                others = [name for name in names if name not in arms]
                if all(
                    children[place] == key or _leads_to(space, children[place], key)
                    for place in (a, b)
                ):
                    return Conditional(
                        chain, key, production, children, (a, b), batch.kernel([test], others)
                    )
    return None


def _leads_to(space: Space, outer: Key, inner: Key) -> Production | None:
    return next(
        (p for p, below in space.alternatives[outer] if passes_through(p) and below == (inner,)),
        None,
    )


class Inseparable(Exception):
    """No test in the bank tells these points apart, though they need different programs."""


class Trees:
    """The leaves found so far are kept, with the points on which each is right."""

    def __init__(self, conditional: Conditional, points: Points, deadline: Deadline) -> None:
        self.conditional, self.points, self.deadline = conditional, points, deadline
        self.leaves: list[Program] = []

    def _right(self) -> Array:
        return np.array([self.points.right(leaf) for leaf in self.leaves], bool).reshape(
            len(self.leaves), len(self.points)
        )

    def cover(self, bank: Bank, deduce: Callable[[list[int]], Program | None]) -> bool:
        """Add leaves until each point has one. False if the bank is too small for that."""
        key, points = self.conditional.key, self.points
        everything = np.arange(bank.shelves[key].count)
        while len(open_ := np.flatnonzero(~self._right().any(axis=0))):
            self.deadline.check()
            sample = open_[:: -(-len(open_) // _SAMPLE)]
            hits = points.accepted(
                sample, *bank.evaluate(key, everything, points.inputs(sample), len(sample))
            )
            if not hits.any():
                if (leaf := deduce(open_.tolist())) is None:
                    return False
                self.leaves.append(leaf)
                continue
            room = max(8, _MOST_VALUES // 8 // len(points) // len(sample))
            ranked = [
                found[np.argsort(-hits[:, found].sum(axis=0), kind="stable")[:room]]
                for found in map(np.flatnonzero, hits)
            ]
            entries, every = np.unique(np.concatenate(ranked)), np.arange(len(points))
            right = points.accepted(
                every, *bank.evaluate(key, entries, points.inputs(every), len(points))
            )
            while len(
                left := np.flatnonzero(hits.any(axis=1) & ~self._right()[:, sample].any(axis=0))
            ):
                gain = right.sum(axis=0) * right[sample[left]].any(axis=0)
                self.leaves.append(bank.program(key, int(entries[gain.argmax()])))
        return True

    def _tests(self, bank: Bank, most: int) -> tuple[Array, Array, Callable[[int], list[Program]]]:
        """Distinct tests as rows of truths over the points, where each has a value, and their
        programs.
        """
        conditional, every = self.conditional, np.arange(len(self.points))
        keys = [conditional.children[place] for place in conditional.tested]
        counts = [
            min(bank.shelves[key].count, math.isqrt(most) if len(keys) > 1 else most)
            for key in keys
        ]
        defined: Array = np.ones(1, bool)
        arrays = []
        for axis, (key, count) in enumerate(zip(keys, counts, strict=True)):
            shape = [len(every), *[count if axis == other else 1 for other in range(len(keys))]]
            values, good = bank.evaluate(
                key, np.arange(count), self.points.inputs(every), len(every)
            )
            arrays.append(values.reshape(shape))
            defined = defined & good.reshape(shape)
        truths = np.broadcast_to(conditional.test(*arrays)[0] & defined, defined.shape).reshape(
            len(every), -1
        )
        defined = defined.reshape(len(every), -1)
        useful = np.flatnonzero(truths.any(axis=0) & (defined & ~truths).any(axis=0))
        kept = (
            useful[Index().add(hashes(truths[:, useful], defined[:, useful]))]
            if len(useful)
            else useful
        )

        def programs(test: int) -> list[Program]:
            return [
                bank.program(key, int(entry))
                for key, entry in zip(keys, np.unravel_index(kept[test], counts), strict=True)
            ]

        return truths[:, kept].T, defined[:, kept].T, programs

    def build(self, bank: Bank, most: int) -> Program:
        """A tree over the leaves, from at most so many tests. Raises Inseparable."""
        truths, defined, programs = self._tests(
            bank, min(most, max(2000, _MOST_VALUES // len(self.points)))
        )
        right, conditional = self._right(), self.conditional

        def node(here: Array) -> Program:
            self.deadline.check()
            own = right[:, here]
            if len(whole := np.flatnonzero(own.all(axis=1))):
                return min((self.leaves[index] for index in whole), key=lambda leaf: leaf.bits)
            labels = np.argmax(own * (own.sum(axis=1, keepdims=True) + 1), axis=0)
            classes = (labels[:, None] == np.unique(labels)).astype(np.float32)
            inside = truths[:, here].astype(np.float32) @ classes
            outside = classes.sum(axis=0) - inside
            usable = defined[:, here].all(axis=1) & inside.any(axis=1) & outside.any(axis=1)
            if not usable.any():
                raise Inseparable(
                    [int(here[np.argmax(labels == label)]) for label in np.unique(labels)[:2]]
                )
            disorder = np.where(usable, _disorder(inside) + _disorder(outside), np.inf)
            chosen = int(np.argmin(disorder + np.log2(2 + np.arange(len(disorder))) / 4))
            parts = dict(zip(conditional.tested, programs(chosen), strict=True))
            for place, side in zip(
                conditional.branches, (truths[chosen, here], ~truths[chosen, here]), strict=True
            ):
                above = _leads_to(bank.space, conditional.children[place], conditional.key)
                parts[place] = (
                    node(here[side])
                    if conditional.children[place] == conditional.key or above is None
                    else above.program([node(here[side])])
                )
            return conditional.production.program([parts[place] for place in range(len(parts))])

        program = node(np.arange(len(self.points)))
        for production in conditional.chain:
            program = production.program([program])
        return program


def _disorder(counts: Array) -> Array:
    """The bits that it takes to label the points on one side of each test."""
    totals = counts.sum(axis=1, keepdims=True)
    bits: Array = (counts * np.log2(np.maximum(totals, 1) / np.maximum(counts, 1))).sum(axis=1)
    return bits
