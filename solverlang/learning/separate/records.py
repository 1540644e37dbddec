"""What a noise model says about real numbers and unordered parts, and the record of it."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from solverlang.errors import SolverlangError
from solverlang.learning.failures import raise_if_mistake
from solverlang.tracer.lines import users_line
from solverlang.tracer.primitives import RECORDER, Excluded, assume, checked_bits, cost

HALF_NAT = 0.5 / math.log(2)  # the bits of a squared standard deviation


class Unmatched(BaseException):
    """The noise model asks for a part that has not been chosen yet."""

    def __init__(self, among: int) -> None:
        self.among = among


class Record:
    """The claims of one run. Each number may be an array, with one item a hypothesis.

    `soft` are misses in standard deviations, `hard` are misses in tolerances, and `bits` is all
    that is paid besides the squares of `soft`.
    """

    __slots__ = ("bits", "hard", "matching", "soft")

    def __init__(self, matching: Any = ()) -> None:
        self.bits: Any = 0.0
        self.soft: list[Any] = []
        self.hard: list[Any] = []
        self.matching = matching

    def cost(self, bits: Any) -> None:
        if getattr(bits, "ndim", 0):
            checked_bits(bits.min())
            self.bits = self.bits + bits
        else:
            self.bits = self.bits + checked_bits(bits)

    def assume(self, condition: Any) -> None:
        if getattr(condition, "ndim", 0):
            from numpy import where

            self.bits = where(condition, self.bits, math.inf)
        elif not condition:
            raise Excluded("the condition of sl.assume is false")

    def of(self, run: Callable[..., object], *arguments: Any) -> bool:
        """Listen to a run. False if it has no value."""
        token = RECORDER.set(self)
        try:
            run(*arguments)
        except (Exception, Excluded) as error:
            raise_if_mistake(error)
            return False
        finally:
            RECORDER.reset(token)
        return True


def _is_complex_array(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind == "c"


def _parts(difference: Any, width: float) -> list[Any]:
    if not width > 0:
        raise SolverlangError(f"{users_line()}: a sigma or tolerance must be above 0, not {width}")
    miss = difference / width
    if type(miss) is float or not (isinstance(miss, complex) or _is_complex_array(miss)):
        return [miss]
    return [miss.real, miss.imag]


@lru_cache(maxsize=64)
def _bits_at_peak(sigma: float, resolution: float) -> float:
    if not 0 < resolution <= (widest := math.sqrt(math.tau) * sigma):
        raise SolverlangError(
            f"{users_line()}: for this sigma, resolution must be above 0 and at most {widest:.3g}"
        )
    return math.log2(widest / resolution)


def near(value: Any, target: Any, sigma: float, resolution: float | None = None) -> None:
    """In a noise model: the target is the value plus Gaussian noise, in each part if complex.

    The target is coded to `resolution`, which is `sigma` unless given. Where programs differ in
    their sigma, give the same resolution for all.
    """
    misses = _parts(value - target, sigma)
    bits = len(misses) * _bits_at_peak(sigma, resolution or sigma)
    if (record := RECORDER.get()) is not None:
        record.soft += misses
        record.bits = record.bits + bits
    else:
        cost(bits + HALF_NAT * sum([miss * miss for miss in misses]))


def within(value: Any, target: Any, tolerance: float) -> None:
    """In a noise model: the target is at most so far from the value, in each part, at no cost."""
    misses = _parts(value - target, tolerance)
    if (record := RECORDER.get()) is not None:
        record.hard += misses
    else:
        assume(all([abs(miss) <= 1 for miss in misses]))


def match(piece: int, among: int) -> Any:
    """In `sl.Stepwise`: which of `among` observed parts the output's piece of this number is.

    No two pieces get the same part. Pieces are first asked for in order, from 0.
    """
    record = RECORDER.get()
    if record is None or not 0 <= piece <= len(record.matching):
        raise SolverlangError(
            f"{users_line()}: sl.match is for the noise models of sl.Stepwise, which must ask for "
            "pieces 0, 1, 2 and so on in that order"
        )
    if piece == len(record.matching):
        raise Unmatched(among)
    return record.matching[piece]
