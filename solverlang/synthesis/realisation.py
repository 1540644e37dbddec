"""Writing a term as a program of a grammar, by matching it against the terms of the rules."""

from collections.abc import Iterator, Sequence
from functools import reduce

from solverlang.deadline import Deadline
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter, Rule
from solverlang.synthesis.denotations import flat_parameters
from solverlang.synthesis.enumeration.productions import Space
from solverlang.terms import operators as ops
from solverlang.terms.build import integer, not_
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import FALSE, TRUE, Term, node
from solverlang.types.symbolic import wrap

_ZERO = integer(0)
_LONGEST_SUM = 64


def _linear(term: Term, factor: int, parts: dict[Term, int]) -> dict[Term, int]:
    """Coefficients by summand, with the constant under the key 1."""
    if term.op is CONST:
        parts[integer(1)] = parts.get(integer(1), 0) + factor * term.value
    elif term.op in (ops.ADD, ops.SUB):
        _linear(term.args[0], factor, parts)
        _linear(term.args[1], factor if term.op is ops.ADD else -factor, parts)
    elif term.op is ops.MUL and term.args[1].op is CONST:
        _linear(term.args[0], factor * term.args[1].value, parts)
    else:
        parts[term] = parts.get(term, 0) + factor
    return parts


def _total(parts: dict[Term, int], sign: int) -> Term:
    """The summands whose coefficients have this sign, as a sum with positive coefficients."""
    sizes = {term: sign * factor for term, factor in parts.items() if sign * factor > 0}
    items = [
        integer(n) if t.op is CONST else t if n == 1 else node(ops.MUL, (t, integer(n)))
        for t, n in sizes.items()
    ]
    return reduce(lambda a, b: node(ops.ADD, (a, b)), items) if items else _ZERO


def _respellings(term: Term) -> Iterator[Term]:
    """The term, and others of the same meaning. They are built as they are, without simplifying."""
    op, args = term.op, term.args
    if op in (ops.AND, ops.OR) and len(args) > 2:
        yield node(
            op,
            (
                node(op, args[: len(args) // 2]) if len(args) > 3 else args[0],
                node(op, args[len(args) // 2 :]),
            ),
        )
        return
    yield term
    comparison = args[0] if op is ops.NOT else term
    if comparison.op in (ops.LE, ops.EQ) and comparison.args[0].sort is INT:
        gap = _linear(comparison.args[1], -1, _linear(comparison.args[0], 1, {}))
        tidy = node(comparison.op, (_total(gap, 1), _total(gap, -1)))
        yield not_(tidy) if op is ops.NOT else tidy
        if comparison.op is ops.LE:
            gap[integer(1)] = gap.get(integer(1), 0) - 1
            flipped = node(ops.LE, (_total(gap, -1), _total(gap, 1)))
            yield flipped if op is ops.NOT else not_(flipped)
    elif op is ops.ITE:
        yield node(op, (not_(args[0]), args[2], args[1]))
        if term.sort is BOOL:
            yield node(ops.OR, (node(ops.AND, args[:2]), node(ops.AND, (not_(args[0]), args[2]))))
    elif term.sort is INT and op in (ops.ADD, ops.SUB, ops.MUL, CONST):
        parts = _linear(term, 1, {})
        plus, minus = _total(parts, 1), _total(parts, -1)
        yield plus if minus is _ZERO else node(ops.SUB, (plus, minus))
        count = (
            term.value
            if op is CONST
            else args[1].value
            if op is ops.MUL and args[1].op is CONST
            else 0
        )
        if 1 < count <= _LONGEST_SUM:
            halves = [
                _total({integer(1) if op is CONST else args[0]: n}, 1)
                for n in (count // 2, count - count // 2)
            ]
            yield node(ops.ADD, tuple(halves))
    elif op is CONST and term.sort is BOOL:
        yield node(ops.LE, (_ZERO, _ZERO)) if term is TRUE else node(ops.NOT, (TRUE,))


def _matches(pattern: Term, term: Term, found: dict[Term, Term]) -> Iterator[dict[Term, Term]]:
    if pattern.op is VAR:
        if pattern.sort is term.sort and found.get(pattern, term) is term:
            yield {**found, pattern: term}
    elif pattern.op is CONST:
        yield from [found] * (pattern is term)
    elif (
        pattern.op is term.op
        and pattern.value == term.value
        and len(pattern.args) == len(term.args)
    ):
        swaps = len(term.args) == 2 and (term.op.commutes or term.op in (ops.AND, ops.OR))
        for args in (term.args, term.args[::-1])[: 1 + swaps]:
            partial = [found]
            for inner, arg in zip(pattern.args, args, strict=True):
                partial = [more for known in partial for more in _matches(inner, arg, known)]
            yield from partial


class Realiser:
    """`inputs` gives the term of each input of the grammar."""

    def __init__(self, space: Space, inputs: dict[str, Term], deadline: Deadline) -> None:
        self.space, self.inputs, self.deadline = space, inputs, deadline
        self._known: dict[tuple[str, Term], Program | None] = {}

    def program(self, nonterminal: str, term: Term) -> Program | None:
        """The smallest program found that means the same as the term."""
        if (nonterminal, term) not in self._known:
            self.deadline.check()
            self._known[nonterminal, term] = None  # a rule cannot be used to explain itself
            options: list[Program] = []
            for spelling in dict.fromkeys(_respellings(term)):
                if not (options and options[0].size == 1):
                    options += [
                        p
                        for rule in self.space.shape.usable[nonterminal]
                        for p in self._by_rule(rule, spelling)
                    ]
            self._known[nonterminal, term] = min(
                options, key=lambda program: program.size, default=None
            )
        return self._known[nonterminal, term]

    def _by_rule(self, rule: Rule, term: Term) -> Iterator[Program]:
        meaning = self.space.denotation(rule)
        if meaning is None or (meaning.defined is not TRUE and not meaning.available):
            return
        flat = list(zip(flat_parameters(rule), meaning.names, strict=True))
        given = {name: self.inputs.get(p.name, FALSE) for p, name in flat if p.role is Role.INPUT}
        for found in _matches(meaning.value, term, given):
            if (
                parts := self._parts(
                    [(p, found.get(name)) for p, name in flat if p.role is not Role.INPUT]
                )
            ) is not None:
                yield Program(self.space.grammar, rule, parts)
                return

    def _parts(self, slots: Sequence[tuple[Parameter, Term | None]]) -> tuple[object, ...] | None:
        parts = []
        for slot, term in slots:
            if term is None:
                return None
            if slot.is_child:
                part = self.program(slot.nonterminal, term)
            else:
                try:
                    part = (
                        slot.type.convert(wrap(term, slot.type.python))
                        if term.op is CONST
                        else None
                    )
                except ValueError:
                    return None
            if part is None:
                return None
            parts.append(part)
        return tuple(parts)
