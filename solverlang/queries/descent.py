"""Finding the least value of a term, with a best model at every moment."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from solverlang.deadline import Deadline
from solverlang.queries.results import Status
from solverlang.solvers.session import Answer, Session, check
from solverlang.terms import operators as ops
from solverlang.terms.build import all_of, apply, implies, le, lt
from solverlang.terms.rewriting import Model, substitute, variables
from solverlang.terms.sorts import INT, REAL
from solverlang.terms.term import Term, const, postorder, renamed, variable

_STRIDES_BEFORE_DOUBT = 40  # doublings of the step, before asking whether there is a bottom at all
_FIRST_TURN = 1.0  # seconds


class Descent(NamedTuple):
    status: Status
    model: Model | None = None
    reason: str = ""


def _at_most(objective: Term, value: Any) -> Term:
    return apply(
        ops.BVULE if objective.sort.width else ops.LE, objective, const(value, objective.sort)
    )


def _for_all_solutions(constraint: Term, objective: Term, claim: Callable[[Term], Term]) -> Term:
    copies = {name: renamed(name) for name in variables([constraint, objective])}
    bound = list(copies.values())
    body = implies(substitute(constraint, copies), claim(substitute(objective, copies)))
    return apply(ops.FORALL, *bound, body)


class _Minimiser:
    def __init__(
        self,
        session: Session,
        constraint: Term,
        objective: Term,
        deadline: Deadline,
        on_better: Callable[[Model], None],
    ) -> None:
        self.session, self.constraint, self.objective = session, constraint, objective
        self.deadline, self.on_better = deadline, on_better
        self.best = Model({})
        self._low = objective.low if objective.sort is INT else 0  # no solution is below it

    def improve(self, model: Model | None) -> bool:
        if model is None or model[self.objective] >= self.best[self.objective]:
            return False
        self.best = model
        self.on_better(model)
        return True

    def _quantified(self, *formulas: Term) -> Answer:
        solver = self.session.solver if self.session.solver in ("z3", "cvc5") else "auto"
        return check(solver, self.deadline.within(self.deadline.remaining / 2), *formulas)

    def unbounded(self) -> bool:
        if any(term.op is ops.CALL for term in postorder([self.constraint, self.objective])):
            return False  # functions cannot be quantified over
        floor = variable("floor", self.objective.sort)
        return self._quantified(
            _for_all_solutions(self.constraint, self.objective, lambda value: le(floor, value))
        ).unsat

    def suggested(self, seconds: float) -> bool:
        """Try the solver's own optimiser. True if it proved its answer."""
        with Session(self.session.solver, [self.constraint]) as session:
            answer = session.suggest_minimum(self.deadline.within(seconds), self.objective)
        valid = answer.model is not None and (
            self.objective.sort is REAL or answer.model[self.constraint]
        )
        self.improve(answer.model if valid else None)
        return bool(valid and answer.decided)

    def by_turns(self) -> Descent:
        """Branch and bound wins by far on some linear problems, and bisection on others."""
        seconds = _FIRST_TURN
        while not self.suggested(min(seconds, 0.8 * self.deadline.remaining)):
            found = self.whole_numbers(turn := self.deadline.within(seconds))
            if found.status is Status.OPTIMAL or turn is self.deadline or not turn.expired:
                return found
            seconds *= 4
        return Descent(Status.OPTIMAL, self.best)

    def whole_numbers(self, deadline: Deadline) -> Descent:
        stride, strides = 1, 0
        while (value := self.best[self.objective]) > (low := self._low):
            target = max(
                value - stride, (low + value - 1) // 2 if low > -math.inf else value - stride
            )
            answer = self.session.check(deadline, [_at_most(self.objective, target)])
            if not answer.decided:
                return Descent(Status.FEASIBLE, self.best, answer.reason)
            if self.improve(answer.model):
                stride, strides = 2 * stride, strides + 1
                if low == -math.inf and strides == _STRIDES_BEFORE_DOUBT and self.unbounded():
                    return Descent(Status.UNBOUNDED)
            else:
                self._low = target + 1
        return Descent(Status.OPTIMAL, self.best)

    def reals(self) -> Descent:
        def better() -> Answer:
            return self.session.check(
                self.deadline, [lt(self.objective, const(self.best[self.objective], REAL))]
            )

        if (answer := better()).unsat:
            return Descent(Status.OPTIMAL, self.best)
        self.improve(answer.model)
        if self.unbounded():
            return Descent(Status.UNBOUNDED)
        least = _for_all_solutions(
            self.constraint, self.objective, lambda value: le(self.objective, value)
        )
        attained = self._quantified(self.constraint, least)
        self.improve(attained.model)
        if better().unsat:
            return Descent(Status.OPTIMAL, self.best)
        reason = (
            "there is no best value: the bound is approached but never reached"
            if attained.unsat
            else attained.reason
        )
        return Descent(Status.FEASIBLE, self.best, reason or "a better value exists")


def minimum(
    solver: str,
    constraints: Sequence[Term],
    objective: Term,
    deadline: Deadline,
    on_better: Callable[[Model], None] = lambda _: None,
) -> Descent:
    """Minimise an integer, a real or an unsigned bit-vector."""
    constraint = all_of(constraints)
    with Session(solver, [constraint]) as session:
        search = _Minimiser(session, constraint, objective, deadline, on_better)
        first = session.check(deadline)
        if first.model is None:
            return Descent(Status.UNSAT if first.decided else Status.UNKNOWN, None, first.reason)
        search.best = first.model
        on_better(first.model)
        if objective.sort is REAL:
            proved = search.suggested(deadline.remaining / 2)
            return Descent(Status.OPTIMAL, search.best) if proved else search.reals()
        return search.by_turns() if session.optimises(objective) else search.whole_numbers(deadline)
