"""What a table says of its own sounds: which are vowels, and which vowels harmony skips."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from solverlang.domains.morphology.tables import Word

_MOST_NEUTRAL = 4


def find_vowels(words: Collection[Word], known: Mapping[str, bool]) -> frozenset[str]:
    """The sounds that alternate with the rest, after Sukhotin (1962). `known` is taken as it is."""
    beside: dict[str, Counter[str]] = {sound: Counter() for word in words for sound in word}
    for (a, b), times in Counter(pair for word in words for pair in pairwise(word)).items():
        if a != b:
            beside[a][b] += times
            beside[b][a] += times
    vowels = {sound for sound, is_vowel in known.items() if is_vowel}
    free = sorted(beside.keys() - known.keys())

    def wish(sound: str) -> int:
        """The gain if the sound changed sides. Vowels meet less often than consonants do."""
        balance = sum(-2 * n if other in vowels else n for other, n in beside[sound].items())
        return -balance if sound in vowels else balance

    while free and wish(sound := max(free, key=wish)) > 0:
        vowels ^= {sound}
    return frozenset(vowels)


def neutral_vowels(
    cells: Sequence[tuple[Word, str, Word]], vowels: frozenset[str]
) -> list[tuple[str, ...]]:
    """Growing sets of vowels, without which a stem's last vowel says more about its suffixes.

    A cell is a stem, a column and a suffix.
    """
    counts = Counter(
        (tuple([s for s in stem if s in vowels][-4:]), column, inside[-1])
        for stem, column, suffix in cells
        if (inside := [sound for sound in suffix if sound in vowels])
    )

    def bits(skipped: tuple[str, ...]) -> float:
        """The length of an adaptive code for the suffixes' last vowels."""
        groups: dict[tuple[str, str], Counter[str]] = {}
        for (tier, column, vowel), times in counts.items():
            last = next((sound for sound in reversed(tier) if sound not in skipped), "")
            groups.setdefault((last, column), Counter())[vowel] += times
        share = 1 / max(1, len(vowels))
        return sum(
            math.lgamma(group.total() + 1)
            - sum(math.lgamma(times + share) - math.lgamma(share) for times in group.values())
            for group in groups.values()
        )

    found: list[tuple[str, ...]] = [()]
    while len(found) <= min(_MOST_NEUTRAL, len(vowels) - 2):
        options = [tuple(sorted([*found[-1], vowel])) for vowel in sorted(vowels - {*found[-1]})]
        found.append(min(options, key=bits))
    best = min(range(len(found)), key=lambda index: bits(found[index]))
    return found[1 : best + 2] if best and bits(found[best]) < bits(tuple(vowels)) else []
