"""Integer expressions over x, y and z, with a conditional."""

from typing import Annotated

import solverlang as sl

Number = Annotated[int, sl.Nonterminal("Number")]
Test = Annotated[bool, sl.Nonterminal("Test")]
arithmetic = sl.Grammar(start=Number)


@arithmetic.rule("x")
def x(x: sl.Input[int]) -> Number:
    return x


@arithmetic.rule("y")
def y(y: sl.Input[int]) -> Number:
    return y


@arithmetic.rule("z")
def z(z: sl.Input[int]) -> Number:
    return z


@arithmetic.rule("{value}")
def constant(value: sl.Hole[int]) -> Number:
    return value


@arithmetic.rule("({a} + {b})")
def add(a: Number, b: Number) -> Number:
    return a + b


@arithmetic.rule("({a} - {b})")
def subtract(a: Number, b: Number) -> Number:
    return a - b


@arithmetic.rule("({a} * {b})")
def multiply(a: Number, b: Number) -> Number:
    return a * b


@arithmetic.rule("({a} // {b})", weight=0.5)
def divide(a: Number, b: Number) -> Number:
    return a // b


@arithmetic.rule("({a} % {b})", weight=0.5)
def remainder(a: Number, b: Number) -> Number:
    return a % b


@arithmetic.rule("({a} if {test} else {b})")
def conditional(test: Test, a: sl.Lazy[Number], b: sl.Lazy[Number]) -> Number:
    return a() if test else b()


@arithmetic.rule("{a} <= {b}")
def at_most(a: Number, b: Number) -> Test:
    return a <= b


@arithmetic.rule("{a} == {b}")
def equal(a: Number, b: Number) -> Test:
    return a == b


@arithmetic.rule("({a} and {b})", weight=0.5)
def both(a: Test, b: Test) -> Test:
    return a and b
