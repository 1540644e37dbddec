"""The methods of strings.

Searching and slicing are solver operations. The rest loop over characters, so they end only
when the string's length is bounded.
"""

import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.build import and_, any_of, apply, eq, integer, ite, le
from solverlang.terms.semantics import LAST_CHARACTER
from solverlang.terms.sorts import INT
from solverlang.terms.term import variable
from solverlang.tracer import calls, native, sequences, splitting, text
from solverlang.tracer.calls import in_python, intrinsic
from solverlang.tracer.state import current
from solverlang.types.symbolic import SymAtom, Symbolic, SymStr, Union, Unprintable, Value, wrap

_LAST_IN_PYTHON = 0x10FFFF
_LONGEST_SCANNED = 250
refuse = intrinsic()(splitting.refuse)


def _has_text_term(value: Value) -> bool:
    if type(value) is Union:
        return any(_has_text_term(option) for _, option in value.options)
    return (
        any(map(_has_text_term, value))
        if type(value) is tuple
        else isinstance(value, Symbolic) and type(value) is not SymAtom
    )


def method(*targets: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A model in Python that is needed only for text which is not one of a few constants."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for target in targets:

            def dispatch(*args: Value, _target: Any = target, **keywords: Value) -> Value:
                if _has_text_term((*args, *keywords.values())):
                    return calls.call(function, *args, **keywords)
                return current().born(native.call(_target, args, keywords))

            intrinsic(target)(dispatch)
        return function

    return decorate


@intrinsic()
def _solver(op: ops.Operator, *args: Value) -> Value:
    count = 2 if op is ops.FIND else len(args)
    return wrap(apply(op, *map(text.term, args[:count]), *map(sequences.index_term, args[count:])))


@intrinsic(ord)
def _ord(character: Value) -> Value:
    if type(character) is not SymStr:
        return splitting.split(
            character,
            lambda option: _ord(option) if type(option) is SymStr else native.operate(ord, option),
        )
    code = apply(ops.TO_CODE, character.term)
    current().raise_if(eq(code, integer(-1)), TypeError, "ord() expected a character")
    # The solvers' last character stands in for all those after it.
    beyond = current().hooks.setdefault("codes", {})
    if code not in beyond:
        beyond[code] = variable("a code point", INT, LAST_CHARACTER, _LAST_IN_PYTHON)
    return wrap(ite(eq(code, integer(LAST_CHARACTER)), beyond[code], code))


@intrinsic()
def _from_code(code: Value) -> Value:
    term = sequences.index_term(code)
    if term.high - term.low < 128:
        return splitting.split_term(term, chr, "chr")
    return wrap(text.one_character(apply(ops.FROM_CODE, term)))


@in_python(chr)
def _chr(code: int) -> Any:
    if not -(2**31) <= code < 2**31:
        raise OverflowError("the code point does not fit a C int")
    if not 0 <= code <= _LAST_IN_PYTHON:
        raise ValueError("chr() arg not in range(0x110000)")
    if code > LAST_CHARACTER:
        refuse("solvers know no character past U+2FFFF; bound the argument of chr()")
    return _from_code(code)


def _window(whole: str, start: Any, end: Any) -> tuple[int, str, bool]:
    """Where a search starts, the text searched, and whether even "" could be found there."""
    if start is None and end is None:
        return 0, whole, True
    first = 0 if start is None else max(0, start + len(whole)) if start < 0 else start
    return first, whole[start:end], first <= len(whole[:end])


def _has_affix(op: Any, whole: str, affix: Any, start: Any, end: Any) -> bool:
    _, part, valid = _window(whole, start, end)
    return valid and any(
        [_solver(op, one, part) for one in (affix if isinstance(affix, tuple) else (affix,))]
    )


@method(str.startswith)
def _starts_with(whole: str, prefix: Any, start: Any = None, end: Any = None) -> bool:
    return _has_affix(ops.PREFIX, whole, prefix, start, end)


@method(str.endswith)
def _ends_with(whole: str, suffix: Any, start: Any = None, end: Any = None) -> bool:
    return _has_affix(ops.SUFFIX, whole, suffix, start, end)


@method(str.removeprefix)
def _remove_prefix(whole: str, prefix: str) -> str:
    return whole[len(prefix) :] if whole.startswith(prefix) else whole


@method(str.removesuffix)
def _remove_suffix(whole: str, suffix: str) -> str:
    return whole[: len(whole) - len(suffix)] if whole.endswith(suffix) else whole


@method(str.find)
def _find(whole: str, wanted: str, start: Any = None, end: Any = None) -> Any:
    first, part, valid = _window(whole, start, end)
    index = _solver(ops.FIND, part, wanted, 0)
    return first + index if valid and index >= 0 else -1


@method(str.rfind)
def _find_last(whole: str, wanted: str, start: Any = None, end: Any = None) -> int:
    first, part, valid = _window(whole, start, end)
    found = -1
    while (index := _solver(ops.FIND, part, wanted, found + 1)) >= 0:
        found = index
    return first + found if valid and found >= 0 else -1


def _found(index: int) -> int:
    if index < 0:
        raise ValueError("substring not found")
    return index


method(str.index)(lambda whole, *args: _found(whole.find(*args)))
method(str.rindex)(lambda whole, *args: _found(whole.rfind(*args)))


def _parted(whole: str, separator: str, index: int, absent: Any) -> Any:
    if not separator:
        raise ValueError("empty separator")
    return absent if index < 0 else (whole[:index], separator, whole[index + len(separator) :])


method(str.partition)(lambda whole, part: _parted(whole, part, whole.find(part), (whole, "", "")))
method(str.rpartition)(lambda whole, part: _parted(whole, part, whole.rfind(part), ("", "", whole)))


def _words(whole: str, most: int) -> list[str]:
    words: list[str] = []
    rest = whole.lstrip()
    while rest:
        end = 0
        while end < len(rest) and (len(words) == most or not rest[end].isspace()):
            end += 1
        words.append(rest[:end])
        rest = rest[end:].lstrip()
    return words


@intrinsic()
def _scannable(whole: Value, wanted: Value) -> bool:
    """Whether to go through a text once, at known places. Solvers do far better with that than
    with a search in what each search before it has left.
    """
    return type(wanted) is str and wanted != "" and text.term(whole).high <= _LONGEST_SCANNED


@intrinsic()
def _holds_at(whole: Value, place: int, wanted: str) -> Value:
    window = apply(ops.SUBSTRING, text.term(whole), integer(place), integer(len(wanted)))
    return wrap(eq(window, text.term(wanted)))


def _scan(whole: str, wanted: str, most: int) -> Iterator[tuple[str, bool, bool]]:
    """Each character, whether an occurrence starts there, and whether an earlier one covers it."""
    rest = found = 0
    for place in range(len(whole)):
        starts = not rest and found != most and _holds_at(whole, place, wanted)
        yield whole[place], starts, rest > 0
        rest = len(wanted) - 1 if starts else rest - 1 if rest else 0
        found += starts if most >= 0 else 0


@method(str.split)
def _split(whole: str, sep: Any = None, maxsplit: int = -1) -> list[str]:
    if sep is None:
        return _words(whole, maxsplit)
    if not sep:
        raise ValueError("empty separator")
    if _scannable(whole, sep):
        parts, part = [], ""
        for character, starts, covered in _scan(whole, sep, maxsplit):
            if starts:
                parts.append(part)
            part = "" if starts or covered else part + character
        return [*parts, part]
    parts, count = [], 0
    while count != maxsplit and sep in whole:
        part, _, whole = whole.partition(sep)
        parts.append(part)
        count += 1
    return [*parts, whole]


@method(str.count)
def _count(whole: str, wanted: str, start: Any = None, end: Any = None) -> int:
    _, part, valid = _window(whole, start, end)
    if _scannable(part, wanted):
        return sum([1 if starts else 0 for _, starts, _ in _scan(part, wanted, -1)])
    return 0 if not valid else len(part.split(wanted)) - 1 if wanted else len(part) + 1


@method(str.replace)
def _replace(whole: str, old: str, new: str, count: int = -1) -> Any:
    if count == 1:
        return _solver(ops.REPLACE, whole, old, new)
    if _scannable(whole, old):
        pieces = _scan(whole, old, count)
        return "".join([new if starts else "" if covered else c for c, starts, covered in pieces])
    if old:
        return new.join(whole.split(old, count))
    cut = len(whole) + 1 if count < 0 else count
    return "".join([new + whole[i : i + 1] for i in range(min(cut, len(whole) + 1))]) + whole[cut:]


@in_python(str.join)
def _join(separator: str, parts: Any) -> str:
    result, first = "", True
    for part in parts:
        if not isinstance(part, str):
            raise TypeError("sequence item: expected str instance")
        result, first = result + part if first else result + separator + part, False
    return result


def _strips(character: str, characters: Any) -> bool:
    return character.isspace() if characters is None else character in characters


@method(str.lstrip)
def _strip_left(whole: str, characters: Any = None) -> str:
    start = 0
    while start < len(whole) and _strips(whole[start], characters):
        start += 1
    return whole[start:]


@method(str.rstrip)
def _strip_right(whole: str, characters: Any = None) -> str:
    cut = 0
    while cut < len(whole) and _strips(whole[-1 - cut], characters):
        cut += 1
    return whole[: len(whole) - cut]


method(str.strip)(lambda whole, characters=None: whole.lstrip(characters).rstrip(characters))
method(str.ljust)(lambda whole, width, fill=" ": whole + fill * (width - len(whole)))
method(str.rjust)(lambda whole, width, fill=" ": fill * (width - len(whole)) + whole)


@method(str.zfill)
def _zero_filled(whole: str, width: int) -> str:
    signs = whole.startswith(("+", "-"))
    return whole[:signs] + "0" * (width - len(whole)) + whole[signs:]


@method(str.title)
def _titled(whole: str) -> str:
    result, inside = "", False
    for character in whole:
        result += character.lower() if inside else character.upper()
        inside = character.lower() != character.upper()
    return result


@cache
def _ranges(test: Any) -> list[tuple[int, int]]:
    edges = [
        code
        for code in range(LAST_CHARACTER + 2)
        if test(chr(code)) != (code > 0 and test(chr(code - 1)))
    ]
    return list(
        zip(edges[::2], [edge - 1 for edge in edges[1::2]] + [LAST_CHARACTER], strict=False)
    )


@intrinsic()
def _is(test: Any, character: Value) -> Value:
    code = apply(ops.TO_CODE, text.term(character))
    return wrap(
        any_of(and_(le(integer(low), code), le(code, integer(high))) for low, high in _ranges(test))
    )


def _every_character(test: Any) -> None:
    method(test)(
        lambda whole: (whole != "" or test is str.isascii) and all(_is(test, c) for c in whole)
    )


for _test in (
    str.isdigit,
    str.isdecimal,
    str.isnumeric,
    str.isalpha,
    str.isalnum,
    str.isspace,
    str.isascii,
):
    _every_character(_test)


def _recased(whole: str, first: int, last: int, shift: int) -> str:
    result = ""
    for character in whole:
        code = _solver(ops.TO_CODE, character)
        if code > 127:
            refuse(
                "the case of symbolic text can be changed only within ASCII; assume text.isascii()"
            )
        result += _from_code(code + shift) if first <= code <= last else character
    return result


method(str.upper)(lambda whole: _recased(whole, 97, 122, -32))
method(str.lower, str.casefold)(lambda whole: _recased(whole, 65, 90, 32))
method(str.capitalize)(lambda whole: whole[:1].upper() + whole[1:].lower())
method(str.isupper)(lambda whole: whole == whole.upper() != whole.lower())
method(str.islower)(lambda whole: whole == whole.lower() != whole.upper())


@intrinsic(str.format, shortcut=True)
def _format(template: Value, /, *args: Value, **keywords: Value) -> Value:
    if type(template) is not str:
        return native.call(str.format, (template, *args), keywords)
    parts, unnamed = [], iter(range(len(args) + 1))
    for literal, field, spec, conversion in string.Formatter().parse(template):
        parts.append(literal)
        if field is not None:
            if not (field == "" or field.isdigit() or field.isidentifier()) or "{" in (spec or ""):
                return Unprintable()
            value = (
                keywords[field]
                if field.isidentifier()
                else args[int(field) if field else next(unnamed)]
            )
            parts.append(text.formatted(value, conversion or "", spec))
    return text.joined(*parts)
