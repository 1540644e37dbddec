"""Numeric builtins, `math` and `fractions`."""

import math
from fractions import Fraction
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.build import apply, or_
from solverlang.tracer import arithmetic, calls, native, objects, operators, sequences, splitting
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    SymStr,
    Union,
    Value,
    python_type,
    term_of,
    wrap,
)

intrinsic(abs)(lambda value: operators.unary("Abs", value))
refuse = intrinsic()(splitting.refuse)


def _conversion(target: Any, dunder: str, rule: Any) -> None:
    """Model a function of one number by a rule for symbolic scalars."""

    def convert(*args: Value, **keywords: Value) -> Value:
        value = args[0] if len(args) == 1 and not keywords else None
        if type(value) is Union or type(value) is SymAtom:
            return splitting.split(value, convert)
        if isinstance(value, Scalar) and (result := rule(value)) is not NotImplemented:
            return result
        if method := objects.python_method(value, dunder):
            return calls.call(method, value)
        return native.call(target, args, keywords)

    intrinsic(target)(convert)


def _by_class(**rules: Any) -> Any:
    def rule(value: Scalar) -> Value:
        found = rules.get("int" if issubclass(value.python, int) else value.python.__name__)
        return NotImplemented if found is None else found(value)

    return rule


def _lifted(function: Any) -> Any:
    return lambda value: calls.call(function, value)


def _integer(value: Value) -> Value:
    return wrap(arithmetic.int_term(value))


def _ceiling(value: Any) -> Any:
    return -math.floor(-value)


def _truncated(value: Any) -> Any:
    return math.floor(value) if value >= 0 else math.ceil(value)


def _nearest(value: Any) -> Any:
    size = abs(value)
    whole = math.floor(size)
    twice = 2 * (size - whole)
    rounded = whole + (twice > 1 or (twice == 1 and whole % 2 == 1))
    return rounded if value >= 0 else -rounded


@intrinsic()
def _digits_value(digits: SymStr | str) -> Value:
    return wrap(apply(ops.PARSE, term_of(digits)))


def _parsed(written: str) -> int:
    if (value := _digits_value(written)) >= 0:
        return value  # type: ignore[no-any-return]
    if written[:1] in ("-", "+") and (value := _digits_value(written[1:])) >= 0:
        return -value if written[0] == "-" else value  # type: ignore[no-any-return]
    for character in written:
        if character == "_" or not "!" <= character <= "~":
            refuse(
                "int() of symbolic text with spaces, underscores or non-ASCII digits cannot be "
                "lifted; rule them out first"
            )
    raise ValueError("invalid literal for int()")


def _float(value: Value) -> Value:
    return wrap(arithmetic.float_term(value))


def _float_test(rule: Any) -> Any:
    return _by_class(
        float=lambda x: wrap(rule(x.term)),
        int=lambda x: wrap(rule(arithmetic.float_term(x))),
        Fraction=lambda x: wrap(rule(arithmetic.float_term(x))),
    )


def _not_finite(term: Any) -> Any:
    return or_(apply(ops.IS_NAN, term), apply(ops.IS_INFINITE, term))


def _square_root(term: Any) -> Any:
    current().raise_if(arithmetic.ordered("Lt", wrap(term), 0.0), ValueError, "math domain error")
    return apply(ops.FSQRT, term)


def _exact(value: Value) -> Value:
    if value.python is float:
        current().raise_if(apply(ops.IS_NAN, value.term), ValueError, "cannot convert NaN")
        current().raise_if(
            apply(ops.IS_INFINITE, value.term), OverflowError, "cannot convert infinity"
        )
    return wrap(arithmetic.real_term(value))


def _rounding(rule: Any, **others: Any) -> Any:
    return _by_class(int=_integer, float=rule, Fraction=rule, **others)


_conversion(int, "__int__", _rounding(_lifted(_truncated), str=_lifted(_parsed)))
_conversion(math.trunc, "__trunc__", _rounding(_lifted(_truncated)))
_conversion(math.floor, "__floor__", _rounding(arithmetic.floor))
_conversion(math.ceil, "__ceil__", _rounding(_lifted(_ceiling)))
_conversion(round, "__round__", _rounding(_lifted(_nearest)))
_conversion(float, "__float__", _by_class(int=_float, float=_float, Fraction=_float))
_conversion(math.isnan, "", _float_test(lambda term: apply(ops.IS_NAN, term)))
_conversion(math.isinf, "", _float_test(lambda term: apply(ops.IS_INFINITE, term)))
_conversion(math.isfinite, "", _float_test(lambda term: apply(ops.NOT, _not_finite(term))))
_conversion(math.fabs, "", _float_test(lambda term: apply(ops.FABS, term)))
_conversion(math.sqrt, "", _float_test(_square_root))


@intrinsic(Fraction, shortcut=True)
def _fraction(numerator: Value, denominator: Value = None) -> Value:
    if type(numerator) is Union:
        return splitting.split(numerator, lambda option: _fraction(option, denominator))
    if not arithmetic.is_number(python_type(numerator)):
        return native.call(Fraction, (numerator, denominator), {})
    exact = _exact(numerator) if isinstance(numerator, Scalar) else Fraction(numerator)
    if denominator is not None and float in (python_type(numerator), python_type(denominator)):
        raise TypeError("both arguments should be Rational instances")
    return exact if denominator is None else operators.binary("Div", exact, denominator)


@intrinsic()
def _magnitude(value: Value) -> tuple[Value, int]:
    """The absolute value of an integer, and how many bits that can have."""
    term = arithmetic.bounded(sequences.index_term(value), "this operation")
    return operators.unary("Abs", wrap(term)), int(max(term.high, -term.low)).bit_length()


@in_python(int.bit_length)
def _bit_length(value: int) -> int:
    size, width = _magnitude(value)
    return sum([size >= 1 << bit for bit in range(width)])


@in_python(int.bit_count)
def _bit_count(value: int) -> int:
    size, width = _magnitude(value)
    return sum([size & 1 << bit != 0 for bit in range(width)])


@in_python(float.is_integer)
def _is_integer(value: float) -> bool:
    return math.isfinite(value) and _whole_part(value) == value


@intrinsic()
def _whole_part(value: Value) -> Value:
    return wrap(apply(ops.FFLOOR, term_of(value)))


@in_python(divmod)
def _divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


@in_python(pow)
def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    if exp < 0:
        refuse("a modular inverse cannot be lifted; state it as an unknown with sl.assume")
    result, base, exp, mod = 1 % int(mod), int(base), int(exp), int(mod)
    while exp > 0:
        result = result * base % mod if exp % 2 else result
        base, exp = base * base % mod, exp // 2
    return result


@intrinsic()
def _index(value: Value) -> Value:
    return wrap(sequences.index_term(value))


@in_python(math.gcd)
def _gcd(*numbers: int) -> int:
    result = 0
    for number in numbers:
        other = abs(_index(number))
        while other != 0:
            result, other = other, result % other
    return result


@in_python(math.lcm)
def _lcm(*numbers: int) -> int:
    result = 1
    for number in numbers:
        result = (
            abs(result * _index(number)) // math.gcd(result, number) if result and number else 0
        )
    return result


@in_python(math.isqrt)
def _isqrt(number: int) -> int:
    if number < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    size, width = _magnitude(number)
    root = 0
    for bit in range((width + 1) // 2 - 1, -1, -1):
        if (root + (1 << bit)) ** 2 <= size:
            root += 1 << bit
    return root


@in_python(math.prod)
def _prod(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@in_python(math.factorial)
def _factorial(number: int) -> int:
    if number < 0:
        raise ValueError("factorial() not defined for negative values")
    return math.prod(range(2, number + 1))


@in_python(math.isclose)
def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    a, b = float(a), float(b)
    if a == b or math.isinf(a) or math.isinf(b):
        return bool(a == b)
    gap = abs(b - a)
    return bool(gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol)
