"""Checking the filter's answer for one observation in plain Python."""

import math
from typing import Any, NamedTuple

import numpy as np

from solverlang.learning.separate.beliefs import Belief
from solverlang.learning.separate.fitting import Landscape, Point
from solverlang.learning.separate.priors import RealPrior
from solverlang.learning.separate.unknowns import Path, Unknowns

_REPLAYED, _REPAIRED = 12, 2  # matchings, when the first fails
_ROUGH = 2.0  # bits by which plain Python may exceed the filter before the fit is refined


class Replayed(NamedTuple):
    """The belief's total, plus `correction`, is what the point's own bits leave out."""

    point: Point
    matching: tuple[int, ...]
    correction: float
    priors: dict[Path, RealPrior]


def replay(belief: Belief, unknowns: Unknowns) -> Replayed | None:
    row, found = belief.source.row, belief.hypotheses

    def run(reals: dict[str, Any]) -> None:
        state, inputs = None, row.given | reals
        for step in belief.steps:
            step.judge(state := step.after(state, inputs), row.observation)

    def accepted(point: Point, index: int) -> Replayed:
        correction = float(found.precision[index] - found.bits.min())
        return Replayed(point, tuple(found.matching[index].tolist()), correction, belief.priors)

    missed = []
    for index in np.argsort(found.bits, kind="stable")[:_REPLAYED].tolist():
        landscape = Landscape(unknowns, belief.priors, run, found.matching[index].tolist())
        point = landscape.at(found.mean[index])
        if point.excess:
            missed.append((point, index, landscape))
            continue
        if point.bits > found.bits[index] - found.precision[index] + _ROUGH:
            point = landscape.descend(point)
        if point.bits < math.inf:
            return accepted(point, index)
    for point, index, landscape in sorted(missed, key=lambda miss: miss[0].excess)[:_REPAIRED]:
        if (point := landscape.repaired(point)).bits < math.inf:
            return accepted(point, index)
    return None
