"""Core-guided minimisation of weighted penalties (OLL), over any back end.

Each unsatisfiable core proves that one of its penalties must be paid, which raises the lower
bound; a counter over the core then stands in for the rest. Heavy penalties come first, and each
stratum ends in a model, so there is a best answer so far at any time.
"""

from collections.abc import Callable, Sequence
from typing import Any

from solverlang.solvers.backend import Backend
from solverlang.solvers.backends.sat import Sat
from solverlang.terms.build import any_of, not_
from solverlang.terms.sorts import BOOL
from solverlang.terms.term import Term, variable

_CONFLICTS_TO_SHRINK = 100
_STRATUM = 1.1  # weights within this ratio are taken on together


class _TermOracle:
    """A back end that is spoken to in numbered literals."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._terms: dict[int, Term] = {}
        self._numbers: dict[Term, int] = {}
        self._clauses: list[Term] = []
        self._assumed: list[Term] = []

    def literal(self, term: Term) -> int:
        if term not in self._numbers:
            number = len(self._terms) + 1
            for sign, signed in ((1, term), (-1, not_(term))):
                self._terms[sign * number], self._numbers[signed] = signed, sign * number
        return self._numbers[term]

    def new_literal(self) -> int:
        return self.literal(variable("counter", BOOL))

    def add_clause(self, clause: Sequence[int]) -> None:
        self._clauses.append(any_of(self._terms[literal] for literal in clause))

    def solve(self, assumptions: Sequence[int], quickly: bool = False) -> bool | None:
        if quickly:
            return None
        self._backend.add(self._clauses)
        self._clauses, self._assumed = [], [self._terms[literal] for literal in assumptions]
        return self._backend.check(self._assumed)

    def core(self) -> list[int]:
        return [self._numbers[term] for term in self._assumed and self._backend.core(self._assumed)]

    def truth(self) -> Callable[[int], bool]:
        model = self._backend.model()
        return lambda literal: bool(model[self._terms[literal]])


class _SatOracle:
    def __init__(self, backend: Sat) -> None:
        self._solver: Any = backend.solver
        self.literal, self.new_literal = backend.literal, backend.new_literal
        self.add_clause: Callable[[Sequence[int]], None] = self._solver.add_clause

    def solve(self, assumptions: Sequence[int], quickly: bool = False) -> bool | None:
        if quickly:
            self._solver.conf_budget(_CONFLICTS_TO_SHRINK)
        answer: bool | None = (self._solver.solve_limited if quickly else self._solver.solve)(
            assumptions
        )
        return answer

    def core(self) -> list[int]:
        return list(self._solver.get_core() or ())

    def truth(self) -> Callable[[int], bool]:
        return set(self._solver.get_model()).__contains__


class _Counter:
    """Literals that are forced when at least so many inputs hold: a totalizer grown on demand."""

    def __init__(self, oracle: _TermOracle | _SatOracle, inputs: Sequence[int]) -> None:
        self._oracle, self.size = oracle, len(inputs)
        middle = self.size // 2
        self._halves = [
            _Counter(oracle, part) for part in (inputs[:middle], inputs[middle:]) if middle
        ]
        self._outputs = [] if middle else list(inputs)

    def at_least(self, count: int) -> int:
        while len(self._outputs) < count:
            total, output = len(self._outputs) + 1, self._oracle.new_literal()
            left, right = self._halves
            for share in range(max(0, total - right.size), min(total, left.size) + 1):
                parts = ((left, share), (right, total - share))
                self._oracle.add_clause([output, *[-half.at_least(n) for half, n in parts if n]])
            self._outputs.append(output)
        return self._outputs[count - 1]


class _Search:
    def __init__(
        self, oracle: _TermOracle | _SatOracle, penalties: Sequence[tuple[Term, int]]
    ) -> None:
        self.oracle = oracle
        self.original: dict[int, int] = {}
        for term, weight in penalties:
            literal = oracle.literal(term)
            self.original[literal] = self.original.get(literal, 0) + weight
        self.weights = dict(self.original)  # what each literal would add to the lower bound
        self.counters: dict[int, tuple[_Counter, int]] = {}
        self.lower, self.upper = 0, sum(self.original.values()) + 1

    def shrunk(self, core: list[int]) -> list[int]:
        untried, needed = sorted(core, key=lambda literal: -self.weights[-literal]), list[int]()
        while untried and len(untried) + len(needed) > 1:
            literal = untried.pop()
            if self.oracle.solve(needed + untried, quickly=True) is False:
                used = set(self.oracle.core())
                untried = [other for other in untried if other in used]
            else:
                needed.append(literal)
        return needed + untried

    def charge(self, literal: int, weight: int, counter: _Counter, count: int) -> None:
        self.weights[literal] = self.weights.get(literal, 0) + weight
        self.counters[literal] = counter, count

    def relax(self, paid: list[int], weight: int) -> None:
        """One of these penalties is now in the lower bound; charge for any further one."""
        self.oracle.add_clause(paid)
        successors = [self.counters[literal] for literal in paid if literal in self.counters]
        for counter, count in [*successors, (_Counter(self.oracle, paid), 1)]:
            if count < counter.size:
                self.charge(counter.at_least(count + 1), weight, counter, count + 1)

    def run(self, on_better: Callable[[], None]) -> bool:
        level = self.upper
        cores: list[tuple[list[int], int]] = []  # relaxed late, so that they stay disjoint
        while self.lower < self.upper:
            if not self.oracle.solve(
                [-lit for lit, w in reversed(self.weights.items()) if w >= level]
            ):
                paid = [-literal for literal in self.shrunk(self.oracle.core())]
                if not paid:
                    return self.upper <= sum(self.original.values())
                weight = min(self.weights[literal] for literal in paid)
                self.lower += weight
                for literal in paid:
                    self.weights[literal] -= weight
                cores.append((paid, weight))
                continue
            holds = self.oracle.truth()
            if (
                total := sum(w for literal, w in self.original.items() if holds(literal))
            ) < self.upper:
                self.upper = total
                on_better()
            if not cores:
                heaviest = max((w for w in self.weights.values() if w < level), default=0)
                level = int(heaviest / _STRATUM) + 1
            while cores:
                self.relax(*cores.pop(0))
            for literal, weight in list(self.weights.items()):
                if self.lower + weight >= self.upper and weight:  # no better model pays this
                    self.oracle.add_clause([-literal])
                    self.weights[literal] = 0
        return True


def minimize_weight(
    backend: Backend, penalties: Sequence[tuple[Term, int]], on_better: Callable[[], None]
) -> bool:
    """Call `on_better` while the back end holds each better model. False if there is no model."""
    oracle = _SatOracle(backend) if isinstance(backend, Sat) else _TermOracle(backend)
    return _Search(oracle, penalties).run(on_better)
