"""`synthesize`: a program of a grammar, or the fillings of a sketch."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from solverlang.errors import SettingsError, Timeout
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.unrolling import checked_depth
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
    method: Literal["auto", "enumerate", "solver"] = "auto",
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Synthesis:
    """Find a program of a grammar, or fill the holes of a function.

    The program must give each example's output on its inputs, and `spec(program, ...)` must
    return on all values of its other parameters. A function with holes needs neither: its own
    assertions are then the goal.
    """
    settings, deadline = start(solver, timeout, unroll)
    checked_depth(depth)
    if method not in ("auto", "enumerate", "solver"):
        raise SettingsError(f"method must be 'auto', 'enumerate' or 'solver', not {method!r}")
    goal = Goal(read_examples(examples), spec)
    with progress("synthesizing") as report:
        try:
            if isinstance(target, Grammar):
                from solverlang.synthesis.grammars import GrammarTask

                return GrammarTask(target, goal, depth, settings, deadline, report).solve(method)
            goal = goal if goal.examples or spec else Goal.of_own_assertions(target)
            attempt = Attempt(goal, lambda _: target, settings, deadline)
            return attempt.solve(
                lambda model: Completed(target, attempt.holes, model), deadline, report
            )
        except Timeout as error:
            return Synthesis(Status.UNKNOWN, str(error))
