"""HOUDINI's task sequences. Fashion-MNIST stands in for the toys of small NORB."""

import os
from collections.abc import Iterator

import solverlang as sl
from solverlang.domains.lifelong import images
from solverlang.domains.lifelong.names import SEQUENCES
from solverlang.domains.lifelong.tasks import DIGITS, SIGNS, Drawer
from solverlang.neural import Task

# The classes of the five published runs. The seed picks one.
_PAIRS = [(0, 1), (3, 4), (5, 7), (2, 9), (6, 8)]
_MIXED = [(0, 1), (3, 2), (5, 3), (2, 0), (9, 4)]
_LONG = ["740929072", "101545118", "912131293", "623818365", "434707440"]
_CLOTHES = ("t-shirt", "trouser", "pullover", "dress", "coat")
_Step = tuple[str, str, int]  # what to do, to which images, and with which class


def _steps(name: str, run: int) -> list[_Step]:
    (a, b), (digit, toy) = _PAIRS[run], _MIXED[run]
    recognise, count, digits, fashion = "recognise", "count", "digits", "fashion"
    verbs = [count, count, recognise, recognise, count, count, count, recognise, count]
    kinds = [digits, fashion, fashion, digits, fashion, digits, fashion, digits, digits]
    start = [(recognise, digits, digit), (count, digits, digit)]
    return {
        "CS1": [(verb, digits, label) for verb in (recognise, count) for label in (a, b)],
        "CS2": [
            (recognise, digits, a),
            (count, digits, a),
            (count, digits, b),
            (recognise, digits, b),
        ],
        "CS3": [*start, (count, fashion, toy), (recognise, fashion, toy)],
        "SS": [("classify", digits, 0), ("sum", digits, 0)],
        "GS1": [("cost", "signs", 0), ("paths", "signs", 0)],
        "GS2": [("cost", digits, 0), ("paths", digits, 0), ("paths", "signs", 0)],
        "LS": list(zip(verbs, kinds, map(int, _LONG[run]), strict=True)),
    }[name]


def _task(drawer: Drawer, verb: str, kind: str, label: int) -> Task:
    if verb in ("recognise", "count"):
        shown = _CLOTHES[label] if kind == "fashion" else str(label)
        return (drawer.count if verb == "count" else drawer.recognise)(label, shown)
    if verb in ("cost", "paths"):
        legend = SIGNS if kind == "signs" else DIGITS
        return (drawer.cost if verb == "cost" else drawer.paths)(legend, kind)
    return (drawer.sum if verb == "sum" else drawer.classify)(kind)


def sequence(
    name: str, data: str | os.PathLike[str] | None = None, seed: int = 0
) -> Iterator[Task]:
    """The tasks of a sequence. The images are read at once, and each task is drawn when needed."""
    if name.upper() not in SEQUENCES:
        raise sl.InputError(f"there is no sequence {name!r}; choose from {', '.join(SEQUENCES)}")
    steps = _steps(name.upper(), seed % len(_PAIRS))
    kinds = dict.fromkeys(kind for _, kind, _ in steps)
    drawers = {kind: Drawer(images.load(kind, data), seed) for kind in kinds}
    return (_task(drawers[kind], verb, kind, label) for verb, kind, label in steps)
