"""Rewriting a program from the leaves up, with proposals that the solver has proved."""

from collections.abc import Callable, Iterable
from functools import cache

from solverlang.errors import Timeout
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program
from solverlang.queries.query import start
from solverlang.synthesis.alternatives import distinguish

_SECONDS_A_PROOF = 5.0


def shortened(
    program: Program,
    propose: Callable[[Program], Iterable[Program]],
    solver: str | None,
    timeout: float | None,
) -> Program:
    """Replace each part of the start nonterminal by the first proposal that is proved equal."""
    _, deadline = start(solver, timeout, None)

    def proved(a: Program, b: Program) -> bool:
        if not (seconds := min(deadline.remaining, _SECONDS_A_PROOF)):
            return False
        try:
            return distinguish(a, b, solver=solver, timeout=seconds) is None
        except Timeout:
            return False

    def with_parts(part: Program, roles: tuple[Role, ...]) -> Program:
        pairs = zip(part.rule.slots, part.parts, strict=True)
        parts = [visit(held) if slot.role in roles else held for slot, held in pairs]
        return Program(part.grammar, part.rule, tuple(parts))

    @cache
    def visit(part: Program) -> Program:
        best, bold = with_parts(part, (Role.CHILD,)), with_parts(part, (Role.CHILD, Role.LAZY))
        # A lazy child may be run on inputs that its own proof did not cover.
        if bold.size < best.size and proved(bold, best):
            best = bold
        if part.rule.nonterminal != part.grammar.start or deadline.expired:
            return best
        return next((other for other in propose(best) if proved(best, other)), best)

    return visit(program)
