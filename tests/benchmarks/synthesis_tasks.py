"""Rosette's synthesis tasks, enumeration speed, and generalisation from four string examples.

Usage: python synthesis_tasks.py [FOLDER_OF_SYGUS_STRING_FILES PEERS]
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
from timing import timed

import solverlang as sl
from solverlang.config import current_settings
from solverlang.grammar.unrolling import Shape
from solverlang.synthesis import strategy
from solverlang.synthesis.enumeration.bank import Bank

U32, Wide = sl.UInt32, sl.bitvec(33)


def grammar_of(Bits, Signed):
    """Rosette's grammar as a user would write it: every constant is equally likely."""
    Word = Annotated[Bits, sl.Nonterminal("Word")]
    grammar = sl.Grammar(start=Word)
    grammar.add_input("x", Word)
    grammar.add_input("y", Word)

    @grammar.rule("{value}")
    def constant(value: sl.Hole[Bits]) -> Word:
        return value

    for symbol, unary in {"-": lambda a: -a, "~": lambda a: ~a}.items():

        @grammar.rule(symbol + "{a}", name=f"unary {symbol}")
        def one(a: Word, meaning=unary) -> Word:
            return meaning(a)

    binaries = {
        "+": lambda a, b: a + b,
        "-": lambda a, b: a - b,
        "&": lambda a, b: a & b,
        "|": lambda a, b: a | b,
        "^": lambda a, b: a ^ b,
        "<<": lambda a, b: a << b,
        ">>": lambda a, b: a >> b,
        ">>s": lambda a, b: Bits(Signed(a) >> int(b)),
    }
    for symbol, binary in binaries.items():

        @grammar.rule("({a} " + symbol + " {b})", name=symbol)
        def two(a: Word, b: Word, meaning=binary) -> Word:
            return meaning(a, b)

    return grammar


def lowest(x):
    found = U32(0)
    for bit in range(31, -1, -1):
        if x >> bit & 1:
            found = U32(1 << bit)
    return found


TASKS = {
    "clear": lambda x, y: x ^ lowest(x),
    "isolate": lambda x, y: lowest(x),
    "trailing": lambda x, y: lowest(x) - 1,
    "abs": lambda x, y: -x if sl.Int32(x) < 0 else x,
    "sign": lambda x, y: U32(-1 if sl.Int32(x) < 0 else 0 if x == 0 else 1),
    "avg": lambda x, y: U32((Wide(x) + Wide(y)) >> 1),
    "avgceil": lambda x, y: U32((Wide(x) + Wide(y) + 1) >> 1),
}


def bit_tricks(grammar):
    for name, meaning in TASKS.items():

        def spec(program, x: U32, y: U32, meaning=meaning):
            assert program(x=x, y=y) == meaning(x, y)

        began = time.perf_counter()
        found = sl.synthesize(grammar, spec=spec, timeout=20)
        print(
            f"| `{name}` | {time.perf_counter() - began:.2f} | `{found.program}` | "
            f"{found.shortest} |",
            flush=True,
        )


def throughput():
    generator = random.Random(0)
    examples = [
        ({name: generator.getrandbits(64) for name in "xy"}, generator.getrandbits(64))
        for _ in range(8)
    ]
    points = strategy.example_points(
        Shape(grammar_of(sl.UInt64, sl.Int64), "xy"), examples, None, current_settings()
    )
    bank, began = (
        Bank(points.space, points.inputs(np.arange(8)), 8, exact=False),
        time.process_time(),
    )
    for _ in bank.grow():
        if bank.tried > 10_000_000:
            break
    kept = bank.shelves[points.space.start].count
    print(
        f"{bank.tried / (time.process_time() - began) / 1e6:.1f} million candidates a second; "
        f"{kept:,} of {bank.tried:,} kept"
    )


def generalisation(folder, peers):
    sys.path.insert(0, str(peers))
    import check

    commands = {
        "solverlang": ["-m", "solverlang", "sygus", "--timeout", "5"],
        "cvc5": [str(peers / "run_cvc5.py")],
    }
    scores, files = {name: [0, 0] for name in commands}, 0
    for file in sorted(folder.glob("*.sl")):
        text = file.read_text()
        constraints = list(dict.fromkeys(re.findall(r"^\(constraint .*$", text, re.MULTILINE)))
        if len(constraints) <= 4:
            continue
        files += 1
        with tempfile.NamedTemporaryFile("w", suffix=".sl") as four:
            four.write(
                text[: text.index(constraints[0])]
                + "\n".join(constraints[:4])
                + "\n(check-synth)\n"
            )
            four.flush()
            for name, command in commands.items():
                answer = timed([sys.executable, *command, four.name], cpu_limit=5).output
                scores[name][0] += "define-fun" in answer
                scores[name][1] += (
                    "define-fun" in answer and check.check(text, answer)[0] == check.VALID
                )
    for name, (answered, right) in scores.items():
        print(
            f"{name}: {answered} of {files} answered from four examples; {right} right on all the "
            "file's examples"
        )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        generalisation(*map(Path, sys.argv[1:]))
    else:
        from solverlang.grammars.bitvector import bitvector

        bit_tricks(grammar_of(U32, sl.Int32))
        bit_tricks(bitvector)
        throughput()
