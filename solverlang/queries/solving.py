"""`solve`, `solutions` and `Problem`: inputs on which functions return."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import SolverlangError, Timeout
from solverlang.queries.query import Query, depths, start, unexplored_reason
from solverlang.queries.results import Solution, Status
from solverlang.solvers.session import Answer, Session
from solverlang.terms.build import not_, or_
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import BOOL
from solverlang.terms.term import Term, variable
from solverlang.tracer.lines import Line
from solverlang.tracer.running import Run
from solverlang.types.decoding import Decoder, canonical

Function = Callable[..., Any]


class Problem:
    """Constraints that are added and withdrawn between solves, which the solver learns from.

    Each constraint is a function. Parameters of the same name are the same unknown, and need an
    annotation only where they first appear.
    """

    def __init__(
        self,
        function: Function,
        *,
        solver: str | None = None,
        timeout: float | None = None,
        unroll: int | None = None,
    ) -> None:
        self._begin(Query(function, *start(solver, timeout, unroll)))

    def _begin(self, query: Query) -> Self:
        query.reject_predicate()
        query.raise_mistakes()
        self._query, self._inputs = query, [dict(query.inputs)]
        self._parts: list[tuple[Function, Run]] = [(query.function, query.run)]
        self._session = Session(query.settings.solver, [query.run.finished])
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the solver. A later `solve` starts a new one."""
        if hasattr(self, "_session"):
            self._session.close()

    __del__ = close

    def _restart_clock(self) -> None:
        self._query.deadline = Deadline(self._query.settings.timeout)

    def push(self, function: Function) -> None:
        """Add a constraint."""
        self._restart_clock()
        try:
            run = self._query.trace(function)
            self._query.reject_predicate(function, run)
            self._query.raise_mistakes(function, run)
        except BaseException:
            self._query.inputs = dict(self._inputs[-1])
            raise
        self._parts.append((function, run))
        self._inputs.append(dict(self._query.inputs))

    def pop(self) -> None:
        """Withdraw the constraint that was pushed last."""
        if len(self._parts) == 1:
            raise SolverlangError("there is no pushed constraint to pop")
        self._parts.pop()
        self._inputs.pop()
        self._query.inputs = dict(self._inputs[-1])

    def solve(self) -> Solution:
        """Values that satisfy all the constraints. Each call has the whole time-out."""
        self._restart_clock()
        return self._next([])[0]

    def _next(self, blocked: list[Term]) -> tuple[Solution, Model | None]:
        query, parts = self._query, list(self._parts)
        answer = self._session.check(query.deadline, [run.finished for _, run in parts[1:]])
        if answer.model is not None:
            for function, run in parts:
                query.confirm_solution(answer.model, function, run)
            result = Solution(Status.SAT)
            result.values = query.values(answer.model)
            return result, answer.model
        still_open = [or_(run.finished, run.unexplored) for _, run in parts]

        def ask(reach: Term) -> Answer:
            return query.ask(reach, *still_open, *blocked)

        reasons = (unexplored_reason(run, ask) for _, run in parts)
        if reason := answer.reason or next(filter(None, reasons), ""):
            return Solution(Status.UNKNOWN, reason), None
        result = Solution(Status.UNSAT)
        result.find_core = lambda: _core([function for function, _ in parts], query.settings)
        return result, None


def _core(functions: list[Function], settings: Settings) -> list[Line]:
    """Trace again with a switch on each asserting line, and drop the lines that are not needed."""
    switches: dict[Line, Term] = {}

    def switch(line: Line) -> Term:
        return switches.get(line) or switches.setdefault(line, variable("switch", BOOL))

    query = Query(functions[0], settings, Deadline(settings.timeout), switch=switch)
    runs = [query.run, *[query.trace(function, switch=switch) for function in functions[1:]]]
    with Session(settings.solver, [or_(run.finished, run.unexplored) for run in runs]) as session:
        needed = list(switches.values())
        for candidate in list(needed):
            if candidate in needed:
                answer = session.check(
                    query.deadline, [term for term in needed if term is not candidate]
                )
                if not answer.decided:
                    raise Timeout(f"no minimal core was found: {answer.reason}")
                needed = list(answer.core) if answer.unsat else needed
    lines = [line for line, term in switches.items() if term in needed]
    return sorted(
        lines
        or {
            e.line
            for run in runs
            for e in run.endings.raised + run.endings.excluded
            if e.line not in switches
        }
    )


def solve(
    function: Function,
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Solution:
    """Find inputs on which the function returns: its assertions and assumptions all hold."""
    settings, deadline = start(solver, timeout, unroll)
    for hooks in depths():
        try:
            query = Query(function, settings, deadline, **hooks)
        except Timeout as error:
            return Solution(Status.UNKNOWN, f"while tracing, {error}")
        with Problem.__new__(Problem)._begin(query) as problem:
            result = problem._next([])[0]
        if result.status is not Status.UNKNOWN or not query.run.endings.cut_short:
            break
    return result


def solutions(
    function: Function,
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Every solution, once each. The time-out is for each one, and raises `Timeout`.

    The iteration ends without an error only when it is proved that there are no more.
    """
    with Problem(function, solver=solver, timeout=timeout, unroll=unroll) as problem:
        inputs = problem._query.inputs
        blocked: list[Term] = []
        listed: set[object] = set()
        while True:
            result, model = problem._next(blocked)
            if model is None or result.values is None:
                break
            decoder = Decoder(model)
            for value in inputs.values():
                decoder(value)
            if decoder.met_function:
                raise SolverlangError(
                    "the solutions for an unknown function cannot be listed; use sl.solve"
                )
            blocked.append(not_(decoder.agreement()))
            problem._session.add(blocked[-1])
            key = canonical(result.values) if decoder.met_table else len(blocked)
            if key not in listed:
                listed.add(key)
                yield result.values
            problem._restart_clock()
        if result.status is Status.UNKNOWN:
            raise Timeout(f"there may be more solutions: {result.reason}")
