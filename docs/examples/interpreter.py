"""A verified interpreter: caching the top of the stack in a register changes no result."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated

from annotated_types import MaxLen

import solverlang as sl

Op = Enum("Op", "PUSH DUP SWAP SUB")


@dataclass
class Instruction:
    op: Op
    operand: sl.UInt8


def reference(program, x):
    stack = [x]
    for instruction in program:
        match instruction.op:
            case Op.PUSH:
                stack.append(instruction.operand)
            case Op.DUP:
                stack.append(stack[-1])
            case Op.SWAP:
                stack[-2:] = stack[-1], stack[-2]
            case Op.SUB:
                top = stack.pop()
                stack.append(stack.pop() - top)
    return stack[-1]


def cached(program, top):
    below = []
    for instruction in program:
        if instruction.op in (Op.PUSH, Op.DUP):
            below.append(top)
            top = instruction.operand if instruction.op is Op.PUSH else top
        elif instruction.op is Op.SWAP:
            top, below[-1] = below[-1], top
        else:
            top = below.pop() - top
    return top


def they_agree(program: Annotated[list[Instruction], MaxLen(4)], x: sl.UInt8) -> None:
    try:
        expected = reference(program, x)
    except IndexError:  # the program underflows the stack
        return
    assert cached(program, x) == expected


result = sl.verify(they_agree)
print(result)
assert result.status == "proved"
