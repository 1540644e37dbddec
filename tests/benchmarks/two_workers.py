"""Two workers against one, on independent jobs: python two_workers.py

It compares times on the wall clock, so it needs two idle cores. Start-up is included for local
workers. The cluster is a Dask scheduler with its workers on loopback, which are already running.
"""

import sys
import tempfile
import time
from pathlib import Path

import solverlang as sl

sys.path.append(str(Path(__file__).parents[1]))
import planted
from clusters import cluster

JOBS = 24


def trial(seed):
    data = planted.observations(12, 9, seed=seed)
    fit = sl.learn(
        planted.triples(9), data, noise=planted.noise, depth=4, method="ransac", rounds=4
    )
    return round(fit.bits, 3)


def timed(**settings):
    began = time.perf_counter()
    with sl.settings(progress=False, **settings):
        found = list(sl.parallel_map(trial, range(JOBS)))
    return time.perf_counter() - began, found


def on_cluster(size):
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder), size) as (address, _):
        return timed(executor=address)


if __name__ == "__main__":
    for name, run in (("local", lambda size: timed(workers=size)), ("Dask", on_cluster)):
        (one, first), (two, second) = run(1), run(2)
        same = "the same results" if first == second else "DIFFERENT results"
        print(f"{name}: {one:.1f} s and {two:.1f} s, {one / two:.2f}x, {same}", flush=True)
