"""Checks of options."""

import math
from numbers import Integral
from typing import Any

from solverlang.errors import InputError


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= int(value) <= most:
        bound = f"to {most:,}" if most < math.inf else "up"
        raise InputError(f"{name} must be a whole number from {least} {bound}, not {value!r}")
