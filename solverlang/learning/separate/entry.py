"""What `learn` and `explain` call."""

import math

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import SettingsError, Timeout
from solverlang.grammar.program import Program
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Problem
from solverlang.learning.results import Explanation, Fit
from solverlang.learning.scoring import per_observation
from solverlang.learning.separate.beam import BeamSearch
from solverlang.learning.separate.stepwise import Stepwise
from solverlang.learning.separate.unknowns import Found
from solverlang.learning.separate.whole import WholeSearch
from solverlang.queries.results import Status


def _search(problem: Problem, deadline: Deadline) -> BeamSearch | WholeSearch:
    if problem.hints is not None:
        raise SettingsError("method='separate' fits the inputs itself, and takes no hints")
    if isinstance(problem.noise, Stepwise):
        return BeamSearch(problem, problem.noise, deadline)
    return WholeSearch(problem, deadline)


def learn_separately(
    problem: Problem, depth: int | None, deadline: Deadline, journal: Journal
) -> Fit:
    fit = Fit(Status.UNKNOWN)
    fit.depth = depth

    def keep(found: Found) -> None:
        explanations = per_observation(problem, found.explanations)
        bits = found.program.bits + math.fsum([explanation.bits for explanation in explanations])
        if bits < fit.bits:
            fit.status, fit.bits = Status.FEASIBLE, bits
            fit.program, fit.explanations = found.program, explanations
            journal.record(found.program, bits)

    with np.errstate(all="ignore"):
        try:
            fit.reason = _search(problem, deadline).run(depth or math.inf, keep)
        except Timeout as error:
            fit.reason = str(error)
    return fit


def explain_separately(problem: Problem, program: Program, deadline: Deadline) -> list[Explanation]:
    search = _search(problem, deadline)
    with np.errstate(all="ignore"):
        return list(per_observation(problem, [search.explain(program, r) for r in problem.rows]))
