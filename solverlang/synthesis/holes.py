"""Holes inside ordinary functions. A hole is its place in the source, however often that runs."""

import itertools
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from solverlang.errors import SolverlangError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.unrolling import Shape, Unrolled, checked_depth
from solverlang.terms.build import eq, integer
from solverlang.terms.rewriting import variables
from solverlang.terms.sorts import INT
from solverlang.terms.term import FALSE, TRUE, Term, terms_made, variable
from solverlang.tracer import calls, running
from solverlang.tracer.calls import intrinsic
from solverlang.tracer.lines import users_frame
from solverlang.tracer.state import current
from solverlang.types.annotations import type_of
from solverlang.types.decoding import snapshot
from solverlang.types.merging import merge_all
from solverlang.types.symbolic import Value, wrap

T = TypeVar("T")
Site = tuple[str, int, int]  # a file, and the line and column at which a call ends
FILLINGS: ContextVar[dict[Site, Any]] = ContextVar("fillings")


class Holes:
    """The unknowns that belong to the program, as opposed to its inputs."""

    def __init__(self) -> None:
        self.by_site: dict[Site, tuple[str, Value]] = {}
        self.constraints: list[Term] = []
        self.costs: list[tuple[Term, Value]] = []
        self.preferences: list[Term] = []
        self._ids: list[range] = []

    def make(self, build: Callable[[], T]) -> T:
        first = terms_made()
        run = running.isolated(build, TRUE)
        if run.endings.unlifted:
            raise running.lift_error(run.endings.unlifted[0])
        if run.finished is FALSE:
            ending = (run.endings.raised + run.endings.excluded + run.endings.unrolled)[0]
            raise SolverlangError(f"{ending.line}: this hole's type or prior allows no value")
        self._ids.append(range(first, terms_made()))
        self.constraints.append(run.finished)
        made: T = run.value
        return made

    def programs(self, grammar: Grammar, inputs: Collection[str], depth: int) -> Unrolled:
        unrolled = self.make(lambda: Unrolled(Shape(grammar, inputs), depth))
        self.costs += unrolled.costs
        self.preferences += unrolled.preferences
        return unrolled

    def owns(self, name: Term) -> bool:
        return any(name.id in ids for ids in self._ids)

    def mentioned_in(self, formulas: Iterable[Term]) -> bool:
        return any(map(self.owns, variables(formulas)))


def _site() -> Site:
    frame = users_frame()
    _, line, _, column = next(
        itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    )
    return frame.f_code.co_filename, line or 0, column or 0


def _filling(kind: str) -> Any:
    site = _site()
    if site not in FILLINGS.get({}):
        raise SolverlangError(
            f"{site[0]}:{site[1]}: this sl.{kind} has no value; pass its function to "
            "sl.synthesize, and call the result"
        )
    return FILLINGS.get()[site]


def hole(annotation: Any = int) -> Any:
    """A constant of this type, for `synthesize` to find."""
    return snapshot(_filling("hole"))


def choose(*options: T) -> T:
    """One of the options, for `synthesize` to pick. All of them are evaluated."""
    return options[_filling("choose")]  # type: ignore[no-any-return]


def expression(grammar: Grammar, /, depth: int = 3, **inputs: Any) -> Any:
    """The value on these inputs of a program of the grammar, for `synthesize` to find."""
    return _filling("expression")(**inputs)


def _unknown(kind: str, build: Callable[[Holes], Value]) -> Value:
    holes: Holes | None = current().hooks.get("holes")
    if holes is None or (site := _site()) in FILLINGS.get({}):
        return _filling(kind)
    if site not in holes.by_site:
        holes.by_site[site] = kind, build(holes)
    return holes.by_site[site][1]


@intrinsic(hole)
def _hole(annotation: Any = int) -> Value:
    return snapshot(
        _unknown(
            "hole",
            lambda holes: holes.make(lambda: snapshot(running.fresh(type_of(annotation), "hole"))),
        )
    )


@intrinsic(choose)
def _choose(*options: Value) -> Value:
    if not options:
        raise SolverlangError("sl.choose needs at least one option")
    index = _unknown(
        "choose",
        lambda holes: holes.make(lambda: wrap(variable("choice", INT, 0, len(options) - 1))),
    )
    term = integer(index) if type(index) is int else index.term
    if term.high >= len(options):
        raise SolverlangError("an sl.choose must have as many options each time that it runs")
    return merge_all([(eq(term, integer(number)), option) for number, option in enumerate(options)])


@intrinsic(expression)
def _expression(grammar: Grammar, /, depth: int = 3, **inputs: Value) -> Value:
    checked_depth(depth)
    return calls.call(
        _unknown("expression", lambda holes: holes.programs(grammar, inputs, depth)), **inputs
    )
