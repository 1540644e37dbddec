"""Programs written for the solver, on tensors, against their plain reading."""

import copy
import math
import random
from fractions import Fraction
from typing import Annotated

import pytest
import torch

import solverlang as sl
from solverlang import neural
from solverlang.grammars.arithmetic import arithmetic
from solverlang.grammars.bitvector import bitvector
from solverlang.neural import Layer

torch.set_num_threads(1)
Number = Annotated[float, sl.Nonterminal("Number")]
Both = Annotated[tuple[float, float], sl.Nonterminal("Both")]
reals = sl.Grammar(start=Number)
reals.add_input("x", Number)


@reals.rule
def constant(value: sl.Hole[float]) -> Number:
    return value


@reals.rule
def scale(by: sl.Hole[Fraction], a: Number) -> Number:
    return by * a


@reals.rule
def root(a: Number) -> Number:
    if a <= 0:
        return 0
    return math.sqrt(a)


@reals.rule
def larger(a: Number, b: Number) -> Number:
    return max(a, b)


@reals.rule
def ratio(a: Number, b: Number) -> Number:
    return a / b


@reals.rule
def both(a: Number, b: Number) -> Both:
    return a, b


def drawn(generator, nonterminal, depth):
    rules = arithmetic.alternatives[nonterminal]
    rule = generator.choice([r for r in rules if depth > 0 or not r.children] or rules[:2])
    parts = [
        drawn(generator, slot.nonterminal, depth - 1) if slot.is_child else generator.randint(-3, 5)
        for slot in rule.slots
    ]
    return arithmetic.program(rule.name, *parts)


@pytest.mark.parametrize("unit", [1, Fraction(1, 4)])
def test_random_programs_agree_with_plain_python(unit):
    generator, compared = random.Random(0), 0
    for _ in range(60):
        program, rows, wanted = drawn(generator, "Number", 3), [], []
        for _ in range(12):
            row = {name: generator.randint(-6, 6) * unit for name in "xyz"}
            try:
                wanted.append(float(program.run(row)))
            except ZeroDivisionError:
                continue
            rows.append(row)
        if rows:
            inputs = {n: torch.tensor([float(row[n]) for row in rows]).double() for n in "xyz"}
            assert Layer(program)(**inputs).tolist() == wanted, program
            compared += 1
    assert compared > 45


def test_holes_are_fitted_through_conditionals():
    make = reals.program
    program = make("larger", make("scale", 1, make("root", make("x"))), make("constant", 0.5))
    xs = torch.linspace(-2, 4, 90)
    layer = Layer(program)
    assert layer(xs).tolist() == pytest.approx([program(x=x) for x in xs.tolist()], abs=1e-6)
    wanted = (3 * xs.clamp(min=0).sqrt()).clamp(min=1.25)
    assert neural.train(copy.deepcopy(layer), neural.Task("fit", (xs, wanted))) < 0.1
    fitted = layer.fit({"x": xs}, 20 * wanted)
    assert (fitted(x=4.0), fitted(x=-1.0)) == pytest.approx((120, 25), rel=1e-4)
    assert torch.equal(copy.deepcopy(layer)(xs), layer(xs))


def test_one_tensor_holds_several_inputs_or_results():
    make = arithmetic.program
    difference = Layer(make("subtract", make("x"), make("z")))
    assert difference(torch.tensor([[5.0, 2], [1, 4]])).tolist() == [[3], [-3]]
    make = reals.program
    pair = Layer(make("both", make("x"), make("root", make("x"))))
    assert pair(torch.tensor([[4.0], [-1]])).tolist() == [[4, 2], [-1, 0]]


def test_what_has_no_value_or_no_reading_is_an_error():
    make = reals.program
    with pytest.raises(sl.InputError, match="no value at x=0"):
        Layer(make("ratio", make("constant", 1), make("x")))(torch.tensor([2.0, 0]))
    with pytest.raises(sl.GrammarError, match="cannot be a Layer"):
        Layer(bitvector.program("x"))
    grammar = arithmetic.copy()

    @grammar.rule
    def odd(x: sl.Input[int]) -> Annotated[int, sl.Nonterminal("Number")]:
        return x & 1

    with pytest.raises(sl.LiftError, match=r"test_layer.py:\d+.*\n\s+return x & 1"):
        Layer(grammar.program("odd"))
