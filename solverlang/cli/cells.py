"""Reading a table's cells as values of a grammar's types."""

import ast
import contextlib
import re
import sys
from fractions import Fraction
from typing import Any

from solverlang.errors import InputError
from solverlang.files import Table, read_table
from solverlang.grammar.grammar import Grammar
from solverlang.types import compounds, scalars
from solverlang.types.base import Type

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _integer(text: str) -> int:
    text = text.replace("\N{MINUS SIGN}", "-")
    with contextlib.suppress(ValueError):
        return int(text, 0)
    if re.fullmatch(r"[-+]?\d(\.\d+)?[eE]\+?\d{1,2}", text):  # and 1200 as 1.2E+03
        if (number := Fraction(text)).denominator != 1 or abs(number) >= 10**11:
            raise ValueError  # a larger one has lost its last digits
        return int(number)
    whole, _, zeros = text.partition(".")  # spreadsheets write 3 as 3.0
    if zeros.strip("0") or len(zeros) == 3:  # but 1.000 is a thousand in many of them
        raise ValueError
    return int(whole)


def _value(kind: Type, cell: str) -> Any:
    """Bounds describe the search and not the data, so they are not checked."""
    text = cell.strip()
    match kind:
        case compounds.RefinedType():
            return _value(kind.base, cell)
        case scalars.StrType():
            return cell
        case scalars.BoolType():
            return _TRUTHS[text.lower()]
        case scalars.IntType():
            number, width = _integer(text), getattr(kind.python, "width", 0)
            if width and not -(1 << width - 1) <= number < 1 << width:
                raise ValueError
            return kind.python(number)
        case scalars.RealType():
            return float(text) if kind.python is float else Fraction(text)
        case scalars.ChoiceType():
            return {str(kind.to_json(option)).lower(): option for option in kind.options}[
                text.lower()
            ]
        case compounds.SequenceType() | compounds.RecordType():
            items = (
                ast.literal_eval(text) if text[:1] in ("[", "(") else text.replace(",", " ").split()
            )
            if isinstance(kind, compounds.SequenceType):
                return kind.python([_value(kind.item, str(item)) for item in items])
            return kind.make(
                [
                    _value(field, str(item))
                    for field, item in zip(kind.fields.values(), items, strict=True)
                ]
            )
    return kind.convert(ast.literal_eval(text))


def read_columns(
    path: str, grammar: Grammar, needs_inputs: bool
) -> tuple[list[dict[str, Any]], list[Any]]:
    """The inputs and the output of each row. The header names the inputs, in any letter case.

    The other column is the output; a tuple may have a column for each of its parts.
    """
    known = {name.lower(): name for name in grammar.declared}

    def input_named(cell: str) -> str | None:
        return cell if cell in grammar.declared else known.get(cell.lower())

    header, rows = read_table(path, lambda cells: len(cells) > 1 and any(map(input_named, cells)))
    result = grammar.types[grammar.start]
    names = [input_named(cell) for cell in header.cells]
    outputs = [index for index, name in enumerate(names) if name is None]
    marked = [index for index in outputs if header.cells[index].lower() == "output"]
    if len(marked) == 1 < len(outputs):
        others = ", ".join(header.cells[index] for index in outputs if index not in marked)
        print(f"{path}: left out as neither inputs nor the output: {others}", file=sys.stderr)
        kept = [index for index, name in enumerate(names) if name or index in marked]
        header, rows = Table(header, rows).columns(kept)
        names, outputs = [names[index] for index in kept], [kept.index(marked[0])]
    parts = (
        list(result.fields.values())
        if isinstance(result, compounds.RecordType) and len(outputs) > 1
        else [result]
    )
    given = [name for name in names if name]
    if (
        len(outputs) != len(parts)
        or len(set(given)) != len(given)
        or (needs_inputs and grammar.inputs and not given)
    ):
        raise InputError(
            f"{path}, line {header.line}: the header must name inputs from "
            f"({', '.join(grammar.declared)}), once each, "
            f"and then the output, but it is: {', '.join(header.cells)}; beside a column named "
            "output, any others are left out"
        )
    kinds = dict(zip(outputs, parts, strict=True)) | {
        i: grammar.declared[name] for i, name in enumerate(names) if name
    }

    def read(line: int, cells: list[str]) -> list[Any]:
        values = []
        for index, cell in enumerate(cells):
            try:
                values.append(_value(kinds[index], cell))
            except (
                ValueError,
                TypeError,
                KeyError,
                SyntaxError,
                ZeroDivisionError,
                RecursionError,
            ):
                raise InputError(
                    f"{path}, line {line}: {cell!r} in the column {header.cells[index]} is not "
                    f"{kinds[index]}"
                ) from None
        return values

    if not given and not any(kind.python is str for kind in parts):
        with contextlib.suppress(InputError):  # a first row of values is no header
            read(*header)
            rows.insert(0, header)
    if not rows:
        raise InputError(f"{path}: there is a header but no row")
    table = [read(*row) for row in rows]
    inputs = [
        {name: value for name, value in zip(names, row, strict=True) if name} for row in table
    ]
    if isinstance(result, compounds.RecordType) and len(outputs) > 1:
        return inputs, [result.make([row[index] for index in outputs]) for row in table]
    return inputs, [row[outputs[0]] for row in table]
