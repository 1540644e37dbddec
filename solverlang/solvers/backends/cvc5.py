"""cvc5, through its own library."""

from solverlang.solvers.smtlib import SmtLibBackend
from solverlang.solvers.theories import Theory


class Cvc5(SmtLibBackend):
    package = "cvc5"

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        import cvc5

        super().__init__(name, theories)
        self._solver = cvc5.Solver(cvc5.TermManager())
        options = ["produce-models", "produce-unsat-assumptions"]
        if Theory.QUANTIFIERS in theories and Theory.FUNCTIONS in theories:
            options.append("mbqi")
        for option in options:
            self._solver.setOption(option, "true")
        self._parser = cvc5.InputParser(self._solver)
        self._language = cvc5.InputLanguage.SMT_LIB_2_6

    def run(self, commands: str) -> str:
        self._parser.setStringInput(self._language, commands, "query")
        symbols, printed = self._parser.getSymbolManager(), []
        while not (command := self._parser.nextCommand()).isNull():
            printed.append(command.invoke(self._solver, symbols))
        return "".join(printed)
