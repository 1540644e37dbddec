"""A dozen small functions beside CrossHair: python against_crosshair.py

It needs: pip install crosshair-tool. Both tools get the same file, and 10 s a function.
"""

import sys
import tempfile
from pathlib import Path

from timing import timed

HEADER = """from typing import Annotated
from annotated_types import MaxLen
Ints, Text = Annotated[list[int], MaxLen(5)], Annotated[str, MaxLen(5)]
"""
# name: (is it correct, parameters, precondition, body that sets `ok`)
CASES = {
    "absolute": (True, "x: int", "True", "ok = (x if x > 0 else -x) >= 0"),
    "clamp": (True, "x: int, a: int, b: int", "a <= b", "ok = a <= max(a, min(x, b)) <= b"),
    "leap year": (
        False,
        "y: int",
        "y > 0",
        "ok = (y % 4 == 0 and y % 100 != 0) == (y % 4 == 0 and (y % 100 != 0 or y % 400 == 0))",
    ),
    "floor division": (False, "a: int, b: int", "b != 0", "ok = abs(a // b) == abs(a) // abs(b)"),
    "largest": (
        False,
        "xs: Ints",
        "0 < len(xs) <= 5",
        "best = 0\nfor x in xs:\n    best = x if x > best else best\nok = best in xs",
    ),
    "sorted": (
        True,
        "xs: Ints",
        "len(xs) <= 5",
        "ys = sorted(xs)\nok = all(a <= b for a, b in zip(ys, ys[1:]))",
    ),
    "binary search": (
        True,
        "xs: Ints, t: int",
        "len(xs) <= 5 and all(a <= b for a, b in zip(xs, xs[1:]))",
        "low, high = 0, len(xs)\nwhile low < high:\n    mid = (low + high) // 2\n    low, high = "
        "(mid + 1, high) if xs[mid] < t else (low, mid)\n"
        "ok = (low < len(xs) and xs[low] == t) == (t in xs)",
    ),
    "duplicates": (
        False,
        "xs: Ints",
        "len(xs) <= 5",
        "seen = {}\nfor i, x in enumerate(xs):\n    seen[x] = i\nok = all(seen[x] == xs.index(x) "
        "for x in xs)",
    ),
    "20 branches": (
        True,
        "x: int",
        "True",
        "n = 0\nfor i in range(20):\n    if x % (i + 2) == 0:\n        n += 1\nok = n <= 20",
    ),
    "rare count": (
        False,
        "x: int",
        "0 <= x < 2**16",
        "n = 0\nfor i in range(16):\n    if x // 2**i % 2 == i % 2:\n        n += 1\nok = n != 16",
    ),
    "palindrome": (True, "s: Text", "len(s) <= 5", "t = s + s[::-1]\nok = t == t[::-1]"),
    "extension": (
        False,
        "s: Text",
        "len(s) <= 5 and '.' in s",
        "ok = s.split('.')[1] == s[s.rfind('.') + 1 :]",
    ),
}


def source(parameters, precondition, body):
    indented = "\n".join(f"    {line}" for line in body.splitlines())
    names = ", ".join(part.split(":")[0] for part in parameters.split(", "))
    plain = parameters.replace("Ints", "list[int]").replace("Text", "str")
    return f'''{HEADER}
def holds({plain}) -> bool:
    """
    pre: {precondition}
    post: __return__
    """
{indented}
    return ok

if __name__ == "__main__":
    import solverlang as sl
    def claim({parameters}):
        sl.assume({precondition})
        assert holds({names})
    print(sl.verify(claim, timeout=10).status)
'''


def main():
    print("| Function | Truth | solverlang | s | CrossHair | s |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.py"
        for name, (correct, *parts) in CASES.items():
            path.write_text(source(*parts))
            ours = timed([sys.executable, str(path)])
            theirs = timed(
                [
                    sys.executable,
                    "-m",
                    "crosshair",
                    "check",
                    "--report_all",
                    "--per_condition_timeout=10",
                    str(path),
                ]
            )
            verdict = (
                "refuted"
                if ": error:" in theirs.output
                else "proved"
                if "Confirmed over all" in theirs.output
                else "unknown"
            )
            print(
                f"| {name} | {'correct' if correct else 'buggy'} | {ours.output} | {ours.cpu:.1f} "
                f"| {verdict} | {theirs.cpu:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
