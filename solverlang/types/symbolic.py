"""Symbolic values: what a lifted function's variables hold in place of Python values.

Lifted code sends every operation to the tracer, so code that asks one
of these objects for its truth, its hash or a sum was not lifted, and is stopped here.
"""

from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn, TypeAlias

from solverlang.errors import LiftError
from solverlang.terms.operators import CONST
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, REAL, STRING, Sort, bits_sort
from solverlang.terms.term import Term, const
from solverlang.types.wrapping import Wrapping

Value: TypeAlias = Any  # a plain Python value, a Symbolic, or a container of either


class Symbolic:
    """A value that depends on unknowns. `python` is the class of the values it stands for."""

    __slots__ = ()
    python: Any = object

    def _refuse(self, *_: object) -> NoReturn:
        raise LiftError(
            "a symbolic value reached code that is not lifted; "
            "write that code in plain Python, or give it a model with @sl.model"
        )

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __index__ = __float__ = __len__ = __iter__ = __format__ = __getitem__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _refuse
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __invert__ = __pow__ = _refuse
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __rpow__ = _refuse


class Scalar(Symbolic):
    """A symbolic value that is one term."""

    __slots__ = ("term",)

    def __init__(self, term: Term) -> None:
        self.term = term

    def __repr__(self) -> str:
        return repr(self.term)


class SymBool(Scalar):
    __slots__ = ()
    python = bool


class SymInt(Scalar):
    __slots__ = ()
    python = int


class SymReal(Scalar):
    __slots__ = ()
    python = Fraction


class SymFloat(Scalar):
    __slots__ = ()
    python = float


class SymStr(Scalar):
    __slots__ = ()
    python = str


class SymAtom(Scalar):
    """One of a few constants that have no arithmetic: None, Enum members or literal strings."""

    __slots__ = ()


class SymBits(Scalar):
    __slots__ = ("python",)

    def __init__(self, term: Term, python: type[Wrapping]) -> None:
        self.term, self.python = term, python


class SymTuple(Symbolic):
    """A tuple of unknown length. The slots past the length hold nothing meaningful.

    `halves` is the merge that made it, if one did.
    """

    __slots__ = ("halves", "length", "slots")
    python = tuple

    def __init__(self, slots: tuple[Value, ...], length: Term) -> None:
        self.slots, self.length = slots, length
        self.halves: Any = None

    def __repr__(self) -> str:
        return f"{self.slots!r}[:{self.length!r}]"


class Union(Symbolic):
    """Values that cannot be merged into one, under disjoint guards. No option is a Union.

    `halves` is the merge that made it, and `view` caches its options' merged contents.
    """

    __slots__ = ("halves", "options", "view")

    def __init__(self, options: list[tuple[Term, Value]], halves: Any = None) -> None:
        self.options, self.halves = options, halves
        self.view: Any = None

    def __repr__(self) -> str:
        return "{" + " | ".join(f"{value!r} if {guard!r}" for guard, value in self.options) + "}"


class Unprintable(Symbolic):
    """Text that has no term. It can be a message, but any look at it is refused."""

    __slots__ = ()
    python = str

    def attribute(self, _: str) -> Value:
        return self.length()

    def length(self) -> Value:
        raise LiftError(
            "this text, formatted from a symbolic value or by Python for an exception, can only "
            "be used as a message; look at the values themselves"
        )

    def __repr__(self) -> str:
        return "<symbolic text>"


class Entry(NamedTuple):
    present: Term
    key: Value
    value: Value


class Table(Symbolic):
    """The contents of a dict or set, in order of insertion. The keys present are distinct."""

    __slots__ = ("entries",)

    def __init__(self, entries: tuple[Entry, ...]) -> None:
        self.entries = entries

    def __repr__(self) -> str:
        return repr(self.entries)


class Sentinel:
    """A marker that no user's code can get hold of."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"


UNBOUND = Sentinel("unbound")
SORT_OF: dict[type, Sort] = {bool: BOOL, int: INT, Fraction: REAL, float: FLOAT, str: STRING}
_CLASS_OF: dict[Sort, type[Scalar]] = {
    BOOL: SymBool,
    INT: SymInt,
    REAL: SymReal,
    FLOAT: SymFloat,
    STRING: SymStr,
    ATOM: SymAtom,
}


def wrap(term: Term, python: Any = None) -> Value:
    """The value that a term stands for. A bit-vector also needs its Wrapping class."""
    if term.sort.width:
        return python(term.value) if term.op is CONST else SymBits(term, python)
    return term.value if term.op is CONST else _CLASS_OF[term.sort](term)


def python_type(value: Value) -> Any:
    """The class of the values that a symbolic or plain value stands for."""
    return value.python if isinstance(value, Symbolic) else type(value)


def sort_of(python: type) -> Sort:
    return bits_sort(python.width) if issubclass(python, Wrapping) else SORT_OF.get(python, ATOM)


def inherits(kind: Any, method: str, base: type = object) -> bool:
    """Whether a class has the base's own version of a special method."""
    return getattr(kind, method) is getattr(base, method)


def is_atom(value: Value) -> bool:
    """Whether `==` on this value is the same as being the same constant."""
    kind = type(value)
    return value is None or kind is str or (isinstance(value, Enum) and inherits(kind, "__eq__"))


def term_of(value: Value) -> Term:
    """The term for a scalar, symbolic or plain."""
    if isinstance(value, Scalar):
        return value.term
    if isinstance(value, Wrapping):
        return const(int(value) % value.modulus, bits_sort(value.width))
    return const(value, SORT_OF.get(type(value), ATOM))
