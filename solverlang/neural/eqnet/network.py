"""What all the networks share: their interface, and the order in which nodes are evaluated."""

from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from solverlang.neural.eqnet.corpus import Corpus
from solverlang.neural.eqnet.forest import Forest, Vocabulary
from solverlang.terms.batch import Array

_BLOCK = 512


class Level(NamedTuple):
    """Nodes of one height, in order of symbol. `children` are rows of the table of values."""

    symbols: Tensor
    children: Tensor


class Plan(NamedTuple):
    """Row 0 of the table of values is a missing child. Then come the levels, leaves first."""

    levels: list[Level]
    roots: Tensor

    @classmethod
    def of(cls, forest: Forest, roots: Array) -> "Plan":
        nodes = forest.closure(roots)
        order = np.lexsort((forest.symbols[nodes], heights := forest.heights[nodes]))
        rows = np.argsort(order) + 1
        children = forest.children[nodes[order]]
        children = np.where(children >= 0, rows[np.searchsorted(nodes, children)], 0)
        counts = np.bincount(heights)[1:].tolist()
        symbols = forest.symbols[nodes[order]]
        columns = [torch.split(torch.tensor(array), counts) for array in (symbols, children)]
        return cls(list(map(Level, *columns)), torch.tensor(rows[np.searchsorted(nodes, roots)]))


class Lesson(NamedTuple):
    """The programs to learn from, as positions in a corpus."""

    corpus: Corpus
    train: Array
    validation: Array
    steps: int
    generator: np.random.Generator
    report: Callable[[str], None]


class Network(nn.Module):
    """From syntax to vectors. `forward(forest, roots)` gives a row for each root."""

    steps: ClassVar[int] = 1000  # of training, by default

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()

    def fit(self, lesson: Lesson) -> None:
        raise NotImplementedError

    def vectors(self, forest: Forest, roots: Array) -> Array:
        """Of unit length."""
        with torch.no_grad():
            found = torch.cat([self(forest, part) for part in blocks(roots)])
        return nn.functional.normalize(found).numpy()


def blocks(roots: Array) -> Iterator[Array]:
    return (roots[low : low + _BLOCK] for low in range(0, len(roots), _BLOCK))
