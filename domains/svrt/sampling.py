"""New pictures from a learned program.

The program gives positions, and says which outlines are copies. Inputs and outlines are then
drawn again, one at a time, until the picture is on the canvas and has the stated relations.
"""

import itertools
import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image

import solverlang as sl
from solverlang.domains.svrt.noise import CLOSE
from solverlang.domains.svrt.outlines import (
    any_turn,
    blob,
    gap,
    on_canvas,
    polygon,
    render,
    share_inside,
)
from solverlang.domains.svrt.parsing import Picture
from solverlang.domains.svrt.shapes import Points
from solverlang.grammars.geometry import Drawing, Gap, Pose, Side
from solverlang.grammars.turtle import Turtle

_STEPS, _RESTARTS, _SMALLEST = 400, 4, 2.5
_GAPS = {
    Gap.ANY: (2, math.inf),
    Gap.NONE: (0, 1.5),
    Gap.SMALL: (2, CLOSE),
    Gap.LARGE: (CLOSE + 1, math.inf),
}


class _Plan(NamedTuple):
    """`inside` has (inner, outer) pairs. `gaps` has the later figure first."""

    outlines: list[Points]
    inside: set[tuple[int, int]]
    gaps: dict[tuple[int, int], Gap]


def _posed(outline: Points, pose: Pose, step: complex, generator: random.Random) -> Points:
    turns = {
        Pose.LEFT_RIGHT: -1,
        Pose.FACING: -((step / abs(step)) ** 2) if step else 1,
        Pose.TURNED: any_turn(generator),
        Pose.MIRRORED: any_turn(generator),
    }
    mirrored = pose not in (Pose.UPRIGHT, Pose.TURNED)
    return (outline.conj() if mirrored else outline) * turns.get(pose, 1)


def _from_drawing(drawing: Drawing, usual: list[float], generators: list[random.Random]) -> _Plan:
    plan, units, radii = _Plan([], set(), {}), list[Points](), list[float]()
    for index, (figure, generator) in enumerate(zip(drawing.figures, generators, strict=True)):
        _, copy, size, at, relation, like, corners = figure
        if copy and (copy.sure or generator.random() < 0.5):
            step = at - drawing.figures[copy.of].at
            units.append(_posed(units[copy.of], copy.pose, step, generator))
        else:
            units.append(blob(generator) if corners is None else polygon(corners, generator))
        error = math.exp(generator.gauss(0, size.spread if size and size.spread > 0.02 else 0))
        base = 1 if size is None or size.of is None else radii[size.of]
        radii.append(base * size.ratio * error if size else usual[index])
        plan.outlines.append(at + radii[-1] * units[-1])
        if relation and (relation.sure or generator.random() < 0.5):
            for other in relation.to:
                plan.gaps[index, other] = relation.gap
                if relation.side is not Side.OUTSIDE:
                    plan.inside.add(
                        (index, other) if relation.side is Side.INSIDE else (other, index)
                    )
        plan.inside.update([(index, outer) for inner, outer in plan.inside if inner == like])
    return plan


def _from_turtle(turtle: Turtle, usual: list[float], generators: list[random.Random]) -> _Plan:
    plan, firsts = _Plan([], set(), {}), dict[float, tuple[Points, float]]()
    for index, (identity, log_scale) in enumerate(turtle.drawn):
        outline, base = firsts.setdefault(
            identity, (blob(generators[index]) * usual[index], log_scale)
        )
        plan.outlines.append(turtle.path[index] + outline * math.exp((log_scale - base) / 2))
    for kind, first, second, required in turtle.relations:
        if required or generators[second].random() < 0.5:
            if kind == "contains":
                plan.inside.add((second, first))
            else:
                plan.gaps[second, first] = Gap.NONE
    return plan


def _faults(plan: _Plan, limit: float) -> float:
    """Counting stops once it passes the limit."""
    outlines, inside = plan.outlines, set(plan.inside)
    for _ in outlines:
        inside |= {(a, d) for a, b in inside for c, d in inside if b == c}
    reaches = [abs(outline - outline.mean()).max() for outline in outlines]
    faults = 1.5 * sum(
        not on_canvas(o) or r < _SMALLEST for o, r in zip(outlines, reaches, strict=True)
    )
    for b, a in itertools.combinations(range(len(outlines)), 2):
        if faults > limit:
            break
        least, most = _GAPS[plan.gaps.get((a, b), Gap.ANY)]
        nested = (a, b) in inside, (b, a) in inside
        if abs(outlines[a].mean() - outlines[b].mean()) > reaches[a] + reaches[b] + CLOSE + 1:
            faults += any(nested) or most < math.inf
        else:
            shares = share_inside(outlines[a], outlines[b]), share_inside(outlines[b], outlines[a])
            faults += shares != nested or not least <= gap(outlines[a], outlines[b]) <= most
    return faults


def _mutated(
    inputs: dict[str, Any], other: dict[str, Any], generator: random.Random
) -> dict[str, Any]:
    name = generator.choice([name for name in inputs if inputs[name] != []])
    if not isinstance(items := inputs[name], list):
        return inputs | {name: other[name]}
    changed = generator.randrange(len(items))
    return inputs | {name: [*items[:changed], other[name][changed], *items[changed + 1 :]]}


def sample(fit: sl.Fit, pictures: Sequence[Picture], seed: int = 0) -> tuple[Image.Image, bool]:
    """A picture that the program could have drawn, and whether every relation was met.

    Sizes that the program leaves open are those of one of the pictures that it was learned from.
    """
    if (program := fit.program) is None:
        raise sl.InputError(f"there is no program to sample from: {fit.reason}")
    generator = random.Random(seed)

    def planned(inputs: dict[str, Any], seeds: list[float]) -> _Plan:
        output, generators = program.run(inputs), [random.Random(seed) for seed in seeds]
        if isinstance(output, Turtle):
            return _from_turtle(output, usual, generators)
        return _from_drawing(output, usual, generators)

    def fresh() -> dict[str, Any]:
        return sl.sample_inputs(program, generator.getrandbits(32))

    least, best = math.inf, _Plan([], set(), {})
    for _ in range(_RESTARTS):
        picture, explanation = generator.choice(list(zip(pictures, fit.explanations, strict=True)))
        usual = [float(picture.radii[shape]) for shape in explanation.matching]
        inputs, seeds, faults = fresh(), [generator.random() for _ in usual], math.inf
        for _ in range(_STEPS):
            moved = _mutated(inputs, fresh(), generator) if program.needs else inputs
            redrawn = [s if generator.random() < 0.8 else generator.random() for s in seeds]
            if (found := _faults(plan := planned(moved, redrawn), faults)) <= faults:
                inputs, seeds, faults = moved, redrawn, found
            if found < least:
                least, best = found, plan
            if not least:
                return render(best.outlines), True
    return render(best.outlines), False
