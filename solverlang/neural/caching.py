"""Running a module that does not change once for each distinct item, and not once a batch."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

_CHUNK = 512
_MOST_NUMBERS = 1 << 27
_ORIGIN = "_solverlang_origin"


class Table:
    """A row for each distinct item, and the tables that modules have made of them."""

    def __init__(self, rows: Tensor) -> None:
        self.rows = rows
        self.derived: dict[Hashable, Table] = {}

    def pick(self, index: Tensor) -> Tensor:
        """An ordinary tensor, which remembers which rows it holds."""
        picked = self.rows.index_select(0, index)
        if not picked.is_inference():  # those do not count their changes
            setattr(picked, _ORIGIN, (self, index, picked._version))
        return picked

    def forget(self, stale: Callable[[Hashable], bool]) -> None:
        self.derived = {key: table for key, table in self.derived.items() if not stale(key)}
        for table in self.derived.values():
            table.forget(stale)

    def __reduce__(self) -> tuple[type, tuple[Tensor]]:
        return Table, (self.rows,)


def cached(key: Hashable, function: Callable[[Tensor], Tensor], width: int, x: Tensor) -> Tensor:
    """`function(x)`, for a function that treats each row alone and gives `width` numbers a row."""
    table, index, version = getattr(x, _ORIGIN, (None, None, None))
    if table is None or version != x._version or len(table.rows) * width > _MOST_NUMBERS:
        return function(x)
    if key not in table.derived:
        with torch.no_grad():
            # Each part is a copy, because a module may work in place.
            parts = [function(part.clone()) for part in table.rows.split(_CHUNK)]
        table.derived[key] = Table(torch.cat(parts))
    picked: Tensor = table.derived[key].pick(index)
    return picked
