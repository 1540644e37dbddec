"""Remembering what each prefix did on each observation, within a bound on memory."""

from collections import OrderedDict
from typing import Any

from solverlang.learning.problem import Row
from solverlang.learning.separate.beliefs import Belief, Source
from solverlang.learning.separate.stepwise import Step

_OBSERVATIONS, _BYTES = 32, 32 << 20  # of covariances; a belief holds a few times that


class Node:
    """A prefix on one observation. Its totals are kept; its belief can be worked out again."""

    __slots__ = ("children", "parent", "replayed", "row", "step", "total", "totals")

    def __init__(self, row: Row, parent: "Node | None" = None, step: Step | None = None) -> None:
        self.row, self.parent, self.step = row, parent, step
        self.total = parent.totals[step] if parent and step else 0.0
        self.totals: dict[Step, float] = {}
        self.children: dict[Step, Node] = {}
        self.replayed: Any = None  # for whoever checks it in plain Python

    def after(self, step: Step) -> "Node":
        """For a step whose total is known and finite."""
        if step not in self.children:
            self.children[step] = Node(self.row, self, step)
        return self.children[step]


class Memory:
    def __init__(self, pooled: bool) -> None:
        self._pooled, self._bytes = pooled, 0
        self._roots: OrderedDict[Any, Node] = OrderedDict()
        self._beliefs: OrderedDict[Node, Belief] = OrderedDict()

    def root(self, row: Row) -> Node:
        key = id(row.observation), row.key  # the node keeps the observation, and so its id
        root = self._roots[key] = self._roots.pop(key) if key in self._roots else Node(row)
        if len(self._roots) > _OBSERVATIONS:
            self._roots.popitem(last=False)
        return root

    def belief(self, node: Node) -> Belief:
        if (found := self._beliefs.pop(node, None)) is None:
            if node.parent is None or node.step is None:
                found = Belief.initial(Source(node.row, self._pooled))
            else:
                found = self.belief(node.parent).after(node.step)
            self._bytes += _size(found)
        self._beliefs[node] = found
        while self._bytes > _BYTES and len(self._beliefs) > 1:
            self._bytes -= _size(self._beliefs.popitem(last=False)[1])
        return found

    def total_after(self, node: Node, step: Step) -> float:
        if (total := node.totals.get(step)) is None:
            total = node.totals[step] = self.belief(node).total_after(step)
        return total


def _size(belief: Belief) -> int:
    return 4096 + belief.hypotheses.covariance.nbytes
