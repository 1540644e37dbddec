"""Likely values: constants for holes that have too many to list, and inputs to test on."""

import contextlib
import itertools
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import AnnotationError, LiftError, Timeout
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.penalties import Penalties, least_bits
from solverlang.queries.results import Status
from solverlang.terms.finite import Finite
from solverlang.terms.term import FALSE, TRUE
from solverlang.tracer import calls, operators, running
from solverlang.tracer.primitives import assume
from solverlang.types import compounds, scalars
from solverlang.types.base import Type

_MOST_FILLINGS = 256
_MOST_CONSTANTS = 12
_SECONDS_FOR_A_BOUND = 1.0


def _text_constants(pairs: Sequence[tuple[Iterable[Any], Any]]) -> list[str]:
    """Separators in the examples, and what all their outputs have that their inputs lack."""
    rows = [
        (
            "\0".join(v for v in inputs if isinstance(v, str)),
            output if isinstance(output, str) else "",
        )
        for inputs, output in pairs[:200]
    ]
    marks = Counter(
        mark for row in rows for mark in dict.fromkeys(re.findall(r"[^\w\0]|_", "".join(row)))
    )
    first, *others = [output for _, output in rows] or [""]
    shared, start = [], 0
    while start < len(first):
        ends = [
            end
            for end in range(start + 1, min(len(first), start + 40) + 1)
            if all(first[start:end] in text for text in others)
        ]
        if ends and any(first[start : ends[-1]] not in given for given, _ in rows):
            shared.append(first[start : ends[-1]])
        start = ends[-1] if ends else start + 1
    labels = [
        text
        for text, count in Counter(output for _, output in rows).items()
        if count > 1 or len(rows) < 3
    ]
    shared = sorted(dict.fromkeys(shared), key=len, reverse=True)  # short ones are often chance
    return [*shared[:6], *[mark for mark, _ in marks.most_common(6)], "", *labels[:4]]


def constants(kind: Type, seen: Sequence[Any]) -> list[Any]:
    """Values of a type to try in a hole, from among the usual ones and those that the task
    mentions.
    """
    width = getattr(kind.python, "width", 0)
    usual = [1, 0, width - 1, -1, 1 << width - 1] if width else [0, 1, 2, -1]
    found: list[Any] = []
    for value in (
        *usual,
        *seen,
        *[getattr(getattr(kind, "base", kind), bound, 0) for bound in ("low", "high")][
            : 2 * (not width)
        ],
    ):
        with contextlib.suppress(ValueError, TypeError, OverflowError, KeyError):
            if (
                value := kind.convert(
                    kind.python(value) if width and isinstance(value, int) else value
                )
            ) not in found:
                found.append(value)
    return found[: _MOST_CONSTANTS if kind.python is not str else 2 * _MOST_CONSTANTS]


def guesser(
    inputs: Sequence[dict[str, Any]], outputs: Sequence[Any], numbers: Iterable[int]
) -> Callable[[Type], list[Any]]:
    """Constants for the holes of programs that should give these outputs, after some numbers."""
    texts = _text_constants([(row.values(), o) for row, o in zip(inputs, outputs, strict=True)])
    counts = Counter(map(repr, outputs := outputs[:200]))
    often = [o for o in outputs if counts[repr(o)] > 1 or len(outputs) < 3]
    labels = {repr(o): o for o in sorted(often, key=lambda o: -counts[repr(o)])}
    seen = [*numbers, *itertools.islice(labels.values(), 2)]
    return lambda hole: constants(hole, texts if hole.python is str else [*texts, *seen])


def open_holes(grammar: Grammar) -> set[type]:
    """The classes of the holes that have too many values to list."""
    holes = [slot.type for rule in grammar for slot in rule.slots if not slot.is_child]
    return {kind.python for kind in holes if (kind.size or math.inf) > _MOST_FILLINGS}


def fillings(
    kinds: Sequence[Type], guess: Callable[[Type], list[Any]]
) -> tuple[list[tuple[Any, ...]], list[list[Any]] | None]:
    """Values for a rule's holes; and unless those are all that there are, each hole's pool."""
    guessed = math.prod(kind.size or math.inf for kind in kinds) > _MOST_FILLINGS
    pools = [
        guess(kind) if guessed and (kind.size or math.inf) > 16 else list(kind.values())
        for kind in kinds
    ]
    rows = list(itertools.islice(itertools.product(*pools), _MOST_FILLINGS))
    return rows, pools if guessed else None


def least_bits_of(kind: Type, others: Sequence[Any], settings: Settings) -> float:
    """A lower bound on what a value of the type costs, if it is none of the others."""
    if kind.flat_bits is not None:
        return kind.flat_bits

    def bits() -> Any:
        value = running.fresh(kind, "value")
        assume(operators.compare("NotIn", value, tuple(others)))
        return calls.call(kind.bits, value)

    deadline, penalties = Deadline(_SECONDS_FOR_A_BOUND), Penalties(Finite())
    with contextlib.suppress(AnnotationError, LiftError, Timeout):
        if (
            run := running.run(bits, settings, deadline)
        ).unexplored is FALSE and run.finished is not FALSE:
            penalties.charge(TRUE, run.value)
            found = least_bits(settings.solver, [run.finished], penalties, deadline)
            if found.status is Status.OPTIMAL and found.model is not None:
                return penalties.total(found.model)
    return 0.0


def _integer(kind: scalars.IntType, generator: random.Random) -> int:
    low, high = kind.low, kind.high
    if width := getattr(kind.python, "width", 0):
        shift = generator.randrange(width)
        patterns = [generator.getrandbits(width)] * 5 + [
            generator.getrandbits(width) << shift,
            generator.getrandbits(width) >> shift,
        ]
        value = kind.python(
            generator.choice(
                [
                    *patterns,
                    generator.choice([0, 1, -1, 1 << width - 1, (1 << width - 1) - 1, 1 << shift]),
                ]
            )
        )
    else:
        value = generator.randint(-(scale := generator.choice([3, 12, 12, 100])), scale)
    if low <= value <= high:
        return int(value)
    return (
        generator.randint(low, high)
        if high - low < math.inf
        else low + abs(value)
        if value < low
        else high - abs(value)
    )


def sample(kind: Type, generator: random.Random, like: Sequence[Any] = ()) -> Any:
    """A random value of a type. Text and opaque values are made from the ones that it is to be
    like.
    """
    match kind:
        case scalars.IntType():
            return kind.python(_integer(kind, generator))
        case scalars.RealType():
            return kind.python(Fraction(generator.randint(-40, 40), generator.choice([1, 2, 4])))
        case scalars.StrType():
            a, b = (generator.choice([*like] or ["ab c", "A-1", ""]) for _ in "ab")
            return (a[: generator.randint(0, len(a))] + b[generator.randint(0, len(b)) :]).ljust(
                kind.least, "a"
            )[: min(kind.most, 1000)]
        case compounds.RecordType():
            return kind.make([sample(field, generator) for field in kind.fields.values()])
        case compounds.SequenceType():
            return kind.python(
                [
                    sample(kind.item, generator)
                    for _ in range(
                        generator.randint(kind.least, int(min(kind.most, kind.least + 6)))
                    )
                ]
            )
        case compounds.UnionType():
            return sample(generator.choice(kind.options), generator, like=())
        case compounds.RefinedType():
            for _ in range(100):
                if kind.passes(value := sample(kind.base, generator, like)):
                    return value
    if kind.size is not None and kind.size <= 1 << 16:
        return generator.choice(list(kind.values()))
    return generator.choice(like)
