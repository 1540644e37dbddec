"""Programs on which Rosette's answer misleads, and the answers that they should get."""

from dataclasses import dataclass
from typing import Annotated

import pytest
from annotated_types import Interval, Len

import solverlang as sl


def test_assume_then_assert():
    def claim(x: int):
        sl.assume(x > 0)
        assert x > 0

    assert sl.verify(claim).status == "proved"


def test_assert_then_assume():
    def claim(x: int):
        assert x > 0
        sl.assume(x > 0)

    assert sl.verify(claim).counterexample["x"] <= 0


def test_partial_operations():
    def divides(x: int, y: int):
        return x // y

    def indexes(x: int):
        return [1, 2, 3][x]

    assert sl.verify(divides).counterexample["y"] == 0
    assert isinstance(sl.verify(indexes).error, IndexError)


def one_arm(b: bool):
    return 1 + "text" if b else 2


def test_a_type_error_in_one_arm_is_reported_with_its_line():
    result = sl.verify(one_arm)
    assert isinstance(result.error, TypeError) and result.line.text.startswith("return 1 +")


def test_a_type_error_under_solve_is_raised():
    with pytest.raises(TypeError, match="unsupported operand"):
        sl.solve(one_arm)


def test_contradictions_neither_leak_nor_prove():
    def contradictory(x: int):
        sl.assume(x > 0)
        sl.assume(x < 0)
        raise AssertionError

    def false():
        raise AssertionError

    result = sl.verify(contradictory)
    assert result.status == "unknown" and "contradict" in result.reason
    assert sl.verify(false).status == "refuted"


def test_a_dict_write_is_guarded():
    def claim(b: bool):
        table = {}
        if b:
            table["key"] = 1
        assert ("key" in table) == b

    assert sl.verify(claim).status == "proved"


def test_an_early_return_is_guarded():
    def escape(b):
        if b:
            return 1
        return 2

    def claim(b: bool):
        assert escape(b) == 1

    assert sl.verify(claim).counterexample == {"b": False}


def test_a_handler_runs_under_the_guard():
    def claim(b: bool):
        try:
            if b:
                raise ValueError
            handled = False
        except ValueError:
            handled = True
        assert handled == b

    assert sl.verify(claim).status == "proved"


def test_an_input_is_never_chosen_like_a_hole():
    def sketch(x: int):
        assert x == sl.hole(int)

    assert sl.synthesize(sketch).status == "impossible"


def test_a_hole_cannot_narrow_the_precondition():
    def sketch(x: Annotated[int, Interval(ge=0, le=200)]):
        sl.assume(x > sl.hole(int))
        assert x > 100

    assert sl.synthesize(sketch).status == "impossible"


def test_there_is_no_global_width():
    def wraps(x: sl.bitvec(4, signed=True)):
        assert x + 1 < x

    def never(x: int):
        assert x + 1 < x

    assert sl.solve(wraps).values == {"x": 7}
    assert sl.solve(never).status == "unsat"


def test_models_are_total():
    def anything(x: Annotated[int, Interval(ge=3)], ys: Annotated[list[bool], Len(2, 2)]):
        pass

    assert sl.solve(anything).values == {"x": 3, "ys": [False, False]}


def test_immutable_boxes_merge():
    @dataclass(frozen=True)
    class Box:
        content: object

    def claim(b: bool, x: int):
        box = Box(Box(x)) if b else Box(1)
        assert box.content == (Box(x) if b else 1)

    assert sl.verify(claim).status == "proved"
