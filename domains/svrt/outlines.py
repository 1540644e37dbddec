"""Random outlines, how two of them lie, and drawing them."""

import math
import random
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from solverlang.domains.svrt.parsing import CANVAS
from solverlang.domains.svrt.shapes import Points, centre_and_radius, regular, resampled

_POINTS = 96


def blob(generator: random.Random) -> Points:
    """A jagged outline with its centroid at 0 and the area of a unit disc."""
    corners = generator.randint(6, 9)
    points = np.array(
        [
            generator.uniform(0.45, 1.0)
            * generator.choice([1, 1.7])
            * np.exp(1j * math.tau * (corner + generator.uniform(0, 0.7)) / corners)
            for corner in range(corners)
        ]
    )
    steps = np.roll(points, -1) - points
    bends = np.array([generator.uniform(-0.15, 0.15) for _ in range(corners)])
    points = np.column_stack([points, points + steps * (0.5 + 1j * bends)]).ravel()
    centre, radius = centre_and_radius(points)
    return resampled((points - centre) / radius * any_turn(generator), _POINTS)


def polygon(corners: int, generator: random.Random) -> Points:
    """Like `blob`, but regular. A circle has 0 corners."""
    angles = np.linspace(0, math.tau, 120, endpoint=False)
    points: Points = regular(corners, angles) * np.exp(1j * angles) * any_turn(generator)
    return points


def any_turn(generator: random.Random) -> complex:
    return complex(np.exp(1j * generator.uniform(0, math.tau)))


def gap(a: Points, b: Points) -> float:
    """The least distance from a corner of either outline to a side of the other."""

    def one_way(points: Points, starts: Points) -> float:
        sides, away = np.roll(starts, -1) - starts, points[:, None] - starts
        return float(np.abs(away - (away / sides).real.clip(0, 1) * sides).min())

    return min(one_way(a, b), one_way(b, a))


def share_inside(inner: Points, outer: Points) -> float:
    """How much of one outline lies inside another. Between 0 and 1, they cross."""
    spokes = outer - inner[:, None]
    windings = np.angle(np.roll(spokes, -1, axis=1) * spokes.conj()).sum(axis=1)
    return float(np.mean(np.abs(windings) > math.pi))


def on_canvas(outline: Points) -> bool:
    return bool(max(np.abs(outline.real).max(), np.abs(outline.imag).max()) < CANVAS / 2 - 2)


def render(outlines: Iterable[Points]) -> Image.Image:
    """Black one-pixel lines on white."""
    image = Image.new("1", (CANVAS, CANVAS), 1)
    for outline in outlines:
        points = np.append(outline, outline[0]) + complex(CANVAS, CANVAS) / 2
        ImageDraw.Draw(image).line([(int(p.real), int(p.imag)) for p in points], fill=0)
    return image
