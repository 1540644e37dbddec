"""The rules of English verbs, from the table that ships."""

import random
import unicodedata

import pytest

import solverlang as sl
from solverlang.domains import morphology
from solverlang.domains.morphology import features

PAST = [
    {"if": ["CORONAL", "STOP"], "suffix": "ɪ d"},
    {"if": ["VOICED"], "suffix": "d"},
    {"if": None, "suffix": "t"},
]
FIGURE_5 = {
    "present": [{"if": None, "suffix": ""}],
    "past": PAST,
    "third_singular": [
        {"if": ["SIBILANT"], "suffix": "ɪ z"},
        {"if": ["VOICED"], "suffix": "z"},
        {"if": None, "suffix": "s"},
    ],
    "past_participle": PAST,
    "progressive": [{"if": None, "suffix": "ɪ ŋ"}],
}
ENGLISH = morphology.english_verbs()


@pytest.mark.parametrize("seed", [0, 1])
def test_figure_5_from_half_the_table_in_any_order(seed, tmp_path):
    order = random.Random(seed).sample(range(len(ENGLISH.lexemes)), len(ENGLISH.lexemes))
    model, fit = morphology.learn(ENGLISH.rows(order[:1500]), grammar="paper")
    assert model.rules() == FIGURE_5 and fit.status == "feasible"
    assert morphology.accuracy(model, ENGLISH.rows(order[1500:])) > 0.92
    model.save(tmp_path / "model.json")
    loaded = morphology.Morphology.load(tmp_path / "model.json")
    assert loaded.inflect([("w", "ʌ", "x")])[0][1:3] == (("w", "ʌ", "x", "t"), ("w", "ʌ", "x", "s"))
    assert loaded.lexicon == model.lexicon


def test_four_lexemes_are_proved_optimal():
    table = ENGLISH.rows(
        [ENGLISH.lexemes.index(name) for name in ("style", "run", "subscribe", "rack")]
    )
    model, fit = morphology.learn(table, grammar="paper")
    assert fit.status == "optimal" and fit.inputs[1] == {"stem": ("ɹ", "ʌ", "n")}
    assert morphology.suffix_lengths(model, table.paradigms)[1] == [0, 0, 1, 0, 2]


def test_features_of_ipa():
    found = features.of_ipa(["tʃ", "aɪ", "kʰ", "g", "w", "%"])
    assert found["tʃ"] >= {"UNVOICED", "CORONAL", "FRICATIVE", "SIBILANT", "CONSONANT"}
    assert found["aɪ"] >= {"VOICED", "VOWEL", "FRONT"} and "CORONAL" not in found["aɪ"]
    assert (
        "STOP" in found["kʰ"] & found["g"] and {"LABIAL", "GLIDE"} <= found["w"] and not found["%"]
    )


CLEAN = "lexeme\tone\tmany\ncafé\tk a f é\tk a f é s\ndog\td o g\td o g s\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", ";"),
        "My nouns, 2020\n\n" + CLEAN.replace("\t", " , ").replace("\n", ",\n,,,\n"),
        unicodedata.normalize("NFD", CLEAN),
        "lexeme,one,many\ncafé,kafé,kafés\ndog,dog,dogs",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "clean").write_text(CLEAN)
    (tmp_path / "other").write_bytes(text.encode())
    clean, other = morphology.read(tmp_path / "clean"), morphology.read(tmp_path / "other")
    assert (other.columns, other.paradigms) == (clean.columns, clean.paradigms)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (CLEAN + "cat\tk a t\n", "line 4: the header on line 1 has 3 cells, but this row has 2"),
        (CLEAN.partition("\n")[2], "add a header"),
        (CLEAN.replace("many", "one"), "column 3 needs a name of its own"),
        ("just words\nand more\n", "expected a lexeme column"),
    ],
)
def test_malformed_tables_name_the_cause(text, message, tmp_path):
    (tmp_path / "table").write_text(text)
    with pytest.raises(sl.InputError, match=message):
        morphology.read(tmp_path / "table")
