"""Inputs on which a program is tested, and what is accepted of it on each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solverlang.config import Settings
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program
from solverlang.grammar.unrolling import Shape
from solverlang.synthesis.enumeration.columns import has_large
from solverlang.synthesis.enumeration.productions import Production, Space
from solverlang.synthesis.guesses import guesser
from solverlang.terms.batch import Array

Inputs = dict[str, Any]
Judge = Callable[
    [Array, Array], Array
]  # (points, values with a row for each) -> which are accepted


def run_batched(
    space: Space, program: Program, inputs: dict[str, Array], rows: int
) -> tuple[Array, Array | None]:
    """A program's values on rows of inputs, and where it has them (None if everywhere)."""
    children = [run_batched(space, child, inputs, rows) for child in program.children]
    holes = tuple(
        [
            part
            for slot, part in zip(program.rule.slots, program.parts, strict=True)
            if slot.role is Role.HOLE
        ]
    )
    listed = (
        made for made in space.by_rule.get(program.rule, ()) if repr(made.holes) == repr(holes)
    )
    production = next(listed, None) or Production(space, program.rule, holes, 0.0, False)
    operands = [
        (inputs[s], None) if isinstance(s, str) else children[s] for s in production.sources
    ]
    return production.apply(
        [values for values, _ in operands], [mask for _, mask in operands], (rows,)
    )


class Points:
    """Either each point has one right output, or a judge says which outputs it accepts."""

    def __init__(self, space: Space, judge: Judge | None = None) -> None:
        self.space, self.judge = space, judge
        self.column = space.column_of(space.start)
        self.environments: list[Inputs] = []
        self.outputs: Array = np.empty(0, self.column.dtype)
        self._inputs: dict[str, Array] = {}
        self._right: dict[Program, Array] = {}

    def __len__(self) -> int:
        return len(self.environments)

    def extend(self, environments: Sequence[Inputs], outputs: Sequence[Any] = ()) -> None:
        self.environments += environments
        for name in environments[0] if environments else ():
            codes = self.space.column(self.space.grammar.declared[name]).encode(
                [e[name] for e in environments]
            )
            self._inputs[name] = np.concatenate([self._inputs.get(name, codes[:0]), codes])
        self.outputs = np.concatenate([self.outputs, self.column.encode(outputs)])
        self._right.clear()

    def inputs(self, points: Array) -> dict[str, Array]:
        return {name: values[points] for name, values in self._inputs.items()}

    def accepted(self, points: Array, values: Array, defined: Array | None) -> Array:
        good: Array = (
            self.judge(points, values) if self.judge else values == self.outputs[points, None]
        )
        return good if defined is None else good & defined

    def right(self, program: Program) -> Array:
        """The points on which a program is accepted."""
        if program not in self._right:
            values, defined = run_batched(self.space, program, self._inputs, len(self))
            self._right[program] = self.accepted(
                np.arange(len(self)), values[:, None], None if defined is None else defined[:, None]
            )[:, 0]
        return self._right[program]


def points_of(
    shape: Shape,
    settings: Settings,
    depth: int | None,
    inputs: Sequence[Inputs],
    outputs: Sequence[Any],
    constants: Sequence[int] = (),
) -> Points:
    """Examples, in a space whose holes get these constants and those that the examples suggest."""
    large = has_large(outputs) or any(has_large(row.values()) for row in inputs)
    points = Points(Space(shape, settings, depth, guesser(inputs, outputs, constants), large))
    points.extend(inputs, outputs)
    return points
