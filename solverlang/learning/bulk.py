"""The best inputs for many observations at once, from the rules' own terms run on numpy.

It applies where inputs, outputs and observations are integers, Booleans or tuples of them.
If the noise only asks which parts are equal, each row is a few look-ups in the table of outputs,
however many inputs there are. Otherwise every input is tried on every row.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import LiftError
from solverlang.grammar.penalties import Penalties
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.learning.problem import Option, Problem, Row
from solverlang.queries.query import MISTAKES
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array, is_batchable, kernel
from solverlang.terms.finite import Finite, is_connective
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import FALSE, Term, postorder, variable
from solverlang.tracer import calls, running
from solverlang.tracer.running import Run
from solverlang.types.scalars import BoolType, IntType
from solverlang.types.symbolic import Scalar, term_of, wrap

_MOST_OPTIONS, _MOST_PARTS, _CHUNK = 1 << 21, 8, 1 << 19
_LARGEST = 1 << 60


class _Unsuited(Exception):
    """The problem is not of the kind that this module handles."""


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) is tuple:
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def _shape(value: Any) -> Any:
    return tuple(map(_shape, value)) if type(value) is tuple else type(value)


def _named(value: Any, names: list[Term]) -> Any:
    """A value of the same shape, with a new variable for each leaf."""
    if type(value) is tuple:
        return tuple([_named(part, names) for part in value])
    if not isinstance(value, Scalar | int) or (sort := term_of(value).sort) not in (INT, BOOL):
        raise _Unsuited
    names.append(
        variable("part", INT, -_LARGEST, _LARGEST) if sort is INT else variable("part", BOOL)
    )
    return wrap(names[-1])


def _columns(values: Sequence[Any]) -> list[Array]:
    """An array for each leaf, of values that must all have one shape."""
    if len(set(map(_shape, values))) > 1 or not {*map(type, _leaves(values[0]))} <= {int, bool}:
        raise _Unsuited
    columns = [np.array(part) for part in zip(*map(_leaves, values), strict=True)]
    if any(c.dtype.kind not in "ib" or np.abs(c.astype(float)).max() > _LARGEST for c in columns):
        raise _Unsuited
    return columns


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
            raise _Unsuited
        self.observed = _columns([row.observation for row in rows])
        self.given = _columns([tuple([row.given[n] for n in rows[0].given]) for row in rows])
        names: list[Term] = []
        inputs = {name: _named(value, names) for name, value in rows[0].given.items()}
        inputs |= {name: _named(kind.python(), names) for name, kind in problem.unknown.items()}
        run = self._traced(lambda: symbolic_runner(program)(inputs))
        if run.endings.costs or run.finished is FALSE:
            raise _Unsuited
        self._outputs: list[Term] = []
        self._seen: list[Term] = []
        output, seen = _named(run.value, self._outputs), _named(rows[0].observation, self._seen)
        self._terms = [run.finished, *map(term_of, _leaves(run.value))]
        self.run = self._kernel(self._terms, names)
        noise = self._traced(lambda: calls.call(problem.noise, output, seen))
        if noise.endings.raised:  # plain evaluation will report it
            raise _Unsuited
        self._costs = Penalties(Finite(split_variables=False))
        for path, bits in noise.endings.costs:
            self._costs.charge(path.term, bits)
        self._tests = [noise.finished, *self._costs.weights]
        sums = [term for guard, _, value in self._costs.rest for term in (guard, value)]
        self._noise = self._kernel([*self._tests, *sums], [*self._outputs, *self._seen])

    def _traced(self, thunk: Callable[[], Any]) -> Run:
        run = running.run(thunk, self.problem.settings, self.deadline)
        if run.unexplored is not FALSE or any(
            issubclass(e.cause, MISTAKES) for e in run.endings.raised
        ):
            raise _Unsuited
        return run

    @staticmethod
    def _kernel(roots: list[Term], names: list[Term]) -> Callable[..., list[Array]]:
        if not is_batchable(roots) or any(
            t.op is ops.VAR and t not in names for t in postorder(roots)
        ):
            raise _Unsuited
        return kernel(roots, names)

    def noise(self, outputs: Sequence[Array], observed: Sequence[Array]) -> Array:
        self.deadline.check()
        allowed, *found = self._noise(*outputs, *observed)
        bits: Array = np.where(allowed, 0.0, math.inf)
        for holds, weight in zip(found, self._costs.weights.values(), strict=False):
            bits = bits + np.where(holds, weight, 0.0)
        sums = found[len(self._costs.weights) :]
        for guard, value, (_, factor, _) in zip(
            sums[::2], sums[1::2], self._costs.rest, strict=True
        ):
            bits = bits + np.where(guard, factor * value.astype(float), 0.0)
        return bits

    def _equalities(self) -> dict[int, int] | None:
        """The observed part that each output is compared with, if that is all the noise does."""
        pairs: dict[int, int] = {}
        outputs = set(self._outputs)
        for term in postorder(self._tests):
            if term.sort is not BOOL or (term.args and is_connective(term)):
                continue
            if not outputs.isdisjoint(postorder([term])):
                ours = [arg for arg in term.args if arg in outputs]
                theirs = [arg for arg in term.args if arg in self._seen]
                if term.op is not ops.EQ or not ours or not theirs:
                    return None
                place = self._seen.index(theirs[0])
                if pairs.setdefault(self._outputs.index(ours[0]), place) != place:
                    return None
        return None if self._costs.rest or self.given or len(pairs) > _MOST_PARTS else pairs

    def _solved(self, pairs: dict[int, int] | None) -> Array:
        """The values of one wide integer that make some output right, and its cheapest value."""
        kind = self.kinds[0]
        if len(self.kinds) > 1 or type(kind) is not IntType or pairs is None:
            raise _Unsuited
        if self._terms[0].op is not ops.CONST or not _affine(self._terms[1:]):
            raise _Unsuited
        _, *lines = (np.broadcast_to(v, 2).tolist() for v in self.run(np.array([0, 1])))
        found = [np.array([min(max(0, kind.low), kind.high)])]
        for output, place in pairs.items():
            if max(map(abs, lines[output])) > _LARGEST:
                raise _Unsuited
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
        pairs = self._equalities()
        options, bits = self._options(pairs)
        chosen = None if pairs is None else self._by_look_up(pairs, options, bits)
        if chosen is None:
            if math.prod(kind.size or math.inf for kind in self.kinds) > _MOST_OPTIONS:
                raise _Unsuited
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
    except (_Unsuited, LiftError):
        return None
