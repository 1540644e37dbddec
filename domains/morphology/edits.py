"""The cheapest edits from one word to another, and the noise model that pays for them."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import solverlang as sl
from solverlang.domains.morphology.exceptions import EXCEPTION_RATE
from solverlang.grammars.inflection import word_bits
from solverlang.grammars.rewriting import Parts, Word

_BY_EDITS = 0.3
_KEPT, _OPENED = 7.3, 6.0  # roughly the bits that a kept sound saves, and that an edit costs


class Edit(NamedTuple):
    """`source[start:end]` becomes `new`."""

    start: int
    end: int
    new: Word


@lru_cache(maxsize=1 << 16)
def _between(source: Word, target: Word) -> tuple[Edit, ...]:
    """For words that differ at both ends: the best chain of kept sounds, by dynamic programming."""
    places: dict[str, list[int]] = {}
    for j in reversed(range(len(target))):
        places.setdefault(target[j], []).append(j)
    chains: dict[tuple[int, int], tuple[float, tuple[int, int]]] = {}  # the worth, and the link
    best = [(0.0, (-1, -1))] * (len(target) + 1)  # at j + 1, the best chain that ends in column j
    for i, sound in enumerate(source):
        for j in places.get(sound, ()):
            worth, link = max(best[: j + 1])
            worth -= _OPENED
            if (run := chains.get((i - 1, j - 1))) is not None and run[0] >= worth:
                worth, link = run[0], (i - 1, j - 1)
            chains[i, j] = worth + _KEPT, link
            best[j + 1] = max(best[j + 1], (worth + _KEPT, (i, j)))
    found, (i, j), end = [], max(best)[1], (len(source), len(target))
    while True:
        if (i + 1, j + 1) != end:
            found.append(Edit(i + 1, end[0], target[j + 1 : end[1]]))
        if i < 0:
            return tuple(reversed(found))
        end, (i, j) = (i, j), chains[i, j][1]


def edits(source: Word, target: Word) -> list[Edit]:
    """From left to right. An edit that could be in several places is in the last."""
    start, tail, shorter = 0, 0, min(len(source), len(target))
    while start < shorter and source[start] == target[start]:
        start += 1
    while start + tail < shorter and source[-1 - tail] == target[-1 - tail]:
        tail += 1
    inner = _between(source[start : len(source) - tail], target[start : len(target) - tail])
    return [Edit(start + i, start + j, new) for i, j, new in inner]


def form_bits(output: Word, form: Word, sounds: int) -> float:
    """An exception costs a weighted mean of two codes, which is a code too.

    One spells the form out. The other gives each edit's place, what it drops, and what it adds,
    and so rewards a rule that is one of several that a form needs.
    """
    if output == form:
        return -math.log2(1 - EXCEPTION_RATE)
    opening, each = math.log2(len(output) + 1) + 3, math.log2(sounds) + 1
    edited = sum(
        [opening + end - start + each * len(new) for start, end, new in edits(output, form)]
    )
    whole = word_bits(len(form), sounds)
    return _BY_EDITS * edited + (1 - _BY_EDITS) * whole - math.log2(EXCEPTION_RATE)


def edit_noise(sounds: int) -> Callable[[Parts, Word], None]:
    def noise(output: Parts, observed: Word) -> None:
        sl.cost(form_bits(output.form, observed, sounds))

    return noise


def divided(parts: Parts, form: Word, into_stem: bool = False) -> Parts:
    """The form, cut where it lines up with the parts.

    What is new at a boundary goes to the affix, or with `into_stem` to the stem.
    """
    found = edits(parts.form, form)

    def moved(cut: int, leftwards: bool) -> int:
        """Where a cut falls in the form. `leftwards` puts it before anything new at that place."""
        shift = 0
        for start, end, new in found:
            if start < cut == end or start == cut < end:  # the edit is on one side of the cut
                gained = len(new) - (end - start)
                extra = max(0, gained)
                if cut == end:
                    return cut + shift + gained - extra * leftwards
                return cut + shift + extra * (not leftwards)
            if start <= cut <= end:
                return start + shift + (0 if leftwards else len(new))
            if end < cut:
                shift += len(new) - (end - start)
        return cut + shift

    first = moved(len(parts.prefix), into_stem)
    last = max(first, moved(len(parts.prefix) + len(parts.stem), not into_stem))
    return Parts(form[:first], form[first:last], form[last:])


def affixed(stem: Word, form: Word) -> Parts:
    """The form, with whatever replaces the stem's end as its suffix, and likewise its prefix."""
    found = edits(stem, form)
    after = len(found.pop().new) if found and found[-1].end == len(stem) else 0
    before = len(found[0].new) if found and found[0].start == 0 else 0
    return Parts(form[:before], form[before : len(form) - after], form[len(form) - after :])
