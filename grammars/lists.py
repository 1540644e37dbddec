"""Pipelines over a list of integers `xs`, and a number `n`."""

from itertools import accumulate
from typing import Annotated, Literal

from annotated_types import Interval, MaxLen

import solverlang as sl

Items = Annotated[list[int], sl.Nonterminal("Items")]
Number = Annotated[int, sl.Nonterminal("Number")]
lists = sl.Grammar(start=Items)


@lists.rule("xs", weight=4)
def xs(xs: sl.Input[Annotated[list[int], MaxLen(4)]]) -> Items:
    return xs


@lists.rule("sorted({items})")
def ordered(items: Items) -> Items:
    return sorted(items)


@lists.rule("{items}[::-1]")
def backwards(items: Items) -> Items:
    return items[::-1]


@lists.rule("({a} + {b})")
def joined(a: Items, b: Items) -> Items:
    return a + b


@lists.rule("{items}[:{count}]")
def take(items: Items, count: Number) -> Items:
    return items[:count]


@lists.rule("{items}[{count}:]")
def drop(items: Items, count: Number) -> Items:
    return items[count:]


@lists.rule("[x {op} {operand} for x in {items}]")
def mapped(items: Items, op: sl.Hole[Literal["+", "-", "*"]], operand: Number) -> Items:
    return [x + operand if op == "+" else x - operand if op == "-" else x * operand for x in items]


@lists.rule("[x for x in {items} if x {op} {operand}]")
def filtered(items: Items, op: sl.Hole[Literal["<", ">", "!="]], operand: Number) -> Items:
    return [
        x
        for x in items
        if (x < operand if op == "<" else x > operand if op == ">" else x != operand)
    ]


@lists.rule("[x for x in {items} if x % 2 == {parity}]")
def by_parity(items: Items, parity: sl.Hole[Literal[0, 1]]) -> Items:
    return [x for x in items if x % 2 == parity]


@lists.rule("list(accumulate({items}))")
def running_sums(items: Items) -> Items:
    return list(accumulate(items))


@lists.rule("n", weight=2)
def n(n: sl.Input[int]) -> Number:
    return n


@lists.rule("{value}", weight=4)
def constant(value: sl.Hole[Annotated[int, Interval(ge=-1, le=3)]]) -> Number:
    return value


@lists.rule("{items}[{index}]")
def item(items: Items, index: Number) -> Number:
    return items[index]


@lists.rule("len({items})")
def length(items: Items) -> Number:
    return len(items)


@lists.rule("sum({items})")
def total(items: Items) -> Number:
    return sum(items)


@lists.rule("min({items})")
def least(items: Items) -> Number:
    return min(items)


@lists.rule("max({items})")
def greatest(items: Items) -> Number:
    return max(items)


list_to_number = lists.copy(start=Number)
