"""The richer grammar's figures, through the command line: python inflection_tables.py FOLDER [PART]

FOLDER has english_verbs.tsv, turkish_nouns.tsv, finnish_nouns.tsv, english_wug_ratings.tsv and
textbook/. Models learn from data rows 1, 3, 5, ... and are tested on the others.
PART is accuracy, ratings or textbook.
"""

import csv
import json
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

from solverlang.domains import morphology

COMMAND = [sys.executable, "-m", "solverlang", "morphology"]


def learned(scratch, lines, *options):
    (scratch / "train.tsv").write_text("".join(lines))
    run = timed([*COMMAND, "learn", scratch / "train.tsv", "--out", scratch / "model", *options])
    return scratch / "model", run.cpu


def accuracy(folder, scratch):
    for name in ("english_verbs", "turkish_nouns", "finnish_nouns"):
        header, *rows = (folder / f"{name}.tsv").read_text().splitlines(keepends=True)
        (scratch / "test.tsv").write_text("".join([header, *rows[1::2]]))
        second = header.split("\t")[2]
        for size, grammar in ((50, "rich"), (None, "rich"), (None, "paper")):
            model, cpu = learned(scratch, [header, *rows[::2][:size]], "--grammar", grammar)
            evaluate = [*COMMAND, "evaluate", model, scratch / "test.tsv", "--json"]
            found = json.loads(timed(evaluate).output)
            print(
                f"{name}, {size or 'all'} rows, {grammar}: {found['accuracy']:.1%} "
                f"({found['rules_accuracy']:.1%} by rules), {found['bits']:.2f} bits a lexeme, "
                f"learned in {cpu:.1f} s",
                flush=True,
            )
            if (size, grammar) == (None, "rich"):
                found = json.loads(timed([*evaluate, "--from", second]).output)
                print(f"  from {second}: {found['accuracy']:.1%}")


def ratings(folder, scratch):
    with open(folder / "english_wug_ratings.tsv") as file:
        rated = [r for r in csv.DictReader(file, delimiter="\t") if r["stem_group"] != "Peripheral"]
    header, *rows = (folder / "english_verbs.tsv").read_text().splitlines(keepends=True)
    for name, train in (("odd rows", rows[::2]), ("all rows", rows)):
        model, _ = learned(scratch, [header, *train])
        stems = dict.fromkeys(row["present"] for row in rated)
        output = timed([*COMMAND, "inflect", model, "--alternatives", *stems]).output
        chances = {
            (row["input"], row["form"]): float(row["probability"])
            for row in csv.DictReader(output.splitlines(), delimiter="\t")
            if row["column"] == "past"
        }
        for kind in ("regular", "irregular"):
            group = [row for row in rated if row["kind"] == kind]
            ours = [chances.get((row["present"], row["past"]), 0.0) for row in group]
            r = statistics.correlation(ours, [float(row["adjusted_mean_rating"]) for row in group])
            print(f"{name}, {len(group)} {kind} pasts: r = {r:.3f}", flush=True)


def textbook(folder, _):
    print("| Problem | Lexemes | Steps | Forms that the rules give | Held out, rich | paper |")
    for path in sorted((folder / "textbook").glob("*.tsv")):
        table = morphology.read(path)
        odd, even = (table.rows(range(start, len(table.lexemes), 2)) for start in (0, 1))
        model = morphology.learn(table).model
        shares = [
            morphology.evaluate(model, table).rules_accuracy,
            morphology.accuracy(morphology.learn(odd).model, even),
            morphology.accuracy(morphology.learn(odd, grammar="paper", timeout=10).model, even),
        ]
        cells = [path.stem, len(table.lexemes), len(model.rules()), *[f"{s:.0%}" for s in shares]]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    for part in (accuracy, ratings, textbook):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(sys.argv[1]), Path(scratch))
