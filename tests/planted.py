"""Grammars and data with a known answer, for the benchmarks and tests of learning at scale."""

import random
from typing import Annotated

from annotated_types import Interval

import solverlang as sl

Expr = Annotated[int, sl.Nonterminal("Expr")]
Triple = Annotated[tuple[int, int, int], sl.Nonterminal("Triple")]


def triples(largest):
    """Three expressions in one unseen input, from 0 to `largest`."""
    grammar = sl.Grammar(start=Triple)

    @grammar.rule("({a}, {b}, {c})")
    def triple(a: Expr, b: Expr, c: Expr) -> Triple:
        return a, b, c

    @grammar.rule("({a} + {b})")
    def add(a: Expr, b: Expr) -> Expr:
        return a + b

    @grammar.rule("{value}")
    def constant(value: sl.Hole[Annotated[int, Interval(ge=0, le=9)]]) -> Expr:
        return value

    @grammar.rule("x")
    def variable(x: sl.Input[Annotated[int, Interval(ge=0, le=largest)]]) -> Expr:
        return x

    return grammar


def noise(output, observed):
    for got, seen in zip(output, observed, strict=True):
        if got != seen:
            sl.cost(24)


def truth(x):
    return x, 2 * x + 3, x + 7


def observations(count, largest, outliers=0.2, seed=0):
    generator = random.Random(seed)
    return [
        tuple([generator.randrange(3 * largest + 20) for _ in range(3)])
        if generator.random() < outliers
        else truth(generator.randint(0, largest))
        for _ in range(count)
    ]


def recovered(program):
    return program is not None and all(program(x=x) == truth(x) for x in range(10))


def lexicon(count, irregular=0.03, seed=0):
    """A made-up language with harmony, a prefix, a linking consonant and a change in the stem."""
    generator, rows = random.Random(seed), {}
    while len(rows) < count:
        vowels = generator.choice(["aou", "ei"])
        syllables = range(generator.randint(2, 4))
        stem = "".join(generator.choice("ptkmnslr") + generator.choice(vowels) for _ in syllables)
        stem += generator.choice(["", "", *"ptkmnslr"])
        forms = paradigm(stem)
        if generator.random() < irregular:
            forms[generator.randrange(1, 5)] = "".join(generator.choices("ptkmnslraeiou", k=6))
        rows[stem] = forms
    header = ["lexeme", "singular", "plural", "dative", "locative", "negative"]
    return "".join("\t".join(row) + "\n" for row in [header, *[[s, *f] for s, f in rows.items()]])


def paradigm(stem):
    a = "a" if set(stem) & set("aou") else "e"
    dative = stem + "j" + a if stem[-1] in "aeiou" else stem[:-1] + stem[-1].replace("k", "g") + a
    return [
        stem,
        f"{stem}l{a}r",
        dative,
        stem + ("t" if stem[-1] in "ptks" else "d") + a,
        "mo" + stem,
    ]
