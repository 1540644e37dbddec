"""The annotations that say what each parameter of a rule is."""

from enum import Enum
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Nonterminal(NamedTuple):
    """In `Annotated[T, Nonterminal("Name")]`: a kind of program whose values are of type T."""

    name: str


class Role(Enum):
    CHILD = "a child"
    LAZY = "a lazy child"
    HOLE = "a hole"
    INPUT = "an input"
    BOUND = "a bound variable"


Hole: TypeAlias = Annotated[T, Role.HOLE]
"""`Hole[T]`: a constant of the program, which the search finds."""

Input: TypeAlias = Annotated[T, Role.INPUT]
"""`Input[T]`: the program's input that has this parameter's name."""

Bound: TypeAlias = Annotated[T, Role.BOUND]
"""`Bound[T]`: a variable that an enclosing rule passes to its lazy child under this name."""


class Lazy(Protocol[T_co]):
    """`Lazy[N]`: a child that the rule runs itself, any number of times.

    Keyword arguments replace inputs, or set bound variables, for that run.
    """

    def __call__(self, **inputs: Any) -> T_co: ...
