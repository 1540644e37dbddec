"""Regenerates the figures of docs/performance.md: python everything.py DATA PEERS OUT [NAME...]

DATA has the folders images, morphology, svrt and sygus, and PEERS has rosette and sygus; each
script's docstring says what they hold. Each run's output is printed, and kept as OUT/NAME.txt. A
NAME limits it to the runs whose names start so. All of them take about three hours on two cores.
"""

import subprocess
import sys
from pathlib import Path


def runs(data, peers, out):
    words = data / "morphology"
    return {
        "rosette": ["against_rosette.py", peers / "rosette"],
        "rosette-other-sizes": ["against_rosette.py", peers / "rosette", "--other-sizes"],
        "tenfold": ["tenfold.py"],
        "crosshair": ["against_crosshair.py"],
        "sygus": ["against_cvc5.py", data / "sygus", peers / "sygus", "--peer"],
        "synthesis": ["synthesis_tasks.py"],
        "synthesis-strings": ["synthesis_tasks.py", data / "sygus/pbe_strings", peers / "sygus"],
        "verbs": ["english_verbs.py", words],
        "inflection": ["inflection_tables.py", words],
        "curves": ["learning_curves.py", words / "english_verbs.tsv", out / "curves.png"],
        "large-data": ["large_data.py"],
        "workers": ["two_workers.py"],
        "pictures": ["visual_concepts.py", data / "svrt"],
        "lifelong": ["lifelong.py", data / "images", out / "lifelong"],
        "eqnet": ["eqnet_sets.py", "scores", "baselines", "deeper", "shorten"],
        "darksight": ["darksight_maps.py", data / "images/mnist.npz"],
    }


def main():
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    data, peers, out = (Path(name).resolve() for name in sys.argv[1:4])
    out.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, command in runs(data, peers, out).items():
        if name.startswith(tuple(sys.argv[4:]) or ""):
            print(f"## {name}", flush=True)
            done = subprocess.run(
                [sys.executable, *command], cwd=Path(__file__).parent, stdout=subprocess.PIPE
            )
            (out / f"{name}.txt").write_bytes(done.stdout)
            print(done.stdout.decode(), flush=True)
            failed += [name] * bool(done.returncode)
    sys.exit(f"these failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
