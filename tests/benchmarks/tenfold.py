"""Every feature and command at a usual size and at ten times it: python tenfold.py [NAME...]

A NAME limits it to the rows whose names start so. Times are CPU seconds of the whole process, and
leave out the making of a command's files.
"""

import contextlib
import sys
import tempfile

import features
from commands import COMMANDS
from timing import timed


def through_python(name, size):
    return [sys.executable, features.__file__, name, str(size)], "right"


def through_a_command(name, size):
    arguments, expected = COMMANDS[name][2](size)
    return [sys.executable, "-m", "solverlang", *arguments], expected


def measured(prepare, name, size):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command, expected = prepare(name, size)
        run = timed(command, environment={"SOLVERLANG_WORKERS": "1"})
    return f"{run.cpu:6.1f} s" + " WRONG" * (expected not in run.output)


for prefix, rows, prepare in [
    ("", features.FEATURES, through_python),
    ("solverlang ", COMMANDS, through_a_command),
]:
    for name, (usual, unit, _) in rows.items():
        if (prefix + name).startswith(tuple(sys.argv[1:]) or ""):
            cells = [measured(prepare, name, size) for size in (usual, 10 * usual)]
            print(f"{prefix + name:40} {f'{usual:,} {unit}':24}", *cells, flush=True)
