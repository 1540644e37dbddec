"""Inflection as ordered rules: affixes, then changes to the stem and the affixes, under tests."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import Len

import solverlang as sl

Word = tuple[str, ...]


class Parts(NamedTuple):
    """A word in the making."""

    prefix: Word
    stem: Word
    suffix: Word

    @property
    def form(self) -> Word:
        return self.prefix + self.stem + self.suffix


Change = Annotated[Parts, sl.Nonterminal("Change")]

# These are not sounds: no segment has a space among other characters.
ANY, NOTHING = "any sound", "no sound"
COPIES = ("last sound", "last vowel", "first sound", "first vowel", "whole stem")
# A change at one of these sites ends there, and at one of the others it starts there.
LATE_SITES = (
    "at the end",
    "before the last sound",
    "before the last two sounds",
    "before the last three sounds",
    "at the last vowel",
    "before the last vowel",
    "at the second last vowel",
)
EARLY_SITES = ("at the start", "after the first sound", "at the first vowel")
EDGES = ("suffix start", "suffix end", "prefix start", "prefix end")
PLACES = {"last": -1, "second last": -2, "third last": -3, "first": 0, "second": 1}
_NEARNESS = {-1: 16, -2: 4, -3: 0.25, 0: 16, 1: 2}  # sounds at an edge are the likeliest causes


def at(word: Sequence[str], index: int) -> str:
    return word[index] if -len(word) <= index < len(word) else NOTHING


def anchor(stem: Word, site: str, vowels: Collection[str]) -> int:
    """Where a site is in a stem. Outside the stem if it has no such site."""
    if "vowel" not in site:
        late = site in LATE_SITES
        return len(stem) - LATE_SITES.index(site) if late else EARLY_SITES.index(site)
    places = [index for index, sound in enumerate(stem) if sound in vowels]
    if site == "at the second last vowel":
        return places[-2] + 1 if len(places) > 1 else -1
    if not places:
        return -1
    return places[0] if site == "at the first vowel" else places[-1] + (site == "at the last vowel")


def matches(word: Word, start: int, old: Word) -> bool:
    if start < 0 or start + len(old) > len(word):
        return False
    found = word[start : start + len(old)]
    return found == old or (ANY in old and all([o in (ANY, f) for o, f in zip(old, found)]))  # noqa: B905


def copied(symbol: str, stem: Word, vowels: Collection[str]) -> Word:
    if symbol == "whole stem":
        return stem
    source = tuple([s for s in stem if s in vowels]) if "vowel" in symbol else stem
    return source[-1:] if "last" in symbol else source[:1]


def rewriting(
    columns: Sequence[str],
    classes: Mapping[str, frozenset[str]],
    sounds: Sequence[str],
    neutral: Sequence[Word] = (),
    leftward: float = 0.5,
    longest: int = 64,
) -> sl.Cascade:
    """The inputs are `stem`, `column`, and `state`, which starts as the bare stem.

    `classes` has "VOWEL", and names each class by its features. `neutral` has the sets of vowels
    that harmony may skip. `leftward` is the prior share of tests on the stem's start, not its end.
    """
    grammar, vowels = sl.Cascade(Change), classes["VOWEL"]
    rightward = 1 - leftward
    each = math.log2(len(sounds) + len(COPIES)) + 1  # a symbol, and whether another follows
    Letter: Any = Literal[tuple(sounds)]
    Symbol: Any = Literal[(*sounds, *COPIES)]
    Stem: Any = Annotated[tuple[Letter, ...], Len(1, longest)]
    New: Any = Annotated[tuple[Symbol, ...], Len(0, longest), sl.Prior(lambda w: 1 + each * len(w))]
    Old: Any = Annotated[
        tuple[Literal[(*sounds, ANY)], ...],  # type: ignore[valid-type]
        Len(0, longest),
        sl.Prior(lambda word: 1 + sum([3 if sound == ANY else each + 0.5 for sound in word])),
    ]
    Site: Any = Literal[(*LATE_SITES, *EARLY_SITES)]
    Late: Any = Literal[LATE_SITES]
    Edge: Any = Literal[EDGES]
    Name: Any = Literal[tuple(columns)]

    def spelled(new: Word, stem: Word) -> Word:
        word: Word = ()
        for symbol in new:
            word += copied(symbol, stem, vowels) if symbol in COPIES else (symbol,)
        return word

    def replaced(word: Word, start: int, old: Word, new: Word, stem: Word) -> Word:
        return word[:start] + spelled(new, stem) + word[start + len(old) :]

    @grammar.rule("suffix = {new}", weight=2)
    def suffix(state: sl.Input[Parts], new: sl.Hole[New]) -> Change:
        return Parts(state.prefix, state.stem, spelled(new, state.stem))

    @grammar.rule("prefix = {new}")
    def prefix(state: sl.Input[Parts], new: sl.Hole[New]) -> Change:
        return Parts(spelled(new, state.stem), state.stem, state.suffix)

    @grammar.rule("the stem loses {old}, and suffix = {new}", weight=2)
    def ending(state: sl.Input[Parts], old: sl.Hole[Old], new: sl.Hole[New]) -> Change:
        start = len(state.stem) - len(old)
        if not matches(state.stem, start, old):
            return state
        return Parts(state.prefix, state.stem[:start], spelled(new, state.stem[:start]))

    @grammar.rule("{old} > {new} {site} of the stem", weight=4)
    def in_stem(
        state: sl.Input[Parts], site: sl.Hole[Site], old: sl.Hole[Old], new: sl.Hole[New]
    ) -> Change:
        stem = state.stem
        place = anchor(stem, site, vowels)
        start = place - len(old) if site in LATE_SITES else place
        if not matches(stem, start, old):
            return state
        return Parts(state.prefix, replaced(stem, start, old, new, stem), state.suffix)

    @grammar.rule("a sound is doubled {site} of the stem")
    def doubling(state: sl.Input[Parts], site: sl.Hole[Late]) -> Change:
        stem = state.stem
        end = anchor(stem, site, vowels)
        if end < 1 or (end > 1 and stem[end - 2] == stem[end - 1]):
            return state
        return Parts(state.prefix, stem[:end] + stem[end - 1 :], state.suffix)

    @grammar.rule("a doubled sound is made single {site} of the stem")
    def undoubling(state: sl.Input[Parts], site: sl.Hole[Late]) -> Change:
        stem = state.stem
        end = anchor(stem, site, vowels)
        if end < 2 or stem[end - 2] != stem[end - 1]:
            return state
        return Parts(state.prefix, stem[: end - 1] + stem[end:], state.suffix)

    @grammar.rule("the stem's last {old} > {new}")
    def last_in_stem(state: sl.Input[Parts], old: sl.Hole[Letter], new: sl.Hole[New]) -> Change:
        stem = state.stem
        for start in range(len(stem) - 1, -1, -1):
            if stem[start] == old:
                return Parts(state.prefix, replaced(stem, start, (old,), new, stem), state.suffix)
        return state

    @grammar.rule("{old} > {new} at the {edge}", weight=2)
    def in_affix(
        state: sl.Input[Parts], edge: sl.Hole[Edge], old: sl.Hole[Old], new: sl.Hole[New]
    ) -> Change:
        before, stem, after = state
        affix = after if "suffix" in edge else before
        start = 0 if "start" in edge else len(affix) - len(old)
        if not matches(affix, start, old):
            return state
        affix = replaced(affix, start, old, new, stem)
        return Parts(before, stem, affix) if "suffix" in edge else Parts(affix, stem, after)

    @grammar.rule("{old} > {new} in affixes", weight=2)
    def in_affixes(state: sl.Input[Parts], old: sl.Hole[Letter], new: sl.Hole[Symbol]) -> Change:
        before, stem, after = state
        if old not in before and old not in after:
            return state
        before = spelled(tuple([new if sound == old else sound for sound in before]), stem)
        after = spelled(tuple([new if sound == old else sound for sound in after]), stem)
        return Parts(before, stem, after)

    Sound: Any = Annotated[Literal[(*sounds, NOTHING)], sl.Nonterminal("Sound")]
    Vowel: Any = Annotated[Literal[(*sorted(vowels), NOTHING)], sl.Nonterminal("Vowel")]
    Column: Any = Annotated[Name, sl.Nonterminal("Column")]
    Count: Any = Annotated[Literal[1, 2, 3, 4], sl.Nonterminal("Count")]
    Doubled: Any = Annotated[bool, sl.Nonterminal("Doubled")]

    def bits(name: str) -> float:
        """Classes with one feature have half of the prior, and those with two the rest."""
        return 1 + math.log2(sum(other.count(" ") == name.count(" ") for other in classes))

    grammar.add_tests(Sound, classes, bits=bits, weight=3)
    for place, index in PLACES.items():

        @grammar.rule(
            f"the {place} sound",
            name=f"{place} sound",
            weight=_NEARNESS[index] * (rightward if index < 0 else leftward),
        )
        def sound(stem: sl.Input[Stem], index: int = index) -> Sound:
            return at(stem, index)

    @grammar.rule("the suffix's first sound", weight=2)
    def suffix_sound(state: sl.Input[Parts]) -> Sound:
        return at(state.suffix, 0)

    if vowels:
        among = {
            n: found & vowels for n, found in classes.items() if set() < found & vowels < vowels
        }
        grammar.add_tests(Vowel, among)

        @grammar.rule("the last vowel", weight=16 * rightward)
        def last_vowel(stem: sl.Input[Stem]) -> Vowel:
            return at([sound for sound in stem if sound in vowels], -1)

        @grammar.rule("the second last vowel", weight=0.25)
        def second_last_vowel(stem: sl.Input[Stem]) -> Vowel:
            return at([sound for sound in stem if sound in vowels], -2)

        @grammar.rule("the first vowel", weight=8 * leftward)
        def first_vowel(stem: sl.Input[Stem]) -> Vowel:
            return at([sound for sound in stem if sound in vowels], 0)

        @grammar.rule("the suffix's first vowel", weight=0.5)
        def suffix_vowel(state: sl.Input[Parts]) -> Vowel:
            return at([sound for sound in state.suffix if sound in vowels], 0)

        for skipped in neutral:
            name = f"the last vowel other than {', '.join(skipped)}"

            @grammar.rule(name.replace("{", "{{").replace("}", "}}"), name=name, weight=4)
            def tier(stem: sl.Input[Stem], skipped: Word = skipped) -> Vowel:
                return at([s for s in stem if s in vowels and s not in skipped], -1)

    grammar.add_tests(Count, weight=0.3)
    grammar.add_tests(Doubled, weight=0.3)
    if len(columns) > 1:
        grammar.add_tests(Column, weight=4)

    @grammar.rule("the column")
    def the_column(column: sl.Input[Name]) -> Column:
        return column

    @grammar.rule("the number of syllables")
    def syllables(stem: sl.Input[Stem]) -> Count:
        peaks = [s in vowels and (i == 0 or stem[i - 1] not in vowels) for i, s in enumerate(stem)]
        return max(1, min(4, sum(peaks)))

    @grammar.rule("the last sound is doubled")
    def last_doubled(stem: sl.Input[Stem]) -> Doubled:
        return at(stem, -1) == at(stem, -2)

    @grammar.rule("the second last sound is doubled")
    def second_last_doubled(stem: sl.Input[Stem]) -> Doubled:
        return len(stem) > 2 and stem[-2] == stem[-3]

    return grammar
