"""The tests that every back end must pass."""

import itertools
import math
import random
from fractions import Fraction
from typing import Any

from solverlang.deadline import Deadline
from solverlang.errors import SolverError
from solverlang.solvers.session import Session, check
from solverlang.terms import operators as ops
from solverlang.terms.build import all_of, eq, integer, le, not_, or_
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import BOOL, FLOAT, INT, REAL, STRING, Sort, bits_sort
from solverlang.terms.term import Term, const, node, variable

_BITS = bits_sort(4)
_SAMPLES: dict[Sort, list[Any]] = {
    BOOL: [False, True],
    INT: [-7, -2, -1, 0, 1, 2, 5, 97],
    REAL: [Fraction(-7, 2), Fraction(0), Fraction(1, 3), Fraction(2)],
    _BITS: list(range(16)),
    STRING: ["", "a", "ab", "ba", "12", 'q"\\u{41}', "é"],
    FLOAT: [0.0, -0.0, 1.5, -2.5, 0.1, 1e308, math.inf, math.nan],
}
_SIGNATURES: list[tuple[str, tuple[Sort, ...], tuple[int, ...]]] = [
    ("not", (BOOL,), ()),
    ("and or eq", (BOOL, BOOL), ()),
    ("ite", (BOOL, INT, INT), ()),
    ("eq add sub mul div mod le", (INT, INT), ()),
    ("add sub mul ratio le", (REAL, REAL), ()),
    ("to_real digits from_code", (INT,), ()),
    ("floor", (REAL,), ()),
    ("bvnot bvneg from_bits bits_to_float", (_BITS,), ()),
    (
        "eq bvand bvor bvxor bvadd bvsub bvmul bvudiv bvurem bvsdiv bvsrem bvsmod",
        (_BITS, _BITS),
        (),
    ),
    ("bvshl bvlshr bvashr bvule bvsle", (_BITS, _BITS), ()),
    ("extract", (_BITS,), (2, 1)),
    ("zero_extend sign_extend", (_BITS,), (3,)),
    ("to_bits", (INT,), (4,)),
    ("length parse to_code", (STRING,), ()),
    ("eq concat contains prefix suffix string_le", (STRING, STRING), ()),
    ("substring", (STRING, INT, INT), ()),
    ("find", (STRING, STRING, INT), ()),
    ("replace", (STRING, STRING, STRING), ()),
    ("fneg fabs fsqrt ffloor is_nan is_infinite", (FLOAT,), ()),
    ("eq fadd fsub fmul fdiv feq fle flt", (FLOAT, FLOAT), ()),
]
_SECONDS = 30.0


def _unknown(value: Any, sort: Sort, bounded: bool) -> Term:
    if not bounded or sort not in (INT, STRING):
        return variable("x", sort)
    return (
        variable("x", INT, value - 3, value + 3)
        if sort is INT
        else variable("x", STRING, 0, len(value) + 1)
    )


def _check_operator(
    solver: str,
    op: ops.Operator,
    sorts: tuple[Sort, ...],
    indices: tuple[int, ...],
    most: int,
    bounded: bool,
) -> None:
    rows = list(itertools.product(*[_SAMPLES[sort] for sort in sorts]))
    pins: list[Term] = []
    results: dict[Term, Term] = {}
    for row in random.Random(op.name).sample(rows, min(most, len(rows))):
        names = tuple(
            [_unknown(value, sort, bounded) for value, sort in zip(row, sorts, strict=True)]
        )
        pins += [
            node(ops.EQ, (name, const(value, name.sort)))
            for name, value in zip(names, row, strict=True)
        ]
        term = node(op, names, indices)
        results[term] = const(Model(dict(zip(names, row, strict=True)))[term], term.sort)
    right = all_of(eq(term, expected) for term, expected in results.items())
    answer = check(solver, Deadline(_SECONDS), *pins, right)
    assert not answer.unsat, f"{solver} disagrees with the meaning of {op.name}"
    assert answer.model is None or all(answer.model[pin] for pin in pins), (
        f"{solver} gave a wrong model for {op.name}"
    )
    assert check(solver, Deadline(_SECONDS), *pins, not_(right)).model is None, (
        f"{solver} allows a wrong result of {op.name}"
    )


def _check_protocol(solver: str) -> None:
    a, b, c = (variable(name, BOOL) for name in "abc")
    with Session(solver, [or_(a, b)]) as session:
        model = session.check(Deadline(_SECONDS), [not_(a)]).model
        assert model is not None and model[b] and not model[a], (
            "a model must satisfy the assumptions"
        )
        answer = session.check(Deadline(_SECONDS), [not_(a), c, not_(b)])
        assert answer.unsat and {not_(a), not_(b)} <= set(answer.core), (
            "a core must be unsatisfiable"
        )
        assert session.check(Deadline(_SECONDS)).model is not None, "assumptions must not persist"
        session.add(not_(a), not_(b))
        assert session.check(Deadline(_SECONDS)).unsat, "assertions must persist"


def _check_bounds(solver: str) -> None:
    x, y = variable("x", INT, 2, 5), variable("y", INT, 4, 9)
    assert check(
        solver, Deadline(_SECONDS), le(y, x), not_(le(x, integer(4))), not_(eq(x, integer(5)))
    ).unsat, "a variable's bounds must hold"


def check_backend(solver: str, *, samples: int = 40) -> None:
    """Raise AssertionError unless a solver follows the protocol and agrees on every operator.

    Operators of theories that it does not claim are skipped. `samples` is the number of
    argument rows for each; 256 covers all 4-bit values.
    """
    _check_protocol(solver)
    checks: list[Any] = [(_check_bounds, solver)]
    for names, sorts, indices in _SIGNATURES:
        for name, bounded in itertools.product(
            names.split(), (False, True) if {INT, STRING} & set(sorts) else (False,)
        ):
            checks.append(
                (
                    _check_operator,
                    solver,
                    ops.OPERATORS[name],
                    sorts,
                    indices,
                    samples if _BITS in sorts else min(samples, 12),
                    bounded,
                )
            )
    for function, *arguments in checks:
        try:
            function(*arguments)
        except SolverError as error:
            if "does not support" not in str(error):
                raise
