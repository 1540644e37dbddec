"""The differentiable reading of a program of combinators."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from solverlang.errors import GrammarError, InputError
from solverlang.grammar.program import Program, Runner, applier
from solverlang.grammar.rules import Parameter, Rule
from solverlang.neural.batches import map_leaves
from solverlang.neural.examples import as_batch, as_stated
from solverlang.neural.kinds import described, fits
from solverlang.neural.units import Maker, Unit
from solverlang.types.generics import is_generic
from solverlang.types.scalars import FunctionType


def constant(value: Any) -> Runner:
    return lambda _: value


def _is_fitted(slot: Parameter) -> bool:
    return not slot.is_child and slot.type.python is float


class Network(nn.Module):
    """A program as a torch module. Its parameters are its new modules' and its float holes.

    `units` has one entry for each use of a module, from left to right, with its `.module`.
    """

    def __init__(self, program: Program) -> None:
        super().__init__()
        if not isinstance(kind := program.type, FunctionType) or program.needs:
            raise GrammarError(
                f"{program} is not a function of batches; for a program over numbers, use "
                "neural.Layer"
            )
        self.program, self._takes = program, kind.parameters[0]
        self._units, self.holes = nn.ModuleList(), nn.ParameterList()
        self._fold(program, self._add_unit, self._add_hole, lambda *_: None)

    def _add_unit(self, maker: Maker) -> None:
        self._units.append(maker())

    def _add_hole(self, value: float) -> None:
        self.holes.append(nn.Parameter(torch.tensor(value)))

    def _fold(
        self,
        program: Program,
        unit: Callable[[Maker], Any],
        hole: Callable[[float], Any],
        rule: Callable[[Rule, list[Any]], Any],
    ) -> Any:
        if isinstance(program.rule.function, Maker):
            return unit(program.rule.function)
        parts = [
            self._fold(part, unit, hole, rule)
            if slot.is_child
            else hole(part)
            if _is_fitted(slot)
            else part
            for slot, part in zip(program.rule.slots, program.parts, strict=True)
        ]
        return rule(program.rule, parts)

    @property
    def units(self) -> list[Unit]:
        return list(self._units)  # type: ignore[arg-type]

    def _function(self) -> Callable[[Any], Any]:
        """Made at each call, so that a copy of the network uses its own modules."""
        units, holes = iter(self._units), iter(self.holes)

        run = self._fold(
            self.program,
            lambda _: constant(next(units)),
            lambda _: next(holes),
            lambda rule, parts: applier(rule, parts, rule.function),
        )
        function: Callable[[Any], Any] = run({})
        return function

    def forward(self, inputs: Any) -> Any:
        batch = map_leaves(as_stated(as_batch(inputs), self._takes), self._numbers)
        if not is_generic(self._takes) and not fits(batch, self._takes):
            raise InputError(f"{self.program} takes {self._takes}, but is given {described(batch)}")
        return self._function()(batch)

    def _numbers(self, values: Tensor) -> Tensor:
        own = values.dtype if values.is_floating_point() else torch.float32
        dtype = next((weights.dtype for weights in self.parameters() if weights.dim()), own)
        return (values[:, None] if values.dim() == 1 else values).to(dtype)

    def to_json(self, names: Iterator[str]) -> list[Any]:
        """Its program with the holes as fitted, and these names for its units."""
        holes = iter(self.holes)

        def tree(rule: Rule, parts: list[Any]) -> list[Any]:
            pairs = zip(rule.slots, parts, strict=True)
            return [rule.name, *[p if s.is_child else s.type.to_json(p) for s, p in pairs]]

        found: list[Any] = self._fold(
            self.program, lambda _: [next(names)], lambda _: next(holes).item(), tree
        )
        return found

    def extra_repr(self) -> str:
        return str(self.program)
