"""Pictures as a list of shapes, each said in terms of the earlier ones.

A shape takes four statements: its outline, size, position and relations. Positions are x + y i
from the centre of a 128-pixel canvas, with y down. Each statement that needs a number reads its
own from a sequence of inputs. A reference to a shape that does not exist raises IndexError, so
such a program has no value.
"""

import math
from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Interval

import solverlang as sl

Points = Sequence[Annotated[complex, sl.Uniform(-64, 64)]]
Coordinates = Sequence[Annotated[float, sl.Uniform(-64, 64)]]
Lengths = Sequence[Annotated[float, sl.Uniform(0, 80)]]
Shifts = Sequence[Annotated[float, sl.Uniform(-80, 80)]]
Shares = Sequence[Annotated[float, sl.Uniform(0, 1)]]
Angles = Sequence[Annotated[float, sl.Uniform(-math.pi, math.pi, wraps=True)]]
Hops = Sequence[Annotated[complex, sl.Normal(0, 16)]]
Offsets = Sequence[Annotated[complex, sl.Normal(0, 0.19)]]


class Pose(Enum):
    UPRIGHT = "upright"
    TURNED = "turned by any angle"
    LEFT_RIGHT = "mirrored left to right"
    TOP_BOTTOM = "mirrored top to bottom"
    FACING = "mirrored to face it"
    MIRRORED = "mirrored at any angle"


class Side(Enum):
    OUTSIDE = "outside"
    INSIDE = "inside"
    AROUND = "around"


class Gap(Enum):
    ANY = ""
    NONE = " and touching"
    SMALL = " and close to"
    LARGE = " and far from"


class Copy(NamedTuple):
    of: int
    pose: Pose
    sure: bool


class Size(NamedTuple):
    """A radius as a multiple of another's, or in pixels. `spread` is its logarithm's sigma."""

    of: int | None
    ratio: float
    spread: float


class Relation(NamedTuple):
    to: tuple[int, ...]
    side: Side
    gap: Gap
    sure: bool


class Figure(NamedTuple):
    """`offset` leads from the point `at` to the outline's centroid, in radii.

    `like` is an earlier figure that is inside and around the same ones as this. `corners` is
    for a regular polygon, and 0 for a circle.
    """

    offset: complex
    copy: Copy | None = None
    size: Size | None = None
    at: complex = 0j
    relation: Relation | None = None
    like: int | None = None
    corners: int | None = None


class Drawing(NamedTuple):
    """`sigma` is the error of positions. An `open` drawing may have further shapes."""

    sigma: float
    figures: tuple[Figure, ...] = ()
    open: bool = False

    @property
    def newest(self) -> int:
        return len(self.figures) - 1

    def earlier(self, back: int) -> int:
        if back > self.newest:
            raise IndexError("there is no such shape")
        return self.newest - back

    def at(self, back: int) -> complex:
        return self.figures[self.earlier(back)].at

    def stride(self, back: int) -> complex:
        """The step that led to an earlier shape."""
        return self.at(back) - self.at(back + 1)

    def set(self, **fields: Any) -> "Drawing":
        return Drawing(self.sigma, (*self.figures[:-1], self.figures[-1]._replace(**fields)))


Picture = Annotated[Drawing, sl.Nonterminal("Picture")]
Outlined = Annotated[Drawing, sl.Nonterminal("Outlined")]
Sized = Annotated[Drawing, sl.Nonterminal("Sized")]
Placed = Annotated[Drawing, sl.Nonterminal("Placed")]
Related = Annotated[Drawing, sl.Nonterminal("Related")]
Earlier = Annotated[int, sl.Nonterminal("Earlier")]
Others = Annotated[tuple[int, ...], sl.Nonterminal("Others")]
Posed = Annotated[Pose, sl.Prior(lambda pose: 1.0 if pose is Pose.UPRIGHT else math.log2(10))]
Spaced = Annotated[Gap, sl.Prior(lambda gap: 1.0 if gap is Gap.ANY else math.log2(6))]
geometry = sl.Grammar(start=Picture)
rule = geometry.rule


@rule("the previous one", weight=1)
def previous() -> Earlier:
    return 1


@rule("the one {back} back", weight=1)
def further(
    back: sl.Hole[Annotated[int, Interval(ge=2, le=7), sl.Prior(lambda n: n - 1)]],
) -> Earlier:
    return back


@rule("with exact positions:", weight=1)
def exactly() -> Related:
    return Drawing(0.4)


@rule("with rough positions:", weight=1 / 16)
def roughly() -> Related:
    return Drawing(2.0)


@rule("{drawing}", weight=1)
def finish(drawing: Related) -> Picture:
    return drawing


@rule("{drawing}\nand any number more", weight=1 / 64)
def and_more(drawing: Related) -> Picture:
    return drawing._replace(open=True)


# Outlines


@rule("{drawing}\ndraw a new outline", weight=8)
def new(drawing: Related, offsets: sl.Input[Offsets]) -> Outlined:
    return Drawing(drawing.sigma, (*drawing.figures, Figure(offsets[len(drawing.figures)])))


CORNERS = {"circle": 0, "triangle": 3, "square": 4, "pentagon": 5, "hexagon": 6}


@rule("{drawing}\ndraw a {kind}", weight=2)
def regular(
    drawing: Related, kind: sl.Hole[Literal["circle", "triangle", "square", "pentagon", "hexagon"]]
) -> Outlined:
    return Drawing(drawing.sigma, (*drawing.figures, Figure(0j, corners=CORNERS[kind])))


def _copied(drawing: Drawing, back: int, pose: Pose, sure: bool, offsets: Offsets) -> Drawing:
    drawing = Drawing(drawing.sigma, (*drawing.figures, Figure(0j)))
    source = drawing.earlier(back)
    offset = drawing.figures[source].offset
    if not sure or pose not in (Pose.UPRIGHT, Pose.LEFT_RIGHT, Pose.TOP_BOTTOM):
        offset = offsets[drawing.newest]
    elif pose is not Pose.UPRIGHT:
        offset = offset.conjugate() * (-1 if pose is Pose.LEFT_RIGHT else 1)
    return drawing.set(offset=offset, copy=Copy(source, pose, sure))


@rule("{drawing}\ndraw {source} again, {pose.value}", weight=8)
def copy(
    drawing: Related, source: Earlier, pose: sl.Hole[Posed], offsets: sl.Input[Offsets]
) -> Outlined:
    return _copied(drawing, source, pose, True, offsets)


@rule("{drawing}\ndraw a new outline or {source} again, {pose.value}", weight=2)
def copy_or_new(
    drawing: Related,
    source: Earlier,
    pose: sl.Hole[Literal[Pose.UPRIGHT, Pose.TURNED, Pose.MIRRORED]],
    offsets: sl.Input[Offsets],
) -> Outlined:
    return _copied(drawing, source, pose, False, offsets)


# Sizes


@rule("{drawing}", weight=6)
def any_size(drawing: Outlined) -> Sized:
    return drawing


@rule("{drawing}, as large as {other}", weight=6)
def same_size(drawing: Outlined, other: Earlier) -> Sized:
    return drawing.set(size=Size(drawing.earlier(other), 1, 0.01))


RATIOS = {"a quarter as": 1 / 4, "half as": 1 / 2, "as": 1, "twice as": 2, "four times as": 4}
Nearby = Literal["half as", "as", "twice as"]


@rule("{drawing}, about {ratio} large as {other}", weight=3)
def scaled(drawing: Outlined, ratio: sl.Hole[Nearby], other: Earlier) -> Sized:
    return drawing.set(size=Size(drawing.earlier(other), RATIOS[ratio], 0.07))


@rule("{drawing}, very roughly {ratio} large as {other}", weight=5)
def roughly_scaled(
    drawing: Outlined,
    ratio: sl.Hole[Literal["a quarter as", Nearby, "four times as"]],
    other: Earlier,
) -> Sized:
    return drawing.set(size=Size(drawing.earlier(other), RATIOS[ratio], 0.3))


@rule("{drawing}, very roughly {width} pixels wide", weight=2)
def absolute_size(drawing: Outlined, width: sl.Hole[Literal[8, 14, 25, 45, 80]]) -> Sized:
    return drawing.set(size=Size(None, width / 2, 0.25))


# Positions


@rule("{drawing}, anywhere", weight=24)
def anywhere(drawing: Sized, points: sl.Input[Points]) -> Placed:
    return drawing.set(at=points[drawing.newest])


@rule("{drawing}, at the centre", weight=1)
def centred(drawing: Sized) -> Placed:
    return drawing.set(at=0j)


@rule("{drawing}, where {other} is", weight=1)
def concentric(drawing: Sized, other: Earlier) -> Placed:
    return drawing.set(at=drawing.at(other))


@rule("{drawing}, near {other}", weight=1)
def near(drawing: Sized, other: Earlier, hops: sl.Input[Hops]) -> Placed:
    return drawing.set(at=drawing.at(other) + hops[drawing.newest])


@rule("{drawing}, across the {axis} from {other}", weight=3)
def opposite(
    drawing: Sized,
    axis: sl.Hole[Literal["vertical midline", "horizontal midline", "centre"]],
    other: Earlier,
) -> Placed:
    point = drawing.at(other) if axis == "centre" else drawing.at(other).conjugate()
    return drawing.set(at=point if axis == "horizontal midline" else -point)


@rule("{drawing}, level with {other}", weight=2)
def level(drawing: Sized, other: Earlier, coordinates: sl.Input[Coordinates]) -> Placed:
    return drawing.set(at=1j * drawing.at(other).imag + coordinates[drawing.newest])


@rule("{drawing}, above or below {other}", weight=2)
def plumb(drawing: Sized, other: Earlier, coordinates: sl.Input[Coordinates]) -> Placed:
    return drawing.set(at=drawing.at(other).real + 1j * coordinates[drawing.newest])


@rule("{drawing}, {way} the step that led to {other}", weight=3)
def step_again(
    drawing: Sized, way: sl.Hole[Literal["repeating", "reversing"]], other: Earlier
) -> Placed:
    return drawing.set(at=drawing.at(1) + drawing.stride(other) * (1 if way == "repeating" else -1))


@rule("{drawing}, after a step as long as the one to {other}", weight=2)
def step_as_long(drawing: Sized, other: Earlier, angles: sl.Input[Angles]) -> Placed:
    length = abs(drawing.stride(other))
    return drawing.set(at=drawing.at(1) + length * np.exp(1j * angles[drawing.newest]))


@rule("{drawing}, after a turn of {degrees}° and an equal step", weight=2)
def turn(drawing: Sized, degrees: sl.Hole[Literal[-120, -90, 90, 120]]) -> Placed:
    return drawing.set(at=drawing.at(1) + drawing.stride(1) * np.exp(1j * math.radians(degrees)))


@rule("{drawing}, turning as before", weight=0.5)
def same_turn(drawing: Sized) -> Placed:
    return drawing.set(at=drawing.at(1) + drawing.stride(1) ** 2 / drawing.stride(2))


def _heading(drawing: Drawing) -> complex:
    return drawing.stride(1) / abs(drawing.stride(1))


@rule("{drawing}, at a right angle to the previous two", weight=1)
def right_angle(drawing: Sized, shifts: sl.Input[Shifts]) -> Placed:
    return drawing.set(at=drawing.at(1) + 1j * _heading(drawing) * shifts[drawing.newest])


@rule("{drawing}, in line beyond the previous two", weight=1.5)
def beyond(drawing: Sized, lengths: sl.Input[Lengths]) -> Placed:
    return drawing.set(at=drawing.at(1) + _heading(drawing) * lengths[drawing.newest])


@rule("{drawing}, between the previous two", weight=1.5)
def between(drawing: Sized, shares: sl.Input[Shares]) -> Placed:
    return drawing.set(at=drawing.at(1) - drawing.stride(1) * shares[drawing.newest])


@rule("{drawing}, in line with the previous two", weight=0.5)
def in_line(drawing: Sized, shifts: sl.Input[Shifts]) -> Placed:
    middle = (drawing.at(1) + drawing.at(2)) / 2
    return drawing.set(at=middle + _heading(drawing) * shifts[drawing.newest])


@rule("{drawing}, midway between the previous two", weight=1)
def midway(drawing: Sized) -> Placed:
    return drawing.set(at=(drawing.at(1) + drawing.at(2)) / 2)


@rule("{drawing}, equally far from the previous two", weight=1.5)
def on_bisector(drawing: Sized, shifts: sl.Input[Shifts]) -> Placed:
    middle = (drawing.at(1) + drawing.at(2)) / 2
    return drawing.set(at=middle + 1j * _heading(drawing) * shifts[drawing.newest])


def _circumcentre(drawing: Drawing) -> complex:
    a, b = drawing.at(2) - drawing.at(1), drawing.at(3) - drawing.at(1)
    return drawing.at(1) + (abs(a) ** 2 * b - abs(b) ** 2 * a) / (2j * (a.conjugate() * b).imag)


@rule("{drawing}, equally far from the previous three", weight=1)
def amid(drawing: Sized) -> Placed:
    return drawing.set(at=_circumcentre(drawing))


@rule("{drawing}, on the circle through the previous three", weight=1)
def on_circle(drawing: Sized, angles: sl.Input[Angles]) -> Placed:
    centre = _circumcentre(drawing)
    return drawing.set(at=centre + (drawing.at(1) - centre) * np.exp(1j * angles[drawing.newest]))


@rule("{drawing}, as far from {hub} as the previous one is", weight=2)
def orbit(drawing: Sized, hub: Earlier, angles: sl.Input[Angles]) -> Placed:
    sl.assume(hub > 1)
    radius = abs(drawing.at(1) - drawing.at(hub))
    return drawing.set(at=drawing.at(hub) + radius * np.exp(1j * angles[drawing.newest]))


# Relations


@rule("{other}", weight=8)
def one(other: Earlier) -> Others:
    return (other,)


@rule("the previous {count}", weight=1)
def several(count: sl.Hole[Literal[2, 3]]) -> Others:
    return tuple(range(1, count + 1))


def _related(drawing: Drawing, others: Others, side: Side, gap: Gap, sure: bool) -> Drawing:
    return drawing.set(relation=Relation(tuple(map(drawing.earlier, others)), side, gap, sure))


@rule("{drawing}", weight=20)
def unrelated(drawing: Placed) -> Related:
    return drawing


@rule("{drawing}, {side.value}{gap.value} {others}", weight=16)
def related(drawing: Placed, side: sl.Hole[Side], gap: sl.Hole[Spaced], others: Others) -> Related:
    return _related(drawing, others, side, gap, True)


@rule("{drawing}, {side.value} {others} or not", weight=2)
def maybe_related(
    drawing: Placed, side: sl.Hole[Literal[Side.INSIDE, Side.AROUND]], others: Others
) -> Related:
    return _related(drawing, others, side, Gap.ANY, False)


@rule("{drawing}, touching {others} or not", weight=1)
def maybe_touching(drawing: Placed, others: Others) -> Related:
    return _related(drawing, others, Side.OUTSIDE, Gap.NONE, False)


@rule("{drawing}, inside whatever {other} is inside", weight=4)
def likewise(drawing: Placed, other: Earlier) -> Related:
    return drawing.set(like=drawing.earlier(other))
