"""Learning a cascade: add the step that saves the most bits, revise the others, and repeat.

Changes are proposed by a working set of badly explained rows, and their tests are fitted on a
sample. A step is kept only for what it saves on all the rows; those on which it does worse than
expected join the sample. So time is linear in the data, and an outlier buys no step.
"""

import math

from solverlang.deadline import Deadline
from solverlang.errors import InputError, SettingsError, Timeout
from solverlang.learning.cascade import Cascade
from solverlang.learning.drafts import FIRST_ROUND, MOST_ROUNDS, RULED_OUT, Draft
from solverlang.learning.growth import Growth
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Problem
from solverlang.learning.results import Explanation, Fit
from solverlang.learning.revision import revise
from solverlang.learning.scoring import noise_bits, per_observation
from solverlang.queries.results import Status
from solverlang.tracer.primitives import metering


def induce(problem: Problem, depth: int | None, deadline: Deadline, journal: Journal) -> Fit:
    grammar = problem.grammar
    if not isinstance(grammar, Cascade):
        raise SettingsError("method='cascade' needs a grammar that was made by sl.Cascade")
    if depth is not None:
        raise SettingsError("method='cascade' adds steps while they pay; leave out depth=")
    if missing := list(problem.unknown):
        raise InputError(
            f"a cascade is learned from given inputs; add {', '.join(missing)} to inputs="
        )
    saved, reason = journal.saved, "steps are added greedily, which finds a local optimum"
    program = (saved.program if saved else problem.start) or grammar.assemble([])
    done, finished = saved.counters if saved else (0, False)
    with metering() as meter:
        induction = None
        try:
            induction = Draft(problem, grammar, deadline, meter)
            induction.adopt(program)
            while not finished and done < MOST_ROUNDS:
                _note(induction, journal)
                finished, done = _round(induction, journal, cautious=not done), done + 1
                journal.save(
                    grammar.assemble(induction.public(induction.steps)), [done, int(finished)]
                )
            induction.gather()
        except Timeout as error:
            reason = str(error)
        steps = grammar.steps(program)
        if induction is not None and induction.noise:
            steps = induction.public(induction.steps)
        run = grammar.runner(steps)
        noises = [noise_bits(problem, row, run, row.given, meter) for row in problem.rows]
    if math.inf in noises:
        left = f"the best cascade found leaves {noises.count(math.inf):,} observations unexplained"
        return Fit(Status.UNKNOWN, f"{left}; let the noise model price a wrong output ({reason})")
    fit = Fit(Status.FEASIBLE, reason)
    fit.program = grammar.assemble(steps)
    fit.explanations = per_observation(problem, [Explanation({}, 0.0, bits) for bits in noises])
    fit.bits = fit.program.bits + math.fsum([found.bits for found in fit.explanations])
    journal.record(fit.program, fit.bits)
    return fit


def _note(induction: Draft, journal: Journal) -> None:
    if max(induction.noise) < RULED_OUT:
        program = induction.grammar.assemble(induction.public(induction.steps))
        journal.record(program, program.bits + math.fsum(induction.noise))


def _round(induction: Draft, journal: Journal, cautious: bool) -> bool:
    """Grow by as many steps as there are, then revise. True if that leaves nothing to try."""
    growth, room = Growth(induction, cautious), max(FIRST_ROUND, len(induction.steps))
    added, before = 0, len(induction.steps)
    for added, _ in enumerate(growth.steps(), 1):
        if added & (added - 1) == 0:  # assembling each time would be quadratic
            _note(induction, journal)
        if added == room:
            break
    revised = (added or cautious) and revise(induction, growth.support, growth.weight)
    return not cautious and added < room and not (len(induction.steps) > before and revised)
