"""A shape as a smooth outline, and how far two outlines are from being the same."""

import math
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy import ndimage

from solverlang.domains.svrt.regions import Region

Points = NDArray[np.complex128]
_SAMPLES = 48
_COARSE = np.linspace(0, math.tau, 48, endpoint=False)
_FINE = np.linspace(-0.5, 0.5, 7) * _COARSE[1]


def centre_and_radius(outline: Points) -> tuple[complex, float]:
    """The centroid of a polygon, and the radius of a disc of its area."""
    following = np.roll(outline, -1)
    crosses = (outline.conj() * following).imag
    centre = ((outline + following) * crosses).sum() / (3 * crosses.sum())
    return complex(centre), math.sqrt(abs(crosses.sum()) / math.tau)


def resampled(outline: Points, count: int) -> Points:
    """Points at equal steps round a polygon."""
    closed = np.append(outline, outline[0])
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    steps = np.linspace(0, along[-1], count, endpoint=False)
    return np.asarray(np.interp(steps, along, closed), np.complex128)


class Shape:
    """Points are x + y i on the canvas: from its centre, y down, and 128 along its longer side."""

    def __init__(self, region: Region, pixel: float, middle: complex) -> None:
        inside = ndimage.distance_transform_edt(region.mask)
        outside = ndimage.distance_transform_edt(~region.mask)
        edge = np.where(region.mask, 0.5 - inside, outside - 0.5)
        # The outline runs just outside the middle of the stroke, so that thin spikes survive.
        field = edge + min(0.4 * region.stroke, 0.8 * -edge.min())
        lines: Any = contour_generator(z=field).lines(0)
        line = max(lines, key=len)
        self._field, self._pixel, self.blot = field * pixel, pixel, region.blot
        self._corner = (region.corner - middle) * pixel
        self.outline: Points = self._corner + pixel * (line[:-1, 0] + 1j * line[:-1, 1])
        self.centre, self.radius = centre_and_radius(self.outline)
        self.unit: Points = (resampled(self.outline, _SAMPLES) - self.centre) / self.radius

    def distance(self, points: Points) -> NDArray[np.float64]:
        """From the outline, negative inside. It is accurate only close to the shape."""
        where = (points - self._corner) / self._pixel
        height, width = self._field.shape
        rows, columns = where.imag.clip(0, height - 1), where.real.clip(0, width - 1)
        found: Any = ndimage.map_coordinates(self._field, [rows, columns], order=1)
        return found + self._pixel * np.hypot(where.imag - rows, where.real - columns)  # type: ignore[no-any-return]


def mismatch(a: Shape, b: Shape, angles: Any, mirrored: bool) -> NDArray[np.float64]:
    """The root-mean-square distance between the outlines, as a fraction of their radius.

    They are brought to one centre and size. `a` is mirrored top to bottom if asked, and then
    turned by each angle.
    """
    turns = np.exp(1j * np.asarray(angles))[:, None]
    forward = (a.unit.conj() if mirrored else a.unit) * turns
    back = (b.unit / turns).conj() if mirrored else b.unit / turns
    squares = np.square(b.distance(b.centre + b.radius * forward) / b.radius)
    squares += np.square(a.distance(a.centre + a.radius * back) / a.radius)
    found: NDArray[np.float64] = np.sqrt(squares.mean(axis=1) / 2)
    return found


def regular(corners: int, angles: Any) -> Any:
    """How far a regular polygon, or a circle for 0, of a unit disc's area reaches at each angle."""
    if not corners:
        return np.ones_like(angles)
    half = math.pi / corners
    return math.sqrt(half / math.tan(half)) / np.cos(angles % (2 * half) - half)


def mismatch_with_regular(shape: Shape, corners: int) -> float:
    """Like `mismatch`, at the best angle, but measured along the radii."""
    angles = np.angle(shape.unit) - np.linspace(0, math.tau / (corners or 1), 48)[:, None]
    squares = np.square(np.abs(shape.unit) - regular(corners, angles))
    return math.sqrt(squares.mean(axis=1).min())


def mismatch_at_any_angle(a: Shape, b: Shape, mirrored: bool) -> float:
    roughly = _COARSE[mismatch(a, b, _COARSE, mirrored).argmin()]
    return float(mismatch(a, b, roughly + _FINE, mirrored).min())
