"""The numpy kernels, against constant folding."""

import itertools
import random

import numpy as np
import pytest

from solverlang.terms import batch
from solverlang.terms import operators as ops
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import INT, bits_sort
from solverlang.terms.term import node, variable


def agree(op, sort, values, indices=(), arity=2):
    names = tuple(variable("x", sort) for _ in range(arity))
    term, rows = node(op, names, indices), list(itertools.product(values, repeat=arity))
    (result,) = batch.kernel([term], names)(
        *[np.array(column, batch.dtype_of(sort)) for column in zip(*rows, strict=True)]
    )
    assert result.tolist() == [Model(dict(zip(names, row, strict=True)))[term] for row in rows], op


@pytest.mark.parametrize("width", [1, 4, 8, 13, 32, 33, 64])
def test_bit_vectors(width):
    generator, sort = random.Random(width), bits_sort(width)
    edges = [
        0,
        1,
        width - 1,
        width,
        1 << width - 1,
        (1 << width - 1) - 1,
        -1,
        *[generator.getrandbits(width) for _ in range(8)],
    ]
    values = range(1 << width) if width <= 4 else [value % (1 << width) for value in edges]
    for name, op in ops.OPERATORS.items():
        if name.startswith("bv") or name == "from_bits":
            agree(op, sort, values, arity=1 if name in ("bvnot", "bvneg", "from_bits") else 2)
    agree(ops.EXTRACT, sort, values, (width - 1, width // 2), 1)
    for op in (ops.ZERO_EXTEND, ops.SIGN_EXTEND) * (width < 60):
        agree(op, sort, values, (5,), 1)
    agree(ops.TO_BITS, INT, [-(2**40), -3, 0, 300], (width,), 1)


@pytest.mark.parametrize("values", [range(-7, 8), [-(2**61), -(2**31), 0, 3, 2**31 - 1, 2**61]])
def test_integers_never_overflow(values):
    for op in (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.MOD, ops.LE, ops.EQ):
        agree(op, INT, values)
