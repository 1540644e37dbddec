"""How much a stem is like each stem of a lexicon, and how much it sounds like a stem at all."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.tables import Word

Floats = NDArray[np.float64]
_RIGHT, _LEFT, _CONTEXT = 6, 2, 3


class Likeness:
    def __init__(self, stems: Sequence[Word], sounds: Sounds) -> None:
        self._code = {sound: index for index, sound in enumerate(sounds, 1)}  # 0 is no sound
        self._vowels = {sound for sound, has in sounds.items() if "VOWEL" in has}
        kinds = list(dict.fromkeys([frozenset[str](), *sounds.values()]))
        self._kind = np.array([0, *map(kinds.index, sounds.values())])
        self._shared = np.array([[len(a & b) / max(1, len(a | b)) for b in kinds] for a in kinds])
        self._shape = np.array([0, *[1 + (sound in self._vowels) for sound in sounds]])
        self._lengths = np.array([len(stem) for stem in stems])
        self._rows = np.array([self._row(stem) for stem in stems]).reshape(len(stems), -1).T

    def _row(self, stem: Word) -> list[int]:
        def padded(word: Sequence[str], length: int) -> list[int]:
            return ([self._code[sound] for sound in word[:length]] + [0] * length)[:length]

        vowels = [sound for sound in reversed(stem) if sound in self._vowels]
        row = [*padded(stem[::-1], _RIGHT), *padded(stem, _LEFT), *padded(vowels, 1)]
        return [*row, min(len(vowels), 4)]

    def of(self, stem: Word) -> Floats:
        """A score for each stem of the lexicon, about 0 for one that has only its last sound.

        The weights were chosen to predict held-out forms, in 18 languages together.
        """
        own, rows = np.array(self._row(stem))[:, None], self._rows
        same = rows == own
        near = np.where(same[:-1], 1.0, self._shared[self._kind[rows[:-1]], self._kind[own[:-1]]])
        run = same[:_RIGHT].cumprod(axis=0)
        shape = (self._shape[rows[:4]] == self._shape[own[:4]]).cumprod(axis=0)
        first, vowel = _RIGHT, _RIGHT + _LEFT
        ending = run[0] + 0.1 * run[1] + 0.5 * run[2:].sum(axis=0)
        features = (
            0.9 * near[0] + 0.2 * near[1] + 0.6 * near[2] + 0.5 * (run[:3] * near[1:4]).sum(axis=0)
        )
        outline = 2.2 * shape[0] + 0.2 * shape[1:].sum(axis=0) + 0.5 * same[-1]
        vowels = 0.8 * same[vowel] + near[vowel]
        start = 1.2 * (same[first] & same[first + 1])
        shorter = np.minimum(self._lengths, len(stem))
        ends_it = run.sum(axis=0) >= np.clip(shorter, 3, _RIGHT)
        compound = 2.5 * (ends_it & ~same[-1])  # one is the other after more syllables
        scores: Floats = ending + features + outline + vowels + start + compound - 6.5
        return scores


class StemPrior:
    """Each sound given the few after it, with Witten-Bell smoothing."""

    def __init__(self, stems: Sequence[Word], sounds: int) -> None:
        self._least = 1 / (sounds + 1)
        self._counts: dict[Word, Counter[str]] = {}
        for word in map(self._padded, stems):
            for i in range(len(word) - _CONTEXT):
                for width in range(_CONTEXT + 1):
                    self._counts.setdefault(word[i + 1 : i + 1 + width], Counter())[word[i]] += 1
        self._totals = {context: counts.total() for context, counts in self._counts.items()}

    @staticmethod
    def _padded(stem: Word) -> Word:
        return ("", *stem, *[""] * _CONTEXT)

    def bits(self, stem: Word) -> float:
        word, bits = self._padded(stem), 0.0
        for i in range(len(word) - _CONTEXT):
            chance = self._least
            for width in range(_CONTEXT + 1):
                if counts := self._counts.get(context := word[i + 1 : i + 1 + width]):
                    spare = 3 * len(counts)  # lexicons are small, so contexts are trusted slowly
                    chance = (counts[word[i]] + spare * chance) / (self._totals[context] + spare)
            bits -= math.log2(chance)
        return bits
