"""Strings of bounded length as rows of integers, on which solvers are far more dependable."""

from typing import Any, NamedTuple

from solverlang.solvers.encodings import Encoding
from solverlang.terms import operators as ops
from solverlang.terms.build import (
    add,
    all_of,
    and_,
    any_of,
    apply,
    eq,
    integer,
    ite,
    le,
    lt,
    minimum,
    or_,
    sub,
)
from solverlang.terms.rewriting import Model, rebuilt
from solverlang.terms.semantics import LAST_CHARACTER
from solverlang.terms.sorts import INT, STRING
from solverlang.terms.term import TRUE, Term, postorder, variable

_NONE, _ZERO = integer(-1), integer(0)


class Row(NamedTuple):
    """A length, and a code point for each position. Past the length every code is -1."""

    length: Term
    codes: tuple[Term, ...]

    def code(self, position: int) -> Term:
        return self.codes[position] if position < len(self.codes) else _NONE

    def at(self, position: Term) -> Term:
        result = _NONE
        for index, code in enumerate(self.codes):
            if position.low <= index <= position.high:
                result = ite(eq(position, integer(index)), code, result)
        return result

    def holds(self, part: "Row", start: int) -> Term:
        matches = (
            or_(eq(code, _NONE), eq(self.code(start + i), code))
            for i, code in enumerate(part.codes)
        )
        return all_of([le(integer(start), self.length), *matches])

    @property
    def starts(self) -> range:
        return range(len(self.codes) + 1)


def _cut(length: Term, codes: list[Term]) -> Row:
    return Row(
        length, tuple([ite(lt(integer(i), length), code, _NONE) for i, code in enumerate(codes)])
    )


def _pairs(a: Row, b: Row) -> list[tuple[Term, Term]]:
    return [(a.code(i), b.code(i)) for i in range(max(len(a.codes), len(b.codes)))]


def _choice(test: Term, a: Row, b: Row) -> Row:
    return Row(ite(test, a.length, b.length), tuple([ite(test, x, y) for x, y in _pairs(a, b)]))


def _concat(a: Row, b: Row) -> Row:
    positions = map(integer, range(len(a.codes) + len(b.codes)))
    codes = [ite(lt(i, a.length), a.code(i.value), b.at(sub(i, a.length))) for i in positions]
    return Row(add(a.length, b.length), tuple(codes))


def _substring(text: Row, start: Term, count: Term) -> Row:
    valid = all_of([le(_ZERO, start), lt(start, text.length), lt(_ZERO, count)])
    length = ite(valid, minimum(count, sub(text.length, start)), _ZERO)
    most = min(len(text.codes) - max(0, start.low), count.high)
    codes = [text.at(add(start, integer(i))) for i in range(max(0, most))]
    ends_itself = start.low >= 0 and count.low >= most  # where the text does
    return Row(length, tuple(codes)) if ends_itself else _cut(length, codes)


def _find(text: Row, part: Row, start: Term) -> Term:
    result = _NONE
    for index in reversed(text.starts):
        result = ite(
            and_(le(start, integer(index)), text.holds(part, index)), integer(index), result
        )
    return ite(le(_ZERO, start), result, _NONE)


def _replace(text: Row, old: Row, new: Row) -> Row:
    index = _find(text, old, _ZERO)
    after = _substring(text, add(index, old.length), text.length)
    return _choice(
        lt(index, _ZERO), text, _concat(_concat(_substring(text, _ZERO, index), new), after)
    )


def _at_most(a: Row, b: Row) -> Term:
    result = TRUE
    for x, y in reversed(_pairs(a, b)):
        result = ite(eq(x, y), result, le(x, y))
    return result


def _parse(text: Row) -> Term:
    value, valid = _ZERO, [lt(_ZERO, text.length)]
    for code in text.codes:
        is_digit = and_(le(integer(48), code), le(code, integer(57)))
        valid.append(or_(is_digit, eq(code, _NONE)))
        digit = apply(ops.MOD, code, integer(16))
        value = ite(is_digit, add(apply(ops.MUL, value, integer(10)), digit), value)
    return ite(all_of(valid), value, _NONE)


def _digits(number: Term) -> Row:
    result = Row(_ZERO, ())
    codes: tuple[Term, ...] = ()
    for power in range(len(str(max(number.high, 0)))):
        digit = apply(ops.MOD, apply(ops.DIV, number, integer(10**power)), integer(10))
        codes = (add(digit, integer(48)), *codes)
        result = _choice(
            le(integer(10**power if power else 0), number), Row(integer(power + 1), codes), result
        )
    return result


def _from_code(code: Term) -> Row:
    return _cut(
        ite(and_(le(_ZERO, code), le(code, integer(LAST_CHARACTER))), integer(1), _ZERO), [code]
    )


_RULES: dict[ops.Operator, Any] = {
    ops.ITE: _choice,
    ops.EQ: lambda a, b: all_of(eq(x, y) for x, y in _pairs(a, b)),
    ops.CONCAT: _concat,
    ops.LENGTH: lambda text: text.length,
    ops.SUBSTRING: _substring,
    ops.FIND: _find,
    ops.CONTAINS: lambda text, part: any_of(text.holds(part, i) for i in text.starts),
    ops.PREFIX: lambda part, text: text.holds(part, 0),
    ops.SUFFIX: lambda part, text: any_of(
        and_(eq(add(part.length, integer(i)), text.length), text.holds(part, i))
        for i in text.starts
    ),
    ops.REPLACE: _replace,
    ops.STRING_LE: _at_most,
    ops.PARSE: _parse,
    ops.DIGITS: _digits,
    ops.TO_CODE: lambda text: ite(eq(text.length, integer(1)), text.code(0), _NONE),
    ops.FROM_CODE: _from_code,
}


def _pieces(text: Term) -> tuple[Term, ...]:
    return text.args[-2:] if text.op in (ops.ITE, ops.CONCAT) else ()


class TextAsCharacters(Encoding):
    def _leaf(self, term: Term) -> Any:
        if term.sort is not STRING:
            return term
        if term.op is ops.CONST:
            return Row(integer(len(term.value)), tuple([integer(ord(c)) for c in term.value]))
        codes = [variable("code", INT, 0, LAST_CHARACTER) for _ in range(term.high)]
        return _cut(variable("length", INT, term.low, term.high), codes)

    def _has(self, whole: Term, code: Term) -> Term:
        """A character is in one of the pieces, wherever they have moved to."""
        rows: dict[Term, Any] = self.encoded
        found: dict[Term, Term] = {}
        for term in postorder([whole], (), _pieces):
            if not (inside := [found[piece] for piece in _pieces(term)]):
                found[term] = any_of(eq(own, code) for own in rows[term].codes)
            else:
                found[term] = (
                    ite(rows[term.args[0]], *inside) if term.op is ops.ITE else or_(*inside)
                )
        return found[whole]

    def _application(self, term: Term, args: list[Any]) -> Any:
        if term.op is ops.CONTAINS and term.args[1].low == term.args[1].high == 1:
            return self._has(term.args[0], args[1].codes[0])
        if term.sort is STRING and term.low == term.high:
            row = _RULES[term.op](*args)
            return Row(integer(term.low), tuple(map(row.code, range(term.low))))
        if term.sort is STRING or term.args[0].sort is STRING:
            return _RULES[term.op](*args)
        return rebuilt(term, args)

    def _decoded(self, name: Term, model: Model) -> Any:
        if name.sort is not STRING:
            return model[name]
        row: Any = self.encoded[name]
        return "".join([chr(model[code]) for code in row.codes[: model[row.length]]])
