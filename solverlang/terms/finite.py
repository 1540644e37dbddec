"""Terms with few values, as guarded constants.

This is how costs become weighted soft constraints, how a finite problem becomes clauses, and
how the tracer splits a value again after merging it.
"""

import itertools
import math
from collections.abc import Generator

from solverlang.terms import operators as ops
from solverlang.terms.build import all_of, any_of, eq, ite, not_
from solverlang.terms.operators import CONST, ITE, VAR
from solverlang.terms.rewriting import rebuilt
from solverlang.terms.sorts import ATOM, BOOL, INT
from solverlang.terms.term import FALSE, TRUE, Term, const, postorder

Domain = dict[Term, None]  # constant terms, in a repeatable order
Steps = Generator[tuple[Term, Term], Term, Term]
_BOOLEANS: Domain = {TRUE: None, FALSE: None}
_CONNECTIVES = (ops.NOT, ops.AND, ops.OR, ITE, ops.EQ)


def is_connective(term: Term) -> bool:
    return term.op in _CONNECTIVES and term.args[-1].sort is BOOL


def _value_arguments(term: Term) -> tuple[Term, ...]:
    return () if term.sort is BOOL else term.args


class Finite:
    """Splits terms into cases, and remembers the work.

    A guard is made only when it is asked for, so a slot that could hold forty values but is
    compared with two of them costs two guards. Its atoms have the form `variable == constant`,
    except for tests that are not finite, which are kept as they are.
    """

    def __init__(
        self, most_values: int = 256, most_combinations: int = 4096, split_variables: bool = True
    ) -> None:
        self._split_variables = split_variables
        self.most_values, self.most_combinations = most_values, most_combinations
        self._domains: dict[Term, Domain | None] = {}
        self._tables: dict[Term, dict[Term, list[tuple[Term, ...]]]] = {}
        self._guards: dict[tuple[Term, Term], Term] = {}

    def restrict(self, name: Term, values: list[Term]) -> None:
        """Give a variable fewer values. The caller enforces that it takes no other."""
        self._domains[name] = dict.fromkeys(values)

    def domain(self, root: Term) -> Domain | None:
        """Constants that include all the values of the term, or None if there are too many."""
        domains = self._domains
        if root not in domains:
            for term in postorder([root], domains, _value_arguments):
                found = self._domain(term)
                domains[term] = found if found and len(found) <= self.most_values else None
        return domains[root]

    def _domain(self, term: Term) -> Domain | None:
        if term.op is CONST:
            return {term: None}
        if term.sort is BOOL:
            return _BOOLEANS
        if term.op is VAR and term.sort is ATOM:
            return dict.fromkeys(const(value, ATOM) for value in term.value.domain)
        if term.op is ITE:
            a, b = self._domains[term.args[1]], self._domains[term.args[2]]
            if a and b:
                return a if b.keys() <= a.keys() else a | b
        elif term.op is not VAR and (table := self._table(term)):
            return dict.fromkeys(table)
        if not self._split_variables:
            return None
        values = None
        if term.sort is INT and term.high - term.low < self.most_values:
            values = range(term.low, term.high + 1)
        elif term.op is VAR and 1 < 1 << term.sort.width <= self.most_values:
            values = range(1 << term.sort.width)
        return None if values is None else dict.fromkeys(const(v, term.sort) for v in values)

    def _table(self, term: Term) -> dict[Term, list[tuple[Term, ...]]] | None:
        """For each value of an application, the combinations of arguments that give it."""
        if term not in self._tables:
            if term.op in (ops.CALL, ops.FORALL):
                return None
            domains = [self.domain(arg) or () for arg in term.args]
            if not 0 < math.prod(map(len, domains)) <= self.most_combinations:
                return None
            table = self._tables[term] = {}
            fold, width = term.op.fold, term.args[0].sort.width
            for row in itertools.product(*domains):
                value = fold(width, *term.value, *[arg.value for arg in row])
                table.setdefault(const(value, term.sort), []).append(row)
        return self._tables[term]

    def cases(self, term: Term) -> list[tuple[Term, Term]] | None:
        """Disjoint (guard, constant) pairs that cover the term, or None if there are too many."""
        if (domain := self.domain(term)) is None:
            return None
        guarded = ((self.guard(term, value), value) for value in domain)
        return [case for case in guarded if case[0] is not FALSE]

    def lower(self, formula: Term) -> Term:
        """The same formula, with its finite tests turned into Boolean structure."""
        return self.guard(formula, TRUE)

    def guard(self, term: Term, value: Term) -> Term:
        """The condition under which a term takes a constant's value."""
        guards = self._guards
        answer = guards.get((term, value))
        stack = [] if answer is not None else [((term, value), self._steps(term, value))]
        while stack:  # generators stand in for recursion, which deep terms would overflow
            question, steps = stack[-1]
            try:
                needed = steps.send(answer)  # type: ignore[arg-type]
                if (answer := guards.get(needed)) is None:
                    stack.append((needed, self._steps(*needed)))
            except StopIteration as finished:
                answer = guards[question] = finished.value
                stack.pop()
        assert answer is not None
        return answer

    def _steps(self, term: Term, value: Term) -> Steps:
        if term.sort is BOOL:
            return (yield from self._truth(term)) if value.value else not_((yield term, TRUE))
        domain = self.domain(term)
        if domain is not None and value not in domain:
            return FALSE
        if term.op is ITE:
            test, a, b = term.args
            if_so, if_not = (yield a, value), (yield b, value)
            return if_so if if_so is if_not else ite((yield test, TRUE), if_so, if_not)
        if term not in self._tables:
            return eq(term, value)
        return (yield from self._any_row(term, self._tables[term].get(value, [])))

    def _truth(self, term: Term) -> Steps:
        if not term.args:
            return term
        if is_connective(term):
            args = []
            for arg in term.args:
                args.append((yield arg, TRUE))
            return rebuilt(term, args)
        if term.op is ops.EQ:
            a, b = term.args
            if b.op is CONST:
                return (yield a, b)
            left, right = self.domain(a), self.domain(b)
            if left is None or right is None:
                return term
            return (yield from self._any_row(term, [(v, v) for v in left if v in right]))
        if (table := self._table(term)) is None:
            return term
        true, false = table.get(TRUE, []), table.get(FALSE, [])
        if len(true) <= len(false):
            return (yield from self._any_row(term, true))
        return not_((yield from self._any_row(term, false)))

    def _any_row(self, term: Term, rows: list[tuple[Term, ...]]) -> Steps:
        options = []
        for row in rows:
            parts = []
            for arg, value in zip(term.args, row, strict=True):
                if arg.op is not CONST:
                    parts.append((yield arg, value))
            options.append(parts[0] if len(parts) == 1 else all_of(parts))
        return any_of(options)
