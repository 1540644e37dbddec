"""Many programs as arrays, with each distinct subtree stored once."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solverlang.errors import GrammarError, InputError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Rule
from solverlang.terms.batch import Array


class Symbol(NamedTuple):
    """A rule with its holes filled, which is all that a network is told of a node."""

    rule: Rule
    holes: tuple[Any, ...]

    @classmethod
    def of(cls, program: Program) -> "Symbol":
        pairs = zip(program.rule.slots, program.parts, strict=True)
        return cls(program.rule, tuple([part for slot, part in pairs if not slot.is_child]))

    def to_json(self) -> list[Any]:
        kinds = [slot.type for slot in self.rule.slots if not slot.is_child]
        return [self.rule.name, *[k.to_json(v) for k, v in zip(kinds, self.holes, strict=True)]]

    @classmethod
    def from_json(cls, saved: list[Any], grammar: Grammar) -> "Symbol":
        try:
            rule = grammar[saved[0]]
        except GrammarError as error:
            raise InputError(f"the model does not fit the grammar: {error}") from None
        slots = [slot for slot in rule.slots if not slot.is_child]
        values = [
            slot.type.checked(value, f"{slot.name} of the rule {rule.name}")
            for slot, value in zip(slots, saved[1:], strict=True)
        ]
        return cls(rule, tuple(values))


class Vocabulary:
    """The symbols of a grammar, numbered."""

    def __init__(self, grammar: Grammar, symbols: Sequence[Symbol]) -> None:
        self.grammar, self.symbols = grammar, list(symbols)
        self.arities = [len(symbol.rule.children) for symbol in symbols]
        self.widest = max(1, *self.arities)
        self._numbers = {json.dumps(s.to_json()): number for number, s in enumerate(symbols)}

    def __len__(self) -> int:
        return len(self.symbols)

    def number(self, symbol: Symbol) -> int:
        found = self._numbers.get(json.dumps(symbol.to_json()))
        if found is None or self.arities[found] != len(symbol.rule.children):
            raise self.stranger(symbol)
        return found

    def stranger(self, symbol: Symbol) -> InputError:
        if symbol.holes and any(known.rule.name == symbol.rule.name for known in self.symbols):
            return InputError(
                f"the model has not met {', '.join(map(repr, symbol.holes))} in the rule "
                f"{symbol.rule.name}; train it on a corpus that has this among its constants="
            )
        return InputError(
            f"the model has not met the rule {symbol.rule.name}; train it on that rule's grammar, "
            "with a size at which the rule is used"
        )


class Forest:
    """Node `i` has the symbol `symbols[i]` and the earlier nodes `children[i]`, padded with -1."""

    def __init__(self, vocabulary: Vocabulary, symbols: Array, children: Array) -> None:
        self.vocabulary, self.symbols, self.children = vocabulary, symbols, children
        self._programs: dict[int, Program] = {}

    @classmethod
    def of(cls, programs: Iterable[Program], vocabulary: Vocabulary) -> tuple["Forest", Array]:
        """The forest of some programs, and the node of each."""
        rows: dict[tuple[int, ...], int] = {}
        roots = []
        for program in programs:
            if not isinstance(program, Program):
                raise InputError(f"expected a program of the grammar, not {program!r:.60}")
            nodes: dict[int, int] = {}
            for part in reversed(list(program.walk())):
                below = [nodes[id(child)] for child in part.children]
                padding = [-1] * (vocabulary.widest - len(below))
                row = (vocabulary.number(Symbol.of(part)), *below, *padding)
                nodes[id(part)] = rows.setdefault(row, len(rows))
            roots.append(nodes[id(program)])
        table = np.array(list(rows), np.int64).reshape(-1, 1 + vocabulary.widest)
        return cls(vocabulary, table[:, 0], table[:, 1:]), np.array(roots, np.int64)

    def __len__(self) -> int:
        return len(self.symbols)

    def _upwards(self, combine: Any) -> Array:
        values = np.zeros(len(self) + 1, np.int64)  # the last stands for a missing child
        while True:
            new = 1 + combine(values[self.children], axis=1)
            if np.array_equal(new, values[:-1]):
                return values[:-1]
            values[:-1] = new

    @cached_property
    def heights(self) -> Array:
        return self._upwards(np.max)

    @cached_property
    def sizes(self) -> Array:
        return self._upwards(np.sum)

    def closure(self, roots: Array) -> Array:
        """These nodes and all those below them, in order."""
        found = [level := np.unique(roots)]
        while len(level):
            level = np.unique(self.children[level])
            found.append(level := level[level >= 0])
        return np.unique(np.concatenate(found))

    def program(self, node: int) -> Program:
        if node not in self._programs:
            rule, holes = self.vocabulary.symbols[self.symbols[node]]
            values = iter(holes)
            below = iter([self.program(c) for c in self.children[node].tolist() if c >= 0])
            parts = tuple([next(below if slot.is_child else values) for slot in rule.slots])
            self._programs[node] = Program(self.vocabulary.grammar, rule, parts)
        return self._programs[node]

    @cached_property
    def tokens(self) -> list[tuple[int, ...]]:
        """Each node as text: infix if it has two children, and else prefix.

        The two numbers after the vocabulary's are the parentheses.
        """
        left, right = len(self.vocabulary), len(self.vocabulary) + 1
        texts: list[tuple[int, ...]] = []
        for symbol, row in zip(self.symbols.tolist(), self.children.tolist(), strict=True):
            parts = [texts[child] for child in row if child >= 0]
            parts.insert(len(parts) == 2, (symbol,))
            texts.append((*sum(parts, (left,)), right) if len(parts) > 1 else (symbol,))
        return texts
