"""S-expressions that remember their lines."""

import re
from typing import TypeAlias

from solverlang.errors import InputError

MOST_NESTING = 2000
_TOKEN = re.compile(r'\n|;[^\n]*|[()]|"(?:[^"]|"")*"|\|[^|]*\||[^\s()";|]+|\S')
_PLAIN = re.compile(r"[A-Za-z_][\w.!-]*")


class Form(list["Form | str"]):
    """A parenthesised list."""

    line = 0


Expression: TypeAlias = Form | str


class FormError(InputError):
    """A fault in SMT-LIB or SyGuS text."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)

    def __str__(self) -> str:
        return f"line {self.args[0]}: {self.args[1]}"


def parse(text: str) -> Form:
    """The expressions of a text, as one list."""
    current = Form()
    stack: list[Form] = []
    line = 1
    for token in _TOKEN.findall(text):
        first = token[0]
        if first == "(":
            stack.append(current)
            current.append(current := Form())
            current.line = line
            if len(stack) > MOST_NESTING:
                raise FormError(line, f"more than {MOST_NESTING} nested parentheses")
        elif first == ")":
            if not stack:
                raise FormError(line, "')' closes nothing")
            current = stack.pop()
        elif first == "\n":
            line += 1
        elif first in '"|':
            if len(token) == 1:
                raise FormError(line, f"{token} is never closed")
            line += token.count("\n")
            plain = first == "|" and _PLAIN.fullmatch(token[1:-1])
            current.append(token[1:-1] if plain else token)
        elif first != ";":
            current.append(token)
            if not stack:
                current.line = current.line or line
    if stack:
        raise FormError([*stack, current][1].line, "'(' is never closed")
    return current


def unparse(expression: Expression) -> str:
    if isinstance(expression, str):
        return expression
    return "(" + " ".join([unparse(part) for part in expression]) + ")"
