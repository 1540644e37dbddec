"""Terms on numpy arrays, by the `batch` column of the operator table."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, TypeAlias

import numpy as np

from solverlang.terms.operators import CONST, VAR
from solverlang.terms.sorts import BOOL, INT, Sort
from solverlang.terms.term import Term, postorder

Array: TypeAlias = np.ndarray[Any, Any]
_SAFE = 1 << 31  # a sum or a product of two such integers fits in 64 bits


class _Overflow(Exception):
    pass


def has_lanes(sort: Sort) -> bool:
    return sort is BOOL or sort is INT or 0 < sort.width <= 64


def dtype_of(sort: Sort) -> Any:
    if not sort.width:
        return np.dtype(bool if sort is BOOL else np.int64)
    return np.dtype(f"u{next(size for size in (1, 2, 4, 8) if sort.width <= 8 * size)}")


def _is_large(values: Array) -> bool:
    return (
        values.dtype == np.int64
        and values.size > 0
        and not -_SAFE < values.min() <= values.max() < _SAFE
    )


class Lanes:
    """The helpers that a batch kernel uses, for one argument sort and one result sort."""

    where = staticmethod(np.where)

    def __init__(self, argument: Sort, result: Sort) -> None:
        self._result, self._type = result, dtype_of(argument)
        self._spare = 8 * self._type.itemsize - argument.width
        self.ones = np.array((1 << argument.width) - 1).astype(self._type)
        self._top = np.array(max(argument.width - 1, 0), self._type)

    def all(self, parts: Sequence[Array]) -> Array:
        return reduce(np.logical_and, parts)

    def any(self, parts: Sequence[Array]) -> Array:
        return reduce(np.logical_or, parts)

    def exact(self, values: Array) -> Array:
        if _is_large(values):
            raise _Overflow
        return values

    def wrap(self, values: Array) -> Array:
        return values & self.ones if self._spare else values

    def divide(self, a: Array, b: Array, by_zero: Any) -> Array:
        return np.where(b == 0, by_zero, a // np.where(b == 0, 1, b))

    def modulo(self, a: Array, b: Array) -> Array:
        return np.where(b == 0, a, a % np.where(b == 0, 1, b))

    def signed(self, values: Array) -> Array:
        result: Array = (values << self._spare if self._spare else values).view(
            f"i{self._type.itemsize}"
        )
        return result >> self._spare if self._spare else result

    def unsigned(self, values: Array) -> Array:
        return self.wrap(values.view(self._type))

    def count(self, values: Array) -> Array:
        counts: Array = np.minimum(values, self._top).view(f"i{self._type.itemsize}")
        return counts

    def negated(self, values: Array, sign_of: Array) -> Array:
        return np.where(sign_of >> self._top, self.wrap(-values), values)

    def size(self, values: Array) -> Array:
        return self.negated(values, values)

    def cast(self, values: Array) -> Array:
        mask = (1 << self._result.width) - 1
        cast: Array = (values & mask if values.dtype == object else values).astype(
            dtype_of(self._result)
        )
        cast &= np.array(mask, cast.dtype)
        return cast

    def natural(self, values: Array) -> Array:
        return values.astype(np.int64 if self.ones < _SAFE else object)


_lanes = cache(Lanes)


def is_batchable(roots: Sequence[Term]) -> bool:
    return all(
        has_lanes(t.sort) and (t.op.batch is not None or not t.args) for t in postorder(roots)
    )


def kernel(roots: Sequence[Term], names: Sequence[Term]) -> Callable[..., list[Array]]:
    """A function from an array for each variable to an array for each root. Arrays broadcast.

    Integers never overflow: when one might, the work is done again on Python's own, and the
    result is an array of objects.
    """
    terms = [term for term in postorder(roots) if term.op is not VAR]
    place = {term: index for index, term in enumerate([*names, *terms])}
    steps = [
        (t.op.batch, _lanes(t.args[0].sort, t.sort), t.value, [place[a] for a in t.args])
        if t.args
        else None
        for t in terms
    ]
    integers = any(term.sort is INT for term in terms) or any(name.sort is INT for name in names)
    huge = any(t.op is CONST and t.sort is INT and abs(t.value) >= _SAFE for t in terms)

    def run(arrays: Sequence[Array], exactly: bool) -> list[Array]:
        values = [
            a.astype(object) if exactly and name.sort is INT else a
            for a, name in zip(arrays, names, strict=True)
        ]
        for term, step in zip(terms, steps, strict=True):
            if step is None:
                values.append(
                    np.array(
                        [term.value],
                        object if exactly and term.sort is INT else dtype_of(term.sort),
                    )
                )
            else:
                function, lanes, indices, sources = step
                result = function(lanes, *indices, *[values[source] for source in sources])  # type: ignore[misc]
                values.append(result.astype(object) if exactly and term.sort is INT else result)
        return [values[place[root]] for root in roots]

    def evaluate(*arrays: Array) -> list[Array]:
        if not integers:
            return run(arrays, False)
        try:
            return run(arrays, huge or any(_is_large(a) or a.dtype == object for a in arrays))
        except _Overflow:
            return run(arrays, True)

    return evaluate
