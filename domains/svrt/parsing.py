"""From an image to its shapes, with their identities, scales and relations."""

import itertools
import math
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import solverlang as sl
from solverlang.domains.svrt.ink import Mask, Source, read_ink
from solverlang.domains.svrt.regions import find_regions
from solverlang.domains.svrt.shapes import (
    Points,
    Shape,
    mismatch,
    mismatch_at_any_angle,
    mismatch_with_regular,
)
from solverlang.grammars.geometry import Pose

Table = NDArray[Any]
CANVAS = 128
MOST_SHAPES = 24
_TOUCHING = 2  # strokes between two outlines whose ink is connected
_ONE_SIZE = 0.98  # of the area
# The mismatch of a true copy, in pixels or radii, whichever is more, and the spread of its log.
_COPY_PIXELS, _COPY_RADII, _COPY_SPREAD = 0.3, 0.03, 0.25
# The same for unrelated outlines, in radii: at a given angle, and at the best one.
_UNRELATED, _UNRELATED_AT_BEST, _UNRELATED_SPREAD = 0.28, 0.17, 0.38
_FIXED_POSES = {
    Pose.UPRIGHT: (0.0, False),
    Pose.LEFT_RIGHT: (math.pi, True),
    Pose.TOP_BOTTOM: (0.0, True),
}


class Picture:
    """A parsed image. `shapes` are in falling order of size, and tables are indexed by them."""

    def __init__(self, ink: Mask, name: str) -> None:
        self.name, self.ink = name, ink
        self.pixel = CANVAS / max(ink.shape)
        regions = list(itertools.islice(find_regions(ink, self.pixel), MOST_SHAPES + 1))
        if not regions:
            raise sl.InputError(f"{name}: no shape was found; draw shapes on a plain background")
        if len(regions) > MOST_SHAPES:
            raise sl.InputError(
                f"{name}: over the limit of {MOST_SHAPES} shapes; it should be a drawing of a few "
                "shapes on a plain background"
            )
        middle = complex(ink.shape[1] - 1, ink.shape[0] - 1) / 2
        self.shapes = [Shape(region, self.pixel, middle) for region in regions]
        self.shapes.sort(key=lambda shape: -shape.radius)
        self.centres: Points = np.array([shape.centre for shape in self.shapes])
        self.radii: Table = np.array([shape.radius for shape in self.shapes])
        self._stroke = max(1.0, self.pixel * max(region.stroke for region in regions))
        self._evidence: dict[Pose, Table] = {}

    def __len__(self) -> int:
        return len(self.shapes)

    def __repr__(self) -> str:
        return f"<Picture {self.name!r} of {len(self)} shapes>"

    def _pairs(self) -> Sequence[tuple[int, int]]:
        return list(itertools.combinations(range(len(self)), 2))

    @cached_property
    def inside(self) -> Table:
        """Whether the row's shape is inside the column's."""
        found = np.zeros((len(self), len(self)), bool)
        for large, small in self._pairs():
            depths = self.shapes[large].distance(self.shapes[small].outline)
            found[small, large] = depths.max() < self._stroke and np.median(depths) < 0
        return found

    @cached_property
    def gaps(self) -> Table:
        """The least distance between each two outlines, or 0 if they touch."""
        found = np.full((len(self), len(self)), math.inf)
        for a, b in self._pairs():
            gap = np.abs(self.shapes[a].outline[:, None] - self.shapes[b].outline).min()
            touch = self.shapes[a].blot == self.shapes[b].blot and gap < _TOUCHING * self._stroke
            found[a, b] = found[b, a] = 0 if touch else gap
        return found

    def _mismatch(self, a: Shape, b: Shape, pose: Pose) -> float:
        if pose in (Pose.TURNED, Pose.MIRRORED):
            return mismatch_at_any_angle(a, b, pose is Pose.MIRRORED)
        facing = math.pi + 2 * np.angle(b.centre - a.centre), True
        angle, mirrored = _FIXED_POSES.get(pose, facing)
        return float(mismatch(a, b, [angle], mirrored)[0])

    def _log_ratio(self, mismatch: float, usual: float, radius: float) -> float:
        expected = max(_COPY_PIXELS * max(1, self.pixel) / radius, _COPY_RADII)
        as_copy = math.log(max(1, mismatch / expected)) / _COPY_SPREAD
        as_unrelated = math.log(min(1, mismatch / usual + 1e-3)) / _UNRELATED_SPREAD
        return (as_unrelated**2 - as_copy**2) / math.log(4)

    def evidence(self, pose: Pose) -> Table:
        """The log2 of the likelihood ratio that two shapes are one outline in this pose."""
        if pose not in self._evidence:
            found = self._evidence[pose] = np.zeros((len(self), len(self)))
            usual = _UNRELATED_AT_BEST if pose in (Pose.TURNED, Pose.MIRRORED) else _UNRELATED
            for large, small in self._pairs():
                seen = self._mismatch(self.shapes[large], self.shapes[small], pose)
                found[large, small] = self._log_ratio(seen, usual, self.radii[small])
            found += found.T
        return self._evidence[pose]

    def regularity(self, corners: int) -> Table:
        """The same, that each shape is a regular polygon, or for 0 a circle."""
        pairs = [(mismatch_with_regular(shape, corners), shape.radius) for shape in self.shapes]
        return np.array([self._log_ratio(seen, _UNRELATED_AT_BEST, r) for seen, r in pairs])

    @cached_property
    def identities(self) -> Table:
        """From 1. Shapes share one if they are upright copies, at any size."""
        evidence, found = self.evidence(Pose.UPRIGHT), [1]
        for shape in range(1, len(self)):
            closest = evidence[shape, :shape].argmax()
            found.append(found[closest] if evidence[shape, closest] > 0 else max(found) + 1)
        return np.array(found)

    @cached_property
    def scales(self) -> Table:
        """Each shape's area, as a fraction of the largest one's of its identity."""
        largest = [list(self.identities).index(identity) for identity in self.identities]
        scales = np.square(self.radii / self.radii[largest])
        return np.where(scales > _ONE_SIZE, 1.0, scales)

    @cached_property
    def contains(self) -> list[tuple[int, int]]:
        return [(outer, inner) for outer, inner in self._pairs() if self.inside[inner, outer]]

    @cached_property
    def borders(self) -> list[tuple[int, int]]:
        """Pairs that touch, with neither inside the other."""
        return [(a, b) for a, b in self._pairs() if not (self.gaps[a, b] or self.inside[b, a])]


def parse(source: Source | Picture) -> Picture:
    """The shapes of an image file or a Pillow image. Raises `sl.InputError` if it shows none."""
    if isinstance(source, Picture):
        return source
    name = "the image" if isinstance(source, Image.Image) else os.fspath(source)
    return Picture(read_ink(source, name), name)
