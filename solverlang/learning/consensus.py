"""A program that is exactly right on most observations, where the inputs are given.

Listing by bits never reaches a large constant, and a solver is slow to find one among outliers.
"""

from contextlib import suppress

from solverlang.errors import Timeout
from solverlang.grammar.program import coerced
from solverlang.grammar.unrolling import Shape
from solverlang.learning.search import Search
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration import search as enumeration
from solverlang.synthesis.enumeration.constants import fitted
from solverlang.synthesis.enumeration.points import points_of

_ROWS, _SECONDS = 24, 2.0


def offer_consensus(search: Search, shape: Shape, depth: int | None) -> None:
    problem, deadline = search.problem, search.deadline
    kind, rows = problem.grammar.types[problem.grammar.start], problem.rows[:_ROWS]
    inputs, outputs = [row.given for row in rows], [coerced(kind, r.observation) for r in rows]
    if any(type(output) is not kind.python for output in outputs):
        return
    with suppress(Rebinds, Timeout):
        if fit := fitted(points_of(shape, problem.settings, depth, inputs, outputs), noisy=True):
            inputs, outputs = [inputs[i] for i in fit.points], [outputs[i] for i in fit.points]
            points = points_of(shape, problem.settings, depth, inputs, outputs, fit.constants)
            finder = enumeration.Search(points, lambda _: False, lambda _: None)
            found = finder.find(deadline.within(min(_SECONDS, deadline.remaining / 4)))
            if found.program is not None:
                search.score(found.program)
    deadline.check()
