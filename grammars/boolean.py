"""Propositional formulas."""

from collections.abc import Sequence
from typing import Annotated

import solverlang as sl

Formula = Annotated[bool, sl.Nonterminal("Formula")]
connectives = sl.Grammar(start=Formula)


@connectives.rule("(not {a})")
def negation(a: Formula) -> Formula:
    return not a


@connectives.rule("({a} and {b})")
def conjunction(a: Formula, b: Formula) -> Formula:
    return a and b


@connectives.rule("({a} or {b})")
def disjunction(a: Formula, b: Formula) -> Formula:
    return a or b


@connectives.rule("({a} xor {b})")
def exclusive_or(a: Formula, b: Formula) -> Formula:
    return a != b


@connectives.rule("({a} implies {b})")
def implication(a: Formula, b: Formula) -> Formula:
    return not a or b


def formulas(variables: Sequence[str]) -> sl.Grammar:
    """The formulas over inputs of these names."""
    grammar = connectives.copy()
    for name in variables:
        grammar.add_input(name, Formula)
    return grammar


boolean = formulas(["a", "b", "c"])
