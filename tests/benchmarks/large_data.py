"""Time and memory against the size of the data: python large_data.py [lexemes | observations]

Each size runs in a process of its own, with one worker. CPU includes the solvers' processes.
"""

import resource
import sys
import tempfile
from pathlib import Path

from timing import timed

import solverlang as sl

sys.path.append(str(Path(__file__).parents[1]))
import planted


def lexemes(count):
    from solverlang.domains import morphology

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table.tsv").write_text(planted.lexicon(count))
        model = morphology.learn(morphology.read(path)).model
    stems = [line.split()[0] for line in planted.lexicon(1000, seed=1).splitlines()[1:]]
    found = model.complete(model.given([tuple(stem) for stem in stems]), False, False)
    return [list(map("".join, forms)) for forms in found] == list(map(planted.paradigm, stems))


def observations(count):
    data = planted.observations(count, 1000)
    fit = sl.learn(planted.triples(1000), data, noise=planted.noise, depth=4)
    return planted.recovered(fit.program)


SIZES = {lexemes: (3_000, 10_000, 30_000), observations: (10_000, 30_000, 100_000)}

if __name__ == "__main__":
    for task, sizes in SIZES.items():
        if sys.argv[1:2] == [task.__name__] and sys.argv[2:]:
            with sl.settings(workers=1, timeout=300):
                print("recovered" if task(int(sys.argv[2])) else "NOT recovered", end=", ")
            print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
        elif sys.argv[1:] in ([], [task.__name__]):
            for size in sizes:
                run = timed([sys.executable, __file__, task.__name__, str(size)], limit=600)
                print(f"{size:,} {task.__name__}: {run.output}, {run.cpu:.1f} s", flush=True)
