"""A grammar's programs in order of bits, each with its outputs on some inputs."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.grammar.program import Program
from solverlang.grammar.unrolling import Shape
from solverlang.learning.problem import Inputs, Problem, Row
from solverlang.learning.scoring import outcome
from solverlang.synthesis import guesses
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.columns import Column, Objects, has_large
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import Space, bits_of
from solverlang.synthesis.top_down import Derivations
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import metering
from solverlang.types.base import Type

_RUNS_A_BATCH = 8192
_BRIEF_RUNS, _MOST_RUNS = 20_000, 500_000  # where not all the programs could be run; where they can


class Batch(NamedTuple):
    """Some programs, which are no shorter than those before. The arrays have a column for each.

    `values` has a row for each input, in the codes of the listing's `column`. `paid` has what the
    rules themselves cost there, which is infinite where the program has no value.
    """

    bits: Array
    values: Array
    paid: Array
    program: Callable[[int], Program]


class Step(NamedTuple):
    """No later program has under `least` bits. `added` counts the new programs and parts."""

    least: float
    added: int
    batch: Batch | None


def _guesser(rows: Sequence[Row]) -> Callable[[Type], list[Any]]:
    return guesses.guesser([r.given for r in rows], [r.observation for r in rows], range(3, 10))


class BottomUp:
    """A program matters only through its outputs, so the enumerator's bank has one of each kind.

    Raises `Rebinds` where that is not so.
    """

    def __init__(
        self,
        problem: Problem,
        shape: Shape,
        depth: int | None,
        rows: Sequence[Row],
        environments: Sequence[Inputs],
    ) -> None:
        large = any(has_large(inputs.values()) for inputs in environments)
        self._space = Space(shape, problem.settings, depth, _guesser(rows), large)
        (points := Points(self._space)).extend(environments)
        self.column: Column = points.column
        inputs = points.inputs(np.arange(len(points)))
        self._bank = Bank(self._space, inputs, len(points), exact=True, partial=True)

    def __iter__(self) -> Iterator[Step]:
        bank, chunks = self._bank, self._bank.grow()
        while True:
            with metering() as paid:
                following = list(itertools.islice(chunks, 1))
            if paid[0]:  # programs with the same outputs may then differ in cost
                raise Rebinds
            if not following:
                return
            (chunk,) = following
            if chunk is None or chunk.key != self._space.start:
                yield Step(bits_of(bank.level), chunk.count if chunk else 0, None)
                continue
            shelf, span = bank.shelves[chunk.key], slice(chunk.start, chunk.start + chunk.count)
            assert shelf.defined is not None
            batch = Batch(
                np.full(chunk.count, bits_of(chunk.cost)),
                shelf.values[:, span],
                np.where(shelf.defined[:, span], np.float32(0), np.float32(math.inf)),
                lambda index, at=chunk: bank.program(at.key, at.start + index),  # type: ignore[misc]
            )
            yield Step(bits_of(bank.level), chunk.count, batch)

    @property
    def unlisted_bits(self) -> float:
        """A lower bound on the bits of the programs that were left out."""
        return self._space.unlisted_bits if self._bank.exhausted else 0.0


class TopDown:
    """Runs each whole program in plain Python, which suits any rules, but only few programs."""

    def __init__(
        self,
        problem: Problem,
        depth: int | None,
        rows: Sequence[Row],
        environments: Sequence[Inputs],
    ) -> None:
        self._environments, self._depth = environments, depth or math.inf
        self.column: Column = Objects()
        self._programs = Derivations(
            problem.grammar, inputs=problem.input_names, guess=_guesser(rows)
        )
        runs = math.inf if depth is None else self._programs.count(depth) * len(environments)
        self._runs = runs if runs <= _MOST_RUNS else _BRIEF_RUNS
        self.unlisted_bits = 0.0 if self._programs.guessed else math.inf

    def __iter__(self) -> Iterator[Step]:
        programs, runs = self._programs.shortest_first(depth=self._depth), 0
        while some := list(
            itertools.islice(programs, _RUNS_A_BATCH // len(self._environments) + 1)
        ):
            if runs >= self._runs:
                self.unlisted_bits = min(self.unlisted_bits, some[0].bits)
                return
            with metering() as meter:
                found = [outcome(p, inputs, meter) for p in some for inputs in self._environments]
            outputs, paid = zip(*found, strict=True)
            runs += len(found)
            batch = Batch(
                np.array([program.bits for program in some]),
                self.column.encode(outputs).reshape(len(some), -1).T,
                np.array(paid).reshape(len(some), -1).T,
                some.__getitem__,
            )
            yield Step(some[0].bits, len(some), batch)
