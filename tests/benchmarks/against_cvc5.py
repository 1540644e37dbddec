"""SyGuS files, beside cvc5: python against_cvc5.py FOLDER PEERS [--peer] [--only TEXT]

FOLDER has a folder of .sl files for each track. PEERS has check.py, which judges the answers,
and run_cvc5.py. Without --peer, cvc5's figures are read from PEERS/cvc5_at_5s.tsv.
"""

import argparse
import csv
import math
import sys
from collections import Counter
from pathlib import Path

from timing import timed

SECONDS = 5


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.peers))
    import check

    def attempt(command, file):
        run = timed([sys.executable, *command, str(file)], limit=3 * SECONDS, cpu_limit=SECONDS)
        verdict, reason, size = (
            check.check(file.read_text(), run.output)
            if "define-fun" in run.output
            else (None, "", None)
        )
        if verdict not in (None, check.VALID):
            print(f"NOT VALID: {file}: {reason}")
        solved = verdict == check.VALID and run.cpu <= SECONDS
        return (
            solved,
            run.cpu if solved else SECONDS,
            size,
            run.output.rpartition("; found by ")[2] if solved else "unsolved",
        )

    with open(arguments.peers / "cvc5_at_5s.tsv") as table:
        recorded = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
    totals, methods, ratios = {}, Counter(), []
    for file in sorted(arguments.folder.glob("*/*.sl")):
        name = f"{file.parent.name}/{file.name}"
        if not any(part in name for part in arguments.only.split(",")):
            continue
        ours = attempt(["-m", "solverlang", "sygus", "--verbose", "--timeout", str(SECONDS)], file)
        if arguments.peer:
            theirs = attempt([str(arguments.peers / "run_cvc5.py")], file)
        else:
            solved = (row := recorded[name])["status"] == "solved"
            theirs = solved, float(row["cpu_s"]) if solved else SECONDS, int(row["size"] or 0)
        print(
            f"{name[:50]:50} {ours[1]:5.2f} {theirs[1]:5.2f} {ours[2]!s:>5} {theirs[2]!s:>5} "
            f"{ours[3]}",
            flush=True,
        )
        methods[ours[3]] += 1
        ratios += [ours[2] / theirs[2]] if ours[0] and theirs[0] else []
        for track in (file.parent.name, "all"):
            totals[track] = [
                a + b
                for a, b in zip(
                    totals.get(track, [0] * 4),
                    (ours[0], theirs[0], ours[1], theirs[1]),
                    strict=True,
                )
            ]
    print("| Track | Solved | cvc5 | CPU s | cvc5 |\n|---|---|---|---|---|")
    for track, row in sorted(totals.items(), key=lambda item: item[0] == "all"):
        print(f"| {track} | {row[0]} | {row[1]} | {row[2]:.1f} | {row[3]:.1f} |")
    print(
        dict(methods),
        "size against cvc5, geometric mean: "
        f"{math.exp(sum(map(math.log, ratios)) / max(1, len(ratios))):.2f}",
    )


if __name__ == "__main__":
    main()
