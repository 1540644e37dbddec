"""`verify`: does a function return on every input that its assumptions allow?"""

from collections.abc import Callable
from typing import Any

from solverlang.errors import Timeout
from solverlang.queries.query import Query, depths, disagreement, start, unexplored_reason
from solverlang.queries.results import Status, Verification
from solverlang.terms.build import not_
from solverlang.tracer.iteration import SET_ORDER
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.running import reached


def verify(
    function: Callable[..., Any],
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Verification:
    """Prove that no input makes the function fail an assertion or raise, or find one that does."""
    settings, deadline = start(solver, timeout, unroll)
    progress = ""
    for hooks in depths():
        try:
            query = Query(function, settings, deadline, **hooks)
        except Timeout as error:
            return Verification(Status.UNKNOWN, f"while tracing, {error}{progress}")
        result = _verdict(query)
        if (
            result.status is not Status.UNKNOWN
            or not query.run.endings.cut_short
            or deadline.expired
        ):
            break
        progress = (
            f" (no input fails within {hooks['shallow']} turns of "
            f"{query.run.endings.unrolled[0].line})"
        )
    if result.status is Status.UNKNOWN and query.run.endings.cut_short:
        result.reason = deadline.reason + progress
    return result


def _verdict(query: Query) -> Verification:
    query.reject_predicate()
    run = query.run
    answer = query.ask(run.failed)
    if answer.model is not None:
        outcome, values = query.replay(answer.model), query.values(answer.model)
        if outcome.error is None or isinstance(outcome.error, Excluded):
            for ending in run.endings.excluded:
                if ending.cause == SET_ORDER:
                    return Verification(
                        Status.UNKNOWN,
                        f"{ending.line}: it fails for some order of this set, though not for the "
                        "one replayed; sort the set",
                    )
            disagreement(query.function, values, "fails", outcome)
        result = Verification(Status.REFUTED)
        result.counterexample, result.error = values, outcome.error
        result.line, result.traceback = outcome.line, outcome.traceback
        return result
    if reason := answer.reason or unexplored_reason(run, query.ask):
        return Verification(Status.UNKNOWN, reason)
    if run.endings.excluded:
        allowed = query.ask(not_(reached(run.endings.excluded)))
        if allowed.unsat:
            lines = ", ".join(dict.fromkeys(str(ending.line) for ending in run.endings.excluded))
            return Verification(
                Status.UNKNOWN,
                f"the assumptions contradict each other, so nothing was checked ({lines})",
            )
        if not allowed.decided:
            return Verification(
                Status.UNKNOWN,
                f"no input fails, but none was found that the assumptions allow: {allowed.reason}",
            )
    return Verification(Status.PROVED)
