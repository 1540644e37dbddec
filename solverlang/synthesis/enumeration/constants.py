"""Constants that the examples give away, for holes with too many values to list.

The outputs are compared with the grammar's smallest programs, up to a scale, an offset, a modulus
or a mask. A fit only suggests its constants: the search must still find a program that uses them.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.synthesis.enumeration.bank import Bank
from solverlang.synthesis.enumeration.points import Points
from solverlang.terms.batch import Array
from solverlang.terms.sorts import INT

_ROWS, _ENTRIES, _NEAR_ENTRIES, _FIRST_ENTRIES = 24, 1500, 100, 12
_LARGEST_ENTRY, _LARGEST_OUTPUT = 1 << 21, 1 << 39  # so that no product overflows
_FACTORS = np.arange(1, 13)
# Where several divisors fit, the roundest is the likeliest.
_DIVISORS = sorted([*range(2, 1025), 3600, 86400], key=lambda n: (n % 100 > 0, n % 10 > 0))


class Fitted(NamedTuple):
    """Constants, and the outputs that they give on the points that they account for."""

    constants: list[int]
    points: list[int]
    outputs: list[Any]


class _Fits(NamedTuple):
    """Some fits, the simplest first. `agree` has a row a point, and `free` points always agree."""

    agree: Array
    constants: Sequence[Array]
    free: int


def _anchors(rows: int, size: int, noisy: bool) -> list[list[int]]:
    """Groups of points to fit through. With noise, one of them should be free of outliers."""
    starts = range(0, rows - size + 1, 1 if size > 2 else 2) if noisy else range(rows >= size)
    return [list(range(start, start + size)) for start in starts][:12]


def _lines(entries: Array, wanted: Array, noisy: bool) -> Iterator[_Fits]:
    for i, j in _anchors(len(wanted), 2, noisy) + [[0, -1]] * (not noisy):
        run = entries[j] - entries[i]
        slope = (wanted[j] - wanted[i]) // np.where(run == 0, 1, run)
        offset = wanted[i] - slope * entries[i]
        yield _Fits(slope * entries + offset == wanted, [slope, offset], 2)


def _planes(inputs: Array, wanted: Array, noisy: bool) -> Iterator[_Fits]:
    terms = np.column_stack([inputs, np.ones(len(wanted), np.int64)])
    for rows in _anchors(len(wanted), terms.shape[1] if noisy else len(wanted), noisy):
        factors = np.linalg.lstsq(terms[rows], wanted[rows])[0].round().astype(np.int64)
        yield _Fits(terms @ factors == wanted, list(factors), terms.shape[1])


def _remainders(entries: Array, wanted: Array, noisy: bool) -> Iterator[_Fits]:
    gaps = wanted - entries
    for rows in _anchors(len(wanted), 5 if noisy else len(wanted), noisy):
        modulus = np.gcd.reduce(gaps[rows] - gaps[rows[0]]).clip(min=1)
        offset = gaps[rows[0]] % modulus
        agree = ((entries + offset) % modulus == wanted) & (modulus > 1)
        yield _Fits(agree, [modulus, np.where(2 * offset > modulus, offset - modulus, offset)], 3)


def _quotients(entries: Array, wanted: Array, noisy: bool) -> Iterator[_Fits]:
    factor, divisor = (a.ravel() for a in np.meshgrid(_FACTORS, _DIVISORS, indexing="ij"))
    for entry in entries.T[:3]:
        gaps = wanted - entry[:, None] * factor // divisor
        offset = np.sort(gaps, axis=0)[len(gaps) // 2] if noisy else gaps[0]
        yield _Fits(gaps == offset, [factor, divisor, offset], 3)


def _integers(entries: Array, inputs: Array, wanted: Array, noisy: bool) -> Iterator[_Fits]:
    yield from _lines(entries[:, :_FIRST_ENTRIES], wanted, noisy)
    yield from _planes(inputs, wanted, noisy)
    for fits in _lines, _remainders, _quotients:
        yield from fits(entries, wanted, noisy)


def _words(entries: Array, width: int, wanted: Array) -> Iterator[_Fits]:
    ones, first = np.array((1 << width) - 1, entries.dtype), entries[:, :3, None]
    amounts = np.arange(1, width, dtype=entries.dtype)
    shifted = np.hstack([first >> amounts, first << amounts & ones]).reshape(len(wanted), -1)
    by = np.resize(amounts, shifted.shape[1])
    bits = np.array([[1 << bit] for bit in range(width)], entries.dtype)
    for values, used in (
        (entries[:, :_FIRST_ENTRIES], []),
        (shifted, [by]),
        (entries, []),
    ):
        for gaps in wanted ^ values, wanted - values & ones:
            usual = np.sort(gaps, axis=0)[len(gaps) // 2]
            yield _Fits(gaps == usual, [*used, usual], 1)
        # A bit belongs to a mask if it is mostly passed on. `or` is `and` of the negations.
        for kept, out, flip in (values, wanted, 0), (values ^ ones, wanted ^ ones, ones):
            passed, given = ((v & bits[:, None] > 0).sum(axis=1) for v in (kept & out, kept))
            mask = ((2 * passed > given) * bits).sum(axis=0, dtype=entries.dtype)
            yield _Fits(kept & mask == out, [*used, mask ^ flip], 3)


class _Sample(NamedTuple):
    """Some points' rows of the smallest programs' values, of the inputs, and of the outputs."""

    points: Array
    entries: Array
    inputs: Array
    wanted: Array


def _sample(points: Points) -> _Sample | None:
    space, sort = points.space, points.column.sort
    rows = np.unique(np.linspace(0, len(points) - 1, _ROWS).astype(int))
    if not len(points) or not space.guessed or sort is None or not (sort is INT or sort.width > 1):
        return None
    inputs, wanted = points.inputs(rows), points.outputs[rows, None]
    if wanted.dtype == object or len(np.unique(wanted)) < 3:
        return None
    bank = Bank(space, inputs, len(rows), exact=False)
    next((None for _ in bank.grow() if bank.tried > 4 * _ENTRIES), None)
    shelves = [shelf for key, shelf in bank.shelves.items() if space.column_of(key).sort is sort]
    entries = max(shelves, key=lambda shelf: shelf.count).values[:, :_ENTRIES]
    entries = entries[:, (entries != entries[0]).any(axis=0)]
    numbers = [values for values in inputs.values() if values.dtype == np.int64]
    if sort is INT:
        entries = entries[:, (abs(entries) < _LARGEST_ENTRY).all(axis=0)]
        numbers = [values for values in numbers if abs(values).max() < _LARGEST_ENTRY]
    if not entries.size or (sort is INT and abs(wanted).max() >= _LARGEST_OUTPUT):
        return None
    return _Sample(rows, entries, np.array(numbers).reshape(-1, len(rows)).T, wanted)


def fitted(points: Points, noisy: bool = False) -> Fitted | None:
    """The simplest fit to some points' outputs: to all, or with noise to over half."""
    if (sample := _sample(points)) is None:
        return None
    rows, entries, inputs, wanted = sample
    width = points.column.sort.width if points.column.sort else 0
    for agree, constants, free in (
        _words(entries, width, wanted) if width else _integers(entries, inputs, wanted, noisy)
    ):
        least = max(free + 1 + noisy, len(rows) // 2 + 1 if noisy else len(rows))
        for place in np.flatnonzero(agree.sum(axis=0) >= least)[:1]:
            found, kept = [int(values[place]) for values in constants], agree[:, place]
            outputs = points.column.decode(wanted[kept, 0])
            return Fitted([*map(abs, found), *found], rows[kept].tolist(), outputs)
    return None


def smoothed(points: Points) -> Fitted | None:
    """For integers that are all a little off: the nearest line in a small program, or plane in
    the inputs.
    """
    if points.column.sort is not INT or (sample := _sample(points)) is None:
        return None
    rows, entries, inputs, wanted = sample
    best, least = None, np.inf
    for terms in [*entries.T[:_NEAR_ENTRIES, :, None], inputs]:
        design, kept = np.column_stack([terms, np.ones(len(rows))]), np.arange(len(rows))
        for _ in range(3):  # each time without the worst quarter, which may be outliers
            factors = np.linalg.lstsq(design[kept], wanted[kept, 0])[0]
            kept = np.argsort(abs(design @ factors - wanted[:, 0]))[: 3 * len(rows) // 4]
        slopes = factors[:-1].clip(-_LARGEST_OUTPUT, _LARGEST_OUTPUT).round().astype(np.int64)
        offset = int(np.median(gaps := wanted[:, 0] - terms @ slopes))
        if (miss := np.median(abs(gaps - offset))) < 0.8 * least:  # or the simpler one stays
            found, least = [*slopes.tolist(), offset], miss
            outputs = (terms @ slopes + offset).tolist()
            best = Fitted([*map(abs, found), *found], rows.tolist(), outputs)
    return best
