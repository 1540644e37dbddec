"""A grammar as productions: rules with their holes filled, and kernels that run on arrays."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from solverlang.config import Settings
from solverlang.errors import SolverlangError
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Deferred, Program
from solverlang.grammar.rules import Rule
from solverlang.grammar.unrolling import Shape
from solverlang.queries.query import MISTAKES
from solverlang.synthesis.denotations import (
    Denotation,
    Rebinds,
    denotation,
    flat_parameters,
    regrouped,
)
from solverlang.synthesis.enumeration.columns import LARGEST, Column, Numbers, Objects, column_for
from solverlang.synthesis.guesses import fillings, least_bits_of
from solverlang.terms import batch
from solverlang.terms.batch import Array
from solverlang.terms.rewriting import substitute
from solverlang.terms.term import TRUE, Term
from solverlang.tracer.primitives import Excluded
from solverlang.types.base import Type
from solverlang.types.symbolic import term_of

Key = tuple[str, int | None]  # a nonterminal, and the depth that its programs must keep within
_EXACT = 1 << 16  # costs are whole numbers of this fraction of a bit
_FAILED = object()


def _no_value(_: Any) -> Any:
    raise ValueError("this child has no value")


def _thunk(value: Any) -> Deferred:
    def run(rebound: dict[str, Any]) -> Any:
        if rebound:
            raise Rebinds
        return value if value is not _FAILED else _no_value(None)

    return Deferred(run, {})


class Production:
    """`sources` says where each array that `apply` takes comes from: a child's
    index, or an input.
    """

    def __init__(
        self, space: "Space", rule: Rule, holes: tuple[Any, ...], bits: float, guessed: bool
    ) -> None:
        self.space, self.rule, self.holes, self.bits, self.guessed = (
            space,
            rule,
            holes,
            bits,
            guessed,
        )
        self._flat = flat_parameters(rule)
        self._taken = [(i, p) for i, p in enumerate(self._flat) if p.role is not Role.HOLE]
        children = itertools.count()
        self.sources: list[int | str] = [
            next(children) if p.is_child else p.name for _, p in self._taken
        ]
        self.lazy = [p.role is Role.LAZY for p in self._flat if p.is_child]
        self._columns = [space.column(p.type) for _, p in self._taken]
        self.column = space.column(rule.result)
        self._checked = False

    @cached_property
    def meaning(self) -> Denotation | None:
        """The rule's term with the holes filled. Its names are those of `sources`."""
        if (whole := self.space.denotation(self.rule)) is None:
            return None
        holes = [
            name for name, p in zip(whole.names, self._flat, strict=True) if p.role is Role.HOLE
        ]
        filled = dict(zip(holes, map(term_of, self.holes), strict=True))
        available = {
            place: whole.available[i]
            for place, (i, _) in enumerate(self._taken)
            if i in whole.available
        }
        names = tuple([whole.names[i] for i, _ in self._taken])
        return Denotation(
            names, available, substitute(whole.value, filled), substitute(whole.defined, filled)
        )

    @cached_property
    def child_names(self) -> list[Term]:
        names = self.meaning.names if self.meaning else ()
        return [
            name
            for name, source in zip(names, self.sources, strict=False)
            if isinstance(source, int)
        ]

    @cached_property
    def commutes(self) -> bool:
        if (
            self.meaning is None
            or len(self.lazy) != 2
            or any(self.lazy)
            or len(set(self.rule.children)) != 1
        ):
            return False
        swap = dict(zip(self.child_names, self.child_names[::-1], strict=True))
        return all(
            substitute(term, swap) is term for term in (self.meaning.value, self.meaning.defined)
        )

    @cached_property
    def kernel(self) -> Callable[..., list[Array]] | None:
        meaning = self.meaning
        if meaning is None or not all(
            isinstance(c, Numbers) for c in (*self._columns, self.column)
        ):
            return None
        roots = [meaning.value, *[meaning.defined] * (meaning.defined is not TRUE)]
        return (
            batch.kernel(roots, [*meaning.names, *meaning.available.values()])
            if batch.is_batchable(roots)
            else None
        )

    def apply(
        self, arrays: Sequence[Array], defined: Sequence[Array | None], shape: tuple[int, ...]
    ) -> tuple[Array, Array | None]:
        """The values, and where they are defined (None if everywhere), on arrays that broadcast."""
        lazy = [isinstance(source, int) and self.lazy[source] for source in self.sources]
        needed = [
            mask
            for mask, is_lazy in zip(defined, lazy, strict=True)
            if mask is not None and not is_lazy
        ]
        masks = [
            np.ones(1, bool) if mask is None else mask
            for mask, is_lazy in zip(defined, lazy, strict=True)
            if is_lazy
        ]
        values, *own = (
            self.kernel(*arrays, *masks)
            if self.kernel
            else self._in_python(arrays, masks, needed, lazy)
        )
        if values.dtype == object:
            fits = np.abs(values) < LARGEST
            self.space.lossy |= not fits.all()
            values, own = np.where(fits, values, 0).astype(np.int64), [*own, fits]
        values = np.broadcast_to(values, shape)
        if not (conditions := [mask for mask in (*own, *needed) if not mask.all()]):
            return values, None
        good = np.ones(shape, bool)
        for mask in conditions:
            good &= mask
        return np.where(good, values, np.zeros(1, values.dtype)), good

    def _in_python(
        self,
        arrays: Sequence[Array],
        masks: Sequence[Array],
        needed: Sequence[Array],
        lazy: list[bool],
    ) -> list[Array]:
        """Run the rule itself, once for each distinct row of arguments."""
        operands = [*arrays, *masks, *needed]
        key: Array = np.zeros(1, np.int64)
        for operand in operands:
            distinct, codes = np.unique(operand, return_inverse=True)
            if key.size > 1 and int(key.max()) * len(distinct) >= LARGEST:
                key = np.unique(key, return_inverse=True)[1].reshape(key.shape)
            key = key * len(distinct) + codes.reshape(operand.shape)
        _, first, back = np.unique(key, return_index=True, return_inverse=True)
        where = np.unravel_index(first, key.shape)
        picked = [np.broadcast_to(operand, key.shape)[where] for operand in operands]
        live: Array = np.logical_and.reduce(
            [np.ones(len(first), bool), *picked[len(arrays) + len(masks) :]]
        )
        picked = [operand[live] for operand in picked[: len(arrays) + len(masks)]]
        lists = [column.decode(codes) for column, codes in zip(self._columns, picked, strict=False)]
        for place, mask in zip(np.flatnonzero(lazy), picked[len(arrays) :], strict=True):
            lists[place] = [
                _thunk(v if ok else _FAILED) for v, ok in zip(lists[place], mask, strict=True)
            ]
        results = self._results(lists, int(live.sum()))
        good = live.copy()
        good[live] = [result is not _FAILED for result in results]
        found = results if good.all() else [result for result in results if result is not _FAILED]
        if found and not self._checked:
            self.rule.check_result(found[0])
            self._checked = True
        encoded = self.column.encode(found)
        values = np.zeros(len(first), encoded.dtype)
        values[good] = encoded
        return [values[back].reshape(key.shape), good[back].reshape(key.shape)]

    def _results(self, lists: list[list[Any]], count: int) -> list[Any]:
        holes, given = iter(self.holes), iter(lists)
        flat: list[Any] = [
            itertools.repeat(next(holes), count) if p.role is Role.HOLE else next(given)
            for p in self._flat
        ]
        function = getattr(self.rule.function, "plain", self.rule.function)
        if any(p.count is not None for p in self.rule.parameters):
            calls: Iterable[Any] = (
                map(lambda *args: function(*regrouped(self.rule, args)), *flat)
                if flat
                else map(lambda _: function(*regrouped(self.rule, ())), range(count))
            )
        else:
            calls = map(function, *flat) if flat else map(lambda _: function(), range(count))
        results: list[Any] = []
        while len(results) < count:
            try:
                results.extend(calls)  # after an exception, `map` goes on with the next row
            except MISTAKES as error:
                raise self.rule.mistake(f"{type(error).__name__}: {error}") from error
            except (SolverlangError, Rebinds, MemoryError):
                raise
            except (Exception, Excluded):
                results.append(_FAILED)
        return results

    def program(self, children: Sequence[Program]) -> Program:
        holes, parts = iter(self.holes), iter(children)
        return Program(
            self.space.grammar,
            self.rule,
            tuple([next(parts if s.is_child else holes) for s in self.rule.slots]),
        )


class Space:
    """The productions of a grammar.

    A hole with too many values to list gets only those that `guess` offers.
    """

    def __init__(
        self,
        shape: Shape,
        settings: Settings,
        depth: int | None,
        guess: Callable[[Type], list[Any]],
        large: bool = False,
    ) -> None:
        self.shape, self.grammar, self.settings = shape, shape.grammar, settings
        self.start: Key = (self.grammar.start, depth)
        self.objects, self._large = Objects(), large
        self.lossy = False  # whether an integer was too large to keep
        self.guessed: dict[Rule, list[tuple[Type, list[Any]]]] = {}
        self._denotations: dict[Rule, Denotation | None] = {}
        self.by_rule = {
            rule: self._productions(rule, guess)
            for rules in shape.usable.values()
            for rule in rules
        }
        self.alternatives: dict[Key, list[tuple[Production, tuple[Key, ...]]]] = {}
        waiting = [self.start]
        for name, limit in waiting:
            if (name, limit) not in self.alternatives:
                rules = shape.usable[name] if limit is None else shape.rules(name, limit)
                below = {
                    rule: tuple([(c, limit and limit - 1) for c in rule.children]) for rule in rules
                }
                self.alternatives[name, limit] = [
                    (p, below[rule]) for rule in rules for p in self.by_rule[rule]
                ]
                waiting += [key for keys in below.values() for key in keys]
        self.has_lazy = any(any(p.lazy) for made in self.by_rule.values() for p in made)
        for rule in self.by_rule:
            self.denotation(rule)

    def column(self, kind: Type) -> Column:
        return column_for(kind, self.objects, self._large)

    def column_of(self, key: Key) -> Column:
        return self.column(self.grammar.types[key[0]])

    def denotation(self, rule: Rule) -> Denotation | None:
        if rule not in self._denotations:
            self._denotations[rule] = denotation(rule, self.settings)
        return self._denotations[rule]

    def _productions(self, rule: Rule, guess: Callable[[Type], list[Any]]) -> list[Production]:
        kinds = [slot.type for slot in rule.slots if not slot.is_child]
        own = self.grammar.rule_bits[rule.name]
        rows, pools = fillings(kinds, guess)
        if pools is not None:
            self.guessed[rule] = list(zip(kinds, pools, strict=True))
        return [
            Production(
                self,
                rule,
                row,
                own + sum(k.bits(v) for k, v in zip(kinds, row, strict=True)),
                pools is not None,
            )
            for row in rows
        ]

    @cached_property
    def unlisted_bits(self) -> float:
        """A lower bound on the bits of any program that is not made of these productions."""
        bounds = [math.inf]
        for rule, holes in self.guessed.items():
            least = [
                least_bits_of(kind, pool if len(holes) == 1 else [], self.settings)
                for kind, pool in holes
            ]
            bounds.append(self.grammar.rule_bits[rule.name] + sum(least))
        return min(bounds)

    def costs(self, exact: bool) -> dict[Production, int]:
        """Whole numbers to enumerate by.

        Rough costs make few, large levels, and price a guessed constant like any other leaf.
        They find programs sooner, but say nothing about which is shortest.
        """
        made = [production for productions in self.by_rule.values() for production in productions]
        if exact:
            return {p: max(1, round(p.bits * _EXACT)) for p in made}
        unit = statistics.median(
            [bits for rule in self.by_rule if (bits := self.grammar.rule_bits[rule.name])] or [1]
        )
        rough = {
            p: self.grammar.rule_bits[p.rule.name] + math.log2(len(self.by_rule[p.rule])) / 2
            if p.guessed
            else p.bits
            for p in made
        }
        return {p: 1024 * max(1, round(bits / unit)) if bits else 1 for p, bits in rough.items()}

    @cached_property
    def is_uniform(self) -> bool:
        """Whether the rough costs put programs in the exact order."""
        return len({round(p.bits, 9) for made in self.by_rule.values() for p in made} - {0}) <= 1


def bits_of(cost: int) -> float:
    return cost / _EXACT
