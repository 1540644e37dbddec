"""A noise model on numpy arrays, from its own traced terms.

It applies where outputs and observations are integers, Booleans, or tuples and lists of them,
each with one shape throughout. Such values are held as one array for each leaf.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import LiftError, Timeout
from solverlang.grammar.penalties import Penalties
from solverlang.learning.problem import Problem
from solverlang.queries.query import MISTAKES
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array, is_batchable, kernel
from solverlang.terms.finite import Finite, is_connective
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import FALSE, Term, postorder, variable
from solverlang.tracer import calls, running
from solverlang.tracer.running import Run
from solverlang.types.symbolic import Scalar, term_of, wrap

LARGEST = 1 << 60
_SECONDS_TO_TRACE = 2.0


class Unsuited(Exception):
    """The values or the code have no reading on arrays, so plain Python must run them."""


def leaves(value: Any) -> Iterator[Any]:
    if type(value) in (tuple, list):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def shape_of(value: Any) -> object:
    return (type(value), *map(shape_of, value)) if type(value) in (tuple, list) else type(value)


def named(value: Any, names: list[Term]) -> Any:
    """A value of the same shape, with a new variable for each leaf."""
    if type(value) in (tuple, list):
        return type(value)([named(part, names) for part in value])
    if not isinstance(value, Scalar | int) or (sort := term_of(value).sort) not in (INT, BOOL):
        raise Unsuited
    names.append(
        variable("part", INT, -LARGEST, LARGEST) if sort is INT else variable("part", BOOL)
    )
    return wrap(names[-1])


def columns(values: Sequence[Any]) -> list[Array]:
    """An array for each leaf, of values that must all have one shape."""
    kinds = set(map(type, values))
    if kinds in ({tuple}, {list}) and len(set(map(len, values))) == 1:
        return [column for part in zip(*values, strict=True) for column in columns(part)]
    if kinds not in ({int}, {bool}) or max(map(abs, values)) > LARGEST:
        raise Unsuited
    return [np.array(values)]


def traced(thunk: Callable[[], Any], problem: Problem, deadline: Deadline) -> Run:
    try:
        run = running.run(thunk, problem.settings, deadline.within(_SECONDS_TO_TRACE))
    except (LiftError, Timeout):
        deadline.check()
        raise Unsuited from None
    if run.unexplored is not FALSE or any(
        issubclass(ending.cause, MISTAKES) for ending in run.endings.raised
    ):
        raise Unsuited
    return run


def compiled(roots: list[Term], names: list[Term]) -> Callable[..., list[Array]]:
    known = set(names)
    if not is_batchable(roots) or any(t.op is ops.VAR and t not in known for t in postorder(roots)):
        raise Unsuited
    return kernel(roots, names)


class NoiseKernel:
    """For outputs and observations of the same shapes as these two."""

    def __init__(self, problem: Problem, output: Any, observed: Any, deadline: Deadline) -> None:
        self._outputs: list[Term] = []
        self._seen: list[Term] = []
        arguments = named(output, self._outputs), named(observed, self._seen)
        run = traced(lambda: calls.call(problem.noise, *arguments), problem, deadline)
        if run.endings.raised or run.value is not None:  # plain evaluation will report it
            raise Unsuited
        self._costs = Penalties(Finite(split_variables=False))
        for path, bits in run.endings.costs:
            self._costs.charge(path.term, bits)
        self._tests = [run.finished, *self._costs.weights]
        sums = [term for guard, _, value in self._costs.rest for term in (guard, value)]
        self._kernel = compiled([*self._tests, *sums], [*self._outputs, *self._seen])

    def __call__(self, outputs: Sequence[Array], observed: Sequence[Array]) -> Array:
        """The bits, which are infinite where the noise model rules a pair out."""
        allowed, *found = self._kernel(*outputs, *observed)
        bits: Array = np.where(allowed, 0.0, math.inf)
        for holds, weight in zip(found, self._costs.weights.values(), strict=False):
            bits = bits + (holds * weight if weight < math.inf else np.where(holds, weight, 0.0))
        sums = found[len(self._costs.weights) :]
        for guard, value, (_, factor, _) in zip(
            sums[::2], sums[1::2], self._costs.rest, strict=True
        ):
            bits = bits + np.where(guard, factor * value.astype(float), 0.0)
        return bits

    def equalities(self) -> dict[int, int] | None:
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
        return None if self._costs.rest else pairs
