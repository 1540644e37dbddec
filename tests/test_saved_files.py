"""A file of each saved format and version, which every later release must open."""

from pathlib import Path

from pairs import pairs

from solverlang.domains.morphology import Morphology

SAVED = Path(__file__).with_name("saved")


def test_program_version_1():
    assert pairs.load(SAVED / "program-1.json")(x=4) == (4, 7)


def test_morphology_model_version_1():
    model = Morphology.load(SAVED / "morphology-1.json")
    assert [forms[1] for forms in model.inflect([("ɡ", "oʊ"), ("w", "ʌ", "ɡ")])] == [
        ("w", "ɛ", "n", "t"),
        ("w", "ʌ", "ɡ", "d"),
    ]
