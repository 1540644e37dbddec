"""A back end for any solver that can run SMT-LIB commands."""

from abc import abstractmethod
from collections.abc import Sequence

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.theories import Census, Theory
from solverlang.terms.operators import CONST
from solverlang.terms.rewriting import Lambda, Model
from solverlang.terms.sexpressions import Form, FormError, parse, unparse
from solverlang.terms.smtlib_reader import Reader
from solverlang.terms.smtlib_writer import Writer
from solverlang.terms.term import Symbol, Term, postorder


def logic(theories: frozenset[Theory]) -> str:
    """The narrowest standard logic, since solvers choose their methods by it."""
    return {
        frozenset(): "QF_BV",
        frozenset([Theory.BITS]): "QF_BV",
        frozenset([Theory.BITS, Theory.FUNCTIONS]): "QF_UFBV",
        frozenset([Theory.INTEGERS]): "QF_LIA",
        frozenset([Theory.REALS]): "QF_LRA",
        frozenset([Theory.INTEGERS, Theory.NONLINEAR]): "QF_NIA",
        frozenset([Theory.REALS, Theory.NONLINEAR]): "QF_NRA",
    }.get(theories, "ALL")


def script(formulas: Sequence[Term]) -> str:
    """A complete SMT-LIB file that is satisfiable just when the formulas are."""
    writer = Writer()
    theories = frozenset(Census(postorder(formulas)).theories)
    commands = [f"(set-logic {logic(theories)})", *writer.define(formulas)]
    commands += [f"(assert {writer.names[formula]})" for formula in formulas]
    return "\n".join([*commands, "(check-sat)", ""])


class SmtLibBackend(Backend):
    """Subclasses give `run`."""

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        super().__init__(name, theories)
        self.writer = Writer()
        self._literals: dict[Term, str] = {}
        self.pending = [f"(set-logic {logic(theories)})"]

    @abstractmethod
    def run(self, commands: str) -> str:
        """Run commands, and return what they print."""

    def ask(self, command: str) -> str:
        commands, self.pending = "\n".join([*self.pending, command]), []
        return self.run(commands).strip()

    def add(self, formulas: Sequence[Term]) -> None:
        self.pending += self.writer.define(formulas)
        self.pending += [f"(assert {self.writer.names[formula]})" for formula in formulas]

    def check(self, assumptions: Sequence[Term]) -> bool:
        self.pending += self.writer.define(assumptions)
        for term in assumptions:
            if term not in self._literals:  # the standard lets only literals be assumed
                name = self._literals[term] = f"a!{len(self._literals)}"
                self.pending.append(f"(declare-fun {name} () Bool)")
                self.pending.append(f"(assert (=> {name} {self.writer.names[term]}))")
        literals = " ".join([self._literals[term] for term in assumptions])
        answer = self.ask(f"(check-sat-assuming ({literals}))" if literals else "(check-sat)")
        if answer.startswith("unknown"):
            raise Undecided(self.ask("(get-info :reason-unknown)").partition(" ")[2][:-1])
        if answer not in ("sat", "unsat"):
            raise RuntimeError(answer)
        return answer == "sat"

    def core(self, assumptions: Sequence[Term]) -> list[Term]:
        used = set(map(unparse, parse(self.ask("(get-unsat-assumptions)"))[0]))
        return [term for term in assumptions if self._literals[term] in used]

    def model(self) -> Model:
        names = self.writer.variables
        values = {}
        try:
            if names:
                listed = " ".join([self.writer.names[name] for name in names])
                reader = Reader()
                for name, pair in zip(
                    names, parse(self.ask(f"(get-value ({listed}))"))[0], strict=True
                ):
                    value = reader.typed(pair[1], {}, name.sort, 0)
                    if value.op is not CONST:
                        raise FormError(0, unparse(pair[1]))
                    values[name] = value.value
            return Model(values, self._functions() if self.writer.functions else {})
        except FormError as error:
            raise Undecided(
                f"its model has a value that Python lacks, such as an irrational ({error.args[1]})"
            ) from None

    def _functions(self) -> dict[Symbol, Lambda]:
        forms = [
            f for f in parse(self.ask("(get-model)"))[0] if isinstance(f, Form) and f[2:3] != [[]]
        ]
        reader, defined = Reader(), {}
        while forms:  # definitions may use each other in any order
            waiting = []
            for form in forms:
                try:
                    defined[unparse(form[1])] = reader.define(form)
                except FormError:
                    waiting.append(form)
            if len(waiting) == len(forms):
                reader.define(forms[0])
            forms = waiting
        return {
            key: defined[name] for key, name in self.writer.functions.items() if name in defined
        }
