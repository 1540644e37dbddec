"""Types read from annotations, and the symbolic values that inhabit them."""

from solverlang.types.annotations import type_of
from solverlang.types.base import Prior, Type

__all__ = ["Prior", "Type", "type_of"]
