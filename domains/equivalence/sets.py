"""The 14 data sets of EqNet (Allamanis et al. 2017), as configurations of two grammars."""

from typing import TYPE_CHECKING, NamedTuple

import solverlang as sl

if TYPE_CHECKING:
    from solverlang.neural.eqnet import Corpus

_SIMPLE_LOGIC = ("negation", "conjunction", "disjunction")
_LOGIC = (*_SIMPLE_LOGIC, "exclusive_or", "implication")
_SUMS = ("add", "subtract")
_POLYNOMIALS = (*_SUMS, "multiply")


class DataSet(NamedTuple):
    """Every expression of at most `size` nodes, or a sample of `per_class` from each class."""

    operators: tuple[str, ...]
    variables: str
    size: int
    per_class: int | None = None

    def grammar(self) -> sl.Grammar:
        from solverlang.grammars.arithmetic import arithmetic
        from solverlang.grammars.boolean import formulas

        whole = formulas(self.variables) if "negation" in self.operators else arithmetic
        return whole.only(*self.operators, *self.variables)

    def corpus(self) -> "Corpus":
        from solverlang.neural.eqnet import Corpus

        return Corpus(self.grammar(), self.size, per_class=self.per_class)


SETS = {
    "SIMPBOOL8": DataSet(_SIMPLE_LOGIC, "abc", 8),
    "SIMPBOOL10": DataSet(_SIMPLE_LOGIC, "abc", 10, 200),
    "BOOL5": DataSet(_LOGIC, "abc", 5),
    "BOOL8": DataSet(_LOGIC, "abc", 8),
    "BOOL10": DataSet(_LOGIC, "abc", 10, 200),
    "SIMPBOOLL5": DataSet(_SIMPLE_LOGIC, "abcdefghij", 5),
    "BOOLL5": DataSet(_LOGIC, "abcdefghij", 5),
    "SIMPPOLY5": DataSet(_SUMS, "xyz", 5),
    "SIMPPOLY8": DataSet(_SUMS, "xyz", 8),
    "SIMPPOLY10": DataSet(_SUMS, "xyz", 10),
    "ONEV-POLY10": DataSet(_POLYNOMIALS, "x", 10),
    "ONEV-POLY13": DataSet(_POLYNOMIALS, "x", 13),
    "POLY5": DataSet(_POLYNOMIALS, "xyz", 5),
    "POLY8": DataSet(_POLYNOMIALS, "xyz", 8),
}
