"""`assume` and `cost`, each with its plain and its symbolic reading."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, SupportsFloat

from solverlang.errors import SolverlangError
from solverlang.terms.build import not_
from solverlang.tracer import control, operators
from solverlang.tracer.calls import intrinsic
from solverlang.tracer.state import ACTIVE, current
from solverlang.types.symbolic import Value

_meter: ContextVar[list[float] | None] = ContextVar("bits", default=None)
RECORDER: ContextVar[Any] = ContextVar("recorder", default=None)  # while real inputs are fitted


class Excluded(BaseException):
    """An assumption is false. Like a path that ends, it is not caught by `except Exception`."""


def assume(condition: object) -> None:
    """Rule out the inputs for which the condition is false here."""
    if ACTIVE.get(None) is not None:
        _assume(condition)
    elif (recorder := RECORDER.get()) is not None:
        recorder.assume(condition)
    elif not condition:
        raise Excluded("the condition of sl.assume is false")


@intrinsic(assume)
def _assume(condition: Value) -> None:
    trace = current()
    trace.endings.asserts = True
    test = control.relaxed(operators.truth(condition))
    # In synthesis, an assumption that the program could bend is a requirement on the program.
    if (bendable := trace.hooks.get("bendable")) and bendable([test, *trace.tests]):
        trace.end_if(not_(test), trace.endings.raised, Excluded)
    else:
        trace.end_if(not_(test), trace.endings.excluded, "sl.assume")


def checked_bits(bits: SupportsFloat) -> float:
    if not (number := float(bits)) >= 0:
        raise SolverlangError(f"a cost must be zero or more bits, not {number}")
    return number


def cost(bits: SupportsFloat) -> None:
    """In a noise model: add bits to the description length, on the paths that get here."""
    if ACTIVE.get(None) is not None:
        _cost(bits)
    elif (recorder := RECORDER.get()) is not None:
        recorder.cost(bits)
    elif (meter := _meter.get()) is not None:
        meter[0] += checked_bits(bits)
        assume(meter[0] < math.inf)


@intrinsic(cost)
def _cost(bits: Value) -> None:
    trace = current()
    if isinstance(bits, int | float) and checked_bits(bits) == math.inf:
        _assume(False)
    trace.endings.costs.append((trace.cursor.path, bits))


@contextmanager
def metering() -> Iterator[list[float]]:
    """Plain calls of `cost` add to the one item of the list."""
    meter = [0.0]
    token = _meter.set(meter)
    try:
        yield meter
    finally:
        _meter.reset(token)
