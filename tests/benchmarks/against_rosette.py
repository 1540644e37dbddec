"""Times the workloads beside Rosette.

Usage: python against_rosette.py [FOLDER_OF_RKT_FILES] [--other-sizes]

Rosette must be on Racket's collection path, and z3 on the PATH.
"""

import math
import sys
from pathlib import Path

from timing import best_of

USUAL = [
    "sort 9 8 ok",
    "machine 5 4 ok",
    "queens 64",
    "knapsack 25",
    "branch 100000",
    "guarded 10000",
    "filter 100",
]
OTHER = [
    "sort 8 16 ok",
    "machine 6 4 ok",
    "queens 40",
    "knapsack 28",
    "branch 30000",
    "guarded 30000",
    "filter 150",
]
FILES = {"sort": "a_sort", "machine": "b_machine", "queens": "d_queens", "knapsack": "f_knapsack"}


def main():
    folders = [argument for argument in sys.argv[1:] if not argument.startswith("--")]
    ours = [sys.executable, str(Path(__file__).with_name("workloads.py"))]
    ratios = []
    print(
        "| Workload | Rosette | solverlang | Ratio | solverlang on z3 | Answer "
        "|\n|---|---|---|---|---|---|"
    )
    for workload in OTHER if "--other-sizes" in sys.argv else USUAL:
        name, *arguments = workload.split()
        auto = best_of(2, [*ours, name, *arguments])
        on_z3 = best_of(1, [*ours, name, *arguments], environment={"SOLVERLANG_SOLVER": "z3"})
        peer = math.nan
        if folders:
            file = f"{folders[0]}/{FILES.get(name, 'e_eval')}.rkt"
            command = ["racket", file, *([] if name in FILES else [name]), *arguments]
            peer = best_of(1, command, environment={"SOLVER": "z3fix"}).cpu
        ratios.append(peer / auto.cpu)
        print(
            f"| `{workload}` | {peer:.2f} | {auto.cpu:.2f} | {ratios[-1]:.1f} | {on_z3.cpu:.2f} | "
            f"{auto.output} |",
            flush=True,
        )
    print(f"geometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):.1f}")
    print(f"import and one trivial query: {best_of(5, [*ours, 'trivial']).cpu:.2f}")


if __name__ == "__main__":
    main()
