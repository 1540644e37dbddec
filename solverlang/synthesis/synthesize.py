"""`synthesize`: a program of a grammar, or the fillings of a sketch."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import InputError, Timeout
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.unrolling import Shape, checked_depth
from solverlang.progress import progress
from solverlang.queries.query import start
from solverlang.queries.results import Status
from solverlang.synthesis.goals import Goal, read_examples
from solverlang.synthesis.results import Synthesis
from solverlang.synthesis.sketch import Completed
from solverlang.synthesis.symbolic import Attempt


def synthesize(
    target: Grammar | Callable[..., Any],
    *,
    examples: Iterable[tuple[dict[str, Any], Any]] = (),
    spec: Callable[..., Any] | None = None,
    depth: int | None = None,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Synthesis:
    """Find a program of a grammar, or fill the holes of a function."""
    settings, deadline = start(solver, timeout, unroll)
    checked_depth(depth)
    goal = Goal(read_examples(examples), spec)
    with progress("synthesizing") as report:
        try:
            if not isinstance(target, Grammar):
                return _sketch(target, goal, settings, deadline, report)
            shape = Shape(target, goal.examples[0].inputs if goal.examples else target.inputs)
            for level in itertools.count(shape.shallowest):
                attempt = Attempt(goal, lambda holes: holes.programs(target, target.inputs, level), settings, deadline)
                found = attempt.solve(attempt.program.decode, deadline, report)
                if found.status is not Status.IMPOSSIBLE or level == depth:
                    return found
        except Timeout as error:
            return Synthesis(Status.UNKNOWN, str(error))


def _sketch(function: Callable[..., Any], goal: Goal, settings: Settings, deadline: Deadline, report: Any) -> Synthesis:
    if not goal.examples and goal.spec is None:
        goal = Goal.of_own_assertions(function)
    attempt = Attempt(goal, lambda _: function, settings, deadline)
    return attempt.solve(lambda model: Completed(function, attempt.holes, model), deadline, report)
