"""Randomly generated programs, against CPython on all their inputs."""

import importlib.util
import random

import pytest
from support import assert_exact

HEADER = """
from typing import Annotated
from annotated_types import Interval
Small = Annotated[int, Interval(ge=-2, le=3)]

class Box:
    def __init__(self, value):
        self.value = value

def odds(items):
    for item in list(items):
        if item % 2:
            yield item
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.helpers = 0

    def pick(self, *templates, depth=0):
        text = self.random.choice(templates)
        fillers = {"$E": self.number, "$B": self.test, "$L": self.items, "$V": self.name}
        while marks := [(text.index(mark), mark) for mark in fillers if mark in text]:
            mark = min(marks)[1]
            text = text.replace(mark, fillers[mark](depth + 1), 1)
        return text

    def name(self, _):
        return self.random.choice("abcd")

    def items(self, depth):
        return self.pick(
            "xs",
            "ys",
            "xs",
            "ys",
            *["$L[$E:]", "[$E, $E]", "($L if $B else $L)"] * (depth < 2),
            depth=depth,
        )

    def number(self, depth):
        if depth > 2 or self.random.random() < 0.45:
            return self.pick("$V", "$V", "0", "1", "2", "-1", "box.value")
        return self.pick(
            *[
                "($E + $E)",
                "($E - $E)",
                "($E // $E)",
                "($E % 3)",
                "($E if $B else $E)",
                "($E or $E)",
            ],
            *[
                "len($L)",
                "$L[$E]",
                "sum($L)",
                "max($E, $E)",
                "table.get($E, 0)",
                "next(pending, 0)",
            ],
            *[f"helper{index}($E)" for index in range(self.helpers)],
            depth=depth,
        )

    def test(self, depth):
        nested = ["($B and $B)", "($B or $B)", "(not $B)", "$E in $L", "$L == $L"] * (depth < 2)
        return self.pick(
            "$E < $E", "$E == $E", "$V > 0", "$V in table", "xs is ys", *nested, depth=depth
        )

    def block(self, level, in_loop):
        return [
            line
            for _ in range(self.random.randint(1, 3))
            for line in self.statement(level, in_loop)
        ]

    def statement(self, level, in_loop):
        def suite(header, looping=in_loop):
            return [self.pick(header), *["    " + line for line in self.block(level + 1, looping)]]

        def maybe(header):
            return suite(header) if self.random.random() < 0.4 else []

        roll = self.random.random()
        if level < 3 and roll < 0.25:
            return suite("if $B:") + maybe("else:")
        if level < 2 and roll < 0.35:
            source = self.random.choice(["range($E % 3)", "$L[:2]", "odds($L[:2])", "(0, 1)"])
            return suite(f"for $V in {source}:", True) + maybe("else:")
        if level < 3 and roll < 0.45:
            handler = self.random.choice(
                ["except IndexError:", "except Exception:", "except ValueError:"]
            )
            return suite("try:") + suite(handler) + maybe("else:") + maybe("finally:")
        exits = ["return $E", "raise ValueError", *["break", "continue"] * 2 * in_loop] * (
            level > 0
        )
        return [
            self.pick(
                *["$V = $E", "$V = $E", "$V += $E", "$V, $V = $E, $E", "assert $B or $B or $B"],
                *[
                    "$L.append($E)",
                    "$L[$E] = $E",
                    "xs = $L",
                    "ys = $L",
                    "$V = $L.pop()",
                    "box.value = $E",
                ],
                *[
                    "box = Box($E)",
                    "box = first",
                    "table[$E] = $E",
                    "table.pop($E, 0)",
                    "pending = odds(xs)",
                ],
                *exits,
            )
        ]

    def program(self):
        lines = [
            "c, d, xs, ys, table = 0, 1, [a, 1], [2, b, 0], {1: 2}",
            "box = first = Box(a)",
            "pending = odds(ys)",
        ]
        for index in range(3):
            body = [
                "nonlocal a, b, c, xs, ys, box, pending",
                *self.block(0, False),
                *self.block(0, False),
                "return d",
            ]
            lines += [f"def helper{index}(d):", *["    " + line for line in body]]
            self.helpers += index == 0
        for index in (1, 2):
            lines += [
                "try:",
                f"    d = helper{index}(d)",
                "except (IndexError, ZeroDivisionError):",
                "    d = -d",
            ]
        lines.append(
            "return a, b, c, d, xs, ys, xs is ys, table, box.value, first.value, list(pending)"
        )
        return (
            HEADER
            + "\ndef program(a: Small, b: Small):\n"
            + "".join(f"    {line}\n" for line in lines)
        )


def check(seed, folder):
    path = folder / f"program{seed}.py"
    path.write_text(Writer(seed).program())
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert_exact(module.program)


@pytest.mark.parametrize("seed", range(60))
def test_random_program(seed, tmp_path):
    check(seed, tmp_path)
