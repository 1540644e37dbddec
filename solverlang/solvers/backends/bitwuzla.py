"""Bitwuzla, through its own library."""

from collections.abc import Sequence
from typing import Any

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.theories import Theory
from solverlang.terms.rewriting import Model
from solverlang.terms.sexpressions import parse
from solverlang.terms.smtlib_reader import Reader
from solverlang.terms.smtlib_writer import Writer
from solverlang.terms.term import Term


class Bitwuzla(Backend):
    package = "bitwuzla"
    supports = frozenset([Theory.BITS, Theory.FLOATS, Theory.QUANTIFIERS])

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        import bitwuzla

        super().__init__(name, theories)
        options = bitwuzla.Options()
        options.set(bitwuzla.Option.PRODUCE_MODELS, True)
        options.set(bitwuzla.Option.PRODUCE_UNSAT_ASSUMPTIONS, True)
        self._parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
        self._parser.parse("(set-logic ALL)", True, False)
        self._solver = self._parser.bitwuzla()
        self._answers = {bitwuzla.Result.SAT: True, bitwuzla.Result.UNSAT: False}
        self._writer = Writer()

    def _native(self, terms: Sequence[Term]) -> list[Any]:
        if commands := self._writer.define(terms):
            self._parser.parse("\n".join(commands), True, False)
        return [self._parser.parse_term(self._writer.names[term]) for term in terms]

    def add(self, formulas: Sequence[Term]) -> None:
        for formula in self._native(formulas):
            self._solver.assert_formula(formula)

    def check(self, assumptions: Sequence[Term]) -> bool:
        result = self._solver.check_sat(*self._native(assumptions))
        if result not in self._answers:
            raise Undecided("incomplete")
        return self._answers[result]

    def core(self, assumptions: Sequence[Term]) -> list[Term]:
        pairs = zip(assumptions, self._native(assumptions), strict=True)
        return [term for term, native in pairs if self._solver.is_unsat_assumption(native)]

    def model(self) -> Model:
        names = self._writer.variables
        printed = parse(" ".join([str(self._solver.get_value(n)) for n in self._native(names)]))
        reader = Reader()
        return Model({n: reader.term(v, {}, 0).value for n, v in zip(names, printed, strict=True)})
