"""The sorts of terms. There is one object a sort, so `is` compares them."""

from typing import Any


class Sort:
    """A set of values. `width` is 0 except for bit-vectors."""

    __slots__ = ("name", "smt", "width")

    def __init__(self, name: str, smt: str, width: int = 0) -> None:
        self.name, self.smt, self.width = name, smt, width

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        return (bits_sort, (self.width,)) if self.width else self.name


BOOL = Sort("BOOL", "Bool")
INT = Sort("INT", "Int")
REAL = Sort("REAL", "Real")
FLOAT = Sort("FLOAT", "(_ FloatingPoint 11 53)")
STRING = Sort("STRING", "String")
# Python constants that are only told apart: None, Enum members, literal strings.
# Solvers never see this sort, because an encoding numbers its values first.
ATOM = Sort("ATOM", "Int")

_bit_sorts: dict[int, Sort] = {}


def bits_sort(width: int) -> Sort:
    if width not in _bit_sorts:
        _bit_sorts.setdefault(width, Sort(f"BITS{width}", f"(_ BitVec {width})", width))
    return _bit_sorts[width]
