"""Python's operators on numbers, at least one of which is symbolic.

A function here returns NotImplemented where it has no exact term, and the caller then tries
the operation case by case.
"""

import math
from fractions import Fraction
from typing import Any

from solverlang.errors import LiftError
from solverlang.terms import operators as ops
from solverlang.terms.build import (
    add,
    and_,
    apply,
    bits,
    eq,
    integer,
    ite,
    le,
    lt,
    maximum,
    minimum,
    not_,
    or_,
    resize,
    signed_integer,
    sub,
    within,
)
from solverlang.terms.intervals import signed_width
from solverlang.terms.operators import CONST
from solverlang.terms.sorts import BOOL, FLOAT, INT, REAL
from solverlang.terms.term import FALSE, TRUE, Term, const
from solverlang.tracer import splitting
from solverlang.tracer.state import current
from solverlang.types.symbolic import Scalar, SymBits, Value, python_type, term_of, wrap
from solverlang.types.wrapping import Wrapping, mixing_error

ZERO, ONE = integer(0), integer(1)
_EXACT_IN_FLOAT = 1 << 53
_RING = {"Add": ops.ADD, "Sub": ops.SUB, "Mult": ops.MUL}
_BITWISE = {"BitAnd": ops.BVAND, "BitOr": ops.BVOR, "BitXor": ops.BVXOR}
WRAPPING = {"Add": ops.BVADD, "Sub": ops.BVSUB, "Mult": ops.BVMUL, **_BITWISE}
_FLOATING = {"Add": ops.FADD, "Sub": ops.FSUB, "Mult": ops.FMUL, "Div": ops.FDIV}
_LARGEST_EXPONENT = 1024


def is_number(kind: type) -> bool:
    return issubclass(kind, int) or kind is float or kind is Fraction


def int_term(value: Value) -> Term:
    if not isinstance(value, Scalar):
        return integer(int(value))
    if type(value) is SymBits:
        return (
            signed_integer(value.term) if value.python.signed else apply(ops.FROM_BITS, value.term)
        )
    return ite(value.term, ONE, ZERO) if value.term.sort is BOOL else value.term


def real_term(value: Value) -> Term:
    kind = python_type(value)
    if kind is float:
        return apply(ops.FLOAT_TO_REAL, term_of(value))
    return term_of(value) if kind is Fraction else apply(ops.TO_REAL, int_term(value))


def _is_bounded(term: Term) -> bool:
    return bool(term.high - term.low < math.inf)


def float_term(value: Value) -> Term:
    kind = python_type(value)
    if kind is float or not isinstance(value, Scalar):
        return term_of(value if kind is float else float(value))
    if kind is not Fraction and _is_bounded(term := int_term(value)):
        return apply(ops.BITS_TO_FLOAT, apply(ops.TO_BITS, term, indices=(signed_width(term),)))
    return _rounded(real_term(value))


def _rounded(exact: Term) -> Term:
    limit = Fraction(2**1024 - 2**970)
    too_large = or_(le(const(limit, REAL), exact), le(exact, const(-limit, REAL)))
    current().raise_if(too_large, OverflowError, "too large to convert to float")
    return apply(ops.REAL_TO_FLOAT, exact)


def bits_term(value: Value, kind: type[Wrapping]) -> Term:
    if type(value) is int:
        return bits(value, kind.width)
    if type(value) is SymBits:
        return resize(value.term, kind.width, value.python.signed)
    return apply(ops.TO_BITS, int_term(value), indices=(kind.width,))


def bounded(term: Term, what: str, widths: tuple[int, ...] = (4, 8, 16, 32, 64, 128, 256)) -> Term:
    """The same integer on this path, with small finite bounds, asking a solver if need be."""
    if _is_bounded(term) and signed_width(term) <= widths[-1] + 1:
        return term
    trace = current()
    for width in widths:
        low, high = integer(-(1 << width)), integer((1 << width) - 1)
        if not trace.feasible(or_(lt(term, low), lt(high, term))):
            return minimum(maximum(term, low if trace.feasible(lt(term, ZERO)) else ZERO), high)
    raise LiftError(
        f"{what} needs an integer with bounds below 2**{widths[-1]}; bound it with "
        "Annotated[int, Interval(...)] or sl.assume, or use a wrapping type such as sl.Int64"
    )


def floor_divided(a: Term, b: Term) -> Term:
    # SMT-LIB's division is Euclidean, which floors only for a positive divisor.
    return ite(le(ZERO, b), apply(ops.DIV, a, b), apply(ops.DIV, sub(ZERO, a), sub(ZERO, b)))


def _remainder(a: Term, b: Term) -> Term:
    return ite(le(ZERO, b), apply(ops.MOD, a, b), sub(ZERO, apply(ops.MOD, sub(ZERO, a), b)))


def _nonzero(divisor: Term) -> None:
    zero = const(0.0 if divisor.sort is FLOAT else 0, divisor.sort)
    is_zero = apply(ops.FEQ, divisor, zero) if divisor.sort is FLOAT else eq(divisor, zero)
    current().raise_if(is_zero, ZeroDivisionError, "division by zero")


def _bitwise(name: str, a: Term, b: Term) -> Term:
    if not (_is_bounded(a) and _is_bounded(b)):
        a, b = (b, a) if _is_bounded(a) else (a, b)
        b = bounded(b, "a bit operation")
        if b.high < 0:  # a & b is a - (a & ~b), and the mask ~b is not negative
            both = sub(a, _bitwise("BitAnd", a, sub(integer(-1), b)))
        elif b.low < 0:
            return _bitwise(name, bounded(a, "a bit operation"), b)
        else:
            both = _bitwise("BitAnd", apply(ops.MOD, a, integer(1 << int(b.high).bit_length())), b)
        either = sub(add(a, b), both)
        return {"BitAnd": both, "BitOr": either, "BitXor": sub(either, both)}[name]
    if name == "BitAnd" and b.op is CONST and b.value >= 0 and not b.value & b.value + 1:
        return apply(ops.MOD, a, integer(b.value + 1))
    natural = min(a.low, b.low) >= 0
    width = max(1, max(signed_width(a), signed_width(b)) - natural)
    result = apply(_BITWISE[name], *[apply(ops.TO_BITS, x, indices=(width,)) for x in (a, b)])
    return apply(ops.FROM_BITS, result) if natural else signed_integer(result)


def _power(base: Term, exponent: int) -> Term:
    op = ops.BVMUL if base.sort.width else ops.MUL
    result = const(1, base.sort)
    for digit in bin(exponent)[2:]:
        result = apply(op, result, result)
        result = apply(op, result, base) if digit == "1" else result
    return result


def _integers(name: str, a: Term, b: Term) -> Any:
    if name in _RING:
        return wrap(apply(_RING[name], a, b))
    if name in _BITWISE:
        return wrap(_bitwise(name, a, b))
    if name in ("LShift", "RShift"):
        current().raise_if(lt(b, ZERO), ValueError, "negative shift count")
        op = ops.MUL if name == "LShift" else ops.DIV
        count = maximum(b, ZERO)
        if op is ops.DIV and _is_bounded(a):
            count = minimum(count, integer(signed_width(a)))
        count = count if count.op is CONST else bounded(count, "a shift count", (4, 6, 8, 10))
        return splitting.split_term(
            count, lambda n: wrap(apply(op, a, integer(1 << max(n, 0)))), "a shift"
        )
    if name == "Pow":
        if b.op is not CONST:
            exponent = bounded(b, "an exponent", (4, 6, 8))
            return splitting.split_term(exponent, lambda n: _exponentiated(a, n), "**")
        return _power_or_none(a, b.value)
    if name not in ("FloorDiv", "Mod", "Div"):
        return NotImplemented
    _nonzero(b)
    if name != "Div":
        return wrap(floor_divided(a, b) if name == "FloorDiv" else _remainder(a, b))
    if max(-a.low, a.high, -b.low, b.high) <= _EXACT_IN_FLOAT:
        return wrap(apply(ops.FDIV, float_term(wrap(a)), float_term(wrap(b))))
    quotient = _rounded(apply(ops.RATIO, apply(ops.TO_REAL, a), apply(ops.TO_REAL, b)))
    return wrap(ite(and_(eq(a, ZERO), lt(b, ZERO)), const(-0.0, FLOAT), quotient))


def _power_or_none(base: Term, exponent: int) -> Any:
    return wrap(_power(base, exponent)) if 0 <= exponent <= _LARGEST_EXPONENT else NotImplemented


def _exponentiated(base: Term, exponent: int) -> Value:
    if exponent >= 0:
        return wrap(_power(base, exponent))
    return splitting.split_term(base, lambda value: value**exponent, "a negative power")


def _wrapping(name: str, a: Value, b: Value, kind: type[Wrapping]) -> Any:
    if name in WRAPPING:
        return wrap(apply(WRAPPING[name], bits_term(a, kind), bits_term(b, kind)), kind)
    if name == "Pow":
        if python_type(a) is not kind:
            return _integers(name, int_term(a), int_term(b))
        plain = isinstance(b, int) and b >= 0
        return wrap(_power(term_of(a), int(b)), kind) if plain else NotImplemented
    if name not in ("LShift", "RShift", "FloorDiv", "Mod"):
        return _integers(name, int_term(a), int_term(b))
    if name.endswith("Shift"):
        current().raise_if(ordered("Lt", b, 0), ValueError, "negative shift count")
        if python_type(b) is not kind and (name == "LShift" or _fits(a, kind)):
            b = wrap(minimum(maximum(int_term(b), ZERO), integer(kind.width)))
    if name != "LShift" and not (_fits(a, kind) and (_fits(b, kind) or name == "RShift")):
        return wrap(bits_term(_integers(name, int_term(a), int_term(b)), kind), kind)
    x, y = bits_term(a, kind), bits_term(b, kind)
    if name.endswith("Shift"):
        op = ops.BVSHL if name == "LShift" else ops.BVASHR if kind.signed else ops.BVLSHR
        return wrap(apply(op, x, y), kind)
    _nonzero(y)
    if not kind.signed:
        return wrap(apply(ops.BVUDIV if name == "FloorDiv" else ops.BVUREM, x, y), kind)
    if y.op is CONST and y.value <= kind.greatest and y.value.bit_count() == 1:
        op, operand = (
            (ops.BVAND, y.value - 1) if name == "Mod" else (ops.BVASHR, y.value.bit_length() - 1)
        )
        return wrap(apply(op, x, const(operand, x.sort)), kind)
    remainder = apply(ops.BVSMOD, x, y)
    if name == "Mod":
        return wrap(remainder, kind)
    truncated = apply(ops.BVSDIV, x, y)
    exact = eq(remainder, apply(ops.BVSREM, x, y))
    return wrap(ite(exact, truncated, apply(ops.BVSUB, truncated, const(1, x.sort))), kind)


def _fits(value: Value, kind: type[Wrapping]) -> bool:
    if python_type(value) is kind:
        return True
    if type(value) is int:
        return kind.least <= value <= kind.greatest
    term = int_term(value)
    return bool(kind.least <= term.low and term.high <= kind.greatest)


def _reals(name: str, a: Value, b: Value) -> Any:
    x, y = real_term(a), real_term(b)
    if name in _RING:
        return wrap(apply(_RING[name], x, y))
    if name == "Pow" and isinstance(b, int) and abs(b) <= _LARGEST_EXPONENT:
        power = wrap(_power(x, abs(b)))
        return power if b >= 0 else _reals("Div", Fraction(1), power)
    if name not in ("Div", "FloorDiv", "Mod"):
        return NotImplemented
    _nonzero(y)
    quotient = apply(ops.RATIO, x, y)
    if name == "Div":
        return wrap(quotient)
    whole = apply(ops.FLOOR, quotient)
    return wrap(
        whole if name == "FloorDiv" else sub(x, apply(ops.MUL, y, apply(ops.TO_REAL, whole)))
    )


def binary(name: str, a: Value, b: Value) -> Any:
    left, right = python_type(a), python_type(b)
    if left is float or right is float:
        if name not in _FLOATING:
            return NotImplemented
        x, y = float_term(a), float_term(b)
        if name == "Div":
            _nonzero(y)
        return wrap(apply(_FLOATING[name], x, y))
    if left is Fraction or right is Fraction:
        return _reals(name, a, b)
    if issubclass(left, Wrapping):
        if right is not left and issubclass(right, Wrapping) and name not in ("Div", "Pow"):
            raise mixing_error(left, right)
        return _wrapping(name, a, b, left)
    if left is int and issubclass(right, Wrapping):  # a bool on the left keeps int's own operator
        return _wrapping(name, a, b, right)
    if left is right is bool and name in _BITWISE:
        x, y = term_of(a), term_of(b)
        return wrap(
            and_(x, y) if name == "BitAnd" else or_(x, y) if name == "BitOr" else not_(eq(x, y))
        )
    return _integers(name, int_term(a), int_term(b))


def unary(name: str, a: Scalar) -> Any:
    kind = a.python
    if name == "Abs" and kind is not float:
        negative = ordered("Lt", a, 0)
        size = ite(negative, term_of(unary("USub", a)), term_of(unary("UAdd", a)))
        return wrap(within(size, 0, math.inf) if size.sort is INT else size, kind)
    if kind is float:
        op = {"USub": ops.FNEG, "Abs": ops.FABS}.get(name)
        return a if name == "UAdd" else wrap(apply(op, a.term)) if op else NotImplemented
    if name == "UAdd":
        return wrap(int_term(a)) if kind is bool else a
    if type(a) is SymBits:
        return wrap(apply(ops.BVNEG if name == "USub" else ops.BVNOT, a.term), kind)
    if name == "USub":
        return binary("Sub", 0, a)
    return NotImplemented if kind is Fraction else binary("Sub", -1, a)


def _float_order(name: str, a: Value, b: Value) -> Term:
    """Python compares a float with another number exactly, without rounding either."""

    def exact(value: Value) -> bool:
        kind = python_type(value)
        if kind is Fraction or kind is float:
            return kind is float
        term = int_term(value)
        return bool(max(-term.low, term.high) <= _EXACT_IN_FLOAT)

    floating = a if python_type(a) is float else b
    if python_type(a) is python_type(b) or (isinstance(floating, Scalar) and exact(a) and exact(b)):
        return apply(
            {"Eq": ops.FEQ, "Lt": ops.FLT, "LtE": ops.FLE}[name], float_term(a), float_term(b)
        )
    x = term_of(floating)
    special = or_(apply(ops.IS_NAN, x), apply(ops.IS_INFINITE, x))
    beyond = _float_order(name, *((floating, 0.0) if floating is a else (0.0, floating)))
    exactly = [wrap(real_term(value)) if value is floating else value for value in (a, b)]
    return beyond if special is TRUE else ite(special, beyond, ordered(name, *exactly))


def ordered(name: str, a: Value, b: Value) -> Term:
    """The term for `==`, `<` or `<=`."""
    left, right = python_type(a), python_type(b)
    if left is right and type(a) is type(b) is SymBits:
        op, x, y = ops.BVSLE if left.signed else ops.BVULE, a.term, b.term
    elif left is float or right is float:
        return _float_order(name, a, b)
    elif left is Fraction or right is Fraction:
        fraction, other = (a, b) if left is Fraction else (b, a)
        if type(fraction) is Fraction and python_type(other) is not Fraction:
            if name == "Eq" and fraction.denominator != 1:
                return FALSE
            whole = (
                math.floor(fraction) if (name == "Lt") == (fraction is a) else math.ceil(fraction)
            )
            return ordered(name, *((whole, b) if fraction is a else (a, whole)))
        op, x, y = ops.LE, real_term(a), real_term(b)
    elif left is right is bool and name == "Eq":
        return eq(term_of(a), term_of(b))
    else:
        kind = a.python if type(a) is SymBits else b.python if type(b) is SymBits else None
        if kind is not None and _fits(a, kind) and _fits(b, kind):
            op, x, y = (
                ops.BVSLE if kind.signed else ops.BVULE,
                bits_term(a, kind),
                bits_term(b, kind),
            )
        else:
            op, x, y = ops.LE, int_term(a), int_term(b)
    return eq(x, y) if name == "Eq" else apply(op, x, y) if name == "LtE" else not_(apply(op, y, x))


def floor(value: Value) -> Value:
    """`math.floor` of a symbolic Fraction or float."""
    if value.python is Fraction:
        return wrap(apply(ops.FLOOR, value.term))
    trace = current()
    trace.raise_if(apply(ops.IS_NAN, value.term), ValueError, "cannot convert float NaN to integer")
    trace.raise_if(
        apply(ops.IS_INFINITE, value.term),
        OverflowError,
        "cannot convert float infinity to integer",
    )
    whole = apply(ops.FFLOOR, value.term)
    for width in (32, 64, 1025):  # bits keep the problem in the theory that solvers are good at
        if width == 1025 or not trace.feasible(
            apply(ops.FLE, const(2.0 ** (width - 1), FLOAT), apply(ops.FABS, whole))
        ):
            break
    return wrap(signed_integer(apply(ops.FLOAT_TO_BITS, whole, indices=(width,))))
