"""`learn`: the program and inputs that describe the observations in the fewest bits."""

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, get_args

from solverlang.errors import InputError, SettingsError, Timeout
from solverlang.files import FilePath
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.unrolling import Shape, checked_depth
from solverlang.learning import separate
from solverlang.learning.cascade import Cascade
from solverlang.learning.joint import Joint, Solved
from solverlang.learning.journal import Journal
from solverlang.learning.problem import Hints, Inputs, Noise, Problem
from solverlang.learning.results import Fit, Milestone
from solverlang.learning.scoring import per_observation
from solverlang.learning.search import Search
from solverlang.progress import progress
from solverlang.queries.query import start
from solverlang.queries.results import Status

Method = Literal["auto", "enumerate", "joint", "alternate", "ransac", "separate", "cascade"]
_PROVE_AT_ONCE, _PROVE_PATIENTLY, _TRY_TO_PROVE = 5, 12, 100  # distinct observations
_BRIEF_PROOF = 3.0  # seconds
_BRIEF_LISTING = (1.0, 10.0)  # seconds, with unknown inputs and with given ones
_RESTARTS, _RANSAC_ROUNDS = 6, 12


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
    observation, at no cost. `subset` and `rounds` size the random subsets that "ransac" solves
    and that "alternate" starts from.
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
    if method == "separate" or (method == "auto" and separate.suits(problem)):
        from solverlang.learning.separate.entry import learn_separately  # numpy is slow to import

        return learn_separately(problem, depth, deadline)
    if method == "cascade" or (method == "auto" and isinstance(grammar, Cascade)):
        from solverlang.learning.induction import induce

        with progress("learning") as report:
            journal = Journal(problem, report, on_better, checkpoint, [])
            return induce(problem, deadline, journal)
    shape = Shape(grammar, problem.input_names)
    if depth is not None and depth < shape.shallowest:
        return _fit(
            problem,
            None,
            Solved(
                Status.IMPOSSIBLE, reason=f"the shallowest program has depth {shape.shallowest}"
            ),
            depth,
        )
    with progress("learning") as report:
        search = Search(problem, deadline, report)
        proved = ""
        try:
            if method in ("auto", "enumerate") and _listed(
                search, shape, depth, method == "enumerate"
            ):
                return _fit(problem, search, Solved(Status.OPTIMAL), depth)
            if method == "enumerate":
                return _fit(
                    problem,
                    search,
                    Solved(
                        Status.UNKNOWN,
                        reason="not every program was listed and scored on every row",
                    ),
                    depth,
                )
            for level in itertools.count(shape.shallowest) if depth is None else [depth]:
                if depth is None and not shape.fits(level):
                    outcome = Solved(
                        Status.UNKNOWN,
                        reason=f"programs of depth {level} are too many to unroll{proved}",
                    )
                    break
                outcome = _at_depth(
                    search, Joint(problem, (shape, level), deadline), method, subset, rounds, seed
                )
                best = (
                    search.best.bits
                    if search.best and not search.best.unexplained
                    else float("inf")
                )
                if (
                    depth is not None
                    or shape.least_bits_beyond(level) + problem.least_input_bits >= best
                ):
                    break
                deadline.check()
                if outcome.status in (Status.OPTIMAL, Status.IMPOSSIBLE):
                    proved = (
                        f" (no program up to depth {level} is better; depth= bounds the search)"
                    )
        except Timeout as error:
            outcome = Solved(Status.UNKNOWN, reason=f"{error}{proved}")
    return _fit(problem, search, outcome, depth)


def _listed(search: Search, shape: Shape, depth: int | None, only: bool) -> bool:
    """Let enumeration go first where it applies. True if it proves the search's best optimal."""
    problem, deadline = search.problem, search.deadline
    if problem.hints is None and problem.all_options is not None:
        from solverlang.learning.enumerative import Listing  # numpy is slow to import

        if (listing := Listing(search, shape, depth)).applies:
            share = (
                deadline.remaining / 2
                if depth is None
                else min(deadline.remaining / 4, _BRIEF_LISTING[not problem.unknown])
            )
            try:
                return listing.run(deadline if only else deadline.within(share))
            except Timeout:
                deadline.check()
                return False
    if only:
        raise SettingsError(
            "method='enumerate' needs inputs that are given or have at most 128 values, and no "
            "hints"
        )
    return False


def _at_depth(
    search: Search, joint: Joint, method: Method, subset: int, rounds: int | None, seed: int
) -> Solved:
    problem, deadline, generator = search.problem, search.deadline, random.Random(seed)
    count = len(problem.rows)
    if method == "joint" or (method == "auto" and count <= _PROVE_AT_ONCE):
        return search.jointly(joint, deadline)
    if method == "ransac":
        for _ in range(rounds or _RANSAC_ROUNDS):
            search.sample(joint, generator, subset)
        return Solved(Status.UNKNOWN, reason="RANSAC proves nothing about other programs")
    guided = problem.hints is not None or not problem.unknown
    if guided:
        search.alternate(joint, None)
    for _ in range(rounds or (0 if guided else _RESTARTS if count > _PROVE_PATIENTLY else 1)):
        if (first := search.sample(joint, generator, subset)) is not None:
            search.alternate(joint, first)
    unproved = Solved(
        Status.UNKNOWN, reason="alternation finds a local optimum; method='joint' looks for a proof"
    )
    if method == "alternate" or (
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
