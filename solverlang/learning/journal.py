"""What a search has found so far: its history, its progress line, and its checkpoint."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from solverlang.errors import InputError
from solverlang.files import FilePath, load_json, save_json
from solverlang.grammar.program import Program
from solverlang.learning.problem import Problem
from solverlang.learning.results import Milestone

FORMAT, VERSION = "solverlang checkpoint", 1


class Saved(NamedTuple):
    """The best program when a round ended, and the counters from which the next one follows."""

    program: Program | None
    counters: list[int]


class Journal:
    """`options` are those that decide the course of the search, so a checkpoint must match them."""

    def __init__(
        self,
        problem: Problem,
        report: Callable[[str], None],
        on_better: Callable[[Milestone], object] | None,
        path: FilePath | None,
        options: Sequence[Any],
    ) -> None:
        self.problem, self._report, self._on_better = problem, report, on_better
        self._path, self._options, self._began = path, options, time.monotonic()
        self.history: list[Milestone] = []
        self.saved: Saved | None = None
        if path is not None and os.path.exists(path):
            self.saved = load_json(path, FORMAT, VERSION, self._read)
        else:
            self.save(None, [])  # so that a path which cannot be written is reported at once

    @cached_property
    def _fingerprint(self) -> str:
        grammar = self.problem.grammar
        digest = hashlib.sha256(repr((grammar, grammar.rule_bits, self._options)).encode())
        for row in self.problem.rows:
            digest.update(f"{row.count} {row.key}".encode(errors="replace"))
        return digest.hexdigest()

    def _read(self, saved: Any) -> Saved | None:
        if saved["problem"] != self._fingerprint:
            raise InputError(
                "this checkpoint is of another grammar, other observations or other options; "
                "delete it, or name another file"
            )
        tree, counters = saved["program"], [int(number) for number in saved["counters"]]
        program = None if tree is None else Program.from_json(tree, self.problem.grammar)
        return Saved(program, counters) if counters else None

    def save(self, program: Program | None, counters: list[int]) -> None:
        if self._path is not None:
            content = {
                "problem": self._fingerprint,
                "counters": counters,
                "text": None if program is None else str(program),
                "program": None if program is None else program.to_json(),
            }
            save_json(self._path, FORMAT, VERSION, content)

    def tell(self, program: Program, bits: float) -> None:
        self._report(f"{bits:,.1f} bits: {' '.join(str(program).split())}")

    def record(self, program: Program, bits: float) -> None:
        """Note a program that was scored on all the observations, if it is the best yet."""
        if bits < (self.history[-1].bits if self.history else math.inf) - 1e-6:
            self.history.append(Milestone(time.monotonic() - self._began, bits, program))
            self.tell(program, bits)
            if self._on_better is not None:
                self._on_better(self.history[-1])
