"""Every operator on all 4-bit values, and the scalar builtins."""

import math
import operator
import random
from fractions import Fraction
from typing import Annotated

import pytest
from annotated_types import Interval, MaxLen
from support import assert_exact, cases

import solverlang as sl

Nibble = Annotated[int, Interval(ge=-8, le=7)]
U4, I4 = sl.bitvec(4), sl.bitvec(4, signed=True)
Text = Annotated[str, MaxLen(3)]
BINARY = [
    "add",
    "sub",
    "mul",
    "floordiv",
    "mod",
    "truediv",
    "lshift",
    "rshift",
    "and_",
    "or_",
    "xor",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
]
PAIRS = [
    (Nibble, Nibble),
    (U4, U4),
    (I4, I4),
    (U4, Nibble),
    (Nibble, I4),
    (I4, bool),
    (bool, U4),
    (bool, bool),
    (U4, I4),
]


def applying(name, left, right):
    def function(a: left, b: right):
        return getattr(operator, name)(a, b)

    return function


@pytest.mark.parametrize("name", BINARY)
def test_operator_on_all_four_bit_values(name):
    for left, right in PAIRS:
        assert_exact(applying(name, left, right))


@pytest.mark.parametrize("name", [name for name in BINARY if "shift" not in name])
def test_operator_on_other_numbers(name):
    kinds = [(Fraction, Fraction), (Fraction, int), (U4, Fraction)]
    if name not in ("floordiv", "mod"):
        kinds += [(float, float), (float, Nibble), (int, float), (Fraction, float)]
    for left, right in kinds:
        assert_exact(applying(name, left, right), most=150)


@pytest.mark.parametrize("constant", [-17, -4, -1, 0, 1, 2, 3, 4, 8, 16, 300, 2.5, Fraction(7, 2)])
def test_operators_with_a_constant(constant):
    def attempt(operation, a, b):
        try:
            return operation(a, b)
        except (ArithmeticError, ValueError, TypeError) as error:
            return type(error).__name__

    for kind in (Nibble, U4, I4):

        def function(a: kind):
            operations = [getattr(operator, name) for name in BINARY]
            return [(attempt(op, a, constant), attempt(op, constant, a)) for op in operations]

        assert_exact(function)


def case_unary(a: Nibble, u: U4, i: I4, b: bool):
    return (
        [(-x, +x, ~int(x), abs(x), bool(x), int(x), x**2, U4(x), sl.Int8(x)) for x in (a, u, i, b)],
        ~u,
        ~i,
    )


def case_unbounded_masks(a: int):
    return a & 6, a | 5, a ^ 3, a & -4, a >> 2, a << 3, a % 4, a // -3, 7 & a


def case_bounds_from_assumptions(a: int, b: int):
    sl.assume(-5 <= a < 9 and 0 <= b < 4)
    return a ^ b, a << b, a**b, a.bit_length(), a.bit_count()


def case_integer_functions(a: Nibble, b: Nibble):
    return (
        math.gcd(a, b),
        math.isqrt(abs(a)),
        math.prod([a, b]),
        pow(a, 3, 5),
        round(a),
        divmod(a, b),
        math.comb(abs(a), 2),
    )


def case_fractions(a: Fraction, n: Nibble):
    return (
        math.floor(a),
        math.ceil(a),
        int(a),
        round(a),
        abs(a),
        a**2,
        Fraction(n, 3),
        Fraction(1, n),
    )


def case_float_tests(a: float):
    return (
        math.isnan(a),
        math.isinf(a),
        math.isfinite(a),
        abs(a),
        -a,
        bool(a),
        a.is_integer(),
        math.isclose(a, 0.1),
        a < 10**400,
        math.sqrt(a),
    )


def case_float_rounding(a: float):
    return math.floor(a), math.ceil(a), int(a), round(a), Fraction(a)


def case_float_sum(a: float, b: float):
    return sum([a, b, 0.1, -a]), max(a, b), min(a, b)


def case_text_operators(s: Text, t: Text):
    return (
        s + t,
        s == t,
        s < t,
        s >= "a",
        t in s,
        len(s),
        bool(s),
        s * 2,
        f"{s}-{len(t)}",
        "%s=%d" % (s, -len(t)),  # noqa: UP031
    )


def case_text_indexing(s: Text, i: Annotated[int, Interval(ge=-4, le=4)]):
    return s[i:], s[:i], s[1:i], s[::-1], list(s), "abc"[i:], ord(s[i]), "abcd"[i]


def case_text_searching(s: Text, t: Text):
    results = (
        s.find(t),
        s.find(t, 1),
        s.rfind(t),
        s.startswith(t),
        s.endswith((t, "a")),
        s.startswith(t, 2),
    )
    return results, s.removeprefix(t), s.removesuffix(t), s.partition(","), s.index(t)


def case_text_splitting(s: Text):
    return (
        s.split(","),
        s.split(),
        s.count("a"),
        s.replace("a", "xy"),
        s.replace("a", "", 1),
        s.strip(),
        s.strip("a"),
        "-".join(s),
    )


def case_text_classes(s: Text):
    sl.assume(s.isascii())
    return s.isdigit(), s.isalpha(), s.upper(), s.lower(), s.islower(), s.rjust(2, "0")


def case_text_and_numbers(s: Text, a: Nibble):
    sl.assume(s.isascii() and " " not in s and "_" not in s)
    return str(a), f"{a} {a > 0}", chr(a + 100), int(s)


def case_format_specifications(a: Nibble, s: Text):
    sl.assume(s.isascii())
    return f"{a:03d}" == "002", format(a, "b"), "%02d" % a, s.zfill(3), s.title()  # noqa: UP031


def case_wrong_format_specification(a: int):
    return f"{a:s}"


@cases(globals())
def test_agrees_with_cpython(function):
    assert_exact(function)


@pytest.mark.parametrize("seed", range(12))
def test_scans_of_longer_text_agree_with_cpython(seed):
    generator = random.Random(seed)

    def word(*lengths):
        return "".join(generator.choices("aab", k=generator.choice(lengths)))

    text, old, new, most = word(0, 5, 9), word(1, 2, 3), word(0, 1, 3), generator.randint(-1, 2)

    def results(s):
        changed = s.replace(old, new, most)
        return changed, "b" in changed, s.split(old, most), s.count(old, 1), s[2:7], s[::-1]

    expected = results(text)

    def agrees(s: Annotated[str, MaxLen(9)]):
        sl.assume(s == text)
        assert results(s) == expected

    assert sl.verify(agrees).status == "proved"


def test_wrapping_integers_are_plain_values():
    assert sl.UInt8(250) + 10 == 4
    assert type(1 - sl.Int8(-128)) is sl.Int8
    assert sl.Int8(200) == -56 and sl.UInt8(4) != 260
    assert sl.Int8(-7) // 2 == -4 and sl.UInt64(1) << 10**12 == 0
    assert sl.bitvec(8) is sl.UInt8
    with pytest.raises(TypeError, match="cannot mix UInt8 and Int8"):
        sl.UInt8(1) + sl.Int8(1)
