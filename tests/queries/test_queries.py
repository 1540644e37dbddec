"""verify, solve and optimisation, on both required solvers."""

import enum
import itertools
import math
import random
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Literal

import pytest
from annotated_types import Ge, Interval, Len, MaxLen, MultipleOf, Predicate
from support import both_solvers

import solverlang as sl

Digit = Annotated[int, Interval(ge=0, le=9)]


def midpoint_is_between(low: sl.Int32, high: sl.Int32) -> None:
    sl.assume(0 <= low <= high)
    assert low <= (low + high) // 2 <= high


@both_solvers
def test_a_counterexample_is_plain_and_replayed(solver):
    result = sl.verify(midpoint_is_between, solver=solver)
    assert result.status == "refuted"
    assert type(result.counterexample["low"]) is sl.Int32
    assert isinstance(result.error, AssertionError) and result.line.text.startswith("assert low <=")
    assert (
        "low = " in str(result)
        and "Traceback" in str(result)
        and "midpoint_is_between" in result.traceback
    )


@both_solvers
def test_proofs(solver):
    def safe_midpoint(low: sl.Int16, high: sl.Int16):
        sl.assume(0 <= low <= high)
        assert low <= low + (high - low) // 2 <= high

    def sorting(xs: Annotated[list[int], MaxLen(4)]):
        ys = sorted(xs)
        assert all(a <= b for a, b in itertools.pairwise(ys)) and sum(ys) == sum(xs)

    def loop_ends(n: int):
        sl.assume(0 <= n <= 20)
        assert 2 * sum(range(n + 1)) == n * (n + 1)

    def text(s: Annotated[str, MaxLen(3)], t: str):
        assert (s + t).startswith(s) and s[::-1][::-1] == s

    def fractions(a: Annotated[Fraction, Ge(0)], b: Fraction):
        assert math.floor(a + b) >= math.floor(b)

    def congruence(f: Callable[[int], int], a: int, b: int):
        assert a != b or f(a) == f(b)

    for claim in (safe_midpoint, sorting, loop_ends, text, fractions, congruence):
        assert sl.verify(claim, solver=solver).status == "proved", claim


@both_solvers
def test_floats_are_not_reals(solver):
    def reflexive(x: float):
        assert x == x

    def grows(x: Annotated[float, Interval(ge=0, le=1e300)]):
        assert x + 1 > x

    assert math.isnan(sl.verify(reflexive, solver=solver).counterexample["x"])
    assert sl.verify(grows, solver=solver).counterexample["x"] >= 2**53


@both_solvers
def test_unknown_functions_and_quantifiers(solver):
    def injective(f: Callable[[int], int], a: int, b: int):
        assert a == b or f(a) != f(b)

    def above_all(bound: int):
        assert sl.forall(lambda d: d < bound, Digit) and sl.exists(
            lambda n: 2 * n == bound + 1, int
        )
        assert bound < 13

    def no_largest(x: int):
        assert sl.exists(lambda y: y > x, int)

    found = sl.verify(injective, solver=solver).counterexample
    assert found["f"](found["a"]) == found["f"](found["b"])
    assert sl.solve(above_all, solver=solver).values == {"bound": 11}
    assert sl.verify(no_largest, solver=solver).status == "proved"
    assert not sl.forall(lambda n: n * 2 != 14, int)


@both_solvers
def test_the_unroll_bound_is_its_own_outcome(solver):
    def counts(n: Annotated[int, Ge(0)]):
        total = 0
        while total < n:
            total += 1
        assert total == n

    def down(n):
        return 0 if n <= 0 else down(n - 1)

    def recurs(n: int):
        assert down(n) == 0

    @sl.lift(unroll=3)
    def short(n: Digit):
        for _ in range(n):
            pass

    def far(n: Annotated[int, Ge(0)]):
        assert len(list(range(n))) == 30

    result = sl.verify(counts, solver=solver, unroll=12)
    assert (
        result.status == "unknown"
        and "unroll=12" in result.reason
        and "while total < n" in result.reason
    )
    assert "recursion" in sl.verify(recurs, solver=solver, unroll=8).reason
    assert "unroll=3" in sl.verify(short, solver=solver).reason
    assert sl.solve(far, solver=solver, unroll=12).status == "unknown"
    assert sl.solve(far, solver=solver).values == {"n": 30}


class Suit(enum.Enum):
    CLUBS = 1
    HEARTS = 2


@dataclass
class Card:
    suit: Suit
    rank: Annotated[int, Interval(ge=1, le=6), MultipleOf(2)] | Literal["ace"]


@pytest.mark.parametrize("solver", ["z3", "cvc5", "auto"])
def test_solutions_are_those_of_brute_force(solver):
    def hand(cards: Annotated[list[Card], MaxLen(2)], extra: set[Suit]):
        assert all(card.suit in extra or card.rank == "ace" for card in cards)

    cards = [Card(suit, rank) for suit in Suit for rank in (2, 4, 6, "ace")]
    hands = [list(row) for size in range(3) for row in itertools.product(cards, repeat=size)]
    subsets = [set(), {Suit.CLUBS}, {Suit.HEARTS}, set(Suit)]
    expected = [
        {"cards": h, "extra": s}
        for h in hands
        for s in subsets
        if all(c.suit in s or c.rank == "ace" for c in h)
    ]
    found = list(sl.solutions(hand, solver=solver))
    assert len(found) == len(expected) and all(values in found for values in expected)


def test_solutions_never_end_quietly_at_a_bound():
    def counts(n: Annotated[int, Ge(0)]):
        for _ in range(n):
            pass

    with pytest.raises(sl.Timeout, match="there may be more solutions"):
        list(sl.solutions(counts, unroll=4))


@both_solvers
def test_a_core_is_lines(solver):
    def impossible(x: int, y: int):
        assert x > y
        assert x + y == 10
        sl.assume(y > 5)
        assert x != 100
        assert x % 2 == 0

    result = sl.solve(impossible, solver=solver)
    assert result.status == "unsat"
    assert [line.text for line in result.core] == [
        "assert x > y",
        "assert x + y == 10",
        "sl.assume(y > 5)",
    ]


@both_solvers
def test_incremental_solving(solver):
    def ordered(x: Digit, y: Digit):
        assert x < y

    def large(x):
        assert x >= 8

    def third(y, z: Digit):
        assert z > y

    with sl.Problem(ordered, solver=solver) as problem:
        problem.push(large)
        assert problem.solve().values == {"x": 8, "y": 9}
        problem.push(third)
        assert [line.text for line in problem.solve().core] == [
            "assert x < y",
            "assert x >= 8",
            "assert z > y",
        ]
        problem.pop()
        assert problem.solve().values == {"x": 8, "y": 9}


@pytest.mark.parametrize("solver", ["z3", "cvc5", "auto"])
def test_optima_are_those_of_brute_force(solver):
    generator = random.Random(0)
    for _ in range(8):
        a, b, c, d, limit = (generator.randint(-5, 9) for _ in range(5))

        def program(x: Digit, y: Digit, p: bool, a=a, b=b, c=c, d=d, limit=limit):
            assert a * x + b * y <= limit or (p and x == y + 1)
            return c * x - y + (d if p else 0), max(x, y)

        values = []
        for row in itertools.product(range(10), range(10), (False, True)):
            try:
                values.append(program(*row))
            except AssertionError:
                continue
        assert sl.minimize(program, solver=solver).objective == min(values)
        result = sl.maximize(program, solver=solver)
        assert (result.status, result.objective, program(**result.values)) == (
            "optimal",
            max(values),
            max(values),
        )


@both_solvers
def test_other_objectives(solver):
    def signed(x: sl.Int8):
        return x * 3

    def free(x: int):
        assert x % 3 == 1
        return x

    def linear(x: Fraction, y: Fraction):
        assert x >= 0 and y >= 0 and 3 * x + y <= 2 and x + 2 * y <= 3
        return x + y

    def open_ended(x: Fraction):
        assert x < 1
        return x

    def none(x: Digit):
        assert x > 9
        return x

    assert sl.minimize(signed, solver=solver).objective == -128
    assert sl.maximize(signed, solver=solver).objective == 127
    assert sl.minimize(free, solver=solver).status == "unbounded"
    assert sl.maximize(linear, solver=solver).objective == Fraction(8, 5)
    assert sl.maximize(open_ended, solver=solver).status == "feasible"
    assert sl.minimize(open_ended, solver=solver).status == "unbounded"
    assert sl.minimize(none, solver=solver).status == "unsat"


def test_a_time_out_keeps_the_best_so_far():
    def factors(a: sl.UInt64, b: sl.UInt64, hard: bool):
        Wide = sl.bitvec(128)
        assert not hard or (a > 1 and b > 1 and Wide(a) * Wide(b) == 2**127 - 1)
        return hard

    result = sl.maximize(factors, timeout=4, solver="z3")
    assert (result.status, result.objective) == ("feasible", False) and "time-out" in result.reason


def test_what_cannot_be_lifted_names_the_line():
    def sine(x: float):
        assert math.sin(x) <= 1

    def chance(x: int):
        assert random.random() < 2

    def guarded_effect(x: int, tmp=sys.stderr):
        if x > 0:
            tmp.flush()

    def unreachable(x: Digit):
        if x * x == 2:
            math.sin(x * 0.1**x)

    for function, cause in [
        (sine, "@sl.model"),
        (chance, "another result each time"),
        (guarded_effect, "under a symbolic condition"),
    ]:
        with pytest.raises(sl.LiftError, match=rf"test_queries.py:\d+: .*{cause}"):
            sl.verify(function)
    assert sl.verify(unreachable).status == "proved"


def test_a_model_stands_in_for_c_code():
    @sl.model(math.copysign)
    def copysign(size, sign):
        return abs(float(size)) if sign >= 0 else -abs(float(size))

    def keeps_size(x: Annotated[int, Interval(ge=-1000, le=100_000)]):
        assert math.copysign(2, x) == 2

    assert sl.verify(keeps_size).counterexample["x"] < 0


def test_a_wrong_model_cannot_invent_a_counterexample():
    def identity(x):
        return x

    sl.model(identity)(lambda x: x + 1)

    def claim(x: int):
        assert identity(x) == x

    with pytest.raises(sl.ReplayError, match="in plain Python it returns None"):
        sl.verify(claim)


def test_bad_annotations_are_explained():
    def bare(x):
        pass

    def endless(xs: list[int]):
        pass

    def filtered(xs: Annotated[tuple[Digit, ...], Len(2, 2), Predicate(lambda xs: xs[0] < xs[1])]):
        assert xs[1] > 0

    with pytest.raises(sl.AnnotationError, match="parameter x of .* needs a type annotation"):
        sl.verify(bare)
    with pytest.raises(sl.AnnotationError, match=r"test_queries.py:\d+: xs: .*MaxLen"):
        sl.verify(endless)
    assert sl.verify(filtered).status == "proved"


def test_a_profile_names_the_costly_line():
    def mixing(x: sl.UInt32):
        for step in range(50):
            if x > step:
                x = x * x + step
        assert x != 7 or x == 7

    with sl.profile() as profile:
        sl.formula(mixing)
    by_text = {row.line.text: row for row in profile.lines}
    assert by_text["x = x * x + step"].terms >= 99 and by_text["if x > step:"].merges == 50
    assert "x = x * x + step" in str(profile)


def test_without_source_it_says_so(tmp_path):
    names = {}
    exec("def claim(x: int):\n    assert x", names)
    with pytest.raises(sl.LiftError, match="there is no source for claim"):
        sl.verify(names["claim"])


def test_an_edited_file_is_noticed(tmp_path):
    script = tmp_path / "edited.py"
    script.write_text(
        "import pathlib, solverlang as sl\n"
        "def claim(x: int):\n    assert x + 1 < x\n"
        "path = pathlib.Path(__file__)\n"
        "path.write_text(path.read_text().replace('1 < x', '1 > x', 1))\n"
        "sl.verify(claim)\n"
    )
    assert (
        "has changed since claim"
        in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    )


def test_in_ipython():
    shell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell()
    shell.run_cell("import solverlang as sl\ndef helper(x):\n    return -x if x < 0 else x")
    shell.run_cell(
        "%xmode Plain\ndef claim(x: sl.Int8):\n    assert helper(x) >= 0\nresult = sl.verify(claim)"
    ).raise_error()
    assert shell.user_ns["result"].counterexample == {"x": -128}


def test_a_function_that_would_check_nothing_is_refused():
    def predicate(x: int):
        return x > 0

    def generator(x: int):
        assert x > 0
        yield x

    with pytest.raises(sl.SolverlangError, match="assert it instead"):
        sl.solve(predicate)
    with pytest.raises(sl.SolverlangError, match="is a generator"):
        sl.verify(generator)


@both_solvers
def test_an_unknown_function_comes_back_callable(solver):
    def table(f: Callable[[int], int], top: int):
        assert f(3) == 40 and f(4) == -1 and top < 41
        assert sl.forall(lambda d: f(d) <= top, Digit)

    values = sl.solve(table, solver=solver).values
    assert (values["f"](3), values["f"](4), values["top"]) == (40, -1, 40)
