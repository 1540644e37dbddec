"""Finds the family that some noisy curves share. Each curve has its own two hidden numbers."""

import math
import random
from typing import Annotated

import solverlang as sl

TIMES = [t / 4 for t in range(16)]
Curve = Annotated[tuple[float, ...], sl.Nonterminal("Curve")]
Number = Annotated[float, sl.Uniform(0, 4)]
curves = sl.Grammar(start=Curve)


@curves.rule("t")
def time() -> Curve:
    return tuple(TIMES)


@curves.rule("a")
def first(a: sl.Input[Number]) -> Curve:
    return (a,) * len(TIMES)


@curves.rule("b")
def second(b: sl.Input[Number]) -> Curve:
    return (b,) * len(TIMES)


@curves.rule("({f} + {g})")
def add(f: Curve, g: Curve) -> Curve:
    return tuple(x + y for x, y in zip(f, g, strict=True))


@curves.rule("{f} * {g}")
def multiply(f: Curve, g: Curve) -> Curve:
    return tuple(x * y for x, y in zip(f, g, strict=True))


@curves.rule("sin({f})")
def sine(f: Curve) -> Curve:
    return tuple(map(math.sin, f))


def noise(output: Curve, observed: Curve) -> None:
    for got, seen in zip(output, observed, strict=True):
        sl.near(got, seen, sigma=0.1)


generator = random.Random(0)
hidden = [(generator.uniform(1, 3), generator.uniform(1, 3)) for _ in range(5)]
data = [
    tuple(height * math.sin(rate * t) + generator.gauss(0, 0.1) for t in TIMES)
    for height, rate in hidden
]
fit = sl.learn(curves, data, noise=noise)
print(fit)
for (height, rate), inputs in zip(hidden, fit.inputs, strict=True):
    assert inputs is not None
    print(f"height {height:.2f} and rate {rate:.2f}: a = {inputs['a']:.2f}, b = {inputs['b']:.2f}")
    assert math.dist(sorted([height, rate]), sorted(inputs.values())) < 0.2
