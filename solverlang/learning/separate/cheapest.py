"""A nonterminal's programs in order of their bits."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import Any

from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter, Rule

_MOST_VALUES = 256


def hole_values(rule: Rule, hole: Parameter) -> list[Any]:
    if (hole.type.size or math.inf) > _MOST_VALUES:
        raise rule.error(
            f"has a hole, {hole.name}, with over {_MOST_VALUES} values to try; bound it"
        )
    return list(hole.type.values())


def cheapest_first(grammar: Grammar, start: str, depth: float = math.inf) -> Iterator[Program]:
    def choices(name: str) -> Iterator[tuple[float, Rule, tuple[Any, ...]]]:
        for rule in grammar.alternatives[name]:
            holes = [slot for slot in rule.slots if not slot.is_child]
            for values in itertools.product(*[hole_values(rule, hole) for hole in holes]):
                bits = sum(h.type.bits(v) for h, v in zip(holes, values, strict=True))
                yield grammar.rule_bits[rule.name] + bits, rule, values

    def build(made: Iterator[Any]) -> Program:
        _, rule, values = next(made)
        holes = iter(values)
        parts = [build(made) if slot.is_child else next(holes) for slot in rule.slots]
        return Program(grammar, rule, tuple(parts))

    known: dict[str, list[Any]] = {}
    waiting = [start]
    for name in waiting:
        if name not in known:
            known[name] = list(choices(name))
            waiting += [child for rule in grammar.alternatives[name] for child in rule.children]
    least = dict.fromkeys(known, math.inf)
    for _ in known:
        least = {
            n: min(b + sum(least[c] for c in r.children) for b, r, _ in known[n]) for n in known
        }
    order = itertools.count(1)
    queue: list[Any] = [(least[start], 0, ((start, depth),), ())]
    while queue:
        bound, _, open_, made = heapq.heappop(queue)
        if not open_:
            yield build(iter(made))
            continue
        name, room = open_[0]
        for choice in known[name]:
            children = choice[1].children
            if all(grammar.heights[child] < room for child in children):
                more = choice[0] + sum(least[child] for child in children) - least[name]
                rest = tuple([(child, room - 1) for child in children]) + open_[1:]
                heapq.heappush(queue, (bound + more, next(order), rest, (*made, choice)))
