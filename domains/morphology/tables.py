"""Paradigm tables: one lexeme a row, one inflected form a column."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from solverlang import InputError

Word = tuple[str, ...]
Paradigm = tuple[Word | None, ...]
LONGEST_WORD = 64
# Accents and IPA's modifiers belong to a letter. The vowel marks of other scripts are segments.
_LETTER = re.compile(".[\u0300-\u036f\u02b0-\u02b8\u02d0\u02e0-\u02e4]*", re.DOTALL)
_HANGUL = re.compile("[\uac00-\ud7a3]+")
LEMMA = "lemma"


class Spelling(NamedTuple):
    """How a table writes its words, so that output can be written the same way."""

    spaced: bool
    decomposed: bool

    def read(self, text: str) -> Word:
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if self.spaced:
            return tuple(text.split())
        letters = _HANGUL.sub(lambda found: unicodedata.normalize("NFD", found[0]), text)
        return tuple(_LETTER.findall(letters))

    def like(self, texts: Sequence[str]) -> "Spelling":
        """In the normal form of most of these texts, if they have one."""
        composed, decomposed = (
            sum(unicodedata.is_normalized(form, text) for text in texts) for form in ("NFC", "NFD")
        )
        return self if composed == decomposed else self._replace(decomposed=decomposed > composed)

    def write(self, word: Word | None) -> str:
        return unicodedata.normalize(
            "NFD" if self.decomposed else "NFC", (" " * self.spaced).join(word or ())
        )


class Table(NamedTuple):
    """`columns` names the forms, and `skipped` the file's other columns. A missing form is None."""

    key: str
    columns: tuple[str, ...]
    lexemes: list[str]
    paradigms: list[Paradigm]
    spelling: Spelling
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Table of {len(self.lexemes):,} lexemes: {', '.join(self.columns)}>"

    def rows(self, indices: Sequence[int]) -> "Table":
        return self._replace(
            lexemes=[self.lexemes[i] for i in indices],
            paradigms=[self.paradigms[i] for i in indices],
        )

    def under(self, columns: Sequence[str]) -> "Table":
        """With just these columns, found by name. A lexeme's name stands in for its lemma."""
        own = {name.casefold(): index for index, name in enumerate(self.columns)}
        own |= {name: index for index, name in enumerate(self.columns)}
        places = [own.get(name, own.get(name.casefold())) for name in columns]
        if all(place is None for place in places):
            raise InputError(
                f"the table has none of the model's columns ({', '.join(columns[:8])}); it has "
                f"{', '.join(self.columns[:8])}"
            )
        lemmas = [self.spelling.read(name) or None for name in self.lexemes]
        paradigms = [
            tuple(
                [
                    paradigm[place]
                    if place is not None
                    else lemma
                    if name in (LEMMA, self.key)
                    else None
                    for name, place in zip(columns, places, strict=True)
                ]
            )
            for lemma, paradigm in zip(lemmas, self.paradigms, strict=True)
        ]
        return self._replace(columns=tuple(columns), paradigms=paradigms)

    @property
    def words(self) -> list[Word]:
        return [form for paradigm in self.paradigms for form in paradigm if form]
