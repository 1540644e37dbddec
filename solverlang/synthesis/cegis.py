"""Counterexample-guided synthesis: values for the holes of a formula that suit all its inputs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solverlang.deadline import Deadline
from solverlang.grammar.penalties import Penalties, least_bits
from solverlang.queries.results import Status
from solverlang.solvers.session import Answer, Session, check
from solverlang.terms.build import not_
from solverlang.terms.operators import CALL
from solverlang.terms.rewriting import Model, default_value, expand_calls, substitute, variables
from solverlang.terms.term import Term, const, postorder


def fixed(formula: Term, names: Sequence[Term], model: Model) -> Term:
    return substitute(formula, {name: const(model[name], name.sort) for name in names})


class Completion(NamedTuple):
    status: Status
    model: Model | None = None
    reason: str = ""


class Cegis:
    """Looks for holes that satisfy `valid`, and make `correct` true whatever the other variables
    are.

    `points` are the counterexamples so far. They can be handed on to a later search.
    """

    def __init__(
        self,
        solver: str,
        correct: Term,
        valid: Term,
        is_hole: Callable[[Term], bool],
        points: list[Model] | None = None,
    ) -> None:
        self.solver, self.correct = solver, correct
        names = variables([correct])
        self.holes = [name for name in names if is_hole(name)]
        self._inputs = [name for name in names if not is_hole(name)]
        self._calls_unknowns = any(term.op is CALL for term in postorder([correct]))
        self.points = points if points else [Model({})]
        self.constraints = [valid, *map(self._instance, self.points)]

    def _instance(self, point: Model) -> Term:
        formula = fixed(self.correct, self._inputs, point)
        if not self._calls_unknowns:
            return formula
        return expand_calls(
            formula,
            lambda f, args: (
                point.functions[f](*args)
                if f in point.functions
                else const(default_value(f), f.sort)
            ),
        )

    def _refute(self, guess: Model, deadline: Deadline) -> Answer:
        answer = check(self.solver, deadline, not_(fixed(self.correct, self.holes, guess)))
        if answer.model is not None:
            self.points.append(answer.model)
            self.constraints.append(self._instance(answer.model))
        return answer

    def complete(
        self, deadline: Deadline, report: Callable[[str], None] = lambda _: None
    ) -> Completion:
        with Session(self.solver, self.constraints) as guesser:
            while True:
                guess = guesser.check(deadline)
                if guess.model is None:
                    return Completion(
                        Status.IMPOSSIBLE if guess.decided else Status.UNKNOWN, None, guess.reason
                    )
                refutation = self._refute(guess.model, deadline)
                if refutation.model is None:
                    return (
                        Completion(Status.FOUND, guess.model)
                        if refutation.decided
                        else Completion(Status.UNKNOWN, None, refutation.reason)
                    )
                guesser.add(self.constraints[-1])
                report(f"{len(self.points)} counterexamples")

    def cheapest(
        self, penalties: Penalties, preferences: Sequence[Term], deadline: Deadline
    ) -> Completion:
        """The status is "optimal" only with a proof. A "feasible" model is correct all the same."""
        while True:
            guess = least_bits(self.solver, self.constraints, penalties, deadline, preferences)
            if guess.model is None:
                return Completion(
                    Status.IMPOSSIBLE if guess.status is Status.UNSAT else Status.UNKNOWN,
                    None,
                    guess.reason,
                )
            refutation = self._refute(guess.model, deadline)
            if refutation.model is None:
                return (
                    Completion(guess.status, guess.model)
                    if refutation.decided
                    else Completion(Status.UNKNOWN, None, refutation.reason)
                )
