"""Finds the recurrence that some number sequences share, with no inputs given.

Each sequence grows from two hidden digits. Some entries, first ones too, are corrupted.
"""

import random
from typing import Annotated

from annotated_types import Interval

import solverlang as sl

LENGTH = 6
Digit = Annotated[int, Interval(ge=0, le=9)]
Term = Annotated[int, sl.Nonterminal("Term")]
Series = Annotated[list[int], sl.Nonterminal("Series")]
recurrences = sl.Grammar(start=Series)


@recurrences.rule("a, b, then {step} + {drift}")
def recur(
    a: sl.Input[Digit], b: sl.Input[Digit], step: sl.Lazy[Term], drift: sl.Hole[Digit]
) -> Series:
    terms = [a, b]
    while len(terms) < LENGTH:
        terms.append(step(last=terms[-1], before=terms[-2]) + drift)
    return terms


@recurrences.rule("last")
def last(last: sl.Bound[int]) -> Term:
    return last


@recurrences.rule("before")
def before(before: sl.Bound[int]) -> Term:
    return before


@recurrences.rule("({a} + {b})")
def add(a: Term, b: Term) -> Term:
    return a + b


@recurrences.rule("({a} - {b})")
def subtract(a: Term, b: Term) -> Term:
    return a - b


def noise(output: list[int], observed: list[int]) -> None:
    """A wrong entry costs the bits that give its place and its value."""
    for got, seen in zip(output, observed, strict=True):
        if got != seen:
            sl.cost(10)


def truth(a: int, b: int) -> list[int]:
    terms = [a, b]
    while len(terms) < LENGTH:
        terms.append(terms[-1] + terms[-2] + 3)
    return terms


if __name__ == "__main__":
    generator = random.Random(0)
    hidden = [{"a": generator.randrange(10), "b": generator.randrange(10)} for _ in range(8)]
    clean = [truth(**inputs) for inputs in hidden]
    observed = [list(terms) for terms in clean]
    for place, terms in enumerate(observed[:5]):
        terms[place] = generator.randrange(128)

    # Without a depth, the search would spend its whole time-out on ruling out deeper programs.
    fit = sl.learn(recurrences, observed, noise=noise, depth=3)
    print(fit)
    assert fit.status == "optimal" and fit.program is not None
    assert fit.inputs == hidden

    # Running the program on the inferred inputs repairs the data.
    for seen, inputs, terms in zip(observed, fit.inputs, clean, strict=True):
        assert inputs is not None
        print(seen, "is", fit.program(**inputs))
        assert fit.program(**inputs) == terms

    # The same program explains a new sequence, though both of its first entries are wrong.
    (new,) = sl.explain(fit.program, [[90, 91, *truth(2, 7)[2:]]], noise=noise)
    assert new.inputs == {"a": 2, "b": 7}
