"""Whole-process CPU time, children included."""

import os
import resource
import signal
import subprocess
import tempfile
from typing import NamedTuple


class Timed(NamedTuple):
    cpu: float
    megabytes: float
    output: str


def timed(command, limit=120.0, environment=None, cpu_limit=None):
    """Run a command. Its output is empty if it runs past the limit on the wall clock."""

    def restrict():
        if cpu_limit:
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit))

    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **(environment or {})},
            start_new_session=True,
            preexec_fn=restrict,
        )
        previous = signal.signal(signal.SIGALRM, lambda *_: os.killpg(process.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, limit)
        _, status, usage = os.wait4(process.pid, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        process.returncode = status
        output.seek(0)
        killed = os.WIFSIGNALED(status)
        cpu = usage.ru_utime + usage.ru_stime
        return Timed(
            max(cpu, cpu_limit or limit) if killed else cpu,
            usage.ru_maxrss / 1024,
            "" if killed else output.read().decode().strip(),
        )


def best_of(times, command, **options):
    return min(timed(command, **options) for _ in range(times))
