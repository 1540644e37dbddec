"""EqNet's figures: python eqnet_sets.py [scores] [baselines] [deeper] [shorten]"""

import json
import random
import statistics
import sys
import time

from timing import timed

from solverlang.domains.equivalence import SETS

# Unseen-class score_5 of Allamanis et al. 2017.
PUBLISHED = {
    "SIMPBOOL8": 97.4,
    "BOOL5": 65.8,
    "BOOL8": 58.1,
    "BOOLL5": 75.2,
    "SIMPPOLY10": 99.3,
    "ONEV-POLY13": 90.4,
    "POLY5": 55.3,
    "POLY8": 86.2,
}
SEEDS = (0, 1, 2)


def command(*arguments):
    line = [sys.executable, "-m", "solverlang", "eqnet", *map(str, arguments), "--json"]
    run = timed(line, limit=3000, environment={"OMP_NUM_THREADS": "1"})
    return {**json.loads(run.output), "whole": run.cpu}


def row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def scores():
    keys = ["score5_unseen", "score5_ceiling", "score5_unseen_corrected"]
    keys += ["score5_seen", "score5_seen_corrected", "whole"]
    row("set", "published", *keys)
    gained = room = 0
    for name in SETS:
        runs = [command("train", name, "--seed", seed) for seed in SEEDS]
        means = [statistics.mean(run[key] for run in runs) for key in keys]
        row(name, PUBLISHED.get(name, ""), *means)
        if name in PUBLISHED:
            gained, room = gained + means[0] - PUBLISHED[name], room + means[1] - PUBLISHED[name]
    print(f"{gained / room:.1%} of the way from the published figures to the ceilings")


def compared(name, *options):
    found = command("compare", name, *options)["models"]
    print({one["model"]: one["cpu_seconds"] for one in found}, file=sys.stderr)
    row(name, *[one["score5_unseen"] for one in found], found[0]["score5_ceiling"])


def baselines():
    for name in PUBLISHED:
        compared(name)


def deeper():
    for name in ("BOOL8", "POLY8"):
        compared(name, "--train-size", 5)


def grown(grammar, size, generator):
    """A random program of about this size."""
    rule = generator.choice([rule for rule in grammar if bool(rule.children) == (size > 2)])
    cut = generator.randint(1, max(1, size - 2))
    sizes = [(), (size - 1,), (cut, size - 1 - cut)][len(rule.children)]
    return grammar.program(rule.name, *[grown(grammar, part, generator) for part in sizes])


def shorten():
    from solverlang.neural.eqnet import EqNet

    for name in ("BOOL10", "SIMPPOLY10", "POLY8"):
        corpus, generator = SETS[name].corpus(), random.Random(0)
        model = EqNet.train(corpus)
        programs = [grown(corpus.grammar, 120, generator) for _ in range(20)]
        began = time.process_time()
        after = statistics.mean(float(model.shorten(program).size) for program in programs)
        seconds = (time.process_time() - began) / len(programs)
        row(name, statistics.mean(float(p.size) for p in programs), after, f"{seconds:.2f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["scores"]:
        {"scores": scores, "baselines": baselines, "deeper": deeper, "shorten": shorten}[part]()
