"""Spreadsheet-style clean-ups of the inputs `text` and `other`."""

from typing import Annotated

from annotated_types import Interval

import solverlang as sl

Text = Annotated[str, sl.Nonterminal("Text")]
Part = Annotated[str, sl.Nonterminal("Part")]
Source = Annotated[str, sl.Nonterminal("Source")]
Mark = Annotated[str, sl.Nonterminal("Mark")]
Position = Annotated[int, sl.Nonterminal("Position")]
Offset = Annotated[int, Interval(ge=-6, le=9)]
Index = Annotated[int, Interval(ge=-2, le=3)]
strings = sl.Grammar(start=Text)


@strings.rule("{part}")
def single(part: Part) -> Text:
    return part


@strings.rule("{part} + {rest}")
def joined(part: Part, rest: Text) -> Text:
    return part + rest


@strings.rule("{mark}")
def literal(mark: Mark) -> Part:
    return mark


@strings.rule("{source}")
def whole(source: Source) -> Part:
    return source


@strings.rule("{source}[{start}:{stop}]")
def between(source: Source, start: Position, stop: Position) -> Part:
    return source[start:stop]


@strings.rule("{source}[{start}:]")
def after(source: Source, start: Position) -> Part:
    return source[start:]


@strings.rule("text", weight=4)
def text(text: sl.Input[str]) -> Source:
    return text


@strings.rule("other", weight=4)
def other(other: sl.Input[str]) -> Source:
    return other


@strings.rule("{source}.split({mark})[{index}]", weight=2)
def field(source: Source, mark: Mark, index: sl.Hole[Index]) -> Source:
    return source.split(mark)[index]


@strings.rule("{source}.replace({old}, {new})")
def replaced(source: Source, old: Mark, new: Mark) -> Source:
    return source.replace(old, new)


@strings.rule("{source}.strip()")
def stripped(source: Source) -> Source:
    return source.strip()


@strings.rule("{source}.upper()")
def upper(source: Source) -> Source:
    return source.upper()


@strings.rule("{source}.lower()")
def lower(source: Source) -> Source:
    return source.lower()


@strings.rule("{source}.capitalize()")
def capitalized(source: Source) -> Source:
    return source.capitalize()


@strings.rule("{value!r}")
def mark(value: sl.Hole[Annotated[str, sl.Prior(lambda value: 2 + 2 * len(value))]]) -> Mark:
    return value


@strings.rule("{value}")
def offset(value: sl.Hole[Offset]) -> Position:
    return value


@strings.rule("{source}.index({mark})")
def before_mark(source: Source, mark: Mark) -> Position:
    return source.index(mark)


@strings.rule("{source}.index({mark}) + len({mark})")
def after_mark(source: Source, mark: Mark) -> Position:
    return source.index(mark) + len(mark)
