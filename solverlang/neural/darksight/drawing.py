"""A map as a picture, as a page to explore, or as a table."""

import base64
import colorsys
import csv
import io
import json
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from solverlang.terms.batch import Array

if TYPE_CHECKING:
    from solverlang.neural.darksight.maps import Annotations, Map

_FIRST_COLOURS = "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"
_NAMED_CLASSES, _LONGEST_NAME = 30, 24
_SHOWN_CLASSES, _THUMBNAIL, _SHEET_SIDE = 5, 48, 32


def _colours(classes: int) -> list[str]:
    hues = (colorsys.hls_to_rgb(i * 0.618 % 1, 0.35 + 0.1 * (i % 3), 0.7) for i in range(classes))
    codes = [bytes([int(255 * part) for part in colour]).hex() for colour in hues]
    return [f"#{code}" for code in (_FIRST_COLOURS.split() + codes)[:classes]]


def _summary(chart: "Map") -> str:
    return (
        f"{chart.points.shape[1]:,} predictions; symmetric KL {chart.symmetric_kl:.4f}; "
        f"agreement {chart.agreement:.2%}"
    )


def picture(chart: "Map", annotations: "Annotations") -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 9))
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92))
    axes.set_axis_off()
    axes.set_aspect("equal")
    axes.set_title(_summary(chart))
    for line in (line for level in chart.contours() for line in level):
        axes.plot(*line.T, color="#999999", linewidth=0.6)
    size = float(np.clip(300 / np.sqrt(chart.points.shape[1]), 1.5, 7))
    counts = np.bincount(chart.predicted, minlength=len(annotations.names))
    named = np.argsort(-counts, kind="stable")[:_NAMED_CLASSES]
    for number, colour in enumerate(_colours(len(counts))):
        if counts[number]:
            own = chart.points[:, chart.predicted == number]
            axes.plot(*own, "o", color=colour, markersize=size, markeredgewidth=0, alpha=0.7)
            if number in named:
                box = {"facecolor": "white", "edgecolor": colour, "alpha": 0.85, "pad": 2}
                x, y = np.median(own, axis=1)
                name = annotations.names[number][:_LONGEST_NAME]
                axes.text(x, y, name, ha="center", va="center", bbox=box, parse_math=False)
    if annotations.labels is not None:
        wrong = chart.points[:, chart.predicted != annotations.labels]
        label = f"the classifier's errors ({wrong.shape[1]:,})"
        axes.plot(*wrong, "x", color="black", markersize=size, markeredgewidth=0.6, label=label)
        figure.legend(loc="lower right")
    low, high = chart.bounds
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=120)
    return buffer.getvalue()


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _sheets(images: Array) -> dict[str, Any]:
    """Thumbnails, in sheets of 32 by 32."""
    from PIL import Image

    _, height, width, channels = images.shape
    scale = min(1, _THUMBNAIL / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    low, high = float(images.min()), float(images.max())
    sheets = []
    for first in range(0, len(images), _SHEET_SIDE**2):
        part = images[first : first + _SHEET_SIDE**2]
        rows = -(-len(part) // _SHEET_SIDE)
        sheet = Image.new("L" if channels == 1 else "RGB", (_SHEET_SIDE * size[0], rows * size[1]))
        for index, pixels in enumerate(part):
            levels = (pixels.astype(np.float32) - low) * (255 / (high - low or 1))
            levels = levels.round().astype(np.uint8)
            tile = Image.fromarray(levels[..., 0] if channels == 1 else levels).resize(size)
            sheet.paste(tile, (index % _SHEET_SIDE * size[0], index // _SHEET_SIDE * size[1]))
        sheet.save(buffer := io.BytesIO(), "png", compress_level=3)
        sheets.append(f"data:image/png;base64,{_encoded(buffer.getvalue())}")
    return {"width": size[0], "height": size[1], "side": _SHEET_SIDE, "sheets": sheets}


def page(chart: "Map", annotations: "Annotations") -> bytes:
    def packed(values: Array, kind: str) -> str:
        return _encoded(values.astype(kind).tobytes())

    names, labels, images = annotations
    classes, shares = chart.top(_SHOWN_CLASSES)
    data = {
        "summary": _summary(chart),
        "names": names,
        "colours": _colours(len(names)),
        "bounds": [corner.tolist() for corner in chart.bounds],
        "x": packed(chart.points[0], "<f4"),
        "y": packed(chart.points[1], "<f4"),
        "classes": packed(classes, "<u2"),
        "shares": packed(shares, "<f4"),
        "unusual": packed(chart.unusual(len(classes)), "<u4"),
        "labels": None if labels is None else packed(labels, "<u2"),
        "images": None if images is None else _sheets(images),
        "contours": [packed(line, "<f4") for level in chart.contours() for line in level],
    }
    template = files(__package__).joinpath("data", "page.html").read_text(encoding="utf-8")
    # With no "<" in the data, a class's name cannot end the script or open a comment.
    return template.replace("{data}", json.dumps(data).replace("<", "\\u003c")).encode()


def table(chart: "Map", annotations: "Annotations") -> bytes:
    columns = {
        "x": chart.points[0],
        "y": chart.points[1],
        "log_density": chart.log_density,
        "predicted": chart.predicted,
    }
    if annotations.labels is not None:
        columns["label"] = annotations.labels
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()
