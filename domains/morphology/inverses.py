"""The rewriting grammar's changes run backwards: which could bring a word nearer to a form."""

from collections.abc import Iterator
from typing import Any

from solverlang.domains.morphology.edits import Edit, affixed, divided, edits
from solverlang.grammars.rewriting import (
    ANY,
    EARLY_SITES,
    LATE_SITES,
    Parts,
    Word,
    anchor,
    copied,
)

Proposal = tuple[Any, ...]
_MOST_UNNAMED = 3  # sounds that one change may drop whatever they are


def _with_copies(new: Word, stem: Word, vowels: frozenset[str], side: str) -> list[Word]:
    """The new sounds as they are, and as copies from the stem's first or last side."""
    if not new:
        return [new]
    options = [new]
    (sound, vowel) = symbols = f"{side} sound", f"{side} vowel"
    sources = {copied(symbol, stem, vowels): symbol for symbol in symbols}
    if (new[0],) == copied(sound, stem, vowels):
        options.append((sound, *new[1:]))
    options.append(tuple([vowel if sources.get((s,)) == vowel else s for s in new]))
    if side == "first":
        options.append(tuple([sources.get((s,), s) for s in new]))
    for start in range(len(new) - len(stem) + 1 if len(stem) > 1 else 0):
        if new[start : start + len(stem)] == stem:
            options.append((*new[:start], "whole stem", *new[start + len(stem) :]))
    return list(dict.fromkeys(options))


def _whole(source: Word, target: Word) -> list[Edit]:
    """The edits, and if there are several, also one that spans the last two, and the first two."""
    found = edits(source, target)
    for a, b in (found[-2:], found[:2])[: len(found) - 1] if len(found) > 1 else ():
        found.append(Edit(a.start, b.end, a.new + source[a.end : b.start] + b.new))
    return found


def lengthenings(stem: Word, edit: Edit, vowels: frozenset[str]) -> list[Proposal]:
    """The edit as a change of length, if it is one, at each site that it could be at."""
    start, end, new = edit
    if not start or (*stem[start:end], *new) != (stem[start - 1],):
        return []
    sites = [site for site in LATE_SITES[::-1] if anchor(stem, site, vowels) == end]
    return [("doubling" if new else "undoubling", site) for site in sites]


def _in_stem(stem: Word, target: Word, vowels: frozenset[str]) -> Iterator[Proposal]:
    places = {site: anchor(stem, site, vowels) for site in (*LATE_SITES, *EARLY_SITES)}
    for start, end, new in _whole(stem, target):
        yield from lengthenings(stem, Edit(start, end, new), vowels)
        if end - start == 1:
            yield "last_in_stem", stem[start], new
        for site, place in places.items():
            reach = "vowel" in site or site == "at the end"  # may take in one sound that it keeps
            if site in LATE_SITES and end <= place <= end + reach:
                old, added, side = stem[start:place], new + stem[end:place], "last"
            elif site in EARLY_SITES and place >= 0 and place <= start <= place + reach:
                old, added, side = stem[place:end], stem[place:start] + new, "first"
            else:
                continue
            for spelled in _with_copies(added, stem, vowels, side):
                yield "in_stem", site, old, spelled
            if 0 < len(old) == end - start <= _MOST_UNNAMED:
                yield "in_stem", site, (ANY,) * len(old), added


def _in_affix(
    name: str, affix: Word, target: Word, stem: Word, vowels: frozenset[str]
) -> Iterator[Proposal]:
    side = "last" if name == "suffix" else "first"
    for new in _with_copies(target, stem, vowels, side):
        yield name, new
    for start, end, new in _whole(affix, target):
        if start <= 1:
            for spelled in _with_copies(affix[:start] + new, stem, vowels, side):
                yield "in_affix", f"{name} start", affix[:end], spelled
        if end >= len(affix) - 1:
            yield "in_affix", f"{name} end", affix[start:], new + affix[end:]
        if start == 0 and end == 1:
            yield "in_affix", f"{name} start", (ANY,), new
        # The sounds that replace one another line up from the left, or else from the right.
        old = affix[start:end]
        for pairs in (zip(old, new, strict=False), zip(old[::-1], new[::-1], strict=False)):
            for before, after in pairs:
                for (symbol,) in _with_copies((after,), stem, vowels, side):
                    yield "in_affixes", before, symbol
        if len(new) > len(old) and start == 0:
            yield "in_affix", f"{name} start", (), new[: len(new) - len(old)]


def changes(parts: Parts, form: Word, vowels: frozenset[str]) -> Iterator[Proposal]:
    """Each changes one part. The learner tries them, and keeps those that help."""
    if parts.form == form:
        return
    cuts = [divided(parts, form), divided(parts, form, True), affixed(parts.stem, form)]
    for stem in dict.fromkeys(cut.stem for cut in cuts):
        if stem[: len(parts.stem)] != parts.stem:  # what follows a whole stem is a suffix
            yield from _in_stem(parts.stem, stem, vowels)
    rest = form[len(cuts[0].prefix) :]
    kept = min([edit.start for edit in edits(parts.stem, rest)], default=0)
    if 0 < kept < len(parts.stem) and cuts[2].stem[-1:] != parts.stem[-1:]:
        yield "ending", parts.stem[kept:], rest[kept:]
        if len(parts.stem) - kept <= _MOST_UNNAMED:
            yield "ending", (ANY,) * (len(parts.stem) - kept), rest[kept:]
    if parts.stem[-1:] == rest[len(parts.stem) : len(parts.stem) + 1]:
        yield "doubling", LATE_SITES[0]
    for index, name in ((0, "prefix"), (2, "suffix")):
        for affix in dict.fromkeys(cut[index] for cut in cuts):
            if affix != parts[index]:
                yield from _in_affix(name, parts[index], affix, parts.stem, vowels)
