"""What a formula needs of a solver."""

import math
from collections.abc import Iterable
from enum import StrEnum

from solverlang.terms import operators as ops
from solverlang.terms.build import is_switch
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, REAL, STRING
from solverlang.terms.term import Term


class Theory(StrEnum):
    """A kind of constraint that a solver may or may not support."""

    BITS = "bit-vectors"
    INTEGERS = "integers"
    REALS = "reals"
    NONLINEAR = "nonlinear arithmetic"
    CONVERSIONS = "conversions between numbers and bits"
    FLOATS = "floats"
    STRINGS = "strings"
    FUNCTIONS = "uninterpreted functions"
    QUANTIFIERS = "quantifiers"
    HORN = "Horn clauses"


_OF_SORT = {
    INT: Theory.INTEGERS,
    ATOM: Theory.INTEGERS,
    REAL: Theory.REALS,
    FLOAT: Theory.FLOATS,
    STRING: Theory.STRINGS,
}
_OF_OPERATOR = {
    ops.CALL: Theory.FUNCTIONS,
    ops.FORALL: Theory.QUANTIFIERS,
    ops.TO_BITS: Theory.CONVERSIONS,
    ops.FROM_BITS: Theory.CONVERSIONS,
}
_ORDER_ONLY = frozenset([CONST, VAR, ops.ITE, ops.EQ, ops.BVULE, ops.BVSLE])
FEW_VALUES = 256
_FEW_COMBINATIONS, _MOST_COMBINATIONS = 20_000, 200_000
_FREE_IN_CLAUSES = frozenset([ops.AND, ops.OR, ops.EQ])
_LINEAR = frozenset(
    [CONST, VAR, ops.NOT, ops.ITE, ops.LE, ops.ADD, ops.SUB, ops.MUL, *_FREE_IN_CLAUSES]
)
_DIVISIONS = (ops.DIV, ops.MOD, ops.RATIO)


def _count(term: Term) -> float:
    """How many values an integer or a test can have, if they are few."""
    if term.sort is BOOL or is_switch(term):
        return 2
    few = term.sort is INT and term.high - term.low < FEW_VALUES
    return term.high - term.low + 1 if few else math.inf


class Census:
    """What has been seen in the terms of one session."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        self.theories: set[Theory] = set()
        self.operators: set[ops.Operator] = set()
        self.bit_operators: set[ops.Operator] = set()
        self.largest_integer = self.longest_text = 0.0
        self.size = 0
        self.finite = True  # every unknown has few values
        self._combinations = 0.0  # of values, in the operations on two unknowns
        self.update(terms)

    def update(self, terms: Iterable[Term]) -> None:
        theories = self.theories
        for term in terms:
            self.size += 1
            op, sort, args = term.op, term.sort, term.args
            self.operators.add(op)
            if sort.width or (args and args[0].sort.width):
                theories.add(Theory.BITS)
                self.bit_operators.add(op)
            if sort is not BOOL and not sort.width:
                theories.add(_OF_SORT[sort])
            if sort is INT:
                self.largest_integer = max(self.largest_integer, -term.low, term.high)
            elif sort is STRING:
                self.longest_text = max(self.longest_text, term.high)
            if op is VAR and sort is not BOOL and sort is not ATOM:
                few = term.high - term.low < FEW_VALUES if sort is INT else 0 < sort.width <= 8
                self.finite &= few
            elif (
                len(args) == 2
                and op not in _FREE_IN_CLAUSES
                and CONST not in (args[0].op, args[1].op)
            ):
                self._combinations += max(_count(term), _count(args[0]) * _count(args[1]))
            if op in _OF_OPERATOR:
                self.finite &= op not in (ops.CALL, ops.FORALL)
                theories.add(_OF_OPERATOR[op])
            elif (op is ops.MUL or op in _DIVISIONS) and args[1].op is not CONST:
                theories.add(Theory.NONLINEAR)

    @property
    def bits_only_compared(self) -> bool:
        """Whether bit-vectors are only moved and ordered, all with one signedness."""
        used = self.bit_operators
        return bool(used) and used <= _ORDER_ONLY and len(used & {ops.BVULE, ops.BVSLE}) == 1

    @property
    def suits_clauses(self) -> bool:
        """Whether one Boolean for each value of each term gives a small formula."""
        return self.finite and self._combinations <= _FEW_COMBINATIONS

    @property
    def combines_unknowns(self) -> bool:
        return self._combinations > 0

    @property
    def fits_clauses(self) -> bool:
        """Whether that formula is at least small enough to try."""
        return self.finite and self._combinations <= _MOST_COMBINATIONS

    @property
    def linear_program(self) -> bool:
        """Whether it is linear, with integers small enough for floating point to be exact."""
        linear = self.theories <= {Theory.INTEGERS} and self.operators <= _LINEAR
        return linear and self.largest_integer <= 1e6
