"""A Dask scheduler and its worker processes, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from solverlang import parallel

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, size=2):
    """Gives the scheduler's address and the workers, which see none of the caller's files."""
    from distributed import Client

    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        quiet = subprocess.DEVNULL
        processes.append(subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet))

    try:
        start("scheduler", "--port", 0, "--scheduler-file", card := folder / "scheduler.json")
        for _ in range(size):
            start("worker", "--scheduler-file", card, "--nthreads", 1, "--no-nanny")
        for _ in range(1200):
            if card.exists() and card.read_text().endswith("}"):
                break
            time.sleep(0.05)
        address = json.loads(card.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(size, timeout=60)
        yield address, processes[1:]
        parallel._client(address).close()  # or it would try to reconnect until the tests end
    finally:
        for process in processes:
            process.kill()
            process.wait()
