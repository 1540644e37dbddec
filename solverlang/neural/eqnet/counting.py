"""Counting every program of a grammar by size and meaning, without listing them.

An edge is a production applied to one cell for each child, and a cell holds the programs of one
nonterminal, size and meaning. Programs are numbered by cell, so any of them can be had by number.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.neural.eqnet.forest import Forest, Vocabulary
from solverlang.synthesis.enumeration.hashing import hashes
from solverlang.synthesis.enumeration.productions import Production
from solverlang.terms.batch import Array

MOST_EDGES = 3_000_000
_MOST_PROGRAMS = 2.0**62
_BLOCK_VALUES = 1 << 20


class _Level(NamedTuple):
    """The cells of one nonterminal and size, which are numbered from `first`."""

    first: int
    values: Array  # a row for each point, and a column for each cell
    defined: Array


def _sizes(total: int, parts: int) -> Iterator[tuple[int, ...]]:
    """The ways to write a number as an ordered sum of so many positive ones."""
    if not parts or not total:
        yield from [()] * (parts == total)
        return
    for cuts in itertools.combinations(range(1, total), parts - 1):
        yield tuple([b - a for a, b in itertools.pairwise((0, *cuts, total))])


def totals(productions: Sequence[Production], start: str) -> Iterator[int]:
    """How many programs there are of size 1, 2, 3 and so on."""
    counts: dict[tuple[str, int], int] = {}
    rules = [
        (rule, len(list(same))) for rule, same in itertools.groupby(p.rule for p in productions)
    ]
    for size in itertools.count(1):
        for rule, fillings in rules:
            key = rule.nonterminal, size
            counts[key] = counts.get(key, 0) + fillings * sum(
                math.prod([counts.get(child, 0) for child in zip(rule.children, row, strict=True)])
                for row in _sizes(size - 1, len(rule.children))
            )
        yield counts.get((start, size), 0)


class Census:
    """The cells and edges up to a size. `inputs` has each input's value at each of the points.

    With no points, rules are not run, and all the programs of a nonterminal mean the same.
    """

    def __init__(
        self,
        productions: Sequence[Production],
        vocabulary: Vocabulary,
        inputs: dict[str, Array],
        points: int,
        size: int,
    ) -> None:
        self._productions, self._vocabulary = productions, vocabulary
        self._inputs, self._points, self._size = inputs, points, size
        self._levels: dict[tuple[str, int], _Level] = {}
        nothing = np.zeros(0, np.int64)
        # Of each cell. Cells have the same meaning if they differ only in size.
        self.counts, self.meanings, self.is_start = nothing, nothing, np.zeros(0, bool)
        self._numbers: dict[tuple[str, int], int] = {}
        # Of each edge, in the order of their cells.
        self.cells, self.symbols, self._trees = nothing, nothing, nothing
        self.children: Array = np.zeros((0, vocabulary.widest), np.int64)
        names = dict.fromkeys(production.rule.nonterminal for production in productions)
        for own, name in itertools.product(range(1, size + 1), names):
            if own < size or name == vocabulary.grammar.start:
                self._add_level(name, own)
        self._firsts = np.cumsum(self.counts) - self.counts
        self._edge_firsts = np.cumsum(self._trees) - self._trees

    def _boxes(self, name: str, size: int) -> Iterator[tuple[int, list[_Level]]]:
        for symbol, production in enumerate(self._productions):
            rule = production.rule
            for row in _sizes(size - 1, len(rule.children)) if rule.nonterminal == name else ():
                keys = list(zip(rule.children, row, strict=True))
                if all(key in self._levels for key in keys):
                    yield symbol, [self._levels[key] for key in keys]

    def _apply(
        self, production: Production, levels: list[_Level], picks: Sequence[Array], count: int
    ) -> tuple[Array, Array]:
        if not self._points:
            return np.zeros((1, count), bool), np.ones((1, count), bool)
        arrays = [
            self._inputs[s][:, None] if isinstance(s, str) else levels[s].values.take(picks[s], 1)
            for s in production.sources
        ]
        masks = [
            None if isinstance(s, str) else levels[s].defined.take(picks[s], 1)
            for s in production.sources
        ]
        values, defined = production.apply(arrays, masks, (self._points, count))
        return np.ascontiguousarray(values), np.ones(
            values.shape, bool
        ) if defined is None else defined

    def _add_level(self, name: str, size: int) -> None:
        boxes = list(self._boxes(name, size))
        shapes = [[level.values.shape[1] for level in levels] for _, levels in boxes]
        if len(self.cells) + sum(map(math.prod, shapes)) > MOST_EDGES:
            raise InputError(
                f"programs of size {size} can be put together in more than {MOST_EDGES:,} ways "
                f"that may differ in meaning, which is the limit; use a size below {size}"
            )
        found: dict[int, int] = {}
        kept, edges = [], []
        step = max(1, _BLOCK_VALUES // max(1, self._points))
        for (symbol, levels), shape in zip(boxes, shapes, strict=True):
            for low in range(0, math.prod(shape), step):
                count = len(flat := np.arange(low, min(low + step, math.prod(shape))))
                picks = np.unravel_index(flat, shape) if shape else ()
                values, defined = self._apply(self._productions[symbol], levels, picks, count)
                known = len(found)
                cells = [found.setdefault(h, len(found)) for h in hashes(values, defined).tolist()]
                distinct, first = np.unique(cells, return_index=True)
                # Nothing is built on the largest programs, so their values are not kept.
                new = first[distinct >= known][: None if size < self._size else 0]
                kept.append((values[:, new], defined[:, new]))
                children = np.full((count, self._vocabulary.widest), -1)
                for place, (level, pick) in enumerate(zip(levels, picks, strict=True)):
                    children[:, place] = level.first + pick
                edges.append((np.array(cells), np.full(count, symbol), children))
        if edges:
            values, defined = (np.concatenate(part, axis=1) for part in zip(*kept, strict=True))
            self._levels[name, size] = _Level(len(self.counts), values, defined)
            self._record(name, size, list(found), *map(np.concatenate, zip(*edges, strict=True)))

    def _record(
        self, name: str, size: int, keys: list[int], cells: Array, symbols: Array, children: Array
    ) -> None:
        factors = np.append(self.counts, 1)[children]
        if factors.prod(axis=1, dtype=float).sum() + self.counts.sum() > _MOST_PROGRAMS:
            raise InputError(f"there are too many programs to count; use a size below {size}")
        order, trees = np.argsort(cells, kind="stable"), factors.prod(axis=1)
        np.add.at(counts := np.zeros(len(keys), np.int64), cells, trees)
        meanings = [self._numbers.setdefault((name, key), len(self._numbers)) for key in keys]
        self.cells = np.append(self.cells, len(self.counts) + cells[order])
        self.symbols = np.append(self.symbols, symbols[order])
        self.children = np.concatenate([self.children, children[order]])
        self._trees = np.append(self._trees, trees[order])
        self.counts = np.append(self.counts, counts)
        self.meanings = np.append(self.meanings, meanings)
        self.is_start = np.append(
            self.is_start, np.full(len(keys), name == self._vocabulary.grammar.start)
        )

    def choose(self, most: int | None, generator: np.random.Generator) -> tuple[Array, Array]:
        """Numbers of the start's programs, and their meanings: all, or a uniform sample of each."""
        cells = np.flatnonzero(self.is_start)
        cells = cells[np.argsort(self.meanings[cells], kind="stable")]
        ends = np.cumsum(self.counts[cells])
        bounds = ends[np.append(np.diff(self.meanings[cells]) != 0, True)].tolist()
        ranks = np.concatenate(
            [
                np.arange(low, high)
                if most is None or high - low <= most
                else low + generator.choice(high - low, most, replace=False)
                for low, high in itertools.pairwise([0, *bounds])
            ]
        )
        places = np.searchsorted(ends, ranks, side="right")
        chosen = cells[places]
        numbers = self._firsts[chosen] + self.counts[chosen] - (ends[places] - ranks)
        order = np.argsort(numbers)
        return numbers[order], self.meanings[chosen][order]

    def class_sizes(self) -> Array:
        sizes = np.bincount(self.meanings[self.is_start], self.counts[self.is_start])
        return sizes[sizes > 0]

    def _parts(self, numbers: Array) -> tuple[Array, Array]:
        """The symbol at the root of each program, and the numbers of its children."""
        edges = np.searchsorted(self._edge_firsts, numbers, side="right") - 1
        rest, children = numbers - self._edge_firsts[edges], self.children[edges]
        for column in children.T:
            present = column >= 0
            rest, rank = np.divmod(rest, np.where(present, self.counts[column], 1))
            column[present] = (self._firsts[column] + rank)[present]
        return self.symbols[edges], children

    def forest(self, numbers: Array) -> tuple[Forest, Array]:
        """The forest of the programs with these numbers, and the node of each."""
        wanted = new = np.unique(numbers)
        while len(new):
            below = self._parts(new)[1]
            new = np.setdiff1d(below[below >= 0], wanted)
            wanted = np.union1d(wanted, new)
        symbols, children = self._parts(wanted)
        children = np.where(children >= 0, np.searchsorted(wanted, children), -1)
        return Forest(self._vocabulary, symbols, children), np.searchsorted(wanted, numbers)

    def equations(self) -> tuple[Array, Array]:
        """Pairs of programs. If each pair is equivalent, then so are all those of one meaning.

        That follows by induction on size, since a rule sees only its children's values. So it is
        enough to take each production on the first program of each child's meaning.
        """
        leaders = np.unique(self.meanings, return_index=True)[1]
        leads = np.append(leaders[self.meanings] == np.arange(len(self.meanings)), True)
        edges = np.flatnonzero(leads[self.children].all(axis=1))
        left, right = (
            self._edge_firsts[edges],
            self._firsts[leaders[self.meanings[self.cells[edges]]]],
        )
        return left[left != right], right[left != right]
