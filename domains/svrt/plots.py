"""The sheet of a learned concept, and the chart of an evaluation."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import solverlang as sl
from solverlang.domains.svrt.parsing import CANVAS, Picture
from solverlang.domains.svrt.sampling import sample
from solverlang.files import save_figure

MOST_COLUMNS = 12
_SAMPLES = 6
_SAVING = {"bbox_inches": "tight", "dpi": 110}
# Percentages for problems 1 to 23, from the results released with Ellis et al. (2015). The human
# figure is the share of 20 people who learned the rule, as measured by Fleuret et al. (2011).
# fmt: off
PUBLISHED = [100, 90, 100, 100, 100, 55, 100, 85, 100, 100, 100, 52.5,
             100, 90, 100, 100, 65, 97.5, 95, 50, 50, 100, 95]
HUMAN = [95, 100, 100, 100, 80, 40, 80, 100, 85, 95, 100, 90,
         85, 95, 90, 55, 55, 85, 95, 95, 65, 100, 100]
# fmt: on


def reference(name: str) -> tuple[float, float] | None:
    """The published and the human figure, for a folder that is named as an SVRT problem."""
    found = re.fullmatch(r"(?i)(?:results_)?problem[-_ ]?(\d+)", name)
    if found is None or not 1 <= (number := int(found[1])) <= len(PUBLISHED):
        return None
    return PUBLISHED[number - 1], HUMAN[number - 1]


def _draw_parse(axes: Any, picture: Picture) -> None:
    for index, shape in enumerate(picture.shapes):
        colour, scale = f"C{picture.identities[index] - 1}", picture.scales[index]
        axes.fill(shape.outline.real, shape.outline.imag, fc=(colour, 0.35), ec=colour)
        label = f"{index + 1}" if scale == 1 else f"{index + 1} ×{scale:.2f}"
        top = shape.outline[shape.outline.imag.argmin()]
        axes.text(top.real, top.imag, label, ha="center", va="bottom", size=8)
    relations = [f"contains({a + 1}, {b + 1})" for a, b in picture.contains]
    relations += [f"borders({a + 1}, {b + 1})" for a, b in picture.borders]
    axes.set_xlabel("\n".join(relations[:4] + ["…"] * (len(relations) > 4)), size=8)
    axes.set(xlim=(-CANVAS / 2, CANVAS / 2), ylim=(CANVAS / 2, -CANVAS / 2), aspect=1)


def save_sheet(fit: sl.Fit, pictures: Sequence[Picture], path: Path, seed: int = 0) -> None:
    """The program over three rows: the first images, their parses, and new pictures."""
    columns = min(max(len(pictures), _SAMPLES), MOST_COLUMNS)
    figure = Figure((2 * columns, 7))
    inputs, parses, samples = rows = figure.subplots(3, columns, gridspec_kw={"hspace": 0.3})
    for row, title in zip(rows, ("input", "parse", "sampled"), strict=True):
        row[0].set_ylabel(title)
        for axes in row:
            axes.set(xticks=[], yticks=[])
    for column, picture in enumerate(pictures[:columns]):
        inputs[column].imshow(~picture.ink, cmap="gray")
        inputs[column].set_xlabel(Path(picture.name).name[-24:], size=8, parse_math=False)
        _draw_parse(parses[column], picture)
    for axes in (*inputs[len(pictures) :], *parses[len(pictures) :]):
        axes.set_visible(False)
    for column, axes in enumerate(samples):
        image, faithful = sample(fit, pictures, seed * MOST_COLUMNS + column)
        axes.imshow(image, cmap="gray", vmin=0, vmax=1)
        axes.set_xlabel("" if faithful else "not all relations hold", size=8)
    figure.text(0.125, 0.9, f"{fit.program}\n{fit.bits:.1f} bits", size=10, parse_math=False)
    save_figure(path, figure, **_SAVING)


def save_chart(accuracies: Mapping[str, float], title: str, path: Path) -> None:
    figure = Figure((max(5, 0.5 * len(accuracies)), 4))
    axes = figure.subplots()
    places = range(len(accuracies))
    axes.bar(places, [100 * share for share in accuracies.values()], color="#9ecae1", label=title)
    known = {place: found for place, name in enumerate(accuracies) if (found := reference(name))}
    if known:
        published, human = zip(*known.values(), strict=True)
        axes.plot(list(known), published, "k_", ms=16, mew=2, label="Ellis et al. (2015)")
        axes.plot(list(known), human, "o", color="C3", label="people who learned the rule")
    axes.set_xticks(places, list(accuracies), rotation=60, ha="right", parse_math=False)
    axes.set(ylim=(0, 104), ylabel="%")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    save_figure(path, figure, **_SAVING)
