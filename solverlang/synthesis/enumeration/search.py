"""The enumerative search: a bank on a few rows, checked on all the points, and then by a judge of
last resort.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from solverlang.deadline import Deadline
from solverlang.errors import Timeout
from solverlang.grammar.program import Program
from solverlang.synthesis.enumeration.bank import Bank, Chunk
from solverlang.synthesis.enumeration.columns import Objects
from solverlang.synthesis.enumeration.deduction import Deduction
from solverlang.synthesis.enumeration.pieces import Pieces
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import bits_of
from solverlang.synthesis.enumeration.trees import Inseparable, Trees, find_conditional

_FIRST_LOOK = 6_000  # effort before the first look-up; the bank then triples between them
_FIRST_TREE = 40_000
_MOST_TEXTS = 12_000  # entries on a shelf of strings, after which only the other shelves grow


class Found(NamedTuple):
    """No program means that none exists if `proved`; a program is then the shortest."""

    program: Program | None
    method: str = "enumeration"
    proved: bool = False
    reason: str = ""


class Search:
    """`refute(program)` adds a point on which the program is wrong, or returns False if it is
    right.
    """

    def __init__(
        self, points: Points, refute: Callable[[Program], bool], report: Callable[[str], None]
    ) -> None:
        self.points, self.space, self.refute, self.report = points, points.space, refute, report
        self.tried = 0
        self._confused: list[int] = []  # points that no test told apart
        self._textual = self.space.grammar.types[self.space.start[0]].python is str
        wanted = (
            3 if isinstance(points.column, Objects) else 64 if points.column.dtype == bool else 8
        )
        self.rows = list(range(0, len(points), -(-len(points) // wanted)))
        if len(points) <= 2 * wanted:
            self.rows = list(range(len(points)))

    def _bank(self, exact: bool) -> Bank:
        return Bank(self.space, self.points.inputs(np.array(self.rows)), len(self.rows), exact)

    def _hits(self, bank: Bank, chunk: Chunk | None) -> list[int]:
        if chunk is None or chunk.key != self.space.start:
            return []
        shelf, span = bank.shelves[chunk.key], slice(chunk.start, chunk.start + chunk.count)
        good = self.points.accepted(
            np.array(self.rows),
            shelf.values[:, span],
            None if shelf.defined is None else shelf.defined[:, span],
        )
        found: list[int] = (chunk.start + np.flatnonzero(good.all(axis=0))[:1]).tolist()
        return found

    def _holds(self, program: Program) -> bool:
        """If it does not, a point on which it is wrong joins the rows."""
        if self.points.right(program).all() and not self.refute(program):
            return True
        wrong = np.flatnonzero(~self.points.right(program))
        new = [point for point in wrong.tolist() if point not in self.rows]
        if not new:
            raise Timeout(f"{program} is wrong, but no test that could be made shows it")
        self.rows.append(new[0])
        return False

    def _deduce(self, bank: Bank, deadline: Deadline) -> Program | None:
        if self.points.judge is not None:
            return None
        wanted = self.points.outputs[self.rows]
        if self._textual:
            return Pieces(bank, deadline).solve(
                self.space.start, tuple(self.points.column.decode(wanted))
            )
        return Deduction(bank, deadline).solve(self.space.start, wanted)

    def _leaf(self, trees: Trees, points: list[int], deadline: Deadline) -> Program | None:
        """A string program for one of the points, and for as many of the others as can join it."""
        if not self._textual or self.points.judge is not None:
            return None
        best, rows = None, list[int]()
        for point in points[:4]:
            if best is None or not self.points.right(best)[point]:
                bank = Bank(
                    self.space,
                    self.points.inputs(np.array([*rows, point])),
                    len(rows) + 1,
                    exact=False,
                )
                next((None for _ in bank.grow() if bank.effort > _FIRST_TREE), None)
                wanted = tuple(self.points.column.decode(self.points.outputs[[*rows, point]]))
                if (
                    program := Pieces(bank, deadline).solve(trees.conditional.key, wanted)
                ) is not None:
                    best, rows = program, [*rows, point]
        return best

    def _tree(self, trees: Trees, bank: Bank, deadline: Deadline) -> Program | None:
        for _ in range(200):
            if not trees.cover(bank, lambda points: self._leaf(trees, points, deadline)):
                return None
            try:
                program = trees.build(bank, bank.effort // 10)
            except Inseparable as points:
                self._confused = points.args[0]
                return None
            if not self.refute(program):
                return program
            if self.points.right(program).all():
                return None
        return None

    def _candidates(self, bank: Bank, deadline: Deadline) -> Iterator[Found]:
        conditional, look = find_conditional(self.space), _FIRST_LOOK
        for chunk in bank.grow():
            deadline.check()
            for entry in self._hits(bank, chunk):
                yield Found(
                    bank.program(self.space.start, entry),
                    proved=self.space.is_uniform and not bank.frozen,
                )
            if bank.effort < look:
                continue
            look = 3 * bank.effort
            self.report(f"{self.tried + bank.tried:,} programs tried on {len(self.rows)} inputs")
            if (program := self._deduce(bank, deadline)) is not None:
                yield Found(program, "inverse look-up")
            if conditional is not None and bank.effort >= _FIRST_TREE * (
                20 if self._textual else 1
            ):
                self._confused = []
                if (
                    program := self._tree(Trees(conditional, self.points, deadline), bank, deadline)
                ) is not None:
                    yield Found(program, "decision tree")
                if len(self.rows) < 24 and (
                    new := [point for point in self._confused if point not in self.rows]
                ):
                    self.rows += new
                    yield Found(None)
            if self._textual and len(bank.shelves) > 1:
                kinds = self.space.grammar.types
                bank.frozen |= {
                    k
                    for k, s in bank.shelves.items()
                    if kinds[k[0]].python is str and s.count > _MOST_TEXTS
                }

    def find(self, deadline: Deadline) -> Found:
        """Any right program, soon. Raises Timeout."""
        while True:
            bank = self._bank(exact=False)
            for found in self._candidates(bank, deadline):
                if found.program is not None and (
                    found.method == "decision tree" or self._holds(found.program)
                ):
                    return found._replace(
                        proved=found.proved and not self.space.guessed and not self.space.lossy
                    )
                break
            else:
                if (program := self._deduce(bank, deadline)) is not None:
                    if self._holds(program):
                        return Found(program, "inverse look-up")
                    continue
                if bank.full:
                    return Found(
                        None,
                        reason=(
                            f"the search filled its {self.space.settings.memory} MB; raise the "
                            "setting `memory`"
                        ),
                    )
                complete = bank.exhausted and not self.space.guessed
                return Found(
                    None, proved=complete, reason="" if complete else "enumeration found no program"
                )
            self.tried += bank.tried

    def _beats_unlisted(self, program: Program) -> bool:
        return not self.space.lossy and program.bits <= self.space.unlisted_bits + 1e-9

    def shorten(self, found: Found, deadline: Deadline) -> Found:
        """Go through the programs in exact order of bits, for a shorter one or a proof that there
        is none.
        """
        assert found.program is not None
        best = found.program
        try:
            while not found.proved:
                bank, look = self._bank(exact=True), _FIRST_LOOK
                for chunk in bank.grow():
                    deadline.check()
                    if bits_of(bank.level) >= best.bits - 1e-3:
                        return found._replace(proved=self._beats_unlisted(best))
                    candidate = next(
                        (
                            bank.program(self.space.start, entry)
                            for entry in self._hits(bank, chunk)
                        ),
                        None,
                    )
                    direct = candidate is not None
                    if not direct and bank.effort >= look:
                        look, candidate = 3 * bank.effort, self._deduce(bank, deadline)
                    if candidate is not None and candidate.bits < best.bits - 1e-9:
                        if not self._holds(candidate):
                            break
                        best, found = (
                            candidate,
                            Found(candidate, "enumeration" if direct else "inverse look-up"),
                        )
                else:
                    return found._replace(proved=bank.exhausted and self._beats_unlisted(best))
        except Timeout:
            pass
        return found
