"""Images of the 23 concepts of the Synthetic Visual Reasoning Test (Fleuret et al. 2011).

They follow the same rules as the original generator's, with other outlines and proportions.
"""

import io
import itertools
import random
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

import solverlang as sl
from solverlang.domains.svrt.outlines import any_turn, blob, gap, on_canvas, render, share_inside
from solverlang.domains.svrt.shapes import Points, centre_and_radius
from solverlang.files import write_atomically
from solverlang.progress import progress

_TINY, _SMALL, _MEDIUM, _LARGE = (4.0, 5.5), (5.5, 7.0), (8.0, 12.0), (24.0, 30.0)  # radii
_CLEAR, _CONTACT = 2.5, 0.8  # pixels between outlines that are apart, and that touch
_UNEQUAL = 8  # pixels by which a negative example misses a rule


class _Rejected(Exception):
    pass


class Scene:
    """Outlines, each placed with what it must be inside or touch. A clash starts afresh."""

    def __init__(self, generator: random.Random) -> None:
        self.random = generator
        self.outlines: list[Points] = []

    def shape(self, radii: tuple[float, float]) -> Points:
        return blob(self.random) * self.random.uniform(*radii)

    def shapes(self, radii: tuple[float, float], *counts: int) -> list[Points]:
        """So many copies of each of several outlines."""
        return [outline for count in counts for outline in [self.shape(radii)] * count]

    def point(self, reach: int = 54) -> complex:
        return complex(self.random.randint(-reach, reach), self.random.randint(-reach, reach))

    def step(self, least: float, most: float) -> complex:
        return any_turn(self.random) * self.random.uniform(least, most)

    def require(self, condition: object) -> None:
        if not condition:
            raise _Rejected

    def add(
        self, outline: Points, inside: Points | None = None, touching: Points | None = None
    ) -> Points:
        self.require(on_canvas(outline))
        for other in self.outlines:
            self.require(share_inside(outline, other) == (other is inside))
            self.require(not share_inside(other, outline))
            self.require(other is touching or gap(outline, other) > _CLEAR)
        self.outlines.append(outline)
        return outline

    def put(self, outlines: Sequence[Points], points: Sequence[complex]) -> None:
        for outline, point in zip(outlines, points, strict=True):
            self.add(outline + complex(round(point.real), round(point.imag)))

    def anywhere(self, outline: Points, inside: Points | None = None) -> Points:
        centre, reach = (0j, 54.0) if inside is None else centre_and_radius(inside)
        for _ in range(30):
            try:
                return self.add(outline + centre + self.point(int(reach)), inside)
            except _Rejected:
                continue
        raise _Rejected

    def scatter(self, outlines: Sequence[Points]) -> None:
        for outline in outlines:
            self.anywhere(outline)

    def slid(self, outline: Points, way: complex, until: Points, distance: float) -> Points:
        for _ in range(30):
            if (left := gap(outline, until) - distance) < 0.1:
                return outline
            outline = outline + way * left
        raise _Rejected

    def against(self, outline: Points, other: Points) -> Points:
        way = any_turn(self.random)
        start = outline + centre_and_radius(other)[0] - 90 * way
        return self.add(self.slid(start, way, other, _CONTACT), touching=other)


def _same_outline(scene: Scene, positive: bool) -> None:
    scene.scatter(scene.shapes(_MEDIUM, *([2] if positive else [1, 1])))


def _against_the_wall(scene: Scene, positive: bool) -> None:
    large = scene.anywhere(scene.shape(_LARGE))
    small = scene.shape(_TINY) + centre_and_radius(large)[0] + scene.point(3)
    scene.require(gap(small, large) > 10)
    scene.add(scene.slid(small, any_turn(scene.random), large, 2.6) if positive else small, large)


def _two_touching_pairs(scene: Scene, positive: bool) -> None:
    a, b, c, d = scene.shapes(_MEDIUM, 1, 1, 1, 1)
    second = scene.against(b, scene.anywhere(a))
    third = scene.anywhere(c)
    scene.against(d, third if positive else second)


def _inside(scene: Scene, positive: bool) -> None:
    large = scene.anywhere(scene.shape(_LARGE))
    scene.anywhere(scene.shape(_TINY), large if positive else None)


def _two_pairs(scene: Scene, positive: bool) -> None:
    scene.scatter(scene.shapes(_MEDIUM, *([2, 2] if positive else [1, 1, 1, 1])))


def _pairs_equally_far(scene: Scene, positive: bool) -> None:
    a, b, first, second = scene.point(), scene.point(), scene.step(15, 60), scene.step(15, 60)
    scene.require(abs(abs(first) - abs(second)) > _UNEQUAL)
    second = abs(first) * any_turn(scene.random) if positive else second
    scene.put(scene.shapes(_TINY, 2, 2), [a, a + first, b, b + second])


def _two_triples(scene: Scene, positive: bool) -> None:
    scene.scatter(scene.shapes(_MEDIUM, *([3, 3] if positive else [2, 2, 2])))


def _copy_inside(scene: Scene, positive: bool) -> None:
    outline, outside = scene.shape(_LARGE), not positive and scene.random.random() < 0.5
    small = (outline if positive or outside else scene.shape(_LARGE)) / 2
    large = scene.anywhere(outline)
    scene.anywhere(small, None if outside else large)


def _line(scene: Scene) -> list[complex]:
    middle, way = scene.point(), any_turn(scene.random)
    return [middle + way * scene.random.uniform(15, 50) * side for side in (-1, 0, 1)]


def _large_at_an_end(scene: Scene, positive: bool) -> None:
    small = scene.shape(_SMALL)
    scene.put([small, small, 2 * small] if positive else [small, 2 * small, small], _line(scene))


def _square(scene: Scene) -> list[complex]:
    centre, spoke = scene.point(), scene.step(14, 50)
    return [centre + spoke * 1j**corner for corner in range(4)]


def _on_a_square(scene: Scene, positive: bool) -> None:
    points = _square(scene) if positive else [scene.point() for _ in range(4)]
    scene.put(scene.shapes(_TINY, 4), points)


def _touching(scene: Scene, positive: bool) -> None:
    large, small = scene.anywhere(scene.shape(_LARGE)), scene.shape(_MEDIUM)
    if positive:
        scene.against(small, large)
    else:
        scene.anywhere(small)


def _large_at_the_apex(scene: Scene, positive: bool) -> None:
    apex, side = scene.point(), scene.step(25, 70)
    other = abs(side) * any_turn(scene.random)
    scene.require(abs(abs(side - other) - abs(side)) > _UNEQUAL)
    large, (a, b) = 2 * scene.shape(_SMALL), scene.shapes(_SMALL, 1, 1)
    scene.put([large, a, b] if positive else [a, large, b], [apex, apex + side, apex + other])


def _same_offset(scene: Scene, positive: bool) -> None:
    a, b, first, second = scene.point(), scene.point(), scene.step(25, 60), scene.step(25, 60)
    scene.require(abs(first - second) > _UNEQUAL)
    outlines = [*scene.shapes((15, 19), 2), *scene.shapes(_TINY, 2)]
    scene.put(outlines, [a, b, a + first, b + (first if positive else second)])


def _in_a_line(scene: Scene, positive: bool) -> None:
    a, b, c = _line(scene) if positive else [scene.point() for _ in range(3)]
    twice_the_area = abs(((b - a).conjugate() * (c - a)).imag)
    scene.require(positive or twice_the_area > _UNEQUAL * max(abs(a - b), abs(b - c), abs(a - c)))
    scene.put(scene.shapes(_TINY, 3), [a, b, c])


def _same_on_a_square(scene: Scene, positive: bool) -> None:
    scene.put(scene.shapes(_SMALL, *([4] if positive else [1, 1, 1, 1])), _square(scene))


def _mirrored_outlines(scene: Scene, positive: bool) -> None:
    outline = scene.shape(_SMALL)
    for point in [scene.point() + 0.5 for _ in range(3)]:
        left = scene.add(outline - abs(point.real) + 1j * point.imag)
        scene.add(-left.conj() if positive else outline + abs(point.real) + 1j * point.imag)


def _odd_one_central(scene: Scene, positive: bool) -> None:
    centre, spokes = scene.point(), [scene.step(18, 55) for _ in range(3)]
    lengths = sorted(map(abs, spokes))
    scene.require(lengths[-1] - lengths[0] > 2 * _UNEQUAL)
    spokes = [spoke / abs(spoke) * lengths[1] for spoke in spokes] if positive else spokes
    scene.put(scene.shapes(_TINY, 1, 3), [centre, *[centre + spoke for spoke in spokes]])


def _mirrored_positions(scene: Scene, positive: bool) -> None:
    outline = scene.shape(_TINY)
    for point in [scene.point() for _ in range(3)]:
        other = -point.conjugate() if positive else scene.point().real + 1j * point.imag
        scene.put([outline, outline], [point, other])


def _rescaled(scene: Scene, positive: bool) -> None:
    a, b = scene.shapes(_MEDIUM, *([2] if positive else [1, 1]))
    scene.scatter([a, b * scene.random.uniform(1.2, 1.8)])


def _reflected(scene: Scene, positive: bool) -> None:
    a, b = scene.shapes(_MEDIUM, *([2] if positive else [1, 1]))
    start, step = scene.point(), scene.step(25, 90)
    scene.put([a, -b.conj() * (step / abs(step)) ** 2], [start, start + step])


def _turned(scene: Scene, positive: bool) -> None:
    a, b = scene.shapes(_MEDIUM, *([2] if positive else [1, 1]))
    scene.scatter([a, b * scene.step(1, 1.8)])


def _same_in_a_line(scene: Scene, positive: bool) -> None:
    scene.put(scene.shapes(_SMALL, *([3] if positive else [1, 1, 1])), _line(scene))


def _one_in_one_out(scene: Scene, positive: bool) -> None:
    large, first = scene.anywhere(scene.shape(_LARGE)), scene.random.random() < 0.5
    for inside in (first, first != positive):
        scene.anywhere(scene.shape(_TINY), large if inside else None)


# fmt: off
PROBLEMS: dict[int, Callable[[Scene, bool], None]] = dict(zip(itertools.count(1), [
    _same_outline, _against_the_wall, _two_touching_pairs, _inside, _two_pairs, _pairs_equally_far,
    _two_triples, _copy_inside, _large_at_an_end, _on_a_square, _touching, _large_at_the_apex,
    _same_offset, _in_a_line, _same_on_a_square, _mirrored_outlines, _odd_one_central,
    _mirrored_positions, _rescaled, _reflected, _turned, _same_in_a_line, _one_in_one_out,
]))
# fmt: on


def generate(problem: int, label: int, seed: int | str = 0) -> Image.Image:
    """An image of class 0 or 1 of a problem from 1 to 23."""
    if problem not in PROBLEMS or label not in (0, 1):
        raise sl.InputError(f"there are problems 1 to {len(PROBLEMS)}, each with classes 0 and 1")
    generator = random.Random(f"{problem} {label} {seed}")
    while True:
        try:
            PROBLEMS[problem](scene := Scene(generator), bool(label))
        except _Rejected:
            continue
        return render(scene.outlines)


def save_problems(folder: Path, problems: Sequence[int], count: int, seed: int) -> None:
    """Refuses to replace a file, unless with the same bytes."""
    with progress("drawing") as report:
        for problem, label, index in itertools.product(problems, (0, 1), range(count)):
            path = folder / f"problem_{problem:02}" / f"class_{label}" / f"{index:03}.png"
            generate(problem, label, f"{seed} {index}").save(data := io.BytesIO(), "png")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.exists() and path.read_bytes() != data.getvalue():
                    raise sl.InputError(f"{path} is another image; name a new folder")
            except OSError as error:
                raise sl.InputError(f"{error.filename}: {error.strerror}") from None
            write_atomically(path, data.getvalue())
            report(str(path))
