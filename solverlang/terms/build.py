"""Constructors that fold constants and simplify. All but `_at_extreme` take constant time."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.operators import AND, CONST, EQ, ITE, NOT, OR, VAR, Operator
from solverlang.terms.semantics import same
from solverlang.terms.sorts import ATOM, BOOL, INT, Sort, bits_sort
from solverlang.terms.term import FALSE, TRUE, Term, const, node, postorder


def integer(value: int) -> Term:
    return const(value, INT)


def bits(value: int, width: int) -> Term:
    return const(value % (1 << width), bits_sort(width))


def not_(a: Term) -> Term:
    if a.op is NOT:
        return a.args[0]
    if a.op is CONST:
        return FALSE if a.value else TRUE
    return node(NOT, (a,))


def opposite(a: Term, b: Term) -> bool:
    return (a.op is NOT and a.args[0] is b) or (b.op is NOT and b.args[0] is a)


def _connect(op: Operator, dual: Operator, zero: Term, a: Term, b: Term) -> Term:
    if a.op is CONST:
        return zero if a is zero else b
    if b.op is CONST:
        return zero if b is zero else a
    if a is b:
        return a
    if a.id > b.id:
        a, b = b, a
    if b.op is NOT:
        if b.args[0] is a:
            return zero
    elif len(b.args) == 2 and (b.op is op or b.op is dual):
        for one, other in (b.args, b.args[::-1]):
            if one is a:
                return b if b.op is op else a
            if opposite(one, a):
                return zero if b.op is op else node(op, _ordered(a, other))
    return node(op, (a, b))


def _ordered(a: Term, b: Term) -> tuple[Term, Term]:
    """Operands of a commuting operator: a constant last, else the older first."""
    return (b, a) if a.op is CONST or (a.id > b.id and b.op is not CONST) else (a, b)


def and_(a: Term, b: Term) -> Term:
    return _connect(AND, OR, FALSE, a, b)


def or_(a: Term, b: Term) -> Term:
    return _connect(OR, AND, TRUE, a, b)


def implies(a: Term, b: Term) -> Term:
    return TRUE if b is TRUE else _connect(OR, AND, TRUE, not_(a), b)


def _connect_all(op: Operator, dual: Operator, zero: Term, terms: Iterable[Term]) -> Term:
    parts: dict[Term, None] = {}
    for term in terms:
        if term is zero:
            return zero
        if term.op is not CONST:
            parts[term] = None
    if len(parts) <= 2:
        a, b, *_ = (*parts, not_(zero), not_(zero))
        return _connect(op, dual, zero, a, b)
    if any(part.op is NOT and part.args[0] in parts for part in parts):
        return zero
    return node(op, tuple(parts))


def all_of(terms: Iterable[Term]) -> Term:
    return _connect_all(AND, OR, FALSE, terms)


def any_of(terms: Iterable[Term]) -> Term:
    return _connect_all(OR, AND, TRUE, terms)


def ite(test: Term, a: Term, b: Term) -> Term:
    if test.op is CONST:
        return a if test.value else b
    if test.op is NOT:
        test, a, b = test.args[0], b, a
    if a.op is ITE and a.args[0] is test:
        a = a.args[1]
    if b.op is ITE and b.args[0] is test:
        b = b.args[2]
    if a is b:
        return a
    if a.sort is BOOL:
        if a is TRUE or a is test:
            return or_(test, b)
        if b is FALSE or b is test:
            return and_(test, a)
        if a is FALSE:
            return and_(not_(test), b)
        if b is TRUE:
            return or_(not_(test), a)
    return node(ITE, (test, a, b))


def is_switch(term: Term) -> bool:
    return term.op is ITE and term.args[1].op is CONST and term.args[2].op is CONST


def _offset(term: Term) -> bool:
    return (term.op is ops.ADD or term.op is ops.BVADD) and term.args[1].op is CONST


def _at_extreme(total: Term, value: Any) -> Term | None:
    """A sum is least or greatest just if each part is. So `len(set(xs)) == len(xs)` needs no
    counting.
    """
    if total.sort is not INT:
        return None
    bound = attrgetter("low" if value == total.low else "high")

    def addends(term: Term) -> tuple[Term, ...]:
        exact = term.op is ops.ADD and bound(term) == sum(map(bound, term.args))
        return term.args if exact else ()

    if value != bound(total) or not addends(total):
        return None
    parts = [term for term in postorder([total], (), addends) if not addends(term)]
    return all_of(eq(term, integer(bound(term))) for term in parts)


def eq(a: Term, b: Term) -> Term:
    if a is b:
        return TRUE
    a, b = _ordered(a, b)
    if a.op is CONST:
        return TRUE if same(a.value, b.value) else FALSE
    sort = a.sort
    if sort is INT and (a.high < b.low or b.high < a.low):
        return FALSE
    if b.op is CONST:
        if sort is BOOL:
            return a if b.value else not_(a)
        if is_switch(a):
            return ite(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
        if _offset(a):
            return eq(a.args[0], apply(ops.BVSUB if sort.width else ops.SUB, b, a.args[1]))
        if a.op is ops.ADD and (extreme := _at_extreme(a, b.value)) is not None:
            return extreme
        if sort is ATOM and a.op is VAR and b.value not in a.value.domain:
            return FALSE
    elif sort is BOOL and opposite(a, b):
        return FALSE
    return node(EQ, (a, b))


def le(a: Term, b: Term) -> Term:
    return apply(ops.LE, a, b)


def lt(a: Term, b: Term) -> Term:
    return not_(apply(ops.LE, b, a))


def add(a: Term, b: Term) -> Term:
    return apply(ops.ADD, a, b)


def sub(a: Term, b: Term) -> Term:
    return apply(ops.SUB, a, b)


def minimum(a: Term, b: Term) -> Term:
    return within(ite(le(a, b), a, b), min(a.low, b.low), min(a.high, b.high))


def maximum(a: Term, b: Term) -> Term:
    return within(ite(le(b, a), a, b), max(a.low, b.low), max(a.high, b.high))


def within(term: Term, low: Any, high: Any) -> Term:
    """Tighten an integer term's bounds to ones that hold on every path and in every model."""
    term.low, term.high = max(term.low, low), min(term.high, high)
    return integer(term.low) if term.low == term.high else term


def apply(op: Operator, *args: Term, indices: tuple[Any, ...] = ()) -> Term:
    """The simplified application of any operator."""
    if op in _CONNECTIVES:
        return _CONNECTIVES[op](*args)
    if (
        op is not ops.CALL
        and args[0].op is CONST is args[-1].op
        and all(a.op is CONST for a in args)
    ):
        value = op.fold(args[0].sort.width, *indices, *[arg.value for arg in args])
        return const(value, result_sort(op, args, indices))
    if op.commutes:
        args = _ordered(args[0], args[1])
    rule = _RULES.get(op)
    if rule is not None and (simpler := rule(*(indices + args))) is not None:
        return simpler
    term = node(op, args, indices)
    return integer(term.low) if term.sort is INT and term.low == term.high else term


def result_sort(op: Operator, args: tuple[Term, ...], indices: tuple[Any, ...]) -> Sort:
    rule = op.sort
    return args[-1].sort if rule is None else rule(args, indices) if callable(rule) else rule


def _add(a: Term, b: Term) -> Term | None:
    if b.op is not CONST:
        return None
    if not b.value:
        return a
    op = ops.BVADD if a.sort.width else ops.ADD
    if _offset(a):
        return apply(op, a.args[0], apply(op, a.args[1], b))
    if is_switch(a):
        return ite(a.args[0], apply(op, a.args[1], b), apply(op, a.args[2], b))
    return None


def _subtract(a: Term, b: Term) -> Term | None:
    if a is b:
        return const(0, a.sort)
    if b.op is not CONST:
        return a.args[1] if _offset(a) and a.args[0] is b else None
    if width := a.sort.width:
        return apply(ops.BVADD, a, bits(-b.value, width))
    return apply(ops.ADD, a, const(-b.value, a.sort))


def _multiply(a: Term, b: Term) -> Term | None:
    if b.op is not CONST:
        return None
    if is_switch(a):
        op = ops.BVMUL if a.sort.width else ops.MUL
        return ite(a.args[0], apply(op, a.args[1], b), apply(op, a.args[2], b))
    return b if b.value == 0 else a if b.value == 1 else None


def _less_or_equal(a: Term, b: Term) -> Term | None:
    if a is b:
        return TRUE
    if a.sort is not INT:
        return None
    if a.high <= b.low:
        return TRUE
    if a.low > b.high:
        return FALSE
    if a.op is CONST:  # one spelling for `k <= x` and `not x <= k - 1`
        return not_(le(b, integer(a.value - 1)))
    if b.op is CONST:
        if is_switch(a):
            return ite(a.args[0], le(a.args[1], b), le(a.args[2], b))
        if _offset(a):
            return le(a.args[0], sub(b, a.args[1]))
        if a.op is ops.ADD and b.value == a.low:
            return _at_extreme(a, b.value)
        if (
            a.op is ops.ADD
            and b.value + 1 == a.high
            and (full := _at_extreme(a, a.high)) is not None
        ):
            return not_(full)
    return None


def _unsigned_le(a: Term, b: Term) -> Term | None:
    return TRUE if a is b or (a.op is CONST and a.value == 0) or _all_ones(b) else None


def _all_ones(term: Term) -> bool:
    return term.op is CONST and term.value == (1 << term.sort.width) - 1


def _is_zero(term: Term) -> bool:
    return term.op is CONST and not term.value


def _extract(high: int, low: int, a: Term) -> Term | None:
    if low == 0 and high + 1 == a.sort.width:
        return a
    if a.op in (ops.ZERO_EXTEND, ops.SIGN_EXTEND) and high < a.args[0].sort.width:
        return apply(ops.EXTRACT, a.args[0], indices=(high, low))
    return None


def resize(a: Term, width: int, signed: bool) -> Term:
    """A bit-vector cut or extended to a width."""
    if width == a.sort.width:
        return a
    if width < a.sort.width:
        return apply(ops.EXTRACT, a, indices=(width - 1, 0))
    op = ops.SIGN_EXTEND if signed else ops.ZERO_EXTEND
    return apply(op, a, indices=(width - a.sort.width,))


def _to_bits(width: int, a: Term) -> Term | None:
    if a.op is ops.FROM_BITS:
        return resize(a.args[0], width, signed=False)
    if is_switch(a):
        return ite(a.args[0], bits(a.args[1].value, width), bits(a.args[2].value, width))
    if a.op is ops.ADD and a.args[0].op is ops.FROM_BITS:
        return apply(ops.BVADD, *(apply(ops.TO_BITS, x, indices=(width,)) for x in a.args))
    return None


def signed_integer(a: Term) -> Term:
    """The integer that a bit-vector denotes in two's complement."""
    half = 1 << a.sort.width - 1
    biased = apply(ops.BVXOR, a, const(half, a.sort))
    return add(apply(ops.FROM_BITS, biased), integer(-half))


def _forall(*args: Term) -> Term:
    return args[-1] if args[-1].op is CONST or len(args) == 1 else node(ops.FORALL, args)


_CONNECTIVES: dict[Operator, Callable[..., Term]] = {
    NOT: not_,
    AND: lambda *args: all_of(args),
    OR: lambda *args: any_of(args),
    ITE: ite,
    EQ: eq,
    ops.FORALL: _forall,
}
_RULES: dict[Operator, Callable[..., Term | None]] = {
    ops.ADD: _add,
    ops.BVADD: _add,
    ops.SUB: _subtract,
    ops.BVSUB: _subtract,
    ops.MUL: _multiply,
    ops.BVMUL: _multiply,
    ops.LE: _less_or_equal,
    ops.BVULE: _unsigned_le,
    ops.BVSLE: lambda a, b: TRUE if a is b else None,
    ops.DIV: lambda a, b: a if b.op is CONST and b.value == 1 else None,
    ops.MOD: lambda a, b: a if a.low >= 0 and a.high < b.low else None,
    ops.BVNOT: lambda a: a.args[0] if a.op is ops.BVNOT else None,
    ops.BVNEG: lambda a: a.args[0] if a.op is ops.BVNEG else None,
    ops.BVAND: lambda a, b: b if _is_zero(b) else a if a is b or _all_ones(b) else None,
    ops.BVOR: lambda a, b: b if _all_ones(b) else a if a is b or _is_zero(b) else None,
    ops.BVXOR: lambda a, b: const(0, a.sort) if a is b else a if _is_zero(b) else None,
    ops.BVSHL: lambda a, b: a if _is_zero(b) else None,
    ops.BVLSHR: lambda a, b: a if _is_zero(b) else None,
    ops.BVASHR: lambda a, b: a if _is_zero(b) else None,
    ops.EXTRACT: _extract,
    ops.TO_BITS: _to_bits,
    ops.FLOOR: lambda a: a.args[0] if a.op is ops.TO_REAL else None,
    ops.CONCAT: lambda a, b: b if _is_zero(a) else a if _is_zero(b) else None,
}
