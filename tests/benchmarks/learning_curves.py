"""Learning curves, as in Figure 4 of Ellis et al.: python learning_curves.py TABLE IMAGE

The paper's grammar learns from a table's odd rows. Each best program so far is scored on the even
rows. The clock is the wall's, so use an idle machine.
"""

import statistics
import sys

from matplotlib.figure import Figure

import solverlang as sl
from solverlang.domains import morphology
from solverlang.domains.morphology.exceptions import STEMS, noise_model

SECONDS, SEEDS = 20, 2
RUNS = {
    "RANSAC, 4 lexemes": {"method": "ransac", "subset": 4, "rounds": 1000},
    "RANSAC, 7 lexemes": {"method": "ransac", "subset": 7, "rounds": 1000},
    "Hybrid": {"method": "hybrid"},
}


def curve(table, seed, options):
    train, test = (table.rows(range(start, len(table.lexemes), 2)) for start in (0, 1))
    with sl.settings(workers=1):
        model, fit = morphology.learn(train, grammar="paper", seed=seed, timeout=SECONDS, **options)
    points = []
    for seconds, _, program in fit.history:
        wide = sl.Program.from_json(program.to_json(), model.program.grammar)
        known = [p for p in test.paradigms if {s for form in p for s in form} <= {*model.sounds}]
        found = sl.explain(wide, known, noise=noise_model(len(model.sounds)), hints=STEMS)
        points.append((seconds, statistics.mean(explanation.bits for explanation in found)))
    return points


def main(path, image):
    table, figure = morphology.read(path), Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for index, (name, options) in enumerate(RUNS.items()):
        for seed in range(SEEDS):
            seconds, bits = zip(*curve(table, seed, options), strict=True)
            style = {"color": f"C{index}", "label": None if seed else name, "alpha": 0.8}
            axes.step([*seconds, SECONDS], [*bits, bits[-1]], where="post", **style)
            print(f"{name}, seed {seed}: {bits[-1]:.2f} bits after {seconds[-1]:.1f} s", flush=True)
    axes.set(xlabel="Seconds", ylabel="Bits a held-out lexeme", xlim=(0, SECONDS))
    axes.legend(frameon=False)
    figure.savefig(image, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
