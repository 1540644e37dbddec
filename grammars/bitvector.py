"""Bit tricks on unsigned words of any width."""

from collections.abc import Sequence
from typing import Annotated, Any

import solverlang as sl


def words(width: int, inputs: Sequence[str] = ("x", "y")) -> sl.Grammar:
    """Expressions over inputs of these names. A shift by the width or more empties the word."""
    Bits: Any = sl.bitvec(width)
    Signed: Any = sl.bitvec(width, signed=True)
    Word: Any = Annotated[Bits, sl.Nonterminal("Word")]
    usual = (0, 1, width - 1, 2**width - 1)
    Constant: Any = Annotated[Bits, sl.Prior(lambda value: 3 if value in usual else width + 1)]
    grammar = sl.Grammar(start=Word)
    for name in inputs:
        grammar.add_input(name, Word)

    @grammar.rule("{value}")
    def constant(value: sl.Hole[Constant]) -> Word:
        return value

    @grammar.rule("-{a}")
    def negate(a: Word) -> Word:
        return -a

    @grammar.rule("~{a}")
    def invert(a: Word) -> Word:
        return ~a

    @grammar.rule("({a} + {b})")
    def add(a: Word, b: Word) -> Word:
        return a + b

    @grammar.rule("({a} - {b})")
    def subtract(a: Word, b: Word) -> Word:
        return a - b

    @grammar.rule("({a} & {b})")
    def bit_and(a: Word, b: Word) -> Word:
        return a & b

    @grammar.rule("({a} | {b})")
    def bit_or(a: Word, b: Word) -> Word:
        return a | b

    @grammar.rule("({a} ^ {b})")
    def bit_xor(a: Word, b: Word) -> Word:
        return a ^ b

    @grammar.rule("({a} << {b})")
    def shift_left(a: Word, b: Word) -> Word:
        return a << b

    @grammar.rule("({a} >> {b})")
    def shift_right(a: Word, b: Word) -> Word:
        return a >> b

    @grammar.rule("ashr({a}, {b})")
    def shift_right_signed(a: Word, b: Word) -> Word:
        return Bits(Signed(a) >> int(b))

    return grammar


bitvector = words(32)
