"""Holes in ordinary functions."""

from typing import Annotated

import pytest
from annotated_types import Interval
from pairs import Digit, Expr, pairs
from support import both_solvers

import solverlang as sl

sums = pairs.copy(start=Expr)


def times_ten(x: sl.UInt16) -> sl.UInt16:
    return (x << sl.hole(sl.UInt16)) + (x << sl.hole(sl.UInt16))  # two holes on one line


def is_times_ten(program, x: sl.UInt16):
    assert program(x) == 10 * x


def run(source, name, *args):
    names = {"sl": sl, "Digit": Digit}
    exec(source, names)
    return names[name](*args)


@both_solvers
def test_the_result_is_callable_and_prints_as_the_function(solver):
    done = sl.synthesize(times_ten, spec=is_times_ten, solver=solver).program
    assert done(sl.UInt16(7)) == 70 == run(str(done), "times_ten", sl.UInt16(7))
    assert "sl.hole" not in str(done) and "# two holes on one line" in str(done)

    def still_holds(x: sl.UInt16):
        is_times_ten(done, x)

    assert sl.verify(still_holds, solver=solver).status == "proved"


@both_solvers
def test_a_hole_in_a_loop_is_one_hole(solver):
    def triangle(n: Digit):
        total = 0
        for step in range(n):
            total += 2 * sl.choose(step - 1, step + 1, n) + sl.hole(
                Annotated[int, Interval(ge=-3, le=3)]
            )
        assert total == n * n + 4 * n - sl.choose(0, 1)
        return total

    done = sl.synthesize(triangle, solver=solver).program
    assert "2 * (step + 1) + 3" in str(done) and done(3) == 21


@both_solvers
def test_grammar_holes_are_filled_with_the_shortest(solver):
    def sketch(a: int, b: int):
        return b * sl.expression(sums, x=a - 1, depth=3)

    examples = [({"a": a, "b": b}, b * (2 * a + 3)) for a, b in [(1, 2), (5, 1), (7, 3)]]
    found = sl.synthesize(sketch, examples=examples, solver=solver)
    assert found.shortest and found.program(10, 2) == 46 == run(str(found.program), "sketch", 10, 2)


def offset():
    return sl.hole(Digit)


def test_holes_in_helpers_are_filled_and_printed():
    def sketch(x: int):
        assert x + offset() + offset() == x + 8

    assert "def offset():\n    return 4" in str(sl.synthesize(sketch).program)
    with pytest.raises(sl.SolverlangError, match="pass its function to sl.synthesize"):
        offset()


def test_a_vacuous_specification_is_reported():
    def spec(program, x: sl.UInt16):
        sl.assume(x > 5)
        sl.assume(x < 5)
        assert program(x) == 1

    found = sl.synthesize(times_ten, spec=spec)
    assert found.status == "unknown" and "contradict" in found.reason


def test_a_mistake_in_the_specification_is_raised():
    def spec(program, x: sl.UInt16):
        assert program(x)[0] == 1

    with pytest.raises(TypeError, match="not subscriptable"):
        sl.synthesize(times_ten, spec=spec)
