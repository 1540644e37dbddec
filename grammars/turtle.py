"""Table 1 of Ellis et al. (2015): a turtle that moves and draws, then relations between shapes.

Positions are x + y i from the centre of a 128-pixel canvas. Each step has nonterminals of its
own, so that the number of steps costs nothing, as in the paper.
"""

import math
import operator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Interval, Predicate

import solverlang as sl

REAL, SHAPE = 10, 1000  # bits
MOST_LENGTHS = 2
Heading = Annotated[float, sl.Uniform(-math.pi, math.pi, wraps=True, bits=REAL)]
Position = Annotated[complex, sl.Uniform(-64, 64, bits=REAL), sl.Nonterminal("Position")]
Length = Annotated[float, sl.Uniform(0, 182, bits=REAL), sl.Nonterminal("Length")]
Angle = Annotated[float, sl.Nonterminal("Angle")]
LogScale = Annotated[float, sl.Nonterminal("LogScale")]


class Outline(NamedTuple):
    identity: Annotated[float, sl.Uniform(0, 64, bits=SHAPE)]
    log_scale: Annotated[float, sl.Uniform(-9, 9, bits=0)]


Shape = Annotated[Outline, sl.Nonterminal("Shape")]


class Relation(NamedTuple):
    kind: str
    first: int
    second: int
    required: bool


class Turtle(NamedTuple):
    """`turned` is the angle from the picture's initial heading."""

    path: tuple[complex, ...]
    turned: float = 0.0
    drawn: tuple[Outline, ...] = ()
    relations: tuple[Relation, ...] = ()

    def to(self, position: complex, turned: float) -> "Turtle":
        return Turtle((*self.path, position), turned, self.drawn)


def stage(name: str) -> Any:
    return Annotated[Turtle, sl.Nonterminal(name)]


def _add_values(grammar: sl.Grammar, shapes: int) -> None:
    for number in range(1, shapes + 1):
        grammar.add_input(f"r{number}", Position)
        grammar.add_input(f"s{number}", Shape)
    for number in range(1, MOST_LENGTHS + 1):
        grammar.add_input(f"l{number}", Length)

    @grammar.rule("0°")
    def straight() -> Angle:
        return 0.0

    @grammar.rule("{degrees}°")
    def quarter_turn(degrees: sl.Hole[Literal[-90, 90]]) -> Angle:
        return math.radians(degrees)

    @grammar.rule("a1")
    def any_angle(a1: sl.Input[Heading]) -> Angle:
        return a1

    @grammar.rule("1")
    def full_size() -> LogScale:
        return 0.0

    @grammar.rule("z1")
    def rescaled(z1: sl.Input[Annotated[float, sl.Uniform(-9, -0.02, bits=REAL)]]) -> LogScale:
        return z1


def _add_first_step(grammar: sl.Grammar) -> None:
    Moved = Annotated[Turtle, sl.Nonterminal("Moved1")]
    Drawn = Annotated[Turtle, sl.Nonterminal("Drawn1")]

    @grammar.rule("teleport(r1)")
    def begin(r1: sl.Input[Position]) -> Moved:
        return Turtle((r1,))

    @grammar.rule("{turtle}; draw(s1, {scale})")
    def draw1(turtle: Moved, s1: sl.Input[Shape], scale: LogScale) -> Drawn:
        return turtle._replace(drawn=(Outline(s1.identity, s1.log_scale + scale),))


def _add_step(grammar: sl.Grammar, number: int) -> None:
    Before = Annotated[Turtle, sl.Nonterminal(f"Drawn{number - 1}")]
    Moved = Annotated[Turtle, sl.Nonterminal(f"Moved{number}")]
    Drawn = Annotated[Turtle, sl.Nonterminal(f"Drawn{number}")]
    Nudge = Annotated[complex, sl.Uniform(-7, 7, bits=0)]

    @grammar.rule("{turtle}\nteleport({position})", name=f"teleport{number}")
    def teleport(turtle: Before, position: Position) -> Moved:
        return turtle.to(position, 0.0)

    @grammar.rule("{turtle}\nmove({length}, {angle})", name=f"move{number}")
    def move(turtle: Before, length: Length, angle: Angle, heading: sl.Input[Heading]) -> Moved:
        turned = turtle.turned + angle
        return turtle.to(turtle.path[-1] + length * np.exp(1j * (heading + turned)), turned)

    @grammar.rule("{turtle}\nflip{axis}()", name=f"flip{number}")
    def flip(turtle: Before, axis: sl.Hole[Literal["X", "Y"]]) -> Moved:
        mirrored = turtle.path[-1].conjugate()
        return turtle.to(-mirrored if axis == "X" else mirrored, turtle.turned)

    @grammar.rule("{turtle}\njitter()", name=f"jitter{number}")
    def jitter(turtle: Before, nudge: sl.Input[Nudge]) -> Moved:
        return turtle.to(turtle.path[-1] + nudge, turtle.turned)

    @grammar.rule("{turtle}; draw({shape}, {scale})", name=f"draw{number}")
    def draw(turtle: Moved, shape: Shape, scale: LogScale) -> Drawn:
        outline = Outline(shape.identity, shape.log_scale + scale)
        return turtle._replace(drawn=(*turtle.drawn, outline))


def _add_relation(grammar: sl.Grammar, shapes: int, kind: str, before: str, after: str) -> None:
    Before = Annotated[Turtle, sl.Nonterminal(before)]
    After = Annotated[Turtle, sl.Nonterminal(after)]
    Index = Annotated[int, Interval(ge=1, le=shapes)]
    allowed = operator.lt if kind == "borders" else operator.ne
    Pair = Annotated[tuple[Index, Index], Predicate(lambda pair: allowed(*pair))]

    @grammar.rule(f"{{turtle}}\n{kind}{{mark}}{{pair}}", name=after.lower())
    def relate(turtle: Before, pair: sl.Hole[Pair], mark: sl.Hole[Literal["", "?"]]) -> After:
        relation = Relation(kind, pair[0] - 1, pair[1] - 1, not mark)
        return turtle._replace(relations=(*turtle.relations, relation))


def turtle(shapes: int, contains: int = 0, borders: int = 0) -> sl.Grammar:
    """Programs that draw so many shapes and state so many relations, with every possible input."""
    kinds = ["contains"] * contains + ["borders"] * borders
    stages = [f"Drawn{shapes}", *[f"Related{number + 1}" for number in range(len(kinds))]]
    grammar = sl.Grammar(start=stage(stages[-1]))
    _add_values(grammar, shapes)
    _add_first_step(grammar)
    for number in range(2, shapes + 1):
        _add_step(grammar, number)
    for kind, before, after in zip(kinds, stages, stages[1:], strict=False):
        _add_relation(grammar, shapes, kind, before, after)
    return grammar


class Cell(NamedTuple):
    """How many inputs of each kind a program has."""

    scales: int
    angles: int
    lengths: int
    positions: int
    identities: int

    @property
    def input_bits(self) -> int:
        reals = self.scales + self.angles + self.lengths + 2 * self.positions + (self.lengths > 0)
        return REAL * reals + SHAPE * self.identities

    def of(self, grammar: sl.Grammar) -> sl.Grammar:
        """The grammar with these inputs only."""
        counts = {"r": self.positions, "s": self.identities, "l": self.lengths}
        names = [rule.name for rule in grammar]
        return grammar.without(
            *[n for n in names if n[1:].isdigit() and int(n[1:]) > counts[n[0]]],
            *[n for n in names if n.startswith("move") and not self.lengths],
            *["any_angle"] * (not self.angles),
            *["rescaled"] * (not self.scales),
        )


def grid(shapes: int, identities: int) -> list[Cell]:
    """The cells that the paper's program searches, with the cheapest inputs first."""
    cells = [
        Cell(scales, angles, lengths, positions, identities)
        for scales in (0, 1)
        for angles in (0, 1)
        for lengths in range(angles, MOST_LENGTHS + 1)
        for positions in range(1, shapes - lengths + 1)
    ]
    return sorted(cells, key=lambda cell: cell.input_bits)
