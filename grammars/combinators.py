"""The combinators of HOUDINI (Valkov et al., 2018), over batches of tensors, lists and graphs."""

from typing import Annotated, Literal, TypeVar

import solverlang as sl
from solverlang.neural import Bool, Function, Graph, List, Real, Step, Value, Window

# The import above says how to install torch, if it is missing.
# isort: split
import torch
from torch import Tensor

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
Vector = Annotated[Tensor, Real("n")]
Probabilities = Annotated[Tensor, Bool("n")]
Place = Annotated[Tensor, Real(2)]  # the cost of entering a node, and its distance
combinators = sl.Grammar(start=Function)


@combinators.rule(weight=4)
def compose(g: Function[B, C], f: Function[A, B]) -> Function[A, C]:
    return lambda x: g(f(x))


@combinators.rule(weight=2)
def map_list(f: Function[A, B]) -> Function[List[A], List[B]]:
    return lambda items: items.map(f)


@combinators.rule(weight=2)
def map_graph(f: Function[A, B]) -> Function[Graph[A], Graph[B]]:
    return lambda graph: graph.map(f)


@combinators.rule
def fold_list(step: Step[B, A], start: Value[B]) -> Function[List[A], B]:
    return lambda items: items.fold(step, start)


@combinators.rule
def fold_graph(step: Step[B, A], start: Value[B]) -> Function[Graph[A], B]:
    return lambda graph: graph.nodes.fold(step, start)


@combinators.rule(weight=0.25)
def conv_list(kernel: Function[List[A], B]) -> Function[List[A], List[B]]:
    return lambda items: items.windows().map(kernel)


@combinators.rule(weight=2)
def conv_graph(kernel: Function[Window[A], B]) -> Function[Graph[A], Graph[B]]:
    return lambda graph: graph.windows().map(kernel)


@combinators.rule
def repeat(times: sl.Hole[Literal[10, 20]], f: Function[A, A]) -> Function[A, A]:
    def repeated(x: A) -> A:
        for _ in range(times):
            x = f(x)
        return x

    return repeated


@combinators.rule
def zeros() -> Value[Vector]:
    return torch.zeros(())  # broadcast to the shape that its type has


PARAMETER_FREE = ("sum_list", "sum_probabilities", "min_plus")
"""The rules that state knowledge which a network would otherwise have to learn."""


@combinators.rule("sum")
def sum_list() -> Function[List[Vector], Vector]:
    return lambda items: items.reduce("sum")


@combinators.rule("sum")
def sum_probabilities() -> Function[List[Probabilities], Vector]:
    return lambda items: items.reduce("sum")


@combinators.rule
def min_plus() -> Function[Window[Place], Place]:
    """A step of Bellman-Ford. A source's neighbour of zeros is where the distances start."""

    def relax(window: Window[Tensor]) -> Tensor:
        cost, distance = window.own.unbind(1)
        nearest = window.neighbours.map(lambda places: places[:, 1]).reduce("amin")
        return torch.stack(
            [cost, (cost + nearest).where(window.neighbours.lengths > 0, distance)], 1
        )

    return relax
