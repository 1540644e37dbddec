"""SMT-LIB expressions as terms, with their sorts checked. It reads models and SyGuS files."""

import itertools
import math
import re
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple

from solverlang.terms import build
from solverlang.terms import operators as ops
from solverlang.terms.build import all_of, any_of, apply, eq, integer, ite, not_
from solverlang.terms.rewriting import Lambda
from solverlang.terms.sexpressions import Expression, Form, FormError, unparse
from solverlang.terms.sorts import BOOL, FLOAT, INT, REAL, STRING, Sort, bits_sort
from solverlang.terms.term import FALSE, TRUE, Symbol, Term, const, symbol, variable

WIDEST = 4096
_ESCAPE = re.compile(r"\\u\{([0-2]?[0-9a-fA-F]{1,4})\}|\\u([0-9a-fA-F]{4})")
_SPECIAL_FLOATS = {"+zero": 0.0, "-zero": -0.0, "+oo": math.inf, "-oo": -math.inf, "NaN": math.nan}


class Signature(NamedTuple):
    """A function that an expression can apply."""

    sorts: tuple[Sort, ...]
    build: Callable[..., Term]


def _chain(test: Callable[[Term, Term], Term]) -> Callable[..., Term]:
    return lambda *args: all_of(itertools.starmap(test, itertools.pairwise(args)))


def _left(op: ops.Operator) -> Callable[..., Term]:
    return lambda *args: reduce(partial(apply, op), args)


def _minus(first: Term, *rest: Term) -> Term:
    return reduce(build.sub, rest, first) if rest else build.sub(const(0, first.sort), first)


def _real(term: Term) -> Term:
    return apply(ops.TO_REAL, term) if term.sort is INT else term


def _concat(a: Term, b: Term) -> Term:
    width = a.sort.width + b.sort.width
    high = apply(ops.BVSHL, build.resize(a, width, False), build.bits(b.sort.width, width))
    return apply(ops.BVOR, high, build.resize(b, width, False))


def _rotate(a: Term, by: int) -> Term:
    width = a.sort.width
    left = apply(ops.BVSHL, a, build.bits(by % width, width))
    return apply(ops.BVOR, left, apply(ops.BVLSHR, a, build.bits(width - by % width, width)))


def _orders(names: str, op: ops.Operator, shape: str) -> dict[str, tuple[str, Callable[..., Term]]]:
    tests: list[Callable[[Term, Term], Term]] = [
        lambda a, b: apply(op, a, b),
        lambda a, b: not_(apply(op, b, a)),
        lambda a, b: apply(op, b, a),
        lambda a, b: not_(apply(op, a, b)),
    ]
    return {name: (shape, _chain(test)) for name, test in zip(names.split(), tests, strict=False)}


def _row(op: ops.Operator, shape: str) -> tuple[str, Callable[..., Term]]:
    return shape, _left(op) if shape.endswith("+") else partial(apply, op)


# A shape is a regular expression over the arguments' sorts: B, I, R, S, F, or V for bit-vectors.
# One that starts with = also needs all its arguments to have one sort.
_BUILTINS: dict[str, tuple[str, Callable[..., Term]]] = {
    "not": ("B", not_),
    "and": ("B+", lambda *args: all_of(args)),
    "or": ("B+", lambda *args: any_of(args)),
    "xor": ("BB+", lambda *args: reduce(lambda a, b: not_(eq(a, b)), args)),
    "=>": ("BB+", lambda *args: any_of([*map(not_, args[:-1]), args[-1]])),
    "=": ("=..+", _chain(eq)),
    "distinct": ("=..+", lambda *xs: all_of(not_(eq(*p)) for p in itertools.combinations(xs, 2))),
    "ite": ("B..", ite),
    "+": _row(ops.ADD, "=[IR]+"),
    "*": _row(ops.MUL, "=[IR]+"),
    "-": ("=[IR]+", _minus),
    "/": ("[IR][IR]+", lambda *args: _left(ops.RATIO)(*map(_real, args))),
    "div": _row(ops.DIV, "II+"),
    "mod": _row(ops.MOD, "II"),
    "abs": ("[IR]", lambda a: ite(build.le(const(0, a.sort), a), a, _minus(a))),
    "to_real": ("[IR]", _real),
    "to_int": _row(ops.FLOOR, "R"),
    **_orders("<= < >= >", ops.LE, "=[IR][IR]+"),
    **_orders("bvule bvult bvuge bvugt", ops.BVULE, "=VV"),
    **_orders("bvsle bvslt bvsge bvsgt", ops.BVSLE, "=VV"),
    **_orders("str.<= str.<", ops.STRING_LE, "SS+"),
    **{op.smt: _row(op, "V") for op in (ops.BVNOT, ops.BVNEG, ops.FROM_BITS)},
    **{op.smt: _row(op, "=VV+") for op in (ops.BVAND, ops.BVOR, ops.BVXOR, ops.BVADD, ops.BVMUL)},
    **{op.smt: _row(op, "=VV") for op in (ops.BVSUB, ops.BVSHL, ops.BVLSHR, ops.BVASHR)},
    **{op.smt: _row(op, "=VV") for op in (ops.BVUDIV, ops.BVUREM, ops.BVSDIV, ops.BVSREM)},
    "bvsmod": _row(ops.BVSMOD, "=VV"),
    "bvnand": ("=VV", lambda a, b: apply(ops.BVNOT, apply(ops.BVAND, a, b))),
    "bvnor": ("=VV", lambda a, b: apply(ops.BVNOT, apply(ops.BVOR, a, b))),
    "bvxnor": ("=VV", lambda a, b: apply(ops.BVNOT, apply(ops.BVXOR, a, b))),
    "bvcomp": ("=VV", lambda a, b: ite(eq(a, b), build.bits(1, 1), build.bits(0, 1))),
    "bv2nat": _row(ops.FROM_BITS, "V"),
    "concat": ("VV+", lambda *args: reduce(_concat, args)),
    "str.++": _row(ops.CONCAT, "S+"),
    "str.at": ("SI", lambda s, i: apply(ops.SUBSTRING, s, i, integer(1))),
    "str.substr": _row(ops.SUBSTRING, "SII"),
    "str.indexof": _row(ops.FIND, "SSI"),
    "str.replace": _row(ops.REPLACE, "SSS"),
    **{op.smt: _row(op, "S") for op in (ops.LENGTH, ops.PARSE, ops.TO_CODE)},
    **{op.smt: _row(op, "I") for op in (ops.DIGITS, ops.FROM_CODE)},
    **{op.smt: _row(op, "SS") for op in (ops.CONTAINS, ops.PREFIX, ops.SUFFIX)},
    "str.to.int": _row(ops.PARSE, "S"),
    "int.to.str": _row(ops.DIGITS, "I"),
    "fp": ("VVV", lambda *parts: _float(reduce(_concat, parts))),
}
_INDEXED: dict[str, tuple[str, Callable[..., Term]]] = {
    "extract": ("V", lambda high, low, a: _extract(high, low, a)),
    "zero_extend": ("V", lambda by, a: build.resize(a, a.sort.width + by, False)),
    "sign_extend": ("V", lambda by, a: build.resize(a, a.sort.width + by, True)),
    "rotate_left": ("V", lambda by, a: _rotate(a, by)),
    "rotate_right": ("V", lambda by, a: _rotate(a, -by)),
}


def _extract(high: int, low: int, a: Term) -> Term:
    if not low <= high < a.sort.width:
        raise TypeError
    return apply(ops.EXTRACT, a, indices=(high, low))


def _float(pattern: Term) -> Term:
    if pattern.op is not ops.CONST or pattern.sort.width != 64:
        raise TypeError
    return const(struct.unpack(">d", pattern.value.to_bytes(8))[0], FLOAT)


def _index(text: Expression, line: int, least: int = 0) -> int:
    if isinstance(text, str) and re.fullmatch("[0-9]{1,4}", text) and least <= int(text) <= WIDEST:
        return int(text)
    raise FormError(line, f"expected a number from {least} to {WIDEST}, not {unparse(text)}")


def _literal(text: str) -> Term | None:
    if re.fullmatch("-?[0-9]{1,4000}", text):
        return integer(int(text))
    if re.fullmatch(r"-?[0-9]{1,2000}\.[0-9]{1,2000}", text):
        return const(Fraction(text), REAL)
    if re.fullmatch("#x[0-9a-fA-F]+", text):
        return build.bits(int(text[2:], 16), 4 * (len(text) - 2))
    if re.fullmatch("#b[01]+", text):
        return build.bits(int(text[2:], 2), len(text) - 2)
    if text[0] == '"':
        body = text[1:-1].replace('""', '"')
        return const(_ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), body), STRING)
    return {"true": TRUE, "false": FALSE}.get(text)


class Reader:
    """Reads expressions over the sorts and functions defined so far."""

    def __init__(self, open_division: bool = False) -> None:
        """With `open_division`, dividing by zero calls an unknown function, as the
        standard says.
        """
        self.by_zero: dict[ops.Operator, Symbol] | None = {} if open_division else None
        self.sorts = {"Bool": BOOL, "Int": INT, "Real": REAL, "String": STRING, "Float64": FLOAT}
        self.functions: dict[str, Signature] = {}

    def sort(self, expression: Expression, line: int) -> Sort:
        match expression:
            case str() if expression in self.sorts:
                return self.sorts[expression]
            case ["_", "BitVec", width] | ["BitVec", width]:
                return bits_sort(_index(width, line, least=1))
            case ["_", "FloatingPoint", "11", "53"]:
                return FLOAT
        raise FormError(line, f"the sort {unparse(expression)} is not supported")

    def parameters(self, expression: Expression, line: int) -> dict[str, Term]:
        """A new variable for each entry of a list of (name sort) pairs."""
        found: dict[str, Term] = {}
        for pair in expression if isinstance(expression, Form) else [expression]:
            match pair:
                case [str() as name, sort] if name not in found:
                    found[name] = variable(name, self.sort(sort, line))
                case _:
                    raise FormError(line, f"expected a new (name sort), not {unparse(pair)}")
        return found

    def define(self, form: Form) -> Lambda:
        """Read a `define-fun`, which later expressions can then apply."""
        if len(form) != 5 or not isinstance(form[1], str):
            raise FormError(form.line, "expected (define-fun name (parameters) sort body)")
        scope = self.parameters(form[2], form.line)
        body = self.typed(form[4], scope, self.sort(form[3], form.line), form.line)
        function = Lambda(tuple(scope.values()), body)
        self.functions[form[1]] = Signature(
            tuple(p.sort for p in scope.values()), function.__call__
        )
        return function

    def typed(
        self, expression: Expression, scope: Mapping[str, Term], sort: Sort, line: int
    ) -> Term:
        term = self.term(expression, scope, line)
        term = _real(term) if sort is REAL else term
        if term.sort is not sort:
            line = getattr(expression, "line", line)
            raise FormError(line, f"expected a term of sort {sort.smt}, not {term.sort.smt}")
        return term

    def term(self, expression: Expression, scope: Mapping[str, Term], line: int) -> Term:
        if isinstance(expression, str):
            found = scope.get(expression) or _literal(expression)
            return self._apply(expression, [], line) if found is None else found
        line = expression.line
        match expression:
            case ["let", Form() as bindings, body]:
                inner = dict(scope)
                for binding in bindings:
                    if not (isinstance(binding, Form) and len(binding) in (2, 3)):
                        raise FormError(line, "expected (let ((name term) ...) body)")
                    inner[unparse(binding[0])] = self.term(binding[-1], scope, line)
                return self.term(body, inner, line)
            case ["_", str() as name, "11", "53"] if name in _SPECIAL_FLOATS:
                return const(_SPECIAL_FLOATS[name], FLOAT)
            case ["_", str() as name, width] if re.fullmatch("bv[0-9]{1,2000}", name):
                return build.bits(int(name[2:]), _index(width, line, least=1))
            case ["forall" | "exists" | "!" | "lambda" | "root-obj" as feature, *_]:
                raise FormError(line, f"{feature} is not supported")
            case [head, *rest]:
                return self._apply(head, [self.term(arg, scope, line) for arg in rest], line)
        raise FormError(line, "() is not a term")

    def _opened(self, term: Term, head: Expression, args: list[Term]) -> Term:
        if self.by_zero is None or head not in ("div", "mod", "/") or len(args) != 2:
            return term
        op, (a, b) = {"div": ops.DIV, "mod": ops.MOD}.get(str(head), ops.RATIO), args
        function = self.by_zero.setdefault(op, symbol(f"{head} by zero", term.sort, (term.sort,)))
        unspecified = apply(ops.CALL, _real(a) if op is ops.RATIO else a, indices=(function,))
        return ite(eq(b, const(0, b.sort)), unspecified, term)

    def _apply(self, head: Expression, args: list[Term], line: int) -> Term:
        indices: list[Any] = []
        match head:
            case str() if head in self.functions:
                if self.functions[head].sorts == tuple([arg.sort for arg in args]):
                    return self.functions[head].build(*args)
                shape, make = "no match", not_
            case str() if head in _BUILTINS:
                shape, make = _BUILTINS[head]
            case ["_", str() as name, *numbers] if name in _INDEXED:
                shape, make = _INDEXED[name]
                indices = [_index(number, line) for number in numbers]
            case _:
                raise FormError(line, f"{unparse(head)} is not defined or not supported")
        if any(arg.sort is REAL for arg in args):
            args = [_real(arg) for arg in args]
        letters = "".join(["V" if arg.sort.width else arg.sort.name[0] for arg in args])
        alike = args if shape[0] == "=" else args[1:] if head == "ite" else []
        try:
            if re.fullmatch(shape.lstrip("="), letters) and len({a.sort for a in alike}) <= 1:
                return self._opened(make(*indices, *args), head, args)
        except TypeError:  # the wrong number of indices, or indices out of range
            pass
        sorts = " ".join(arg.sort.smt for arg in args)
        raise FormError(line, f"{unparse(head)} cannot be applied to ({sorts})")
