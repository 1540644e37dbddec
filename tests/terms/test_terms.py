"""Hash-consing, simplification, finite cases and text."""

import gc
import itertools
import pickle
import random
import weakref

import pytest

from solverlang.terms import operators as ops
from solverlang.terms.build import add, apply, eq, integer, ite, le
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import Model, substitute
from solverlang.terms.sexpressions import parse
from solverlang.terms.smtlib_reader import Reader
from solverlang.terms.smtlib_writer import inline, literal
from solverlang.terms.sorts import BOOL, FLOAT, INT, STRING, bits_sort
from solverlang.terms.term import const, node, variable

BITS = bits_sort(3)
OPERATIONS = {
    BOOL: [
        ("not", BOOL),
        ("and or eq", BOOL, BOOL),
        ("eq le", INT, INT),
        ("eq bvule bvsle", BITS, BITS),
        ("ite", BOOL, BOOL, BOOL),
    ],
    INT: [("add sub mul div mod", INT, INT), ("ite", BOOL, INT, INT), ("from_bits", BITS)],
    BITS: [
        ("bvnot bvneg", BITS),
        ("bvand bvor bvxor bvadd bvsub bvmul bvshl bvashr", BITS, BITS),
        ("ite", BOOL, BITS, BITS),
        ("to_bits", INT),
    ],
}


def random_pair(generator, sort, names, depth):
    """The same random expression, as written and simplified."""
    if depth == 0 or generator.random() < 0.15:
        value = {
            BOOL: generator.random() < 0.5,
            INT: generator.randint(-2, 3),
            BITS: generator.choice([0, 1, 5, 7]),
        }[sort]
        leaf = generator.choice(
            [*[name for name in names if name.sort is sort], const(value, sort)]
        )
        return leaf, leaf
    choices, *sorts = generator.choice(OPERATIONS[sort])
    op = ops.OPERATORS[generator.choice(choices.split())]
    raw, simple = zip(
        *[random_pair(generator, part, names, depth - 1) for part in sorts], strict=True
    )
    indices = (3,) if op is ops.TO_BITS else ()
    return node(op, raw, indices), apply(op, *simple, indices=indices)


def test_simplifying_splitting_and_bounds_keep_the_meaning():
    generator = random.Random(1)
    names = [
        variable("p", BOOL),
        variable("q", BOOL),
        variable("n", INT, -2, 2),
        variable("b", BITS),
    ]
    models = [
        Model(dict(zip(names, row, strict=True)))
        for row in itertools.product([False, True], [False, True], range(-2, 3), (0, 3, 4, 7))
    ]
    for _ in range(500):
        raw, simple = random_pair(generator, generator.choice([BOOL, INT, BITS]), names, 4)
        cases = Finite().cases(simple)
        for model in models:
            assert model[simple] == model[raw], (raw, simple)
            assert raw.sort is not INT or simple.low <= model[raw] <= simple.high, simple
            assert cases is None or [value.value for guard, value in cases if model[guard]] == [
                model[raw]
            ]


def test_equal_terms_are_one_object_but_sorts_and_zeros_differ():
    x = variable("x", INT)
    assert add(x, integer(1)) is add(integer(1), x)
    assert variable("x", INT) is not x
    assert len({const(1, INT), const(True, BOOL), const(1.0, FLOAT), const(1, BITS)}) == 4
    assert const(0.0, FLOAT) is not const(-0.0, FLOAT)


def deep_term():
    x = term = variable("x", INT)
    for _ in range(15_000):
        term = apply(ops.SUB, x, apply(ops.MOD, term, integer(5)))
    return x, term


def test_deep_terms_pickle_print_and_substitute():
    x, term = deep_term()
    assert pickle.loads(pickle.dumps(term)) is term
    assert len(repr(term)) < 1000 and "nodes]" in repr(term)
    assert substitute(term, {x: integer(5)}) is integer(5)


def test_unused_terms_are_collected():
    reference = weakref.ref(deep_term()[1])
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("text", ['say "hi"', "\\u{41}", "é\n)", "𝔘"])
def test_text_stays_text(text):
    assert Reader().term(parse(literal(text, STRING))[0], {}, 1).value == text


def test_written_terms_read_back():
    x = variable("x", INT)
    term = eq(apply(ops.MUL, x, integer(-3)), apply(ops.MOD, x, integer(4)))
    assert Reader().term(parse(inline(term, {x: "x"}))[0], {"x": x}, 1) is term


@pytest.mark.parametrize("seed", range(20))
def test_sums_at_their_bounds_agree_with_arithmetic(seed):
    generator = random.Random(seed)
    names = [variable("n", INT, low, low + generator.randint(1, 2)) for low in (-1, 0, 2)]
    parts = [*names, ite(le(names[0], names[1]), integer(1), integer(0)), integer(3)]
    for _ in range(3):
        parts.append(total := add(parts[-1], generator.choice(parts[:4] + parts[5:])))
    for value in range(total.low - 1, total.high + 2):
        equal, at_most = eq(total, integer(value)), le(total, integer(value))
        for row in itertools.product(*[range(name.low, name.high + 1) for name in names]):
            model = Model(dict(zip(names, row, strict=True)))
            assert (model[equal], model[at_most]) == (model[total] == value, model[total] <= value)
