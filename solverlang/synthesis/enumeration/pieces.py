"""Building wanted strings piece by piece.

A rule whose term is a concatenation splits the goal. A piece is an entry of the bank, or a rule
of one text and some numbers, such as a slice: the numbers have few distinct values on each row,
so a small table says which of them work, however many programs compute them.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.program import Program
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.deduction import passes_through
from solverlang.synthesis.enumeration.productions import Key, Production
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array

Texts = tuple[str, ...]
_MOST_SOURCES, _MOST_STARTS, _MOST_NUMBERS, _MOST_STATES = 12, 40, 120, 300


def _concatenates(production: Production) -> bool:
    meaning = production.meaning
    return (
        meaning is not None
        and meaning.value.op is ops.CONCAT
        and list(meaning.value.args) == production.child_names
    )


class Pieces:
    def __init__(self, bank: Bank, deadline: Deadline) -> None:
        self.bank, self.deadline, self.objects = bank, deadline, bank.space.objects
        self._tables: dict[Any, Array] = {}
        self._starts: dict[tuple[Key, Texts], dict[Texts, Program]] = {}
        self._sources: dict[tuple[Key, Texts], list[int]] = {}
        self._marks: Array = np.zeros(0, bool)
        self._codes: dict[Key, tuple[list[Array], Array]] = {}

    def solve(self, key: Key, wanted: Texts) -> Program | None:
        """A cheap program for the wanted text, by best-first search over what is left of it."""
        order = itertools.count()
        queue: list[Any] = [(0.0, 0.0, next(order), key, wanted, ())]
        seen: set[tuple[Key, Texts]] = set()
        best: Program | None = None
        while queue and len(seen) < _MOST_STATES:
            _, bits, _, key, rest, above = heapq.heappop(queue)
            if (key, rest) in seen or (best is not None and bits >= best.bits):
                continue
            seen.add((key, rest))
            self.deadline.check()
            if (program := self._prefixes(key, rest).get(rest)) is not None:
                for production, before in reversed(above):
                    program = production.program([*before, program])
                best = program if best is None or program.bits < best.bits else best
            for production, children in self.bank.space.alternatives[key]:
                steps: list[tuple[tuple[Program, ...], Texts]] = (
                    [((), rest)] if passes_through(production) else []
                )
                if _concatenates(production):
                    found = self._prefixes(children[0], rest).items()
                    steps = [
                        ((p,), tuple([r[len(t) :] for r, t in zip(rest, texts, strict=True)]))
                        for texts, p in found
                    ]
                for before, left in steps:
                    total = bits + production.bits + sum(p.bits for p in before)
                    estimate = total + 2 * sum(map(len, left)) / len(left)
                    heapq.heappush(
                        queue,
                        (
                            estimate,
                            total,
                            next(order),
                            children[-1],
                            left,
                            (*above, (production, before)),
                        ),
                    )
        return best

    def _prefixes(self, key: Key, wanted: Texts) -> dict[Texts, Program]:
        """The cheapest known program for each way of starting the wanted texts."""
        if (key, wanted) not in self._starts:
            allowed = [
                self.objects.encode([text[:end] for end in range(len(text) + 1)]) for text in wanted
            ]
            found: dict[Texts, Program] = {}
            for codes, program in itertools.chain(
                self._stored(key, allowed), self._computed(key, allowed)
            ):
                texts = tuple(self.objects.decode(codes))
                if (any(texts) or texts == wanted) and (
                    texts not in found or program.bits < found[texts].bits
                ):
                    found[texts] = program
            self._starts[key, wanted] = found
        return self._starts[key, wanted]

    def _among(self, codes: Array, wanted: Array) -> Array:
        if len(self._marks) < len(self.objects.values):
            self._marks = np.zeros(2 * len(self.objects.values), bool)
        self._marks[wanted] = True
        found = self._marks.take(codes)
        self._marks[wanted] = False
        return found

    def _stored(self, key: Key, allowed: list[Array]) -> Iterator[tuple[Array, Program]]:
        values = self.bank.shelves[key].values
        entries = np.arange(values.shape[1])
        for row, codes in enumerate(allowed):
            entries = entries[self._among(values[row, entries], codes)]
        return ((values[:, entry], self.bank.program(key, entry)) for entry in entries[:200])

    def _numbers(self, key: Key) -> tuple[list[Array], Array]:
        """Each row's smallest distinct numbers, and each entry's place among them, or -1."""
        if key not in self._codes:
            shelf, distinct = self.bank.shelves[key], []
            places = np.empty(shelf.values.shape, np.intp)
            for row, values in enumerate(shelf.values):
                found, back = np.unique(values, return_inverse=True)
                kept = np.argsort(np.abs(found), kind="stable")[:_MOST_NUMBERS]
                rank = np.full(len(found), -1)
                rank[kept] = np.arange(len(kept))
                distinct.append(found[kept])
                places[row] = (
                    rank[back]
                    if shelf.defined is None
                    else np.where(shelf.defined[row], rank[back], -1)
                )
            self._codes[key] = distinct, places
        return self._codes[key]

    def _table(
        self, production: Production, children: tuple[Key, ...], text: int, row: int
    ) -> Array:
        if (production, children, text, row) not in self._tables:
            numbers = [self._numbers(child)[0][row] for child in children[1:]]
            arrays = [np.full([1] * len(numbers), text, np.int32), *np.ix_(*numbers)]
            values, _ = production.apply(arrays, [None] * len(arrays), tuple(map(len, numbers)))
            self._tables[production, children, text, row] = np.pad(
                values, (0, 1)
            )  # place -1 gives no text
        return self._tables[production, children, text, row]

    def _computed(self, key: Key, allowed: list[Array]) -> Iterator[tuple[Array, Program]]:
        bank, space = self.bank, self.bank.space
        firsts = tuple([self.objects.values[codes[-1]][:1] for codes in allowed])
        for production, children in space.alternatives[key]:
            kinds = [space.grammar.types[child[0]].python for child in children]
            if (
                kinds not in ([str, int], [str, int, int])
                or len(production.sources) != len(kinds)
                or any(production.lazy)
            ):
                continue
            if not all(bank.shelves[child].count for child in children):
                continue
            texts = bank.shelves[children[0]].values
            for source in self._likely_sources(children[0], firsts)[
                : _MOST_SOURCES if len(kinds) == 2 else 3
            ]:
                tables = [
                    self._table(production, children, int(texts[row, source]), row)
                    for row in range(len(allowed))
                ]
                masks = [
                    self._among(table, codes[1:] if len(codes) > 1 else codes)
                    for table, codes in zip(tables, allowed, strict=True)
                ]
                for entries, codes in self._arguments(children[1:], tables, masks):
                    parts = [
                        bank.program(child, int(e))
                        for child, e in zip(children, (source, *entries), strict=True)
                    ]
                    yield codes, production.program(parts)

    def _likely_sources(self, key: Key, firsts: Texts) -> list[int]:
        """Entries that have the first wanted characters, and do not just wrap an earlier one in
        more text.
        """
        if (key, firsts) not in self._sources:
            kept: dict[int, list[str]] = {}
            for entry, codes in enumerate(self.bank.shelves[key].values[:, :400].T):
                own = [text or "" for text in self.objects.decode(codes)]
                if all(map(str.__contains__, own, firsts)) and not any(
                    all(map(str.__contains__, own, earlier)) and len(set(earlier)) > 1
                    for earlier in kept.values()
                ):
                    kept[entry] = own
                    if len(kept) == _MOST_SOURCES:
                        break
            self._sources[key, firsts] = list(kept)
        return self._sources[key, firsts]

    def _arguments(
        self, keys: tuple[Key, ...], tables: list[Array], masks: list[Array]
    ) -> Iterator[tuple[tuple[int, ...], Array]]:
        """Entries for the numbers, with the texts that they give, where every row's
        mask allows it.
        """
        places = self._numbers(keys[0])[1]
        entries = np.arange(0)
        for row, mask in enumerate(masks):
            possible = mask if mask.ndim == 1 else mask.any(axis=1)
            entries = (
                entries[possible.take(places[row, entries])]
                if row
                else np.flatnonzero(possible.take(places[0]))
            )
        if len(keys) == 1:
            results = np.array([table[places[row, entries]] for row, table in enumerate(tables)])
            for first in {
                codes.tobytes(): index
                for index, codes in reversed(list(enumerate(results.T[:400])))
            }.values():
                yield (entries[first],), results[:, first]
            return
        for entry in entries[:_MOST_STARTS]:
            inner = [
                [
                    array[place]
                    for place, array in zip(places[:, entry].tolist(), arrays, strict=True)
                ]
                for arrays in (tables, masks)
            ]
            for others, codes in itertools.islice(self._arguments(keys[1:], *inner), 40):
                yield (entry, *others), codes
