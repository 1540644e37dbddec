"""CPython as the oracle for the tracer."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from solverlang.queries.query import Query, start
from solverlang.solvers.registry import is_installed
from solverlang.terms.rewriting import Model, variables
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, REAL, STRING
from solverlang.types.decoding import Decoder

both_solvers = pytest.mark.parametrize("solver", ["z3", "cvc5"])
FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    0.1,
    3.5,
    1e300,
    -1e-310,
    2.0**53,
    math.inf,
    -math.inf,
    math.nan,
]
TEXTS = ["", "a", "b", "ab", "aba", " a", "a b", "-1", "12", "A,b", "é", "b ", ",", "+", "aa"]


def needs(solver):
    return pytest.param(
        solver, marks=pytest.mark.skipif(not is_installed(solver), reason="not installed")
    )


def samples(name):
    if name.sort is INT:
        low, high = max(name.low, -9), min(name.high, 9)
        return list(
            range(name.low, name.high + 1) if name.high - name.low < 20 else range(low, high + 1)
        )
    if name.sort is ATOM:
        return list(name.value.domain)
    if width := name.sort.width:
        edges = [
            0,
            1,
            2,
            3,
            7,
            (1 << width - 1) - 1,
            1 << width - 1,
            (1 << width) - 2,
            (1 << width) - 1,
        ]
        return list(range(1 << width)) if width <= 4 else edges
    fractions = [Fraction(n, d) for n in range(-5, 6) for d in (1, 2, 3)]
    return {BOOL: [False, True], FLOAT: FLOATS, STRING: TEXTS, REAL: fractions}[name.sort]


def _input_variables(value, found):
    if hasattr(value, "op"):
        found.update(dict.fromkeys(variables([value])))
    elif isinstance(value, dict):
        _input_variables([*value, *value.values()], found)
    elif isinstance(value, (list, tuple, set, frozenset)) or type(value).__name__ == "deque":
        for part in value:
            _input_variables(part, found)
    elif (
        not isinstance(value, type)
        and type(value).__module__ != "builtins"
        and not hasattr(value, "_value_")
    ):
        slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
        parts = [getattr(value, name, None) for name in slots if name != "halves"]
        _input_variables([*parts, *getattr(value, "__dict__", {}).values()], found)
    return list(found)


def shape(value):
    """Equal just when the values are the same, down to classes, order, and the sign of zero."""
    if isinstance(value, dict):
        return type(value).__name__, [shape(item) for item in value.items()]
    if isinstance(value, (set, frozenset)):
        return type(value).__name__, sorted(map(shape, value))
    if isinstance(value, (list, tuple)):
        return type(value).__name__, [shape(item) for item in value]
    return type(value).__name__, repr(value)


def assert_exact(function, most=400, **options):
    """The symbolic reading gives CPython's result or exception on many inputs."""
    query = Query(function, *start(options.get("solver"), 30, options.get("unroll")))
    run = query.run
    names = _input_variables(query.inputs, {})
    pools = [samples(name) for name in names]
    if math.prod(map(len, pools)) <= most:
        rows = itertools.product(*pools)
    else:
        generator = random.Random(0)
        rows = ([generator.choice(pool) for pool in pools] for _ in range(most))
    compared = 0
    for row in rows:
        model = Model(dict(zip(names, row, strict=True)))
        if any(model[ending.path.term] for ending in run.endings.excluded):
            continue
        values, plain = query.values(model), query.replay(model)
        stuck = [e for e in run.endings.unlifted + run.endings.unrolled if model[e.path.term]]
        assert not stuck, (values, stuck[0].cause, stuck[0].line)
        raised = [(e.cause, e.line) for e in run.endings.raised if model[e.path.term]]
        if plain.error is None:
            assert not raised and model[run.finished], (values, raised)
            assert shape(Decoder(model)(run.value)) == shape(plain.value), values
        else:
            assert [cause for cause, _ in raised] == [type(plain.error)], (
                values,
                plain.traceback,
                raised,
            )
            assert not model[run.finished], values
        compared += 1
    assert compared


def cases(namespace):
    """The module's functions whose names start with case_, as parameters of one test."""
    found = {name[5:]: case for name, case in namespace.items() if name.startswith("case_")}
    return pytest.mark.parametrize("function", found.values(), ids=found)
