"""Immutable hash-consed terms, and what can be done with them without a solver."""

from solverlang.terms.build import apply
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import Sort
from solverlang.terms.term import Term, const, variable

__all__ = ["Model", "Sort", "Term", "apply", "const", "variable"]
