"""Working backwards from the wanted outputs, which finds programs far larger than any in the bank.

Which rules can be undone, and how, is read from their terms.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.program import Program
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.productions import Key, Production
from solverlang.terms import batch
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array
from solverlang.terms.build import apply
from solverlang.terms.rewriting import variables
from solverlang.terms.term import TRUE, Term, variable

_MOST_MASKS = 3000  # entries paired up under an `and` or an `or`
_MOST_GOALS = 40
_UNDO: dict[ops.Operator, Callable[..., Term]] = {
    ops.NOT: lambda _, wanted: apply(ops.NOT, wanted),
    ops.BVNOT: lambda _, wanted: apply(ops.BVNOT, wanted),
    ops.BVNEG: lambda _, wanted: apply(ops.BVNEG, wanted),
    ops.BVXOR: lambda _, wanted, other: apply(ops.BVXOR, wanted, other),
    ops.BVADD: lambda _, wanted, other: apply(ops.BVSUB, wanted, other),
    ops.ADD: lambda _, wanted, other: apply(ops.SUB, wanted, other),
    ops.BVSUB: lambda place, wanted, other: (
        apply(ops.BVSUB, other, wanted) if place else apply(ops.BVADD, wanted, other)
    ),
    ops.SUB: lambda place, wanted, other: (
        apply(ops.SUB, other, wanted) if place else apply(ops.ADD, wanted, other)
    ),
}


def inverse(term: Term, unknown: Term, wanted: Term) -> Term | None:
    """The one value of `unknown` that gives a term the wanted value, if that can be written."""
    while term is not unknown:
        places = [place for place, arg in enumerate(term.args) if unknown in variables([arg])]
        is_iff = term.op is ops.EQ and term.sort is term.args[0].sort
        if len(places) != 1 or not (term.op in _UNDO or is_iff):
            return None
        others = [arg for place, arg in enumerate(term.args) if place != places[0]]
        wanted = (
            apply(ops.EQ, wanted, others[0])
            if is_iff
            else _UNDO[term.op](places[0], wanted, *others)
        )
        term = term.args[places[0]]
    return wanted


def _inverse_kernel(production: Production) -> Callable[..., list[Array]] | None:
    """From the result and the first child, if there are two, to the last child."""
    meaning, names = production.meaning, production.child_names
    if (
        meaning is None
        or production.kernel is None
        or meaning.defined is not TRUE
        or not 1 <= len(names) == len(meaning.names) <= 2
    ):
        return None
    wanted = variable("wanted", meaning.value.sort)
    term = inverse(meaning.value, names[-1], wanted)
    return None if term is None else batch.kernel([term], [wanted, *names[:-1]])


def passes_through(production: Production) -> bool:
    return (
        production.meaning is not None
        and production.child_names == [production.meaning.value]
        and production.meaning.defined is TRUE
    )


def cheapest(programs: Iterator[Program | None] | list[Program | None]) -> Program | None:
    return min(filter(None, programs), key=lambda program: program.bits, default=None)


class Deduction:
    """Look-ups for arrays of numbers. `text.Pieces` does the same for strings."""

    def __init__(self, bank: Bank, deadline: Deadline) -> None:
        self.bank, self.deadline = bank, deadline
        made = [p for productions in bank.space.by_rule.values() for p in productions]
        self._inverses = {production: _inverse_kernel(production) for production in made}

    def _goals(self, key: Key, wanted: Array) -> list[tuple[Key, Array, list[Production]]]:
        """What is wanted below each chain of one-child rules that can be undone."""
        goals: list[tuple[Key, Array, list[Production]]] = [(key, wanted, [])]
        seen = {(key, wanted.tobytes())}
        for key, wanted, chain in goals:
            for production, children in self.bank.space.alternatives[key]:
                undo = self._inverses[production]
                fresh = passes_through(production) or all(map(passes_through, chain))
                if len(children) == 1 and undo and fresh and len(goals) < _MOST_GOALS:
                    (inner,) = undo(wanted)
                    if inner.dtype != object and (children[0], inner.tobytes()) not in seen:
                        seen.add((children[0], inner.tobytes()))
                        goals.append((children[0], inner, [production, *chain]))
        return goals

    def solve(self, key: Key, wanted: Array) -> Program | None:
        found: list[Program | None] = []
        for inner, values, chain in self._goals(key, wanted.reshape(-1, 1)):
            program = cheapest(self._options(inner, values))
            for production in chain if program else ():
                program = production.program([program])  # type: ignore[list-item]
            found.append(program)
        return cheapest(found)

    def _options(self, key: Key, wanted: Array) -> Iterator[Program | None]:
        bank = self.bank
        if (entry := bank.shelves[key].find(wanted)[0]) >= 0:
            yield bank.program(key, entry)
            return
        for production, children in bank.space.alternatives[key]:
            self.deadline.check()
            if len(children) == 2 and all(bank.shelves[child].count for child in children):
                pairs = (
                    self._undone(production, children, wanted)
                    if self._inverses[production]
                    else self._masks(production, children, wanted)
                )
                for pair in itertools.islice(pairs, 64):
                    yield production.program(
                        [
                            bank.program(child, int(e))
                            for child, e in zip(children, pair, strict=True)
                        ]
                    )

    def _undone(
        self, production: Production, children: tuple[Key, ...], wanted: Array
    ) -> Iterator[tuple[Any, Any]]:
        """For every first child, look up the second child that it would need."""
        undo, (first, second) = (
            self._inverses[production],
            [self.bank.shelves[child] for child in children],
        )
        assert undo is not None
        for start in range(0, first.count, 1 << 15):
            (needed,) = undo(wanted, first.values[:, start : start + (1 << 15)])
            if needed.dtype == object:
                with contextlib.suppress(OverflowError):
                    needed = needed.astype(np.int64)
            if needed.dtype != object:
                entries = second.find(needed)
                hits = np.flatnonzero(entries >= 0)
                hits = (
                    hits
                    if first.defined is None
                    else hits[first.defined[:, start + hits].all(axis=0)]
                )
                yield from zip(hits + start, entries[hits], strict=True)

    def _masks(
        self, production: Production, children: tuple[Key, ...], wanted: Array
    ) -> Iterator[tuple[Any, Any]]:
        """Under `or`, both children lie within the wanted bits; under `and`, both include them."""
        meaning = production.meaning
        if (
            meaning is None
            or not production.kernel
            or set(meaning.value.args) != set(production.child_names)
        ):
            return
        if meaning.value.op not in (ops.OR, ops.BVOR, ops.AND, ops.BVAND):
            return
        join = np.bitwise_or if meaning.value.op in (ops.OR, ops.BVOR) else np.bitwise_and
        picks = []
        for shelf in (self.bank.shelves[child] for child in children):
            entries = np.flatnonzero(join(shelf.values[0], wanted[0]) == wanted[0])
            for row in range(1, len(wanted)):
                entries = entries[join(shelf.values[row, entries], wanted[row]) == wanted[row]]
            entries = (
                entries if shelf.defined is None else entries[shelf.defined[:, entries].all(axis=0)]
            )
            picks.append(entries[:_MOST_MASKS])
        left, right = (
            self.bank.shelves[child].values[:, entries]
            for child, entries in zip(children, picks, strict=True)
        )
        for start in range(0, left.shape[1], 128):
            i, j = np.nonzero(join(left[0, start : start + 128, None], right[0]) == wanted[0])
            for row in range(1, len(wanted)):
                kept = join(left[row, i + start], right[row, j]) == wanted[row]
                i, j = i[kept], j[kept]
            yield from zip(picks[0][i + start][:8], picks[1][j][:8], strict=True)
