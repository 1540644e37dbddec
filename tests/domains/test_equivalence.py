"""EqNet's data sets beside their published counts, and the command."""

import json

import pytest

from solverlang.cli.main import main

pytest.importorskip("torch")

# Classes, expressions and entropy. BOOL10 is 200 from each of its 256 classes.
COUNTS = {
    "SIMPBOOL8": (120, 39_048, 5.60),
    "SIMPBOOL10": (191, 26_304, 7.24),
    "BOOL5": (95, 1_239, 5.58),
    "BOOL8": (232, 257_784, 6.24),
    "BOOL10": (256, 51_200, 8.00),
    "SIMPBOOLL5": (1_342, 10_050, 9.85),
    "BOOLL5": (7_312, 36_050, 11.78),
    "SIMPPOLY5": (47, 237, 5.00),
    "SIMPPOLY8": (104, 3_477, 5.76),
    "SIMPPOLY10": (195, 57_909, 6.31),
    "ONEV-POLY10": (83, 1_291, 5.35),
    "ONEV-POLY13": (677, 107_725, 7.09),
    "POLY5": (150, 516, 6.72),
    "POLY8": (1_102, 11_451, 8.99),
}
OWN = """
from typing import Annotated
import solverlang as sl

Number = Annotated[int, sl.Nonterminal("Number")]
order = sl.Grammar(start=Number)
for name in "xyz":
    order.add_input(name, Number)

@order.rule
def larger(a: Number, b: Number) -> Number:
    return max(a, b)

@order.rule
def negated(a: Number) -> Number:
    return -a
"""


@pytest.fixture
def eqnet(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(["eqnet", *line.split()]) == status
        out, error = capsys.readouterr()
        return error if status else json.loads(out) if "--json" in line else out

    return run


def test_all_14_sets_have_the_published_counts(eqnet):
    found = eqnet("sets --json")
    counts = {n: (s["classes"], s["expressions"], round(s["entropy"], 2)) for n, s in found.items()}
    assert counts == COUNTS
    assert {one["evidence"] for one in found.values()} == {"exhaustive", "proved"}


def test_training_on_a_set(eqnet, tmp_path):
    found = eqnet("train poly5 --seed 11 --steps 400 --out model --plot pca.png --json")
    assert 60 < 0.95 * found["score5_ceiling"] < found["score5_unseen"] <= found["score5_ceiling"]
    assert (tmp_path / "model").exists() and (tmp_path / "pca.png").exists()


def test_a_users_grammar_tested_on_deeper_programs(eqnet, tmp_path):
    (tmp_path / "order.py").write_text(OWN)
    models = "--model tfidf --model lanes --model evaluation"
    found = eqnet(f"compare order.py:order --size 7 --train-size 6 --steps 400 {models} --json")
    tfidf, lanes, evaluation = (one["score5_unseen_corrected"] for one in found["models"])
    assert found["evidence"] == "proved"
    assert tfidf + 20 < lanes <= evaluation == 100


def test_errors_and_text(eqnet):
    assert "BOOL5" in eqnet("train BOOL55", status=2)
    assert "must be below 5" in eqnet("train BOOL5 --train-size 5", status=2)
    assert "folder does not exist" in eqnet("train BOOL5 --out absent/model", status=2)
    assert "1,239 programs" in eqnet("train BOOL5 --model evaluation")
