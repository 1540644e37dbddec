"""`learn`: the program and inputs that describe the observations in the fewest bits."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal, get_args

from solverlang.deadline import Deadline
from solverlang.errors import InputError, SettingsError, Timeout
from solverlang.files import FilePath
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.unrolling import Shape, checked_depth
from solverlang.learning import separate
from solverlang.learning.cascade import Cascade
from solverlang.learning.hybrid import hybrid, ransac
from solverlang.learning.joint import Joint, Solved
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Hints, Inputs, Noise, Problem
from solverlang.learning.results import Fit, Milestone
from solverlang.learning.scoring import per_observation
from solverlang.learning.search import Search
from solverlang.progress import progress
from solverlang.queries.query import start
from solverlang.queries.results import Status

Method = Literal["auto", "enumerate", "joint", "hybrid", "ransac", "separate", "cascade"]
_PROVE_AT_ONCE, _PROVE_PATIENTLY, _TRY_TO_PROVE = 5, 12, 100  # distinct observations
_MOST_LISTED_INPUTS = 128
_BRIEF_COUNT = (20_000, 200_000)  # programs, with unknown inputs and with given ones
_BRIEF_PROOF, _POLISH = 3.0, 0.5  # seconds
_BRIEF_LISTING = (1.0, 10.0)  # seconds, with unknown inputs and with given ones


def learn(
    grammar: Grammar,
    observations: Iterable[Any],
    *,
    noise: Noise | None = None,
    depth: int | None = None,
    inputs: Sequence[Inputs] | None = None,
    hints: Hints | None = None,
    method: Method = "auto",
    subset: int = 4,
    rounds: int | None = None,
    seed: int = 0,
    checkpoint: FilePath | None = None,
    on_better: Callable[[Milestone], object] | None = None,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Fit:
    """Minimise the bits of the program, of each observation's inputs, and of the noise.

    `noise(output, observed)` pays with `sl.cost` and rules out with `sl.assume`; without it,
    outputs must equal the observations. `inputs` gives those inputs that are known, one dict an
    observation, at no cost. `subset` and `rounds` size the random subsets that "hybrid" and
    "ransac" solve. A search is kept in the file `checkpoint`, and resumes from it if it exists.
    `on_better` is called with each best program so far.
    """
    settings, deadline = start(solver, timeout, unroll)
    checked_depth(depth)
    if method not in get_args(Method):
        raise SettingsError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    if subset < 1 or (rounds is not None and rounds < 1):
        raise SettingsError("subset and rounds must be at least 1")
    problem = Problem(grammar, observations, inputs, noise, hints, settings, seed)
    if not problem.rows:
        raise InputError("there are no observations to learn from")
    with progress("learning") as report:
        options = method, depth, subset, rounds, seed
        journal = Journal(problem, report, on_better, checkpoint, options)
        if method == "cascade" or (method == "auto" and isinstance(grammar, Cascade)):
            from solverlang.learning.induction import induce  # numpy is slow to import

            fit = induce(problem, depth, deadline, journal)
        elif method == "separate" or (method == "auto" and separate.suits(problem)):
            from solverlang.learning.separate.entry import learn_separately

            if checkpoint is not None:
                raise SettingsError("method='separate', for real-valued inputs, has no checkpoint")
            fit = learn_separately(problem, depth, deadline, journal)
        else:
            fit = _searched(Search(problem, deadline, journal), *options)
    fit.history = tuple(journal.history)
    return fit


def _searched(
    search: Search, method: Method, depth: int | None, subset: int, rounds: int | None, seed: int
) -> Fit:
    problem, deadline = search.problem, search.deadline
    shape, saved = (
        Shape(problem.grammar, problem.input_names),
        search.journal and search.journal.saved,
    )
    if depth is not None and depth < shape.shallowest:
        reason = f"the shallowest program has depth {shape.shallowest}"
        return _fit(problem, None, Solved(Status.IMPOSSIBLE, reason=reason), depth)
    if problem.start and depth is not None and problem.start.depth > depth:
        raise SettingsError(f"the hinted start has depth {problem.start.depth}; raise depth=")
    proved = ""
    try:
        if first := (saved.program if saved else problem.start):
            search.score(first)
        listing = method == "enumerate" or (method == "auto" and not saved)
        if listing and not problem.unknown and problem.has_open_holes:
            from solverlang.learning.consensus import offer_consensus  # numpy is slow to import

            offer_consensus(search, shape, depth)
        if listing and _listed(search, shape, depth, method == "enumerate"):
            return _fit(problem, search, Solved(Status.OPTIMAL), depth)
        if method == "enumerate":
            reason = "not every program was listed and scored on every row"
            return _fit(problem, search, Solved(Status.UNKNOWN, reason=reason), depth)
        shallowest = saved.counters[0] if saved else shape.shallowest
        for level in itertools.count(shallowest) if depth is None else [depth]:
            if depth is None and not shape.fits(level):
                reason = f"programs of depth {level} are too many to unroll{proved}"
                outcome = Solved(Status.UNKNOWN, reason=reason)
                break
            joint = Joint(problem, (shape, level), deadline)
            outcome = _at_depth(search, joint, method, level, subset, rounds, seed)
            best = search.best.bits if search.best and not search.best.unexplained else math.inf
            if (
                depth is not None
                or shape.least_bits_beyond(level) + problem.least_input_bits >= best
            ):
                break
            deadline.check()
            if outcome.status in (Status.OPTIMAL, Status.IMPOSSIBLE):
                proved = f" (no program up to depth {level} is better; depth= bounds the search)"
    except Timeout as error:
        outcome = Solved(Status.UNKNOWN, reason=f"{error}{proved}")
    if deadline.expired and search.best is not None and problem.unknown:
        # A solver that was cut short leaves inputs that are not the best for its program.
        search.deadline = Deadline(min(_POLISH, deadline.seconds / 10))
        with suppress(Timeout):
            search.score(search.best.program)
    return _fit(problem, search, outcome, depth)


def _listed(search: Search, shape: Shape, depth: int | None, only: bool) -> bool:
    """Let enumeration go first where it applies. True if it proves the search's best optimal."""
    problem, deadline = search.problem, search.deadline
    if problem.hints is not None or not 0 < len(problem.all_options or ()) <= _MOST_LISTED_INPUTS:
        if only:
            raise SettingsError(
                "method='enumerate' needs inputs that are given or have at most "
                f"{_MOST_LISTED_INPUTS} values, and no hints"
            )
        return False
    from solverlang.learning.enumerative import Listing  # numpy is slow to import

    listing, half = Listing(search, shape, depth), deadline.within(deadline.remaining / 2)
    given, count = not problem.unknown, len(problem.rows)
    brief = deadline.within(min(deadline.remaining / 4, _BRIEF_LISTING[given]))
    try:
        if only:
            return listing.run(deadline, deadline)
        if count > _TRY_TO_PROVE and not listing.whole:
            # A count, and not the clock, ends a search that must be repeatable.
            return listing.run(half, half, _BRIEF_COUNT[given])
        first = half if depth is None else brief
        return listing.run(first, half if count > _PROVE_PATIENTLY else first)
    except Timeout:
        deadline.check()
        return False


def _at_depth(
    search: Search,
    joint: Joint,
    method: Method,
    depth: int,
    subset: int,
    rounds: int | None,
    seed: int,
) -> Solved:
    deadline, count = search.deadline, len(search.problem.rows)
    if method == "joint" or (method == "auto" and count <= _PROVE_AT_ONCE):
        return search.jointly(joint, deadline)
    if method == "ransac":
        ransac(search, depth, subset, rounds, seed)
        return Solved(Status.UNKNOWN, reason="RANSAC proves nothing about other programs")
    brief = method == "auto" and count <= _PROVE_PATIENTLY
    if brief and not search.problem.guided:  # a proof often comes sooner than the hybrid's rounds
        with suppress(Timeout):
            solved = search.jointly(
                joint, deadline.within(min(_BRIEF_PROOF, deadline.remaining / 4))
            )
            if solved.status in (Status.OPTIMAL, Status.IMPOSSIBLE):
                return solved
    hybrid(search, joint, depth, subset, rounds or (1 if brief else None), seed)
    unproved = Solved(
        Status.UNKNOWN, reason="the hybrid finds a local optimum; method='joint' looks for a proof"
    )
    if method == "hybrid" or (
        count > _TRY_TO_PROVE and search.best is not None and not search.best.unexplained
    ):
        return unproved
    patient = count <= _PROVE_PATIENTLY or search.best is None or search.best.unexplained
    try:
        solved = search.jointly(joint, deadline if patient else deadline.within(_BRIEF_PROOF))
    except Timeout:
        deadline.check()
        return unproved
    return solved if patient or not solved.reason else unproved


def _fit(problem: Problem, search: Search | None, outcome: Solved, depth: int | None) -> Fit:
    best = search.best if search and search.best and not search.best.unexplained else None
    proved = outcome.status in (Status.OPTIMAL, Status.IMPOSSIBLE)
    if proved and not problem.exhaustive and search is not None:
        proved, outcome = (
            False,
            outcome._replace(
                reason="only the hinted inputs were tried, and the hints are not marked complete"
            ),
        )
    if best is None:
        fit = Fit(Status.IMPOSSIBLE if proved else Status.UNKNOWN, outcome.reason)
    else:
        fit = Fit(Status.OPTIMAL if proved else Status.FEASIBLE, outcome.reason)
        fit.program, fit.bits, fit.explanations = (
            best.program,
            best.bits,
            per_observation(problem, best.explanations),
        )
    fit.depth = depth
    return fit
