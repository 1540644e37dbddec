"""A peephole optimiser: the search finds shorter register code, and each rewrite is proved."""

from enum import IntEnum
from typing import Annotated

import solverlang as sl

Word = sl.UInt32
Registers = tuple[Word, Word]
Code = Annotated[Registers, sl.Nonterminal("Code")]
machine = sl.Grammar(start=Code)


class Reg(IntEnum):
    r0 = 0
    r1 = 1


def write(registers: Registers, target: Reg, value: Word) -> Registers:
    return (value, registers[1]) if target == Reg.r0 else (registers[0], value)


# Code means the registers that it leaves. Each instruction's child is the code before it.
@machine.rule("")
def entry(r0: sl.Input[Word], r1: sl.Input[Word]) -> Code:
    return r0, r1


@machine.rule("{r}mov {d.name}, {s.name}; ")
def mov(r: Code, d: sl.Hole[Reg], s: sl.Hole[Reg]) -> Code:
    return write(r, d, r[s])


@machine.rule("{r}add {d.name}, {s.name}; ")
def add(r: Code, d: sl.Hole[Reg], s: sl.Hole[Reg]) -> Code:
    return write(r, d, r[d] + r[s])


@machine.rule("{r}xor {d.name}, {s.name}; ")
def xor(r: Code, d: sl.Hole[Reg], s: sl.Hole[Reg]) -> Code:
    return write(r, d, r[d] ^ r[s])


@machine.rule("{r}inv {d.name}; ")
def inv(r: Code, d: sl.Hole[Reg]) -> Code:
    return write(r, d, ~r[d])


@machine.rule("{r}neg {d.name}; ")
def neg(r: Code, d: sl.Hole[Reg]) -> Code:
    return write(r, d, -r[d])


@machine.rule("{r}addi {d.name}, {k}; ")
def addi(r: Code, d: sl.Hole[Reg], k: sl.Hole[Word]) -> Code:
    return write(r, d, r[d] + k)


def assemble(text: str) -> sl.Program:
    code = machine.program("entry")
    for line in text.split(";"):
        name, *words = line.replace(",", " ").split()
        operands = [Word(int(word)) if word.isdigit() else Reg[word] for word in words]
        code = machine.program(name, code, *operands)
    return code


def optimise(original: sl.Program) -> sl.Program:
    """Code with the fewest instructions that leaves the same registers."""

    def same(code: sl.Program, r0: Word, r1: Word) -> None:
        assert code(r0=r0, r1=r1) == original(r0=r0, r1=r1)

    # Depth counts instructions, where the default order, by bits, would also price constants.
    for depth in range(1, original.depth):
        found = sl.synthesize(machine, spec=same, depth=depth)
        if isinstance(found.program, sl.Program):
            return found.program
        assert found.status == "impossible", found.reason
    return original


def prove(before: sl.Program, after: sl.Program) -> str:
    def equivalent(r0: Word, r1: Word) -> None:
        assert before(r0=r0, r1=r1) == after(r0=r0, r1=r1)

    return sl.verify(equivalent).status


REWRITES = {
    "inv r0; addi r0, 1": "neg r0",
    "addi r0, 1000; neg r0; addi r0, 77; neg r0": "addi r0, 923",
    "xor r0, r1; xor r1, r0; xor r0, r1; mov r1, r0": "mov r0, r1",
    "xor r0, r1; xor r1, r0; xor r0, r1": "xor r0, r1; xor r1, r0; xor r0, r1",  # none is shorter
}

if __name__ == "__main__":
    for text, expected in REWRITES.items():
        before = assemble(text)
        after = optimise(before)
        print(f"{before}=> {after}")
        assert after == assemble(expected) and prove(before, after) == "proved"

    # A plausible rewrite that is wrong.
    assert prove(assemble("inv r0"), assemble("neg r0")) == "refuted"
