"""Solving a SyGuS file, and checking the answer's text before it is given."""

import sys
from typing import NamedTuple

from solverlang.grammar.program import Program
from solverlang.progress import progress
from solverlang.queries.query import start
from solverlang.queries.results import Status
from solverlang.synthesis import strategy
from solverlang.synthesis.formulas import Specification
from solverlang.synthesis.goals import Example, Goal
from solverlang.synthesis.sygus.reading import File
from solverlang.terms.sexpressions import MOST_NESTING


class Answer(NamedTuple):
    """`text` is what cvc5 would print: the definitions, "infeasible" or "fail"."""

    status: Status
    text: str
    method: str = ""
    reason: str = ""
    programs: tuple[Program, ...] = ()


def solve(text: str, *, solver: str | None = None, timeout: float | None = None) -> Answer:
    """Solve the text of a SyGuS file. Raises InputError, naming the line, if it cannot be read."""
    settings, deadline = start(solver, timeout, None)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 10 * MOST_NESTING))
    try:
        file = File(text)
        spec = Specification(file.formula, file.unknowns, settings)
        with progress("synthesizing") as report:
            methods = strategy.FromFormula(spec, None, deadline, False, report)
            examples = spec.examples()
            goal = Goal([Example(*example) for example in examples or ()], None)
            if goal.contradiction():
                return Answer(Status.IMPOSSIBLE, "infeasible")
            points = examples and strategy.example_points(
                file.unknowns[0].shape, examples, None, settings
            )
            if points:
                enumeration = strategy.from_examples(points, deadline, False, report)
                plan = strategy.enumeration_plan(
                    enumeration, methods.by_solver, lambda: points.space
                )
            else:
                plan = methods.plan()
            outcome = strategy.first_settled(plan, deadline)
        if not outcome.programs:
            abridged = any(function.abridged for function in file.functions)
            return (
                Answer(Status.IMPOSSIBLE, "infeasible")
                if outcome.proved and not file.divides and not abridged
                else Answer(Status.UNKNOWN, "fail", reason=outcome.reason)
            )
        goal.confirm(outcome.programs[0])
        lines = [
            f.definition(program)
            for f, program in zip(file.functions, outcome.programs, strict=True)
        ]
        return Answer(
            Status.FOUND,
            "\n".join(["(", *lines, ")"]),
            outcome.method,
            programs=tuple(outcome.programs),
        )
    finally:
        sys.setrecursionlimit(limit)
