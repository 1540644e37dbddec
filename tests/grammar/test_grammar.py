"""Rules, programs, and what is said about ill-formed ones."""

import enum
import json
import math
from typing import Annotated

import hypothesis
import pytest
from annotated_types import Len, MaxLen
from pairs import Digit, Expr, Pair, pairs

import solverlang as sl
from solverlang import testing

make = pairs.program
example = make("pair", make("variable"), make("add", make("variable"), make("constant", 3)))


def test_a_program_prints_runs_and_has_bits():
    assert str(example) == "(x, (x + 3))" and example(x=70) == example(70) == (70, 73)
    assert example.bits == pytest.approx(4 * math.log2(3) + math.log2(10))
    assert (example.depth, example.size) == (3, 5)
    assert example.to_python() == "def program(x):\n    return (x, x + 3)\n"
    with pytest.raises(TypeError, match="needs the input x"):
        example()
    with pytest.raises(TypeError, match="cannot be given y"):
        example(x=1, y=2)


def test_a_program_can_be_verified():
    def claim(x: int):
        assert example(x=x)[1] != 10

    assert sl.verify(claim).counterexample == {"x": 7}


class Mode(enum.Enum):
    UP = 1
    DOWN = -1


Items = Annotated[tuple[int, ...], sl.Nonterminal("Items")]
OFFSET = 4
rich = pairs.copy(start=Items)


def clamp(value):
    return max(value, -OFFSET)


@rich.rule("map({body}, {xs})")
def mapped(body: sl.Lazy[Expr], xs: sl.Input[Annotated[list[Digit], MaxLen(2)]]) -> Items:
    return tuple([body(item=item) for item in xs])


@rich.rule("[{parts:; }]")
def listed(parts: Annotated[tuple[Expr, ...], Len(2, 2)]) -> Items:
    return parts


@rich.rule("item", weight=3)
def bound_item(item: sl.Bound[int]) -> Expr:
    return item


@rich.rule("let x = {value} in {body}")
def let(value: Expr, body: sl.Lazy[Expr]) -> Expr:
    return body(x=value)


@rich.rule
def stepped(a: Expr, mode: sl.Hole[Mode], by: sl.Hole[sl.UInt8 | None]) -> Expr:
    if by is None:
        return clamp(a * mode.value)
    return a + int(by)


@rich.rule
def unless_zero(a: Expr, b: sl.Lazy[Expr]) -> Expr:
    return a or b()


@hypothesis.settings(derandomize=True, deadline=None, max_examples=150, database=None)
@hypothesis.given(testing.programs(rich), testing.inputs(rich))
def test_source_and_json_mean_the_same_as_the_program(program, inputs):
    assert sl.Program.from_json(json.loads(json.dumps(program.to_json())), rich) == program
    try:
        expected = program(**inputs)
    except LookupError:
        return
    names = {}
    exec(program.to_python(), names)
    assert names["program"](**inputs) == expected


def test_readings_agree_on_binding_rules():
    testing.check_agreement(rich, examples=30, solvers=["z3", "cvc5"])


def test_disagreement_is_found():
    def half(n):
        return n // 2

    sl.model(half)(lambda n: n // 2 if n < 50 else 0)

    def uses(n: sl.UInt8):
        return half(n)

    with pytest.raises(AssertionError, match="'n': 50.*the symbolic reading differs"):
        testing.check_agreement(uses, solvers=["z3"])


def test_saving_and_loading(tmp_path):
    example.save(path := tmp_path / "program.json")
    assert pairs.load(path) == example and [p.name for p in tmp_path.iterdir()] == ["program.json"]
    with pytest.raises(
        sl.InputError, match="does not fit the grammar: there is no rule named 'add'"
    ):
        pairs.without("add").load(path)
    saved = path.read_text()
    for damaged, message in [
        (saved.replace('"version": 1', '"version": 2'), "upgrade"),
        (saved[:40], "not a solverlang program"),
        (saved.replace(" 3\n", " 30\n"), "must be int from 0 to 9"),
    ]:
        path.write_text(damaged)
        with pytest.raises(sl.InputError, match=message):
            pairs.load(path)


def test_copies_leave_the_original_alone():
    assert list(pairs.rules) == ["pair", "add", "constant", "variable"]
    assert pairs.without("add").rule_bits["constant"] == 1
    assert rich.rule_bits["bound_item"] == pytest.approx(math.log2(9 / 3))


def with_rule(function, template=None):
    grammar = pairs.copy()
    grammar.rule(template)(function)
    return sl.synthesize(grammar, examples=[({"x": 1}, (1, 1000))], depth=3)


def test_ill_formed_rules_are_reported_by_name():
    def untyped(a, b: Expr) -> Expr:
        return b

    def plain_result(a: Expr) -> int:
        return a

    def other_type(a: Annotated[str, sl.Nonterminal("Expr")]) -> Expr:
        return len(a)

    def wrong_result(a: Expr) -> Expr:
        return "text"

    def wrong_operation(a: Expr) -> Expr:
        return a + "text"

    def needs_more(a: Annotated[int, sl.Nonterminal("Missing")]) -> Expr:
        return a

    expected = {
        untyped: "the rule untyped must annotate a",
        plain_result: "the rule plain_result must return a nonterminal",
        other_type: "the rule other_type is ill-typed: it has Expr as str",
        wrong_result: "the rule wrong_result is ill-typed: Expr stands for int",
        wrong_operation: "the rule wrong_operation is ill-typed: .* TypeError",
        needs_more: "the nonterminal Missing derives nothing",
    }
    for function, message in expected.items():
        with pytest.raises(sl.GrammarError, match=message):
            with_rule(function)
    with pytest.raises(sl.GrammarError, match=r"has \{b\} in its template"):
        with_rule(wrong_result, "{b}")
    with pytest.raises(
        sl.GrammarError, match="the nonterminal Expr derives nothing: each of its rules recurs"
    ):
        pairs.only("pair", "add").check()
    with pytest.raises(sl.GrammarError, match="more than 20,000 nodes; lower depth="):
        sl.learn(pairs.copy(start=Pair), [(1, 2)], depth=40, method="joint")
