"""The operator table. Each reading of a term is one column of it."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from solverlang.terms import intervals, semantics
from solverlang.terms.semantics import signed
from solverlang.terms.sorts import BOOL, FLOAT, INT, REAL, STRING, Sort, bits_sort

OPERATORS: dict[str, "Operator"] = {}
SortRule = Callable[[Any, tuple[Any, ...]], Sort]


class Operator:
    """One row of the table.

    `fold(width, *indices, *values)` is the meaning on constants, where `width` is that of the
    first argument. `smt` is the head of the SMT-LIB application, with `{0}` for an index.
    `sort` is the result's sort, a rule for it, or None for the sort of the last argument.
    `interval` bounds an integer, or a string's length. `batch(lanes, *indices, *arrays)` is the meaning on
    numpy arrays, written with the helpers of `terms.batch.Lanes`.
    """

    __slots__ = ("batch", "commutes", "fold", "interval", "name", "smt", "sort")

    def __init__(
        self,
        name: str,
        smt: str,
        sort: Sort | SortRule | None,
        fold: Callable[..., Any],
        batch: Callable[..., Any] | None = None,
        *,
        interval: Callable[..., intervals.Interval] | None = None,
        commutes: bool = False,
    ) -> None:
        self.name, self.smt, self.sort, self.fold = name, smt, sort, fold
        self.batch, self.interval, self.commutes = batch, interval, commutes
        OPERATORS[name] = self

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        return operator_named, (self.name,)


def operator_named(name: str) -> Operator:
    return OPERATORS[name]


def _never(*_: Any) -> Any:
    raise TypeError("this operator has no meaning on constants alone")


def _widened(args: Any, indices: tuple[int, ...]) -> Sort:
    return bits_sort(args[0].sort.width + indices[0])


# fmt: off
Op = Operator
CONST = Op("const", "", None, _never)
VAR = Op("var", "", None, _never)
CALL = Op("call", "", lambda _, function: function[0].sort, _never)
FORALL = Op("forall", "forall", BOOL, _never)

NOT = Op("not", "not", BOOL, lambda _, a: not a, lambda _, a: ~a)
AND = Op("and", "and", BOOL, lambda _, *xs: all(xs), lambda n, *xs: n.all(xs))
OR = Op("or", "or", BOOL, lambda _, *xs: any(xs), lambda n, *xs: n.any(xs))
ITE = Op("ite", "ite", None, lambda _, c, a, b: a if c else b, lambda n, c, a, b: n.where(c, a, b), interval=intervals.either)
EQ = Op("eq", "=", BOOL, lambda _, a, b: semantics.same(a, b), lambda _, a, b: a == b, commutes=True)

ADD = Op("add", "+", None, lambda _, a, b: a + b, lambda n, a, b: n.exact(a + b), interval=intervals.add, commutes=True)
SUB = Op("sub", "-", None, lambda _, a, b: a - b, lambda n, a, b: n.exact(a - b), interval=intervals.subtract)
MUL = Op("mul", "*", None, lambda _, a, b: a * b, lambda n, a, b: n.exact(a * b), interval=intervals.multiply, commutes=True)
DIV = Op("div", "div", INT, lambda _, a, b: (a - a % abs(b)) // b if b else 0, lambda n, a, b: n.divide(a - n.modulo(a, abs(b)), b, 0), interval=intervals.divide)
MOD = Op("mod", "mod", INT, lambda _, a, b: a % abs(b) if b else a, lambda n, a, b: n.modulo(a, abs(b)), interval=intervals.modulo)
LE = Op("le", "<=", BOOL, lambda _, a, b: a <= b, lambda _, a, b: a <= b)
RATIO = Op("ratio", "/", REAL, lambda _, a, b: a / b if b else Fraction(0))
TO_REAL = Op("to_real", "to_real", REAL, lambda _, a: Fraction(a))
FLOOR = Op("floor", "to_int", INT, lambda _, a: math.floor(a))

BVNOT = Op("bvnot", "bvnot", None, lambda w, a: ~a % (1 << w), lambda n, a: n.wrap(~a))
BVNEG = Op("bvneg", "bvneg", None, lambda w, a: -a % (1 << w), lambda n, a: n.wrap(-a))
BVAND = Op("bvand", "bvand", None, lambda _, a, b: a & b, lambda _, a, b: a & b, commutes=True)
BVOR = Op("bvor", "bvor", None, lambda _, a, b: a | b, lambda _, a, b: a | b, commutes=True)
BVXOR = Op("bvxor", "bvxor", None, lambda _, a, b: a ^ b, lambda _, a, b: a ^ b, commutes=True)
BVADD = Op("bvadd", "bvadd", None, lambda w, a, b: (a + b) % (1 << w), lambda n, a, b: n.wrap(a + b), commutes=True)
BVSUB = Op("bvsub", "bvsub", None, lambda w, a, b: (a - b) % (1 << w), lambda n, a, b: n.wrap(a - b))
BVMUL = Op("bvmul", "bvmul", None, lambda w, a, b: a * b % (1 << w), lambda n, a, b: n.wrap(a * b), commutes=True)
BVUDIV = Op("bvudiv", "bvudiv", None, lambda w, a, b: a // b if b else (1 << w) - 1, lambda n, a, b: n.divide(a, b, n.ones))
BVUREM = Op("bvurem", "bvurem", None, lambda _, a, b: a % b if b else a, lambda n, a, b: n.modulo(a, b))
BVSDIV = Op("bvsdiv", "bvsdiv", None, semantics.signed_quotient, lambda n, a, b: n.negated(n.divide(n.size(a), n.size(b), n.ones), a ^ b))
BVSREM = Op("bvsrem", "bvsrem", None, semantics.signed_remainder, lambda n, a, b: n.negated(n.modulo(n.size(a), n.size(b)), a))
BVSMOD = Op("bvsmod", "bvsmod", None, lambda w, a, b: signed(w, a) % signed(w, b) % (1 << w) if b else a, lambda n, a, b: n.unsigned(n.modulo(n.signed(a), n.signed(b))))
BVSHL = Op("bvshl", "bvshl", None, lambda w, a, b: (a << min(b, w)) % (1 << w), lambda n, a, b: n.wrap(a << b))
BVLSHR = Op("bvlshr", "bvlshr", None, lambda w, a, b: a >> min(b, w), lambda _, a, b: a >> b)
BVASHR = Op("bvashr", "bvashr", None, lambda w, a, b: (signed(w, a) >> min(b, w)) % (1 << w), lambda n, a, b: n.unsigned(n.signed(a) >> n.count(b)))
BVULE = Op("bvule", "bvule", BOOL, lambda _, a, b: a <= b, lambda _, a, b: a <= b)
BVSLE = Op("bvsle", "bvsle", BOOL, lambda w, a, b: signed(w, a) <= signed(w, b), lambda n, a, b: n.signed(a) <= n.signed(b))
EXTRACT = Op("extract", "(_ extract {0} {1})", lambda _, i: bits_sort(i[0] - i[1] + 1), lambda _, high, low, a: a % (2 << high) >> low, lambda n, _, low, a: n.cast(a >> low))
ZERO_EXTEND = Op("zero_extend", "(_ zero_extend {0})", _widened, lambda _, __, a: a, lambda n, _, a: n.cast(a))
SIGN_EXTEND = Op("sign_extend", "(_ sign_extend {0})", _widened, lambda w, by, a: signed(w, a) % (1 << w + by), lambda n, _, a: n.cast(n.signed(a)))
TO_BITS = Op("to_bits", "(_ int_to_bv {0})", lambda _, i: bits_sort(i[0]), lambda _, width, a: a % (1 << width), lambda n, _, a: n.cast(a))
FROM_BITS = Op("from_bits", "ubv_to_int", INT, lambda _, a: a, lambda n, a: n.natural(a), interval=lambda a: (0, (1 << a.sort.width) - 1))

CONCAT = Op("concat", "str.++", STRING, lambda _, a, b: a + b, interval=intervals.add)
LENGTH = Op("length", "str.len", INT, lambda _, a: len(a), interval=lambda s: (s.low, s.high))
SUBSTRING = Op("substring", "str.substr", STRING, lambda _, s, i, n: s[i : i + n] if i >= 0 and n > 0 else "", interval=intervals.substring)
FIND = Op("find", "str.indexof", INT, lambda _, s, t, i: s.find(t, i) if 0 <= i <= len(s) else -1, interval=lambda s, t, _: (-1, max(-1, s.high - t.low)))
CONTAINS = Op("contains", "str.contains", BOOL, lambda _, s, t: t in s)
PREFIX = Op("prefix", "str.prefixof", BOOL, lambda _, t, s: s.startswith(t))
SUFFIX = Op("suffix", "str.suffixof", BOOL, lambda _, t, s: s.endswith(t))
REPLACE = Op("replace", "str.replace", STRING, lambda _, s, old, new: s.replace(old, new, 1), interval=lambda s, _, new: (0, s.high + new.high))
STRING_LE = Op("string_le", "str.<=", BOOL, lambda _, a, b: a <= b)
PARSE = Op("parse", "str.to_int", INT, lambda _, s: int(s) if s.isascii() and s.isdigit() else -1, interval=lambda s: (-1, 10**s.high if s.high < 100 else math.inf))
DIGITS = Op("digits", "str.from_int", STRING, lambda _, n: str(n) if n >= 0 else "", interval=lambda n: (0, len(str(n.high)) if n.high < math.inf else math.inf))
TO_CODE = Op("to_code", "str.to_code", INT, lambda _, s: ord(s) if len(s) == 1 else -1, interval=lambda _: (-1, semantics.LAST_CHARACTER))
FROM_CODE = Op("from_code", "str.from_code", STRING, lambda _, n: chr(n) if 0 <= n <= semantics.LAST_CHARACTER else "", interval=lambda _: (0, 1))

FADD = Op("fadd", "fp.add RNE", FLOAT, lambda _, a, b: a + b, commutes=True)
FSUB = Op("fsub", "fp.sub RNE", FLOAT, lambda _, a, b: a - b)
FMUL = Op("fmul", "fp.mul RNE", FLOAT, lambda _, a, b: a * b, commutes=True)
FDIV = Op("fdiv", "fp.div RNE", FLOAT, semantics.float_quotient)
FNEG = Op("fneg", "fp.neg", FLOAT, lambda _, a: -a)
FABS = Op("fabs", "fp.abs", FLOAT, lambda _, a: abs(a))
FSQRT = Op("fsqrt", "fp.sqrt RNE", FLOAT, lambda _, a: math.sqrt(a) if a >= 0 else math.nan)
FFLOOR = Op("ffloor", "fp.roundToIntegral RTN", FLOAT, lambda _, a: a // 1 if math.isfinite(a) else a)
FEQ = Op("feq", "fp.eq", BOOL, lambda _, a, b: a == b, commutes=True)
FLE = Op("fle", "fp.leq", BOOL, lambda _, a, b: a <= b)
FLT = Op("flt", "fp.lt", BOOL, lambda _, a, b: a < b)
IS_NAN = Op("is_nan", "fp.isNaN", BOOL, lambda _, a: math.isnan(a))
IS_INFINITE = Op("is_infinite", "fp.isInfinite", BOOL, lambda _, a: math.isinf(a))
BITS_TO_FLOAT = Op("bits_to_float", "(_ to_fp 11 53) RNE", FLOAT, lambda w, a: semantics.nearest_float(signed(w, a)))
REAL_TO_FLOAT = Op("real_to_float", "(_ to_fp 11 53) RNE", FLOAT, lambda _, a: semantics.nearest_float(a))
# SMT-LIB leaves these two unspecified on NaN and out of range, so their callers guard them.
FLOAT_TO_BITS = Op("float_to_bits", "(_ fp.to_sbv {0}) RTZ", lambda _, i: bits_sort(i[0]), lambda _, w, a: int(a) % (1 << w) if math.isfinite(a) else 0)
FLOAT_TO_REAL = Op("float_to_real", "fp.to_real", REAL, lambda _, a: Fraction(a if math.isfinite(a) else 0))
# fmt: on
