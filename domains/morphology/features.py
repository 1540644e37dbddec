"""The features of sounds, from a user's file or from PanPhon."""

import csv
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

from solverlang import InputError
from solverlang.domains.morphology.tables import Word
from solverlang.domains.morphology.vowels import find_vowels
from solverlang.files import FilePath, read_table
from solverlang.grammars.inflection import FEATURES

Sounds = dict[str, frozenset[str]]
_OTHER_SPELLINGS = str.maketrans(
    {"g": "ɡ", "ɚ": "ə", "ɝ": "ɜ", "ʧ": "ʃ", "ʤ": "ʒ", "ʦ": "s", "ʣ": "z"}
    | {"ä": "æ", "ö": "ø", "ü": "y", "ı": "ɯ", "ß": "s", "þ": "θ", "ł": "l", "đ": "d"}
)
_EITHER = ("y", "Y")  # a vowel in IPA, but a consonant in many spellings
_COLUMNS = {
    "voicing": "voicing",
    "place": "place",
    "manner": "manner",
    "sibilant": "sibilance",
    "sibilance": "sibilance",
}
_SYNONYMS = {
    "YES": "SIBILANT",
    "TRUE": "SIBILANT",
    "NO": "NONSIBILANT",
    "FALSE": "NONSIBILANT",
    "VOICELESS": "UNVOICED",
}
_ORDER = (  # in which features are said
    *FEATURES["voicing"],
    *("LONG", "HIGH", "MID", "LOW", "FRONT", "BACK", "ROUND", "UNROUNDED", "PALATAL"),
    *FEATURES["place"],
    *FEATURES["manner"],
    *("SIBILANT", "SONORANT", "OBSTRUENT", "VOWEL", "CONSONANT"),
)
_DISTINCTIVE = ("syl", "son", "cons", "cont", "delrel", "nas", "strid", "voi", "cor", "lab")


def _from_distinctive(values: Mapping[str, str]) -> frozenset[str]:
    """Features by their everyday names, from a row of pluses and minuses."""
    has = {name for name, value in values.items() if value == "+"}
    found = {
        "VOICED" if "voi" in has else "UNVOICED",
        "SIBILANT" if {"strid", "cor"} <= has else "NONSIBILANT",
        "SONORANT" if {"son", "voi"} <= has else "OBSTRUENT",
        *["LONG"] * ("long" in has),
    }
    if "syl" in has:
        found.add("BACK" if "back" in has else "FRONT")
        found.add("ROUND" if "round" in has else "UNROUNDED")
        found.add("HIGH" if "hi" in has else "LOW" if "lo" in has else "MID")
        return frozenset([*found, "VOWEL"])
    found |= {"CONSONANT", "LABIAL" if "lab" in has else "CORONAL" if "cor" in has else "DORSAL"}
    if ("hi" in has and "back" not in has) or ("cor" in has and values.get("ant") == "-"):
        found.add("PALATAL")
    if "nas" in has:
        return frozenset([*found, "NASAL"])
    if "SONORANT" in found:
        return frozenset([*found, "LIQUID" if has & {"cons", "cor"} else "GLIDE"])
    return frozenset([*found, "FRICATIVE" if has & {"cont", "delrel"} else "STOP"])


@cache
def _panphon() -> dict[str, dict[str, str]]:
    # Its table is read directly, because importing the package takes over a second.
    package = find_spec("panphon")
    if package is None or package.origin is None:
        raise InputError("sound features need PanPhon; run: pip install panphon")
    with open(Path(package.origin).with_name("data") / "ipa_all.csv", encoding="utf-8") as file:
        return {unicodedata.normalize("NFD", row["ipa"]): row for row in csv.DictReader(file)}


def _distinctive(sound: str) -> Mapping[str, str] | None:
    """A diphthong or an affricate has the features of its end, which is what a suffix meets."""
    text = unicodedata.normalize("NFD", sound.lower().translate(_OTHER_SPELLINGS))
    spans = [text[start:end] for end in range(len(text), 0, -1) for start in range(end)]
    return next((_panphon()[span] for span in spans if span in _panphon()), None)


def of_ipa(sounds: Iterable[str]) -> Sounds:
    """A symbol that is not IPA has no features."""
    rows = {sound: _distinctive(sound) for sound in sorted(set(sounds))}
    return {sound: _from_distinctive(row) if row else frozenset() for sound, row in rows.items()}


def completed(sounds: Sounds, words: Collection[Word]) -> Sounds:
    """Every sound is called a vowel or a consonant, by the words if its features do not say."""
    known = {
        sound: "VOWEL" in has
        for sound, has in sounds.items()
        if (has & {"VOWEL", "CONSONANT"} and sound not in _EITHER)
        or has & {*FEATURES["manner"]}
        or all(unicodedata.category(c)[0] not in "LM" for c in sound)
    }
    vowels = find_vowels(words, known)
    glide = of_ipa("j")["j"]
    return {
        sound: has | {"VOWEL"}
        if sound in vowels
        else glide
        if "VOWEL" in has
        else has | {"CONSONANT"}
        for sound, has in sounds.items()
    }


def classes(sounds: Sounds) -> list[str]:
    """The names of the different classes that one feature or two pick out."""
    used = {feature for has in sounds.values() for feature in has} - {"NONSIBILANT"}
    features = sorted(used, key=_ORDER.index)
    found = {members("VOWEL", sounds): "VOWEL"}
    for name in (*features, *map(" ".join, combinations(features, 2))):
        if len(inside := members(name, sounds)) > 1:
            found.setdefault(inside, name)
    return list(found.values())


def members(name: str, sounds: Sounds) -> frozenset[str]:
    wanted = set(name.split())
    return frozenset([sound for sound, has in sounds.items() if wanted <= has])


def read(path: FilePath, needed: Iterable[str]) -> Sounds:
    """One sound a row, with columns voicing, place, manner and sibilant, or with PanPhon's."""
    header, rows = read_table(path)
    names = [name.lower() for name in header.cells]
    distinctive = set(_DISTINCTIVE) <= set(names)
    if not distinctive and not set(names) & set(_COLUMNS):
        raise InputError(
            f"{path}, line {header.line}: expected the columns voicing, place, manner and sibilant "
            "beside the sound"
        )
    # Any other columns of PanPhon's have only signs.
    others = (i for i, name in enumerate(names) if name not in (*_COLUMNS, *_DISTINCTIVE))
    lettered = (i for i in others if any(row.cells[i].strip(" +-0") for row in rows))
    if (place := next(lettered, None)) is None:
        raise InputError(f"{path}: there is no column of sounds")
    sounds: Sounds = {}
    for row in rows:
        sound = unicodedata.normalize("NFC", row.cells[place].strip())
        cells = {name: cell.strip().upper() for name, cell in zip(names, row.cells, strict=True)}
        given = {
            _COLUMNS[n]: _SYNONYMS.get(v, v)
            for n, v in cells.items()
            if n in _COLUMNS and v not in ("", "NONE", "-")
        }
        for feature, value in given.items():
            if value not in FEATURES[feature]:
                raise InputError(
                    f"{path}, line {row.line}: {value.lower()!r} is no {feature}; use "
                    f"{', '.join(FEATURES[feature]).lower()} or none"
                )
        features = _from_distinctive(cells) if distinctive else frozenset(given.values())
        if sounds.setdefault(sound, features) != features:
            raise InputError(
                f"{path}, line {row.line}: {sound} is listed twice, with different features"
            )
    if missing := sorted(set(needed) - set(sounds)):
        raise InputError(
            f"{path}: there is no row for {', '.join(missing[:10])}, which the table uses"
        )
    return {sound: sounds[sound] for sound in sorted(set(needed))}
