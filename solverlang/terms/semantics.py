"""SMT-LIB's meaning of the operators that need more than a line of Python."""

import math
from fractions import Fraction
from typing import Any

LAST_CHARACTER = 0x2FFFF  # SMT-LIB's alphabet ends here; Python's goes on to 0x10FFFF


def signed(width: int, value: int) -> int:
    return value - (value >> width - 1 << width)


def same(a: Any, b: Any) -> bool:
    """Equality of values, under which NaN is itself and the two zeros differ."""
    return a.hex() == b.hex() if type(a) is float and type(b) is float else bool(a == b)


def signed_quotient(width: int, a: int, b: int) -> int:
    a, b = signed(width, a), signed(width, b)
    size = abs(a) // abs(b) if b else -1
    return (-size if (a < 0) != (b < 0) else size) % (1 << width)


def signed_remainder(width: int, a: int, b: int) -> int:
    a, b = signed(width, a), signed(width, b)
    size = abs(a) % abs(b) if b else abs(a)
    return (-size if a < 0 else size) % (1 << width)


def float_quotient(_: int, a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def nearest_float(value: int | Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
