"""The nonterminals of neural programs, and the types of batches."""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import torch
from torch import Tensor

from solverlang.errors import AnnotationError
from solverlang.grammar.markers import Nonterminal
from solverlang.neural.batches import Graph, List, Window
from solverlang.types.annotations import type_of
from solverlang.types.base import Type
from solverlang.types.generics import AppliedType, is_generic
from solverlang.types.scalars import FunctionType
from solverlang.types.tensors import TensorType

A = TypeVar("A")
B = TypeVar("B")

Function: TypeAlias = Annotated[Callable[[A], B], Nonterminal("Function")]
"""`Function[A, B]`: a program from a batch of A to a batch of B."""

Step: TypeAlias = Annotated[Callable[[B, A], B], Nonterminal("Step")]
"""`Step[B, A]`: a program from a fold's state and an item to the next state."""

Value: TypeAlias = Annotated[A, Nonterminal("Value")]
"""`Value[A]`: a program that takes nothing, such as the start of a fold."""

CONTAINERS: dict[str, type] = {"List": List, "Graph": Graph, "Window": Window}


class Signature(NamedTuple):
    """What a module takes and gives: one argument, or a fold's state and an item.

    `raw` says that its item is one of the task's inputs, and `hidden` that it is an encoder's
    features. Otherwise it is a result, such as a probability.
    """

    takes: tuple[Type, ...]
    gives: Type
    raw: bool = False
    hidden: bool = False

    @property
    def item(self) -> TensorType:
        """The tensor type in the last argument."""
        return element(self.takes[-1])

    @property
    def container(self) -> type | None:
        """List, Graph or Window if the last argument is one."""
        return self.takes[-1].origin if isinstance(self.takes[-1], AppliedType) else None

    @property
    def result(self) -> TensorType:
        """The tensor type in what it gives."""
        return element(self.gives)

    @property
    def type(self) -> FunctionType:
        return FunctionType(list(self.takes), self.gives)

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.takes))} -> {self.gives}"


def element(kind: Type) -> TensorType:
    while isinstance(kind, AppliedType):
        kind = kind.arguments[0]
    assert isinstance(kind, TensorType)
    return kind


def width(kind: TensorType) -> int:
    return math.prod(map(int, kind.shape))


def batch_type(annotation: Any, what: str) -> Type:
    """The type of an annotation that must describe tensors, or lists or graphs of them."""
    kind = inner = type_of(annotation)
    while isinstance(inner, AppliedType) and inner.origin in CONTAINERS.values():
        inner = inner.arguments[0]
    if not isinstance(inner, TensorType) or is_generic(inner):
        raise AnnotationError(
            f"{what} must be a type such as Real(1, 28, 28), Bool(1), neural.List[Real(3)] or "
            f"neural.Graph[Real(3)], not {kind}"
        )
    return kind


def type_of_batch(batch: Any, atom: str = "Real") -> Type:
    if isinstance(batch, Tensor):
        return TensorType(atom, tuple(batch.shape[1:]))
    return AppliedType(type(batch), [type_of_batch(batch.items, atom)])


def fits(batch: Any, kind: Type) -> bool:
    while isinstance(kind, AppliedType):
        if not isinstance(batch, kind.origin):
            return False
        batch, kind = batch.own if isinstance(batch, Window) else batch.items, kind.arguments[0]  # type: ignore[attr-defined]
    return isinstance(batch, Tensor) and batch.shape[1:] == element(kind).shape


def described(batch: Any) -> str:
    """A value as a message names it."""
    if isinstance(batch, Tensor):
        return f"a tensor of shape ({', '.join(['batch', *map(str, batch.shape[1:])])})"
    if isinstance(batch, List | Graph):
        return f"a {type(batch).__name__} whose items are {described(batch.items)}"
    return f"a {type(batch).__name__}"


def sample(kind: Type, count: int, device: Any) -> Any:
    """A batch of a type, on which a module can be tried."""
    if not isinstance(kind, AppliedType):
        return torch.full((count, *map(int, element(kind).shape)), 0.5, device=device)
    pairs = List(sample(kind.arguments[0], 2 * count, device), [2] * count)
    if kind.origin is Graph:
        cells = torch.zeros(count, 1, 2, device=device)
        return Graph.grids(cells, sources=[(0, 0)]).map(lambda _: pairs.items)
    return pairs if kind.origin is List else Window(sample(kind.arguments[0], count, device), pairs)


def to_json(kind: Type) -> list[Any]:
    if isinstance(kind, AppliedType):
        return [kind.origin.__name__, to_json(kind.arguments[0])]
    return [element(kind).atom, *element(kind).shape]


def from_json(tree: list[Any]) -> Type:
    if tree[0] in ("Real", "Bool"):
        return TensorType(tree[0], tuple(map(int, tree[1:])))
    return AppliedType(CONTAINERS[tree[0]], [from_json(tree[1])])
