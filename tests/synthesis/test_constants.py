"""Constants that are read off the examples must also be right on inputs that were not shown."""

import random

import numpy as np
import pytest

import solverlang as sl
from solverlang.grammars.arithmetic import arithmetic
from solverlang.grammars.bitvector import words
from solverlang.grammars.strings import strings

NUMBERS = [
    lambda x, y, a, b: a * x - b,
    lambda x, y, a, b: x * y + b,
    lambda x, y, a, b: a * x + b * y + 11,
    lambda x, y, a, b: (x + 500) % a,
    lambda x, y, a, b: x * 9 // 5 + b,
]
WORDS = [
    lambda x, y, a: (x >> 5) ^ a,
    lambda x, y, a: x & a,
    lambda x, y, a: y | a,
    lambda x, y, a: (x | y) + a,
]


@pytest.mark.parametrize("seed", range(len(NUMBERS)))
def test_integers(seed):
    generator = random.Random(seed)
    a, b = generator.randint(30, 90), generator.randint(1000, 9000)
    rows = [{name: generator.randint(-999, 999) for name in "xy"} for _ in range(60)]
    cases = [(row, NUMBERS[seed](**row, a=a, b=b)) for row in rows]
    program = sl.synthesize(arithmetic, examples=cases[:12]).program
    assert all(program(**row) == output for row, output in cases)


@pytest.mark.parametrize("width", [20, 64])
@pytest.mark.parametrize("seed", range(len(WORDS)))
def test_words(seed, width):
    generator, Word = random.Random(seed), sl.bitvec(width)
    a = Word(generator.getrandbits(width))
    rows = [{name: Word(generator.getrandbits(width)) for name in "xy"} for _ in range(60)]
    cases = [(row, WORDS[seed](**row, a=a)) for row in rows]
    program = sl.synthesize(words(width), examples=cases[:20]).program
    assert all(program(**row) == output for row, output in cases)


def test_numpy_integers_do_not_overflow():
    examples = [({"x": x}, x * x) for x in np.array([3, 4, 9], np.int8)]
    assert sl.synthesize(arithmetic, examples=examples).program(x=np.int8(100)) == 10_000


def test_a_long_literal_among_letters_that_recur_by_chance():
    names = ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Jo Li"]
    cases = [({"text": n}, n.lower().replace(" ", ".") + "@example.org") for n in names]
    assert sl.synthesize(strings, examples=cases[:3]).program(**cases[3][0]) == cases[3][1]
