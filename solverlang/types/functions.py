"""Uninterpreted functions, and the Python functions that a model makes of them."""

from typing import Any

from solverlang.terms.build import apply
from solverlang.terms.operators import CALL
from solverlang.terms.rewriting import Lambda, default_value
from solverlang.terms.term import Term, const, symbol
from solverlang.types.symbolic import Symbolic, Value, sort_of, term_of, wrap


class SymFunction(Symbolic):
    """An unknown function between scalar classes."""

    __slots__ = ("parameters", "result", "symbol")

    def __init__(self, name: str, parameters: tuple[type, ...], result: type) -> None:
        self.parameters, self.result = parameters, result
        self.symbol = symbol(name, sort_of(result), tuple(map(sort_of, parameters)))

    def applied(self, args: list[Term]) -> Value:
        return wrap(apply(CALL, *args, indices=(self.symbol,)), self.result)


class SolvedFunction:
    """The function that a solver found for a `Callable` unknown."""

    def __init__(self, unknown: SymFunction, meaning: Lambda | None) -> None:
        self.parameters, self.result = unknown.parameters, unknown.result
        self._meaning = meaning
        self._default = const(default_value(unknown.symbol), unknown.symbol.sort)

    def applied(self, args: list[Term]) -> Value:
        return wrap(self._default if self._meaning is None else self._meaning(*args), self.result)

    def __call__(self, *args: Any) -> Any:
        pairs = zip(self.parameters, args, strict=True)
        return self.applied([term_of(kind(arg)) for kind, arg in pairs])

    def __repr__(self) -> str:
        parameters, body = self._meaning or Lambda((), self._default)
        return f"<lambda {', '.join(map(repr, parameters)) or '*_'}: {body!r}>"
