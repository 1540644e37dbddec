"""Running a torch classifier on its data."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from solverlang.errors import InputError
from solverlang.neural.batches import Graph, List
from solverlang.neural.darksight.predictions import as_array
from solverlang.neural.examples import Examples
from solverlang.terms.batch import Array

_BATCH = 512


def _batches(data: Any) -> Iterable[Any]:
    if isinstance(data, Dataset):
        return DataLoader(data, _BATCH)
    if isinstance(data, Examples):
        data = data.inputs, data.targets
    parts = data if isinstance(data, tuple) else (data,)
    if not all(isinstance(part, Tensor | np.ndarray | List | Graph) for part in parts):
        if not isinstance(data, Iterable) or isinstance(data, str):
            raise InputError(
                "a classifier needs its data as the second argument: a DataLoader, a Dataset, a "
                "tensor of inputs, or (inputs, labels)"
            )
        return data
    if len({len(part) for part in parts}) > 1:
        raise InputError(f"there are {len(parts[1]):,} labels for {len(parts[0]):,} inputs")
    return ([part[i : i + _BATCH] for part in parts] for i in range(0, len(parts[0]), _BATCH))


def _call(module: nn.Module, inputs: Any) -> Tensor:
    weights = next((p for p in module.parameters() if p.dim()), torch.zeros(1))

    def moved(value: Any) -> Any:
        value = torch.tensor(value) if isinstance(value, np.ndarray) else value
        if isinstance(value, Tensor) and value.is_floating_point():
            value = value.to(weights.dtype)
        return value.to(weights.device) if hasattr(value, "to") else value

    try:
        if isinstance(inputs, Mapping):
            result = module(**{name: moved(value) for name, value in inputs.items()})
        else:
            result = module(moved(inputs))
    except (RuntimeError, TypeError) as error:
        raise InputError(f"the classifier cannot take this data: {error}") from error
    if not isinstance(result := getattr(result, "logits", result), Tensor):
        raise InputError(f"the classifier must give a tensor, not a {type(result).__name__}")
    return result


def outputs(module: nn.Module, data: Any) -> tuple[Array, Array | None]:
    """The module's outputs in evaluation mode, and the labels if the data has them."""
    modes = {part: part.training for part in module.modules()}
    results, labels = [], []
    try:
        module.eval()
        with torch.no_grad():
            for batch in _batches(data):
                inputs, *rest = batch if isinstance(batch, tuple | list) else [batch]
                results.append(as_array(_call(module, inputs), "outputs"))
                labels += [as_array(part, "labels") for part in rest[:1]]
    finally:
        for part, mode in modes.items():
            part.training = mode
    if not results:
        raise InputError("the data is empty")
    values = np.concatenate(results)
    if values.shape[1:] in ((), (1,)) and values.min() >= 0 and values.max() <= 1:
        values = np.column_stack([1 - values, values])  # a recogniser, which ends in a sigmoid
    return values, np.concatenate(labels) if labels else None
