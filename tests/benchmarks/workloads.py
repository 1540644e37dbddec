"""The workloads on which solverlang is timed beside Rosette, as plain Python.

Usage: python workloads.py NAME ARGUMENT...
"""

import sys
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Len

import solverlang as sl


def exactly(count, item):
    return Annotated[list[item], Len(count, count)]


def sort(count, width, variant):
    Word, Signed = sl.bitvec(int(width)), sl.bitvec(int(width), signed=True)

    def insert(x, xs):
        if not xs:
            return [x]
        if Signed(x) <= Signed(xs[0]) if variant == "bug" else x <= xs[0]:
            return [x, *xs]
        return [xs[0], *insert(x, xs[1:])]

    def is_sorted(xs: exactly(int(count), Word)):
        ys = []
        for x in xs:
            ys = insert(x, ys)
        for i in range(len(ys) - 1):
            assert ys[i] <= ys[i + 1]

    return sl.verify(is_sorted).status


def machine(count, width, variant):
    Word, count = sl.bitvec(int(width)), int(count)

    @dataclass
    class Instruction:
        op: sl.bitvec(3)
        immediate: Word

    def reference(program, x):
        stack = [x]
        for instruction in program:
            op = instruction.op
            if op == 0:
                stack = [instruction.immediate, *stack]
            elif op == 1:
                sl.assume(len(stack) > 1)
                stack = stack[1:]
            elif op == 2:
                stack = [stack[0], *stack]
            elif op == 3:
                sl.assume(len(stack) > 1)
                stack = [stack[1], stack[0], *stack[2:]]
            elif op == 4:
                sl.assume(len(stack) > 1)
                stack = [stack[1] + stack[0], *stack[2:]]
            elif op == 5:
                sl.assume(len(stack) > 1)
                stack = [stack[1] - stack[0], *stack[2:]]
            elif op == 6:
                sl.assume(len(stack) > 1)
                stack = [stack[1] & stack[0], *stack[2:]]
            else:
                stack = [-stack[0], *stack[1:]]
        return stack[0]

    def optimised(program, x):
        memory, pointer, top = [Word(0)] * (count + 1), sl.UInt8(0), x

        def push(value):
            nonlocal pointer
            memory[pointer] = value
            pointer += 1

        def pop():
            nonlocal pointer
            pointer -= 1
            return memory[pointer]

        for instruction in program:
            op = instruction.op
            if op == 0:
                push(top)
                top = instruction.immediate
            elif op == 1:
                top = pop()
            elif op == 2:
                push(top)
            elif op == 3:
                value = pop()
                push(top)
                top = value
            elif op == 4:
                top = pop() + top
            elif op == 5:
                top = top - pop() if variant == "bug" else pop() - top
            elif op == 6:
                top = pop() & top
            else:
                top = ~top + 1
        return top

    def equivalent(program: exactly(count, Instruction), x: Word):
        assert reference(program, x) == optimised(program, x)

    return sl.verify(equivalent).status


def queens(count):
    count = int(count)

    def placed(q: exactly(count, sl.UInt8)):
        for column in q:
            assert column < count
        for i in range(count):
            for j in range(i + 1, count):
                assert not (q[i] == q[j] or q[i] + (j - i) == q[j] or q[j] + (j - i) == q[i])

    return sl.solve(placed).status


def knapsack(count):
    count = int(count)
    weights = [10 + (37 * i * i + 11 * i + 5) % 89 for i in range(count)]
    prices = [10 + (53 * i * i + 29 * i + 7) % 97 for i in range(count)]

    def total(taken, amounts):
        return sum(amount if take else 0 for take, amount in zip(taken, amounts, strict=True))

    def value(taken: exactly(count, bool)):
        assert total(taken, weights) <= sum(weights) // 2
        return total(taken, prices)

    result = sl.maximize(value)
    return f"{result.status} {result.objective}"


def branch(count, guarded=False):
    def loop(x: sl.UInt32, y: sl.UInt32):
        for i in range(int(count)):
            if x < y:
                if guarded:
                    assert x != i
                x += i + 1
            else:
                y ^= x
        return x

    sl.formula(loop, "solve", timeout=600)
    return "traced"


def keep_positive(count):
    def positives(xs: exactly(int(count), sl.Int32)):
        kept = []
        for x in xs:
            if x > 0:
                kept = [x, *kept]
        return kept

    sl.formula(positives, "solve", timeout=600)
    return "traced"


def trivial():
    def increases(x: int):
        assert x + 1 > x

    return sl.verify(increases).status


if __name__ == "__main__":
    named = {"guarded": lambda count: branch(count, True), "filter": keep_positive, **globals()}
    print(named[sys.argv[1]](*sys.argv[2:]))
