"""One use of each command, at any size. `tenfold.py` times them.

Each function writes its files into the current folder, and gives the command's arguments and some
text that a right output has.
"""

import random
from pathlib import Path

import features
import numpy as np
import planted
from PIL import Image

from solverlang.domains import morphology, svrt
from solverlang.domains.svrt.generator import save_problems

COMMANDS = {}


def command(usual, unit):
    def register(function):
        COMMANDS[function.__name__.replace("_", " ")] = usual, unit, function
        return function

    return register


def table(name, rows):
    Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return name


def examples(pairs):
    return table("examples.tsv", [[*pairs[0][0], "output"], *[[*i.values(), o] for i, o in pairs]])


@command(3000, "rows of numbers")
def synthesize(size):
    return ["synthesize", "arithmetic", examples(features.sums(size))], "found"


@command(3000, "rows of text")
def synthesize_strings(size):
    return ["synthesize", "strings", examples(features.names(size))], "upper()"


@command(300, "noisy pairs")
def learn(size):
    rows = [("x", "output"), *zip(*features.noisy_pairs(size), strict=True)]
    return ["learn", "arithmetic", table("pairs.tsv", rows), "--depth", "3"], "4321"


@command(100, "examples")
def sygus(size):
    word, chance = "(_ BitVec 64)", random.Random(0)
    operators = " ".join(f"({name} S S)" for name in ("bvand", "bvor", "bvxor", "bvadd", "bvlshr"))
    lines = [f"(synth-fun f ((x {word})) {word} ((S {word})) ((S {word} (x #x{1:016x} "]
    lines += [f"(bvnot S) {operators}))))"]
    for x in [chance.getrandbits(64) for _ in range(size)]:
        y = ((x >> 1 | x) + (~x >> 1 & x)) % 2**64
        lines.append(f"(constraint (= (f #x{x:016x}) #x{y:016x}))")
    Path("task.sl").write_text("\n".join(["(set-logic BV)", *lines, "(check-synth)"]))
    return ["sygus", "task.sl"], "define-fun"


def lexicon(name, size, seed):
    Path(name).write_text(planted.lexicon(size, seed=seed))
    return name


def model():
    morphology.learn(morphology.read(lexicon("known.tsv", 1000, 0))).model.save("model.json")
    return "model.json"


def new_forms(size, column):
    return [line.split()[column] for line in planted.lexicon(size, 0, 1).splitlines()[1:]]


@command(1000, "lexemes")
def morphology_learn(size):
    return ["morphology", "learn", lexicon("table.tsv", size, 0)], "mo + stem"


@command(1000, "new stems")
def morphology_inflect(size):
    return ["morphology", "inflect", model(), *new_forms(size, 1)], new_forms(size, 3)[-1]


@command(300, "new datives")
def morphology_inflect_backwards(size):
    arguments = ["morphology", "inflect", model(), "--from", "dative", *new_forms(size, 3)]
    return arguments, new_forms(size, 2)[0]


@command(300, "new forms")
def morphology_segment(size):
    return ["morphology", "segment", model(), *new_forms(size, 2)], "plural"


@command(1000, "lexemes")
def morphology_evaluate(size):
    return ["morphology", "evaluate", model(), lexicon("new.tsv", size, 1)], "99."


@command(2, "images a class")
def svrt_generate(size):
    return ["svrt", "generate", "--count", str(size)], f"{46 * size} images"


@command(6, "images")
def svrt_learn(size):
    save_problems(Path("."), [10], size, 0)
    return ["svrt", "learn", "problem_10/class_1"], "bits"


@command(128, "pixels a side")
def svrt_learn_large(size):
    save_problems(Path("."), [1], 3, 0)
    for path in Path("problem_01/class_1").iterdir():
        Image.open(path).resize((size, size), Image.Resampling.NEAREST).save(path)
    assert svrt.parse(path).identities.tolist() == [1, 1]
    return ["svrt", "learn", "problem_01/class_1"], "again"


@command(10, "images")
def svrt_classify(size):
    save_problems(Path("known"), [5], 3, 0)
    save_problems(Path("new"), [5], size, 1)
    classes = [f"--class=known/problem_05/class_{label}" for label in (0, 1)]
    return ["svrt", "classify", *classes, "new/problem_05/class_1"], "\tclass_1"


@command(1, "trial")
def svrt_evaluate(size):
    save_problems(Path("problems"), [2], 10, 0)
    return ["svrt", "evaluate", "problems", "--trials", str(size)], "1 of 1"


@command(100, "steps")
def houdini_run(size):
    return ["houdini", "run", "SS", "--steps", str(size)], "from classify"


@command(20, "programs a class")
def eqnet_train(size):
    return ["eqnet", "train", "boolean", "--size", "9", "--per-class", str(size)], "lanes"


@command(10_000, "rows of text")
def darksight(size):
    np.savetxt("logits.csv", features.logits(size), "%.4f", ",")
    return ["darksight", "logits.csv", "--out", "map.html"], "map.html"
