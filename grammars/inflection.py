"""Table 2 of Ellis, Solar-Lezama and Tenenbaum (2015): suffixes chosen by a stem's last sound."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from annotated_types import Len

import solverlang as sl

Word = tuple[str, ...]
Form = Annotated[Word, sl.Nonterminal("Form")]
Cases = Annotated[Word, sl.Nonterminal("Cases")]
Guard = Annotated[bool, sl.Nonterminal("Guard")]
Paradigm = Annotated[tuple[Word, ...], sl.Nonterminal("Paradigm")]

FEATURES = {
    "voicing": ("VOICED", "UNVOICED"),
    "place": ("LABIAL", "CORONAL", "DORSAL"),
    "manner": ("STOP", "FRICATIVE", "NASAL", "LIQUID", "GLIDE"),
    "sibilance": ("SIBILANT", "NONSIBILANT"),
}
Voicing = Annotated[bool, sl.Nonterminal("voicing")]
Place = Annotated[bool, sl.Nonterminal("place")]
Manner = Annotated[bool, sl.Nonterminal("manner")]
Sibilance = Annotated[bool, sl.Nonterminal("sibilance")]
DEPTH = 5  # room for two guards in each column, as in the paper


def word_bits(length: int, sounds: int) -> float:
    """A proper code for words: each sound, and then the end, is one of `sounds + 1` symbols."""
    return (length + 1) * math.log2(sounds + 1)


def inflection(columns: int, sounds: Mapping[str, frozenset[str]], longest: int) -> sl.Grammar:
    """The grammar for so many forms, given each sound's features and the longest word."""
    grammar = sl.Grammar(start=Paradigm)
    Sound: Any = Literal[tuple(sounds)]
    prior = sl.Prior(lambda word: word_bits(len(word), len(sounds)))
    Stem: Any = Annotated[tuple[Sound, ...], Len(1, longest), prior]
    Suffix: Any = Annotated[tuple[Sound, ...], Len(0, longest - 1), prior]

    @grammar.rule("{forms:; }")
    def paradigm(forms: Annotated[tuple[Cases, ...], Len(columns, columns)]) -> Paradigm:
        return forms

    @grammar.rule("{form}")
    def always(form: Form) -> Cases:
        return form

    @grammar.rule("if {guard} {form} else {otherwise}")
    def when(guard: Guard, form: Form, otherwise: Cases) -> Cases:
        return form if guard else otherwise

    @grammar.rule("stem + {suffix}")
    def suffixed(stem: sl.Input[Stem], suffix: sl.Hole[Suffix]) -> Form:
        return stem + suffix  # type: ignore[no-any-return]

    @grammar.rule("[{voicing} {place} {manner} {sibilance}]")
    def guard(voicing: Voicing, place: Place, manner: Manner, sibilance: Sibilance) -> Guard:
        return voicing and place and manner and sibilance

    for feature, values in FEATURES.items():
        Test: Any = Annotated[bool, sl.Nonterminal(feature)]
        Value: Any = Literal[values]

        @grammar.rule("?", name=f"any_{feature}")
        def anything() -> Test:
            return True

        @grammar.rule("{value}", name=feature)
        def ends_in(stem: sl.Input[Stem], value: sl.Hole[Value]) -> Test:
            return value in sounds[stem[-1]]

    return grammar
