"""The bank: for each nonterminal, the cheapest program with each vector of values on the rows."""

import bisect
import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.grammar.program import Program
from solverlang.synthesis.enumeration.hashing import Index, hashes
from solverlang.synthesis.enumeration.productions import Key, Production, Space
from solverlang.terms.batch import Array

_BLOCK_VALUES = 1 << 18  # rows times candidates, which keeps a block's arrays in the cache
_PYTHON_BLOCK_VALUES = 1 << 16
_BYTES_AN_OBJECT, _BYTES_A_TASK = 150, 300


class Chunk(NamedTuple):
    """Entries from `start` on, made by one production from these children's entries."""

    key: Key
    start: int
    count: int  # type: ignore[assignment]
    cost: int
    production: Production
    child_keys: tuple[Key, ...]
    children: list[Array]


class Shelf:
    """One nonterminal's entries, in order of cost. `values` has a column for each."""

    def __init__(self, rows: int, dtype: Any, partial: bool) -> None:
        self.count = 0
        self._values: Array = np.empty((rows, 64), dtype)
        self._defined: Array | None = np.empty((rows, 64), bool) if partial else None
        self.index = Index()
        self.levels: list[tuple[int, int, int]] = []  # cost, start, stop
        self.chunks: list[Chunk] = []
        self._starts: list[int] = []

    @property
    def values(self) -> Array:
        return self._values[:, : self.count]

    @property
    def defined(self) -> Array | None:
        return None if self._defined is None else self._defined[:, : self.count]

    @property
    def bytes(self) -> int:
        return 2 * self.values.nbytes + self.index.bytes + 12 * self.count

    def append(self, chunk: Chunk, values: Array, defined: Array | None) -> None:
        stop = self.count + chunk.count
        if stop > self._values.shape[1]:
            self._values = self._grown(self._values, stop)
            self._defined = None if self._defined is None else self._grown(self._defined, stop)
        self._values[:, self.count : stop] = values
        if self._defined is not None:
            self._defined[:, self.count : stop] = True if defined is None else defined
        self.count = stop
        self.chunks.append(chunk)
        self._starts.append(chunk.start)

    def _grown(self, old: Array, needed: int) -> Array:
        new = np.empty(
            (len(old), 4 * needed), old.dtype
        )  # pages that are never written cost nothing
        new[:, : self.count] = old[:, : self.count]
        return new

    def chunk_of(self, entry: int) -> Chunk:
        return self.chunks[bisect.bisect_right(self._starts, entry) - 1]

    def find(self, values: Array) -> Array:
        """For each column of values, the entry that has them on every row, or -1."""
        return self.index.find(
            hashes(values, None if self._defined is None else np.ones(values.shape, bool))
        )


def _blocks(spans: Sequence[tuple[int, int]], room: int) -> Iterator[tuple[tuple[int, int], ...]]:
    """Cut a product of ranges into boxes of at most `room` points."""
    pieces = []
    for start, stop in reversed(spans):
        step = max(1, min(stop - start, room))
        pieces.append([(low, min(low + step, stop)) for low in range(start, stop, step)])
        room //= step
    return itertools.product(*reversed(pieces))


class Bank:
    """`inputs` has a column array for each input, with one value a row.

    With `partial`, programs that fail on some rows are kept too.
    """

    def __init__(
        self, space: Space, inputs: dict[str, Array], rows: int, exact: bool, partial: bool = False
    ) -> None:
        self.space, self.inputs, self.rows = space, inputs, rows
        self.partial = partial or space.has_lazy
        self.costs = space.costs(exact)
        self.shelves = {
            key: Shelf(rows, space.column_of(key).dtype, self.partial) for key in space.alternatives
        }
        self.chunks: list[Chunk] = []
        self.tried = 0
        self.effort = 0  # like `tried`, but a rule that runs in Python counts for more
        self.level = 0  # every program that costs less has been tried, unless its shelf is frozen
        self.frozen: set[Key] = set()
        self.full = False
        self._work: list[
            tuple[int, int, Key, Production, tuple[Key, ...], tuple[tuple[int, int], ...]]
        ] = []
        self._order = itertools.count()
        self._users: dict[Key, list[tuple[Key, Production, tuple[Key, ...]]]] = {
            key: [] for key in self.shelves
        }
        for key, alternatives in space.alternatives.items():
            for production, children in alternatives:
                if not children:
                    heapq.heappush(
                        self._work,
                        (self.costs[production], next(self._order), key, production, (), ()),
                    )
                for child in dict.fromkeys(children):
                    self._users[child].append((key, production, children))

    def _schedule(self, key: Key) -> None:
        """Queue each way of using a shelf's newest level, with levels that are already there."""
        newest = self.shelves[key].levels[-1]
        for parent, production, children in self._users[key]:
            for first in (place for place, child in enumerate(children) if child == key):
                options = [
                    [newest]
                    if place == first
                    else levels[:-1]
                    if child == key and place < first
                    else levels
                    for place, child in enumerate(children)
                    for levels in [self.shelves[child].levels]
                ]
                for row in itertools.product(*options):
                    if not (production.commutes and row[0] > row[1]):
                        cost = self.costs[production] + sum([level[0] for level in row])
                        spans = tuple([level[1:] for level in row])
                        heapq.heappush(
                            self._work,
                            (cost, next(self._order), parent, production, children, spans),
                        )

    def grow(self) -> Iterator[Chunk | None]:
        """Add entries in order of cost. Yields after each block: its new entries, if any.

        It ends when there are no more programs, or when the bank is `full`.
        """
        limit = self.space.settings.memory << 20
        while self._work:
            self.level = self._work[0][0]
            starts = {key: shelf.count for key, shelf in self.shelves.items()}
            while self._work and self._work[0][0] == self.level:
                _, _, key, production, children, spans = heapq.heappop(self._work)
                room = (_BLOCK_VALUES if production.kernel else _PYTHON_BLOCK_VALUES) // max(
                    self.rows, 4
                )
                for box in _blocks(spans, room):
                    if key in self.frozen:
                        break
                    yield self._add(key, production, children, box)
                    if (
                        sum([s.bytes for s in self.shelves.values()])
                        + _BYTES_AN_OBJECT * len(self.space.objects.values)
                        + _BYTES_A_TASK * len(self._work)
                        > limit
                    ):
                        self.full = True
                        return
            for key, shelf in self.shelves.items():
                if shelf.count > starts[key]:
                    shelf.levels.append((self.level, starts[key], shelf.count))
                    self._schedule(key)

    @property
    def exhausted(self) -> bool:
        """After `grow` has ended: whether every program that can be listed was tried."""
        return not (self.full or self.frozen or self.space.lossy)

    def combine(
        self, production: Production, children: Sequence[Key], picks: Sequence[slice | Array]
    ) -> tuple[Array, Array | None]:
        """A production on every combination of some entries of each child, as (rows, *counts)
        arrays.
        """
        defined: list[Array | None] = []
        arrays, shape = [], [self.rows, *[1] * len(picks)]
        for source in production.sources:
            if isinstance(source, str):
                arrays.append(self.inputs[source].reshape(self.rows, *[1] * len(picks)))
                defined.append(None)
                continue
            shelf = self.shelves[children[source]]
            values = shelf.values[:, picks[source]]
            own = [self.rows, *[1] * len(picks)]
            own[source + 1] = shape[source + 1] = values.shape[1]
            arrays.append(values.reshape(own))
            defined.append(
                None if shelf.defined is None else shelf.defined[:, picks[source]].reshape(own)
            )
        return production.apply(arrays, defined, tuple(shape))

    def _add(
        self,
        key: Key,
        production: Production,
        children: tuple[Key, ...],
        box: tuple[tuple[int, int], ...],
    ) -> Chunk | None:
        shelf, counts = self.shelves[key], [stop - start for start, stop in box]
        values, defined = self.combine(production, children, [slice(*span) for span in box])
        values = values.reshape(self.rows, -1)
        self.tried += math.prod(counts)
        self.effort += 200 + math.prod(counts) * (1 if production.kernel else 8)
        positions: Array | None = None
        if defined is not None:
            defined = defined.reshape(self.rows, -1)
            positions = np.flatnonzero(defined.any(axis=0) if self.partial else defined.all(axis=0))
            values, defined = values[:, positions], defined[:, positions] if self.partial else None
        elif self.partial:
            defined = np.ones(values.shape, bool)
        if not values.shape[1] or not len(new := shelf.index.add(hashes(values, defined))):
            return None
        offsets = (
            np.unravel_index(new if positions is None else positions[new], counts) if box else ()
        )
        entries = [
            (offset + start).astype(np.int32)
            for offset, (start, _) in zip(offsets, box, strict=True)
        ]
        chunk = Chunk(key, shelf.count, len(new), self.level, production, children, entries)
        shelf.append(chunk, values.take(new, axis=1), None if defined is None else defined[:, new])
        self.chunks.append(chunk)
        return chunk

    def program(self, key: Key, entry: int) -> Program:
        chunk = self.shelves[key].chunk_of(entry)
        pairs = zip(chunk.child_keys, chunk.children, strict=True)
        return chunk.production.program(
            [self.program(child, int(entries[entry - chunk.start])) for child, entries in pairs]
        )

    def cost(self, key: Key, entry: int) -> int:
        return self.shelves[key].chunk_of(entry).cost

    def evaluate(
        self, key: Key, entries: Array, inputs: dict[str, Array], rows: int
    ) -> tuple[Array, Array]:
        """Some entries' values on other rows, and where they are defined."""
        wanted = {name: np.zeros(shelf.count, bool) for name, shelf in self.shelves.items()}
        wanted[key][entries] = True
        steps = []
        for chunk in reversed(self.chunks):
            if len(
                offsets := np.flatnonzero(
                    wanted[chunk.key][chunk.start : chunk.start + chunk.count]
                )
            ):
                steps.append((chunk, offsets))
                for child, used in zip(chunk.child_keys, chunk.children, strict=True):
                    wanted[child][used[offsets]] = True
        places = {name: np.cumsum(marks) - 1 for name, marks in wanted.items()}
        values = {
            name: np.empty((rows, marks.sum()), self.shelves[name].values.dtype)
            for name, marks in wanted.items()
        }
        defined = {name: np.ones(array.shape, bool) for name, array in values.items()}
        total = True
        for chunk, offsets in reversed(steps):
            arrays, masks = [], list[Array | None]()
            for source in chunk.production.sources:
                if isinstance(source, str):
                    arrays.append(inputs[source].reshape(rows, 1))
                    masks.append(None)
                else:
                    child = chunk.child_keys[source]
                    columns = places[child][chunk.children[source][offsets]]
                    arrays.append(values[child].take(columns, axis=1))
                    masks.append(None if total else defined[child].take(columns, axis=1))
            result, good = chunk.production.apply(arrays, masks, (rows, len(offsets)))
            first = places[chunk.key][chunk.start + offsets[0]]
            values[chunk.key][:, first : first + len(offsets)] = result
            if good is not None:
                defined[chunk.key][:, first : first + len(offsets)], total = good, False
        return values[key].take(places[key][entries], axis=1), defined[key].take(
            places[key][entries], axis=1
        )
