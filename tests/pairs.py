"""A small grammar that several tests share."""

from typing import Annotated

from annotated_types import Interval

import solverlang as sl

Expr = Annotated[int, sl.Nonterminal("Expr")]
Pair = Annotated[tuple[int, int], sl.Nonterminal("Pair")]
Digit = Annotated[int, Interval(ge=0, le=9)]
pairs = sl.Grammar(start=Pair)


@pairs.rule("({a}, {b})")
def pair(a: Expr, b: Expr) -> Pair:
    return a, b


@pairs.rule("({a} + {b})")
def add(a: Expr, b: Expr) -> Expr:
    return a + b


@pairs.rule("{value}")
def constant(value: sl.Hole[Digit]) -> Expr:
    return value


@pairs.rule("x")
def variable(x: sl.Input[Digit]) -> Expr:
    return x


def noise(output: tuple[int, int], observed: tuple[int, int]) -> None:
    for got, seen in zip(output, observed, strict=True):
        if got != seen:
            sl.cost(12)
