"""Priors over real numbers."""

import math
from typing import Any, NoReturn

from solverlang.errors import AnnotationError
from solverlang.tracer.calls import intrinsic
from solverlang.types.base import Prior


@intrinsic()  # or the tracer would take the error for a value that cannot occur
def _not_alone(_: Any) -> NoReturn:
    raise AnnotationError(
        "sl.Uniform and sl.Normal are for unknown inputs of sl.learn, with a noise model and "
        "method='separate'; elsewhere use Interval and sl.Prior"
    )


class RealPrior(Prior):
    """The value is `centre + scale * u`, where the density of u at 0 is a standard normal's."""

    low, high, wraps = -math.inf, math.inf, False

    def __init__(self, centre: float, scale: float, bits: float | None) -> None:
        if not (math.isfinite(centre) and 0 < scale < math.inf):
            raise AnnotationError(f"{type(self).__name__} needs a finite range that is not empty")
        super().__init__(0 if bits is None else bits)  # which checks the number
        self.bits = _not_alone
        self.centre, self.scale, self.flat = centre, scale, bits


class Uniform(RealPrior):
    """In `Annotated[float, Uniform(low, high)]`: an input that is equally likely anywhere there.

    It costs the bits that state it as precisely as the observation demands, or else `bits`.
    `wraps` says that the two ends meet, as an angle's do. On a `complex`, it is for each part.
    """

    def __init__(
        self, low: float, high: float, *, wraps: bool = False, bits: float | None = None
    ) -> None:
        super().__init__((low + high) / 2, (high - low) / math.sqrt(math.tau), bits)
        self.low, self.high, self.wraps = low, high, wraps


class Normal(RealPrior):
    """In `Annotated[float, Normal(mean, sigma)]`: like `Uniform`, with a bell-shaped density."""

    def __init__(self, mean: float, sigma: float) -> None:
        super().__init__(mean, sigma, None)
