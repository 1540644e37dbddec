"""Telling a bug in a rule or a noise model from a program that just has no value."""

from collections.abc import Callable
from typing import Any

from solverlang.errors import InputError, SolverlangError
from solverlang.queries.query import MISTAKES, where_defined
from solverlang.tracer.lines import raising_line

RULING_OUT = "a noise model rules an output out with sl.assume, and must not raise"


def raise_if_mistake(error: BaseException, where: Callable[[], str] = str) -> None:
    """Report the exception at the user's line, unless it only means that there is no value."""
    if isinstance(error, SolverlangError | MemoryError):
        raise error
    if isinstance(error, MISTAKES):
        cause = f"{type(error).__name__}{where()}: {error}"
    elif isinstance(error, ValueError) and "truth value of an array" in str(error):
        cause = (
            "a test is on a numpy array, as the inputs and matches of sl.Stepwise are; use "
            "numpy.where, any or all"
        )
    else:
        return
    raise SolverlangError(f"{raising_line(error)}: {cause}") from error


def check_silent(noise: Callable[..., object], returned: Any) -> None:
    if returned is not None:
        raise InputError(
            f"{where_defined(noise)}the noise model returns a value, which would be ignored; pay "
            "with sl.cost(bits)"
        )


def judge(noise: Callable[[Any, Any], object], output: Any, observed: Any) -> None:
    """Run the noise model in plain Python. An overflow is a cost too large to pay."""
    try:
        returned = noise(output, observed)
    except OverflowError:
        raise
    except Exception as error:
        where = f" on the output {output!r:.80} and the observation {observed!r:.80}"
        raise_if_mistake(error, lambda: where)
        raise SolverlangError(
            f"{raising_line(error)}: {type(error).__name__}{where}: {error}; {RULING_OUT}"
        ) from error
    check_silent(noise, returned)
