"""`learn` against brute force, and on more data than a solver can take."""

import itertools
import math
import random
from fractions import Fraction
from typing import Annotated

import numpy as np
import pytest
from annotated_types import Interval
from pairs import Expr, noise, pairs
from support import both_solvers

import solverlang as sl
from solverlang.grammars.arithmetic import arithmetic
from solverlang.tracer.primitives import metering

Number = Annotated[int, sl.Nonterminal("Number")]
Test = Annotated[bool, sl.Nonterminal("Test")]
Small = Annotated[int, Interval(ge=0, le=3)]
Priced = Annotated[int, Interval(ge=0, le=3), sl.Prior(lambda n: 1 + 0.7 * n)]


def plus(a: Number, b: Number) -> Number:
    return a + b


def quotient(a: Number, b: Number) -> Number:
    return a // b


def twice(a: Number) -> Number:
    return 2 * a


def either(test: Test, a: sl.Lazy[Number], b: sl.Lazy[Number]) -> Number:
    return a() if test else b()


def shifted(a: sl.Lazy[Number], x: sl.Input[Priced]) -> Number:
    return a(x=x + 1)


def odd(x: sl.Input[Priced]) -> Test:
    return x % 2 == 1


def flag(p: sl.Input[bool]) -> Test:
    return p


def number(value: sl.Hole[Small]) -> Number:
    return value


def priced(value: sl.Hole[Priced]) -> Number:
    return 3 * value


def the_input(x: sl.Input[Priced]) -> Number:
    return x


def dear(a: Number) -> Number:
    sl.cost(0.25 if a > 1 else 2)
    return 2 * a


def flat(output, observed):
    if output != observed:
        sl.cost(4.5)


def graded(output, observed):
    sl.assume(abs(output - observed) <= 3)
    sl.cost(abs(output - observed) * 1.5)


def all_programs(grammar, nonterminal, depth):
    for rule in grammar:
        if rule.nonterminal == nonterminal and depth > 0:
            parts = [
                list(
                    all_programs(grammar, s.nonterminal, depth - 1)
                    if s.is_child
                    else s.type.values()
                )
                for s in rule.slots
            ]
            yield from (grammar.program(rule.name, *row) for row in itertools.product(*parts))


def brute_force(grammar, observations, noise, depth):
    types = grammar.inputs
    inputs = [
        dict(zip(types, row, strict=True))
        for row in itertools.product(*[t.values() for t in types.values()])
    ]

    def bits(program, given, observed):
        with metering() as meter:
            try:
                noise(program(**given), observed) if noise else sl.assume(
                    program(**given) == observed
                )
            except (sl.Excluded, ZeroDivisionError):
                return math.inf
        return meter[0] + sum(types[name].bits(value) for name, value in given.items())

    totals = (
        p.bits + sum(min(bits(p, given, o) for given in inputs) for o in observations)
        for p in all_programs(grammar, "Number", depth)
    )
    return min(totals)


@pytest.mark.parametrize("solver", ["z3", "cvc5", "auto"])
@pytest.mark.parametrize("seed", range(14))
def test_equals_brute_force(solver, seed):
    generator = random.Random(seed)
    grammar = sl.Grammar(start=Number)
    branching = generator.choice([plus, quotient, either])
    for rule in [
        branching,
        generator.choice([twice, shifted]),
        generator.choice([odd, flag]),
        generator.choice([number, priced]),
        the_input,
    ]:
        grammar.rule(weight=generator.choice([1, 1, 2, 5]))(rule)
    observations = [generator.choice([0, 2, 3, 4, 6, 7, 9]) for _ in range(generator.randint(2, 7))]
    model = generator.choice([flat, graded, None])
    expected = brute_force(grammar, observations, model, 3)
    fit = sl.learn(
        grammar,
        observations,
        noise=model,
        depth=3,
        solver=solver,
        method=generator.choice(["auto", "joint"]),
    )
    assert fit.status == ("impossible" if expected == math.inf else "optimal")
    assert fit.bits == pytest.approx(expected, abs=1e-4)


def stepped(output, observed):
    sl.cost(math.log2(1 + abs(output - observed)))  # which has no reading on arrays


@pytest.mark.parametrize("seed", range(12))
def test_listing_equals_brute_force_on_more_rows_than_its_sample(seed):
    generator = random.Random(seed)
    grammar = sl.Grammar(start=Number)
    for rule in [(plus, quotient)[seed % 2], (twice, shifted, dear)[seed % 3], number, the_input]:
        grammar.rule(weight=generator.choice([1, 2, 5]))(rule)
    observations = [*range(20, 150), *generator.choices([1, 3, 5, 7, 8], k=60)]
    model = (flat, stepped)[seed // 6]
    fit = sl.learn(grammar, observations, noise=model, depth=2 + (seed < 3), method="enumerate")
    assert fit.status == "optimal"
    assert fit.bits == pytest.approx(brute_force(grammar, observations, model, fit.depth))


@pytest.mark.parametrize("seed", range(8))
def test_a_listing_that_starts_again_equals_brute_force(seed):
    generator = random.Random(seed)
    grammar = sl.Grammar(start=Number)
    for rule, weight in (plus, 1), (dear, 0.5), (priced, 2), (the_input, 2):
        grammar.rule(weight=weight)(rule)
    observations = generator.choices([0, 2, 4, 6], k=12)
    fit = sl.learn(grammar, observations, noise=stepped, depth=2, method="enumerate")
    assert fit.bits == pytest.approx(brute_force(grammar, observations, stepped, 2))


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_what_a_rule_pays_tells_equal_programs_apart(method):
    grammar = sl.Grammar(start=Number)
    for rule, weight in (dear, 2), (twice, 1), (the_input, 1):
        grammar.rule(weight=weight)(rule)
    fit = sl.learn(grammar, [0, 2, 4, 6], depth=2, method=method)
    assert (fit.status, fit.program.rule.name) == ("optimal", "twice")


def test_large_constants_among_outliers():
    generator = random.Random(0)
    xs = np.array(generator.sample(range(-500, 500), 200))
    ys = np.where(np.arange(200) % 4, 517 * xs - 1234, xs % 89)
    fit = sl.learn(
        arithmetic.without("y", "z"),
        ys,
        inputs=[{"x": x} for x in xs],
        noise=lambda got, seen: sl.cost(24 * (got != seen)),
        depth=3,
    )
    assert fit.status == "feasible" and fit.program(x=2**70) == 517 * 2**70 - 1234
    assert {type(inputs["x"]) for inputs in fit.inputs} == {int}


def test_rows_of_an_array_are_read_as_the_grammars_tuples():
    data = [(1, 3), (4, 9), (7, 15)]
    assert sl.learn(pairs, np.array(data), depth=4).bits == sl.learn(pairs, data, depth=4).bits


@both_solvers
def test_the_pairs_example(solver):
    fit = sl.learn(
        pairs, [(1, 3), (4, 9), (7, 15), (9, 19), (3, 40)], noise=noise, depth=4, solver=solver
    )
    assert fit.status == "optimal" and fit.program(x=5) == (5, 11)
    assert fit.inputs == [{"x": x} for x in (1, 4, 7, 9, 3)]
    assert fit.bits == pytest.approx(5 * math.log2(3) + math.log2(3) + 6 * math.log2(10) + 12)


def planted(count, seed=0):
    generator = random.Random(seed)
    xs = [generator.randrange(10) for _ in range(count)]
    return xs, [
        (x, 2 * x + 3)
        if generator.random() > 0.2
        else (generator.randrange(50), generator.randrange(50))
        for x in xs
    ]


@pytest.mark.parametrize("method", ["auto", "hybrid", "ransac"])
def test_large_noisy_data(method):
    fit = sl.learn(pairs, planted(3000)[1], noise=noise, depth=4, method=method)
    assert fit.status == "optimal" if method == "auto" else fit.status == "feasible" and fit.reason
    assert {fit.program(x=x) for x in range(10)} == {(x, 2 * x + 3) for x in range(10)}
    explained = sl.explain(fit.program, planted(3000)[1], noise=noise)
    assert fit.program.bits + sum(e.bits for e in explained) == pytest.approx(fit.bits)


def test_known_inputs_cost_nothing():
    xs, observations = planted(60)
    fit = sl.learn(pairs, observations, inputs=[{"x": x} for x in xs], noise=noise, depth=4)
    wrong = sum(
        a != b
        for x, seen in zip(xs, observations, strict=True)
        for a, b in zip(seen, (x, 2 * x + 3), strict=True)
    )
    assert fit.status == "optimal" and fit.bits == pytest.approx(fit.program.bits + 12 * wrong)


def test_without_a_depth_it_deepens_until_nothing_deeper_can_win():
    fit = sl.learn(pairs, [(1, 2), (4, 8), (7, 14)])
    assert (fit.status, fit.depth, str(fit.program)) == ("optimal", None, "(x, (x + x))")


def test_a_time_out_gives_the_best_so_far():
    fit = sl.learn(
        pairs,
        [(n, n * n + 50) for n in range(4)],
        noise=lambda got, seen: sl.cost(500 * (got != seen)),
        timeout=4,
    )
    assert fit.status == "feasible" and "time-out" in fit.reason and fit.program is not None


def test_hints_prove_nothing_unless_complete():
    def first(observation):
        return [{"x": min(observation[0], 9)}]

    data = [(1, 3), (4, 9), (7, 15)]
    assert sl.learn(pairs, data, depth=4, hints=sl.Hints(first)).status == "feasible"
    assert sl.learn(pairs, data, depth=4, hints=sl.Hints(first, complete=True)).status == "optimal"
    assert sl.learn(pairs, data, depth=2, hints=sl.Hints(first)).status == "unknown"
    with pytest.raises(sl.InputError, match="the candidate x must be int from 0 to 9"):
        sl.learn(pairs, data, depth=4, hints=sl.Hints(lambda _: [{"x": 10}]))


@both_solvers
def test_unbounded_inputs_and_real_costs(solver):
    line = sl.Grammar(start=Expr)

    @line.rule
    def scaled(
        n: sl.Input[Annotated[int, sl.Prior(lambda n: Fraction(abs(n), 4))]],
        factor: sl.Hole[Annotated[int, Interval(ge=1, le=8)]],
    ) -> Expr:
        return sum([n if step < factor else 0 for step in range(8)])

    def distance(output, observed):
        sl.cost(Fraction(5) * abs(output - observed))

    fit = sl.learn(line, [70, 700, -14, 36], noise=distance, depth=1, solver=solver)
    assert fit.status == "optimal" and fit.program.parts == (7,)


def test_a_mistake_in_the_noise_model_is_not_an_unexplained_observation():
    def wrong(output, observed):
        if output[0] != observed.first:
            sl.cost(3)

    with pytest.raises(sl.SolverlangError, match=r"test_learn.py:\d+: AttributeError"):
        sl.learn(pairs, [(1, 2)], noise=wrong, depth=2)


def test_large_constants_under_small_errors():
    generator = random.Random(0)
    xs = generator.sample(range(-99, 99), 120)
    fit = sl.learn(
        arithmetic.only("x", "constant", "add", "multiply"),
        [17 * x + 240 + generator.choice([-2, -1, 0, 1, 2]) for x in xs],
        inputs=[{"x": x} for x in xs],
        noise=lambda got, seen: sl.cost(abs(got - seen)),
        depth=3,
        timeout=6,
    )
    assert abs(fit.program(x=1000) - 17_240) <= 1
