"""Strings whose characters are symbolic."""

import math
import operator
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.build import apply, ite, le, sub
from solverlang.terms.sorts import STRING
from solverlang.terms.term import Term, const
from solverlang.tracer import arithmetic, calls, native, objects, operators, sequences, splitting
from solverlang.tracer.arithmetic import ONE, ZERO
from solverlang.types.merging import text_term
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    Symbolic,
    SymBool,
    SymStr,
    Union,
    Unprintable,
    Value,
    inherits,
    python_type,
    wrap,
)

_MOST_SPELLED_OUT = 256  # strings kept as alternatives before they become one string term


def _by_cases(operation: Any, *operands: Value) -> Value:
    """Text that only Python can make: from each case if there are few, and else unprintable."""
    if native.is_concrete(operands):
        return operation(*operands)
    parts = [
        part for operand in operands for part in (operand if type(operand) is tuple else [operand])
    ]
    symbolic = [part for part in parts if not native.is_concrete(part)]
    domains = [
        splitting.finite().domain(p.term) if isinstance(p, Scalar) else None for p in symbolic
    ]
    if 0 < math.prod(len(domain or ()) for domain in domains) <= _MOST_SPELLED_OUT:
        return splitting.concretely(operands, lambda plain: operation(*plain), "formatting")
    if all(isinstance(part, Scalar) and type(part) is not SymAtom for part in symbolic):
        operation(*map(native.specimen, operands))  # a wrong format raises whatever the value
    return Unprintable()


def term(value: Value) -> Term:
    if type(value) is Unprintable:
        value.length()
    if type(value) is Union:
        value = splitting.split(value, lambda option: SymStr(term(option)))
    found = text_term(str.__str__(value) if isinstance(value, str) else value)
    if found is None and type(value) is SymAtom:
        found = text_term(splitting.split(value, lambda option: SymStr(term(option))))
    if found is None:
        raise TypeError(f"must be str, not {python_type(value).__name__}")
    return found


def length(value: SymStr) -> Value:
    return wrap(apply(ops.LENGTH, value.term))


def _count(value: Value) -> int:
    return len(splitting.finite().domain(value.term) or ()) if type(value) is SymAtom else 1


def _repeated(piece: Any, times: Any) -> Any:
    result = ""
    for _ in range(times):
        result += piece
    return result


def binary(name: str, a: Value, b: Value) -> Any:
    if name == "Add":
        if Unprintable in (type(a), type(b)):
            return Unprintable()
        if SymStr in (type(a), type(b)) or (
            SymAtom in (type(a), type(b)) and _count(a) * _count(b) > _MOST_SPELLED_OUT
        ):
            x, y = (text_term(str.__str__(v) if isinstance(v, str) else v) for v in (a, b))
            return NotImplemented if x is None or y is None else wrap(apply(ops.CONCAT, x, y))
    elif name == "Mult":
        piece, times = (a, b) if python_type(a) is str else (b, a)
        if (
            python_type(piece) is str
            and issubclass(python_type(times), int)
            and not native.is_concrete((a, b))
        ):
            return calls.call(_repeated, piece, times)
    elif name == "Mod" and type(a) is str and not native.is_concrete(b):
        values = list(b) if type(b) is tuple else [b]
        first, *rest = a.split("%")
        simple = [
            part[:1] == "s" or (part[:1] == "d" and python_type(v) is int)
            for part, v in zip(rest, values, strict=False)
        ]
        if len(rest) != len(values) or not all(simple):
            return _by_cases(operator.mod, a, b)
        return joined(
            first, *[joined(to_str(v), part[1:]) for part, v in zip(rest, values, strict=True)]
        )
    return NotImplemented


def contains(whole: Value, part: Value) -> Value:
    if type(whole) is str and (type(part) is SymAtom or not isinstance(part, Symbolic)):
        return splitting.split(part, lambda option: option in whole)
    return wrap(apply(ops.CONTAINS, term(whole), term(part)))


def _stepped(whole: Any, start: Any, count: Any, step: int) -> Any:
    return "".join(whole[start + turn * step] for turn in range(count))


def one_character(piece: Term) -> Term:
    """A piece that has one character on this path, as a term that has one on every path.

    Text that is built from such terms has a known length, and so its characters have known places.
    """
    if piece.low == 1:
        return piece
    return apply(ops.SUBSTRING, apply(ops.CONCAT, piece, const(" ", STRING)), ZERO, ONE)


def get_item(whole: Value, index: Value) -> Value:
    text, size = term(whole), apply(ops.LENGTH, term(whole))
    if type(index) is not slice:
        at = sequences.position(index, size, "string index out of range")
        if type(whole) is str and len(whole) <= _MOST_SPELLED_OUT:
            return sequences.select(tuple(whole), at)
        piece = apply(ops.SUBSTRING, text, at, ONE)
        return wrap(one_character(piece) if text.high < math.inf else piece)

    def part_of(part: slice) -> Value:
        start, count = sequences.slice_bounds(part, size)
        if part.step in (None, 1):
            return wrap(apply(ops.SUBSTRING, text, start, count))
        return calls.call(_stepped, whole, wrap(start), wrap(count), part.step)

    return sequences.with_plain_step(index, part_of)


def to_str(value: Value, convert: Any = str) -> Value:
    """`str(value)`, or `repr` or `ascii` of it."""
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, lambda option: to_str(option, convert))
    if type(value) is SymBool:
        return splitting.split_term(value.term, str, "str")
    if isinstance(value, Symbolic) and issubclass(python_type(value), int):
        number = arithmetic.int_term(value)
        negative = apply(ops.CONCAT, const("-", STRING), apply(ops.DIGITS, sub(ZERO, number)))
        return wrap(ite(le(ZERO, number), apply(ops.DIGITS, number), negative))
    if convert is str and type(value) in (SymStr, Unprintable):
        return value
    if (
        convert is str
        and isinstance(value, BaseException)
        and len(value.args) == 1
        and inherits(type(value), "__str__", BaseException)
    ):
        return to_str(value.args[0])
    own = objects.python_method(value, "__str__") if convert is str else None
    if own is None and (convert is repr or (convert is str and inherits(type(value), "__str__"))):
        own = objects.python_method(value, "__repr__")
    if own is not None and native.module_of(own) != "enum" and not hasattr(own, "__wrapped__"):
        return calls.call(own, value)
    return _by_cases(convert, value)


def formatted(value: Value, conversion: str = "", spec: Value = "") -> Value:
    if conversion:
        value = to_str(value, {"s": str, "r": repr, "a": ascii}[conversion])
    if type(value) is Union or type(value) is SymAtom:
        return splitting.split(value, lambda option: formatted(option, "", spec))
    if (method := objects.python_method(value, "__format__")) and native.module_of(
        method
    ) != "enum":
        return calls.call(method, value, spec)
    if type(spec) is str and not spec:
        return to_str(value)
    return _by_cases(format, value, spec)


def joined(*parts: Value) -> Value:
    result: Value = ""
    for part in parts:
        result = operators.binary("Add", result, part)
    return result
