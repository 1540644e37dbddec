"""Recognising, counting, summing and finding paths, drawn from pools of images."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from solverlang.domains.lifelong.images import Images, Pool
from solverlang.grammars.combinators import Place
from solverlang.neural import Bool, Examples, Graph, List, Task

SIZES = (6000, 2100, 2100)  # training, validation, test
GRIDS = (6000, 500, 2000)
SHORT, LONG = (2, 5), (6, 8)
UNREACHED = 65.0
_COARSE = 16  # pixels across, up to which an image has no detail to spare
_COSTS = (1, 3, 5, 7, 9)


class Legend(NamedTuple):
    """The classes that stand for the start, the goal, and the costs 1, 3, 5, 7 and 9."""

    start: int
    goal: int
    cells: tuple[int, ...]
    photographs: bool = False

    @property
    def costs(self) -> Tensor:
        """By class."""
        costs = torch.ones(10)
        costs[list(self.cells)] = torch.tensor(_COSTS, dtype=torch.float)
        return costs


DIGITS = Legend(0, 1, _COSTS)
# Traffic signals, stop, and the speed limits 100, 80, 70, 50 and 30.
SIGNS = Legend(9, 8, (6, 5, 4, 2, 1), photographs=True)


def jitter(images: Tensor, zoom: float = 0) -> Tensor:
    """Turn, scale and shift each image a little, blur or sharpen it, and add noise."""
    (count, _, height, width), device = images.shape, images.device
    reach = 0.12 if min(height, width) > _COARSE else 0.08
    noise = torch.rand(count, 2, 3, device=device) * 2 - 1
    matrices = torch.eye(2, 3, device=device) + reach * noise
    if zoom:
        matrices *= 1 + zoom * (2 * torch.rand(count, 1, 1, device=device) - 1)
    grid = (matrices.flatten(0, 1) @ _pixels(height, width, device)).view(count, 2, height, width)
    moved = functional.grid_sample(
        images, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
    )
    if min(height, width) <= _COARSE:
        return moved
    blur, grain = torch.rand(2, count, 1, 1, 1, device=device)
    softened = moved.lerp(functional.avg_pool2d(moved, 3, 1, 1), 1.3 * blur - 0.3)
    return softened.addcmul_(torch.rand_like(moved) - 0.5, grain)


def distort(images: Tensor) -> Tensor:
    """More than `jitter`: it also zooms, changes the contrast, and overlays a faint other image."""
    moved = jitter(images, zoom=0.18)
    gain, ghost = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    mixed: Tensor = moved * (0.7 + 0.6 * gain) + 0.5 * gain * ghost * moved.roll(1, 0).flip(2)
    return mixed


@cache
def _pixels(height: int, width: int, device: torch.device) -> Tensor:
    """(x, y, 1) for each. One product with these is five times faster than `affine_grid`."""
    same = torch.eye(2, 3, device=device)[None]
    grid = functional.affine_grid(same, [1, 1, height, width], align_corners=False)
    return functional.pad(grid.view(-1, 2), (0, 1), value=1).T.contiguous()


class Drawer:
    """Makes tasks from one set of images. Each task's examples depend on its name and the seed."""

    def __init__(self, images: Images, seed: int) -> None:
        self.images, self.seed, self.generator = images, seed, torch.Generator()

    def _task(
        self, name: str, draw: Callable[[Pool, int], tuple[Any, Any]], **options: Any
    ) -> Task:
        self.generator.manual_seed(zlib.crc32(f"{self.seed} {name}".encode()))
        splits = [
            Examples(*draw(pool, split), pool=pool.images) for split, pool in enumerate(self.images)
        ]
        return Task(name, *splits, **{"augment": jitter, **options})

    def _between(self, low: int, high: int, *shape: int) -> Tensor:
        return torch.randint(low, high + 1, shape, generator=self.generator)

    def _showing(self, pool: Pool, classes: Tensor) -> Tensor:
        """An image of each class. None is drawn again before all of its class have been."""
        rows = torch.empty_like(classes)
        for label in torch.unique(classes):
            (own,) = torch.nonzero(pool.labels == label, as_tuple=True)
            count = int((classes == label).sum())
            turns = torch.randperm(max(count, len(own)), generator=self.generator)[:count]
            rows[classes == label] = own[turns % len(own)]
        return rows

    def _or_others(self, label: int, chosen: Tensor) -> Tensor:
        return ((label + self._between(1, 9, len(chosen))) % 10).masked_fill(chosen, label)

    def _lengths(self, split: int) -> Tensor:
        return self._between(*(LONG if split else SHORT), SIZES[split])

    def recognise(self, label: int, shown: str) -> Task:
        def draw(pool: Pool, split: int) -> tuple[Tensor, Tensor]:
            chosen = torch.arange(SIZES[split]) % 2 == 0
            return self._showing(pool, self._or_others(label, chosen)), chosen

        return self._task(f"recognise({shown})", draw)

    def count(self, label: int, shown: str) -> Task:
        def draw(pool: Pool, split: int) -> tuple[List[Tensor], Tensor]:
            lengths = self._lengths(split)
            counts = (torch.rand(len(lengths), generator=self.generator) * (lengths + 1)).floor()
            inside = torch.arange(LONG[1]) < lengths[:, None]
            keys = torch.rand(inside.shape, generator=self.generator).masked_fill(~inside, 2)
            chosen = (keys.argsort(1).argsort(1) < counts[:, None])[inside]
            return List(self._showing(pool, self._or_others(label, chosen)), lengths), counts

        return self._task(f"count({shown})", draw)

    def classify(self, shown: str) -> Task:
        return self._task(
            f"classify({shown})",
            lambda pool, _: (torch.arange(len(pool.labels)), pool.labels),
            gives=Bool(10),
        )

    def sum(self, shown: str) -> Task:
        def draw(pool: Pool, split: int) -> tuple[List[Tensor], Tensor]:
            lengths = self._lengths(split)
            digits = List(self._between(0, 9, int(lengths.sum())), lengths)
            rows = digits.map(lambda classes: self._showing(pool, classes))
            return rows, digits.reduce("sum").float()

        return self._task(f"sum({shown})", draw)

    def cost(self, legend: Legend, shown: str) -> Task:
        """An image's cost, and its distance before any step: 1 for the start, or `UNREACHED`."""

        def draw(pool: Pool, _: int) -> tuple[Tensor, Tensor]:
            used = torch.tensor([legend.start, legend.goal, *legend.cells])
            (rows,) = torch.nonzero(torch.isin(pool.labels, used), as_tuple=True)
            classes = pool.labels[rows]
            distances = torch.where(classes == legend.start, 1.0, UNREACHED)
            return rows, torch.stack([legend.costs[classes], distances], 1)

        # Photographs show few distinct signs, so they take harder and longer training.
        options: Any = {"augment": distort, "effort": 7} if legend.photographs else {}
        return self._task(f"cost({shown})", draw, **options)

    def _grids(self, pool: Pool, legend: Legend, count: int, side: int) -> list[Graph[Tensor]]:
        classes = torch.tensor(legend.cells)[self._between(0, 4, count, side, side)]
        classes[:, 0, 0], classes[:, -1, -1] = legend.start, legend.goal
        parts = self._showing(pool, classes), distances(legend.costs[classes])
        return [Graph.grids(part, sources=[(0, 0)]) for part in parts]

    def paths(self, legend: Legend, shown: str) -> Task:
        """Each cell's distance from the top left. Only distances are scored, and not costs."""

        def draw(pool: Pool, split: int) -> tuple[Graph[Tensor], Graph[Tensor]]:
            count = GRIDS[split]
            sides = {5: count} if split else {3: count // 6, 4: count - count // 6}
            drawn = [self._grids(pool, legend, number, side) for side, number in sides.items()]
            return Graph.join(one[0] for one in drawn), Graph.join(one[1] for one in drawn)

        return self._task(f"paths({shown})", draw, gives=Graph[Place], columns=[1])


def distances(costs: Tensor) -> Tensor:
    """For grids of costs, the cheapest path from the top left to each cell, with both its ends."""
    found = torch.full_like(costs, torch.inf)
    found[:, 0, 0] = costs[:, 0, 0]
    while True:
        wide = torch.nn.functional.pad(found, (1, 1, 1, 1), value=torch.inf)
        around = [wide[:, :-2, 1:-1], wide[:, 2:, 1:-1], wide[:, 1:-1, :-2], wide[:, 1:-1, 2:]]
        if torch.equal(lower := found.minimum(torch.stack(around).amin(0) + costs), found):
            return found
        found = lower
