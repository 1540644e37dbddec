"""The network that a new module gets, chosen by its type."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from solverlang.neural.batches import List, Window
from solverlang.neural.kinds import Signature, width
from solverlang.types.tensors import Real, TensorType

FEATURES = Real(48, 3, 3)
_SMALLEST_IMAGE, _LARGE_IMAGE = 6, 26
_GAIN = 4.0  # lets a level travel further than one weight does in a short training


class Template(NamedTuple):
    """`build` gives a new module for a signature, or None if it has none for that.

    `hidden` has the types of its features, if it is an encoder: the search then offers those to
    every template, as results and as arguments.
    """

    name: str
    build: Callable[[Signature], nn.Module | None]
    hidden: tuple[Any, ...] = ()


class Output(nn.Module):
    """Turns a layer's numbers into probabilities, or into the units of the targets."""

    shift: Tensor
    scale: Tensor

    def __init__(self, kind: TensorType) -> None:
        super().__init__()
        self.atom, self.shape = kind.atom, tuple(map(int, kind.shape))
        self.register_buffer("shift", torch.zeros(self.shape))
        self.register_buffer("scale", torch.ones(self.shape))

    def forward(self, x: Tensor) -> Tensor:
        if self.atom == "Bool":
            return x.sigmoid() if self.shape == (1,) else x.softmax(1)
        return torch.addcmul(self.shift, x.view(len(x), *self.shape), self.scale)


class Standardised(nn.BatchNorm1d):
    """Batch normalisation that also takes a batch of one."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and len(input) < 2:
            return nn.functional.batch_norm(
                input, self.running_mean, self.running_var, self.weight, self.bias
            )
        return super().forward(input)


def _block(takes: int, gives: int, size: int, padding: int, pooled: bool) -> list[nn.Module]:
    convolution = nn.Conv2d(takes, gives, size, padding=padding, bias=False)
    return [convolution, *[nn.MaxPool2d(2)] * pooled, nn.BatchNorm2d(gives), nn.ReLU(inplace=True)]


class Convolutional(nn.Module):
    """Three convolutions. An image of any size is brought to `FEATURES`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape if len(shape) == 3 else (1, *shape)
        large = min(shape[-2:]) >= _LARGE_IMAGE
        self.layers = nn.Sequential(
            *_block(self.shape[0], 16, 5 if large else 3, 0, pooled=large),
            *_block(16, 32, 3, int(not large), pooled=True),
            *_block(32, 48, 3, int(not large), pooled=False),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.layers(images.reshape(len(images), *self.shape))
        if features.shape[1:] != FEATURES.shape:
            features = nn.functional.adaptive_max_pool2d(features, (3, 3))
        return features.contiguous()


class Levels(nn.Module):
    """A soft choice among learned values, plus a small linear term.

    A quantity that is read off an image often has few values, which a linear layer only nears.
    """

    def __init__(self, units: int, outputs: int, levels: int = 16) -> None:
        super().__init__()
        self.choice, self.linear = nn.Linear(units, levels), nn.Linear(units, outputs, bias=False)
        self.values = nn.Parameter(torch.randn(levels, outputs) / _GAIN)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.choice(x).softmax(1) @ (_GAIN * self.values) + 0.02 * self.linear(x)
        return result


class Recurrent(nn.Module):
    def __init__(self, items: int, gives: TensorType, units: int = 32) -> None:
        super().__init__()
        self.lstm = nn.LSTM(items, units, batch_first=True)
        self.last, self.output = nn.Linear(units, width(gives)), Output(gives)

    def forward(self, lists: List[Tensor]) -> Tensor:
        padded = lists.padded()
        states, _ = self.lstm(nn.functional.pad(padded, (0, 0, 0, int(not padded.shape[1]))))
        states = nn.functional.pad(states, (0, 0, 1, 0))  # the state of an empty list
        result: Tensor = self.output(
            self.last(states[torch.arange(len(lists), device=lists.device), lists.lengths])
        )
        return result


class Accumulating(nn.Module):
    """A fold's step. It adds to the state, which is what carries over to longer lists."""

    def __init__(self, state: int, items: int, units: int = 32) -> None:
        super().__init__()
        self.item, self.state = nn.Linear(items, units), nn.Linear(state, units, bias=False)
        self.last, self.direct = nn.Linear(units, state), nn.Linear(items, state, bias=False)
        with torch.no_grad():
            self.state.weight.mul_(0.01)
            self.last.weight.mul_(0.1)
            self.direct.weight.abs_()  # from the wrong sign, a probability before it saturates

    def forward(self, state: Tensor, item: Tensor) -> Tensor:
        change: Tensor = self.last(torch.tanh(self.item(item) + self.state(state)))
        return state + change + self.direct(item)  # type: ignore[no-any-return]


class Kernel(nn.Module):
    """A node's next value, from its own and the least of some projections of its neighbours'."""

    def __init__(self, items: int, gives: TensorType, units: int = 8) -> None:
        super().__init__()
        self.residual = gives == Real(items)
        self.message = nn.Linear(items, units, bias=False)
        self.direct = nn.Linear(items + units, width(gives))
        self.layers = nn.Sequential(
            nn.Linear(items + units, 4 * units), nn.ReLU(), nn.Linear(4 * units, width(gives))
        )
        self.finish = nn.Identity() if gives.atom == "Real" else Output(gives)
        if self.residual:  # near the identity, so that repeating it does not blow up
            with torch.no_grad():
                for parameter in [*self.direct.parameters(), *self.layers[-1].parameters()]:
                    parameter.mul_(0.02)

    def forward(self, window: Window[Tensor]) -> Tensor:
        both = torch.cat([window.own, window.neighbours.map(self.message).reduce("amin")], 1)
        result: Tensor = self.finish(self.direct(both) + 0.1 * self.layers(both))
        return window.own + result if self.residual else result


def _is_image(kind: TensorType) -> bool:
    return len(kind.shape) in (2, 3) and min(map(int, kind.shape[-2:])) >= _SMALLEST_IMAGE


def _between_vectors(wanted: Signature, container: type | None, arguments: int = 1) -> bool:
    return (
        (wanted.container, len(wanted.takes)) == (container, arguments)
        and isinstance(wanted.gives, TensorType)
        and len(wanted.item.shape) == len(wanted.result.shape) == 1
    )


def cnn(wanted: Signature) -> nn.Module | None:
    if wanted.raw and wanted.takes == (wanted.item,) and wanted.gives == FEATURES:
        return Convolutional(tuple(map(int, wanted.item.shape))) if _is_image(wanted.item) else None
    return None


def mlp(wanted: Signature, units: int = 96) -> nn.Module | None:
    item, result = wanted.item, wanted.result
    if wanted.takes != (item,) or wanted.gives != result or result == FEATURES:
        return None
    if wanted.hidden or (wanted.raw and not _is_image(item)):
        return nn.Sequential(
            nn.Flatten(),
            Standardised(width(item)) if wanted.raw else nn.Dropout(0.2),
            nn.Linear(width(item), units),
            nn.ReLU(),
            (Levels if result.atom == "Real" and not wanted.raw else nn.Linear)(
                units, width(result)
            ),
            Output(result),
        )
    if item.atom == "Bool" and width(item) > 1 and item != result:  # a value for each class
        return nn.Sequential(nn.Linear(width(item), width(result)), Output(result))
    return None


def lstm(wanted: Signature) -> nn.Module | None:
    return Recurrent(width(wanted.item), wanted.result) if _between_vectors(wanted, List) else None


def step(wanted: Signature) -> nn.Module | None:
    if _between_vectors(wanted, None, 2) and wanted.result.atom == "Real":
        return Accumulating(width(wanted.result), width(wanted.item))
    return None


def kernel(wanted: Signature) -> nn.Module | None:
    if _between_vectors(wanted, Window) and wanted.item.atom == "Real":
        return Kernel(width(wanted.item), wanted.result)
    return None


TEMPLATES = (
    Template("cnn", cnn, (FEATURES,)),
    Template("mlp", mlp),
    Template("lstm", lstm),
    Template("step", step),
    Template("kernel", kernel),
)
