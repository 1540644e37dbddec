"""Every saved file is written by one function, so a kill at any moment leaves a whole one."""

import subprocess
import sys
import time

WRITER = """
from solverlang.files import write_atomically
for turn in range(10**9):
    write_atomically("saved.bin", bytes([turn % 256]) * 4_000_000)
    print(flush=True)
"""


def test_a_kill_while_writing_leaves_a_whole_file(tmp_path):
    for delay in (0.0, 0.002, 0.005, 0.011, 0.023):
        command = [sys.executable, "-c", WRITER]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
        saved = (tmp_path / "saved.bin").read_bytes()
        assert saved == saved[:1] * 4_000_000
