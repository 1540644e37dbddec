"""A function's type, examples of it, and how its outputs are scored."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from solverlang.errors import InputError
from solverlang.neural.batches import leaves, map_leaves, structure
from solverlang.neural.examples import Examples, as_stated
from solverlang.neural.kinds import batch_type, described, element, fits, type_of_batch, width
from solverlang.types.base import Type
from solverlang.types.generics import AppliedType
from solverlang.types.tensors import TensorType

_HELD_OUT = 6  # one example in so many validates, when none are given for that
_TINY = 1e-7


def _with_element(kind: Type, new: TensorType) -> Type:
    if isinstance(kind, AppliedType):
        return AppliedType(kind.origin, [_with_element(kind.arguments[0], new)])
    return new


class Task:
    """Each split is (inputs, targets), a torch Dataset of such pairs, or `Examples`.

    Without `validation`, a sixth of `train` is held out. `takes` and `gives` are read from the
    data if left out. With `columns`, the targets hold only those entries of the output.
    `augment` alters a batch of input tensors at random, for the modules that learn from them.
    `effort` multiplies the steps of training.
    """

    def __init__(
        self,
        name: str,
        train: Any,
        validation: Any = None,
        test: Any = None,
        *,
        takes: Any = None,
        gives: Any = None,
        columns: Sequence[int] | None = None,
        augment: Callable[[Tensor], Tensor] | None = None,
        effort: float = 1,
    ) -> None:
        if not isinstance(name, str):
            raise InputError('a task starts with its name, as in Task("count", train)')
        if not 0 < effort < math.inf:
            raise InputError(f"effort must be a positive number, not {effort!r}")
        self.name, self.augment, self.effort = name, augment, effort
        self.columns = None if columns is None else list(columns)
        takes = None if takes is None else batch_type(takes, "takes")
        gives = None if gives is None else batch_type(gives, "gives")
        splits: dict[str, Examples] = {}
        for split, given in {"train": train, "validation": validation, "test": test}.items():
            if given is None and split != "train":
                continue
            try:
                found = Examples.read(
                    given,
                    lambda x, y, a=takes, b=gives: (as_stated(x, a), as_stated(y, b)),  # type: ignore[misc]
                )
                takes = takes or type_of_batch(found.batch(slice(1))[0])
                gives = gives or self._type_of_targets(found.targets)
                self.takes: Type = takes
                self.gives: Type = gives
                splits[split] = self._checked(found)
            except InputError as error:
                raise InputError(f"the {split} examples of the task {name}: {error}") from None
        self.train, self.test = splits["train"], splits.get("test")
        if "validation" in splits:
            self.validation = splits["validation"]
        elif (count := len(self.train)) < _HELD_OUT:
            raise InputError(f"the task {name} needs validation=, or {_HELD_OUT} or more examples")
        else:
            order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
            self.validation = self.train[order[: count // _HELD_OUT]]
            self.train = self.train[order[count // _HELD_OUT :]]

    def _type_of_targets(self, targets: Any) -> Type:
        values = leaves(targets)
        if self.columns is not None:
            raise InputError("with columns=, say what the whole output is, with gives=")
        if values.dtype is torch.bool and values.shape[1:] == (1,):
            return type_of_batch(targets, "Bool")
        if not values.is_floating_point():
            raise InputError(
                "the targets could be classes or quantities; pass gives=Bool(classes) or "
                f"gives=Real({', '.join(map(str, values.shape[1:]))})"
            )
        return type_of_batch(targets)

    def _checked(self, examples: Examples) -> Examples:
        if not fits(inputs := examples.batch(slice(1))[0], self.takes):
            raise InputError(
                f"the task takes {self.takes}, but the inputs are {described(inputs)}; if the "
                "second axis runs along lists, pass takes=neural.List[...]"
            )
        output, values = element(self.gives), leaves(examples.targets)
        if self.classifies and (classes := width(output)) > 1 and values.shape[1:] == (1,):
            if len(wrong := values[(values < 0) | (values >= classes) | (values != values.long())]):
                raise InputError(
                    f"the classes of {output} are 0 to {classes - 1}, not {wrong[0].item()}"
                )
            values = torch.nn.functional.one_hot(values[:, 0].long(), classes)
        examples.targets = targets = map_leaves(examples.targets, lambda _: values.float())
        scored = self.gives
        if self.columns is not None:
            inside = all(column in range(width(output)) for column in self.columns)
            if self.classifies or len(output.shape) > 1 or not inside or not self.columns:
                raise InputError(f"{self.columns} are not columns of a Real vector in {output}")
            scored = _with_element(scored, TensorType("Real", (len(self.columns),)))
        if not fits(targets, scored):
            raise InputError(f"the targets must be {scored}, but are {described(targets)}")
        if self.classifies and bool(((values < 0) | (values > 1)).any()):
            raise InputError(f"the targets of {output} must be from 0 to 1")
        mine, theirs = structure(targets)[:1], structure(examples.indices)[:1]
        if mine and theirs and not torch.equal(mine[0], theirs[0]):
            raise InputError("each target must have as many items as its input")
        return examples

    def __repr__(self) -> str:
        return f"<Task {self.name}: {self.takes} -> {self.gives}, {len(self.train):,} examples>"

    @property
    def classifies(self) -> bool:
        return element(self.gives).atom == "Bool"

    @property
    def metric(self) -> str:
        return "error rate" if self.classifies else "RMSE"

    def fraction(self, share: float) -> "Task":
        """The same task with a share of its training examples. Smaller shares are subsets."""
        if not 0 < share <= 1:
            raise InputError(f"a share of the data is above 0 and at most 1, not {share}")
        other, count = copy.copy(self), len(self.train)
        if share < 1:
            order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
            other.train = self.train[order[: max(2, round(share * count))]]
        return other

    def to(self, device: Any) -> "Task":
        other = copy.copy(self)
        other.train, other.validation = self.train.to(device), self.validation.to(device)
        other.test = self.test and self.test.to(device)
        return other

    def scored(self, output: Any) -> Tensor:
        """The part of a program's output that the targets speak of."""
        if not fits(output, self.gives):
            raise InputError(
                f"{self.name} gives {self.gives}, but the program gives {described(output)}"
            )
        return leaves(output) if self.columns is None else leaves(output)[:, self.columns]

    def losses(self, got: Tensor, wanted: Tensor) -> Tensor:
        """Squared errors, or the cross-entropies of probabilities."""
        if not self.classifies:
            return (got - wanted).square()
        if got.shape[1] == 1:
            got, wanted = torch.cat([got, 1 - got], 1), torch.cat([wanted, 1 - wanted], 1)
        return -(wanted * (got + _TINY).log()).sum(1)

    def mistakes(self, got: Tensor, wanted: Tensor) -> Tensor:
        """For each classified item, whether it is wrong."""
        if got.shape[1] == 1:
            return (got[:, 0] > 0.5) != (wanted[:, 0] > 0.5)
        return got.argmax(1) != wanted.argmax(1)
