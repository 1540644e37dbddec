"""The paper's noise model, and its search over the numbers of inputs."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import solverlang as sl
from solverlang.domains.svrt.parsing import Picture
from solverlang.grammars.turtle import Cell, Turtle, grid, stage, turtle

_PIXELS = 3
_EXACTLY = 0.02
MOST_SHAPES = 8


def _position(state: Turtle, picture: Picture) -> None:
    shape = sl.match(len(state.path) - 1, len(picture))
    sl.within(state.path[-1], picture.centres[shape], _PIXELS)


def _outline(state: Turtle, picture: Picture) -> None:
    shape = sl.match(len(state.drawn) - 1, len(picture))
    sl.within(state.drawn[-1].identity, picture.identities[shape], _EXACTLY)
    sl.within(state.drawn[-1].log_scale, np.log(picture.scales[shape]), _EXACTLY)


def _relation(to_come: int, state: Turtle, picture: Picture) -> None:
    """`to_come` statements of the same kind follow, and each can cover one observed relation."""

    def states(first: int, second: int, pair: tuple[int, int]) -> Any:
        a, b = sl.match(first, len(picture)), sl.match(second, len(picture))
        forward = (a == pair[0]) & (b == pair[1])
        return forward if kind == "contains" else forward | ((b == pair[0]) & (a == pair[1]))

    kind, first, second, required = state.relations[-1]
    observed = picture.contains if kind == "contains" else picture.borders
    if required:
        sl.assume(sum(states(first, second, pair) for pair in observed) > 0)
    else:
        sl.cost(1)
    stated = [relation for relation in state.relations if relation.kind == kind]
    unsaid = sum(sum(states(r.first, r.second, pair) for r in stated) == 0 for pair in observed)
    sl.assume(unsaid <= to_come)


@cache
def _turtle(shapes: int, contains: int, borders: int) -> sl.Grammar:
    return turtle(shapes, contains, borders)


@cache
def _grammar(cell: Cell, *counts: int) -> sl.Grammar:
    return cell.of(_turtle(*counts))


def _stepwise(shapes: int, contains: int, borders: int) -> sl.Stepwise:
    stages: dict[Any, Any] = {}
    for number in range(1, shapes + 1):
        stages |= {stage(f"Moved{number}"): _position, stage(f"Drawn{number}"): _outline}
    for number, to_come in enumerate([*range(contains)][::-1] + [*range(borders)][::-1], 1):
        stages[stage(f"Related{number}")] = partial(_relation, to_come)
    return sl.Stepwise(stages, width=5)


class PaperLearner:
    """Learns with `grammars/turtle.py`, and keeps each picture's fits for the next set."""

    def __init__(self) -> None:
        self._noises: dict[tuple[int, int, int], sl.Stepwise] = {}
        self._first: set[Picture] = set()
        self._failed: set[object] = set()  # on the first set, and so on any that includes it

    def __call__(self, pictures: Sequence[Picture]) -> sl.Fit:
        shapes = len(pictures[0])
        for picture in pictures:
            if len(picture) > MOST_SHAPES:
                raise sl.InputError(
                    f"{picture.name}: the paper's grammar takes at most {MOST_SHAPES} shapes; use "
                    "the default grammar"
                )
            if len(picture) != shapes:
                return sl.Fit(
                    sl.Status.IMPOSSIBLE,
                    f"the paper's grammar draws a fixed number of shapes, but {pictures[0].name} "
                    f"has {shapes} and {picture.name} has {len(picture)}; use the default grammar",
                )
        counts = (
            shapes,
            max(len(picture.contains) for picture in pictures),
            max(len(picture.borders) for picture in pictures),
        )
        noise = self._noises[counts] = self._noises.get(counts) or _stepwise(*counts)
        self._first = self._first or set(pictures)
        rescaled = any(picture.scales.min() < 1 for picture in pictures)
        best = sl.Fit(sl.Status.UNKNOWN, "no program of the paper's grammar was found")
        for cell in grid(shapes, max(int(picture.identities.max()) for picture in pictures)):
            if cell.input_bits * len(pictures) >= best.bits:
                break
            if cell.scales and not rescaled:  # the cell without a scale does as much for less
                continue
            if (cell, counts) in self._failed and self._first <= set(pictures):
                continue
            fit = sl.learn(_grammar(cell, *counts), pictures, noise=noise)
            if fit.program is None and self._first == set(pictures):
                self._failed.add((cell, counts))
            best = fit if fit.bits < best.bits - 1e-6 else best
        return best
