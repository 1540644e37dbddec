"""`synthesize` on grammars, against brute force and on each of its methods."""

import itertools
import random
from typing import Annotated

import pytest
from annotated_types import Interval
from pairs import Digit, Expr, pairs
from support import both_solvers

import solverlang as sl
from solverlang import testing
from solverlang.grammars import inflection
from solverlang.grammars.arithmetic import arithmetic
from solverlang.grammars.bitvector import bitvector, words
from solverlang.grammars.boolean import boolean
from solverlang.grammars.lists import list_to_number, lists
from solverlang.grammars.strings import strings

Number = Annotated[int, sl.Nonterminal("Number")]
Test = Annotated[bool, sl.Nonterminal("Test")]
SOUNDS = {"a": frozenset(["VOICED"]), "t": frozenset(["UNVOICED", "STOP"])}
SHIPPED = {
    "arithmetic": arithmetic,
    "bitvector": words(8),
    "boolean": boolean,
    "lists": lists,
    "strings": strings,
    "inflection": inflection.inflection(2, SOUNDS, 3),
}


@pytest.mark.parametrize("name", SHIPPED)
def test_every_reading_of_a_shipped_grammar_agrees(name):
    testing.check_agreement(
        SHIPPED[name],
        examples=8 if name == "strings" else 25,
        depth=5 if name in ("inflection", "strings") else 3,
    )


def minus(a: Number, b: Number) -> Number:
    return a - b


def modulo(a: Number, b: Number) -> Number:
    return a % b


def either(test: Test, a: sl.Lazy[Number], b: sl.Lazy[Number]) -> Number:
    return a() if test else b()


def inverse(a: Number) -> Number:
    return 12 // a


def digits(a: Number) -> Number:
    return len(str(a))


def positive(a: Number) -> Test:
    return a > 0


def number(value: sl.Hole[Annotated[int, Interval(ge=1, le=3)]]) -> Number:
    return value


def every_program(grammar, nonterminal, depth):
    for rule in grammar:
        if rule.nonterminal == nonterminal and depth > 0:
            parts = [
                list(
                    every_program(grammar, s.nonterminal, depth - 1)
                    if s.is_child
                    else s.type.values()
                )
                for s in rule.slots
            ]
            yield from (sl.Program(grammar, rule, row) for row in itertools.product(*parts))


def outputs(program, inputs):
    try:
        return [program(x=x) for x in inputs]
    except ZeroDivisionError:
        return None


@pytest.mark.parametrize("method", ["enumerate", "solver"])
@pytest.mark.parametrize("seed", range(16))
def test_shortest_and_impossible_are_those_of_brute_force(method, seed):
    generator = random.Random(seed)
    grammar = sl.Grammar(start=Number)
    grammar.add_input("x", Number)
    for rule in (
        generator.choice([minus, modulo, either]),
        generator.choice([inverse, digits]),
        positive,
        number,
    ):
        grammar.rule(weight=generator.choice([1, 1, 3]))(rule)
    inputs = generator.sample(range(-3, 12), 3)
    behaviours = [
        (outputs(program, inputs), program.bits) for program in every_program(grammar, "Number", 3)
    ]
    wanted = (
        generator.choice([found for found, _ in behaviours if found]) if seed % 4 else [5, -7, 11]
    )
    least = min((bits for found, bits in behaviours if found == wanted), default=None)
    found = sl.synthesize(
        grammar,
        examples=[({"x": x}, y) for x, y in zip(inputs, wanted, strict=True)],
        depth=3,
        method=method,
    )
    assert found.status == ("impossible" if least is None else "found")
    assert least is None or (found.program.bits >= least - 1e-9 and found.program.depth <= 3)
    assert least is None or found.shortest or method == "solver"
    assert not found.shortest or found.program.bits == pytest.approx(least)


@both_solvers
def test_the_pairs_examples(solver):
    def spec(program, x: Digit):
        assert program(x=x)[1] == 2 * x + 1

    found = sl.synthesize(pairs, examples=[({"x": 1}, (1, 3)), ({"x": 4}, (4, 9))], solver=solver)
    assert found.program(x=7) == (7, 15) and found.shortest
    assert sl.synthesize(pairs, spec=spec, solver=solver).program(x=7)[1] == 15
    assert sl.synthesize(pairs, spec=spec, depth=3, solver=solver).status == "impossible"


@both_solvers
def test_a_specification_over_words(solver):
    def spec(program, x: sl.UInt32, y: sl.UInt32):
        assert program(x=x, y=y) == (sl.UInt64(x) + sl.UInt64(y)) // 2

    found = sl.synthesize(bitvector, spec=spec, solver=solver)
    assert found.program(x=2**32 - 1, y=2**32 - 3) == 2**32 - 2


def test_the_solver_finds_constants():
    found = sl.synthesize(
        bitvector,
        examples=[({"x": x}, x ^ 0xDEADBEEF) for x in (987654, 77777, 2**31 + 5, 123456789)],
        method="solver",
    )
    assert found.method == "the solver" and found.program(x=0) == 0xDEADBEEF

    def spec(program, x: int):
        assert program(x=x) - x == 617 * 2 + x % 1

    assert sl.synthesize(arithmetic, spec=spec).program(x=1) == 1235


def test_relations_and_preconditions():
    def largest(program, x: int, y: int, z: int):
        result = program(x=x, y=y, z=z)
        assert result >= x and result >= y and result >= z and result in (x, y, z)

    def quotient(program, x: Digit, y: Digit):
        sl.assume(y != 0)
        assert 0 <= x - program(x=x, y=y) * y < y

    def nothing(program, x: int, y: int):
        assert program(x=x) == x and program(x=x) != x + y * 0

    assert sl.synthesize(arithmetic, spec=largest).program(3, 9, 4) == 9
    assert str(sl.synthesize(arithmetic, spec=quotient).program) == "(x // y)"
    assert sl.synthesize(arithmetic, spec=nothing, timeout=5).status == "impossible"


def test_decision_trees():
    def wanted(x, y):
        return x * x + y if x % 2 == 0 else y - x - 1 if x <= y else x * y

    generator = random.Random(0)
    rows = [(generator.randint(-20, 20), generator.randint(-20, 20)) for _ in range(300)]
    found = sl.synthesize(
        arithmetic, examples=[({"x": x, "y": y}, wanted(x, y)) for x, y in rows[:200]]
    )
    assert found.method == "decision tree" and not found.shortest
    assert sum(found.program(x=x, y=y) == wanted(x, y) for x, y in rows[200:]) >= 95


def test_strings_and_lists():
    people = ["ada lovelace", "alan turing", "grace hopper", "john backus"]
    found = sl.synthesize(
        strings,
        examples=[
            ({"text": name}, f"{name.split()[1].capitalize()}, {name[0].upper()}.")
            for name in people
        ],
    )
    assert found.program(text="edsger dijkstra") == "Dijkstra, E."
    rows = [[3, -1, 4, 1], [5, 9, -2, 6, 5], [-3, 8], [2, 7, 1, -8, 2]]
    doubled = sl.synthesize(
        lists, examples=[({"xs": xs}, sorted(2 * x for x in xs if x > 0)) for xs in rows]
    )
    assert doubled.program(xs=[9, -9, 2]) == [4, 18]
    assert (
        sl.synthesize(
            list_to_number, examples=[({"xs": xs}, sorted(xs)[1]) for xs in rows]
        ).program(xs=[7, 5, 6])
        == 6
    )


def test_integers_do_not_overflow():
    found = sl.synthesize(
        arithmetic, examples=[({"x": x}, x * x * x) for x in (2**40, -(2**33) + 1, 3**50)]
    )
    assert found.program(x=5) == 125


def test_a_rule_that_rebinds_goes_to_the_solver():
    grammar = pairs.copy(start=Expr).without("constant")

    @grammar.rule
    def twice(body: sl.Lazy[Expr], x: sl.Input[Digit]) -> Expr:
        return body(x=body())

    found = sl.synthesize(grammar, examples=[({"x": 1}, 16), ({"x": 2}, 32)])
    assert found.method == "the solver" and found.program(x=3) == 48


@pytest.mark.parametrize("method", ["enumerate", "solver"])
def test_rules_may_change_their_arguments(method):
    Items = Annotated[list[int], sl.Nonterminal("Items")]
    grammar = sl.Grammar(start=Items)
    grammar.add_input("xs", Items)

    @grammar.rule
    def push(a: Items) -> Items:
        a.append(0)
        return a

    @grammar.rule
    def pop(a: Items) -> Items:
        a.pop()
        return a

    @grammar.rule
    def join(a: Items, b: Items) -> Items:
        return a + b

    found = sl.synthesize(
        grammar, examples=[({"xs": [3, 1]}, [3, 3, 1, 0])], depth=3, method=method
    )
    names = {}
    exec(found.program.to_python(), names)
    assert found.program(xs=[5, 6]) == [5, 5, 6, 0] == names["program"]([5, 6])


def test_returning_instead_of_asserting_or_paying_is_refused():
    def spec(program, x: Digit):
        return program(x=x) == 2 * x

    with pytest.raises(sl.InputError, match="assert it instead"):
        sl.synthesize(arithmetic, spec=spec)
    for method in ("enumerate", "joint"):
        with pytest.raises(sl.InputError, match="pay with sl.cost"):
            sl.learn(
                pairs, [(1, 2)], noise=lambda got, seen: 12 * (got != seen), depth=2, method=method
            )


def test_limits_are_not_proofs():
    generator = random.Random(0)
    examples = [({"x": generator.getrandbits(32)}, generator.getrandbits(32)) for _ in range(8)]
    assert "time-out" in sl.synthesize(bitvector, examples=examples, timeout=0.5).reason
    with sl.settings(memory=5):
        found = sl.synthesize(bitvector, examples=examples, method="enumerate")
    assert found.status == "unknown" and "5 MB" in found.reason


def test_bad_examples_are_explained():
    assert (
        "examples 1 and 2"
        in sl.synthesize(arithmetic, examples=[({"x": 1}, 1), ({"x": 1}, 2)]).reason
    )
    for examples, message in [
        ([(1, 2)], "must be a pair"),
        ([({"w": 1}, 2)], "the examples give w"),
        ([({"x": 1}, "a")], "the output of example 1 is 'a'"),
        ([], "give examples="),
    ]:
        with pytest.raises(sl.InputError, match=message):
            sl.synthesize(arithmetic, examples=examples)


def test_further_programs_and_what_tells_them_apart():
    listed = list(itertools.islice(sl.programs(arithmetic, examples=[({"x": 2}, 4)]), 4))
    assert [p.bits for p in listed] == sorted(p.bits for p in listed) and {
        p(x=2) for p in listed
    } == {4}
    for a, b in itertools.combinations(listed, 2):
        inputs = sl.distinguish(a, b)
        assert outputs(a, inputs.values()) != outputs(b, inputs.values())
    make = arithmetic.program
    x, zero = make("x"), make("constant", 0)
    rare = make("conditional", make("equal", x, make("constant", 98765)), zero, x)
    assert sl.distinguish(x, rare) == {"x": 98765}
    assert sl.distinguish(x, make("add", x, zero)) is None
    assert len(list(sl.programs(boolean))) == 256
