"""Morphology's figures: python english_verbs.py FOLDER

FOLDER has english_verbs.tsv, english_verbs_raw.tsv, english_verbs_gold.tsv and
english_phonemes.tsv. The comparison with Morfessor needs: pip install morfessor
"""

import csv
import math
import random
import statistics
import sys
import time
from pathlib import Path

from timing import timed

import solverlang as sl
from solverlang.domains import morphology
from solverlang.domains.morphology import features
from solverlang.domains.morphology.exceptions import STEMS
from solverlang.grammars.inflection import FEATURES, inflection

SOUND = math.log2(44)


def proof_seconds(table, sounds):
    began = time.perf_counter()
    status = morphology.learn(table, sounds, "paper", timeout=30).fit.status
    return round(time.perf_counter() - began, 1) if status == "optimal" else math.inf


def proofs(table, sounds):
    named = [table.lexemes.index(name) for name in ("style", "run", "subscribe", "rack")]
    print("style, run, subscribe, rack:", proof_seconds(table.rows(named), sounds))
    for count in (4, 7):
        draws = [random.Random(seed).sample(range(len(table.lexemes)), count) for seed in range(10)]
        times = sorted(proof_seconds(table.rows(draw), sounds) for draw in draws)
        print(f"{count} lexemes: median {statistics.median(times):.1f} s of {times}", flush=True)


def original_constants(model, sounds, tables):
    """The learned program, priced as the authors' implementation prices it."""
    tests = {value: math.log2(len(values)) for values in FEATURES.values() for value in values} | {
        "SIBILANT": 0
    }
    bits = 0
    for cases in model.rules().values():
        bits += min(len(cases), 2) + sum(SOUND * len(case["suffix"].split()) for case in cases)
        bits += sum(4 + sum(tests[value] for value in case["if"]) for case in cases[:-1])
    print(
        f"program: {bits:.3f} bits under the original constants, {model.program.bits:.3f} under "
        "ours"
    )
    program = sl.Program.from_json(model.program.to_json(), inflection(5, sounds, 64))

    def lexeme_bits(paradigm):
        def total(stem):
            pairs = zip(paradigm, program.run(stem), strict=True)
            return SOUND * len(stem["stem"]) + sum(
                math.log2(10) + SOUND * len(form) for form, regular in pairs if form != regular
            )

        return min(map(total, STEMS.candidates(paradigm)))

    for name, table in tables.items():
        halves = [statistics.mean(map(lexeme_bits, table.paradigms[start::2])) for start in (0, 1)]
        print(f"{name}: {halves[0]:.3f} and {halves[1]:.3f} bits a lexeme in odd and even rows")


def segmentation(model, table, folder):
    with open(folder / "english_verbs_gold.tsv") as file:
        gold = [
            [int(row[f"{c}_suffix_length"]) for c in table.columns]
            for row in csv.DictReader(file, delimiter="\t")
        ]
    wanted = [[length] * bool(length) for row in gold for length in row]

    def error(cuts):
        return f"{100 * statistics.mean(a != b for a, b in zip(cuts, wanted, strict=True)):.2f}%"

    print(
        "segmentation error:",
        error(
            [
                [n] * bool(n)
                for row in morphology.suffix_lengths(model, table.paradigms)
                for n in row
            ]
        ),
    )
    import morfessor

    random.seed(0)
    morfessor.utils.show_progress_bar = False
    baseline = morfessor.BaselineModel()
    baseline.load_data([(1, word) for word in sorted(set(table.words))])
    baseline.train_batch()
    print(
        "Morfessor:",
        error([[len(part) for part in baseline.segment(word)[1:]] for word in table.words]),
    )


def main():
    folder = Path(sys.argv[1])
    table = morphology.read(folder / "english_verbs.tsv")
    sounds = features.read(
        folder / "english_phonemes.tsv", {sound for word in table.words for sound in word}
    )
    run = timed(
        [
            sys.executable,
            "-m",
            "solverlang",
            "morphology",
            "learn",
            str(folder / "english_verbs.tsv"),
            "--grammar=paper",
        ]
    )
    print(f"all verbs, whole command: {run.cpu:.1f} s of CPU, {run.megabytes:.0f} MB")
    model = morphology.learn(table, sounds, "paper").model
    shuffled = table.rows(random.Random(0).sample(range(len(table.lexemes)), len(table.lexemes)))
    print(
        "the same rules from shuffled rows:",
        morphology.learn(shuffled, sounds, "paper").model.rules() == model.rules(),
    )
    original_constants(
        model,
        sounds,
        {"main table": table, "raw table": morphology.read(folder / "english_verbs_raw.tsv")},
    )
    proofs(table, sounds)
    segmentation(model, table, folder)


if __name__ == "__main__":
    main()
