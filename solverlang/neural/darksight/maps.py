"""Predictions as points on the plane, and how well the points stand for them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.files import FilePath, write_atomically
from solverlang.neural.darksight.fitting import blocks
from solverlang.neural.darksight.predictions import read_images, read_labels, read_names
from solverlang.neural.darksight.student import Student, exp, symmetric_kl
from solverlang.terms.batch import Array

CONTOURS = (1, 5, 25, 60)  # the percentage of the points that lies outside each
_GRID = 240


class Annotations(NamedTuple):
    """What is known of the classes and the items, besides the predictions."""

    names: list[str]
    labels: Array | None
    images: Array | None

    @classmethod
    def read(
        cls, logs: Array, names: Sequence[Any] | None, labels: Any, images: Any
    ) -> "Annotations":
        classes, items = logs.shape
        return cls(
            texts := read_names(names, classes),
            None if labels is None else read_labels(labels, items, texts),
            None if images is None else read_images(images, items),
        )


def suffix_of(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".html", ".htm", ".csv"):
        raise InputError(f"{path}: the name must end in .png, .html or .csv, to say what to write")
    return suffix


def log_density(student: Student, points: Array) -> Array:
    spans = blocks(len(student.centres), points.shape[1])
    return np.concatenate([student.log_density(points[:, span]) for span in spans])


def local_fidelity(points: Array, probabilities: Array, k: int = 5) -> float:
    """The mean Jensen-Shannon distance from an item's prediction to those of its k nearest points.

    Both arrays have a row for each item. Lower is better, and it suits any map, such as t-SNE's.
    """
    from scipy.spatial import KDTree
    from scipy.special import rel_entr

    if not 0 < k < len(points) or len(points) != len(probabilities):
        raise InputError("k must be from 1 to one less than the points, which need a row each")
    nearest = KDTree(points).query(points, k + 1)[1]
    # Among points that coincide, an item itself need not come first, or at all.
    itself_last = np.argsort(nearest == np.arange(len(points))[:, None], axis=1, kind="stable")
    own, total = np.asarray(probabilities, float), 0.0
    for column in np.take_along_axis(nearest, itself_last[:, :k], axis=1).T:
        middle = (own + (other := own[column])) / 2
        divergences = (rel_entr(own, middle) + rel_entr(other, middle)).sum(axis=1) / 2
        total += float(np.sqrt(divergences.clip(0)).mean())
    return total / k


class Map:
    """A student, and a point for each of a teacher's predictions. Arrays have a column for each."""

    def __init__(self, student: Student, points: Array, logs: Array) -> None:
        self.student, self.points, self.logs = student, points, logs
        parts = []
        for span in blocks(*logs.shape):
            own, guesses = logs[:, span], student.logs(points[:, span])
            parts.append((own.argmax(axis=0), guesses.argmax(axis=0), symmetric_kl(own, guesses)))
        self.predicted, self.guessed, divergences = map(np.concatenate, zip(*parts, strict=True))
        self.symmetric_kl = float(divergences.mean(dtype=float))
        items = np.arange(points.shape[1])
        # Where the teacher's top classes tie, the student may choose any of them.
        self.agreement = float((logs[self.guessed, items] == logs[self.predicted, items]).mean())
        self.log_density = log_density(student, points)

    def unusual(self, count: int) -> Array:
        return np.argsort(self.log_density, kind="stable")[:count]

    def top(self, count: int) -> tuple[Array, Array]:
        """Each item's likeliest classes and their probabilities, with a row for each item."""
        spans = blocks(*self.logs.shape)
        classes = np.hstack(
            [np.argsort(-self.logs[:, s], 0, "stable")[:count].copy() for s in spans]
        )
        return classes.T, exp(np.take_along_axis(self.logs, classes, axis=0)).T

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Opposite corners of a box around the points."""
        low, high = self.points.min(axis=1), self.points.max(axis=1)
        margin = max(1.0, float((high - low).max()) / 20)
        return low - margin, high + margin

    def contours(self) -> list[list[Array]]:
        """Lines of equal density, as rows of points, for each level of `CONTOURS`."""
        from contourpy import contour_generator

        low, high = self.bounds
        # Half of the grid's lines follow the points, which a few far ones would leave in one cell.
        shares = np.linspace(0, 1, _GRID // 2)
        xs, ys = (
            np.union1d(a + shares * (b - a), np.quantile(along, shares))
            for a, b, along in zip(low, high, self.points, strict=True)
        )
        grid = np.stack(np.meshgrid(xs, ys)).reshape(2, -1).astype(np.float32)
        lines = contour_generator(xs, ys, log_density(self.student, grid).reshape(len(ys), len(xs)))
        levels = np.percentile(self.log_density, CONTOURS).tolist()
        return [list(map(np.asarray, lines.lines(level))) for level in levels]

    def save(self, path: FilePath, annotations: Annotations) -> None:
        from solverlang.neural.darksight import drawing

        write = {".png": drawing.picture, ".csv": drawing.table}.get(suffix_of(path), drawing.page)
        write_atomically(path, write(self, annotations))
