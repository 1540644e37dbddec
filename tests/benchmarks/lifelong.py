"""The figures of lifelong learning: python lifelong.py IMAGES WORK [PART...]

IMAGES holds mnist.npz and gtsrb_speed.npz. Each result is a file in the folder WORK, so a run
that is stopped carries on. The parts are default, transfer, learned, baseline, high-level, counts
and table. Times are CPU seconds on one thread.
"""

import itertools
import json
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import torch

from solverlang import neural
from solverlang.domains.lifelong import baselines
from solverlang.domains.lifelong.sequences import sequence
from solverlang.files import write_atomically
from solverlang.grammars.combinators import PARAMETER_FREE, combinators

SEEDS = range(3)
GRAMMARS = {"default": combinators, "learned": combinators.without(*PARAMETER_FREE)}
IMAGES, WORK = sys.argv[1], Path(sys.argv[2])


def kept(name, measure):
    if not (path := WORK / f"{name}.json").exists():
        began = time.process_time()
        write_atomically(path, json.dumps({**measure(), "cpu": time.process_time() - began}))
        print(name, path.read_text(), flush=True)
    return json.loads(path.read_text())


def described(found):
    return {"task": found.name, "program": str(found.program), "error": found.test_error}


def solved(name, mode, seed):
    """Each task with the library before it, and its result."""
    library, history = neural.Library(GRAMMARS[mode]), []
    for task in sequence(name, IMAGES, seed):
        history.append(task)
        # Before any list or graph, no parameter-free piece has a use, so the runs are the same.
        plain = all(isinstance(one.takes, neural.TensorType) for one in history)
        key = "-".join(["any" if plain else mode, str(seed), *[one.name for one in history]])

        def measure(task=task, key=key, library=library):
            grown = library.copy()
            found = grown.keep(neural.search(task, library, seed=seed))
            grown.save(WORK / key)
            return described(found)

        yield task, library, kept(key, measure)
        before, library = library, neural.Library.load(WORK / key, GRAMMARS[mode])
        for old in history[:-1]:
            inputs = old.test[:50].inputs
            a, b = (one.found[old.name].network(inputs) for one in (before, library))
            assert torch.equal(getattr(a, "items", a), getattr(b, "items", b))


def sequences(mode):
    for seed, name in itertools.product(SEEDS, ["CS2", "GS2", "GS1", "CS1"]):
        kept(
            f"sequence {mode} {name} {seed}",
            lambda name=name, seed=seed: {"tasks": [r for _, _, r in solved(name, mode, seed)]},
        )


def trained(network, task, seed):
    neural.train(network, task, seed=seed)
    return neural.evaluate(network, task)


def transfer(mode):
    """CS2's later tasks on 2% of their data, after the earlier ones on all of theirs."""

    def of_baselines(seed):
        first, *later = sequence("CS2", IMAGES, seed)
        trained(earlier := baselines.standalone(first, seed), first, seed)
        errors = []
        for task in later:
            part = task.fraction(0.02)
            networks = baselines.standalone(part, seed), baselines.transferred(part, earlier, seed)
            errors.append([trained(network, part, seed) for network in networks])
            if task is not later[-1]:
                trained(earlier := baselines.transferred(task, earlier, seed), task, seed)
        return {"errors": errors}

    def of_search(seed):
        later = itertools.islice(solved("CS2", mode, seed), 1, None)
        found = [neural.search(task.fraction(0.02), old, seed=seed) for task, old, _ in later]
        return {"tasks": [described(one) for one in found]}

    for seed in SEEDS:
        kept(f"baselines CS2 {seed}", lambda seed=seed: of_baselines(seed))
        kept(f"transfer {mode} CS2 {seed}", lambda seed=seed: of_search(seed))


def baseline():
    """CNN to LSTM on GS2's two path tasks. GS1's is the second."""

    def measure(seed):
        tasks = list(sequence("GS2", IMAGES, seed))[1:]
        return {"errors": [[trained(baselines.standalone(t, seed), t, seed)] for t in tasks]}

    for seed in SEEDS:
        kept(f"baselines GS2 {seed}", lambda seed=seed: measure(seed))


def high_level():
    """Paths on 2% of the grids of signs, with a relaxation that was learned on digits."""

    def measure(seed):
        *_, (digits, _, _), (signs, library, _) = solved("GS2", "learned", seed)
        found = neural.search(part := signs.fraction(0.02), library, seed=seed)
        trained(earlier := baselines.standalone(digits, seed), digits, seed)
        networks = baselines.standalone(part, seed), baselines.transferred(part, earlier, seed)
        errors = [found.test_error, *[trained(network, part, seed) for network in networks]]
        return {"program": str(found.program), "errors": [errors]}

    for seed in SEEDS:
        kept(f"high-level GS2 {seed}", lambda seed=seed: measure(seed))


def counts():
    for name in "CS2", "GS1":
        for task, library, _ in solved(name, "default", 0):
            grammar = library.grammar(task)
            # Without types, a template is one leaf, and not one for each type that it can have.
            untyped = grammar.only(*{r.name.partition(":")[0]: r.name for r in grammar}.values())
            print(
                task.name,
                list(library),
                [neural.count_programs(grammar, size) for size in (4, 5, 6)],
                [neural.count_programs(untyped, size, typed=False) for size in (4, 5, 6)],
            )


def table():
    groups = defaultdict(list)
    for path in sorted(WORK.glob("* *.json")):
        groups[path.stem.rpartition(" ")[0]].append(json.loads(path.read_text()))
    for name, runs in groups.items():
        rows = [run.get("errors") or [[t["error"]] for t in run["tasks"]] for run in runs]
        means = torch.tensor(rows).mean(0).tolist()
        cpu = statistics.mean(sum(t.get("cpu", 0) for t in run.get("tasks", ())) for run in runs)
        shown = "  ".join("/".join(f"{error:.4f}" for error in task) for task in means)
        print(f"{name}, {len(runs)} seeds: {shown}" + f"; {cpu:.0f} s" * bool(cpu))


PARTS = {
    "default": lambda: sequences("default"),
    "transfer": lambda: transfer("default"),
    "learned": lambda: (sequences("learned"), transfer("learned")),
    "baseline": baseline,
    "high-level": high_level,
    "counts": counts,
    "table": table,
}
torch.set_num_threads(1)
WORK.mkdir(exist_ok=True)
for part in sys.argv[3:] or PARTS:
    PARTS[part]()
