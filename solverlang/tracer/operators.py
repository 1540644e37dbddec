"""The one point at which lifted code's operators are sent to the rules for their operands."""

import operator
from collections import deque
from fractions import Fraction
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.build import and_, any_of, apply, bits, eq, not_
from solverlang.terms.sorts import ATOM
from solverlang.terms.term import FALSE, TRUE, Term, const
from solverlang.tracer import (
    arithmetic,
    calls,
    native,
    objects,
    sequence_operators,
    sequences,
    splitting,
    tables,
    text,
)
from solverlang.tracer.state import current
from solverlang.types.merging import atom_term, is_record, text_term
from solverlang.types.symbolic import (
    Scalar,
    SymAtom,
    SymBits,
    Symbolic,
    SymBool,
    SymInt,
    SymStr,
    SymTuple,
    Union,
    Unprintable,
    Value,
    is_atom,
    python_type,
    term_of,
    wrap,
)

PLAIN = frozenset([int, bool, float, str, Fraction, type(None), bytes, complex, range])
_NAMES = {
    "Add": "add",
    "Sub": "sub",
    "Mult": "mul",
    "Div": "truediv",
    "FloorDiv": "floordiv",
    "Mod": "mod",
    "Pow": "pow",
    "LShift": "lshift",
    "RShift": "rshift",
    "MatMult": "matmul",
    "BitAnd": "and",
    "BitOr": "or",
    "BitXor": "xor",
    "USub": "neg",
    "UAdd": "pos",
    "Invert": "invert",
    "Abs": "abs",
    "Eq": "eq",
    "NotEq": "ne",
    "Lt": "lt",
    "LtE": "le",
    "Gt": "gt",
    "GtE": "ge",
}
NATIVE: dict[str, Any] = {name: getattr(operator, f"__{short}__") for name, short in _NAMES.items()}
_MIRRORED = {"Eq": "Eq", "NotEq": "NotEq", "Lt": "Gt", "LtE": "GtE", "Gt": "Lt", "GtE": "LtE"}
_CHOICES = (Union, SymAtom)
_IMMUTABLE = (Scalar, tuple, SymTuple)
_NUMBERS = frozenset([int, SymInt, SymBits])


def _are_numbers(a: Value, b: Value) -> bool:
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        return True
    return arithmetic.is_number(python_type(a)) and arithmetic.is_number(python_type(b))


def truth(value: Value) -> Term:
    kind = type(value)
    if kind is SymBool:
        return value.term  # type: ignore[no-any-return]
    if kind in PLAIN or kind is tuple:
        return TRUE if value else FALSE
    if isinstance(value, Scalar) and arithmetic.is_number(value.python):
        return not_(arithmetic.ordered("Eq", value, 0))
    if kind in _CHOICES and not sequences.is_sequence(value):
        return term_of(splitting.split(value, lambda option: wrap(truth(option))))
    if method := objects.python_method(value, "__bool__"):
        return truth(calls.call(method, value))
    if isinstance(
        value, (Symbolic, list, deque, dict, set, frozenset, tables.View)
    ) or objects.python_method(value, "__len__"):
        return truth(sequences.length(value))
    return TRUE if value else FALSE


def negation(value: Value) -> Value:
    return not value if type(value) is bool else wrap(not_(truth(value)))


def unary(name: str, a: Value) -> Value:
    if type(a) in PLAIN:
        return NATIVE[name](a)
    if type(a) in _CHOICES:
        return splitting.split(a, lambda option: unary(name, option))
    if isinstance(a, Scalar) and arithmetic.is_number(a.python):
        if (result := arithmetic.unary(name, a)) is not NotImplemented:
            return result
    elif method := objects.python_method(a, f"__{_NAMES[name]}__"):
        return calls.call(method, a)
    return native.operate(NATIVE[name], a)


def _by_methods(a: Value, b: Value, forward: str, backward: str, fallback: Any) -> Value:
    """Python's protocol for classes that define the operator themselves."""
    attempts = [
        (objects.python_method(a, forward), a, b),
        (objects.python_method(b, backward), b, a),
    ]
    if (
        type(b) is not type(a)
        and isinstance(b, type(a))
        and attempts[1][0] is not objects.python_method(a, backward)
    ):
        attempts.reverse()

    def attempt(index: int) -> Value:
        if index == len(attempts):
            return fallback()
        method, receiver, other = attempts[index]
        result = NotImplemented if method is None else calls.call(method, receiver, other)
        if type(result) is not Union:
            return attempt(index + 1) if result is NotImplemented else result
        return splitting.split(
            result, lambda option: attempt(index + 1) if option is NotImplemented else option
        )

    return attempt(0)


def _split_either(action: Any, name: str, a: Value, b: Value) -> Value:
    if type(a) is Union or (type(a) is SymAtom and type(b) is not Union):
        return splitting.split(a, lambda option: action(name, option, b))
    return splitting.split(b, lambda option: action(name, a, option))


def _no_operator(name: str, a: Value, b: Value) -> Value:
    kinds = f"'{python_type(a).__name__}' and '{python_type(b).__name__}'"
    raise TypeError(f"unsupported operand types for {_NAMES[name]}: {kinds}")


def binary(name: str, a: Value, b: Value) -> Value:
    if type(a) in PLAIN and type(b) in PLAIN:
        return NATIVE[name](a, b)
    if type(a) is SymBits and name in arithmetic.WRAPPING:  # the commonest case of all, kept short
        if type(b) is int:
            return wrap(apply(arithmetic.WRAPPING[name], a.term, bits(b, a.python.width)), a.python)
        if type(b) is SymBits and b.python is a.python:
            return wrap(apply(arithmetic.WRAPPING[name], a.term, b.term), a.python)
    if _are_numbers(a, b):
        symbolic = isinstance(a, Scalar) or isinstance(b, Scalar)
        result = arithmetic.binary(name, a, b) if symbolic else NotImplemented
        return native.operate(NATIVE[name], a, b) if result is NotImplemented else result
    for rules in (sequence_operators, text):
        if (result := rules.binary(name, a, b)) is not NotImplemented:
            return result
    if type(a) in _CHOICES or type(b) in _CHOICES:
        return _split_either(binary, name, a, b)
    forward, backward = f"__{_NAMES[name]}__", f"__r{_NAMES[name]}__"
    if objects.python_method(a, forward) or objects.python_method(b, backward):
        return _by_methods(a, b, forward, backward, lambda: _no_operator(name, a, b))
    if (result := tables.binary(name, a, b)) is not NotImplemented:
        return result
    return native.operate(NATIVE[name], a, b)


def in_place(name: str, a: Value, b: Value) -> Value:
    if type(a) in PLAIN or isinstance(a, _IMMUTABLE):
        return binary(name, a, b)
    if type(a) is Union:
        return splitting.split(a, lambda option: in_place(name, option, b))
    dunder = f"__i{_NAMES[name]}__"
    if objects.python_method(a, dunder):
        return _by_methods(a, b, dunder, "", lambda: binary(name, a, b))
    method = getattr(type(a), dunder, None)
    return binary(name, a, b) if method is None else calls.call(method, a, b)


def _identical(a: Value, b: Value) -> Term:
    if a is b:
        return TRUE
    for one, other in ((a, b), (b, a)):
        if type(one) is Union:
            return any_of(and_(guard, _identical(option, other)) for guard, option in one.options)
    if type(a) is SymAtom or type(b) is SymAtom:
        if all(type(x) is SymAtom or is_atom(x) for x in (a, b)):
            return eq(atom_term(a), atom_term(b))
        return FALSE
    kind = python_type(a)
    if kind is not python_type(b):
        return FALSE
    if kind is bool:
        return eq(term_of(a), term_of(b))
    if (
        isinstance(a, Symbolic) or isinstance(b, Symbolic) or kind is tuple or is_record(a)
    ) and not native.is_concrete((a, b)):
        splitting.refuse(f"`is` on a symbolic {kind.__name__} depends on the interpreter; use ==")
    return FALSE


def equal(a: Value, b: Value) -> Term:
    """How containers compare their items: by identity first."""
    return TRUE if a is b else truth(compare("Eq", a, b))


def _scalar_order(name: str, a: Value, b: Value) -> Term | None:
    """The term for `==`, `<` or `<=` on numbers, atoms and strings."""
    if _are_numbers(a, b):
        return arithmetic.ordered(name, a, b)
    if name == "Eq" and SymStr not in (type(a), type(b)):
        atom, other = (a, b) if type(a) is SymAtom else (b, a)
        if type(atom) is SymAtom and (type(other) is SymAtom or is_atom(other)):
            return eq(atom.term, other.term if type(other) is SymAtom else const(other, ATOM))
    elif SymStr in (type(a), type(b)):
        x, y = (text_term(str.__str__(v) if isinstance(v, str) else v) for v in (a, b))
        if x is not None and y is not None:
            return (
                eq(x, y)
                if name == "Eq"
                else apply(ops.STRING_LE, x, y)
                if name == "LtE"
                else not_(apply(ops.STRING_LE, y, x))
            )
    return None


def compare(name: str, a: Value, b: Value) -> Value:
    if name not in _MIRRORED:
        if name in ("Is", "IsNot"):
            if isinstance(a, Symbolic) or isinstance(b, Symbolic) or type(a) is type(b):
                test = current().decide(_identical(a, b))
                return wrap(test if name == "Is" else not_(test))
            return name == "IsNot"
        found = sequence_operators.contains(b, a)
        return found if name == "In" else negation(found)
    if type(a) in PLAIN and type(b) in PLAIN:
        return NATIVE[name](a, b)
    if isinstance(a, Scalar) or isinstance(b, Scalar):
        swap = name in ("Gt", "GtE")
        base = _MIRRORED[name] if swap else "Eq" if name == "NotEq" else name
        if (term := _scalar_order(base, b, a) if swap else _scalar_order(base, a, b)) is not None:
            return wrap(not_(term) if name == "NotEq" else term)
    elif (result := sequence_operators.compare(name, a, b)) is not NotImplemented:
        return result
    if type(a) in _CHOICES or type(b) in _CHOICES:
        return _split_either(compare, name, a, b)
    return _compare_objects(name, a, b)


def _compare_objects(name: str, a: Value, b: Value) -> Value:
    if python_type(a) is python_type(b) is str and Unprintable in (type(a), type(b)):
        Unprintable().length()
    forward, backward = f"__{_NAMES[name]}__", f"__{_NAMES[_MIRRORED[name]]}__"
    if objects.python_method(a, forward) or objects.python_method(b, backward):
        if name in ("Eq", "NotEq"):
            return _by_methods(a, b, forward, backward, lambda: (a is b) == (name == "Eq"))
        return _by_methods(a, b, forward, backward, lambda: _no_operator(name, a, b))
    if name == "NotEq" and any(objects.python_method(x, "__eq__") for x in (a, b)):
        return negation(compare("Eq", a, b))
    if (result := tables.compare(name, a, b)) is not NotImplemented:
        return result
    if name in ("Eq", "NotEq"):
        kinds = python_type(a), python_type(b)
        if any(kind.__eq__ is object.__eq__ or kind is type(None) for kind in kinds):
            return (a is b) == (name == "Eq")
        if (
            kinds[0] is not kinds[1]
            and all(native.is_builtin(kind) for kind in kinds)
            and not native.is_concrete((a, b))
        ):
            return name == "NotEq"
    return native.operate(NATIVE[name], a, b)
