"""The command line, as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PAIRS = Path(__file__).parents[2] / "docs" / "examples" / "pairs.py"
NOUNS = "noun\tone\tmany\n" + "".join(
    f"{w}\t{' '.join(w)}\t{' '.join(w + ('s' if w[-1] in 'ptk' else 'z'))}\n"
    for w in ["kat", "dɔɡ", "kʌp", "bɛd", "bʊk", "pɛn", "hat", "lɛɡ", "map", "bi"]
)


@pytest.fixture
def run(tmp_path):
    def command(*arguments, files=None, stdin="", status=0, **environment):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        done = subprocess.run(
            [sys.executable, "-m", "solverlang", *arguments],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            text=True,
            env={**os.environ, **environment},
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status == 2 else done.stdout

    return command


def test_the_demo(run):
    text = run("demo")
    assert "if [CORONAL STOP] stem + ɪ d" in text and "w ʌ ɡ z" in text and "w ɛ n t" in text


def test_learning_and_inflecting(run):
    learned = json.loads(
        run(
            "morphology",
            "learn",
            "nouns.tsv",
            "--grammar",
            "paper",
            "--out",
            "model.json",
            "--json",
            files={"nouns.tsv": NOUNS},
        )
    )
    assert learned["status"] == "optimal" and learned["exceptions"] == []
    expected = "one\tmany\nw ʌ ɡ\tw ʌ ɡ z\nb l ɪ k\tb l ɪ k s\n"
    assert run("morphology", "inflect", "model.json", "w ʌ ɡ", "blɪk") == expected
    assert run("morphology", "inflect", "model.json", stdin="w ʌ ɡ\r\n\nb l ɪ k") == expected


def test_synthesizing_from_a_table(run, tmp_path):
    table = {"t.csv": "Examples\nX;first;second\n1;1;3\n\n4.0;4;9\n"}
    found = json.loads(
        run("synthesize", f"{PAIRS}:pairs", "t.csv", "--json", "--out", "found.py", files=table)
    )
    names = {}
    exec((tmp_path / "found.py").read_text(), names)
    assert found["shortest"] and names["program"](7) == (7, 15)
    assert "impossible" in run("synthesize", str(PAIRS), "t.csv", "--depth", "2", status=1)
    assert "'@'" in run(
        "synthesize",
        "strings",
        "t.csv",
        files={"t.csv": "text,user\nann@a.org,ann\nbo@b.net,bo\nchris@c.io,chris\n"},
    )


def test_a_space_after_each_comma_and_a_further_column(run):
    rows = ["id, text, output", "1, ann@a.org, ann", "2, bo@b.net, bo", "3, chris@c.io, chris"]
    text = run("synthesize", "strings", "t.csv", files={"t.csv": "\n".join(rows)})
    clean = "\n".join(",".join(row.split(", ")[1:]) for row in rows)
    assert text == run("synthesize", "strings", "t.csv", files={"t.csv": clean})


def test_learning_from_a_table(run):
    fit = json.loads(
        run(
            "learn",
            f"{PAIRS}:pairs",
            "t.csv",
            "--depth",
            "4",
            "--json",
            files={"t.csv": "1,3\n4,9\n7,15\n9,19\n3,40\n"},
        )
    )
    assert fit["status"] == "optimal" and [row["x"] for row in fit["inputs"]] == [1, 4, 7, 9, 3]
    noisy = "x,result\n" + "".join(f"{x},{x * x + 1 if x % 5 else 7}\n" for x in range(1, 20))
    assert json.loads(
        run(
            "learn",
            "arithmetic",
            "t.csv",
            "--depth",
            "3",
            "--timeout",
            "8",
            "--json",
            files={"t.csv": noisy},
        )
    )["program"] in ("((x * x) + 1)", "(1 + (x * x))")


def test_sygus_and_solvers(run):
    problem = {
        "p.sl": (
            "(synth-fun f ((x Int)) Int)(declare-var x Int)(constraint (= (f x) (+ x "
            "2)))(check-synth)"
        )
    }
    assert run("sygus", "p.sl", files=problem) in [
        f"(\n(define-fun f ((x Int)) Int (+ {sum_}))\n)\n" for sum_ in ("x 2", "2 x")
    ]
    assert "z3        installed" in run("solvers")


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (
            ["morphology", "learn", "bad.tsv"],
            {},
            "bad.tsv, line 12: the header on line 1 has 3 cells",
        ),
        (["morphology", "learn", "absent.tsv"], {}, "absent.tsv: No such file"),
        (["morphology", "inflect", "bad.tsv", "a"], {}, "not a solverlang morphology model file"),
        (["demo", "--solver", "z4"], {}, "unknown solver 'z4'"),
        (["demo"], {"SOLVERLANG_TIMOUT": "3"}, "SOLVERLANG_TIMOUT: unknown setting"),
        (
            ["synthesize", "arithmetic", "t.csv"],
            {},
            "t.csv, line 2: '1.5' in the column x is not int",
        ),
        (["synthesize", "broken.py:g", "t.csv"], {}, "broken.py:1: NameError"),
        (["sygus", "t.csv"], {}, "t.csv, line 1: expected a command"),
        (["nonesuch"], {}, "invalid choice"),
    ],
)
def test_errors_are_one_line(run, arguments, environment, message):
    files = {"bad.tsv": NOUNS + "a\tb\tc\td\n", "t.csv": "x,out\n1.5,2\n", "broken.py": "oops"}
    text = run(*arguments, files=files, status=2, **environment)
    assert message in text and text.count("\n") == 1
