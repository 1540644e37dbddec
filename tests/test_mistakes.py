"""Slips that a new user makes are errors, and never a confident answer."""

import itertools
from typing import Annotated

import pytest
from annotated_types import Interval, MaxLen
from IPython.core.formatters import DisplayFormatter

import solverlang as sl
from solverlang.grammars.arithmetic import arithmetic

Digit = Annotated[int, Interval(ge=0, le=9)]
Term = Annotated[int, sl.Nonterminal("Term")]
Series = Annotated[list[int], sl.Nonterminal("Series")]
series = sl.Grammar(start=Series)


@series.rule("a, then {step}")
def recur(a: sl.Input[Digit], step: sl.Lazy[Term]) -> Series:
    second = step(last=a)
    return [a, second, step(last=second)]


@series.rule("last + {gap}")
def plus(last: sl.Bound[int], gap: sl.Hole[Digit]) -> Term:
    return last + gap


def noise(output, observed):
    for got, seen in zip(output, observed, strict=True):
        if got != seen:
            sl.cost(10)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_an_error_in_a_noise_model_is_not_a_verdict(method):
    def dividing(output, observed):
        sl.cost(12 // abs(output[1] - observed[1]))

    with pytest.raises(sl.SolverlangError, match=r"(?s)ValueError.*\[2, 4\].*sl.assume"):
        sl.learn(series, [[1, 3, 5], [2, 4]], noise=noise, method=method)
    with pytest.raises(sl.SolverlangError, match=r"test_mistakes.py:\d+: ZeroDivisionError"):
        sl.learn(series, [[1, 3, 5]], noise=dividing, method=method)
    program = series.program("recur", series.program("plus", 2))
    with pytest.raises(sl.SolverlangError, match=r"ZeroDivisionError on the output \[1, 3, 5\]"):
        sl.explain(program, [[1, 3, 5]], noise=dividing)


def test_noise_and_observations_of_the_wrong_kind():
    for model, cause in [(12, "must be a function"), (lambda o: None, "two"), (None, "convert")]:
        with pytest.raises(sl.InputError, match=cause):
            sl.learn(series, [(1, 3, 5)], noise=model)


def test_a_misspelt_bound_variable():
    grammar = series.copy()

    @grammar.rule
    def double(lats: sl.Bound[int]) -> Term:
        return 2 * lats

    with pytest.raises(sl.GrammarError, match="double reads lats.*passed are: last"):
        sl.learn(grammar, [[1, 2, 4]])


def test_a_specification_without_its_program():
    def spec(a: Digit, b: Digit):
        assert a == b

    with pytest.raises(sl.AnnotationError, match="program as its first"):
        sl.synthesize(series, spec=spec)


def test_plain_numbers_stand_for_words_inside_tuples():
    Pair = Annotated[tuple[sl.UInt8, sl.UInt8], sl.Nonterminal("Pair")]
    grammar = sl.Grammar(start=Pair)

    @grammar.rule
    def both(x: sl.Input[sl.UInt8]) -> Pair:
        return x, -x

    assert sl.synthesize(grammar, examples=[({"x": 1}, (1, 255))]).status == "found"


def test_notebooks_show_results_programs_and_grammars():
    def shown(value):
        return DisplayFormatter().format(value)[0]["text/plain"]

    fit = sl.learn(series, [[1, 3, 5]])
    assert shown(fit).startswith("optimal\n  a, then last + 2\n")
    assert shown(fit.program) == "a, then last + 2  (3.32 bits)"
    assert shown(series).splitlines()[0] == "Series -> a, then Term"


def test_sizes_that_would_fill_the_memory_are_refused():
    Row = Annotated[list[int], MaxLen(2000)]

    def nested(rows: Annotated[list[Row], MaxLen(2000)]): ...

    def table(counts: Annotated[dict[int, int], MaxLen(50_000)]): ...

    with pytest.raises(sl.AnnotationError, match="4,000,000 unknowns"):
        sl.verify(nested)
    with pytest.raises(sl.AnnotationError, match="at most 1,000,"):
        sl.verify(table)
    with pytest.raises(sl.GrammarError, match="from 1 to 200"):
        sl.learn(series, [[1, 3, 5]], depth=10**9)
    with pytest.raises(sl.InputError, match="10,000,000 observations"):
        sl.learn(series, itertools.repeat([1, 3, 5]))


def test_the_deepest_program_that_can_be_built_can_be_saved(tmp_path):
    program = x = arithmetic.program("x")
    for _ in range(199):
        program = arithmetic.program("add", program, x)
    program.save(tmp_path / "deep.json")
    assert arithmetic.load(tmp_path / "deep.json")(x=1) == 200
    with pytest.raises(sl.GrammarError, match="at most 200 rules deep"):
        arithmetic.program("add", program, x)


def test_a_misspelt_attribute_in_a_template():
    grammar = series.copy()

    @grammar.rule("{gap.nmae}")
    def named(gap: sl.Hole[Digit]) -> Term:
        return gap

    with pytest.raises(sl.GrammarError, match="named cannot be printed.*nmae"):
        str(grammar.program("named", 1))
