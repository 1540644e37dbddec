"""The richer grammar, on made-up languages whose rules are known, and on English."""

import json
import math
import random
import subprocess
import sys
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

import planted
import pytest
from annotated_types import Len

import solverlang as sl
from solverlang import testing
from solverlang.domains import morphology
from solverlang.domains.morphology import features
from solverlang.domains.morphology.edits import edits, form_bits
from solverlang.domains.morphology.vowels import find_vowels
from solverlang.grammars.rewriting import Parts, rewriting

LATIN = "ptkmnslrgjdaeiou"
SCRIPTS = {
    "Latin": LATIN,
    "accented": "ptkmnšlřgjdáéíóú",
    "Cyrillic": "пткмнслргйдаеиоу",
    "Georgian": "პტკმნსლრგჯდაეიოუ",
}


def table_of(text, tmp_path, name="table"):
    (tmp_path / name).write_text(text)
    return morphology.read(tmp_path / name)


def written(count, script="Latin", seed=0, irregular=0.03):
    header, _, rows = planted.lexicon(count, irregular, seed).partition("\n")
    return f"{header}\n{rows.translate(str.maketrans(LATIN, SCRIPTS[script]))}"


@pytest.mark.parametrize("script", SCRIPTS)
def test_harmony_prefixes_and_stem_changes_in_any_script(script, tmp_path):
    model, fit = morphology.learn(table_of(written(150, script), tmp_path))
    test = table_of(written(200, script, seed=1, irregular=0), tmp_path)
    assert fit.status == "feasible" and morphology.evaluate(model, test).rules_accuracy == 1
    harmony = [rule for rule in model.rules() if any("vowel" in c for c in rule["conditions"])]
    assert len(harmony) == 1 and harmony[0]["place"] == "in affixes"
    assert morphology.accuracy(model, test.rows(range(60)), "locative") > 0.95
    stem = test.paradigms[0][0]
    inputs = {"state": model.learned.derive(stem, 0).parts, "stem": stem, "column": "plural"}
    assert model.program(**inputs).form == test.paradigms[0][1]


@pytest.mark.parametrize(
    "inflected",
    [
        lambda w: w[:2] + w,  # reduplication
        lambda w: w[0] + "um" + w[1:],  # an infix
        lambda w: {"p": "b", "t": "d", "k": "g"}.get(w[0], w[0]) + w[1:],  # mutation
        lambda w: w[:-2] + w[-2].replace("a", "ä").replace("u", "ü") + w[-1] + "e",  # umlaut
        lambda w: "ge" + w + w[-1] + "et",  # a circumfix, with doubling
        lambda w: w + w[-2] + "n",  # a copied vowel
    ],
)
def test_processes(inflected, tmp_path):
    generator = random.Random(0)
    words = ["".join(map(generator.choice, ["ptkmsl", "aiu"] * 2 + ["ptkrs"])) for _ in range(160)]
    rows = [f"{n},{word},{inflected(word)}\n" for n, word in enumerate(words)]
    table = table_of("".join(["id,one,other\n", *rows]), tmp_path)
    model = morphology.learn(table.rows(range(80))).model
    assert morphology.evaluate(model, table.rows(range(80, 160))).rules_accuracy == 1


def test_a_spelling_with_no_vowels(tmp_path):
    rows = [f"{word},{word},{word}tn\n" for word in ("ktb", "drs", "fth", "slm", "qtl")]
    model = morphology.learn(table_of("".join(["root,one,two\n", *rows]), tmp_path)).model
    assert model.inflect([tuple("brk")]) == [(tuple("brk"), tuple("brktn"))]


def test_missing_cells_are_filled_from_any_other(tmp_path):
    full, generator = table_of(written(120, irregular=0), tmp_path), random.Random(0)
    holed = [
        tuple([f if i == n % 5 or generator.random() < 0.7 else None for i, f in enumerate(p)])
        for n, p in enumerate(full.paradigms)
    ]
    model = morphology.learn(full._replace(paradigms=holed)).model
    filled = model.complete(holed)
    assert sum(a == b for a, b in zip(filled, full.paradigms, strict=True)) >= 116


def test_unimorph_is_the_same_table(tmp_path):
    wide = table_of(written(30), tmp_path)
    tags = ["N;NOM;SG", "N;NOM;PL", "N;DAT;SG", "N;LOC;SG", "N;NEG"]
    rows = [
        f"{name}\t{''.join(paradigm[i])}\t{tags[i]}\n"
        for name, paradigm in zip(wide.lexemes, wide.paradigms, strict=True)
        for i in (1, 0, 2, 3, 4)
    ]
    for text in ("".join(rows), "lemma,form,features\n" + "".join(rows).replace("\t", ",")):
        long = table_of(text, tmp_path)
        assert (long.columns, long.paradigms) == (tuple(tags), wide.paradigms)
    sparse = table_of("".join(row for row in rows if "NOM;SG" not in row), tmp_path)
    assert sparse.columns[0] == "lemma" and sparse.paradigms == wide.paradigms


@pytest.mark.parametrize("word", ["한국어를", "किताबों", "كِتَابٌ", "ǰę́zyk", "a b"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_are_written_as_they_were_read(word, form, tmp_path):
    text = unicodedata.normalize(form, word)
    table = table_of(f"name,one,two\nfirst,{text},{text}{text}\nsecond,word,words\n", tmp_path)
    assert table.spelling.write(table.paradigms[0][0]) == text


def test_vowels_are_found_without_features():
    words = morphology.english_verbs().words
    known = features.of_ipa(sound for word in words for sound in word)
    assert find_vowels(words, {}) == features.members("VOWEL", known)


def test_edits_make_the_target_and_their_code_is_proper():
    generator = random.Random(0)
    for _ in range(2000):
        source, target = (tuple(generator.choices("abc", k=generator.randrange(8))) for _ in "12")
        made = source
        for start, end, new in reversed(edits(source, target)):
            made = made[:start] + new + made[end:]
        assert made == target
    words = [tuple(format(n, "b")[1:]) for n in range(1, 1 << 11)]
    assert math.fsum(2 ** -form_bits(tuple("0110"), word, 2) for word in words) <= 1


def test_minor_patterns_of_english():
    verbs = morphology.english_verbs()
    rows = [i for i, forms in enumerate(verbs.paradigms) if i % 12 == 0 or forms[0][-1] == "ŋ"]
    model = morphology.learn(verbs.rows([verbs.lexemes.index("go"), *rows])).model
    spling, wug = model.alternatives(model.given([model.read("splɪŋ"), model.read("wʌɡ")]))
    pasts = {"".join(form): chance for form, chance in spling["past"].items()}
    assert {"splɪŋd", "splʌŋ"} <= set(list(pasts)[:3]) and sum(pasts.values()) == pytest.approx(1)
    assert list(pasts.values()) == sorted(pasts.values(), reverse=True)
    assert wug["past"][tuple("wʌɡd")] > pasts["splɪŋd"]
    assert model.inflect([tuple("wɛnt")], column="past")[0][0] == ("ɡ", "oʊ")
    ((column, parts, first),) = model.segment([tuple("blɪkɪŋ")])
    assert (column, parts.suffix, first) == ("progressive", tuple("ɪŋ"), tuple("blɪk"))


def test_a_saved_model_of_version_1():
    model = morphology.Morphology.load(Path(__file__).parents[1] / "saved/morphology-rich-1.json")
    pasts = [forms[1] for forms in model.inflect([("ɡ", "oʊ"), tuple("blɔl")])]
    assert pasts == [tuple("wɛnt"), tuple("blɔld")]
    with pytest.raises(sl.InputError, match="there is no column 'future'"):
        model.inflect([tuple("wʌɡ")], column="future")


def test_the_commands(tmp_path):
    def run(*arguments, status=0):
        command = [sys.executable, "-m", "solverlang", "morphology", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout or done.stderr

    def nfd(text):
        return unicodedata.normalize("NFD", text)

    (tmp_path / "train.csv").write_text(nfd(written(100, "accented")).replace("\t", ","))
    (tmp_path / "test.tsv").write_text(written(20, "accented", seed=1, irregular=0))
    assert "NEGATIVE = " + nfd("mó + stem") in run("learn", "train.csv", "--out", "m")
    paradigm = "típék\ttípékléř\ttípégé\ttípékté\tmótípék"
    assert run("inflect", "m", "típék").splitlines()[1] == paradigm
    assert run("inflect", "m", "--from", "Dative", nfd("típégé")).splitlines()[1] == nfd(paradigm)
    header, first, *_ = run("inflect", "m", "--alternatives", "típék").splitlines()
    assert header.endswith("form\tprobability") and first.startswith("típék\tplural\t1\ttípékléř")
    assert run("segment", "m", "mótípék").splitlines()[1] == "mótípék\tnegative\tmó\ttípék\t\ttípék"
    assert len(run("segment", "m", "--table", "test.tsv").splitlines()) == 101
    found = json.loads(run("evaluate", "m", "test.tsv", "--json"))
    assert (found["accuracy"], found["forms"], found["seen"]) == (1, 80, 0)
    assert "write --table test.tsv" in run("segment", "m", "test.tsv", status=2)


@pytest.mark.parametrize(
    "change",
    [
        ("prefix", ("first sound", "first vowel")),
        ("ending", ("any sound",), ("i", "t")),
        ("in_stem", "at the last vowel", ("a",), ("i",)),
        ("in_stem", "after the first sound", (), ("a", "t")),
        ("doubling", "before the last sound"),
        ("undoubling", "at the end"),
        ("last_in_stem", "t", ()),
        ("in_affix", "suffix start", (), ("last vowel",)),
        ("in_affixes", "a", "i"),
    ],
)
def test_the_symbolic_reading_of_each_change_agrees(change):
    grammar = rewriting(["one", "two"], {"VOWEL": frozenset("ai")}, "ait")
    test = grammar.program("Sound in list", grammar.program("first sound"), ("t", "a"))
    program = grammar.assemble([((test,), grammar.program(*change))])

    def inflected(stem: Annotated[tuple[Literal["a", "i", "t"], ...], Len(1, 3)]):
        return tuple(program(state=Parts((), stem, ("a",)), stem=stem))

    testing.check_agreement(inflected, examples=10, solvers=["z3"])


def test_columns_that_are_not_forms_and_a_table_without_names(tmp_path):
    rows = [line.split("\t") for line in planted.lexicon(30).splitlines()]

    def read(rows):
        (path := tmp_path / "table.tsv").write_text("".join("\t".join(r) + "\n" for r in rows))
        return morphology.read(path)

    clean = read(rows)
    extras = [["English", "Tokens", "Notes"]] + [
        [("stone", "small lake", "to run", "apple")[n % 4], str(n * n), "rare" * (n == 3)]
        for n in range(30)
    ]
    wide = read([[*row[:2], *more, *row[2:]] for row, more in zip(rows, extras, strict=True)])
    assert wide == clean._replace(skipped=("English", "Tokens", "Notes"))
    bare = read([row[1:] for row in rows])
    assert (bare.columns, bare.paradigms) == (clean.columns, clean.paradigms)
