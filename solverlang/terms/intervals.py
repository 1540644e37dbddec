"""Bounds on integer terms, from the bounds of their arguments. A missing bound is infinite."""

import math
from typing import Any, Protocol

Interval = tuple[Any, Any]
UNBOUNDED: Interval = (-math.inf, math.inf)
_LARGEST = 1 << 480  # a product of two bounds must still convert to a float, to meet an infinity


class Bounded(Protocol):
    low: Any
    high: Any


def clamped(low: Any, high: Any) -> Interval:
    if low >= -_LARGEST and high <= _LARGEST:
        return low, high
    return (
        -math.inf if low < -_LARGEST else min(low, _LARGEST),
        math.inf if high > _LARGEST else max(high, -_LARGEST),
    )


def either(_: Bounded, a: Bounded, b: Bounded) -> Interval:
    return min(a.low, b.low), max(a.high, b.high)


def add(a: Bounded, b: Bounded) -> Interval:
    return clamped(a.low + b.low, a.high + b.high)


def subtract(a: Bounded, b: Bounded) -> Interval:
    return clamped(a.low - b.high, a.high - b.low)


def multiply(a: Bounded, b: Bounded) -> Interval:
    corners = [x * y if x and y else 0 for x in (a.low, a.high) for y in (b.low, b.high)]
    return clamped(min(corners), max(corners))


def divide(a: Bounded, b: Bounded) -> Interval:
    if b.low == b.high > 0:
        low, high = (x if math.isinf(x) else x // b.low for x in (a.low, a.high))
        return low, high
    if b.low >= 0:
        return min(a.low, 0), max(a.high, 0)
    size = max(-a.low, a.high)
    return -size, size


def modulo(a: Bounded, b: Bounded) -> Interval:
    largest = max(-b.low, b.high, 1) - 1
    if a.low >= 0:
        largest = min(largest, a.high)
    if b.low <= 0 <= b.high:
        return min(a.low, 0), max(a.high, largest)
    return 0, largest


def substring(text: Bounded, start: Bounded, count: Bounded) -> Interval:
    """The bounds of a string are those of its length."""
    least = min(text.low - start.high, count.low) if start.low >= 0 else 0
    return max(0, least), max(0, min(text.high - max(start.low, 0), count.high))


def signed_width(a: Bounded) -> int:
    """The fewest bits that hold every value of a bounded integer in two's complement."""
    return int(max(a.high, -a.low - 1, 0)).bit_length() + 1
