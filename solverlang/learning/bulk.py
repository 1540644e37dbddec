"""The best inputs for many observations at once, from the rules' own terms run on numpy.

It applies where the inputs are integers or Booleans, and the noise model has a kernel.
If the noise only asks which parts are equal, each row is a few look-ups in the table of outputs,
however many inputs there are. Otherwise every input is tried on every row.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from solverlang.deadline import Deadline
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.learning.noise_kernel import (
    LARGEST,
    NoiseKernel,
    Unsuited,
    columns,
    compiled,
    leaves,
    named,
    traced,
)
from solverlang.learning.problem import Option, Problem, Row
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array
from solverlang.terms.sorts import INT
from solverlang.terms.term import FALSE, Term, postorder
from solverlang.types.decoding import snapshot
from solverlang.types.scalars import BoolType, IntType
from solverlang.types.symbolic import term_of

_MOST_OPTIONS, _MOST_PARTS, _CHUNK = 1 << 21, 8, 1 << 19


def _affine(roots: Sequence[Term]) -> bool:
    return all(
        term.sort is INT
        and (
            term.op in (ops.CONST, ops.VAR, ops.ADD, ops.SUB)
            or (term.op is ops.MUL and any(arg.op is ops.CONST for arg in term.args))
        )
        for term in postorder(roots)
    )


class _Bulk:
    def __init__(
        self, problem: Problem, program: Program, rows: Sequence[Row], deadline: Deadline
    ) -> None:
        self.problem, self.deadline = problem, deadline
        self.kinds = list(problem.unknown.values())
        if any(kind.python not in (int, bool) for kind in self.kinds):
            raise Unsuited
        self.observed = columns([row.observation for row in rows])
        self.given = columns([tuple([row.given[n] for n in rows[0].given]) for row in rows])
        names: list[Term] = []
        inputs = {name: named(value, names) for name, value in rows[0].given.items()}
        inputs |= {name: named(kind.python(), names) for name, kind in problem.unknown.items()}
        run = traced(lambda: snapshot(symbolic_runner(program)(inputs)), problem, deadline)
        if run.endings.costs or run.finished is FALSE:
            raise Unsuited
        self._noise = NoiseKernel(problem, run.value, rows[0].observation, deadline)
        self._terms = [run.finished, *map(term_of, leaves(run.value))]
        self.run = compiled(self._terms, names)

    def noise(self, outputs: Sequence[Array], observed: Sequence[Array]) -> Array:
        self.deadline.check()
        return self._noise(outputs, observed)

    def _solved(self, pairs: dict[int, int] | None) -> Array:
        """The values of one wide integer that make some output right, and its cheapest value."""
        kind = self.kinds[0]
        if len(self.kinds) > 1 or type(kind) is not IntType or pairs is None:
            raise Unsuited
        if self._terms[0].op is not ops.CONST or not _affine(self._terms[1:]):
            raise Unsuited
        _, *lines = (np.broadcast_to(v, 2).tolist() for v in self.run(np.array([0, 1])))
        found = [np.array([min(max(0, kind.low), kind.high)])]
        for output, place in pairs.items():
            if max(map(abs, lines[output])) > LARGEST:
                raise Unsuited
            if slope := lines[output][1] - lines[output][0]:
                found.append((self.observed[place] - lines[output][0]) // slope)
        values: Array = np.unique(np.concatenate(found))
        inside: Array = values[(kind.low <= values) & (values <= kind.high)]
        return inside

    def _options(self, pairs: dict[int, int] | None) -> tuple[list[Array], Array]:
        """An array for each unknown, and what each combination costs, the cheapest first."""
        listed = math.prod(kind.size or math.inf for kind in self.kinds) <= _MOST_OPTIONS
        axes = [np.array(list(k.values())) for k in self.kinds] if listed else [self._solved(pairs)]
        places = np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)
        bits = np.zeros(places.shape[1])
        for kind, axis, place in zip(self.kinds, axes, places, strict=True):
            if isinstance(kind, IntType | BoolType) and kind.flat_bits is not None:
                continue
            bits += np.array([kind.bits(value) for value in axis.tolist()], float)[place]
        order = np.argsort(bits, kind="stable")
        return [axis[place[order]] for axis, place in zip(axes, places, strict=True)], bits[order]

    def _by_look_up(self, pairs: dict[int, int], options: list[Array], bits: Array) -> Array | None:
        """None if an output can cost more for being right, since look-ups then miss the best."""
        defined, *outputs = (np.broadcast_to(v, len(bits)) for v in self.run(*options))
        usable, size = np.flatnonzero(defined), len(self.observed[0])
        if any(output.dtype == object for output in outputs) or not len(usable):
            return None
        best, least = np.full(size, -1), np.full(size, math.inf)
        costs: dict[tuple[int, ...], Array] = {}
        for length in range(len(pairs) + 1):
            for right in itertools.combinations(pairs, length):
                supposed = [
                    self.observed[pairs[i]] + (i not in right) if i in pairs else output[:1]
                    for i, output in enumerate(outputs)
                ]
                costs[right] = self.noise(supposed, self.observed).astype(np.float32)
                fewer = itertools.combinations(right, length - 1) if length else ()
                if any((costs[right] > costs[subset]).any() for subset in fewer):
                    return None
                ours, theirs = np.zeros(len(usable), np.int64), np.zeros(size, np.int64)
                for i in right:
                    ours = _mixed(ours, outputs[i][usable])
                    theirs = _mixed(theirs, self.observed[pairs[i]])
                keys, first = np.unique(ours, return_index=True)
                place = np.searchsorted(keys, theirs).clip(max=len(keys) - 1)
                choice = usable[first[place]]
                total = np.where(keys[place] == theirs, bits[choice] + costs[right], math.inf)
                best, least = np.where(total < least, choice, best), np.minimum(total, least)
        return best

    def _by_trying(self, options: list[Array], bits: Array) -> Array:
        step, found = max(1, _CHUNK // len(bits)), []
        results = None
        for start in range(0, len(self.observed[0]), step):
            span = slice(start, start + step)
            if results is None or self.given:
                given = [column[span, None] for column in self.given]
                results = self.run(*given, *[option[None, :] for option in options])
            observed = [column[span, None] for column in self.observed]
            total = np.where(results[0], self.noise(results[1:], observed) + bits, math.inf)
            total = np.broadcast_to(total, (len(observed[0]), len(bits)))
            found.append(np.where(total.min(axis=1) < math.inf, total.argmin(axis=1), -1))
        return np.concatenate(found)

    def best(self) -> list[Option | None]:
        pairs = self._noise.equalities()
        if self.given or len(pairs or ()) > _MOST_PARTS:
            pairs = None
        options, bits = self._options(pairs)
        chosen = None if pairs is None else self._by_look_up(pairs, options, bits)
        if chosen is None:
            if math.prod(kind.size or math.inf for kind in self.kinds) > _MOST_OPTIONS:
                raise Unsuited
            chosen = self._by_trying(options, bits)
        made: dict[int, Option | None] = {-1: None}
        for index in np.unique(chosen[chosen >= 0]).tolist():
            values = [option[index].item() for option in options]
            made[index] = self.problem.option(dict(zip(self.problem.unknown, values, strict=True)))
        return [made[index] for index in chosen.tolist()]


def _mixed(hashes: Array, values: Array) -> Array:
    """A 64-bit hash. A clash could only pick a worse input, whose true cost is then replayed."""
    product: Array = (hashes ^ ((hashes >> 29) & ((1 << 35) - 1))) * 0x5851F42D4C957F2D + values
    return product


def best_options(
    problem: Problem, program: Program, rows: Sequence[Row], deadline: Deadline
) -> list[Option | None] | None:
    """Each row's cheapest inputs, or None for a row that has none. None if this does not apply."""
    try:
        return _Bulk(problem, program, rows, deadline).best()
    except Unsuited:
        return None
