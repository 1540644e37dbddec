"""SEND + MORE = MONEY, with a proof that it has one solution."""

from typing import Annotated

from annotated_types import Interval, Len

import solverlang as sl

LETTERS = "SENDMORY"
Digit = Annotated[int, Interval(ge=0, le=9)]


def number(word, digit_of):
    value = 0
    for letter in word:
        value = 10 * value + digit_of[letter]
    return value


def money(digits: Annotated[list[Digit], Len(8, 8)]) -> None:
    digit_of = dict(zip(LETTERS, digits, strict=True))
    assert len(set(digits)) == len(digits)
    assert digit_of["S"] != 0 and digit_of["M"] != 0
    assert number("SEND", digit_of) + number("MORE", digit_of) == number("MONEY", digit_of)


(solution,) = sl.solutions(money)
print(dict(zip(LETTERS, solution["digits"], strict=True)))
assert solution["digits"] == [9, 5, 6, 7, 1, 0, 8, 2]
