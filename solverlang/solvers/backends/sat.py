"""Problems with few values for each unknown, as clauses for a SAT solver from python-sat."""

import itertools
from collections.abc import Sequence
from typing import Any

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.theories import FEW_VALUES, Theory
from solverlang.terms import operators as ops
from solverlang.terms.finite import Finite, is_connective
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Model, variables
from solverlang.terms.sorts import BOOL
from solverlang.terms.term import FALSE, TRUE, Term, postorder

_MOST_PAIRWISE = 12


class Sat(Backend):
    """Each `variable == constant` is one SAT variable, made when it is first mentioned."""

    package, install = "pysat", "python-sat"
    supports = frozenset([Theory.BITS, Theory.INTEGERS, Theory.NONLINEAR, Theory.CONVERSIONS])

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        from pysat.solvers import Solver

        super().__init__(name, theories)
        self.solver: Any = Solver(name="cadical153")
        self._finite = Finite(FEW_VALUES)
        self._count = itertools.count(1)
        true = self.new_literal()
        self.solver.add_clause([true])
        self._literals: dict[Term, int] = {TRUE: true, FALSE: -true}
        self._choices: dict[Term, dict[Term, int]] = {}  # variable -> constant -> literal
        self._any_chosen: dict[Term, int] = {}
        self._cases: dict[Term, dict[Any, int]] = {}
        self._allowed: dict[Term, dict[Term, None]] = {}

    def new_literal(self) -> int:
        return next(self._count)

    def _domain(self, term: Term) -> dict[Term, None]:
        if (domain := self._finite.domain(term)) is None:
            raise Undecided(f"{term!r} has too many values")
        return domain

    def _choice(self, name: Term, value: Term) -> int:
        chosen = self._choices.setdefault(name, {})
        if value not in chosen:
            domain = self._domain(name)
            if value not in domain:
                return self._literals[FALSE]
            literal, add = self.new_literal(), self.solver.add_clause
            if len(chosen) < _MOST_PAIRWISE:
                for other in chosen.values():
                    add([-literal, -other])
            else:  # a ladder: each rung says that some earlier value is the one
                earlier = self._any_chosen.get(name)
                rung = self._any_chosen[name] = self.new_literal()
                for other in (
                    chosen.values()
                    if earlier is None
                    else (earlier, next(reversed(chosen.values())))
                ):
                    add([-other, rung])
                add([-rung, -literal])
            chosen[value] = literal
            if len(chosen) == len(domain):
                add(list(chosen.values()))
        return chosen[value]

    def literal(self, formula: Term) -> int:
        """A literal that is equivalent to the formula."""
        literals, add = self._literals, self.solver.add_clause
        lowered = self._finite.lower(formula)
        for term in postorder([lowered], literals, lambda t: t.args if is_connective(t) else ()):
            op = term.op
            if not is_connective(term) if term.args else True:
                literals[term] = self._atom(term)
                continue
            args = [literals[arg] for arg in term.args]
            if op is ops.NOT:
                literals[term] = -args[0]
                continue
            out = literals[term] = self.new_literal()
            if op is ops.AND or op is ops.OR:
                out, args = (out, args) if op is ops.OR else (-out, [-arg for arg in args])
                add([-out, *args])
                for arg in args:
                    add([out, -arg])
            else:
                test, a, b = args if op is ops.ITE else (*args, -args[1])
                for clause in (
                    [-test, -a, out],
                    [-test, a, -out],
                    [test, -b, out],
                    [test, b, -out],
                ):
                    add(clause)
                if op is ops.ITE:
                    add([-a, -b, out])
                    add([a, b, -out])
        return literals[lowered]

    def _atom(self, term: Term) -> int:
        if term.op is VAR:
            return self.new_literal()
        if term.op is ops.EQ and term.args[0].op is VAR and term.args[1].op is CONST:
            return self._choice(*term.args)
        raise Undecided(f"{term!r} has too many combinations of values")

    def _literal_by_value(self, term: Term) -> dict[Any, int]:
        if term not in self._cases:
            if term.op is VAR:
                found = {value.value: self._choice(term, value) for value in self._domain(term)}
            elif term.op in (ops.ADD, ops.BVADD) and term.args[1].op is CONST:
                fold, width, offset = term.op.fold, term.sort.width, term.args[1].value
                shifted = self._literal_by_value(term.args[0])
                found = {fold(width, value, offset): lit for value, lit in shifted.items()}
            else:
                guard = self._finite.guard
                found = {v.value: self.literal(guard(term, v)) for v in self._domain(term)}
            self._cases[term] = found
        return self._cases[term]

    def _narrows(self, formula: Term) -> bool:
        """Take a test on one variable that is still unmentioned as that variable's domain."""
        if len(formula.args) > 2 or len(postorder([formula])) > 8:
            return False
        names = variables([formula])
        if len(names) != 1 or (name := names[0]).sort is BOOL or name in self._choices:
            return False
        allowed = [value for value in self._domain(name) if Model({name: value.value})[formula]]
        if allowed:
            self._finite.restrict(name, allowed)
            self._allowed[name] = dict.fromkeys(allowed)
        return bool(allowed)

    def add(self, formulas: Sequence[Term]) -> None:
        fresh = len(self._literals) == 2
        for formula in [f for f in formulas if not (fresh and self._narrows(f))]:
            inner = formula.args[0] if formula.op is ops.NOT else TRUE
            if inner.op is ops.EQ and not is_connective(inner) and inner.args[1].op is not CONST:
                left, right = map(self._literal_by_value, inner.args)
                self.solver.append_formula([[-left[v], -right[v]] for v in left if v in right])
            else:
                parts = formula.args if formula.op is ops.OR else (formula,)
                self.solver.add_clause([self.literal(part) for part in parts])

    def check(self, assumptions: Sequence[Term]) -> bool:
        return bool(self.solver.solve([self.literal(term) for term in assumptions]))

    def core(self, assumptions: Sequence[Term]) -> list[Term]:
        used = set(self.solver.get_core() or ())
        return [term for term in assumptions if self.literal(term) in used]

    def model(self) -> Model:
        true = set(self.solver.get_model())
        values = {name: lit in true for name, lit in self._literals.items() if name.op is VAR}
        for name in {**self._allowed, **self._choices}:
            chosen = self._choices.get(name, {})
            unmentioned = (value for value in self._domain(name) if value not in chosen)
            picked = (value for value, literal in chosen.items() if literal in true)
            values[name] = next(itertools.chain(picked, unmentioned)).value
        return Model(values)

    def close(self) -> None:
        self.solver.delete()
