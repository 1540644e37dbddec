"""Inputs with their targets, however they were given."""

import copy
import hashlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset

from solverlang.errors import InputError
from solverlang.neural.batches import Graph, List, leaves, map_leaves, structure
from solverlang.neural.caching import Table
from solverlang.types.base import Type
from solverlang.types.generics import AppliedType

MOST_EXAMPLES = 10_000_000


def as_batch(values: Any) -> Any:
    """A tensor, a List or a Graph. A Python list has one example an entry."""
    if isinstance(values, Tensor | List | Graph):
        return values
    try:
        if isinstance(values, list | tuple) and values:
            if isinstance(values[0], Graph):
                return Graph.join(values)
            if isinstance(values[0], list | tuple) and any(
                isinstance(item, Tensor) for one in values for item in one[:1]
            ):
                return List.of(values)
            rows = [torch.as_tensor(one) for one in values]
            return torch.stack(rows) if len({r.shape for r in rows}) == 1 else List.of(rows)
        return torch.as_tensor(values.copy() if hasattr(values, "strides") else values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"a {type(values).__name__} cannot be read as tensors ({error}); give a tensor, an "
            "array, a neural.List or a neural.Graph"
        ) from None


def as_stated(batch: Any, kind: Type | None) -> Any:
    """A tensor as a List, if its type says that its second axis runs along lists."""
    listed = isinstance(kind, AppliedType) and kind.origin is List
    if listed and isinstance(batch, Tensor) and batch.dim() > 1:
        return List(batch.flatten(0, 1), [batch.shape[1]] * len(batch))
    return batch


def _with_an_axis(values: Tensor) -> Tensor:
    return values[:, None] if values.dim() == 1 else values


class Examples:
    """A batch of inputs, and one target each.

    With `pool`, the inputs hold numbers of its rows in place of tensors, so that an image in many
    lists is stored once, and a frozen module runs on it once.
    """

    def __init__(self, inputs: Any, targets: Any, *, pool: Any = None) -> None:
        inputs, targets = as_batch(inputs), as_batch(targets)
        if leaves(inputs).dim() == 0 or leaves(targets).dim() == 0:
            raise InputError("inputs and targets need a first axis, with one entry an example")
        if len(inputs) != len(targets) or not len(inputs):
            raise InputError(f"there are {len(inputs):,} inputs and {len(targets):,} targets")
        if pool is None:
            rows = leaves(inputs)
            index = torch.arange(len(rows), device=rows.device)
        else:
            pool, index = as_batch(pool), leaves(inputs)
            whole = not index.is_floating_point() and index.dim() == 1
            if not whole or bool(((index < 0) | (index >= len(pool))).any()):
                raise InputError(
                    f"with a pool, each item is a row number from 0 to {len(pool) - 1}"
                )
            used, index = torch.unique(index.long(), return_inverse=True)
            rows = pool[used]
        self.table = Table(_with_an_axis(rows.detach()).float())
        self.indices = map_leaves(inputs, lambda _: index)
        self.targets = map_leaves(targets, lambda values: _with_an_axis(values.detach()))
        for name, values in ("inputs", self.table.rows), ("targets", leaves(self.targets)):
            if not bool(values.isfinite().all()):
                raise InputError(f"the {name} hold NaN or infinity; drop or fill those examples")

    @classmethod
    def read(cls, given: Any, arrange: Callable[[Any, Any], tuple[Any, Any]]) -> "Examples":
        if isinstance(given, Examples):
            return copy.copy(given)
        if isinstance(given, Dataset):
            sized: Any = given
            count = range(MOST_EXAMPLES + 1)
            if not isinstance(given, IterableDataset) and len(sized) <= MOST_EXAMPLES:
                sized = map(given.__getitem__, range(len(sized)))
            pairs = [pair for _, pair in zip(count, sized, strict=False)]
            if len(pairs) > MOST_EXAMPLES:
                raise InputError(f"a Dataset may have at most {MOST_EXAMPLES:,} examples")
            if not pairs or any(not isinstance(p, tuple | list) or len(p) != 2 for p in pairs):
                raise InputError("a Dataset must give one or more (input, target) pairs")
            given = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise InputError(
                f"expected (inputs, targets), a Dataset or Examples, not a {type(given).__name__}"
            )
        return cls(*arrange(as_batch(given[0]), as_batch(given[1])))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> "Examples":
        """Some of the examples."""
        return Examples(self.indices[index], self.targets[index], pool=self.table.rows)

    @property
    def inputs(self) -> Any:
        """All the inputs, as one batch."""
        return map_leaves(self.indices, lambda index: self.table.rows[index])

    @property
    def items(self) -> float:
        """The mean number of tensors in an input."""
        return max(1.0, len(leaves(self.indices)) / len(self))

    def batch(self, index: Any) -> tuple[Any, Any]:
        return map_leaves(self.indices[index], self.table.pick), self.targets[index]

    def to(self, device: Any) -> "Examples":
        """A copy on a device, with nothing cached."""
        moved = copy.copy(self)
        moved.table = Table(self.table.rows.to(device))
        moved.indices, moved.targets = self.indices.to(device), self.targets.to(device)
        return moved

    def digest(self) -> str:
        found = hashlib.sha256()
        tensors = [self.table.rows, leaves(self.indices), leaves(self.targets)]
        for tensor in tensors + structure(self.indices):
            found.update(tensor.cpu().contiguous().numpy().data)
        return found.hexdigest()
