"""Solving a few observations jointly, as jobs that any worker can take."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import Timeout
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.unrolling import Shape
from solverlang.learning.joint import Item, Joint
from solverlang.learning.problem import Hints, Noise, Problem
from solverlang.parallel import on_cluster, parallel_map

_WORTH_SENDING = 0.5  # seconds for a job, below which starting local workers costs more
_SHARE = 0.1  # of the time-out, for one job
_LONGEST = 30.0


def _solve(
    grammar: Grammar,
    noise: Noise,
    hints: Hints | None,
    settings: Settings,
    depth: int,
    seconds: float,
    items: list[Item],
) -> Any:
    """The program as JSON, or None. Nothing is kept, so it is the same in any process."""
    deadline, rows = Deadline(seconds), [item.row for item in items]
    observations, given = [row.observation for row in rows], [row.given for row in rows]
    problem = Problem(grammar, observations, given, noise, hints, settings)
    try:
        joint = Joint(problem, (Shape(grammar, problem.input_names), depth), deadline)
        program = joint.solve(items, deadline).program
    except Timeout:
        return None
    return None if program is None else program.to_json()


class Subsets:
    """Jobs run here until one proves slow, and then on the executor. A cluster gets them all."""

    def __init__(self, problem: Problem, depth: int, deadline: Deadline) -> None:
        self.problem, self.depth, self.deadline = problem, depth, deadline
        self._sending, self._sendable = on_cluster(), True

    def solve(self, jobs: Sequence[list[Item]], longest: float = math.inf) -> Iterator[Program]:
        """The best program for each job that has one, in order."""
        problem, done = self.problem, 0
        hints = problem.hints and Hints(problem.hints.candidates)
        seconds = min(self.deadline.seconds * _SHARE, _LONGEST, longest, self.deadline.remaining)
        solve = partial(
            _solve, problem.grammar, problem.noise, hints, problem.settings, self.depth, seconds
        )
        while done < len(jobs):
            self.deadline.check()
            began = time.monotonic()
            if self._sending and self._sendable:
                from solverlang.shipping import Unsendable  # cloudpickle is slow to import

                try:
                    trees = list(parallel_map(solve, jobs[done:], timeout=self.deadline.remaining))
                except Timeout:
                    raise Timeout(self.deadline.reason) from None
                except Unsendable:
                    if on_cluster():
                        raise
                    self._sendable = False
                    continue
            else:
                trees = [solve(jobs[done])]
                self._sending = time.monotonic() - began > _WORTH_SENDING
            done += len(trees)
            yield from (Program.from_json(tree, problem.grammar) for tree in trees if tree)
