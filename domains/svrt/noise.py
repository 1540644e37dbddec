"""What a picture costs, given each statement of a program of `grammars/geometry.py`.

Tables have a row and a column for each shape, and are indexed by `sl.match`'s arrays.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

import solverlang as sl
from solverlang.domains.svrt.parsing import CANVAS, Picture, Table
from solverlang.grammars import geometry
from solverlang.grammars.geometry import Drawing, Gap, Pose, Side

_OUTLINE, _RELATIONS = 16.0, 24.0  # bits of a shape's price that its statements can save
_ANGLE, _CONTRADICTED, _ONE_MORE = 4.5, 5.0, 2.0  # bits
_SIZE_RANGE, _SIZE_RESOLUTION = math.log(64 / 2), 0.01  # of the logarithm of the radius
_ANY_SIZE = math.log2(_SIZE_RANGE / _SIZE_RESOLUTION)
_ANYWHERE = 2 * math.log2(CANVAS)
CLOSE = 5.0  # pixels
# The chance of each side (outside, inside, around) and gap (none, small, large), if unsaid.
_CHANCES = np.array([[1, 200, 797], [1 / 3] * 3, [1 / 3] * 3]) / 1000
_GAPS = {Gap.ANY: [0, 1, 2], Gap.NONE: [0], Gap.SMALL: [0, 1], Gap.LARGE: [2]}
_PAIR = -np.log2(_CHANCES).ravel()
_GAP_ALONE = -np.log2(_CHANCES / _CHANCES.sum(axis=1, keepdims=True)).ravel()
_tabulated = lru_cache(maxsize=2048)


def _outline_bits(evidence: Table, any_angle: bool, sure: bool) -> Table:
    most = _OUTLINE - _ANGLE * any_angle
    saved = np.where(evidence < -_CONTRADICTED, -math.inf, np.minimum(evidence, most))
    bits: Table = _OUTLINE - (saved if sure else np.logaddexp2(saved, 0) - 1)
    return bits


@_tabulated
def _copy_bits(picture: Picture, pose: Pose, sure: bool) -> Table:
    return _outline_bits(picture.evidence(pose), pose in (Pose.TURNED, Pose.MIRRORED), sure)


@_tabulated
def _regular_bits(picture: Picture, corners: int) -> Table:
    return _outline_bits(picture.regularity(corners), corners > 0, True)


@_tabulated
def _size_bits(picture: Picture, ratio: float, spread: float, relative: bool) -> Table:
    """Student's t with 3 degrees of freedom, so that one odd size does not decide a class."""
    seen = picture.radii[:, None] / picture.radii if relative else picture.radii
    miss = np.log(seen / ratio) / spread
    bits: Table = math.log2(2.721 * spread / _SIZE_RESOLUTION) + 2 * np.log2(1 + miss**2 / 3)
    return bits


@_tabulated
def _kinds(picture: Picture) -> Table:
    """Indices into the flattened chances. Only the nearest enclosing shape counts as around."""
    directly = picture.inside & ~(picture.inside @ picture.inside)
    kinds: Table = 3 * (directly + 2 * directly.T) + (picture.gaps > 0) + (picture.gaps > CLOSE)
    return kinds


@_tabulated
def _savings(side: Side, gap: Gap, sure: bool) -> Table:
    allowed = np.zeros((3, 3))
    allowed[list(Side).index(side), _GAPS[gap]] = 1
    chances = _CHANCES * allowed / (_CHANCES * allowed).sum()
    with np.errstate(divide="ignore"):
        saved: Table = _PAIR + np.log2(chances if sure else (chances + _CHANCES) / 2).ravel()
    return saved


def _shape(figure: int, picture: Picture) -> Any:
    return sl.match(figure, len(picture))


def outline(drawing: Drawing, picture: Picture) -> None:
    figure, shape = drawing.figures[-1], _shape(drawing.newest, picture)
    if (copy := figure.copy) is not None:
        sl.cost(_copy_bits(picture, copy.pose, copy.sure)[shape, _shape(copy.of, picture)])
    elif figure.corners is not None:
        sl.cost(_regular_bits(picture, figure.corners)[shape])
    else:
        sl.cost(_OUTLINE)


def size(drawing: Drawing, picture: Picture) -> None:
    if (stated := drawing.figures[-1].size) is None:
        sl.cost(_ANY_SIZE)
        return
    bits = _size_bits(picture, stated.ratio, stated.spread, stated.of is not None)
    shape = _shape(drawing.newest, picture)
    sl.cost(bits[shape] if stated.of is None else bits[shape, _shape(stated.of, picture)])


def position(drawing: Drawing, picture: Picture) -> None:
    figure, shape = drawing.figures[-1], _shape(drawing.newest, picture)
    centroid = figure.at + figure.offset * picture.radii[shape]
    sl.near(centroid, picture.centres[shape], drawing.sigma * max(1, picture.pixel), resolution=1)


def relations(drawing: Drawing, picture: Picture) -> None:
    """Every pair is paid for as unsaid at the start, and a statement saves on its shape's price.

    A prefix thus gains from a relation when it states it, and nothing by putting it off.
    """
    kinds = _kinds(picture)
    if not drawing.figures:
        sl.cost(np.triu(_PAIR[kinds], 1).sum())
        return
    figure, shape = drawing.figures[-1], _shape(drawing.newest, picture)
    saved: Any = 0.0
    if (stated := figure.relation) is not None:
        savings = _savings(stated.side, stated.gap, stated.sure)
        saved = sum([savings[kinds[shape, _shape(other, picture)]] for other in stated.to])
    if figure.like is not None:
        for other in set(range(drawing.newest)) - {figure.like}:
            kind, model = (
                kinds[_shape(f, picture), _shape(other, picture)]
                for f in (drawing.newest, figure.like)
            )
            sl.assume(kind // 3 == model // 3)
            saved = saved + (_PAIR - _GAP_ALONE)[kind]
    sl.cost(np.maximum(_RELATIONS - saved, 0))


def others(drawing: Drawing, picture: Picture) -> None:
    """The shapes that the program leaves unsaid cost what unrelated ones do, in any order."""
    left = len(picture) - len(drawing.figures)
    if drawing.open:
        sl.cost(_ONE_MORE * left - math.log2(1 - 2**-_ONE_MORE))
    else:
        sl.assume(left == 0)
    each = _OUTLINE + _ANY_SIZE + _ANYWHERE + _RELATIONS
    sl.cost(left * each - math.log2(math.factorial(left)))


def stepwise() -> sl.Stepwise:
    """The noise model for `geometry`, or for a copy of it with other rules."""
    stages = {
        geometry.Outlined: outline,
        geometry.Sized: size,
        geometry.Placed: position,
        geometry.Related: relations,
        geometry.Picture: others,
    }
    return sl.Stepwise(stages, width=6, pooled=True)
