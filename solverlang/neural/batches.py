"""Batches of lists and graphs. Their items are stored end to end, so nothing is padded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor

from solverlang.errors import InputError

A = TypeVar("A")
B = TypeVar("B")


def _column(values: Tensor, like: Tensor) -> Tensor:
    return values.view(-1, *[1] * (like.dim() - 1))


def _or_zeros(items: Any, index: Tensor) -> Any:
    """The items at an index, in which one past the end stands for zeros."""
    return torch.cat([items, items.new_zeros(1, *items.shape[1:])]).index_select(0, index)


class _Layout:
    """Where each list of a batch lies. Lists that differ only in their items share one."""

    def __init__(self, lengths: Tensor) -> None:
        self.lengths = lengths

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def owners(self) -> Tensor:
        return torch.repeat_interleave(self.lengths)

    @cached_property
    def places(self) -> Tensor:
        return torch.arange(len(self.owners), device=self.lengths.device) - self.starts[self.owners]

    def pick(self, index: Any) -> tuple["_Layout", Tensor]:
        """The layout of some of the lists, and the positions of their items."""
        picked = _Layout(self.lengths[index].reshape(-1))
        return picked, self.starts[index].reshape(-1)[picked.owners] + picked.places


class List(Generic[A]):
    """A batch of lists of any lengths. `items` has the first list's items, then the second's.

    Indexing gives a smaller batch, and iterating gives each list's items.
    """

    def __init__(self, items: A, lengths: Any) -> None:
        self.items = items
        if not isinstance(lengths, _Layout):
            flat: Any = items
            counts = torch.as_tensor(lengths, dtype=torch.long, device=flat.device)
            if counts.dim() != 1 or bool((counts < 0).any()) or int(counts.sum()) != len(flat):
                raise InputError(
                    f"the lengths must be one a list, and add up to the {len(flat):,} items"
                )
            lengths = _Layout(counts)
        self._layout: _Layout = lengths

    @staticmethod
    def of(lists: Iterable[Any]) -> "List[Tensor]":
        """From one tensor a list, whose first axis runs along it, or one list of tensors a list."""
        rows = [
            torch.stack(list(one))
            if isinstance(one, list | tuple) and one and isinstance(one[0], Tensor)
            else torch.as_tensor(one)
            for one in lists
        ]
        if any(row.dim() == 0 for row in rows) or not rows:
            raise InputError("List.of takes one or more lists, each a tensor or a list of tensors")
        filled = [row for row in rows if len(row)] or rows
        if len(shapes := {tuple(row.shape[1:]) for row in filled}) > 1:
            raise InputError(f"the items of lists must have one shape, not {sorted(shapes)}")
        return List(torch.cat(filled), [len(row) for row in rows])

    @property
    def lengths(self) -> Tensor:
        return self._layout.lengths

    @property
    def device(self) -> torch.device:
        return self.lengths.device

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> "List[A]":
        layout, positions = self._layout.pick(index)
        return List(self.items[positions], layout)  # type: ignore[index]

    def __iter__(self) -> Iterator[A]:
        for start, length in zip(self._layout.starts.tolist(), self.lengths.tolist(), strict=True):
            yield self.items[start : start + length]  # type: ignore[index]

    def __repr__(self) -> str:
        return f"<List: a batch of {len(self):,}>"

    def to(self, device: Any) -> "List[A]":
        return List(self.items.to(device), self.lengths)  # type: ignore[attr-defined]

    def map(self, function: Callable[[A], B]) -> "List[B]":
        """The function is called once, on all the items of the batch."""
        return List(function(self.items), self._layout)

    def fold(self, step: Callable[[B, A], B], start: B) -> B:
        """A left fold of each list. The state is a tensor, and the start is broadcast to it."""
        layout = self._layout
        items: Any = self.items
        state: Any = torch.as_tensor(start, device=self.device)
        longest = int(self.lengths.max()) if len(self) else 0
        # Even a batch of empty lists takes a step, on no rows, which gives the state its shape.
        for place in range(max(longest, 1)):
            (active,) = torch.nonzero(self.lengths > place, as_tuple=True)
            before = state[active] if place else state.expand(len(active), *state.shape)
            after: Any = step(
                before if place or state.dim() else state, items[layout.starts[active] + place]
            )
            state = state.expand(len(self), *after.shape[1:]).to(after.dtype)
            state = state.index_copy(0, active, after)
        result: B = state
        return result

    def reduce(self, how: Literal["sum", "mean", "prod", "amin", "amax"]) -> Tensor:
        """Combine each list's tensors, entry by entry. An empty list gives 0, or 1 for "prod"."""
        items: Any = self.items
        blank: Tensor = items.new_full((len(self), *items.shape[1:]), int(how == "prod"))
        if how == "sum":
            return blank.index_add(0, self._layout.owners, items)
        owners = _column(self._layout.owners, items).expand_as(items)
        return blank.scatter_reduce(0, owners, items, how, include_self=False)

    def padded(self) -> Tensor:
        """The tensors as (lists, longest, ...), with zeros after each list's end."""
        items: Any = self.items
        longest = int(self.lengths.max()) if len(self) else 0
        blank: Tensor = items.new_zeros(len(self), longest, *items.shape[1:])
        return blank.index_put((self._layout.owners, self._layout.places), items)

    def windows(self) -> "List[List[A]]":
        """Each tensor replaced by the list (previous, own, next), with zeros past the ends."""
        layout, count = self._layout, len(self._layout.owners)
        own = torch.arange(count, device=self.device)
        last = layout.places + 1 == self.lengths[layout.owners]
        around = [(own - 1).masked_fill(layout.places == 0, count), own]
        index = torch.stack([*around, (own + 1).masked_fill(last, count)], 1).flatten()
        return List(List(_or_zeros(self.items, index), _Layout(torch.full_like(own, 3))), layout)


class Window(NamedTuple, Generic[A]):
    """A batch of nodes, each with its neighbours."""

    own: A
    neighbours: List[A]


class _Links:
    """For each node, how far away its neighbours are stored, and whether it is a source.

    Offsets stay true when graphs are picked from a batch or joined into one.
    """

    def __init__(self, offsets: List[Tensor], sources: Tensor) -> None:
        self.offsets, self.sources = offsets, sources

    @cached_property
    def neighbours(self) -> List[Tensor]:
        """Their positions. A source has one more, one past the last node."""
        old, layout = self.offsets._layout, _Layout(self.offsets.lengths + self.sources)
        positions = torch.full_like(layout.owners, len(self.sources))
        positions[layout.starts[old.owners] + old.places] = old.owners + self.offsets.items
        return List(positions, layout)


class Graph(Generic[A]):
    """A batch of graphs. Make one with `Graph.of`, `Graph.grids` or `Graph.join`.

    A source is a node where something starts, such as a path. It has an extra neighbour that is
    all zeros, as the ends of a list do.
    """

    def __init__(self, nodes: List[A], links: _Links) -> None:
        self.nodes, self._links = nodes, links

    @staticmethod
    def of(
        nodes: Any, edges: Any, *, sources: Sequence[int] = (), directed: bool = False
    ) -> "Graph[Tensor]":
        """A batch of one graph. If directed, the edge (a, b) only makes a a neighbour of b."""
        nodes = torch.as_tensor(nodes)
        pairs = torch.as_tensor(edges, dtype=torch.long, device=nodes.device)
        if pairs.numel() and pairs.shape[1:] != (2,):
            raise InputError(
                f"edges are pairs of nodes, of shape (edges, 2), not {tuple(pairs.shape)}; "
                "transpose an edge index"
            )
        pairs = pairs.reshape(-1, 2)
        marked = torch.as_tensor(sources, dtype=torch.long, device=nodes.device)
        named = torch.cat([pairs.flatten(), marked])
        if len(wrong := named[(named < 0) | (named >= len(nodes))]):
            raise InputError(
                f"there is no node {int(wrong[0])}; the nodes are 0 to {len(nodes) - 1}"
            )
        pairs = pairs if directed else torch.cat([pairs, pairs.flip(1)])
        keys = torch.unique(pairs[:, 1] * len(nodes) + pairs[:, 0])
        heads, tails = keys // max(len(nodes), 1), keys % max(len(nodes), 1)
        offsets = List(tails - heads, torch.bincount(heads, minlength=len(nodes)))
        flags = torch.bincount(marked, minlength=len(nodes)) > 0
        return Graph(List(nodes, [len(nodes)]), _Links(offsets, flags))

    @staticmethod
    def grids(cells: Any, *, sources: Sequence[tuple[int, int]] = ()) -> "Graph[Tensor]":
        """From a tensor (grids, rows, columns, ...). A cell's neighbours share a side with it."""
        cells = torch.as_tensor(cells)
        if cells.dim() < 3:
            raise InputError(f"grids have shape (grids, rows, columns, ...), not {cells.shape}")
        count, rows, columns = cells.shape[:3]
        if wrong := [(r, c) for r, c in sources if not (0 <= r < rows and 0 <= c < columns)]:
            raise InputError(f"there is no cell {wrong[0]} in a grid of {rows} by {columns}")
        numbers = torch.arange(rows * columns, device=cells.device)
        across, down = numbers[numbers % columns > 0], numbers[columns:]
        edges = torch.cat(
            [torch.stack([across - 1, across]), torch.stack([down - columns, down])], 1
        )
        one = Graph.of(numbers, edges.T, sources=[r * columns + c for r, c in sources])
        return one[numbers.new_zeros(count)].map(lambda _: cells.flatten(0, 2))

    @staticmethod
    def join(batches: Iterable["Graph[Tensor]"]) -> "Graph[Tensor]":
        """One batch with the graphs of several."""
        graphs = list(batches)

        def joined(parts: list[List[Tensor]]) -> List[Tensor]:
            items = List.of([part.items for part in parts]).items
            return List(items, torch.cat([part.lengths for part in parts]))

        nodes = joined([graph.nodes for graph in graphs])
        sources = torch.cat([graph._links.sources for graph in graphs])
        return Graph(nodes, _Links(joined([graph._links.offsets for graph in graphs]), sources))

    @property
    def items(self) -> A:
        return self.nodes.items

    @property
    def device(self) -> torch.device:
        return self.nodes.device

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Graph[A]":
        layout, positions = self.nodes._layout.pick(index)
        links = _Links(self._links.offsets[positions], self._links.sources[positions])
        return Graph(List(self.items[positions], layout), links)  # type: ignore[index]

    def __iter__(self) -> Iterator[A]:
        return iter(self.nodes)

    def __repr__(self) -> str:
        return f"<Graph: a batch of {len(self):,}>"

    def to(self, device: Any) -> "Graph[A]":
        links = _Links(self._links.offsets.to(device), self._links.sources.to(device))
        return Graph(self.nodes.to(device), links)

    def map(self, function: Callable[[A], B]) -> "Graph[B]":
        """The function is called once, on all the nodes of the batch."""
        return Graph(self.nodes.map(function), self._links)

    def windows(self) -> "Graph[Window[A]]":
        """Each node's tensor, with those of its neighbours."""
        neighbours = self._links.neighbours
        return self.map(lambda own: Window(own, neighbours.map(lambda at: _or_zeros(own, at))))


def leaves(batch: Any) -> Tensor:
    """The tensor that holds all the items of a batch."""
    while not isinstance(batch, Tensor):
        batch = batch.own if isinstance(batch, Window) else batch.items
    return batch


def map_leaves(batch: Any, function: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(batch, Tensor):
        return function(batch)
    return batch.map(lambda items: map_leaves(items, function))


def structure(batch: Any) -> list[Tensor]:
    """All that a batch holds but its leaves: the lengths of its lists and graphs, then edges."""
    if isinstance(batch, Tensor):
        return []
    if isinstance(batch, List):
        return [batch.lengths, *structure(batch.items)]
    links = batch._links
    return [*structure(batch.nodes), links.offsets.lengths, links.offsets.items, links.sources]
