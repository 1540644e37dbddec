"""The loop inside a worker process, and the messages that it exchanges."""

import fcntl
import gc
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from solverlang.solvers import characters, encodings, process, registry
from solverlang.solvers.backend import Undecided
from solverlang.solvers.choice import Goal, Plan
from solverlang.terms.term import Row, Term, unflatten

_ENCODINGS: dict[str, Callable[[], encodings.Encoding]] = {
    "atoms": encodings.NumberedAtoms,
    "characters": characters.TextAsCharacters,
    "cases": encodings.CountersAsCases,
    "bits": encodings.IntegersAsBits,
    "signed order": lambda: encodings.BitsAsIntegers(is_signed=True),
    "unsigned order": lambda: encodings.BitsAsIntegers(is_signed=False),
}


class Request(NamedTuple):
    """Terms are numbered in the order of their rows. `plan` and `backend` open a problem."""

    plan: Plan | None
    backend: str
    rows: list[Row]
    assertions: list[int]
    goal: Goal
    operands: list[int]
    weights: list[int]
    seconds: float


class Reply(NamedTuple):
    """The kind "better" is a model on the way to an optimum; the others end a request."""

    kind: Literal["sat", "unsat", "unknown", "optimal", "better", "error"]
    detail: Any = None


class _Problem:
    def __init__(self, plan: Plan, backend: str) -> None:
        self.backend = registry.load(backend)(plan.solver, plan.theories)
        self.terms: list[Term] = []
        self.stages = [_ENCODINGS[name]() for name in plan.encoding]

    def _encode(self, asserted: list[Term], operands: list[Term]) -> list[Term]:
        for stage in self.stages:
            encoded, domains = stage.encode([*operands, *asserted])
            operands, asserted = encoded[: len(operands)], domains + encoded[len(operands) :]
        self.backend.add(asserted)
        return operands

    def _model(self) -> Any:
        model = self.backend.model()
        for stage in reversed(self.stages):
            model = stage.decode(model)
        return {name.value.key: value for name, value in model.values.items()}, model.functions

    def answer(self, request: Request, report: Callable[[Reply], None]) -> Reply:
        unflatten(request.rows, self.terms)
        asserted = [self.terms[number] for number in request.assertions]
        operands = self._encode(asserted, [self.terms[number] for number in request.operands])
        if request.goal == "soft":
            from solverlang.solvers.maxsat import minimize_weight

            penalties = list(zip(operands, request.weights, strict=True))
            found = minimize_weight(
                self.backend, penalties, lambda: report(Reply("better", self._model()))
            )
            return Reply("optimal" if found else "unsat")
        if request.goal == "minimize":
            proved = self.backend.minimize(operands[0], request.seconds)
            if proved is not None:
                return Reply("optimal" if proved else "sat", self._model())
            operands = []
        return self._check(operands)

    def _check(self, assumptions: Sequence[Term]) -> Reply:
        if self.backend.check(assumptions):
            return Reply("sat", self._model())
        core = set(self.backend.core(assumptions) if len(assumptions) > 1 else assumptions)
        return Reply("unsat", [index for index, term in enumerate(assumptions) if term in core])


def _die_with_parent() -> None:
    # Closing the other end raises SIGIO, which on Linux ends the group even inside C code.
    fcntl.fcntl(process.LIFELINE, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(process.LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


def serve() -> None:
    """Answer requests until the pipe closes. None in place of a request drops the problem."""
    _die_with_parent()
    gc.set_threshold(200_000, 50, 100)  # terms are many, long-lived and never in cycles
    requests = os.fdopen(process.REQUESTS, "rb", buffering=0)
    replies = os.fdopen(process.REPLIES, "wb", buffering=0)
    problem: _Problem | None = None
    while True:
        try:
            request = process.receive(requests)
        except EOFError:
            os._exit(0)
        if request is None:
            if problem is not None:
                problem.backend.close()
            problem = None
            continue
        try:
            problem = problem or _Problem(request.plan, request.backend)
            reply = problem.answer(request, lambda better: process.send(replies, better))
        except Undecided as reason:
            reply = Reply("unknown", str(reason))
        except Exception as error:  # reported to the user, who is in another process
            reply = Reply("error", f"{type(error).__name__}: {error}")
        process.send(replies, reply)
