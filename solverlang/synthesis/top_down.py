"""Programs from the start downwards, for searches that cannot run a program to compare it."""

import heapq
import itertools
import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from solverlang.grammar.grammar import Grammar, least_heights
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter, Rule
from solverlang.synthesis.guesses import fillings
from solverlang.types.base import Type

MOST_VALUES = 256
_Choice = tuple[Rule, tuple[Any, ...]]  # a rule, and the values of its holes


def hole_values(rule: Rule, hole: Parameter, fitted: bool = True) -> list[Any]:
    if fitted and hole.type.python is float:
        return [1.0]  # where a gradient starts from
    if (hole.type.size or math.inf) > MOST_VALUES:
        raise rule.error(
            f"has a hole, {hole.name}, with over {MOST_VALUES} values to try; "
            + ("bound it, or make it a float to have it fitted" if fitted else "list its values")
        )
    return list(hole.type.values())


class Derivations:
    """A grammar's programs. `weight` is a second cost of each rule, which a search may limit.

    They read only these `inputs`. With `fitted`, a float hole has one value, to be fitted later.
    With `guess`, a rule whose holes have too many values gets those that it offers.
    """

    def __init__(
        self,
        grammar: Grammar,
        weight: Callable[[Rule], int] = lambda _: 0,
        *,
        inputs: Collection[str] = (),
        fitted: bool = True,
        guess: Callable[[Type], list[Any]] | None = None,
    ) -> None:
        self.grammar, self.weight, self.guessed = grammar, weight, False
        self.rules = grammar.usable(inputs)
        self.heights = least_heights(self.rules)
        self.choices: dict[str, list[tuple[float, _Choice]]] = {}
        for name, rules in self.rules.items():
            self.choices[name] = []
            for rule in rules:
                holes = [slot for slot in rule.slots if not slot.is_child]
                rows: Iterable[tuple[Any, ...]]
                if guess is None:
                    rows = itertools.product(*[hole_values(rule, hole, fitted) for hole in holes])
                else:
                    rows, pools = fillings([hole.type for hole in holes], guess)
                    self.guessed |= pools is not None
                for values in rows:
                    bits = sum(h.type.bits(v) for h, v in zip(holes, values, strict=True))
                    self.choices[name].append((grammar.rule_bits[rule.name] + bits, (rule, values)))

    def _least(self, cost: Callable[[float, Rule], float]) -> dict[str, float]:
        least = dict.fromkeys(self.rules, math.inf)
        while True:
            lower = {
                name: min(
                    (cost(b, r) + sum(least[c] for c in r.children) for b, (r, _) in choices),
                    default=math.inf,
                )
                for name, choices in self.choices.items()
            }
            if lower == least:
                return least
            least = lower

    def count(self, depth: int) -> float:
        """How many programs are at most so deep."""
        counts = dict.fromkeys(self.choices, 0.0)
        for _ in range(depth):
            counts = {
                name: min(1e30, sum(math.prod(counts[c] for c in r.children) for _, (r, _) in own))
                for name, own in self.choices.items()
            }
        return counts[self.grammar.start]

    def _program(self, choices: Iterator[_Choice]) -> Program:
        rule, values = next(choices)
        holes = iter(values)
        parts = [self._program(choices) if slot.is_child else next(holes) for slot in rule.slots]
        return Program(self.grammar, rule, tuple(parts))

    @cached_property
    def _floors(self) -> tuple[dict[str, float], dict[str, float]]:
        return self._least(lambda bits, _: bits), self._least(lambda _, rule: self.weight(rule))

    @cached_property
    def _steps(self) -> dict[str, list[tuple[float, float, float, _Choice]]]:
        """What each choice adds to the least bits and weight, and the depth that it needs."""
        bits, weights = self._floors
        return {
            name: [
                (
                    own + sum(bits[c] for c in rule.children) - bits[name],
                    self.weight(rule) + sum(weights[c] for c in rule.children) - weights[name],
                    1 + max([self.heights[c] for c in rule.children], default=0),
                    (rule, values),
                )
                for own, (rule, values) in choices
            ]
            for name, choices in self.choices.items()
        }

    def shortest_first(
        self, heaviest: float = math.inf, *, nonterminal: str = "", depth: float = math.inf
    ) -> Iterator[Program]:
        """Every program within the weight and the depth, by A* on the first open nonterminal."""
        start, order = nonterminal or self.grammar.start, itertools.count(1)
        queue: list[tuple[float, int, float, tuple[tuple[str, float], ...], tuple[_Choice, ...]]]
        queue = [(self._floors[0][start], 0, self._floors[1][start], ((start, depth),), ())]
        while queue:
            bound, _, weight, open_, made = heapq.heappop(queue)
            if not open_:
                yield self._program(iter(made))
                continue
            name, room = open_[0]
            for more_bits, more_weight, height, choice in self._steps[name]:
                if weight + more_weight <= heaviest and height <= room:
                    rest = *[(child, room - 1) for child in choice[0].children], *open_[1:]
                    bits, whole = bound + more_bits, (*made, choice)
                    heapq.heappush(queue, (bits, next(order), weight + more_weight, rest, whole))

    def random(self, generator: random.Random, depth: int, nonterminal: str = "") -> Program:
        """A program drawn from the prior, no deeper than `depth` unless all are."""

        def draw(name: str, depth: int) -> Iterator[_Choice]:
            fitting = [
                (2**-bits, choice)
                for bits, choice in self.choices[name]
                if all(self.heights[child] < depth for child in choice[0].children)
            ]
            top = max(share for share, _ in fitting)
            # A fitted hole's 64 bits would otherwise keep its rule from ever being drawn.
            shares = [max(share, top / MOST_VALUES) for share, _ in fitting]
            ((_, choice),) = generator.choices(fitting, shares)
            yield choice
            for child in choice[0].children:
                yield from draw(child, depth - 1)

        name = nonterminal or self.grammar.start
        return self._program(draw(name, max(depth, int(self.heights[name]))))


def _count(rules: dict[str, Sequence[Rule]], start: str, size: int, typed: bool) -> list[int]:
    counts = {name: [0] * (size + 1) for name in rules}
    for total in range(1, size + 1):
        for name, own in rules.items():
            for rule in own:
                ways = {1: 1}
                for slot in rule.slots:
                    part = (
                        dict(enumerate(counts[slot.nonterminal if typed else start][:total]))
                        if slot.is_child
                        else {1: len(hole_values(rule, slot))}
                    )
                    grown: dict[int, int] = {}
                    for (a, x), (b, y) in itertools.product(ways.items(), part.items()):
                        grown[a + b] = grown.get(a + b, 0) + x * y
                    ways = grown
                counts[name][total] += ways.get(total, 0)
    return counts[start]


def count_programs(grammar: Grammar, size: int, *, typed: bool = True) -> int:
    """How many programs have at most so many rules and holes.

    Untyped, any program may be any rule's child. Typed, a program counts once for each way of
    giving types to its parts.
    """
    rules: dict[str, Sequence[Rule]] = (
        dict(grammar.alternatives) if typed else {grammar.start: list(grammar)}
    )
    return sum(_count(rules, grammar.start, size, typed))
