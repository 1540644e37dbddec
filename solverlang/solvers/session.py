"""Incremental solving with deadlines, over one worker or a race of several."""

import contextlib
import math
import select
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from solverlang.config import LOCAL, current_settings
from solverlang.deadline import Deadline
from solverlang.errors import SolverError
from solverlang.solvers import process, registry
from solverlang.solvers.choice import Goal, Plan, choose
from solverlang.solvers.theories import Census, Theory
from solverlang.solvers.worker import Reply, Request
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Model, conjuncts
from solverlang.terms.semantics import LAST_CHARACTER
from solverlang.terms.sorts import ATOM, STRING
from solverlang.terms.term import FALSE, Row, Term, flatten, postorder

if TYPE_CHECKING:
    from solverlang.solvers.remote import Remote

_LONGEST_WAIT = 3600.0
_OPTIMISERS_SHARE = 0.7  # of its time, which leaves enough to start up and hand over its best
_HEAD_START = 0.5  # seconds for a portfolio's first solver, before the rest go to a cluster


class Answer(NamedTuple):
    """What a solver said. `decided` is False after a time-out or if every solver gave up.

    For a check, `model` is None if there is none. For an optimisation it is the best found,
    and `decided` says that it is proved best.
    """

    decided: bool
    model: Model | None = None
    core: Sequence[Term] = ()
    reason: str = ""

    @property
    def unsat(self) -> bool:
        return self.decided and self.model is None


class _Channel:
    """One worker, and how much of the session it has been sent."""

    def __init__(self, plan: Plan, remote: "Remote | None" = None) -> None:
        self.plan, self.worker = plan, remote or process.acquire(plan.solver)
        self.rows = self.assertions = 0
        self.busy = False

    def close(self) -> None:
        if self.busy or not isinstance(self.worker, process.Worker):
            self.worker.kill()
        else:
            process.release(self.worker, self.plan.solver)


class Session:
    """A growing set of assertions. Close it, or use it in a `with` block."""

    def __init__(self, solver: str, assertions: Iterable[Term] = ()) -> None:
        registry.validate(solver)
        self.solver = solver
        self.used = ""  # the solver that gave the last answer
        self._census = Census()
        self._numbers: dict[Term, int] = {}
        self._rows: list[Row] = []
        self._assertions: dict[Term, None] = {}
        self._variables: dict[Any, Term] = {}
        self._atoms: dict[Any, int] = {}
        self._channels: dict[str, _Channel] = {}
        self._given_up: set[str] = set()
        self.add(*assertions)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._channels:
            self._channels.popitem()[1].close()

    def add(self, *formulas: Term) -> None:
        for formula in formulas:
            self._assertions.update(dict.fromkeys(conjuncts(formula)))

    def check(self, deadline: Deadline, assumptions: Sequence[Term] = ()) -> Answer:
        """A model of the assertions and the assumptions, or a core of the assumptions."""
        if FALSE in assumptions:
            return Answer(True, core=[FALSE])
        assumptions = [term for term in assumptions if term.op is not CONST]
        if not self._assertions and not assumptions:
            return Answer(True, Model({}))
        return self._ask(deadline, "check", assumptions)

    def solve_horn(self, deadline: Deadline) -> Answer:
        """Meanings for the uninterpreted predicates of assertions that are Horn clauses."""
        self._census.theories.add(Theory.HORN)
        return self.check(deadline)

    def optimises(self, objective: Term) -> bool:
        """Whether the solver that would be chosen is an optimiser first of all."""
        self._number([*self._assertions, objective])
        return choose(self.solver, self._census, "minimize")[0].solver == "highs"

    def suggest_minimum(self, deadline: Deadline, objective: Term) -> Answer:
        """Ask the solver's own optimiser. The model is `decided` only if that proves it best.

        This and `minimize_weight` leave the solver's state changed: close the session next.
        """
        return self._ask(deadline, "minimize", [objective])

    def minimize_weight(
        self,
        deadline: Deadline,
        penalties: dict[Term, int],
        on_better: Callable[[Model], None] = lambda _: None,
    ) -> Answer:
        """The model in which the penalties that hold have the least total weight."""
        return self._ask(deadline, "soft", list(penalties), list(penalties.values()), on_better)

    def _number(self, roots: Sequence[Term]) -> list[int]:
        new = postorder(roots, self._numbers)
        self._census.update(new)
        self._variables.update({term.value.key: term for term in new if term.op is VAR})
        for op, links, value in flatten(new, self._numbers):
            # Atoms are the user's own objects, which a worker could not unpickle.
            if links is STRING and max(value, default="") >= chr(LAST_CHARACTER):
                raise SolverError(
                    f"{value!r:.40} has a character past those that solvers know (U+2FFFE)"
                )
            if links is ATOM:
                value = self._code(value)
            elif op is VAR and value.sort is ATOM:
                value = value._replace(domain=tuple(map(self._code, value.domain)))
            self._rows.append((op, links, value))
        return [self._numbers[root] for root in roots]

    def _code(self, atom: Any) -> int:
        return self._atoms.setdefault(atom, len(self._atoms))

    def _model(self, sent: Any) -> Model:
        atoms = list(self._atoms)
        values = {self._variables[key]: value for key, value in sent[0].items()}
        decoded = {name: atoms[v] if name.sort is ATOM else v for name, v in values.items()}
        return Model(decoded, sent[1])

    def _start(self, plan: Plan, request: Request, deadline: Deadline) -> _Channel:
        channel = self._channels.get(plan.solver)
        if channel is not None and (
            channel.plan[:3] != plan[:3] or plan.remote or channel.plan.remote
        ):
            self._channels.pop(plan.solver).close()
            channel = None
        if channel is None:
            request = request._replace(plan=plan, backend=registry.reference(plan.solver))
            remote = None
            if plan.remote:
                from solverlang.solvers.remote import Remote

                remote = Remote(request._replace(rows=list(request.rows)), deadline)
            channel = self._channels[plan.solver] = _Channel(plan, remote)
        rows, assertions = request.rows, request.assertions
        request = request._replace(
            rows=rows[channel.rows :], assertions=assertions[channel.assertions :]
        )
        channel.rows, channel.assertions, channel.busy = len(rows), len(assertions), True
        # If the pipe breaks, either time is up or reading the reply finds that the worker has died.
        with contextlib.suppress(BrokenPipeError):
            if isinstance(channel.worker, process.Worker):
                process.send(channel.worker.requests, request, deadline)
        return channel

    def _receive(self, channel: _Channel) -> Reply:
        try:
            reply: Reply = process.receive(channel.worker.replies)
        except EOFError:
            return Reply("error", f"it crashed ({channel.worker.kill()})")
        channel.busy = reply.kind in ("better", "error")
        return reply

    def _ask(
        self,
        deadline: Deadline,
        goal: Goal,
        operands: Sequence[Term],
        weights: Sequence[int] = (),
        on_better: Callable[[Model], None] = lambda _: None,
    ) -> Answer:
        if FALSE in self._assertions:
            return Answer(True)
        asserted, numbers = self._number(list(self._assertions)), self._number(operands)
        seconds = _OPTIMISERS_SHARE * deadline.remaining
        request = Request(None, "", self._rows, asserted, goal, numbers, list(weights), seconds)
        plans = choose(self.solver, self._census, goal)
        plans.sort(key=lambda plan: plan.solver in self._given_up)
        if self.solver == "portfolio" and current_settings().executor != LOCAL:
            rivals = [p._replace(delay=max(p.delay, _HEAD_START), remote=True) for p in plans[1:]]
            plans = [plans[0]._replace(delay=0.0), *rivals]
        best: Model | None = None
        least = math.inf
        failures: list[tuple[str, Reply]] = []
        try:
            for channel, reply in self._race(plans, request, deadline):
                self.used = channel.plan.solver
                if reply.kind in ("unknown", "error"):
                    failures.append((self.used, reply))
                    self._given_up.add(self.used)
                    self._channels.pop(self.used).close()
                elif reply.kind == "better":
                    model = self._model(reply.detail)
                    weight = sum(
                        w for term, w in zip(operands, weights, strict=True) if model[term]
                    )
                    if weight < least:
                        best, least = model, weight
                        on_better(model)
                elif reply.kind == "unsat":
                    return Answer(True, core=[operands[index] for index in reply.detail or ()])
                else:
                    best = best if reply.detail is None else self._model(reply.detail)
                    return Answer(goal == "check" or reply.kind == "optimal", best)
        finally:
            for name in [name for name, channel in self._channels.items() if channel.busy]:
                self._channels.pop(name).close()
        if len(failures) < len(plans):
            return Answer(False, best, reason=deadline.reason)
        reasons = "; ".join(f"{name}: {reply.detail}" for name, reply in failures)
        if all(reply.kind == "error" for _, reply in failures):
            raise SolverError(f"the solver failed, so try another with solver= ({reasons})")
        return Answer(False, best, reason=f"the solver gave up ({reasons})")

    def _race(
        self, plans: list[Plan], request: Request, deadline: Deadline
    ) -> Iterable[tuple[_Channel, Reply]]:
        """Replies as they come, until time is up or every plan has had its last word."""
        waiting, began = list(plans), time.monotonic()
        running: dict[int, _Channel] = {}
        while (waiting or running) and not deadline.expired:
            next_start = began + waiting[0].delay - time.monotonic() if waiting else math.inf
            if not running or next_start <= 0:
                channel = self._start(waiting.pop(0), request, deadline)
                running[channel.worker.replies.fileno()] = channel
                continue
            poll = select.poll()
            for descriptor in running:
                poll.register(descriptor, select.POLLIN)
            for descriptor, _ in poll.poll(
                1000 * min(deadline.remaining, next_start, _LONGEST_WAIT)
            ):
                channel = running[descriptor]
                reply = self._receive(channel)
                if reply.kind != "better":
                    del running[descriptor]
                yield channel, reply


def check(solver: str, deadline: Deadline, *formulas: Term) -> Answer:
    """One check in a session of its own, which lets the solver preprocess the whole problem."""
    with Session(solver, formulas) as session:
        return session.check(deadline)
