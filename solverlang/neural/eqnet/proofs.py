"""Proving many pairs of programs equivalent, with one question to the solver for each batch."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import LiftError, Timeout
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.solvers.session import check
from solverlang.terms.build import and_, any_of, eq, not_, or_
from solverlang.terms.term import FALSE, Term
from solverlang.tracer import operators, running
from solverlang.types.base import Type
from solverlang.types.decoding import Decoder

Pair = tuple[Program, Program]
_BATCH = 256
_SECONDS_A_BATCH = 2.0


def _difference(a: running.Run, b: running.Run) -> Term:
    """Where two runs are not known to agree. Failing counts as an output."""
    both = and_(a.finished, b.finished)
    unequal = FALSE if both is FALSE else and_(both, not_(operators.equal(a.value, b.value)))
    return any_of([unequal, not_(eq(a.finished, b.finished)), or_(a.unexplored, b.unexplored)])


class Prover:
    """Remembers what it has proved, and what it has given up on."""

    def __init__(self, inputs: dict[str, Type], settings: Settings) -> None:
        self._inputs, self._settings = inputs, settings
        self._deadline = Deadline(settings.timeout)
        self.proved: set[Pair] = set()
        self._given_up: set[Pair] = set()

    def _differences(self, pairs: Sequence[Pair], unknowns: dict[str, Any]) -> list[Term]:
        unknowns.update({name: running.fresh(kind, name) for name, kind in self._inputs.items()})

        @cache
        def run(program: Program) -> running.Run:
            return running.isolated(partial(symbolic_runner(program), unknowns))

        return [_difference(run(a), run(b)) for a, b in pairs]

    def _ask(self, pairs: Sequence[Pair]) -> list[dict[str, Any]] | None:
        """No inputs with a proof; inputs on which some pair may differ; or None if undecided."""
        unknowns: dict[str, Any] = {}
        try:
            run = running.run(
                partial(self._differences, pairs, unknowns), self._settings, self._deadline
            )
        except (LiftError, Timeout):
            return None
        if run.finished is FALSE:
            return None
        limit = self._deadline.within(_SECONDS_A_BATCH)
        answer = check(self._settings.solver, limit, run.finished, any_of(run.value))
        if answer.model is not None:
            return [Decoder(answer.model)(unknowns)]
        return [] if answer.unsat else None

    def counterexamples(self, pairs: Sequence[Pair]) -> list[dict[str, Any]]:
        """Inputs that may tell the two programs of some pair apart."""
        todo = [pair for pair in pairs if pair not in self.proved and pair not in self._given_up]
        batches = [todo[low : low + _BATCH] for low in range(0, len(todo), _BATCH)]
        found: list[dict[str, Any]] = []
        # The parts of an undecided batch go to the back, so that hard pairs starve no others.
        whole = len(batches)
        for number, batch in enumerate(batches):
            if self._deadline.expired or (found and number >= whole):
                break
            if (inputs := self._ask(batch)) is None and len(batch) > 1:
                step = max(1, len(batch) // 4)
                batches += [batch[low : low + step] for low in range(0, len(batch), step)]
            elif inputs:
                found += inputs
            else:
                (self._given_up if inputs is None else self.proved).update(batch)
        return found
