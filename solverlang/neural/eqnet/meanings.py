"""Listing programs in classes, by their outputs at some points."""

import itertools
import random
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solverlang.config import Settings
from solverlang.errors import AnnotationError, InputError, SolverlangError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Rule
from solverlang.grammar.unrolling import Shape
from solverlang.neural.eqnet.counting import Census, totals
from solverlang.neural.eqnet.forest import Forest, Symbol, Vocabulary
from solverlang.neural.eqnet.proofs import Pair
from solverlang.queries.query import MISTAKES
from solverlang.synthesis import guesses
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.columns import Objects
from solverlang.synthesis.enumeration.productions import Space
from solverlang.terms.batch import Array
from solverlang.tracer.primitives import Excluded
from solverlang.types.base import Type

Inputs = dict[str, Any]
MOST_PROGRAMS = 2_000_000
MOST_RUN_SINGLY = 200_000
_USUAL_PROGRAMS, _USUAL_SIZE = 30_000, 13


def random_inputs(types: dict[str, Type], count: int, seed: int) -> list[Inputs]:
    generator = random.Random(seed)
    try:
        return [{n: guesses.sample(k, generator) for n, k in types.items()} for _ in range(count)]
    except IndexError:
        raise AnnotationError(
            "an input's type has no random values; annotate it with a type that the solver knows"
        ) from None


def outputs(programs: Iterable[Program], points: Sequence[Inputs]) -> Array:
    """A row for each program, of numbers that are equal where outputs are. Failing is -1."""
    objects, rows = Objects(), []
    for program in programs:
        values, failed = [], []
        for index, point in enumerate(points):
            try:
                values.append(program.run(point))
            except MISTAKES as error:
                raise program.rule.mistake(f"{type(error).__name__}: {error}") from error
            except (SolverlangError, MemoryError):
                raise
            except (Exception, Excluded):
                values.append(None)
                failed.append(index)
        rows.append(row := objects.encode(values))
        row[failed] = -1
    return np.array(rows)


class _Syntax(Space):
    """Productions that are listed and never run."""

    def denotation(self, rule: Rule) -> None:
        return None


class Listing(NamedTuple):
    """`equations` are what the solver must prove for the classes to hold on all inputs."""

    forest: Forest
    nodes: Array
    classes: Array
    equations: list[Pair]


def _guesses(constants: list[Any], kind: Type) -> list[Any]:
    found = guesses.constants(kind, ["", " ", "a"])
    for value in constants:
        try:
            found.append(kind.checked(value, "a constant"))
        except InputError:
            continue  # it is for a hole of another type
    return [value for index, value in enumerate(found) if value not in found[:index]]


class Lister:
    """Programs of at most `size` rules, and at most `per_class` of each meaning."""

    def __init__(
        self,
        grammar: Grammar,
        size: int | None,
        per_class: int | None,
        constants: list[Any],
        seed: int,
        settings: Settings,
    ) -> None:
        self._grammar, self._per_class, self._seed = grammar, per_class, seed
        self._arguments = (
            Shape(grammar, grammar.inputs),
            settings,
            None,
            partial(_guesses, constants),
        )
        try:
            self._use(Space(*self._arguments))
        except Rebinds:
            self._use(_Syntax(*self._arguments))
        counts = list(
            itertools.islice(totals(self._productions, grammar.start), size or _USUAL_SIZE)
        )
        if size is None:
            # The usual limit gives way until there are programs of two sizes to relate.
            least = [index + 1 for index, count in enumerate(counts) if count][:2]
            fitting = sum(total <= _USUAL_PROGRAMS for total in itertools.accumulate(counts))
            size = max([fitting, *least])
        self.size, self._total = size, sum(counts[:size])
        if not self._total:
            raise InputError(f"the grammar has no program of at most {size} rules; raise the size")
        if per_class is None:
            self._check(self._total, MOST_PROGRAMS, "lower the size, or give a limit per class")

    def _use(self, space: Space) -> None:
        self._space = space
        self._productions = [p for made in space.by_rule.values() for p in made]
        symbols = [Symbol(p.rule, p.holes) for p in self._productions]
        self._vocabulary = Vocabulary(self._grammar, symbols)

    def _check(self, count: int, limit: int, way_out: str) -> None:
        if count > limit:
            raise InputError(
                f"there are {count:,} programs of at most {self.size} rules, and the limit is "
                f"{limit:,}; {way_out}"
            )

    def listing(self, points: Sequence[Inputs], to_prove: bool) -> Listing:
        if not isinstance(self._space, _Syntax):
            try:
                return self._by_counting(points, to_prove)
            except Rebinds:
                self._use(_Syntax(*self._arguments))
        return self._by_running(points, to_prove)

    def _census(self, points: Sequence[Inputs]) -> Census:
        inputs = {
            name: self._space.column(kind).encode([point[name] for point in points])
            for name, kind in self._grammar.inputs.items()
        }
        if not any(values.dtype == object for values in inputs.values()):
            census = Census(self._productions, self._vocabulary, inputs, len(points), self.size)
            if not self._space.lossy:
                return census
        self._use(Space(*self._arguments, large=True))  # some integer needs more than a word
        return self._census(points)

    def _by_counting(self, points: Sequence[Inputs], to_prove: bool) -> Listing:
        census = self._census(points)
        if self._per_class is not None:
            count = int(np.minimum(census.class_sizes(), self._per_class).sum())
            self._check(count, MOST_PROGRAMS, "lower the size or the limit per class")
        numbers, meanings = census.choose(self._per_class, np.random.default_rng(self._seed))
        equations: list[Pair] = []
        if to_prove:
            forest, nodes = census.forest(np.stack(census.equations(), axis=1).ravel())
            pairs = nodes.reshape(-1, 2).tolist()
            equations = [(forest.program(a), forest.program(b)) for a, b in pairs]
        classes = np.unique(meanings, return_inverse=True)[1]
        return Listing(*census.forest(numbers), classes, equations)

    def _by_running(self, points: Sequence[Inputs], to_prove: bool) -> Listing:
        """A child that is run on other inputs is more than its outputs, so each program is run."""
        self._check(
            self._total, MOST_RUN_SINGLY, "lower the size (a rule runs a child on other inputs)"
        )
        generator = np.random.default_rng(self._seed)
        census = Census(self._productions, self._vocabulary, {}, 0, self.size)
        forest, nodes = census.forest(census.choose(None, generator)[0])
        programs = [forest.program(node) for node in nodes.tolist()]
        members: dict[bytes, list[int]] = {}
        for index, row in enumerate(outputs(programs, points)):
            members.setdefault(row.tobytes(), []).append(index)
        classes = np.full(len(nodes), -1)
        equations: list[Pair] = []
        for label, same in enumerate(members.values()):
            first, *others = chosen = np.sort(generator.permutation(same)[: self._per_class])
            classes[chosen] = label
            equations += [(programs[other], programs[first]) for other in others if to_prove]
        return Listing(forest, nodes[classes >= 0], classes[classes >= 0], equations)
