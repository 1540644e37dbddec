"""A program that is right on most observations, or near them all, where the inputs are given.

Listing by bits never reaches a large constant, and a solver is slow to find one among outliers.
"""

import math
from contextlib import suppress

from solverlang.errors import Timeout
from solverlang.grammar.program import coerced
from solverlang.grammar.unrolling import Shape
from solverlang.learning.search import Search
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration import search as enumeration
from solverlang.synthesis.enumeration.constants import fitted, smoothed
from solverlang.synthesis.enumeration.points import points_of

_ROWS, _SECONDS = 24, 2.0


def offer_consensus(search: Search, shape: Shape, depth: int | None) -> None:
    problem, deadline = search.problem, search.deadline
    kind, rows = problem.grammar.types[problem.grammar.start], problem.rows[:_ROWS]
    inputs, outputs = [row.given for row in rows], [coerced(kind, r.observation) for r in rows]
    if any(type(output) is not kind.python for output in outputs):
        return
    with suppress(Rebinds, Timeout):
        noisy = points_of(shape, problem.settings, depth, inputs, outputs)
        if fit := fitted(noisy, noisy=True) or smoothed(noisy):
            inputs = [inputs[point] for point in fit.points]
            clean = points_of(shape, problem.settings, depth, inputs, fit.outputs, fit.constants)
            finder = enumeration.Search(clean, lambda _: False, lambda _: None)
            found = finder.find(deadline.within(min(_SECONDS, deadline.remaining / 4)))
            if found.program is not None and found.program.depth <= (depth or math.inf):
                search.score(found.program)
    deadline.check()
