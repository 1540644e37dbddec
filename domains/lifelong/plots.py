"""Learning curves as a picture."""

import math
import os
from collections.abc import Sequence

from matplotlib.figure import Figure

import solverlang as sl
from solverlang.domains.lifelong.curves import Point
from solverlang.files import save_figure

_COLUMNS = 4


def plot(points: Sequence[Point], path: str | os.PathLike[str], note: str = "") -> None:
    """One panel a task, with a line for each method."""
    tasks = list(dict.fromkeys(point.task for point in points))
    if not tasks:
        raise sl.InputError("there are no points to plot")
    methods = list(dict.fromkeys(point.method for point in points))
    columns, rows = min(len(tasks), _COLUMNS), math.ceil(len(tasks) / _COLUMNS)
    figure = Figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
    for number, task in enumerate(tasks, 1):
        axes, own = figure.add_subplot(rows, columns, number), [p for p in points if p.task == task]
        for index, method in enumerate(methods):
            if line := sorted((p.examples, p.test_error) for p in own if p.method == method):
                axes.plot(*zip(*line, strict=True), f"C{index}{'os^D'[index % 4]}-", label=method)
        axes.set(title=task, xscale="log", xlabel="training examples")
        axes.set(ylabel=f"test {own[0].metric}", ylim=(0, None))
        axes.legend(fontsize="small")
    if note:
        figure.supxlabel(note, fontsize="small")
    save_figure(path, figure)
