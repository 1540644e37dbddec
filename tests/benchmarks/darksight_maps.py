"""DarkSight's figures: python darksight_maps.py MNIST.npz [recipes] [fidelity] [scale]

MNIST.npz has the arrays x_train, y_train, x_test and y_test. Two LeNets are trained on it.
"""

import json
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import softmax
from timing import timed

HERE = Path(__file__).parent
EPOCHS = (2, 6)


def run(*arguments):
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return timed([sys.executable, *map(str, arguments)], limit=1500, environment=threads)


@cache
def teacher(epochs):
    path = folder / f"logits{epochs}.npy"
    print(run(HERE / "darksight_teacher.py", mnist, path, 0, epochs).output)
    return path


def ours(logits, *options):
    return run("-m", "solverlang", "darksight", logits, "--json", *options)


def recipes():
    for epochs in EPOCHS:
        logits, out = teacher(epochs), folder / "map.png"
        for seed in range(3):
            old = run(HERE / "darksight_original.py", logits, out, seed)
            for name, done in (
                ("original", old),
                ("ours", ours(logits, "--out", out, "--seed", seed)),
            ):
                found = json.loads(done.output)
                kl, agreement = found["symmetric_kl"], found["agreement"]
                print(f"{name}, seed {seed}: {kl:.4f} {agreement:.2%} {done.cpu:.1f} s", flush=True)


def fidelity():
    from sklearn.manifold import TSNE

    from solverlang.neural.darksight import DarkSight, local_fidelity

    logits, labels = np.load(teacher(EPOCHS[-1])), np.load(mnist)["y_test"]
    shares, model = softmax(logits, axis=1), DarkSight()
    for name, method, rows in [
        ("DarkSight", model, logits),
        ("t-SNE of the logits", TSNE(random_state=0), logits),
        ("t-SNE of the probabilities", TSNE(random_state=0), shares),
    ]:
        began = time.process_time()
        points = method.fit_transform(rows)
        seconds = time.process_time() - began
        found = [round(local_fidelity(points, shares, k), 4) for k in (1, 5, 50)]
        print(f"{name}: {found} at k = 1, 5, 50; {seconds:.1f} s", flush=True)
    wrong = logits.argmax(1) != labels
    print(f"{wrong[model.unusual(500)].sum()} of {wrong.sum()} errors in the 500 most unusual")


def scale():
    """A Bayes classifier's logits on 100 overlapping classes in ten families, in 16 dimensions."""
    generator = np.random.default_rng(0)
    means = generator.normal(size=(10, 16)).repeat(10, 0) + 0.7 * generator.normal(size=(100, 16))
    for rows in (25_000, 50_000, 100_000, 200_000):
        inputs = means[generator.integers(100, size=rows)] + 0.8 * generator.normal(size=(rows, 16))
        # A child's peak memory starts at this process's, so the logits are written in parts.
        logits = np.lib.format.open_memmap(path := folder / "many.npy", "w+", "f4", (rows, 100))
        for low in range(0, rows, 1000):
            logits[low : low + 1000] = inputs[low : low + 1000] @ means.T - (means**2).sum(1) / 2
        del logits
        done = ours(path, "--out", folder / "many.html")
        found = json.loads(done.output)
        kl, agreement = found["symmetric_kl"], found["agreement"]
        print(f"{rows:,}: {done.cpu:.1f} s {done.megabytes:.0f} MB {kl:.3f} {agreement:.2%}")


if __name__ == "__main__":
    mnist, *parts = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in parts or ["scale", "recipes", "fidelity"]:
            {"recipes": recipes, "fidelity": fidelity, "scale": scale}[part]()
