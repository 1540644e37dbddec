"""Fixed-width integers as ordinary Python values."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsInt

from solverlang.errors import AnnotationError

WIDEST = 4096
_classes: dict[tuple[int, bool], type["Wrapping"]] = {}


def mixing_error(a: type, b: type) -> TypeError:
    return TypeError(f"cannot mix {a.__name__} and {b.__name__}; convert one: {a.__name__}(x)")


def _wrapped(exact: Callable[[int, int], int], reflected: bool = False) -> Any:
    def method(self: "Wrapping", other: Any) -> Any:
        kind = type(self)
        if type(other) is not kind:
            if isinstance(other, Wrapping):
                raise mixing_error(kind, type(other))
            if not isinstance(other, int):
                return NotImplemented
        a, b = (int(other), int(self)) if reflected else (int(self), int(other))
        return int.__new__(kind, (exact(a, b) - kind.least) % kind.modulus + kind.least)

    return method


def _shift_left(a: int, b: int) -> int:
    return a << min(b, WIDEST)


class Wrapping(int):
    """An integer that wraps around. Each operator is Python's own, followed by the wrap.

    Comparisons are by value, so `UInt8(4) != 260`. Two different widths never mix.
    """

    __slots__ = ()
    width: ClassVar[int]
    signed: ClassVar[bool]
    least: ClassVar[int]
    greatest: ClassVar[int]
    modulus: ClassVar[int]

    def __init_subclass__(cls, width: int, signed: bool) -> None:
        cls.width, cls.signed, cls.modulus = width, signed, 1 << width
        cls.least = -(1 << width - 1) if signed else 0
        cls.greatest = cls.least + cls.modulus - 1
        _classes.setdefault((width, signed), cls)

    def __new__(cls, value: SupportsInt = 0) -> Self:
        return int.__new__(cls, (int(value) - cls.least) % cls.modulus + cls.least)

    def __reduce__(self) -> Any:
        return _restore, (self.width, self.signed, int(self))

    def __neg__(self) -> Self:
        return type(self)(-int(self))

    def __pos__(self) -> Self:
        return self

    def __invert__(self) -> Self:
        return type(self)(~int(self))

    def __abs__(self) -> Self:
        return type(self)(abs(int(self)))

    def __pow__(self, exponent: int) -> Self:  # type: ignore[override]
        if exponent < 0:
            raise ValueError("a wrapping integer cannot be raised to a negative power")
        return type(self)(pow(int(self), int(exponent), self.modulus))

    def __divmod__(self, other: int) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple[Self, Self]:
        return other // self, other % self

    if TYPE_CHECKING:

        def __add__(self, other: int, /) -> Self: ...
        def __radd__(self, other: int, /) -> Self: ...
        def __sub__(self, other: int, /) -> Self: ...
        def __rsub__(self, other: int, /) -> Self: ...
        def __mul__(self, other: int, /) -> Self: ...
        def __rmul__(self, other: int, /) -> Self: ...
        def __floordiv__(self, other: int, /) -> Self: ...
        def __rfloordiv__(self, other: int, /) -> Self: ...
        def __mod__(self, other: int, /) -> Self: ...
        def __rmod__(self, other: int, /) -> Self: ...
        def __and__(self, other: int, /) -> Self: ...
        def __rand__(self, other: int, /) -> Self: ...
        def __or__(self, other: int, /) -> Self: ...
        def __ror__(self, other: int, /) -> Self: ...
        def __xor__(self, other: int, /) -> Self: ...
        def __rxor__(self, other: int, /) -> Self: ...
        def __lshift__(self, other: int, /) -> Self: ...
        def __rlshift__(self, other: int, /) -> Self: ...
        def __rshift__(self, other: int, /) -> Self: ...
        def __rrshift__(self, other: int, /) -> Self: ...


for _name in ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    _exact = _shift_left if _name == "lshift" else getattr(operator, f"__{_name}__")
    setattr(Wrapping, f"__{_name}__", _wrapped(_exact))
    setattr(Wrapping, f"__r{_name}__", _wrapped(_exact, reflected=True))


def bitvec(width: int, signed: bool = False) -> type[Wrapping]:
    """The class of wrapping integers of any width; `bitvec(8)` is `UInt8`."""
    if type(width) is not int or not 1 <= width <= WIDEST:
        raise AnnotationError(f"a width must be a whole number from 1 to {WIDEST}, not {width!r}")
    if (width, signed) not in _classes:
        name = f"{'Int' if signed else 'UInt'}{width}"
        type(name, (Wrapping,), {"__slots__": ()}, width=width, signed=signed)
    return _classes[width, signed]


def _restore(width: int, signed: bool, value: int) -> Wrapping:
    return bitvec(width, signed)(value)


class Int8(Wrapping, width=8, signed=True):
    """A signed integer of 8 bits that wraps around."""

    __slots__ = ()


class Int16(Wrapping, width=16, signed=True):
    """A signed integer of 16 bits that wraps around."""

    __slots__ = ()


class Int32(Wrapping, width=32, signed=True):
    """A signed integer of 32 bits that wraps around."""

    __slots__ = ()


class Int64(Wrapping, width=64, signed=True):
    """A signed integer of 64 bits that wraps around."""

    __slots__ = ()


class UInt8(Wrapping, width=8, signed=False):
    """An unsigned integer of 8 bits that wraps around."""

    __slots__ = ()


class UInt16(Wrapping, width=16, signed=False):
    """An unsigned integer of 16 bits that wraps around."""

    __slots__ = ()


class UInt32(Wrapping, width=32, signed=False):
    """An unsigned integer of 32 bits that wraps around."""

    __slots__ = ()


class UInt64(Wrapping, width=64, signed=False):
    """An unsigned integer of 64 bits that wraps around."""

    __slots__ = ()
