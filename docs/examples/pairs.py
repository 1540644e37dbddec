"""One grammar, for synthesis from examples, from a specification, and from noisy data."""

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


def spec(program: sl.Program, x: Digit) -> None:
    assert program(x=x)[1] == 2 * x + 1


def noise(output: tuple[int, int], observed: tuple[int, int]) -> None:
    for got, seen in zip(output, observed, strict=True):
        if got != seen:
            sl.cost(12)


if __name__ == "__main__":
    print(sl.synthesize(pairs, examples=[({"x": 1}, (1, 3)), ({"x": 4}, (4, 9))]))
    print(sl.synthesize(pairs, spec=spec))
    fit = sl.learn(pairs, [(1, 3), (4, 9), (7, 15), (9, 19), (3, 40)], noise=noise, depth=4)
    print(fit)
    assert fit.status == "optimal" and fit.inputs[-1] == {"x": 3}
