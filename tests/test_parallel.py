"""The executor: local processes, and a real Dask scheduler with two workers on loopback."""

import os
import subprocess
import sys
import time

import pytest
from clusters import cluster

import solverlang as sl
from solverlang.config import current_settings

SCRIPT = """
import os
from typing import Annotated
from annotated_types import Interval
import solverlang as sl
from helper import OFFSET, shifted

Number = Annotated[int, sl.Nonterminal("Number")]
Small = Annotated[int, Interval(ge=0, le=20)]
numbers = sl.Grammar(start=Number)

@numbers.rule("x + {step} + offset")
def plus(x: sl.Input[Small], step: sl.Hole[Small]) -> Number:
    return shifted(x + step)

def job(step):
    seen = [x + step + OFFSET for x in range(3)]
    fit = sl.learn(numbers, seen, inputs=[{"x": x} for x in range(3)], method="joint", depth=1)
    return os.getpid(), fit.program

found = list(sl.parallel_map(job, [3, 9, 4]))
assert os.getpid() not in [pid for pid, _ in found]
print([program(x=1) for _, program in found])
"""


def run_script(folder, **variables):
    (folder / "helper.py").write_text("OFFSET = 100\ndef shifted(n):\n    return n + OFFSET\n")
    (folder / "script.py").write_text(SCRIPT)
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def dying_once(marker):
    def job(number):
        if number == 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return number * number

    return job


def test_one_worker_runs_the_jobs_here():
    with sl.settings(workers=1):
        assert list(sl.parallel_map(lambda n: (n, os.getpid()), range(2))) == [
            (0, os.getpid()),
            (1, os.getpid()),
        ]


def test_results_keep_their_order_and_the_settings_travel():
    def job(n):
        time.sleep(0.2 if n == 0 else 0)
        return n, current_settings().unroll, list(sl.parallel_map(abs, [-1, -2]))

    with sl.settings(workers=2, unroll=7):
        assert list(sl.parallel_map(job, range(20))) == [(n, 7, [1, 2]) for n in range(20)]
        assert sl.executor().submit(abs, -3).result() == 3


def test_a_job_raises_its_own_error():
    with sl.settings(workers=2), pytest.raises(ZeroDivisionError):
        list(sl.parallel_map(lambda n: 1 // n, [1, 0, 2]))


def test_a_job_whose_local_worker_dies_is_run_again(tmp_path):
    with sl.settings(workers=2):
        found = list(sl.parallel_map(dying_once(tmp_path / "died"), range(12)))
    assert found == [n * n for n in range(12)] and (tmp_path / "died").exists()


def test_a_job_that_always_kills_its_worker_is_an_error():
    with sl.settings(workers=2), pytest.raises(sl.SolverlangError, match="a worker died"):
        list(sl.parallel_map(lambda _: os._exit(1), range(2)))


def test_time_runs_out():
    with sl.settings(workers=2), pytest.raises(sl.Timeout):
        list(sl.parallel_map(time.sleep, [600, 600], timeout=0.5))


def test_work_that_cannot_travel_says_so():
    ungiven = (n for n in range(3))
    with sl.settings(workers=2), pytest.raises(sl.SolverlangError, match="workers = 1"):
        list(sl.parallel_map(lambda _: next(ungiven), range(2)))


def test_a_grammar_from_a_script_reaches_local_workers(tmp_path):
    assert run_script(tmp_path, SOLVERLANG_WORKERS="2") == "[104, 110, 105]"


@pytest.mark.parametrize("value", ["dask", "localhost:8786", 3])
def test_an_executor_that_is_no_address_is_refused(value):
    with pytest.raises(sl.SettingsError, match="tcp://HOST:PORT"), sl.settings(executor=value):
        pass


def test_a_cluster_runs_a_script_and_survives_a_dead_worker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    with cluster(tmp_path_factory.mktemp("cluster")) as (address, workers):
        assert run_script(folder, SOLVERLANG_EXECUTOR=address) == "[104, 110, 105]"
        with sl.settings(executor=address):
            found = list(sl.parallel_map(dying_once(folder / "died"), range(12)))
        assert found == [n * n for n in range(12)]
        assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
