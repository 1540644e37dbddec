"""Hangs, crashes, interrupts, threads and long runs."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import both_solvers

import solverlang as sl
from solverlang.solvers import process

HARD = """
import signal
import solverlang as sl
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
def factors(a: sl.UInt64, b: sl.UInt64):
    Wide = sl.bitvec(128)
    assert a > 1 and b > 1 and Wide(a) * Wide(b) == 2**127 - 1
print("ready", flush=True)
sl.solve(factors, solver="z3", timeout=100)
"""


def factors(a: sl.UInt64, b: sl.UInt64):
    Wide = sl.bitvec(128)
    assert a > 1 and b > 1 and Wide(a) * Wide(b) == 2**127 - 1


def successor(x: int):
    assert x + 1 > x


@both_solvers
def test_a_solver_that_runs_on_is_stopped(solver):
    result = sl.solve(factors, solver=solver, timeout=0.5)
    assert result.status == "unknown" and "time-out of 0.5 s" in result.reason
    assert sl.verify(successor, solver=solver).status == "proved"


def test_the_deadline_covers_tracing():
    def endless(x: int):
        count = 0
        while count >= 0:
            count += 1

    result = sl.verify(endless, timeout=0.3)
    assert result.status == "unknown" and "while tracing" in result.reason


def test_a_crash_is_an_error():
    def crash():
        for worker in process._alive - process._idle.keys():
            os.kill(worker.pid, signal.SIGSEGV)

    threading.Timer(1.0, crash).start()
    with pytest.raises(sl.SolverError, match=r"crashed \(signal 11\)"):
        sl.solve(factors, solver="z3", timeout=20)
    assert sl.verify(successor, solver="z3").status == "proved"


def running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_its_parent(how, tmp_path):
    (tmp_path / "hard.py").write_text(HARD)
    with subprocess.Popen(
        [sys.executable, "hard.py"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        parent.stdout.readline()
        children = []
        while not children:
            time.sleep(0.5)
            listed = [
                path.read_text().split()
                for path in Path("/proc").glob("[0-9]*/stat")
                if running(path.parent.name)
            ]
            children = [fields[0] for fields in listed if fields[3] == str(parent.pid)]
        time.sleep(0.5)
        parent.send_signal(how)
        parent.wait(20)
    for _ in range(100):
        if not any(map(running, children)):
            return
        time.sleep(0.1)
    pytest.fail("a worker is still running")


def test_threads_do_not_disturb_each_other():
    def answer(target):
        def puzzle(x: int):
            total = 0
            for step in range(20):
                if x > step:
                    total += 1
            assert total == target % 19 + 1 and x < 20 and x == total

        with sl.settings(solver=("z3", "cvc5")[target % 2]):
            return sl.solve(puzzle).values["x"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(24))) == [target % 19 + 1 for target in range(24)]


def test_queries_leave_nothing_behind():
    def objects_after(count):
        for bound in range(count):

            def below(x: sl.UInt16, bound=bound):
                assert x != bound

            assert sl.verify(below).counterexample == {"x": bound}
        gc.collect()
        return sum(
            type(item).__module__.startswith("solverlang")
            for item in gc.get_objects()
            if isinstance(type(item).__module__, str)
        )

    first = objects_after(20)
    assert objects_after(200) <= first
