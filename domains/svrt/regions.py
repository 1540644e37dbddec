"""From ink to the region of each shape, where outlines may touch and lie inside each other."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from solverlang.domains.svrt.ink import Mask

MARGIN = 3  # pixels of paper round each region
# Areas are in the pixels of a 128-pixel canvas.
_SPECK, _SMALLEST_NEIGHBOUR, _SMALLEST_INSIDE = 6, 32, 5
_OPEN_SHARE, _INSIDE_SHARE = 0.25, 0.62  # of a face's border


class Region(NamedTuple):
    """A filled shape with its outline, cut out at `corner` (x + y i)."""

    mask: Mask
    corner: complex
    stroke: float
    blot: int  # which connected piece of ink draws it


def _nearest(labels: Any) -> tuple[Any, Any]:
    """For each pixel, the distance to a labelled one and its label."""
    distance, index = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    return distance, labels[tuple(index)]


def _borders(owner: Any, count: int) -> Any:
    """The length of the border between each two labels."""
    lengths = np.zeros((count + 1, count + 1))
    for a, b in ((owner[1:], owner[:-1]), (owner[:, 1:], owner[:, :-1])):
        np.add.at(lengths, (a[a != b], b[a != b]), 1)
    return lengths + lengths.T


def _shapes_among(owner: Any, count: int, pixel_area: float) -> tuple[list[int], dict[int, int]]:
    """The faces that are shapes, and for those that lie inside another, which one.

    Label 1 is the paper outside. A shape borders that widely, or else is mostly surrounded by
    one larger face. What is left are slivers between outlines, and pinched-off corners.
    """
    areas = np.bincount(owner.ravel(), minlength=count + 1) * pixel_area
    lengths = _borders(owner, count)
    shares = lengths / np.maximum(lengths.sum(axis=1, keepdims=True), 1)
    shapes: list[int] = []
    inside = {}
    for face in sorted(range(2, count + 1), key=lambda face: -areas[face]):
        host = max(shapes, key=lambda other: shares[face, other], default=0)
        if shares[face, host] > _INSIDE_SHARE and areas[face] > _SMALLEST_INSIDE:
            shapes.append(face)
            inside[face] = host
        elif shares[face, 1] > _OPEN_SHARE and (not shapes or areas[face] > _SMALLEST_NEIGHBOUR):
            shapes.append(face)
    return shapes, inside


def _split(blot: Mask, pixel_area: float) -> Iterator[tuple[Mask, float]]:
    """The shapes that one connected blot of ink draws, each with the width of its stroke."""
    faces, count = ndimage.label(~blot)
    filled = faces != 1
    if count == 1:
        yield filled, 1.0
        return
    depth, owner = _nearest(faces)
    midline = (owner == 1) != ndimage.binary_erosion(owner == 1, border_value=1)
    stroke = max(1.0, 2 * float(np.median(depth[midline])) - 1)
    shapes, inside = _shapes_among(owner, count, pixel_area)
    if len(shapes) < 2:
        yield filled, stroke
        return
    _, claimed = _nearest(
        np.where(np.isin(faces, [s for s in shapes if s not in inside]), faces, 0)
    )
    for shape in shapes:
        outlined = ndimage.distance_transform_edt(faces != shape) <= stroke + 0.1
        if shape in inside:
            yield outlined & filled, stroke
        else:
            yield ndimage.binary_fill_holes((outlined | (claimed == shape)) & filled), stroke


def find_regions(ink: Mask, pixel: float) -> Iterator[Region]:
    """`pixel` is the side of a pixel, on a canvas of 128."""
    blots, _ = ndimage.label(ink, np.ones((3, 3)))
    for label, (rows, columns) in enumerate(ndimage.find_objects(blots), 1):
        blot = np.pad(blots[rows, columns] == label, MARGIN)
        for mask, stroke in _split(blot, pixel**2):
            if mask.sum() * pixel**2 >= _SPECK:
                corner = complex(columns.start - MARGIN, rows.start - MARGIN)
                yield Region(mask, corner, stroke, label)
